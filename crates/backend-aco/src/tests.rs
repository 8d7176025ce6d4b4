//! The public interface.

use ir_core::float::{Denormals, Rounding};
use ir_core::{Access, Array, Space, Type, build};

use crate::isa::Op;
use crate::testing::{interface, opcodes, output, try_compile, varying};
use crate::*;

const SCALE: &[u8] = include_bytes!("../examples/scale.spv");

#[test]
fn every_chip_compiles_in_each_of_its_wave_sizes() {
    for &target in Target::ALL {
        for wave in [Wave::W32, Wave::W64] {
            let result = compile(
                SCALE,
                &Options {
                    wave,
                    validate: true,
                    ..Options::new(target)
                },
            );
            match target.supports(wave) {
                true => assert_eq!(result.unwrap().statistics.wave_size, wave.lanes()),
                false => assert_eq!(
                    result.unwrap_err().to_string(),
                    format!("{target} has no waves of 32 lanes")
                ),
            }
        }
    }
}

#[test]
fn a_bad_shader_does_not_stop_its_batch() {
    let options = Options::new(Target::Gfx1030);
    let results = compile_batch(&[SCALE, &SCALE[..40], b"text", SCALE], &options);
    assert!(matches!(
        results[..],
        [Ok(_), Err(Error::Input(_)), Err(Error::Input(_)), Ok(_)]
    ));
    assert_eq!(
        results[3].as_ref().unwrap().code_object,
        compile(SCALE, &options).unwrap().code_object
    );
}

#[test]
fn the_listing_names_source_lines() {
    let listing = compile(SCALE, &Options::new(Target::Gfx1100))
        .unwrap()
        .listing();
    let product = listing
        .lines
        .iter()
        .find(|line| line.text.starts_with("v_mul_f32"))
        .unwrap();
    assert_eq!(product.position.unwrap().line, 7);
    assert!(listing.to_string().contains("; scale.comp:7\n"));
}

#[test]
fn arguments_are_descriptors_then_push_constants_then_counts() {
    let layout = ArgumentLayout::new(Target::Gfx1100, &interface());
    let range = DeviceRange {
        address: 0x1234_5678_9ab0,
        bytes: 256,
    };
    let block = layout.fill([3, 4, 5], &[7; 100], |_| Some(range));
    let words: Vec<u32> = block
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect();
    assert_eq!(words[..3], [0x5678_9ab0, 0x1234, 256]);
    assert_eq!(words[4..20], [0x0707_0707; 16]);
    assert_eq!(words[20..23], [3, 4, 5]);
    assert_eq!(words[layout.empty_buffer as usize / 4 + 2], 0);
}

#[test]
fn too_much_shared_memory_is_refused() {
    let result = try_compile(Target::Gfx1100, |b| {
        let array = b
            .env_mut()
            .arrays
            .push(Array::new(Space::Shared, 1 << 17))
            .index() as u32;
        let [x, y] = [0, 1].map(|index| varying(b, index));
        b.store(Access::new(Space::Shared, 4), array, x, y);
        let loaded = b.load(Type::I32, Access::new(Space::Shared, 4), array, y);
        output(b, 0, loaded);
    });
    assert_eq!(
        result.unwrap_err().to_string(),
        "the shader needs 131072 bytes of shared memory, but gfx1100 allows 65536"
    );
}

#[test]
fn only_f64_instructions_with_a_mode_of_their_own_switch_to_it() {
    let switches = |toward_zero: &[Type]| {
        let code = opcodes(Target::Gfx900, |b| {
            for &ty in toward_zero {
                b.env_mut().float_controls[ty].rounding = Rounding::TowardZero;
            }
            let [x, y] = [0, 1].map(|index| varying(b, index));
            let double = b.pack(x, y);
            let result = build!(b, (high (fmul (ffloor double) double) {Type::I32}));
            output(b, 0, result);
        });
        code.iter()
            .filter(|&&op| op == Op::s_setreg_imm32_b32)
            .count()
    };
    assert_eq!(switches(&[Type::I64]), 2);
    assert_eq!(switches(&[Type::I16, Type::I64]), 0);
    assert_eq!(switches(&[Type::I32]), 0);
}

#[test]
fn gfx8_flushes_what_its_minimum_and_maximum_do_not() {
    let multiplies = |target, denormals| {
        let code = opcodes(target, |b| {
            b.env_mut().float_controls[Type::I32].denormals = denormals;
            let x = varying(b, 0);
            let clamped = b.fsaturate(x);
            output(b, 0, clamped);
        });
        code.contains(&Op::v_mul_f32)
    };
    assert!(multiplies(Target::Gfx803, Denormals::Flush));
    assert!(!multiplies(Target::Gfx803, Denormals::Any));
    assert!(!multiplies(Target::Gfx900, Denormals::Flush));
}
