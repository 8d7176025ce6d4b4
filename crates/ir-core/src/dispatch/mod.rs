//! One run of a shader, in the form that the interpreter, the CPU and the simulators all take.

mod bind;
mod draw;
mod format;
mod image;

use std::ops::Range;
use std::time::Instant;

pub use bind::BindError;
pub use draw::{Attachment, Attribute, Capture, Corners, Draw, Rectangle, Vertices};
pub use format::{Encoding, Format, Layout};
pub use image::{
    AddressMode, Border, BoundImage, CompareOp, Filter, Image, ImageSlot, Sampler, TexelAddress,
};

/// Memory that a dispatch borrows.
#[derive(Debug)]
pub enum Bytes<'a> {
    /// Memory that other dispatches may read at the same time.
    ReadOnly(&'a [u8]),
    /// Memory that the shader may write.
    Writable(&'a mut [u8]),
}

impl Bytes<'_> {
    /// The contents.
    pub fn get(&self) -> &[u8] {
        match self {
            Self::ReadOnly(bytes) => bytes,
            Self::Writable(bytes) => bytes,
        }
    }

    /// The contents, if they may be written.
    pub fn get_mut(&mut self) -> Option<&mut [u8]> {
        match self {
            Self::ReadOnly(_) => None,
            Self::Writable(bytes) => Some(bytes),
        }
    }
}

/// A piece of memory.
#[derive(Debug)]
pub struct Buffer<'a> {
    /// Its contents.
    pub bytes: Bytes<'a>,
    /// The device address of its first byte, if the shader reaches it through a pointer.
    pub address: Option<u64>,
}

impl<'a> From<&'a [u8]> for Buffer<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self {
            bytes: Bytes::ReadOnly(bytes),
            address: None,
        }
    }
}

impl<'a> From<&'a mut [u8]> for Buffer<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        Self {
            bytes: Bytes::Writable(bytes),
            address: None,
        }
    }
}

/// Names one descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    /// The descriptor set.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
    /// The element of a descriptor array, or 0.
    pub index: u32,
}

impl std::fmt::Display for Descriptor {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "set {}, binding {}", self.set, self.binding)?;
        match self.index {
            0 => Ok(()),
            index => write!(f, ", index {index}"),
        }
    }
}

/// Part of one of the dispatch's buffers. Ranges may overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferRange {
    /// An index into [`Dispatch::buffers`].
    pub buffer: usize,
    /// The bytes within it.
    pub range: Range<usize>,
}

/// The memory and the grid for one run of a shader.
#[derive(Debug, Default)]
pub struct Dispatch<'a> {
    /// Workgroups on each axis.
    pub groups: [u32; 3],
    /// The push constants. Bytes that are missing read as zero.
    pub push_constants: &'a [u8],
    /// All the memory.
    pub buffers: Vec<Buffer<'a>>,
    /// The memory behind each buffer descriptor.
    pub bindings: Vec<(Descriptor, BufferRange)>,
    /// The image or texel buffer behind each descriptor that holds one.
    pub images: Vec<(Descriptor, BoundImage)>,
    /// The sampler behind each descriptor that holds one, alone or with an image.
    pub samplers: Vec<(Descriptor, Sampler)>,
    /// What a vertex or fragment shader runs over, instead of `groups`.
    pub draw: Option<Draw>,
    /// When to give up on a shader that is still running.
    pub deadline: Option<Instant>,
}

/// A dispatch ran past its [`Dispatch::deadline`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the shader is still running at the time limit, and may never end")]
pub struct TimedOut;

impl<'a> Dispatch<'a> {
    /// A dispatch of this many workgroups, with nothing bound yet.
    pub fn new(groups: [u32; 3]) -> Self {
        Self {
            groups,
            ..Self::default()
        }
    }

    /// Adds a buffer and binds the whole of it.
    pub fn bind(mut self, set: u32, binding: u32, buffer: impl Into<Buffer<'a>>) -> Self {
        let buffer = buffer.into();
        let whole = BufferRange {
            buffer: self.buffers.len(),
            range: 0..buffer.bytes.get().len(),
        };
        self.bindings.push((
            Descriptor {
                set,
                binding,
                index: 0,
            },
            whole,
        ));
        self.buffers.push(buffer);
        self
    }

    /// Fails once the deadline has passed. It reads the clock, so call it now and then.
    pub fn check_deadline(&self) -> Result<(), TimedOut> {
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(TimedOut),
            _ => Ok(()),
        }
    }
}
