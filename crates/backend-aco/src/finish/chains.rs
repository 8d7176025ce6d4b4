//! Branches beyond 16 bits, as chains of `s_branch`.
//!
//! The code is cut into stretches. Between two of them lies an island, which the code jumps over,
//! with one `s_branch` for each label that far branches cross it to reach.

use std::collections::BTreeMap;

use super::assemble::size;
use super::hazards::wait_for_stores;
use crate::isa::{Flags, Generation, Inst, Isa, Kind, Label, Op};

/// A stretch's dwords, allowing one more for each instruction's hints. A branch may reach into the
/// next stretch, so two of them and an island must be within 2^15 dwords.
const STRETCH: usize = 14_000;

/// Returns the new code, and how many labels it has.
pub(super) fn insert(isa: Isa, code: &[Inst], labels: usize) -> (Vec<Inst>, usize) {
    let stretches = cut(isa, code);
    let mut homes = vec![0; labels];
    for (home, stretch) in stretches.iter().enumerate() {
        let placed = stretch
            .iter()
            .filter(|inst| inst.op == Op::label)
            .filter_map(|inst| inst.mods.label());
        placed.for_each(|label| homes[label.0 as usize] = home);
    }
    // Island `n` follows stretch `n`.
    let mut chains = Chains {
        homes,
        islands: vec![BTreeMap::new(); stretches.len()],
        labels,
    };
    let mut redirect = |from: usize, inst: &Inst| match inst.mods.label() {
        Some(label) if inst.op != Op::label => inst.with(chains.first_hop(from, label)),
        _ => *inst,
    };
    let stretches: Vec<Vec<Inst>> = stretches
        .iter()
        .enumerate()
        .map(|(from, stretch)| stretch.iter().map(|inst| redirect(from, inst)).collect())
        .collect();

    let mut out = Vec::with_capacity(code.len());
    for (stretch, island) in stretches
        .into_iter()
        .zip(std::mem::take(&mut chains.islands))
    {
        out.extend(stretch);
        let Some(last) = out.last().copied().filter(|_| !island.is_empty()) else {
            continue;
        };
        let over = (!last.op.ends_flow()).then(|| chains.new_label());
        if over.is_some() && isa.generation() == Generation::Gfx10 {
            wait_for_stores(isa, last.origin, &mut out);
        }
        out.extend(over.map(|over| Inst::labelled(Op::s_branch, over)));
        out.extend(island.values().flat_map(|hop| {
            [
                Inst::labelled(Op::label, hop.here),
                Inst::labelled(Op::s_branch, hop.next),
            ]
        }));
        out.extend(over.map(|over| Inst::labelled(Op::label, over)));
    }
    (out, chains.labels)
}

/// Cuts the code into stretches, but not between an instruction and a hazard fix that must stay
/// next to it, nor before a branch on VCC.
fn cut(isa: Isa, code: &[Inst]) -> Vec<&[Inst]> {
    let mut stretches = Vec::new();
    let (mut start, mut dwords) = (0, 0);
    for (at, inst) in code.iter().enumerate() {
        let tests_vcc =
            |inst: &Inst| inst.op.kind() == Kind::Branch && inst.op.has(Flags::READS_VCC);
        if dwords >= STRETCH && inst.op != Op::s_waitcnt_depctr && !tests_vcc(inst) {
            stretches.push(&code[start..at]);
            (start, dwords) = (at, 0);
        }
        dwords += size(isa, inst) + 1;
    }
    stretches.push(&code[start..]);
    stretches
}

#[derive(Clone, Copy)]
struct Hop {
    here: Label,
    next: Label,
}

struct Chains {
    /// The stretch of each original label.
    homes: Vec<usize>,
    /// Each island's hops, by the label that they lead to in the end.
    islands: Vec<BTreeMap<u32, Hop>>,
    labels: usize,
}

impl Chains {
    fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels as u32 - 1)
    }

    /// Where a branch in stretch `from` goes, to reach `target`.
    fn first_hop(&mut self, from: usize, target: Label) -> Label {
        let home = self.homes[target.0 as usize];
        // The islands at the far end of each stretch in between, starting nearest the branch.
        let crossed = (0..home.abs_diff(from).saturating_sub(1)).map(|step| {
            if from < home {
                from + 1 + step
            } else {
                from - 2 - step
            }
        });
        let missing: Vec<usize> = crossed
            .clone()
            .take_while(|&island| !self.islands[island].contains_key(&target.0))
            .collect();
        let known = crossed.clone().nth(missing.len());
        let mut next = known.map_or(target, |island| self.islands[island][&target.0].here);
        for island in missing.into_iter().rev() {
            let here = self.new_label();
            self.islands[island].insert(target.0, Hop { here, next });
            next = here;
        }
        next
    }
}
