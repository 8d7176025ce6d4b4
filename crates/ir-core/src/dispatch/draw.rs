//! What a vertex or fragment shader runs over. Each runs alone, with no other stage.

use super::{BoundImage, BufferRange, Format};
use crate::PortKind;

/// The work for a shader that is not a compute shader.
#[derive(Clone, Debug, PartialEq)]
pub enum Draw {
    /// For a vertex shader.
    Vertices(Vertices),
    /// For a fragment shader.
    Rectangle(Rectangle),
}

/// Runs a vertex shader on consecutive vertices of consecutive instances.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vertices {
    /// Vertices in each instance.
    pub count: u32,
    /// The index of the first.
    pub first_vertex: u32,
    /// The number of instances.
    pub instances: u32,
    /// The index of the first.
    pub first_instance: u32,
    /// Where the inputs come from.
    pub attributes: Vec<Attribute>,
    /// Where the outputs go.
    pub captures: Vec<Capture>,
}

/// A vertex shader's input. Past the end of its memory, the stored channels read as zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    /// The input's location.
    pub location: u8,
    /// How it is stored.
    pub format: Format,
    /// Its values, from that of index 0.
    pub memory: BufferRange,
    /// Bytes from one value to the next.
    pub stride: u32,
    /// Whether the instance's index picks the value, instead of the vertex's.
    pub per_instance: bool,
}

/// Keeps an output of every vertex, in the order of instances and then vertices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capture {
    /// The output.
    pub kind: PortKind,
    /// Its location.
    pub location: u8,
    /// Words for each vertex, from 1 to 4. Those that the shader does not set stay as they are.
    pub components: u8,
    /// Where they go. What does not fit is dropped.
    pub memory: BufferRange,
}

/// Runs a fragment shader on every pixel of a rectangle, with no tests and no blending.
///
/// One flat primitive covers it. Arrays of three give that primitive's values at the rectangle's
/// top left, top right and bottom left corners, which also serve as its three vertices.
#[derive(Clone, Debug, PartialEq)]
pub struct Rectangle {
    /// Its width and height in pixels.
    pub size: [u32; 2],
    /// Samples in a pixel, at Vulkan's standard positions. All are covered.
    pub samples: u32,
    /// Whether the primitive faces the front.
    pub front_facing: bool,
    /// The depth, from 0 to 1.
    pub depth: [f32; 3],
    /// The clip-space w.
    pub w: [f32; 3],
    /// The varyings, and any built-ins that a vertex shader would give.
    pub inputs: Vec<Corners>,
    /// Where the outputs go.
    pub attachments: Vec<Attachment>,
}

impl Rectangle {
    /// A rectangle that faces the front at depth 0, with one sample and no inputs or outputs yet.
    pub fn new(width: u32, height: u32) -> Self {
        Self {
            size: [width, height],
            samples: 1,
            front_facing: true,
            depth: [0.0; 3],
            w: [1.0; 3],
            inputs: Vec::new(),
            attachments: Vec::new(),
        }
    }
}

/// A fragment shader's input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Corners {
    /// The input.
    pub kind: PortKind,
    /// Its location.
    pub location: u8,
    /// Its four components at each corner. A flat input takes the first corner's.
    pub values: [[u32; 4]; 3],
}

/// The image that receives a fragment shader's output, at level 0 and layer 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The output. [`PortKind::FragDepth`] gets the primitive's depth if the shader sets none.
    pub kind: PortKind,
    /// Its location.
    pub location: u8,
    /// An image with the rectangle's samples.
    pub target: BoundImage,
}
