//! Where instructions come from in the user's source.

use serde::{Deserialize, Serialize};

use crate::{EntityVec, entity};

entity!(
    /// Names a [`Position`]. [`SourceLoc::NONE`] is an unknown place.
    pub struct SourceLoc = "loc"
);

/// A place in a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    /// An index into [`DebugInfo::files`].
    pub file: u32,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, or 0 if unknown.
    pub column: u32,
}

/// A file that the shader was compiled from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Its name, as the shader gives it.
    pub name: String,
    /// Its contents, if the shader carries them.
    pub text: Option<String>,
}

/// What a shader says about its source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DebugInfo {
    /// The source files.
    pub files: Vec<SourceFile>,
    /// The places that instructions refer to.
    pub positions: EntityVec<SourceLoc, Position>,
    /// The formats of [`Op::Print`](crate::Op::Print).
    pub formats: Vec<String>,
}

impl DebugInfo {
    /// The file and position of a location, if it is known.
    pub fn locate(&self, loc: SourceLoc) -> Option<(&SourceFile, Position)> {
        let position = *self.positions.get(loc)?;
        Some((self.files.get(position.file as usize)?, position))
    }
}
