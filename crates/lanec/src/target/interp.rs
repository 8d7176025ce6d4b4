//! The IR interpreter.

use ir_core::dispatch::Dispatch;
use ir_core::{Interface, Pipeline, Shader, Trace, Tuning};
use serde_json::{Value, json};
use sim::interp::{Event, Finding};

use super::{Compiled, Figures, Module, Ran, Settings, figures};
use crate::error::{Error, Result};
use crate::place::Sources;

struct Interpreted {
    shader: Shader,
    check: bool,
}

pub(super) fn compile(
    module: &Module,
    settings: &Settings,
    trace: Option<&mut Trace>,
) -> Result<Box<dyn Compiled>> {
    let Settings {
        validate, check, ..
    } = *settings;
    let mut pipeline = Pipeline { validate, trace };
    let shader = pipeline.time("spirv-in", || module.translate(settings.subgroup_size()));
    let mut shader = shader.map_err(Error::target)?;
    let checked = pipeline.check("spirv-in", &shader.function);
    checked.map_err(Error::target)?;
    if settings.optimize {
        ir_core::optimize(&mut shader.function, &Tuning::GENERIC, &mut pipeline)
            .map_err(Error::target)?;
    }
    Ok(Box::new(Interpreted { shader, check }))
}

impl Compiled for Interpreted {
    fn interface(&self) -> &Interface {
        &self.shader.interface
    }

    fn statistics(&self) -> Figures {
        figures(&json!({
            "instructions": self.shader.function.values().len(),
            "wave_size": self.shader.function.env.subgroup_size,
        }))
    }

    fn listing(&self) -> String {
        self.shader.function.to_string()
    }

    fn run(&self, dispatch: &mut Dispatch) -> Result<Ran> {
        let options = sim::interp::Options {
            check: self.check,
            ..sim::interp::Options::default()
        };
        let outcome = sim::interp::run(&self.shader, dispatch, &options).map_err(Error::target)?;
        let mut ran = Ran {
            figures: figures(&json!({ "executed_instructions": outcome.instructions })),
            printed: outcome.printed,
            faults: Vec::new(),
        };
        if self.check {
            let (sources, findings) = (Sources::new(&self.shader.debug), outcome.findings.iter());
            ran.faults
                .extend(findings.clone().map(|finding| as_text(finding, &sources)));
            let findings = findings
                .map(|finding| as_json(finding, &self.shader))
                .collect();
            ran.figures.insert("findings".into(), findings);
        }
        Ok(ran)
    }
}

fn as_text(finding: &Finding, sources: &Sources) -> String {
    let event = |event: &Event| {
        let line = sources
            .place(event.loc)
            .map(|place| format!("\n      {}", sources.quote(place)));
        format!(
            "\n  {} {}{}",
            event.invocation,
            event.action,
            line.unwrap_or_default()
        )
    };
    let events: String = finding.events.iter().map(event).collect();
    match finding.count {
        1 => format!("{}:{events}", finding.fault.name()),
        count => format!(
            "{}, {count} times, first when:{events}",
            finding.fault.name()
        ),
    }
}

fn as_json(finding: &Finding, shader: &Shader) -> Value {
    let event = |event: &Event| {
        let place = shader.debug.locate(event.loc);
        json!({
            "invocation": event.invocation.to_string(),
            "action": event.action,
            "file": place.map(|(file, _)| &file.name),
            "line": place.map(|(_, position)| position.line),
        })
    };
    json!({
        "fault": finding.fault.name(),
        "count": finding.count,
        "events": finding.events.iter().map(event).collect::<Value>(),
    })
}
