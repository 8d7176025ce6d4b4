//! Reads a fragment shader's parameters: flat, interpolated, or interpolated at an offset.

use ir_core::{Imm, Op as Ir, Port, Value, Varying};
use machine_ir::Effects;

use super::emit::Operands;
use super::quads::quad_pattern;
use super::source::{Selected, Source, Word};
use super::{Selector, Words};
use crate::graphics::{FragmentLaunch, PixelInputs, Plan};
use crate::isa::{Attribute, Generation, Op, Valu};
use crate::machine::{Action, Opcode, V1};

/// `v_interp_mov_f32` reads the first vertex with this.
const FIRST_VERTEX: u8 = 2;
/// An input that is read in this many places is worth a register throughout.
const COMMON_READS: usize = 3;
/// Parameter loads in divergent flow take turns with this many registers.
pub(crate) const PARAMETER_VGPRS: u32 = 2;

impl Selector<'_> {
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
    pub(super) fn weights_at(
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
    pub(super) fn parameter(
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
}
