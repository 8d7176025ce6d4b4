//! What a shader needs from the program that runs it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::keyword::keywords;
use crate::{DebugInfo, Dim, Function, StageInterface};

/// One entry point, ready to optimise or interpret.
#[derive(Clone, Debug)]
pub struct Shader {
    /// Its resources.
    pub interface: Interface,
    /// Its code.
    pub function: Function,
    /// Its source.
    pub debug: DebugInfo,
}

keywords! {
    /// A shader's place in a pipeline.
    pub enum Stage {
        /// Runs over a grid of workgroups.
        Compute = "compute",
        /// Runs for each vertex.
        Vertex = "vertex",
        /// Runs for each covered pixel or sample.
        Fragment = "fragment",
    }
}

keywords! {
    /// What a descriptor holds.
    pub enum BindingKind {
        /// A buffer range that the shader only reads.
        UniformBuffer = "uniform_buffer",
        /// A buffer range that the shader may write.
        StorageBuffer = "storage_buffer",
        /// How to filter and address an image.
        Sampler = "sampler",
        /// An image to sample or fetch from.
        SampledImage = "sampled_image",
        /// An image and its sampler.
        CombinedImageSampler = "combined_image_sampler",
        /// An image that the shader may write.
        StorageImage = "storage_image",
        /// Formatted elements of a buffer, to fetch.
        UniformTexelBuffer = "uniform_texel_buffer",
        /// Formatted elements of a buffer, which the shader may write.
        StorageTexelBuffer = "storage_texel_buffer",
        /// An image read at the fragment's own position.
        InputAttachment = "input_attachment",
    }
}

impl BindingKind {
    /// Whether it is reached through [`Space::Buffer`](crate::Space::Buffer).
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::UniformBuffer | Self::StorageBuffer)
    }
}

/// How a shader sees an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageView {
    /// Its shape.
    pub dim: Dim,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether each texel has several samples.
    pub multisampled: bool,
    /// Whether its texels are integers.
    pub integer: bool,
}

impl fmt::Display for ImageView {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let samples = if self.multisampled {
            "multisampled "
        } else {
            ""
        };
        let layers = if self.arrayed { " array" } else { "" };
        let texels = if self.integer { "integers" } else { "floats" };
        write!(f, "a {samples}{} image{layers} of {texels}", self.dim)
    }
}

/// A descriptor, or an array of them, that the shader uses.
///
/// The IR names descriptors by slot. Slots count the elements of all bindings from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Binding {
    /// The descriptor set.
    pub set: u32,
    /// The number within the set.
    pub binding: u32,
    /// What it holds.
    pub kind: BindingKind,
    /// The slot of its first element.
    pub first_slot: u32,
    /// Its elements: 1 unless it is an array.
    pub count: u32,
    /// Whether the shader may write through it.
    pub written: bool,
    /// Its name in the source, or nothing.
    pub name: String,
    /// How the shader sees its images, unless it has none or sees them in several ways.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub view: Option<ImageView>,
}

/// A shader's resources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interface {
    /// The entry point's name.
    pub entry: String,
    /// Its stage.
    pub stage: Stage,
    /// Invocations in a workgroup, on each axis.
    pub workgroup_size: [u32; 3],
    /// The size of the push-constant block.
    pub push_constant_bytes: u32,
    /// The descriptors, in the order of their slots.
    pub bindings: Vec<Binding>,
    /// The inputs and outputs of a vertex or fragment shader.
    pub ports: StageInterface,
}

impl Interface {
    /// The interface of a compute shader with no resources.
    pub fn compute(entry: &str, workgroup_size: [u32; 3]) -> Self {
        Self {
            entry: entry.to_owned(),
            stage: Stage::Compute,
            workgroup_size,
            push_constant_bytes: 0,
            bindings: Vec::new(),
            ports: StageInterface::default(),
        }
    }

    /// Adds one unnamed descriptor, with the next slot and the next number in set 0.
    pub fn with_binding(mut self, kind: BindingKind, written: bool) -> Self {
        self.bindings.push(Binding {
            set: 0,
            binding: self.bindings.len() as u32,
            kind,
            first_slot: self.slot_count(),
            count: 1,
            written,
            name: String::new(),
            view: None,
        });
        self
    }

    /// The number of slots.
    pub fn slot_count(&self) -> u32 {
        self.bindings
            .last()
            .map_or(0, |last| last.first_slot + last.count)
    }

    /// The binding that holds a slot.
    pub fn binding_at(&self, slot: u32) -> Option<&Binding> {
        let ends_before = |binding: &Binding| binding.first_slot + binding.count <= slot;
        self.bindings
            .get(self.bindings.partition_point(ends_before))
    }
}
