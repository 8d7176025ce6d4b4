//! Image descriptors.

use ir_core::dispatch::{Format, Image, Layout};

use super::bits::{Field, bit, field};
use super::mods::Dim;
use super::target::Generation::{self, *};
use super::texel_format::TexelFormat;

/// Where a generation keeps the fields of an image descriptor. Sizes and counts are less one.
#[derive(Clone, Copy, Debug)]
pub struct ImageFields {
    /// In units of 256 bytes.
    address: [Field; 2],
    pub data_format: Field,
    /// Before gfx10.
    pub number_format: Field,
    /// The low bits, then the high ones.
    width: [Field; 2],
    height: Field,
    /// Slices or layers. gfx8 counts whole cubes here.
    pub depth: Field,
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
    /// On gfx8, the levels of an image that has several are laid out as powers of two.
    pads_levels: Field,
    /// Undoes `select` for the border colour. From gfx9.
    border_swizzle: Field,
    /// Scales a sampler's filtering shortcuts.
    performance: Field,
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
            pads_levels: none,
            border_swizzle: field(157, 3),
            performance: field(92, 3),
        };
        let rdna = Self {
            number_format: none,
            width: [field(62, 2), field(64, 12)],
            pitch: none,
            border_swizzle: field(121, 3),
            performance: field(180, 3),
            ..gcn
        };
        match generation {
            Gfx8 => Self {
                last_layer: field(173, 13),
                pitch: field(141, 14),
                most_levels: none,
                pads_levels: bit(121),
                border_swizzle: none,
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
const DEFAULT_PERFORMANCE: u32 = 4;

fn border_swizzle(format: Format) -> u32 {
    const XYZW: u32 = 0;
    const XWYZ: u32 = 1;
    const ZYXW: u32 = 4;
    match format.layout {
        Layout::B8G8R8A8 => ZYXW,
        _ if format.channels() == 1 => XWYZ,
        _ => XYZW,
    }
}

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
            (fields.pads_levels, (image.levels > 1).into()),
            (fields.border_swizzle, border_swizzle(image.format)),
            (fields.performance, DEFAULT_PERFORMANCE),
        ];
        Some(Self(Field::pack(
            values
                .into_iter()
                .chain(fields.select.into_iter().zip(format.select)),
        )))
    }

    /// If its number format gives integers as floats, the descriptor that gives them as they are.
    pub fn unscaled(mut self, generation: Generation) -> Option<Self> {
        let field = ImageFields::of(generation).number_format;
        let number = field.get(&self.0) + TexelFormat::SCALED_BELOW_INTEGER;
        field.set(&mut self.0, number);
        TexelFormat::INTEGER_NUMBERS
            .contains(&number)
            .then_some(self)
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
    fn border_swizzles_and_level_padding_are_where_the_register_tables_have_them() {
        let dwords = |generation, format: &str, levels| {
            let image = Image {
                levels,
                ..Image::plane(format.parse().unwrap(), 5, 5)
            };
            let view = ImageView {
                address: 0,
                image,
                tiling: 0,
            };
            ImageDescriptor::new(generation, view, false).unwrap().0
        };
        let formats = ["r8g8_unorm", "r8_unorm", "b8g8r8a8_unorm"];
        assert_eq!(formats.map(|it| dwords(Gfx9, it, 1)[4] >> 29), [0, 1, 4]);
        assert_eq!(
            formats.map(|it| dwords(Gfx11, it, 1)[3] >> 25 & 7),
            [0, 1, 4]
        );
        assert_eq!(
            [1, 2].map(|levels| dwords(Gfx8, "r8_unorm", levels)[3] >> 25 & 7),
            [0, 1]
        );
    }
}
