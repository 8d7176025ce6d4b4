//! Copies a function through a new builder. Every pass that changes instructions works this way.
//!
//! The copy is folded, simplified and numbered again, so each pass cleans up after itself. Phis
//! become variables, written on each edge and read at the merge; that is all it takes to drop an arm,
//! flatten an `if`, or lay a loop's body down several times.

mod copier;
mod walk;

pub(crate) use self::copier::Copier;
pub(crate) use self::walk::rebuild;
use super::induction::Trips;
use crate::{Block, Builder, Function, Value};

/// What a pass does differently from a plain copy.
pub(crate) trait Rewrite {
    /// Builds an instruction's replacement.
    fn inst(&mut self, copy: &mut Copier, value: Value) -> Value {
        copy.inst(value)
    }

    /// Called before each block's instructions.
    fn enter_block(&mut self, _copy: &mut Copier, _block: Block) {}

    /// Whether the `if` at the end of `head` becomes selects.
    fn flattens(&self, _head: Block) -> bool {
        false
    }

    /// The two narrow phis, low and high, that share one word, if `phi` is one of such a pair.
    fn joined_phis(&self, _phi: Value) -> Option<[Value; 2]> {
        None
    }

    /// Whether to unroll the loop after `preheader`, and how.
    fn unrolls(&mut self, _copy: &mut Copier, _preheader: Block) -> Option<Trips> {
        None
    }
}

/// The plain copy.
impl Rewrite for () {}

/// A builder with room for a copy of `source`.
pub(crate) fn builder_for(source: &Function) -> Builder {
    let values = source.values().len();
    Builder::with_capacity(source.env.clone(), values + values / 2 + 32)
}
