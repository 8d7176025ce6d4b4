//! 64-bit integer ops on pairs of words.

use smallvec::SmallVec;

use crate::{Builder, Inst, Op, Type, Value};

const WORD: Type = Type::I32;

type Pair = [Value; 2];

pub(super) fn expand(b: &mut Builder, inst: &Inst, from: Type) -> Option<Value> {
    let (op, [x, y, z]) = (inst.op, inst.args);
    let [low, high] = match op {
        Op::Load => return Some(load(b, inst)),
        Op::Store => return Some(store(b, inst)),
        Op::Trunc if inst.ty != WORD => return Some(build!(b, (trunc (trunc x WORD) {inst.ty}))),
        Op::Trunc | Op::High | Op::Pack | Op::Tuple | Op::Extract => return None,
        Op::IEq | Op::INe | Op::ULt | Op::ULe | Op::SLt | Op::SLe => {
            return Some(compare(b, op, x, y));
        }
        Op::BitCount | Op::FindLsb | Op::FindMsb => return Some(count(b, op, x)),
        Op::UMin => choose_by_order(b, Op::ULt, [x, y], [x, y]),
        Op::UMax => choose_by_order(b, Op::ULt, [x, y], [y, x]),
        Op::SMin => choose_by_order(b, Op::SLt, [x, y], [x, y]),
        Op::SMax => choose_by_order(b, Op::SLt, [x, y], [y, x]),
        Op::IAbs => return Some(build!(b, (isub (xor x (sshr x 63)) (sshr x 63)))),
        Op::UMulHigh => return Some(unsigned_high_product(b, x, y)),
        Op::SMulHigh => return Some(super::bits::signed_high_product(b, x, y)),
        Op::ZExt | Op::AnyExt => [b.resize(x, WORD, false), b.u32(0)],
        Op::SExt => {
            let low = if from == WORD { x } else { b.sext(x, WORD) };
            [low, b.sshr(low, 31)]
        }
        Op::Select => {
            let [y, z] = [b.halves(y), b.halves(z)];
            select(b, x, y, z)
        }
        Op::Shl | Op::UShr | Op::SShr => shift(b, op, x, y),
        Op::BitReverse => {
            let [low, high] = b.halves(x);
            [b.bit_reverse(high), b.bit_reverse(low)]
        }
        Op::IAdd | Op::ISub | Op::IMul => arithmetic(b, op, x, y),
        _ => on_each_word(b, inst),
    };
    Some(b.pack(low, high))
}

/// The first of `choices` if `x` is `less` than `y`, and otherwise the second.
fn choose_by_order(b: &mut Builder, less: Op, [x, y]: Pair, choices: Pair) -> Pair {
    let is_less = b.compare(less, x, y);
    let [then, otherwise] = choices.map(|choice| b.halves(choice));
    select(b, is_less, then, otherwise)
}

/// An op in which no bit of one word affects the other.
fn on_each_word(b: &mut Builder, inst: &Inst) -> Pair {
    let split = |arg: Value| match arg {
        Value::NONE => [arg; 2],
        _ => b.halves(arg),
    };
    let operands = inst.args.map(split);
    [0, 1].map(|word| b.like(inst, WORD, &operands.map(|pair| pair[word])))
}

fn select(b: &mut Builder, condition: Value, then: Pair, otherwise: Pair) -> Pair {
    [0, 1].map(|half| b.select(condition, then[half], otherwise[half]))
}

fn arithmetic(b: &mut Builder, op: Op, x: Value, y: Value) -> Pair {
    let ([x_low, x_high], [y_low, y_high]) = (b.halves(x), b.halves(y));
    let low = b.binary(op, x_low, y_low);
    let high = match op {
        Op::IAdd => build!(b, (iadd (iadd x_high y_high) (zext (ult low y_low) WORD))),
        Op::ISub => build!(b, (isub (isub x_high y_high) (zext (ult x_low y_low) WORD))),
        _ => {
            build!(b, (iadd (umul_high x_low y_low) (iadd (imul x_low y_high) (imul x_high y_low))))
        }
    };
    [low, high]
}

fn unsigned_high_product(b: &mut Builder, x: Value, y: Value) -> Value {
    let ([x_low, x_high], [y_low, y_high]) = (b.halves(x), b.halves(y));
    let product =
        |b: &mut Builder, p: Value, q: Value| build!(b, (pack (imul p q) (umul_high p q)));
    // No sum below can overflow: each is at most a product of words plus two words.
    let first = build!(b, (iadd {product(b, x_high, y_low)} (pack (umul_high x_low y_low) 0)));
    let second = build!(b, (iadd {product(b, x_low, y_high)} (pack (trunc first WORD) 0)));
    build!(b, (iadd (iadd {product(b, x_high, y_high)} (pack (high first WORD) 0)) (pack (high second WORD) 0)))
}

fn compare(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let ([x_low, x_high], [y_low, y_high]) = (b.halves(x), b.halves(y));
    let (high_op, low_op) = match op {
        Op::IEq => return build!(b, (and (ieq x_low y_low) (ieq x_high y_high))),
        Op::INe => return build!(b, (or (ine x_low y_low) (ine x_high y_high))),
        Op::ULt | Op::ULe => (Op::ULt, op),
        Op::SLt => (Op::SLt, Op::ULt),
        _ => (Op::SLt, Op::ULe),
    };
    build!(b, (or (compare high_op x_high y_high) (and (ieq x_high y_high) (compare low_op x_low y_low))))
}

fn count(b: &mut Builder, op: Op, x: Value) -> Value {
    let [low, high] = b.halves(x).map(|half| b.op(op, WORD, &[half]));
    match op {
        Op::BitCount => b.iadd(low, high),
        // "None" is all ones, which the `or` keeps: the greatest unsigned and the least signed.
        Op::FindLsb => build!(b, (umin low (or high 32))),
        _ => build!(b, (smax low (or high 32))),
    }
}

fn shift(b: &mut Builder, op: Op, x: Value, count: Value) -> Pair {
    let mut words = b.halves(x);
    let (forward, backward) = if op == Op::Shl {
        (Op::Shl, Op::UShr)
    } else {
        (Op::UShr, Op::Shl)
    };
    if op != Op::Shl {
        words.reverse();
    }
    // Bits move from the giver into the taker. Two steps back make a count of 0 pass nothing.
    let [giver, taker] = words;
    let given = b.shift(op, giver, count);
    let passed = build!(b, (shift backward (shift backward giver 1) (not count)));
    let taken = build!(b, (or (shift forward taker count) passed));
    let fill = if op == Op::SShr {
        b.sshr(giver, 31)
    } else {
        b.u32(0)
    };
    let is_far = build!(b, (ine (and count 32) 0));
    let mut result = select(b, is_far, [fill, given], [given, taken]);
    if op != Op::Shl {
        result.reverse();
    }
    result
}

fn load(b: &mut Builder, inst: &Inst) -> Value {
    let words = b.like(inst, WORD.tuple(2 * inst.ty.count()), &inst.args[..2]);
    let element =
        |index| build!(b, (pack (extract words {2 * index}) (extract words {2 * index + 1})));
    let elements: SmallVec<[Value; 4]> = (0..inst.ty.count()).map(element).collect();
    b.tuple(&elements)
}

fn store(b: &mut Builder, inst: &Inst) -> Value {
    let [base, offset, data] = inst.args;
    let words: SmallVec<[Value; 4]> = (0..b.ty(data).count())
        .flat_map(|index| build!(b, (halves (extract data index))))
        .collect();
    let data = b.tuple(&words);
    b.like(inst, Type::VOID, &[base, offset, data])
}
