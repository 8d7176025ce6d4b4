//! Compiles SPIR-V to SIMD code, and runs it on this machine's cores.
//!
//! [`compile`] gives a [`Kernel`], which any number of threads may then dispatch on borrowed
//! buffers. Eight invocations run at once, one in each lane of an AVX2 register. No shader can
//! reach memory outside its buffers and its own storage.
//!
//! ```
//! use backend_cpu::{Dispatch, Options};
//!
//! # if backend_cpu::check_host().is_err() { return Ok(()); }
//! // Each workgroup of this shader fills a block of 1024 keys, and sorts it.
//! let kernel = backend_cpu::compile(include_bytes!("../timed/sort.spv"), &Options::default())?;
//! let mut bytes = vec![0_u8; 4 * 1024];
//! kernel.dispatch(&mut Dispatch::new([1, 1, 1]).bind(0, 0, &mut bytes[..]))?;
//!
//! let keys: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
//! assert!(keys.is_sorted() && keys[0] < keys[1023]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod analysis;
mod error;
mod images;
mod kernel;
mod layout;
mod math;
mod program;
mod request;
mod runtime;
mod unrolling;
mod variants;
mod x86;

pub use error::{Error, RunError};
pub use ir_core::dispatch::{self, Dispatch};
use ir_core::{Pipeline, Shader, Trace};
pub use kernel::{Kernel, Statistics};
use rayon::prelude::*;
pub use spirv_in::{SpecKey, SpecValue};
pub use x86::Line;

/// The invocations in a subgroup.
pub const LANES: usize = 8;

/// A word for each lane.
type Lanes = [u32; LANES];

const LANE_IDS: Lanes = [0, 1, 2, 3, 4, 5, 6, 7];

/// How to compile.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The entry point and specialization. The subgroup size is always [`LANES`].
    pub spirv: spirv_in::Options,
    /// Verifies the IR after each pass, and checks the register allocation.
    pub validate: bool,
    /// For testing: uses the fewest registers, pairs subgroups wherever that is possible, and
    /// compiles for the images of even the smallest dispatch.
    pub force_spill: bool,
}

impl Options {
    /// Sets a specialization constant, by id or by name.
    pub fn specialize(mut self, key: impl Into<SpecKey>, value: impl Into<SpecValue>) -> Self {
        self.spirv = self.spirv.specialize(key, value);
        self
    }
}

/// Fails unless this processor can run what [`compile`] makes.
pub fn check_host() -> Result<(), Error> {
    x86::check_host()
}

/// Compiles one entry point of a SPIR-V module.
pub fn compile(spirv: &[u8], options: &Options) -> Result<Kernel, Error> {
    compile_traced(spirv, options, None)
}

/// Compiles many modules on rayon's threads. The results are in the order of the inputs.
pub fn compile_batch<S: AsRef<[u8]> + Sync>(
    modules: &[S],
    options: &Options,
) -> Vec<Result<Kernel, Error>> {
    let each = modules.par_iter();
    each.map(|spirv| compile(spirv.as_ref(), options)).collect()
}

/// As [`compile`], and records each pass.
pub fn compile_traced(
    spirv: &[u8],
    options: &Options,
    trace: Option<&mut Trace>,
) -> Result<Kernel, Error> {
    check_host()?;
    let validate = options.validate;
    let mut pipeline = Pipeline { validate, trace };
    let reading = spirv_in::Options {
        subgroup_size: LANES as u32,
        ..options.spirv.clone()
    };
    let shader = pipeline.time("spirv-in", || spirv_in::translate(spirv, &reading))?;
    pipeline.check("spirv-in", &shader.function)?;
    Kernel::new(shader, options, &mut pipeline)
}

/// Compiles a shader that is already IR, with subgroups of [`LANES`]. The IR is verified first.
pub fn compile_ir(shader: Shader, options: &Options) -> Result<Kernel, Error> {
    check_host()?;
    Pipeline::new(true).check("input", &shader.function)?;
    match shader.function.env.subgroup_size {
        size if size as usize == LANES => {
            Kernel::new(shader, options, &mut Pipeline::new(options.validate))
        }
        size => Err(Error::Unsupported(format!("subgroups of {size}"))),
    }
}
