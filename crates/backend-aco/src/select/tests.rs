//! Each combination where it applies, and a near miss where it must not.

use ir_core::{
    Access, AccessFlags, Array, BindingKind, Builder, Dim, Hint, ImageAccess, ImageArgs,
    ImageFlags, Op as Ir, Space, Type, Value, build,
};

use crate::Options;
use crate::Target::{self, Gfx803, Gfx900, Gfx1030, Gfx1100};
use crate::isa::Format;
use crate::isa::Op::{self, *};
use crate::testing::{
    compile_with, instructions, interface, opcodes, output, try_compile, uniform, varying, when,
};

/// The code that stores a function of three divergent values.
fn of_three(target: Target, f: impl FnOnce(&mut Builder, [Value; 3]) -> Value) -> Vec<Op> {
    opcodes(target, |b| {
        let inputs = [0, 1, 2].map(|index| varying(b, index));
        let result = f(b, inputs);
        output(b, 0, result);
    })
}

fn count(code: &[Op], op: Op) -> usize {
    code.iter().filter(|&&it| it == op).count()
}

#[test]
fn a_sum_absorbs_an_operand_that_nothing_else_needs() {
    let sum = |b: &mut Builder, [x, y, z]: [Value; 3]| build!(b, (iadd (iadd x y) z));
    assert!(of_three(Gfx1100, sum).contains(&v_add3_u32));
    assert_eq!(count(&of_three(Gfx803, sum), v_add_co_u32), 2);
    let shared = of_three(Gfx1100, |b, [x, y, z]| {
        let inner = b.iadd(x, y);
        output(b, 1, inner);
        b.iadd(inner, z)
    });
    assert!(!shared.contains(&v_add3_u32));
}

#[test]
fn only_known_ranges_get_the_24_bit_multiplier() {
    let product = |mask: u32| {
        of_three(
            Gfx900,
            |b, [x, y, z]| build!(b, (iadd (imul (and x mask) (and y mask)) z)),
        )
    };
    assert!(product(0xff_ffff).contains(&v_mad_u32_u24));
    assert!(product(0x1ff_ffff).contains(&v_mad_u64_u32));
}

#[test]
fn a_clamp_is_a_median_only_if_its_bounds_are_in_order() {
    let clamp = |low: f64| of_three(Gfx1030, |b, [x, ..]| build!(b, (fmin (fmax x low) 4.0)));
    assert!(clamp(2.0).contains(&v_med3_f32));
    assert!(!clamp(8.0).contains(&v_med3_f32));
}

#[test]
fn signs_and_saturation_are_modifiers() {
    let code = of_three(
        Gfx1100,
        |b, [x, y, _]| build!(b, (fsaturate (fmul (fneg x) (fabs y)))),
    );
    assert_eq!(count(&code, v_mul_f32), 1);
    assert!(
        ![v_xor_b32, v_and_b32, v_max_f32]
            .iter()
            .any(|op| code.contains(op))
    );
}

#[test]
fn halves_are_read_and_converted_in_place() {
    let widened = |b: &mut Builder, [x, y, z]: [Value; 3]| build!(b, (ffma (fconvert (high x {Type::I16}) {Type::I32}) y z));
    let code = of_three(Gfx1030, widened);
    assert!(code.contains(&v_fma_mix_f32) && !code.contains(&v_cvt_f32_f16));
    // gfx900's mixed multiply-add flushes f16 denormals, but SDWA still saves the shift.
    let code = of_three(Gfx900, widened);
    assert!(code.contains(&v_cvt_f32_f16) && !code.contains(&v_lshrrev_b32));
}

#[test]
fn two_conversions_fill_one_register() {
    let packed = |b: &mut Builder, [x, y, _]: [Value; 3]| build!(b, (pack (fconvert x {Type::I16}) (fconvert y {Type::I16})));
    for target in [Gfx803, Gfx1030, Gfx1100] {
        let code = of_three(target, packed);
        assert!(
            count(&code, v_cvt_f16_f32) == 2 && !code.contains(&v_perm_b32),
            "{target}"
        );
    }
}

#[test]
fn a_shuffle_becomes_part_of_its_user() {
    let code = of_three(
        Gfx1030,
        |b, [x, y, _]| build!(b, (fadd y (shuffle_xor x 4))),
    );
    assert!(!code.contains(&v_mov_b32));
    let in_other_lanes = of_three(Gfx1030, |b, [x, y, z]| {
        let (moved, condition) = (b.shuffle_xor(x, 4), b.ult(z, 7));
        when(b, condition, |b| {
            let sum = b.fadd(y, moved);
            output(b, 1, sum);
        });
        z
    });
    assert!(in_other_lanes.contains(&v_mov_b32));
}

#[test]
fn a_uniform_branch_leaves_exec_alone() {
    let code = opcodes(Gfx1100, |b| {
        let (x, y) = (uniform(b, 0), uniform(b, 1));
        let condition = build!(b, (ult (imul x y) y));
        when(b, condition, |b| output(b, 0, x));
    });
    assert!(code.contains(&s_mul_i32) && code.contains(&s_cbranch_scc0));
    assert!(
        ![s_cselect_b32, s_cbranch_execz, s_and_saveexec_b32]
            .iter()
            .any(|op| code.contains(op))
    );
}

#[test]
fn a_last_if_neither_saves_nor_restores_exec() {
    let guarded = |has_tail: bool| {
        opcodes(Gfx1100, |b| {
            let [x, y] = [0, 1].map(|index| varying(b, index));
            let condition = build!(b, (and (ult x 100) (ult y 200)));
            when(b, condition, |b| output(b, 0, x));
            if has_tail {
                output(b, 1, y);
            }
        })
    };
    let code = guarded(false);
    assert_eq!(count(&code, v_cmpx_gt_u32), 2);
    assert!(
        ![s_and_b32, s_mov_b32, s_cbranch_execz]
            .iter()
            .any(|op| code.contains(op))
    );
    assert_eq!(count(&guarded(true), s_mov_b32), 1);
}

#[test]
fn a_loop_is_skipped_when_no_lane_enters_it() {
    let code = opcodes(Gfx1100, |b| {
        let (x, limit) = (varying(b, 0), uniform(b, 0));
        let (condition, counter, zero) = (b.ult(x, 100), b.variable(Type::I32), b.u32(0));
        b.write(counter, zero);
        when(b, condition, |b| {
            b.begin_loop(Hint::Keep);
            let next = build!(b, (iadd (read counter) 1));
            b.write(counter, next);
            output(b, 0, next);
            let is_done = b.ieq(next, limit);
            b.break_if(is_done);
            b.end_loop();
        });
    });
    assert!(code.contains(&s_cbranch_execz));
}

#[test]
fn shared_loads_pair_up_unless_a_store_may_come_between() {
    let loads = |has_store: bool| {
        of_three(Gfx1100, |b, [x, y, z]| {
            let array = b
                .env_mut()
                .arrays
                .push(Array::new(Space::Shared, 4096))
                .index() as u32;
            let (access, [here, elsewhere]) = (
                Access::new(Space::Shared, 4),
                [x, y].map(|it| b.and(it, 0x3fc)),
            );
            b.store(access, array, elsewhere, x);
            let first = b.load(Type::I32, access, array, here);
            if has_store {
                b.store(access, array, elsewhere, z);
            }
            let second = b.load(Type::I32, access.advanced(40), array, here);
            b.xor(first, second)
        })
    };
    assert!(loads(false).contains(&ds_load_2addr_b32));
    assert_eq!(count(&loads(true), ds_load_b32), 2);
}

#[test]
fn one_load_fetches_the_descriptor_and_the_push_constants() {
    let code = opcodes(Gfx1100, |b| {
        let (x, y) = (uniform(b, 0), uniform(b, 3));
        let sum = b.iadd(x, y);
        output(b, 0, sum);
    });
    assert_eq!(
        code.iter()
            .filter(|op| op.format() == Format::Smem)
            .collect::<Vec<_>>(),
        [&s_load_b256]
    );
}

/// The offset field of the last scalar load.
fn scalar_offset(space: Space, offset: u32) -> i32 {
    let compiled = try_compile(Gfx1100, |b| {
        let (x, y) = (uniform(b, 0), uniform(b, 1));
        let access = Access {
            offset,
            flags: AccessFlags::READ_ONLY,
            ..Access::new(space, 4)
        };
        let loaded = match space {
            Space::Device => {
                let pointer = b.pack(x, y);
                b.load(Type::I32, access, pointer, 0)
            }
            _ => {
                let small = b.and(x, 0xff);
                b.load(Type::I32, access, 0, small)
            }
        };
        output(b, 0, loaded);
    });
    let compiled = compiled.unwrap();
    let loads = compiled
        .code()
        .unwrap()
        .lines()
        .filter(|line| line.inst.op.format() == Format::Smem);
    loads.last().unwrap().inst.mods.memory().offset
}

#[test]
fn each_part_of_a_scalar_address_is_aligned() {
    assert_eq!(
        [8, 6].map(|offset| scalar_offset(Space::Buffer, offset)),
        [8, 4]
    );
    assert_eq!(
        [8, 6].map(|offset| scalar_offset(Space::Device, offset)),
        [8, 0]
    );
}

#[test]
fn gfx9_reads_no_scalar_word_that_is_not_wanted() {
    let three_words = |target| {
        opcodes(target, |b| {
            let access = Access {
                flags: AccessFlags::READ_ONLY,
                ..Access::new(Space::Buffer, 4)
            };
            for index in 0..3 {
                let word = b.load(Type::I32, access.advanced(4 * index), 0, 0);
                output(b, index, word);
            }
        })
    };
    assert!(three_words(Gfx1030).contains(&s_buffer_load_b128));
    assert!(!three_words(Gfx900).contains(&s_buffer_load_b128));
}

#[test]
fn a_descriptor_takes_only_48_bits_of_a_pointer() {
    let compiled = try_compile(Gfx1100, |b| {
        let offset = varying(b, 0);
        let loaded = b.load(Type::I32, Access::new(Space::Push, 4), 0, offset);
        output(b, 0, loaded);
    });
    assert_eq!(
        instructions(&compiled.unwrap(), s_and_b32)[0].literal,
        0xffff
    );
}

#[test]
fn only_a_gather_turns_off_its_samplers_truncation() {
    let masks = |op| {
        let compiled = try_compile(Gfx1030, |b| {
            let image = ImageAccess {
                dim: Dim::D2,
                flags: ImageFlags::empty(),
                access: AccessFlags::READ_ONLY,
                component: 0,
                atomic: None,
            };
            let (slot, x) = (b.u32(0), varying(b, 0));
            let args = ImageArgs {
                image: slot,
                sampler: Some(slot),
                lod: (op != Ir::ImageGather).then_some(x),
                coordinates: [x, x][..].into(),
                ..ImageArgs::default()
            };
            let texel = b.image(op, Type::I32.tuple(4), image, args);
            let red = b.extract(texel, 0);
            output(b, 0, red);
        });
        let ands = instructions(&compiled.unwrap(), s_and_b32);
        ands.iter().map(|inst| inst.literal).collect::<Vec<_>>()
    };
    assert_eq!(masks(Ir::ImageGather), [!(1 << 27)]);
    assert!(masks(Ir::ImageSampleLod).is_empty());
}

#[test]
fn many_buffer_descriptors_are_fetched_where_they_are_used() {
    let loads_before_branch = |buffers: u32| {
        let mut interface = interface();
        for _ in 1..buffers {
            interface = interface.with_binding(BindingKind::StorageBuffer, true);
        }
        let compiled = compile_with(interface, Options::new(Gfx1100), |b| {
            let id = b.local_id(0);
            let is_low = b.ult(id, 9);
            when(b, is_low, |b| {
                (0..buffers).for_each(|slot| b.store(Access::new(Space::Buffer, 4), slot, 0, id));
            });
        });
        let compiled = compiled.unwrap();
        let ops = compiled.code().unwrap().lines().map(|line| line.inst.op);
        ops.take_while(|&op| op != v_cmpx_gt_u32)
            .any(|op| op.format() == Format::Smem)
    };
    assert_eq!([7, 8].map(loads_before_branch), [true, false]);
}

#[test]
fn gfx8_swaps_registers_without_scratch() {
    let code = opcodes(Gfx803, |b| {
        let variables = [0, 1].map(|index| {
            let (variable, start) = (b.variable(Type::I32), varying(b, index));
            b.write(variable, start);
            variable
        });
        b.begin_loop(Hint::Keep);
        let [first, second] = variables.map(|variable| b.read(variable));
        output(b, 0, first);
        b.write(variables[0], second);
        b.write(variables[1], first);
        let is_done = build!(b, (ieq {varying(b, 2)} 0));
        b.break_if(is_done);
        b.end_loop();
    });
    assert_eq!(count(&code, v_xor_b32), 3);
}
