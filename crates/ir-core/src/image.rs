//! How instructions name images, and which operands they take.

use smallvec::SmallVec;

use crate::keyword::keywords;
use crate::{AccessFlags, AtomicOp, Builder, Function, Imm, Op, Type, Value};

keywords! {
    /// The shape of an image.
    pub enum Dim {
        /// A row of texels.
        D1 = "1d",
        /// A plane.
        D2 = "2d",
        /// A volume.
        D3 = "3d",
        /// Six faces, sampled by direction. Loads and stores see them as layers of a 2D array.
        Cube = "cube",
        /// A texel buffer.
        Buffer = "buffer",
    }
}

impl Dim {
    /// The number of coordinates, less the layer, and so of gradients in each direction.
    pub fn axes(self) -> usize {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 => 2,
            Self::D3 | Self::Cube => 3,
        }
    }
}

bitflags::bitflags! {
    /// An image's variety, and the optional operands that an instruction has.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageFlags: u16 {
        /// The last coordinate picks a layer.
        const ARRAYED = 1 << 0;
        /// Each texel has several samples.
        const MULTISAMPLED = 1 << 1;
        /// Its texels are integers.
        const INTEGER = 1 << 2;
        /// See [`ImageArgs::sampler`].
        const SAMPLER = 1 << 3;
        /// See [`ImageArgs::compare`].
        const COMPARE = 1 << 4;
        /// See [`ImageArgs::bias`].
        const BIAS = 1 << 5;
        /// See [`ImageArgs::lod`].
        const LOD = 1 << 6;
        /// See [`ImageArgs::min_lod`].
        const MIN_LOD = 1 << 7;
        /// See [`ImageArgs::sample`].
        const SAMPLE = 1 << 8;
        /// See [`ImageArgs::data`].
        const DATA = 1 << 9;
        /// See [`ImageArgs::gradients`].
        const GRADIENTS = 1 << 10;
        /// See [`ImageArgs::offset`].
        const OFFSET = 1 << 11;
    }
}

/// The fixed part of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageAccess {
    /// The image's shape.
    pub dim: Dim,
    /// Its variety. [`Builder::image`] sets the flags for operands.
    pub flags: ImageFlags,
    /// What a load or store may assume. Sampled images are read-only.
    pub access: AccessFlags,
    /// The channel that a gather reads.
    pub component: u8,
    /// What an atomic does.
    pub atomic: Option<AtomicOp>,
}

/// The operands of an image instruction. All are 32 bits wide.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImageArgs {
    /// The image's slot.
    pub image: Value,
    /// The slot of a sampler, or of a combined image and sampler.
    pub sampler: Option<Value>,
    /// The depth to compare with.
    pub compare: Option<Value>,
    /// Added to the implicit level of detail.
    pub bias: Option<Value>,
    /// The level: a float with a sampler, and otherwise an integer.
    pub lod: Option<Value>,
    /// The least level of detail.
    pub min_lod: Option<Value>,
    /// The sample of a multisampled texel.
    pub sample: Option<Value>,
    /// Four channels to store, as a tuple, or an atomic's data.
    pub data: Option<Value>,
    /// The derivative of each axis along x, then of each along y.
    pub gradients: SmallVec<[Value; 6]>,
    /// Texels to add on each axis. Only with a sampler.
    pub offset: SmallVec<[Value; 3]>,
    /// Floats with a sampler, and otherwise integers. A sampled layer is not yet rounded.
    pub coordinates: SmallVec<[Value; 4]>,
}

impl ImageArgs {
    /// The optional single operands, in the order in which an instruction lists them.
    fn singles(&mut self) -> [(ImageFlags, &mut Option<Value>); 7] {
        [
            (ImageFlags::SAMPLER, &mut self.sampler),
            (ImageFlags::COMPARE, &mut self.compare),
            (ImageFlags::BIAS, &mut self.bias),
            (ImageFlags::LOD, &mut self.lod),
            (ImageFlags::MIN_LOD, &mut self.min_lod),
            (ImageFlags::SAMPLE, &mut self.sample),
            (ImageFlags::DATA, &mut self.data),
        ]
    }

    /// Names the operands in an instruction's list. Gives nothing if the list is too short.
    pub fn from_list(image: ImageAccess, list: &[Value]) -> Option<Self> {
        let (&slot, mut rest) = list.split_first()?;
        let mut args = Self {
            image: slot,
            ..Self::default()
        };
        for (flag, place) in args.singles() {
            if image.flags.contains(flag) {
                *place = Some(*rest.split_off_first()?);
            }
        }
        let axes_if = |flag| usize::from(image.flags.contains(flag)) * image.dim.axes();
        args.gradients = rest.split_off(..2 * axes_if(ImageFlags::GRADIENTS))?.into();
        args.offset = rest.split_off(..axes_if(ImageFlags::OFFSET))?.into();
        args.coordinates = rest.into();
        Some(args)
    }
}

impl Function {
    /// The fixed part and the operands of an image instruction.
    pub fn image_args(&self, value: Value) -> Option<(ImageAccess, ImageArgs)> {
        let Imm::Image(image) = self[value].imm else {
            return None;
        };
        Some((image, ImageArgs::from_list(image, self.args(value))?))
    }
}

impl Builder {
    /// Builds an image instruction whose result is a `ty`.
    pub fn image(
        &mut self,
        op: Op,
        ty: Type,
        mut image: ImageAccess,
        mut args: ImageArgs,
    ) -> Value {
        let mut list = SmallVec::<[Value; 16]>::from_slice(&[args.image]);
        for (flag, operand) in args.singles() {
            image.flags.set(flag, operand.is_some());
            list.extend(*operand);
        }
        image
            .flags
            .set(ImageFlags::GRADIENTS, !args.gradients.is_empty());
        image.flags.set(ImageFlags::OFFSET, !args.offset.is_empty());
        list.extend(
            args.gradients
                .into_iter()
                .chain(args.offset)
                .chain(args.coordinates),
        );
        self.op_with(op, ty, &list, Imm::Image(image))
    }
}
