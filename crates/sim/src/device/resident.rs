//! Copies a dispatch's buffers to device memory and back.

use ir_core::dispatch::{BufferRange, Bytes, Dispatch};

use super::{DeviceMemory, Protection};

/// A buffer asks for a device address that it cannot have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the buffer at device address {0:#x} overlaps another, or reaches past 2^47")]
pub struct BadAddress(pub u64);

/// Leaves the upper half of a 48-bit address space for everything else.
const ADDRESS_LIMIT: u64 = 1 << 47;

/// Where a dispatch's buffers are in device memory.
pub struct Resident {
    addresses: Vec<u64>,
}

impl Resident {
    /// Copies each buffer to the address that it asks for, or to a fresh one. As on a GPU, each
    /// allocation is a whole number of dwords.
    pub fn upload(dispatch: &Dispatch, memory: &mut DeviceMemory) -> Result<Self, BadAddress> {
        let buffers = &dispatch.buffers;
        // Fixed addresses go first, in order, so that fresh ones lie above them.
        let mut order: Vec<usize> = (0..buffers.len()).collect();
        order.sort_by_key(|&index| buffers[index].address.unwrap_or(u64::MAX));
        let (mut addresses, mut end) = (vec![0; buffers.len()], 0);
        for index in order {
            let (mut bytes, protection) = match &buffers[index].bytes {
                Bytes::ReadOnly(bytes) => (bytes.to_vec(), Protection::ReadOnly),
                Bytes::Writable(bytes) => (bytes.to_vec(), Protection::ReadWrite),
            };
            let (name, length) = (format!("buffer {index}"), bytes.len() as u64);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            addresses[index] = match buffers[index].address {
                Some(address)
                    if address < end || address.saturating_add(length) > ADDRESS_LIMIT =>
                {
                    return Err(BadAddress(address));
                }
                Some(address) => {
                    end = address + length.max(1);
                    memory.map(address, &name, bytes, protection);
                    address
                }
                None => memory.allocate(&name, bytes, protection),
            };
        }
        Ok(Self { addresses })
    }

    /// The address of the first byte of a range that [`Dispatch::slots`] has checked.
    pub fn address(&self, bound: &BufferRange) -> u64 {
        self.addresses[bound.buffer] + bound.range.start as u64
    }

    /// Copies the writable buffers back.
    pub fn download(self, dispatch: &mut Dispatch, memory: &mut DeviceMemory) {
        for (buffer, address) in dispatch.buffers.iter_mut().zip(self.addresses) {
            if let (Some(bytes), Some(result)) = (buffer.bytes.get_mut(), memory.release(address)) {
                bytes.copy_from_slice(&result[..bytes.len()]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_go_to_their_addresses_and_come_back() {
        let (input, mut output) = ([1, 2, 3], [0; 5]);
        let mut dispatch = Dispatch::new([1; 3])
            .bind(0, 0, &input[..])
            .bind(0, 1, &mut output[..]);
        dispatch.buffers[1].address = Some(0x1000);
        let mut memory = DeviceMemory::new();
        let resident = Resident::upload(&dispatch, &mut memory).unwrap();
        let address = resident.address(&BufferRange {
            buffer: 0,
            range: 1..3,
        });
        assert_eq!(memory.read(address, 2), Ok(&[2, 3][..]));
        assert!(memory.write(address, &[0]).is_err());
        memory.write(0x1004, &[9]).unwrap();
        resident.download(&mut dispatch, &mut memory);

        dispatch.buffers[0].address = Some(0x1004);
        assert_eq!(
            Resident::upload(&dispatch, &mut memory).err(),
            Some(BadAddress(0x1004))
        );
        assert_eq!(output, [0, 0, 0, 0, 9]);
    }
}
