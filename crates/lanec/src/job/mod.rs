//! Job files: one dispatch of one shader, described in JSON. `docs/jobs.md` gives the format.

mod bind;
mod contents;
mod expect;
mod flags;
mod format;
mod images;
mod memory;
mod run;
mod unique;

use std::path::{Path, PathBuf};

use ir_core::dispatch::Dispatch;
use spirv_in::{SpecKey, SpecValue};

use crate::element::Literal;
use crate::error::{Error, Result, invalid_job};
use crate::source::Choices;
use crate::target::Module;
use crate::{files, source};
pub(crate) use flags::{Flags, named};
use format::{JobFile, Versioned};
pub(crate) use memory::Memory;
pub use run::{Finished, RunOptions, Verdict};

/// The newest version of the format. Every earlier one stays readable.
const VERSION: u64 = 1;

/// A job whose text has been read, but none of the files that it names.
#[derive(Debug)]
pub struct Job {
    file: JobFile,
    choices: Choices,
    /// Its shader, if that has been read already.
    module: Option<Module>,
    /// What its paths are relative to.
    directory: PathBuf,
    /// The file that it was read from.
    origin: Option<PathBuf>,
}

/// A job's buffers and images, as they are before it runs.
pub struct Loaded<'a> {
    job: &'a Job,
    memory: Vec<Memory>,
}

impl Loaded<'_> {
    /// Their names, in the order of [`Dispatch::buffers`].
    pub fn names(&self) -> Vec<String> {
        self.memory
            .iter()
            .map(|memory| memory.name.clone())
            .collect()
    }

    pub fn dispatch(&mut self) -> Result<Dispatch<'_>> {
        self.job.dispatch(&mut self.memory)
    }
}

impl Job {
    pub fn open(path: &Path) -> Result<Self> {
        let directory = path.parent().unwrap_or(Path::new(""));
        let job = Self::parse(&files::read_text(path)?, directory)?;
        let origin = Some(path.to_owned());
        Ok(Self { origin, ..job })
    }

    /// Reads a job whose paths are relative to `directory`.
    pub fn parse(text: &str, directory: &Path) -> Result<Self> {
        let invalid = |error| invalid_job!("{error}");
        let Versioned { version } = serde_json::from_str(text).map_err(invalid)?;
        if let Some(version) = version.filter(|version| !(1..=VERSION).contains(version)) {
            return Err(invalid_job!(
                "it has version {version}, and this lanec reads versions up to {VERSION}"
            ));
        }
        let file = serde_json::from_str(text).map_err(invalid)?;
        Ok(Self::new(file, directory))
    }

    fn new(file: JobFile, directory: &Path) -> Self {
        let define = |(name, value)| format!("{name}={value}");
        let choices = Choices {
            entry: file.entry.clone(),
            constants: file.spec.iter().map(specialization).collect(),
            defines: file.defines.iter().map(define).collect(),
            includes: file
                .includes
                .iter()
                .map(|path| directory.join(path))
                .collect(),
            stage: Some(file.stage()),
            ..Choices::default()
        };
        Self {
            file,
            choices,
            module: None,
            directory: directory.to_owned(),
            origin: None,
        }
    }

    /// The subgroup size that its result depends on, if any.
    pub fn subgroup_size(&self) -> Option<u32> {
        self.file.subgroup_size
    }

    /// Reads its shader.
    pub fn module(&self) -> Result<Module> {
        let load = || source::load(&self.path(&self.file.shader), &self.choices);
        self.module.clone().map_or_else(load, Ok)
    }

    /// Reads its memory, for something other than lanec's targets to run.
    pub fn load(&self) -> Result<Loaded<'_>> {
        let memory = self.load_memory()?;
        Ok(Loaded { job: self, memory })
    }

    /// The name of the buffer or image that has this name, or is bound at `N` or `SET.N`.
    pub(crate) fn memory_name(&self, key: &str) -> Result<&str> {
        let names = || self.file.buffers.keys().chain(self.file.images.keys());
        let bound = || {
            let mut bindings = self.file.bindings.iter();
            let entry = bindings.find(|b| Some((b.set, b.binding)) == flags::numbered(key))?;
            entry.buffer.as_ref().or(entry.image.as_ref())
        };
        let found = names().find(|name| *name == key).or_else(bound);
        found.map(String::as_str).ok_or_else(|| {
            let names = names().cloned().collect::<Vec<_>>().join(", ");
            Error::target(format!(
                "there is no buffer or image {key:?}, only: {names}"
            ))
        })
    }

    /// Overrides what it chooses of its shader.
    pub(crate) fn choose(mut self, choices: &Choices) -> Self {
        self.choices = self.choices.then(choices);
        self
    }

    fn path(&self, path: &Path) -> PathBuf {
        self.directory.join(path)
    }

    /// Every file that it reads.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let named = self.file.paths().map(|path| self.path(path));
        named.chain(self.origin.clone()).collect()
    }
}

/// An unsigned integer under an id is raw bits. Anything else has the constant's own type.
fn specialization((key, value): (&String, &Literal)) -> (SpecKey, SpecValue) {
    let key = SpecKey::from(key.as_str());
    let value = match (&key, value) {
        (SpecKey::Id(_), Literal::Number(number)) if let Some(bits) = number.as_u64() => {
            SpecValue::Bits(bits)
        }
        _ => SpecValue::Literal(value.to_string()),
    };
    (key, value)
}
