//! Where each lane of a memory instruction goes.

use backend_aco::isa::{Format, Generation, Inst, Operand};

use super::buffer::BufferDescriptor;
use crate::amd::bits::{join, split};
use crate::amd::error::Fault;
use crate::amd::wave::{PRIVATE_APERTURE, SHARED_APERTURE, Wave};

/// The place of up to one dword, or of an atomic's operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Device(u64),
    /// An address in device memory from which the next dword is a whole wave's dwords away.
    Scratch(u64),
    Lds(u32),
    /// Outside a buffer: reads give zero and writes are dropped.
    Nowhere,
}

/// The part of an instruction's addressing that its lanes share.
pub(super) struct Addressing {
    address: Operand,
    /// Added to each lane's address.
    offset: i64,
    kind: Base,
}

enum Base {
    Lds,
    Buffer {
        descriptor: BufferDescriptor,
        scalar_offset: u32,
        has_index: bool,
        has_offset: bool,
    },
    /// With the scalar base, if there is one.
    Global(Option<u64>),
    /// These two with the address of the wave's scratch, as the kernel has set it up.
    Flat(u64),
    Scratch(u64),
}

/// A lane's address, read before the instruction overwrites any register.
#[derive(Clone, Copy)]
pub(super) struct LaneAddress {
    lane: usize,
    index: u32,
    offset: u64,
}

impl Addressing {
    /// `hidden_scratch_base` is what gfx8's `flat_scratch` counts from.
    pub(super) fn new(
        inst: &Inst,
        wave: &Wave,
        offset: i32,
        hidden_scratch_base: u64,
    ) -> Result<Self, Fault> {
        let (format, generation, modifiers) =
            (inst.op.format(), wave.isa.generation(), inst.mods.memory());
        let flat_scratch = || match generation {
            Generation::Gfx8 => {
                hidden_scratch_base + (wave.scalar64(Operand::FLAT_SCRATCH) >> 32 << 8)
            }
            Generation::Gfx9 => wave.scalar64(Operand::FLAT_SCRATCH),
            _ => wave.flat_scratch,
        };
        let mut addressing = Self {
            address: inst.src[0],
            offset: offset.into(),
            kind: Base::Lds,
        };
        addressing.kind = match format {
            Format::Buffer => {
                addressing.address = inst.src[1];
                Base::Buffer {
                    descriptor: BufferDescriptor::for_vectors(
                        wave.scalars(inst.src[0]),
                        generation,
                        modifiers.idxen,
                    )?,
                    scalar_offset: wave.scalar(inst.src[2]),
                    has_index: modifiers.idxen,
                    has_offset: modifiers.offen,
                }
            }
            Format::Global => Base::Global(
                inst.src[1]
                    .is_scalar_register()
                    .then(|| wave.scalar64(inst.src[1])),
            ),
            Format::Flat if generation == Generation::Gfx10 && offset != 0 => {
                return Err(Fault::Hazard(
                    "FlatSegmentOffset: a flat access takes no offset",
                ));
            }
            Format::Flat if generation < Generation::Gfx12 && offset < 0 => {
                return Err(Fault::invalid("a flat access takes no negative offset"));
            }
            Format::Flat => Base::Flat(flat_scratch()),
            Format::Scratch => {
                check_scratch_offsets(inst, wave)?;
                addressing.offset += i64::from(wave.scalar(inst.src[1]) as i32);
                Base::Scratch(flat_scratch())
            }
            _ => Base::Lds,
        };
        Ok(addressing)
    }

    pub(super) fn is_for_ring(&self) -> bool {
        matches!(self.kind, Base::Buffer { descriptor, .. } if descriptor.is_for_ring())
    }

    #[inline]
    pub(super) fn of_lane(&self, wave: &Wave, lane: usize) -> LaneAddress {
        let word = |at: u16| wave.lane(self.address.offset(at), lane);
        let wrapping = |base: u32| u64::from(base.wrapping_add(self.offset as u32));
        let (index, offset) = match self.kind {
            Base::Lds | Base::Scratch(_) => (0, wrapping(word(0))),
            Base::Buffer {
                descriptor,
                has_index,
                has_offset,
                ..
            } => {
                let index = if has_index { word(0) } else { 0 };
                let base = if has_offset {
                    word(has_index.into())
                } else {
                    0
                };
                match descriptor.wraps_offsets() {
                    true => (index, wrapping(base)),
                    false => (index, u64::from(base).wrapping_add_signed(self.offset)),
                }
            }
            Base::Global(Some(base)) => (
                0,
                base.wrapping_add(word(0).into())
                    .wrapping_add_signed(self.offset),
            ),
            Base::Global(None) | Base::Flat(_) => {
                (0, join(word(0), word(1)).wrapping_add_signed(self.offset))
            }
        };
        LaneAddress {
            lane,
            index,
            offset,
        }
    }

    /// The place of `size` bytes that lie `skip` bytes past a lane's address.
    #[inline]
    pub(super) fn place(&self, wave: &Wave, address: LaneAddress, skip: u32, size: usize) -> Place {
        let LaneAddress {
            lane,
            index,
            offset,
        } = address;
        let offset = offset.wrapping_add(skip.into());
        let [low, high] = split(offset);
        let scratch = |base: u64| {
            let dword = u64::from(low / 4) * wave.lanes() as u64 + lane as u64;
            Place::Scratch(base.wrapping_add(4 * dword + u64::from(low % 4)))
        };
        match &self.kind {
            Base::Lds => Place::Lds(low),
            Base::Buffer {
                descriptor,
                scalar_offset,
                ..
            } => match descriptor.address(lane, index, offset, *scalar_offset, size) {
                Some(address) if descriptor.is_for_scratch() => Place::Scratch(address),
                Some(address) => Place::Device(address),
                None => Place::Nowhere,
            },
            Base::Scratch(base) => scratch(*base),
            Base::Flat(base) if high == PRIVATE_APERTURE => scratch(*base),
            Base::Flat(_) if high == SHARED_APERTURE => Place::Lds(low),
            Base::Flat(_) | Base::Global(_) => Place::Device(offset),
        }
    }
}

/// The errata that LLVM's `AMDGPU.td` lists for scratch instructions.
fn check_scratch_offsets(inst: &Inst, wave: &Wave) -> Result<(), Fault> {
    let (vector, scalar, offset) = (inst.src[0], inst.src[1], inst.mods.memory().offset);
    let any_lane = |holds: &dyn Fn(u32) -> bool| {
        vector.is_vgpr()
            && crate::amd::bits::ones(wave.exec()).any(|lane| holds(wave.vgpr(vector)[lane]))
    };
    let rest = wave.scalar(scalar).wrapping_add_signed(offset);
    let hazard = match wave.isa.generation() {
        Generation::Gfx12 => return Ok(()),
        Generation::Gfx9 if offset < 0 && scalar.is_some() => {
            "NegativeScratchOffset: the offset is negative"
        }
        Generation::Gfx10 if offset < 0 && offset % 4 != 0 && vector.is_some() => {
            "NegativeUnalignedScratchOffset: the offset is negative and unaligned"
        }
        Generation::Gfx11
            if scalar.is_scalar_register() && any_lane(&|address| address % 4 + rest % 4 > 3) =>
        {
            "ScratchSVSSwizzle: the two parts of the address carry out of their low two bits"
        }
        _ if any_lane(&|address| (address as i32) < 0) => {
            "before gfx12, a scratch address may not be negative"
        }
        _ => return Ok(()),
    };
    Err(Fault::Hazard(hazard))
}
