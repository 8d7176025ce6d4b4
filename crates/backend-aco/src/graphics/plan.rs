//! Works out from a shader's code what the hardware must give it, and where its outputs go.

use ir_core::{
    Function, Imm, Interface, Interpolation, Op, Port, PortKind, SampleAt, Space, Stage, Traits,
    Varying,
};

use super::launch::*;
use crate::arguments::ArgumentLayout;
use crate::error::Error;
use crate::finish::FloatMode;
use crate::isa::{Generation, Isa, Operand};

const MAX_ATTRIBUTES: u32 = 32;
const MAX_COLORS: u32 = 8;
const MAX_PARAMETERS: u32 = 32;
const MAX_DISTANCES: u32 = 8;

/// A launch, with what selection must know of the code's start.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) launch: GraphicsLaunch,
    /// Whether helper lanes run too, so that each quad is whole.
    pub(crate) has_helpers: bool,
    /// The SGPRs in which a fragment shader starts out with the lanes that are no helpers, if that
    /// is not always EXEC.
    pub(crate) live_lanes: Option<Operand>,
    pub(crate) writes_memory: bool,
}

/// What the code uses.
#[derive(Default)]
struct Uses {
    inputs: Vec<Port>,
    /// Inputs that are interpolated.
    varyings: Vec<Port>,
    outputs: Vec<Port>,
    weights: PixelInputs,
    has_quad_ops: bool,
    demotes: bool,
    has_sample_positions: bool,
    writes_memory: bool,
}

impl Uses {
    fn of(function: &Function) -> Self {
        let mut uses = Self::default();
        for inst in function.values().iter().map(|&value| &function[value]) {
            match (inst.op, inst.imm) {
                (Op::Input, Imm::Port(port)) => uses.inputs.push(port),
                (Op::Output, Imm::Port(port)) => uses.outputs.push(port),
                (op, Imm::Varying(varying)) => {
                    uses.varyings.push(varying.port);
                    uses.weights |= weights(varying, op == Op::InterpolateAt);
                }
                (Op::Demote, _) => uses.demotes = true,
                (Op::SamplePosition, _) => uses.has_sample_positions = true,
                (Op::Store | Op::Atomic, _) => {
                    uses.writes_memory |= inst.access().is_some_and(|it| it.space != Space::Private)
                }
                (Op::ImageStore | Op::ImageAtomic, _) => uses.writes_memory = true,
                _ => {}
            }
            uses.has_quad_ops |= inst.op.is(Traits::QUADS)
                || matches!(inst.op, Op::QuadBroadcast | Op::ShuffleXor | Op::Shuffle);
        }
        for ports in [&mut uses.inputs, &mut uses.varyings, &mut uses.outputs] {
            ports.sort_unstable();
            ports.dedup();
        }
        uses
    }

    fn reads(&self, kind: PortKind) -> bool {
        self.inputs.iter().any(|port| port.kind == kind)
    }
}

/// The barycentric weights that a varying is interpolated with, at its own place or at an offset.
pub(crate) fn weights(varying: Varying, has_offset: bool) -> PixelInputs {
    match (varying.interpolation, varying.at) {
        (Interpolation::Perspective, _) if has_offset => PixelInputs::PULL_MODEL,
        (Interpolation::Linear, _) if has_offset => PixelInputs::LINEAR_CENTER,
        (Interpolation::Perspective, SampleAt::Center) => PixelInputs::PERSPECTIVE_CENTER,
        (Interpolation::Perspective, SampleAt::Centroid) => PixelInputs::PERSPECTIVE_CENTROID,
        (Interpolation::Perspective, SampleAt::Sample) => PixelInputs::PERSPECTIVE_SAMPLE,
        (Interpolation::Linear, SampleAt::Center) => PixelInputs::LINEAR_CENTER,
        (Interpolation::Linear, SampleAt::Centroid) => PixelInputs::LINEAR_CENTROID,
        (Interpolation::Linear, SampleAt::Sample) => PixelInputs::LINEAR_SAMPLE,
    }
}

/// The VGPR input that a fragment built-in comes from, unless it is a parameter or user data.
pub(crate) fn pixel_input(port: Port) -> Option<PixelInputs> {
    Some(match port.kind {
        PortKind::FragCoord => [
            PixelInputs::X,
            PixelInputs::Y,
            PixelInputs::Z,
            PixelInputs::W,
        ][usize::from(port.component % 4)],
        PortKind::FrontFacing => PixelInputs::FRONT_FACE,
        PortKind::SampleId | PortKind::Layer => PixelInputs::ANCILLARY,
        PortKind::SampleMask => PixelInputs::COVERAGE,
        _ => return None,
    })
}

/// One parameter for each run of sorted ports with one kind and location.
fn parameters(ports: impl Iterator<Item = Port>, is_flat: bool) -> Vec<Parameter> {
    let mut parameters: Vec<_> = ports
        .map(|Port { kind, location, .. }| Parameter {
            kind,
            location,
            is_flat,
        })
        .collect();
    parameters.dedup();
    parameters
}

impl Plan {
    /// Gives nothing for a compute shader. Registers and scratch are filled in later.
    pub(crate) fn new(
        isa: Isa,
        function: &Function,
        interface: &Interface,
        layout: &ArgumentLayout,
        float_mode: FloatMode,
    ) -> Result<Option<Self>, Error> {
        if interface.stage == Stage::Compute {
            return Ok(None);
        }
        let uses = Uses::of(function);
        let within = |what, needed: usize, limit| match needed as u32 {
            needed if needed > limit => Err(Error::TooLarge {
                what,
                needed,
                limit,
                target: isa.target,
            }),
            _ => Ok(()),
        };
        let locations = |ports: &[Port]| {
            ports
                .iter()
                .filter(|port| port.kind == PortKind::Location)
                .map(|port| usize::from(port.location) + 1)
                .max()
        };
        match interface.stage {
            Stage::Vertex => within(
                "vertex attribute locations",
                locations(&uses.inputs).unwrap_or(0),
                MAX_ATTRIBUTES,
            ),
            _ => within(
                "colour output locations",
                locations(&uses.outputs).unwrap_or(0),
                MAX_COLORS,
            ),
        }?;
        let stage = match interface.stage {
            Stage::Vertex => StageLaunch::Vertex(vertex(isa, &uses, layout)),
            _ => StageLaunch::Fragment(fragment(&uses, interface)),
        };
        let (is_fragment, parameters, distances, has_prolog) = match &stage {
            StageLaunch::Vertex(vertex) => (
                false,
                vertex.parameters.len(),
                vertex.distances.len(),
                !vertex.attributes.is_empty(),
            ),
            StageLaunch::Fragment(fragment) => (true, fragment.parameters.len(), 0, false),
        };
        within("varyings", parameters, MAX_PARAMETERS)?;
        within("clip and cull distances", distances, MAX_DISTANCES)?;
        // Pairs come first, as they must be aligned.
        let user_data = [
            (UserData::Arguments, true),
            (UserData::NextPart, is_fragment || has_prolog),
            (UserData::SamplePositions, uses.has_sample_positions),
            (
                UserData::BaseVertex,
                has_prolog || uses.reads(PortKind::VertexIndex) || uses.reads(PortKind::BaseVertex),
            ),
            (
                UserData::BaseInstance,
                has_prolog
                    || uses.reads(PortKind::InstanceIndex)
                    || uses.reads(PortKind::BaseInstance),
            ),
            (UserData::DrawIndex, uses.reads(PortKind::DrawIndex)),
            (UserData::ViewIndex, uses.reads(PortKind::ViewIndex)),
        ];
        let user_data = user_data
            .into_iter()
            .filter(|item| item.1)
            .map(|item| item.0)
            .collect();
        let launch = GraphicsLaunch {
            target: isa.target,
            wave: isa.wave,
            user_data,
            float_mode,
            scratch_bytes: 0,
            vgprs: 0,
            sgprs: 0,
            stage,
        };
        // From gfx11, a parameter is spread over the lanes of a quad.
        let has_helpers = is_fragment
            && (uses.has_quad_ops || parameters > 0 && isa.generation() >= Generation::Gfx11);
        let live_lanes = (has_helpers || uses.demotes)
            .then(|| Operand::sgpr(launch.primitive_mask().code().next_multiple_of(2)));
        Ok(Some(Self {
            launch,
            has_helpers,
            live_lanes,
            writes_memory: uses.writes_memory,
        }))
    }

    pub(crate) fn is_fragment(&self) -> bool {
        matches!(self.launch.stage, StageLaunch::Fragment(_))
    }

    /// Gives the shader scratch. Its descriptor comes last, so the user data that selection has
    /// placed stays where it is.
    pub(crate) fn add_scratch(&mut self, bytes: u32) {
        self.launch.scratch_bytes = bytes;
        if bytes > 0 && self.launch.target.generation() < Generation::Gfx11 {
            self.launch.user_data.push(UserData::ScratchDescriptor);
        }
    }

    /// The VGPRs that hold something at the start.
    pub(crate) fn start_vgprs(&self) -> u32 {
        match &self.launch.stage {
            StageLaunch::Fragment(fragment) => {
                PixelInputs::from_bits_retain(fragment.pixel_inputs).dwords()
            }
            StageLaunch::Vertex(vertex) => vertex
                .attributes
                .last()
                .map_or(vertex.instance_id_vgpr + 1, |last| {
                    last.first_vgpr + last.components
                })
                .into(),
        }
    }
}

fn vertex(isa: Isa, uses: &Uses, layout: &ArgumentLayout) -> VertexLaunch {
    let (vertex_id_vgpr, instance_id_vgpr) = match isa.generation() {
        Generation::Gfx8 | Generation::Gfx9 => (0, 1),
        Generation::Gfx10 | Generation::Gfx10_3 => (0, 3),
        Generation::Gfx11 => (5, 8),
        Generation::Gfx12 => (3, 4),
    };
    let locations = uses
        .inputs
        .chunk_by(|a, b| (a.kind, a.location) == (b.kind, b.location))
        .filter_map(<[Port]>::last);
    let attributes = locations
        .filter(|last| last.kind == PortKind::Location)
        .scan(instance_id_vgpr + 1, |next: &mut u8, last| {
            let attribute = AttributeRegisters {
                location: last.location,
                first_vgpr: *next,
                components: last.component + 1,
            };
            *next += attribute.components;
            Some(attribute)
        });
    let outputs = |kinds: &'static [PortKind]| {
        uses.outputs
            .iter()
            .copied()
            .filter(move |port| kinds.contains(&port.kind))
    };
    use PortKind::*;
    VertexLaunch {
        is_primitive_shader: isa.generation() >= Generation::Gfx11,
        vertex_id_vgpr,
        instance_id_vgpr,
        attributes: attributes.collect(),
        attribute_descriptors: layout.attributes.offset,
        built_ins: outputs(&[PointSize, Layer, ViewportIndex])
            .map(|port| port.kind)
            .collect(),
        distances: outputs(&[ClipDistance, CullDistance]).collect(),
        parameters: parameters(
            outputs(&[Location, ClipDistance, CullDistance, ViewportIndex]),
            false,
        ),
    }
}

fn fragment(uses: &Uses, interface: &Interface) -> FragmentLaunch {
    let per_sample = interface.ports.per_sample;
    let mut inputs = uses.weights
        | uses
            .inputs
            .iter()
            .filter_map(|&port| pixel_input(port))
            .collect();
    let is_sprite = |port: &Port| port.kind == PortKind::PointCoord;
    if uses.reads(PortKind::PointCoord) {
        inputs |= PixelInputs::LINEAR_CENTER;
    }
    if per_sample && inputs.contains(PixelInputs::COVERAGE) {
        inputs |= PixelInputs::ANCILLARY;
    }
    // The hardware needs some weights, and for w some in perspective.
    let any = if inputs.contains(PixelInputs::W) {
        PixelInputs::LINEAR_SAMPLE
    } else {
        PixelInputs::X
    };
    if inputs.bits() & (any.bits() - 1) == 0 {
        inputs |= PixelInputs::PERSPECTIVE_CENTER;
    }
    let is_flat = |port: &Port| {
        pixel_input(*port).is_none() && port.kind != PortKind::ViewIndex && !is_sprite(port)
    };
    let smooth = uses
        .varyings
        .iter()
        .copied()
        .chain(uses.inputs.iter().copied().filter(is_sprite));
    FragmentLaunch {
        pixel_inputs: inputs.bits(),
        parameters: [
            parameters(smooth, false),
            parameters(uses.inputs.iter().copied().filter(is_flat), true),
        ]
        .concat(),
        outputs: uses.outputs.clone(),
        per_sample,
        discards: uses.demotes,
        early_fragment_tests: interface.ports.early_fragment_tests,
        writes_memory: uses.writes_memory,
    }
}
