//! Reads operands, and checks their types.

use super::Translator;
use super::values::{Components, Def, Meaning, Run};
use crate::binary::Id;
use crate::error::{Result, ensure, invalid};
use crate::layout::Layout;
use crate::types::{Class, Scalar, Shape, TypeId};
use ir_core::Value;

impl Translator<'_> {
    /// The type and scalars of `id`.
    #[inline]
    pub(super) fn value(&mut self, id: Id) -> Result<(TypeId, Run)> {
        let Def { ty, meaning, .. } = self.def(id)?;
        match meaning {
            Meaning::Scalars(run) => Ok((ty, run)),
            _ => Ok((ty, self.pointer_as_data(id, ty)?)),
        }
    }

    /// The scalars of `id`, which must be laid out as those of `wanted` are.
    #[inline]
    pub(super) fn value_of_type(&mut self, id: Id, wanted: TypeId) -> Result<Run> {
        let (ty, run) = self.value(id)?;
        self.check_compatible(ty, wanted)?;
        Ok(run)
    }

    /// Accepts any two types with the same scalars, as producers repeat declarations.
    #[inline]
    pub(super) fn check_compatible(&mut self, found: TypeId, wanted: TypeId) -> Result<()> {
        let shape = self.types[found].shape;
        if found == wanted || shape.is_some() && shape == self.types[wanted].shape {
            return Ok(());
        }
        let same = self.with_leaves(found, Layout::Natural, |this, found| {
            this.with_leaves(wanted, Layout::Natural, |_, wanted| {
                Ok(found
                    .iter()
                    .map(|leaf| leaf.scalar)
                    .eq(wanted.iter().map(|leaf| leaf.scalar)))
            })
        })?;
        let [found, wanted] = [found, wanted].map(|ty| self.types[ty].id);
        ensure!(same, "a value has type {found} where {wanted} is needed");
        Ok(())
    }

    /// A scalar, vector or matrix operand.
    #[inline]
    pub(super) fn shaped(&mut self, id: Id) -> Result<(Shape, Run)> {
        let (ty, run) = self.value(id)?;
        let shape = self.types[ty].shape;
        Ok((
            shape.ok_or_else(|| invalid!("{id} is not a scalar, vector or matrix"))?,
            run,
        ))
    }

    pub(super) fn components(&mut self, id: Id, class: Class) -> Result<(Shape, Components)> {
        let (shape, run) = self.shaped(id)?;
        ensure!(
            shape.scalar.class == class,
            "{id} cannot be of type {shape}"
        );
        Ok((shape, Components::from_slice(&self.values[run])))
    }

    pub(super) fn components_of(&mut self, id: Id, wanted: Shape) -> Result<Components> {
        let (shape, run) = self.shaped(id)?;
        ensure!(
            shape == wanted,
            "{id} has type {shape} where {wanted} is needed"
        );
        Ok(Components::from_slice(&self.values[run]))
    }

    pub(super) fn scalar_of(&mut self, id: Id, wanted: Scalar) -> Result<Value> {
        Ok(self.components_of(id, wanted.times(1))?[0])
    }

    /// An integer scalar of any width.
    #[inline]
    pub(super) fn integer(&mut self, id: Id) -> Result<Value> {
        let (shape, run) = self.shaped(id)?;
        ensure!(
            shape.scalar.class == Class::Int && shape.count == 1,
            "{id} has type {shape} where an integer is needed"
        );
        Ok(self.values[run][0])
    }

    /// An integer scalar, made 32 bits wide.
    pub(super) fn word(&mut self, id: Id) -> Result<Value> {
        let value = self.integer(id)?;
        Ok(self.b.resize(value, ir_core::Type::I32, false))
    }

    pub(super) fn constant(&mut self, id: Id) -> Result<u64> {
        let value = self.integer(id)?;
        self.b
            .as_constant(value)
            .ok_or_else(|| invalid!("{id} is not a constant"))
    }
}
