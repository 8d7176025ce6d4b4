//! SPIR-V types. A value of any of them is a flat run of scalars.

mod declare;
mod scalar;

use spirv::{Dim, ImageFormat, StorageClass};

pub(crate) use self::scalar::{Class, Scalar, Shape};
use crate::binary::Id;
use crate::decorations::Qualifiers;
use crate::error::{Result, ensure, invalid};
use crate::layout::{Extent, MatrixLayout};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TypeId(u32);

impl TypeId {
    /// Stands in a table where there is no type yet.
    pub(crate) const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ImageType {
    pub texel: TypeId,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub format: ImageFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Void,
    Scalar,
    Vector {
        component: TypeId,
        count: u32,
    },
    Matrix {
        column: TypeId,
        columns: u32,
    },
    /// A run-time array has no length.
    Array {
        element: TypeId,
        length: Option<u32>,
        stride: Option<u32>,
    },
    Struct {
        first_member: u32,
        members: u32,
        /// The member with the greatest explicit offset.
        farthest: u32,
    },
    /// The pointee is an id because it may be declared later.
    Pointer {
        class: StorageClass,
        pointee: Id,
        stride: Option<u32>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    Function,
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub ty: TypeId,
    /// The position of its first scalar among the structure's.
    pub first_scalar: u32,
    pub natural_offset: u32,
    pub explicit_offset: Option<u32>,
    pub matrix: Option<MatrixLayout>,
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy)]
pub(crate) struct Type {
    pub id: Id,
    pub kind: Kind,
    /// Present for scalars, vectors and matrices.
    pub shape: Option<Shape>,
    pub signed: bool,
    /// How many scalars a value has; it saturates, and a run-time array has the most.
    pub scalars: u32,
    /// How many types a walk through it meets, which is what listing its scalars costs.
    pub parts: u32,
    /// What its members' decorations say about an access to all of it.
    pub qualifiers: Qualifiers,
    /// Of the natural layout.
    pub extent: Extent,
    /// Whether it is a matrix, or an array of them to any depth.
    holds_matrices: bool,
    depth: u8,
}

pub(crate) struct Types {
    types: Vec<Type>,
    members: Vec<Member>,
    by_id: Vec<u32>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    #[inline]
    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty.0 as usize]
    }
}

pub(crate) const TEXEL_POINTER_WORDS: usize = 6;

/// The scalars that stand for a pointer or an opaque handle when it is used as data. Pointers to
/// the other storage classes are only ever tracked while translating.
pub(crate) fn handle_scalars(kind: Kind) -> &'static [Scalar] {
    match kind {
        Kind::Pointer {
            class: StorageClass::PhysicalStorageBuffer,
            ..
        } => &[Scalar::I64],
        Kind::Pointer {
            class: StorageClass::StorageBuffer,
            ..
        }
        | Kind::SampledImage(_) => &[Scalar::I32; 2],
        Kind::Pointer {
            class: StorageClass::Image,
            ..
        } => &[Scalar::I32; TEXEL_POINTER_WORDS],
        Kind::Pointer {
            class: StorageClass::Workgroup,
            ..
        }
        | Kind::Image(_)
        | Kind::Sampler => &[Scalar::I32],
        _ => &[],
    }
}

impl Types {
    pub(crate) fn new(id_bound: usize) -> Self {
        Self {
            types: Vec::with_capacity(64),
            members: Vec::new(),
            by_id: vec![0; id_bound],
        }
    }

    #[inline]
    pub(crate) fn find(&self, id: Id) -> Option<TypeId> {
        self.by_id.get(id.index())?.checked_sub(1).map(TypeId)
    }

    #[inline]
    pub(crate) fn get(&self, id: Id) -> Result<TypeId> {
        self.find(id).ok_or_else(|| invalid!("{id} is not a type"))
    }

    #[inline]
    pub(crate) fn shape(&self, ty: TypeId) -> Result<Shape> {
        let Type { shape, id, .. } = self[ty];
        shape.ok_or_else(|| invalid!("{id} is not a scalar, vector or matrix type"))
    }

    /// The ids of the scalar float types.
    pub(crate) fn floats(&self) -> impl Iterator<Item = Id> {
        let is_float = |ty: &&Type| {
            ty.kind == Kind::Scalar
                && ty
                    .shape
                    .is_some_and(|shape| shape.scalar.class == Class::Float)
        };
        self.types.iter().filter(is_float).map(|ty| ty.id)
    }

    /// Empty unless `ty` is a structure.
    pub(crate) fn members(&self, ty: TypeId) -> &[Member] {
        match self[ty].kind {
            Kind::Struct {
                first_member,
                members,
                ..
            } => &self.members[first_member as usize..][..members as usize],
            _ => &[],
        }
    }

    pub(crate) fn member(&self, ty: TypeId, index: u64) -> Result<&Member> {
        let member = usize::try_from(index)
            .ok()
            .and_then(|index| self.members(ty).get(index));
        member.ok_or_else(|| invalid!("{} has no member {index}", self[ty].id))
    }

    /// The element type and count of a vector, matrix or array.
    pub(crate) fn elements(&self, ty: TypeId) -> Result<(TypeId, Option<u32>)> {
        match self[ty].kind {
            Kind::Vector { component, count } => Ok((component, Some(count))),
            Kind::Matrix { column, columns } => Ok((column, Some(columns))),
            Kind::Array {
                element, length, ..
            } => Ok((element, length)),
            _ => Err(invalid!("{} cannot be indexed", self[ty].id)),
        }
    }

    pub(crate) fn pointee(&self, ty: TypeId) -> Result<(StorageClass, TypeId)> {
        match self[ty].kind {
            Kind::Pointer { class, pointee, .. } => Ok((class, self.get(pointee)?)),
            _ => Err(invalid!("{} is not a pointer type", self[ty].id)),
        }
    }

    /// Follows literal indices into a value: the type there, and the position of its first scalar.
    pub(crate) fn part(&self, mut ty: TypeId, indices: &[u32]) -> Result<(TypeId, u32)> {
        let mut first: u32 = 0;
        for &index in indices {
            let skipped;
            if let Kind::Struct { .. } = self[ty].kind {
                let member = self.member(ty, index.into())?;
                (ty, skipped) = (member.ty, member.first_scalar);
            } else {
                let (element, length) = self.elements(ty)?;
                ensure!(
                    Some(index) < length,
                    "{} has no element {index}",
                    self[ty].id
                );
                (ty, skipped) = (element, index.saturating_mul(self[element].scalars));
            }
            first = first.saturating_add(skipped);
        }
        Ok((ty, first))
    }
}
