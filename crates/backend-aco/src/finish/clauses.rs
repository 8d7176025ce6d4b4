//! Clauses, from gfx10: `s_clause` keeps other waves' memory instructions from coming between a
//! run of ours, so that loads from neighbouring addresses share cache lines.

use crate::isa::{Flags, Format, Generation, Inst, Isa, Kind};

/// gfx11 can hang on longer clauses.
const LONGEST: usize = 32;

/// How many instructions at the start of `code` belong together: 1 if there is no clause.
#[inline]
pub(super) fn length(isa: Isa, code: &[Inst]) -> usize {
    let Some(kind) = kind(isa, &code[0]) else {
        return 1;
    };
    let joins = |inst: &&Inst| self::kind(isa, inst) == Some(kind) && shares_memory(inst, &code[0]);
    code.iter().take(LONGEST).take_while(joins).count()
}

/// A clause holds only one kind of load.
#[inline]
fn kind(isa: Isa, inst: &Inst) -> Option<(Format, bool)> {
    let info = inst.op.info();
    if !(info.format.is_vmem()
        && isa.is_rdna()
        && matches!(info.kind, Kind::Load(_) | Kind::Sample | Kind::Gather))
    {
        return None;
    }
    // NSAClause: gfx1010 mishandles scattered image addresses in a clause.
    let is_unsafe = inst.has_scattered_addresses() && isa.generation() == Generation::Gfx10
        || isa.may_skip_sampler(inst.op);
    (!is_unsafe).then_some((info.format, inst.op.has(Flags::SAMPLER)))
}

fn shares_memory(a: &Inst, b: &Inst) -> bool {
    match a.op.format() {
        Format::Buffer | Format::Image => a.src[0] == b.src[0],
        _ => true,
    }
}
