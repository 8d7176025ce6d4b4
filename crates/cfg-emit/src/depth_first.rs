//! Depth-first emission: each block once, after all its predecessors but back edges.
//!
//! The pending list holds what each open construct still owes: its second arm, its end, and the
//! block after it. Only a construct's head queues a block, so no block is queued twice and the list
//! is linear in the depth of nesting. A walk that queues a block from each of its predecessors, and
//! again while it waits for the others, grows exponentially on nested diamonds.

use ir_core::{Block, Function, Terminator};

use crate::{Edge, Event, If, Loop};

/// Walks a function. Blocks come in ascending order, and nothing recurses.
pub fn walk(function: &Function) -> Walk<'_> {
    Walk {
        function,
        pending: vec![Event::Block(Function::ENTRY)],
    }
}

/// The events of a function. See [`walk`].
#[derive(Clone, Debug)]
pub struct Walk<'a> {
    function: &'a Function,
    /// The next event is last.
    pending: Vec<Event>,
}

impl Walk<'_> {
    fn queue_after(&mut self, from: Block) {
        let first = Event::Block(from.next());
        match self.function.terminator(from) {
            Terminator::If {
                condition,
                otherwise,
                merge,
                ..
            } => {
                let branch = If {
                    head: from,
                    condition,
                    otherwise,
                    merge,
                };
                self.queue([
                    Event::If(branch),
                    first,
                    Event::Else(branch),
                    Event::Block(otherwise),
                    Event::EndIf(branch),
                    Event::Block(merge),
                ]);
            }
            Terminator::Loop { exit, .. } => {
                let entry = Edge {
                    from,
                    to: from.next(),
                };
                let body = Loop {
                    entry,
                    exit,
                    repeats: self.function.is_repeating_header(entry.to),
                };
                self.queue([
                    Event::Loop(body),
                    first,
                    Event::EndLoop(body),
                    Event::Block(exit),
                ]);
            }
            Terminator::Jump(to) => self.queue([Event::Jump(Edge { from, to })]),
            Terminator::Break(to) => self.queue([Event::Break(Edge { from, to })]),
            Terminator::Continue(to) => self.queue([Event::Continue(Edge { from, to })]),
            Terminator::Return => self.queue([Event::Return]),
        }
    }

    fn queue<const N: usize>(&mut self, events: [Event; N]) {
        self.pending.extend(events.into_iter().rev());
    }
}

impl Iterator for Walk<'_> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let event = self.pending.pop()?;
        if let Event::Block(block) = event {
            self.queue_after(block);
        }
        Some(event)
    }
}

#[cfg(test)]
mod tests {
    use ir_core::{Builder, Environment, Hint};

    use super::*;

    /// Diamonds nested `depth` deep inside a loop, with a phi at every level.
    fn tower(depth: u32) -> Function {
        let mut b = Builder::new(Environment::new([1024, 1, 1], 32));
        let id = b.global_id(0);
        let sum = b.variable(b.ty(id));
        b.write(sum, id);
        b.begin_loop(Hint::None);
        for level in 0..depth {
            let condition = b.ine(id, level);
            b.begin_if(condition, Hint::None);
        }
        for level in 0..depth {
            let old = b.read(sum);
            let new = b.imul(old, level + 3);
            b.write(sum, new);
            b.end_if();
        }
        let last = b.read(sum);
        let done = b.ult(last, 7);
        b.break_if(done);
        b.end_loop();
        b.finish()
    }

    #[test]
    fn each_block_comes_once_after_its_forward_predecessors() {
        let function = tower(20_000);
        let mut emitted = vec![false; function.block_count()];
        let mut events = walk(&function);
        while let Some(event) = events.next() {
            assert!(events.pending.len() <= 2 * function.block_count());
            if let Event::Block(block) = event {
                let is_ready = |from: &Block| {
                    emitted[from.index()]
                        || function.terminator(*from) == Terminator::Continue(block)
                };
                assert!(function.predecessors(block).iter().all(is_ready));
                assert!(!std::mem::replace(&mut emitted[block.index()], true));
            }
        }
        assert!(!emitted.contains(&false));
    }

    #[test]
    fn events_nest() {
        let names: Vec<_> = walk(&tower(1))
            .filter(|event| !matches!(event, Event::Block(_)))
            .map(|event| {
                format!("{event:?}")
                    .split('(')
                    .next()
                    .map(str::to_owned)
                    .unwrap()
            })
            .collect();
        assert_eq!(
            names.join(" "),
            "Loop If Jump Else Jump EndIf If Break Else Jump EndIf Continue EndLoop Return"
        );
    }
}
