//! SPIR-V types. A value of any of them is a flat run of scalars.

use std::fmt;

use spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::decorations::{Decorations, Qualifiers};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::{Extent, MatrixLayout};
use crate::limits::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TypeId(u32);

impl TypeId {
    /// Stands in a table where there is no type yet.
    pub(crate) const NONE: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Bool,
    Int,
    Float,
}

/// Signedness is left out: each operation says how it reads its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub class: Class,
    pub bits: u8,
}

impl Scalar {
    pub(crate) const BOOL: Self = Self {
        class: Class::Bool,
        bits: 1,
    };
    pub(crate) const I32: Self = Self::int(32);
    pub(crate) const I64: Self = Self::int(64);
    pub(crate) const F32: Self = Self::float(32);

    pub(crate) const fn int(bits: u8) -> Self {
        Self {
            class: Class::Int,
            bits,
        }
    }

    pub(crate) const fn float(bits: u8) -> Self {
        Self {
            class: Class::Float,
            bits,
        }
    }

    /// Its size in memory, where a boolean is a word.
    pub(crate) fn bytes(self) -> u32 {
        if self.class == Class::Bool {
            4
        } else {
            u32::from(self.bits / 8)
        }
    }

    pub(crate) fn ir(self) -> ir_core::Type {
        ir_core::Type::int(self.bits.into())
    }

    pub(crate) fn times(self, count: u32) -> Shape {
        Shape {
            scalar: self,
            count,
        }
    }
}

/// A scalar, vector or matrix type, as the operations that work on each component see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub scalar: Scalar,
    pub count: u32,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scalar.class {
            Class::Bool => write!(f, "bool"),
            Class::Int => write!(f, "i{}", self.scalar.bits),
            Class::Float => write!(f, "f{}", self.scalar.bits),
        }?;
        if self.count == 1 {
            Ok(())
        } else {
            write!(f, "x{}", self.count)
        }
    }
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
        } => &[Scalar::I32; 6],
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

    /// Records an `OpType…` instruction. `constant` gives the value of an integer constant.
    pub(crate) fn declare(
        &mut self,
        instruction: Instruction<'_>,
        decorations: &Decorations,
        constant: &dyn Fn(Id) -> Result<u64>,
    ) -> Result<()> {
        let id = instruction.id(0)?;
        let stride = || decorations.value(id, Decoration::ArrayStride);
        let ty = match instruction.op {
            Op::TypeVoid => leaf(id, Kind::Void),
            Op::TypeFunction => leaf(id, Kind::Function),
            Op::TypeBool => scalar(id, Scalar::BOOL),
            Op::TypeInt => match instruction.word(1)? {
                bits @ (8 | 16 | 32 | 64) => Type {
                    signed: instruction.word(2)? != 0,
                    ..scalar(id, Scalar::int(bits as u8))
                },
                bits => return Err(unsupported!("{bits}-bit integers")),
            },
            Op::TypeFloat => match instruction.rest(1) {
                &[bits @ (16 | 32 | 64)] => scalar(id, Scalar::float(bits as u8)),
                _ => return Err(unsupported!("floats other than IEEE 16-, 32- and 64-bit")),
            },
            Op::TypeVector | Op::TypeMatrix => self.vector_or_matrix(instruction)?,
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.get(instruction.id(1)?)?;
                let mut length = None;
                if instruction.op == Op::TypeArray {
                    let value = constant(instruction.id(2)?)?;
                    length = Some(u32::try_from(value).unwrap_or(u32::MAX));
                }
                let kind = Kind::Array {
                    element,
                    length,
                    stride: stride(),
                };
                self.repeated(id, kind, element, length.unwrap_or(u32::MAX))?
            }
            Op::TypeStruct => self.structure(instruction, decorations)?,
            Op::TypePointer | Op::TypeForwardPointer => {
                let class = instruction.enumerant(1, StorageClass::from_u32)?;
                // The real declaration fills in a forward pointer's pointee.
                let pointee = instruction.id(2).unwrap_or(Id(0));
                let ty = leaf(
                    id,
                    Kind::Pointer {
                        class,
                        pointee,
                        stride: stride(),
                    },
                );
                if let Some(forward) = self.find(id) {
                    ensure!(
                        matches!(self[forward].kind,
                            Kind::Pointer { class: declared, pointee: Id(0), .. } if declared == class),
                        "{id} differs from its forward declaration"
                    );
                    self.types[forward.0 as usize] = ty;
                    return Ok(());
                }
                ty
            }
            Op::TypeImage => leaf(id, Kind::Image(self.image(instruction)?)),
            Op::TypeSampler => leaf(id, Kind::Sampler),
            Op::TypeSampledImage => match self[self.get(instruction.id(1)?)?].kind {
                Kind::Image(image) => leaf(id, Kind::SampledImage(image)),
                _ => return Err(invalid!("a sampled image needs an image type")),
            },
            op => return Err(unsupported!("the type Op{op:?}")),
        };
        let slot = self
            .by_id
            .get_mut(id.index())
            .ok_or_else(|| id.undefined())?;
        ensure!(*slot == 0, "{id} is defined twice");
        self.types.push(ty);
        *slot = self.types.len() as u32;
        Ok(())
    }

    fn vector_or_matrix(&self, instruction: Instruction<'_>) -> Result<Type> {
        let (element, count) = (self.get(instruction.id(1)?)?, instruction.word(2)?);
        let Shape {
            scalar,
            count: rows,
        } = self.shape(element)?;
        if !(2..=4).contains(&count) {
            return Err(unsupported!("a vector or matrix of {count} components"));
        }
        let kind = match (instruction.op, self[element].kind, scalar.class) {
            (Op::TypeVector, Kind::Scalar, _) => Kind::Vector {
                component: element,
                count,
            },
            (Op::TypeMatrix, Kind::Vector { .. }, Class::Float) => Kind::Matrix {
                column: element,
                columns: count,
            },
            _ => {
                return Err(invalid!(
                    "{} is the wrong type of component",
                    self[element].id
                ));
            }
        };
        Ok(Type {
            shape: Some(scalar.times(rows * count)),
            holds_matrices: instruction.op == Op::TypeMatrix,
            ..self.repeated(instruction.id(0)?, kind, element, count)?
        })
    }

    fn repeated(&self, id: Id, kind: Kind, element: TypeId, count: u32) -> Result<Type> {
        let element = self[element];
        Ok(Type {
            id,
            kind,
            shape: None,
            scalars: element.scalars.saturating_mul(count),
            extent: element.extent.repeated(count),
            depth: deeper(element.depth)?,
            parts: element.parts.saturating_add(1),
            ..element
        })
    }

    fn structure(
        &mut self,
        instruction: Instruction<'_>,
        decorations: &Decorations,
    ) -> Result<Type> {
        let id = instruction.id(0)?;
        let first_member = self.members.len();
        let mut ty = leaf(id, Kind::Void);
        for &member in instruction.rest(1) {
            let member = self.get(Id(member))?;
            let Type {
                scalars,
                extent,
                depth,
                holds_matrices,
                parts,
                qualifiers,
                ..
            } = self[member];
            ty.parts = ty.parts.saturating_add(parts);
            ty.qualifiers |= qualifiers - Qualifiers::NON_WRITABLE;
            self.members.push(Member {
                ty: member,
                first_scalar: ty.scalars,
                natural_offset: ty.extent.append(extent),
                explicit_offset: None,
                matrix: holds_matrices.then(MatrixLayout::default),
                qualifiers: Qualifiers::empty(),
            });
            ty.scalars = ty.scalars.saturating_add(scalars);
            ty.depth = ty.depth.max(deeper(depth)?);
        }
        ty.extent.pad();
        for entry in decorations.of_members(id) {
            let Some(index) = entry.member else { continue };
            let member = self.members[first_member..].get_mut(index as usize);
            let member =
                member.ok_or_else(|| invalid!("{id} has no member {index} to decorate"))?;
            match (entry.decoration, &mut member.matrix) {
                (Decoration::Offset, _) => member.explicit_offset = Some(entry.value),
                (Decoration::MatrixStride, Some(matrix)) => matrix.stride = Some(entry.value),
                (Decoration::RowMajor, Some(matrix)) => matrix.row_major = true,
                (other, _) => member.qualifiers |= other.into(),
            }
        }
        let members = &self.members[first_member..];
        let qualifiers = members.iter().map(|member| member.qualifiers);
        ty.qualifiers |= qualifiers.clone().collect::<Qualifiers>() - Qualifiers::NON_WRITABLE;
        ty.qualifiers |= qualifiers
            .reduce(Qualifiers::intersection)
            .unwrap_or_default();
        let farthest = (0..)
            .zip(members)
            .max_by_key(|(_, member)| member.explicit_offset);
        ty.kind = Kind::Struct {
            first_member: first_member as u32,
            members: members.len() as u32,
            farthest: farthest.map_or(0, |(index, _)| index),
        };
        Ok(ty)
    }

    fn image(&self, instruction: Instruction<'_>) -> Result<ImageType> {
        Ok(ImageType {
            texel: self.get(instruction.id(1)?)?,
            dim: instruction.enumerant(2, Dim::from_u32)?,
            arrayed: instruction.word(4)? != 0,
            multisampled: instruction.word(5)? != 0,
            storage: instruction.word(6)? == 2,
            format: instruction.enumerant(7, ImageFormat::from_u32)?,
        })
    }
}

fn deeper(depth: u8) -> Result<u8> {
    Limit::TypeNesting.check(u32::from(depth) + 1)?;
    Ok(depth + 1)
}

fn leaf(id: Id, kind: Kind) -> Type {
    let scalars = handle_scalars(kind);
    Type {
        id,
        kind,
        shape: None,
        signed: false,
        scalars: scalars.len() as u32,
        extent: scalars.first().map_or(Extent::EMPTY, |&scalar| {
            Extent::of(scalar).repeated(scalars.len() as u32)
        }),
        parts: 1,
        qualifiers: Qualifiers::empty(),
        holds_matrices: false,
        depth: 0,
    }
}

fn scalar(id: Id, scalar: Scalar) -> Type {
    Type {
        shape: Some(scalar.times(1)),
        scalars: 1,
        extent: Extent::of(scalar),
        ..leaf(id, Kind::Scalar)
    }
}
