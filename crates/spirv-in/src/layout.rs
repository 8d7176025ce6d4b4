//! Where the scalars of a type lie in memory.
//!
//! Buffers follow their decorations. Memory that only the shader sees has the natural layout, in
//! which each scalar is aligned to its own size and any decorations are ignored.

use crate::error::{Result, invalid};
use crate::limits::Limit;
use crate::types::{Kind, Scalar, TypeId, Types, handle_scalars};

/// The room that a type takes in the natural layout.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    /// It saturates.
    pub bytes: u32,
    /// The size of the largest scalar.
    pub align: u8,
    /// The size of the smallest scalar, which every offset is a multiple of.
    pub granule: u8,
}

impl Extent {
    pub(crate) const EMPTY: Self = Self {
        bytes: 0,
        align: 1,
        granule: 8,
    };

    pub(crate) fn of(scalar: Scalar) -> Self {
        let bytes = scalar.bytes();
        Self {
            bytes,
            align: bytes as u8,
            granule: bytes as u8,
        }
    }

    pub(crate) fn repeated(self, count: u32) -> Self {
        Self {
            bytes: self.bytes.saturating_mul(count),
            ..self
        }
    }

    /// Adds a member at the end, and returns its offset.
    pub(crate) fn append(&mut self, member: Self) -> u32 {
        let offset = round_up(self.bytes, member.align.into());
        self.bytes = offset.saturating_add(member.bytes);
        self.align = self.align.max(member.align);
        self.granule = self.granule.min(member.granule);
        offset
    }

    pub(crate) fn pad(&mut self) {
        self.bytes = round_up(self.bytes, self.align.into());
    }
}

pub(crate) fn round_up(bytes: u32, align: u32) -> u32 {
    bytes.checked_next_multiple_of(align).unwrap_or(u32::MAX)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct MatrixLayout {
    pub stride: Option<u32>,
    pub row_major: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Natural,
    /// A matrix's decorations are on the member that holds it, so they travel down with pointers.
    Explicit(Option<MatrixLayout>),
}

/// A scalar of a value, and its byte offset.
#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub scalar: Scalar,
    pub offset: u32,
}

impl Types {
    /// A member's type, offset and layout.
    pub(crate) fn locate_member(
        &self,
        ty: TypeId,
        index: u64,
        layout: Layout,
    ) -> Result<(TypeId, u32, Layout)> {
        let member = self.member(ty, index)?;
        if layout == Layout::Natural {
            return Ok((member.ty, member.natural_offset, layout));
        }
        let missing = || invalid!("member {index} of {} has no Offset", self[ty].id);
        let offset = member.explicit_offset.ok_or_else(missing)?;
        Ok((member.ty, offset, Layout::Explicit(member.matrix)))
    }

    /// The distance between the elements of a vector, matrix or array.
    pub(crate) fn stride(&self, ty: TypeId, layout: Layout) -> Result<u32> {
        let element = self[self.elements(ty)?.0].extent;
        let Layout::Explicit(matrix) = layout else {
            return Ok(element.bytes);
        };
        let row_major = matrix.is_some_and(|matrix| matrix.row_major);
        let (stride, name) = match self[ty].kind {
            Kind::Array { stride, .. } => (stride, "ArrayStride"),
            Kind::Vector { .. } if !row_major => return Ok(element.bytes),
            Kind::Matrix { .. } if row_major => return Ok(element.granule.into()),
            _ => (matrix.and_then(|matrix| matrix.stride), "MatrixStride"),
        };
        stride.ok_or_else(|| invalid!("{} has no {name}", self[ty].id))
    }

    /// Replaces `leaves` with those of `ty`, in the order of a value's scalars.
    #[inline]
    pub(crate) fn leaves(&self, ty: TypeId, layout: Layout, leaves: &mut Vec<Leaf>) -> Result<()> {
        leaves.clear();
        if let (Kind::Scalar, Some(shape)) = (self[ty].kind, self[ty].shape) {
            leaves.push(Leaf {
                scalar: shape.scalar,
                offset: 0,
            });
            return Ok(());
        }
        Limit::ValueScalars.check(self[ty].scalars)?;
        self.add_leaves(ty, layout, 0, leaves)
    }

    /// Recurses on the nesting of types, which has a small limit.
    fn add_leaves(
        &self,
        ty: TypeId,
        layout: Layout,
        offset: u32,
        leaves: &mut Vec<Leaf>,
    ) -> Result<()> {
        match (self[ty].kind, self[ty].shape) {
            (Kind::Scalar, Some(shape)) => leaves.push(Leaf {
                scalar: shape.scalar,
                offset,
            }),
            _ if self[ty].scalars == 0 => {}
            (Kind::Struct { members, .. }, _) => {
                for index in 0..members {
                    let (member, start, layout) = self.locate_member(ty, index.into(), layout)?;
                    self.add_leaves(member, layout, offset.wrapping_add(start), leaves)?;
                }
            }
            (Kind::Vector { .. } | Kind::Matrix { .. } | Kind::Array { .. }, _) => {
                let (element, _) = self.elements(ty)?;
                let stride = self.stride(ty, layout)?;
                let first = leaves.len();
                self.add_leaves(element, layout, offset, leaves)?;
                for earlier in first..first + (self[ty].scalars - self[element].scalars) as usize {
                    let Leaf { scalar, offset } = leaves[earlier];
                    leaves.push(Leaf {
                        scalar,
                        offset: offset.wrapping_add(stride),
                    });
                }
            }
            (kind, _) => {
                for (index, &scalar) in (0..).zip(handle_scalars(kind)) {
                    leaves.push(Leaf {
                        scalar,
                        offset: offset.wrapping_add(index * 4),
                    });
                }
            }
        }
        Ok(())
    }

    /// The end of the last byte that `ty` has in `layout`. A run-time array counts as empty.
    pub(crate) fn size(&self, mut ty: TypeId, mut layout: Layout) -> Result<u32> {
        let mut start: u32 = 0;
        loop {
            let last;
            match self[ty].kind {
                _ if layout == Layout::Natural => return Ok(self[ty].extent.bytes),
                Kind::Struct {
                    members: 1..,
                    farthest,
                    ..
                } => {
                    (ty, last, layout) = self.locate_member(ty, farthest.into(), layout)?;
                }
                Kind::Vector { .. } | Kind::Matrix { .. } | Kind::Array { .. } => {
                    let (element, Some(length @ 1..)) = self.elements(ty)? else {
                        return Ok(start);
                    };
                    (ty, last) = (element, self.stride(ty, layout)?.saturating_mul(length - 1));
                }
                _ => return Ok(start.saturating_add(self[ty].extent.bytes)),
            }
            start = start.saturating_add(last);
        }
    }
}
