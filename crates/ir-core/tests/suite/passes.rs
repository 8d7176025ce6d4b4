//! Each pass where it fires, and on a near miss where it must not.

use ir_core::*;

use crate::analysis::random_function;
use crate::harness::{count, optimized, poorest_target, run};

const BYTES: usize = 1024;

fn buffer() -> Access {
    Access::new(Space::Buffer, 4)
}

/// Builds a function, optimises it, and checks that it still computes the same.
fn optimize_with(tuning: &Tuning, body: impl FnOnce(&mut Builder, Value)) -> Function {
    let mut b = Builder::new(Environment::new([32, 1, 1], 32));
    let id = b.local_id(0);
    body(&mut b, id);
    let function = b.finish();
    let after = optimized(&function, tuning);
    let push_constants = 3_u32.to_le_bytes();
    assert_eq!(
        run(after.clone(), &push_constants, BYTES),
        run(function, &push_constants, BYTES)
    );
    after
}

fn optimize_built(body: impl FnOnce(&mut Builder, Value)) -> Function {
    optimize_with(&Tuning::GENERIC, body)
}

/// Stores a value in the lane's own word.
fn keep(b: &mut Builder, value: Value) {
    build!(b, (store {buffer()} 0 (shl (local_id 0) 5) value));
}

fn unknown_three(b: &mut Builder) -> Value {
    b.load(Type::I32, Access::new(Space::Push, 4), 0, 0)
}

/// `for (i = first; i < limit; i += step)`
fn counted(
    b: &mut Builder,
    [first, limit]: [Value; 2],
    step: u32,
    body: impl FnOnce(&mut Builder, Value),
) {
    let counter = b.variable(Type::I32);
    b.write(counter, first);
    b.begin_loop(Hint::None);
    let i = b.read(counter);
    build!(b, (break_if (ule limit i)));
    body(b, i);
    build!(b, (write counter (iadd i step)));
    b.end_loop();
}

fn loop_count(function: &Function) -> usize {
    Loops::of(function).all().len()
}

#[test]
fn random_control_flow_keeps_its_meaning() {
    for seed in 0..600 {
        let function = random_function(seed);
        let after = optimized(&function, &Tuning::GENERIC);
        assert_eq!(
            run(after, &[], BYTES),
            run(function, &[], BYTES),
            "seed {seed}"
        );
    }
}

#[test]
fn value_numbering_reuses_only_what_dominates() {
    let mut b = Builder::new(Environment::new([32, 1, 1], 32));
    let (id, condition) = (b.global_id(0), b.elect());
    let before = b.imul(id, 3);
    b.begin_if(condition, Hint::None);
    let in_then = b.imul(id, 5);
    assert_eq!(b.imul(3, id), before);
    b.begin_else();
    let in_else = b.imul(id, 5);
    assert_ne!(in_else, in_then);
    assert_eq!(
        b.imul(id, 5),
        in_else,
        "the newer instruction replaces the entry"
    );
    b.end_if();
    assert!(![in_then, in_else].contains(&b.imul(id, 5)));
}

#[test]
fn value_numbering_keeps_lane_ops_apart_across_blocks_and_demotes() {
    let mut b = Builder::new(Environment::new([32, 1, 1], 32));
    let condition = build!(b, (ult (lane_id) 5));
    let first = b.ballot(condition);
    assert_eq!(b.ballot(condition), first);
    b.demote(condition);
    let after_demote = b.ballot(condition);
    assert_ne!(after_demote, first);
    b.begin_if(condition, Hint::None);
    assert_ne!(b.ballot(condition), after_demote);
}

#[test]
fn loops_unroll_when_their_trips_are_known() {
    let loops_left = |bounds: fn(&mut Builder, Value) -> [Value; 2], step| {
        let function = optimize_built(|b, id| {
            let bounds = bounds(b, id);
            counted(
                b,
                bounds,
                step,
                |b, i| build!(b, (store {buffer()} 0 (shl i 2) i)),
            );
        });
        loop_count(&function)
    };
    assert_eq!(loops_left(|b, _| [b.u32(0), b.u32(4)], 1), 0);
    assert_eq!(loops_left(|b, id| [id, b.u32(128)], 32), 0);
    assert_eq!(loops_left(|b, id| [id, b.u32(100)], 32), 1);
    assert_eq!(loops_left(|b, _| [b.u32(0), unknown_three(b)], 1), 1);
    assert_eq!(loops_left(|b, _| [b.u32(0), b.u32(200)], 1), 1);
}

#[test]
fn private_arrays_leave_memory_unless_large_and_indexed() {
    let loads_left = |length: u32, is_indexed: bool| {
        let function = optimize_built(|b, id| {
            let array = b
                .env_mut()
                .arrays
                .push(Array::new(Space::Private, 4 * length))
                .index() as u32;
            let (access, bounds) = (Access::new(Space::Private, 4), [b.u32(0), b.u32(length)]);
            counted(
                b,
                bounds,
                1,
                |b, i| build!(b, (store access array (shl i 2) (imul id i))),
            );
            let index = if is_indexed {
                b.urem(id, length)
            } else {
                b.u32(5)
            };
            let element = build!(b, (load {Type::I32} access array (shl index 2)));
            keep(b, element);
        });
        count(&function, Op::Load)
    };
    assert_eq!(
        [
            loads_left(100, false),
            loads_left(11, true),
            loads_left(100, true)
        ],
        [0, 0, 1]
    );
}

#[test]
fn cheap_ifs_become_selects_and_stores_stay_guarded() {
    let blocks = |stores: bool| {
        let function = optimize_built(|b, id| {
            let result = b.variable(Type::I32);
            b.write(result, id);
            build!(b, (begin_if (ult id 7) {Hint::None}));
            build!(b, (write result (imul id id)));
            if stores {
                b.store(buffer(), 0, 4, id);
            }
            b.end_if();
            let last = b.read(result);
            keep(b, last);
        });
        function.block_count()
    };
    assert_eq!([blocks(false), blocks(true)], [1, 4]);
}

#[test]
fn neighbours_merge_unless_a_store_may_come_between() {
    let accesses = |interferes: bool| {
        let function = optimize_built(|b, id| {
            for element in 0..4 {
                let offset = build!(b, (shl (iadd (shl id 3) element) 2));
                build!(b, (store {buffer()} 0 offset (iadd (load {Type::I32} {buffer()} 0 offset) id)));
                if interferes {
                    build!(b, (store {buffer()} 0 (shl (isub 255 (shl id 3)) 2) id));
                }
            }
        });
        [Op::Load, Op::Store].map(|op| count(&function, op))
    };
    assert_eq!(accesses(false), [1, 1]);
    assert_eq!(accesses(true), [4, 8]);
}

#[test]
fn neighbours_merge_unless_offsets_may_wrap_between_them() {
    let loads = |tuning: &Tuning, stride: u32| {
        let function = optimize_with(tuning, |b, _| {
            let first = build!(b, (imul {unknown_three(b)} stride));
            let [x, y] = [0, 4].map(|at| b.load(Type::I32, buffer().advanced(at), 0, first));
            let sum = b.iadd(x, y);
            keep(b, sum);
        });
        // One load reads the push constant.
        count(&function, Op::Load) - 1
    };
    let unchecked = Tuning {
        bounds_checked: false,
        ..Tuning::GENERIC
    };
    assert_eq!(loads(&Tuning::GENERIC, 4), 2);
    assert_eq!(loads(&Tuning::GENERIC, 8), 1);
    assert_eq!(loads(&unchecked, 4), 1);
}

#[test]
fn bytes_round_up_to_a_word_unless_hardware_checks_whole_words() {
    let widest_load = |loads_never_fault| {
        let tuning = Tuning {
            bounds_checked: false,
            loads_never_fault,
            ..Tuning::GENERIC
        };
        let function = optimize_with(&tuning, |b, id| {
            let word = b.shl(id, 2);
            let [x, y, z] = [0, 1, 2].map(|at| b.load(Type::I8, buffer().advanced(at), 0, word));
            let sum = build!(b, (iadd (iadd x y) z));
            keep(b, sum);
        });
        let loads = function
            .values()
            .iter()
            .filter(|&&value| function[value].op == Op::Load);
        loads.map(|&load| function.ty(load).bytes()).max()
    };
    assert_eq!(widest_load(false), Some(4));
    assert_eq!(widest_load(true), Some(2));
}

#[test]
fn a_store_reaches_a_load_only_where_it_cannot_be_dropped() {
    let loads = |bounds_checked| {
        let function = optimize_with(
            &Tuning {
                bounds_checked,
                ..Tuning::GENERIC
            },
            |b, id| {
                keep(b, id);
                let stored = build!(b, (load {Type::I32} {buffer()} 0 (shl id 5)));
                build!(b, (store {buffer()} 0 (iadd (shl id 5) 16) stored));
            },
        );
        count(&function, Op::Load)
    };
    assert_eq!([loads(false), loads(true)], [0, 1]);
}

#[test]
fn products_fuse_unless_exact() {
    let fused = |strictness| {
        let function = optimize_built(|b, id| {
            b.strictness = strictness;
            let x = b.u_to_f(id, Type::I32);
            let result = build!(b, (fsub x (fmul x x)));
            keep(b, result);
        });
        count(&function, Op::FFma)
    };
    assert_eq!(
        [fused(Strictness::empty()), fused(Strictness::EXACT)],
        [1, 0]
    );
}

#[test]
fn invariants_leave_loops() {
    let function = optimize_built(|b, id| {
        let bounds = [b.u32(0), unknown_three(b)];
        counted(b, bounds, 1, |b, i| {
            let sum = build!(b, (xor (imul id id) i));
            keep(b, sum);
        });
    });
    let (loops, blocks) = (Loops::of(&function), function.value_blocks());
    let depth_of = |op| {
        function
            .values()
            .iter()
            .find(|&&value| function[value].op == op)
            .map(|&value| loops.around(blocks[value]).count())
    };
    assert_eq!([depth_of(Op::IMul), depth_of(Op::Xor)], [Some(0), Some(1)]);
}

#[test]
fn divergent_slots_are_taken_one_at_a_time() {
    let tuning = Tuning {
        uniform_slots: true,
        ..Tuning::GENERIC
    };
    let loops = |slot: fn(&mut Builder) -> Value| {
        loop_count(&optimize_with(
            &tuning,
            |b, id| build!(b, (store {buffer()} {slot(b)} (shl id 2) id)),
        ))
    };
    assert_eq!(
        [
            loops(|b| b.workgroup_id(0)),
            loops(|b| build!(b, (and (lane_id) 1)))
        ],
        [0, 1]
    );
}

#[test]
fn an_endless_loop_stays() {
    let mut b = Builder::new(Environment::new([1; 3], 32));
    b.begin_loop(Hint::None);
    b.end_loop();
    assert_eq!(loop_count(&optimized(&b.finish(), &Tuning::GENERIC)), 1);
}

#[test]
fn near_branches_share_an_instruction() {
    let products = |distance: u32| {
        let function = optimize_built(|b, id| {
            for limit in [5, 9] {
                build!(b, (begin_if (ult id limit) {Hint::None}));
                let product = b.imul(id, id);
                keep(b, product);
                b.end_if();
                let far =
                    (0..distance).fold(id, |sum, step| build!(b, (xor (iadd sum limit) step)));
                build!(b, (store {buffer()} 0 (iadd (shl id 5) limit) (trunc far {Type::I8})));
            }
        });
        count(&function, Op::IMul)
    };
    assert_eq!([products(1), products(100)], [1, 2]);
}

#[test]
fn a_loop_with_a_second_exit_unrolls_to_constant_indices() {
    let function = optimize_built(|b, id| {
        let array = b
            .env_mut()
            .arrays
            .push(Array::new(Space::Private, 400))
            .index() as u32;
        let (access, bounds) = (Access::new(Space::Private, 4), [b.u32(0), b.u32(4)]);
        (0..4).for_each(|i| b.store(access, array, 4 * i, id));
        counted(b, bounds, 1, |b, i| {
            build!(b, (break_if (ult id i)));
            let element = build!(b, (iadd (load {Type::I32} access array (shl i 2)) i));
            keep(b, element);
        });
    });
    assert_eq!(
        [count(&function, Op::Load), count(&function, Op::Phi)],
        [0, 0]
    );
}

#[test]
fn halves_pair_up_and_stay_joined_round_a_loop() {
    let function = optimize_with(
        &Tuning {
            pairs_halves: true,
            ..Tuning::GENERIC
        },
        |b, id| {
            let sums = [(); 2].map(|()| b.variable(Type::I16));
            sums.iter()
                .for_each(|&sum| build!(b, (write sum (float {Type::I16} 1.0))));
            let factors = build!(b, (halves (iadd (imul id 0x1_0003) 0x3c00_3800)));
            let bounds = [b.u32(0), unknown_three(b)];
            counted(b, bounds, 1, |b, i| {
                let step = b.u_to_f(i, Type::I16);
                for (sum, factor) in std::iter::zip(sums, factors) {
                    build!(b, (write sum (ffma factor step (read sum))));
                }
            });
            let both = build!(b, (pack (read {sums[0]}) (read {sums[1]})));
            keep(b, both);
        },
    );
    assert_eq!(
        [Op::FFma, Op::FFmaPair, Op::Pack].map(|op| count(&function, op)),
        [0, 1, 1]
    );
}

#[test]
fn a_loop_whose_break_folds_away_keeps_its_exit_phis_defined() {
    let text = "b0:\nloop exit b5\nb1:\nx = lane_id i32\nnever = ult bool x, 0:i32\nif never else b3 merge b4\nb2:\nbreak b5\nb3:\njump b4\nb4:\ncontinue b1\nb5:\ny = phi i32 x\nstore [buffer 0 4] 0:i32, 0:i32, y\nreturn";
    assert_eq!(
        loop_count(&optimized(&text.parse().unwrap(), &Tuning::GENERIC)),
        1
    );
}

#[test]
fn work_on_each_byte_becomes_work_on_the_word() {
    let function = optimize_built(|b, id| {
        let words = [0x0123_4567, 0x7531_0246].map(|factor| b.imul(id, factor));
        let [p, q, r, s] = [0, 8, 16, 24].map(|bit| {
            let [x, y] = words.map(|word| build!(b, (trunc (ushr word bit) {Type::I8})));
            build!(b, (or (shl x 2) (and y 3)))
        });
        let whole = build!(b, (pack (pack p q) (pack r s)));
        keep(b, whole);
    });
    assert_eq!(
        [Op::Pack, Op::BitSelect].map(|op| count(&function, op)),
        [0, 1]
    );
}

#[test]
fn an_array_shrinks_to_what_can_be_reached() {
    let bytes = |index: fn(&mut Builder, Value) -> Value| {
        let function = optimize_built(|b, id| {
            let array = b
                .env_mut()
                .arrays
                .push(Array::new(Space::Shared, 4096))
                .index() as u32;
            let access = Access::new(Space::Shared, 4);
            build!(b, (store access array (shl id 2) id));
            let element = build!(b, (load {Type::I32} access array (shl {index(b, id)} 2)));
            keep(b, element);
        });
        function.env.space_bytes(Space::Shared)
    };
    assert_eq!(
        [bytes(|b, id| b.xor(id, 1)), bytes(|b, _| unknown_three(b))],
        [128, 4096]
    );
}

#[test]
fn a_phi_of_widened_halves_stays_narrow() {
    let phi_type = |otherwise: f64| {
        let function = optimize_built(|b, id| {
            let result = b.variable(Type::I32);
            build!(b, (write result (float {Type::I32} otherwise)));
            build!(b, (begin_if (ult id 7) {Hint::None}));
            build!(b, (write result (fconvert (load {Type::I16} {buffer()} 0 (shl id 5)) {Type::I32})));
            b.end_if();
            let last = b.read(result);
            keep(b, last);
        });
        function.ty(function.phis(Block::new(3))[0])
    };
    assert_eq!([phi_type(0.0), phi_type(0.1)], [Type::I16, Type::I32]);
}

#[test]
fn a_crowded_block_makes_values_when_they_are_wanted() {
    let products_before_first_store = |length: u32| {
        let function = optimize_built(|b, id| {
            let factors = [3, 5].map(|odd| b.imul(id, odd));
            let fill = |index| build!(b, (imul (xor {factors[0]} index) (iadd {factors[1]} index)));
            let array: Vec<Value> = (1..=length).map(fill).collect();
            array.into_iter().for_each(|element| keep(b, element));
        });
        let before = function
            .values()
            .iter()
            .take_while(|&&value| function[value].op != Op::Store);
        before
            .filter(|&&value| function[value].op == Op::IMul)
            .count()
            - 2
    };
    assert_eq!([20, 200].map(products_before_first_store), [20, 1]);
}

#[test]
fn a_function_that_lowers_past_the_limit_is_refused() {
    let mut b = Builder::new(Environment::new([32, 1, 1], 32));
    let mut wide = build!(b, (pack (global_id 0) (global_id 1)));
    for _ in 0..TooLarge::LIMIT / 64 {
        wide = b.reduce(Op::IMul, 32, wide);
    }
    keep(&mut b, wide);
    let outcome = optimize(
        &mut b.finish(),
        &poorest_target(),
        &mut Pipeline::new(false),
    );
    assert_eq!(outcome, Err(PassError::TooLarge(TooLarge)));
}
