//! Plans which neighbouring loads, or stores, of one block become one wide access.
//!
//! Merged loads happen where the first one stood, and merged stores where the last one did. So each
//! region keeps a window of accesses that may pass one another, and closes it on a possible overlap.

use std::ops::Range;

use super::alias::{Origin, Region, is_fence};
use crate::{
    Access, AccessFlags, Divergence, EntityVec, Function, MemoryShape, Op, Space, Traits, Tuning,
    Type, Value, entity,
};

entity!(pub(super) struct MergeId = "merge");

/// A load or store.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) value: Value,
    pub(super) ty: Type,
    pub(super) access: Access,
    origin: Origin,
    position: u32,
}

impl Member {
    /// Its bytes, relative to its origin.
    fn bytes(&self) -> Range<i64> {
        let start = i64::from(self.access.offset.cast_signed());
        start..start + i64::from(self.ty.bytes())
    }

    fn may_overlap(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.bytes(), other.bytes());
        self.origin != other.origin || ours.start < theirs.end && theirs.start < ours.end
    }
}

/// One wide access.
pub(super) struct Merge {
    pub(super) ty: Type,
    pub(super) access: Access,
    /// The member at whose place it happens.
    pub(super) leader: Value,
    /// Its part of [`Merges::members`], by address.
    pub(super) members: Range<usize>,
}

pub(super) struct Merges {
    pub(super) merges: EntityVec<MergeId, Merge>,
    pub(super) members: Vec<Member>,
    /// The merge that each instruction joins, or [`MergeId::NONE`].
    pub(super) joined: EntityVec<Value, MergeId>,
}

#[derive(Default)]
struct Window {
    loads: Vec<Member>,
    /// All from one origin, and disjoint.
    stores: Vec<Member>,
}

/// The most unwanted bytes that a uniform load may span.
const MAX_UNIFORM_GAP: i64 = 12;

/// Bounds the search for overlaps, and how long stored values stay in registers.
const MAX_PENDING_STORES: usize = 32;

struct Planner<'a> {
    function: &'a Function,
    tuning: &'a Tuning,
    divergence: &'a Divergence,
    plan: Merges,
}

pub(super) fn plan(function: &Function, tuning: &Tuning, divergence: &Divergence) -> Merges {
    let joined = EntityVec::filled(MergeId::NONE, function.value_count());
    let mut planner = Planner {
        function,
        tuning,
        divergence,
        plan: Merges {
            merges: EntityVec::new(),
            members: Vec::new(),
            joined,
        },
    };
    let mut windows: Vec<Window> = std::iter::repeat_with(Window::default)
        .take(Region::count(function))
        .collect();
    let mut touched: Vec<Region> = Vec::new();
    let mut read_only = Vec::new();
    for block in function.blocks() {
        for (position, &value) in function.body(block).iter().enumerate() {
            let inst = &function[value];
            if is_fence(inst) {
                touched
                    .drain(..)
                    .for_each(|region| planner.close(&mut windows[region.0]));
            } else if inst.op.is(Traits::READS | Traits::EFFECT) {
                let region = Region::of(function, inst);
                match member(function, value, position as u32) {
                    Some(load) if load.access.is_read_only() && inst.op == Op::Load => {
                        read_only.push(load)
                    }
                    Some(member) => {
                        planner.admit(&mut windows[region.0], member, inst.op);
                        touched.push(region);
                    }
                    None => planner.close(&mut windows[region.0]),
                }
            }
        }
        touched
            .drain(..)
            .for_each(|region| planner.close(&mut windows[region.0]));
        planner.merge(&mut read_only, Op::Load);
    }
    planner.plan
}

fn member(function: &Function, value: Value, position: u32) -> Option<Member> {
    let inst = &function[value];
    let access = inst
        .access()
        .filter(|access| !access.flags.contains(AccessFlags::VOLATILE))?;
    let ty = function.accessed_type(inst);
    let origin = Origin {
        space: access.space,
        base: inst.args[0],
        offset: inst.args[1],
    };
    (inst.op != Op::Atomic && ty.count() == 1).then_some(Member {
        value,
        ty,
        access,
        origin,
        position,
    })
}

impl Planner<'_> {
    fn admit(&mut self, window: &mut Window, member: Member, op: Op) {
        if window.stores.len() == MAX_PENDING_STORES
            || window.stores.iter().any(|store| store.may_overlap(&member))
        {
            self.close(window);
        }
        if op == Op::Load {
            return window.loads.push(member);
        }
        if window.stores.is_empty() && window.loads.iter().any(|load| load.origin != member.origin)
        {
            self.close(window);
        }
        window.stores.push(member);
    }

    fn close(&mut self, window: &mut Window) {
        self.merge(&mut window.loads, Op::Load);
        self.merge(&mut window.stores, Op::Store);
    }

    fn merge(&mut self, members: &mut Vec<Member>, op: Op) {
        let kind = |member: &Member| (member.origin, member.access.flags.bits());
        members
            .sort_unstable_by_key(|member| (kind(member), member.bytes().start, member.position));
        for mut neighbours in members.chunk_by(|a, b| kind(a) == kind(b)) {
            while neighbours.len() > 1 {
                let (count, ty) = self.widest(neighbours, op);
                if count > 1 {
                    self.record(&neighbours[..count], ty, op);
                }
                neighbours = &neighbours[count..];
            }
        }
        members.clear();
    }

    /// How many of the first neighbours one access can cover, and its type.
    fn widest(&self, neighbours: &[Member], op: Op) -> (usize, Type) {
        let Member { origin, access, .. } = neighbours[0];
        let is_uniform = op == Op::Load
            && access.is_read_only()
            && [origin.base, origin.offset]
                .iter()
                .all(|&part| self.divergence.is_uniform(part));
        let shape = (self.tuning.memory)(origin.space, is_uniform);
        // The end of a checked buffer may fall inside a word, whose first bytes must still count.
        let joins_bytes =
            !(self.tuning.bounds_checked && matches!(origin.space, Space::Buffer | Space::Device));
        // Where hardware checks whole words even unasked, unwanted bytes past that end void the rest.
        let is_checked_anyway = origin.space == Space::Buffer && self.tuning.loads_never_fault;
        let rounds_up = op == Op::Load && joins_bytes && access.align >= 4 && !is_checked_anyway;

        let may_pad = origin.space == Space::Buffer && self.tuning.speculates_loads();
        let reach = self.reach(origin, access);

        let start = neighbours[0].bytes().start;
        let (mut best, mut covered) = ((1, neighbours[0].ty), 0);
        for (index, member) in neighbours.iter().enumerate() {
            let (at, size) = (member.bytes().start - start, i64::from(member.ty.bytes()));
            // Words between uniform ones cost only scalar registers.
            let gap = if is_uniform && size >= 4 {
                MAX_UNIFORM_GAP
            } else {
                0
            };
            let is_adjacent = at <= covered + gap || rounds_up && at / 4 <= (covered + 3) / 4;
            if !is_adjacent
                || at % size.min(4) != 0
                || size < 4 && !joins_bytes
                || at + size > reach
            {
                break;
            }
            covered = covered.max(at + size);
            let bytes = if rounds_up && covered > 2 {
                (covered + 3) / 4 * 4
            } else {
                covered
            };
            let mut padded = (bytes..=bytes + if may_pad { gap } else { 0 }).step_by(4);
            if let Some(ty) =
                padded.find_map(|bytes| native_type(shape, bytes as u32, access.align))
            {
                best = (index + 1, ty);
            }
        }
        best
    }

    /// How many bytes from `first` on one access may cover.
    ///
    /// `a[i - 1]` and `a[i]` are neighbours, but at `i = 0` only because offsets wrap. A GPU finds
    /// the first out of bounds, and then the whole of a wide access that starts there.
    fn reach(&self, origin: Origin, first: Access) -> i64 {
        let widest = 4 * Type::MAX_COUNT as i64;
        let is_checked = self.tuning.bounds_checked && origin.space == Space::Buffer;
        if !is_checked || self.tuning.wraps_within_accesses {
            return widest;
        }
        let variable = self.function.facts(origin.offset);
        let step = 1_i64 << variable.trailing_zeros();
        let by_alignment = step - i64::from(first.offset) % step;
        let by_range = (1 << u32::BITS) - i64::from(variable.plus(first.offset).max);
        by_alignment.max(by_range).min(widest)
    }

    fn record(&mut self, members: &[Member], ty: Type, op: Op) {
        let plan = &mut self.plan;
        let in_order = members.iter().map(|member| (member.position, member.value));
        let leader = if op == Op::Load {
            in_order.min()
        } else {
            in_order.max()
        };
        let first = plan.members.len();
        plan.members.extend(members);
        let id = plan.merges.push(Merge {
            ty,
            access: members[0].access,
            leader: leader.map_or(Value::NONE, |(_, value)| value),
            members: first..plan.members.len(),
        });
        members
            .iter()
            .for_each(|member| plan.joined[member.value] = id);
    }
}

fn native_type(shape: MemoryShape, bytes: u32, align: u8) -> Option<Type> {
    let words = bytes as usize / 4;
    match bytes {
        2 => (align >= shape.aligns[0].min(2)).then_some(Type::I16),
        _ if !bytes.is_multiple_of(4)
            || words > Type::MAX_COUNT
            || shape.word_counts >> words & 1 == 0 =>
        {
            None
        }
        _ => (align >= shape.aligns[words.min(3) - 1]).then_some(Type::I32.tuple(words)),
    }
}
