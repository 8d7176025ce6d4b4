//! Products of vectors and matrices. A matrix is its columns, one after another.

use ir_core::{Builder, Strictness, Type, Value};
use spirv::Op;

use super::Translator;
use super::composite::regroup;
use super::values::Components;
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure};
use crate::types::{Class, Kind, Scalar};

pub(super) struct Matrix {
    scalar: Scalar,
    rows: usize,
    columns: usize,
    entries: Components,
}

impl Matrix {
    fn at(&self, row: usize, column: usize) -> Value {
        self.entries[column * self.rows + row]
    }

    fn transposed(&self) -> Self {
        let by_rows = (0..self.rows)
            .flat_map(|row| (0..self.columns).map(move |column| self.at(row, column)));
        Self {
            scalar: self.scalar,
            rows: self.columns,
            columns: self.rows,
            entries: by_rows.collect(),
        }
    }

    /// The determinant of what is left without some rows and columns, given as bit sets. It
    /// expands along the first column left, so that value numbering shares the small minors.
    fn minor(&self, b: &mut Builder, struck_rows: u8, struck_columns: u8) -> Value {
        let column = struck_columns.trailing_ones() as usize;
        let is_last = struck_columns.count_ones() as usize + 1 == self.columns;
        let rows = (0..self.rows).filter(|row| struck_rows & 1 << row == 0);
        let mut sum = None;
        for (position, row) in rows.enumerate() {
            let mut term = self.at(row, column);
            if !is_last {
                let minor = self.minor(b, struck_rows | 1 << row, struck_columns | 1 << column);
                term = b.fmul(term, minor);
            }
            sum = Some(match sum {
                None => term,
                Some(sum) if position % 2 == 0 => b.fadd(sum, term),
                Some(sum) => b.fsub(sum, term),
            });
        }
        sum.expect("a row is left")
    }

    pub(super) fn determinant(&self, b: &mut Builder) -> Value {
        self.minor(b, 0, 0)
    }

    pub(super) fn inverse(&self, b: &mut Builder) -> Components {
        let determinant = self.determinant(b);
        let scale = b.fdiv(1.0, determinant);
        let scales = [scale, b.fneg(scale)];
        let entry = |index: usize| {
            let (row, column) = (index % self.rows, index / self.rows);
            let minor = self.minor(b, 1 << column, 1 << row);
            b.fmul(minor, scales[(row + column) % 2])
        };
        (0..self.entries.len()).map(entry).collect()
    }
}

/// Unlike the optimiser's fusion, this depends on the instruction alone, so it is invariant.
pub(super) fn dot(b: &mut Builder, pairs: impl IntoIterator<Item = (Value, Value)>) -> Value {
    let may_fuse = !b.strictness.contains(Strictness::EXACT);
    let mut sum = None;
    for (x, y) in pairs {
        sum = Some(match sum {
            None => b.fmul(x, y),
            Some(sum) if may_fuse => b.ffma(x, y, sum),
            Some(sum) => {
                let product = b.fmul(x, y);
                b.fadd(sum, product)
            }
        });
    }
    sum.expect("a vector has a component")
}

impl Translator<'_> {
    /// Translates `inst` if it is of this family.
    pub(super) fn linear(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        Some(match inst.op {
            Op::VectorTimesScalar | Op::MatrixTimesScalar => self.scale(inst),
            Op::Dot
            | Op::OuterProduct
            | Op::VectorTimesMatrix
            | Op::MatrixTimesVector
            | Op::MatrixTimesMatrix => self.product(inst),
            Op::Transpose => self.transpose(inst),
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(inst)
            }
            _ => return None,
        })
    }

    /// A matrix, or a vector as one column.
    fn matrix(&mut self, id: Id) -> Result<Matrix> {
        let (shape, entries) = self.components(id, Class::Float)?;
        let ty = self.def(id)?.ty;
        let columns = match self.types[ty].kind {
            Kind::Matrix { columns, .. } => columns as usize,
            _ => 1,
        };
        Ok(Matrix {
            scalar: shape.scalar,
            rows: entries.len() / columns,
            columns,
            entries,
        })
    }

    pub(super) fn square_matrix(&mut self, id: Id) -> Result<Matrix> {
        let matrix = self.matrix(id)?;
        ensure!(
            matrix.rows == matrix.columns && matrix.rows > 1,
            "{id} is not a square matrix"
        );
        Ok(matrix)
    }

    fn scale(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (shape, mut entries) = self.components(inst.id(2)?, Class::Float)?;
        let factor = self.scalar_of(inst.id(3)?, shape.scalar)?;
        entries
            .iter_mut()
            .for_each(|entry| *entry = self.b.fmul(*entry, factor));
        self.define_components(inst, &entries)
    }

    fn transpose(&mut self, inst: Instruction<'_>) -> Result<()> {
        let matrix = self.matrix(inst.id(2)?)?;
        self.define_components(inst, &matrix.transposed().entries)
    }

    fn product(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (mut left, mut right) = (self.matrix(inst.id(2)?)?, self.matrix(inst.id(3)?)?);
        match inst.op {
            Op::Dot | Op::VectorTimesMatrix => left = left.transposed(),
            Op::OuterProduct => right = right.transposed(),
            _ => {}
        }
        ensure!(
            left.scalar == right.scalar && left.columns == right.rows,
            "the factors do not fit"
        );
        let entry = |index: usize| {
            let (row, column) = (index % left.rows, index / left.rows);
            dot(
                &mut self.b,
                (0..left.columns).map(|k| (left.at(row, k), right.at(k, column))),
            )
        };
        let entries: Components = (0..left.rows * right.columns).map(entry).collect();
        self.define_components(inst, &entries)
    }

    fn integer_dot(&mut self, inst: Instruction<'_>) -> Result<()> {
        let (dot4, signed) = match inst.op {
            Op::SDot | Op::SDotAccSat => (ir_core::Op::SDot4, [true, true]),
            Op::UDot | Op::UDotAccSat => (ir_core::Op::UDot4, [false, false]),
            _ => (ir_core::Op::SUDot4, [true, false]),
        };
        let result = self.result_shape(inst, Class::Int)?.scalar;
        let (shape, left) = self.components(inst.id(2)?, Class::Int)?;
        let right = self.components_of(inst.id(3)?, shape)?;
        let b = &mut self.b;
        let mut sum = b.constant(result.ir(), 0);
        if shape == Scalar::I32.times(1) || shape == Scalar::int(8).times(4) {
            let [left, right] = [left, right].map(|bytes| regroup(b, &bytes, Type::I32)[0]);
            let zero = b.u32(0);
            sum = b.op(dot4, Type::I32, &[left, right, zero]);
            sum = b.resize(sum, result.ir(), signed[0]);
        } else {
            for (x, y) in left.into_iter().zip(right) {
                let (x, y) = (
                    b.resize(x, result.ir(), signed[0]),
                    b.resize(y, result.ir(), signed[1]),
                );
                let product = b.imul(x, y);
                sum = b.iadd(sum, product);
            }
        }
        if matches!(inst.op, Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat) {
            let accumulator = self.scalar_of(inst.id(4)?, result)?;
            sum = saturating_add(&mut self.b, accumulator, sum, signed[0]);
        }
        self.define_components(inst, &[sum])
    }
}

/// Clamps `y` to the room that `x` leaves.
fn saturating_add(b: &mut Builder, x: Value, y: Value, signed: bool) -> Value {
    let ty = b.ty(x);
    let clamped = if signed {
        let (below, above) = (b.smin(x, 0), b.smax(x, 0));
        let (least, most) = (b.isub(ty.sign_bit(), below), b.isub(ty.mask() >> 1, above));
        let raised = b.smax(y, least);
        b.smin(raised, most)
    } else {
        let room = b.not(x);
        b.umin(y, room)
    };
    b.iadd(x, clamped)
}
