//! Works out from a shader's code what the hardware must give it, and where its outputs go.

use ir_core::{
    Function, Imm, Interface, Interpolation, Op, Port, PortKind, SampleAt, Stage, Traits, Varying,
};

use super::launch::*;
use crate::arguments::ArgumentLayout;
use crate::error::Error;
use crate::finish::FloatMode;
use crate::isa::{Generation, Operand, Target};
use crate::limits;
use crate::options::Options;

/// A launch, with what selection must know of the code's start.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub(crate) launch: GraphicsLaunch,
    /// Whether helper lanes run too, so that each quad is whole.
    pub(crate) has_helpers: bool,
    /// The SGPRs in which a fragment shader starts out with the lanes that are no helpers, if that
    /// is not always EXEC.
    pub(crate) live_lanes: Option<Operand>,
    /// The weights that are moved by an offset.
    pub(crate) moved_weights: PixelInputs,
    pub(crate) writes_memory: bool,
    /// Where the argument block has the attribute ring's descriptor.
    pub(crate) attribute_ring: u32,
}

/// What the code uses.
#[derive(Default)]
struct Uses {
    inputs: Vec<Port>,
    /// Inputs that are interpolated.
    varyings: Vec<Port>,
    outputs: Vec<Port>,
    weights: PixelInputs,
    moved_weights: PixelInputs,
    /// Whether helper lanes can change a result.
    reads_other_lanes: bool,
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
                    match op {
                        Op::InterpolateAt => uses.moved_weights |= weights(varying, true),
                        _ => uses.weights |= weights(varying, false),
                    }
                }
                (Op::Demote, _) => uses.demotes = true,
                (Op::SamplePosition, _) => uses.has_sample_positions = true,
                _ => {}
            }
            uses.writes_memory |= inst.writes_shared_state();
            uses.reads_other_lanes |= inst.op.is(Traits::LANES)
                && !matches!(inst.op, Op::Demote | Op::IsHelper | Op::Barrier);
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

    /// Pairs come first, as they must be aligned.
    fn user_data(&self, stage: &StageLaunch) -> Vec<UserData> {
        let has_prolog =
            matches!(stage, StageLaunch::Vertex(vertex) if !vertex.attributes.is_empty());
        let reads_base =
            |kinds: [PortKind; 2]| has_prolog || kinds.into_iter().any(|kind| self.reads(kind));
        let items = [
            (UserData::Arguments, true),
            (
                UserData::NextPart,
                has_prolog || matches!(stage, StageLaunch::Fragment(_)),
            ),
            (UserData::SamplePositions, self.has_sample_positions),
            (
                UserData::BaseVertex,
                reads_base([PortKind::VertexIndex, PortKind::BaseVertex]),
            ),
            (
                UserData::BaseInstance,
                reads_base([PortKind::InstanceIndex, PortKind::BaseInstance]),
            ),
            (UserData::DrawIndex, self.reads(PortKind::DrawIndex)),
            (UserData::ViewIndex, self.reads(PortKind::ViewIndex)),
        ];
        let used = items.into_iter().filter(|item| item.1);
        used.map(|item| item.0).collect()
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

/// One more than the last location among sorted ports.
fn locations(ports: &[Port]) -> u32 {
    let last = ports.iter().rfind(|port| port.kind == PortKind::Location);
    last.map_or(0, |port| u32::from(port.location) + 1)
}

impl Plan {
    /// Gives nothing for a compute shader. Registers and scratch are filled in later.
    pub(crate) fn new(
        options: &Options,
        function: &Function,
        interface: &Interface,
        layout: &ArgumentLayout,
        float_mode: FloatMode,
    ) -> Result<Option<Self>, Error> {
        if interface.stage == Stage::Compute {
            return Ok(None);
        }
        let (uses, target) = (Uses::of(function), options.target);
        let (stage, has_helpers) = if interface.stage == Stage::Vertex {
            (StageLaunch::Vertex(vertex(options, &uses, layout)?), false)
        } else {
            let fragment = fragment(target, &uses, interface)?;
            // From gfx11, a parameter is spread over the lanes of a quad.
            let loads_quads =
                !fragment.parameters.is_empty() && target.generation() >= Generation::Gfx11;
            (
                StageLaunch::Fragment(fragment),
                loads_quads || uses.reads_other_lanes,
            )
        };
        let launch = GraphicsLaunch {
            target,
            wave: options.wave,
            user_data: uses.user_data(&stage),
            float_mode,
            scratch_bytes: 0,
            vgprs: 0,
            sgprs: 0,
            stage,
        };
        let live_lanes = (has_helpers || uses.demotes)
            .then(|| Operand::sgpr(launch.primitive_mask().code().next_multiple_of(2)));
        Ok(Some(Self {
            launch,
            has_helpers,
            live_lanes,
            moved_weights: uses.moved_weights,
            writes_memory: uses.writes_memory,
            attribute_ring: layout.attribute_ring,
        }))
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
                .map_or(vertex.id_vgprs(), |last| last.first_vgpr + last.components)
                .into(),
        }
    }
}

fn vertex(options: &Options, uses: &Uses, layout: &ArgumentLayout) -> Result<VertexLaunch, Error> {
    use PortKind::*;
    let target = options.target;
    limits::ATTRIBUTES.check(locations(&uses.inputs), target)?;
    let (vertex_id_vgpr, instance_id_vgpr, primitive_id_vgpr) = match target.generation() {
        Generation::Gfx8 | Generation::Gfx9 => (0, 1, 2),
        Generation::Gfx10 | Generation::Gfx10_3 => (0, 3, 2),
        Generation::Gfx11 => (5, 8, 2),
        Generation::Gfx12 => (3, 4, 1),
    };
    let outputs = |kinds: &'static [PortKind]| {
        uses.outputs
            .iter()
            .copied()
            .filter(move |port| kinds.contains(&port.kind))
    };
    let mut vertex = VertexLaunch {
        is_primitive_shader: target.generation() >= Generation::Gfx11,
        vertex_id_vgpr,
        instance_id_vgpr,
        primitive_id_vgpr: options.primitive_id.then_some(primitive_id_vgpr),
        attributes: Vec::new(),
        attribute_descriptors: layout.attributes.offset,
        built_ins: outputs(&[PointSize, Layer, ViewportIndex])
            .map(|port| port.kind)
            .collect(),
        distances: outputs(&[ClipDistance, CullDistance]).collect(),
        parameters: parameters(
            outputs(&[Location, ClipDistance, CullDistance, ViewportIndex]),
            false,
        ),
    };
    vertex.attributes = attributes(&uses.inputs, vertex.id_vgprs());
    if options.primitive_id {
        let parameter = |kind| Parameter {
            kind,
            location: 0,
            is_flat: false,
        };
        // A primitive's parameters follow those of its vertices, which must have at least one.
        if vertex.is_primitive_shader && vertex.parameters.is_empty() {
            vertex.parameters.push(parameter(Position));
        }
        vertex.parameters.push(parameter(PrimitiveId));
    }
    limits::PARAMETERS.check(vertex.parameters.len() as u32, target)?;
    limits::DISTANCES.check(vertex.distances.len() as u32, target)?;
    Ok(vertex)
}

/// Gives each location among sorted ports a run of VGPRs.
fn attributes(inputs: &[Port], first_vgpr: u8) -> Vec<AttributeRegisters> {
    inputs
        .chunk_by(|a, b| (a.kind, a.location) == (b.kind, b.location))
        .filter_map(<[Port]>::last)
        .filter(|last| last.kind == PortKind::Location)
        .scan(first_vgpr, |next, last| {
            let attribute = AttributeRegisters {
                location: last.location,
                first_vgpr: *next,
                components: last.component + 1,
            };
            *next += attribute.components;
            Some(attribute)
        })
        .collect()
}

fn fragment(target: Target, uses: &Uses, interface: &Interface) -> Result<FragmentLaunch, Error> {
    limits::COLORS.check(locations(&uses.outputs), target)?;
    let per_sample = interface.ports.per_sample;
    let mut inputs = uses.weights
        | uses.moved_weights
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
    // `PrimitiveId` sorts last, where the hardware wants a primitive's own parameters.
    let flat = uses.inputs.iter().copied().filter(is_flat);
    let parameters = [parameters(smooth, false), parameters(flat, true)].concat();
    limits::PARAMETERS.check(parameters.len() as u32, target)?;
    Ok(FragmentLaunch {
        pixel_inputs: inputs.bits(),
        parameters,
        outputs: uses.outputs.clone(),
        per_sample,
        discards: uses.demotes,
        early_fragment_tests: interface.ports.early_fragment_tests,
        writes_memory: uses.writes_memory,
    })
}
