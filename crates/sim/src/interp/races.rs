//! Which accesses are ordered, and a shadow of memory that remembers the latest ones.
//!
//! Barriers are followed exactly. Hand-offs through atomics are judged leniently, so that correct
//! shaders stay quiet: an access is published once its workgroup has passed a memory barrier and
//! then written atomically, and is visible to any workgroup that reads atomically after that.

use std::ops::Range;

use ir_core::{Barrier, Environment, Ordering, Scope, Value};
use rustc_hash::FxHashMap;

/// An invocation: its workgroup's number, and its own within that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Actor {
    pub(super) group: u64,
    pub(super) local: u32,
}

/// A kind of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    AtomicChange,
    CompareExchange,
}

impl Touch {
    fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    pub(super) fn is_atomic(self) -> bool {
        !matches!(self, Self::Read | Self::Write)
    }

    /// Whether two accesses race unless something orders them.
    fn conflicts_with(self, other: Self) -> bool {
        match (self, other) {
            // A plain read is the usual first guess of a compare-exchange loop, which verifies it.
            (Self::Read, Self::CompareExchange) | (Self::CompareExchange, Self::Read) => false,
            _ => (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic()),
        }
    }
}

/// The two kinds of memory that barriers order separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Shared,
    Global,
}

/// One access.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub(super) actor: Actor,
    pub(super) time: u64,
    pub(super) value: Value,
    pub(super) touch: Touch,
}

/// The times of the latest synchronization. Time moves on at each barrier and atomic.
#[derive(Default)]
pub(super) struct Clocks {
    now: u64,
    subgroup_size: u32,
    /// The running workgroup's last control barrier.
    met: u64,
    /// Its last memory barrier, in each domain.
    fenced: [u64; 2],
    /// The last memory barrier that a control barrier has followed.
    flushed: [u64; 2],
    /// Its last atomic read.
    listened: u64,
    /// Each of its invocations' last subgroup barrier.
    converged: Vec<u64>,
    /// For each workgroup that has any, the last memory barriers that an atomic write has followed.
    published: FxHashMap<u64, [u64; 2]>,
}

impl Clocks {
    pub(super) fn new(env: &Environment) -> Self {
        Self {
            subgroup_size: env.subgroup_size,
            converged: vec![0; env.invocations() as usize],
            ..Self::default()
        }
    }

    pub(super) fn now(&self) -> u64 {
        self.now
    }

    pub(super) fn begin_workgroup(&mut self) {
        (self.fenced, self.listened) = ([0; 2], 0);
    }

    /// These invocations of one subgroup reach a barrier.
    pub(super) fn fence(&mut self, barrier: Barrier, locals: impl Iterator<Item = u32>) {
        self.now += 1;
        for (fenced, kind) in self
            .fenced
            .iter_mut()
            .zip([Ordering::SHARED, Ordering::GLOBAL])
        {
            if barrier.ordering.contains(kind) {
                *fenced = self.now;
            }
        }
        if barrier.execution >= Scope::Subgroup {
            locals.for_each(|local| self.converged[local as usize] = self.now);
        }
    }

    /// The whole workgroup leaves a control barrier.
    pub(super) fn meet(&mut self) {
        self.now += 1;
        (self.met, self.flushed) = (self.now, self.fenced);
    }

    pub(super) fn atomic(&mut self, visit: Visit) {
        self.now += 1;
        if visit.touch.writes() && self.fenced != [0; 2] {
            self.published.insert(visit.actor.group, self.fenced);
        }
        if visit.touch != Touch::AtomicWrite {
            self.listened = self.now;
        }
    }

    /// Whether an earlier access happens before what `actor` does now.
    fn orders(&self, earlier: &Visit, actor: Actor, domain: Domain) -> bool {
        let since = |time: u64| time > earlier.time;
        if earlier.actor.group == actor.group {
            let locals = [earlier.actor.local, actor.local];
            // A read is over once it has run. A write must also be made visible.
            let barrier = match earlier.touch.writes() {
                true => self.flushed[domain as usize],
                false => self.met,
            };
            let converged = locals[0] / self.subgroup_size == locals[1] / self.subgroup_size
                && locals
                    .iter()
                    .all(|&local| since(self.converged[local as usize]));
            if earlier.actor == actor || since(barrier) || converged {
                return true;
            }
        }
        let published = self.published.get(&earlier.actor.group);
        let published = published.map_or(0, |times| times[domain as usize]);
        since(published) && self.listened > published
    }
}

/// The accesses to one granule that later ones must be compared with.
#[derive(Default)]
struct Cell {
    write: Option<Visit>,
    /// What `write` stored.
    bits: u64,
    atomic_write: Option<Visit>,
    /// The latest read, and an earlier one that is not ordered before it.
    reads: [Option<Visit>; 2],
}

/// What an access found.
#[derive(Default)]
pub(super) struct Seen {
    /// An earlier access that it races with.
    pub(super) race: Option<Visit>,
    /// Whether it read something that nothing had written.
    pub(super) unwritten: bool,
}

/// The history of one region of memory.
pub(super) struct Shadow {
    domain: Domain,
    /// The bytes in a cell: those of the narrowest access.
    granule: usize,
    cells: FxHashMap<usize, Cell>,
}

impl Shadow {
    pub(super) fn new(domain: Domain, granule: usize) -> Self {
        Self {
            domain,
            granule,
            cells: FxHashMap::default(),
        }
    }

    /// Records an access. A plain write gives the `bits` that it stores.
    pub(super) fn visit(
        &mut self,
        bytes: Range<usize>,
        visit: Visit,
        bits: u64,
        clocks: &Clocks,
    ) -> Seen {
        let mut seen = Seen::default();
        let unordered = |earlier: &Visit| !clocks.orders(earlier, visit.actor, self.domain);
        for at in bytes.clone().step_by(self.granule) {
            let cell = self.cells.entry(at / self.granule).or_default();
            let bits = bits >> (8 * (at - bytes.start));
            // Writes of one value give that value in any order.
            let same = visit.touch == Touch::Write && cell.bits == bits;
            let conflicts =
                |earlier: &Visit| earlier.touch.conflicts_with(visit.touch) && unordered(earlier);
            let earlier = [
                cell.write.filter(|_| !same),
                cell.atomic_write,
                cell.reads[0],
                cell.reads[1],
            ];
            seen.race = seen.race.or(earlier.into_iter().flatten().find(conflicts));
            seen.unwritten |= !matches!(visit.touch, Touch::Write | Touch::AtomicWrite)
                && cell.write.or(cell.atomic_write).is_none();
            match visit.touch {
                Touch::Write => (cell.write, cell.bits) = (Some(visit), bits),
                Touch::AtomicWrite | Touch::AtomicChange | Touch::CompareExchange => {
                    cell.atomic_write = Some(visit)
                }
                Touch::Read | Touch::AtomicRead => {
                    let [latest, other] = cell.reads.map(|read| read.filter(unordered));
                    cell.reads = [Some(visit), other.or(latest)];
                }
            }
        }
        seen
    }
}
