//! A fragment shader's inputs, derivatives and helper lanes, and its jump to the epilog.
//!
//! Helpers and demoted lanes stay active to the end, so control flow needs no second kind of mask.
//! A scalar value holds the lanes that are neither, and becomes EXEC for the epilog.

use ir_core::{Block, Imm, Op as Ir, Port, PortKind, Traits, Value, Varying};
use machine_ir::{Effects, Reg};

use super::emit::Operands;
use super::source::{Epoch, Inactive, Mask, Selected, Shape, Source, Word};
use super::subgroup::quad_pattern;
use super::{Selector, Words};
use crate::graphics::{FragmentLaunch, PixelInputs, Plan, UserData, pixel_input, weights};
use crate::isa::{Attribute, Dpp, DppPattern, Generation, Op, Valu};
use crate::machine::{Action, MaskOp, Opcode, SCC, V1, VGPR};

/// `v_interp_mov_f32` reads the first vertex with this.
const FIRST_VERTEX: u8 = 2;
/// Leaving early is worth its instructions if it can skip this many.
const WORTH_LEAVING: usize = 32;
/// An input that is read in this many places is worth a register throughout.
const COMMON_READS: usize = 3;
/// Parameter loads in divergent flow take turns with this many registers.
pub(crate) const PARAMETER_VGPRS: u32 = 2;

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

    fn pixel_input(&self, fragment: &FragmentLaunch, input: PixelInputs) -> Words {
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

    /// Takes the slopes of the weights that will be moved by an offset. That may happen in divergent
    /// flow, where it is too late to read the other lanes of a quad.
    fn take_slopes(&mut self, fragment: &FragmentLaunch, moved: PixelInputs) {
        for kind in moved {
            let centre = self.pixel_input(fragment, kind);
            let slopes = [Ir::DdxCoarse, Ir::DdyCoarse].map(|op| {
                centre
                    .iter()
                    .map(|&weight| self.derivative(op, weight).word)
                    .collect()
            });
            self.stage.slopes.push((kind, slopes));
        }
    }

    /// Moves weights by an offset in pixels. Those over w are linear on the screen, and the third
    /// of them is 1 over w.
    fn weights_at(
        &mut self,
        kind: PixelInputs,
        mut moved: Words,
        offset: [Source; 2],
    ) -> Option<Words> {
        let (_, slopes) = self.stage.slopes.iter().find(|it| it.0 == kind)?.clone();
        for (slopes, distance) in slopes.into_iter().zip(offset) {
            for (weight, slope) in moved.iter_mut().zip(slopes) {
                *weight = self
                    .valu(Op::v_fma_f32, &[slope.into(), distance, (*weight).into()])
                    .word;
            }
        }
        if kind == PixelInputs::PULL_MODEL {
            let w = self.valu(Op::v_rcp_f32, &[moved.pop()?.into()]);
            for weight in &mut moved {
                *weight = self.valu(Op::v_mul_f32, &[(*weight).into(), w]).word;
            }
        }
        Some(moved)
    }

    /// A parameter at the given weights, or at its first vertex.
    fn parameter(
        &mut self,
        fragment: &FragmentLaunch,
        port: Port,
        weights: Option<[Word; 2]>,
    ) -> Option<Source> {
        let wanted = (port.kind, port.location, weights.is_none());
        let index = fragment
            .parameters
            .iter()
            .position(|it| (it.kind, it.location, it.is_flat) == wanted)?;
        let attribute = Attribute {
            index: index as u8,
            channel: port.component,
            ..Attribute::default()
        };
        if self.isa.generation() < Generation::Gfx11 {
            return Some(self.interpolate_from_memory(attribute, weights).into());
        }
        // The load writes whole quads, and so may not have an allocated register while any lane
        // is switched off: that lane may keep another value there.
        if !self.has_whole_quads() {
            self.needs.whole_wave_vgprs = self.needs.whole_wave_vgprs.max(PARAMETER_VGPRS);
            let result = self.out.value(V1);
            let operands: Operands = weights
                .into_iter()
                .flatten()
                .map(|weight| self.operand(weight))
                .collect();
            let opcode = Opcode::new(Action::Interpolate, Effects::empty()).with(attribute);
            self.out
                .push(opcode, &[result.operand().exclusive()], &operands);
            return Some(result.into());
        }
        let spread = self.across_lanes(Op::lds_param_load, attribute, &[]);
        Some(match weights {
            None => self.within_quad(spread, quad_pattern(|_| 0)),
            Some([i, j]) => {
                let partial =
                    self.across_lanes(Op::v_interp_p10_f32, Valu::PLAIN, &[spread, i, spread]);
                self.across_lanes(
                    Op::v_interp_p2_inreg_f32,
                    Valu::PLAIN,
                    &[spread, j, partial],
                )
                .into()
            }
        })
    }

    fn interpolate_from_memory(
        &mut self,
        attribute: Attribute,
        weights: Option<[Word; 2]>,
    ) -> Word {
        let Some([i, j]) = weights else {
            let opcode = Opcode::machine(Op::v_interp_mov_f32, Effects::REMATERIALIZABLE);
            return Word::Temp(self.out.emit(
                opcode.with(Attribute {
                    vertex: FIRST_VERTEX,
                    ..attribute
                }),
                V1,
                &[],
            ));
        };
        let partial = self.out.emit(
            Opcode::pure(Op::v_interp_p1_f32).with(attribute),
            V1,
            &[self.operand(i)],
        );
        let result = self.out.value(V1);
        self.out.push(
            Opcode::pure(Op::v_interp_p2_f32).with(attribute),
            &[result.operand().tied(1)],
            &[self.operand(j), partial.operand()],
        );
        Word::Temp(result)
    }

    /// Whether all the lanes that the shader started with are active.
    fn has_whole_quads(&self) -> bool {
        self.exec.epoch == Epoch::default()
    }

    /// A VGPR as other lanes of the quad have it. A user may do that read itself.
    fn within_quad(&mut self, word: Word, pattern: DppPattern) -> Source {
        let moved = self.across_lanes(Op::v_mov_b32, Dpp::new(pattern), &[word]);
        match word {
            Word::Temp(register) => {
                Source::shaped(moved, Shape::Shuffled(register, pattern, self.exec.epoch))
            }
            _ => moved.into(),
        }
    }

    /// The difference between two lanes of each quad.
    pub(super) fn derivative(&mut self, op: Ir, word: Word) -> Source {
        let step = if matches!(op, Ir::DdxFine | Ir::DdxCoarse) {
            1
        } else {
            2
        };
        let own = if matches!(op, Ir::DdxFine | Ir::DdyFine) {
            3 ^ step
        } else {
            0
        };
        let [near, far] = [0, step].map(|offset| quad_pattern(|lane| lane & own | offset));
        let word = self.in_vgpr(word);
        if self.has_whole_quads() {
            let difference = self.across_lanes(Op::v_subrev_f32, Dpp::new(near), &[word, word]);
            return self.within_quad(difference, far);
        }
        // Vulkan leaves this undefined if part of the quad is inactive, but shaders rely on it after
        // a discard. Reading only the operand from other lanes gives it the best chance.
        let fetch_inactive = self.isa.is_rdna();
        let [near, far] = [near, far].map(|pattern| Dpp {
            fetch_inactive,
            ..Dpp::new(pattern)
        });
        let subtrahend = self.across_lanes(Op::v_mov_b32, near, &[word]);
        self.across_lanes(Op::v_sub_f32, far, &[word, subtrahend])
            .into()
    }

    /// Selects what belongs before a fragment shader's first instruction.
    pub(super) fn start_fragment(&mut self, plan: &Plan, fragment: &FragmentLaunch) {
        self.take_slopes(fragment, plan.moved_weights);
        self.select_common_inputs();
    }

    /// Selects the inputs that several branches read, most often read first.
    fn select_common_inputs(&mut self) {
        let mut reads: Vec<(Port, Value)> = Vec::new();
        for &value in self.ir.values() {
            match (self.ir[value].op, self.ir[value].imm) {
                (Ir::Input, Imm::Port(port))
                | (Ir::Interpolate, Imm::Varying(Varying { port, .. })) => {
                    reads.push((port, value))
                }
                _ => {}
            }
        }
        reads.sort_by_key(|read| read.0);
        let groups = reads.chunk_by(|a, b| self.ir[a.1].imm == self.ir[b.1].imm);
        let mut common: Vec<_> = groups.filter(|group| group.len() >= COMMON_READS).collect();
        common.sort_by_key(|group| std::cmp::Reverse(group.len()));
        let most = self.isa.vgprs_for_waves(self.isa.max_waves()) / 2;
        for group in common.into_iter().take(most as usize) {
            if let Some(Selected::Number(source)) = self.stage_op(group[0].1) {
                group
                    .iter()
                    .for_each(|read| self.selected[read.1] = source.word.into());
            }
        }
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
