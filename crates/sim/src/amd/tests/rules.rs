//! clang's code must fault once its waits or invalidations are deleted.

use backend_aco::isa::{Generation, Inst, Op, Wait};

use super::snippet::{encode, fault};
use super::{CODE_OBJECTS, integers, kernels, run_by_lane};
use crate::amd::{Fault, Kernel};

/// The instructions of a kernel up to its first `s_endpgm`, each with its bytes in the image.
fn instructions(kernel: &Kernel) -> Vec<(Inst, std::ops::Range<usize>)> {
    let code = super::words(&kernel.image[kernel.code.clone()]);
    let (mut found, mut at) = (Vec::new(), 0);
    loop {
        let (inst, dwords) = kernel.isa().decode(&code[at..]).unwrap();
        if inst.op == Op::s_endpgm {
            return found;
        }
        found.push((
            inst,
            kernel.code.start + 4 * at..kernel.code.start + 4 * (at + dwords),
        ));
        at += dwords;
    }
}

/// What goes wrong when the instructions that `is_deleted` picks by their index become `s_nop`.
fn fault_without(kernel: &Kernel, is_deleted: impl Fn(usize, &Inst) -> bool) -> Option<Fault> {
    let (mut patched, nop) = (
        kernel.clone(),
        encode(kernel.isa(), &[Inst::control(Op::s_nop, 0)]),
    );
    for (index, (inst, bytes)) in instructions(kernel).into_iter().enumerate() {
        if is_deleted(index, &inst) {
            patched.image[bytes]
                .chunks_mut(4)
                .for_each(|dword| dword.copy_from_slice(&nop));
        }
    }
    fault(run_by_lane(&patched, &integers()))
}

fn is_wait(kernel: &Kernel, inst: &Inst) -> bool {
    Wait::of(inst, kernel.isa().generation()).is_some()
}

#[test]
fn deleting_any_wait_for_a_load_fails() {
    for kernel in kernels("table_vector").chain(kernels("narrow_vector")) {
        let code = instructions(&kernel);
        let waits: Vec<_> = (0..code.len())
            .filter(|&at| is_wait(&kernel, &code[at].0))
            .collect();
        assert!(waits.len() >= 2);
        for wait in waits {
            let fault = fault_without(&kernel, |index, _| index == wait);
            assert!(
                matches!(fault, Some(Fault::MissingWait { .. })),
                "{:?} {wait}: {fault:?}",
                kernel.isa()
            );
        }
    }
}

/// What goes wrong without the waits that come after the last store before `release`.
fn fault_without_release(kernel: &Kernel, release: impl Fn(&Inst) -> bool) -> Option<Fault> {
    let code = instructions(kernel);
    let end = code.iter().position(|(inst, _)| release(inst)).unwrap();
    let start = code[..end]
        .iter()
        .rposition(|(inst, _)| inst.op.info().name.contains("store_"))
        .unwrap();
    fault_without(kernel, |index, inst| {
        (start..end).contains(&index) && is_wait(kernel, inst)
    })
}

fn is_invalidation(_: usize, inst: &Inst) -> bool {
    inst.op.info().name.contains("inv")
}

#[test]
fn a_barrier_orders_no_memory_by_itself() {
    let is_barrier = |inst: &Inst| matches!(inst.op, Op::s_barrier | Op::s_barrier_signal);
    let in_wgp_mode = || kernels("global_widths").filter(|kernel| kernel.isa().is_rdna());
    for kernel in kernels("shared_widths").chain(in_wgp_mode()) {
        let fault = fault_without_release(&kernel, is_barrier);
        let is_expected = match kernel.isa().is_rdna() {
            true => matches!(fault, Some(Fault::MissingRelease { .. })),
            false => matches!(fault, Some(Fault::Hazard(rule)) if rule.contains("barrier")),
        };
        assert!(is_expected, "{:?}: {fault:?}", kernel.isa());
    }
    for kernel in in_wgp_mode() {
        let fault = fault_without(&kernel, is_invalidation);
        assert!(
            matches!(fault, Some(Fault::MissingAcquire { .. })),
            "{:?}: {fault:?}",
            kernel.isa()
        );
    }
}

#[test]
fn an_atomic_orders_no_memory_by_itself() {
    for kernel in kernels("handoff") {
        let fault = fault_without_release(&kernel, |inst| inst.op.info().name.contains("atomic"));
        assert!(
            matches!(fault, Some(Fault::MissingRelease { .. })),
            "{:?}: {fault:?}",
            kernel.isa()
        );
        let fault = fault_without(&kernel, is_invalidation);
        assert!(
            matches!(fault, Some(Fault::MissingAcquire { .. })),
            "{:?}: {fault:?}",
            kernel.isa()
        );
    }
}

#[test]
fn waiting_for_memory_counts_as_a_stall() {
    for kernel in
        kernels("table_vector").filter(|kernel| kernel.isa().generation() == Generation::Gfx11)
    {
        let (_, report) = run_by_lane(&kernel, &integers()).unwrap();
        let waves = 256 / u64::from(kernel.isa().wave.lanes());
        assert_eq!(
            report.instructions,
            waves * (instructions(&kernel).len() as u64 + 1)
        );
        // One scalar load and two dependent vector loads.
        assert!(
            (600..=700).contains(&(report.stall_cycles / waves)),
            "{report:?}"
        );
    }
}

#[test]
fn damaged_files_are_refused() {
    let bytes = CODE_OBJECTS[6];
    for length in (0..bytes.len()).step_by(997) {
        assert!(Kernel::load(&bytes[..length], None).is_err());
    }
    assert!(Kernel::load(bytes, Some("absent")).is_err());
}
