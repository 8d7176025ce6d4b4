//! Finishes small programs and compares their listings.

use super::*;
use crate::isa::Op::*;
use crate::isa::Target::*;
use crate::isa::{
    Dim, Dpp, DppPattern, Export, Fence, Image, Label, Memory, Operand, Scope, Target, Wave,
};

fn v(index: u16) -> Operand {
    Operand::vgpr(index)
}

fn s(index: u16) -> Operand {
    Operand::sgpr(index)
}

fn op(op: Op, dst: Operand, src: &[Operand]) -> Inst {
    Inst::new(op, &[dst], src)
}

fn to(op: Op, name: u32) -> Inst {
    Inst::labelled(op, Label(name))
}

fn load(dst: u16) -> Inst {
    op(buffer_load_b32, v(dst), &[s(0)])
}

fn store(data: u16) -> Inst {
    Inst::new(
        buffer_store_b32,
        &[],
        &[s(0), Operand::NONE, Operand::NONE, v(data)],
    )
}

fn finished(isa: Isa, code: &[Inst]) -> Code {
    let workgroup = Workgroup {
        invocations: 256,
        lds_bytes: 0,
        wgp_mode: true,
    };
    let settings = Settings {
        workgroup,
        validate: true,
        ..Settings::default()
    };
    let code = [code, &[Inst::new(s_endpgm, &[], &[])]].concat();
    finish(isa, code, &settings, &mut Pipeline::default()).unwrap()
}

/// The finished code without its `s_endpgm`: waits and no-ops in full, and other opcodes' names.
fn outline_in(isa: Isa, code: &[Inst]) -> String {
    let code = finished(isa, code);
    let texts = code
        .lines()
        .filter(|line| line.inst.op != s_endpgm)
        .map(|line| {
            let text = isa.display(line.inst).to_string();
            let is_whole = matches!(line.inst.op.format(), crate::isa::Format::Sopp)
                || text.starts_with("s_wait");
            if is_whole {
                text
            } else {
                line.inst.op.info().name.to_owned()
            }
        });
    texts.collect::<Vec<_>>().join("; ")
}

fn outline(target: Target, code: &[Inst]) -> String {
    outline_in(Isa::new(target, target.default_wave()), code)
}

#[test]
fn a_wait_leaves_later_loads_pending() {
    let code = [load(0), load(1), store(0)];
    assert_eq!(
        outline(Gfx900, &code),
        "buffer_load_b32; buffer_load_b32; s_waitcnt vmcnt(1); buffer_store_b32"
    );
    assert_eq!(
        outline(Gfx1201, &code),
        "s_clause 0x1; buffer_load_b32; buffer_load_b32; s_wait_loadcnt 0x1; buffer_store_b32"
    );
}

#[test]
fn a_pending_scalar_load_makes_shared_loads_wait_for_zero() {
    let shared = |dst| op(ds_load_b32, v(dst), &[v(9)]);
    let code = [
        op(s_load_b32, s(8), &[s(4)]),
        shared(0),
        shared(1),
        store(0),
    ];
    assert!(outline(Gfx1100, &code).contains("lgkmcnt(0)"));
    assert!(outline(Gfx1100, &code[1..]).contains("lgkmcnt(1)"));
    assert!(outline(Gfx1201, &code).contains("s_wait_dscnt 0x1"));
}

#[test]
fn a_load_is_waited_for_across_a_back_edge() {
    let code = [to(label, 0), store(0), load(0), to(s_cbranch_scc1, 0)];
    assert_eq!(
        outline(Gfx1030, &code),
        "label; s_waitcnt vmcnt(0); buffer_store_b32; buffer_load_b32; s_cbranch_scc1 L0"
    );
}

#[test]
fn only_gfx12_waits_between_two_loads_into_one_register() {
    assert!(!outline(Gfx1100, &[load(0), load(0)]).contains("wait"));
    assert!(outline(Gfx1201, &[load(0), load(0)]).contains("s_wait_loadcnt 0x0"));
}

#[test]
fn news_that_must_cross_many_back_edges_still_arrives() {
    const DEPTH: u32 = 40;
    let mut code = Vec::new();
    for depth in 0..DEPTH {
        code.extend([
            to(label, depth),
            store(depth.min(1) as u16),
            to(s_cbranch_scc0, DEPTH + depth),
        ]);
    }
    code.push(load(0));
    for depth in (0..DEPTH).rev() {
        code.extend([
            op(s_mov_b32, s(9), &[s(8)]),
            to(s_branch, depth),
            to(label, DEPTH + depth),
        ]);
    }
    code.push(store(2));
    assert!(outline(Gfx1030, &code).starts_with("label; s_waitcnt vmcnt(0)"));
}

#[test]
fn a_barrier_with_fences_orders_buffers() {
    let both = Fence {
        scope: Scope::Workgroup,
        global: true,
        ..Fence::default()
    };
    let code = [
        store(0),
        Inst::new(fence, &[], &[]).with(Fence {
            release: true,
            ..both
        }),
        Inst::new(s_barrier, &[], &[]),
        Inst::new(fence, &[], &[]).with(Fence {
            acquire: true,
            ..both
        }),
    ];
    assert_eq!(
        outline(Gfx803, &code),
        "buffer_store_b32; s_waitcnt vmcnt(0); s_barrier"
    );
    assert_eq!(
        outline(Gfx1100, &code),
        "buffer_store_b32; s_waitcnt_vscnt null, 0x0; s_barrier; buffer_gl0_inv"
    );
    assert_eq!(
        outline(Gfx1201, &code),
        "buffer_store_b32; s_wait_storecnt 0x0; s_barrier_signal; s_barrier_wait 0xffff; global_inv"
    );
}

#[test]
fn shared_memory_does_not_overtake_a_buffer_across_a_fence() {
    let waits = |access, release: bool, shared| {
        let between = Inst::new(fence, &[], &[]).with(Fence {
            scope: Scope::Workgroup,
            global: true,
            shared,
            release,
            acquire: !release,
        });
        outline(Gfx900, &[access, between]).contains("vmcnt(0)")
    };
    for (access, release) in [(store(0), true), (load(0), false)] {
        assert!(waits(access, release, true));
        assert!(!waits(access, release, false));
    }
}

#[test]
fn gcn_counts_wait_states() {
    let scalar = op(v_readfirstlane_b32, s(0), &[v(1)]);
    let filler = op(v_mov_b32, v(5), &[v(6)]);
    assert_eq!(
        outline(Gfx900, &[scalar, filler, load(0)]),
        "v_readfirstlane_b32; v_mov_b32; s_nop 3; buffer_load_b32"
    );
    let shifted = op(v_not_b32, v(7), &[v(5)]).with(Dpp::new(DppPattern::RowMirror));
    assert_eq!(
        outline(Gfx803, &[filler, shifted]),
        "v_mov_b32; s_nop 1; v_not_b32"
    );
    assert_eq!(outline(Gfx1030, &[filler, shifted]), "v_mov_b32; v_not_b32");
}

#[test]
fn gfx1010_keeps_scalar_writes_behind_memory_reads() {
    let code = [store(0), op(s_mov_b32, s(1), &[Operand::ZERO])];
    assert_eq!(
        outline(Gfx1010, &code),
        "buffer_store_b32; s_waitcnt_depctr 0xff83; s_mov_b32"
    );
    assert_eq!(outline(Gfx1030, &code), "buffer_store_b32; s_mov_b32");
}

/// Samples level 0 of a 2D image.
fn sample(dst: u16, addresses: &[Operand]) -> Inst {
    op(
        image_sample_lz,
        v(dst),
        &[&[s(8), s(16)], addresses].concat(),
    )
    .with(Image {
        dim: Dim::D2,
        channels: 1,
        ..Image::default()
    })
}

#[test]
fn gfx1010_parts_scattered_addresses_from_a_writelane() {
    let write = op(v_writelane_b32, v(9), &[s(4), Operand::ZERO, v(9)]);
    let scattered = [write, sample(0, &[v(1), v(3)])];
    assert!(outline(Gfx1010, &scattered).contains("s_nop 0"));
    assert!(!outline(Gfx1030, &scattered).contains("s_nop"));
    assert!(!outline(Gfx1010, &[write, sample(0, &[v(1)])]).contains("s_nop"));
}

#[test]
fn samples_stay_out_of_clauses_where_the_chip_mishandles_them() {
    let has_clause = |target, addresses: &[Operand]| {
        outline(target, &[sample(0, addresses), sample(1, addresses)]).contains("s_clause")
    };
    assert!(has_clause(Gfx1010, &[v(2)]) && !has_clause(Gfx1010, &[v(2), v(4)]));
    assert!(has_clause(Gfx1100, &[v(2)]) && !has_clause(Gfx1150, &[v(2)]));
}

#[test]
fn gfx1010_parts_shared_from_vector_memory_across_branches() {
    let shared = op(ds_load_b32, v(1), &[v(9)]);
    let waits =
        |between| outline(Gfx1010, &[to(label, 0), shared, between, store(0)]).contains("vscnt");
    assert!(waits(to(s_cbranch_scc0, 0)) && waits(op(s_getpc_b64, s(8), &[])));
    assert!(!waits(op(s_mov_b32, s(8), &[s(9)])));
}

#[test]
fn gfx10_pauses_before_it_changes_the_denormal_mode() {
    let code = [Inst::control(s_denorm_mode, 0)];
    assert!(outline(Gfx1030, &code).starts_with("s_nop 2"));
    assert!(outline(Gfx1100, &code).starts_with("s_denorm_mode"));
}

#[test]
fn exports_of_different_kinds_finish_in_any_order() {
    let export = |target, data| {
        Inst::new(exp, &[], &[v(data)]).with(Export {
            target,
            channels: 1,
            ..Export::default()
        })
    };
    let overwriting_depth = |next| {
        let code = [
            export(Export::DEPTH, 0),
            export(next, 1),
            op(v_not_b32, v(0), &[v(2)]),
        ];
        outline(Gfx1100, &code)
    };
    assert!(overwriting_depth(Export::COLOR).contains("expcnt(1)"));
    assert!(overwriting_depth(Export::DUAL_SOURCE).contains("expcnt(0)"));
}

#[test]
fn a_lane_mask_stays_hazardous_until_the_vector_alu_reads_another_scalar() {
    let select = op(v_cndmask_b32, v(0), &[v(1), v(2), s(4)]);
    let write = op(s_not_b64, s(4), &[s(4)]);
    let waits = |between| {
        let code = [
            select,
            write,
            to(label, 0),
            between,
            to(s_cbranch_scc0, 0),
            write,
        ];
        outline_in(Isa::new(Gfx1100, Wave::W64), &code)
            .matches("depctr")
            .count()
    };
    assert_eq!(waits(op(v_not_b32, v(5), &[v(6)])), 2);
    assert_eq!(waits(op(v_not_b32, v(5), &[s(6)])), 1);
}

#[test]
fn a_transcendental_is_waited_for_only_where_the_chip_needs_it() {
    let code = [op(v_rcp_f32, v(0), &[v(1)]), op(v_not_b32, v(2), &[v(0)])];
    assert_eq!(
        outline(Gfx1100, &code),
        "v_rcp_f32; s_waitcnt_depctr 0xf9f; v_not_b32"
    );
    assert_eq!(
        outline(Gfx1150, &code),
        "v_rcp_f32; s_delay_alu instid0(TRANS32_DEP_1); v_not_b32"
    );
}

#[test]
fn a_rewritten_scalar_is_waited_for() {
    let select = op(v_cndmask_b32, v(0), &[v(1), v(2), s(4)]);
    let code = [select, op(s_mov_b32, s(4), &[s(8)]), select];
    let fixed = "v_cndmask_b32; s_mov_b32; s_waitcnt_depctr 0xff9e; v_cndmask_b32";
    assert_eq!(outline_in(Isa::new(Gfx1100, Wave::W64), &code), fixed);
    assert_eq!(
        outline(Gfx1201, &code),
        fixed.replace("s_waitcnt_depctr", "s_wait_alu")
    );
    assert!(!outline(Gfx1100, &code).contains("wait"));
}

#[test]
fn two_delays_share_an_instruction() {
    let step = op(v_not_b32, v(0), &[v(0)]);
    assert_eq!(
        outline(Gfx1100, &[step; 3]),
        "v_not_b32; s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(VALU_DEP_1); v_not_b32; v_not_b32"
    );
}

#[test]
fn only_cheap_regions_lose_their_skip() {
    let skipping = |inst| {
        outline(
            Gfx1030,
            &[to(s_cbranch_execz, 0), inst, to(label, 0), store(5)],
        )
    };
    assert_eq!(
        skipping(op(v_not_b32, v(0), &[v(0)])),
        "v_not_b32; buffer_store_b32"
    );
    assert!(skipping(op(v_readfirstlane_b32, s(9), &[v(0)])).starts_with("s_cbranch_execz"));
}

#[test]
fn a_branch_over_a_jump_is_inverted() {
    let code = [
        to(label, 0),
        store(0),
        to(s_cbranch_scc1, 1),
        to(s_branch, 0),
        to(label, 1),
    ];
    assert_eq!(
        outline(Gfx1030, &code),
        "label; buffer_store_b32; s_cbranch_scc0 L0"
    );
}

/// The dword that the branch at `at` leads to in the end, through any chain.
fn destination(code: &Code, mut at: usize) -> usize {
    loop {
        let (branch, _) = code.isa.decode(&code.dwords()[at..]).unwrap();
        at = (at + 1).strict_add_signed(isize::from(branch.mods.imm() as i16));
        if code.isa.decode(&code.dwords()[at..]).unwrap().0.op != s_branch {
            return at;
        }
    }
}

#[test]
fn far_branches_are_chained_both_ways() {
    let long = store(0).with(Memory::at(4));
    let code = [
        vec![to(label, 0), to(s_cbranch_scc0, 1)],
        vec![long; 50_000],
        vec![to(s_cbranch_scc1, 0), to(label, 1), store(1)],
    ];
    let code = finished(Isa::new(Gfx1100, Wave::W32), &code.concat());
    let place = |wanted: Op| {
        code.lines()
            .filter(|line| line.inst.op == wanted)
            .last()
            .unwrap()
            .offset as usize
            / 4
    };
    assert_eq!(
        destination(&code, place(s_cbranch_scc0)),
        place(buffer_store_b32)
    );
    assert_eq!(destination(&code, place(s_cbranch_scc1)), 0);
}

#[test]
fn gfx1010_never_branches_by_0x3f() {
    let step = op(v_not_b32, v(0), &[v(0)]);
    let code = [
        vec![to(s_cbranch_scc0, 0), to(s_cbranch_vccz, 1)],
        vec![step; 0x3d],
        vec![to(label, 0), step, step, to(label, 1)],
    ];
    let code = finished(Isa::new(Gfx1010, Wave::W32), &code.concat());
    let branches = code
        .lines()
        .filter(|line| line.inst.op.kind() == Kind::Branch);
    assert_eq!(
        branches
            .map(|line| line.dwords[0] & 0xffff)
            .collect::<Vec<_>>(),
        [0x40, 0x40]
    );
}

#[test]
fn constant_data_lies_where_the_code_looks_for_it() {
    let isa = Isa::new(Gfx1100, Wave::W32);
    let settings = Settings {
        constant_data: b"needle",
        ..Settings::default()
    };
    let code = vec![
        store(0),
        op(data_address, s(4), &[]),
        Inst::new(s_endpgm, &[], &[]),
    ];
    let code = finish(isa, code, &settings, &mut Pipeline::default()).unwrap();
    let file = code_object(&code, &Kernel::default());
    let find = |bytes: &[u8]| {
        file.windows(bytes.len())
            .position(|window| window == bytes)
            .unwrap()
    };
    let add = code.lines().find(|line| line.inst.op == s_add_u32).unwrap();
    let counter = find(&code.bytes()) + data::PAGE + add.offset as usize;
    assert_eq!(
        counter.strict_add_signed(add.dwords[1] as i32 as isize),
        find(b"needle")
    );
}

#[test]
fn gfx1100_pads_its_start_state_in_wave32() {
    let start =
        StartState::KERNARG_POINTER | StartState::WORKGROUP_ID_X | StartState::WORKGROUP_ID_Z;
    let place = |target, wave| start.sgpr(StartState::WORKGROUP_ID_Z, Isa::new(target, wave));
    assert_eq!(place(Gfx1100, Wave::W32), s(15));
    assert_eq!(place(Gfx1100, Wave::W64), s(3));
    assert_eq!(place(Gfx1201, Wave::W32), Operand::ttmp(7));
}

/// The finished instructions' text, without the `s_endpgm`.
fn text(target: Target, code: &[Inst]) -> String {
    let listing = finished(Isa::new(target, target.default_wave()), code).to_string();
    listing
        .lines()
        .map(str::trim)
        .filter(|&line| line != "s_endpgm")
        .collect::<Vec<_>>()
        .join("; ")
}

fn with_literal(inst: Inst, literal: u32) -> Inst {
    Inst { literal, ..inst }
}

#[test]
fn multiply_adds_take_their_short_forms() {
    let fma = |src: &[Operand]| {
        text(
            Gfx1030,
            &[with_literal(op(v_fma_f32, v(0), src), 0x4049_0fdb)],
        )
    };
    assert_eq!(fma(&[v(1), s(2), v(0)]), "v_fmac_f32 v0, s2, v1");
    assert_eq!(
        fma(&[Operand::LITERAL, v(1), v(2)]),
        "v_fmamk_f32 v0, v1, 0x40490fdb, v2"
    );
    assert_eq!(
        fma(&[v(1), v(2), Operand::LITERAL]),
        "v_fmaak_f32 v0, v1, v2, 0x40490fdb"
    );
    assert_eq!(fma(&[v(1), v(2), v(3)]), "v_fma_f32 v0, v1, v2, v3");
    assert_eq!(
        text(Gfx900, &[op(v_fma_f32, v(0), &[v(1), v(2), v(0)])]),
        "v_fma_f32 v0, v1, v2, v0"
    );
}

#[test]
fn scalar_literals_become_immediates_where_they_fit() {
    let compare = |op, literal| {
        text(
            Gfx1030,
            &[with_literal(
                Inst::new(op, &[], &[Operand::LITERAL, s(1)]),
                literal,
            )],
        )
    };
    assert_eq!(compare(s_cmp_lt_u32, 0x9000), "s_cmpk_gt_u32 s1, 0x9000");
    assert_eq!(compare(s_cmp_lt_i32, 0x9000), "s_cmp_lt_i32 0x9000, s1");
    assert_eq!(
        compare(s_cmp_eq_u32, -100i32 as u32),
        "s_cmpk_eq_i32 s1, 0xff9c"
    );
}

#[test]
fn only_aligned_scalar_moves_are_joined() {
    let moves = |to: u16, from: u16| {
        text(
            Gfx1030,
            &[0, 1].map(|half| op(s_mov_b32, s(to + half), &[s(from + half)])),
        )
    };
    assert_eq!(moves(2, 6), "s_mov_b64 s[2:3], s[6:7]");
    assert_eq!(moves(2, 7), "s_mov_b32 s2, s7; s_mov_b32 s3, s8");
}

#[test]
fn independent_instructions_pair_across_a_dependent_one() {
    let code = [
        op(v_mul_f32, v(0), &[v(4), v(5)]),
        op(v_not_b32, v(2), &[v(0)]),
        op(v_add_f32, v(1), &[v(8), v(6)]),
    ];
    assert!(
        text(Gfx1100, &code).starts_with("v_dual_mul_f32 v0, v4, v5 :: v_dual_add_f32 v1, v6, v8;")
    );
    assert!(!outline_in(Isa::new(Gfx1100, Wave::W64), &code).contains("dual"));
}

#[test]
fn nothing_pairs_across_a_result_or_a_change_of_exec() {
    let first = op(v_mul_f32, v(0), &[v(4), v(5)]);
    assert!(!outline(Gfx1100, &[first, op(v_add_f32, v(1), &[v(2), v(0)])]).contains("dual"));
    let narrow = op(s_mov_b32, Operand::EXEC, &[s(0)]);
    assert!(
        !outline(
            Gfx1100,
            &[first, narrow, op(v_add_f32, v(1), &[v(2), v(3)])]
        )
        .contains("dual")
    );
}

#[test]
fn on_gfx12_the_half_that_overwrites_an_operand_goes_second() {
    let code = [
        op(v_and_b32, v(0), &[v(1), v(2)]),
        op(v_mul_f32, v(1), &[v(4), v(7)]),
    ];
    assert_eq!(outline(Gfx1100, &code), "v_dual");
    assert_eq!(outline(Gfx1201, &code), "v_and_b32; v_mul_f32");
}

#[test]
fn a_test_for_zero_goes_only_if_scc_already_holds_it() {
    let test = Inst::new(s_cmp_lg_u32, &[], &[s(1), Operand::ZERO]);
    let masked = op(s_and_b32, s(1), &[s(2), s(3)]);
    assert_eq!(outline(Gfx900, &[masked, test]), "s_and_b32");
    assert_eq!(
        outline(Gfx900, &[op(s_add_u32, s(1), &[s(2), s(3)]), test]),
        "s_add_u32; s_cmp_lg_u32"
    );
    assert_eq!(
        outline(Gfx900, &[masked, op(s_mov_b32, s(1), &[s(5)]), test]),
        "s_and_b32; s_mov_b32; s_cmp_lg_u32"
    );
}

#[test]
fn a_store_does_not_overtake_a_scalar_load_from_a_buffer() {
    assert!(
        outline(Gfx1030, &[op(s_buffer_load_b32, s(8), &[s(4)]), store(0)]).contains("lgkmcnt(0)")
    );
    assert!(!outline(Gfx1030, &[op(s_load_b32, s(8), &[s(4)]), store(0)]).contains("wait"));
}
