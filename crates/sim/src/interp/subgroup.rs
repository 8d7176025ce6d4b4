//! The state of one subgroup, and the choice of what runs each instruction.

use ir_core::{Imm, Op, Traits};

use super::flow::Flow;
use super::program::{Program, Row, Step};
use super::{Error, Workgroup, arithmetic, coordinates, lanes, print};
use crate::device::unwritten;

/// A set of lanes, and an iterator over them from the lowest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Lanes(pub(super) u64);

impl Lanes {
    pub(super) const NONE: Self = Self(0);

    /// The lanes below `count`, which is 1 to 64.
    pub(super) fn below(count: usize) -> Self {
        Self(u64::MAX >> (64 - count))
    }

    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(super) fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    /// Those for which something holds.
    #[inline]
    pub(super) fn such_that(self, holds: impl Fn(usize) -> bool) -> Self {
        Self(self.fold(0, |mask, lane| mask | u64::from(holds(lane)) << lane))
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}

/// Every row of a subgroup. Each cell holds its bits zero-extended.
pub(super) struct Registers {
    cells: Vec<u64>,
    /// The subgroup size.
    pub(super) width: usize,
}

impl Registers {
    #[inline(always)]
    pub(super) fn get(&self, row: Row, lane: usize) -> u64 {
        self.cells[row.index() * self.width + lane]
    }

    #[inline(always)]
    pub(super) fn set(&mut self, row: Row, lane: usize, bits: u64) {
        self.cells[row.index() * self.width + lane] = bits;
    }

    /// Sets some lanes of a row to a function of the registers and the lane.
    #[inline(always)]
    pub(super) fn fill(&mut self, row: Row, lanes: Lanes, bits: impl Fn(&Self, usize) -> u64) {
        for lane in lanes {
            self.set(row, lane, bits(self, lane));
        }
    }

    pub(super) fn copy(&mut self, to: Row, from: Row, lanes: Lanes) {
        self.fill(to, lanes, |registers, lane| registers.get(from, lane));
    }

    /// Those of `lanes` in which a bool holds.
    pub(super) fn holding(&self, row: Row, lanes: Lanes) -> Lanes {
        lanes.such_that(|lane| self.get(row, lane) != 0)
    }
}

pub(super) struct Subgroup<'a> {
    pub(super) program: &'a Program<'a>,
    /// Its number in the workgroup.
    pub(super) index: u32,
    pub(super) registers: Registers,
    /// The private arrays of one lane after another.
    pub(super) private: Vec<u8>,
    pub(super) flow: Flow,
    /// Fragments that run only for the sake of derivatives, and leave no trace in memory.
    pub(super) helpers: Lanes,
}

impl<'a> Subgroup<'a> {
    pub(super) fn new(program: &'a Program<'a>, index: u32) -> Self {
        let width = program.env().subgroup_size as usize;
        let cells = vec![0; program.row_count * width];
        let mut registers = Registers { cells, width };
        for &(row, bits) in &program.constants {
            registers.fill(row, Lanes::below(width), |_, _| bits);
        }
        Self {
            program,
            index,
            registers,
            private: unwritten(program.private_bytes * width),
            flow: Flow::new(Lanes::NONE),
            helpers: Lanes::NONE,
        }
    }

    /// Goes back to the start, for the next workgroup.
    pub(super) fn restart(&mut self, lanes: Lanes) {
        self.flow = Flow::new(lanes);
    }

    /// The lanes that hold an invocation.
    pub(super) fn present(&self) -> Lanes {
        let left = self.program.env().invocations() - self.local_index(0);
        Lanes::below(self.registers.width.min(left as usize))
    }

    pub(super) fn local_index(&self, lane: usize) -> u32 {
        self.index * self.registers.width as u32 + lane as u32
    }

    fn local_id(&self, lane: usize) -> [u32; 3] {
        coordinates(
            self.local_index(lane).into(),
            self.program.env().workgroup_size,
        )
    }

    /// Runs any instruction but a barrier.
    #[inline]
    pub(super) fn execute(&mut self, step: &Step, workgroup: &mut Workgroup) -> Result<(), Error> {
        let (program, active) = (self.program, self.flow.active);
        let controls = &program.env().float_controls;
        let registers = &mut self.registers;
        match step.inst.op {
            op if op.is(Traits::ALU) => arithmetic::execute(step, registers, active, controls),
            Op::Tuple => {
                for (index, &element) in program.function().args(step.value).iter().enumerate() {
                    registers.copy(step.result.element(index), program.rows[element], active);
                }
            }
            Op::Extract => {
                registers.copy(step.result, step.args[0].element(step.inst.index()), active);
            }
            Op::Load | Op::Store | Op::Atomic => workgroup.memory.execute(step, self)?,
            Op::BufferSize => registers.fill(step.result, active, |registers, lane| {
                let slot = registers.get(step.args[0], lane);
                workgroup.memory.buffer_size(slot)
            }),
            Op::Print => print::execute(step, self, &mut workgroup.outcome.printed),
            Op::Input
            | Op::Interpolate
            | Op::InterpolateAt
            | Op::SamplePosition
            | Op::Output
            | Op::Demote
            | Op::IsHelper => {
                let drawing = workgroup
                    .drawing
                    .as_mut()
                    .ok_or(Error::NoDraw(step.inst.op))?;
                drawing.execute(step, self, workgroup.memory.dispatch);
            }
            _ if matches!(step.inst.imm, Imm::Image(_)) => {
                workgroup.memory.execute_image(step, self)
            }
            op if op.is(Traits::LANES) => lanes::execute(step, registers, active, controls),
            _ => {
                for lane in active {
                    let id = self.built_in(step, lane, workgroup);
                    self.registers.set(step.result, lane, id.into());
                }
            }
        }
        Ok(())
    }

    fn built_in(&self, step: &Step, lane: usize, workgroup: &Workgroup) -> u32 {
        let axis = step.inst.index();
        match step.inst.op {
            Op::LocalId => self.local_id(lane)[axis],
            Op::GlobalId => {
                let size = self.program.env().workgroup_size[axis];
                let first = workgroup.id[axis].wrapping_mul(size);
                first.wrapping_add(self.local_id(lane)[axis])
            }
            Op::WorkgroupId => workgroup.id[axis],
            Op::WorkgroupCount => workgroup.memory.dispatch.groups[axis],
            Op::LocalIndex => self.local_index(lane),
            Op::SubgroupId => self.index,
            Op::LaneId => lane as u32,
            op => unreachable!("{op:?} is in no block's body"),
        }
    }
}
