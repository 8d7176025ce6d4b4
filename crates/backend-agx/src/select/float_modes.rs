//! Refuses the float modes that the hardware lacks.

use ir_core::float::{Denormals, Rounding};
use ir_core::{Function, SourceLoc, Traits, Type};

use crate::error::Unsupported;

/// The hardware has no float modes: it rounds to nearest, flushes f32 denormals and keeps f16's.
pub(super) fn check(function: &Function) -> Result<(), (Unsupported, SourceLoc)> {
    let fault = |ty: Type| match (function.env.float_controls[ty], ty) {
        (mode, _) if mode.rounding == Rounding::TowardZero => Some("rounding toward zero"),
        (mode, Type::I16) if mode.denormals == Denormals::Flush => Some("flushing f16 denormals"),
        (mode, Type::I32) if mode.denormals == Denormals::Preserve => {
            Some("preserving f32 denormals")
        }
        _ => None,
    };
    for (ty, mode) in [Type::I16, Type::I32]
        .into_iter()
        .filter_map(|ty| Some((ty, fault(ty)?)))
    {
        let mut insts = function.values().iter().map(|&value| &function[value]);
        if let Some(inst) = insts.find(|inst| {
            inst.op.is(Traits::FLOAT) && (inst.ty == ty || function.ty(inst.args[0]) == ty)
        }) {
            return Err((Unsupported::FloatMode(mode), inst.loc));
        }
    }
    Ok(())
}
