//! Encodes the code and fills in its branches.

use crate::isa::{Generation, Inst, Isa, Mods, Op};

/// gfx1010 mishandles a branch with this offset.
const BAD_OFFSET: i16 = 0x3f;

/// An instruction's size in dwords.
pub(super) fn size(isa: Isa, inst: &Inst) -> usize {
    if inst.op == Op::label {
        0
    } else {
        isa.encode(inst).dwords().len()
    }
}

struct Branch {
    inst: usize,
    dword: usize,
    label: usize,
}

/// Leaves the code as it was encoded, and returns its dwords; or `None` if a branch is out of range.
pub(super) fn assemble(isa: Isa, code: &mut Vec<Inst>, labels: usize) -> Option<Vec<u32>> {
    let mut dwords = Vec::with_capacity(2 * code.len());
    let mut places = vec![0; labels];
    let mut branches = Vec::with_capacity(labels);
    let mut counter = 0;
    let mut relocations = Vec::new();
    for (at, inst) in code.iter().enumerate() {
        if inst.op == Op::s_getpc_b64 {
            counter = 4 * (dwords.len() as u32 + 1);
        } else if matches!(inst.mods, Mods::DataOffset) {
            relocations.push((at, dwords.len() + 1, inst.literal.wrapping_sub(counter)));
        }
        if let Some(label) = inst.mods.label().map(|label| label.0 as usize) {
            if inst.op == Op::label {
                places[label] = dwords.len();
                continue;
            }
            branches.push(Branch {
                inst: at,
                dword: dwords.len(),
                label,
            });
        }
        isa.encode(inst).append_to(&mut dwords);
    }
    let distance = |branch: &Branch| places[branch.label] as isize - branch.dword as isize - 1;
    if isa.generation() == Generation::Gfx10
        && branches
            .iter()
            .any(|branch| distance(branch) == BAD_OFFSET.into())
    {
        *code = avoid_bad_offsets(code, &branches, &places);
        return assemble(isa, code, labels);
    }
    for branch in &branches {
        dwords[branch.dword] |= u32::from(i16::try_from(distance(branch)).ok()? as u16);
    }
    for (inst, dword, literal) in relocations {
        (code[inst].literal, dwords[dword]) = (literal, literal);
    }
    Some(dwords)
}

/// Puts a no-op after each branch that would have the bad offset. Going backward, the no-ops that
/// lengthen a branch are known when it is reached, so none is left with that offset.
fn avoid_bad_offsets(code: &[Inst], branches: &[Branch], places: &[usize]) -> Vec<Inst> {
    let mut padded: Vec<&Branch> = Vec::new();
    for branch in branches.iter().rev() {
        let target = places[branch.label];
        let between = padded
            .iter()
            .rev()
            .take(BAD_OFFSET as usize)
            .take_while(|later| later.dword < target);
        if target + between.count() == branch.dword + 1 + BAD_OFFSET as usize {
            padded.push(branch);
        }
    }
    let mut out = Vec::with_capacity(code.len() + padded.len());
    for (at, inst) in code.iter().enumerate() {
        out.push(*inst);
        if padded.pop_if(|branch| branch.inst == at).is_some() {
            out.push(Inst::control(Op::s_nop, 0).with_origin(inst.origin));
        }
    }
    out
}
