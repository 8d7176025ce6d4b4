//! Built-in variables.

use ir_core::{Builder, Port, PortKind, Stage, Type, Value};
use spirv::BuiltIn;

use crate::emit::Translator;
use crate::emit::modes::QuadLayout;
use crate::error::{Result, ensure, unsupported};
use crate::types::{Class, Scalar};

/// The port of a built-in's scalar at `index`, and the class that it must have.
pub(super) fn port(
    builtin: BuiltIn,
    index: u32,
    stage: Stage,
    is_output: bool,
) -> Result<(Port, Class)> {
    use Class::{Bool, Float, Int};
    use Stage::{Fragment, Vertex};
    let (input, output) = (!is_output, is_output);
    let between = (stage == Vertex && output) || (stage == Fragment && input);
    let (kind, class, scalars) = match (builtin, stage) {
        (BuiltIn::Position, Vertex) if output => (PortKind::Position, Float, 4),
        (BuiltIn::PointSize, Vertex) if output => (PortKind::PointSize, Float, 1),
        (BuiltIn::ClipDistance, _) if between => (PortKind::ClipDistance, Float, 8),
        (BuiltIn::CullDistance, _) if between => (PortKind::CullDistance, Float, 8),
        (BuiltIn::Layer, _) if between => (PortKind::Layer, Int, 1),
        (BuiltIn::ViewportIndex, _) if between => (PortKind::ViewportIndex, Int, 1),
        (BuiltIn::VertexIndex, Vertex) if input => (PortKind::VertexIndex, Int, 1),
        (BuiltIn::InstanceIndex, Vertex) if input => (PortKind::InstanceIndex, Int, 1),
        (BuiltIn::BaseVertex, Vertex) if input => (PortKind::BaseVertex, Int, 1),
        (BuiltIn::BaseInstance, Vertex) if input => (PortKind::BaseInstance, Int, 1),
        (BuiltIn::DrawIndex, Vertex) if input => (PortKind::DrawIndex, Int, 1),
        (BuiltIn::ViewIndex, Vertex | Fragment) if input => (PortKind::ViewIndex, Int, 1),
        (BuiltIn::FragCoord, Fragment) if input => (PortKind::FragCoord, Float, 4),
        (BuiltIn::FrontFacing, Fragment) if input => (PortKind::FrontFacing, Bool, 1),
        (BuiltIn::PointCoord, Fragment) if input => (PortKind::PointCoord, Float, 2),
        (BuiltIn::PrimitiveId, Fragment) if input => (PortKind::PrimitiveId, Int, 1),
        (BuiltIn::SampleId, Fragment) if input => (PortKind::SampleId, Int, 1),
        (BuiltIn::SampleMask, Fragment) => (PortKind::SampleMask, Int, 1),
        (BuiltIn::FragDepth, Fragment) if output => (PortKind::FragDepth, Float, 1),
        (BuiltIn::FragStencilRefEXT, Fragment) if output => (PortKind::StencilRef, Int, 1),
        _ => {
            let direction = if is_output { "output" } else { "input" };
            return Err(unsupported!(
                "the built-in {builtin:?} as a {stage} {direction}"
            ));
        }
    };
    ensure!(
        index < scalars,
        "the built-in {builtin:?} has more than {scalars} components"
    );
    Ok((
        Port {
            kind,
            location: (index / 4) as u8,
            component: (index % 4) as u8,
        },
        class,
    ))
}

/// The local id of an invocation, dealt so that every four lanes make a square.
fn id_in_squares(b: &mut Builder) -> [Value; 3] {
    let (index, size) = (b.local_index(), b.env().workgroup_size);
    let mut square = b.ushr(index, 2);
    let [x, y] = [0, 1].map(|axis| {
        let squares = size[axis] / 2;
        let (position, within) = (b.urem(square, squares), b.ubit_field(index, axis as u32, 1));
        square = b.udiv(square, squares);
        let corner = b.shl(position, 1);
        b.or(corner, within)
    });
    [x, y, square]
}

impl Translator<'_> {
    /// A scalar of a built-in input, unless it comes through a port.
    pub(super) fn computed_builtin(
        &mut self,
        builtin: BuiltIn,
        index: u32,
        scalar: Scalar,
    ) -> Result<Option<Value>> {
        use BuiltIn::*;
        let index = index as usize;
        let is_compute = self.interface.stage == Stage::Compute;
        let is_fragment = self.interface.stage == Stage::Fragment;
        let has_axis = is_compute && index < 3;
        let in_squares = self.modes.quads == Some(QuadLayout::Square);
        let b = &mut self.b;
        let value = match builtin {
            HelperInvocation if is_fragment && scalar == Scalar::BOOL => {
                return Ok(Some(b.is_helper()));
            }
            SamplePosition if is_fragment && scalar == Scalar::F32 && index < 2 => {
                let sample = self.builtin_input(SampleId, 0)?;
                return Ok(Some(self.sample_position(sample)[index]));
            }
            _ if scalar.class != Class::Int => return Ok(None),
            LocalInvocationId if has_axis && in_squares => id_in_squares(b)[index],
            GlobalInvocationId if has_axis && in_squares => {
                let (group, local) = (b.workgroup_id(index), id_in_squares(b)[index]);
                let first = b.imul(group, b.env().workgroup_size[index]);
                b.iadd(first, local)
            }
            LocalInvocationIndex if is_compute && in_squares => {
                let axes = id_in_squares(b).into_iter().zip(b.env().workgroup_size);
                axes.rfold(b.u32(0), |outer, (id, size)| {
                    let first = b.imul(outer, size);
                    b.iadd(first, id)
                })
            }
            LocalInvocationId if has_axis => b.local_id(index),
            GlobalInvocationId if has_axis => b.global_id(index),
            WorkgroupId if has_axis => b.workgroup_id(index),
            NumWorkgroups if has_axis => b.workgroup_count(index),
            WorkgroupSize if has_axis => b.u32(b.env().workgroup_size[index]),
            LocalInvocationIndex if is_compute => b.local_index(),
            SubgroupId if is_compute => b.subgroup_id(),
            NumSubgroups if is_compute => b.u32(b.env().subgroups()),
            SubgroupLocalInvocationId => b.lane_id(),
            SubgroupSize => b.u32(b.env().subgroup_size),
            DeviceIndex => b.u32(0),
            SubgroupEqMask | SubgroupGeMask | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask => {
                let mask = self.lane_mask(builtin);
                match scalar.ir() {
                    Type::I64 if index == 0 => mask,
                    _ => self.mask_words(mask)[index.min(3)],
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(self.b.resize(value, scalar.ir(), false)))
    }
}
