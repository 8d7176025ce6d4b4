//! AMD's chips and their simulator.

use backend_aco::graphics::{Linked, PipelineState};
use backend_aco::isa::Isa;
use backend_aco::{Options, Wave};
use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Trace};
use sim::device::StepLimit;

use super::{Chip, Compiled, Figures, Module, Occupancy, Ran, Settings, figures};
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
    options.primitive_id = settings.primitive_id;
    options.validate = settings.validate;
    options.force_spill = settings.force_spill;
    let compiled = backend_aco::compile_traced(&module.spirv, &options, trace);
    Ok(Box::new(compiled.map_err(Error::target)?))
}

/// A graphics shader's other parts and its registers, for 32-bit attributes and attachments.
fn linked(compiled: &backend_aco::Compiled) -> Option<Linked> {
    let linked = compiled
        .launch
        .graphics
        .as_ref()?
        .link(&PipelineState::full_width(&compiled.interface.ports));
    Some(linked.expect("every attribute has a format that can be fetched"))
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
            .chain(linked(self).iter().flat_map(figures))
            .collect()
    }

    fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let Some(Linked { prolog, epilog, .. }) = linked(self) else {
            return vec![("hsaco", self.code_object.clone())];
        };
        let parts = [
            prolog.map(|part| ("prolog.elf", part.elf)),
            epilog.map(|epilog| ("epilog.elf", epilog.part.elf)),
        ];
        [("elf", self.code_object.clone())]
            .into_iter()
            .chain(parts.into_iter().flatten())
            .collect()
    }

    fn occupancy(&self) -> Option<Occupancy> {
        let isa = Isa::new(self.launch.target, self.launch.wave);
        let (vgprs, sgprs) = (self.statistics.used_vgprs, self.statistics.used_sgprs);
        Some(Occupancy::amd(isa, vgprs, sgprs, self.workgroup()?))
    }

    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran> {
        Ok(sim::amd::run(self, dispatch, StepLimit::default())
            .map_err(Error::target)?
            .into())
    }
}
