//! Makes `Invariant` outputs come out the same in every shader that computes them the same way.
//!
//! Whether the optimiser fuses or regroups float instructions depends on what else uses them. So
//! everything that such an output depends on is made exact.

use ir_core::{EntityVec, Function, Op, Space, Strictness, Terminator, Traits, Value};

pub(crate) fn make_exact(function: &mut Function, outputs: Vec<Value>) {
    if outputs.is_empty() {
        return;
    }
    let mut indirect = indirect_sources(function);
    let mut is_seen = EntityVec::filled(false, function.value_count());
    let mut pending = outputs;
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_seen[value], true) {
            continue;
        }
        if function[value].op.is(Traits::FLOAT) {
            function.add_strictness(value, Strictness::EXACT);
        }
        if function[value].op == Op::Phi || is_private_access(function, value) {
            pending.append(&mut indirect);
        }
        pending.extend(function.args(value));
    }
}

/// What may decide a phi or a private load without being its operand: any branch or private store.
fn indirect_sources(function: &Function) -> Vec<Value> {
    let conditions = function
        .blocks()
        .filter_map(|block| match function.terminator(block) {
            Terminator::If { condition, .. } => Some(condition),
            _ => None,
        });
    let is_store =
        |&value: &Value| function[value].op == Op::Store && is_private_access(function, value);
    conditions
        .chain(function.values().iter().copied().filter(is_store))
        .collect()
}

fn is_private_access(function: &Function, value: Value) -> bool {
    function[value]
        .access()
        .is_some_and(|access| access.space == Space::Private)
}
