//! Keeps private arrays in variables instead of memory.
//!
//! An array of any size qualifies if every index is constant. A small one with elements of one type
//! qualifies anyway: a run-time index then selects among the elements that it can reach.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use crate::{ArrayId, Builder, EntityVec, Function, Inst, Op, Space, Type, Value, Variable};

/// Past this many selects for one array, memory is the smaller code.
const MAX_SELECTS: u32 = 1 << 14;

/// How one array is accessed.
#[derive(Clone, Default)]
struct Usage {
    /// The type at each constant offset.
    fixed: BTreeMap<u32, Type>,
    /// The type of the accesses at run-time offsets.
    indexed: Option<Type>,
    indexed_count: u32,
    is_irregular: bool,
}

impl Usage {
    fn add(&mut self, offset: Option<u32>, ty: Type, align: u32) {
        let known = match offset {
            Some(offset) => *self.fixed.entry(offset).or_insert(ty),
            None => *self.indexed.get_or_insert(ty),
        };
        self.indexed_count += u32::from(offset.is_none());
        self.is_irregular |=
            known != ty || ty.count() > 1 || offset.is_none() && align < ty.bytes();
    }

    /// The offset and type of each element, if the array can be kept in variables.
    fn elements(self, bytes: u32, select_limit: u32) -> Option<Vec<(u32, Type)>> {
        if self.is_irregular {
            return None;
        }
        let Some(ty) = self.indexed else {
            let elements = Vec::from_iter(self.fixed);
            let is_disjoint = elements.is_sorted_by(|a, b| b.0 - a.0 >= a.1.bytes());
            return is_disjoint.then_some(elements);
        };
        let is_even = self
            .fixed
            .iter()
            .all(|(offset, &other)| other == ty && offset.is_multiple_of(ty.bytes()));
        let is_small = bytes <= select_limit
            && self.indexed_count.saturating_mul(bytes / ty.bytes()) <= MAX_SELECTS;
        (is_even && is_small).then(|| {
            (0..bytes)
                .step_by(ty.bytes() as usize)
                .map(|offset| (offset, ty))
                .collect()
        })
    }
}

/// The elements of each array that can leave memory. An unused array has none.
pub(super) struct Candidates(EntityVec<ArrayId, Vec<(u32, Type)>>);

impl Candidates {
    pub(super) fn find(function: &Function, select_limit: u32) -> Self {
        let arrays = &function.env.arrays;
        if arrays.values().all(|array| array.space != Space::Private) {
            return Self(EntityVec::new());
        }
        let mut usages = EntityVec::filled(Usage::default(), arrays.len());
        for &value in function.values() {
            let inst = &function[value];
            if let (Some(array), Some(access)) = (function.array_of(inst), inst.access())
                && access.space == Space::Private
            {
                let offset = function
                    .constant(inst.args[1])
                    .map(|bits| access.offset.wrapping_add(bits as u32));
                let ty = function.accessed_type(inst);
                usages[array].add(offset, ty, access.align.into());
            }
        }
        let elements = |id| {
            std::mem::take(&mut usages[id])
                .elements(arrays[id].bytes, select_limit)
                .unwrap_or_default()
        };
        Self(arrays.keys().map(elements).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.values().all(Vec::is_empty)
    }

    pub(super) fn into_variables(self, b: &mut Builder) -> Promoted {
        let variables = |elements: &Vec<(u32, Type)>| {
            elements
                .iter()
                .map(|&(offset, ty)| (offset, b.variable(ty)))
                .collect()
        };
        Promoted(self.0.values().map(variables).collect())
    }
}

/// The variable at each offset of the arrays that have left memory.
pub(super) struct Promoted(EntityVec<ArrayId, Vec<(u32, Variable)>>);

impl Promoted {
    pub(super) fn contains(&self, array: ArrayId) -> bool {
        self.0
            .get(array)
            .is_some_and(|elements| !elements.is_empty())
    }

    pub(super) fn load(
        &self,
        b: &mut Builder,
        array: ArrayId,
        ty: Type,
        offset: Value,
        constant: u32,
    ) -> Value {
        let (index, reachable) = self.reachable(b, array, offset, constant);
        let mut level: SmallVec<[(u32, Value); 16]> = reachable
            .iter()
            .map(|&(at, variable)| (at, b.read(variable)))
            .collect();
        // A tree that tests one bit of the index at each level needs no comparison for each element.
        let mut bit = 0;
        while level.len() > 1 {
            let choose = |siblings: &[(u32, Value)]| {
                let value = match *siblings {
                    [(_, even), (_, odd)] => {
                        build!(b, (select (ieq (and index {1_u32 << bit}) 0) even odd))
                    }
                    _ => siblings[0].1,
                };
                (siblings[0].0 >> 1, value)
            };
            let siblings = level.chunk_by(|even, odd| even.0 >> 1 == odd.0 >> 1);
            level = siblings.map(choose).collect();
            bit += 1;
        }
        level
            .pop()
            .map_or_else(|| b.constant(ty, 0), |(_, value)| value)
    }

    pub(super) fn store(
        &self,
        b: &mut Builder,
        array: ArrayId,
        offset: Value,
        constant: u32,
        data: Value,
    ) {
        let (index, reachable) = self.reachable(b, array, offset, constant);
        for (at, variable) in reachable {
            let is_hit = b.ieq(index, at);
            let value = if b.as_constant(is_hit) == Some(1) {
                data
            } else {
                build!(b, (select is_hit data (read variable)))
            };
            b.write(variable, value);
        }
    }

    /// An index, and the elements that the access can reach with the index that reaches each, ascending.
    fn reachable(
        &self,
        b: &Builder,
        array: ArrayId,
        offset: Value,
        constant: u32,
    ) -> (Value, SmallVec<[(u32, Variable); 16]>) {
        let (function, elements) = (b.function(), &self.0[array]);
        if let Some(bits) = function.constant(offset) {
            let at = constant.wrapping_add(bits as u32);
            let found = elements.binary_search_by_key(&at, |element| element.0);
            let only = found.map(|position| (bits as u32, elements[position].1));
            return (offset, only.into_iter().collect());
        }
        let (op, [x, y, _]) = function.parts(offset);
        let (index, stride) = match (op, function.get(y).and_then(Inst::bits)) {
            (Op::Shl, Some(count)) => (x, 1 << count),
            (Op::IMul, Some(factor @ ..0x1_0000)) => (x, factor as i64),
            _ => (offset, 1),
        };
        // An index whose top bits the product drops is far out of bounds, and may reach anything.
        let range = function.facts(index);
        let index_of = |&(at, variable): &(u32, Variable)| {
            let distance = i64::from(at.wrapping_sub(constant).cast_signed());
            let needed = (distance / stride) as u32;
            let is_possible =
                (range.min..=range.max).contains(&needed) && needed & !range.bits == 0;
            (distance % stride == 0 && is_possible).then_some((needed, variable))
        };
        let mut reachable: SmallVec<[_; 16]> = elements.iter().filter_map(index_of).collect();
        reachable.sort_unstable();
        (index, reachable)
    }
}
