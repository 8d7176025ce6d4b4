//! What a caller chooses about a translation.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

/// Which entry point to translate, and how to specialize it.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The entry point's name, with its stage (`main:vertex`) if several have that name. A module
    /// with only one needs none.
    pub entry: Option<String>,
    /// Values for specialization constants; of two for one constant, the later counts. As in
    /// Vulkan, an id that the module lacks is ignored. A name that it lacks is an error.
    pub specialization: Vec<(SpecKey, SpecValue)>,
    /// Lanes in a subgroup: a power of two from 4 to 64.
    pub subgroup_size: u32,
    /// The length of a descriptor array that the shader declares without one.
    pub unsized_descriptors: u32,
    /// The set and number of each binding whose memory another binding, or a device address, may
    /// reach too. These count as `Aliased`, which compilers of GLSL and HLSL never declare.
    pub overlapping_bindings: Vec<(u32, u32)>,
    /// Folds constants but simplifies nothing else: a reference to test the optimiser against.
    pub verbatim: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            entry: None,
            specialization: Vec::new(),
            subgroup_size: 32,
            unsized_descriptors: 4096,
            overlapping_bindings: Vec::new(),
            verbatim: false,
        }
    }
}

impl Options {
    /// Adds a value for a specialization constant, as in `specialize(0, 64)`.
    #[must_use]
    pub fn specialize(mut self, key: impl Into<SpecKey>, value: impl Into<SpecValue>) -> Self {
        self.specialization.push((key.into(), value.into()));
        self
    }
}

/// Names a specialization constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SpecKey {
    /// Its `SpecId`.
    Id(u32),
    /// Its name in the debug information.
    Name(String),
}

impl From<u32> for SpecKey {
    fn from(id: u32) -> Self {
        Self::Id(id)
    }
}

/// Digits are an id, and anything else is a name.
impl From<&str> for SpecKey {
    fn from(text: &str) -> Self {
        text.parse()
            .map_or_else(|_| Self::Name(text.to_owned()), Self::Id)
    }
}

impl FromStr for SpecKey {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl fmt::Display for SpecKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "{id}"),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}

/// The value of a specialization constant.
#[derive(Clone, Debug, PartialEq)]
pub enum SpecValue {
    /// Its raw bits, as Vulkan passes them. Bits beyond its width are dropped.
    Bits(u64),
    /// A literal of the constant's own type, such as `-3`, `0x10`, `1.5` or `true`.
    Literal(String),
}

impl From<u64> for SpecValue {
    fn from(bits: u64) -> Self {
        Self::Bits(bits)
    }
}

impl From<&str> for SpecValue {
    fn from(text: &str) -> Self {
        Self::Literal(text.to_owned())
    }
}
