//! The inputs and outputs of vertex and fragment shaders.

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::{Builder, Imm, Op, Type, Value};

keywords! {
    /// What passes through a port: a numbered variable, or a Vulkan built-in.
    pub enum PortKind {
        /// A vertex attribute, a varying or a colour output.
        Location = "location",
        /// The second colour of dual-source blending.
        SecondSource = "second_source",
        /// A vertex's clip-space position.
        Position = "position",
        /// A point's size.
        PointSize = "point_size",
        /// Clip distances, four to a location.
        ClipDistance = "clip_distance",
        /// Cull distances, four to a location.
        CullDistance = "cull_distance",
        /// The framebuffer layer.
        Layer = "layer",
        /// The viewport.
        ViewportIndex = "viewport_index",
        /// The vertex's index, base included.
        VertexIndex = "vertex_index",
        /// The instance's index, base included.
        InstanceIndex = "instance_index",
        /// The draw's first vertex.
        BaseVertex = "base_vertex",
        /// The draw's first instance.
        BaseInstance = "base_instance",
        /// The draw's number in a multi-draw.
        DrawIndex = "draw_index",
        /// The view in multiview rendering.
        ViewIndex = "view_index",
        /// The fragment's x, y, depth and 1/w.
        FragCoord = "frag_coord",
        /// Nonzero if the primitive faces the front.
        FrontFacing = "front_facing",
        /// The position within a point.
        PointCoord = "point_coord",
        /// The primitive's number.
        PrimitiveId = "primitive_id",
        /// The sample being shaded.
        SampleId = "sample_id",
        /// The covered samples.
        SampleMask = "sample_mask",
        /// The depth that the fragment writes.
        FragDepth = "frag_depth",
        /// The stencil reference that the fragment writes.
        StencilRef = "stencil_ref",
    }
}

/// One 32-bit component of an input or output. The front end converts narrower values, and splits
/// wider ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Port {
    /// What it carries.
    pub kind: PortKind,
    /// Its location, or 0 where the kind has only one.
    pub location: u8,
    /// From 0 to 3.
    pub component: u8,
}

keywords! {
    /// How a varying changes across a primitive.
    pub enum Interpolation {
        /// Linearly in clip space.
        Perspective = "perspective",
        /// Linearly on the screen.
        Linear = "linear",
    }
}

keywords! {
    /// Where in a pixel a varying is taken.
    pub enum SampleAt {
        /// Its centre.
        Center = "center",
        /// A covered point.
        Centroid = "centroid",
        /// The sample being shaded.
        Sample = "sample",
    }
}

/// A float input of a fragment shader, and how to interpolate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Varying {
    /// The input.
    pub port: Port,
    /// How it varies.
    pub interpolation: Interpolation,
    /// Where it is taken.
    pub at: SampleAt,
}

keywords! {
    /// How a shader reads a port's bits.
    pub enum Numeric {
        /// As floats.
        Float = "float",
        /// As signed integers.
        Signed = "signed",
        /// As unsigned integers.
        Unsigned = "unsigned",
    }
}

/// The components of one location or built-in that a shader declares and uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortGroup {
    /// What they carry.
    pub kind: PortKind,
    /// Their location.
    pub location: u8,
    /// A bit for each component.
    pub components: u8,
    /// Their type.
    pub numeric: Numeric,
    /// How a fragment input varies. Nothing for flat inputs, and for all other ports.
    pub interpolation: Option<Interpolation>,
    /// The variable's name in the source, or nothing.
    pub name: String,
}

impl PortGroup {
    /// Those of `groups` that have a location, and so are not built in.
    pub fn numbered(groups: &[Self]) -> impl Iterator<Item = &Self> {
        groups
            .iter()
            .filter(|group| group.kind == PortKind::Location)
    }
}

/// What a vertex or fragment shader exchanges with the fixed stages. Empty for compute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageInterface {
    /// What it reads, in order of kind and location.
    pub inputs: Vec<PortGroup>,
    /// What it writes, in the same order.
    pub outputs: Vec<PortGroup>,
    /// Whether it may demote or discard a fragment.
    pub discards: bool,
    /// Whether it runs once for each sample.
    pub per_sample: bool,
    /// Whether depth and stencil tests must come before it.
    pub early_fragment_tests: bool,
}

impl Builder {
    /// Builds [`Op::Input`].
    pub fn input(&mut self, port: Port) -> Value {
        self.op_with(Op::Input, Type::I32, &[], Imm::Port(port))
    }

    /// Builds [`Op::Output`].
    pub fn output(&mut self, port: Port, value: Value) {
        self.op_with(Op::Output, Type::VOID, &[value], Imm::Port(port));
    }

    /// Builds [`Op::Interpolate`], or with an offset [`Op::InterpolateAt`].
    pub fn interpolate(&mut self, varying: Varying, offset: Option<[Value; 2]>) -> Value {
        match offset {
            None => self.op_with(Op::Interpolate, Type::I32, &[], Imm::Varying(varying)),
            Some(offset) => {
                self.op_with(Op::InterpolateAt, Type::I32, &offset, Imm::Varying(varying))
            }
        }
    }

    /// Builds [`Op::Demote`].
    pub fn demote(&mut self, condition: Value) {
        self.op(Op::Demote, Type::VOID, &[condition]);
    }

    /// Builds [`Op::IsHelper`].
    pub fn is_helper(&mut self) -> Value {
        self.op(Op::IsHelper, Type::BOOL, &[])
    }
}
