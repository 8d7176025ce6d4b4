//! How long RDNA's ALUs take. The figures are estimates, and affect only speed.

use crate::isa::{Flags, Format, Inst, Isa, Op, Operand, Type, Wave};

/// The pipeline that computes a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Unit {
    /// Memory, branches and waits.
    #[default]
    Other,
    Scalar,
    Vector,
    Transcendental,
}

/// In cycles.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub unit: Unit,
    /// Until the next instruction can issue.
    pub issue: u8,
    /// Until the result can be used.
    pub latency: u8,
}

#[inline]
pub(super) fn timing(isa: Isa, inst: &Inst) -> Timing {
    let info = inst.op.info();
    let has_type = |wanted: fn(Type) -> bool| {
        info.src
            .iter()
            .take(2)
            .chain(info.dst.first())
            .any(|&ty| wanted(ty))
    };
    let (unit, issue, latency) = match info.format {
        Format::Valu if has_type(|ty| ty == Type::F64) => (Unit::Vector, 16, 22),
        Format::Valu if info.flags.contains(Flags::TRANSCENDENTAL) => (Unit::Transcendental, 1, 10),
        Format::Valu if is_wide_multiply(inst.op) => (Unit::Vector, 4, 8),
        Format::Valu if has_type(Type::is_64_bit) => (Unit::Vector, 2, 6),
        format if format.is_valu() => (Unit::Vector, 1, 5),
        format if format.is_salu() && has_type(Type::is_float) => {
            return Timing {
                unit: Unit::Scalar,
                issue: 1,
                latency: 4,
            };
        }
        format if format.is_salu() => {
            return Timing {
                unit: Unit::Scalar,
                issue: 1,
                latency: 2,
            };
        }
        _ => {
            return Timing {
                unit: Unit::Other,
                issue: u8::from(info.format != Format::Pseudo),
                latency: 0,
            };
        }
    };
    // A wave64 issues its two halves one after the other.
    let second_half = if isa.wave == Wave::W64 { issue } else { 0 };
    Timing {
        unit,
        issue: issue + second_half,
        latency,
    }
}

fn is_wide_multiply(op: Op) -> bool {
    matches!(
        op,
        Op::v_mul_lo_u32
            | Op::v_mul_hi_u32
            | Op::v_mul_hi_i32
            | Op::v_mad_u64_u32
            | Op::v_mad_i64_i32
    )
}

/// The lane mask that an instruction gets from the one before it without a delay.
#[inline]
pub(super) fn forwarded_mask(inst: &Inst) -> Operand {
    let has_mask = inst.op.info().src.get(2) == Some(&Type::Mask);
    if inst.op == Op::v_dual {
        Operand::VCC
    } else if has_mask {
        inst.src[2]
    } else {
        Operand::NONE
    }
}

/// Roughly how many cycles a load takes.
pub(super) fn memory_latency(inst: &Inst) -> u16 {
    match inst.op.format() {
        Format::ParamLoad => 13,
        Format::Ds | Format::Smem => 30,
        format if format.is_vmem() => 300,
        _ => 0,
    }
}
