//! Apple's G13G and its simulator.

use backend_agx::{ColorTarget, VertexAttribute};
use ir_core::dispatch::{Dispatch, Format};
use ir_core::{Interface, PortGroup, Trace};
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
        let ports = &self.launch.interface.ports;
        let attribute = |group: &PortGroup| VertexAttribute {
            location: group.location,
            format: Format::full_width(group.numeric),
            stride: Format::full_width(group.numeric).bytes() as u32,
            per_instance: false,
        };
        let target = |group: &PortGroup| ColorTarget {
            kind: group.kind,
            location: group.location,
            format: Format::full_width(group.numeric),
        };
        let attributes: Vec<_> = PortGroup::numbered(&ports.inputs).map(attribute).collect();
        let targets: Vec<_> = PortGroup::numbered(&ports.outputs).map(target).collect();
        let parts = [
            ("bin", Some(self.main.code.clone())),
            (
                "preamble.bin",
                self.preamble.as_ref().map(|preamble| preamble.code.clone()),
            ),
            (
                "prolog.bin",
                self.vertex_prolog(&attributes)
                    .ok()
                    .filter(|code| !code.is_empty()),
            ),
            ("epilog.bin", self.fragment_epilog(&targets, 1).ok()),
        ];
        parts
            .into_iter()
            .filter_map(|(extension, code)| Some((extension, code?)))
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
