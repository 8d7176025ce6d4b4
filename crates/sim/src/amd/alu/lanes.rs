//! Instructions and modifiers that move data between lanes.

use backend_aco::isa::{Dpp, DppPattern, Ext, Generation, Inst, Op, Operand};

use super::operand::merge_half;
use super::value::Row;
use crate::amd::bits::{bit, field, join, ones};
use crate::amd::error::Fault;
use crate::amd::wave::Wave;

/// The lane that `lane` reads, if the pattern gives it one.
fn dpp_source(pattern: DppPattern, lane: usize) -> Option<usize> {
    let (row, column) = (lane & !15, lane & 15);
    let in_row = |column: usize| (column < 16).then(|| row + column);
    match pattern {
        DppPattern::QuadPerm(lanes) => Some(lane & !3 | usize::from(lanes >> (lane % 4 * 2) & 3)),
        DppPattern::RowShiftLeft(count) => in_row(column + usize::from(count)),
        DppPattern::RowShiftRight(count) => in_row(column.wrapping_sub(count.into())),
        DppPattern::RowRotateRight(count) => in_row(column.wrapping_sub(count.into()) % 16),
        DppPattern::RowMirror => Some(lane ^ 15),
        DppPattern::RowHalfMirror => Some(lane ^ 7),
        DppPattern::WaveShiftLeft => (lane < 63).then_some(lane + 1),
        DppPattern::WaveRotateLeft => Some((lane + 1) % 64),
        DppPattern::WaveShiftRight => lane.checked_sub(1),
        DppPattern::WaveRotateRight => Some((lane + 63) % 64),
        DppPattern::RowBroadcast15 => row.checked_sub(1),
        DppPattern::RowBroadcast31 => (lane >= 32).then_some(31),
        DppPattern::RowShare(column) => in_row(column.into()),
        DppPattern::RowXor(mask) => in_row(column ^ usize::from(mask)),
    }
}

/// Permutes an operand, and returns the lanes of `exec` that still write their result.
pub(super) fn apply_dpp(ext: Ext, row: &mut Row, exec: u64) -> u64 {
    let before = *row;
    let fetch = |source: usize, inactive_too: bool| {
        (inactive_too || bit(exec, source)).then(|| before[source])
    };
    let is_enabled =
        |dpp: Dpp, lane: usize| bit(dpp.row_mask, lane / 16) && bit(dpp.bank_mask, lane / 4 % 4);
    let mut written = 0;
    for lane in ones(exec) {
        let value = match ext {
            Ext::Dpp(dpp) if is_enabled(dpp, lane) => dpp_source(dpp.pattern, lane)
                .and_then(|source| fetch(source, dpp.fetch_inactive))
                .or(dpp.bound_ctrl.then_some(0)),
            Ext::Dpp8(dpp) => {
                fetch(lane & !7 | dpp.source(lane) as usize, dpp.fetch_inactive).or(Some(0))
            }
            _ => None,
        };
        row[lane] = value.unwrap_or(0);
        written |= u64::from(value.is_some()) << lane;
    }
    written
}

/// Whether [`execute`] handles the opcode.
pub(in crate::amd) fn handles(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        v_readfirstlane_b32 | v_readlane_b32 | v_writelane_b32 | v_swap_b32 | v_swap_b16
    ) || matches!(op, ds_swizzle_b32 | ds_permute_b32 | ds_bpermute_b32)
        || op.is_permlane()
}

/// Sets each active lane of the result to what `value` gives for it, if anything.
fn gather(wave: &mut Wave, result: Operand, value: impl Fn(&Wave, usize) -> Option<u32>) {
    let mut vgpr = *wave.vgpr(result);
    for lane in ones(wave.exec()) {
        vgpr[lane] = value(wave, lane).unwrap_or(vgpr[lane]);
    }
    *wave.vgpr_mut(result) = vgpr;
}

pub(in crate::amd) fn execute(inst: &Inst, wave: &mut Wave) -> Result<(), Fault> {
    let (exec, lanes, result) = (wave.exec(), wave.lanes(), inst.dst[0]);
    let read = |wave: &Wave, index: usize, lane: usize| match inst.src[index] {
        Operand::LITERAL => inst.literal,
        operand => wave.lane(operand, lane),
    };
    // From gfx10, LDS permutes each half of a wave64 by itself, until gfx12 joins them again.
    let is_split = (Generation::Gfx10..Generation::Gfx12).contains(&wave.isa.generation());
    let reach = if is_split { 32 } else { lanes };
    let addressed = |wave: &Wave, lane: usize| {
        let address = read(wave, 0, lane).wrapping_add_signed(inst.mods.memory().offset);
        lane / reach * reach + address as usize / 4 % reach
    };
    let active_or_zero = |wave: &Wave, index, source| {
        if bit(exec, source) {
            read(wave, index, source)
        } else {
            0
        }
    };
    match inst.op {
        Op::v_readfirstlane_b32 => {
            wave.set_scalar(result, read(wave, 0, ones(exec).next().unwrap_or(0)))
        }
        Op::v_readlane_b32 => {
            wave.set_scalar(result, read(wave, 0, read(wave, 1, 0) as usize % lanes))
        }
        Op::v_writelane_b32 => {
            let (value, lane) = (read(wave, 0, 0), read(wave, 1, 0) as usize % lanes);
            wave.vgpr_mut(result)[lane] = value;
        }
        Op::v_swap_b32 | Op::v_swap_b16 => swap(inst, wave),
        Op::v_permlane64_b32 if lanes == 32 => {}
        Op::v_permlane64_b32 => gather(wave, result, |wave, lane| Some(read(wave, 0, lane ^ 32))),
        Op::ds_bpermute_b32 => gather(wave, result, |wave, lane| {
            Some(active_or_zero(wave, 1, addressed(wave, lane)))
        }),
        Op::ds_permute_b32 => {
            let mut received = [0; 64];
            ones(exec).for_each(|lane| received[addressed(wave, lane)] = read(wave, 1, lane));
            gather(wave, result, |_, lane| Some(received[lane]));
        }
        Op::ds_swizzle_b32 => {
            let pattern = inst.mods.memory().offset as u32;
            if pattern >= SWIZZLE_FFT {
                return Err(Fault::Unsupported("ds_swizzle's FFT mode"));
            }
            gather(wave, result, |wave, lane| {
                Some(active_or_zero(wave, 0, swizzle_source(pattern, lane)))
            });
        }
        op => {
            let crosses_rows = matches!(op, Op::v_permlanex16_b32 | Op::v_permlanex16_var_b32);
            let is_variable = matches!(op, Op::v_permlane16_var_b32 | Op::v_permlanex16_var_b32);
            let [fetches_inactive, zeroes] = [0, 1].map(|at| bit(inst.mods.valu().opsel, at));
            gather(wave, result, |wave, lane| {
                let selectors = join(read(wave, 1, lane), read(wave, 2, lane));
                let column = if is_variable {
                    selectors
                } else {
                    selectors >> (lane % 16 * 4)
                } as usize
                    % 16;
                let source = (lane & !15 ^ if crosses_rows { 16 } else { 0 }) + column;
                (fetches_inactive || bit(exec, source))
                    .then(|| read(wave, 0, source))
                    .or(zeroes.then_some(0))
            });
        }
    }
    Ok(())
}

fn swap(inst: &Inst, wave: &mut Wave) {
    let opsel = inst.mods.valu().opsel;
    let sides = [(inst.dst[0], bit(opsel, 3)), (inst.src[0], bit(opsel, 0))];
    for lane in ones(wave.exec()) {
        let values =
            sides.map(|(vgpr, is_high)| wave.vgpr(vgpr)[lane] >> (16 * u32::from(is_high)));
        for ((vgpr, is_high), value) in sides.into_iter().zip(values.into_iter().rev()) {
            let word = &mut wave.vgpr_mut(vgpr)[lane];
            *word = if inst.op == Op::v_swap_b32 {
                value
            } else {
                merge_half(*word, value.into(), is_high)
            };
        }
    }
}

const SWIZZLE_QUAD: u32 = 0x8000;
const SWIZZLE_ROTATE: u32 = 0xc000;
const SWIZZLE_FFT: u32 = 0xe000;

fn swizzle_source(pattern: u32, lane: usize) -> usize {
    let lane = lane as u32;
    let (low, middle, high) = (
        field(pattern, 0..=4),
        field(pattern, 5..=9),
        field(pattern, 10..=14),
    );
    let source = match pattern {
        ..SWIZZLE_QUAD => (lane & low | middle) ^ high,
        SWIZZLE_QUAD..SWIZZLE_ROTATE => lane & !3 | pattern >> (lane % 4 * 2) & 3,
        _ if bit(pattern, 10) => lane & low | lane.wrapping_sub(middle) & !low,
        _ => lane & low | (lane + middle) & !low,
    };
    (lane & 32 | source & 31) as usize
}
