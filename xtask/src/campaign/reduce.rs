//! Shrinks a program for as long as it keeps failing.

use super::program::{Block, Expr, Kind, Program, Statement};

/// Tries ever smaller changes, and keeps each one after which `still_fails` holds.
pub(super) fn reduce(mut program: Program, still_fails: impl Fn(&Program) -> bool) -> Program {
    let passes = [
        Pass::Delete(64),
        Pass::Delete(16),
        Pass::Delete(4),
        Pass::Delete(1),
        Pass::Unwrap,
        Pass::Simplify,
    ];
    loop {
        let mut has_shrunk = false;
        for pass in passes {
            // A change that is kept takes its place in the order with it.
            let mut skipped = 0;
            while let Some(smaller) = pass.changed(&program, skipped) {
                if still_fails(&smaller) {
                    (program, has_shrunk) = (smaller, true);
                } else {
                    skipped += 1;
                }
            }
        }
        if !has_shrunk {
            break;
        }
    }
    let smaller = [1, 2, 4, 8, 32]
        .into_iter()
        .filter(|&size| size < program.invocations());
    let mut smaller = smaller.map(|size| Program {
        workgroup_size: [size, 1, 1],
        ..program.clone()
    });
    smaller.find(still_fails).unwrap_or(program)
}

/// A kind of change, each of which makes the tree smaller.
#[derive(Clone, Copy)]
enum Pass {
    /// Deletes this many statements in a row.
    Delete(usize),
    /// Replaces a construct by one of its blocks.
    Unwrap,
    /// Replaces an expression by a constant, or by a part of itself.
    Simplify,
}

/// Counts possible changes down to the one to make.
struct Countdown(usize);

impl Countdown {
    /// Passes `count` changes, unless the one to make is among them.
    fn among(&mut self, count: usize) -> Option<usize> {
        let chosen = (self.0 < count).then_some(self.0);
        self.0 = self.0.saturating_sub(count);
        chosen
    }
}

impl Pass {
    /// The program after the change that follows `skipped` others, if there are that many.
    fn changed(self, program: &Program, skipped: usize) -> Option<Program> {
        let mut program = program.clone();
        self.change(&mut program.body, &mut Countdown(skipped))
            .then_some(program)
    }

    fn change(self, block: &mut Block, countdown: &mut Countdown) -> bool {
        if let Self::Delete(count) = self
            && let Some(run) = countdown.among(block.len() / count)
        {
            // From the end, where deleting an output makes most code dead.
            let end = block.len() - run * count;
            block.drain(end - count..end);
            return true;
        }
        for at in 0..block.len() {
            let statement: &mut Statement = &mut block[at];
            match self {
                Self::Unwrap => {
                    if let Some(arm) = countdown.among(statement.blocks().len()) {
                        let inner = std::mem::take(&mut statement.blocks()[arm]);
                        block.splice(at..=at, inner);
                        return true;
                    }
                }
                Self::Simplify
                    if statement
                        .expressions()
                        .into_iter()
                        .any(|expr| simplify(expr, countdown)) =>
                {
                    return true;
                }
                _ => {}
            }
            if block[at]
                .blocks()
                .iter_mut()
                .any(|inner| self.change(inner, countdown))
            {
                return true;
            }
        }
        false
    }
}

fn simplify(expr: &mut Expr, countdown: &mut Countdown) -> bool {
    if matches!(expr.kind, Kind::Constant(_)) {
        return false;
    }
    let constants = [0, 1].map(|bits| Expr::constant(expr.ty, bits));
    let parts = expr
        .args
        .iter()
        .chain(expr.args.iter().flat_map(|arg| &arg.args));
    let candidates: Vec<&Expr> = constants
        .iter()
        .chain(parts)
        .filter(|part| part.ty == expr.ty)
        .collect();
    if let Some(chosen) = countdown.among(candidates.len()) {
        *expr = candidates[chosen].clone();
        return true;
    }
    expr.args.iter_mut().any(|arg| simplify(arg, countdown))
}
