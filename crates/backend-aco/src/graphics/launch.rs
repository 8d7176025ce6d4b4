//! What a driver must set up to run a vertex or fragment shader.

use ir_core::{Port, PortKind};
use serde::{Deserialize, Serialize};

use crate::finish::FloatMode;
use crate::isa::{Generation, Isa, Operand, Target, Wave};

/// How to start a graphics shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GraphicsLaunch {
    /// The chip.
    pub target: Target,
    /// The wave size.
    pub wave: Wave,
    /// What goes in the user SGPRs, in order and with no gaps.
    pub user_data: Vec<UserData>,
    /// How floats round and underflow.
    pub float_mode: FloatMode,
    /// Scratch for each lane.
    pub scratch_bytes: u32,
    /// How many VGPRs the shader names.
    pub vgprs: u32,
    /// How many SGPRs it needs.
    pub sgprs: u32,
    /// What is particular to the stage.
    pub stage: StageLaunch,
}

/// A value in user SGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserData {
    /// Four SGPRs: [`BufferDescriptor::scratch`](crate::isa::BufferDescriptor::scratch) of all
    /// waves' scratch. Before gfx11.
    ScratchDescriptor,
    /// Two SGPRs: the address of the argument block.
    Arguments,
    /// Two SGPRs: the address of the code after the first part. That is the vertex shader after its
    /// prolog, or the epilog after its fragment shader.
    NextPart,
    /// Two SGPRs: the x, then the y, of each sample, in sixteenths of a pixel and four bits each.
    SamplePositions,
    /// The draw's first vertex, or the vertex offset of an indexed draw.
    BaseVertex,
    /// The draw's first instance.
    BaseInstance,
    /// The draw's number in a multi-draw.
    DrawIndex,
    /// The view in multiview rendering.
    ViewIndex,
}

impl UserData {
    /// How many SGPRs it takes.
    pub fn dwords(self) -> u32 {
        match self {
            Self::ScratchDescriptor => 4,
            Self::Arguments | Self::NextPart | Self::SamplePositions => 2,
            _ => 1,
        }
    }
}

/// The part of a launch that depends on the stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageLaunch {
    /// Of a vertex shader.
    Vertex(VertexLaunch),
    /// Of a fragment shader.
    Fragment(FragmentLaunch),
}

/// How a vertex shader runs, and what it reads and exports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct VertexLaunch {
    /// Whether it is a primitive shader (NGG), in passthrough mode with no allocation message, as
    /// from gfx11. Otherwise it runs on the VS hardware stage.
    pub is_primitive_shader: bool,
    /// The VGPR in which the hardware puts the vertex's index, without the base.
    pub vertex_id_vgpr: u8,
    /// The VGPR in which it must be told (by `VGPR_COMP_CNT`) to put the instance's.
    pub instance_id_vgpr: u8,
    /// If it passes on `PrimitiveId`, the VGPR in which the hardware puts that. In a primitive
    /// shader, each lane has the id of the primitive that it exports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub primitive_id_vgpr: Option<u8>,
    /// The inputs. If there are any, a prolog must run first.
    pub attributes: Vec<AttributeRegisters>,
    /// Where the argument block has a descriptor for each of them.
    pub attribute_descriptors: u32,
    /// Which of the point size (x), the layer (z) and the viewport it exports after the position.
    /// The viewport is in w on gfx8, and later in the upper half of z.
    pub built_ins: Vec<PortKind>,
    /// The clip and cull distances that it exports after those, four at a time.
    pub distances: Vec<Port>,
    /// What each parameter holds. Those of a primitive shader are stored in the attribute ring.
    pub parameters: Vec<Parameter>,
}

impl VertexLaunch {
    /// How many VGPRs the hardware fills.
    pub(super) fn id_vgprs(&self) -> u8 {
        1 + self
            .instance_id_vgpr
            .max(self.primitive_id_vgpr.unwrap_or(0))
    }

    /// The VGPR with a `PrimitiveId` that each primitive stores, and not each vertex.
    pub(crate) fn primitive_parameter(&self) -> Option<Operand> {
        let vgpr = self
            .primitive_id_vgpr
            .filter(|_| self.is_primitive_shader)?;
        Some(Operand::vgpr(vgpr.into()))
    }

    /// The parameters that each vertex has. They come first.
    pub(crate) fn vertex_parameters(&self) -> &[Parameter] {
        let of_primitive = usize::from(self.primitive_parameter().is_some());
        &self.parameters[..self.parameters.len().saturating_sub(of_primitive)]
    }
}

/// Where a prolog leaves an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AttributeRegisters {
    /// The input's location.
    pub location: u8,
    /// The VGPR of its first component.
    pub first_vgpr: u8,
    /// How many components, from the first.
    pub components: u8,
}

/// Four dwords that pass from the vertex to the fragment stage. A driver matches them up by kind
/// and location, in `SPI_PS_INPUT_CNTL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// What it carries.
    pub kind: PortKind,
    /// Its location.
    pub location: u8,
    /// Whether a fragment shader needs `FLAT_SHADE` for it.
    pub is_flat: bool,
}

impl Parameter {
    pub(crate) const BYTES: u32 = 16;
}

/// What a fragment shader reads, and where it leaves its outputs for the epilog.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FragmentLaunch {
    /// Both `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`: the bits of a [`PixelInputs`].
    pub pixel_inputs: u16,
    /// What each of `attr0` and on must hold.
    pub parameters: Vec<Parameter>,
    /// What `v0` and on hold at the jump to the epilog. EXEC then has the surviving pixels.
    pub outputs: Vec<Port>,
    /// Whether it runs for each sample, with its position taken at that sample.
    pub per_sample: bool,
    /// Whether it needs `KILL_ENABLE` in `DB_SHADER_CONTROL`.
    pub discards: bool,
    /// Whether depth and stencil tests must come before it.
    pub early_fragment_tests: bool,
    /// Whether it stores to memory, and so must run even where it has no visible output.
    pub writes_memory: bool,
}

impl FragmentLaunch {
    pub(super) fn writes(&self, kind: PortKind) -> bool {
        self.outputs.iter().any(|port| port.kind == kind)
    }
}

bitflags::bitflags! {
    /// What the hardware puts in a fragment shader's first VGPRs, in this order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PixelInputs: u16 {
        /// This and the next two are the weights of the second and third vertices, in perspective.
        const PERSPECTIVE_SAMPLE = 1;
        /// At the pixel's centre.
        const PERSPECTIVE_CENTER = 1 << 1;
        /// At its centroid.
        const PERSPECTIVE_CENTROID = 1 << 2;
        /// Those weights at the centre, each over w, and then 1 over w.
        const PULL_MODEL = 1 << 3;
        /// This and the next two are the weights on the screen.
        const LINEAR_SAMPLE = 1 << 4;
        /// At the pixel's centre.
        const LINEAR_CENTER = 1 << 5;
        /// At its centroid.
        const LINEAR_CENTROID = 1 << 6;
        /// The fragment's x, as a float.
        const X = 1 << 8;
        /// Its y.
        const Y = 1 << 9;
        /// Its depth.
        const Z = 1 << 10;
        /// Its clip-space w, not the reciprocal.
        const W = 1 << 11;
        /// A float that is positive if the primitive faces the front.
        const FRONT_FACE = 1 << 12;
        /// The sample in bits 8 to 11, and the layer from bit 16.
        const ANCILLARY = 1 << 13;
        /// All the pixel's covered samples.
        const COVERAGE = 1 << 14;
    }
}

impl PixelInputs {
    /// How many VGPRs they take.
    pub fn dwords(self) -> u32 {
        let dwords = |input: Self| match input {
            Self::PULL_MODEL => 3,
            _ if input.bits() < Self::X.bits() => 2,
            _ => 1,
        };
        self.iter().map(dwords).sum()
    }

    /// The first VGPR of one of them.
    pub fn vgpr(self, input: Self) -> u32 {
        (self & Self::from_bits_truncate(input.bits() - 1)).dwords()
    }
}

impl GraphicsLaunch {
    /// A primitive shader's SGPR with its vertices in bits 0 to 7, its primitives in bits 8 to 15,
    /// and the wave's number in its group in bits 24 to 27.
    pub const WAVE_INFO: Operand = Operand::sgpr(3);
    /// A primitive shader's SGPR with its group's offset in the attribute ring, in units of 512
    /// bytes, in bits 0 to 14.
    pub const RING_OFFSET: Operand = Operand::sgpr(5);
    /// A primitive shader's VGPR with the primitive to export.
    pub const PRIMITIVE: Operand = Operand::vgpr(0);

    /// The chip and wave size.
    pub fn isa(&self) -> Isa {
        Isa::new(self.target, self.wave)
    }

    /// The first user SGPR. A primitive shader has eight system SGPRs before them.
    pub fn first_user_sgpr(&self) -> Operand {
        let is_primitive_shader =
            matches!(&self.stage, StageLaunch::Vertex(vertex) if vertex.is_primitive_shader);
        Operand::sgpr(if is_primitive_shader { 8 } else { 0 })
    }

    /// The first SGPR of an item of user data, or for one that is absent, the SGPR after them all.
    pub fn sgpr(&self, item: UserData) -> Operand {
        self.after(self.user_data.iter().take_while(|&&other| other != item))
    }

    fn after<'a>(&self, items: impl Iterator<Item = &'a UserData>) -> Operand {
        self.first_user_sgpr()
            .offset(items.map(|item| item.dwords()).sum::<u32>() as u16)
    }

    /// A fragment shader's SGPR with the value that M0 needs for interpolation.
    pub fn primitive_mask(&self) -> Operand {
        self.after(self.user_data.iter())
    }

    /// The SGPR with the wave's offset in scratch, if there is scratch and the chip is before gfx11.
    pub fn scratch_offset(&self) -> Operand {
        self.after(self.user_data.iter())
            .offset(matches!(self.stage, StageLaunch::Fragment(_)).into())
    }

    /// How many SGPRs the hardware may fill.
    pub fn start_sgprs(&self) -> u32 {
        u32::from(self.scratch_offset().code())
            + u32::from(self.target.generation() < Generation::Gfx11)
    }
}
