//! Loads, stores and atomics on device memory, threadgroup memory and the stack.

use backend_agx::isa::{AtomicOp, COHERENT, Format, Kind, LANES, Modifier, Opcode, Operand, Size};
use backend_agx::limits::RESERVED_STACK_WORDS;

use super::Fault;
use super::registers::{Lanes, lanes_in};
use super::simd_group::Step;
use super::stale::stack_halves;
use crate::device::{MemoryFault, garbage};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Device,
    Threadgroup,
    Stack,
}

/// Where an instruction's first element is, in each lane.
struct Target {
    space: Space,
    addresses: Lanes<u64>,
    element_bytes: usize,
}

/// Memory that nothing has written yet.
pub(super) fn garbage_bytes(count: usize) -> Vec<u8> {
    let words = (0..count.div_ceil(4) as u32).map(garbage);
    words.flat_map(u32::to_le_bytes).take(count).collect()
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
}

impl Step<'_, '_> {
    /// `address` is the base and the index, or the index alone for the stack.
    fn target(&self, address: &[Operand]) -> Result<Target, Fault> {
        use Opcode::*;
        let opcode = self.instruction.opcode();
        let element_bytes = match Format::from_bits(self.get(Modifier::Format)) {
            _ if matches!(opcode, Atomic | LocalAtomic) => 4,
            Some(Format::I8) => 1,
            Some(Format::I16) => 2,
            Some(Format::I32) => 4,
            _ => return Err(Fault::Unestablished),
        };
        let (base, shift) = (self.read_wide(address[0], false), self.get(Modifier::Shift));
        let (space, addresses) = match opcode {
            Load | Store | Atomic if shift <= 2 => {
                // An immediate index is sign-extended whatever the instruction says.
                let index = self.read_wide(address[1], address[1].kind == Kind::Immediate);
                let scale = element_bytes << shift;
                (
                    Space::Device,
                    std::array::from_fn(|i| base[i].wrapping_add(index[i] * scale)),
                )
            }
            LocalLoad | LocalStore | LocalAtomic
                if address[1] == Operand::new(Kind::SignedImmediate, 0, Size::Half) =>
            {
                (Space::Threadgroup, base)
            }
            StackLoad | StackStore if shift == 0 => (Space::Stack, base),
            _ => return Err(Fault::Unestablished),
        };
        Ok(Target {
            space,
            addresses: addresses.map(|address| (address & -element_bytes) as u64),
            element_bytes: element_bytes as usize,
        })
    }

    /// The storage of one element in threadgroup memory or a lane's stack.
    fn local_bytes(
        &mut self,
        target: &Target,
        lane: usize,
        offset: u64,
    ) -> Result<&mut [u8], Fault> {
        let (space, bytes) = match target.space {
            Space::Threadgroup => (
                "threadgroup memory",
                &mut self.workgroup.threadgroup_memory[..],
            ),
            _ => {
                let size = self.group.stacks.len() / LANES;
                let usable = size.saturating_sub(4 * RESERVED_STACK_WORDS as usize);
                ("the stack", &mut self.group.stacks[lane * size..][..usable])
            }
        };
        let size = bytes.len();
        let element = bytes
            .get_mut(offset as usize..)
            .and_then(|rest| rest.get_mut(..target.element_bytes));
        element.ok_or(Fault::OutOfRange {
            space,
            offset,
            size,
        })
    }

    fn writable(&mut self, target: &Target, lane: usize, address: u64) -> Result<&mut [u8], Fault> {
        match target.space {
            Space::Device => Ok(self
                .workgroup
                .memory
                .modify(address, target.element_bytes)?),
            _ => self.local_bytes(target, lane, address),
        }
    }

    /// Each register of `data`, with its element's distance in bytes. A mask skips memory only.
    fn elements(
        &self,
        data: Operand,
        target: &Target,
    ) -> impl Iterator<Item = (Operand, u64)> + use<> {
        let (mask, stride) = (self.get(Modifier::Mask), target.element_bytes as u64);
        let distances = (0..4).filter(move |element| mask >> element & 1 == 1);
        (0..)
            .zip(distances)
            .map(move |(index, element)| (data.element(index), element * stride))
    }

    fn read_device(&self, address: u64, size: usize) -> Result<u32, MemoryFault> {
        match self.workgroup.memory.read(address, size) {
            Err(MemoryFault::PastEnd { offset, length, .. })
                if offset + size as u64 <= length as u64 + self.workgroup.slack =>
            {
                Ok(little_endian(&[0xa5; 4][..size]))
            }
            Err(_) if self.workgroup.soft_faults => Ok(0),
            bytes => bytes.map(little_endian),
        }
    }

    pub(super) fn load(&mut self) -> Result<(), Fault> {
        let target = self.target(self.instruction.used_sources())?;
        for (register, distance) in self.elements(self.instruction.dest, &target) {
            let mut values = [0; LANES];
            for lane in lanes_in(self.group.active) {
                let address = target.addresses[lane].wrapping_add(distance);
                values[lane] = match target.space {
                    Space::Device => self.read_device(address, target.element_bytes)?,
                    _ => little_endian(self.local_bytes(&target, lane, address)?),
                };
                let visibility = &self.workgroup.visibility;
                match target.space {
                    Space::Device if visibility.is_stale(address, self.group.index) => {
                        self.mark_stale(register, lane, address)
                    }
                    Space::Stack => {
                        let slot = stack_halves(address, target.element_bytes);
                        self.copy_staleness(register.halves(), slot, 1 << lane);
                    }
                    _ => {}
                }
            }
            self.write_to(register, &values);
        }
        Ok(())
    }

    pub(super) fn store(&mut self) -> Result<(), Fault> {
        let target = self.target(&self.instruction.sources[1..])?;
        let is_coherent = self.get(Modifier::Coherency) == COHERENT;
        for (register, distance) in self.elements(self.instruction.sources[0], &target) {
            let values = self.read(register);
            for lane in lanes_in(self.group.active) {
                let address = target.addresses[lane].wrapping_add(distance);
                let bytes = &values[lane].to_le_bytes()[..target.element_bytes];
                self.writable(&target, lane, address)?
                    .copy_from_slice(bytes);
                let visibility = &mut self.workgroup.visibility;
                match target.space {
                    Space::Device => visibility.store(address, self.group.index, is_coherent),
                    Space::Stack => {
                        let slot = stack_halves(address, target.element_bytes);
                        self.copy_staleness(slot, register.halves(), 1 << lane);
                    }
                    Space::Threadgroup => {}
                }
            }
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self) -> Result<(), Fault> {
        let op = AtomicOp::from_bits(self.get(Modifier::AtomicOp)).ok_or(Fault::Unestablished)?;
        let target = self.target(&self.instruction.sources[1..])?;
        let data = self.instruction.sources[0];
        let (values, expected) = (
            self.read(data),
            self.read(data.element(u32::from(data.count) - 1)),
        );
        let mut results = [0; LANES];
        for lane in lanes_in(self.group.active) {
            let bytes = self.writable(&target, lane, target.addresses[lane])?;
            let (old, value) = (little_endian(bytes), values[lane]);
            let new = match op {
                AtomicOp::Add => old.wrapping_add(value),
                AtomicOp::Sub => old.wrapping_sub(value),
                AtomicOp::CompareExchange if old != expected[lane] => old,
                AtomicOp::Exchange | AtomicOp::CompareExchange => value,
                AtomicOp::UnsignedMin => old.min(value),
                AtomicOp::UnsignedMax => old.max(value),
                AtomicOp::SignedMin => (old as i32).min(value as i32) as u32,
                AtomicOp::SignedMax => (old as i32).max(value as i32) as u32,
                AtomicOp::And => old & value,
                AtomicOp::Or => old | value,
                AtomicOp::Xor => old ^ value,
            };
            bytes.copy_from_slice(&new.to_le_bytes());
            results[lane] = old;
            if target.space == Space::Device {
                let thread = self.thread(lane);
                self.workgroup
                    .visibility
                    .atomic(target.addresses[lane], thread);
            }
        }
        if self.instruction.dest.kind == Kind::Register {
            self.write(&results);
        }
        Ok(())
    }

    pub(super) fn adjust_stack(&mut self) -> Result<(), Fault> {
        let words = self.read_wide(self.instruction.sources[0], false)[0];
        if words * -4 * LANES as i64 == self.group.stacks.len() as i64 {
            self.group.stacks.clear();
            return Ok(());
        }
        let words = u32::try_from(words);
        let words = words
            .ok()
            .filter(|_| self.group.stacks.is_empty())
            .ok_or(Fault::Unestablished)?;
        if words > self.workgroup.stack_words {
            return Err(Fault::StackOverflow(self.workgroup.stack_words));
        }
        self.group.stacks = garbage_bytes(4 * words as usize * LANES);
        Ok(())
    }

    pub(super) fn store_uniforms(&mut self) -> Result<(), Fault> {
        let (first, size) = (
            self.instruction.dest.value as usize,
            self.workgroup.uniforms.len(),
        );
        for (uniform, half) in (first..).zip(self.instruction.sources[0].halves()) {
            let value = self.read(Operand::register(half as u32, Size::Half))[0];
            *self
                .workgroup
                .uniforms
                .get_mut(uniform)
                .ok_or(Fault::OutOfRange {
                    space: "the uniform file",
                    offset: 2 * uniform as u64,
                    size: 2 * size,
                })? = value as u16;
        }
        Ok(())
    }
}
