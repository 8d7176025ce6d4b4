//! Gives each asynchronous instruction a slot, and waits on it just before its result is touched.
//!
//! Nothing establishes which lanes a load writes if the active ones change while it is in flight,
//! so it is waited for first. Stores stay in flight, as in Apple's own code. A forward jump carries
//! its state to where it lands; a loop starts and ends each trip with both slots idle, so one sweep
//! is enough.

use machine_ir::Reg;
use regalloc::RegSet;
use rustc_hash::FxHashMap;

use super::{Line, Role};
use crate::isa::{Instruction, Modifier, Opcode, Operand, SLOT_CAPACITY, WAIT_SLOTS};

/// Instructions that start within this many lines of each other finish at about the same time.
const BATCH_DISTANCE: usize = 12;

#[derive(Clone, Copy, Default)]
struct Slot {
    /// The registers that it has yet to write.
    pending: RegSet,
    in_flight: u8,
    /// The line of its latest instruction.
    latest: usize,
}

impl Slot {
    /// Whether a load on this slot must finish before `instruction` runs.
    fn holds_up(&self, instruction: &Instruction) -> bool {
        !self.pending.is_empty()
            && (instruction.opcode().changes_active_lanes() || touches(instruction, self.pending))
    }
}

type Slots = [Slot; WAIT_SLOTS];

fn registers_of(operand: Operand) -> RegSet {
    let halves = operand.halves();
    RegSet::range(Reg(halves.start as u8), halves.len() as u32)
}

/// The slot for an instruction on line `now`. One wait covers a whole slot, so a slot should hold
/// instructions of one age.
fn choose(slots: &Slots, now: usize) -> usize {
    let rank = |&index: &usize| {
        let Slot {
            in_flight, latest, ..
        } = slots[index];
        match in_flight {
            SLOT_CAPACITY.. => (0, usize::MAX - latest),
            0 => (2, WAIT_SLOTS - index),
            _ if now - latest <= BATCH_DISTANCE => (3, latest),
            _ => (1, latest),
        }
    };
    (0..WAIT_SLOTS).max_by_key(rank).unwrap_or(0)
}

pub(crate) fn insert_waits(lines: &mut Vec<Line>) {
    let mut out = Vec::with_capacity(lines.len() + lines.len() / 4 + 16);
    let mut slots = Slots::default();
    let mut arriving = FxHashMap::<u32, Slots>::default();
    for (now, line) in lines.iter().enumerate() {
        let (instruction, opcode) = (&line.instruction, line.instruction.opcode());
        let drains = match line.role {
            Role::Jump(label) if opcode == Opcode::JumpNone => {
                merge(arriving.entry(label.0).or_default(), &slots);
                false
            }
            Role::Landing(label) => {
                merge(&mut slots, &arriving.remove(&label.0).unwrap_or_default());
                out.push(*line);
                continue;
            }
            Role::Header(_) | Role::Jump(_) => true,
            _ => opcode.is_barrier(),
        };
        let own_slot = opcode.is_asynchronous().then(|| choose(&slots, now));
        for (index, slot) in slots
            .iter_mut()
            .enumerate()
            .filter(|(_, slot)| slot.in_flight > 0)
        {
            let is_full = own_slot == Some(index) && slot.in_flight == SLOT_CAPACITY;
            if drains || is_full || slot.holds_up(instruction) {
                out.push(Line::plain(
                    Instruction::bare(Opcode::Wait.with(Modifier::Slot, index as u32)),
                    line.loc,
                ));
                *slot = Slot::default();
            }
        }
        let mut line = *line;
        if opcode.is_asynchronous() {
            // A wait just now may have freed a better slot.
            let index = choose(&slots, now);
            let slot = &mut slots[index];
            *slot = Slot {
                pending: slot.pending | registers_of(instruction.dest),
                in_flight: slot.in_flight + 1,
                latest: now,
            };
            line.instruction.operation = instruction.operation.with(Modifier::Slot, index as u32);
        }
        out.push(line);
    }
    *lines = out;
}

fn touches(instruction: &Instruction, registers: RegSet) -> bool {
    let operands = instruction.used_sources().iter().chain([&instruction.dest]);
    operands
        .flat_map(|operand| operand.halves())
        .any(|half| registers.contains(Reg(half as u8)))
}

fn merge(into: &mut Slots, other: &Slots) {
    for (slot, other) in into.iter_mut().zip(other) {
        *slot = Slot {
            pending: slot.pending | other.pending,
            in_flight: slot.in_flight.max(other.in_flight),
            latest: slot.latest.max(other.latest),
        };
    }
}
