//! Waits for memory: before a load's result is touched, and wherever a fence asks.
//!
//! Each counter's operations finish in order, so a result is there once no more are pending than
//! were issued after it. Scalar loads and messages finish in any order, as do exports of different
//! kinds; while one of those is pending, only a wait for zero tells anything.

mod events;
mod fences;

use smallvec::SmallVec;

use self::events::Events;
use super::draft::Draft;
use super::flow::Tracker;
use super::registers::{EXEC, Registers, scalar_writes};
use crate::isa::{
    Counter, Format, Generation, Inst, Isa, Kind, Op, Operand, Scope, Span, Valu, Wait, Workgroup,
};

pub(super) fn insert(isa: Isa, draft: &mut Draft, workgroup: Workgroup) {
    draft.track(Waits {
        isa,
        spans_two_caches: workgroup.wgp_mode && isa.is_rdna(),
        events: Events::empty(),
        issued: [0; Counter::ALL.len()],
        locks: SmallVec::new(),
        locked: Registers::default(),
    });
}

#[inline]
fn writes_memory(inst: &Inst) -> bool {
    matches!(inst.op.kind(), Kind::Store(_) | Kind::Atomic(_))
        && !matches!(inst.op.format(), Format::Ds | Format::Scratch)
}

/// Registers that an unfinished operation will write, or (for an export) read.
#[derive(Clone, Copy, Debug)]
struct Lock {
    span: Span,
    event: Events,
    counter: Counter,
    /// The counter's [`Waits::issued`] just after the operation.
    serial: i32,
}

#[derive(Clone)]
struct Waits {
    isa: Isa,
    /// A workgroup's waves may run on two compute units, each with a cache of its own.
    spans_two_caches: bool,
    events: Events,
    issued: [i32; Counter::ALL.len()],
    locks: SmallVec<[Lock; 8]>,
    /// The registers of all `locks`.
    locked: Registers,
}

impl Waits {
    /// How many operations on its counter came after the one that holds a lock.
    #[inline]
    fn age(&self, lock: &Lock) -> i32 {
        self.issued[lock.counter as usize] - lock.serial
    }

    fn is_in_order(&self, counter: Counter) -> bool {
        let pending = self.events & Events::counted_by(counter, self.isa.generation());
        !pending.intersects(Events::of_counter(Counter::Scalar))
            && (counter != Counter::Export || pending.bits().count_ones() < 2)
    }

    /// Adds a wait for the locks on `span`, but for those of the `harmless` kinds.
    fn unlock(&self, span: Span, harmless: Events, wait: &mut Wait) {
        for lock in self
            .locks
            .iter()
            .filter(|lock| lock.span.overlaps(span) && !harmless.contains(lock.event))
        {
            let most = i32::from(lock.counter.max(self.isa.generation())) - 1;
            let count = if self.is_in_order(lock.counter) {
                self.age(lock).min(most)
            } else {
                0
            };
            wait.at_most(lock.counter, count as u8);
        }
    }

    /// Adds a wait for all operations of some kinds.
    fn drain(&self, events: Events, wait: &mut Wait) {
        (events & self.events)
            .counters(self.isa.generation())
            .for_each(|counter| wait.at_most(counter, 0));
    }

    #[inline]
    fn may_need_wait(&self, inst: &Inst) -> bool {
        let mut is_locked = self.events.intersects(Events::EXPORTS) || inst.op == Op::s_setpc_b64;
        if !self.locks.is_empty() {
            is_locked |= self.events.contains(Events::SCALAR_BUFFER_LOAD) && writes_memory(inst);
            inst.for_each_read(self.isa, |span| is_locked |= self.locked.overlaps(span));
            inst.for_each_write(self.isa, |span| is_locked |= self.locked.overlaps(span));
        }
        is_locked
    }

    fn needed_by(&self, inst: &Inst, event: Option<Events>) -> Wait {
        let mut wait = Wait::NONE;
        let generation = self.isa.generation();
        inst.for_each_read(self.isa, |span| {
            if self.locked.overlaps(span) {
                // Reading what an export reads is harmless, but LLVM's model cannot tell it from a parameter load.
                let has_parameters = self.events.contains(Events::PARAMETER_LOAD);
                self.unlock(
                    span,
                    if has_parameters {
                        Events::empty()
                    } else {
                        Events::EXPORTS
                    },
                    &mut wait,
                );
            }
        });
        inst.for_each_write(self.isa, |span| {
            if self.locked.overlaps(span) {
                // Before gfx12, loads that use no sampler write their results in order.
                let loads = Events::LOAD | Events::SCRATCH_LOAD;
                let is_in_order = generation < Generation::Gfx12
                    && event.is_some_and(|event| loads.contains(event))
                    && inst.op.format() != Format::Flat
                    && !inst.keeps_part_of_result(generation);
                self.unlock(
                    span,
                    if is_in_order { loads } else { Events::empty() },
                    &mut wait,
                );
            }
        });
        if self.events.intersects(Events::EXPORTS) && scalar_writes(self.isa, inst) & EXEC != 0 {
            self.drain(Events::EXPORTS, &mut wait);
        }
        // A buffer that is only read may share memory with one that is written, and a store could
        // overtake a scalar load.
        if writes_memory(inst) {
            self.drain(Events::SCALAR_BUFFER_LOAD, &mut wait);
        }
        if inst.op == Op::s_setpc_b64 {
            // The code that follows knows of no locks.
            self.drain(
                self.locks.iter().map(|lock| lock.event).collect(),
                &mut wait,
            );
        }
        wait
    }

    fn wait(&mut self, mut wait: Wait, origin: u32, out: &mut Vec<Inst>) {
        let generation = self.isa.generation();
        self.apply(wait);
        // Join a wait that a fence has just left.
        while let Some(earlier) = out.last().and_then(|last| Wait::of(last, generation)) {
            Counter::ALL
                .into_iter()
                .for_each(|counter| wait.at_most(counter, earlier[counter]));
            out.pop();
        }
        wait.emit(generation, |inst| out.push(inst.with_origin(origin)));
    }

    fn apply(&mut self, wait: Wait) {
        let issued = self.issued;
        self.locked = Registers::default();
        self.locks.retain(|lock| {
            let count = wait[lock.counter];
            let stays =
                count == Wait::ANY || issued[lock.counter as usize] - lock.serial < count.into();
            if stays {
                self.locked.insert(lock.span);
            }
            stays
        });
        for counter in Counter::ALL
            .into_iter()
            .filter(|&counter| wait[counter] == 0)
        {
            self.events -= Events::counted_by(counter, self.isa.generation());
        }
    }

    fn issue(&mut self, inst: &Inst, event: Events) {
        let isa = self.isa;
        let Some(counter) = event.counters(isa.generation()).next() else {
            return;
        };
        self.events |= event;
        self.issued[counter as usize] += 1;
        let serial = self.issued[counter as usize];
        let mut lock = |span| {
            self.add(Lock {
                span,
                event,
                counter,
                serial,
            });
        };
        if Events::EXPORTS.contains(event) {
            inst.for_each_read(isa, &mut lock)
        } else {
            inst.for_each_write(isa, &mut lock)
        }
    }

    /// Returns whether the lock is new, or newer than one like it.
    fn add(&mut self, new: Lock) -> bool {
        let is_possible = self.locked.overlaps(new.span);
        let alike = self
            .locks
            .iter_mut()
            .take_while(|_| is_possible)
            .find(|lock| lock.span == new.span && lock.event == new.event);
        let Some(lock) = alike else {
            self.locked.insert(new.span);
            self.locks.push(new);
            return true;
        };
        let is_newer = new.serial > lock.serial;
        lock.serial = lock.serial.max(new.serial);
        is_newer
    }

    /// Interpolation waits for parameter loads by a field of its own.
    fn interpolate(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let mut wait = self.needed_by(inst, None);
        self.apply(wait);
        let pending = std::mem::replace(&mut wait[Counter::Export], Wait::ANY)
            .min(Counter::Export.max(self.isa.generation()));
        self.wait(wait, inst.origin, out);
        out.push(inst.with(Valu {
            opsel_hi: pending,
            ..inst.mods.valu()
        }));
    }
}

impl Tracker for Waits {
    #[inline]
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let format = inst.op.format();
        match inst.op {
            Op::fence if inst.mods.fence().scope == Scope::Wave => return,
            Op::fence => return self.fence(inst.mods.fence(), inst.origin, out),
            Op::s_barrier => return self.barrier(inst, out),
            _ if format == Format::InterpInRegister => return self.interpolate(inst, out),
            _ => {}
        }
        let event = if format.is_valu() || format.is_salu() {
            None
        } else {
            Events::of(inst, self.isa.generation())
        };
        if self.may_need_wait(inst) {
            let wait = self.needed_by(inst, event);
            if wait != Wait::NONE {
                self.wait(wait, inst.origin, out);
            }
        }
        out.push(*inst);
        if let Some(event) = event {
            self.issue(inst, event);
        }
    }

    fn merge(&mut self, other: &Self) -> bool {
        let mut has_news = !self.events.contains(other.events);
        self.events |= other.events;
        for lock in &other.locks {
            has_news |= self.add(Lock {
                serial: self.issued[lock.counter as usize] - other.age(lock),
                ..*lock
            });
        }
        has_news
    }

    fn worst(&self) -> Self {
        let mut worst = Self {
            events: Events::all(),
            ..self.clone()
        };
        let files = [
            (Operand::sgpr(0), Events::SCALAR_LOAD),
            (Operand::vgpr(0), !Events::of_counter(Counter::Scalar)),
            (Operand::vgpr(128), !Events::of_counter(Counter::Scalar)),
        ];
        for (first, events) in files {
            for counter in events.counters(self.isa.generation()) {
                let event = Events::counted_by(counter, self.isa.generation());
                worst.add(Lock {
                    span: Span::new(first, 128),
                    event,
                    counter,
                    serial: self.issued[counter as usize],
                });
            }
        }
        worst
    }
}
