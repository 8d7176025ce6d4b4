//! Moves each load up, with the instructions that compute its address.
//!
//! A load rises until its latency is covered, or it meets a store that it may depend on, a point
//! with no register to spare, or the wait for another load that it needs. Loads that stop at one
//! point follow all their addresses and so form a clause.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::{SPACES, is_flag, is_load};
use crate::units::Units;
use crate::{Effects, Function, Inst, Liveness, Opcode, Operand};

/// The furthest that a load moves, which bounds the work for each.
const MAX_DISTANCE: usize = 192;
/// The most instructions that move with one load.
const MAX_FOLLOWERS: usize = 24;
/// How much further than its latency a load goes to join others.
const CLAUSE_REACH: usize = 24;

/// Positions count from the start of the region. Gap `n` lies before position `n`.
#[derive(Clone, Copy)]
struct Node {
    /// The gap that the instruction has moved to.
    gap: Option<u32>,
    /// Not zero for a load.
    latency: u16,
    is_movable: bool,
    /// How many loads in its own gap it waits for, one after another.
    depth: u16,
}

#[derive(Clone, Copy)]
struct Gap {
    /// The first position that waits for one of the loads here.
    first_wait: u32,
    has_loads: bool,
    splits_flag: bool,
}

pub(super) struct EarlyLoads {
    limits: Units,
    /// For each value, its number of uses, and the instruction that defines it once that is seen.
    use_counts: Vec<u32>,
    definers: Vec<u32>,
    start: usize,
    nodes: Vec<Node>,
    gaps: Vec<Gap>,
    pressures: Vec<Units>,
    order: Vec<u32>,
}

fn add_units(units: &mut Units, entries: &[Operand], counts: impl Fn(&Operand) -> bool) {
    for entry in entries
        .iter()
        .filter(|entry| entry.value().is_some() && counts(entry))
    {
        *units += Units::of(entry.class());
    }
}

impl EarlyLoads {
    pub(super) fn new<Op>(function: &Function<Op>, limits: Units) -> Self {
        let mut use_counts = vec![0; function.value_count()];
        let operands = function
            .insts
            .iter()
            .flat_map(|inst| function.operands(inst));
        let inputs = function.phis.iter().flat_map(|phi| function.inputs(phi));
        operands
            .chain(inputs)
            .filter_map(Operand::value)
            .for_each(|value| use_counts[value.index()] += 1);
        Self {
            limits,
            use_counts,
            definers: vec![u32::MAX; function.value_count()],
            start: 0,
            nodes: Vec::new(),
            gaps: Vec::new(),
            pressures: Vec::new(),
            order: Vec::new(),
        }
    }

    /// The new order of `region`, if it differs from the old.
    pub(super) fn order<Op: Opcode>(
        &mut self,
        function: &Function<Op>,
        liveness: &Liveness,
        region: Range<usize>,
    ) -> Option<&[u32]> {
        let insts = &function.insts[region.clone()];
        insts[1..].iter().find(|inst| is_load(inst))?;
        self.start = region.start;
        self.nodes.clear();
        self.nodes.reserve(insts.len());
        self.gaps.clear();
        self.gaps.resize(
            insts.len(),
            Gap {
                first_wait: u32::MAX,
                has_loads: false,
                splits_flag: false,
            },
        );
        self.pressures.clear();
        self.pressures
            .extend_from_slice(&liveness.pressures()[region]);

        let mut after_write = [0; SPACES.len()];
        for (position, inst) in insts.iter().enumerate() {
            let effects = inst.op.effects();
            self.add_node(function, inst, effects);
            let mut floor = 0;
            for (after_write, (reads, writes)) in after_write.iter_mut().zip(SPACES) {
                if effects.contains(writes) {
                    *after_write = position + 1;
                } else if effects.contains(reads) {
                    floor = floor.max(*after_write);
                }
            }
            if self.nodes[position].latency > 0 && !effects.is_observable() {
                self.hoist(function, position, floor);
            }
        }
        self.sort(function, insts);
        (!self.order.is_sorted()).then_some(&self.order)
    }

    /// The position of the instruction of this region that defines `operand`.
    #[inline]
    fn definer(&self, operand: &Operand) -> Option<usize> {
        let position = (self.definers[operand.value()?.index()] as usize).wrapping_sub(self.start);
        (position < self.nodes.len()).then_some(position)
    }

    fn is_shared(&self, entry: &Operand) -> bool {
        entry
            .value()
            .is_some_and(|value| self.use_counts[value.index()] > 1)
    }

    /// The first gap that comes after the instruction at `position`, or may hold things after it.
    fn gap_after(&self, position: usize) -> usize {
        self.nodes[position]
            .gap
            .map_or(position + 1, |gap| gap as usize)
    }

    fn add_node<Op: Opcode>(&mut self, function: &Function<Op>, inst: &Inst<Op>, effects: Effects) {
        let position = self.nodes.len();
        let mut is_movable = !effects.intersects(Effects::READS | Effects::WRITES);
        for operand in function.operands(inst) {
            is_movable &= !(is_flag(operand) && self.is_shared(operand));
            let Some(definer) = self.definer(operand) else {
                continue;
            };
            if let Some(gap) = self.nodes[definer]
                .gap
                .filter(|_| self.nodes[definer].latency > 0)
            {
                let first_wait = &mut self.gaps[gap as usize].first_wait;
                *first_wait = (*first_wait).min(position as u32);
            }
            if is_flag(operand) {
                let between = definer.max(position.saturating_sub(MAX_DISTANCE)) + 1..=position;
                self.gaps[between]
                    .iter_mut()
                    .for_each(|gap| gap.splits_flag = true);
            }
        }
        for result in function.results(inst) {
            is_movable &= !(is_flag(result) && self.is_shared(result));
            if let Some(value) = result.value() {
                self.definers[value.index()] = (self.start + position) as u32;
            }
        }
        let latency = is_load(inst).then(|| inst.op.latency());
        self.nodes.push(Node {
            gap: None,
            latency: latency.unwrap_or(0),
            is_movable,
            depth: 0,
        });
    }

    /// The first gap at which the results of the instruction at `position` cost no further wait.
    fn ready_gap(&self, position: usize) -> usize {
        let (issued, node) = (self.gap_after(position), self.nodes[position]);
        let first_wait = node
            .gap
            .map_or(u32::MAX, |gap| self.gaps[gap as usize].first_wait);
        match node.latency {
            0 => issued,
            latency => (issued + usize::from(latency)).min(first_wait as usize),
        }
    }

    fn hoist<Op: Opcode>(&mut self, function: &Function<Op>, load: usize, floor: usize) {
        let start = self.start;
        let inst_at = |position: usize| &function.insts[start + position];
        let distance = usize::from(self.nodes[load].latency).min(MAX_DISTANCE);
        let covered = load.saturating_sub(distance);
        // Up to the covered point it gains time, and a little beyond it may gain a clause.
        let clause =
            (covered.saturating_sub(CLAUSE_REACH)..=covered).rfind(|&gap| self.gaps[gap].has_loads);
        let mut floor = floor.max(clause.unwrap_or(covered));

        // What the move keeps live for longer.
        let mut extra = Units::NONE;
        add_units(&mut extra, function.results(inst_at(load)), |_| true);
        // Wide results need their registers in one piece, which a nearly full file seldom has.
        let mut limits = self.limits;
        for file in function.files() {
            limits[file] = limits[file].saturating_sub(extra[file].saturating_sub(1));
        }
        // Instructions that it depends on, by the gap after them, with the nearest last.
        let mut ahead = SmallVec::<[(usize, usize); 16]>::new();
        let mut followers = SmallVec::<[usize; MAX_FOLLOWERS]>::new();
        let mut newest = Some(load);
        let (mut gap, mut best) = (load, (load, 0, extra));
        loop {
            if let Some(position) = newest.take() {
                for definer in function
                    .operands(inst_at(position))
                    .iter()
                    .filter_map(|o| self.definer(o))
                {
                    let node = self.nodes[definer];
                    let entry = (self.gap_after(definer), definer);
                    if node.latency > 0 || !node.is_movable {
                        floor = floor.max(self.ready_gap(definer));
                    } else if let Err(place) = ahead.binary_search(&entry) {
                        ahead.insert(place, entry);
                    }
                }
            }
            if gap <= floor {
                break;
            }
            if let Some(&(_, follower)) = ahead.last().filter(|&&(after, _)| after >= gap) {
                ahead.pop();
                if followers.len() == MAX_FOLLOWERS {
                    break;
                }
                followers.push(follower);
                add_units(&mut extra, function.results(inst_at(follower)), |result| {
                    self.is_shared(result)
                });
                newest = Some(follower);
                continue;
            }
            gap -= 1;
            if !self.pressures[gap].can_add(extra, limits) {
                break;
            }
            if !self.gaps[gap].splits_flag {
                best = (gap, followers.len(), extra);
            }
        }

        let (gap, count, extra) = best;
        for &position in followers[..count].iter().chain([&load]) {
            self.nodes[position].gap = Some(gap as u32);
        }
        self.gaps[gap].has_loads = true;
        for units in &mut self.pressures[gap..load] {
            *units += extra;
        }
    }

    fn sort<Op>(&mut self, function: &Function<Op>, insts: &[Inst<Op>]) {
        let mut moved = SmallVec::<[_; 64]>::new();
        for (position, inst) in insts.iter().enumerate() {
            let Node {
                gap: Some(gap),
                latency,
                ..
            } = self.nodes[position]
            else {
                continue;
            };
            let definers = function
                .operands(inst)
                .iter()
                .filter_map(|operand| self.definer(operand));
            let neighbours = definers
                .map(|definer| self.nodes[definer])
                .filter(|node| node.gap == Some(gap));
            let depth = neighbours
                .map(|node| node.depth + u16::from(node.latency > 0))
                .max()
                .unwrap_or(0);
            self.nodes[position].depth = depth;
            moved.push((gap, depth, latency > 0, Reverse(latency), position as u32));
        }
        moved.sort_unstable();

        self.order.clear();
        self.order.reserve(insts.len());
        let mut moved = moved.into_iter().peekable();
        for (position, node) in (0..).zip(&self.nodes) {
            while let Some((.., other)) = moved.next_if(|&(gap, ..)| gap == position) {
                self.order.push(other);
            }
            self.order.extend(node.gap.is_none().then_some(position));
        }
    }
}
