//! Lowered subgroup ops, ids and atomics give what the interpreter gives for the ops themselves.

use ir_core::*;

use crate::harness::{count, optimized, poorest_target, run};

const SIZE: [u32; 3] = [5, 7, 2];

/// Runs `body` in an irregular set of lanes, on a value that differs in each.
fn check(op: Op, ty: Type, body: impl Fn(&mut Builder, Value) -> Value) {
    for lanes in [8, 32, 64] {
        let mut b = Builder::new(Environment::new(SIZE, lanes));
        let index = b.local_index();
        let noise = build!(b, (imul (zext (iadd index 1) {Type::I64}) 0x9e37_79b9_7f4a_7c15_u64));
        let is_active = build!(b, (ine (and (ushr noise 40) 3) 0));
        b.begin_if(is_active, Hint::None);
        let input = if ty == Type::BOOL {
            build!(b, (ine (and (ushr noise 50) 7) 0))
        } else {
            b.resize(noise, ty, false)
        };
        let result = build!(b, (resize {body(&mut b, input)} {Type::I64} false));
        build!(b, (store {Access::new(Space::Buffer, 8)} 0 (iadd (shl index 3) 8) result));
        b.end_if();
        let function = b.finish();
        let lowered = optimized(&function, &poorest_target());
        assert!(count(&function, op) > 0 && (op == Op::Atomic || count(&lowered, op) == 0));
        let bytes = 8 + 8 * function.env.invocations() as usize;
        assert_eq!(
            run(lowered, &[], bytes),
            run(function.clone(), &[], bytes),
            "{function}"
        );
    }
}

#[test]
fn reductions_and_scans() {
    use Op::*;
    for ty in Type::SCALARS {
        let ops = [And, Or, Xor, IAdd, IMul, UMin, UMax, SMin, SMax];
        for &op in if ty == Type::BOOL { &ops[..3] } else { &ops } {
            check(Reduce, ty, |b, x| b.reduce(op, u32::MAX, x));
            check(Reduce, ty, |b, x| b.reduce(op, 4, x));
            check(InclusiveScan, ty, |b, x| b.inclusive_scan(op, x));
            check(ExclusiveScan, ty, |b, x| b.exclusive_scan(op, x));
        }
    }
}

#[test]
fn votes_and_broadcasts() {
    check(Op::Any, Type::BOOL, |b, x| b.all(x));
    check(Op::Elect, Type::BOOL, |b, _| b.elect());
    for ty in Type::SCALARS {
        check(Op::ReadFirst, ty, |b, x| b.read_first(x));
    }
}

#[test]
fn ids() {
    check(
        Op::SubgroupId,
        Type::I32,
        |b, _| build!(b, (iadd (subgroup_id) (shl (lane_id) 8))),
    );
    for axis in 0..3 {
        check(Op::GlobalId, Type::I32, |b, _| b.global_id(axis));
    }
}

#[test]
fn atomics_by_compare_and_exchange() {
    for (op, ty, offset) in [
        (AtomicOp::UMax, Type::I32, 4),
        (AtomicOp::FAdd, Type::I32, 0),
        (AtomicOp::FAdd, Type::I16, 2),
    ] {
        check(Op::Atomic, ty, |b, x| {
            let data = if op == AtomicOp::FAdd {
                build!(b, (u_to_f (and x 15) ty))
            } else {
                x
            };
            b.atomic(op, Access::new(Space::Buffer, ty.bytes()), 0, offset, data);
            x
        });
    }
}
