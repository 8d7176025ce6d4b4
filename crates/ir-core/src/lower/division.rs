//! Integer division by multiplication.

use crate::{Builder, Hint, Inst, Op, Type, Value};

const WORD: Type = Type::I32;

/// Far enough below for an estimate to stay too small, though a GPU's reciprocal may be one place
/// above the nearest float.
const BELOW_TWO_TO_THE_32: f64 = 4_294_965_248.0;

/// Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
pub(super) fn by_constant(b: &mut Builder, inst: &Inst) -> Option<Value> {
    let [x, y, _] = inst.args;
    let divisor = b
        .as_constant(y)
        .filter(|&divisor| divisor != 0 && !inst.ty.is_narrow())?;
    let quotient = match inst.op {
        Op::UDiv | Op::URem => unsigned_by_constant(b, x, divisor),
        _ => signed_by_constant(b, x, inst.ty.signed(divisor)),
    };
    Some(match inst.op {
        Op::UDiv | Op::SDiv => quotient,
        _ => build!(b, (isub x (imul quotient divisor))),
    })
}

/// The least shift, from `least` on, and its multiplier, such that `x * multiplier >> shift` is the
/// quotient of every `x` up to `greatest`.
fn reciprocal(divisor: u64, greatest: u64, least: u32) -> Option<(u128, u32)> {
    (least.max(divisor.ilog2())..128).find_map(|shift| {
        let multiplier = (1_u128 << shift).div_ceil(divisor.into());
        let excess = multiplier.wrapping_mul(divisor.into()) - (1 << shift);
        (excess * u128::from(greatest) < 1 << shift).then_some((multiplier, shift))
    })
}

fn unsigned_by_constant(b: &mut Builder, x: Value, divisor: u64) -> Value {
    let ty = b.ty(x);
    let (width, fits) = (ty.bits(), |number: u128| number <= ty.mask().into());
    let greatest = if ty == WORD {
        b.function().facts(x).max.into()
    } else {
        b.possible_bits(x)
    };
    if divisor > ty.sign_bit() {
        return build!(b, (zext (ule divisor x) ty));
    }
    if let Some((multiplier, shift)) = reciprocal(divisor, greatest, 0)
        && shift < width
        && fits(multiplier * u128::from(greatest))
    {
        return build!(b, (ushr (imul x {multiplier as u64}) shift));
    }
    let (multiplier, shift) =
        reciprocal(divisor, greatest, width).expect("the divisor is below 2^63");
    if fits(multiplier) {
        build!(b, (ushr (umul_high x {multiplier as u64}) {shift - width}))
    } else if divisor.is_multiple_of(2) {
        let zeros = divisor.trailing_zeros();
        build!(b, (udiv (ushr x zeros) {divisor >> zeros}))
    } else {
        // The multiplier has one bit too many. Add its share in a way that cannot overflow.
        let high = b.umul_high(x, multiplier as u64);
        build!(b, (ushr (iadd (ushr (isub x high) 1) high) {shift - width - 1}))
    }
}

fn signed_by_constant(b: &mut Builder, x: Value, divisor: i64) -> Value {
    let ty = b.ty(x);
    let (width, size) = (ty.bits(), divisor.unsigned_abs());
    let sign = b.sshr(x, width - 1);
    let quotient = if size.is_power_of_two() {
        build!(b, (sshr (iadd x (and sign {size - 1})) {size.ilog2()}))
    } else {
        let (multiplier, shift) =
            reciprocal(size, ty.sign_bit() - 1, width).expect("the divisor is below 2^63");
        let mut high = b.smul_high(x, multiplier as u64);
        if multiplier >= ty.sign_bit().into() {
            high = b.iadd(high, x);
        }
        build!(b, (isub (sshr high {shift - width}) sign))
    };
    if divisor < 0 {
        b.ineg(quotient)
    } else {
        quotient
    }
}

pub(super) fn expand(b: &mut Builder, inst: &Inst) -> Value {
    let [x, y, _] = inst.args;
    let top = inst.ty.bits() - 1;
    let (unsigned, sign) = match inst.op {
        Op::SDiv => (Op::UDiv, build!(b, (sshr (xor x y) top))),
        Op::SRem => (Op::URem, b.sshr(x, top)),
        Op::URem if b.support.has(Op::UDiv, inst.ty) => {
            return build!(b, (isub x (imul (udiv x y) y)));
        }
        op => {
            let [quotient, remainder] = if inst.ty == WORD {
                divide_words(b, x, y)
            } else {
                divide_pairs(b, x, y)
            };
            return if op == Op::UDiv { quotient } else { remainder };
        }
    };
    build!(b, (isub (xor (binary unsigned (iabs x) (iabs y)) sign) sign))
}

/// Rodeheffer, "Software Integer Division": a float reciprocal that is surely too small, one Newton
/// step on integers, and a quotient that is then short by at most two.
///
/// All the slow work depends on the divisor alone, so it is shared, hoisted, and done once for a
/// subgroup if the divisor is uniform.
fn divide_words(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    let estimate = build!(b, (f_to_u (fmul (frcp (u_to_f y WORD)) BELOW_TWO_TO_THE_32) WORD));
    let inverse = build!(b, (iadd estimate (umul_high estimate (imul (ineg y) estimate))));
    let mut quotient = b.umul_high(x, inverse);
    let mut remainder = build!(b, (isub x (imul quotient y)));
    for _ in 0..2 {
        quotient = build!(b, (iadd quotient (zext (ule y remainder) WORD)));
        // If the difference wraps it is the greater, so the minimum subtracts only when it may.
        remainder = build!(b, (umin remainder (isub remainder y)));
    }
    [quotient, remainder]
}

/// Long division, one bit a trip, from the quotient's highest possible bit.
fn divide_pairs(b: &mut Builder, x: Value, y: Value) -> [Value; 2] {
    let ([x_low, x_high], [y_low, y_high]) = (b.halves(x), b.halves(y));
    let results = [Type::I64; 2].map(|ty| b.variable(ty));
    let [quotient, remainder] = results;
    let position = b.variable(WORD);

    let is_small = build!(b, (ieq (or x_high y_high) 0));
    b.begin_if(is_small, Hint::Keep);
    for (result, op) in results.into_iter().zip([Op::UDiv, Op::URem]) {
        build!(b, (write result (pack (binary op x_low y_low) 0)));
    }
    b.begin_else();
    build!(b, (write quotient (constant {Type::I64} 0)));
    b.write(remainder, x);
    build!(b, (write position (isub (find_msb x) (find_msb y))));
    b.begin_loop(Hint::Keep);
    let bit = b.read(position);
    build!(b, (break_if (slt bit 0)));
    let (part, left) = (b.shl(y, bit), b.read(remainder));
    let goes = b.ule(part, left);
    build!(b, (write remainder (select goes (isub left part) left)));
    build!(b, (write quotient (or (shl (read quotient) 1) (zext goes {Type::I64}))));
    build!(b, (write position (isub bit 1)));
    b.end_loop();
    b.end_if();
    results.map(|result| b.read(result))
}

#[cfg(test)]
mod tests {
    use super::BELOW_TWO_TO_THE_32;

    #[test]
    fn a_reciprocal_that_is_one_place_off_still_gives_a_close_inverse_from_below() {
        let mut rng = fastrand::Rng::with_seed(0);
        let large = std::iter::repeat_with(|| (rng.u32(..) >> rng.u32(..20)).max(1));
        for divisor in (1..5000).chain(large.take(50_000)) {
            let nearest = (divisor as f32).recip();
            for reciprocal in [nearest.next_down(), nearest, nearest.next_up()] {
                let estimate = u64::from((reciprocal * BELOW_TWO_TO_THE_32 as f32) as u32);
                let shortfall =
                    |inverse: u64| (1_u64 << 32).checked_sub(inverse * u64::from(divisor));
                let inverse = estimate + ((estimate * shortfall(estimate).unwrap()) >> 32);
                assert!(
                    shortfall(inverse).unwrap() < 2 * u64::from(divisor),
                    "{divisor}"
                );
            }
        }
    }
}
