//! Reads the `OpType…` instructions.

use super::{Class, ImageType, Kind, Member, Scalar, Shape, Type, TypeId, Types, handle_scalars};
use crate::binary::{Id, Instruction};
use crate::decorations::{Decorations, Qualifiers};
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::{Extent, MatrixLayout};
use crate::limits::Limit;
use spirv::{Decoration, Dim, ImageFormat, Op, StorageClass};

impl Types {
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
                let length = match instruction.op {
                    Op::TypeArray => {
                        Some(constant(instruction.id(2)?)?.try_into().unwrap_or(u32::MAX))
                    }
                    _ => None,
                };
                let kind = Kind::Array {
                    element,
                    length,
                    stride: stride(),
                };
                self.repeated(id, kind, element, length.unwrap_or(u32::MAX))?
            }
            Op::TypeStruct => self.structure(instruction, decorations)?,
            Op::TypePointer | Op::TypeForwardPointer => return self.pointer(instruction, stride()),
            Op::TypeImage => leaf(id, Kind::Image(self.image(instruction)?)),
            Op::TypeSampler => leaf(id, Kind::Sampler),
            Op::TypeSampledImage => match self[self.get(instruction.id(1)?)?].kind {
                Kind::Image(image) => leaf(id, Kind::SampledImage(image)),
                _ => return Err(invalid!("a sampled image needs an image type")),
            },
            op => return Err(unsupported!("the type Op{op:?}")),
        };
        self.add(ty)
    }

    fn add(&mut self, ty: Type) -> Result<()> {
        let id = ty.id;
        let slot = self
            .by_id
            .get_mut(id.index())
            .ok_or_else(|| id.undefined())?;
        ensure!(*slot == 0, "{id} is defined twice");
        self.types.push(ty);
        *slot = self.types.len() as u32;
        Ok(())
    }

    /// The real declaration of a forward pointer fills in its pointee.
    fn pointer(&mut self, instruction: Instruction<'_>, stride: Option<u32>) -> Result<()> {
        const NOT_YET: Id = Id(0);
        let id = instruction.id(0)?;
        let class = instruction.enumerant(1, StorageClass::from_u32)?;
        let kind = |pointee| Kind::Pointer {
            class,
            pointee,
            stride,
        };
        let ty = leaf(id, kind(instruction.optional_id(2).unwrap_or(NOT_YET)));
        let Some(forward) = self.find(id) else {
            return self.add(ty);
        };
        ensure!(
            self[forward].kind == kind(NOT_YET),
            "{id} differs from its forward declaration"
        );
        self.types[forward.0 as usize] = ty;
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
        decorate_members(id, &mut self.members[first_member..], decorations)?;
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

fn decorate_members(id: Id, members: &mut [Member], decorations: &Decorations) -> Result<()> {
    for entry in decorations.of_members(id) {
        let Some(index) = entry.member else { continue };
        let member = members.get_mut(index as usize);
        let member = member.ok_or_else(|| invalid!("{id} has no member {index} to decorate"))?;
        match (entry.decoration, &mut member.matrix) {
            (Decoration::Offset, _) => member.explicit_offset = Some(entry.value),
            (Decoration::MatrixStride, Some(matrix)) => matrix.stride = Some(entry.value),
            (Decoration::RowMajor, Some(matrix)) => matrix.row_major = true,
            (other, _) => member.qualifiers |= other.into(),
        }
    }
    Ok(())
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
