//! Vertex and fragment shaders: how a driver starts them, and the small parts that depend on formats.
//!
//! A shader compiles with no pipeline state. A vertex shader with attributes needs a prolog, which
//! runs first and jumps to it. A fragment shader jumps to an epilog, which exports its outputs.

mod epilog;
mod launch;
mod plan;
pub(crate) mod primitive;
mod prolog;
mod registers;
#[cfg(test)]
mod tests;

use ir_core::dispatch::Format;
use ir_core::{Pipeline, PortGroup, StageInterface};
use serde::{Deserialize, Serialize};

pub(crate) use epilog::null_export;
pub use epilog::{ColorExport, ColorTarget, Epilog, ExportFormat};
pub use launch::{
    AttributeRegisters, FragmentLaunch, GraphicsLaunch, Parameter, PixelInputs, StageLaunch,
    UserData, VertexLaunch,
};
pub(crate) use plan::{Plan, pixel_input, weights};

pub use prolog::VertexInput;
pub use registers::Registers;

use self::registers::Usage;
use crate::finish::{self, Settings, Statistics};
use crate::isa::{Inst, Isa};

/// A prolog or an epilog. The wave needs as many registers as the largest of its parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// A shared object whose entry point is the part's first instruction.
    #[serde(skip)]
    pub elf: Vec<u8>,
    /// Its size and registers.
    pub statistics: Statistics,
}

/// Why a prolog or an epilog cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    /// The shader reads a location that has no format.
    #[error("the shader reads attribute {0}, which is not described")]
    MissingAttribute(u8),
    /// The hardware cannot fetch a format.
    #[error("a vertex attribute cannot have the format {0}")]
    Format(Format),
    /// The fragment shader would read 0 for every primitive.
    #[error(
        "the fragment shader reads PrimitiveId, so the vertex shader needs the option `primitive_id`"
    )]
    MissingPrimitiveId,
    /// A fault in the compiler.
    #[error(transparent)]
    Internal(#[from] finish::Error),
}

impl Part {
    fn new(
        isa: Isa,
        name: &str,
        code: Vec<Inst>,
        follows_other_code: bool,
    ) -> Result<Self, LinkError> {
        let settings = Settings {
            follows_other_code,
            validate: true,
            ..Settings::default()
        };
        let code = finish::finish(isa, code, &settings, &mut Pipeline::default())?;
        Ok(Self {
            elf: finish::graphics_object(&code, name),
            statistics: code.statistics,
        })
    }
}

/// The pipeline state that a shader's prolog, epilog and registers depend on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PipelineState {
    /// For a vertex shader.
    pub vertex_inputs: Vec<VertexInput>,
    /// For a fragment shader.
    pub color_targets: Vec<ColorTarget>,
    /// For a fragment shader: the [`VertexLaunch::parameters`] of the stage before. If there are
    /// none, that stage is taken to give just the ones that are read, in order.
    pub parameters: Option<Vec<Parameter>>,
    /// For a fragment shader with a second source: no blend factor reads it, so it is not exported.
    #[serde(default)]
    pub ignores_second_source: bool,
}

impl PipelineState {
    /// Gives every attribute and colour output four 32-bit channels of its own type.
    pub fn full_width(ports: &StageInterface) -> Self {
        let input = |group: &PortGroup| VertexInput {
            location: group.location,
            format: Format::full_width(group.numeric),
            per_instance: false,
        };
        let target = |group: &PortGroup| ColorTarget {
            location: group.location,
            format: Format::full_width(group.numeric),
            half_precision: false,
        };
        Self {
            vertex_inputs: PortGroup::numbered(&ports.inputs).map(input).collect(),
            color_targets: PortGroup::numbered(&ports.outputs).map(target).collect(),
            ..Self::default()
        }
    }
}

/// What a shader needs to run with some [`PipelineState`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linked {
    /// Where a vertex shader with attributes starts.
    pub prolog: Option<Part>,
    /// Where a fragment shader ends.
    pub epilog: Option<Epilog>,
    /// The hardware registers to set.
    pub registers: Registers,
}

impl GraphicsLaunch {
    /// Makes the prolog or the epilog, and works out the hardware's registers.
    pub fn link(&self, state: &PipelineState) -> Result<Linked, LinkError> {
        let usage = |part: Option<&Part>| {
            let other = part.map_or(Statistics::default(), |part| part.statistics);
            Usage {
                vgprs: self.vgprs.max(other.used_vgprs),
                sgprs: self.sgprs.max(other.used_sgprs),
            }
        };
        Ok(match &self.stage {
            StageLaunch::Vertex(vertex) => {
                let prolog = (!vertex.attributes.is_empty())
                    .then(|| prolog::prolog(self, vertex, &state.vertex_inputs))
                    .transpose()?;
                Linked {
                    registers: registers::vertex(self, vertex, usage(prolog.as_ref())),
                    prolog,
                    epilog: None,
                }
            }
            StageLaunch::Fragment(fragment) => {
                let epilog = epilog::epilog(self, fragment, state)?;
                let registers = registers::fragment(
                    self,
                    fragment,
                    &epilog,
                    state.parameters.as_deref(),
                    usage(Some(&epilog.part)),
                )?;
                Linked {
                    prolog: None,
                    epilog: Some(epilog),
                    registers,
                }
            }
        })
    }
}
