//! The immediates of waits: on memory counters, and on ALU dependencies.

use std::ops::{Index, IndexMut};

use super::bits::{Field, bit, field};
use super::inst::Inst;
use super::mods::Mods;
use super::op::Format;
use super::operand::Operand;
use super::table::Op;
use super::target::Generation;

/// A count of a wave's unfinished operations, under its gfx12 meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    /// `loadcnt`, earlier `vmcnt`.
    Load,
    /// `storecnt`, earlier `vscnt`. From gfx10.
    Store,
    /// `samplecnt`. From gfx12.
    Sample,
    /// `expcnt`.
    Export,
    /// `dscnt`, earlier `lgkmcnt`.
    Shared,
    /// `kmcnt`. From gfx12.
    Scalar,
}

impl Counter {
    pub const ALL: [Self; 6] = [
        Self::Load,
        Self::Store,
        Self::Sample,
        Self::Export,
        Self::Shared,
        Self::Scalar,
    ];

    /// The counter that does this one's job on a generation.
    #[inline]
    pub fn on(self, generation: Generation) -> Self {
        match self {
            Self::Store if generation <= Generation::Gfx9 => Self::Load,
            Self::Sample if generation < Generation::Gfx12 => Self::Load,
            Self::Scalar if generation < Generation::Gfx12 => Self::Shared,
            _ => self,
        }
    }

    /// The most that it counts. Waiting for this many is no wait.
    #[inline]
    pub fn max(self, generation: Generation) -> u8 {
        match (self.on(generation), generation) {
            (Self::Export, _) => 7,
            (Self::Load, Generation::Gfx8)
            | (Self::Shared, Generation::Gfx8 | Generation::Gfx9) => 15,
            (Self::Scalar, _) => 31,
            _ => 63,
        }
    }

    fn gfx12_wait(self) -> Op {
        match self {
            Self::Load => Op::s_wait_loadcnt,
            Self::Store => Op::s_wait_storecnt,
            Self::Sample => Op::s_wait_samplecnt,
            Self::Export => Op::s_wait_expcnt,
            Self::Shared => Op::s_wait_dscnt,
            Self::Scalar => Op::s_wait_kmcnt,
        }
    }
}

/// For each counter, how many operations may stay unfinished; [`Wait::ANY`] for no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; Counter::ALL.len()]);

/// The counters in `s_waitcnt`, each with the fields of its low and high bits.
fn combined_fields(generation: Generation) -> [(Counter, Field, Field); 3] {
    let none = Field::ABSENT;
    let (load, load_high, export, shared) = match generation {
        Generation::Gfx8 => (field(0, 4), none, field(4, 3), field(8, 4)),
        Generation::Gfx9 => (field(0, 4), field(14, 2), field(4, 3), field(8, 4)),
        Generation::Gfx10 | Generation::Gfx10_3 => {
            (field(0, 4), field(14, 2), field(4, 3), field(8, 6))
        }
        _ => (field(10, 6), none, field(0, 3), field(4, 6)),
    };
    [
        (Counter::Load, load, load_high),
        (Counter::Export, export, none),
        (Counter::Shared, shared, none),
    ]
}

/// gfx12's waits for `dscnt` and one other counter.
const PAIRS: [(Op, Counter); 2] = [
    (Op::s_wait_loadcnt_dscnt, Counter::Load),
    (Op::s_wait_storecnt_dscnt, Counter::Store),
];
const PAIR_SHARED: Field = field(0, 6);
const PAIR_OTHER: Field = field(8, 6);

impl Wait {
    pub const ANY: u8 = u8::MAX;
    /// Waits for nothing.
    pub const NONE: Self = Self([Self::ANY; Counter::ALL.len()]);

    /// What an instruction waits for, if it is a counter wait.
    pub fn of(inst: &Inst, generation: Generation) -> Option<Self> {
        if !matches!(inst.op.format(), Format::Sopp | Format::Sopk) {
            return None;
        }
        let imm = &[inst.mods.imm().into()];
        let mut wait = Self::NONE;
        let mut set = |counter: Counter, count: u32| {
            if count < counter.max(generation).into() {
                wait[counter] = count as u8;
            }
        };
        match inst.op {
            Op::s_waitcnt => {
                for (counter, low, high) in combined_fields(generation) {
                    set(counter, low.get(imm) | high.get(imm) << low.width());
                }
            }
            Op::s_wait_idle => Counter::ALL.into_iter().for_each(|counter| set(counter, 0)),
            Op::s_waitcnt_vmcnt => set(Counter::Load, imm[0]),
            Op::s_waitcnt_vscnt => set(Counter::Store, imm[0]),
            Op::s_waitcnt_expcnt => set(Counter::Export, imm[0]),
            Op::s_waitcnt_lgkmcnt => set(Counter::Shared, imm[0]),
            op => match PAIRS.iter().find(|pair| pair.0 == op) {
                Some(&(_, other)) => {
                    set(other, PAIR_OTHER.get(imm));
                    set(Counter::Shared, PAIR_SHARED.get(imm));
                }
                None => set(
                    Counter::ALL
                        .into_iter()
                        .find(|counter| counter.gfx12_wait() == op)?,
                    imm[0],
                ),
            },
        }
        Some(wait)
    }

    /// Tightens one counter's limit.
    #[inline]
    pub fn at_most(&mut self, counter: Counter, count: u8) {
        self[counter] = self[counter].min(count);
    }

    /// Calls `emit` on the fewest instructions that wait for this.
    pub fn emit(mut self, generation: Generation, mut emit: impl FnMut(Inst)) {
        if generation == Generation::Gfx12 {
            let pair = PAIRS.into_iter().find(|pair| self[pair.1] != Self::ANY);
            if let Some((op, other)) = pair.filter(|_| self[Counter::Shared] != Self::ANY) {
                let imm = PAIR_OTHER.place(self[other].into())
                    | PAIR_SHARED.place(self[Counter::Shared].into());
                emit(Inst::control(op, imm as u16));
                (self[other], self[Counter::Shared]) = (Self::ANY, Self::ANY);
            }
            for counter in Counter::ALL
                .into_iter()
                .filter(|&counter| self[counter] != Self::ANY)
            {
                emit(Inst::control(counter.gfx12_wait(), self[counter].into()));
            }
            return;
        }
        let fields = combined_fields(generation);
        if fields.iter().any(|field| self[field.0] != Self::ANY) {
            let imm = fields.iter().fold(0, |imm, &(counter, low, high)| {
                let count = u32::from(self[counter]);
                imm | low.place(count) | high.place(count >> low.width())
            });
            emit(Inst::control(Op::s_waitcnt, imm as u16));
        }
        if self[Counter::Store] != Self::ANY {
            emit(
                Inst::new(Op::s_waitcnt_vscnt, &[], &[Operand::NULL])
                    .with(Mods::Imm(self[Counter::Store].into())),
            );
        }
    }
}

impl Index<Counter> for Wait {
    type Output = u8;

    #[inline]
    fn index(&self, counter: Counter) -> &u8 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Wait {
    #[inline]
    fn index_mut(&mut self, counter: Counter) -> &mut u8 {
        &mut self.0[counter as usize]
    }
}

/// The counters in the immediate of `s_waitcnt_depctr`. A field of all ones does not wait.
pub mod depctr {
    use super::{Field, bit, field};

    /// Scalar ALU writes to SGPRs.
    pub const SA_SDST: Field = bit(0);
    /// Vector ALU writes to VCC.
    pub const VA_VCC: Field = bit(1);
    /// Memory instructions that have yet to read their operands.
    pub const VM_VSRC: Field = field(2, 3);
    /// Vector ALU writes to SGPRs.
    pub const VA_SDST: Field = field(9, 3);
    /// Vector ALU writes to VGPRs.
    pub const VA_VDST: Field = field(12, 4);
}

/// The immediate of `s_delay_alu`: what the next instruction depends on, and what a later one does.
pub mod delay {
    use super::{Field, field};

    pub const FIRST: Field = field(0, 4);
    /// How many instructions after the first the second comes, up to 5.
    pub const SKIP: Field = field(4, 3);
    pub const SECOND: Field = field(7, 4);

    /// Plus 1 to 4: the vector instruction that many back.
    pub const VALU: u32 = 0;
    /// Plus 1 to 3: the transcendental that many back.
    pub const TRANSCENDENTAL: u32 = 4;
    /// Plus 1 to 3: that many cycles, for a scalar result.
    pub const SALU_CYCLES: u32 = 8;
}
