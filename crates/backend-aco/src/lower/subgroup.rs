//! Reductions, scans and wide shuffles, whose steps pass through inactive lanes.
//!
//! An inactive lane's allocated VGPRs hold the values of another path. So unless every lane is known
//! to be active, the steps run with all lanes switched on in registers that are reserved for this,
//! and the inactive lanes start with the op's identity.

use regalloc::Placed;

use super::{Lowering, constant_bits, operand, result};
use crate::isa::{Dpp, DppPattern, Inst, Memory, Mods, Op, Operand, Type, Wave};
use crate::machine::{Combined, MaskOp, Opcode, Reduction, VGPR, xor_swizzle};

/// Each lane reads itself.
const SAME_LANE: DppPattern = DppPattern::QuadPerm(0b11_10_01_00);
const ALL_ROWS: u8 = 0b1111;
const ODD_ROWS: u8 = 0b1010;
const UPPER_ROWS: u8 = 0b1100;

/// The registers of a reduction in progress.
#[derive(Clone, Copy)]
struct Totals {
    op: Op,
    identity: u32,
    /// Where the totals so far are: the input, and after the first step `total`.
    current: Operand,
    total: Operand,
    spare: Operand,
    scalar: Operand,
}

/// Lanes that have no source, or lie outside `rows`, are not written.
fn partial(pattern: DppPattern, rows: u8) -> Dpp {
    Dpp {
        row_mask: rows,
        bound_ctrl: false,
        ..Dpp::new(pattern)
    }
}

impl Lowering<'_> {
    pub(super) fn reduce(&mut self, placed: &Placed<Opcode>, Reduction { op, lanes }: Reduction) {
        let (wave, input) = (self.isa.wave, operand(placed, 0));
        let [output, saved, scalar] = [0, 1, 2].map(|index| result(placed, index));
        let last = placed.results.len() - 1;
        let is_full = placed.results[last].class().file() == VGPR;
        let [total, spare] = match is_full {
            true => [last - 1, last].map(|index| result(placed, index)),
            false => [0, 1].map(|index| self.frame.whole_wave.offset(index)),
        };
        let mut totals = Totals {
            op,
            identity: constant_bits(&placed.operands[1]),
            current: input,
            total,
            spare,
            scalar,
        };
        if !is_full {
            self.switch_on_every_lane(&mut totals, saved);
        }
        match lanes {
            Combined::Cluster(size) => self.reduce_clusters(&mut totals, size),
            Combined::UpToOwn => self.scan(&mut totals),
            Combined::Below => {
                self.shift_up(&mut totals);
                self.scan(&mut totals);
            }
        }
        // The last step writes the result itself, if it may write every lane or reads only its own.
        let can_finish = |step: &mut Inst| {
            output.is_vgpr()
                && !step.keeps_part_of_result(self.isa.generation())
                && (is_full || step.mods == Mods::None)
        };
        let last_step = self.code.pop_if(can_finish);
        if !is_full {
            self.emit(MaskOp::Move.op(wave), &[Operand::EXEC], &[saved]);
        }
        match last_step {
            Some(step) => self.push(Inst {
                dst: [output, step.dst[1]],
                ..step
            }),
            None if output.is_vgpr() => self.move_dword(output, totals.current),
            None => self.emit(
                Op::v_readlane_b32,
                &[output],
                &[totals.current, Operand::int(63)],
            ),
        }
    }

    /// Saves EXEC, and starts the lanes that were off at the identity.
    fn switch_on_every_lane(&mut self, totals: &mut Totals, saved: Operand) {
        let Totals {
            identity,
            current,
            total,
            ..
        } = *totals;
        self.emit(
            MaskOp::OrSaveExec.op(self.isa.wave),
            &[saved],
            &[Operand::int(-1)],
        );
        let is_inline = Operand::inline(identity.into(), Type::B32).is_some();
        let filler = if is_inline || self.isa.has_long_literals() {
            Operand::LITERAL
        } else {
            self.load_constant(total, identity);
            total
        };
        self.emit_with_constant(
            Op::v_cndmask_b32,
            &[total],
            &[filler, current, saved],
            identity,
        );
        totals.current = total;
    }

    /// `total = op(other, current)`
    fn combine(&mut self, totals: &mut Totals, other: Operand, dpp: Option<Dpp>) {
        let dst = [totals.total, Operand::VCC];
        let inst = Inst::new(
            totals.op,
            &dst[..totals.op.info().dst.len()],
            &[other, totals.current],
        );
        self.push(dpp.map_or(inst, |dpp| inst.with(dpp)));
        totals.current = totals.total;
    }

    /// The same, with `other` read from another lane.
    fn combine_across(&mut self, totals: &mut Totals, other: Operand, dpp: Dpp) {
        if self.isa.has_dpp(totals.op) {
            return self.combine(totals, other, Some(dpp));
        }
        if other == totals.spare {
            // Only rows are being picked, so the product can first be made everywhere.
            self.emit(totals.op, &[other], &[other, totals.current]);
            return self.push(Inst::new(Op::v_mov_b32, &[totals.total], &[other]).with(dpp));
        }
        if !dpp.bound_ctrl {
            self.load_constant(totals.spare, totals.identity);
        }
        self.push(Inst::new(Op::v_mov_b32, &[totals.spare], &[other]).with(dpp));
        self.combine(totals, totals.spare, None);
    }

    /// Gives `spare` the last lane of the neighbouring row.
    fn fetch_other_row(&mut self, totals: &Totals) {
        let last = Operand::int(-1);
        self.emit(
            Op::v_permlanex16_b32,
            &[totals.spare],
            &[totals.current, last, last, totals.spare],
        );
    }

    /// A whole wave of 64 leaves its total in the last lane only.
    fn reduce_clusters(&mut self, totals: &mut Totals, size: u8) {
        use DppPattern::{QuadPerm, RowBroadcast15, RowBroadcast31, RowHalfMirror, RowMirror};
        let within_rows = [
            QuadPerm(0b10_11_00_01),
            QuadPerm(0b01_00_11_10),
            RowHalfMirror,
            RowMirror,
        ];
        for pattern in within_rows.into_iter().take(size.ilog2() as usize) {
            self.combine_across(totals, totals.current, Dpp::new(pattern));
        }
        match (size, self.isa.is_rdna()) {
            (..32, _) => {}
            (_, true) => {
                self.fetch_other_row(totals);
                self.combine(totals, totals.spare, None);
                if size == 64 {
                    self.emit(
                        Op::v_readlane_b32,
                        &[totals.scalar],
                        &[totals.current, Operand::ZERO],
                    );
                    self.combine(totals, totals.scalar, None);
                }
            }
            (32, false) => {
                let swap_rows = Memory::at(xor_swizzle(16));
                self.push(
                    Inst::new(Op::ds_swizzle_b32, &[totals.spare], &[totals.current])
                        .with(swap_rows),
                );
                self.combine(totals, totals.spare, None);
            }
            (_, false) => {
                self.combine_across(totals, totals.current, partial(RowBroadcast15, ODD_ROWS));
                self.combine_across(totals, totals.current, partial(RowBroadcast31, UPPER_ROWS));
            }
        }
    }

    fn scan(&mut self, totals: &mut Totals) {
        for distance in [1, 2, 4, 8] {
            let mut dpp = partial(DppPattern::RowShiftRight(distance), ALL_ROWS);
            // A lane with no source reads zero, or else must already hold its total.
            dpp.bound_ctrl = totals.identity == 0;
            if !dpp.bound_ctrl {
                self.move_dword(totals.total, totals.current);
                totals.current = totals.total;
            }
            self.combine_across(totals, totals.current, dpp);
        }
        if !self.isa.is_rdna() {
            self.combine_across(
                totals,
                totals.current,
                partial(DppPattern::RowBroadcast15, ODD_ROWS),
            );
            return self.combine_across(
                totals,
                totals.current,
                partial(DppPattern::RowBroadcast31, UPPER_ROWS),
            );
        }
        self.fetch_other_row(totals);
        self.combine_across(totals, totals.spare, partial(SAME_LANE, ODD_ROWS));
        if self.isa.wave == Wave::W64 {
            self.emit(
                Op::v_readlane_b32,
                &[totals.scalar],
                &[totals.current, Operand::int(31)],
            );
            self.move_dword(totals.spare, totals.scalar);
            self.combine_across(totals, totals.spare, partial(SAME_LANE, UPPER_ROWS));
        }
    }

    /// Moves each lane's value to the next lane, and gives the first the identity.
    fn shift_up(&mut self, totals: &mut Totals) {
        let is_rdna = self.isa.is_rdna();
        let pattern = if is_rdna {
            DppPattern::RowShiftRight(1)
        } else {
            DppPattern::WaveShiftRight
        };
        let (shifted, scalar) = (totals.spare, totals.scalar);
        self.load_constant(shifted, totals.identity);
        self.push(
            Inst::new(Op::v_mov_b32, &[shifted], &[totals.current])
                .with(partial(pattern, ALL_ROWS)),
        );
        for lane in (16..self.isa.wave.lanes() as i32)
            .step_by(16)
            .filter(|_| is_rdna)
        {
            self.emit(
                Op::v_readlane_b32,
                &[scalar],
                &[totals.current, Operand::int(lane - 1)],
            );
            self.emit(
                Op::v_writelane_b32,
                &[shifted],
                &[scalar, Operand::int(lane), shifted],
            );
        }
        *totals = Totals {
            current: shifted,
            total: shifted,
            spare: totals.total,
            ..*totals
        };
    }

    /// Before gfx12, RDNA's `ds_bpermute` stays within each half of a wave64.
    pub(super) fn wide_shuffle(&mut self, placed: &Placed<Opcode>) {
        let [output, saved, matching, scalar] = [0, 1, 2, 3].map(|index| result(placed, index));
        let [data, lane] = [0, 1].map(|index| operand(placed, index));
        let upper_half = matching.offset(1);
        self.emit(Op::v_lshlrev_b32, &[output], &[Operand::int(2), lane]);
        // Finds the lanes that read the other half.
        self.emit(Op::v_cmp_le_u32, &[matching], &[Operand::int(32), lane]);
        self.emit(Op::s_not_b32, &[upper_half], &[upper_half]);
        if self.isa.has(Op::v_permlane64_b32) {
            let [own, other] = [0, 1].map(|index| self.frame.whole_wave.offset(index));
            self.emit(Op::s_or_saveexec_b64, &[saved], &[Operand::int(-1)]);
            self.emit(Op::v_permlane64_b32, &[other], &[data]);
            self.emit(Op::ds_bpermute_b32, &[own], &[output, data]);
            self.emit(Op::ds_bpermute_b32, &[other], &[output, other]);
            self.emit(Op::s_mov_b64, &[Operand::EXEC], &[saved]);
            return self.emit(Op::v_cndmask_b32, &[output], &[own, other, matching]);
        }
        self.emit(Op::ds_bpermute_b32, &[output], &[output, data]);
        // Of those lanes, each trip serves the ones that want one source.
        let again = self.fresh_label();
        self.emit(Op::s_and_saveexec_b64, &[saved], &[matching]);
        self.push(Inst::labelled(Op::label, again));
        self.emit(Op::v_readfirstlane_b32, &[scalar], &[lane]);
        self.emit(Op::v_cmp_eq_u32, &[matching], &[scalar, lane]);
        self.emit(Op::v_readlane_b32, &[scalar], &[data, scalar]);
        self.move_dword(output, scalar);
        self.emit(
            Op::s_and_not1_b64,
            &[Operand::EXEC],
            &[Operand::EXEC, matching],
        );
        self.push(Inst::labelled(Op::s_cbranch_execnz, again));
        self.emit(Op::s_mov_b64, &[Operand::EXEC], &[saved]);
    }
}
