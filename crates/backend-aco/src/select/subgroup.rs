//! Votes, ballots, shuffles, reductions and scans.

use ir_core::{Imm, Op as Ir, Traits, Type, Value};
use machine_ir::{Effects, Operand};

use super::copies::Derived;
use super::emit::Operands;
use super::quads::quad_pattern;
use super::source::{Field, Flag, Inactive, Mask, Selected, Shape, Source, Word};
use super::{Selector, float, integer};
use crate::isa::{Dpp, DppPattern, Generation, Memory, Mods, Op, Valu, Wave};
use crate::machine::{
    Action, CLOBBERS_SCC, Combined, MaskOp, Opcode, Reduction, S1, V1, VCC, xor_swizzle,
};

/// The whole-wave VGPRs that a reduction or a wide shuffle needs when some lanes may be inactive.
const WHOLE_WAVE_VGPRS: u32 = 2;

impl Selector<'_> {
    pub(super) fn subgroup_op(&mut self, value: Value) -> Option<Selected> {
        let inst = &self.ir[value];
        let [a, b, _] = inst.args;
        Some(match inst.op {
            Ir::Ballot => self.ballot(self.mask(a)).into(),
            Ir::Any => {
                let mask = self.mask(a);
                let op = if mask.inverted {
                    MaskOp::AndNot
                } else {
                    MaskOp::And
                };
                let (_, scc) = self.salu_with_scc(
                    op.op(self.isa.wave),
                    self.mask_class,
                    &[Word::Exec.into(), mask.word.into()],
                );
                self.define_by_flag(
                    value,
                    Flag {
                        scc,
                        inverted: false,
                    },
                )
                .into()
            }
            Ir::Elect => {
                let (first, inactive) = match self.exec.copy {
                    Some(Word::Const(_)) => (0.into(), Inactive::Zero(self.exec.epoch)),
                    // With no lane active the search gives -1, which names the last lane.
                    _ => (
                        self.salu(MaskOp::FindFirst.op(self.isa.wave), &[Word::Exec.into()]),
                        Inactive::Garbage,
                    ),
                };
                Mask::new(
                    self.mask_op(MaskOp::ShiftLeft, &[1.into(), first], None),
                    inactive,
                )
                .into()
            }
            _ if inst.ty != Type::I32 || inst.op.is(Traits::QUADS) => return None,
            Ir::Reduce | Ir::InclusiveScan | Ir::ExclusiveScan => self.reduction(value)?.into(),
            _ if !self.source(a).is_vgpr() => self.source(a).into(),
            Ir::ReadFirst => self
                .across_lanes(Op::v_readfirstlane_b32, Mods::None, &[self.source(a).word])
                .into(),
            _ => match self
                .source(a)
                .field()
                .filter(|_| !self.survey.is_scalar(value))
            {
                Some(field) => self.shuffle_field(value, field, b).into(),
                None => self.shuffle(value, self.source(a).word, b).into(),
            },
        })
    }

    fn ballot(&mut self, mask: Mask) -> Source {
        match self.isa.wave {
            Wave::W32 => self.active_lanes(mask).into(),
            // The result must be two dwords, which the mask is not.
            Wave::W64 => {
                let op = if mask.inverted {
                    Op::s_and_not1_b64
                } else {
                    Op::s_and_b64
                };
                self.salu(op, &[Word::Exec.into(), mask.word.into()])
            }
        }
    }

    /// An instruction that reads other lanes, with operands that are already legal.
    pub(super) fn across_lanes(&mut self, op: Op, mods: impl Into<Mods>, words: &[Word]) -> Word {
        let class = if matches!(op, Op::v_readfirstlane_b32 | Op::v_readlane_b32) {
            S1
        } else {
            V1
        };
        let operands: Operands = words.iter().map(|&word| self.operand(word)).collect();
        Word::Temp(self.out.emit(
            Opcode::machine(op, Effects::SEES_LANES).with(mods),
            class,
            &operands,
        ))
    }

    /// The DPP pattern of a shuffle with a constant operand.
    fn pattern(&self, op: Ir, operand: u32) -> Option<DppPattern> {
        Some(match (op, operand, self.isa.is_rdna()) {
            (Ir::QuadBroadcast, lane, _) => quad_pattern(|_| lane as u8),
            (Ir::ShuffleXor, mask @ ..4, _) => quad_pattern(|lane| lane ^ mask as u8),
            (Ir::ShuffleXor, mask @ ..16, true) => DppPattern::RowXor(mask as u8),
            (Ir::ShuffleXor, 8, false) => DppPattern::RowRotateRight(8),
            (Ir::ShuffleUp, 1, false) => DppPattern::WaveShiftRight,
            (Ir::ShuffleDown, 1, false) => DppPattern::WaveShiftLeft,
            _ => return None,
        })
    }

    /// Shuffles the register that a field is in, which then serves its other fields too.
    fn shuffle_field(&mut self, value: Value, field: Field, operand: Value) -> Source {
        let container = self
            .shuffle(value, Word::Temp(field.container), operand)
            .word;
        let (offset, count) = field.part.bits();
        self.bit_field(
            !container.is_vgpr(),
            container.into(),
            offset,
            count,
            field.signed,
        )
    }

    fn shuffle(&mut self, value: Value, data: Word, operand: Value) -> Source {
        let inst = &self.ir[value];
        let key = Derived::Shuffle(data, inst.op, operand, self.exec.epoch);
        let word = self.derived(key, |this| this.emit_shuffle(inst.op, data, operand));
        match (
            data,
            self.constant(operand)
                .and_then(|constant| self.pattern(inst.op, constant)),
        ) {
            (Word::Temp(register), Some(pattern)) if self.is_private(value) => {
                Source::shaped(word, Shape::Shuffled(register, pattern, self.exec.epoch))
            }
            _ => word.into(),
        }
    }

    fn emit_shuffle(&mut self, op: Ir, data: Word, operand: Value) -> Word {
        let constant = self.constant(operand);
        if let Some(pattern) = constant.and_then(|constant| self.pattern(op, constant)) {
            return self.across_lanes(Op::v_mov_b32, Dpp::new(pattern), &[data]);
        }
        let source = self.source(operand);
        match (op, constant) {
            _ if op == Ir::ReadLane || op == Ir::Shuffle && self.divergence.is_uniform(operand) => {
                let lanes = self.isa.wave.lanes();
                let lane = source.constant().map_or_else(
                    || self.in_sgpr(source.word),
                    |lane| Word::Const(lane as u32 % lanes),
                );
                self.across_lanes(Op::v_readlane_b32, Mods::None, &[data, lane])
            }
            (Ir::ShuffleXor, Some(mask @ ..32)) => {
                self.across_lanes(Op::ds_swizzle_b32, Memory::at(xor_swizzle(mask)), &[data])
            }
            (Ir::ShuffleXor, Some(32)) if self.isa.has(Op::v_permlane64_b32) => {
                self.across_lanes(Op::v_permlane64_b32, Mods::None, &[data])
            }
            _ => {
                let lane = self.source_lane(op, source);
                self.permute(data, lane)
            }
        }
    }

    fn source_lane(&mut self, op: Ir, source: Source) -> Source {
        let own = self.lane_id();
        match op {
            Ir::ShuffleXor => self.valu(Op::v_xor_b32, &[own, source]),
            Ir::ShuffleUp => self.valu(self.vector_subtract(), &[own, source]),
            Ir::ShuffleDown => self.valu(self.vector_add(), &[own, source]),
            Ir::QuadBroadcast => self.valu(Op::v_bfi_b32, &[3.into(), source, own]),
            _ => source,
        }
    }

    fn permute(&mut self, data: Word, lane: Source) -> Word {
        let has_halves = self.isa.wave == Wave::W64
            && self.isa.is_rdna()
            && self.isa.generation() < Generation::Gfx12;
        if !has_halves {
            let address = self.binary(false, Ir::Shl, lane, 2.into());
            return self.across_lanes(Op::ds_bpermute_b32, Mods::None, &[address.word, data]);
        }
        if self.isa.has(Op::v_permlane64_b32) {
            self.needs.whole_wave_vgprs = WHOLE_WAVE_VGPRS;
        }
        let (lane, result) = (self.in_vgpr(lane.word), self.out.value(V1));
        let [saved, matching, scalar] =
            [self.mask_class, self.mask_class, S1].map(|class| self.out.temporary(class));
        let results = [
            result.operand().exclusive(),
            saved,
            matching,
            scalar,
            CLOBBERS_SCC,
        ];
        self.out.push(
            Opcode::new(Action::WideShuffle, Effects::SEES_LANES),
            &results,
            &[data, lane].map(|it| self.operand(it)),
        );
        self.flag = None;
        Word::Temp(result)
    }

    fn reduction(&mut self, value: Value) -> Option<Source> {
        let inst = &self.ir[value];
        let Imm::Reduction(reduction) = inst.imm else {
            return None;
        };
        let op = match reduction.op {
            Ir::IAdd => self.vector_add(),
            op => integer::vector_op(op).or(float::vector_float_op(op, inst.ty, inst.ty))?,
        };
        let mut data = self.source(inst.args[0]);
        if matches!(reduction.op, Ir::FMin | Ir::FMax) && self.must_flush_extremes(inst.ty) {
            data = self.times_one(data, inst.ty, Valu::PLAIN)?;
        }
        let data = self.in_vgpr(data.word);
        let cluster = reduction.cluster.min(self.isa.wave.lanes() as u8);
        // An op that can be undone gives its exclusive scan from the cheaper inclusive one.
        let undo = match (inst.op, reduction.op) {
            (Ir::ExclusiveScan, Ir::IAdd) => Some(self.vector_subtract()),
            (Ir::ExclusiveScan, Ir::Xor) => Some(Op::v_xor_b32),
            _ => None,
        };
        let lanes = match inst.op {
            Ir::Reduce if cluster == 1 => return Some(data.into()),
            Ir::Reduce => Combined::Cluster(cluster),
            Ir::ExclusiveScan if undo.is_none() => Combined::Below,
            _ => Combined::UpToOwn,
        };
        let result = self.out.value(if lanes == Combined::Cluster(64) {
            S1
        } else {
            V1
        });
        // VCC takes the carries of gfx8's additions.
        let mut results = Operands::from_slice(&[
            result.operand(),
            self.out.temporary(self.mask_class),
            self.out.temporary(S1),
            CLOBBERS_SCC,
        ]);
        if op == Op::v_add_co_u32 {
            results.push(Operand::physical(self.mask_class, VCC));
        }
        if self.exec.is_full() {
            results.extend([V1; 2].map(|class| self.out.temporary(class)));
        } else {
            self.needs.whole_wave_vgprs = WHOLE_WAVE_VGPRS;
        }
        let identity = Operand::constant(ir_core::identity(reduction.op, inst.ty)? as u32);
        self.out.push(
            Opcode::new(Action::Reduce(Reduction { op, lanes }), Effects::SEES_LANES),
            &results,
            &[self.operand(data), identity],
        );
        self.flag = None;
        Some(undo.map_or(result.into(), |undo| {
            self.valu(undo, &[result.into(), data.into()])
        }))
    }
}
