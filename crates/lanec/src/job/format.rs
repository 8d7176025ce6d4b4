//! The fields of a job file. An unknown one is an error, so that a misspelt `expect` cannot pass.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ir_core::dispatch::{Format, Sampler};
use ir_core::{Dim, PortKind, Stage};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::element::{Element, Literal, Literals};

/// What every version has.
#[derive(Deserialize)]
#[serde(expecting = "a job: a JSON object")]
pub(super) struct Versioned {
    pub(super) version: Option<u64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JobFile {
    #[serde(default, rename = "version")]
    pub(super) _version: IgnoredAny,
    #[serde(default, rename = "about")]
    pub(super) _about: IgnoredAny,
    pub(super) shader: PathBuf,
    pub(super) entry: Option<String>,
    #[serde(default, with = "super::unique")]
    pub(super) spec: BTreeMap<String, Literal>,
    #[serde(default, with = "super::unique")]
    pub(super) defines: BTreeMap<String, Literal>,
    #[serde(default)]
    pub(super) includes: Vec<PathBuf>,
    pub(super) groups: Option<[u32; 3]>,
    pub(super) vertices: Option<VerticesEntry>,
    pub(super) rectangle: Option<RectangleEntry>,
    #[serde(default, with = "hex")]
    pub(super) push: Vec<u8>,
    pub(super) subgroup_size: Option<u32>,
    #[serde(default, with = "super::unique")]
    pub(super) buffers: BTreeMap<String, BufferEntry>,
    #[serde(default, with = "super::unique")]
    pub(super) images: BTreeMap<String, ImageEntry>,
    #[serde(default, with = "super::unique")]
    pub(super) samplers: BTreeMap<String, Sampler>,
    #[serde(default)]
    pub(super) bindings: Vec<BindingEntry>,
}

impl JobFile {
    pub(super) fn stage(&self) -> Stage {
        match (&self.vertices, &self.rectangle) {
            (Some(_), _) => Stage::Vertex,
            (_, Some(_)) => Stage::Fragment,
            _ => Stage::Compute,
        }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        let buffers = self
            .buffers
            .values()
            .map(|entry| (&entry.file, &entry.expect));
        let images = self
            .images
            .values()
            .map(|entry| (&entry.file, &entry.expect));
        let data = buffers.chain(images).flat_map(|(file, expect)| {
            let expected = expect.iter().flat_map(|expect| &expect.file);
            file.iter().chain(expected)
        });
        data.chain([&self.shader]).map(PathBuf::as_path)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BufferEntry {
    pub(super) file: Option<PathBuf>,
    pub(super) values: Option<Literals>,
    #[serde(rename = "type")]
    pub(super) element: Option<Element>,
    pub(super) size: Option<usize>,
    pub(super) address: Option<Literal>,
    pub(super) expect: Option<Expect>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ImageEntry {
    pub(super) format: Option<Format>,
    pub(super) dim: Option<Dim>,
    pub(super) size: Option<Vec<u32>>,
    pub(super) layers: Option<u32>,
    pub(super) levels: Option<u32>,
    pub(super) samples: Option<u32>,
    pub(super) file: Option<PathBuf>,
    pub(super) values: Option<Literals>,
    pub(super) fill: Option<Literals>,
    pub(super) expect: Option<Expect>,
}

#[derive(Debug, Default, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expect {
    pub(super) file: Option<PathBuf>,
    pub(super) values: Option<Literals>,
    #[serde(rename = "type")]
    pub(super) element: Option<Element>,
    /// Expects this many zero bytes instead. Only a flag can ask for it.
    #[serde(skip)]
    pub(super) zeros: Option<usize>,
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
    pub(super) buffer: Option<String>,
    #[serde(default)]
    pub(super) offset: usize,
    pub(super) size: Option<usize>,
    /// Makes the range a texel buffer.
    pub(super) format: Option<Format>,
    pub(super) image: Option<String>,
    pub(super) sampler: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VerticesEntry {
    pub(super) count: u32,
    #[serde(default)]
    pub(super) first_vertex: u32,
    pub(super) instances: Option<u32>,
    #[serde(default)]
    pub(super) first_instance: u32,
    #[serde(default)]
    pub(super) inputs: Vec<AttributeEntry>,
    #[serde(default)]
    pub(super) outputs: Vec<CaptureEntry>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AttributeEntry {
    pub(super) location: u8,
    pub(super) buffer: String,
    pub(super) format: Format,
    #[serde(default)]
    pub(super) offset: usize,
    pub(super) stride: Option<u32>,
    #[serde(default)]
    pub(super) per_instance: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CaptureEntry {
    pub(super) builtin: Option<PortKind>,
    #[serde(default)]
    pub(super) location: u8,
    pub(super) buffer: String,
    #[serde(default)]
    pub(super) offset: usize,
    pub(super) components: Option<u8>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RectangleEntry {
    pub(super) size: [u32; 2],
    pub(super) samples: Option<u32>,
    pub(super) front_facing: Option<bool>,
    pub(super) depth: Option<[f32; 3]>,
    pub(super) w: Option<[f32; 3]>,
    #[serde(default)]
    pub(super) inputs: Vec<CornersEntry>,
    #[serde(default)]
    pub(super) outputs: Vec<AttachmentEntry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CornersEntry {
    pub(super) builtin: Option<PortKind>,
    #[serde(default)]
    pub(super) location: u8,
    #[serde(rename = "type")]
    pub(super) element: Option<Element>,
    pub(super) corners: Option<[Literals; 3]>,
    pub(super) value: Option<Literals>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AttachmentEntry {
    pub(super) builtin: Option<PortKind>,
    #[serde(default)]
    pub(super) location: u8,
    pub(super) image: String,
}
