//! Moves the constant part of an address out of its arithmetic and into the access.
//!
//! `a[i + 1]` and `a[i + 2]` then share one offset value, which lets them merge. Offsets wrap at 32
//! bits as the arithmetic does, so this is exact.

use crate::{Access, Builder, EntityVec, Op, Space, Value};

/// An offset as a value plus a constant.
type Split = (Value, u32);

/// Splits offsets in the function being built.
#[derive(Default)]
pub(super) struct Addresses {
    known: EntityVec<Value, Split>,
}

impl Addresses {
    const MAX_DEPTH: u32 = 8;

    /// The offset operand and access that reach the same bytes with the most in [`Access::offset`].
    pub(super) fn canonical(
        &mut self,
        b: &mut Builder,
        offset: Value,
        mut access: Access,
    ) -> (Value, Access) {
        self.known
            .raw_mut()
            .resize(b.function().value_count(), (Value::NONE, 0));
        let (offset, constant) = self.split(b, offset, 0);
        access.offset = access.offset.wrapping_add(constant);
        let start_align = match access.space {
            Space::Device => 1,
            Space::Buffer | Space::Push => Access::BINDING_ALIGN,
            Space::Shared | Space::Private | Space::Constant => Access::MAX_ALIGN,
        };
        let align =
            1 << (b.function().facts(offset).bits | access.offset | start_align).trailing_zeros();
        access.align = access.align.max(align);
        (offset, access)
    }

    fn split(&mut self, b: &mut Builder, value: Value, depth: u32) -> Split {
        let known = self.known[value];
        if known.0 != Value::NONE && b.is_in_scope(known.0) {
            return known;
        }
        let found = if depth < Self::MAX_DEPTH {
            self.find(b, value, depth + 1)
        } else {
            None
        };
        self.known[value] = found.unwrap_or((value, 0));
        self.known[value]
    }

    fn find(&mut self, b: &mut Builder, value: Value, depth: u32) -> Option<Split> {
        let (mut op, [x, y, _]) = b.function().parts(value);
        if matches!(op, Op::Or | Op::Xor) && b.possible_bits(x) & b.possible_bits(y) == 0 {
            op = Op::IAdd;
        }
        match op {
            Op::Const => Some((b.u32(0), b.as_constant(value)? as u32)),
            Op::IAdd | Op::ISub => {
                let [(x, c), (y, d)] = [x, y].map(|term| self.split(b, term, depth));
                let [c, d] = [c, d].map(u32::cast_signed);
                let constant = if op == Op::IAdd {
                    c.checked_add(d)
                } else {
                    c.checked_sub(d)
                }?;
                (c | d != 0).then(|| (b.binary(op, x, y), constant.cast_unsigned()))
            }
            Op::IMul | Op::Shl => {
                let operand = b.as_constant(y)? as u32;
                let factor = if op == Op::Shl { 1 << operand } else { operand };
                let (x, c) = self.split(b, x, depth);
                let product = c.cast_signed().checked_mul(factor.cast_signed())?;
                (c != 0).then(|| (b.imul(x, factor), product.cast_unsigned()))
            }
            _ => None,
        }
    }
}

/// Moves back into the offset operand whatever of the constant an instruction cannot hold.
pub(super) fn fit(
    b: &mut Builder,
    offset: Value,
    mut access: Access,
    max_offset: u32,
) -> (Value, Access) {
    if access.offset <= max_offset
        || b.as_constant(offset).is_some() && max_offset != 0 && access.offset.cast_signed() >= 0
    {
        return (offset, access);
    }
    // Neighbours then share one sum. A negative constant goes whole, so that the rest cannot wrap.
    let kept = match access.offset.cast_signed() {
        0.. => access.offset % (1 << (max_offset + 1).ilog2()),
        _ => 0,
    };
    let moved = std::mem::replace(&mut access.offset, kept) - kept;
    let scale = b
        .function()
        .matches(offset, Op::Shl)
        .and_then(|[index, count, _]| Some((index, b.as_constant(count)? as u32)));
    let offset = match scale {
        // A target with no offset field scales indices instead.
        Some((index, count)) if max_offset == 0 && moved.trailing_zeros() >= count => {
            build!(b, (shl (iadd index {moved.cast_signed() >> count}) count))
        }
        _ => b.iadd(offset, moved),
    };
    (offset, access)
}
