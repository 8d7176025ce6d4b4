//! What fragment shaders need because their helper lanes run too.

use smallvec::SmallVec;

use crate::{Builder, Hint, ImageArgs, Op, Type, Value};

/// Starts an `if` that helper lanes skip.
pub(super) fn begin_guard(b: &mut Builder) {
    build!(b, (begin_if (not (is_helper)) {Hint::Keep}));
}

/// Ends that `if`, and brings its result out.
pub(super) fn end_guard(b: &mut Builder, result: Value) -> Value {
    let ty = b.ty(result);
    if ty == Type::VOID {
        b.end_if();
        return result;
    }
    let variable = b.variable(ty);
    b.write(variable, result);
    b.end_if();
    b.read(variable)
}

/// Gives an implicit sample its gradients, for use in a loop that splits quads.
pub(super) fn make_gradients_explicit(b: &mut Builder, args: &mut ImageArgs, axes: usize) {
    let scale = args.bias.take().map(|bias| b.fexp2(bias));
    let derivatives = [Op::DdxCoarse, Op::DdyCoarse]
        .into_iter()
        .flat_map(|op| args.coordinates[..axes].iter().map(move |&axis| (op, axis)));
    let gradient = |(op, axis)| {
        let derivative = b.op(op, Type::I32, &[axis]);
        scale.map_or(derivative, |scale| b.fmul(derivative, scale))
    };
    args.gradients = derivatives.map(gradient).collect::<SmallVec<_>>();
}
