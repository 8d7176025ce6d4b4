//! Removes branches that cost more than they save, and the labels and code that they leave unused.

use super::Error;
use crate::isa::{Flags, Format, Inst, Isa, Kind, Label, Mods, Op, Scope, Workgroup};

/// Running this many cycles of instructions with no lane active is no slower than a branch.
const CHEAPER_THAN_A_BRANCH: u32 = 16;
/// How far to look for a branch's label.
const WINDOW: usize = 48;

/// One more than the greatest label.
pub(super) fn count_labels(code: &[Inst]) -> Result<usize, Error> {
    let count = code
        .iter()
        .filter_map(index)
        .max()
        .map_or(0, |last| last + 1);
    let mut is_missing = vec![None; count];
    for inst in code {
        if let Some(label) = index(inst) {
            *is_missing[label].get_or_insert(true) &= inst.op != Op::label;
        }
    }
    let missing = is_missing.iter().position(|&it| it == Some(true));
    missing.map_or(Ok(count), |label| Err(Error::MissingLabel(label as u32)))
}

pub(super) fn tidy(code: &mut Vec<Inst>, labels: usize, workgroup: Workgroup, isa: Isa) {
    if (1..=isa.wave.lanes()).contains(&workgroup.invocations) {
        // A wave is always in step with itself.
        code.retain(|inst| {
            inst.op != Op::s_barrier
                && (inst.op != Op::fence || inst.mods.fence().scope > Scope::Workgroup)
        });
    }
    if labels == 0 {
        return;
    }
    let mut uses = thread_jumps(code, labels);
    remove_unreachable(code, &mut uses);
    remove_short_branches(code, &mut uses);
    remove_unreachable(code, &mut uses);
}

fn index(inst: &Inst) -> Option<usize> {
    inst.mods.label().map(|label| label.0 as usize)
}

/// Sends each branch past the labels and `s_branch`es at its target. Returns each label's uses.
fn thread_jumps(code: &mut [Inst], labels: usize) -> Vec<u32> {
    // Going backward, a later label is resolved before an earlier one needs it.
    let mut resolved: Vec<Label> = (0..labels as u32).map(Label).collect();
    let mut onward = None;
    for inst in code.iter().rev() {
        onward = match (inst.op, inst.mods.label()) {
            (Op::label, Some(label)) => {
                resolved[label.0 as usize] = onward.unwrap_or(label);
                onward.or(Some(label))
            }
            (Op::s_branch, Some(target)) => Some(resolved[target.0 as usize]),
            _ => None,
        };
    }
    let mut uses = vec![0; labels];
    for inst in code.iter_mut().filter(|inst| inst.op != Op::label) {
        if let Some(label) = index(inst) {
            // A back edge's label was not resolved when it was met.
            let target = resolved[resolved[label].0 as usize];
            inst.mods = Mods::Label(target);
            uses[target.0 as usize] += 1;
        }
    }
    uses
}

fn remove_unreachable(code: &mut Vec<Inst>, uses: &mut [u32]) {
    let mut is_reachable = true;
    code.retain(|inst| match index(inst) {
        Some(label) if inst.op == Op::label => {
            is_reachable |= uses[label] > 0;
            uses[label] > 0
        }
        Some(label) if !is_reachable => {
            uses[label] -= 1;
            false
        }
        _ => {
            let keep = is_reachable;
            is_reachable &= !inst.op.ends_flow();
            keep
        }
    });
}

/// Goes backward, so that an inner branch is gone before the one around it is judged.
fn remove_short_branches(code: &mut Vec<Inst>, uses: &mut [u32]) {
    let mut kept = code.len();
    for at in (0..code.len()).rev() {
        let mut inst = code[at];
        if let Some(label) = index(&inst).filter(|_| inst.op != Op::label) {
            let budget = if inst.op == Op::s_cbranch_execz {
                CHEAPER_THAN_A_BRANCH
            } else {
                0
            };
            if reaches(&code[kept..], label, budget, uses) {
                uses[label] -= 1;
                continue;
            }
            // A branch over a jump is the opposite branch to where the jump goes.
            let unused = code[kept..]
                .iter()
                .take(WINDOW)
                .take_while(|it| it.op == Op::label && index(it).is_some_and(|it| uses[it] == 0));
            let next = kept + unused.count();
            if let Some(opposite) = inst.op.inverted()
                && code.get(next).is_some_and(|jump| jump.op == Op::s_branch)
                && reaches(&code[next + 1..], label, 0, uses)
            {
                uses[label] -= 1;
                inst = Inst {
                    op: opposite,
                    ..code[next]
                };
                kept = next + 1;
            }
        }
        kept -= 1;
        code[kept] = inst;
    }
    code.drain(..kept);
}

/// Whether `code` runs into `label` within `budget` cycles, and harmlessly if no lane is active.
fn reaches(code: &[Inst], label: usize, mut budget: u32, uses: &[u32]) -> bool {
    let mut is_empty = true;
    for inst in code.iter().take(WINDOW) {
        match index(inst).filter(|_| inst.op == Op::label) {
            Some(passed) if passed == label => return true,
            Some(passed) if is_empty || uses[passed] == 0 => continue,
            _ => is_empty = false,
        }
        match idle_cycles(inst).and_then(|cycles| budget.checked_sub(cycles)) {
            Some(left) => budget = left,
            None => return false,
        }
    }
    false
}

/// What an instruction costs with no lane active, if it may run so.
fn idle_cycles(inst: &Inst) -> Option<u32> {
    match inst.op.format() {
        // What these give with no lane active could become an address.
        _ if inst.op.has(Flags::SCALAR_RESULT) => None,
        _ if matches!(
            inst.op,
            Op::s_setreg_b32 | Op::s_setreg_imm32_b32 | Op::s_setpc_b64
        ) =>
        {
            None
        }
        format if format.is_salu() => Some(2),
        Format::Valu | Format::Packed | Format::Dual => {
            Some(if inst.op.has(Flags::TRANSCENDENTAL) {
                4
            } else {
                1
            })
        }
        Format::Ds | Format::Buffer | Format::Global | Format::Scratch
            if matches!(inst.op.kind(), Kind::Store(_)) =>
        {
            Some(6)
        }
        _ => None,
    }
}
