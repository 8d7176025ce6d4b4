//! `kernels/image.cl` and `kernels/fragment.ll`.

use backend_aco::finish::FloatMode;
use backend_aco::graphics::{FragmentLaunch, GraphicsLaunch, Parameter, PixelInputs, StageLaunch};
use backend_aco::isa::{
    BufferDescriptor, Generation, ImageDescriptor, ImageView, SAMPLER_TRUNCATE, SamplerDescriptor,
};
use ir_core::dispatch::{
    AddressMode, Attachment, BoundImage, BufferRange, CompareOp, Corners, Dispatch, Draw, Image,
    Rectangle, Sampler,
};
use ir_core::{Dim, Port, PortKind, StageInterface};

use super::snippet::assert_refused;
use super::{CASES, GROUP, ROW, Row, kernels, run_on, words};
use crate::amd::graphics::DrawCall;
use crate::device::{DeviceMemory, Protection, Resident, StepLimit};

fn four_floats(width: u32, height: u32) -> Image {
    Image::plane("r32g32b32a32_sfloat".parse().unwrap(), width, height)
}

/// Texels that hold their own column, row, layer or slice, and level.
fn numbered_texels(image: &Image) -> Vec<u8> {
    let mut channels = Vec::new();
    for level in 0..image.levels {
        let [width, height, depth] = image.extent_at(level);
        for at in 0..width * height * depth * image.layers {
            channels.extend([at % width, at / width % height, at / width / height, level]);
        }
    }
    channels
        .into_iter()
        .flat_map(|channel| (channel as f32).to_le_bytes())
        .collect()
}

/// Allocates the kernel's images, and returns their descriptors.
fn descriptors(generation: Generation, truncates: bool, memory: &mut DeviceMemory) -> Vec<u8> {
    let images = [
        Image {
            arrayed: true,
            layers: 3,
            levels: 3,
            ..four_floats(8, 4)
        },
        Image {
            dim: Dim::D3,
            extent: [8, 4, 3],
            ..four_floats(8, 4)
        },
        Image {
            dim: Dim::Cube,
            arrayed: true,
            layers: 12,
            ..four_floats(2, 2)
        },
        Image::plane("r32_uint".parse().unwrap(), 16, 16),
    ];
    let mut dwords = Vec::new();
    for image in images {
        let address = memory.allocate("image", numbered_texels(&image), Protection::ReadWrite);
        dwords.extend(
            ImageDescriptor::new(
                generation,
                ImageView {
                    address,
                    image,
                    tiling: 0,
                },
                false,
            )
            .unwrap()
            .0,
        );
    }
    let sampler = Sampler {
        address: [AddressMode::ClampToEdge; 3],
        compare: CompareOp::Less,
        ..Sampler::default()
    };
    let SamplerDescriptor(mut sampler) = SamplerDescriptor::new(generation, &sampler);
    SAMPLER_TRUNCATE.set(&mut sampler, truncates.into());
    dwords.extend(sampler);
    let texels = memory.allocate("texels", (0..200).collect(), Protection::ReadOnly);
    dwords.extend(
        BufferDescriptor::typed(generation, texels, 200, 2, "r8g8_uint".parse().unwrap())
            .unwrap()
            .0,
    );
    dwords.into_iter().flat_map(u32::to_le_bytes).collect()
}

fn image_results(i: u32) -> Row {
    let (x, y, layer, level) = (
        i & 1 | i >> 1 & 6,
        i >> 1 & 1 | i >> 3 & 2,
        i / 32 % 3,
        i % 3,
    );
    let mut row = Row::default();
    let mut put = |channels: &[u32]| row.floats(32, channels.iter().copied().map(f64::from));
    put(&if x < 4 && y < 2 {
        [x, y, layer, 1]
    } else {
        [0; 4]
    });
    put(&[x >> level, level]);
    put(&[(x / 2 + 1).min(3), 0, layer, 1]);
    put(&[u32::from(x > 4), level.max(layer)]);
    put(&[(y + 1).min(3), (y + 1).min(3), y, y, 2, 3]);
    row.words([4, 2, 3, 3]);
    // Vulkan's table of each face's s and t, for the kernel's directions.
    let [column, line] = [[1, 0], [0, 0], [1, 0], [1, 1], [1, 0], [0, 0]][i as usize % 6];
    row.floats(
        32,
        [x, y, layer, 0, column, line, i % 6 + 6 * (y & 1), 0].map(f64::from),
    );
    row.words([i, i + 5, if i % 2 == 1 { 77 } else { i + 5 }]);
    row.words(if i < 100 {
        [2 * i, 2 * i + 1, 0, 1]
    } else {
        [0, 0, 0, 1]
    });
    row
}

#[test]
fn images_and_texel_buffers() {
    for kernel in kernels("images") {
        let mut memory = DeviceMemory::new();
        let input = descriptors(kernel.isa().generation(), false, &mut memory);
        let outcome = run_on(memory, &kernel, input, [2, 1, 1], [GROUP as u32, 1, 1]);
        let (output, _) = outcome.unwrap_or_else(|error| panic!("{:?}: {error}", kernel.isa()));
        for (i, words) in (0..CASES as u32).zip(output.chunks(ROW)) {
            assert_eq!(
                image_results(i).compare(words),
                Ok(()),
                "{:?}, case {i}",
                kernel.isa()
            );
        }
    }
}

#[test]
fn a_gather_needs_a_sampler_that_does_not_truncate() {
    let (kernel, mut memory) = (kernels("images").next().unwrap(), DeviceMemory::new());
    let input = descriptors(kernel.isa().generation(), true, &mut memory);
    assert_refused(
        run_on(memory, &kernel, input, [1; 3], [GROUP as u32, 1, 1]),
        "truncates",
    );
}

#[test]
fn interpolation_helpers_and_discard() {
    const WIDTH: u32 = 5;
    const HEIGHT: u32 = 15;
    for (kernel, code_object) in kernels("images").zip(fixtures!(".elf")) {
        let parameter = |location| Parameter {
            kind: PortKind::Location,
            location,
            is_flat: location == 1,
        };
        let fragment = FragmentLaunch {
            pixel_inputs: (PixelInputs::PERSPECTIVE_CENTER | PixelInputs::X | PixelInputs::Y)
                .bits(),
            parameters: vec![parameter(0), parameter(1)],
            outputs: (0..4)
                .map(|component| Port {
                    kind: PortKind::Location,
                    location: 0,
                    component,
                })
                .collect(),
            discards: true,
            ..FragmentLaunch::default()
        };
        let launch = GraphicsLaunch {
            target: kernel.isa().target,
            wave: kernel.isa().wave,
            user_data: Vec::new(),
            float_mode: FloatMode::default(),
            scratch_bytes: 0,
            vgprs: 8,
            sgprs: 16,
            stage: StageLaunch::Fragment(fragment),
        };
        let corners = |location, values: [f32; 3]| Corners {
            kind: PortKind::Location,
            location,
            values: values.map(|value| [value.to_bits(); 4]),
        };
        let image = four_floats(WIDTH, HEIGHT);
        let target = BoundImage {
            image,
            memory: BufferRange {
                buffer: 0,
                range: 0..image.bytes(),
            },
        };
        let draw = Draw::Rectangle(Rectangle {
            inputs: vec![corners(0, [1.0, 11.0, 61.0]), corners(1, [7.0, 8.0, 9.0])],
            attachments: vec![Attachment {
                kind: PortKind::Location,
                location: 0,
                target,
            }],
            ..Rectangle::new(WIDTH, HEIGHT)
        });
        let (mut pixels, mut memory) = (vec![0; image.bytes()], DeviceMemory::new());
        let mut dispatch = Dispatch::default().bind(0, 0, &mut pixels[..]);
        let resident = Resident::upload(&dispatch, &mut memory).unwrap();
        let call = DrawCall {
            code_object,
            launch: &launch,
            ports: &StageInterface::default(),
            draw: &draw,
            resident: &resident,
            arguments: 0,
            ring: 0,
            step_limit: StepLimit(1000),
            deadline: None,
        };
        call.run(&mut memory)
            .unwrap_or_else(|error| panic!("{:?}: {error}", kernel.isa()));
        resident.download(&mut dispatch, &mut memory);
        for (at, pixel) in (0..).zip(words(&pixels).chunks(4)) {
            let [x, y] = [at % WIDTH, at / WIDTH].map(|index| index as f32 + 0.5);
            let expected = if x == 2.5 {
                [0.0; 4]
            } else {
                [1.0 + 2.0 * x + 4.0 * y, 2.0, 7.0, y]
            };
            let is_near =
                |(&got, expected): (&u32, f32)| (f32::from_bits(got) - expected).abs() < 1e-4;
            assert!(
                pixel.iter().zip(expected).all(is_near),
                "{:?} at {x}, {y}: {pixel:x?}",
                kernel.isa()
            );
        }
    }
}
