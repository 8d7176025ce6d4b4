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

static TIMINGS: [Timing; Op::ALL.len()] = {
    let mut table = [Timing {
        unit: Unit::Other,
        issue: 0,
        latency: 0,
    }; Op::ALL.len()];
    let mut at = 0;
    while at < table.len() {
        table[at] = in_wave32(Op::ALL[at]);
        at += 1;
    }
    table
};

const fn in_wave32(op: Op) -> Timing {
    let info = op.info();
    let [result, operand] = match (info.dst, info.src) {
        ([result, ..], [operand, ..]) => [*result, *operand],
        ([], [only, ..]) | ([only, ..], []) => [*only; 2],
        ([], []) => [Type::B32; 2],
    };
    let (unit, issue, latency) = match info.format {
        Format::Valu if matches!([result, operand], [Type::F64, _] | [_, Type::F64]) => {
            (Unit::Vector, 16, 22)
        }
        Format::Valu if info.flags.contains(Flags::TRANSCENDENTAL) => (Unit::Transcendental, 1, 10),
        Format::Valu if is_wide_multiply(op) => (Unit::Vector, 4, 8),
        Format::Valu if result.is_64_bit() || operand.is_64_bit() => (Unit::Vector, 2, 6),
        format if format.is_valu() => (Unit::Vector, 1, 5),
        format if format.is_salu() && (result.is_float() || operand.is_float()) => {
            (Unit::Scalar, 1, 4)
        }
        format if format.is_salu() => (Unit::Scalar, 1, 2),
        Format::Pseudo => (Unit::Other, 0, 0),
        Format::ParamLoad => (Unit::Other, 1, 13),
        Format::Ds | Format::Smem => (Unit::Other, 1, 30),
        format if format.is_vmem() => (Unit::Other, 1, 250),
        _ => (Unit::Other, 1, 0),
    };
    Timing {
        unit,
        issue,
        latency,
    }
}

const fn is_wide_multiply(op: Op) -> bool {
    matches!(
        op,
        Op::v_mul_lo_u32
            | Op::v_mul_hi_u32
            | Op::v_mul_hi_i32
            | Op::v_mad_u64_u32
            | Op::v_mad_i64_i32
    )
}

#[inline]
pub(super) fn timing(isa: Isa, inst: &Inst) -> Timing {
    let timing = TIMINGS[inst.op as usize];
    // A wave64 issues its two halves one after the other.
    let issues_twice =
        isa.wave == Wave::W64 && matches!(timing.unit, Unit::Vector | Unit::Transcendental);
    Timing {
        issue: timing.issue << u8::from(issues_twice),
        ..timing
    }
}

/// The lane mask that an instruction gets from the one before it without a delay.
#[inline]
pub(super) fn forwarded_mask(inst: &Inst) -> Operand {
    if inst.op == Op::v_dual {
        Operand::VCC
    } else if inst.op.reads_mask() {
        inst.src[2]
    } else {
        Operand::NONE
    }
}
