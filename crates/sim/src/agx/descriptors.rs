//! Decodes the descriptors of images and samplers, and untiles the images.

use backend_agx::descriptors::{self, Surface, Tiling, sampler, surface, texture, writer};
use backend_agx::isa::Dimension;
use ir_core::Dim;
use ir_core::dispatch::{Encoding, Filter, Format, Image, Sampler, TexelAddress};

use crate::device::{DeviceMemory, MemoryFault};

/// Every sample of an image, in the order of its untiled memory.
pub(super) fn texels(image: Image) -> impl Iterator<Item = TexelAddress> {
    (0..image.levels).flat_map(move |level| {
        let [width, height, depth] = image.extent_at(level).map(u64::from);
        let samples = u64::from(image.samples);
        (0..width * height * depth * u64::from(image.layers) * samples).map(move |mut index| {
            let [sample, x, y, z] = [samples, width, height, depth].map(|base| {
                let digit = index % base;
                index /= base;
                digit as u32
            });
            TexelAddress {
                position: [x, y, z],
                layer: index as u32,
                level,
                sample,
            }
        })
    })
}

/// A surface's texels, untiled.
pub(super) fn untile(surface: &Surface, memory: &DeviceMemory) -> Result<Vec<u8>, MemoryFault> {
    let mut bytes = Vec::with_capacity(surface.image.bytes());
    for offset in texels(surface.image).filter_map(|texel| surface.locate(texel)) {
        bytes.extend(memory.read(surface.address + offset, surface.image.format.bytes())?);
    }
    Ok(bytes)
}

/// Whether a descriptor stands for no image: one texel, in a dimension that no real image has, whose
/// every channel reads as zero.
pub(super) fn is_null(descriptor: u128, is_writer: bool) -> bool {
    const FOUR_ZEROS: u64 = 0o5555;
    let is_void = match is_writer {
        true => writer::WIDTH.get(descriptor) == 0 && writer::HEIGHT.get(descriptor) == 0,
        false => texture::SWIZZLE.get(descriptor) == FOUR_ZEROS,
    };
    is_void
        && surface::DIMENSION.get(descriptor) == Dimension::D1 as u64
        && surface::TILING.get(descriptor) == Tiling::Twiddled as u64
}

pub(super) fn decode_surface(descriptor: u128, is_writer: bool) -> Option<Surface> {
    let get = |read: descriptors::Field, write: descriptors::Field| {
        if is_writer { write } else { read }.get(descriptor)
    };
    let first_channel = get(texture::SWIZZLE, writer::SWIZZLE) & 3;
    let is_srgb = get(texture::SRGB, writer::SRGB) == 1;
    let layouts = descriptors::CHANNELS
        .into_iter()
        .filter(|&(layout, number)| {
            number == surface::CHANNELS.get(descriptor)
                && descriptors::channel_order(layout)[0] == first_channel
        });
    let encodings = descriptors::TYPES
        .into_iter()
        .filter(|&(encoding, number)| {
            number == surface::TYPE.get(descriptor) && (encoding == Encoding::Srgb) == is_srgb
        });
    let mut formats = layouts.flat_map(|(layout, _)| {
        encodings
            .clone()
            .map(move |(encoding, _)| Format::new(layout, encoding))
    });
    let [width, height, depth, levels] = [
        get(texture::WIDTH, writer::WIDTH),
        get(texture::HEIGHT, writer::HEIGHT),
        get(texture::DEPTH, writer::DEPTH),
        get(texture::LAST_LEVEL, writer::LAST_LEVEL),
    ]
    .map(|less_one| less_one as u32 + 1);
    let plane = Image::plane(formats.find(|format| format.is_valid())?, width, height);
    let address = 16 * get(texture::ADDRESS, writer::ADDRESS);
    if surface::TILING.get(descriptor) == Tiling::Linear as u64 {
        let row_bytes = if is_writer {
            writer::ROW.get(descriptor) + 4
        } else {
            16 * (texture::ROW.get(descriptor) + 1)
        };
        let is_unpadded = row_bytes == u64::from(width) * plane.format.bytes() as u64;
        return is_unpadded.then_some(Surface {
            image: plane,
            tiling: Tiling::Linear,
            address,
        });
    }
    let (plane, samples) = (
        Image { levels, ..plane },
        2 << texture::FOUR_SAMPLES.get(descriptor),
    );
    let layers = Image {
        arrayed: true,
        layers: depth,
        ..plane
    };
    let image = match Dimension::from_bits(surface::DIMENSION.get(descriptor) as u32)? {
        Dimension::D2 => plane,
        Dimension::D2Array => layers,
        Dimension::D3 => Image {
            dim: Dim::D3,
            extent: [width, height, depth],
            ..plane
        },
        Dimension::Cube => Image {
            dim: Dim::Cube,
            layers: 6,
            ..plane
        },
        Dimension::CubeArray => Image {
            dim: Dim::Cube,
            layers: 6 * depth,
            ..layers
        },
        Dimension::D2Multisampled if !is_writer => Image { samples, ..plane },
        Dimension::D2MultisampledArray if !is_writer => Image { samples, ..layers },
        _ => return None,
    };
    (surface::TILING.get(descriptor) == Tiling::Twiddled as u64).then_some(Surface {
        image,
        tiling: Tiling::Twiddled,
        address,
    })
}

pub(super) fn decode_sampler(descriptor: u64) -> Option<Sampler> {
    let get = |field: descriptors::Field| field.get(descriptor.into());
    let filter = |is_linear| {
        if is_linear {
            Filter::Linear
        } else {
            Filter::Nearest
        }
    };
    let wrap = |axis: u64| {
        descriptors::WRAPS
            .iter()
            .find(|wrap| wrap.1 == get(sampler::WRAP) >> (3 * axis) & 7)
            .map(|wrap| wrap.0)
    };
    Some(Sampler {
        mag_filter: filter(get(sampler::MAGNIFY_LINEAR) == 1),
        min_filter: filter(get(sampler::MINIFY_LINEAR) == 1),
        mip_filter: filter(get(sampler::MIP_FILTER) == 2),
        address: [wrap(0)?, wrap(1)?, wrap(2)?],
        border: *descriptors::BORDERS.get(get(sampler::BORDER) as usize)?,
        compare: descriptors::COMPARISONS[get(sampler::COMPARISON) as usize],
        lod_bias: 0.0,
        min_lod: get(sampler::MIN_LOD) as f32 / 64.0,
        max_lod: get(sampler::MAX_LOD) as f32 / 64.0,
        unnormalized: get(sampler::UNNORMALIZED) == 1,
    })
}
