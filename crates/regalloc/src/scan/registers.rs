//! Which value is in which register, now and at the ends of earlier blocks.

use machine_ir::{Reg, Value};

use crate::RegSet;

/// A saved state of the registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Snapshot {
    start: u32,
    end: u32,
}

pub(super) struct Registers {
    occupied: RegSet,
    /// The first unit of each value.
    heads: RegSet,
    occupants: [Option<Value>; RegSet::CAPACITY as usize],
    homes: Vec<Option<Reg>>,
    history: Vec<(Value, Reg)>,
    /// The snapshot that the state still equals, which makes unchanged blocks free.
    unchanged: Option<Snapshot>,
}

impl Registers {
    pub(super) fn new(value_count: usize) -> Self {
        Self {
            occupied: RegSet::EMPTY,
            heads: RegSet::EMPTY,
            occupants: [None; _],
            homes: vec![None; value_count],
            history: Vec::new(),
            unchanged: Some(Snapshot::default()),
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

    #[inline]
    pub(super) fn occupant(&self, reg: Reg) -> Option<Value> {
        self.occupants[reg.index()]
    }

    /// The values that start in `regs`.
    pub(super) fn values_in(&self, regs: RegSet) -> impl Iterator<Item = Value> {
        (self.heads & regs)
            .iter()
            .filter_map(|reg| self.occupant(reg))
    }

    #[inline]
    pub(super) fn occupy(&mut self, value: Value, reg: Reg) {
        debug_assert!(!self.occupied.intersects(RegSet::range(reg, value.size())));
        self.homes[value.index()] = Some(reg);
        self.heads.insert(reg);
        for unit in (0..value.size()).map(|offset| reg.plus(offset)) {
            self.occupants[unit.index()] = Some(value);
            self.occupied.insert(unit);
        }
        self.unchanged = None;
    }

    /// Takes `value` out of its register, if it has one.
    #[inline]
    pub(super) fn release(&mut self, value: Value) -> Option<Reg> {
        let reg = self.homes[value.index()].take()?;
        self.heads.remove(reg);
        for unit in (0..value.size()).map(|offset| reg.plus(offset)) {
            self.occupants[unit.index()] = None;
            self.occupied.remove(unit);
        }
        self.unchanged = None;
        Some(reg)
    }

    pub(super) fn save(&mut self) -> Snapshot {
        *self.unchanged.get_or_insert_with(|| {
            let start = self.history.len() as u32;
            let entry = |reg: Reg| Some((self.occupants[reg.index()]?, reg));
            self.history.extend(self.heads.iter().filter_map(entry));
            let end = self.history.len() as u32;
            Snapshot { start, end }
        })
    }

    /// The contents of a snapshot, in register order.
    pub(super) fn saved(&self, snapshot: Snapshot) -> &[(Value, Reg)] {
        &self.history[snapshot.start as usize..snapshot.end as usize]
    }

    pub(super) fn restore(&mut self, snapshot: Snapshot) {
        if self.unchanged == Some(snapshot) {
            return;
        }
        // States differ in few values, so only those are touched.
        let mut stale = self.heads;
        for entry in snapshot.start..snapshot.end {
            let (value, reg) = self.history[entry as usize];
            stale.remove(reg);
            if self.home(value) != Some(reg) {
                self.release(value);
                for unit in (0..value.size()).map(|offset| reg.plus(offset)) {
                    self.release_occupant(unit);
                    stale.remove(unit);
                }
                self.occupy(value, reg);
            }
        }
        for reg in (stale & self.heads).iter() {
            self.release_occupant(reg);
        }
        self.unchanged = Some(snapshot);
    }

    fn release_occupant(&mut self, reg: Reg) {
        if let Some(value) = self.occupant(reg) {
            self.release(value);
        }
    }
}
