//! The entry point's stage and execution modes.

use ir_core::float::{Denormals, Rounding};
use ir_core::{Stage, Strictness};
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel};

use super::Translator;
use crate::binary::{Id, Instruction};
use crate::decorations::fast_math_strictness;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::limits::Limit;
use crate::module::EntryPoint;
use crate::types::Scalar;

impl Translator<'_> {
    pub(super) fn stage(&mut self, entry: &EntryPoint) -> Result<()> {
        self.interface.stage = match entry.model {
            ExecutionModel::GLCompute => Stage::Compute,
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::Fragment => Stage::Fragment,
            model => return Err(unsupported!("the {model:?} stage")),
        };
        Ok(())
    }

    pub(super) fn require_stage(&self, stage: Stage, what: impl std::fmt::Debug) -> Result<()> {
        ensure!(
            self.interface.stage == stage,
            "{what:?} belongs in a {stage} shader"
        );
        Ok(())
    }

    fn for_each_mode(
        &mut self,
        entry: &EntryPoint,
        mut visit: impl FnMut(&mut Self, ExecutionMode, Instruction<'_>) -> Result<()>,
    ) -> Result<()> {
        let module = self.module;
        for &inst in module
            .execution_modes
            .iter()
            .filter(|inst| inst.id(0) == Ok(entry.function))
        {
            (inst.enumerant(1, ExecutionMode::from_u32))
                .and_then(|mode| visit(self, mode, inst))
                .map_err(|error| error.at(module.binary.place(inst.offset)))?;
        }
        Ok(())
    }

    /// Sets rounding and denormals, which must be known before any constant is folded.
    pub(super) fn float_modes(&mut self, entry: &EntryPoint) -> Result<()> {
        use ExecutionMode::{DenormFlushToZero, DenormPreserve, RoundingModeRTZ};
        self.for_each_mode(entry, |this, mode, inst| {
            if matches!(mode, DenormPreserve | DenormFlushToZero | RoundingModeRTZ) {
                let bits = inst.word(2)?;
                ensure!(
                    matches!(bits, 16 | 32 | 64),
                    "there are no {bits}-bit floats"
                );
                let controls = &mut this.b.env_mut().float_controls[ir_core::Type::int(bits)];
                match mode {
                    DenormPreserve => controls.denormals = Denormals::Preserve,
                    DenormFlushToZero => controls.denormals = Denormals::Flush,
                    _ => controls.rounding = Rounding::TowardZero,
                }
            }
            Ok(())
        })
    }

    /// A constant decorated as the workgroup size overrides the execution mode.
    pub(super) fn note_workgroup_size(&mut self, id: Id) -> Result<()> {
        let builtin = self.module.decorations.value(id, Decoration::BuiltIn);
        if builtin == Some(BuiltIn::WorkgroupSize as u32) {
            let size = self.components_of(id, Scalar::I32.times(3))?;
            let size = [0, 1, 2].map(|axis| self.b.as_constant(size[axis]).unwrap_or(0));
            self.variables.workgroup_size = Some(size);
        }
        Ok(())
    }

    pub(super) fn execution_modes(&mut self, entry: &EntryPoint) -> Result<()> {
        use ExecutionMode::*;
        let mut size = None;
        self.for_each_mode(entry, |this, mode, inst| {
            match mode {
                LocalSize => {
                    size = Some([inst.word(2)?, inst.word(3)?, inst.word(4)?].map(u64::from))
                }
                LocalSizeId => {
                    let mut axis = |index| this.constant(inst.id(index)?);
                    size = Some([axis(2)?, axis(3)?, axis(4)?]);
                }
                SignedZeroInfNanPreserve => this.default_strictness |= Strictness::SPECIALS,
                ContractionOff => this.default_strictness |= Strictness::EXACT,
                FPFastMathDefault => {
                    let mode = this.constant(inst.id(3)?)?;
                    this.default_strictness |= fast_math_strictness(mode as u32);
                }
                DenormPreserve | DenormFlushToZero | RoundingModeRTZ => {}
                // These ask for what always holds.
                RoundingModeRTE | SubgroupUniformControlFlowKHR | MaximallyReconvergesKHR => {}
                OriginUpperLeft | DepthReplacing | StencilRefReplacingEXT => {}
                // And these are promises.
                DepthGreater | DepthLess | DepthUnchanged | LocalSizeHint | LocalSizeHintId => {}
                EarlyFragmentTests => this.interface.ports.early_fragment_tests = true,
                _ => return Err(unsupported!("the execution mode {mode:?}")),
            }
            Ok(())
        })?;
        if self.interface.stage != Stage::Compute {
            // Each subgroup stands alone, and may be full.
            self.b.env_mut().workgroup_size = [self.options.subgroup_size, 1, 1];
            return Ok(());
        }
        let size = self.variables.workgroup_size.or(size);
        let size = size.ok_or_else(|| invalid!("the entry point has no workgroup size"))?;
        ensure!(!size.contains(&0), "the workgroup size is {size:?}");
        Limit::WorkgroupInvocations.check(size.into_iter().fold(1, u64::saturating_mul))?;
        self.interface.workgroup_size = size.map(|axis| axis as u32);
        self.b.env_mut().workgroup_size = self.interface.workgroup_size;
        Ok(())
    }
}
