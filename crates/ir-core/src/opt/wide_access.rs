//! Builds the loads and stores that a target will run: merged as planned, with offsets that fit.

use smallvec::SmallVec;

use super::address;
use super::merging::{Member, Merge, MergeId, Merges};
use super::rebuild::Copier;
use crate::{Access, Builder, EntityVec, Imm, Op, Type, Value};

pub(super) struct WideAccesses {
    plan: Merges,
    /// The result of each merged load that has been built.
    loaded: EntityVec<MergeId, Value>,
}

/// An access whose offset and data are copied. Its base is not yet.
pub(super) struct Prepared {
    pub(super) ty: Type,
    pub(super) imm: Imm,
    pub(super) offset: Value,
    pub(super) data: Value,
}

impl WideAccesses {
    pub(super) fn new(plan: Merges) -> Self {
        Self {
            loaded: EntityVec::filled(Value::NONE, plan.merges.len()),
            plan,
        }
    }

    /// Whether anything is built at the place of `value`.
    pub(super) fn happens_at(&self, value: Value) -> bool {
        self.plan
            .merges
            .get(self.plan.joined[value])
            .is_none_or(|merge| merge.leader == value)
    }

    /// What to build at the place of `value`, unless it is merged into an access elsewhere.
    pub(super) fn prepare(
        &self,
        copy: &mut Copier,
        value: Value,
        mut access: Access,
        max_offset: u32,
    ) -> Option<Prepared> {
        let mut inst = copy.source[value];
        let data = match self.plan.merges.get(self.plan.joined[value]) {
            Some(merge) if merge.leader != value => return None,
            Some(merge) if inst.op == Op::Load => {
                (access, inst.ty) = (merge.access, merge.ty);
                Value::NONE
            }
            Some(merge) => {
                access = merge.access;
                join(copy, merge, &self.plan.members[merge.members.clone()])
            }
            None if inst.op == Op::Load => Value::NONE,
            None => copy.value(inst.args[2]),
        };
        let offset = copy.value(inst.args[1]);
        let (offset, access) = address::fit(&mut copy.builder, offset, access, max_offset);
        *inst.access_mut()? = access;
        Some(Prepared {
            ty: inst.ty,
            imm: inst.imm,
            offset,
            data,
        })
    }

    /// The result of `value`, given what was built at its place.
    pub(super) fn result(
        &mut self,
        copy: &mut Copier,
        value: Value,
        built: Option<Value>,
    ) -> Value {
        let (inst, id) = (&copy.source[value], self.plan.joined[value]);
        match (self.plan.merges.get(id), inst.access()) {
            (Some(merge), Some(access)) if inst.op == Op::Load => {
                self.loaded[id] = built.unwrap_or(self.loaded[id]);
                part(
                    &mut copy.builder,
                    self.loaded[id],
                    access.offset.wrapping_sub(merge.access.offset),
                    inst.ty,
                )
            }
            _ => built.unwrap_or_else(|| copy.builder.undef(Type::VOID)),
        }
    }
}

/// The `ty` that starts `at` bytes into `whole`.
fn part(b: &mut Builder, whole: Value, at: u32, ty: Type) -> Value {
    let index = at as usize / 4;
    let word = b.extract(whole, index);
    match ty {
        Type::I64 => build!(b, (pack word (extract whole {index + 1}))),
        _ => build!(b, (resize (ushr word {at % 4 * 8}) ty false)),
    }
}

/// The data of adjacent stores as one value.
fn join(copy: &mut Copier, merge: &Merge, members: &[Member]) -> Value {
    let mut pieces: SmallVec<[Value; 16]> = SmallVec::new();
    for member in members {
        let data = copy.value(copy.source[member.value].args[2]);
        let b = &mut copy.builder;
        match member.ty {
            Type::I64 => pieces.extend(b.halves(data)),
            _ => pieces.push(data),
        }
        // Each member is aligned within its word, so equal neighbours always pair up.
        while let [.., low, high] = *pieces
            && b.ty(low) == b.ty(high)
            && b.ty(low).bits() < merge.ty.bits()
        {
            pieces.truncate(pieces.len() - 2);
            pieces.push(b.pack(low, high));
        }
    }
    copy.builder.tuple(&pieces)
}
