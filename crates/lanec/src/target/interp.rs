//! The IR interpreter.

use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Pipeline, Shader, Trace, Tuning};
use serde_json::json;

use super::{Compiled, Figures, Module, Ran, Settings, figures};
use crate::error::{Error, Result};

struct Interpreted(Shader);

pub(super) fn compile(
    module: &Module,
    settings: &Settings,
    trace: Option<&mut Trace>,
) -> Result<Box<dyn Compiled>> {
    let validate = settings.validate;
    let mut pipeline = Pipeline { validate, trace };
    let mut shader = read(module, settings.subgroup_size(), &mut pipeline)?;
    if settings.optimize {
        ir_core::optimize(&mut shader.function, &Tuning::GENERIC, &mut pipeline)
            .map_err(Error::target)?;
    }
    Ok(Box::new(Interpreted(shader)))
}

fn read(module: &Module, subgroup_size: u32, pipeline: &mut Pipeline) -> Result<Shader> {
    let options = spirv_in::Options {
        subgroup_size,
        ..module.options.clone()
    };
    let shader = pipeline.time("spirv-in", || spirv_in::translate(&module.spirv, &options));
    let shader = shader.map_err(Error::target)?;
    let checked = pipeline.check("spirv-in", &shader.function);
    checked.map_err(Error::target)?;
    Ok(shader)
}

impl Compiled for Interpreted {
    fn interface(&self) -> &Interface {
        &self.0.interface
    }

    fn statistics(&self) -> Figures {
        figures(&json!({
            "instructions": self.0.function.values().len(),
            "wave_size": self.0.function.env.subgroup_size,
        }))
    }

    fn listing(&self) -> String {
        self.0.function.to_string()
    }

    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran> {
        let options = sim::interp::Options::default();
        let outcome = sim::interp::run(&self.0, dispatch, &options).map_err(Error::target)?;
        Ok(Ran {
            figures: figures(&json!({ "executed_instructions": outcome.instructions })),
            printed: outcome.printed,
        })
    }
}
