//! Loads, stores and atomics. Out of bounds, reads give zero and writes are dropped.

use ir_core::dispatch::{BufferRange, Dispatch, ImageSlot};
use ir_core::{ArrayId, AtomicOp, Imm, Op, Space, eval};

use super::Error;
use super::check::{Checker, Reach, memory_name};
use super::program::{Program, Step};
use super::subgroup::Subgroup;
use crate::device::unwritten;

/// What an atomic leaves in memory that held `old`. `data(i)` gives an element of its data.
pub(super) fn atomic_result(
    op: AtomicOp,
    step: &Step,
    program: &Program,
    old: u64,
    data: impl Fn(usize) -> u64,
) -> u64 {
    let (ty, controls) = (step.inst.ty, &program.env().float_controls);
    match op.combiner() {
        Some(op) => eval(op, ty, ty, [old, data(0), 0], controls),
        None if op == AtomicOp::CompareExchange && old != data(1) => old,
        None => data(0),
    }
}

/// A run of bytes that accesses land in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Region {
    /// One of the dispatch's buffers.
    Buffer(usize),
    Push,
    Shared,
    Private,
    Constant(ArrayId),
}

/// The part of a region that an access's base names.
#[derive(Clone, Copy, Debug)]
struct Window {
    region: Region,
    start: usize,
    bytes: usize,
}

impl Window {
    const EMPTY: Self = Self {
        region: Region::Push,
        start: 0,
        bytes: 0,
    };

    /// Where in the region an element starts, if all of it is in bounds.
    #[inline]
    fn locate(self, offset: u32, size: usize) -> Option<usize> {
        (offset as usize + size <= self.bytes).then_some(self.start + offset as usize)
    }

    fn describe(self, offset: u32, size: usize, name: &str) -> String {
        match self.locate(offset, size) {
            Some(_) => format!("byte {offset} of {name}"),
            None => format!(
                "byte {} of {name}, which has {} bytes",
                offset as i32, self.bytes
            ),
        }
    }
}

/// All memory but the private arrays.
pub(super) struct Memory<'a, 'buffers> {
    program: &'a Program<'a>,
    pub(super) dispatch: &'a mut Dispatch<'buffers>,
    slots: Vec<Option<BufferRange>>,
    pub(super) image_slots: Vec<ImageSlot>,
    shared: Vec<u8>,
    unwritten_shared: Vec<u8>,
    pub(super) checker: Option<Checker<'a>>,
}

impl<'a, 'buffers> Memory<'a, 'buffers> {
    pub(super) fn new(
        program: &'a Program<'a>,
        dispatch: &'a mut Dispatch<'buffers>,
    ) -> Result<Self, Error> {
        Ok(Self {
            program,
            slots: dispatch.slots(&program.shader.interface)?,
            image_slots: dispatch.image_slots(&program.shader.interface)?,
            dispatch,
            shared: Vec::new(),
            checker: None,
            unwritten_shared: unwritten(program.shared_bytes),
        })
    }

    pub(super) fn begin_workgroup(&mut self, number: u64) {
        if let Some(checker) = &mut self.checker {
            checker.begin_workgroup(number);
        }
        self.shared.clone_from(&self.unwritten_shared);
    }

    pub(super) fn buffer_size(&self, slot: u64) -> u64 {
        self.window(Space::Buffer, slot, 0).bytes as u64
    }

    #[inline]
    fn window(&self, space: Space, base: u64, lane: usize) -> Window {
        let array = |region: fn(ArrayId) -> Region, skipped: usize| {
            let id = ArrayId::new(base as usize);
            Window {
                region: region(id),
                start: skipped + self.program.array_starts[id],
                bytes: self.program.env().arrays[id].bytes as usize,
            }
        };
        match space {
            Space::Buffer => match self.slots.get(base as usize) {
                Some(Some(bound)) => Window {
                    region: Region::Buffer(bound.buffer),
                    start: bound.range.start,
                    bytes: bound.range.len(),
                },
                _ => Window::EMPTY,
            },
            Space::Device => self.window_at(base).unwrap_or(Window::EMPTY),
            Space::Push => Window {
                bytes: self.dispatch.push_constants.len(),
                ..Window::EMPTY
            },
            Space::Shared => array(|_| Region::Shared, 0),
            Space::Private => array(|_| Region::Private, lane * self.program.private_bytes),
            Space::Constant => array(Region::Constant, 0),
        }
    }

    /// The rest of the buffer that holds a device address.
    fn window_at(&self, address: u64) -> Option<Window> {
        let mut buffers = self.dispatch.buffers.iter().enumerate();
        buffers.find_map(|(index, buffer)| {
            let start = usize::try_from(address.checked_sub(buffer.address?)?).ok()?;
            let bytes = buffer.bytes.get().len().checked_sub(start)?;
            let region = Region::Buffer(index);
            (bytes > 0).then_some(Window {
                region,
                start,
                bytes,
            })
        })
    }

    #[inline]
    fn read(&self, region: Region, private: &[u8], at: usize, size: usize) -> u64 {
        let bytes = match region {
            Region::Buffer(index) => self.dispatch.buffers[index].bytes.get(),
            Region::Push => self.dispatch.push_constants,
            Region::Shared => &self.shared,
            Region::Private => private,
            Region::Constant(id) => &self.program.env().arrays[id].data,
        };
        match bytes.get(at..at + size) {
            Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]).into(),
            Some(bytes) => (bytes.iter().rev()).fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
            None => 0,
        }
    }

    /// The region's bytes, if a shader may write them.
    #[inline]
    fn writable<'s>(&'s mut self, region: Region, private: &'s mut [u8]) -> Option<&'s mut [u8]> {
        match region {
            Region::Buffer(index) => self.dispatch.buffers[index].bytes.get_mut(),
            Region::Shared => Some(&mut self.shared),
            Region::Private => Some(private),
            Region::Push | Region::Constant(_) => None,
        }
    }

    pub(super) fn execute(&mut self, step: &Step, subgroup: &mut Subgroup) -> Result<(), Error> {
        let access = step.inst.access().expect("a memory op has an access");
        let ty = self.program.function().accessed_type(&step.inst);
        let size = ty.element().bytes() as usize;
        for lane in subgroup.flow.active {
            let mut base = subgroup.registers.get(step.args[0], lane);
            let offset = subgroup.registers.get(step.args[1], lane) as u32;
            let mut offset = offset.wrapping_add(access.offset);
            if access.space == Space::Device {
                base = base.wrapping_add(std::mem::take(&mut offset).into());
            }
            let window = self.window(access.space, base, lane);
            for element in 0..ty.count() {
                let offset = offset.wrapping_add((element * size) as u32);
                let place = window.locate(offset, size).map(|at| (window.region, at));
                if let Some(checker) = &mut self.checker {
                    let stored = (step.inst.op == Op::Store).then(|| step.args[2].element(element));
                    let bits = stored.map_or(0, |row| subgroup.registers.get(row, lane));
                    let reach = Reach {
                        lane,
                        place,
                        size,
                        bits,
                    };
                    let name = || memory_name(self.program, access.space, base);
                    checker.access(step, subgroup, reach, || {
                        window.describe(offset, size, &name())
                    });
                }
                let done = self.access(step, subgroup, (lane, element), place, size);
                if done.is_none() && access.space == Space::Device && self.checker.is_none() {
                    return Err(Error::BadAddress(base.wrapping_add(offset.into())));
                }
            }
        }
        Ok(())
    }

    /// Accesses one element in one lane. Gives nothing if it reached no memory.
    #[inline]
    fn access(
        &mut self,
        step: &Step,
        subgroup: &mut Subgroup,
        (lane, element): (usize, usize),
        place: Option<(Region, usize)>,
        size: usize,
    ) -> Option<()> {
        let registers = &mut subgroup.registers;
        let mut old = 0;
        if step.inst.op != Op::Store {
            if let Some((region, at)) = place {
                old = self.read(region, &subgroup.private, at, size);
            }
            registers.set(step.result.element(element), lane, old);
        }
        let (region, at) = place?;
        let data = |element| registers.get(step.args[2].element(element), lane);
        let new = match step.inst.imm {
            _ if step.inst.op == Op::Load => return Some(()),
            _ if subgroup.helpers.has(lane) && region != Region::Private => return Some(()),
            Imm::Atomic(op, _) => atomic_result(op, step, self.program, old, data),
            _ => data(element),
        };
        let bytes = self.writable(region, &mut subgroup.private)?;
        bytes[at..at + size].copy_from_slice(&new.to_le_bytes()[..size]);
        Some(())
    }
}
