//! Runs LLVM's wait and hazard passes on a finished kernel. Whatever they add is missing from it.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::lift::{self, Lifter};
use super::llvm::{Llvm, Subtarget};
use super::tables::Tables;
use crate::tool::{self, regex};

const WAIT_PASS: &str = "si-insert-waitcnts";
const HAZARD_PASSES: &str = "post-RA-hazard-rec,amdgpu-wait-sgpr-hazards";
/// The counters in the operand of `s_waitcnt_depctr`.
const DEPCTR_FIELDS: [i64; 6] = [0x1, 0x2, 0x1c, 0x100, 0xe00, 0xf000];

/// An instruction as LLVM prints it, and the number of the one that it came from.
type Line = (String, Option<usize>);

pub(super) fn check(
    llvm: &Llvm,
    tables: &Tables,
    subtarget: &Subtarget,
    path: &Path,
    kernel: &str,
) -> Result<()> {
    let instructions = lift::decode(llvm, subtarget, path, kernel)?;
    let lifter = Lifter::new(tables, subtarget, &instructions);
    for passes in [WAIT_PASS, HAZARD_PASSES] {
        let module = lifter.module(passes == WAIT_PASS)?;
        let before = run_passes(llvm, subtarget, &module, "none")?;
        let after = run_passes(llvm, subtarget, &module, passes)?;
        if let Some(added) = first_addition(&before, &after) {
            let next = after[added..].iter().find_map(|&(_, number)| number);
            let at = &instructions[next.unwrap_or(instructions.len() - 1)];
            let offset = at.address - instructions[0].address;
            bail!(
                "{kernel}+{offset:#x}: at `{}` LLVM wants {}",
                at.text,
                after[added].0
            );
        }
    }
    Ok(())
}

fn run_passes(llvm: &Llvm, subtarget: &Subtarget, module: &str, passes: &str) -> Result<Vec<Line>> {
    let mut llc = llvm.targeting("llc", subtarget);
    let output = tool::text(
        llc.args(["-run-pass", passes, "-x", "mir", "-o", "-"]),
        module,
    )?;
    let (_, body) = output
        .split_once("\nbody:")
        .context("llc printed no function")?;
    let lines = body.lines().skip(1).map(str::trim);
    let instructions = lines.filter(|line| !regex!(r"^(bb\.|successors:|\.\.\.|$)").is_match(line));
    let split = |line: &str| {
        let (text, location) = line.split_once("debug-location").unwrap_or((line, ""));
        let number = regex!(r"line: (\d+)").captures(location);
        let number = number.and_then(|number| number[1].parse::<usize>().ok()?.checked_sub(1));
        (text.trim_end_matches([',', ' ']).to_owned(), number)
    };
    Ok(instructions.map(split).collect())
}

/// The position in `after` of the first needed instruction that `before` lacks.
fn first_addition(before: &[Line], after: &[Line]) -> Option<usize> {
    let mut unmatched: HashMap<&Line, usize> = HashMap::new();
    for line in before {
        *unmatched.entry(line).or_default() += 1;
    }
    (0..after.len()).find(|&position| {
        if let Some(count @ 1..) = unmatched.get_mut(&after[position]) {
            *count -= 1;
            return false;
        }
        // Releasing the VGPRs early is an optimisation, and comes with a no-op of its own.
        let is_release = after[position..]
            .iter()
            .take(2)
            .any(|(text, _)| text.starts_with("S_SENDMSG 3"));
        // The fix for a VALU mask write is added even where it already is.
        let is_repeated = after.get(position + 1).is_some_and(|next| {
            unmatched.get(next).is_some_and(|&count| count > 0)
                && waits_as_long(&next.0, &after[position].0)
        });
        !is_release && !is_repeated
    })
}

/// Whether both are `s_waitcnt_depctr`, and `present` waits for at least as much as `wanted`.
fn waits_as_long(present: &str, wanted: &str) -> bool {
    let counters = |text: &str| text.strip_prefix("S_WAITCNT_DEPCTR ")?.parse::<i64>().ok();
    let covers = |(present, wanted): (i64, i64)| {
        DEPCTR_FIELDS
            .iter()
            .all(|field| present & field <= wanted & field)
    };
    counters(present).zip(counters(wanted)).is_some_and(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addition(before: &[&str], after: &[&str]) -> Option<usize> {
        let lines = |texts: &[&str]| {
            texts
                .iter()
                .map(|&text| (text.to_owned(), None))
                .collect::<Vec<_>>()
        };
        first_addition(&lines(before), &lines(after))
    }

    #[test]
    fn an_added_wait_is_a_finding_unless_one_as_strong_follows() {
        let (strong, weak) = ("S_WAITCNT_DEPCTR 4094", "S_WAITCNT_DEPCTR 65534");
        assert_eq!(addition(&["A", "B"], &["A", "S_WAITCNT 0", "B"]), Some(1));
        assert_eq!(addition(&[strong], &[weak, strong]), None);
        assert_eq!(addition(&[weak], &[strong, weak]), Some(0));
        assert_eq!(addition(&["A"], &["S_NOP 0", "S_SENDMSG 3", "A"]), None);
    }
}
