//! Values that turned out to be something else.

use crate::{Function, Operand, Value};

#[derive(Default)]
pub(crate) struct Substitutes {
    of_value: Vec<Option<Operand>>,
}

impl Substitutes {
    pub(crate) fn add(&mut self, value: Value, substitute: Operand) {
        if self.of_value.len() <= value.index() {
            self.of_value.resize(value.index() + 1, None);
        }
        self.of_value[value.index()] = Some(substitute);
    }

    #[inline]
    fn get(&self, value: Value) -> Option<Operand> {
        self.of_value.get(value.index()).copied().flatten()
    }

    /// `operand` with its value replaced, and its constraints kept.
    #[inline]
    pub(crate) fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(substitute) = operand.value().and_then(|value| self.get(value)) {
            operand.substitute(substitute);
        }
        operand
    }

    /// Rewrites every use, and drops the phis that were replaced.
    pub(crate) fn apply<Op: Copy>(&self, function: &mut Function<Op>) {
        if self.of_value.is_empty() {
            return;
        }
        function.retain_phis(|phi| self.get(phi.result).is_none());
        for operand in &mut function.pool {
            *operand = self.resolve(*operand);
        }
    }
}
