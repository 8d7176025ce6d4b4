//! A SIMD-group's registers, with the loads in flight to them and the time that results take.

use backend_agx::isa::{
    Flags, Instruction, LANES, Modifier, Operand, REGISTER_HALVES, SLOT_CAPACITY, Size, WAIT_SLOTS,
};

use super::Fault;
use crate::device::{Report, garbage};

/// One value for each lane.
pub(super) type Lanes<T> = [T; LANES];

/// The lanes whose bits are set.
pub(super) fn lanes_in(mask: u32) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 == 1)
}

/// The mask of the lanes where `holds` does.
pub(super) fn mask_where(holds: impl Fn(usize) -> bool) -> u32 {
    (0..LANES).fold(0, |mask, lane| mask | u32::from(holds(lane)) << lane)
}

#[derive(Clone, Copy, Default)]
struct HalfState {
    /// The slot of a load that has not been waited for.
    loading: Option<u8>,
    written: bool,
    /// The lanes that a discard hint left undefined.
    discarded: u32,
    /// The cycle at which the last result is ready.
    ready: u64,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    in_flight: u8,
    /// Whether any of those has a result.
    is_loading: bool,
    ready: u64,
}

pub(super) struct Registers {
    words: Vec<Lanes<u32>>,
    halves: Vec<HalfState>,
    slots: [Slot; WAIT_SLOTS],
    pub(super) report: Report,
}

impl Registers {
    pub(super) fn new(halves: u32) -> Self {
        let halves = (halves as usize).clamp(1, REGISTER_HALVES);
        let word = |word| std::array::from_fn(|lane| garbage((word * LANES + lane) as u32));
        Self {
            words: (0..halves.div_ceil(2)).map(word).collect(),
            halves: vec![HalfState::default(); halves],
            slots: Default::default(),
            report: Report::default(),
        }
    }

    fn now(&self) -> u64 {
        self.report.instructions + self.report.stall_cycles
    }

    fn stall_until(&mut self, cycle: u64) {
        self.report.stall_cycles += cycle.saturating_sub(self.now());
    }

    fn state(&mut self, half: usize) -> Result<&mut HalfState, Fault> {
        let declared = self.halves.len() as u32;
        let state = self
            .halves
            .get_mut(half)
            .ok_or(Fault::UndeclaredRegister { half, declared })?;
        match state.loading {
            Some(slot) => Err(Fault::MissingWait { half, slot }),
            None => Ok(state),
        }
    }

    /// Checks that `active` lanes may read `source`, and waits for its value.
    pub(super) fn acquire(&mut self, source: Operand, active: u32) -> Result<(), Fault> {
        for half in source.halves() {
            let HalfState {
                discarded, ready, ..
            } = *self.state(half)?;
            if discarded & active != 0 {
                return Err(Fault::Discarded(half));
            }
            self.stall_until(ready);
        }
        Ok(())
    }

    /// Does the bookkeeping for an instruction that is about to run in `active` lanes.
    pub(super) fn issue(&mut self, instruction: &Instruction, active: u32) -> Result<(), Fault> {
        let sources = instruction.used_sources();
        for &source in sources {
            self.acquire(source, active)?;
        }
        for source in sources
            .iter()
            .filter(|source| source.flags.contains(Flags::DISCARD))
        {
            // The hint is not masked, so inactive lanes lose their values too.
            for state in &mut self.halves[source.halves()] {
                state.discarded = u32::MAX;
            }
        }

        let opcode = instruction.opcode();
        let ready = self.now() + u64::from(opcode.latency());
        let slot = opcode
            .is_asynchronous()
            .then(|| instruction.get(Modifier::Slot) as u8);
        if let Some(index) = slot {
            let slot = &mut self.slots[usize::from(index)];
            if slot.in_flight == SLOT_CAPACITY {
                return Err(Fault::SlotOverflow(index));
            }
            slot.in_flight += 1;
            slot.is_loading |= !instruction.dest.halves().is_empty();
            slot.ready = slot.ready.max(ready);
        }
        for half in instruction.dest.halves() {
            let state = self.state(half)?;
            *state = HalfState {
                loading: slot,
                written: true,
                discarded: state.discarded & !active,
                ready,
            };
        }
        self.report.instructions += 1;
        Ok(())
    }

    pub(super) fn wait(&mut self, slot: u8) {
        let Slot { ready, .. } = std::mem::take(&mut self.slots[usize::from(slot)]);
        self.stall_until(ready);
        for state in &mut self.halves {
            state.loading.take_if(|loading| *loading == slot);
        }
    }

    pub(super) fn check_idle(&self) -> Result<(), Fault> {
        match self.slots.iter().position(|slot| slot.in_flight > 0) {
            Some(slot) => Err(Fault::BusyAtBarrier(slot as u8)),
            None => Ok(()),
        }
    }

    pub(super) fn check_no_load(&self) -> Result<(), Fault> {
        match self.slots.iter().position(|slot| slot.is_loading) {
            Some(slot) => Err(Fault::LoadAcrossLaneChange(slot as u8)),
            None => Ok(()),
        }
    }

    pub(super) fn is_written(&self, half: usize) -> bool {
        self.halves[half].written
    }

    /// A register of 16 or 32 bits.
    #[inline]
    pub(super) fn read(&self, register: Operand) -> Lanes<u32> {
        let word = &self.words[register.value as usize / 2];
        match register.size {
            Size::Half => word.map(|bits| bits >> (register.value % 2 * 16) & 0xffff),
            _ => *word,
        }
    }

    /// Writes the low 16 or 32 bits of `values` in `active` lanes.
    #[inline]
    pub(super) fn write(&mut self, register: Operand, values: &Lanes<u32>, active: u32) {
        let (shift, field) = match register.size {
            Size::Half => (register.value % 2 * 16, 0xffff),
            _ => (0, u32::MAX),
        };
        let word = &mut self.words[register.value as usize / 2];
        for (lane, (old, new)) in word.iter_mut().zip(values).enumerate() {
            let changed = if active & 1 << lane != 0 {
                field << shift
            } else {
                0
            };
            *old = *old & !changed | new << shift & changed;
        }
    }
}
