//! Damages one chunk of a PNG, and mends its length and checksum so that a decoder reads on.

use fastrand::Rng;

use super::text::mutate_bytes;

const SIGNATURE_BYTES: usize = 8;
const TYPE_BYTES: usize = 4;

/// The type and data of the first chunk, and what follows its checksum.
fn split_chunk(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&length, rest) = bytes.split_first_chunk()?;
    let (chunk, rest) = rest.split_at_checked(TYPE_BYTES + u32::from_be_bytes(length) as usize)?;
    Some((chunk, rest.get(size_of::<u32>()..)?))
}

pub(super) fn mutate(file: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (signature, mut rest) = file.split_at(SIGNATURE_BYTES.min(file.len()));
    let mut chunks = Vec::new();
    while let Some((chunk, after)) = split_chunk(rest) {
        chunks.push(chunk.to_vec());
        rest = after;
    }
    if let Some(chunk) = rng.choice(&mut chunks) {
        *chunk = mutate_bytes(chunk, rng);
    }
    let mut file = signature.to_vec();
    for chunk in chunks {
        file.extend((chunk.len().saturating_sub(TYPE_BYTES) as u32).to_be_bytes());
        file.extend(&chunk);
        file.extend(crc32fast::hash(&chunk).to_be_bytes());
    }
    file
}
