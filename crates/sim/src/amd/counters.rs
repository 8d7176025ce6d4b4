//! Wait counters.
//!
//! A memory instruction takes effect when it issues, but leaves an [`Event`] that holds on to its
//! registers. A wait retires only the events that it proves complete, however the hardware orders
//! the rest. Touching a register that an event still holds is a fault.

use backend_aco::isa::{Counter, Generation, Isa, Span};

use super::error::Fault;
use super::program::Step;
use super::registers::Registers;

/// Events of one queue on one counter complete in the order in which they issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Queue {
    Memory,
    /// Counted in order with [`Queue::Memory`], but its results may overtake that one's.
    Sampler,
    /// Samples that may go either of those two ways.
    PointSampler,
    /// Samples, unless `MEM_ORDERED` is set.
    IndependentSampler,
    Lds,
    ParameterLoads,
    /// This and the next four are exports.
    Colors,
    DualSources,
    Primitives,
    Positions,
    Parameters,
    /// Scalar loads, and flat accesses that reach LDS.
    Unordered,
}

impl Queue {
    fn counted_as(self) -> usize {
        match self {
            Self::Sampler | Self::PointSampler => Self::Memory as usize,
            _ => self as usize,
        }
    }
}

/// The memory that a store writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Device,
    Lds,
    Scratch,
}

/// An instruction that may not have completed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub queue: Queue,
    /// Those that it will write; for an export, those that it will read.
    pub registers: Registers,
    pub only_reads: bool,
    pub lanes: u64,
    pub offset: u32,
    /// If it writes memory: where, and its number among the wave's stores.
    pub store: Option<(Space, u32)>,
    /// The cycle at which it completes.
    pub ready: u64,
}

#[derive(Clone)]
pub(super) struct Counters {
    isa: Isa,
    events: [Vec<Event>; Counter::ALL.len()],
    /// Every register that some event holds.
    held: Registers,
    /// The estimated time of this wave, as if it ran alone.
    pub cycle: u64,
    pub stall_cycles: u64,
}

impl Counters {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            events: Default::default(),
            held: Registers::default(),
            cycle: 0,
            stall_cycles: 0,
        }
    }

    fn name(&self, counter: Counter) -> &'static str {
        let (earlier, gfx12) = match counter {
            Counter::Load => ("vmcnt", "loadcnt"),
            Counter::Store => ("vscnt", "storecnt"),
            Counter::Sample => ("vmcnt", "samplecnt"),
            Counter::Export => ("expcnt", "expcnt"),
            Counter::Shared => ("lgkmcnt", "dscnt"),
            Counter::Scalar => ("lgkmcnt", "kmcnt"),
        };
        if self.isa.generation() < Generation::Gfx12 {
            earlier
        } else {
            gfx12
        }
    }

    pub(super) fn issue(&mut self, counter: Counter, event: Event) {
        let counter = counter.on(self.isa.generation());
        let capacity = u32::from(counter.max(self.isa.generation()));
        // A full counter stalls the wave. That proves nothing about unordered events, so the
        // oldest of those are folded into one.
        if self.events[counter as usize].len() >= capacity as usize {
            self.wait(counter, capacity - 1);
            let events = &mut self.events[counter as usize];
            if events.len() >= 2 * capacity as usize && events[0].queue == Queue::Unordered {
                let oldest = events.remove(0);
                if let Some(next) = events
                    .iter_mut()
                    .find(|next| next.queue == Queue::Unordered)
                {
                    next.registers = next.registers.union(&oldest.registers);
                }
            }
        }
        self.held = self.held.union(&event.registers);
        self.events[counter as usize].push(event);
    }

    /// Waits until the counter is at most `limit`.
    ///
    /// While an event is incomplete, so are those behind it in its queue. It is therefore complete
    /// if they alone would reach the limit.
    pub(super) fn wait(&mut self, counter: Counter, limit: u32) {
        let events = &mut self.events[counter.on(self.isa.generation()) as usize];
        if events.len() <= limit as usize {
            return;
        }
        let mut remaining = [0; Queue::Unordered as usize + 1];
        for event in events
            .iter()
            .filter(|event| event.queue != Queue::Unordered)
        {
            remaining[event.queue.counted_as()] += 1;
        }
        let (mut ready, mut frees_registers) = (self.cycle, false);
        events.retain(|event| {
            let behind = &mut remaining[event.queue.counted_as()];
            *behind = u32::saturating_sub(*behind, 1);
            if *behind >= limit {
                ready = ready.max(event.ready);
                frees_registers |= !event.registers.is_empty();
            }
            *behind < limit
        });
        self.stall_cycles += ready - self.cycle;
        self.cycle = ready;
        if frees_registers {
            let events = self.events.iter().flatten();
            self.held = events.fold(Registers::default(), |held, event| {
                held.union(&event.registers)
            });
        }
    }

    /// Faults if `step`, running on `lanes`, touches a register that an event holds.
    #[inline]
    pub(super) fn check(&self, step: &Step, lanes: u64) -> Result<(), Fault> {
        if self.held.overlaps(&step.touches) {
            let is_by_lane = self.isa.generation() < Generation::Gfx11 && !step.crosses_lanes;
            return self.find_conflict(
                [&step.reads, &step.writes],
                step.queue,
                is_by_lane.then_some(lanes),
            );
        }
        Ok(())
    }

    /// `queue` is the one that the writes arrive in, if they are late. With `lanes`, the other lanes
    /// of a VGPR are not touched.
    #[cold]
    pub(super) fn find_conflict(
        &self,
        [reads, writes]: [&Registers; 2],
        queue: Option<Queue>,
        lanes: Option<u64>,
    ) -> Result<(), Fault> {
        for counter in Counter::ALL {
            for event in &self.events[counter as usize] {
                // Results of one queue land in order, but for gfx12's vector memory.
                let lands_later = queue == Some(event.queue)
                    && !matches!(event.queue, Queue::Unordered | Queue::PointSampler)
                    && (self.isa.generation() < Generation::Gfx12 || event.queue == Queue::Lds);
                let touched = match (event.only_reads, lands_later) {
                    (true, _) => *writes,
                    (false, true) => *reads,
                    (false, false) => reads.union(writes),
                };
                let conflict = event.registers.intersection(&touched).first();
                let is_apart = lanes.is_some_and(|lanes| event.lanes & lanes == 0);
                if let Some(register) = conflict.filter(|at| !(at.is_vgpr() && is_apart)) {
                    return Err(Fault::MissingWait {
                        register: self.isa.display_span(Span::new(register, 1)).to_string(),
                        by: event.offset,
                        counter: self.name(counter),
                    });
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_idle(&self) -> bool {
        self.events.iter().all(Vec::is_empty)
    }

    /// The number of the wave's first store to `space` that may be incomplete.
    pub(super) fn first_incomplete_store(&self, space: Space) -> Option<u32> {
        let stores = self.events.iter().flatten().filter_map(|event| event.store);
        stores
            .filter(|store| store.0 == space)
            .map(|store| store.1)
            .min()
    }
}
