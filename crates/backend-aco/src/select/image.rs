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
    pub(super) descriptor: Operands,
    /// The sampler, or the data to store.
    pub(super) second: Operands,
}

impl ImageOp {
    fn effects(&self) -> Effects {
        let (op, kind) = (self.op, self.op.kind());
        let has_derivatives = matches!(kind, Kind::Sample | Kind::Plain)
            && op.has(Flags::SAMPLER)
            && !op.has(Flags::LEVEL | Flags::LEVEL_ZERO | Flags::GRADIENTS);
        match has_derivatives {
            true => Effects::SEES_LANES,
            false => effects(self.access, kind),
        }
    }

    /// A gather gives four texels, all from the one channel that it names.
    fn written_channels(&self) -> u8 {
        match self.op.kind() {
            Kind::Gather => ALL_CHANNELS,
            _ => self.channels,
        }
    }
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

    pub(super) fn image_descriptor(&mut self, slot: Value) -> Operands {
        let descriptor = self.descriptor_dwords(&self.layout.images, slot, 0, 8);
        Operands::from_elem(self.operand(descriptor), 1)
    }

    /// Emits an image instruction, and gives its four channels. Those left out are undefined.
    pub(super) fn emit_image(
        &mut self,
        image: ImageOp,
        addresses: &[Word],
        returns: bool,
    ) -> Words {
        let (kind, written) = (image.op.kind(), image.written_channels());
        let opcode = Opcode::machine(image.op, image.effects()).with(isa::Image {
            dim: image.dim,
            channels: image.channels,
            unnormalized: matches!(kind, Kind::Load(_) | Kind::Store(_) | Kind::Atomic(_)),
            d16: false,
            cache: self.cache(image.access, kind),
        });
        let mut operands = image.descriptor;
        let first_data = operands.len();
        match image.second.is_empty() {
            true => operands.push(Operand::UNDEFINED),
            false => operands.extend(image.second),
        }
        let named = self
            .isa
            .image_address_operands(image.op, addresses.len() as u8);
        let (singles, run) = addresses.split_at(usize::from(named) - 1);
        for words in singles.chunks(1).chain([run]) {
            self.push_run(&mut operands, VGPR, words);
        }

        let mut results = Operands::new();
        let count = if returns { written.count_ones() } else { 0 };
        let words = self.push_new_run(&mut results, VGPR, count as usize);
        if let (Kind::Atomic(_), Some(first)) = (kind, results.first_mut()) {
            *first = first.tied(first_data);
        }
        self.out.push(opcode, &results, &operands);

        let mut channels = Words::from_elem(Word::Undefined, 4);
        for (channel, word) in (0..4)
            .filter(|channel| written >> channel & 1 != 0)
            .zip(words)
        {
            channels[channel] = word;
        }
        channels
    }

    /// Some of the width, height, depth or layers, and levels.
    pub(super) fn query(
        &mut self,
        image: ImageAccess,
        slot: Value,
        level: Word,
        channels: u8,
    ) -> Words {
        let instruction = ImageOp {
            op: Op::image_get_resinfo,
            dim: self.image_dim(image, false),
            channels,
            access: AccessFlags::READ_ONLY,
            descriptor: self.image_descriptor(slot),
            second: Operands::new(),
        };
        self.emit_image(instruction, &[level], true)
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
        // An empty slot has no samples. Any other has its shape in this dword.
        let is_bound = self.binary(true, Ir::UMin, dword.into(), 1.into());
        self.binary(true, Ir::Shl, is_bound, logarithm).word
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
        let instruction = ImageOp {
            op,
            dim: self.image_dim(image, true),
            channels,
            access: image.access,
            descriptor: self.image_descriptor(args.image),
            second,
        };
        Some(self.emit_image(instruction, &addresses, returns))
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
