//! Fetches the inputs of vertices, and captures their outputs.

use ir_core::dispatch::Vertices;
use ir_core::{Port, PortKind};

use crate::{Place, texel};

/// One invocation of a vertex shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vertex {
    /// Its number in the draw, over all instances.
    pub number: u64,
    /// Its `VertexIndex`.
    pub index: u32,
    /// Its `InstanceIndex`.
    pub instance: u32,
}

/// The vertices of a draw that has passed [`checked_draw`](ir_core::dispatch::Dispatch::checked_draw).
#[derive(Clone, Debug)]
pub struct Fetch(pub Vertices);

impl Fetch {
    /// The number of vertices, over all instances.
    pub fn count(&self) -> u64 {
        u64::from(self.0.count) * u64::from(self.0.instances)
    }

    /// A vertex by its number.
    pub fn vertex(&self, number: u64) -> Vertex {
        let count = u64::from(self.0.count.max(1));
        Vertex {
            number,
            index: self.0.first_vertex.wrapping_add((number % count) as u32),
            instance: self.0.first_instance.wrapping_add((number / count) as u32),
        }
    }

    /// An attribute or a built-in. `buffer(i)` gives one of the dispatch's buffers.
    pub(crate) fn input<'a>(
        &self,
        vertex: Vertex,
        port: Port,
        buffer: impl Fn(usize) -> &'a [u8],
    ) -> u32 {
        let mut attributes = self.0.attributes.iter();
        match port.kind {
            PortKind::VertexIndex => vertex.index,
            PortKind::InstanceIndex => vertex.instance,
            PortKind::BaseVertex => self.0.first_vertex,
            PortKind::BaseInstance => self.0.first_instance,
            PortKind::Location
                if let Some(source) = attributes.find(|a| a.location == port.location) =>
            {
                let index = if source.per_instance {
                    vertex.instance
                } else {
                    vertex.index
                };
                let start = (index as usize).saturating_mul(source.stride as usize);
                let values = &buffer(source.memory.buffer)[source.memory.range.clone()];
                let bytes = values
                    .get(start..)
                    .filter(|rest| rest.len() >= source.format.bytes());
                texel::decode(source.format, bytes.unwrap_or(&[]))[usize::from(port.component) % 4]
            }
            _ => 0,
        }
    }

    /// Gives `store` the words that are captured of a vertex. `output` gives what the shader set.
    pub fn write(
        &self,
        vertex: Vertex,
        output: impl Fn(Port) -> Option<u32>,
        mut store: impl FnMut(Place, &[u8]),
    ) {
        for capture in &self.0.captures {
            let (kind, location) = (capture.kind, capture.location);
            let first = vertex.number.saturating_mul(capture.components.into());
            for component in 0..capture.components {
                let word = first.saturating_add(component.into());
                if word < capture.memory.range.len() as u64 / 4
                    && let Some(bits) = output(Port {
                        kind,
                        location,
                        component,
                    })
                {
                    store(
                        Place::within(&capture.memory, 4 * word as usize),
                        &bits.to_le_bytes(),
                    );
                }
            }
        }
    }
}
