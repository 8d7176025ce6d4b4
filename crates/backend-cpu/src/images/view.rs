//! Where an image's texels are in its buffer range.

use ir_core::dispatch::Image;
use ir_core::{Access, AccessFlags, Builder, Dim, ImageArgs, Space, Value, build};

use super::{Texel, look_up, texels};

/// An image in a slot.
pub(super) struct View {
    pub(super) slot: Value,
    pub(super) image: Image,
    pub(super) access: Access,
}

/// An offset, which means nothing unless the texel is inside the image.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) offset: Value,
    pub(super) inside: Value,
}

impl Place {
    /// This place, moved along another axis.
    pub(super) fn plus(self, b: &mut Builder, step: Self) -> Self {
        Self {
            offset: b.iadd(self.offset, step.offset),
            inside: b.and(self.inside, step.inside),
        }
    }
}

/// One mip level.
pub(super) struct Level {
    pub(super) start: Value,
    pub(super) extent: [Value; 3],
    /// The bytes from one column, row, slice and layer to the next.
    pub(super) strides: [Value; 4],
}

impl View {
    pub(super) fn new(slot: Value, image: Image, flags: AccessFlags) -> Self {
        let access = Access::new(Space::Buffer, image.format.bytes().min(4) as u32);
        let access = Access { flags, ..access };
        Self {
            slot,
            image,
            access,
        }
    }

    pub(super) fn extent_at(&self, b: &mut Builder, level: Value) -> [Value; 3] {
        self.image
            .extent
            .map(|size| build!(b, (umax (ushr (u32 size) level) 1)))
    }

    /// `level` must be one that the image has.
    pub(super) fn level(&self, b: &mut Builder, level: Value) -> Level {
        let image = &self.image;
        let start = |level| image.level_start(level) as u32;
        let extent = self.extent_at(b, level);
        let mut strides = [b.u32(image.format.bytes() as u32 * image.samples); 4];
        for axis in 0..3 {
            strides[axis + 1] = b.imul(strides[axis], extent[axis]);
        }
        let start = match b.as_constant(level) {
            Some(level) => b.u32(start(level as u32)),
            None => look_up(b, (0..image.levels).map(start), level),
        };
        Level {
            start,
            extent,
            strides,
        }
    }

    /// The texel that an op without a sampler names.
    pub(super) fn locate(&self, b: &mut Builder, dim: Dim, args: &ImageArgs) -> Place {
        let (image, zero) = (&self.image, b.u32(0));
        let [x, y, z] = [0, 1, 2].map(|axis| args.coordinates.get(axis).copied().unwrap_or(zero));
        let [x, y, z, layer] = match dim {
            Dim::D1 | Dim::Buffer => [x, zero, zero, y],
            Dim::D2 | Dim::Cube => [x, y, zero, z],
            Dim::D3 => [x, y, z, zero],
        };
        let wanted = args.lod.unwrap_or(zero);
        let nearest = b.umin(wanted, image.levels - 1);
        let Level {
            start,
            extent,
            strides,
        } = self.level(b, nearest);
        let [layers, samples, bytes] =
            [image.layers, image.samples, image.format.bytes() as u32].map(|count| b.u32(count));
        let axes = [
            (layer, layers, strides[3]),
            (z, extent[2], strides[2]),
            (y, extent[1], strides[1]),
            (x, extent[0], strides[0]),
            (args.sample.unwrap_or(zero), samples, bytes),
        ];
        let first = Place {
            offset: start,
            inside: b.ult(wanted, image.levels),
        };
        axes.into_iter()
            .fold(first, |place, (index, size, stride)| {
                let (offset, inside) = (b.imul(index, stride), b.ult(index, size));
                place.plus(b, Place { offset, inside })
            })
    }

    pub(super) fn load(&self, b: &mut Builder, offset: Value) -> Texel {
        let format = self.image.format;
        let stored = b.load(texels::stored_type(format), self.access, self.slot, offset);
        texels::decode(b, format, stored)
    }
}
