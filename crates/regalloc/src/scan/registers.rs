//! Which value is in which register, now and at the ends of earlier blocks.
//!
//! Saved states share the pages in which they agree, so saving, restoring and comparing them
//! costs what changed in between, not what is live.

use machine_ir::{Reg, Value};

use crate::RegSet;

const PAGE_UNITS: usize = 16;
const PAGES: usize = RegSet::CAPACITY as usize / PAGE_UNITS;

/// The value that starts at each unit.
type Page = [Option<Value>; PAGE_UNITS];

/// A saved state of the registers. The default has them all free.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Snapshot([u32; PAGES]);

/// How two states differ: the values that start at a register in only one of them.
#[derive(Default)]
pub(super) struct Differences {
    old: Vec<(Value, Reg)>,
    new: Vec<(Value, Reg)>,
    /// For each value, where it is in `old`, if it is there at all.
    old_positions: Vec<u8>,
}

/// A value that is somewhere new.
pub(super) struct Arrival {
    pub(super) value: Value,
    pub(super) from: Option<Reg>,
    pub(super) to: Reg,
}

impl Differences {
    pub(super) fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        self.new.iter().map(|&(value, to)| {
            let old = self.old.get(usize::from(self.old_positions[value.index()]));
            let from = old.filter(|old| old.0 == value).map(|old| old.1);
            Arrival { value, from, to }
        })
    }
}

pub(super) struct Registers {
    occupied: RegSet,
    pages: [Page; PAGES],
    homes: Vec<Option<Reg>>,
    saved_pages: Vec<Page>,
    /// What the state equals, but for the pages whose bits are set in `changed`.
    snapshot: Snapshot,
    changed: u16,
}

impl Registers {
    pub(super) fn new(value_count: usize, block_count: usize) -> Self {
        let mut saved_pages = Vec::with_capacity(2 * block_count + PAGES);
        saved_pages.push(Page::default());
        Self {
            occupied: RegSet::EMPTY,
            pages: [Page::default(); _],
            homes: vec![None; value_count],
            saved_pages,
            snapshot: Snapshot::default(),
            changed: 0,
        }
    }

    #[inline]
    pub(super) fn occupied(&self) -> RegSet {
        self.occupied
    }

    #[inline]
    pub(super) fn home(&self, value: Value) -> Option<Reg> {
        self.homes[value.index()]
    }

    /// The registers that hold `value`.
    #[inline]
    pub(super) fn extent(&self, value: Value) -> RegSet {
        self.home(value)
            .map_or(RegSet::EMPTY, |reg| RegSet::range(reg, value.size()))
    }

    /// The value that starts at each unit.
    #[inline]
    pub(super) fn starts(&self) -> &[Option<Value>] {
        self.pages.as_flattened()
    }

    #[inline]
    pub(super) fn occupant(&self, reg: Reg) -> Option<Value> {
        self.occupied.contains(reg).then_some(())?;
        (0..=reg.0)
            .rev()
            .find_map(|start| self.starts()[usize::from(start)])
    }

    /// The values that start in `regs`.
    pub(super) fn values_in(&self, regs: RegSet) -> impl Iterator<Item = Value> {
        (self.occupied & regs)
            .iter()
            .filter_map(|reg| self.starts()[reg.index()])
    }

    #[inline]
    pub(super) fn occupy(&mut self, value: Value, reg: Reg) {
        debug_assert!(!self.occupied.intersects(RegSet::range(reg, value.size())));
        self.homes[value.index()] = Some(reg);
        self.pages.as_flattened_mut()[reg.index()] = Some(value);
        self.changed |= 1 << (reg.index() / PAGE_UNITS);
        self.occupied.insert(reg, value.size());
    }

    /// Takes `value` out of its register, if it has one.
    #[inline]
    pub(super) fn release(&mut self, value: Value) -> Option<Reg> {
        let reg = self.homes[value.index()].take()?;
        self.pages.as_flattened_mut()[reg.index()] = None;
        self.changed |= 1 << (reg.index() / PAGE_UNITS);
        self.occupied.remove(reg, value.size());
        Some(reg)
    }

    #[inline]
    pub(super) fn save(&mut self) -> Snapshot {
        while self.changed != 0 {
            let page = self.changed.trailing_zeros() as usize;
            self.changed &= self.changed - 1;
            self.snapshot.0[page] = self.saved_pages.len() as u32;
            self.saved_pages.push(self.pages[page]);
        }
        self.snapshot
    }

    /// Replaces the contents of `differences`.
    pub(super) fn compare(&self, old: &Snapshot, new: &Snapshot, differences: &mut Differences) {
        differences.old.clear();
        differences.new.clear();
        if old == new {
            return;
        }
        differences.old_positions.resize(self.homes.len(), 0);
        for page in (0..PAGES).filter(|&page| old.0[page] != new.0[page]) {
            let saved = |state: &Snapshot| &self.saved_pages[state.0[page] as usize];
            let (old, new) = (saved(old), saved(new));
            for unit in (0..PAGE_UNITS).filter(|&unit| old[unit] != new[unit]) {
                let reg = Reg((page * PAGE_UNITS + unit) as u8);
                if let Some(value) = old[unit] {
                    differences.old_positions[value.index()] = differences.old.len() as u8;
                    differences.old.push((value, reg));
                }
                if let Some(value) = new[unit] {
                    differences.new.push((value, reg));
                }
            }
        }
    }

    /// Where `value` is in a saved state.
    pub(super) fn saved_home(&self, snapshot: &Snapshot, value: Value) -> Option<Reg> {
        let mut units = snapshot
            .0
            .iter()
            .flat_map(|&page| &self.saved_pages[page as usize]);
        units
            .position(|&start| start == Some(value))
            .map(|unit| Reg(unit as u8))
    }

    pub(super) fn restore(&mut self, snapshot: &Snapshot, scratch: &mut Differences) {
        if self.save() == *snapshot {
            return;
        }
        self.compare(&self.snapshot, snapshot, scratch);
        for &(value, _) in &scratch.old {
            self.release(value);
        }
        for &(value, reg) in &scratch.new {
            self.occupy(value, reg);
        }
        (self.snapshot, self.changed) = (*snapshot, 0);
    }
}
