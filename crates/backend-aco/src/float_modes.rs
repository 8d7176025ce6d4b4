//! The float modes that a shader's instructions need.
//!
//! A shader chooses for each width, but the hardware has one mode for both f16 and f64. A wave keeps
//! that of f16, and switches around the f64 instructions that need another.

use ir_core::Type;
use ir_core::float::{Denormals, FloatControls, Rounding};

use crate::finish::FloatMode;
use crate::isa::{self, Op};

/// Whether floats of one width lose their denormals. Unasked, only f32 does: output modifiers and
/// `v_mad` need that.
pub(crate) fn flushes(controls: &FloatControls, ty: Type) -> bool {
    match controls[ty].denormals {
        Denormals::Any => ty == Type::I32,
        denormals => denormals == Denormals::Flush,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct FloatModes {
    /// What a wave starts with, and returns to.
    pub(crate) usual: FloatMode,
    double: FloatMode,
    /// `v_cvt_f32_f64` makes an f32, but rounds as f64 does.
    narrowing: FloatMode,
}

impl FloatModes {
    pub(crate) fn new(controls: &FloatControls) -> Self {
        let [half, single, double] = [Type::I16, Type::I32, Type::I64];
        let rounds_to_zero = |ty| controls[ty].rounding == Rounding::TowardZero;
        let mode = |denormals_of, rounding_of| FloatMode {
            keep_denormals_32: !flushes(controls, single),
            keep_denormals_16_64: !flushes(controls, denormals_of),
            round_to_zero_32: rounds_to_zero(single),
            round_to_zero_16_64: rounds_to_zero(rounding_of),
        };
        Self {
            usual: mode(half, half),
            double: mode(double, double),
            narrowing: mode(double, single),
        }
    }

    /// Whether any instruction needs a switch.
    pub(crate) fn differ(&self) -> bool {
        self.double != self.usual || self.narrowing != self.usual
    }

    pub(crate) fn needed_by(&self, op: Op) -> FloatMode {
        let info = op.info();
        match op {
            Op::v_cvt_f32_f64 => self.narrowing,
            _ if info.src.contains(&isa::Type::F64) || info.dst.contains(&isa::Type::F64) => {
                self.double
            }
            _ => self.usual,
        }
    }
}
