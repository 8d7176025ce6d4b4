//! Image and texel-buffer instructions.

use ir_core::{Access, AccessFlags, ImageAccess, ImageArgs, ImageFlags, Op as Ir, Space, Value};
use machine_ir::{Effects, Operand};
use smallvec::SmallVec;

use super::emit::Operands;

use super::memory::{self, atomic_kind, data_type};
use super::source::{Selected, Word};
use super::{Selector, Words};
use crate::arguments::{ArgumentLayout, DescriptorTable};
use crate::isa::{self, Dim, Element, Flags, Format, Generation, ImageFields, Kind, Memory, Op};
use crate::machine::{Opcode, VGPR};

/// The dwords of an image instruction's address.
pub(super) type Addresses = SmallVec<[Word; 12]>;

const ALL_CHANNELS: u8 = 0b1111;
/// The channel in which `image_get_resinfo` gives the number of levels.
const LEVELS_CHANNEL: usize = 3;

/// An image instruction, apart from its address.
pub(super) struct ImageOp {
    pub(super) op: Op,
    pub(super) dim: Dim,
    pub(super) channels: u8,
    pub(super) access: AccessFlags,
    pub(super) image: Value,
    /// The sampler, or the data to store.
    pub(super) second: Operands,
}

/// An image is ordered as device memory is.
fn effects(flags: AccessFlags, kind: Kind) -> Effects {
    let access = Access {
        flags,
        ..Access::new(Space::Device, 4)
    };
    memory::effects(
        access,
        !matches!(kind, Kind::Store(_)),
        matches!(kind, Kind::Store(_) | Kind::Atomic(_)),
    )
}

impl Selector<'_> {
    pub(super) fn image(&mut self, value: Value) -> Option<Selected> {
        let (image, args) = self.ir.image_args(value)?;
        let inst = &self.ir[value];
        // An instruction must have some channel, even if nothing reads it.
        let wanted = (self.survey[value].elements & ALL_CHANNELS).max(1);
        let channels = match inst.op {
            Ir::ImageSample | Ir::ImageSampleLod | Ir::ImageGather | Ir::ImageLod => {
                self.sample(inst.op, image, &args, wanted)?
            }
            Ir::ImageSamples => Words::from_elem(self.samples(args.image), 1),
            Ir::ImageSize if image.dim == ir_core::Dim::Buffer => Words::from_elem(
                self.descriptor_dwords(
                    &self.layout.images,
                    args.image,
                    ArgumentLayout::TEXEL_COUNT_DWORD,
                    1,
                ),
                1,
            ),
            Ir::ImageSize => self.image_size(image, &args, wanted),
            Ir::ImageLevels => Words::from_elem(
                self.query(image, args.image, Word::ZERO, 1 << LEVELS_CHANNEL)[LEVELS_CHANNEL],
                1,
            ),
            _ => self.texel_access(value, image, &args, wanted)?,
        };
        Some(if inst.op == Ir::ImageStore {
            Selected::Nothing
        } else {
            self.assemble(inst.ty, &channels[..inst.ty.count()])
        })
    }

    /// Loads `count` dwords of a slot's descriptor, from the dword `first`.
    pub(super) fn descriptor_dwords(
        &mut self,
        table: &DescriptorTable,
        slot: Value,
        first: u32,
        count: u32,
    ) -> Word {
        let offset = self.descriptor_offset(table, slot, self.layout.empty_image);
        let offset = self.plus(offset, 4 * first);
        // Descriptors are wide and cheap to load. This keeps each within its block.
        self.load_argument(offset, count, Effects::SEES_LANES)
    }

    pub(super) fn image_dim(&self, image: ImageAccess, is_storage: bool) -> Dim {
        let has = |flag| image.flags.contains(flag);
        Dim::of(
            self.isa.generation(),
            image.dim,
            has(ImageFlags::ARRAYED),
            has(ImageFlags::MULTISAMPLED),
            is_storage,
        )
    }

    /// Whether a 1D image needs a second coordinate.
    pub(super) fn has_one_row(&self, image: ImageAccess) -> bool {
        image.dim == ir_core::Dim::D1 && self.isa.generation() == Generation::Gfx9
    }

    /// Emits an image instruction, and gives its four channels. Those left out are undefined.
    pub(super) fn emit_image(
        &mut self,
        image: ImageOp,
        addresses: &[Word],
        returns: bool,
    ) -> Words {
        let ImageOp {
            op,
            dim,
            channels,
            access,
            ..
        } = image;
        let kind = op.kind();
        let descriptor = self.descriptor_dwords(&self.layout.images, image.image, 0, 8);
        let mut operands = Operands::from_elem(self.operand(descriptor), 1);
        operands.extend(if image.second.is_empty() {
            Operands::from_elem(Operand::UNDEFINED, 1)
        } else {
            image.second
        });
        let named = self.isa.image_address_operands(op, addresses.len() as u8);
        let (singles, run) = addresses.split_at(usize::from(named) - 1);
        for words in singles.chunks(1).chain([run]) {
            self.push_run(&mut operands, VGPR, words);
        }

        let written = if kind == Kind::Gather {
            ALL_CHANNELS
        } else {
            channels
        };
        let mut results = Operands::new();
        let count = if returns { written.count_ones() } else { 0 };
        let mut words = self
            .push_new_run(&mut results, VGPR, count as usize)
            .into_iter();
        if let (Kind::Atomic(_), Some(first)) = (kind, results.first_mut()) {
            *first = first.tied(1);
        }
        let has_derivatives = matches!(kind, Kind::Sample | Kind::Plain)
            && op.has(Flags::SAMPLER)
            && !op.has(Flags::LEVEL | Flags::LEVEL_ZERO | Flags::GRADIENTS);
        let effects = if has_derivatives {
            Effects::SEES_LANES
        } else {
            effects(access, kind)
        };
        let unnormalized = matches!(kind, Kind::Load(_) | Kind::Store(_) | Kind::Atomic(_));
        let mods = isa::Image {
            dim,
            channels,
            unnormalized,
            d16: false,
            cache: self.cache(access, kind),
        };
        self.out
            .push(Opcode::machine(op, effects).with(mods), &results, &operands);
        (0..4)
            .map(|channel| {
                (written >> channel & 1 != 0)
                    .then(|| words.next())
                    .flatten()
                    .unwrap_or(Word::Undefined)
            })
            .collect()
    }

    /// Some of the width, height, depth or layers, and levels.
    pub(super) fn query(
        &mut self,
        image: ImageAccess,
        slot: Value,
        level: Word,
        channels: u8,
    ) -> Words {
        let (op, dim) = (Op::image_get_resinfo, self.image_dim(image, false));
        self.emit_image(
            ImageOp {
                op,
                dim,
                channels,
                access: AccessFlags::READ_ONLY,
                image: slot,
                second: Operands::new(),
            },
            &[level],
            true,
        )
    }

    fn image_size(&mut self, image: ImageAccess, args: &ImageArgs, wanted: u8) -> Words {
        let level = args.lod.map_or(Word::ZERO, |lod| self.source(lod).word);
        if self.has_one_row(image) {
            let mut sizes = self.query(image, args.image, level, wanted & 1 | (wanted & 2) << 1);
            sizes.remove(1);
            return sizes;
        }
        let mut sizes = self.query(image, args.image, level, wanted);
        if image.dim == ir_core::Dim::Cube && sizes[2] != Word::Undefined {
            // The hardware counts faces. This is exact for any number of them that it can have.
            const SIXTH: u32 = (1u32 << 16).div_ceil(6);
            let scaled = self.valu(Op::v_mul_u32_u24, &[SIXTH.into(), sizes[2].into()]);
            sizes[2] = self.binary(false, Ir::UShr, scaled, 16.into()).word;
        }
        sizes
    }

    fn samples(&mut self, slot: Value) -> Word {
        let field = ImageFields::of(self.isa.generation()).last_level;
        let dword = self.descriptor_dwords(&self.layout.images, slot, field.dword() as u32, 1);
        let logarithm = self.bit_field(true, dword.into(), field.shift(), field.width(), false);
        self.binary(true, Ir::Shl, 1.into(), logarithm).word
    }

    /// A load, a store or an atomic.
    fn texel_access(
        &mut self,
        value: Value,
        image: ImageAccess,
        args: &ImageArgs,
        wanted: u8,
    ) -> Option<Words> {
        let data = args.data.map_or(Words::new(), |data| self.words(data));
        let (kind, returns) = match self.ir[value].op {
            Ir::ImageLoad => (Kind::Load(Element::Texel), true),
            Ir::ImageStore => (Kind::Store(Element::Texel), false),
            _ => (
                Kind::Atomic(atomic_kind(image.atomic?)),
                self.survey[value].uses > 0,
            ),
        };
        let mut addresses: Addresses = args
            .coordinates
            .iter()
            .map(|&it| self.source(it).word)
            .collect();
        let mut second = Operands::new();
        self.push_run(&mut second, VGPR, &data);
        let channels = if data.is_empty() {
            wanted
        } else {
            (1 << data.len()) - 1
        };
        if image.dim == ir_core::Dim::Buffer {
            let count = if returns {
                8 - channels.leading_zeros() as u8
            } else {
                0
            };
            return self.texel_buffer(kind, image.access, args.image, addresses[0], second, count);
        }
        if self.has_one_row(image) {
            addresses.insert(1, Word::ZERO);
        }
        let level = args
            .lod
            .filter(|&lod| self.constant(lod) != Some(0) && args.sample.is_none());
        addresses.extend(args.sample.or(level).map(|it| self.source(it).word));
        let is_wanted = |op: &Op| {
            op.kind() == kind && op.has(Flags::LEVEL) == level.is_some() && self.isa.has(*op)
        };
        let op = Op::of_format(Format::Image)
            .iter()
            .copied()
            .find(is_wanted)?;
        let dim = self.image_dim(image, true);
        Some(self.emit_image(
            ImageOp {
                op,
                dim,
                channels,
                access: image.access,
                image: args.image,
                second,
            },
            &addresses,
            returns,
        ))
    }

    /// `count` is how many dwords it returns.
    fn texel_buffer(
        &mut self,
        kind: Kind,
        access: AccessFlags,
        slot: Value,
        index: Word,
        data: Operands,
        count: u8,
    ) -> Option<Words> {
        let (kind, dwords) = match kind {
            Kind::Load(_) => (Kind::Load(Element::Texels(count)), count),
            Kind::Store(_) => (Kind::Store(Element::Texels(4)), 4),
            _ => (kind, 1),
        };
        let op = Op::memory(Format::Buffer, kind, data_type(dwords.into()), true)
            .filter(|&op| self.isa.has(op))?;
        let descriptor = self.descriptor_dwords(&self.layout.images, slot, 0, 4);
        let mut operands = Operands::from_elem(self.operand(descriptor), 1);
        self.push_run(&mut operands, VGPR, &[index]);
        operands.push(Operand::UNDEFINED);
        let mut results = Operands::new();
        let mut words = self.push_new_run(&mut results, VGPR, count.into());
        if let (Kind::Atomic(_), Some(first)) = (kind, results.first_mut()) {
            *first = first.tied(operands.len());
        }
        operands.extend(data);
        let memory = Memory {
            idxen: true,
            cache: self.cache(access, kind),
            ..Memory::default()
        };
        self.out.push(
            Opcode::machine(op, effects(access, kind)).with(memory),
            &results,
            &operands,
        );
        words.resize(4, Word::Undefined);
        Some(words)
    }
}
