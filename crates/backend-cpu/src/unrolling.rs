//! Replaces a shader's unrolling hints, which were written for GPUs.
//!
//! Here a uniform loop costs about a cycle a trip, and a private array at a uniform index is as
//! quick as a spill, while every copy of a body costs compile time. So the optimiser's own limits
//! decide. It unrolls further to free a private array; that is kept from loops whose counters take
//! no part in the indices, such as the long loop around the tiles of a matrix product.

use cfg_emit::{Event, walk};
use ir_core::{Block, EntityVec, Function, Hint, Op, Space, Value};

/// A set of open loops, with a bit for each depth. Deeper loops share the last.
type Loops = u64;

struct OpenLoop {
    preheader: Block,
    /// The loops whose phis decide an index of a private array inside this one.
    indexing: Loops,
}

fn at_depth(depth: usize) -> Loops {
    1 << depth.min(Loops::BITS as usize - 1)
}

/// The most instructions that a loop may unroll to. A large shader has many loops, few of them hot.
pub(crate) fn limit(function: &Function) -> u32 {
    if function.values().len() < 1000 {
        160
    } else {
        32
    }
}

pub(crate) fn choose_hints(function: &mut Function) {
    let mut depends = EntityVec::<Value, Loops>::filled(0, function.value_count());
    let (mut open, mut hints) = (Vec::<OpenLoop>::new(), Vec::new());
    for event in walk(function) {
        match event {
            Event::Loop(body) if body.repeats => {
                for &phi in function.phis(body.entry.to) {
                    depends[phi] = at_depth(open.len());
                }
                open.push(OpenLoop {
                    preheader: body.entry.from,
                    indexing: 0,
                });
            }
            Event::Block(block) if !open.is_empty() => {
                let mut indexing = 0;
                for &value in function.contents(block) {
                    let (inst, args) = (&function[value], function.args(value));
                    // What memory holds stays unknown, however far a loop is unrolled.
                    if inst.op != Op::Load {
                        depends[value] |= args.iter().fold(0, |loops, &arg| loops | depends[arg]);
                    }
                    if inst
                        .access()
                        .is_some_and(|access| access.space == Space::Private)
                    {
                        indexing |= depends[inst.args[1]];
                    }
                }
                open.last_mut()
                    .into_iter()
                    .for_each(|inner| inner.indexing |= indexing);
            }
            Event::EndLoop(body) if body.repeats => {
                let OpenLoop {
                    preheader,
                    indexing,
                } = open.pop().expect("events nest");
                let is_bystander = indexing != 0 && indexing & at_depth(open.len()) == 0;
                hints.push((
                    preheader,
                    if is_bystander { Hint::Keep } else { Hint::None },
                ));
                open.last_mut()
                    .into_iter()
                    .for_each(|outer| outer.indexing |= indexing);
            }
            _ => {}
        }
    }
    for (preheader, hint) in hints {
        function.set_loop_hint(preheader, hint);
    }
}
