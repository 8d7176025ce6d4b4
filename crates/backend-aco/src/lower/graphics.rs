//! What graphics shaders need around their allocated code.

use regalloc::Placed;

use super::{Lowering, operand, result};
use crate::graphics::primitive::{enable_primitives, enable_vertices, export_primitive};
use crate::graphics::{Plan, StageLaunch, UserData, null_export};
use crate::isa::{Dpp, DppPattern, Inst, Op, Operand};
use crate::machine::{MaskOp, Opcode};
use crate::select::PARAMETER_VGPRS;

impl Lowering<'_> {
    /// Branches to the early exit.
    pub(super) fn leave(&mut self, branch: Op) {
        let exit = self.early_exit.unwrap_or_else(|| self.fresh_label());
        self.early_exit = Some(exit);
        self.push(Inst::labelled(branch, exit));
    }

    /// Uses up the system SGPRs that allocation knows nothing of, and sets EXEC.
    pub(super) fn graphics_preamble(&mut self, plan: &Plan) {
        let (isa, launch) = (self.isa, &plan.launch);
        if self.frame.scratch_descriptor.is_some() {
            self.describe_scratch(
                launch.sgpr(UserData::ScratchDescriptor),
                launch.scratch_offset(),
            );
        }
        match &launch.stage {
            // An export with no active lane can hang.
            StageLaunch::Vertex(vertex) if vertex.is_primitive_shader => {
                let exported = self.fresh_label();
                self.push_all(enable_primitives(isa));
                self.push(Inst::labelled(Op::s_cbranch_execz, exported));
                self.push_all(export_primitive(plan, vertex));
                self.push(Inst::labelled(Op::label, exported));
                self.push_all(enable_vertices(isa));
                self.leave(Op::s_cbranch_execz);
            }
            StageLaunch::Fragment(fragment) if !fragment.parameters.is_empty() => {
                self.move_dword(Operand::M0, launch.primitive_mask())
            }
            _ => {}
        }
        if let Some(live) = plan.live_lanes {
            self.emit(MaskOp::Move.op(isa.wave), &[live], &[Operand::EXEC]);
        }
        if plan.has_helpers {
            self.emit(
                isa.for_mask(Op::s_wqm_b32, Op::s_wqm_b64),
                &[Operand::EXEC],
                &[Operand::EXEC],
            );
        }
    }

    /// Adds the early exit, if anything goes there.
    pub(super) fn graphics_ending(&mut self, plan: &Plan) {
        let Some(exit) = self.early_exit else { return };
        self.code.pop_if(|last| last.op == Op::s_endpgm);
        self.push(Inst::labelled(Op::label, exit));
        if let StageLaunch::Fragment(fragment) = &plan.launch.stage {
            self.emit(
                MaskOp::Move.op(self.isa.wave),
                &[Operand::EXEC],
                &[Operand::ZERO],
            );
            self.push(null_export(self.isa, fragment));
        }
        self.emit(Op::s_endpgm, &[], &[]);
    }

    pub(super) fn interpolate(&mut self, placed: &Placed<Opcode>) {
        self.parameter_loads = (self.parameter_loads + 1) % PARAMETER_VGPRS as u16;
        let (value, spread) = (
            result(placed, 0),
            self.frame.whole_wave.offset(self.parameter_loads),
        );
        self.push(Inst::new(Op::lds_param_load, &[spread], &[]).with(placed.inst.op.mods));
        if placed.operands.is_empty() {
            let first_lane = Dpp {
                fetch_inactive: true,
                ..Dpp::new(DppPattern::QuadPerm(0))
            };
            return self.push(Inst::new(Op::v_mov_b32, &[value], &[spread]).with(first_lane));
        }
        self.emit(
            Op::v_interp_p10_f32,
            &[value],
            &[spread, operand(placed, 0), spread],
        );
        self.emit(
            Op::v_interp_p2_inreg_f32,
            &[value],
            &[spread, operand(placed, 1), value],
        );
    }
}
