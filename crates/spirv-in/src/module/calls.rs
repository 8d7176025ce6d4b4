//! The call graph.

use super::{FunctionId, Module};
use crate::error::{Result, invalid};
use crate::limits::Limit;

impl Module<'_> {
    /// The functions that `root` reaches, each after all that it calls. Refuses a call graph that
    /// is recursive or too large to inline, before any work is spent on it.
    pub(crate) fn callees_first(&self, root: FunctionId) -> Result<Vec<FunctionId>> {
        #[derive(Clone, Copy)]
        enum State {
            Unseen,
            Open,
            InlinedSize(u64),
        }
        let mut states = vec![State::Unseen; self.functions.len()];
        let mut order = Vec::new();
        // Each open function, the calls of it that are done, and their total size.
        let mut stack = vec![(root, 0, 0)];
        while let Some((caller, done, size)) = stack.last_mut() {
            let function = &self.functions[caller.index()];
            states[caller.index()] = State::Open;
            let Some(&(callee, ref words)) = function.calls.get(*done) else {
                let size = *size + function.instructions;
                Limit::InlinedInstructions.check(size)?;
                states[caller.index()] = State::InlinedSize(size);
                order.push(*caller);
                stack.pop();
                continue;
            };
            let place = self.binary.place(words.start);
            let index = self.function(callee).map_err(|error| error.at(place))?;
            match states[index.index()] {
                State::Unseen => stack.push((index, 0, 0)),
                State::Open => return Err(invalid!("function {callee} is recursive").at(place)),
                State::InlinedSize(inlined) => {
                    *size += inlined;
                    *done += 1;
                }
            }
        }
        Ok(order)
    }
}
