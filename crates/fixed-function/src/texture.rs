//! Filtering: from coordinates and a level of detail to a blend of texels.

use ir_core::dispatch::{
    AddressMode, Border, Encoding, Filter, Format, Image, Sampler, TexelAddress,
};
use ir_core::{Dim, Numeric};

use crate::{Texel, cube, texel};

/// Indices are clamped to this, which keeps their sums from overflow. An f32 has no fraction left
/// this far out.
pub const FAR: i32 = 1 << 29;

/// The column and row of each texel that a gather reads, from the top left one.
pub const GATHERED: [[usize; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];

/// Where to sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lookup {
    /// The coordinate on each of the image's axes, or the direction into a cube.
    pub position: [f32; 3],
    /// The layer or cube of an array, before rounding.
    pub layer: f32,
    /// Texels to add on each axis.
    pub offset: [i32; 3],
    /// The depth to compare each texel with.
    pub reference: Option<f32>,
}

/// The level of detail that an instruction asks for, before the sampler has its say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lod {
    /// An explicit one, or [`Texture::lod`] plus any bias.
    pub value: f32,
    /// The instruction's own lower bound.
    pub least: f32,
}

impl From<f32> for Lod {
    fn from(value: f32) -> Self {
        let least = f32::NEG_INFINITY;
        Self { value, least }
    }
}

impl Lod {
    fn clamped(self, sampler: &Sampler) -> f32 {
        let least = self.least.max(sampler.min_lod);
        (self.value + sampler.lod_bias)
            .max(least)
            .min(sampler.max_lod)
    }
}

/// An image and its texels.
#[derive(Clone, Copy, Debug)]
pub struct Texture<'a> {
    /// Its shape and format, which pass [`Image::check`].
    pub image: &'a Image,
    /// Its memory.
    pub bytes: &'a [u8],
}

impl Texture<'_> {
    /// One texel, or zeros out of bounds.
    #[inline]
    fn load(&self, address: TexelAddress) -> Texel {
        let bytes = self
            .image
            .locate(address)
            .and_then(|at| self.bytes.get(at..));
        bytes.map_or([0; 4], |bytes| texel::decode(self.image.format, bytes))
    }

    /// The level of detail at `position`, given its derivatives along x and along y.
    pub fn lod(&self, position: [f32; 3], gradients: [[f32; 3]; 2]) -> f32 {
        let texels_squared = |mut gradient: [f32; 3]| {
            if self.image.dim == Dim::Cube {
                let along_face = cube::project_gradient(position, gradient);
                gradient[..2].copy_from_slice(&along_face);
            }
            let texels = (0..self.axes()).map(|i| gradient[i] * self.image.extent[i] as f32);
            texels.map(|texels| texels * texels).sum::<f32>()
        };
        let [along_x, along_y] = gradients.map(texels_squared);
        0.5 * along_x.max(along_y).log2()
    }

    /// The level that [`Self::sample`] reads: a fraction if it blends two.
    pub fn level(&self, sampler: &Sampler, lod: Lod) -> f32 {
        let last = self.image.levels.saturating_sub(1) as f32;
        let level = lod.clamped(sampler).max(0.0).min(last);
        match sampler.mip_filter {
            Filter::Nearest => (level + 0.5).ceil() - 1.0,
            Filter::Linear => level,
        }
    }

    /// The filtered channels. With a reference, the first holds the share of texels that pass.
    pub fn sample(&self, sampler: &Sampler, lookup: &Lookup, lod: Lod) -> Texel {
        let filterable = self.image.format.numeric() == Numeric::Float;
        let filter = match lod.clamped(sampler) > 0.0 {
            _ if !filterable => Filter::Nearest,
            true => sampler.min_filter,
            false => sampler.mag_filter,
        };
        let at = |level| Level::new(*self, sampler, lookup, level).filter(filter);
        let level = self.level(sampler, lod);
        let weight = if filterable { level.fract() } else { 0.0 };
        blend(weight, |step| at(level as u32 + step as u32))
    }

    /// One channel, or the comparison, of each texel that a linear filter would read at a level:
    /// bottom left, bottom right, top right, top left.
    pub fn gather(&self, sampler: &Sampler, lookup: &Lookup, level: u32, channel: usize) -> Texel {
        let level = Level::new(*self, sampler, lookup, level);
        let channel = if lookup.reference.is_some() {
            0
        } else {
            channel % 4
        };
        let ([x, y, _], _) = level.corner(Filter::Linear);
        GATHERED.map(|[i, j]| level.texel([x + i as i32, y + j as i32, 0])[channel])
    }

    /// The number of axes within a layer.
    fn axes(&self) -> usize {
        match self.image.dim {
            Dim::Cube => 2,
            dim => dim.axes(),
        }
    }
}

/// `texel(0)`, moved by `weight` toward `texel(1)`, which is read only if it counts.
#[inline]
fn blend(weight: f32, texel: impl Fn(i32) -> Texel) -> Texel {
    let first = texel(0);
    if weight == 0.0 {
        return first;
    }
    let (first, second) = (first.map(f32::from_bits), texel(1).map(f32::from_bits));
    [0, 1, 2, 3].map(|i| {
        second[i]
            .mul_add(weight, first[i] * (1.0 - weight))
            .to_bits()
    })
}

/// A lookup within one layer of one level.
struct Level<'a> {
    texture: Texture<'a>,
    sampler: &'a Sampler,
    lookup: &'a Lookup,
    /// The coordinates on a layer or face.
    position: [f32; 3],
    layer: u32,
    level: u32,
    extent: [u32; 3],
}

impl<'a> Level<'a> {
    fn new(texture: Texture<'a>, sampler: &'a Sampler, lookup: &'a Lookup, level: u32) -> Self {
        let image = texture.image;
        let nearest = |count: u32| (lookup.layer.round_ties_even() as u32).min(count.max(1) - 1);
        let (layer, position) = match image.dim {
            Dim::Cube => {
                let (face, [s, t]) = cube::project(lookup.position);
                let first_face = nearest(image.layers / cube::FACES) * cube::FACES;
                (first_face + face, [s, t, 0.0])
            }
            _ => (nearest(image.layers), lookup.position),
        };
        Self {
            texture,
            sampler,
            lookup,
            position,
            layer,
            level,
            extent: image.extent_at(level),
        }
    }

    /// The first texel that a filter reads, and the weight of the next on each axis.
    fn corner(&self, filter: Filter) -> ([i32; 3], [f32; 3]) {
        let (mut corner, mut weights) = ([0; 3], [0.0; 3]);
        for axis in 0..self.texture.axes() {
            let scale = if self.sampler.unnormalized {
                1
            } else {
                self.extent[axis]
            };
            let mut texels = self.position[axis] * scale as f32;
            if filter == Filter::Linear && texels.is_finite() {
                texels -= 0.5;
                weights[axis] = texels - texels.floor();
            }
            let terms = [texels.floor() as i32, self.lookup.offset[axis]];
            let index: i32 = terms.into_iter().map(|term| term.clamp(-FAR, FAR)).sum();
            corner[axis] = match (self.texture.image.dim, filter) {
                (Dim::Cube, Filter::Nearest) => index.clamp(0, self.extent[axis] as i32 - 1),
                _ => index,
            };
        }
        (corner, weights)
    }

    fn filter(&self, filter: Filter) -> Texel {
        let ([x, y, z], [along_x, along_y, along_z]) = self.corner(filter);
        let row = |j, k| blend(along_x, |i| self.texel([x + i, y + j, z + k]));
        blend(along_z, |k| blend(along_y, |j| row(j, k)))
    }

    /// What lies at an index that may be outside the image, after any comparison.
    fn texel(&self, index: [i32; 3]) -> Texel {
        let mut texel = match self.texture.image.dim {
            Dim::Cube => self.cube_texel([index[0], index[1]]),
            _ => self.wrapped(index),
        };
        if let Some(mut reference) = self.lookup.reference {
            if self.texture.image.format.encoding == Encoding::Unorm {
                reference = reference.clamp(0.0, 1.0);
            }
            let order = reference.partial_cmp(&f32::from_bits(texel[0]));
            let less_equal_greater = order.map_or(0b101, |order| 1 << (order as i8 + 1));
            let passes = self.sampler.compare as u8 & less_equal_greater == less_equal_greater;
            texel[0] = f32::from(passes).to_bits();
        }
        texel
    }

    fn load(&self, layer: u32, position: [u32; 3]) -> Texel {
        self.texture.load(TexelAddress {
            position,
            layer,
            level: self.level,
            sample: 0,
        })
    }

    fn wrapped(&self, index: [i32; 3]) -> Texel {
        let mut position = [0; 3];
        for axis in 0..self.texture.axes() {
            match wrap(
                self.sampler.address[axis],
                index[axis],
                self.extent[axis] as i32,
            ) {
                Some(index) => position[axis] = index as u32,
                None => return border(self.texture.image.format, self.sampler.border),
            }
        }
        self.load(self.layer, position)
    }

    fn cube_texel(&self, [x, y]: [i32; 2]) -> Texel {
        let (size, face) = (self.extent[0], self.layer % cube::FACES);
        let [inner_x, inner_y] = [x, y].map(|index| index.clamp(0, size as i32 - 1));
        let own = || self.load(self.layer, [inner_x as u32, inner_y as u32, 0]);
        let beyond = |index| {
            let (neighbour, [x, y]) = cube::over_edge(face, index, size);
            self.load(self.layer - face + neighbour, [x, y, 0])
        };
        match (x == inner_x, y == inner_y) {
            (true, true) => own(),
            (true, false) | (false, true) => beyond([x, y]),
            _ if self.texture.image.format.numeric() != Numeric::Float => own(),
            // Three faces meet at a corner, so the fourth texel is their mean.
            _ => blend(2.0 / 3.0, |step| match step {
                0 => own(),
                _ => blend(0.5, |i| beyond([[x, inner_y], [inner_x, y]][i as usize])),
            }),
        }
    }
}

/// What stands in for a texel of this format beyond a clamping border.
pub fn border(format: Format, colour: Border) -> Texel {
    let one = texel::one(format);
    let colour = match colour {
        Border::TransparentBlack => [0; 4],
        Border::OpaqueBlack => [0, 0, 0, one],
        Border::OpaqueWhite => [one; 4],
    };
    let mut texel = [0, 0, 0, one];
    texel[..format.channels()].copy_from_slice(&colour[..format.channels()]);
    texel
}

/// The texel that an index stands for, or nothing for the border.
#[inline]
fn wrap(mode: AddressMode, index: i32, size: i32) -> Option<i32> {
    let mirror = |index: i32| if index < 0 { !index } else { index };
    match mode {
        _ if (0..size).contains(&index) => Some(index),
        AddressMode::Repeat => Some(index.rem_euclid(size)),
        AddressMode::MirroredRepeat => Some(size - 1 - mirror(index.rem_euclid(2 * size) - size)),
        AddressMode::ClampToEdge => Some(index.clamp(0, size - 1)),
        AddressMode::ClampToBorder => None,
        AddressMode::MirrorClampToEdge => Some(mirror(index).min(size - 1)),
    }
}

#[cfg(test)]
mod tests {
    use ir_core::dispatch::CompareOp;

    use super::*;

    /// 0 1 / 2 3, and a second level that holds 10.
    fn with_texture<T>(use_it: impl Fn(Texture) -> T) -> T {
        let image = Image {
            levels: 2,
            ..Image::plane("r32_sfloat".parse().unwrap(), 2, 2)
        };
        let bytes = [0f32, 1.0, 2.0, 3.0, 10.0].map(f32::to_le_bytes);
        use_it(Texture {
            image: &image,
            bytes: bytes.as_flattened(),
        })
    }

    fn linear() -> Sampler {
        Sampler {
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            mip_filter: Filter::Linear,
            ..Sampler::default()
        }
    }

    fn at(s: f32, t: f32) -> Lookup {
        Lookup {
            position: [s, t, 0.0],
            ..Lookup::default()
        }
    }

    fn red(sampler: Sampler, lookup: Lookup, lod: f32) -> f32 {
        with_texture(|texture| f32::from_bits(texture.sample(&sampler, &lookup, lod.into())[0]))
    }

    #[test]
    fn filters_blend_texels_and_levels() {
        assert_eq!(red(Sampler::default(), at(0.6, 0.4), 0.5), 1.0);
        assert_eq!(red(Sampler::default(), at(0.6, 0.4), 0.6), 10.0);
        assert_eq!(red(linear(), at(0.5, 0.375), 0.0), 1.0);
        assert_eq!(red(linear(), at(0.5, 0.375), 0.25), 3.25);
        let gradients = [[0.5, 0.0, 0.0], [0.0, 2.0, 0.0]];
        assert_eq!(
            with_texture(|texture| texture.lod([0.0; 3], gradients)),
            2.0
        );
    }

    #[test]
    fn address_modes_differ_outside() {
        let row = |mode| [-4, -1, 3, 6].map(|index| wrap(mode, index, 3).unwrap_or(9));
        assert_eq!(row(AddressMode::Repeat), [2, 2, 0, 0]);
        assert_eq!(row(AddressMode::MirroredRepeat), [2, 0, 2, 0]);
        assert_eq!(row(AddressMode::ClampToEdge), [0, 0, 2, 2]);
        assert_eq!(row(AddressMode::ClampToBorder), [9; 4]);
        assert_eq!(row(AddressMode::MirrorClampToEdge), [2, 0, 2, 2]);
    }

    #[test]
    fn depth_is_compared_before_it_is_filtered() {
        let sampler = Sampler {
            compare: CompareOp::LessOrEqual,
            ..linear()
        };
        let lookup = Lookup {
            reference: Some(1.0),
            ..at(0.5, 0.5)
        };
        assert_eq!(red(sampler, lookup, 0.0), 0.75);
    }

    #[test]
    fn a_gather_starts_at_the_bottom_left() {
        let gathered = with_texture(|texture| texture.gather(&linear(), &at(0.5, 0.5), 0, 0));
        assert_eq!(gathered.map(f32::from_bits), [2.0, 3.0, 1.0, 0.0]);
    }

    #[test]
    fn wild_operands_give_some_texel() {
        for wild in [f32::NAN, f32::INFINITY, f32::MIN, 1e12] {
            let lookup = Lookup {
                position: [wild; 3],
                layer: wild,
                offset: [i32::MAX, i32::MIN, 0],
                reference: None,
            };
            assert!((0.0..=10.0).contains(&red(linear(), lookup, wild)));
        }
    }
}
