//! Value numbering with one table for the whole program.
//!
//! A table for each block would have to be copied or chained down the dominator tree, which is
//! quadratic. Here an entry records where it was made. A hit counts if that place dominates, and
//! otherwise the newer instruction replaces the entry. Blocks come in depth-first order, so an
//! entry that has stopped dominating never starts again, and nothing is lost.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;

use crate::{Function, Imm, Inst};

/// Tells apart stretches of code that may run with different lanes active.
///
/// It changes at each block, and after a demote. Phis and ops that see the active lanes match
/// only under one id; all others use [`MaskId::ANY`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MaskId(u32);

impl MaskId {
    /// For instructions whose result does not depend on the active lanes.
    pub const ANY: Self = Self(0);

    /// Moves on to a new id.
    pub fn advance(&mut self) {
        self.0 += 1;
    }
}

#[derive(Clone, Copy, Debug)]
struct Numbered<I, B> {
    hash: u32,
    inst: I,
    block: B,
    mask: MaskId,
}

/// Finds an earlier equal instruction. `I` names instructions and `B` blocks, of any IR.
#[derive(Debug)]
pub struct ValueTable<I, B> {
    entries: HashTable<Numbered<I, B>>,
}

/// The table takes its bucket from the low bits and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<I: Copy, B: Copy> ValueTable<I, B> {
    /// A table with room for this many instructions.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            entries: HashTable::with_capacity(capacity),
        }
    }

    /// Returns an earlier instruction that is the `same` and whose block is `available` here.
    /// If there is none, records `inst` as made in `block`.
    #[inline]
    pub fn find_or_insert(
        &mut self,
        hash: u64,
        (inst, block, mask): (I, B, MaskId),
        same: impl Fn(I) -> bool,
        available: impl FnOnce(B) -> bool,
    ) -> Option<I> {
        let hash = ((hash ^ hash >> 32) as u32).wrapping_add(mask.0.wrapping_mul(0x9e37_79b9));
        let new = Numbered {
            hash,
            inst,
            block,
            mask,
        };
        let equal = |old: &Numbered<I, B>| old.hash == hash && old.mask == mask && same(old.inst);
        match self
            .entries
            .entry(spread(hash), equal, |old| spread(old.hash))
        {
            Entry::Occupied(old) if available(old.get().block) => return Some(old.get().inst),
            Entry::Occupied(old) => *old.into_mut() = new,
            Entry::Vacant(place) => drop(place.insert(new)),
        }
        None
    }
}

impl Function {
    #[inline]
    pub(crate) fn hash(&self, inst: &Inst) -> u64 {
        let mut hasher = FxHasher::default();
        (inst.op, inst.ty).hash(&mut hasher);
        match inst.op.arity() {
            // The padding goes in too, which spares a loop of unforeseeable length.
            Some(_) => inst.args.iter().for_each(|arg| arg.hash(&mut hasher)),
            None => self.args_of(inst).hash(&mut hasher),
        }
        match inst.imm {
            Imm::None => {}
            Imm::Bits([low, high]) => (low, high).hash(&mut hasher),
            imm => imm.hash(&mut hasher),
        }
        hasher.finish()
    }

    /// Whether two instructions compute the same, wherever each may stand.
    #[inline]
    pub(crate) fn are_equal(&self, a: &Inst, b: &Inst) -> bool {
        let have_same_operands = || match a.op.arity() {
            Some(_) => a.args == b.args,
            None => self.args_of(a) == self.args_of(b),
        };
        (a.op, a.ty) == (b.op, b.ty) && have_same_operands() && a.imm == b.imm
    }
}
