//! A fragment shader's built-ins and helper lanes, and its jump to the epilog.
//!
//! Helpers and demoted lanes stay active to the end, so control flow needs no second kind of mask.
//! A scalar value holds the lanes that are neither, and becomes EXEC for the epilog.

use ir_core::{Block, Imm, Op as Ir, Port, PortKind, Traits, Value};
use machine_ir::{Effects, Reg};

use super::emit::Operands;
use super::source::{Inactive, Mask, Selected, Source, Word};
use super::{Selector, Words};
use crate::graphics::{FragmentLaunch, PixelInputs, Plan, UserData, pixel_input, weights};
use crate::isa::{Generation, Op};
use crate::machine::{Action, MaskOp, Opcode, SCC, V1, VGPR};

/// Leaving early is worth its instructions if it can skip this many.
const WORTH_LEAVING: usize = 32;

impl Selector<'_> {
    pub(super) fn fragment_op(
        &mut self,
        plan: &Plan,
        fragment: &FragmentLaunch,
        value: Value,
    ) -> Option<Selected> {
        let inst = &self.ir[value];
        Some(match (inst.op, inst.imm) {
            (Ir::Input, Imm::Port(port)) => {
                let input = self.fragment_input(fragment, port)?;
                // Several users would keep the parameter alive beside its value.
                if self.survey[value].uses == 1 {
                    input.into()
                } else {
                    input.word.into()
                }
            }
            (op, Imm::Varying(varying)) => {
                let kind = weights(varying, op == Ir::InterpolateAt);
                let mut given = self.pixel_input(fragment, kind);
                if op == Ir::InterpolateAt {
                    let offset = [0, 1].map(|axis| self.float(inst.args[axis]));
                    given = self.weights_at(kind, given, offset)?;
                }
                self.parameter(fragment, varying.port, Some([given[0], given[1]]))?
                    .into()
            }
            (Ir::SamplePosition, _) => {
                let position = self.sample_position(plan, inst.args[0]);
                self.assemble(inst.ty, &position)
            }
            (Ir::IsHelper, _) => self
                .live_lanes()
                .map_or(Mask::constant(false), |live| {
                    !Mask::new(live, Inactive::Garbage)
                })
                .into(),
            (Ir::Demote, _) => self.demote(inst.args[0]).map(|()| Selected::Nothing)?,
            _ => return None,
        })
    }

    fn sample_position(&mut self, plan: &Plan, sample: Value) -> [Word; 2] {
        let positions = plan.launch.sgpr(UserData::SamplePositions);
        let shift = self.binary(false, Ir::Shl, self.source(sample), 2.into());
        [0, 1].map(|axis| {
            let all = self.start_sgpr(positions.offset(axis));
            let sixteenths = self.valu(Op::v_bfe_u32, &[all.into(), shift, 4.into()]);
            let sixteenths = self.valu(Op::v_cvt_f32_u32, &[sixteenths]);
            self.valu(Op::v_mul_f32, &[0.0625f32.to_bits().into(), sixteenths])
                .word
        })
    }

    pub(super) fn pixel_input(&self, fragment: &FragmentLaunch, input: PixelInputs) -> Words {
        let first = PixelInputs::from_bits_retain(fragment.pixel_inputs).vgpr(input) as usize;
        self.stage.vgprs[first..][..input.dwords() as usize].into()
    }

    /// The sample or the layer.
    fn ancillary(&mut self, fragment: &FragmentLaunch, kind: PortKind) -> Source {
        let (offset, count) = match (kind, self.isa.generation()) {
            (PortKind::SampleId, _) => (8, 4),
            (_, Generation::Gfx12) => (16, 14),
            _ => (16, 13),
        };
        let word = self.pixel_input(fragment, PixelInputs::ANCILLARY)[0];
        self.bit_field(false, word.into(), offset, count, false)
    }

    fn fragment_input(&mut self, fragment: &FragmentLaunch, port: Port) -> Option<Source> {
        let Some(input) = pixel_input(port) else {
            let weights = (port.kind == PortKind::PointCoord)
                .then(|| self.pixel_input(fragment, PixelInputs::LINEAR_CENTER));
            return self.parameter(fragment, port, weights.map(|it| [it[0], it[1]]));
        };
        let given = Source::from(self.pixel_input(fragment, input)[0]);
        Some(match port.kind {
            PortKind::FragCoord if input == PixelInputs::W => self.valu(Op::v_rcp_f32, &[given]),
            // A float is positive exactly if its bits are a positive integer.
            PortKind::FrontFacing => self.valu(Op::v_med3_i32, &[given, 0.into(), 1.into()]),
            PortKind::SampleId | PortKind::Layer => self.ancillary(fragment, port.kind),
            PortKind::SampleMask if fragment.per_sample => {
                let sample = self.ancillary(fragment, PortKind::SampleId);
                let own = self.binary(false, Ir::Shl, 1.into(), sample);
                self.binary(false, Ir::And, given, own)
            }
            _ => given,
        })
    }

    fn live_lanes(&mut self) -> Option<Word> {
        self.stage
            .live_lanes
            .map(|variable| Word::Temp(self.out.read(variable)))
    }

    fn demote(&mut self, condition: Value) -> Option<()> {
        let (variable, live) = (self.stage.live_lanes?, self.live_lanes()?);
        let demoted = match self.mask(condition) {
            Mask {
                word: Word::ONES, ..
            } => Word::Exec,
            // No lane outside the first EXEC is live.
            Mask {
                word,
                inverted: false,
                ..
            } if self.has_whole_quads() => word,
            mask => self.active_lanes(mask),
        };
        let (left, is_any_left) = self.salu_with_scc(
            MaskOp::AndNot.op(self.isa.wave),
            self.mask_class,
            &[live.into(), demoted.into()],
        );
        self.out.assign(variable, self.operand(left));
        if self.is_worth_leaving() {
            self.out.push(
                Opcode::new(Action::LeaveUnless, Effects::PINNED),
                &[],
                &[is_any_left.operand().fixed(SCC)],
            );
        }
        Some(())
    }

    /// Whether enough work follows that a wave should end as soon as it has only helpers.
    fn is_worth_leaving(&self) -> bool {
        let later_blocks = (self.block.index() + 1..self.ir.block_count())
            .take(WORTH_LEAVING)
            .flat_map(|index| self.ir.body(Block::new(index)));
        let is_in_loop = self.is_in_loop();
        let mut later = self.upcoming.iter().chain(later_blocks).enumerate();
        is_in_loop
            || later
                .any(|(count, &value)| count >= WORTH_LEAVING || self.ir[value].op.is(Traits::SLOW))
    }

    pub(super) fn jump_to_epilog(&mut self, plan: &Plan, fragment: &FragmentLaunch) {
        let mut operands =
            Operands::from_elem(self.operand(self.user_data(plan, UserData::NextPart)), 1);
        for (index, &port) in fragment.outputs.iter().enumerate() {
            let word = self.move_to(VGPR, self.output(port).unwrap_or(Word::Undefined));
            operands.push(self.operand(word).in_register(V1).fixed(Reg(index as u8)));
        }
        if let Some(live) = self.live_lanes() {
            self.write_exec(MaskOp::Move, &[live]);
        }
        self.out.push(
            Opcode::machine(Op::s_setpc_b64, Effects::PINNED | Effects::SEES_LANES),
            &[],
            &operands,
        );
    }
}
