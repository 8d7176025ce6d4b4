//! A vertex shader's inputs and exports.

use ir_core::{Op as Ir, Port, PortKind};
use machine_ir::{Effects, Operand};

use super::Selector;
use super::address::coherent_policy;
use super::emit::Operands;
use super::source::{Source, Word};
use crate::graphics::{GraphicsLaunch, Parameter, Plan, UserData, VertexLaunch};
use crate::isa::{Export, Fence, Generation, Memory, Op, Scope, Wave};
use crate::machine::{Opcode, VGPR};

/// The channels of one export.
type Channels = [Option<Word>; 4];

const PARAMETER_BYTES: i32 = 16;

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
        let positions = self.positions(vertex);
        // Rasterization may start at the last position. gfx11 does not wait for the ring before that.
        let stores_first = self.isa.generation() == Generation::Gfx11;
        if stores_first {
            self.store_parameters(&vertex.parameters);
        }
        if stores_first || plan.writes_memory {
            let release = Fence {
                release: true,
                scope: Scope::Device,
                global: true,
                ..Fence::default()
            };
            self.out.push(
                Opcode::machine(Op::fence, Effects::PINNED).with(release),
                &[],
                &[],
            );
        }
        for (index, &channels) in positions.iter().enumerate() {
            // Without the valid mask, gfx1010 hangs on a first position with no active lane.
            let valid_mask = index == 0 && self.isa.generation() == Generation::Gfx10;
            let done = index + 1 == positions.len();
            self.export(
                Export {
                    target: Export::POSITION + index as u8,
                    done,
                    valid_mask,
                    ..Export::default()
                },
                channels,
            );
        }
        if !vertex.is_primitive_shader {
            for (target, parameter) in (Export::PARAMETER..).zip(&vertex.parameters) {
                self.export(
                    Export {
                        target,
                        ..Export::default()
                    },
                    self.channels(parameter.kind, parameter.location),
                );
            }
        } else if !stores_first {
            self.store_parameters(&vertex.parameters);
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
        self.out.push(
            Opcode::machine(Op::exp, Effects::PINNED).with(export),
            &[],
            &operands,
        );
    }

    /// A primitive shader leaves parameters in a ring, by the vertex's place in its group.
    fn store_parameters(&mut self, parameters: &[Parameter]) {
        if parameters.is_empty() {
            return;
        }
        let ring = self.load_argument(Word::Const(self.layout.attribute_ring), 4);
        let blocks = self.bit_field(
            true,
            self.start_sgpr(GraphicsLaunch::RING_OFFSET).into(),
            0,
            15,
            false,
        );
        let offset = self.binary(true, Ir::Shl, blocks, 9.into()).word;
        let wave = self.bit_field(
            true,
            self.start_sgpr(GraphicsLaunch::WAVE_INFO).into(),
            24,
            4,
            false,
        );
        let first = self.binary(true, Ir::Shl, wave, self.isa.wave.lanes().ilog2().into());
        let mut index = self.valu(Op::v_mbcnt_lo_u32_b32, &[u32::MAX.into(), first]);
        if self.isa.wave == Wave::W64 {
            index = self.valu(Op::v_mbcnt_hi_u32_b32, &[u32::MAX.into(), index]);
        }
        let op = Op::buffer_store_b128;
        let memory = Memory {
            idxen: true,
            cache: coherent_policy(self.isa.generation(), op.kind()),
            ..Memory::default()
        };
        for (at, parameter) in (0..).zip(parameters) {
            let mut operands: Operands = [ring, index.word, offset]
                .into_iter()
                .map(|word| self.operand(word))
                .collect();
            // A whole parameter is quicker to store than part of one.
            let words = self
                .channels(parameter.kind, parameter.location)
                .map(|channel| channel.unwrap_or(Word::Undefined));
            self.push_run(&mut operands, VGPR, &words);
            let opcode = Opcode::machine(op, Effects::WRITES_DEVICE).with(Memory {
                offset: PARAMETER_BYTES * at,
                ..memory
            });
            self.out.push(opcode, &[], &operands);
        }
    }
}
