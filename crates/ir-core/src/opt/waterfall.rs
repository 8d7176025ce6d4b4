//! Runs an instruction once for each distinct slot among the active lanes, for targets whose
//! descriptors must be uniform.

use smallvec::SmallVec;

use crate::{Builder, Hint, Type, Value};

/// Builds `body`, whose result is a `ty`, in a loop that gives it uniform copies of `slots`.
pub(super) fn for_each_slot(
    b: &mut Builder,
    slots: &[Value],
    ty: Type,
    body: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Value {
    let results: SmallVec<[_; 4]> = (0..ty.count()).map(|_| b.variable(ty.element())).collect();
    b.begin_loop(Hint::Keep);
    let firsts: SmallVec<[Value; 2]> = slots.iter().map(|&slot| b.read_first(slot)).collect();
    let always = b.bool(true);
    let is_turn = std::iter::zip(slots, &firsts).fold(
        always,
        |both, (&slot, &first)| build!(b, (and both (ieq slot first))),
    );
    b.begin_if(is_turn, Hint::Keep);
    let result = body(b, &firsts);
    for (index, &variable) in results.iter().enumerate() {
        build!(b, (write variable (extract result index)));
    }
    b.break_loop();
    b.end_if();
    b.end_loop();
    let elements: SmallVec<[Value; 4]> = results.iter().map(|&variable| b.read(variable)).collect();
    if elements.is_empty() {
        result
    } else {
        b.tuple(&elements)
    }
}
