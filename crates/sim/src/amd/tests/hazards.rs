//! Code that meets a hazard must fault, and the same code with its remedy must not.

use backend_aco::finish;
use backend_aco::isa::{
    Attribute, Dpp, DppPattern, Export, Inst, Isa, Kind, Label, Mods, Op, Operand, Target, Wave,
};
use ir_core::Pipeline;

use super::snippet::*;
use crate::amd::Fault;
use crate::amd::hazards::Hazards;
use crate::amd::program::Program;
use crate::amd::settings::Settings;

/// Settings with every register, for code from any compiler.
fn common(isa: Isa) -> Settings {
    const ALL_REGISTERS: u32 = 0x3ff;
    Settings::of_kernel(isa, ALL_REGISTERS)
}

/// The same, for code that lanec compiled.
fn strict(isa: Isa) -> Settings {
    Settings {
        has_mesa_hazards: true,
        ..common(isa)
    }
}

/// Checks the hazards of one path through some code, but executes nothing.
fn walk(
    isa: Isa,
    code: &[u8],
    settings: Settings,
    mut is_taken: impl FnMut() -> bool,
) -> Result<(), Fault> {
    const MOST_STEPS: usize = 200;
    let program = Program::new(isa, settings, code);
    let (mut hazards, mut offset) = (Hazards::default(), 0);
    for _ in 0..MOST_STEPS {
        if offset as usize == code.len() {
            break;
        }
        let step = program.step(offset, settings.float_mode)?;
        hazards.check(step, &program)?;
        offset += step.bytes;
        if step.inst.op.kind() == Kind::Branch && is_taken() {
            offset = offset.strict_add_signed(4 * i32::from(step.inst.mods.imm() as i16));
        }
    }
    Ok(())
}

fn check(isa: Isa, code: &[Inst]) -> Result<(), Fault> {
    walk(isa, &encode(isa, code), common(isa), || false)
}

/// Checks that `before` and `after` need `remedy` between them, and the message without it.
#[track_caller]
fn needs(isa: Isa, before: &[Inst], remedy: Inst, after: Inst, message: &str) {
    assert_refused(check(isa, &[before, &[after]].concat()), message);
    check(isa, &[before, &[remedy, after]].concat()).unwrap();
}

fn depctr(imm: u16) -> Inst {
    Inst::control(Op::s_waitcnt_depctr, imm)
}

fn parameter_load(to: Operand) -> Inst {
    Inst::new(Op::lds_param_load, &[to], &[]).with(Attribute {
        wait_valu: 15,
        ..Attribute::default()
    })
}

#[test]
fn gcn_needs_wait_states() {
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
    let cmpx = Inst::new(Op::v_cmpx_eq_u32, &[Operand::VCC], &[v(0), v(0)]);
    needs(GFX803, &[cmpx, nop(4)], nop(1), dpp, "DPP needs 5");
    let mode = |op, dst: &[Operand], src: &[Operand]| Inst::new(op, dst, src).with(Mods::Imm(1));
    let (set, get) = (
        mode(Op::s_setreg_b32, &[], &[s(0)]),
        mode(Op::s_getreg_b32, &[s(0)], &[]),
    );
    needs(GFX900, &[set, nop(1)], nop(1), get, "s_setreg");
    let interpolate = Inst::new(Op::v_interp_p1_f32, &[v(1)], &[v(0)]);
    needs(GFX900, &[mov(Operand::M0, s(0))], nop(1), interpolate, "M0");
    needs(
        GFX803,
        &[store(Op::buffer_store_b96, v(0))],
        nop(1),
        mov(v(2), v(4)),
        "over 64 bits",
    );
    let whole = Inst::new(Op::s_mov_b64, &[Operand::VCC], &[Operand::VCC]);
    needs(
        GFX900,
        &[mov(Operand::VCC, s(0))],
        whole,
        Inst::control(Op::s_cbranch_vccz, 0),
        "VCCZ",
    );
}

#[test]
fn gfx1010_hazards() {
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
    let jump = |dwords| check(GFX1010, &[Inst::control(Op::s_branch, dwords)]);
    assert_refused(jump(0x3f), "Offset3f");
    jump(0x40).unwrap();
    let write = Inst::new(Op::v_writelane_b32, &[v(1)], &[s(0), s(1), v(1)]);
    needs(
        GFX1010,
        &[write],
        nop(1),
        sample(v(0), &[v(2), v(4)]),
        "v_writelane",
    );
}

#[test]
fn gfx11_and_gfx12_hazards() {
    let valu = mov(v(3), v(0));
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
fn only_the_last_unit_to_write_vcc_is_waited_for() {
    let fmas = Inst::new(Op::v_div_fmas_f32, &[v(1)], &[v(0); 3]);
    let half = Inst::new(Op::v_readfirstlane_b32, &[Operand::VCC], &[v(0)]);
    let writes = [
        fmas,
        Inst::new(Op::s_mov_b64, &[Operand::VCC], &[s(0)]),
        half,
    ];
    for remedy in [depctr(0xfffd), Inst::control(Op::s_cbranch_vccz, 0)] {
        needs(
            Isa::new(Target::Gfx1201, Wave::W64),
            &writes,
            remedy,
            fmas,
            "VALUReadSGPR",
        );
    }
}

#[test]
fn a_parameter_load_waits_for_other_users_of_its_register() {
    let parameter = parameter_load(v(1));
    needs(
        GFX1100,
        &[mov(v(2), v(1))],
        depctr(0x0fff),
        parameter,
        "LdsDirectVALU",
    );
    needs(
        GFX1100,
        &[store(Op::buffer_store_b32, v(1))],
        depctr(0xffe3),
        parameter,
        "LdsDirectVMEM",
    );
}

#[test]
fn a_64_bit_multiply_add_keeps_clear_of_its_operands_on_gfx1100() {
    let mad = |first| {
        [Inst::new(
            Op::v_mad_u64_u32,
            &[v(0), Operand::NULL],
            &[first, v(2), v(4)],
        )]
    };
    assert_refused(check(GFX1100, &mad(v(1))), "MADIntraFwd");
    check(GFX1100, &mad(v(3))).unwrap();
    check(GFX1150, &mad(v(1))).unwrap();
}

#[test]
fn gfx10_keeps_the_denormal_mode_behind_float_atomics() {
    let change = Inst::control(Op::s_denorm_mode, 0);
    let atomic = store(Op::buffer_atomic_max_f32, v(0));
    for isa in [GFX1010, GFX1030] {
        needs(
            isa,
            &[atomic, nop(2)],
            nop(1),
            change,
            "FPAtomicToDenormMode",
        );
    }
    check(GFX1100, &[atomic, change]).unwrap();
}

#[test]
fn freeing_the_vgprs_and_exporting_on_gfx1150_need_preparation() {
    needs(GFX1201, &[], nop(1), free_vgprs(), "s_nop");
    let priority = |level| Inst::control(Op::s_setprio, level);
    let (color, end) = (export(Export::COLOR, v(0)), Inst::control(Op::s_endpgm, 0));
    let exporting = [priority(2), color];
    assert_refused(check(GFX1150, &[color]), "RequiredExportPriority");
    needs(
        GFX1150,
        &exporting,
        priority(0),
        end,
        "RequiredExportPriority",
    );
    check(GFX1100, &[color, end]).unwrap();
}

#[test]
fn clauses_are_short_and_on_gfx1010_have_no_scattered_addresses() {
    let clause = |length: u16| Inst::control(Op::s_clause, length - 1);
    let (plain, scattered) = (sample(v(0), &[v(2)]), sample(v(1), &[v(2), v(4)]));
    needs(GFX1010, &[clause(2), plain], plain, scattered, "NSAClause");
    check(GFX1030, &[clause(2), plain, scattered]).unwrap();
    assert_refused(check(GFX1100, &[clause(33)]), "at most 32");
    check(GFX1100, &[clause(32)]).unwrap();
}

/// NSAtoVMEM, and gfx10's hang after a write to EXEC, need an image instruction of four dwords.
#[test]
fn longer_image_instructions_are_refused() {
    const TWO_MORE_DWORDS: u8 = 0b110;
    let mut code = encode(GFX1010, &[sample(v(0), &[v(2), v(4)]), nop(1)]);
    code[0] ^= TWO_MORE_DWORDS;
    assert_refused(
        walk(GFX1010, &code, common(GFX1010), || false),
        "no known instruction",
    );
    assert_eq!(GFX1010.image_address_operands(Op::image_sample_d, 6), 1);
}

#[test]
fn with_xnack_a_clause_keeps_its_operands() {
    let scalar = |to| Inst::new(Op::s_load_b32, &[to], &[s(4)]);
    let vector = |to| Inst::new(Op::global_load_b32, &[to], &[v(0)]);
    let settings = Settings {
        may_replay: true,
        ..common(GFX900)
    };
    for (first, second) in [(scalar(s(0)), scalar(s(4))), (vector(v(2)), vector(v(0)))] {
        let with_xnack = |code: &[Inst]| walk(GFX900, &encode(GFX900, code), settings, || false);
        assert_refused(with_xnack(&[first, second]), "XNACK");
        with_xnack(&[first, nop(1), second]).unwrap();
        check(GFX900, &[first, second]).unwrap();
    }
}

#[test]
fn hazards_that_only_mesa_knows_bind_only_lanec() {
    let cmpx = Inst::new(Op::v_cmpx_eq_u32, &[Operand::EXEC], &[v(0), v(0)]);
    let permlane = Inst::new(Op::v_permlane16_b32, &[v(1)], &[v(0), s(0), s(0), v(1)]);
    let interpolate = Inst::new(Op::v_interp_p1_f32, &[v(3)], &[v(0)]);
    let get_pc = Inst::new(Op::s_getpc_b64, &[s(0)], &[]);
    let select = Inst::new(Op::v_cndmask_b32, &[v(1)], &[v(0), v(0), s(2)]);
    let (write_mask, read_mask) = (mov(s(2), s(0)), mov(s(4), s(2)));
    let (clause, sample) = (Inst::control(Op::s_clause, 1), sample(v(0), &[v(2)]));
    let cases: [(Isa, &[Inst], &str); 5] = [
        (
            GFX1010,
            &[lds_load(v(1)), get_pc, load(v(2))],
            "LdsBranchVmemWAR",
        ),
        (GFX1010, &[cmpx, interpolate, permlane], "VcmpxPermlane"),
        (
            GFX1010,
            &[load(v(1)), interpolate, mov(s(8), s(0))],
            "VMEMtoScalarWrite",
        ),
        (
            GFX1100,
            &[select, write_mask, depctr(0xfffe), write_mask, read_mask],
            "VALUMaskWrite",
        ),
        (GFX1150, &[clause, sample, sample], "skip the sampler"),
    ];
    for (isa, code, message) in cases {
        check(isa, code).unwrap();
        assert_refused(
            walk(isa, &encode(isa, code), strict(isa), || false),
            message,
        );
    }
}

/// An instruction that takes part in some hazard, on so few registers that many meet.
fn risky_instruction(isa: Isa, random: &mut impl FnMut(usize) -> usize) -> Inst {
    let [a, b, c] = [(); 3].map(|()| v(random(6) as u16));
    let [x, y] = [(); 2].map(|()| [s(4), s(8), Operand::VCC][random(3)]);
    let mask_move = isa.for_mask(Op::s_mov_b32, Op::s_mov_b64);
    let cmpx_result = if isa.is_rdna() { Operand::EXEC } else { x };
    let choices = [
        mov(a, x),
        mov(x, y),
        mov(Operand::M0, x),
        mov(a, b).with(Dpp::new(DppPattern::RowMirror)),
        Inst::new(mask_move, &[x], &[Operand::EXEC]),
        Inst::new(mask_move, &[Operand::EXEC], &[x]),
        Inst::new(Op::v_add_f32, &[a], &[b, c]),
        Inst::new(Op::v_rcp_f32, &[a], &[b]),
        Inst::new(Op::v_cmp_eq_u32, &[x], &[a, b]),
        Inst::new(Op::v_cmpx_eq_u32, &[cmpx_result], &[a, b]),
        Inst::new(Op::v_cndmask_b32, &[a], &[b, c, x]),
        Inst::new(Op::v_div_fmas_f32, &[a], &[a, b, c]),
        Inst::new(Op::v_readlane_b32, &[x], &[a, y]),
        Inst::new(Op::v_writelane_b32, &[a], &[Operand::ZERO, x, a]),
        Inst::new(Op::v_permlane16_b32, &[a], &[b, x, x, a]),
        Inst::new(Op::v_interp_p1_f32, &[a], &[b]),
        Inst::new(Op::s_load_b32, &[s(4)], &[y]),
        Inst::new(Op::s_getpc_b64, &[x], &[]),
        Inst::control(Op::s_denorm_mode, 0),
        Inst::labelled(
            [Op::s_cbranch_scc0, Op::s_cbranch_vccz][random(2)],
            Label(random(2) as u32),
        ),
        lds_load(a),
        load(a),
        store(
            [Op::buffer_store_b128, Op::buffer_atomic_max_f32][random(2)],
            a,
        ),
        sample(a, &[b, c]),
        parameter_load(a),
        export(Export::COLOR, a),
    ];
    choices[random(choices.len())]
}

/// The compiler and the simulator each have their own copy of every rule.
#[test]
fn finished_code_meets_no_hazard_on_any_path() {
    let mut state = 1;
    let mut random = |bound: usize| (super::next_random(&mut state) >> 32) as usize % bound;
    let wave64 = |isa| Isa {
        wave: Wave::W64,
        ..isa
    };
    let gfx1100 = Isa::new(Target::Gfx1100, Wave::W32);
    let all = [
        GFX803,
        GFX900,
        GFX1010,
        wave64(GFX1010),
        GFX1030,
        gfx1100,
        GFX1100,
        GFX1150,
        GFX1201,
        wave64(GFX1201),
    ];
    for isa in all.repeat(300) {
        let risky = std::iter::repeat_with(|| risky_instruction(isa, &mut random));
        let mut code: Vec<_> = risky
            .filter(|inst| isa.check(inst).is_ok())
            .take(24)
            .collect();
        for label in [0, 1] {
            code.insert(random(code.len()), Inst::labelled(Op::label, Label(label)));
        }
        code.push(Inst::new(Op::s_endpgm, &[], &[]));
        let settings = finish::Settings::default();
        let finished = finish::finish(isa, code, &settings, &mut Pipeline::default()).unwrap();
        if let Err(fault) = walk(isa, &finished.bytes(), strict(isa), || random(2) == 0) {
            panic!("{isa:?}: {fault}\n{finished}");
        }
    }
}
