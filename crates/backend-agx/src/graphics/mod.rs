//! How vertex and fragment shaders meet the fixed stages.
//!
//! A shader compiles without knowing any format. It finds its attributes in registers and leaves
//! its colours in registers; a prolog and an epilog, made on request, do the rest.

mod epilog;
mod layout;
mod prolog;

pub use epilog::{ColorTarget, LinkedFragment, TilePlace};
pub use layout::{Coefficients, FragmentLayout, OutputSlot, PortRegisters, VertexLayout};
pub(crate) use layout::{DEPTH, INSTANCE, LIVE_SAMPLES, SHADED_SAMPLES, STENCIL, VERTEX};
pub use prolog::{LinkedVertex, VertexAttribute};

use ir_core::SourceLoc;

use crate::finish::{Line, assemble, waits};
use crate::isa::{Instruction, Operand, Operation};
use crate::{Error, Program};

/// The sample mask that stands for all of a pixel's samples.
pub(crate) const ALL_SAMPLES: u32 = 0xff;

/// A prolog or an epilog under construction. Its registers are fixed, so it needs no allocation.
#[derive(Default)]
struct Part(Vec<Line>);

impl Part {
    fn push(&mut self, instruction: Instruction) {
        self.0.push(Line::plain(instruction, SourceLoc::NONE));
    }

    fn emit(&mut self, operation: impl Into<Operation>, dest: Operand, sources: &[Operand]) {
        self.push(Instruction::new(operation, dest, sources));
    }

    /// The code, which runs on into whatever follows it.
    fn finish(mut self) -> Result<Vec<u8>, Error> {
        self.0.push(Line::hand_over());
        waits::insert_waits(&mut self.0);
        let (Program { code, .. }, _) = assemble::assemble(&self.0, &Default::default())?;
        Ok(code)
    }
}
