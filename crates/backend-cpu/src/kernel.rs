//! A compiled shader.

use std::fmt;
use std::sync::atomic::AtomicBool;

use ir_core::dispatch::Dispatch;
use ir_core::{DebugInfo, Interface, Pipeline, Shader};
use serde::{Deserialize, Serialize};

use crate::program::{Program, Style};
use crate::variants::Variants;
use crate::{Error, LANES, Line, Options, RunError, runtime, x86};

/// The size of a kernel's code and storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// Machine instructions, rare paths included.
    pub instructions: u32,
    /// Their size.
    pub code_bytes: u32,
    /// Instructions that save a register for lack of room, or across a barrier.
    pub spills: u32,
    /// Private arrays and spills, for each lane.
    pub scratch_bytes: u32,
    /// Shared memory, for each workgroup.
    pub lds_bytes: u32,
    /// Invocations in a subgroup.
    pub wave_size: u32,
}

/// A shader that is ready to run. Any number of threads may dispatch it at once.
pub struct Kernel {
    pub(crate) interface: Interface,
    debug: DebugInfo,
    /// The code that suits every dispatch.
    pub(crate) program: Program,
    pub(crate) variants: Option<Variants>,
}

impl Kernel {
    pub(crate) fn new(
        shader: Shader,
        options: &Options,
        pipeline: &mut Pipeline,
    ) -> Result<Self, Error> {
        let Shader {
            interface,
            function,
            debug,
        } = shader;
        let style = if options.force_spill {
            Style::Stressed
        } else {
            Style::Usual
        };
        Ok(Self {
            variants: Variants::new(&function, options),
            program: Program::compile(function, &interface, style, pipeline)?,
            interface,
            debug,
        })
    }

    /// Runs every workgroup, on this thread and, unless that is quickly done, on rayon's.
    ///
    /// The dispatch's [`deadline`](Dispatch::deadline) stops a shader that does not end. The first
    /// large dispatch with images of a new format, size or sampler compiles the shader for them.
    pub fn dispatch(&self, dispatch: &mut Dispatch) -> Result<(), RunError> {
        self.dispatch_cancellable(dispatch, &AtomicBool::new(false))
    }

    /// As [`Kernel::dispatch`], but stops soon after another thread sets `cancel`.
    pub fn dispatch_cancellable(
        &self,
        dispatch: &mut Dispatch,
        cancel: &AtomicBool,
    ) -> Result<(), RunError> {
        runtime::run(self, dispatch, cancel)
    }

    /// What the shader needs bound.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// The size of the code and its storage.
    pub fn statistics(&self) -> Statistics {
        let generated = &self.program.generated;
        Statistics {
            instructions: generated.instructions,
            code_bytes: generated.code.len() as u32,
            spills: generated.spills,
            scratch_bytes: generated.frames.stride / LANES as u32,
            lds_bytes: generated.layout.shared.bytes,
            wave_size: LANES as u32,
        }
    }

    /// The machine code.
    pub fn code(&self) -> &[u8] {
        &self.program.generated.code
    }

    /// The machine code as text.
    pub fn listing(&self) -> String {
        x86::listing(&self.program.generated)
    }

    /// Each instruction, with its place in the source that [`Kernel::debug_info`] describes.
    pub fn lines(&self) -> Vec<Line> {
        x86::lines(&self.program.generated)
    }

    /// What the shader says about its source.
    pub fn debug_info(&self) -> &DebugInfo {
        &self.debug
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Kernel");
        fields
            .field("interface", &self.interface)
            .finish_non_exhaustive()
    }
}
