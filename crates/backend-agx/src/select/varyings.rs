//! Interpolates a fragment shader's inputs, with the hardware's iterator or from their planes.

use ir_core::{Block, Interpolation, Op, Port, SampleAt, Value, Varying};
use machine_ir::Operand;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Selector;
use super::condition::Condition;
use super::float::number;
use super::image::state;
use crate::error::Unsupported;
use crate::graphics::FragmentLayout;
use crate::isa::{self, IntCondition, Kind, Modifier, Opcode, Size, TILE_SIZE};
use crate::machine::Source;

/// The bits of a plane's first coefficient that are 1 if only its constant term is valid.
const CONSTANT_PLANE_MASK: u32 = 0x7f80_0001;

#[derive(Default)]
pub(super) struct Varyings(FxHashMap<(Block, Varying), Components>);

impl Varyings {
    /// Notes, before selection starts, that a block interpolates one component.
    pub(super) fn want(&mut self, block: Block, varying: Varying) {
        self.0.entry((block, whole(varying))).or_default().wanted |= 1 << varying.port.component;
    }
}

/// What one block interpolates of one varying.
#[derive(Clone, Copy, Default)]
struct Components {
    wanted: u8,
    values: [Option<Source>; 4],
}

/// A varying's first component, which stands for all four.
fn whole(varying: Varying) -> Varying {
    Varying {
        port: Port {
            component: 0,
            ..varying.port
        },
        ..varying
    }
}

impl Selector<'_> {
    fn coefficient(&self, port: Port) -> Result<Source, Unsupported> {
        let register = (self.stage.fragment)
            .and_then(|layout| layout.coefficient(port))
            .ok_or(Unsupported::Op(Op::Input.name()))?;
        Ok(state(Kind::Coefficient, register))
    }

    /// An input's slopes along x and y, and its value at the corner of the tile.
    pub(super) fn plane(&mut self, port: Port) -> Result<SmallVec<[Source; 4]>, Unsupported> {
        let coefficient = self.coefficient(port)?;
        Ok(self.emit_vector(
            Opcode::LoadCoefficients.into(),
            Size::Word,
            3,
            &[coefficient.into()],
        ))
    }

    /// Interpolates `count` components, from the varying's own on.
    pub(super) fn iterate(
        &mut self,
        varying: Varying,
        count: usize,
    ) -> Result<SmallVec<[Source; 4]>, Unsupported> {
        let mut operands: SmallVec<[Operand; 3]> =
            smallvec::smallvec![self.coefficient(varying.port)?.into()];
        let opcode = match varying.interpolation {
            Interpolation::Linear => Opcode::Iterate,
            Interpolation::Perspective => {
                operands.push(self.coefficient(FragmentLayout::INVERSE_W)?.into());
                Opcode::IterateProjected
            }
        };
        let (at, sample) = match varying.at {
            SampleAt::Centroid | SampleAt::Sample if self.stage.per_sample => (
                isa::Interpolation::SampleRegister,
                self.sample_id(Size::Half),
            ),
            SampleAt::Centroid => (isa::Interpolation::Centroid, Source::NONE),
            _ => (isa::Interpolation::Center, Source::NONE),
        };
        operands.push(sample.without_uniform().into());
        let iterate = opcode
            .with(Modifier::Channels, count as u32 % 4)
            .with(Modifier::Interpolation, at);
        Ok(self.emit_vector(iterate.into(), Size::Word, count, &operands))
    }

    /// One instruction serves all the components that this block wants.
    pub(super) fn select_varying(&mut self, varying: Varying) -> Result<Source, Unsupported> {
        let (key, component) = (
            (self.block, whole(varying)),
            usize::from(varying.port.component),
        );
        let Components { wanted, mut values } = self.varyings.0[&key];
        if values[component].is_none() {
            let (first, end) = (
                wanted.trailing_zeros() as usize,
                wanted.ilog2() as usize + 1,
            );
            let port = Port {
                component: first as u8,
                ..varying.port
            };
            for (place, value) in values[first..]
                .iter_mut()
                .zip(self.iterate(Varying { port, ..varying }, end - first)?)
            {
                *place = Some(value);
            }
            self.varyings.0.insert(key, Components { wanted, values });
        }
        values[component].ok_or(Unsupported::Op(Op::Interpolate.name()))
    }

    pub(super) fn interpolate_at(
        &mut self,
        varying: Varying,
        offset: [Value; 2],
    ) -> Result<Source, Unsupported> {
        let [x, y] = [0, 1].map(|axis| {
            let pixel = self.pixel(axis);
            let in_tile = self.emit(
                Opcode::And,
                Size::Half,
                [pixel, Source::immediate(TILE_SIZE - 1)],
            );
            let corner = self.half_to_float(in_tile);
            let within = self.emit(
                Opcode::Fadd,
                Size::Word,
                [self.float(offset[axis], true), number(0.5)],
            );
            self.emit(Opcode::Fadd, Size::Word, [corner, within])
        });
        let evaluate = |s: &mut Self, plane: &[Source]| {
            let column = s.emit(Opcode::Ffma, Size::Word, [plane[1], y, plane[2]]);
            s.emit(Opcode::Ffma, Size::Word, [plane[0], x, column])
        };
        let plane = self.plane(varying.port)?;
        let mut value = evaluate(self, &plane);
        if varying.interpolation == Interpolation::Perspective {
            let inverse_w = self.plane(FragmentLayout::INVERSE_W)?;
            let inverse_w = evaluate(self, &inverse_w);
            let w = self.emit(Opcode::Rcp, Size::Word, [inverse_w]);
            value = self.emit(Opcode::Fmul, Size::Word, [value, w]);
        }
        let mark = self.emit(
            Opcode::And,
            Size::Word,
            [plane[0], Source::literal(CONSTANT_PLANE_MASK, Size::Word)],
        );
        Ok(self.choose(
            Condition::int(IntCondition::Equal, mark, Source::immediate(1)),
            plane[2],
            value,
        ))
    }
}
