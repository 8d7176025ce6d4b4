//! What a GPU does around a shader, written once for the interpreter, the CPU and the simulators.
//!
//! The arithmetic is that of Vulkan's "Image Operations" chapter, in f32 and without anisotropy.
//! No operand, however wild, causes a panic or an access outside the memory given.
//!
//! | layer | for |
//! |---|---|
//! | [`texel`], [`cube`], [`Texture`], [`Raster`], [`Fetch`] | simulators, which decode hardware state first |
//! | [`ImageInstruction`], [`Invocations`] | runners of the IR's own image, input and output ops |
//! | [`texel::fields`], [`border`], [`GATHERED`], [`FAR`] | the CPU back end, which compiles the same steps |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod cube;
mod fetch;
mod instruction;
mod invocations;
mod raster;
pub mod texel;
mod texture;

pub use fetch::{Fetch, Vertex};
pub use instruction::{Effect, ImageInstruction};
pub use invocations::{Batch, Invocations};
pub use raster::{Fragment, Plane, Raster, sample_position};
pub use texel::Texel;
pub use texture::{FAR, GATHERED, Lod, Lookup, Texture, border};

/// The place of a byte: one of a dispatch's buffers, and an offset in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// An index into [`Dispatch::buffers`](ir_core::dispatch::Dispatch::buffers).
    pub buffer: usize,
    /// The offset from that buffer's start.
    pub offset: usize,
}

impl Place {
    fn within(memory: &ir_core::dispatch::BufferRange, offset: usize) -> Self {
        Self {
            buffer: memory.buffer,
            offset: memory.range.start + offset,
        }
    }
}
