//! A vertex shader's inputs and exports.

use ir_core::{Op as Ir, Port, PortKind};
use machine_ir::{Effects, Operand};

use super::Selector;
use super::emit::Operands;
use super::source::{Source, Word};
use crate::graphics::primitive::{
    RELEASE, RING_BLOCK, RING_BLOCK_BYTES, WAVE_IN_GROUP, ring_access,
};
use crate::graphics::{GraphicsLaunch, Parameter, Plan, UserData, VertexLaunch};
use crate::isa::{self, Export, Field, Generation, Op};
use crate::machine::{Opcode, VGPR};

/// The channels of one export.
type Channels = [Option<Word>; 4];

impl Selector<'_> {
    pub(super) fn vertex_input(
        &mut self,
        plan: &Plan,
        vertex: &VertexLaunch,
        port: Port,
    ) -> Option<Source> {
        let vgpr = |index: u8| Source::from(self.stage.vgprs[usize::from(index)]);
        let user = |item| self.user_data(plan, item);
        Some(match port.kind {
            PortKind::Location => vgpr(
                vertex
                    .attributes
                    .iter()
                    .find(|it| it.location == port.location)?
                    .first_vgpr
                    + port.component,
            ),
            PortKind::VertexIndex => self.add(
                user(UserData::BaseVertex).into(),
                vgpr(vertex.vertex_id_vgpr),
            ),
            PortKind::InstanceIndex => self.add(
                user(UserData::BaseInstance).into(),
                vgpr(vertex.instance_id_vgpr),
            ),
            PortKind::BaseVertex => self.per_lane(user(UserData::BaseVertex)),
            PortKind::BaseInstance => self.per_lane(user(UserData::BaseInstance)),
            PortKind::DrawIndex => self.per_lane(user(UserData::DrawIndex)),
            _ => return None,
        })
    }

    pub(super) fn export_vertex(&mut self, plan: &Plan, vertex: &VertexLaunch) {
        if let Some(vgpr) = vertex.primitive_id_vgpr {
            let port = Port {
                kind: PortKind::PrimitiveId,
                location: 0,
                component: 0,
            };
            self.stage
                .outputs
                .push((port, self.stage.vgprs[usize::from(vgpr)]));
        }
        let (positions, parameters) = (self.positions(vertex), vertex.vertex_parameters());
        // Rasterization may start at the last position. gfx11 does not wait for the ring before that.
        let stores_first = self.isa.generation() == Generation::Gfx11;
        if stores_first {
            self.store_parameters(parameters);
        }
        if stores_first || plan.writes_memory {
            self.pinned(Op::fence, RELEASE, &[]);
        }
        for (index, &channels) in positions.iter().enumerate() {
            let export = Export {
                target: Export::POSITION + index as u8,
                done: index + 1 == positions.len(),
                // Without this, gfx1010 hangs on a first position with no active lane.
                valid_mask: index == 0 && self.isa.generation() == Generation::Gfx10,
                ..Export::default()
            };
            self.export(export, channels);
        }
        if !vertex.is_primitive_shader {
            for (target, parameter) in (Export::PARAMETER..).zip(parameters) {
                let export = Export {
                    target,
                    ..Export::default()
                };
                self.export(export, self.channels(parameter.kind, parameter.location));
            }
        } else if !stores_first {
            self.store_parameters(parameters);
        }
    }

    fn channels(&self, kind: PortKind, location: u8) -> Channels {
        [0, 1, 2, 3].map(|component| {
            self.output(Port {
                kind,
                location,
                component,
            })
        })
    }

    /// The position, then the built-ins that go with it, then the clip and cull distances.
    fn positions(&mut self, vertex: &VertexLaunch) -> Vec<Channels> {
        let mut position = self.channels(PortKind::Position, 0);
        position[3].get_or_insert(Word::Const(1f32.to_bits()));
        let mut positions = vec![position.map(|channel| channel.or(Some(Word::ZERO)))];
        if !vertex.built_ins.is_empty() {
            let [size, mut layer, mut viewport] = [
                PortKind::PointSize,
                PortKind::Layer,
                PortKind::ViewportIndex,
            ]
            .map(|kind| self.channels(kind, 0)[0]);
            if let Some(index) = viewport.take_if(|_| self.isa.generation() > Generation::Gfx8) {
                let high = self.binary(false, Ir::Shl, index.into(), 16.into());
                layer = Some(
                    layer
                        .map_or(high, |layer| self.binary(false, Ir::Or, layer.into(), high))
                        .word,
                );
            }
            positions.push([size, None, layer, viewport]);
        }
        positions.extend(
            vertex
                .distances
                .chunks(4)
                .map(|ports| std::array::from_fn(|at| self.output(*ports.get(at)?))),
        );
        positions
    }

    fn export(&mut self, mut export: Export, channels: Channels) {
        let mut operands = Operands::new();
        for (index, channel) in channels.into_iter().enumerate() {
            let Some(word) = channel else {
                operands.push(Operand::UNDEFINED);
                continue;
            };
            export.channels |= 1 << index;
            self.push_run(&mut operands, VGPR, &[word]);
        }
        self.pinned(Op::exp, export, &operands);
    }

    /// A field of a system SGPR, times a power of two.
    fn scaled_field(&mut self, register: isa::Operand, field: Field, scale: u32) -> Source {
        let word = self.start_sgpr(register);
        let count = self.bit_field(true, word.into(), field.shift(), field.width(), false);
        self.binary(true, Ir::Shl, count, scale.ilog2().into())
    }

    /// A primitive shader leaves parameters in a ring, by the vertex's place in its group.
    fn store_parameters(&mut self, parameters: &[Parameter]) {
        if parameters.is_empty() {
            return;
        }
        let ring = self.load_argument(Word::Const(self.layout.attribute_ring), 4, Effects::empty());
        let offset = self.scaled_field(GraphicsLaunch::RING_OFFSET, RING_BLOCK, RING_BLOCK_BYTES);
        let first = self.scaled_field(
            GraphicsLaunch::WAVE_INFO,
            WAVE_IN_GROUP,
            self.isa.wave.lanes(),
        );
        let index = self.plus_lane_id(first);
        for (at, parameter) in parameters.iter().enumerate() {
            let mut operands: Operands = [ring, index, offset.word]
                .into_iter()
                .map(|word| self.operand(word))
                .collect();
            // A whole parameter is quicker to store than part of one.
            let words = self
                .channels(parameter.kind, parameter.location)
                .map(|channel| channel.unwrap_or(Word::Undefined));
            self.push_run(&mut operands, VGPR, &words);
            let opcode = Opcode::machine(Op::buffer_store_b128, Effects::WRITES_DEVICE);
            self.out
                .push(opcode.with(ring_access(self.isa, at)), &[], &operands);
        }
    }
}
