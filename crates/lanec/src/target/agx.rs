//! Apple's G13G and its simulator.

use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Trace};
use sim::device::StepLimit;

use super::{Compiled, Figures, Module, Occupancy, Ran, Settings, figures};
use crate::error::{Error, Result};

pub(super) fn compile(
    module: &Module,
    settings: &Settings,
    trace: Option<&mut Trace>,
) -> Result<Box<dyn Compiled>> {
    let mut options = backend_agx::Options::new();
    options.spirv = module.options.clone();
    options.unchecked = settings.unchecked;
    options.validate = settings.validate;
    options.force_spill = settings.force_spill;
    let compiled = backend_agx::compile_traced(&module.spirv, &options, trace);
    Ok(Box::new(compiled.map_err(Error::target)?))
}

impl Compiled for backend_agx::Compiled {
    fn interface(&self) -> &Interface {
        &self.launch.interface
    }

    fn statistics(&self) -> Figures {
        figures(&self.statistics)
    }

    fn listing(&self) -> String {
        self.listing()
    }

    fn launch(&self) -> Figures {
        figures(&self.launch)
    }

    fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let programs = [
            ("bin", Some(&self.main)),
            ("preamble.bin", self.preamble.as_ref()),
        ];
        programs
            .into_iter()
            .filter_map(|(extension, program)| Some((extension, program?.code.clone())))
            .collect()
    }

    fn occupancy(&self) -> Option<Occupancy> {
        Some(Occupancy::agx(self.statistics.gprs))
    }

    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran> {
        let report = sim::agx::run(self, dispatch, StepLimit::default());
        Ok(report.map_err(Error::target)?.into())
    }
}
