//! Plain loads and stores: which bytes go to and from which registers.

use backend_aco::isa::{Element, Inst, Kind};

use super::address::Place;
use super::{Access, LdsAlignment, Memory, check_alignment, data_operand};
use crate::amd::alu::merge_half;
use crate::amd::bits::{ones, sign_extend};
use crate::amd::error::Fault;
use crate::amd::wave::Wave;

/// How one value moves between a register and memory.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub bytes: usize,
    is_signed: bool,
    /// Whether it is in the high half of the register, if it takes only one half.
    half: Option<bool>,
}

impl Transfer {
    pub(super) fn of(element: Element) -> Self {
        use Element::*;
        Self {
            bytes: match element {
                U8 | I8 | LowU8 | LowI8 | HighU8 | HighI8 => 1,
                U16 | I16 | LowU16 | HighU16 => 2,
                _ => 4,
            },
            is_signed: matches!(element, I8 | I16 | LowI8 | HighI8),
            half: match element {
                LowU8 | LowI8 | LowU16 => Some(false),
                HighU8 | HighI8 | HighU16 => Some(true),
                _ => None,
            },
        }
    }

    #[inline]
    pub(super) fn into_register(self, old: u32, loaded: u64) -> u32 {
        let value = if self.is_signed {
            sign_extend(loaded, 8 * self.bytes as u32) as u64
        } else {
            loaded
        };
        self.half
            .map_or(value as u32, |is_high| merge_half(old, value, is_high))
    }
}

impl Memory<'_> {
    pub(super) fn transfer(
        &mut self,
        inst: &Inst,
        wave: &mut Wave,
        access: &mut Access,
        element: Element,
    ) -> Result<(), Fault> {
        let is_load = matches!(inst.op.kind(), Kind::Load(_));
        let (transfer, data) = (Transfer::of(element), data_operand(inst));
        let span = if is_load {
            inst.dst_span(0, wave.isa.wave)
        } else {
            inst.src_span(data, wave.isa.wave)
        };
        // Each run of registers, with how far past the address it lies.
        let mut runs = [(span.first, 0); 2];
        let (mut run_count, mut dwords) = (1, u16::from(span.dwords));
        if let Some(stride) = pair_stride(element) {
            (run_count, dwords) = (2, if is_load { dwords / 2 } else { dwords });
            runs[1].0 = if is_load {
                span.first.offset(dwords)
            } else {
                inst.src[2]
            };
            for (run, count) in runs.iter_mut().zip(inst.mods.memory().offset.to_le_bytes()) {
                run.1 = u32::from(count) * stride * 4 * u32::from(dwords);
            }
        }
        for lane in ones(wave.exec()) {
            let address = access.addressing.of_lane(wave, lane);
            for &(first, skip) in &runs[..run_count] {
                for dword in 0..dwords {
                    let (register, skip) = (first.offset(dword), skip + 4 * u32::from(dword));
                    let place = access.place(wave, address, skip, transfer.bytes);
                    if let (Place::Lds(at), 0) = (place, dword) {
                        self.check_lds_alignment(
                            lane,
                            at,
                            transfer.bytes as u32 * u32::from(dwords),
                        )?;
                    }
                    let old = wave.vgpr(register)[lane];
                    if is_load {
                        let loaded = self.load(wave, access, lane, place, transfer.bytes)?;
                        wave.vgpr_mut(register)[lane] = transfer.into_register(old, loaded);
                    } else {
                        let value = if transfer.half == Some(true) {
                            old >> 16
                        } else {
                            old
                        };
                        self.store(wave, access, lane, place, transfer.bytes, value.into())?;
                    }
                }
            }
        }
        Ok(())
    }

    fn check_lds_alignment(&self, lane: usize, address: u32, bytes: u32) -> Result<(), Fault> {
        match self.lds_alignment {
            LdsAlignment::Any => Ok(()),
            LdsAlignment::NaturalAboveDword if bytes <= 4 => Ok(()),
            _ => check_alignment(lane, address.into(), bytes.next_power_of_two()),
        }
    }
}

/// For a two-address LDS instruction, how many elements each of its offsets counts.
pub(super) fn pair_stride(element: Element) -> Option<u32> {
    match element {
        Element::Pair => Some(1),
        Element::Pair64 => Some(64),
        _ => None,
    }
}
