//! The CPU.

use backend_cpu::{Kernel, Options};
use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Trace};

use super::{Compiled, Figures, Module, Ran, Settings, figures};
use crate::error::{Error, Result};

pub(super) fn compile(
    module: &Module,
    settings: &Settings,
    trace: Option<&mut Trace>,
) -> Result<Box<dyn Compiled>> {
    let options = Options {
        spirv: module.options.clone(),
        validate: settings.validate,
        force_spill: settings.force_spill,
    };
    let kernel = backend_cpu::compile_traced(&module.spirv, &options, trace);
    Ok(Box::new(kernel.map_err(Error::target)?))
}

impl Compiled for Kernel {
    fn interface(&self) -> &Interface {
        self.interface()
    }

    fn statistics(&self) -> Figures {
        figures(&self.statistics())
    }

    fn listing(&self) -> String {
        self.listing()
    }

    fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        vec![("bin", self.code().to_vec())]
    }

    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran> {
        self.dispatch(dispatch).map_err(Error::target)?;
        Ok(Ran::default())
    }
}
