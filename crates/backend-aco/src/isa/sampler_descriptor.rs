//! Sampler descriptors.

use ir_core::dispatch::{AddressMode, Border, CompareOp, Filter, Sampler};

use super::bits::{Field, bit, field};
use super::target::Generation::{self, *};

/// A sampler descriptor's dwords.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SamplerDescriptor(pub [u32; 4]);

const ADDRESS: [Field; 3] = [field(0, 3), field(3, 3), field(6, 3)];
const COMPARE: Field = field(12, 3);
/// Coordinates are in texels.
pub const SAMPLER_UNNORMALIZED: Field = bit(15);
/// Nearest filtering truncates coordinates, as Vulkan has it, without rounding them first.
pub const SAMPLER_TRUNCATE: Field = bit(27);
const LOD_BIAS: Field = field(64, 14);
const MAG_FILTER: Field = field(84, 2);
const MIN_FILTER: Field = field(86, 2);
/// 0 is no mipmapping; then as a [`Filter`].
const MIP_FILTER: Field = field(90, 2);
const BORDER: Field = field(126, 2);
/// GCN's switches for the newer, more exact filtering, which Mesa always sets.
const COMPAT_MODE: Field = bit(31);
const FILTER_PREC_FIX: Field = bit(94);
/// gfx8 only.
const DISABLE_LSB_CEIL: Field = bit(93);
/// Levels of detail have this many steps to a level.
const LOD_STEPS: f32 = 256.0;

const ADDRESS_MODES: [(AddressMode, u32); 5] = [
    (AddressMode::Repeat, 0),
    (AddressMode::MirroredRepeat, 1),
    (AddressMode::ClampToEdge, 2),
    (AddressMode::MirrorClampToEdge, 3),
    (AddressMode::ClampToBorder, 6),
];

fn lod_limits(generation: Generation) -> [Field; 2] {
    if generation == Gfx12 {
        [field(32, 13), field(45, 13)]
    } else {
        [field(32, 12), field(44, 12)]
    }
}

impl SamplerDescriptor {
    pub fn new(generation: Generation, sampler: &Sampler) -> Self {
        let mode = |mode| {
            ADDRESS_MODES
                .iter()
                .find(|row| row.0 == mode)
                .map_or(0, |row| row.1)
        };
        let lod = |field: Field, lod: f32| (field, ((lod * LOD_STEPS) as u32).min(field.max()));
        let [least, greatest] = lod_limits(generation);
        let is_nearest =
            sampler.mag_filter == Filter::Nearest && sampler.min_filter == Filter::Nearest;
        let values = [
            (COMPARE, sampler.compare as u32),
            (SAMPLER_UNNORMALIZED, sampler.unnormalized.into()),
            (SAMPLER_TRUNCATE, is_nearest.into()),
            lod(least, sampler.min_lod),
            lod(greatest, sampler.max_lod),
            (
                LOD_BIAS,
                (sampler.lod_bias.clamp(-16.0, 16.0) * LOD_STEPS) as i32 as u32,
            ),
            (MAG_FILTER, sampler.mag_filter as u32),
            (MIN_FILTER, sampler.min_filter as u32),
            (MIP_FILTER, 1 + sampler.mip_filter as u32),
            (BORDER, sampler.border as u32),
            (COMPAT_MODE, (generation <= Gfx9).into()),
            (FILTER_PREC_FIX, (generation <= Gfx9).into()),
            (DISABLE_LSB_CEIL, (generation == Gfx8).into()),
        ];
        Self(Field::pack(
            values
                .into_iter()
                .chain(ADDRESS.into_iter().zip(sampler.address.map(mode))),
        ))
    }

    /// What it describes, unless it has a mode that [`Sampler`] lacks.
    pub fn sampler(&self, generation: Generation) -> Option<Sampler> {
        let get = |field: Field| field.get(&self.0) as usize;
        let filter = |value: usize| Filter::ALL.get(value).copied();
        let [u, v, w] = ADDRESS.map(|field| {
            ADDRESS_MODES
                .iter()
                .find(|row| row.1 as usize == get(field))
                .map(|row| row.0)
        });
        let [min_lod, max_lod] = lod_limits(generation).map(|field| get(field) as f32 / LOD_STEPS);
        Some(Sampler {
            mag_filter: filter(get(MAG_FILTER))?,
            min_filter: filter(get(MIN_FILTER))?,
            mip_filter: filter(get(MIP_FILTER).checked_sub(1)?)?,
            address: [u?, v?, w?],
            border: *Border::ALL.get(get(BORDER))?,
            compare: CompareOp::ALL[get(COMPARE)],
            lod_bias: LOD_BIAS.get_signed(&self.0) as f32 / LOD_STEPS,
            min_lod,
            max_lod,
            unnormalized: SAMPLER_UNNORMALIZED.is_set(&self.0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_gcn_has_its_precision_switches_set() {
        let switches = |generation| {
            let [first, _, third, _] = SamplerDescriptor::new(generation, &Sampler::default()).0;
            (first >> 31, third >> 29)
        };
        assert_eq!(
            [Gfx8, Gfx9, Gfx10].map(switches),
            [(1, 0b11), (1, 0b10), (0, 0)]
        );
    }

    #[test]
    fn a_sampler_comes_back_from_its_descriptor() {
        let address = [
            AddressMode::ClampToBorder,
            AddressMode::MirrorClampToEdge,
            AddressMode::Repeat,
        ];
        let sampler = Sampler {
            address,
            min_filter: Filter::Linear,
            lod_bias: -1.5,
            max_lod: 3.25,
            ..Sampler::default()
        };
        for generation in [Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12] {
            assert_eq!(
                SamplerDescriptor::new(generation, &sampler).sampler(generation),
                Some(sampler)
            );
        }
    }
}
