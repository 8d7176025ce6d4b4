//! Code that lacks a wait must fault, and the same code with it must not.

use backend_aco::isa::{Counter, Export, Inst, Isa, Op, Operand, Target, Wave};

use super::snippet::*;
use crate::amd::Fault;

/// Checks that `before` and `after` need `remedy` between them, and the message without it.
#[track_caller]
fn needs(isa: Isa, before: &[Inst], remedy: Inst, after: Inst, message: &str) {
    assert_refused(run_code(isa, &[before, &[after]].concat()), message);
    run_code(isa, &[before, &[remedy, after]].concat()).unwrap();
}

/// `code`, after making `s[8:11]` a null descriptor of any kind.
fn with_null_descriptor(code: &[Inst]) -> Vec<Inst> {
    [
        &[8, 9, 10, 11].map(|index| mov(s(index), Operand::ZERO)),
        code,
    ]
    .concat()
}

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
fn stores_leave_the_load_counter_on_gfx10() {
    let code = |isa| {
        with_null_descriptor(&[
            load(v(1)),
            store(Op::buffer_store_b32, v(0)),
            wait(isa, Counter::Load, 1),
            mov(v(2), v(1)),
        ])
    };
    run_code(GFX803, &code(GFX803)).unwrap();
    assert_refused(run_code(GFX1030, &code(GFX1030)), "no wait for vmcnt");
}

#[test]
fn gfx8_counts_only_15_loads() {
    let stores = [store(Op::buffer_store_b32, v(0)); 15];
    let code =
        with_null_descriptor(&[&[load(v(1)), nop(1)], &stores[..], &[mov(v(2), v(1))]].concat());
    run_code(GFX803, &code).unwrap();
    assert_refused(run_code(GFX900, &code), "no wait for vmcnt");
}

#[test]
fn gfx12_has_more_counters_and_writes_loads_in_any_order() {
    let done = |counter| wait(GFX1201, counter, 0);
    let one_load = with_null_descriptor(&[load(v(1))]);
    needs(
        GFX1201,
        &one_load,
        done(Counter::Load),
        load(v(1)),
        "loadcnt",
    );
    run_code(GFX1100, &with_null_descriptor(&[load(v(1)); 2])).unwrap();
    let sampled = with_null_descriptor(&[sample(v(1), &[v(2)]), done(Counter::Load)]);
    needs(
        GFX1201,
        &sampled,
        done(Counter::Sample),
        mov(v(2), v(1)),
        "samplecnt",
    );
    let scalar = [
        mov(s(9), s(0)),
        Inst::new(Op::s_buffer_load_b32, &[s(2)], &[s(8)]),
        done(Counter::Shared),
    ];
    needs(
        GFX1201,
        &with_null_descriptor(&scalar),
        done(Counter::Scalar),
        mov(v(2), s(2)),
        "kmcnt",
    );
}

#[test]
fn samples_are_counted_in_order_with_loads_only_if_the_descriptor_asks() {
    let code = [
        sample(v(1), &[v(2)]),
        load(v(3)),
        wait(GFX1030, Counter::Load, 1),
        mov(v(2), v(1)),
    ];
    let mut kernel = kernel(GFX1030, &with_null_descriptor(&code));
    run_kernel(&kernel).unwrap();
    kernel.descriptor.settings.orders_samples = false;
    assert_refused(run_kernel(&kernel), "v1 is in use");
}

#[test]
fn a_plain_sample_may_overtake_another_on_gfx1150() {
    let code = with_null_descriptor(&[sample(v(1), &[v(2)]); 2]);
    run_code(GFX1100, &code).unwrap();
    assert_refused(run_code(GFX1150, &code), "v1 is in use");
}

#[test]
fn an_export_holds_its_operands_and_exec() {
    let pending = |count| wait(GFX1100, Counter::Export, count);
    let depth = export(Export::DEPTH, v(1));
    needs(
        GFX1100,
        &[depth],
        pending(0),
        mov(Operand::EXEC, s(0)),
        "exec_lo is in use",
    );
    needs(
        GFX1100,
        &[depth, export(Export::COLOR, v(2))],
        pending(1),
        mov(v(1), v(0)),
        "expcnt",
    );
    let mixed = [depth, export(Export::DUAL_SOURCE, v(2)), pending(1)];
    needs(GFX1100, &mixed, pending(0), mov(v(1), v(0)), "expcnt");
}

#[test]
fn scratch_stores_finish_before_the_vgprs_are_freed() {
    let outcome = |between| {
        let store = scratch_store(Operand::NONE, Operand::NONE, 0);
        let mut kernel = kernel(GFX1201, &[store, between, nop(1), free_vgprs()]);
        (
            kernel.descriptor.has_scratch,
            kernel.descriptor.scratch_bytes,
        ) = (true, 4);
        run_kernel(&kernel)
    };
    assert_refused(outcome(nop(1)), "scratch stores must finish");
    outcome(wait(GFX1201, Counter::Store, 0)).unwrap();
}

#[test]
fn only_gcn_drains_its_counters_before_a_barrier() {
    let (barrier, loading) = (
        Inst::control(Op::s_barrier, 0),
        with_null_descriptor(&[load(v(1))]),
    );
    needs(
        GFX900,
        &loading,
        wait(GFX900, Counter::Load, 0),
        barrier,
        "every counter",
    );
    run_code(GFX1030, &[&loading[..], &[barrier]].concat()).unwrap();
}
