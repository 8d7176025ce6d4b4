//! Ops whose result in a lane follows from that lane's operands.

use ir_core::{FloatControls, Op, Type, eval};

use super::program::Step;
use super::subgroup::{Lanes, Registers};

pub(super) fn execute(
    step: &Step,
    registers: &mut Registers,
    active: Lanes,
    controls: &FloatControls,
) {
    let [a, b, c] = step.args;
    let (op, to, from) = (step.inst.op, step.inst.ty, step.from);
    macro_rules! evaluate {
        ($row:expr, [$b:expr, $c:expr], $op:expr, $to:expr, $from:expr) => {
            registers.fill($row, active, |registers, lane| {
                let get = |row| registers.get(row, lane);
                eval($op, $to, $from, [get(a), get($b), get($c)], controls)
            })
        };
    }
    // Naming the op and type lets the compiler reduce `eval` to the one operation.
    macro_rules! specialise {
        ($($op:ident)*) => {
            match op {
                $(Op::$op if from == Type::I32 && to == Type::I32 => {
                    evaluate!(step.result, [b, c], Op::$op, Type::I32, Type::I32)
                })*
                Op::Select => {
                    for i in 0..to.count() {
                        let arms = [b.element(i), c.element(i)];
                        evaluate!(step.result.element(i), [arms[0], arms[1]], Op::Select, to, from);
                    }
                }
                _ => evaluate!(step.result, [b, c], op, to, from),
            }
        };
    }
    specialise!(IAdd ISub IMul And Or Shl UShr FAdd FSub FMul FFma);
}
