//! The entry point's stage and execution modes.

use ir_core::float::{Denormals, Rounding};
use ir_core::{Stage, Strictness};
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, ExecutionMode};

use super::Translator;
use crate::binary::{Id, Instruction};
use crate::decorations::fast_math_strictness;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::limits::Limit;
use crate::module::EntryPoint;
use crate::types::Scalar;

/// Which invocations of a compute shader take derivatives together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum QuadLayout {
    /// Four with consecutive indices.
    Linear,
    /// Two by two.
    Square,
}

#[derive(Default)]
pub(super) struct Modes {
    /// Of a float instruction that has no decoration of its own.
    pub strictness: Strictness,
    pub quads: Option<QuadLayout>,
    /// From a constant decorated as the built-in.
    workgroup_size: Option<[u64; 3]>,
}

/// Modes whose effect depends on others.
#[derive(Default)]
struct Declared {
    workgroup_size: Option<[u64; 3]>,
    fast_math_types: FxHashSet<Id>,
    tests_early_and_late: bool,
    replaces_tested_values: bool,
}

impl Translator<'_> {
    pub(super) fn stage(&mut self, entry: &EntryPoint) -> Result<()> {
        let stage = entry.stage();
        self.interface.stage = stage.ok_or_else(|| unsupported!("the {:?} stage", entry.model))?;
        Ok(())
    }

    pub(super) fn require_stage(&self, stage: Stage, what: impl std::fmt::Debug) -> Result<()> {
        ensure!(
            self.interface.stage == stage,
            "{what:?} belongs in a {stage} shader"
        );
        Ok(())
    }

    /// Checks that an instruction which takes derivatives has quads to take them in.
    pub(super) fn require_quads(&self, op: spirv::Op) -> Result<()> {
        let stage = match self.modes.quads {
            Some(_) => Stage::Compute,
            None => Stage::Fragment,
        };
        ensure!(
            self.interface.stage == stage,
            "{op:?} belongs in a fragment shader, or a compute shader with a derivative group"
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
            self.modes.workgroup_size = Some(size);
        }
        Ok(())
    }

    pub(super) fn execution_modes(&mut self, entry: &EntryPoint) -> Result<()> {
        let mut declared = Declared::default();
        self.for_each_mode(entry, |this, mode, inst| {
            this.execution_mode(mode, inst, &mut declared)
        })?;
        // Once one type has a default, the others have no freedoms at all.
        let defaults = &declared.fast_math_types;
        if !defaults.is_empty() && !self.types.floats().all(|ty| defaults.contains(&ty)) {
            self.modes.strictness = Strictness::all();
        }
        self.interface.ports.early_fragment_tests |=
            declared.tests_early_and_late && !declared.replaces_tested_values;
        if self.interface.stage != Stage::Compute {
            // Each subgroup stands alone, and may be full.
            self.b.env_mut().workgroup_size = [self.options.subgroup_size, 1, 1];
            return Ok(());
        }
        let size = self.modes.workgroup_size.or(declared.workgroup_size);
        self.set_workgroup_size(
            size.ok_or_else(|| invalid!("the entry point has no workgroup size"))?,
        )
    }

    fn execution_mode(
        &mut self,
        mode: ExecutionMode,
        inst: Instruction<'_>,
        declared: &mut Declared,
    ) -> Result<()> {
        use ExecutionMode::*;
        match mode {
            LocalSize => {
                let size = [inst.word(2)?, inst.word(3)?, inst.word(4)?];
                declared.workgroup_size = Some(size.map(u64::from));
            }
            LocalSizeId => {
                let mut axis = |index| self.constant(inst.id(index)?);
                declared.workgroup_size = Some([axis(2)?, axis(3)?, axis(4)?]);
            }
            SignedZeroInfNanPreserve => self.modes.strictness |= Strictness::SPECIALS,
            ContractionOff => self.modes.strictness |= Strictness::EXACT,
            FPFastMathDefault => {
                let freedoms = self.constant(inst.id(3)?)?;
                self.modes.strictness |= fast_math_strictness(freedoms as u32);
                declared.fast_math_types.insert(inst.id(2)?);
            }
            DerivativeGroupLinearKHR => self.modes.quads = Some(QuadLayout::Linear),
            DerivativeGroupQuadsKHR => self.modes.quads = Some(QuadLayout::Square),
            EarlyFragmentTests => self.interface.ports.early_fragment_tests = true,
            EarlyAndLateFragmentTestsAMD => declared.tests_early_and_late = true,
            DepthReplacing | StencilRefReplacingEXT => declared.replaces_tested_values = true,
            DenormPreserve | DenormFlushToZero | RoundingModeRTZ => {}
            // These ask for what always holds.
            RoundingModeRTE | SubgroupUniformControlFlowKHR | MaximallyReconvergesKHR => {}
            OriginUpperLeft | QuadDerivativesKHR | RequireFullQuadsKHR => {}
            // And these are promises.
            DepthGreater | DepthLess | DepthUnchanged | LocalSizeHint | LocalSizeHintId => {}
            StencilRefUnchangedFrontAMD | StencilRefGreaterFrontAMD | StencilRefLessFrontAMD => {}
            StencilRefUnchangedBackAMD | StencilRefGreaterBackAMD | StencilRefLessBackAMD => {}
            _ => return Err(unsupported!("the execution mode {mode:?}")),
        }
        Ok(())
    }

    fn set_workgroup_size(&mut self, size: [u64; 3]) -> Result<()> {
        ensure!(!size.contains(&0), "the workgroup size is {size:?}");
        let invocations = size.into_iter().fold(1, u64::saturating_mul);
        Limit::WorkgroupInvocations.check(invocations)?;
        let fits = self.modes.quads.is_none_or(|quads| match quads {
            QuadLayout::Linear => invocations.is_multiple_of(4),
            QuadLayout::Square => (size[0] | size[1]).is_multiple_of(2),
        });
        ensure!(fits, "a workgroup of {size:?} does not divide into quads");
        self.interface.workgroup_size = size.map(|axis| axis as u32);
        self.b.env_mut().workgroup_size = self.interface.workgroup_size;
        Ok(())
    }
}
