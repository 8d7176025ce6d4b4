//! Built-in inputs.

use ir_core::{Type, Value};
use spirv::{BuiltIn, Decoration};

use super::Translator;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::Leaf;
use crate::types::Class;

impl Translator<'_> {
    /// Reads one scalar of an input variable.
    pub(super) fn input(&mut self, global: u32, leaf: Leaf) -> Result<Value> {
        let id = self.variables.globals[global as usize].id;
        let builtin = self.module.decorations.value(id, Decoration::BuiltIn);
        let builtin = builtin.ok_or_else(|| invalid!("the input {id} is not a built-in"))?;
        let builtin =
            BuiltIn::from_u32(builtin).ok_or_else(|| unsupported!("the built-in {builtin}"))?;
        self.builtin(builtin, leaf)
    }

    fn builtin(&mut self, builtin: BuiltIn, leaf: Leaf) -> Result<Value> {
        use BuiltIn::*;
        ensure!(
            leaf.scalar.class == Class::Int,
            "the built-in {builtin:?} is an integer"
        );
        let component = (leaf.offset / leaf.scalar.bytes()) as usize;
        let axis = || match component {
            0..3 => Ok(component),
            _ => Err(invalid!("the built-in {builtin:?} has three components")),
        };
        let b = &mut self.b;
        let value = match builtin {
            LocalInvocationId => b.local_id(axis()?),
            GlobalInvocationId => b.global_id(axis()?),
            WorkgroupId => b.workgroup_id(axis()?),
            NumWorkgroups => b.workgroup_count(axis()?),
            WorkgroupSize => b.u32(b.env().workgroup_size[axis()?]),
            LocalInvocationIndex => b.local_index(),
            SubgroupId => b.subgroup_id(),
            SubgroupLocalInvocationId => b.lane_id(),
            SubgroupSize => b.u32(b.env().subgroup_size),
            NumSubgroups => b.u32(b.env().subgroups()),
            DeviceIndex => b.u32(0),
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let mask = self.lane_mask(builtin);
                match leaf.scalar.ir() {
                    Type::I64 if component == 0 => mask,
                    _ => self.mask_words(mask)[component.min(3)],
                }
            }
            _ => return Err(unsupported!("the built-in {builtin:?}")),
        };
        Ok(self.b.resize(value, leaf.scalar.ir(), false))
    }
}
