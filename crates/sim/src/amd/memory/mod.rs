//! Memory instructions: scalar loads, LDS, buffers, and flat, global and scratch accesses.

mod address;
mod atomic;
mod buffer;
mod image;
mod texel_buffer;

use backend_aco::isa::{
    Atomic, Counter, Element, Format, Generation, Inst, Isa, Kind, Op, Operand,
};

use self::address::{Addressing, LaneAddress, Place};
use self::buffer::BufferDescriptor;
use super::alu::merge_half;
use super::bits::{ones, sign_extend, split};
use super::coherence::{History, Path, Write};
use super::counters::{Event, Queue, Space};
use super::error::Fault;
use super::program::Step;
use super::settings::Settings;
use super::wave::Wave;
use crate::device::{DeviceMemory, MemoryFault, unwritten};

/// Rough latencies in cycles, for the estimate of stalls.
const SCALAR_LATENCY: u64 = 60;
pub(super) const LDS_LATENCY: u64 = 40;
const VECTOR_LATENCY: u64 = 320;

/// LDS is handed out in multiples of this many bytes.
const LDS_GRANULE: u32 = 512;

pub(super) struct Memory<'a> {
    pub device: &'a mut DeviceMemory,
    lds: Vec<u8>,
    unwritten_lds: Vec<u8>,
    history: History,
    /// gfx1010 splits misaligned LDS accesses wrongly in WGP mode; gfx8 has none at all.
    lds_alignment: LdsAlignment,
    /// What gfx8's `flat_scratch` counts from.
    pub hidden_scratch_base: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum LdsAlignment {
    Natural,
    NaturalAboveDword,
    Any,
}

/// How one value moves between a register and memory.
#[derive(Clone, Copy)]
struct Transfer {
    bytes: usize,
    is_signed: bool,
    /// Whether it is in the high half of the register, if it takes only one half.
    half: Option<bool>,
}

impl Transfer {
    fn of(element: Element) -> Self {
        use Element::*;
        Self {
            bytes: match element {
                U8 | I8 | LowU8 | LowI8 | HighU8 | HighI8 => 1,
                U16 | I16 | LowU16 | HighU16 => 2,
                _ => 4,
            },
            is_signed: matches!(element, I8 | I16 | LowI8 | HighI8),
            half: match element {
                LowU8 | LowI8 | LowU16 => Some(false),
                HighU8 | HighI8 | HighU16 => Some(true),
                _ => None,
            },
        }
    }

    #[inline]
    fn into_register(self, old: u32, loaded: u64) -> u32 {
        let value = if self.is_signed {
            sign_extend(loaded, 8 * self.bytes as u32) as u64
        } else {
            loaded
        };
        self.half
            .map_or(value as u32, |is_high| merge_half(old, value, is_high))
    }
}

/// One vector instruction's way to memory, and what it has met there.
struct Access {
    addressing: Addressing,
    path: Path,
    write: Write,
    lds_limit: u32,
    reached_lds: bool,
    reached_device: bool,
    reached_scratch: bool,
}

#[inline]
fn from_bytes(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(dword) => u32::from_le_bytes(dword).into(),
        Err(_) => bytes
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u64::from(byte)),
    }
}

impl<'a> Memory<'a> {
    pub(super) fn new(
        device: &'a mut DeviceMemory,
        isa: Isa,
        settings: &Settings,
        lds_bytes: u32,
    ) -> Self {
        let lds = unwritten(lds_bytes.next_multiple_of(LDS_GRANULE) as usize);
        Self {
            device,
            history: History::new(lds.len(), settings.wgp_mode),
            unwritten_lds: lds.clone(),
            lds,
            lds_alignment: match isa.generation() {
                Generation::Gfx8 => LdsAlignment::Natural,
                Generation::Gfx10 if settings.wgp_mode => LdsAlignment::NaturalAboveDword,
                _ => LdsAlignment::Any,
            },
            hidden_scratch_base: 0,
        }
    }

    pub(super) fn start_workgroup(&mut self, first_wave: u32) {
        self.lds.copy_from_slice(&self.unwritten_lds);
        self.history.first_wave = first_wave;
    }

    pub(super) fn scalar_load(&mut self, step: &Step, wave: &mut Wave) -> Result<(), Fault> {
        let (inst, generation) = (&step.inst, wave.isa.generation());
        let Kind::Load(element) = inst.op.kind() else {
            return Err(Fault::Unsupported("this instruction"));
        };
        let (transfer, modifiers) = (Transfer::of(element), inst.mods.memory());
        let path = Path::of(inst, generation);
        let is_buffer = inst.src_span(0, wave.isa.wave).dwords == 4;
        let buffer =
            is_buffer.then(|| BufferDescriptor::for_scalars(wave.scalars(inst.src[0]), generation));
        if is_buffer && modifiers.offset < 0 {
            return Err(Fault::invalid(
                "a scalar buffer load takes no negative offset",
            ));
        }
        // The hardware drops the low bits of an address rather than split an access.
        let aligned = |address: u64| address & !(transfer.bytes as u64 - 1);
        let offset =
            u64::from(wave.scalar(inst.src[1])).wrapping_add_signed(modifiers.offset.into());
        let mut values = [0; 16];
        let values = &mut values[..inst.dst_span(0, wave.isa.wave).dwords.into()];
        for (value, skip) in values.iter_mut().zip((0..).step_by(4)) {
            let address = match buffer {
                Some(buffer) => buffer.address(0, 0, aligned(offset + skip), 0, transfer.bytes),
                None => Some(
                    wave.scalar64(inst.src[0])
                        .wrapping_add(offset)
                        .wrapping_add(skip),
                ),
            };
            if let Some(address) = address.map(aligned) {
                *value = transfer
                    .into_register(0, from_bytes(self.device.read(address, transfer.bytes)?));
                self.history.load(wave, address, transfer.bytes, path)?;
            }
        }
        wave.set_scalars(inst.dst[0], values);
        let event = event(step, wave, Queue::Unordered, SCALAR_LATENCY, None);
        wave.counters.issue(Counter::Scalar, event);
        Ok(())
    }

    pub(super) fn vector_access(&mut self, step: &Step, wave: &mut Wave) -> Result<(), Fault> {
        let (inst, kind) = (&step.inst, step.inst.op.kind());
        let (generation, modifiers) = (wave.isa.generation(), inst.mods.memory());
        let is_atomic = matches!(kind, Kind::Atomic(_));
        let is_pair = matches!(kind, Kind::Load(element) | Kind::Store(element) if pair_stride(element).is_some());
        let bound = if generation == Generation::Gfx8 {
            wave.scalar(Operand::M0)
        } else {
            u32::MAX
        };
        let mut access = Access {
            addressing: Addressing::new(
                inst,
                wave,
                if is_pair { 0 } else { modifiers.offset },
                self.hidden_scratch_base,
            )?,
            path: Path::of(inst, generation),
            write: Write::next(wave, is_atomic),
            lds_limit: bound.min(self.lds.len() as u32),
            reached_lds: step.format == Format::Ds,
            reached_device: false,
            reached_scratch: false,
        };
        match kind {
            Kind::Load(Element::Texels(channels)) | Kind::Store(Element::Texels(channels)) => {
                self.transfer_texels(inst, wave, &mut access, channels)?;
            }
            Kind::Load(element) | Kind::Store(element) => {
                self.transfer(inst, wave, &mut access, element)?
            }
            Kind::Atomic(op) => self.atomic(inst, wave, &mut access, op)?,
            _ => return Err(Fault::Unsupported("this instruction")),
        }
        access.issue(step, wave);
        Ok(())
    }

    fn transfer(
        &mut self,
        inst: &Inst,
        wave: &mut Wave,
        access: &mut Access,
        element: Element,
    ) -> Result<(), Fault> {
        let is_load = matches!(inst.op.kind(), Kind::Load(_));
        let (transfer, data) = (Transfer::of(element), data_operand(inst));
        let span = if is_load {
            inst.dst_span(0, wave.isa.wave)
        } else {
            inst.src_span(data, wave.isa.wave)
        };
        // Each run of registers, with how far past the address it lies.
        let mut runs = [(span.first, 0); 2];
        let (mut run_count, mut dwords) = (1, u16::from(span.dwords));
        if let Some(stride) = pair_stride(element) {
            (run_count, dwords) = (2, if is_load { dwords / 2 } else { dwords });
            runs[1].0 = if is_load {
                span.first.offset(dwords)
            } else {
                inst.src[2]
            };
            for (run, count) in runs.iter_mut().zip(inst.mods.memory().offset.to_le_bytes()) {
                run.1 = u32::from(count) * stride * 4 * u32::from(dwords);
            }
        }
        for lane in ones(wave.exec()) {
            let address = access.addressing.of_lane(wave, lane);
            for &(first, skip) in &runs[..run_count] {
                for dword in 0..dwords {
                    let (register, skip) = (first.offset(dword), skip + 4 * u32::from(dword));
                    let place = access.place(wave, address, skip, transfer.bytes);
                    if let (Place::Lds(at), 0) = (place, dword) {
                        self.check_lds_alignment(
                            lane,
                            at,
                            transfer.bytes as u32 * u32::from(dwords),
                        )?;
                    }
                    let old = wave.vgpr(register)[lane];
                    if is_load {
                        let loaded = self.load(wave, access, lane, place, transfer.bytes)?;
                        wave.vgpr_mut(register)[lane] = transfer.into_register(old, loaded);
                    } else {
                        let value = if transfer.half == Some(true) {
                            old >> 16
                        } else {
                            old
                        };
                        self.store(wave, access, lane, place, transfer.bytes, value.into())?;
                    }
                }
            }
        }
        Ok(())
    }

    fn check_lds_alignment(&self, lane: usize, address: u32, bytes: u32) -> Result<(), Fault> {
        match self.lds_alignment {
            LdsAlignment::Any => Ok(()),
            LdsAlignment::NaturalAboveDword if bytes <= 4 => Ok(()),
            _ => check_alignment(lane, address.into(), bytes.next_power_of_two()),
        }
    }

    fn atomic(
        &mut self,
        inst: &Inst,
        wave: &mut Wave,
        access: &mut Access,
        op: Atomic,
    ) -> Result<(), Fault> {
        let data = inst.src_span(data_operand(inst), wave.isa.wave);
        let is_joined = op == Atomic::CompareSwap && inst.op.format() != Format::Ds;
        let dwords = u16::from(if is_joined {
            data.dwords / 2
        } else {
            data.dwords
        });
        let (value, expected) = match inst.op {
            Op::ds_cmpst_b32 | Op::ds_cmpst_rtn_b32 | Op::ds_cmpst_b64 | Op::ds_cmpst_rtn_b64 => {
                (inst.src[2], inst.src[1])
            }
            _ if is_joined => (data.first, data.first.offset(dwords)),
            _ if op == Atomic::CompareSwap => (inst.src[1], inst.src[2]),
            _ => (data.first, data.first),
        };
        let size = 4 * usize::from(dwords);
        for lane in ones(wave.exec()) {
            let place = access.place(wave, access.addressing.of_lane(wave, lane), 0, size);
            match place {
                Place::Device(address) => check_alignment(lane, address, size as u32)?,
                Place::Lds(address) => check_alignment(lane, address.into(), size as u32)?,
                Place::Scratch(_) => return Err(Fault::invalid("scratch memory has no atomics")),
                Place::Nowhere => {}
            }
            let [value, expected] = [value, expected].map(|first| {
                if dwords == 2 {
                    wave.lane64(first, lane)
                } else {
                    wave.vgpr(first)[lane].into()
                }
            });
            let old = self.load(wave, access, lane, place, size)?;
            self.store(
                wave,
                access,
                lane,
                place,
                size,
                atomic::update(op, size, old, value, expected),
            )?;
            if inst.dst[0].is_vgpr() {
                for (dword, word) in (0..dwords).zip(split(old)) {
                    wave.vgpr_mut(inst.dst[0].offset(dword))[lane] = word;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn load(
        &self,
        wave: &mut Wave,
        access: &Access,
        lane: usize,
        place: Place,
        size: usize,
    ) -> Result<u64, Fault> {
        let in_lane = |fault: MemoryFault| Fault::VectorMemory { lane, fault };
        Ok(match place {
            Place::Device(address) => {
                self.history.load(wave, address, size, access.path)?;
                from_bytes(self.device.read(address, size).map_err(in_lane)?)
            }
            Place::Scratch(address) => {
                let mut value = 0;
                for (address, first, count) in scratch_pieces(wave, address, size)? {
                    value |= from_bytes(self.device.read(address, count).map_err(in_lane)?)
                        << (8 * first);
                }
                value
            }
            Place::Lds(address) if access.fits_lds(address, size) => {
                self.history.load_lds(wave, address, size)?;
                from_bytes(&self.lds[address as usize..][..size])
            }
            Place::Lds(_) | Place::Nowhere => 0,
        })
    }

    #[inline]
    fn store(
        &mut self,
        wave: &Wave,
        access: &Access,
        lane: usize,
        place: Place,
        size: usize,
        value: u64,
    ) -> Result<(), Fault> {
        let in_lane = |fault: MemoryFault| Fault::VectorMemory { lane, fault };
        let bytes = &value.to_le_bytes()[..size];
        match place {
            Place::Device(address) => {
                self.device.write(address, bytes).map_err(in_lane)?;
                self.history.store(address, size, access.write);
            }
            Place::Scratch(address) => {
                for (address, first, count) in scratch_pieces(wave, address, size)? {
                    self.device
                        .write(address, &bytes[first..][..count])
                        .map_err(in_lane)?;
                }
            }
            Place::Lds(address) if access.fits_lds(address, size) => {
                self.lds[address as usize..][..size].copy_from_slice(bytes);
                self.history.store_lds(address, size, access.write);
            }
            // The hardware would drop the write, which no correct shader wants.
            Place::Lds(address) => {
                return Err(Fault::LdsLimit {
                    lane,
                    address,
                    limit: access.lds_limit,
                });
            }
            Place::Nowhere => {}
        }
        Ok(())
    }
}

/// For a two-address LDS instruction, how many elements each of its offsets counts.
fn pair_stride(element: Element) -> Option<u32> {
    match element {
        Element::Pair => Some(1),
        Element::Pair64 => Some(64),
        _ => None,
    }
}

fn data_operand(inst: &Inst) -> usize {
    match inst.op.format() {
        Format::Ds => 1,
        Format::Buffer => 3,
        _ => 2,
    }
}

fn check_alignment(lane: usize, address: u64, alignment: u32) -> Result<(), Fault> {
    if address.is_multiple_of(alignment.into()) {
        Ok(())
    } else {
        Err(Fault::Misaligned {
            lane,
            address,
            alignment,
        })
    }
}

/// Splits a scratch access where it crosses a dword. Each piece has its address, its first byte
/// within the value, and its size.
#[inline]
fn scratch_pieces(
    wave: &Wave,
    address: u64,
    size: usize,
) -> Result<impl Iterator<Item = (u64, usize, usize)> + use<>, Fault> {
    if !wave.scratch.contains(&address) {
        let (offset, bytes) = (
            address.wrapping_sub(wave.scratch.start) as i64,
            wave.scratch.end - wave.scratch.start,
        );
        return Err(Fault::ScratchLimit { offset, bytes });
    }
    let in_first = size.min(4 - address as usize % 4);
    let next = (address & !3) + 4 * wave.lanes() as u64;
    Ok([(address, 0, in_first), (next, in_first, size - in_first)]
        .into_iter()
        .filter(|piece| piece.2 > 0))
}

impl Access {
    #[inline]
    fn place(&mut self, wave: &Wave, address: LaneAddress, skip: u32, size: usize) -> Place {
        let place = self.addressing.place(wave, address, skip, size);
        match place {
            Place::Lds(_) => self.reached_lds = true,
            Place::Scratch(_) => self.reached_scratch = true,
            Place::Device(_) | Place::Nowhere => self.reached_device = true,
        }
        place
    }

    fn fits_lds(&self, address: u32, size: usize) -> bool {
        address as usize + size <= self.lds_limit as usize
    }

    fn issue(&self, step: &Step, wave: &mut Wave) {
        let stores = !matches!(step.inst.op.kind(), Kind::Load(_));
        wave.knowledge.stores += u32::from(stores);
        let number = wave.knowledge.stores;
        if stores && self.addressing.is_for_ring() {
            wave.last_ring_store = number;
        }
        if self.reached_lds {
            issue_lds(step, wave, stores.then_some((Space::Lds, number)));
        }
        if step.format != Format::Ds {
            let space = if self.reached_scratch && !self.reached_device {
                Space::Scratch
            } else {
                Space::Device
            };
            let queue = if self.reached_lds {
                Queue::Unordered
            } else {
                Queue::Memory
            };
            let counter = if step.inst.dst[0].is_some() {
                Counter::Load
            } else {
                Counter::Store
            };
            let event = event(
                step,
                wave,
                queue,
                VECTOR_LATENCY,
                stores.then_some((space, number)),
            );
            wave.counters.issue(counter, event);
        }
    }
}

/// Counts an instruction that goes through LDS.
pub(super) fn issue_lds(step: &Step, wave: &mut Wave, store: Option<(Space, u32)>) {
    let queue = if step.format == Format::Ds {
        Queue::Lds
    } else {
        Queue::Unordered
    };
    let event = event(step, wave, queue, LDS_LATENCY, store);
    wave.counters.issue(Counter::Shared, event);
}

/// The event of an instruction that issues now.
pub(super) fn event(
    step: &Step,
    wave: &Wave,
    queue: Queue,
    latency: u64,
    store: Option<(Space, u32)>,
) -> Event {
    Event {
        queue,
        registers: step.writes,
        only_reads: false,
        lanes: wave.exec(),
        offset: wave.pc,
        store,
        ready: wave.counters.cycle + latency,
    }
}
