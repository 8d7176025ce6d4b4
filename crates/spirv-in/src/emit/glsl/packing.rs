//! The GLSL.std.450 instructions that pack numbers into words, and unpack them.

use super::{FIRST, clamp};
use crate::binary::Instruction;
use crate::emit::Translator;
use crate::emit::composite::regroup;
use crate::emit::values::Components;
use crate::error::Result;
use crate::types::Scalar;
use ir_core::Type;
use spirv::GlslStd450Op as Glsl;

impl Translator<'_> {
    pub(super) fn packing(&mut self, inst: Instruction<'_>, op: Glsl) -> Result<Components> {
        let operand = inst.id(FIRST)?;
        Ok(match op {
            Glsl::PackSnorm4x8 => self.pack_normalized(inst, Type::I8, true)?,
            Glsl::PackUnorm4x8 => self.pack_normalized(inst, Type::I8, false)?,
            Glsl::PackSnorm2x16 => self.pack_normalized(inst, Type::I16, true)?,
            Glsl::PackUnorm2x16 => self.pack_normalized(inst, Type::I16, false)?,
            Glsl::UnpackSnorm4x8 => self.unpack_normalized(inst, Type::I8, true)?,
            Glsl::UnpackUnorm4x8 => self.unpack_normalized(inst, Type::I8, false)?,
            Glsl::UnpackSnorm2x16 => self.unpack_normalized(inst, Type::I16, true)?,
            Glsl::UnpackUnorm2x16 => self.unpack_normalized(inst, Type::I16, false)?,
            Glsl::PackHalf2x16 => {
                let floats = self.components_of(operand, Scalar::F32.times(2))?;
                let halves = [0, 1].map(|index| self.b.fconvert(floats[index], Type::I16));
                regroup(&mut self.b, &halves, Type::I32)
            }
            Glsl::UnpackHalf2x16 => {
                let word = self.scalar_of(operand, Scalar::I32)?;
                self.b
                    .halves(word)
                    .into_iter()
                    .map(|half| self.b.fconvert(half, Type::I32))
                    .collect()
            }
            Glsl::PackDouble2x32 => {
                let words = self.components_of(operand, Scalar::I32.times(2))?;
                regroup(&mut self.b, &words, Type::I64)
            }
            _ => {
                let double = self.scalar_of(operand, Scalar::float(64))?;
                regroup(&mut self.b, &[double], Type::I32)
            }
        })
    }

    fn pack_normalized(
        &mut self,
        inst: Instruction<'_>,
        field: Type,
        signed: bool,
    ) -> Result<Components> {
        let floats = self.components_of(inst.id(FIRST)?, Scalar::F32.times(32 / field.bits()))?;
        let b = &mut self.b;
        let bounds = [if signed { -1.0 } else { 0.0 }, 1.0].map(|bound| b.float(Type::I32, bound));
        let mut word = b.u32(0);
        for (index, x) in (0..).zip(floats) {
            let clamped = clamp(b, [x, bounds[0], bounds[1]], Type::I32);
            let scaled = b.fmul(clamped, (field.mask() >> u32::from(signed)) as f64);
            let rounded = b.fround(scaled);
            let mut bits = b.f_to_s(rounded, Type::I32);
            if signed {
                bits = b.and(bits, field.mask());
            }
            let placed = b.shl(bits, index * field.bits());
            word = b.or(word, placed);
        }
        Ok(Components::from_slice(&[word]))
    }

    fn unpack_normalized(
        &mut self,
        inst: Instruction<'_>,
        field: Type,
        signed: bool,
    ) -> Result<Components> {
        let word = self.scalar_of(inst.id(FIRST)?, Scalar::I32)?;
        let b = &mut self.b;
        let bits = field.bits();
        let step = 1.0 / (field.mask() >> u32::from(signed)) as f64;
        let component = |index: u32| {
            if !signed {
                let field = b.ubit_field(word, index * bits, bits);
                let number = b.u_to_f(field, Type::I32);
                return b.fmul(number, step);
            }
            let field = b.sbit_field(word, index * bits, bits);
            let number = b.s_to_f(field, Type::I32);
            let scaled = b.fmul(number, step);
            b.fmax(scaled, -1.0)
        };
        Ok((0..32 / bits).map(component).collect())
    }
}
