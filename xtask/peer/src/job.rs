//! The part of a job file that binds plain buffers to a compute shader.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Default, Deserialize)]
pub(crate) struct Job {
    pub(crate) shader: PathBuf,
    pub(crate) entry: Option<String>,
    #[serde(default)]
    pub(crate) spec: BTreeMap<u32, u64>,
    pub(crate) groups: [u32; 3],
    #[serde(default)]
    push: String,
    pub(crate) subgroup_size: Option<u32>,
    #[serde(default)]
    pub(crate) buffers: BTreeMap<String, Buffer>,
    #[serde(default)]
    pub(crate) bindings: Vec<Binding>,
}

#[derive(Deserialize)]
pub(crate) struct Buffer {
    file: Option<PathBuf>,
    size: Option<usize>,
    values: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct Binding {
    pub(crate) set: u32,
    pub(crate) binding: u32,
    #[serde(default)]
    pub(crate) index: u32,
    pub(crate) buffer: String,
    #[serde(default)]
    pub(crate) offset: u64,
    pub(crate) size: Option<u64>,
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| path.display().to_string())
}

pub(crate) fn is_job(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "json")
}

impl Job {
    /// Reads a job and resolves its paths. A bare shader stands for a job of no workgroups.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        if !is_job(path) {
            return Ok(Self {
                shader: path.into(),
                ..Self::default()
            });
        }
        let mut job: Self = serde_json::from_slice(&read(path)?)?;
        let resolve = |file: &mut PathBuf| *file = path.with_file_name(&*file);
        resolve(&mut job.shader);
        for buffer in job.buffers.values_mut() {
            buffer.file.iter_mut().for_each(resolve);
        }
        Ok(job)
    }

    pub(crate) fn push_bytes(&self) -> Result<Vec<u8>> {
        hex::decode(&self.push).context("push is not hex")
    }
}

impl Buffer {
    pub(crate) fn contents(&self) -> Result<Vec<u8>> {
        ensure!(
            self.values.is_none(),
            "buffers must come from files, not `values`"
        );
        match &self.file {
            Some(file) => read(file),
            None => Ok(vec![
                0;
                self.size
                    .context("a buffer has neither file nor size")?
            ]),
        }
    }
}
