//! Algebraic rules.

use crate::{Builder, Inst, Value};

impl Builder {
    pub(crate) fn simplify(&mut self, _inst: &Inst) -> Option<Value> {
        None
    }

    pub(crate) fn lower(&mut self, inst: &Inst) -> Option<Value> {
        self.support.has(inst.op, inst.ty).then_some(None).flatten()
    }
}
