//! Shapes that people write and compilers look for, but that chance alone seldom makes.

use spirv::{BuiltIn, Op};

use super::{Generator, Shape};
use crate::campaign::program::{Counting, Element, Expr, INPUT_BYTES, Kind, Tested, Ty, WORD};

fn binary(op: Op, left: Expr, right: Expr) -> Expr {
    Expr::new(left.ty, Kind::Core(op), [left, right])
}

impl Generator {
    /// A few operations with constants, one after another: what rewrite rules and ranges work on.
    pub(super) fn chain(&mut self, ty: Ty, shape: Shape) -> Expr {
        use Op::*;
        const SHIFTS: [Op; 3] = [ShiftLeftLogical, ShiftRightLogical, ShiftRightArithmetic];
        const OTHERS: [Op; 12] = [
            IAdd, ISub, IMul, BitwiseAnd, BitwiseAnd, BitwiseOr, BitwiseXor, UDiv, UMod, SDiv,
            SRem, SMod,
        ];
        let depth = shape.depth - 1;
        let mut value = self.expression(ty, Shape { depth, ..shape });
        for _ in 0..self.rng.u32(1..4) {
            value = match self.one_in(3) {
                true => binary(self.pick(&SHIFTS), value, self.constant(WORD)),
                false => binary(self.pick(&OTHERS), value, self.constant(ty)),
            };
        }
        value
    }

    /// Compares a chain with a constant, which the chain's range may decide.
    pub(super) fn range_test(&mut self, shape: Shape) -> Expr {
        use Op::*;
        let op = self.pick(&[
            IEqual,
            INotEqual,
            ULessThan,
            UGreaterThan,
            SLessThan,
            SGreaterThan,
        ]);
        let ty = self.int();
        Expr::new(
            Ty::Bool,
            Kind::Core(op),
            [self.chain(ty, shape), self.constant(ty)],
        )
    }

    /// Makes one operand a part of another, as in `a < b ? a : b` or `(a + b) - a`.
    pub(super) fn echo(&mut self, operands: &mut [Expr]) {
        let Some(at) = self.rng.choice(0..operands.len()) else {
            return;
        };
        let others =
            (operands.iter().enumerate()).filter_map(|(index, it)| (index != at).then_some(it));
        let parts = others.flat_map(|other| other.args.iter().chain([other]));
        let parts = Vec::from_iter(parts.filter(|part| part.ty == operands[at].ty));
        if let Some(part) = self.rng.choice(parts) {
            operands[at] = part.clone();
        }
    }

    /// A word that follows a fixed pattern across lanes, such as `id / 4 * 3`.
    pub(super) fn lane_pattern(&mut self) -> Expr {
        use Op::*;
        let id = self.pick(&[
            Kind::BuiltIn(BuiltIn::GlobalInvocationId, Some(0)),
            Kind::BuiltIn(BuiltIn::LocalInvocationId, Some(0)),
            Kind::BuiltIn(BuiltIn::LocalInvocationIndex, None),
            Kind::BuiltIn(BuiltIn::SubgroupLocalInvocationId, None),
        ]);
        let mut value = Expr::new(WORD, id, []);
        for _ in 0..self.rng.u32(0..3) {
            let op = self.pick(&[
                IMul, IMul, IAdd, ISub, UDiv, UMod, BitwiseXor, BitwiseAnd, BitwiseOr,
            ]);
            let constant = self.pick(&[1, 2, 2, 3, 4, 4, 7, 8, 16, u64::MAX]);
            value = binary(op, value, Expr::constant(WORD, constant));
        }
        value
    }

    /// An index into the input, often across its start or its end.
    pub(super) fn stray_index(&mut self, element: Element) -> Expr {
        let end = i64::from(INPUT_BYTES / element.stride());
        let before = self.pick(&[4, 4, 40]);
        let start = self.pick(&[0, 0, end / 2, end]) - self.rng.i64(0..before);
        let variable = match self.one_in(4) {
            true => Expr::new(WORD, Kind::BuiltIn(BuiltIn::WorkgroupId, Some(0)), []),
            false => self.lane_pattern(),
        };
        let mut index = binary(Op::IAdd, variable, Expr::constant(WORD, start as u64));
        if self.rng.bool() {
            let mask = Expr::constant(WORD, self.pick(&[3, 12, 31]));
            let small = binary(Op::BitwiseAnd, self.leaf(WORD, true), mask);
            index = binary(self.pick(&[Op::IAdd, Op::ISub]), index, small);
        }
        index
    }

    pub(super) fn counting(&mut self) -> Counting {
        use Op::*;
        let [first, bound] = [(); 2].map(|()| match self.rng.u32(..6) {
            0..3 => self.constant(WORD),
            3 => self.lane_pattern(),
            _ => self.any(WORD),
        });
        let step = self.pick(&[1, 1, 1, 1, 2, 3, 8, 32, -1, -1, -4]);
        let (tests, bases): (_, &[u32]) = match (self.rng.bool(), step > 0) {
            (false, true) => (
                [ULessThan, ULessThanEqual],
                &[0, 0, 0, 0x7fff_fffe, 0xffff_fe00],
            ),
            (false, false) => ([UGreaterThan, UGreaterThanEqual], &[8, 0x7fff_fffe]),
            (true, true) => ([SLessThan, SLessThanEqual], &[0, 0, !2, 0x7fff_fe00]),
            (true, false) => ([SGreaterThan, SGreaterThanEqual], &[0, 0, !2, 0x8000_0008]),
        };
        Counting {
            first,
            bound,
            base: self.pick(bases),
            step,
            test: self.pick(&tests),
            tested: self.pick(&[
                Tested::BeforeBody,
                Tested::BeforeBody,
                Tested::AfterBody,
                Tested::AfterStep,
            ]),
        }
    }
}
