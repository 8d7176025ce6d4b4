//! The rules of images, and of vertex and fragment code.

use backend_agx::descriptors::{
    FETCH_SAMPLER, Record, Surface, Tiling, record, sampler_descriptor,
};
use backend_agx::isa::{Dimension, PIXEL_TESTS, PIXEL_WRITES};
use ir_core::dispatch::{self, Encoding, Image, Layout};

use super::*;
use crate::agx::stage::{Fragments, Pixel, Sample, Stage, Vertices};
use crate::agx::texture::TextureUnit;

const ZERO: Operand = Operand::immediate(0);
const ALL: Operand = Operand::immediate(0xff);

/// Runs one thread. Texture states 0 and 1 read and write an image of one word, which is `BUFFER`.
fn run_stage(stage: Stage, body: &[Instruction]) -> Result<Stage, Fault> {
    let format = dispatch::Format::new(Layout::R32, Encoding::Uint);
    let (image, address) = (Image::plane(format, 1, 1), 0x1000);
    let (mut memory, mut described) = (DeviceMemory::new(), Record::default());
    memory.map(address, "image", vec![0; 4], Protection::ReadWrite);
    let tiling = Tiling::Twiddled;
    described
        .set_image(
            &Surface {
                image,
                tiling,
                address,
            },
            false,
        )
        .unwrap();
    let descriptor = |at| u128::from_le_bytes(described.0[at as usize..].as_chunks().0[0]);
    let mut textures = TextureUnit::default();
    textures.texture_states = [record::TEXTURE, record::WRITER].map(descriptor).into();
    textures.sampler_states = vec![sampler_descriptor(&FETCH_SAMPLER)];

    let (code, dispatch) = (assemble(body), Dispatch::new([1; 3]));
    let uniforms = [address as u16, 0, 0, 0];
    let machine = kernel(&code).start(
        &dispatch,
        &uniforms,
        textures,
        &mut memory,
        StepLimit::default(),
    );
    let mut machine = machine.map_err(fault)?;
    let mut group = machine.simd_group(1);
    group.stage = stage;
    machine.run_alone(group).map_err(fault)
}

fn state(kind: Kind, index: u32) -> Operand {
    Operand::new(kind, index, Size::Half)
}

/// Reads the red channel of the texel at r1 and r2.
fn fetch(dest: Operand) -> Instruction {
    let operation = Opcode::Fetch
        .with(Modifier::Dimension, Dimension::D2)
        .with(Modifier::ReadWrite, true)
        .with(Modifier::Mask, 1u32);
    let [texture, sampler] = [Kind::TextureState, Kind::SamplerState].map(|kind| state(kind, 0));
    Instruction::new(
        operation,
        dest,
        &[Operand::NONE, texture, sampler, word(1), ZERO],
    )
}

fn run_at_origin(body: &[Instruction]) -> Option<Fault> {
    let origin = [literal(word(1), 0), literal(word(2), 0)];
    run_stage(Stage::Compute, &[&origin, body].concat()).err()
}

#[test]
fn a_texture_read_takes_four_registers_whatever_its_mask() {
    let then_write = |index| run_at_origin(&[fetch(word(4)), literal(word(index), 0)]);
    assert_eq!(
        then_write(7),
        Some(Fault::MissingWait { half: 14, slot: 0 })
    );
    assert_eq!(then_write(8), None);
    assert!(matches!(
        run_at_origin(&[fetch(word(13))]),
        Some(Fault::UndeclaredRegister { .. })
    ));
}

#[test]
fn a_texture_read_sees_a_write_only_after_its_fence() {
    let sources = [
        word(4),
        Operand::NONE,
        state(Kind::TextureState, 1),
        word(1),
        ZERO,
    ];
    let write = Opcode::ImageWrite.with(Modifier::Dimension, Dimension::D2);
    let write = Instruction::new(write, Operand::NONE, &sources);
    let atomic = op(Opcode::Atomic, Operand::NONE, &[word(4), BUFFER, ZERO]);
    let sees =
        |write, fence| run_at_origin(&[write, wait(0), Instruction::bare(fence), fetch(word(4))]);
    assert_eq!(sees(write, Opcode::ImageBarrier3), None);
    assert_eq!(
        sees(write, Opcode::MemoryBarrier),
        Some(Fault::Unordered(0x1000))
    );
    assert_eq!(sees(atomic, Opcode::FlushToTexture), None);
    assert_eq!(
        sees(atomic, Opcode::ImageBarrier3),
        Some(Fault::Unordered(0x1000))
    );
}

#[test]
fn a_vertex_ends_with_its_last_output() {
    let run = |marks: &[bool]| {
        let store = |&last: &bool| {
            Instruction::new(
                Opcode::StoreVarying.with(Modifier::Last, last),
                Operand::NONE,
                &[word(1), ZERO],
            )
        };
        let mut vertices = Vertices::default();
        vertices.outputs[0] = vec![None];
        run_stage(
            Stage::Vertex(vertices),
            &marks.iter().map(store).collect::<Vec<_>>(),
        )
        .err()
    };
    assert_eq!(run(&[false, true]), None);
    assert_eq!(run(&[false]), Some(Fault::UnfinishedVertex));
    assert_eq!(run(&[true, false]), Some(Fault::Misplaced));
}

/// Runs a pixel of four samples, whose tests are left to the code.
fn run_fragment(body: &[Instruction]) -> Option<Fault> {
    let pixel = Pixel {
        position: [0; 2],
        covered: 15,
        live: 15,
        samples: vec![Sample::default(); 4],
    };
    let fragments = Fragments {
        pixels: vec![pixel],
        coefficients: Vec::new(),
        is_back_facing: false,
        layer: 0,
        runs_tests: true,
        waited: 0,
    };
    run_stage(Stage::Fragment(fragments), body).err()
}

#[test]
fn each_sample_is_tested_once_and_then_stored() {
    let [before_tests, before_writes] = [PIXEL_TESTS, PIXEL_WRITES]
        .map(|fences| Instruction::bare(Opcode::PixelWait.with(Modifier::PixelFences, fences)));
    let [test, discard] =
        [ALL, ZERO].map(|kept| op(Opcode::SampleMask, Operand::NONE, &[ALL, kept]));
    let store = |offset: u32| {
        let mut store = access(Opcode::TileStore, Operand::NONE, &[word(1), ZERO, ALL]);
        store.operation = store.operation.with(Modifier::TileOffset, offset);
        store
    };
    assert_eq!(
        run_fragment(&[before_tests, test, before_writes, store(20)]),
        None
    );
    assert_eq!(run_fragment(&[discard]), None);
    assert_eq!(run_fragment(&[]), Some(Fault::Untested));
    assert_eq!(
        run_fragment(&[before_writes, store(0)]),
        Some(Fault::Untested)
    );
    assert_eq!(
        run_fragment(&[before_tests, test, discard]),
        Some(Fault::TestedTwice)
    );
    assert_eq!(run_fragment(&[test]), Some(Fault::MissingPixelWait));
    assert_eq!(
        run_fragment(&[before_tests, test, store(0)]),
        Some(Fault::MissingPixelWait)
    );
    assert!(matches!(
        run_fragment(&[before_tests, test, before_writes, store(24)]),
        Some(Fault::OutOfRange { size: 24, .. })
    ));
}
