//! Checks that blocks nest as ifs and loops.

use super::{Verdict, VerifyError, at, require};
use crate::{Block, Function, Terminator};

/// An arm or a loop body that has begun and not ended.
struct Region {
    /// The block after its last.
    end: Block,
    /// How its last block leaves, unless it breaks.
    leaves: Terminator,
    /// Where a break from it goes.
    exit: Option<Block>,
}

pub(super) fn check(function: &Function) -> Result<(), VerifyError> {
    let end = Block::new(function.block_count());
    at(
        "the function",
        require(end != Function::ENTRY, "it has no block"),
    )?;
    let mut open = vec![Region {
        end,
        leaves: Terminator::Return,
        exit: None,
    }];
    for block in function.blocks() {
        at(block, check_terminator(function, block, &mut open))?;
    }
    function
        .blocks()
        .try_for_each(|block| at(block, check_edges(function, block)))
}

fn check_terminator(function: &Function, block: Block, open: &mut Vec<Region>) -> Verdict {
    let &Region { end, leaves, exit } = open.last().ok_or("the block follows the return")?;
    let next = block.next();
    match function.terminator(block) {
        Terminator::If {
            otherwise, merge, ..
        } => {
            require(
                next < otherwise && otherwise < merge && merge < end,
                "the arms do not nest",
            )?;
            let arm = |end| Region {
                end,
                leaves: Terminator::Jump(merge),
                exit,
            };
            open.extend([arm(merge), arm(otherwise)]);
        }
        Terminator::Loop { exit, .. } => {
            require(next < exit && exit < end, "the loop does not nest")?;
            open.push(Region {
                end: exit,
                leaves: Terminator::Continue(next),
                exit: Some(exit),
            });
        }
        last => {
            require(next == end, "the block leaves its construct early")?;
            require(
                last == leaves || Some(last) == exit.map(Terminator::Break),
                "the block has the wrong target",
            )?;
            open.pop();
        }
    }
    Ok(())
}

fn check_edges(function: &Function, block: Block) -> Verdict {
    let predecessors = function.predecessors(block);
    let reachable =
        block == Function::ENTRY || predecessors.first().is_some_and(|&first| first < block);
    require(reachable, "the block is unreachable")?;
    let leads_here = |&from: &Block| function.successors(from).any(|to| to == block);
    let is_listed = |to| function.predecessors(to).binary_search(&block).is_ok();
    let agree = predecessors.is_sorted_by(|a, b| a < b)
        && predecessors.iter().all(leads_here)
        && function.successors(block).all(is_listed);
    require(agree, "predecessors and successors disagree")
}
