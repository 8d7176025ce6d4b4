//! Memory instructions: scalar loads, LDS, buffers, and flat, global and scratch accesses.

mod address;
mod atomic;
mod buffer;
mod image;
mod scalar;
mod texel_buffer;
mod transfer;

use backend_aco::isa::{Counter, Element, Format, Generation, Inst, Isa, Kind, Operand};

use self::address::{Addressing, LaneAddress, Place};
use self::transfer::pair_stride;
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
