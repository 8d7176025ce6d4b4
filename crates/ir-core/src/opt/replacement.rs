//! A rebuild in which a back end replaces the instructions that it chooses.

use super::rebuild::{Copier, Rewrite, builder_for, rebuild};
use crate::{Builder, Function, Inst, TooLarge, Value};

/// Offers each instruction but phis to `replace`, with the copies of its operands, and copies those
/// for which it gives nothing. A replacement may hold ifs and loops.
pub fn replace_instructions(
    function: &mut Function,
    replace: impl FnMut(&mut Builder, &Inst, &[Value]) -> Option<Value>,
) -> Result<(), TooLarge> {
    *function = rebuild(function, builder_for(function), &mut Replacement(replace))?;
    Ok(())
}

struct Replacement<F>(F);

impl<F: FnMut(&mut Builder, &Inst, &[Value]) -> Option<Value>> Rewrite for Replacement<F> {
    fn inst(&mut self, copy: &mut Copier, value: Value) -> Value {
        let args = copy.args(value);
        let (b, inst) = (&mut copy.builder, &copy.source[value]);
        self.0(b, inst, &args).unwrap_or_else(|| b.op_with(inst.op, inst.ty, &args, inst.imm))
    }
}
