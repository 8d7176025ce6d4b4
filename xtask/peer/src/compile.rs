//! Times a GPU driver's compiler on a shader and reports on the code.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ash::vk::PipelineCreateFlags as Flags;
use serde_json::{Value, json};
use spirv::ExecutionModel;

use crate::clock::{Clock, minimum};
use crate::driver::{Gpu, Mesa, Target};
use crate::listing::{self, Listing};
use crate::pipeline::Shader;
use crate::reflect::Module;
use crate::source::{Source, is_job};
use crate::vulkan::Device;
use crate::worker::{Supervisor, Task};
use crate::{report, statistics};

const AGX_LISTER: &str = "PEER_AGX_LISTER";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) gpu: Gpu,
    /// SPIR-V files, or job files (which bring their specialization)
    #[arg(required = true)]
    pub(crate) shaders: Vec<PathBuf>,
    /// Compiles to time
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Write the disassembly to DIR/<name>.s and the machine code to DIR/<name>.bin
    #[arg(long, value_name = "DIR")]
    asm: Option<PathBuf>,
}

/// Splits the task for a file into one for each entry point.
pub(crate) fn entry_points(task: Task) -> Vec<Task> {
    if is_job(&task.path) {
        return vec![Task {
            stage: Some("compute".into()),
            ..task
        }];
    }
    let entries = Module::load(&task.path)
        .map(|module| module.entries)
        .unwrap_or_default();
    if entries.is_empty() {
        return vec![task]; // The worker reports what is wrong with it.
    }
    let tasks = entries.iter().map(|entry| {
        let name = if entries.len() == 1 {
            task.name.clone()
        } else {
            format!("{}.{}.{}", task.name, entry.stage(), entry.name)
        };
        Task {
            name,
            path: task.path.clone(),
            entry: Some(entry.name.clone()),
            stage: Some(entry.stage()),
        }
    });
    tasks.collect()
}

pub(crate) fn supervise(mesa: &Mesa, args: &Args, tasks: &[Task]) -> Result<bool> {
    let mut measurer = Supervisor::new(args.gpu.command(mesa)?);
    if args.gpu.target != Target::G13g {
        return report::print_all(tasks, |task| measurer.ask(task));
    }
    // Honeykrisp prints listings for all of a process's compiles or for none, so they take a second worker.
    let mut command = args.gpu.command(mesa)?;
    let flags = std::env::var("AGX_MESA_DEBUG").unwrap_or_default();
    command
        .env("AGX_MESA_DEBUG", format!("shaders,{flags}"))
        .env(AGX_LISTER, "1");
    let mut lister = Supervisor::new(command);
    report::print_all(tasks, |task| {
        let figures = measurer.ask(task)?;
        Ok(if figures["status"] == "ok" {
            report::merge([figures, lister.ask(task)?])
        } else {
            figures
        })
    })
}

pub(crate) fn compile(device: &Device, args: &Args, task: &Task) -> Result<Value> {
    let shader = load(device, args, task)?;
    if std::env::var_os(AGX_LISTER).is_some() {
        list_agx(&shader, args, task)
    } else {
        measure(device, &shader, args, task)
    }
}

/// Takes the sizes from the listing, because the driver's own figure includes constants and padding.
fn list_agx(shader: &Shader, args: &Args, task: &Task) -> Result<Value> {
    let dump = listing::capture_stdout(|| shader.compile(Flags::empty()).map(drop))?;
    let programs = Listing::from_agx(&dump)?;
    ensure!(
        matches!(programs.len(), 1 | 2),
        "the driver listed {} programs",
        programs.len()
    );
    if let Some(folder) = &args.asm {
        for (program, suffix) in programs.iter().zip(["", ".preamble"]) {
            program.save(folder, &format!("{}{suffix}", task.name))?;
        }
    }
    let size = |index: usize| programs.get(index).map_or(0, |program| program.code.len());
    Ok(json!({ "code_bytes": size(0), "preamble_bytes": size(1) }))
}

fn measure(device: &Device, shader: &Shader, args: &Args, task: &Task) -> Result<Value> {
    // This compile goes first, so that the timed ones find the driver's code and heap warm.
    let folder = args
        .asm
        .as_ref()
        .filter(|_| args.gpu.target != Target::G13g);
    let keep_text = if folder.is_some() {
        Flags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR
    } else {
        Flags::empty()
    };
    let pipeline = shader.compile(Flags::CAPTURE_STATISTICS_KHR | keep_text)?;
    let (wave_size, raw) = device.statistics(&pipeline)?;
    let figures = statistics::figures(args.gpu.target, wave_size.into(), &raw)?;
    if let Some(folder) = folder {
        Listing::from_amd(&device.assembly(&pipeline)?)?.save(folder, &task.name)?;
    }
    drop(pipeline);

    let timed = |_| {
        let (pipeline, ms) = Clock::ThreadCpu.time(|| shader.compile(Flags::empty()));
        pipeline.map(|_| ms)
    };
    let times = (0..args.repeat).map(timed).collect::<Result<Vec<_>>>()?;
    Ok(report::merge([
        json!({ "status": "ok", "compile_ms": minimum(&times) }),
        figures,
        json!({ "device": device.name }),
    ]))
}

fn load<'a>(device: &'a Device, args: &Args, task: &Task) -> Result<Shader<'a>> {
    let source = Source::load(&task.path)?;
    let name = source.entry.as_deref().or(task.entry.as_deref());
    let entry = source.module.entry(name, task.stage.as_deref())?;
    let wave = args
        .gpu
        .wave
        .filter(|_| entry.model == ExecutionModel::GLCompute);
    Shader::new(device, &source, entry, source.subgroup_size().or(wave))
}
