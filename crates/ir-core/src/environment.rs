//! What a function's instructions share: the size of its groups, its float modes and its arrays.

use crate::{Array, ArrayId, EntityVec, FloatControls, Function, Space, Type};

/// What all of a function's instructions share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Environment {
    /// Invocations in a workgroup, on each axis.
    pub workgroup_size: [u32; 3],
    /// Lanes in a subgroup: a power of two, at most 64.
    pub subgroup_size: u32,
    /// Rounding and denormals.
    pub float_controls: FloatControls,
    /// Variables in memory.
    pub arrays: EntityVec<ArrayId, Array>,
}

impl Environment {
    /// An environment with default float controls and no arrays.
    pub fn new(workgroup_size: [u32; 3], subgroup_size: u32) -> Self {
        Self {
            workgroup_size,
            subgroup_size,
            float_controls: FloatControls::default(),
            arrays: EntityVec::new(),
        }
    }

    /// Invocations in a workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size
            .iter()
            .fold(1, |product, &size| product.saturating_mul(size))
    }

    /// Subgroups in a workgroup. The last may be partial.
    pub fn subgroups(&self) -> u32 {
        self.invocations().div_ceil(self.subgroup_size)
    }

    /// The type of a ballot.
    pub fn mask_type(&self) -> Type {
        Type::int(self.subgroup_size.max(32))
    }

    /// The bytes that a space's arrays cover, once they are placed.
    pub fn space_bytes(&self, space: Space) -> u32 {
        let arrays = self.arrays.values().filter(|array| array.space == space);
        arrays
            .map(|array| array.start + array.bytes)
            .max()
            .unwrap_or(0)
    }

    /// The contents of [`Space::Constant`], once its arrays are placed.
    pub fn constant_data(&self) -> Vec<u8> {
        let mut data = vec![0; self.space_bytes(Space::Constant) as usize];
        for array in self.arrays.values().filter(|array| !array.data.is_empty()) {
            data[array.start as usize..][..array.data.len()].copy_from_slice(&array.data);
        }
        data
    }
}

/// What the accesses to an array need of its place.
#[derive(Clone, Copy, Default)]
struct Needs {
    /// Zero if nothing accesses it.
    align: u32,
    bytes: u32,
}

impl Function {
    /// Gives each array its [`start`](Array::start), and cuts it to the bytes that can be reached.
    pub fn place_arrays(&mut self) {
        let needs = self.array_needs();
        let mut ends = [0_u32; Space::Constant as usize + 1];
        for (array, needs) in self.env.arrays.values_mut().zip(needs.values()) {
            if needs.align == 0 {
                *array = Array::new(array.space, 0);
                continue;
            }
            array.bytes = array.bytes.min(needs.bytes);
            array.data.truncate(array.bytes as usize);
            let end = &mut ends[array.space as usize];
            array.start = end.next_multiple_of(needs.align.max(4));
            *end = array.start + array.bytes;
        }
    }

    fn array_needs(&self) -> EntityVec<ArrayId, Needs> {
        let mut all = EntityVec::filled(Needs::default(), self.env.arrays.len());
        for inst in self.values().iter().map(|&value| &self[value]) {
            if let (Some(array), Some(access)) = (self.array_of(inst), inst.access()) {
                let last_start = self.facts(inst.args[1]).max.saturating_add(access.offset);
                let end = last_start.saturating_add(self.accessed_type(inst).bytes());
                let needs = &mut all[array];
                needs.align = needs.align.max(access.align.into());
                needs.bytes = needs.bytes.max(end);
            }
        }
        all
    }
}
