//! Loads a job's buffers and images, and turns them back into files.

use std::ops::Range;
use std::path::Path;

use ir_core::dispatch::Image;

use super::Job;
use super::contents::{Contents, MAX_JOB_BYTES};
use super::expect::Expected;
use super::format::BufferEntry;
use super::images::{channel_type, channels};
use crate::element::Element;
use crate::error::{Error, Result, invalid_job};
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

    /// Its contents as a file of the kind that `path` names: PNG, NumPy or raw.
    pub(crate) fn encode(&self, path: &Path) -> Result<Vec<u8>> {
        let unfit = |why: String| Error::Write(path.to_owned(), std::io::Error::other(why));
        match (files::extension(path).as_str(), &self.image) {
            ("png", Some(image)) => {
                picture::encode(image, &self.bytes).map_err(|error| unfit(error.to_string()))
            }
            ("png", None) => Err(unfit(format!("{:?} is not an image", self.name))),
            ("npy", Some(image)) => {
                let [width, height, depth] = image.extent;
                let outer = [image.layers, depth].into_iter().filter(|&size| size > 1);
                let sizes = outer.chain([
                    height,
                    width * image.samples,
                    image.format.channels() as u32,
                ]);
                let header = npy::Header {
                    element: channel_type(image.format),
                    shape: sizes.map(|size| size as usize).collect(),
                };
                let words = channels(image.format, &self.bytes[..image.level_start(1)]);
                let data: Vec<_> = words.flat_map(|word| (word as u32).to_le_bytes()).collect();
                Ok(npy::encode(&header, &data))
            }
            ("npy", None) => {
                let whole = |element: &Element| self.bytes.len().is_multiple_of(element.bytes());
                let element = self.element.filter(whole).unwrap_or_default();
                let count = self.bytes.len() / element.bytes();
                let fits = |shape: &Vec<usize>| shape.iter().product::<usize>() == count;
                let shape = self.shape.clone().filter(fits).unwrap_or(vec![count]);
                Ok(npy::encode(&npy::Header { element, shape }, &self.bytes))
            }
            _ => Ok(self.bytes.clone()),
        }
    }
}

/// The bytes that a job may still take.
pub(super) struct Room(usize);

impl Room {
    pub(super) fn take(&mut self, bytes: usize) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| Error::TooLarge {
            what: "the job's memory".to_owned(),
            limit: MAX_JOB_BYTES,
        })?;
        Ok(())
    }
}

impl Job {
    /// Its buffers and images, in the order of their names.
    pub(super) fn load_memory(&self) -> Result<Vec<Memory>> {
        let mut room = Room(MAX_JOB_BYTES);
        for entry in self.file.buffers.values() {
            room.take(entry.size.unwrap_or(0))?;
        }
        let mut memory = Vec::new();
        for (name, entry) in &self.file.buffers {
            let buffer = self.load_buffer(name, entry)?;
            room.take(buffer.bytes.len() - entry.size.unwrap_or(0))?;
            memory.push(buffer);
        }
        for (name, entry) in &self.file.images {
            if self.file.buffers.contains_key(name) {
                return Err(invalid_job!("{name:?} is both a buffer and an image"));
            }
            memory.push(self.load_image(name, entry, &mut room)?);
        }
        memory.sort_by(|a, b| a.name.cmp(&b.name));
        check_addresses(&memory)?;
        Ok(memory)
    }

    fn load_buffer(&self, name: &str, entry: &BufferEntry) -> Result<Memory> {
        let what = format!("buffer {name:?}");
        let given = (entry.file.as_deref(), entry.values.as_deref());
        let contents = match self.contents(&what, given, entry.element)? {
            Some(contents) => contents,
            None if entry.size.is_some() => Contents::default(),
            None => return Err(invalid_job!("{what} needs `file`, `values` or `size`")),
        };
        let mut buffer = Memory::new(name, contents.bytes);
        let (length, size) = (buffer.bytes.len(), entry.size.unwrap_or(buffer.bytes.len()));
        if size < length {
            return Err(invalid_job!(
                "{what} is given {length} bytes, but its size is {size}"
            ));
        }
        files::reserve(&mut buffer.bytes, size)?;
        buffer.bytes.resize(size, 0);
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
