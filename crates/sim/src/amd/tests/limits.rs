//! What the descriptors, the file and the errata on addresses allow.

use backend_aco::finish::{self, Settings};
use backend_aco::isa::{
    BufferDescriptor, Counter, Generation, Inst, Isa, Memory, Op, Operand, Target,
};
use ir_core::Pipeline;

use super::snippet::*;
use super::{CODE_OBJECTS, run};
use crate::amd::code_object::check_padding;
use crate::amd::descriptor::Descriptor;
use crate::amd::{Fault, Kernel};

#[test]
fn the_descriptor_limits_registers_and_memory() {
    let message = |isa, code: &[Inst]| fault(run_code(isa, code)).unwrap().to_string();
    assert!(message(GFX1201, &[mov(v(200), v(0))]).starts_with("it needs 201 VGPRs"));
    // With XNACK, four more lie above those that are named.
    assert!(message(GFX900, &[mov(s(90), s(0))]).starts_with("it needs 95 SGPRs"));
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

/// Ends in a trap unless `register` holds `value`.
fn expect(register: Operand, value: i32) -> [Inst; 3] {
    [
        Inst::new(Op::s_cmp_eq_u32, &[], &[register, Operand::int(value)]),
        Inst::control(Op::s_cbranch_scc1, 1),
        Inst::control(Op::s_trap, 0),
    ]
}

fn constant(to: Operand, literal: u32) -> Inst {
    Inst {
        literal,
        ..mov(to, Operand::LITERAL)
    }
}

#[test]
fn gfx12_sets_only_the_workgroup_ids_that_the_descriptor_asks_for() {
    for (register, axis) in [(9, 0), (7, 1)] {
        let mut kernel = kernel(GFX1201, &expect(Operand::ttmp(register), 0));
        kernel.descriptor.has_workgroup_id = [false; 3];
        assert_refused(run_kernel(&kernel), "traps");
        kernel.descriptor.has_workgroup_id[axis] = true;
        run_kernel(&kernel).unwrap();
    }
}

#[test]
fn a_descriptor_pads_its_sgprs_and_leaves_reserved_bits_clear() {
    const RSRC2: usize = 52;
    const WAVE32: (usize, u8) = (57, 4);
    let parse = |target, bytes: &[(usize, u8)]| {
        let mut descriptor = [0; Descriptor::BYTES];
        bytes.iter().for_each(|&(at, byte)| descriptor[at] = byte);
        Descriptor::parse(&descriptor, target)
    };
    assert_refused(parse(Target::Gfx1100, &[WAVE32, (RSRC2, 15 << 1)]), "pad");
    parse(Target::Gfx1100, &[WAVE32, (RSRC2, 16 << 1)]).unwrap();
    parse(Target::Gfx1101, &[WAVE32]).unwrap();
    assert_refused(parse(Target::Gfx900, &[WAVE32]), "must be 0");
}

#[test]
fn our_files_are_padded_against_prefetch_and_turn_xnack_off() {
    for &target in Target::ALL {
        let isa = Isa::new(target, target.default_wave());
        let end = vec![Inst::new(Op::s_endpgm, &[], &[])];
        let code = finish::finish(isa, end, &Settings::default(), &mut Pipeline::default());
        // The loader must not take this function for a descriptor.
        let kernel = finish::Kernel {
            name: "main.kd".into(),
            ..Default::default()
        };
        let file = finish::code_object(&code.unwrap(), &kernel);
        check_padding(&file).unwrap();
        let kernel = Kernel::load(&file, None).unwrap();
        assert!(!kernel.descriptor.settings.may_replay);
        run(&kernel, &[], [1; 3], [1; 3]).unwrap();
    }
    // clang pads no function that has a section to itself, and allows XNACK.
    let gfx1010 = CODE_OBJECTS[2];
    assert_refused(check_padding(gfx1010), "s_code_end");
    assert!(
        Kernel::load(gfx1010, None)
            .unwrap()
            .descriptor
            .settings
            .may_replay
    );
}

#[test]
fn errata_on_offsets() {
    let off = Operand::NONE;
    assert_refused(
        run_code(GFX900, &[scratch_store(off, s(0), -4)]),
        "NegativeScratchOffset",
    );
    let unaligned = [scratch_store(v(0), off, -1)];
    assert_refused(
        run_code(GFX1010, &unaligned),
        "NegativeUnalignedScratchOffset",
    );
    assert_refused(run_code(GFX1030, &unaligned), "scratch memory, which has 0");
    let carrying = [mov(s(0), Operand::int(3)), scratch_store(v(0), s(0), 0)];
    assert_refused(run_code(GFX1100, &carrying), "ScratchSVSSwizzle");
    let flat = |offset| [Inst::new(Op::flat_load_b32, &[v(2)], &[v(0)]).with(Memory::at(offset))];
    assert_refused(run_code(GFX1010, &flat(4)), "FlatSegmentOffset");
    assert_refused(run_code(GFX1030, &flat(4)), "no allocation");
    assert_refused(run_code(GFX900, &flat(-4)), "no negative offset");
}

#[test]
fn gfx1010_has_no_prefetch_control_nor_misaligned_lds_in_wgp_mode() {
    let prefetch = [Inst::control(Op::s_set_inst_prefetch_distance, 1)];
    assert_refused(run_code(GFX1010, &prefetch), "InstFwdPrefetch");
    run_code(GFX1030, &prefetch).unwrap();
    let code = [
        mov(v(0), Operand::int(4)),
        Inst::new(Op::ds_load_b64, &[v(2)], &[v(0)]),
    ];
    let mut kernel = kernel(GFX1010, &code);
    assert_refused(run_kernel(&kernel), "not a multiple of 8");
    kernel.descriptor.settings.wgp_mode = false;
    run_kernel(&kernel).unwrap();
}

#[test]
fn gfx8_does_not_wrap_a_scratch_offset() {
    let outcome = |isa| {
        let store = Inst::new(
            Op::buffer_store_b32,
            &[],
            &[s(0), v(1), Operand::NONE, v(0)],
        );
        let descriptor = kernel(isa, &[]).descriptor;
        let ids = descriptor
            .has_workgroup_id
            .iter()
            .filter(|&&has| has)
            .count();
        let wave_offset = s(descriptor.user_sgprs as u16 + ids as u16);
        let code = [
            Inst::new(Op::s_add_u32, &[s(0)], &[s(0), wave_offset]),
            Inst::new(Op::s_addc_u32, &[s(1)], &[s(1), Operand::ZERO]),
            mov(v(1), Operand::int(-4)),
            store.with(Memory {
                offen: true,
                ..Memory::at(4)
            }),
        ];
        let mut kernel = kernel(isa, &code);
        (
            kernel.descriptor.has_scratch,
            kernel.descriptor.scratch_bytes,
        ) = (true, 4);
        run_kernel(&kernel)
    };
    assert_refused(outcome(GFX803), "the wave's scratch memory");
    outcome(GFX900).unwrap();
}

#[test]
fn a_scalar_load_aligns_each_part_of_its_address() {
    // The arguments start with an address, whose two halves differ.
    let load = |to, register, offset| {
        Inst::new(Op::s_load_b32, &[to], &[s(4), register]).with(Memory::at(offset))
    };
    let code = [
        mov(s(0), Operand::int(2)),
        load(s(1), s(0), 2),
        load(s(2), Operand::NONE, 0),
        wait(GFX1030, Counter::Scalar, 0),
        Inst::new(Op::s_sub_u32, &[s(1)], &[s(1), s(2)]),
    ];
    run_code(GFX1030, &[&code[..], &expect(s(1), 0)].concat()).unwrap();
}

#[test]
fn buffer_descriptors_differ_by_generation() {
    // Nothing is at the buffer's address, so a load faults unless it is out of range.
    let load_from = |isa, generation, bytes| {
        let dwords = BufferDescriptor::raw(generation, 16, bytes).0;
        let set_up = (8..)
            .zip(dwords)
            .map(|(index, dword)| constant(s(index), dword));
        run_code(isa, &set_up.chain([load(v(1))]).collect::<Vec<_>>())
    };
    assert_refused(
        load_from(GFX1030, Generation::Gfx11, 4),
        "no valid buffer descriptor",
    );
    assert_refused(load_from(GFX1030, Generation::Gfx10_3, 3), "no allocation");
    assert_refused(load_from(GFX1100, Generation::Gfx11, 4), "no allocation");
    load_from(GFX1100, Generation::Gfx11, 3).unwrap();
}
