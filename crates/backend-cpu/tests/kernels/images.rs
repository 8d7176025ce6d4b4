//! Image ops that are compiled for their images, against `fixed-function` on the host.

use backend_cpu::dispatch::{
    AddressMode, Border, BoundImage, BufferRange, CompareOp, Descriptor, Encoding, Filter, Format,
    Image, Layout, Sampler,
};
use backend_cpu::{Kernel, Options};
use fixed_function::texel;
use ir_core::{
    AccessFlags, AtomicOp, BindingKind, Builder, Dim, ImageAccess, ImageArgs, ImageFlags, Op,
    Space, Type, Value, build,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::dispatching::on_four_threads;
use crate::{bound, input, seeded, shader, to_bytes, to_words, words};

const TEXEL: Type = Type::I32.tuple(4);
/// The words of input for each invocation.
const OPERANDS: usize = 8;

fn formats() -> Vec<Format> {
    use {Encoding::*, Layout::*};
    let layouts = [
        R8,
        R8G8,
        R8G8B8A8,
        B8G8R8A8,
        R16,
        R16G16,
        R16G16B16A16,
        R32,
        R32G32,
        R32G32B32,
        R32G32B32A32,
        A2B10G10R10,
        B10G11R11,
    ];
    let encodings = [Unorm, Snorm, Uint, Sint, Sfloat, Ufloat, Srgb];
    let with_each = |layout| encodings.map(|encoding| Format::new(layout, encoding));
    layouts
        .into_iter()
        .flat_map(with_each)
        .filter(|format| format.is_valid())
        .collect()
}

fn noise(seed: u64) -> impl Iterator<Item = u32> {
    (1..).map(move |index: u64| {
        let mixed = (index ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    })
}

fn access(image: &Image) -> ImageAccess {
    let mut flags = ImageFlags::empty();
    flags.set(ImageFlags::ARRAYED, image.arrayed);
    ImageAccess {
        dim: image.dim,
        flags,
        access: AccessFlags::empty(),
        component: 1,
        atomic: None,
    }
}

/// Each invocation stores what `build` makes of the image in slot 2, and of its own operands.
fn kernel(
    kind: BindingKind,
    force_spill: bool,
    build: impl Fn(&mut Builder, ImageArgs, [Value; OPERANDS]) -> Value,
) -> Kernel {
    let mut shader = shader(8, |b| {
        let (id, image) = (b.global_id(0), b.u32(2));
        let operands = std::array::from_fn(|index| {
            let index = build!(b, (iadd (imul id {OPERANDS as u32}) {index as u32}));
            input(b, index)
        });
        let result = build(
            b,
            ImageArgs {
                image,
                ..ImageArgs::default()
            },
            operands,
        );
        build!(b, (store {words(Space::Buffer)} 1 (shl id 4) result));
    });
    let written = kind == BindingKind::StorageImage;
    shader.interface = shader.interface.with_binding(kind, written);
    let options = Options {
        validate: true,
        force_spill,
        ..Options::default()
    };
    backend_cpu::compile_ir(shader, &options).unwrap()
}

fn run(
    kernel: &Kernel,
    image: Image,
    sampler: Sampler,
    texels: &mut [u8],
    operands: &[u32],
) -> Vec<u32> {
    let invocations = operands.len() / OPERANDS;
    let (input, mut output) = (to_bytes(operands), vec![0; 16 * invocations]);
    let mut dispatch = bound(invocations as u32 / 8, &[], &input, &mut output);
    let descriptor = Descriptor {
        set: 0,
        binding: 2,
        index: 0,
    };
    let memory = BufferRange {
        buffer: 2,
        range: 0..texels.len(),
    };
    dispatch.buffers.push(texels.into());
    dispatch
        .images
        .push((descriptor, BoundImage { image, memory }));
    dispatch.samplers.push((descriptor, sampler));
    kernel.dispatch(&mut dispatch).unwrap();
    to_words(&output)
}

/// Any NaN will do for another.
fn canonical(format: Format, channels: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let is_float = matches!(format.encoding, Encoding::Sfloat | Encoding::Ufloat);
    let canonical = |bits| {
        if is_float && f32::from_bits(bits).is_nan() {
            u32::MAX
        } else {
            bits
        }
    };
    channels.into_iter().map(canonical).collect()
}

/// One kernel meets more formats than it keeps variants for.
#[test]
fn every_format_is_loaded_and_stored_as_on_the_host() {
    const SIDE: u32 = 256;
    let exchange = kernel(BindingKind::StorageImage, false, |b, mut args, operands| {
        let access = access(&Image::plane(formats()[0], SIDE, SIDE));
        args.coordinates = [
            build!(b, (urem (global_id 0) SIDE)),
            build!(b, (udiv (global_id 0) SIDE)),
        ][..]
            .into();
        let old = b.image(Op::ImageLoad, TEXEL, access, args.clone());
        args.data = Some(b.tuple(&operands[..4]));
        b.image(Op::ImageStore, Type::VOID, access, args);
        old
    });
    let channel = |bits: u32| match bits % 4 {
        0 => bits,
        1 => (bits as i32 >> 22) as u32,
        _ => (bits as i32 as f32 / 2e9).to_bits(),
    };
    let operands: Vec<_> = noise(1).map(channel).take(OPERANDS << 16).collect();
    for format in formats() {
        // Formats of one channel hold every value of it.
        let rows = if format.channels() == 1 { SIDE } else { 16 };
        let image = Image::plane(format, SIDE, rows);
        let halves = (0..image.bytes() / 2).map(|index| (index as u16).wrapping_mul(40_503));
        let mut texels: Vec<_> = halves.flat_map(u16::to_le_bytes).collect();
        let decoded = |texels: &[u8]| {
            canonical(
                format,
                texels
                    .chunks(format.bytes())
                    .flat_map(|bytes| texel::decode(format, bytes)),
            )
        };
        let (before, operands) = (
            decoded(&texels),
            &operands[..OPERANDS * (SIDE * rows) as usize],
        );
        let loaded = run(&exchange, image, Sampler::default(), &mut texels, operands);
        assert!(canonical(format, loaded) == before, "loading {format}");
        let encode = |own: &[u32]| texel::encode(format, *own.first_chunk().unwrap()).to_vec();
        let encoded: Vec<_> = operands.chunks(OPERANDS).flat_map(encode).collect();
        assert!(decoded(&texels) == decoded(&encoded), "storing {format}");
    }
}

fn images() -> impl Strategy<Value = Image> {
    let sizes = proptest::array::uniform3(select(&[1_u32, 2, 3, 4, 7, 8, 12][..]));
    let dims = select(&[Dim::D1, Dim::D2, Dim::D2, Dim::D3][..]);
    (select(formats()), dims, sizes, 1..4_u32, 1..5_u32).prop_map(
        |(format, dim, mut extent, layers, levels)| {
            extent[dim.axes()..].fill(1);
            let layers = if dim == Dim::D3 { 1 } else { layers };
            let levels = levels.min(extent.into_iter().fold(1, u32::max).ilog2() + 1);
            Image {
                format,
                dim,
                arrayed: layers > 1,
                extent,
                layers,
                levels,
                samples: 1,
            }
        },
    )
}

fn samplers() -> impl Strategy<Value = Sampler> {
    let (borders, comparisons) = (select(Border::ALL), select(CompareOp::ALL));
    let filters = proptest::array::uniform3(select(Filter::ALL));
    let modes = proptest::array::uniform3(select(AddressMode::ALL));
    let lods = select(&[[0.0, 0.0, 1000.0], [0.75, 0.25, 1.5]][..]);
    (filters, modes, borders, comparisons, lods).prop_map(
        |(
            [mag_filter, min_filter, mip_filter],
            address,
            border,
            compare,
            [lod_bias, min_lod, max_lod],
        )| Sampler {
            mag_filter,
            min_filter,
            mip_filter,
            address,
            border,
            compare,
            lod_bias,
            min_lod,
            max_lod,
            unnormalized: false,
        },
    )
}

/// The counter's halves change together, so a load that sees them differ was torn.
#[test]
fn an_atomic_load_is_whole_even_if_the_image_is_not_aligned() {
    let image = Image::plane(Format::new(Layout::R32, Encoding::Uint), 1, 1);
    // A slot that is known only at run time leaves the ops to the host.
    let kernel = kernel(BindingKind::StorageImage, false, |b, mut args, operands| {
        args.image = b.iadd(operands[0], args.image);
        args.coordinates = [b.u32(0); 2][..].into();
        let access = ImageAccess {
            access: AccessFlags::COHERENT | AccessFlags::VOLATILE,
            ..access(&image)
        };
        let adding = ImageAccess {
            atomic: Some(AtomicOp::Add),
            ..access
        };
        let data = Some(b.u32(0x1_0001));
        b.image(
            Op::ImageAtomic,
            Type::I32,
            adding,
            ImageArgs {
                data,
                ..args.clone()
            },
        );
        b.image(Op::ImageLoad, TEXEL, access, args)
    });
    let (mut memory, operands) = ([0; 8], vec![0; 60_000 * OPERANDS]);
    let start = memory.as_ptr().align_offset(4) + 1;
    let texel = &mut memory[start..][..4];
    let seen = on_four_threads(|| run(&kernel, image, Sampler::default(), texel, &operands));
    assert_eq!(to_words(texel), [60_000 * 0x1_0001]);
    assert!(
        seen.chunks(4)
            .all(|texel| texel[0] >> 16 == texel[0] & 0xffff)
    );
}

/// Runs a small dispatch on the host and inlined, and gives the results and the texels of each.
fn both_ways(
    kind: BindingKind,
    (image, sampler): (Image, Sampler),
    operands: &[u32],
    build: impl Fn(&mut Builder, ImageArgs, [Value; OPERANDS]) -> Value,
) -> [(Vec<u32>, Vec<u8>); 2] {
    [false, true].map(|inlined| {
        let mut texels: Vec<_> = noise(2)
            .flat_map(u32::to_le_bytes)
            .take(image.bytes())
            .collect();
        let results = run(
            &kernel(kind, inlined, &build),
            image,
            sampler,
            &mut texels,
            operands,
        );
        (canonical(image.format, results), texels)
    })
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn filters_give_the_bits_that_the_host_does(image in images(), sampler in samplers(), [gathers, compares, offsets] in any::<[bool; 3]>(), seed: u64) {
        let number = |bits: u32| match bits % 64 {
            0 => [f32::NAN, f32::INFINITY, -1e7, 0.0][bits as usize >> 30],
            1..16 => (bits as i32 >> 27) as f32 / 8.0,
            _ => bits as i32 as f32 / 1e9,
        };
        let operands: Vec<_> = noise(seed).map(|bits| number(bits).to_bits()).take(64 * OPERANDS).collect();
        let (axes, gathers) = (image.dim.axes(), gathers && image.dim == Dim::D2);
        let [host, inlined] = both_ways(BindingKind::CombinedImageSampler, (image, sampler), &operands, |b, mut args, operands| {
            args.sampler = Some(args.image);
            args.coordinates = operands[..axes + usize::from(image.arrayed)].into();
            args.compare = (compares && image.format.encoding == Encoding::Unorm).then_some(operands[4]);
            args.lod = (!gathers).then_some(operands[5]);
            args.offset = [-3, 2, 1][..axes].iter().filter(|_| offsets).map(|&step: &i32| b.u32(step as u32)).collect();
            let op = if gathers { Op::ImageGather } else { Op::ImageSampleLod };
            let ty = if args.compare.is_some() && !gathers { Type::I32 } else { TEXEL };
            b.image(op, ty, access(&image), args)
        });
        prop_assert_eq!(host, inlined);
    }

    #[test]
    fn texels_outside_are_zero_and_stay_unwritten(image in images(), seed: u64) {
        let index = |bits: u32| if bits.is_multiple_of(16) { bits << 20 } else { (bits >> 29).wrapping_sub(1) >> (bits & 3) };
        let operands: Vec<_> = noise(seed).map(index).take(256 * OPERANDS).collect();
        let [host, inlined] = both_ways(BindingKind::StorageImage, (image, Sampler::default()), &operands, |b, mut args, operands| {
            args.coordinates = operands[..image.dim.axes() + usize::from(image.arrayed)].into();
            let level = ImageArgs { lod: Some(operands[4]), ..args.clone() };
            let loaded = b.image(Op::ImageLoad, TEXEL, access(&image), level);
            if image.format.bytes() == 4 && image.format.encoding == Encoding::Uint {
                let adding = ImageAccess { atomic: Some(AtomicOp::Add), ..access(&image) };
                b.image(Op::ImageAtomic, Type::I32, adding, ImageArgs { data: Some(operands[5]), ..args });
            } else {
                args.data = Some(build!(b, (tuple {&[b.u32(0x3e00_0007); 4]})));
                b.image(Op::ImageStore, Type::VOID, access(&image), args);
            }
            loaded
        });
        prop_assert_eq!(host, inlined);
    }
}
