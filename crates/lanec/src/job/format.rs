//! The fields of a job file. An unknown one is an error, so that a misspelt `expect` cannot pass.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::element::{Element, Literal};

/// What every version has.
#[derive(Deserialize)]
#[serde(expecting = "a job: a JSON object")]
pub(super) struct Versioned {
    pub(super) version: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobFile {
    #[serde(default, rename = "version")]
    _version: IgnoredAny,
    #[serde(default, rename = "about")]
    _about: IgnoredAny,
    pub(super) shader: PathBuf,
    pub(super) entry: Option<String>,
    #[serde(default)]
    pub(super) spec: BTreeMap<String, Literal>,
    pub(super) groups: [u32; 3],
    #[serde(default, with = "hex")]
    pub(super) push: Vec<u8>,
    pub(super) subgroup_size: Option<u32>,
    #[serde(default)]
    pub(super) buffers: BTreeMap<String, BufferEntry>,
    #[serde(default)]
    pub(super) bindings: Vec<BindingEntry>,
}

impl JobFile {
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let buffers = self.buffers.values().flat_map(|buffer| {
            let expected = buffer.expect.iter().flat_map(|expect| &expect.file);
            buffer.file.iter().chain(expected)
        });
        buffers.chain([&self.shader]).map(PathBuf::as_path)
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BufferEntry {
    pub(super) file: Option<PathBuf>,
    pub(super) values: Option<Vec<Literal>>,
    #[serde(rename = "type")]
    pub(super) element: Option<Element>,
    pub(super) size: Option<usize>,
    pub(super) address: Option<Literal>,
    pub(super) expect: Option<Expect>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expect {
    pub(super) file: Option<PathBuf>,
    pub(super) values: Option<Vec<Literal>>,
    #[serde(rename = "type")]
    pub(super) element: Option<Element>,
    #[serde(default)]
    pub(super) rtol: f64,
    #[serde(default)]
    pub(super) atol: f64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BindingEntry {
    pub(super) set: u32,
    pub(super) binding: u32,
    #[serde(default)]
    pub(super) index: u32,
    pub(super) buffer: String,
    #[serde(default)]
    pub(super) offset: usize,
    pub(super) size: Option<usize>,
}
