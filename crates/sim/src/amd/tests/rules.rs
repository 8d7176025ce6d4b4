//! Code that breaks a rule must fault, and the same code with its remedy must not.

use backend_aco::isa::{
    Dpp, DppPattern, Generation, Inst, Isa, Memory, Mods, Op, Operand, Target, Wait, Wave,
};

use super::{CODE_OBJECTS, integers, kernels, run, run_by_lane};
use crate::amd::{Error, Fault, Kernel};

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

fn encode(isa: Isa, inst: &Inst) -> Vec<u8> {
    isa.encode(inst)
        .dwords()
        .iter()
        .flat_map(|dword| dword.to_le_bytes())
        .collect()
}

fn fault<T>(outcome: Result<T, Error>) -> Option<Fault> {
    match outcome {
        Ok(_) => None,
        Err(Error::Execution(error)) => Some(error.fault),
        Err(other) => panic!("{other}"),
    }
}

/// What goes wrong when the instructions that `is_deleted` picks by their index become `s_nop`.
fn fault_without(kernel: &Kernel, is_deleted: impl Fn(usize, &Inst) -> bool) -> Option<Fault> {
    let (mut patched, nop) = (
        kernel.clone(),
        encode(kernel.isa(), &Inst::control(Op::s_nop, 0)),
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
        assert!(
            matches!(fault, Some(Fault::MissingRelease { .. })),
            "{:?}: {fault:?}",
            kernel.isa()
        );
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

const fn s(index: u16) -> Operand {
    Operand::sgpr(index)
}

const fn v(index: u16) -> Operand {
    Operand::vgpr(index)
}

/// Runs `code` with the descriptor of a kernel that has LDS and a dozen registers of each kind.
fn run_code(isa: Isa, code: &[Inst]) -> Result<(), Error> {
    let mut kernel = kernels("shared_widths")
        .find(|kernel| kernel.isa() == isa)
        .unwrap();
    let end = [Inst::control(Op::s_endpgm, 0)];
    let bytes: Vec<u8> = code
        .iter()
        .chain(&end)
        .flat_map(|inst| encode(isa, inst))
        .collect();
    kernel.image[kernel.code.start..][..bytes.len()].copy_from_slice(&bytes);
    run(&kernel, &[], [1; 3], [64, 1, 1]).map(drop)
}

/// Checks that `before` and `after` need `remedy` between them, and the message without it.
#[track_caller]
fn needs(isa: Isa, before: &[Inst], remedy: Inst, after: Inst, message: &str) {
    let error = run_code(isa, &[before, &[after]].concat())
        .unwrap_err()
        .to_string();
    assert!(error.contains(message), "{error}");
    run_code(isa, &[before, &[remedy, after]].concat()).unwrap();
}

fn mov(to: Operand, from: Operand) -> Inst {
    Inst::new(
        if to.is_vgpr() {
            Op::v_mov_b32
        } else {
            Op::s_mov_b32
        },
        &[to],
        &[from],
    )
}

fn lds_load(to: Operand) -> Inst {
    Inst::new(Op::ds_load_u8, &[to], &[v(0)])
}

const GFX803: Isa = Isa::new(Target::Gfx803, Wave::W64);
const GFX900: Isa = Isa::new(Target::Gfx900, Wave::W64);
const GFX1010: Isa = Isa::new(Target::Gfx1010, Wave::W32);
const GFX1100: Isa = Isa::new(Target::Gfx1100, Wave::W64);
const GFX1201: Isa = Isa::new(Target::Gfx1201, Wave::W32);

#[test]
fn only_loads_that_return_in_order_can_be_counted() {
    let lgkm = |count: u16| Inst::control(Op::s_waitcnt, 0xc07f | count << 8);
    let message = "at 0x10 `v_mov_b32 v3, v1`, in wave 0 of workgroup [0, 0, 0]: \
        v1 is in use by the instruction at 0x0, with no wait for lgkmcnt since";
    needs(
        GFX900,
        &[lds_load(v(1)), lds_load(v(2))],
        lgkm(1),
        mov(v(3), v(1)),
        message,
    );
    let scalar = Inst::new(Op::s_load_b32, &[s(9)], &[s(4)]);
    needs(
        GFX900,
        &[lds_load(v(1)), scalar, lgkm(1)],
        lgkm(0),
        mov(v(3), v(1)),
        "v1 is in use",
    );
    needs(
        GFX900,
        &[scalar, lds_load(v(1)), lgkm(1)],
        lgkm(0),
        mov(s(9), s(0)),
        "s9 is in use",
    );
}

#[test]
fn from_gfx11_a_load_holds_the_lanes_that_it_does_not_write() {
    let exec = |lanes| mov(Operand::EXEC, Operand::int(lanes));
    let code = [
        exec(1),
        lds_load(v(1)),
        mov(v(2), v(0)),
        exec(2),
        mov(v(1), v(0)),
    ];
    run_code(GFX1010, &code).unwrap();
    let fault = fault(run_code(Isa::new(Target::Gfx1100, Wave::W32), &code));
    assert!(matches!(fault, Some(Fault::MissingWait { .. })));
}

#[test]
fn gcn_needs_wait_states() {
    let nop = |states: u16| Inst::control(Op::s_nop, states - 1);
    let compare = Inst::new(Op::v_cmp_eq_u32, &[Operand::VCC], &[v(0), v(0)]);
    let select = Inst::new(Op::v_readlane_b32, &[s(0)], &[v(0), Operand::VCC]);
    needs(GFX803, &[compare, nop(3)], nop(1), select, "lane select");
    let fmas = Inst::new(Op::v_div_fmas_f32, &[v(1)], &[v(0); 3]);
    needs(GFX900, &[compare, nop(3)], nop(1), fmas, "v_div_fmas");
    let dpp = mov(v(2), v(1)).with(Dpp::new(DppPattern::RowMirror));
    needs(
        GFX900,
        &[mov(v(1), v(0)), nop(1)],
        nop(1),
        dpp,
        "DPP needs 2",
    );
    let write_base = [
        mov(v(1), s(4)),
        Inst::new(Op::v_readfirstlane_b32, &[s(4)], &[v(1)]),
        mov(v(1), Operand::ZERO),
    ];
    let load = Inst::new(Op::global_load_b32, &[v(2)], &[v(1), s(4)]);
    needs(GFX900, &write_base, nop(4), load, "vector memory needs 5");
}

#[test]
fn rdna_hazards() {
    let depctr = |imm| Inst::control(Op::s_waitcnt_depctr, imm);
    let valu = mov(v(3), v(0));
    let cmpx = Inst::new(Op::v_cmpx_eq_u32, &[Operand::EXEC], &[v(0), v(0)]);
    let permlane = Inst::new(Op::v_permlane16_b32, &[v(1)], &[v(0), s(0), s(0), v(1)]);
    needs(GFX1010, &[cmpx], valu, permlane, "VcmpxPermlane");
    needs(
        GFX1010,
        &[mov(s(0), Operand::EXEC)],
        depctr(0xfffe),
        cmpx,
        "VcmpxExecWAR",
    );
    needs(
        GFX1010,
        &[lds_load(v(1))],
        valu,
        mov(Operand::EXEC, s(0)),
        "VMEMtoScalarWrite",
    );
    let first_lane = Inst::new(Op::v_readfirstlane_b32, &[s(4)], &[v(0)]);
    let scalar_load = Inst::new(Op::s_load_b32, &[s(9)], &[s(4)]);
    needs(
        GFX1010,
        &[scalar_load],
        mov(Operand::NULL, Operand::ZERO),
        first_lane,
        "SMEMtoVectorWrite",
    );
    let branch = [
        mov(v(2), Operand::ZERO),
        lds_load(v(1)),
        Inst::control(Op::s_branch, 0),
    ];
    let stores_done = Inst::new(Op::s_waitcnt_vscnt, &[], &[Operand::NULL]).with(Mods::Imm(0));
    needs(
        GFX1010,
        &branch,
        stores_done,
        Inst::new(Op::global_load_b32, &[v(3)], &[v(2), s(4)]),
        "LdsBranchVmemWAR",
    );

    let rcp = Inst::new(Op::v_rcp_f32, &[v(1)], &[v(0)]);
    needs(
        GFX1100,
        &[rcp, valu, valu, valu, valu, valu],
        valu,
        mov(v(2), v(1)),
        "VALUTransUse",
    );
    let around_exec = [mov(v(1), v(0)), mov(Operand::EXEC, s(0)), mov(v(2), v(0))];
    let add = Inst::new(Op::v_add_f32, &[v(3)], &[v(1), v(2)]);
    needs(
        GFX1100,
        &around_exec,
        depctr(0x0fff),
        add,
        "VALUPartialForwarding",
    );
    let rewrite = [
        Inst::new(Op::v_cndmask_b32, &[v(1)], &[v(0), v(0), s(2)]),
        mov(s(2), s(0)),
    ];
    needs(
        GFX1100,
        &rewrite,
        depctr(0xfffe),
        mov(s(4), s(2)),
        "VALUMaskWrite",
    );
    needs(
        GFX1201,
        &[mov(v(1), s(3)), mov(s(2), s(0))],
        depctr(0xfffe),
        mov(v(1), s(2)),
        "VALUReadSGPR",
    );
}

#[test]
fn the_descriptor_limits_registers_and_memory() {
    let message = |isa, code: &[Inst]| fault(run_code(isa, code)).unwrap().to_string();
    assert!(message(GFX1201, &[mov(v(200), v(0))]).starts_with("it needs 201 VGPRs"));
    assert!(message(GFX900, &[mov(s(90), s(0))]).starts_with("it needs 91 SGPRs"));
    let store = |offset| Inst::new(Op::ds_store_b8, &[], &[v(0), v(0)]).with(Memory::at(offset));
    assert_eq!(
        message(GFX900, &[store(4090)]),
        "lane 6 writes at 0x1000, outside the 4096 bytes of LDS that it may use"
    );
    assert!(message(GFX803, &[mov(Operand::M0, Operand::int(8)), store(0)]).starts_with("lane 8"));
    let scratch = Inst::new(Op::scratch_store_b32, &[], &[v(0), Operand::NONE, v(0)]);
    assert!(message(GFX1201, &[scratch]).ends_with("scratch memory, which has 0"));
    // The descriptor does not set s[8:9].
    assert!(
        message(GFX1201, &[Inst::new(Op::s_load_b32, &[s(2)], &[s(8)])])
            .ends_with("are in no allocation")
    );
}

#[test]
fn an_endless_loop_stops() {
    let fault = fault(run_code(
        GFX1100,
        &[Inst::control(Op::s_branch, -1i16 as u16)],
    ));
    assert!(matches!(fault, Some(Fault::StepLimit(_))));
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
