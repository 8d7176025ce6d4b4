//! Fuses a product into a sum, where that makes the product disappear.

use super::rebuild::Copier;
use crate::{EntityVec, Function, Op, Strictness, Value};

pub(super) struct Fusion {
    /// Whether something other than a fusable sum uses each value.
    is_needed: EntityVec<Value, bool>,
}

fn is_fusable_sum(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    matches!(inst.op, Op::FAdd | Op::FSub) && !inst.strictness.contains(Strictness::EXACT)
}

impl Fusion {
    pub(super) fn new(function: &Function) -> Self {
        let mut is_needed = EntityVec::filled(false, function.value_count());
        for &value in function
            .values()
            .iter()
            .filter(|&&value| !is_fusable_sum(function, value))
        {
            function
                .args(value)
                .iter()
                .for_each(|&arg| is_needed[arg] = true);
        }
        Self { is_needed }
    }

    /// A sum as a fused multiply-add. The product is looked for in the copy, so that one which a
    /// lowering made counts too.
    pub(super) fn fuse(&self, copy: &mut Copier, sum: Value) -> Option<Value> {
        let inst = &copy.source[sum];
        if !is_fusable_sum(copy.source, sum) || !copy.builder.support.has(Op::FFma, inst.ty) {
            return None;
        }
        let terms = [0, 1].map(|side| copy.value(inst.args[side]));
        let b = &mut copy.builder;
        let is_product = |&side: &usize| {
            let term = &b.function()[terms[side]];
            term.op == Op::FMul
                && !term.strictness.contains(Strictness::EXACT)
                && !self.is_needed[inst.args[side]]
        };
        // Of two products the later is fused, as the earlier is ready sooner.
        let side = (0..2).filter(is_product).max_by_key(|&side| terms[side])?;
        let ([x, y, _], other) = (b.function()[terms[side]].args, terms[1 - side]);
        Some(match (inst.op, side) {
            (Op::FAdd, _) => b.ffma(x, y, other),
            (_, 0) => build!(b, (ffma x y (fneg other))),
            _ => build!(b, (ffma x (fneg y) other)),
        })
    }
}
