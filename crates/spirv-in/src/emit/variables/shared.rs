//! Variables of the workgroup.

use super::Global;
use crate::emit::Translator;
use crate::emit::pointers::Pointer;
use crate::error::Result;
use crate::layout::{Layout, round_up};
use crate::types::TypeId;
use ir_core::{Access, Array, ArrayId, Barrier, Ordering, Scope, Space};
use spirv::Decoration;

impl Translator<'_> {
    pub(in crate::emit) fn shared_pool_pointer(&mut self, pointee: TypeId) -> Pointer {
        let arrays = &mut self.b.env_mut().arrays;
        let new = || arrays.push(Array::new(Space::Shared, 4));
        let pool = *self.variables.shared_pool.get_or_insert_with(new);
        let layout = if self.variables.pool_has_blocks {
            Layout::Explicit(None)
        } else {
            Layout::Natural
        };
        Pointer {
            layout,
            ..self.array_pointer(pool, pointee)
        }
    }

    pub(super) fn shared_variable(&mut self, global: Global) -> Result<Pointer> {
        self.require_stage(ir_core::Stage::Compute, global.class)?;
        let Global { id, pointee, .. } = global;
        // Blocks have an explicit layout, and all start at the same byte.
        let is_block = self.module.shared_blocks
            && self
                .module
                .decorations
                .has(self.types[pointee].id, Decoration::Block);
        let layout = if is_block {
            Layout::Explicit(None)
        } else {
            Layout::Natural
        };
        let bytes = self.types.size(pointee, layout)?;
        let qualifiers = self.module.decorations.qualifiers(id);
        if !is_block && !self.module.variable_pointers {
            let array = self.new_array(id, Space::Shared, bytes)?;
            return Ok(Pointer {
                qualifiers,
                ..self.array_pointer(array, pointee)
            });
        }
        self.variables.pool_has_blocks |= is_block;
        let pointer = self.shared_pool_pointer(pointee);
        let pool = self.variables.shared_pool.expect("the pool was just made");
        let used = self.variables.pool_bytes;
        let start = match is_block {
            true => 0,
            false => round_up(used, Access::MAX_ALIGN),
        };
        let growth = start.saturating_add(bytes).saturating_sub(used);
        if growth > 0 {
            self.variables.pool_bytes += self.reserve(Space::Shared, growth)?;
            self.b.env_mut().arrays[pool].bytes = self.variables.pool_bytes;
        }
        Ok(Pointer {
            layout,
            constant: start,
            qualifiers,
            ..pointer
        })
    }

    /// Lets the invocations clear the arrays of these variables together.
    pub(super) fn zero_shared(&mut self, zeroed: &[Pointer]) {
        let mut arrays: Vec<_> = zeroed.iter().map(|pointer| pointer.address[0]).collect();
        arrays.sort_unstable();
        arrays.dedup();
        for &base in &arrays {
            let array =
                ArrayId::new(self.b.as_constant(base).expect("arrays are constant") as usize);
            let bytes = self.b.env().arrays[array].bytes;
            let invocations = self.b.env().invocations();
            let unit = if bytes.is_multiple_of(16) && bytes >= 16 * invocations {
                16
            } else {
                4
            };
            let (index, zero) = (self.b.local_index(), self.b.u32(0));
            let first = self.b.imul(index, unit);
            self.zero_loop(
                Access::new(Space::Shared, unit),
                [base, zero],
                first,
                unit * invocations,
                bytes,
            );
        }
        if !arrays.is_empty() {
            let ordering = Ordering::ACQUIRE | Ordering::RELEASE | Ordering::SHARED;
            self.b.barrier(Barrier {
                execution: Scope::Workgroup,
                memory: Scope::Workgroup,
                ordering,
            });
        }
    }
}
