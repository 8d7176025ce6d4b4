//! Loads a job's buffers, and binds them.

use ir_core::dispatch::{Buffer, BufferRange, Bytes, Descriptor, Dispatch};

use super::Job;
use super::contents::{Contents, MAX_JOB_BYTES};
use super::expect::Expected;
use super::format::{BindingEntry, BufferEntry};
use crate::element::Element;
use crate::error::{Error, Result, invalid_job};
use crate::files;

/// Device addresses that a job may choose. Simulators keep their own memory above them.
const ADDRESSES: std::ops::Range<u64> = 0x1000..1 << 46;
const ADDRESS_ALIGN: u64 = 16;

/// A named piece of a job's memory.
#[derive(Debug)]
pub(crate) struct Memory {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
    address: Option<u64>,
    pub(super) expected: Option<Expected>,
}

impl Job {
    pub(super) fn load_memory(&self) -> Result<Vec<Memory>> {
        let mut room = MAX_JOB_BYTES;
        let sizes = self.file.buffers.values().filter_map(|entry| entry.size);
        take_room(&mut { room }, sizes.fold(0, usize::saturating_add))?;
        let mut memory = Vec::new();
        for (name, entry) in &self.file.buffers {
            let buffer = self.load_buffer(name, entry)?;
            take_room(&mut room, buffer.bytes.len())?;
            memory.push(buffer);
        }
        check_addresses(&memory)?;
        Ok(memory)
    }

    fn load_buffer(&self, name: &str, entry: &BufferEntry) -> Result<Memory> {
        let what = format!("buffer {name:?}");
        let given = (entry.file.as_deref(), entry.values.as_deref());
        let Contents { mut bytes, element } = match self.contents(&what, given, entry.element)? {
            Some(contents) => contents,
            None if entry.size.is_some() => Contents::default(),
            None => return Err(invalid_job!("{what} needs `file`, `values` or `size`")),
        };
        let (length, size) = (bytes.len(), entry.size.unwrap_or(bytes.len()));
        if size < length {
            return Err(invalid_job!(
                "{what} is given {length} bytes, but its size is {size}"
            ));
        }
        files::reserve(&mut bytes, size)?;
        bytes.resize(size, 0);
        let address = entry.address.as_ref();
        let address = address.map(|address| Element::U64.parse(&address.to_string()));
        let expect = entry.expect.as_ref();
        let expected = expect.map(|expect| self.expected(&what, expect, element.or(entry.element)));
        Ok(Memory {
            name: name.to_owned(),
            bytes,
            address: (address.transpose()).map_err(|error| invalid_job!("{what}: {error}"))?,
            expected: expected.transpose()?,
        })
    }

    pub(super) fn dispatch<'a>(&'a self, memory: &'a mut [Memory]) -> Result<Dispatch<'a>> {
        let mut dispatch = Dispatch::new(self.file.groups);
        dispatch.push_constants = &self.file.push;
        let mut bound = std::collections::HashSet::new();
        for entry in &self.file.bindings {
            let descriptor = Descriptor {
                set: entry.set,
                binding: entry.binding,
                index: entry.index,
            };
            if !bound.insert(descriptor) {
                return Err(invalid_job!("{descriptor} is bound twice"));
            }
            let range = range(entry, memory).map_err(|why| invalid_job!("{descriptor}: {why}"))?;
            dispatch.bindings.push((descriptor, range));
        }
        let lend = |memory: &'a mut Memory| Buffer {
            bytes: Bytes::Writable(&mut memory.bytes),
            address: memory.address,
        };
        dispatch.buffers = memory.iter_mut().map(lend).collect();
        Ok(dispatch)
    }
}

fn take_room(room: &mut usize, bytes: usize) -> Result<()> {
    *room = room.checked_sub(bytes).ok_or_else(|| Error::TooLarge {
        what: "the job's memory".to_owned(),
        limit: MAX_JOB_BYTES,
    })?;
    Ok(())
}

fn range(entry: &BindingEntry, memory: &[Memory]) -> Result<BufferRange, String> {
    let name = &entry.buffer;
    let buffer = memory.binary_search_by(|memory| memory.name.cmp(name));
    let buffer = buffer.map_err(|_| format!("there is no buffer {name:?}"))?;
    let length = memory[buffer].bytes.len();
    let end = entry
        .size
        .map_or(length, |size| entry.offset.saturating_add(size));
    if entry.offset.max(end) > length {
        return Err(format!(
            "the range is not inside the {length} bytes of {name:?}"
        ));
    }
    let range = entry.offset..end;
    Ok(BufferRange { buffer, range })
}

fn check_addresses(memory: &[Memory]) -> Result<()> {
    let placed = |memory: &Memory| Some((memory.address?, memory.bytes.len(), memory.name.clone()));
    let mut placed: Vec<_> = memory.iter().filter_map(placed).collect();
    placed.sort();
    let mut free = 0;
    for (address, length, name) in placed {
        if !ADDRESSES.contains(&address) || address % ADDRESS_ALIGN != 0 {
            return Err(invalid_job!(
                "the address of buffer {name:?} must be a multiple of {ADDRESS_ALIGN} in {ADDRESSES:#x?}"
            ));
        }
        if address < free {
            return Err(invalid_job!(
                "the addresses of buffer {name:?} overlap another's"
            ));
        }
        free = address + length.max(1) as u64;
    }
    Ok(())
}
