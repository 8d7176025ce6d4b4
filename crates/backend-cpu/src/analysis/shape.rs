//! How a value differs between the lanes of a subgroup.
//!
//! Addresses mostly come from the local id, so their lanes lie at fixed distances from lane 0.
//! Such a value needs only lane 0's bits, which the same op computes in a scalar register whether
//! or not lane 0 is active. Known low bits show when no carry passes between lanes, which is what
//! makes `id / 8` uniform and `id % 16 / 4` a fixed pattern.

use ir_core::{FloatControls, Op, Type, eval};

use crate::{LANES, Lanes};

/// Lane `i` holds lane 0's value plus `offsets[i]`, in the low `exact` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) offsets: Lanes,
    /// A right shift loses exactness, since the sum may have wrapped. A left shift regains it.
    exact: u8,
    /// How many low bits of lane 0 are known.
    known: u8,
    /// Those bits.
    low: u32,
}

fn low_mask(bits: u32) -> u32 {
    u32::MAX.unbounded_shr(32 - bits)
}

impl Shape {
    pub(crate) const VARYING: Self = Self {
        exact: 0,
        ..Self::UNIFORM
    };
    pub(crate) const UNIFORM: Self = Self {
        offsets: [0; LANES],
        exact: 32,
        known: 0,
        low: 0,
    };

    fn new(offsets: Lanes, exact: u32, known: u32, low: u32) -> Self {
        if exact == 0 {
            return Self::VARYING;
        }
        let known = known.min(32);
        Self {
            offsets,
            exact: exact.min(32) as u8,
            known: known as u8,
            low: low & low_mask(known),
        }
    }

    pub(crate) fn constant(lanes: Lanes) -> Self {
        let offsets = lanes.map(|lane| lane.wrapping_sub(lanes[0]));
        Self::new(offsets, 32, 32, lanes[0])
    }

    pub(crate) fn is_varying(&self) -> bool {
        self.exact == 0
    }

    /// Whether lane 0 and the offsets give every lane.
    pub(crate) fn is_affine(&self) -> bool {
        self.exact == 32
    }

    pub(crate) fn is_uniform(&self) -> bool {
        self.is_affine() && self.offsets == [0; LANES]
    }

    /// Lane 0's value, if every lane is known.
    pub(crate) fn as_constant(&self) -> Option<u32> {
        (self.is_affine() && self.known == 32).then_some(self.low)
    }

    /// The same shape, knowing also that this many low bits are zero.
    pub(super) fn with_zeros(self, zeros: u32) -> Self {
        match zeros > self.known() {
            true => Self::new(self.offsets, self.exact.into(), zeros, 0),
            false => self,
        }
    }

    /// The same shape with no more known bits than decide what passes between eight lanes.
    pub(super) fn widened(self) -> Self {
        let known = self.known().min(self.zeros()).min(5);
        Self::new(self.offsets, self.exact.into(), known, self.low)
    }

    fn known(&self) -> u32 {
        self.known.into()
    }

    fn zeros(&self) -> u32 {
        self.low.trailing_zeros().min(self.known())
    }

    /// The shape of a value that is one of the two, by a choice that all lanes share.
    pub(crate) fn meet(self, other: Self) -> Self {
        if self.offsets != other.offsets || !self.is_affine() || !other.is_affine() {
            return Self::VARYING;
        }
        let agreeing = (self.low ^ other.low).trailing_zeros();
        let known = self.known().min(other.known()).min(agreeing);
        Self::new(self.offsets, 32, known, self.low)
    }

    fn low_lanes(&self) -> Lanes {
        self.offsets.map(|offset| self.low.wrapping_add(offset))
    }

    /// How many low bits may differ between lanes, if no carry leaves the known bits.
    fn spread(&self) -> Option<u32> {
        let lanes = self.low_lanes();
        let differing = lanes.iter().fold(0, |bits, lane| bits | lane ^ self.low);
        let spread = 32 - differing.leading_zeros();
        (self.is_affine() && spread <= self.known()).then_some(spread)
    }

    /// The shape of a binary op on 32-bit integers.
    pub(super) fn binary(op: Op, a: Self, b: Self) -> Self {
        if a.is_varying() || b.is_varying() {
            return Self::VARYING;
        }
        let count = b.as_constant().filter(|_| b.is_uniform());
        let shape = match (op, count) {
            (Op::IAdd, _) => Some(a.combine(b, u32::wrapping_add)),
            (Op::ISub, _) => Some(a.combine(b, u32::wrapping_sub)),
            (Op::IMul, Some(factor)) => Some(a.scaled(factor)),
            (Op::Shl, Some(count)) => Some(a.scaled(1 << (count % 32))),
            (Op::IEq | Op::INe, _) => a
                .combine(b, u32::wrapping_sub)
                .is_uniform()
                .then_some(Self::UNIFORM),
            (Op::ULt | Op::SLt, _) => Self::ordered(a, b, 0, u32::MAX),
            (Op::ULe | Op::SLe, _) => Self::ordered(a, b, u32::MAX, 0),
            _ if a.as_constant().and(b.as_constant()).is_some() => Some(a.per_lane(op, b, 32)),
            (Op::UShr | Op::SShr, Some(count)) => a.shifted_right(op, b, count % 32),
            (Op::And | Op::Or | Op::Xor, _) => a.bitwise(op, b).or_else(|| b.bitwise(op, a)),
            _ => None,
        };
        shape.unwrap_or(match a.is_uniform() && b.is_uniform() {
            true => Self::UNIFORM,
            false => Self::VARYING,
        })
    }

    fn combine(self, other: Self, op: fn(u32, u32) -> u32) -> Self {
        Self::new(
            std::array::from_fn(|lane| op(self.offsets[lane], other.offsets[lane])),
            self.exact.min(other.exact).into(),
            self.known().min(other.known()),
            op(self.low, other.low),
        )
    }

    fn scaled(self, factor: u32) -> Self {
        let zeros = factor.trailing_zeros();
        Self::new(
            self.offsets.map(|offset| offset.wrapping_mul(factor)),
            u32::from(self.exact) + zeros,
            self.known() + zeros,
            self.low.wrapping_mul(factor),
        )
    }

    /// Applies an op to the low bits of each lane, where the bits above them add the same to all.
    fn per_lane(self, op: Op, other: Self, known: u32) -> Self {
        let (a, b, controls) = (
            self.low_lanes(),
            other.low_lanes(),
            FloatControls::default(),
        );
        let lanes = std::array::from_fn(|lane| {
            let args = [a[lane].into(), b[lane].into(), 0];
            eval(op, Type::I32, Type::I32, args, &controls) as u32
        });
        Self::new(Self::constant(lanes).offsets, 32, known, lanes[0])
    }

    fn shifted_right(self, op: Op, by: Self, count: u32) -> Option<Self> {
        let known = self.known().saturating_sub(count);
        if self.spread().is_some() {
            return Some(self.per_lane(op, by, known));
        }
        let dropped = low_mask(count);
        let carries_known =
            count <= self.known() || self.offsets.iter().all(|offset| offset & dropped == 0);
        let shift = |offset: u32| (offset.wrapping_add(self.low & dropped) as i32 >> count) as u32;
        let exact = u32::from(self.exact).saturating_sub(count);
        carries_known.then(|| Self::new(self.offsets.map(shift), exact, known, self.low >> count))
    }

    fn bitwise(self, op: Op, uniform: Self) -> Option<Self> {
        if !uniform.is_uniform() {
            return None;
        }
        let mut known = self.known().min(uniform.known());
        if op == Op::And {
            let reliable = known.min(self.exact.into());
            if uniform.known == 32 && uniform.low.unbounded_shr(reliable) == 0 {
                return Some(self.per_lane(op, uniform, 32));
            }
            let cleared = uniform.low.unbounded_shr(known).trailing_zeros();
            known = uniform.known().min(known + cleared);
        }
        (self.spread()? <= uniform.known()).then(|| self.per_lane(op, uniform, known))
    }

    /// A comparison is uniform if its bound lies on the edge of the aligned range that holds all
    /// lanes of the other side. `right` and `left` are the low bits that the bound needs there.
    fn ordered(a: Self, b: Self, right: u32, left: u32) -> Option<Self> {
        let decides = |lanes: Self, bound: Self, edge: u32| {
            lanes.spread().is_some_and(|spread| {
                bound.is_uniform()
                    && spread < 32
                    && spread <= bound.known()
                    && (bound.low ^ edge) & low_mask(spread) == 0
            })
        };
        (decides(a, b, right) || decides(b, a, left)).then_some(Self::UNIFORM)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::LANE_IDS;

    fn number(value: u32) -> Shape {
        Shape::constant([value; LANES])
    }

    fn local_id() -> Shape {
        Shape::new(LANE_IDS, 32, 3, 0)
    }

    #[test]
    fn tiles_of_the_local_id_keep_their_pattern() {
        assert!(Shape::binary(Op::UShr, local_id(), number(3)).is_uniform());
        assert!(Shape::binary(Op::ULt, local_id(), number(16)).is_uniform());
        assert!(Shape::binary(Op::ULt, local_id(), number(4)).is_varying());
        let column = Shape::binary(Op::And, local_id(), number(15));
        let quad = Shape::binary(Op::UShr, column, number(2));
        assert!(quad.is_affine() && quad.offsets == [0, 0, 0, 0, 1, 1, 1, 1]);
    }

    #[test]
    fn a_left_shift_makes_up_for_a_right_shift() {
        let element = Shape::binary(Op::IAdd, local_id().scaled(4), Shape::UNIFORM);
        let vector = Shape::binary(Op::UShr, element, number(2));
        assert!(!vector.is_affine());
        assert!(Shape::binary(Op::Shl, vector, number(4)).is_affine());
    }

    const OPS: [Op; 15] = {
        use Op::*;
        [
            IAdd, ISub, IMul, Shl, UShr, SShr, And, Or, Xor, UMin, IEq, ULt, ULe, SLt, SLe,
        ]
    };

    proptest! {
        #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn shapes_describe_the_real_lanes(
            first in prop_oneof![0..64_u32, any::<u32>(), u32::MAX - 64..=u32::MAX],
            numbers in [0..9_u32, 0..40, 0..u32::MAX],
            steps in prop::collection::vec((0..OPS.len(), any::<usize>(), any::<usize>()), 1..12),
        ) {
            let ids = LANE_IDS.map(|lane| (first & !7) + lane);
            let mut values = vec![(ids, local_id()), (LANE_IDS, Shape::constant(LANE_IDS))];
            values.extend(numbers.map(|value| ([value; LANES], number(value))));
            values.push(([!first; LANES], Shape::UNIFORM));
            for (op, a, b) in steps {
                let (op, a, b) = (OPS[op], values[a % values.len()], values[b % values.len()]);
                let real = Shape::constant(a.0).per_lane(op, Shape::constant(b.0), 32);
                let shape = Shape::binary(op, a.1, b.1);
                prop_assert_eq!(real.low & low_mask(shape.known()), shape.low);
                for (real, offset) in real.offsets.into_iter().zip(shape.offsets) {
                    prop_assert_eq!((real ^ offset) & low_mask(shape.exact.into()), 0);
                }
                values.push((real.low_lanes(), shape));
            }
        }
    }
}
