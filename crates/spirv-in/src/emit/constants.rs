//! The declarations before the first function. The builder's folding evaluates spec-constant ops.

use ir_core::{Builder, float};
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use super::Translator;
use crate::binary::{Id, Instruction};
use crate::error::{Error, ErrorKind, MAX_CHOICES, Result, ensure, invalid, unsupported};
use crate::options::{SpecKey, SpecValue};
use crate::types::{Class, Kind, Scalar};

impl Translator<'_> {
    pub(super) fn declarations(&mut self) -> Result<()> {
        let module = self.module;
        let mut spec_constants = Vec::new();
        module
            .binary
            .for_each(module.declarations.clone(), |inst| {
                if matches!(
                    inst.op,
                    Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse
                ) {
                    spec_constants.push(inst.id(1)?);
                }
                if let Err(error) = self.declaration(inst) {
                    self.put_off(error.at(module.binary.place(inst.offset)))?;
                }
                self.check_work()
            })?;
        self.check_spec_names(&spec_constants)
    }

    /// An unsupported type or constant, and whatever is made of it, matters only if live code uses
    /// it. That use will find it undefined.
    fn put_off(&mut self, error: Error) -> Result<()> {
        match error.kind() {
            ErrorKind::Unsupported(_) => drop(self.skipped_declaration.get_or_insert(error)),
            ErrorKind::Invalid(_) if self.skipped_declaration.is_some() => {}
            _ => return Err(error),
        }
        Ok(())
    }

    fn declaration(&mut self, inst: Instruction<'_>) -> Result<()> {
        match inst.op {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => {
                self.scalar_constant(inst, false)
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.scalar_constant(inst, true)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.construct(inst)?;
                self.note_workgroup_size(inst.id(1)?)
            }
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                self.replicate(inst)?;
                self.note_workgroup_size(inst.id(1)?)
            }
            Op::ConstantNull => self.uniformly(inst, |b, ty| b.constant(ty, 0)),
            Op::Undef => self.uniformly(inst, Builder::undef),
            Op::SpecConstantOp => self.spec_constant_op(inst),
            Op::Variable => self.global_variable(inst),
            op if op.is_type() || op == Op::TypeForwardPointer => {
                let length = |id| {
                    let length = self.values.global_constant(&self.b, id);
                    length.ok_or_else(|| invalid!("the array length {id} is not a constant"))
                };
                self.types.declare(inst, &self.module.decorations, &length)
            }
            op if op.is_constant() => Err(unsupported!("the instruction Op{op:?}")),
            // Debug information is read when an instruction refers to it.
            op if op.is_debug() || op.is_annotation() || inst.result().is_none() => Ok(()),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => Ok(()),
            op => Err(unsupported!("Op{op:?} outside a function")),
        }
    }

    /// Defines a result whose scalars all come from `make`.
    pub(super) fn uniformly(
        &mut self,
        inst: Instruction<'_>,
        make: fn(&mut Builder, ir_core::Type) -> ir_core::Value,
    ) -> Result<()> {
        let ty = self.result_type(inst)?;
        let run = self.filled(ty, make)?;
        self.define(inst, ty, run)
    }

    fn scalar_constant(&mut self, inst: Instruction<'_>, specializable: bool) -> Result<()> {
        let ty = self.result_type(inst)?;
        ensure!(
            self.types[ty].kind == Kind::Scalar,
            "a constant's type is not a scalar"
        );
        let scalar = self.types.shape(ty)?.scalar;
        let mut bits = match (inst.op, scalar.class) {
            (Op::Constant | Op::SpecConstant, Class::Int | Class::Float) => {
                let high = if scalar.bits == 64 { inst.word(3)? } else { 0 };
                u64::from(high) << 32 | u64::from(inst.word(2)?)
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, Class::Bool) => 1,
            (Op::ConstantFalse | Op::SpecConstantFalse, Class::Bool) => 0,
            _ => {
                return Err(invalid!(
                    "this constant cannot be of type {}",
                    scalar.times(1)
                ));
            }
        };
        if specializable {
            bits = self
                .specialized(inst.id(1)?, scalar, self.types[ty].signed)?
                .unwrap_or(bits);
        }
        let value = self.b.constant(scalar.ir(), bits);
        let run = self.values.add(&[value]);
        self.define(inst, ty, run)
    }

    fn specialized(&self, id: Id, scalar: Scalar, signed: bool) -> Result<Option<u64>> {
        let spec_id = self.module.decorations.value(id, Decoration::SpecId);
        let chosen = self
            .options
            .specialization
            .iter()
            .rfind(|(key, _)| match key {
                SpecKey::Id(wanted) => spec_id == Some(*wanted),
                SpecKey::Name(wanted) => self.module.name(id).as_ref() == Some(wanted),
            });
        match chosen {
            None => Ok(None),
            Some((_, SpecValue::Bits(bits))) if scalar == Scalar::BOOL => {
                Ok(Some((*bits != 0).into()))
            }
            Some((_, SpecValue::Bits(bits))) => Ok(Some(*bits)),
            Some((key, SpecValue::Literal(text))) => match parse_literal(text, scalar, signed) {
                None => {
                    let ty = scalar.times(1).to_string();
                    let ty = if signed { ty } else { ty.replace('i', "u") };
                    let message = format!("specialization constant {key} is {ty}, not {text:?}");
                    Err(ErrorKind::BadOption(message).into())
                }
                bits => Ok(bits),
            },
        }
    }

    fn check_spec_names(&self, constants: &[Id]) -> Result<()> {
        let names = || constants.iter().filter_map(|&id| self.module.name(id));
        for (key, _) in &self.options.specialization {
            if matches!(key, SpecKey::Name(wanted) if !names().any(|name| name == *wanted)) {
                let known: Vec<_> = names()
                    .take(MAX_CHOICES)
                    .map(|name| format!("{name:?}"))
                    .collect();
                let known = if known.is_empty() {
                    "none".to_owned()
                } else {
                    known.join(", ")
                };
                let message =
                    format!("no specialization constant is called {key}; the module names {known}");
                return Err(ErrorKind::BadOption(message).into());
            }
        }
        Ok(())
    }

    fn spec_constant_op(&mut self, inst: Instruction<'_>) -> Result<()> {
        let op = inst.enumerant(2, Op::from_u32)?;
        let mut operands = SmallVec::<[u32; 8]>::from_slice(&inst.operands[..2]);
        operands.extend_from_slice(inst.rest(3));
        let inner = inst.rewritten(op, &operands);
        match super::arithmetic::rule(op) {
            Some(rule) => self.componentwise(inner, 2, rule),
            None if op == Op::FConvert => self.float_convert(inner),
            None => (self.composite(inner))
                .unwrap_or_else(|| Err(invalid!("Op{op:?} cannot make a constant"))),
        }?;
        self.note_workgroup_size(inst.id(1)?)
    }
}

fn parse_literal(text: &str, scalar: Scalar, signed: bool) -> Option<u64> {
    match scalar.class {
        Class::Bool => match text {
            "true" | "1" => Some(1),
            "false" | "0" => Some(0),
            _ => None,
        },
        Class::Float => Some(float::encode(scalar.ir(), text.parse().ok()?)),
        Class::Int => {
            if let Some(digits) = text.strip_prefix("0x") {
                return u64::from_str_radix(digits, 16)
                    .ok()
                    .filter(|&n| n <= scalar.ir().mask());
            }
            let least = if signed { -(1 << (scalar.bits - 1)) } else { 0 };
            let number: i128 = text.parse().ok()?;
            (least..least + (1 << scalar.bits))
                .contains(&number)
                .then_some(number as u64)
        }
    }
}
