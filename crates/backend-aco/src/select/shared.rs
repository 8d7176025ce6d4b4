//! Pairs of shared-memory accesses that one two-address instruction can make.
//!
//! A later load moves up to the first of its pair, and an earlier store down to the second.

use ir_core::{Access, AccessFlags, Inst, Op as Ir, Space, Value};

use super::address::Address;
use super::emit::Operands;
use super::memory::effects;
use super::source::{Selected, Word};
use super::{Selector, dwords};
use crate::isa::{Memory, Op};
use crate::machine::{Opcode, VGPR};

/// How many instructions ahead a partner is looked for. Moving further would lengthen live ranges.
const WINDOW: usize = 48;
/// The greatest offset, in elements or in runs of 64 elements.
const MAX_STEPS: u32 = 255;

/// How two constant offsets fit one instruction.
#[derive(Clone, Copy)]
struct Fit {
    /// What must first be added to the address.
    base: u32,
    steps: [u32; 2],
    is_strided: bool,
}

fn fit(offsets: [u32; 2], bytes: u32) -> Option<Fit> {
    let least = offsets[0].min(offsets[1]);
    // A round base can serve other pairs too.
    let bases = [
        0,
        least - least % (bytes * (MAX_STEPS + 1)),
        least - least % (bytes * 64),
    ];
    let mut choices = bases
        .into_iter()
        .flat_map(|base| [(base, false), (base, true)]);
    choices.find_map(|(base, is_strided)| {
        let unit = if is_strided { 64 * bytes } else { bytes };
        let steps = offsets.map(|offset| (offset - base) / unit);
        let is_exact = offsets
            .iter()
            .all(|offset| (offset - base).is_multiple_of(unit));
        (is_exact && steps[0].max(steps[1]) <= MAX_STEPS && least as i32 >= 0).then_some(Fit {
            base,
            steps,
            is_strided,
        })
    })
}

impl Selector<'_> {
    /// The constant part of a shared access's address, if it may join a pair.
    fn pairable(&self, inst: &Inst) -> Option<u32> {
        let (access, bytes) = (inst.access()?, self.ir.accessed_type(inst).bytes());
        let is_plain =
            access.space == Space::Shared && !access.flags.contains(AccessFlags::VOLATILE);
        let constant = self
            .offset(inst, access)
            .constant
            .wrapping_add(self.constant(inst.args[1]).unwrap_or(0));
        (is_plain && matches!(bytes, 4 | 8) && u32::from(access.align) >= bytes).then_some(constant)
    }

    fn have_same_base(&self, a: &Inst, b: &Inst) -> bool {
        a.args[1] == b.args[1] || [a, b].iter().all(|it| self.constant(it.args[1]).is_some())
    }

    fn fit_of(&self, first: &Inst, second: &Inst) -> Option<Fit> {
        let bytes = self.ir.accessed_type(first).bytes();
        let is_alike = first.op == second.op
            && self.have_same_base(first, second)
            && self.ir.accessed_type(second).bytes() == bytes;
        let offsets = [
            self.pairable(first)?,
            is_alike.then(|| self.pairable(second))??,
        ];
        fit(offsets, bytes).filter(|_| offsets[0] != offsets[1])
    }

    /// Whether `moved` keeps its meaning on the other side of `other`.
    fn can_pass(&self, moved: &Inst, other: &Inst) -> bool {
        match other.access() {
            Some(access)
                if access.space == Space::Shared
                    && other.op != Ir::Atomic
                    && !access.flags.contains(AccessFlags::VOLATILE) =>
            {
                let is_apart = |(a, b): (u32, u32)| {
                    a.abs_diff(b) >= 8
                        || a != b
                            && [moved, other]
                                .iter()
                                .all(|it| self.ir.accessed_type(it).bytes() == 4)
                };
                (moved.op, other.op) == (Ir::Load, Ir::Load)
                    || moved.args[0] != other.args[0]
                    || self.have_same_base(moved, other)
                        && self
                            .pairable(moved)
                            .zip(self.pairable(other))
                            .is_some_and(is_apart)
            }
            Some(access) => access.space != Space::Shared,
            None => other.op != Ir::Barrier,
        }
    }

    fn find_partner(&self, value: Value) -> Option<(Value, Fit)> {
        let inst = &self.ir[value];
        self.pairable(inst)?;
        let window = &self.upcoming[..self.upcoming.len().min(WINDOW)];
        for (distance, &other) in window.iter().enumerate() {
            let candidate = &self.ir[other];
            let is_free = candidate.op == inst.op
                && matches!(self.selected[other], Selected::Nothing)
                && self.postponed_stores.iter().all(|pair| pair.0 != other);
            if is_free && let Some(fit) = self.fit_of(inst, candidate) {
                // Postponed stores have yet to happen too.
                let postponed = self.postponed_stores.iter().map(|pair| &pair.1);
                let can_move = inst.op == Ir::Store
                    || window[..distance]
                        .iter()
                        .chain(postponed)
                        .all(|&it| self.can_pass(candidate, &self.ir[it]));
                return can_move.then_some((other, fit));
            }
            if !self.can_pass(inst, candidate) {
                break;
            }
        }
        None
    }

    fn pair_address(&mut self, inst: &Inst, fit: Fit) -> Address {
        let variable = self.source(inst.args[1]).word;
        let base = self.plus(
            if variable.file().is_some() {
                variable
            } else {
                Word::ZERO
            },
            fit.base,
        );
        let mut operands = Operands::new();
        self.push_run(&mut operands, VGPR, &[base]);
        Address {
            operands,
            memory: Memory::at((fit.steps[0] | fit.steps[1] << 8) as i32),
        }
    }

    /// Selects a load together with a later one, and gives the first one's result.
    pub(super) fn paired_load(&mut self, value: Value, access: Access) -> Option<Selected> {
        const OPS: [[Op; 2]; 2] = [
            [Op::ds_load_2addr_b32, Op::ds_load_2addr_stride64_b32],
            [Op::ds_load_2addr_b64, Op::ds_load_2addr_stride64_b64],
        ];
        let (partner, fit) = self.find_partner(value)?;
        let inst = &self.ir[value];
        let (size, address) = (dwords(inst.ty), self.pair_address(inst, fit));
        let words = self.emit_load(
            OPS[size - 1][usize::from(fit.is_strided)],
            access,
            address,
            VGPR,
            2 * size,
        );
        self.selected[partner] = self.assemble(self.ir.ty(partner), &words[size..]);
        Some(self.assemble(inst.ty, &words[..size]))
    }

    /// Postpones a store, or emits it with one that was postponed. Returns whether it did either.
    pub(super) fn paired_store(&mut self, value: Value, access: Access) -> bool {
        const OPS: [[Op; 2]; 2] = [
            [Op::ds_store_2addr_b32, Op::ds_store_2addr_stride64_b32],
            [Op::ds_store_2addr_b64, Op::ds_store_2addr_stride64_b64],
        ];
        let Some(index) = self
            .postponed_stores
            .iter()
            .position(|pair| pair.0 == value)
        else {
            let pair = self
                .find_partner(value)
                .map(|(partner, _)| (partner, value));
            self.postponed_stores.extend(pair);
            return pair.is_some();
        };
        let pair = [self.postponed_stores.swap_remove(index).1, value].map(|it| &self.ir[it]);
        let fit = self
            .fit_of(pair[0], pair[1])
            .expect("they were found to fit");
        let Address {
            mut operands,
            memory,
        } = self.pair_address(pair[0], fit);
        for inst in pair {
            self.push_run(&mut operands, VGPR, &self.words(inst.args[2]));
        }
        let op = OPS[dwords(self.ir.accessed_type(pair[0])) - 1][usize::from(fit.is_strided)];

        self.out.push(
            Opcode::machine(op, effects(access, false, true)).with(memory),
            &[],
            &operands,
        );
        true
    }
}
