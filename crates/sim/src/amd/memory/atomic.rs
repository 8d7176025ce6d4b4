//! Atomics: their operands, and what they compute.

use backend_aco::isa::{Atomic, Format, Inst, Op};

use super::address::Place;
use super::{Access, Memory, check_alignment, data_operand};
use crate::amd::alu::extreme;
use crate::amd::bits::{low_bits, ones, sign_extend, split};
use crate::amd::error::Fault;
use crate::amd::wave::Wave;

impl Memory<'_> {
    pub(super) fn atomic(
        &mut self,
        inst: &Inst,
        wave: &mut Wave,
        access: &mut Access,
        op: Atomic,
    ) -> Result<(), Fault> {
        let data = inst.src_span(data_operand(inst), wave.isa.wave);
        let is_joined = op == Atomic::CompareSwap && inst.op.format() != Format::Ds;
        let dwords = u16::from(if is_joined {
            data.dwords / 2
        } else {
            data.dwords
        });
        let (value, expected) = match inst.op {
            Op::ds_cmpst_b32 | Op::ds_cmpst_rtn_b32 | Op::ds_cmpst_b64 | Op::ds_cmpst_rtn_b64 => {
                (inst.src[2], inst.src[1])
            }
            _ if is_joined => (data.first, data.first.offset(dwords)),
            _ if op == Atomic::CompareSwap => (inst.src[1], inst.src[2]),
            _ => (data.first, data.first),
        };
        let size = 4 * usize::from(dwords);
        for lane in ones(wave.exec()) {
            let place = access.place(wave, access.addressing.of_lane(wave, lane), 0, size);
            match place {
                Place::Device(address) => check_alignment(lane, address, size as u32)?,
                Place::Lds(address) => check_alignment(lane, address.into(), size as u32)?,
                Place::Scratch(_) => return Err(Fault::invalid("scratch memory has no atomics")),
                Place::Nowhere => {}
            }
            let [value, expected] = [value, expected].map(|first| {
                if dwords == 2 {
                    wave.lane64(first, lane)
                } else {
                    wave.vgpr(first)[lane].into()
                }
            });
            let old = self.load(wave, access, lane, place, size)?;
            self.store(
                wave,
                access,
                lane,
                place,
                size,
                update(op, size, old, value, expected),
            )?;
            if inst.dst[0].is_vgpr() {
                for (dword, word) in (0..dwords).zip(split(old)) {
                    wave.vgpr_mut(inst.dst[0].offset(dword))[lane] = word;
                }
            }
        }
        Ok(())
    }
}

/// The new contents of `size` bytes that held `old`. Only a compare-and-swap has `expected`.
pub(super) fn update(op: Atomic, size: usize, old: u64, value: u64, expected: u64) -> u64 {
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
        Atomic::CompareSwap if old == expected => value,
        Atomic::CompareSwap => old,
        Atomic::Add => old.wrapping_add(value),
        Atomic::Sub => old.wrapping_sub(value),
        Atomic::MinI => std::cmp::min_by_key(old, value, signed),
        Atomic::MaxI => std::cmp::max_by_key(old, value, signed),
        Atomic::MinU => old.min(value),
        Atomic::MaxU => old.max(value),
        Atomic::And => old & value,
        Atomic::Or => old | value,
        Atomic::Xor => old ^ value,
        Atomic::Inc if old >= value => 0,
        Atomic::Inc => old + 1,
        Atomic::Dec if old == 0 || old > value => value,
        Atomic::Dec => old - 1,
        Atomic::AddF => floats(|old, value| old + value),
        Atomic::MinF => floats(|old, value| extreme(old, value, false, false)),
        Atomic::MaxF => floats(|old, value| extreme(old, value, true, false)),
    };
    new & low_bits(width)
}
