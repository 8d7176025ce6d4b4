//! What the checker knows about each register and slot.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use machine_ir::{Kind, Operand, Value};
use smallvec::{SmallVec, smallvec};

use crate::{Location, RegSet, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Content {
    Value(Value),
    Constant(u32, u16),
}

/// That a unit holds this part of a content.
type Fact = (Content, u32);
type Facts = SmallVec<[Fact; 1]>;

/// Registers, then slots.
pub(super) type Unit = u32;

pub(super) fn slot_unit(slot: Slot) -> Unit {
    RegSet::CAPACITY + slot.0
}

pub(super) fn unit_of(location: Location) -> Option<Unit> {
    match location {
        Location::None => None,
        Location::Reg(reg) => Some(reg.0.into()),
        Location::Slot(slot) => Some(slot_unit(slot)),
    }
}

pub(super) fn content(operand: &Operand) -> Option<Content> {
    match operand.kind() {
        Kind::Value(value) => Some(Content::Value(value)),
        Kind::Constant(bits) => Some(Content::Constant(bits, operand.modifiers())),
        _ => None,
    }
}

const PAGE: usize = 32;

/// The facts of each unit, in pages that states share until they differ.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct State {
    pages: Vec<Rc<[Facts; PAGE]>>,
    /// Phis whose input was undefined on every path here, so that any place will do.
    undefined: BTreeSet<Value>,
}

impl State {
    pub(super) fn new(units: u32) -> Self {
        let pages = vec![Rc::default(); (units as usize).div_ceil(PAGE)];
        Self {
            pages,
            undefined: BTreeSet::new(),
        }
    }

    fn facts(&self, unit: Unit) -> &Facts {
        &self.pages[unit as usize / PAGE][unit as usize % PAGE]
    }

    fn set(&mut self, unit: Unit, facts: Facts) {
        if *self.facts(unit) != facts {
            Rc::make_mut(&mut self.pages[unit as usize / PAGE])[unit as usize % PAGE] = facts;
        }
    }

    fn units(&self) -> std::ops::Range<Unit> {
        0..(self.pages.len() * PAGE) as Unit
    }

    pub(super) fn write(&mut self, to: Unit, size: u32, content: Option<Content>) {
        for part in 0..size {
            self.set(
                to + part,
                content.map_or(Facts::new(), |content| smallvec![(content, part)]),
            );
        }
    }

    pub(super) fn copy(&mut self, to: Unit, from: Unit, size: u32) {
        for part in 0..size {
            self.set(to + part, self.facts(from + part).clone());
        }
    }

    pub(super) fn holds(&self, unit: Unit, size: u32, content: Content) -> bool {
        self.is_undefined(content)
            || (0..size).all(|part| self.facts(unit + part).contains(&(content, part)))
    }

    fn is_undefined(&self, content: Content) -> bool {
        matches!(content, Content::Value(value) if self.undefined.contains(&value))
    }

    pub(super) fn swap(&mut self, a: Unit, b: Unit, size: u32) {
        for part in 0..size {
            let saved = self.facts(a + part).clone();
            self.copy(a + part, b + part, 1);
            self.set(b + part, saved);
        }
    }

    /// Gives each phi, all at once, the places of its input, and forgets the values that are not
    /// live on. Those include what the phis were on the last trip.
    pub(super) fn define_phis(
        &mut self,
        phis: &[(Value, Option<Content>)],
        is_live: impl Fn(Value) -> bool,
    ) {
        if phis.is_empty() {
            return;
        }
        let defined: BTreeSet<Value> = phis.iter().map(|&(phi, _)| phi).collect();
        let stays = |value: Value| is_live(value) && !defined.contains(&value);
        let mut fed: BTreeMap<Content, Vec<Value>> = BTreeMap::new();
        let mut undefined = Vec::new();
        for &(phi, input) in phis {
            match input.filter(|&input| !self.is_undefined(input)) {
                Some(input) => fed.entry(input).or_default().push(phi),
                None => undefined.push(phi),
            }
        }
        self.undefined.retain(|&value| stays(value));
        self.undefined.extend(undefined);
        for unit in self.units() {
            let old = self.facts(unit);
            if old.is_empty() {
                continue;
            }
            let mut facts: Facts = old
                .iter()
                .copied()
                .filter(|fact| matches!(fact.0, Content::Value(value) if stays(value)))
                .collect();
            for &(content, part) in old {
                let phis = fed.get(&content).into_iter().flatten();
                facts.extend(phis.map(|&phi| (Content::Value(phi), part)));
            }
            facts.sort_unstable();
            self.set(unit, facts);
        }
    }

    /// Keeps what holds in both states.
    pub(super) fn meet(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.undefined = &self.undefined & &other.undefined;
        let is_shared = |unit: &Unit| {
            let page = *unit as usize / PAGE;
            Rc::ptr_eq(&self.pages[page], &other.pages[page])
        };
        for unit in self.units().filter(|unit| !is_shared(unit)) {
            let in_both = |fact: &&Fact| {
                let agrees = |state: &Self| {
                    state.is_undefined(fact.0) || state.facts(unit).binary_search(fact).is_ok()
                };
                agrees(self) && agrees(other)
            };
            let mut facts: Facts = self
                .facts(unit)
                .iter()
                .chain(other.facts(unit))
                .filter(in_both)
                .copied()
                .collect();
            facts.sort_unstable();
            facts.dedup();
            both.set(unit, facts);
        }
        both
    }
}
