//! Image and sampler descriptors.

use ir_core::dispatch::{AddressMode, Border, CompareOp, Filter, Image, Sampler};

use super::bits::{Field, bit, field};
use super::mods::Dim;
use super::target::Generation::{self, *};
use super::texel_format::TexelFormat;

/// Where a generation keeps the fields of an image descriptor. Sizes and counts are less one.
#[derive(Clone, Copy, Debug)]
pub struct ImageFields {
    /// In units of 256 bytes.
    address: [Field; 2],
    data_format: Field,
    number_format: Field,
    /// The low bits, then the high ones.
    width: [Field; 2],
    height: Field,
    /// Slices, and from gfx9 also layers.
    depth: Field,
    /// Layers on gfx8.
    last_layer: Field,
    pitch: Field,
    select: [Field; 4],
    /// The last level, or the logarithm of the samples.
    pub last_level: Field,
    most_levels: Field,
    tiling: Field,
    /// 8 plus a [`Dim`].
    pub shape: Field,
    resource_level: Field,
}

impl ImageFields {
    pub fn of(generation: Generation) -> Self {
        let none = Field::ABSENT;
        let gcn = Self {
            address: [field(0, 32), field(32, 8)],
            data_format: field(52, 6),
            number_format: field(58, 4),
            width: [field(64, 14), none],
            height: field(78, 14),
            depth: field(128, 13),
            last_layer: none,
            pitch: field(141, 16),
            select: [96, 99, 102, 105].map(|first| field(first, 3)),
            last_level: field(112, 4),
            most_levels: field(188, 4),
            tiling: field(116, 5),
            shape: field(124, 4),
            resource_level: none,
        };
        let rdna = Self {
            number_format: none,
            width: [field(62, 2), field(64, 12)],
            pitch: none,
            ..gcn
        };
        match generation {
            Gfx8 => Self {
                last_layer: field(173, 13),
                pitch: field(141, 14),
                most_levels: none,
                ..gcn
            },
            Gfx9 => gcn,
            Gfx10 | Gfx10_3 => Self {
                data_format: field(52, 9),
                most_levels: field(164, 4),
                resource_level: bit(95),
                ..rdna
            },
            Gfx11 => Self {
                data_format: field(52, 8),
                most_levels: field(48, 4),
                ..rdna
            },
            Gfx12 => Self {
                data_format: field(49, 8),
                most_levels: field(44, 5),
                width: [field(62, 2), field(64, 14)],
                height: field(78, 16),
                depth: field(128, 14),
                last_level: field(111, 5),
                ..rdna
            },
        }
    }
}

impl Dim {
    pub const ALL: [Self; 8] = [
        Self::D1,
        Self::D2,
        Self::D3,
        Self::Cube,
        Self::D1Array,
        Self::D2Array,
        Self::D2Msaa,
        Self::D2MsaaArray,
    ];

    /// The shape that the hardware gives an image. gfx9 has no 1D images, and only a sampler knows
    /// about cubes.
    pub fn of(
        generation: Generation,
        dim: ir_core::Dim,
        arrayed: bool,
        multisampled: bool,
        is_storage: bool,
    ) -> Self {
        let [plain, layered] = match dim {
            _ if multisampled => [Self::D2Msaa, Self::D2MsaaArray],
            ir_core::Dim::D1 if generation != Gfx9 => [Self::D1, Self::D1Array],
            ir_core::Dim::D3 => [Self::D3; 2],
            ir_core::Dim::Cube if is_storage => [Self::D2Array; 2],
            ir_core::Dim::Cube => [Self::Cube; 2],
            _ => [Self::D2, Self::D2Array],
        };
        if arrayed { layered } else { plain }
    }
}

/// An image in device memory, with all its levels and layers and no compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageView {
    /// A multiple of 256.
    pub address: u64,
    pub image: Image,
    /// The swizzle mode that the driver laid it out in, or on gfx8 the tiling index.
    pub tiling: u32,
}

/// An image descriptor's dwords. All zeros is an image that reads as zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageDescriptor(pub [u32; 8]);

const FACES: u32 = 6;
const FIRST_SHAPE: u32 = 8;

impl ImageDescriptor {
    /// Gives nothing for an image that breaks Vulkan's rules.
    pub fn new(generation: Generation, view: ImageView, is_storage: bool) -> Option<Self> {
        let (fields, image) = (ImageFields::of(generation), view.image);
        let format =
            TexelFormat::new(generation, image.format).filter(|_| image.check().is_ok())?;
        let dim = Dim::of(
            generation,
            image.dim,
            image.arrayed,
            image.samples > 1,
            is_storage,
        );
        let [width, height, slices] = image.extent.map(|size| size - 1);
        let last_level = if image.samples > 1 {
            image.samples.ilog2()
        } else {
            image.levels - 1
        };
        let depth = match dim {
            Dim::D3 => slices,
            Dim::Cube if generation == Gfx8 => image.layers / FACES - 1,
            _ => image.layers - 1,
        };
        let values = [
            (fields.address[0], (view.address >> 8) as u32),
            (fields.address[1], (view.address >> 40) as u32),
            (fields.data_format, format.data),
            (fields.number_format, format.number),
            (fields.width[0], width),
            (fields.width[1], width >> fields.width[0].width()),
            (fields.height, height),
            (fields.depth, depth),
            (fields.last_layer, image.layers - 1),
            (fields.pitch, width),
            (fields.last_level, last_level),
            (fields.most_levels, last_level),
            (fields.tiling, view.tiling),
            (fields.shape, FIRST_SHAPE + dim as u32),
            (fields.resource_level, 1),
        ];
        Some(Self(Field::pack(
            values
                .into_iter()
                .chain(fields.select.into_iter().zip(format.select)),
        )))
    }

    /// Its shape, unless it is no image descriptor.
    pub fn dim(&self, generation: Generation) -> Option<Dim> {
        Some(
            Dim::ALL[ImageFields::of(generation)
                .shape
                .get(&self.0)
                .checked_sub(FIRST_SHAPE)? as usize],
        )
    }

    /// The image as the hardware sees it, unless it has no format that [`TexelFormat`] knows. A
    /// cube counts as an array.
    pub fn view(&self, generation: Generation) -> Option<ImageView> {
        let (fields, dim) = (ImageFields::of(generation), self.dim(generation)?);
        let get = |field: Field| field.get(&self.0);
        let format = TexelFormat {
            data: get(fields.data_format),
            number: get(fields.number_format),
            select: fields.select.map(get),
        };
        let is_multisampled = matches!(dim, Dim::D2Msaa | Dim::D2MsaaArray);
        let last_layer = get(if generation == Gfx8 {
            fields.last_layer
        } else {
            fields.depth
        });
        let width = get(fields.width[0]) | get(fields.width[1]) << fields.width[0].width();
        let image = Image {
            format: format.format(generation)?,
            dim: match dim {
                Dim::D1 | Dim::D1Array => ir_core::Dim::D1,
                Dim::D3 => ir_core::Dim::D3,
                Dim::Cube => ir_core::Dim::Cube,
                _ => ir_core::Dim::D2,
            },
            arrayed: dim.has_layers(),
            extent: [
                width + 1,
                get(fields.height) + 1,
                if dim == Dim::D3 {
                    get(fields.depth) + 1
                } else {
                    1
                },
            ],
            layers: if dim.has_layers() { last_layer + 1 } else { 1 },
            levels: if is_multisampled {
                1
            } else {
                get(fields.last_level) + 1
            },
            samples: if is_multisampled {
                1 << get(fields.last_level)
            } else {
                1
            },
        };
        let address =
            u64::from(get(fields.address[0])) << 8 | u64::from(get(fields.address[1])) << 40;
        Some(ImageView {
            address,
            image,
            tiling: get(fields.tiling),
        })
    }
}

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
        ];
        Self(Field::pack(
            values
                .into_iter()
                .chain(ADDRESS.into_iter().zip(sampler.address.map(mode))),
        ))
    }

    /// What it describes, unless it has a mode that [`Sampler`] lacks.
    pub fn sampler(&self, generation: Generation) -> Option<Sampler> {
        use CompareOp::*;
        let get = |field: Field| field.get(&self.0) as usize;
        let filter = |value: usize| [Filter::Nearest, Filter::Linear].get(value).copied();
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
            border: *[
                Border::TransparentBlack,
                Border::OpaqueBlack,
                Border::OpaqueWhite,
            ]
            .get(get(BORDER))?,
            compare: [
                Never,
                Less,
                Equal,
                LessOrEqual,
                Greater,
                NotEqual,
                GreaterOrEqual,
                Always,
            ][get(COMPARE)],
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

    const GENERATIONS: [Generation; 6] = [Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12];

    #[test]
    fn an_image_comes_back_from_its_descriptor() {
        for (generation, format) in GENERATIONS
            .into_iter()
            .flat_map(|it| ["b8g8r8a8_srgb", "r32_sint", "b10g11r11_ufloat"].map(|name| (it, name)))
        {
            let image = Image {
                arrayed: true,
                layers: 7,
                levels: 3,
                ..Image::plane(format.parse().unwrap(), 4099, 30)
            };
            let view = ImageView {
                address: 0x1234_5678_9a00,
                image,
                tiling: 27,
            };
            assert_eq!(
                ImageDescriptor::new(generation, view, false)
                    .unwrap()
                    .view(generation),
                Some(view)
            );
        }
    }

    #[test]
    fn formats_have_the_numbers_of_the_register_tables() {
        let number = |generation, name: &str| {
            TexelFormat::new(generation, name.parse().unwrap())
                .unwrap()
                .data
        };
        let names = [
            "r8g8b8a8_unorm",
            "r16g16_sfloat",
            "b10g11r11_ufloat",
            "a2b10g10r10_unorm",
            "r8g8b8a8_srgb",
        ];
        assert_eq!(names.map(|name| number(Gfx10, name)), [56, 29, 36, 50, 130]);
        assert_eq!(names.map(|name| number(Gfx11, name)), [42, 29, 30, 36, 66]);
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
        for generation in GENERATIONS {
            assert_eq!(
                SamplerDescriptor::new(generation, &sampler).sampler(generation),
                Some(sampler)
            );
        }
    }
}
