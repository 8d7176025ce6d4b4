//! `lanec compile`

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::inputs::{self, Input, PIECES};
use super::options::{CodeOptions, ShaderOptions, target_parser};
use super::report::{Item, Printer, Status};
use super::{Stop, batch};
use crate::error::{Error, Result};
use crate::outputs::Outputs;
use crate::target::{Compiled, Figures, Settings, Target};
use crate::{files, source, timing};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Shaders, job files, and directories to search for shaders
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// What to compile for; `lanec targets` lists them
    #[arg(short, long, value_parser = target_parser(), ignore_case = true, hide_possible_values = true)]
    target: Target,
    /// Write each shader's code and launch description here
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the machine code [default: for one file without -o]
    #[arg(short = 'S', long)]
    listing: bool,
    #[command(flatten)]
    batch: batch::Options,
    #[command(flatten)]
    shader: ShaderOptions,
    #[command(flatten)]
    code: CodeOptions,
}

/// The contents of `NAME.json`.
#[derive(Serialize, Deserialize)]
struct LaunchFile {
    /// The version of this format. It also marks the file as one that lanec may replace.
    lanec_launch: u32,
    #[serde(flatten)]
    description: Figures,
}

impl Args {
    pub(super) fn execute(mut self) -> Result<bool, Stop> {
        let settings = self.code.settings(self.target)?;
        let inputs = inputs::find(&self.paths, "shaders", source::is_shader);
        let one_file = matches!(&self.paths[..], [path] if !path.is_dir());
        self.listing |= one_file && self.out.is_none() && !self.batch.json;
        let printer = Printer::new(self.target, self.batch.json, self.out.is_some());
        let threads = self.batch.workers(&inputs);
        let work = |input: &Input| self.compile(input, settings);
        Ok(batch::run(&inputs, threads, printer, work)?)
    }

    fn compile(&self, input: &Input, settings: Settings) -> Result<Item> {
        let opened = self.shader.open(&input.path, settings)?;
        let compile = || opened.settings.compile(&opened.module, None);
        let (code, time) = timing::fastest(self.batch.repeat.get(), compile)?;
        if let Some(directory) = &self.out {
            save(&*code, directory, &input.name, Outputs::new(&opened.inputs))?;
        }
        let mut item = Item::new(Status::Ok);
        item.figures = code.statistics();
        let time = timing::milliseconds(time);
        item.figures.insert("compile_ms".into(), time.into());
        match (self.listing, self.batch.json) {
            (true, true) => drop(item.figures.insert("listing".into(), code.listing().into())),
            (true, false) => item.text = code.listing(),
            (false, _) => {}
        }
        Ok(item)
    }
}

fn save(code: &dyn Compiled, directory: &Path, name: &str, mut outputs: Outputs) -> Result<()> {
    let path = |extension: &str| directory.join(format!("{name}.{extension}"));
    // A job is often named for its shader, and lies beside it.
    let is_ours = |text: String| serde_json::from_str::<LaunchFile>(&text).is_ok();
    let replaces = path("json").is_file();
    if replaces && !files::read_text(&path("json")).is_ok_and(is_ours) {
        let error = io::Error::other("it exists and is not a launch description");
        return Err(Error::Write(path("json"), error));
    }
    let launch = LaunchFile {
        lanec_launch: 1,
        description: code.launch(),
    };
    let launch = serde_json::to_string_pretty(&launch).map_err(Error::target)? + "\n";
    outputs.add(path("json"), launch.as_bytes())?;
    let files = code.files();
    for (extension, bytes) in &files {
        outputs.add(path(extension), bytes)?;
    }
    if replaces && let Some((main, _)) = files.first() {
        // A piece that only the earlier code had must not be loaded with this one.
        for piece in PIECES {
            let extension = format!("{piece}.{main}");
            let is_own_shader = path(&format!("{piece}.json")).exists();
            if !is_own_shader && files.iter().all(|(written, _)| *written != extension) {
                outputs.remove(path(&extension));
            }
        }
    }
    outputs.commit()
}
