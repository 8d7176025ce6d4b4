//! Finds a way to issue two independent vector instructions as one VOPD pair.

use super::shrink::commuted;
use crate::isa::{Inst, Isa, Op, Operand};

/// The pair of two pairable instructions, in whichever order and form their registers allow.
#[inline]
pub(super) fn pair(isa: Isa, first: &Inst, second: &Inst) -> Option<Inst> {
    let either_order = |a: &Inst, b: &Inst| {
        let (x, y) = [(a, b), (b, a)]
            .into_iter()
            .find(|(x, y)| isa.can_pair(x, y))?;
        Some(Inst::dual(x, y).with_origin(first.origin))
    };
    either_order(first, second)
        .or_else(|| either_order(first, &other_ports(isa, second)?))
        .or_else(|| either_order(&other_ports(isa, first)?, second))
}

/// The same computation with its VGPRs read through other ports, so from other banks.
fn other_ports(isa: Isa, inst: &Inst) -> Option<Inst> {
    match inst.op {
        _ if !inst.src[0].is_vgpr() => None,
        Op::v_mov_b32 => Some(Inst::new(
            Op::v_add_nc_u32,
            &inst.dst[..1],
            &[Operand::ZERO, inst.src[0]],
        )),
        _ => commuted(isa, inst),
    }
}
