//! AMD's chips and their simulator.

use backend_aco::{Options, Wave};
use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Trace};
use sim::device::StepLimit;

use super::{Chip, Compiled, Figures, Module, Ran, Settings, figures};
use crate::error::{Error, Result};

pub(super) fn compile(
    chip: Chip,
    module: &Module,
    settings: &Settings,
    trace: Option<&mut Trace>,
) -> Result<Box<dyn Compiled>> {
    let mut options = Options::new(chip);
    options.wave = Wave::try_from(settings.subgroup_size()).map_err(Error::target)?;
    options.spirv = module.options.clone();
    options.unchecked = settings.unchecked;
    options.validate = settings.validate;
    options.force_spill = settings.force_spill;
    let compiled = backend_aco::compile_traced(&module.spirv, &options, trace);
    Ok(Box::new(compiled.map_err(Error::target)?))
}

impl Compiled for backend_aco::Compiled {
    fn interface(&self) -> &Interface {
        &self.interface
    }

    fn statistics(&self) -> Figures {
        figures(&self.statistics)
    }

    fn listing(&self) -> String {
        self.listing().to_string()
    }

    fn launch(&self) -> Figures {
        figures(&self.interface)
            .into_iter()
            .chain(figures(&self.launch))
            .collect()
    }

    fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        vec![("hsaco", self.code_object.clone())]
    }

    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran> {
        Ok(sim::amd::run(self, dispatch, StepLimit::default())
            .map_err(Error::target)?
            .into())
    }
}
