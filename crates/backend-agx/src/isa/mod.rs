//! The G13 instruction set: one table of opcodes, and the encoder, decoder and printer that read it.
//!
//! An [`Opcode`] is a bit pattern and a layout. A layout says where the operands and modifiers
//! lie; every other bit must equal the pattern. An operand's field is read through a codec, which
//! lists the forms that the operand can take. Apple publishes none of this: the facts come from
//! the work of the Asahi Linux project and of Dougall Johnson.
//!
//! ```
//! use backend_agx::isa::{Instruction, Opcode, Operand, Size};
//!
//! let [r1, r2] = [2, 4].map(|half| Operand::register(half, Size::Word));
//! let add = Instruction::new(Opcode::Fadd, r1, &[r2.negated(), Operand::minifloat(0.5).unwrap()]);
//! let mut code = Vec::new();
//! add.encode(&mut code)?;
//! assert_eq!(Instruction::decode(&code)?, (add, 6));
//! assert_eq!(add.to_string(), "fadd     r1, r2.neg, 0.5");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bits;
mod codecs;
mod encoding;
mod instruction;
mod layouts;
mod modifier;
mod opcodes;
mod operand;
mod print;

pub use encoding::{DecodeError, EncodeError, decode_all};
pub use instruction::{Instruction, MAX_SOURCES, Operation};
pub use modifier::{
    AtomicOp, Dimension, FloatCondition, Format, IntCondition, Interpolation, LodMode, Modifier,
    ReduceOp, Rounding, ShuffleOp, SpecialRegister,
};
pub use opcodes::Opcode;
pub use operand::{Flags, Kind, Operand, Size, minifloat_value};

/// Lanes in a SIMD-group.
pub const LANES: usize = 32;
/// 16-bit halves in a lane's register file.
pub const REGISTER_HALVES: usize = 256;
/// 16-bit halves in the uniform file.
pub const UNIFORM_HALVES: usize = 512;
/// The uniform halves that a memory or texture instruction can reach.
pub const LOW_UNIFORM_HALVES: u32 = 256;
/// Scoreboard slots on which asynchronous instructions complete.
pub const WAIT_SLOTS: usize = 2;
/// Instructions that one slot can have in flight.
pub const SLOT_CAPACITY: u8 = 8;
/// The modifier bits that make an access bypass the caches that cores do not share.
pub const COHERENT: u32 = 3;
/// The bit of an [`IntCondition`] or a [`FloatCondition`] that inverts it.
pub const INVERTED: u32 = 8;

/// The pixel fence that depth and stencil tests wait on.
pub const PIXEL_TESTS: u32 = 0x1;
/// The pixel fences that stores to the tile buffer wait on.
pub const PIXEL_WRITES: u32 = 0xc;
/// The side of the square of pixels to whose corner an input's plane is relative.
pub const TILE_SIZE: u32 = 32;

#[cfg(test)]
mod tests;
