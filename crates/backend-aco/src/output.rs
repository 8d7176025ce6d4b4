//! What compiling a shader gives.

use std::fmt;

use ir_core::{DebugInfo, Interface, Position, Shader, SourceLoc};
use serde::{Deserialize, Serialize};

use crate::arguments::ArgumentLayout;
use crate::finish::{self, Code, Kernel};
use crate::graphics::GraphicsLaunch;
use crate::isa::{Op, Target, Wave, Workgroup};

/// A compiled shader.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compiled {
    /// The ELF file. For a compute shader it is an AMDHSA code object, version 5.
    pub code_object: Vec<u8>,
    /// The shader's bindings and push constants.
    pub interface: Interface,
    /// How to launch it.
    pub launch: Launch,
    /// Its size and cost.
    pub statistics: Statistics,
    #[serde(skip)]
    pub(crate) source: Option<(Code, DebugInfo)>,
}

/// What a runtime needs to know besides the code object.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The chip.
    pub target: Target,
    /// The lanes in a wave.
    pub wave: Wave,
    /// The kernel's name in the code object.
    pub kernel: String,
    /// Invocations in a workgroup, on each axis. The kernel must be launched with exactly these.
    pub workgroup_size: [u32; 3],
    /// The kernel's one argument.
    pub arguments: ArgumentLayout,
    /// How to start a vertex or fragment shader, which is no kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graphics: Option<GraphicsLaunch>,
}

/// The size and cost of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Statistics {
    /// With waits, delays and no-ops. A dual-issue pair counts once.
    pub instructions: u32,
    /// Without padding and constant tables.
    pub code_bytes: u32,
    /// Vector registers as allocated, so rounded up.
    pub vgprs: u32,
    /// Scalar registers as allocated. From gfx10 that is always 128.
    pub sgprs: u32,
    /// The vector registers that the code names.
    pub used_vgprs: u32,
    /// The scalar registers that the code names, with VCC.
    pub used_sgprs: u32,
    /// Spilled registers of both kinds.
    pub spills: u32,
    /// Scratch memory for each lane.
    pub scratch_bytes: u32,
    /// Shared memory for each workgroup.
    pub lds_bytes: u32,
    /// How many waves a SIMD holds.
    pub waves: u32,
    /// The lanes in a wave.
    pub wave_size: u32,
}

impl Statistics {
    fn new(code: &Code, kernel: &Kernel) -> Self {
        let finished = code.statistics;
        Self {
            instructions: finished.instructions,
            code_bytes: finished.code_bytes,
            vgprs: finished.vgprs,
            sgprs: finished.sgprs,
            used_vgprs: finished.used_vgprs,
            used_sgprs: finished.used_sgprs,
            spills: kernel.spilled_sgprs + kernel.spilled_vgprs,
            scratch_bytes: kernel.scratch_bytes,
            lds_bytes: code.workgroup.lds_bytes,
            waves: finished.waves,
            wave_size: code.isa.wave.lanes(),
        }
    }
}

/// An instruction or a label of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// In bytes, from the start of the code.
    pub offset: u32,
    /// In the syntax of LLVM's assembler.
    pub text: String,
    /// Its encoding. A label has none.
    pub dwords: Vec<u32>,
    /// Where in the source it comes from, if the shader says.
    pub position: Option<Position>,
}

/// Machine code as text. Printed, it names the source line above each run of instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// The instructions and labels.
    pub lines: Vec<Line>,
    /// The names of the files that positions refer to.
    pub files: Vec<String>,
}

impl Compiled {
    pub(crate) fn new(
        shader: Shader,
        code: Code,
        kernel: Kernel,
        arguments: ArgumentLayout,
        graphics: Option<GraphicsLaunch>,
    ) -> Self {
        let code_object = match graphics {
            Some(_) => finish::graphics_object(&code, &kernel.name),
            None => finish::code_object(&code, &kernel),
        };
        let statistics = Statistics::new(&code, &kernel);
        let launch = Launch {
            target: code.isa.target,
            wave: code.isa.wave,
            kernel: kernel.name,
            workgroup_size: kernel.workgroup_size,
            arguments,
            graphics: graphics.map(|launch| GraphicsLaunch {
                vgprs: statistics.used_vgprs,
                sgprs: statistics.used_sgprs,
                ..launch
            }),
        };
        Self {
            code_object,
            interface: shader.interface,
            launch,
            statistics,
            source: Some((code, shader.debug)),
        }
    }

    /// What a workgroup asks of a compute unit. Like the listing, it is not serialized.
    pub fn workgroup(&self) -> Option<Workgroup> {
        self.code().map(|code| code.workgroup)
    }

    /// The finished instructions. They are not serialized, so a deserialized shader has none.
    pub fn code(&self) -> Option<&Code> {
        self.source.as_ref().map(|(code, _)| code)
    }

    /// Disassembles the code. The listing of a deserialized shader is empty.
    pub fn listing(&self) -> Listing {
        let Some((code, debug)) = &self.source else {
            return Listing::default();
        };
        let lines = code.lines().map(|line| Line {
            offset: line.offset,
            text: code.isa.display(line.inst).to_string(),
            dwords: line.dwords.to_vec(),
            position: debug
                .positions
                .get(SourceLoc::new(line.inst.origin as usize))
                .copied()
                .filter(|_| line.inst.op != Op::label),
        });
        Listing {
            lines: lines.collect(),
            files: debug.files.iter().map(|file| file.name.clone()).collect(),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut shown = None;
        for line in &self.lines {
            if let Some(Position { file, line, .. }) = line.position
                && shown.replace((file, line)) != Some((file, line))
                && let Some(name) = self.files.get(file as usize)
            {
                writeln!(f, "    ; {}:{line}", name.escape_debug())?;
            }
            writeln!(
                f,
                "{}{}",
                if line.dwords.is_empty() { "" } else { "    " },
                line.text
            )?;
        }
        Ok(())
    }
}
