//! Loads a job's buffers and images, and turns them back into files.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use ir_core::dispatch::Image;

use super::Job;
use super::contents::{Contents, check_size};
use super::expect::Expected;
use super::format::BufferEntry;
use super::images::{channel_type, channels};
use crate::element::Element;
use crate::error::{Result, invalid_job};
use crate::outputs::Outputs;
use crate::{files, npy, picture};

/// Device addresses that a job may choose. Simulators keep their own memory above them.
const ADDRESSES: Range<u64> = 0x1000..1 << 46;
const ADDRESS_ALIGN: u64 = 16;

/// A buffer or an image.
#[derive(Debug)]
pub(crate) struct Memory {
    pub(crate) name: String,
    pub(super) bytes: Vec<u8>,
    element: Option<Element>,
    pub(super) image: Option<Image>,
    shape: Option<Vec<usize>>,
    pub(super) address: Option<u64>,
    pub(super) expected: Option<Expected>,
}

impl Memory {
    pub(super) fn new(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            bytes,
            element: None,
            image: None,
            shape: None,
            address: None,
            expected: None,
        }
    }

    /// Its elements, as the type asked for or else its own. Those of an image are its channels.
    pub(crate) fn elements(
        &self,
        asked: Option<Element>,
    ) -> (Element, Box<dyn Iterator<Item = u64> + '_>) {
        match (asked.or(self.element), self.image) {
            (None, Some(Image { format, .. })) => (
                channel_type(format),
                Box::new(channels(format, &self.bytes)),
            ),
            (element, _) => {
                let element = element.unwrap_or_default();
                (element, Box::new(element.split(&self.bytes)))
            }
        }
    }

    /// Adds its contents as a file of the kind that `path` names: PNG, NumPy or raw.
    pub(crate) fn save(&self, path: PathBuf, outputs: &mut Outputs) -> Result<()> {
        let extension = files::extension(&path);
        outputs.add_with(path, |file| match (extension.as_str(), &self.image) {
            ("png", Some(image)) => Ok(picture::write(image, &self.bytes, file)?),
            ("png", None) => Err(io::Error::other(format!("{:?} is not an image", self.name))),
            ("npy", Some(image)) => self.write_channels(image, file),
            ("npy", None) => self.write_array(file),
            _ => file.write_all(&self.bytes),
        })
    }

    /// Level 0 as a NumPy array of what a shader would read.
    fn write_channels(&self, image: &Image, file: &mut dyn Write) -> io::Result<()> {
        let ([width, height, depth], format) = (image.extent, image.format);
        let outer = [image.layers, depth].into_iter().filter(|&size| size > 1);
        let sizes = outer.chain([height, width * image.samples, format.channels() as u32]);
        let header = npy::Header {
            element: channel_type(format),
            shape: sizes.map(|size| size as usize).collect(),
        };
        file.write_all(&header.encode())?;
        let mut words = channels(format, &self.bytes[..image.level_start(1)]);
        words.try_for_each(|word| file.write_all(&(word as u32).to_le_bytes()))
    }

    /// A buffer as a NumPy array, with the type and the shape that it came with if they still fit.
    fn write_array(&self, file: &mut dyn Write) -> io::Result<()> {
        let whole = |element: &Element| self.bytes.len().is_multiple_of(element.bytes());
        let element = self.element.filter(whole).unwrap_or_default();
        let count = self.bytes.len() / element.bytes();
        let fits = |shape: &Vec<usize>| shape.iter().product::<usize>() == count;
        let shape = self.shape.clone().filter(fits).unwrap_or(vec![count]);
        file.write_all(&npy::Header { element, shape }.encode())?;
        file.write_all(&self.bytes)
    }
}

impl Job {
    /// Its buffers and images, in the order of their names.
    pub(super) fn load_memory(&self) -> Result<Vec<Memory>> {
        check_size(self.declared_bytes())?;
        let (mut memory, mut taken) = (Vec::new(), 0);
        for (name, entry) in &self.file.buffers {
            let buffer = self.load_buffer(name, entry)?;
            taken += buffer.bytes.len();
            check_size(taken)?;
            memory.push(buffer);
        }
        for (name, entry) in &self.file.images {
            if self.file.buffers.contains_key(name) {
                return Err(invalid_job!("{name:?} is both a buffer and an image"));
            }
            let image = self.load_image(name, entry, taken)?;
            taken += image.bytes.len();
            memory.push(image);
        }
        memory.sort_by(|a, b| a.name.cmp(&b.name));
        check_addresses(&memory)?;
        Ok(memory)
    }

    /// The memory that it is known to take before any file is read.
    fn declared_bytes(&self) -> usize {
        let buffers = self.file.buffers.values().filter_map(|entry| {
            let file = || self.path(entry.file.as_ref()?).metadata().ok();
            entry.size.or_else(|| Some(file()?.len() as usize))
        });
        let images = self
            .file
            .images
            .values()
            .flat_map(|entry| entry.shape(None));
        let sizes = buffers.chain(images.map(|image| image.bytes()));
        sizes.fold(0, usize::saturating_add)
    }

    fn load_buffer(&self, name: &str, entry: &BufferEntry) -> Result<Memory> {
        let what = format!("buffer {name:?}");
        let given = (entry.file.as_deref(), entry.values.as_ref());
        let mut contents = match self.contents(&what, given, entry.element)? {
            Some(contents) => contents,
            None if entry.size.is_some() => Contents::default(),
            None => return Err(invalid_job!("{what} needs `file`, `values` or `size`")),
        };
        let length = contents.bytes.len();
        let size = entry.size.unwrap_or(length);
        if size < length {
            return Err(invalid_job!(
                "{what} is given {length} bytes, but its size is {size}"
            ));
        }
        contents.pad(size)?;
        let mut buffer = Memory::new(name, contents.bytes);
        (buffer.element, buffer.shape) = (contents.element.or(entry.element), contents.shape);
        if let Some(address) = &entry.address {
            let address = Element::U64.parse(&address.to_string());
            buffer.address = Some(address.map_err(|error| invalid_job!("{what}: {error}"))?);
        }
        if let Some(expect) = &entry.expect {
            let expected = self.expected(&what, expect, buffer.element)?;
            buffer.element = buffer.element.or(expected.element());
            buffer.expected = Some(expected);
        }
        Ok(buffer)
    }
}

fn check_addresses(memory: &[Memory]) -> Result<()> {
    let placed = memory
        .iter()
        .filter_map(|memory| Some((memory.address?, memory)));
    let mut placed: Vec<_> = placed.collect();
    placed.sort_by_key(|&(address, _)| address);
    let mut free = 0;
    for (address, Memory { name, bytes, .. }) in placed {
        let Range { start, end } = ADDRESSES;
        if !ADDRESSES.contains(&address) || !address.is_multiple_of(ADDRESS_ALIGN) {
            return Err(invalid_job!(
                "the address of buffer {name:?} must be a multiple of {ADDRESS_ALIGN}, from {start:#x} and below {end:#x}"
            ));
        }
        if address < free {
            return Err(invalid_job!(
                "the addresses of buffer {name:?} overlap another's"
            ));
        }
        free = address + bytes.len().max(1) as u64;
    }
    Ok(())
}
