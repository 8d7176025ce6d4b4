//! A device's address space, in which every access is checked.

/// Whether a shader may write to an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    ReadOnly,
    ReadWrite,
}

/// An access that would fault on a GPU, or land in memory that is not the shader's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryFault {
    #[error("{size} bytes at {address:#x} are in no allocation")]
    Unmapped { address: u64, size: usize },
    #[error("{size} bytes at offset {offset} run past the end of {name}, which has {length}")]
    PastEnd {
        name: String,
        offset: u64,
        size: usize,
        length: usize,
    },
    #[error("offset {offset} of {name} is read-only")]
    ReadOnly { name: String, offset: u64 },
}

struct Allocation {
    name: String,
    base: u64,
    bytes: Vec<u8>,
    protection: Protection,
}

impl Allocation {
    fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }
}

/// Named allocations at 64-bit addresses, with nothing mapped between them.
#[derive(Default)]
pub struct DeviceMemory {
    /// Sorted by address.
    allocations: Vec<Allocation>,
}

impl DeviceMemory {
    /// Where [`Self::allocate`] starts. Addresses have 48 bits on AMD, and use their high half.
    const FIRST_ADDRESS: u64 = 0x7000_0000_0000;
    /// The least distance between allocations, and how far past its end a fault names one.
    const GUARD: u64 = 1 << 24;

    pub fn new() -> Self {
        Self::default()
    }

    /// Places `bytes` at a fresh, page-aligned address and returns it. Faults mention `name`.
    pub fn allocate(&mut self, name: &str, bytes: Vec<u8>, protection: Protection) -> u64 {
        let top = self.allocations.last().map_or(0, Allocation::end);
        let base = (top.max(Self::FIRST_ADDRESS) + Self::GUARD).next_multiple_of(Self::GUARD);
        self.map(base, name, bytes, protection);
        base
    }

    /// Places `bytes` at `base`, which the caller keeps clear of other allocations.
    pub fn map(&mut self, base: u64, name: &str, bytes: Vec<u8>, protection: Protection) {
        let allocation = Allocation {
            name: name.to_owned(),
            base,
            bytes,
            protection,
        };
        let index = self.allocations.partition_point(|other| other.base < base);
        self.allocations.insert(index, allocation);
    }

    /// Removes the allocation that starts at `base`, and returns its contents.
    pub fn release(&mut self, base: u64) -> Option<Vec<u8>> {
        let index = self.allocations.binary_search_by_key(&base, |a| a.base);
        Some(self.allocations.remove(index.ok()?).bytes)
    }

    /// The `size` bytes at `address`, all of which must lie in one allocation.
    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Result<&[u8], MemoryFault> {
        let (index, offset) = self.locate(address, size)?;
        Ok(&self.allocations[index].bytes[offset..offset + size])
    }

    /// Like [`Self::read`], for a store or an atomic.
    #[inline]
    pub fn modify(&mut self, address: u64, size: usize) -> Result<&mut [u8], MemoryFault> {
        let (index, offset) = self.locate(address, size)?;
        let allocation = &mut self.allocations[index];
        if allocation.protection == Protection::ReadOnly {
            return Err(MemoryFault::ReadOnly {
                name: allocation.name.clone(),
                offset: offset as u64,
            });
        }
        Ok(&mut allocation.bytes[offset..offset + size])
    }

    /// Copies `bytes` to `address`.
    #[inline]
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryFault> {
        self.modify(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    /// The index of the allocation that holds an access, and the offset in it.
    #[inline]
    fn locate(&self, address: u64, size: usize) -> Result<(usize, usize), MemoryFault> {
        let below = self.allocations.partition_point(|a| a.base <= address);
        if let Some(index) = below.checked_sub(1) {
            let allocation = &self.allocations[index];
            if address.saturating_add(size as u64) <= allocation.end() {
                return Ok((index, (address - allocation.base) as usize));
            }
        }
        Err(self.fault(below, address, size))
    }

    #[cold]
    fn fault(&self, below: usize, address: u64, size: usize) -> MemoryFault {
        match self.allocations[..below].last() {
            Some(nearest) if address < nearest.end() + Self::GUARD => MemoryFault::PastEnd {
                name: nearest.name.clone(),
                offset: address - nearest.base,
                size,
                length: nearest.bytes.len(),
            },
            _ => MemoryFault::Unmapped { address, size },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accesses_stay_inside_one_allocation() {
        let mut memory = DeviceMemory::new();
        let base = memory.allocate("out", vec![0; 8], Protection::ReadWrite);
        memory.write(base + 4, &[1, 2, 3, 4]).unwrap();
        assert_eq!(memory.read(base + 5, 2), Ok(&[2, 3][..]));
        assert_eq!(
            memory.read(base + 6, 4).unwrap_err().to_string(),
            "4 bytes at offset 6 run past the end of out, which has 8"
        );
        for address in [0, base - 1, u64::MAX] {
            let fault = MemoryFault::Unmapped { address, size: 4 };
            assert_eq!(memory.read(address, 4), Err(fault));
        }
        assert_eq!(memory.release(base), Some(vec![0, 0, 0, 0, 1, 2, 3, 4]));
    }

    #[test]
    fn read_only_memory_refuses_writes() {
        let mut memory = DeviceMemory::new();
        memory.map(0x1000, "code", vec![7; 4], Protection::ReadOnly);
        let fault = memory.write(0x1001, &[0]).unwrap_err();
        assert_eq!(fault.to_string(), "offset 1 of code is read-only");
    }
}
