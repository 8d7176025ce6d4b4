//! Derivatives, interpolation and discarding.

use ir_core::{Builder, Op as Ir, Stage, Type, Value};
use spirv::{GlslStd450Op as Glsl, Op, StorageClass};

use super::Translator;
use super::arithmetic::{Build, Form};
use super::conversions::float_resize;
use super::pointers::Root;
use super::ports::Point;
use super::values::Components;
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure, invalid};
use crate::module::{Discard, FunctionId};
use crate::types::Class;

fn width(b: &mut Builder, x: Value, derivatives: [Ir; 2]) -> Value {
    let [across, down] = derivatives.map(|op| {
        let derivative = b.op(op, b.ty(x), &[x]);
        b.fabs(derivative)
    });
    b.fadd(across, down)
}

impl Translator<'_> {
    /// Translates `inst` if it is of this family.
    pub(super) fn fragment(&mut self, inst: Instruction<'_>) -> Option<Result<()>> {
        let derivative: Build = match inst.op {
            Op::DPdx | Op::DPdxFine => |b, [x, ..], _| b.ddx_fine(x),
            Op::DPdy | Op::DPdyFine => |b, [x, ..], _| b.ddy_fine(x),
            Op::DPdxCoarse => |b, [x, ..], _| b.ddx_coarse(x),
            Op::DPdyCoarse => |b, [x, ..], _| b.ddy_coarse(x),
            Op::Fwidth | Op::FwidthFine => |b, [x, ..], _| width(b, x, [Ir::DdxFine, Ir::DdyFine]),
            Op::FwidthCoarse => |b, [x, ..], _| width(b, x, [Ir::DdxCoarse, Ir::DdyCoarse]),
            Op::IsHelperInvocationEXT => return Some(self.is_helper(inst)),
            _ => return None,
        };
        let rule = (Form::Transcendental(1), derivative);
        Some(
            self.require_quads(inst.op)
                .and_then(|()| self.componentwise(inst, 2, rule)),
        )
    }

    fn is_helper(&mut self, inst: Instruction<'_>) -> Result<()> {
        self.require_stage(Stage::Fragment, inst.op)?;
        let is_helper = self.b.is_helper();
        self.define_components(inst, &[is_helper])
    }

    /// Decides whether a discarded fragment returns. It is cheaper to let it run on as a helper,
    /// but then it must meet no loop, subgroup operation, address or index that its discard guards.
    pub(super) fn plan_discards(&mut self, order: &[FunctionId]) -> Result<bool> {
        let module = self.module;
        let functions = || order.iter().map(|id| &module.functions[id.index()]);
        let Some(discard) = functions().filter_map(|function| function.discard).max() else {
            return Ok(false);
        };
        let mut returns =
            module.device_addresses || functions().any(|function| function.loops_or_communicates);
        for span in functions().flat_map(|function| module.spans(function)) {
            if returns {
                break;
            }
            module.binary.for_each(span.start..span.end, |inst| {
                returns |= self.may_stray(inst, discard);
                Ok(())
            })?;
        }
        if returns {
            let (flag, clear) = (self.b.variable(Type::BOOL), self.b.bool(false));
            self.b.write(flag, clear);
            self.ports.discarded = Some(flag);
        }
        Ok(returns)
    }

    /// Whether `inst` takes an index that a discarded fragment must not use. Shaders that kill often
    /// sample afterwards and rely on helpers, so there only the arrays with no checks count.
    fn may_stray(&self, inst: Instruction<'_>, discard: Discard) -> bool {
        let is_own = || {
            let pointer = self.result_type(inst).and_then(|ty| self.types.pointee(ty));
            matches!(
                pointer,
                Ok((StorageClass::Function | StorageClass::Private, _))
            )
        };
        matches!(
            inst.op,
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain
        ) && inst
            .rest(3)
            .iter()
            .any(|&index| !self.module.is_global(Id(index)))
            && (discard == Discard::Terminate || is_own())
    }

    pub(super) fn is_discarded(&mut self) -> Value {
        let flag = self.ports.discarded.expect("only then does a plan test it");
        self.b.read(flag)
    }

    pub(super) fn discard(&mut self, inst: Instruction<'_>) -> Result<()> {
        self.require_stage(Stage::Fragment, inst.op)?;
        self.interface.ports.discards = true;
        let always = self.b.bool(true);
        self.b.demote(always);
        if let Some(flag) = self
            .ports
            .discarded
            .filter(|_| inst.op != Op::DemoteToHelperInvocation)
        {
            self.b.write(flag, always);
            // What the outputs held need not be kept for the end of the shader.
            for index in 0..self.ports.outputs.len() {
                let pointer = self.pointer(self.ports.outputs[index].id)?;
                let undefined = self.filled(pointer.pointee, Builder::undef)?;
                self.store(pointer, undefined)?;
            }
        }
        Ok(())
    }

    pub(super) fn sample_position(&mut self, sample: Value) -> [Value; 2] {
        let position = self.b.op(Ir::SamplePosition, Type::I32.tuple(2), &[sample]);
        [0, 1].map(|axis| self.b.extract(position, axis))
    }

    pub(super) fn interpolate_at(&mut self, inst: Instruction<'_>, op: Glsl) -> Result<Components> {
        self.require_stage(Stage::Fragment, op)?;
        let pointer = self.pointer(inst.id(4)?)?;
        let Root::Input(input) = pointer.root else {
            return Err(invalid!("only an input can be interpolated"));
        };
        let point = match op {
            Glsl::InterpolateAtCentroid => Point::Centroid,
            Glsl::InterpolateAtSample => {
                let sample = self.word(inst.id(5)?)?;
                Point::Offset(
                    self.sample_position(sample)
                        .map(|position| self.b.fsub(position, 0.5)),
                )
            }
            _ => {
                let (shape, offset) = self.components(inst.id(5)?, Class::Float)?;
                ensure!(shape.count == 2, "an offset has two components");
                Point::Offset([0, 1].map(|axis| float_resize(&mut self.b, offset[axis], Type::I32)))
            }
        };
        self.with_leaves(pointer.pointee, pointer.layout, |this, leaves| {
            leaves
                .iter()
                .map(|&leaf| this.read_input(input, &pointer, leaf, Some(point)))
                .collect()
        })
    }
}
