//! Runs and times a job on lavapipe.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ash::vk;
use ir_core::dispatch::Dispatch;
use lanec::job::{Job, Loaded};
use serde_json::{Value, json};

use crate::clock::{Clock, median, minimum, round};
use crate::dispatch::Dispatcher;
use crate::pipeline::Shader;
use crate::reflect::Module;
use crate::source::Source;
use crate::vulkan::Device;
use crate::worker::Task;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Job files, or SPIR-V files (which are only compiled)
    #[arg(required = true)]
    pub(crate) jobs: Vec<PathBuf>,
    /// Write each buffer to DIR/<job>/<buffer>.bin
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Dispatches to time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Compiles to time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    compiles: u32,
    /// The driver's worker threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) threads: Option<u32>,
}

/// An empty compute shader.
#[rustfmt::skip]
const EMPTY: [u32; 35] = [
    0x0723_0203, 0x1_0000, 0, 5, 0,
    0x2_0011, 1,                            // OpCapability Shader
    0x3_000e, 0, 1,                         // OpMemoryModel Logical GLSL450
    0x5_000f, 5, 1, 0x6e69_616d, 0,         // OpEntryPoint GLCompute %1 "main"
    0x6_0010, 1, 17, 1, 1, 1,               // OpExecutionMode %1 LocalSize 1 1 1
    0x2_0013, 2,                            // %2 = OpTypeVoid
    0x3_0021, 3, 2,                         // %3 = OpTypeFunction %2
    0x5_0036, 2, 1, 0, 3,                   // %1 = OpFunction %2 None %3
    0x2_00f8, 4, 0x1_00fd, 0x1_0038,        // %4 = OpLabel; OpReturn; OpFunctionEnd
];

/// Runs an empty shader, so that the first job does not pay for starting the driver's JIT.
pub(crate) fn warm_up(device: &Device) -> Result<()> {
    let (source, job) = (
        Source::from(Module::parse(EMPTY.to_vec())?),
        Dispatch::default(),
    );
    let shader = Shader::new(device, &source, source.module.entry(None, None)?, None)?;
    let pipeline = shader.compile(vk::PipelineCreateFlags::empty())?;
    Dispatcher::new(device, &shader, &job)?.dispatch(pipeline.handle, [1; 3])?;
    Ok(())
}

pub(crate) fn run(device: &Device, args: &Args, task: &Task) -> Result<Value> {
    let source = Source::load(&task.path)?;
    let entry = source
        .module
        .entry(source.entry.as_deref(), Some("compute"))?;
    let shader = Shader::new(device, &source, entry, source.subgroup_size())?;
    let mut loaded = source.job.as_ref().map(Job::load).transpose()?;
    let names = loaded.as_ref().map(Loaded::names).unwrap_or_default();
    // A bare shader stands for a job of no workgroups.
    let job = loaded
        .as_mut()
        .map(Loaded::dispatch)
        .transpose()?
        .unwrap_or_default();
    let mut dispatcher = Dispatcher::new(device, &shader, &job)?;

    // A driver may leave the JIT to the first dispatch. One of no workgroups sets it off without
    // running the shader, and a second one shows what a dispatch costs anyway.
    let mut compiles = vec![];
    let pipeline = loop {
        let (pipeline, create_ms) =
            Clock::ProcessCpu.time(|| shader.compile(vk::PipelineCreateFlags::empty()));
        let pipeline = pipeline?;
        let first = dispatcher.dispatch(pipeline.handle, [0; 3])?;
        let steady = dispatcher.dispatch(pipeline.handle, [0; 3])?;
        compiles.push(create_ms + (first.cpu_ms - steady.cpu_ms).max(0.0));
        if compiles.len() == args.compiles as usize {
            break pipeline;
        }
    };

    let (mut wall, mut cpu) = (vec![], vec![]);
    for _ in 0..args.repeat {
        dispatcher.restore();
        let timing = dispatcher.dispatch(pipeline.handle, job.groups)?;
        wall.push(timing.wall_ms);
        cpu.push(timing.cpu_ms);
    }

    if let Some(out) = &args.out {
        save(
            names.iter().zip(dispatcher.contents()),
            &out.join(&task.name),
        )?;
    }

    Ok(json!({
        "status": "pass",
        "compile_ms": minimum(&compiles),
        "run_ms": { "min": minimum(&wall), "median": median(&wall), "first": round(wall[0]) },
        "run_cpu_ms": minimum(&cpu),
        "device": device.name,
    }))
}

fn save<'a>(buffers: impl Iterator<Item = (&'a String, &'a [u8])>, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (name, contents) in buffers {
        ensure!(
            !name.contains(std::path::is_separator),
            "the buffer name {name} is no file name"
        );
        std::fs::write(folder.join(format!("{name}.bin")), contents)?;
    }
    Ok(())
}
