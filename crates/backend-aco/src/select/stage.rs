//! What vertex and fragment shaders share: their start state, inputs and outputs.

use ir_core::{Imm, Op as Ir, Port, PortKind, Value};
use machine_ir::{Class, Effects, Reg, Variable};

use super::emit::Operands;
use super::source::{Selected, Source, Word};
use super::{Selector, Words};
use crate::graphics::{GraphicsLaunch, PixelInputs, Plan, StageLaunch, UserData};
use crate::isa;
use crate::machine::{Action, Opcode, S1, S2, V1, scalar_reg};

/// The state of selecting a graphics shader.
#[derive(Default)]
pub(super) struct Stage {
    /// What each SGPR starts out with, by its number. A pair is one value.
    sgprs: Vec<Word>,
    pub(super) vgprs: Vec<Word>,
    /// The lanes that are no helpers, unless that is all the active ones.
    pub(super) live_lanes: Option<Variable>,
    pub(super) outputs: Vec<(Port, Word)>,
    /// How weights change along x and along y.
    pub(super) slopes: Vec<(PixelInputs, [Words; 2])>,
}

impl<'a> Selector<'a> {
    /// Defines the registers that the hardware, the prolog and the preamble fill. Returns the
    /// address of the argument block.
    pub(super) fn define_stage_inputs(&mut self, plan: &Plan) -> Word {
        let launch = &plan.launch;
        let mut wanted: Vec<(isa::Operand, Class)> = Vec::new();
        for &item in &launch.user_data {
            match item {
                UserData::Arguments | UserData::NextPart => wanted.push((launch.sgpr(item), S2)),
                _ => wanted.extend(
                    (0..item.dwords()).map(|dword| (launch.sgpr(item).offset(dword as u16), S1)),
                ),
            }
        }
        if matches!(&launch.stage, StageLaunch::Vertex(vertex) if vertex.is_primitive_shader) {
            wanted.extend(
                [GraphicsLaunch::WAVE_INFO, GraphicsLaunch::RING_OFFSET]
                    .map(|register| (register, S1)),
            );
        }
        wanted.extend(plan.live_lanes.map(|register| (register, self.mask_class)));

        self.needs.stage_sgprs = launch.start_sgprs() + UserData::ScratchDescriptor.dwords();
        self.needs.stage_vgprs = plan.start_vgprs();
        let mut results = Operands::new();
        self.stage.sgprs = vec![Word::Undefined; self.needs.stage_sgprs as usize];
        for (register, class) in wanted {
            let temp = self.out.value(class);
            results.push(temp.operand().fixed(scalar_reg(register)));
            self.stage.sgprs[usize::from(register.code())] = Word::Temp(temp);
        }
        for index in 0..plan.start_vgprs() as u8 {
            let temp = self.out.value(V1);
            results.push(temp.operand().fixed(Reg(index)));
            self.stage.vgprs.push(Word::Temp(temp));
        }
        self.out
            .push(Opcode::new(Action::Inputs, Effects::PINNED), &results, &[]);
        self.stage.live_lanes = plan.live_lanes.map(|register| {
            let variable = self.out.variable(self.mask_class);
            self.out
                .assign(variable, self.operand(self.start_sgpr(register)));
            variable
        });
        self.user_data(plan, UserData::Arguments)
    }

    pub(super) fn start_sgpr(&self, register: isa::Operand) -> Word {
        self.stage.sgprs[usize::from(register.code())]
    }

    pub(super) fn user_data(&self, plan: &Plan, item: UserData) -> Word {
        self.start_sgpr(plan.launch.sgpr(item))
    }

    /// Selects an op that only graphics stages have.
    pub(super) fn stage_op(&mut self, value: Value) -> Option<Selected> {
        let (inst, plan) = (&self.ir[value], self.graphics?);
        Some(match (inst.op, inst.imm, &plan.launch.stage) {
            (Ir::Output, Imm::Port(port), _) => {
                self.stage
                    .outputs
                    .push((port, self.source(inst.args[0]).word));
                Selected::Nothing
            }
            (
                Ir::Input,
                Imm::Port(Port {
                    kind: PortKind::ViewIndex,
                    ..
                }),
                _,
            ) => self
                .per_lane(self.user_data(plan, UserData::ViewIndex))
                .into(),
            (Ir::Input, Imm::Port(port), StageLaunch::Vertex(vertex)) => {
                self.vertex_input(plan, vertex, port)?.into()
            }
            (_, _, StageLaunch::Fragment(fragment)) => self.fragment_op(plan, fragment, value)?,
            _ => return None,
        })
    }

    /// A uniform input, in the VGPR that its users expect.
    pub(super) fn per_lane(&mut self, word: Word) -> Source {
        self.in_vgpr(word).into()
    }

    /// What the shader has set an output to.
    pub(super) fn output(&self, port: Port) -> Option<Word> {
        self.stage
            .outputs
            .iter()
            .find(|output| output.0 == port)
            .map(|output| output.1)
    }
}
