//! `lanec explain`

use std::path::PathBuf;

use super::Stop;
use super::options::OneShader;
use super::report::{self, measurements};
use crate::error::{Error, Result};
use crate::explain::{Explanation, Inspected};
use crate::outputs::Outputs;
use crate::target::{Settings, Target};
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Write one page with source and code side by side, and print no code
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print only the conclusions, and no code
    #[arg(short, long)]
    brief: bool,
    #[command(flatten)]
    shader: OneShader,
}

impl Args {
    pub(super) fn execute(self) -> Result<bool, Stop> {
        let settings = self.shader.settings()?;
        if settings.target == Target::Interp {
            return Err(Stop::Usage("interp has no machine code to explain".into()));
        }
        report::show(&self.shader.path, self.explain(settings))
    }

    fn explain(&self, settings: Settings) -> Result<String> {
        let opened = self.shader.open(settings)?;
        let inspected = Inspected::new(&opened.module, opened.settings)?;
        let name = self.shader.path.file_name().unwrap_or_default();
        let name = terminal::name(&name.to_string_lossy());
        let summary = measurements(&inspected.code.statistics());
        let explanation = Explanation::new(&inspected, &name, summary);
        if let Some(path) = &self.html {
            let (mut page, mut outputs) = (String::new(), Outputs::new(&opened.inputs));
            explanation.write_html(&mut page).map_err(Error::target)?;
            outputs.add(path.clone(), page.as_bytes())?;
            outputs.commit()?;
        }
        let (mut text, with_code) = (String::new(), !self.brief && self.html.is_none());
        (explanation.write_text(&mut text, with_code)).map_err(Error::target)?;
        Ok(text)
    }
}
