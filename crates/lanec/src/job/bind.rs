//! Makes a dispatch of a job and its loaded memory.

use std::collections::{BTreeSet, HashSet};

use ir_core::dispatch::{
    Attachment, Attribute, BoundImage, Buffer, BufferRange, Bytes, Capture, Corners, Descriptor,
    Dispatch, Draw, Image, Rectangle, Vertices,
};
use ir_core::{Dim, PortKind};

use super::Job;
use super::format::{BindingEntry, CornersEntry, RectangleEntry, VerticesEntry};
use super::images::four_words;
use super::memory::Memory;
use crate::element::{Element, Literals};
use crate::error::{Error, Result, invalid_job};

/// GPUs load whole words from a range, so it starts on one.
const OFFSET_ALIGN: usize = 4;

/// Finds memory by name.
#[derive(Clone, Copy)]
struct Names<'a>(&'a [Memory]);

impl Names<'_> {
    fn range(self, name: &str, offset: usize, size: Option<usize>) -> Result<BufferRange, String> {
        let buffer = self
            .0
            .binary_search_by(|memory| memory.name.as_str().cmp(name));
        let buffer = buffer.map_err(|_| format!("there is no buffer or image {name:?}"))?;
        let length = self.0[buffer].bytes.len();
        let range = offset..size.map_or(length, |size| offset.saturating_add(size));
        match range.start.max(range.end) <= length {
            true => Ok(BufferRange { buffer, range }),
            false => Err(format!(
                "the range is not inside the {length} bytes of {name:?}"
            )),
        }
    }

    fn image(self, name: &str) -> Result<BoundImage, String> {
        let memory = self.range(name, 0, None)?;
        let image = self.0[memory.buffer].image;
        let image = image.ok_or_else(|| format!("{name:?} is a buffer, not an image"))?;
        Ok(BoundImage { image, memory })
    }

    fn vertices(self, entry: &VerticesEntry) -> Result<Draw, String> {
        let mut draw = Vertices {
            count: entry.count,
            first_vertex: entry.first_vertex,
            instances: entry.instances.unwrap_or(1),
            first_instance: entry.first_instance,
            ..Vertices::default()
        };
        for input in &entry.inputs {
            draw.attributes.push(Attribute {
                location: input.location,
                format: input.format,
                memory: self.range(&input.buffer, input.offset, None)?,
                stride: input.stride.unwrap_or(input.format.bytes() as u32),
                per_instance: input.per_instance,
            });
        }
        for output in &entry.outputs {
            draw.captures.push(Capture {
                kind: output.builtin.unwrap_or(PortKind::Location),
                location: output.location,
                components: output.components.unwrap_or(4),
                memory: self.range(&output.buffer, output.offset, None)?,
            });
        }
        Ok(Draw::Vertices(draw))
    }

    fn rectangle(self, entry: &RectangleEntry) -> Result<Draw, String> {
        let plain = Rectangle::new(entry.size[0], entry.size[1]);
        let mut draw = Rectangle {
            samples: entry.samples.unwrap_or(plain.samples),
            front_facing: entry.front_facing.unwrap_or(plain.front_facing),
            depth: entry.depth.unwrap_or(plain.depth),
            w: entry.w.unwrap_or(plain.w),
            ..plain
        };
        for input in &entry.inputs {
            let corners = corners(input).map_err(|why| format!("input {}: {why}", input.location));
            draw.inputs.push(corners?);
        }
        for output in &entry.outputs {
            draw.attachments.push(Attachment {
                kind: output.builtin.unwrap_or(PortKind::Location),
                location: output.location,
                target: self.image(&output.image)?,
            });
        }
        Ok(Draw::Rectangle(draw))
    }
}

fn corners(entry: &CornersEntry) -> Result<Corners, String> {
    let words =
        |values: &Literals| four_words(entry.element.unwrap_or(Element::F32), values.iter());
    Ok(Corners {
        kind: entry.builtin.unwrap_or(PortKind::Location),
        location: entry.location,
        values: match (&entry.corners, &entry.value) {
            (Some([a, b, c]), None) => [words(a)?, words(b)?, words(c)?],
            (None, Some(value)) => [words(value)?; 3],
            _ => return Err("it needs either `corners` or `value`".to_owned()),
        },
    })
}

impl Job {
    /// The set and binding of each descriptor whose memory the shader can also reach another way.
    pub(super) fn overlapping_bindings(&self) -> Vec<(u32, u32)> {
        let extents = self.file.bindings.iter().filter_map(|entry| {
            let (name, start, size) = match &entry.image {
                Some(image) => (image, 0, None),
                None => (entry.buffer.as_ref()?, entry.offset, entry.size),
            };
            let end = start.saturating_add(size.unwrap_or(usize::MAX));
            Some((name, start, end, (entry.set, entry.binding)))
        });
        let mut extents: Vec<_> = extents.collect();
        extents.sort_unstable();
        let mut overlapping = BTreeSet::new();
        for extents in extents.chunk_by(|a, b| a.0 == b.0) {
            let buffer = self.file.buffers.get(extents[0].0);
            let has_address = buffer.is_some_and(|buffer| buffer.address.is_some());
            let mut covered = 0;
            for (index, &(_, start, end, binding)) in extents.iter().enumerate() {
                let meets_next = extents.get(index + 1).is_some_and(|next| next.1 < end);
                if has_address || start < covered || meets_next {
                    overlapping.insert(binding);
                }
                covered = covered.max(end);
            }
        }
        overlapping.into_iter().collect()
    }

    pub(super) fn dispatch<'a>(&'a self, memory: &'a mut [Memory]) -> Result<Dispatch<'a>> {
        let (file, names) = (&self.file, Names(memory));
        let mut dispatch = Dispatch::new(file.groups.unwrap_or([1; 3]));
        dispatch.push_constants = &file.push;
        dispatch.draw = match (file.groups, &file.vertices, &file.rectangle) {
            (Some(_), None, None) => None,
            (None, Some(vertices), None) => Some(names.vertices(vertices).map_err(Error::Job)?),
            (None, None, Some(rectangle)) => Some(names.rectangle(rectangle).map_err(Error::Job)?),
            _ => {
                return Err(invalid_job!(
                    "it needs one of `groups`, `vertices` and `rectangle`"
                ));
            }
        };
        let mut bound = HashSet::new();
        for entry in &file.bindings {
            let descriptor = Descriptor {
                set: entry.set,
                binding: entry.binding,
                index: entry.index,
            };
            if !bound.insert(descriptor) {
                return Err(invalid_job!("{descriptor} is bound twice"));
            }
            let added = self.bind(descriptor, entry, names, &mut dispatch);
            added.map_err(|why| invalid_job!("{descriptor}: {why}"))?;
        }
        let lend = |memory: &'a mut Memory| Buffer {
            bytes: Bytes::Writable(&mut memory.bytes),
            address: memory.address,
        };
        dispatch.buffers = memory.iter_mut().map(lend).collect();
        Ok(dispatch)
    }

    fn bind(
        &self,
        descriptor: Descriptor,
        entry: &BindingEntry,
        names: Names,
        dispatch: &mut Dispatch,
    ) -> Result<(), String> {
        if let Some(name) = &entry.sampler {
            let sampler = self.file.samplers.get(name);
            let sampler = sampler.ok_or_else(|| format!("there is no sampler {name:?}"))?;
            dispatch.samplers.push((descriptor, *sampler));
        }
        match (&entry.buffer, &entry.image) {
            (Some(_), None) if !entry.offset.is_multiple_of(OFFSET_ALIGN) => {
                return Err(format!("its offset must be a multiple of {OFFSET_ALIGN}"));
            }
            (Some(name), None) => {
                let memory = names.range(name, entry.offset, entry.size)?;
                let Some(format) = entry.format else {
                    dispatch.bindings.push((descriptor, memory));
                    return Ok(());
                };
                let texels = (memory.range.len() / format.bytes()) as u32;
                let image = Image {
                    dim: Dim::Buffer,
                    ..Image::plane(format, texels, 1)
                };
                dispatch
                    .images
                    .push((descriptor, BoundImage { image, memory }));
            }
            (None, Some(name)) => dispatch.images.push((descriptor, names.image(name)?)),
            (None, None) if entry.sampler.is_some() => {}
            _ => return Err("it needs a `buffer`, or else an `image`, a `sampler` or both".into()),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_bindings_that_share_bytes_overlap() {
        let ranges = [
            ("a", 0, 64),
            ("a", 16, 4),
            ("a", 32, 4),
            ("a", 64, 4),
            ("b", 0, 4),
            ("c", 0, 4),
        ];
        let bindings = ranges.iter().enumerate().map(|(binding, (name, offset, size))| {
            json!({"set": 0, "binding": binding, "buffer": name, "offset": offset, "size": size})
        });
        let job = json!({
            "shader": "",
            "buffers": {"c": {"size": 4, "address": 4096}},
            "bindings": Vec::from_iter(bindings),
        });
        let job = Job::parse(&job.to_string(), "".as_ref()).unwrap();
        assert_eq!(job.overlapping_bindings(), [(0, 0), (0, 1), (0, 2), (0, 5)]);
    }
}
