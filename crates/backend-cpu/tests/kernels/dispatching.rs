//! Threads, time limits and cancellation.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use backend_cpu::dispatch::TimedOut;
use backend_cpu::{Kernel, Options, RunError};
use ir_core::float::{Denormals, Rounding};
use ir_core::{Access, AccessFlags, AtomicOp, Hint, Space, Type, build};

use crate::{
    BARRIER, array, bound, input, kernel, output, push_constant, run, to_bytes, to_words, words,
};

pub(crate) fn on_four_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap()
        .install(work)
}

/// Never ends if the first push constant is 0.
fn spinning() -> Kernel {
    kernel(16, |b| {
        b.env_mut().float_controls[Type::I32].rounding = Rounding::TowardZero;
        b.env_mut().float_controls[Type::I32].denormals = Denormals::Flush;
        let (id, stop) = (b.local_id(0), push_constant(b, 0));
        b.begin_loop(Hint::None);
        output(b, id, stop);
        build!(b, (break_if (ine stop 0)));
        b.end_loop();
    })
}

#[test]
fn a_deadline_stops_an_endless_loop_and_an_endless_grid() {
    let kernel = spinning();
    for (groups, stop) in [([64, 1, 1], 0), ([u32::MAX, 1 << 20, 1], 1)] {
        let (push, mut output) = (to_bytes(&[stop]), [0; 64]);
        let mut dispatch = bound(0, &push, &[], &mut output);
        dispatch.groups = groups;
        dispatch.deadline = Some(Instant::now() + Duration::from_millis(10));
        assert_eq!(
            on_four_threads(|| kernel.dispatch(&mut dispatch)),
            Err(TimedOut.into())
        );
    }
    assert_eq!(run(&kernel, 1, &[5], &[], 16), [5; 16]);
}

#[test]
fn another_thread_can_cancel_and_the_hosts_float_mode_survives() {
    let (kernel, cancel) = (spinning(), AtomicBool::new(false));
    let stopped = std::thread::scope(|scope| {
        scope.spawn(|| cancel.store(true, Ordering::Relaxed));
        kernel.dispatch_cancellable(&mut bound(1, &[], &[], &mut []), &cancel)
    });
    assert_eq!(stopped, Err(RunError::Cancelled));
    assert!(std::hint::black_box(f32::MIN_POSITIVE) / 2.0 > 0.0);
    assert_eq!((std::hint::black_box(1.0_f32) / 3.0).to_bits(), 0x3eaa_aaab);
}

#[test]
fn every_workgroup_of_a_grid_runs_once() {
    const GROUPS: [u32; 3] = [37, 23, 19];
    let kernel = kernel(3, |b| {
        let row = build!(b, (iadd (imul (workgroup_id 2) (workgroup_count 1)) (workgroup_id 1)));
        let offset = build!(b, (shl (iadd (imul row (workgroup_count 0)) (workgroup_id 0)) 2));
        build!(b, (atomic {AtomicOp::Add} {words(Space::Buffer)} 1 offset (u32 1)));
    });
    let mut counts = vec![0; 4 * GROUPS.iter().product::<u32>() as usize];
    for groups in [GROUPS, [0, 5, 5]] {
        let mut dispatch = bound(0, &[], &[], &mut counts);
        dispatch.groups = groups;
        on_four_threads(|| kernel.dispatch(&mut dispatch)).unwrap();
    }
    assert!(to_words(&counts).iter().all(|&count| count == 3));
}

#[test]
fn atomics_hand_out_each_ticket_once_even_in_a_misaligned_buffer() {
    const GROUPS: u32 = 2000;
    for (counters, misalignment) in [(1, 0), (2, 0), (2, 1)] {
        let kernel = kernel(64, |b| {
            let counter = build!(b, (urem (global_id 0) counters));
            let ticket = build!(b, (atomic {AtomicOp::Add} {words(Space::Buffer)} 1 (shl counter 2) (u32 counters)));
            let (place, one) = (build!(b, (iadd (iadd ticket counter) counters)), b.u32(1));
            output(b, place, one);
        });
        let mut memory = vec![0; 4 * (64 * GROUPS + counters) as usize + misalignment];
        let output = &mut memory[misalignment..];
        on_four_threads(|| kernel.dispatch(&mut bound(GROUPS, &[], &[], output))).unwrap();
        let words = to_words(output);
        let (totals, tickets) = words.split_at(counters as usize);
        assert!(
            totals.iter().all(|&total| total == 64 * GROUPS)
                && tickets.iter().all(|&taken| taken == 1)
        );
    }
}

fn volatile(space: Space) -> Access {
    let flags = AccessFlags::COHERENT | AccessFlags::VOLATILE;
    Access {
        flags,
        ..words(space)
    }
}

/// The counter's halves change together, so a load that sees them differ was torn.
#[test]
fn an_atomic_load_is_whole_even_if_it_is_not_aligned() {
    for (ty, misalignment) in [(Type::I64, 4), (Type::I32, 1)] {
        let kernel = kernel(1, |b| {
            let (access, step) = (
                volatile(Space::Buffer),
                b.constant(ty, 1 << (ty.bits() / 2) | 1),
            );
            b.atomic(AtomicOp::Add, access, 1, 0, step);
            let [low, high] = build!(b, (halves (load ty access 1 0)));
            build!(b, (atomic {AtomicOp::Or} access 1 8 (zext (ine low high) {Type::I32})));
        });
        let mut memory = [0; 32];
        let start = memory.as_ptr().align_offset(8) + misalignment;
        let output = &mut memory[start..][..12];
        on_four_threads(|| kernel.dispatch(&mut bound(60_000, &[], &[], output))).unwrap();
        assert_eq!(to_words(output)[0] & 0xffff, 60_000);
        assert_eq!(to_words(output)[2], 0);
    }
}

/// Subgroups go in falling order, each once the one after it has counted down.
#[test]
fn a_subgroup_may_spin_on_a_later_one_between_barriers() {
    let kernel = kernel(32, |b| {
        let (access, turn) = (volatile(Space::Shared), array(b, Space::Shared, 4));
        let (id, own) = (b.global_id(0), b.subgroup_id());
        build!(b, (store access turn 0 (u32 3)));
        b.barrier(BARRIER);
        b.begin_loop(Hint::None);
        build!(b, (break_if (ieq (load {Type::I32} access turn 0) own)));
        b.end_loop();
        build!(b, (store access turn 0 (isub own 1)));
        b.barrier(BARRIER);
        let last = build!(b, (iadd (load {Type::I32} access turn 0) id));
        output(b, id, last);
    });
    let mut output = [0; 4 * 96];
    let mut dispatch = bound(3, &[], &[], &mut output);
    dispatch.deadline = Some(Instant::now() + Duration::from_secs(60));
    kernel.dispatch(&mut dispatch).unwrap();
    assert_eq!(
        to_words(&output),
        Vec::from_iter((-1..95).map(i32::cast_unsigned))
    );
}

/// The loop is one long chain, so two subgroups share it, and one of them may have no lane left.
#[test]
fn paired_subgroups_diverge_like_single_ones() {
    let next = |x: u32| x.wrapping_mul(x | 5).wrapping_mul(x >> 3 | 1) ^ 0x1234_5677;
    let kernel = kernel(32, |b| {
        let (id, state, trips) = (b.global_id(0), b.variable(Type::I32), b.variable(Type::I32));
        build!(b, (write state id));
        build!(b, (write trips (u32 0)));
        build!(b, (begin_if (ine (subgroup_id) 2) {Hint::Keep}));
        b.begin_loop(Hint::None);
        let (x, trip) = (b.read(state), b.read(trips));
        build!(b, (break_if (ule id trip)));
        let index = build!(b, (ushr x 28));
        let mixed = build!(b, (xor (imul (imul x (or x 5)) (or (ushr x 3) 1)) {input(b, index)}));
        b.write(state, mixed);
        build!(b, (write trips (iadd trip 1)));
        build!(b, (atomic {AtomicOp::Add} {words(Space::Buffer)} 1 (shl (iadd id 64) 2) (u32 1)));
        let (place, trip) = (build!(b, (iadd (ushr id 3) 128)), b.iadd(trip, 1));
        output(b, place, trip);
        b.end_loop();
        b.end_if();
        let last = b.read(state);
        output(b, id, last);
    });
    assert_eq!(kernel.listing().matches("xadd").count(), 2);
    let trips = |id: u32| if id / 8 % 4 == 2 { 0 } else { id };
    let states = (0..64).map(|id| (0..trips(id)).fold(id, |x, _| next(x)));
    let want: Vec<_> = states
        .chain((0..64).map(trips))
        .chain((0..8).map(|subgroup| trips(8 * subgroup + 7)))
        .collect();
    assert_eq!(run(&kernel, 2, &[], &[0x1234_5677; 16], want.len()), want);
}

#[test]
fn threads_share_one_kernel() {
    let kernel = kernel(32, |b| {
        let id = b.global_id(0);
        let product = build!(b, (imul {input(b, id)} {push_constant(b, 0)}));
        output(b, id, product);
    });
    let numbers: Vec<u32> = (0..1000).collect();
    std::thread::scope(|scope| {
        for factor in 0..8 {
            let (kernel, numbers) = (&kernel, &numbers);
            scope.spawn(move || {
                for _ in 0..50 {
                    let products = run(kernel, 32, &[factor], numbers, numbers.len());
                    assert!(
                        products
                            .into_iter()
                            .eq(numbers.iter().map(|number| number * factor))
                    );
                }
            });
        }
    });
}

#[test]
fn a_batch_keeps_its_order_and_survives_a_bad_module() {
    let (sort, options) = (
        &include_bytes!("../../timed/sort.spv")[..],
        Options::default(),
    );
    let kernels = backend_cpu::compile_batch(&[sort, b"#version 450", sort], &options);
    let [Ok(first), Err(backend_cpu::Error::Spirv(_)), Ok(last)] = &kernels[..] else {
        panic!("{kernels:?}");
    };
    assert_eq!(first.code(), last.code());
}
