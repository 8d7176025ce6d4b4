//! Instructions that only rearrange, choose or reinterpret scalars.

use ir_core::{Builder, Type};
use spirv::Op;

use super::Translator;
use super::values::Components;
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid};
use crate::limits::Limit;
use crate::types::{Class, Kind, Scalar, TypeId};

impl Translator<'_> {
    /// Translates `inst` if it is of this family.
    pub(super) fn composite(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        Some(match inst.op {
            Op::CompositeExtract => self.extract(inst),
            Op::CompositeConstruct => self.construct(inst),
            Op::CompositeConstructReplicateEXT => self.replicate(inst),
            Op::CompositeInsert => self.insert(inst),
            Op::VectorShuffle => self.shuffle(inst),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => self.dynamic_component(inst),
            Op::Select => self.select(inst),
            Op::CopyObject | Op::ExpectKHR => self.copy_object(inst),
            Op::CopyLogical => self.copy_logical(inst),
            Op::Bitcast => self.bitcast(inst),
            Op::ConvertPtrToU | Op::ConvertUToPtr => self.convert_address(inst),
            Op::Undef => self.uniformly(inst, Builder::undef),
            _ => return None,
        })
    }

    fn extract(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (whole, run) = self.value(inst.id(2)?)?;
        let (part, first) = self.types.part(whole, inst.rest(3))?;
        let ty = self.result_type(inst)?;
        self.check_compatible(part, ty)?;
        self.define(inst, ty, run.part(first, self.types[part].scalars))
    }

    fn insert(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ty = self.result_type(inst)?;
        let whole = self.value_of_type(inst.id(3)?, ty)?;
        let (part, first) = self.types.part(ty, inst.rest(4))?;
        let part = self.value_of_type(inst.id(2)?, part)?;
        let mark = self.values.mark();
        self.values.scalars.extend_from_within(whole.range());
        self.values
            .scalars
            .copy_within(part.range(), mark + first as usize);
        self.define(inst, ty, self.values.since(mark))
    }

    pub(super) fn construct(&mut self, inst: Instruction<'_>) -> Result<()> {
        self.assemble(inst, inst.rest(2).iter().copied().map(Id))
    }

    pub(super) fn replicate(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ty = self.result_type(inst)?;
        let count = match self.types[ty].kind {
            Kind::Struct { members, .. } => members,
            _ => self.types.elements(ty)?.1.unwrap_or(0),
        };
        Limit::ValueScalars.check(count)?;
        self.work += count as usize;
        self.assemble(inst, std::iter::repeat_n(inst.id(2)?, count as usize))
    }

    fn assemble(&mut self, inst: Instruction<'_>, parts: impl Iterator<Item = Id>) -> Result<()> {
        let ty = self.result_type(inst)?;
        let scalars = self.types[ty].scalars as usize;
        Limit::ValueScalars.check(scalars)?;
        // Reading an operand may add scalars, so all are read before any is copied.
        let mut runs = smallvec::SmallVec::<[_; 8]>::new();
        for (index, part) in (0..).zip(parts) {
            runs.push(match (self.types[ty].kind, self.types[ty].shape) {
                (Kind::Vector { .. }, Some(whole)) => {
                    let (shape, run) = self.shaped(part)?;
                    ensure!(
                        shape.scalar == whole.scalar,
                        "{part} of type {shape} is no part of {whole}"
                    );
                    run
                }
                _ => self.value_of_type(part, self.types.part(ty, &[index])?.0)?,
            });
        }
        let given: usize = runs.iter().map(|run| run.range().len()).sum();
        ensure!(
            given == scalars,
            "the parts have {given} scalars, and the whole has {scalars}"
        );
        let mark = self.values.mark();
        runs.iter()
            .for_each(|run| self.values.scalars.extend_from_within(run.range()));
        self.define(inst, ty, self.values.since(mark))
    }

    fn shuffle(&mut self, inst: Instruction<'_>) -> Result<()> {
        const UNDEFINED: u32 = u32::MAX;
        let ty = self.result_type(inst)?;
        let shape = self.types.shape(ty)?;
        let (left_shape, left) = self.shaped(inst.id(2)?)?;
        let (right_shape, right) = self.shaped(inst.id(3)?)?;
        ensure!(
            [left_shape.scalar, right_shape.scalar] == [shape.scalar; 2]
                && inst.rest(4).len() == shape.count as usize,
            "{left_shape} and {right_shape} cannot be shuffled into {shape}"
        );
        let mark = self.values.mark();
        for &index in inst.rest(4) {
            let value = match left.range().chain(right.range()).nth(index as usize) {
                Some(position) => self.values.scalars[position],
                None if index == UNDEFINED => self.b.undef(shape.scalar.ir()),
                None => return Err(invalid!("there is no component {index}")),
            };
            self.values.scalars.push(value);
        }
        self.define(inst, ty, self.values.since(mark))
    }

    fn dynamic_component(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (shape, run) = self.shaped(inst.id(2)?)?;
        let mut vector = Components::from_slice(&self.values[run]);
        if inst.op == Op::VectorExtractDynamic {
            let index = self.word(inst.id(3)?)?;
            let mut result = vector[0];
            for (choice, &component) in (1..).zip(&vector[1..]) {
                let chosen = self.b.ieq(index, choice);
                result = self.b.select(chosen, component, result);
            }
            return self.define_components(inst, &[result]);
        }
        let (new, index) = (
            self.scalar_of(inst.id(3)?, shape.scalar)?,
            self.word(inst.id(4)?)?,
        );
        for (choice, component) in (0..).zip(&mut vector) {
            let chosen = self.b.ieq(index, choice);
            *component = self.b.select(chosen, new, *component);
        }
        self.define_components(inst, &vector)
    }

    fn select(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ty = self.result_type(inst)?;
        let (shape, conditions) = self.components(inst.id(2)?, Class::Bool)?;
        let fits = shape.count == 1 || shape.count == self.types[ty].scalars;
        ensure!(fits, "the condition has {} components", shape.count);
        let then = self.value_of_type(inst.id(3)?, ty)?;
        let otherwise = self.value_of_type(inst.id(4)?, ty)?;
        let mark = self.values.mark();
        for ((then, otherwise), &condition) in then
            .range()
            .zip(otherwise.range())
            .zip(conditions.iter().cycle())
        {
            let scalars = &mut self.values.scalars;
            scalars.push(self.b.select(condition, scalars[then], scalars[otherwise]));
        }
        self.define(inst, ty, self.values.since(mark))
    }

    fn copy_object(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (def, ty) = (self.def(inst.id(2)?)?, self.result_type(inst)?);
        self.check_compatible(def.ty, ty)?;
        self.define_as(inst.id(1)?, def.ty, def.meaning);
        Ok(())
    }

    fn copy_logical(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ty = self.result_type(inst)?;
        let run = self.value_of_type(inst.id(2)?, ty)?;
        self.define(inst, ty, run)
    }

    /// The scalar of a numeric type or of a device address.
    fn bit_pattern(&self, ty: TypeId) -> Result<Scalar> {
        match (self.types[ty].kind, self.types[ty].shape) {
            (
                Kind::Pointer {
                    class: spirv::StorageClass::PhysicalStorageBuffer,
                    ..
                },
                _,
            ) => Ok(Scalar::I64),
            (_, Some(shape)) if shape.scalar.class != Class::Bool => Ok(shape.scalar),
            _ => Err(invalid!("{} has no bit pattern", self.types[ty].id)),
        }
    }

    fn bitcast(&mut self, inst: Instruction<'_>) -> Result<()> {
        let ty = self.result_type(inst)?;
        let (from, run) = self.value(inst.id(2)?)?;
        let (from, to) = (self.bit_pattern(from)?, self.bit_pattern(ty)?);
        let bits = |scalar: Scalar, count: usize| usize::from(scalar.bits) * count;
        let same_size = bits(from, run.range().len()) == bits(to, self.types[ty].scalars as usize);
        ensure!(same_size, "a bitcast changes the number of bits");
        if from.bits == to.bits {
            return self.define(inst, ty, run);
        }
        let scalars = regroup(&mut self.b, &self.values[run], to.ir());
        self.define_components(inst, &scalars)
    }

    fn convert_address(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (from, run) = self.value(inst.id(2)?)?;
        self.bit_pattern(from)?;
        let to = self.bit_pattern(self.result_type(inst)?)?;
        let value = self.b.resize(self.values[run][0], to.ir(), false);
        self.define_components(inst, &[value])
    }
}

/// The same bits as scalars of another width, lowest first. The width must divide their total.
pub(super) fn regroup(b: &mut Builder, scalars: &[ir_core::Value], to: Type) -> Components {
    let mut scalars = Components::from_slice(scalars);
    while b.ty(scalars[0]).bits() > to.bits() {
        scalars = scalars.iter().flat_map(|&wide| b.halves(wide)).collect();
    }
    while b.ty(scalars[0]).bits() < to.bits() {
        scalars = scalars
            .as_chunks()
            .0
            .iter()
            .map(|&[low, high]| b.pack(low, high))
            .collect();
    }
    scalars
}
