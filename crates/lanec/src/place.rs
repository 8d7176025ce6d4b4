//! Lines of a shader's source, from its debug information.
//!
//! Only text that the shader carries is shown. The files that it names are never opened: they may
//! have changed since, or be files that the reader did not mean to publish.

use ir_core::{DebugInfo, SourceLoc};

use crate::terminal;

/// A line of one of the source files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub(crate) file: usize,
    /// Counted from 1.
    pub(crate) line: usize,
}

/// The source files, split into lines.
pub(crate) struct Sources<'a> {
    debug: &'a DebugInfo,
    lines: Vec<Vec<&'a str>>,
}

/// For SPIR-V 1.0, glslang puts its options before the text.
fn without_prologue(text: &str) -> &str {
    match text.split_once("#line 1\n") {
        Some((_, rest)) if text.starts_with("// OpModuleProcessed") => rest,
        _ => text,
    }
}

impl<'a> Sources<'a> {
    pub(crate) fn new(debug: &'a DebugInfo) -> Self {
        let texts = debug
            .files
            .iter()
            .map(|file| file.text.as_deref().unwrap_or(""));
        let lines = texts.map(|text| without_prologue(text).lines().collect());
        Self {
            debug,
            lines: lines.collect(),
        }
    }

    pub(crate) fn place(&self, loc: SourceLoc) -> Option<Place> {
        let (_, position) = self.debug.locate(loc)?;
        let (file, line) = (position.file as usize, position.line as usize);
        (line > 0).then_some(Place { file, line })
    }

    /// Each file's name and lines.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &[&'a str])> {
        let names = self.debug.files.iter().map(|file| file.name.as_str());
        names.zip(self.lines.iter().map(Vec::as_slice))
    }

    /// `file:line`, without the file's directory.
    pub(crate) fn label(&self, place: Place) -> String {
        let path = &self.debug.files[place.file].name;
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        format!("{}:{}", terminal::name(name), place.line)
    }

    /// `file:line`, and the start of that line's text if it is known.
    pub(crate) fn quote(&self, place: Place) -> String {
        const LONGEST: usize = 160;
        let text = self.lines[place.file].get(place.line - 1).unwrap_or(&"");
        let text: String = text.trim().chars().take(LONGEST).collect();
        match text.is_empty() {
            true => self.label(place),
            false => format!("{} | {text}", self.label(place)),
        }
    }
}
