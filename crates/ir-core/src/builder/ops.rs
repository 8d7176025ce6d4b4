//! Builder methods for the ops that have no plain signature, and literals as operands.

use crate::{Access, AtomicOp, Barrier, Builder, Imm, Op, Reduction, Type, Value, float};

/// A value, or a literal that takes its type from the other operands.
pub trait Operand: Copy {
    /// The value, unless this is a literal.
    fn as_value(self) -> Option<Value> {
        None
    }

    /// The value, or the literal as a constant of type `ty`.
    fn build(self, builder: &mut Builder, ty: Type) -> Value;
}

impl Operand for Value {
    fn as_value(self) -> Option<Value> {
        Some(self)
    }

    fn build(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

macro_rules! integer_operands {
    ($($integer:ty),*) => {$(
        impl Operand for $integer {
            fn build(self, builder: &mut Builder, ty: Type) -> Value {
                builder.constant(ty, self as u64)
            }
        }
    )*};
}

integer_operands!(i32, u32, u64);

impl Operand for f64 {
    fn build(self, builder: &mut Builder, ty: Type) -> Value {
        builder.float(ty, self)
    }
}

impl Builder {
    /// Two operands of one type. Two literals are 32 bits wide.
    #[inline]
    pub(crate) fn pair(&mut self, a: impl Operand, b: impl Operand) -> [Value; 2] {
        let ty = a
            .as_value()
            .or(b.as_value())
            .map_or(Type::I32, |value| self.ty(value));
        [a.build(self, ty), b.build(self, ty)]
    }

    /// A 32-bit constant.
    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    /// A constant truth value.
    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, value.into())
    }

    /// The nearest float constant.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, float::encode(ty, value))
    }

    /// Builds [`Op::Select`].
    pub fn select(
        &mut self,
        condition: Value,
        then: impl Operand,
        otherwise: impl Operand,
    ) -> Value {
        let [then, otherwise] = self.pair(then, otherwise);
        self.op(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    /// Builds [`Op::Pack`].
    pub fn pack(&mut self, low: impl Operand, high: impl Operand) -> Value {
        let halves = self.pair(low, high);
        self.op(Op::Pack, Type::int(2 * self.ty(halves[0]).bits()), &halves)
    }

    /// The low and high half of a value.
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        let half = Type::int(self.ty(value).bits() / 2);
        [self.trunc(value, half), self.high(value, half)]
    }

    /// Truncates or extends an integer to any width, its own included.
    pub fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        match to.bits().cmp(&self.ty(value).bits()) {
            std::cmp::Ordering::Less => self.trunc(value, to),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater if signed => self.sext(value, to),
            std::cmp::Ordering::Greater => self.zext(value, to),
        }
    }

    /// `0 - value`
    pub fn ineg(&mut self, value: Value) -> Value {
        self.isub(0, value)
    }

    /// Builds [`Op::Tuple`]. A single element is returned as it is.
    pub fn tuple(&mut self, elements: &[Value]) -> Value {
        match *elements {
            [only] => only,
            _ => self.op(
                Op::Tuple,
                self.ty(elements[0]).tuple(elements.len()),
                elements,
            ),
        }
    }

    /// Builds [`Op::Extract`]. A scalar is its own first element.
    pub fn extract(&mut self, tuple: Value, index: usize) -> Value {
        match self.ty(tuple) {
            ty if ty.count() == 1 => tuple,
            ty => self.op_with(
                Op::Extract,
                ty.element(),
                &[tuple],
                Imm::Index(index as u32),
            ),
        }
    }

    fn on_axis(&mut self, op: Op, axis: usize) -> Value {
        self.op_with(op, Type::I32, &[], Imm::Index(axis as u32))
    }

    /// Builds [`Op::LocalId`].
    pub fn local_id(&mut self, axis: usize) -> Value {
        self.on_axis(Op::LocalId, axis)
    }

    /// Builds [`Op::GlobalId`].
    pub fn global_id(&mut self, axis: usize) -> Value {
        self.on_axis(Op::GlobalId, axis)
    }

    /// Builds [`Op::WorkgroupId`].
    pub fn workgroup_id(&mut self, axis: usize) -> Value {
        self.on_axis(Op::WorkgroupId, axis)
    }

    /// Builds [`Op::WorkgroupCount`].
    pub fn workgroup_count(&mut self, axis: usize) -> Value {
        self.on_axis(Op::WorkgroupCount, axis)
    }

    /// Builds [`Op::LocalIndex`].
    pub fn local_index(&mut self) -> Value {
        self.op(Op::LocalIndex, Type::I32, &[])
    }

    /// Builds [`Op::SubgroupId`].
    pub fn subgroup_id(&mut self) -> Value {
        self.op(Op::SubgroupId, Type::I32, &[])
    }

    /// Builds [`Op::LaneId`].
    pub fn lane_id(&mut self) -> Value {
        self.op(Op::LaneId, Type::I32, &[])
    }

    /// Builds [`Op::Load`].
    pub fn load(
        &mut self,
        ty: Type,
        access: Access,
        base: impl Operand,
        offset: impl Operand,
    ) -> Value {
        let args = [base.build(self, Type::I32), offset.build(self, Type::I32)];
        self.op_with(Op::Load, ty, &args, Imm::Access(access))
    }

    /// Builds [`Op::Store`].
    pub fn store(&mut self, access: Access, base: impl Operand, offset: impl Operand, data: Value) {
        let args = [
            base.build(self, Type::I32),
            offset.build(self, Type::I32),
            data,
        ];
        self.op_with(Op::Store, Type::VOID, &args, Imm::Access(access));
    }

    /// Builds [`Op::Atomic`].
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        access: Access,
        base: impl Operand,
        offset: impl Operand,
        data: Value,
    ) -> Value {
        let args = [
            base.build(self, Type::I32),
            offset.build(self, Type::I32),
            data,
        ];
        self.op_with(
            Op::Atomic,
            self.ty(data).element(),
            &args,
            Imm::Atomic(op, access),
        )
    }

    /// Builds [`Op::Barrier`].
    pub fn barrier(&mut self, barrier: Barrier) {
        self.op_with(Op::Barrier, Type::VOID, &[], Imm::Barrier(barrier));
    }

    /// Builds [`Op::Ballot`].
    pub fn ballot(&mut self, condition: Value) -> Value {
        self.op(Op::Ballot, self.env().mask_type(), &[condition])
    }

    /// Whether a bool holds in all active lanes.
    pub fn all(&mut self, condition: Value) -> Value {
        let fails = self.not(condition);
        let any_fails = self.any(fails);
        self.not(any_fails)
    }

    /// Builds [`Op::Elect`].
    pub fn elect(&mut self) -> Value {
        self.op(Op::Elect, Type::BOOL, &[])
    }

    /// Builds [`Op::Reduce`] over clusters of at most `cluster` lanes.
    pub fn reduce(&mut self, op: Op, cluster: u32, value: Value) -> Value {
        self.across_lanes(Op::Reduce, op, cluster, value)
    }

    /// Builds [`Op::InclusiveScan`].
    pub fn inclusive_scan(&mut self, op: Op, value: Value) -> Value {
        self.across_lanes(Op::InclusiveScan, op, u32::MAX, value)
    }

    /// Builds [`Op::ExclusiveScan`].
    pub fn exclusive_scan(&mut self, op: Op, value: Value) -> Value {
        self.across_lanes(Op::ExclusiveScan, op, u32::MAX, value)
    }

    pub(crate) fn across_lanes(&mut self, kind: Op, op: Op, cluster: u32, value: Value) -> Value {
        let cluster = cluster.min(self.env().subgroup_size) as u8;
        self.op_with(
            kind,
            self.ty(value),
            &[value],
            Imm::Reduction(Reduction { op, cluster }),
        )
    }
}
