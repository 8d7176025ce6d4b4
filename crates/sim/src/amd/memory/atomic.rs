//! What atomics compute.

use backend_aco::isa::Atomic;

use crate::amd::alu::extreme;
use crate::amd::bits::{low_bits, sign_extend};

/// The new contents of `size` bytes that held `old`. Only a compare-and-swap has `expected`.
pub(in crate::amd) fn update(op: Atomic, size: usize, old: u64, value: u64, expected: u64) -> u64 {
    let width = 8 * size as u32;
    let signed = |bits: &u64| sign_extend(*bits, width);
    let floats = |combine: fn(f64, f64) -> f64| match size {
        4 => {
            let [old, value] = [old, value].map(|bits| f32::from_bits(bits as u32).into());
            (combine(old, value) as f32).to_bits().into()
        }
        _ => combine(f64::from_bits(old), f64::from_bits(value)).to_bits(),
    };
    let new = match op {
        Atomic::Swap => value,
        Atomic::CompareSwap => {
            if old == expected {
                value
            } else {
                old
            }
        }
        Atomic::Add => old.wrapping_add(value),
        Atomic::Sub => old.wrapping_sub(value),
        Atomic::MinI => std::cmp::min_by_key(old, value, signed),
        Atomic::MaxI => std::cmp::max_by_key(old, value, signed),
        Atomic::MinU => old.min(value),
        Atomic::MaxU => old.max(value),
        Atomic::And => old & value,
        Atomic::Or => old | value,
        Atomic::Xor => old ^ value,
        Atomic::Inc => {
            if old >= value {
                0
            } else {
                old + 1
            }
        }
        Atomic::Dec => {
            if old == 0 || old > value {
                value
            } else {
                old - 1
            }
        }
        Atomic::AddF => floats(|old, value| old + value),
        Atomic::MinF => floats(|old, value| extreme(old, value, false, false)),
        Atomic::MaxF => floats(|old, value| extreme(old, value, true, false)),
    };
    new & low_bits(width)
}
