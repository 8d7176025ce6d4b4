//! The inputs and outputs of vertex and fragment shaders.
//!
//! A demote only clears a mask of live samples, which the epilog applies. The hardware allows no
//! discard once the tests have run, and this way early tests need no other scheme.

use ir_core::{Imm, Inst, Interpolation, Op, Port, PortKind, SampleAt, Value, Varying};
use machine_ir::{Operand, Reg, Variable};
use smallvec::SmallVec;

use super::Selector;
use super::condition::Condition;
use super::float::number;
use crate::error::Unsupported;
use crate::graphics::{
    ALL_SAMPLES, DEPTH, FragmentLayout, INSTANCE, LIVE_SAMPLES, OutputSlot, SHADED_SAMPLES,
    STENCIL, VERTEX, VertexLayout,
};
use crate::isa::{self, Modifier, Opcode, Rounding, Size, SpecialRegister};
use crate::machine::{self, Source, class};

const NO_SAMPLES: Source = Source::literal(0, Size::Half);

#[derive(Default)]
pub(super) struct Ports {
    /// What the shader finds in registers, by their first halves.
    entry: SmallVec<[(u32, Source); 8]>,
    outputs: Vec<(Port, Source)>,
    live_samples: Option<Variable>,
}

fn fixed(source: Source, register: isa::Operand) -> Operand {
    Operand::from(source.without_uniform()).fixed(Reg(register.value as u8))
}

impl Selector<'_> {
    fn entry_register(&self, port: Port) -> Option<isa::Operand> {
        match (port.kind, self.stage.vertex?) {
            (PortKind::VertexIndex, _) => Some(VERTEX),
            (PortKind::InstanceIndex, _) => Some(INSTANCE),
            (PortKind::Location, layout) => layout.attribute_register(port),
            _ => None,
        }
    }

    /// Names the registers that hold something when the shader starts.
    pub(super) fn receive_inputs(&mut self) {
        let mut registers: SmallVec<[isa::Operand; 16]> = self
            .stage
            .per_sample
            .then_some(SHADED_SAMPLES)
            .into_iter()
            .collect();
        for &value in self.ir.values() {
            match (self.ir[value].op, self.ir[value].imm) {
                (Op::Input, Imm::Port(port)) => registers.extend(
                    self.entry_register(port)
                        .filter(|register| !registers.contains(register)),
                ),
                (Op::Interpolate, Imm::Varying(varying)) => {
                    self.varyings.want(self.blocks[value], varying)
                }
                _ => {}
            }
        }
        let mut results = Vec::new();
        for register in registers {
            let input = Source::from(self.out.value(class(register.size)));
            self.ports.entry.push((register.value, input));
            results.push(fixed(input, register));
        }
        self.out.push(machine::Op::Boundary, &results, &[]);
        if self
            .stage
            .fragment
            .is_some_and(|layout| layout.masks_samples)
        {
            let live = self.out.variable(class(Size::Half));
            self.out.assign(live, self.shaded_samples().into());
            self.ports.live_samples = Some(live);
        }
    }

    fn received(&self, register: isa::Operand) -> Option<Source> {
        self.ports
            .entry
            .iter()
            .find(|entry| entry.0 == register.value)
            .map(|entry| entry.1)
    }

    fn shaded_samples(&self) -> Source {
        self.received(SHADED_SAMPLES)
            .unwrap_or(Source::literal(ALL_SAMPLES, Size::Half))
    }

    fn live_samples(&mut self) -> Source {
        self.ports
            .live_samples
            .map_or(self.shaded_samples(), |live| self.out.read(live).into())
    }

    pub(super) fn sample_id(&mut self, size: Size) -> Source {
        self.received(SHADED_SAMPLES)
            .map_or(Source::literal(0, size), |bit| {
                self.emit(Opcode::FindMsb, size, [bit])
            })
    }

    pub(super) fn select_port(&mut self, inst: &Inst) -> Result<(), Unsupported> {
        let x = inst.args[0];
        let result = match (inst.op, inst.imm) {
            (Op::Output, Imm::Port(port)) => {
                self.ports.outputs.push((port, self.part(x, 0)));
                return Ok(());
            }
            (Op::Demote, _) => return self.select_demote(x),
            (Op::SamplePosition, _) => {
                let position = [0, 1].map(|axis| self.sample_position(self.unsigned(x), axis));
                self.parts.extend(position);
                return Ok(());
            }
            (Op::IsHelper, _) => self.select_is_helper(),
            (Op::Input, Imm::Port(port)) => self.select_input(port)?,
            (Op::Interpolate, Imm::Varying(varying)) => self.select_varying(varying)?,
            (Op::InterpolateAt, Imm::Varying(varying)) => {
                self.interpolate_at(varying, [x, inst.args[1]])?
            }
            (op, _) => return Err(Unsupported::Op(op.name())),
        };
        self.parts.push(result);
        Ok(())
    }

    fn select_demote(&mut self, condition: Value) -> Result<(), Unsupported> {
        let variable = self
            .ports
            .live_samples
            .ok_or(Unsupported::Op(Op::Demote.name()))?;
        let left = match self.ir.constant(condition) {
            Some(1) => NO_SAMPLES,
            _ => {
                let (condition, live) = (self.condition(condition), self.live_samples());
                self.choose(condition, NO_SAMPLES, live)
            }
        };
        self.out.assign(variable, left.into());
        Ok(())
    }

    fn select_is_helper(&mut self) -> Source {
        let live = self.live_samples();
        let covered = if self.stage.per_sample {
            let coverage = self.special(SpecialRegister::Coverage, Size::Half);
            self.emit(Opcode::And, Size::Half, [coverage, live])
        } else {
            let is_covered = self.special(SpecialRegister::IsCovered, Size::Word);
            self.choose(Condition::nonzero(is_covered), live, NO_SAMPLES)
        };
        self.truth(Condition::nonzero(covered).inverted(), Size::Half)
    }

    /// One axis of a sample's place in its pixel. The driver packs each in four bits.
    fn sample_position(&mut self, sample: Source, axis: u32) -> Source {
        let positions = self.argument(self.arguments.sample_positions, Size::Word);
        let at = self.emit(
            Opcode::Iadd.with(Modifier::Shift, 3u32),
            Size::Half,
            [Source::immediate(4 * axis), sample.or_immediate()],
        );
        let sixteenths = self.emit(
            Opcode::Bfeil.with(Modifier::FieldWidth, 4u32),
            Size::Half,
            [Source::immediate(0), positions, at],
        );
        let sixteenths = self.half_to_float(sixteenths);
        self.emit(Opcode::Fmul, Size::Word, [sixteenths, number(1.0 / 16.0)])
    }

    pub(super) fn half_to_float(&mut self, half: Source) -> Source {
        self.emit(
            Opcode::U16ToFloat.with(Modifier::Rounding, Rounding::NearestEven),
            Size::Word,
            [half],
        )
    }

    pub(super) fn pixel(&mut self, axis: usize) -> Source {
        self.special(
            [SpecialRegister::GlobalX, SpecialRegister::GlobalY][axis],
            Size::Half,
        )
    }

    fn select_input(&mut self, port: Port) -> Result<Source, Unsupported> {
        let arguments = self.arguments;
        let received = self
            .entry_register(port)
            .and_then(|register| self.received(register));
        let linear = |at| Varying {
            port,
            interpolation: Interpolation::Linear,
            at,
        };
        Ok(match (port.kind, received) {
            (PortKind::InstanceIndex, Some(instance)) => {
                let base = self.argument(arguments.base_instance, Size::Word);
                self.emit(Opcode::Iadd, Size::Word, [instance, base])
            }
            (_, Some(input)) => input,
            (PortKind::BaseVertex, _) => self.argument(arguments.base_vertex, Size::Word),
            (PortKind::BaseInstance, _) => self.argument(arguments.base_instance, Size::Word),
            (PortKind::DrawIndex, _) => self.argument(arguments.draw_index, Size::Word),
            (PortKind::ViewIndex, _) => self.argument(arguments.view_index, Size::Word),
            (PortKind::Layer, _) => self.special(SpecialRegister::WorkgroupZ, Size::Word),
            (PortKind::SampleId, _) => self.sample_id(Size::Word),
            (PortKind::FrontFacing, _) => {
                let back = self.special(SpecialRegister::BackFacing, Size::Half);
                self.truth(Condition::nonzero(back).inverted(), Size::Word)
            }
            (PortKind::SampleMask, _) => {
                let covered = self.special(SpecialRegister::InputSampleMask, Size::Half);
                self.emit(
                    Opcode::And,
                    Size::Word,
                    [covered, self.shaded_samples().or_immediate()],
                )
            }
            (PortKind::FragCoord, _) if port.component < 2 => {
                let (pixel, sample) = (
                    self.pixel(port.component.into()),
                    self.sample_id(Size::Half),
                );
                let within = if self.stage.per_sample {
                    self.sample_position(sample, port.component.into())
                } else {
                    number(0.5)
                };
                let corner = self.half_to_float(pixel);
                self.emit(Opcode::Fadd, Size::Word, [corner, within])
            }
            (PortKind::FragCoord, _) => self.iterate(linear(SampleAt::Sample), 1)?[0],
            (PortKind::PointCoord, _) => self.iterate(linear(SampleAt::Center), 1)?[0],
            _ => {
                let plane = self.plane(port)?;
                let is_fan = self.argument(arguments.first_vertex_fan, Size::Word);
                self.choose(Condition::nonzero(is_fan), plane[1], plane[2])
            }
        })
    }

    fn output(&self, kind: PortKind, location: u8, component: u8) -> Option<Source> {
        let port = Port {
            kind,
            location,
            component,
        };
        self.ports
            .outputs
            .iter()
            .find(|output| output.0 == port)
            .map(|output| output.1)
    }

    pub(super) fn store_vertex(&mut self, layout: &VertexLayout) {
        for (index, &slot) in (0..).zip(&layout.outputs) {
            let value = match slot {
                OutputSlot::Fixed(port) | OutputSlot::Varying(port) => {
                    self.output(port.kind, port.location, port.component)
                }
                OutputSlot::LayerAndViewport => {
                    let half = |kind| {
                        self.output(kind, 0, 0)
                            .map_or(Source::literal(0, Size::Half), |word| {
                                word.view(0, Size::Half)
                            })
                    };
                    let [layer, viewport] = [PortKind::Layer, PortKind::ViewportIndex].map(half);
                    Some(self.insert_high_half(layer, viewport))
                }
            };
            if let Some(value) = value {
                self.out.push(
                    Opcode::StoreVarying.into(),
                    &[],
                    &[
                        value.without_uniform().into(),
                        Source::immediate(index).into(),
                    ],
                );
            }
        }
    }

    /// Leaves a fragment's results where the epilog expects them.
    pub(super) fn hand_over_fragment(
        &mut self,
        layout: &FragmentLayout,
    ) -> Result<(), Unsupported> {
        let mut results: Vec<_> = self
            .received(SHADED_SAMPLES)
            .map(|bit| (bit, SHADED_SAMPLES))
            .into_iter()
            .collect();
        if layout.masks_samples {
            let live = self.live_samples();
            let mask = self.output(PortKind::SampleMask, 0, 0);
            results.push((
                mask.map_or(live, |mask| {
                    self.emit(Opcode::And, Size::Half, [live, mask.as_integer()])
                }),
                LIVE_SAMPLES,
            ));
        }
        if layout.writes_depth {
            let depth = match self.output(PortKind::FragDepth, 0, 0) {
                Some(depth) => depth,
                None => {
                    let own = self.select_input(FragmentLayout::Z)?;
                    let addend = self.argument(self.arguments.depth_addend, Size::Word);
                    self.emit(Opcode::Fadd, Size::Word, [own, addend])
                }
            };
            results.push((depth, DEPTH));
        }
        let stencil = self
            .output(PortKind::StencilRef, 0, 0)
            .filter(|_| layout.writes_stencil);
        results.extend(stencil.map(|stencil| (stencil.view(0, Size::Half), STENCIL)));
        for color in &layout.colors {
            let registers = isa::Operand::register(color.first_register, Size::Word);
            let written = (0..4).filter_map(|component| {
                Some((
                    self.output(color.kind, color.location, component)?,
                    registers.element(component.into()),
                ))
            });
            results.extend(written);
        }
        let operands: Vec<_> = results
            .into_iter()
            .map(|(source, register)| fixed(self.whole(source), register))
            .collect();
        self.out.push(machine::Op::Boundary, &[], &operands);
        Ok(())
    }
}
