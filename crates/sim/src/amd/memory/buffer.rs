//! Buffer descriptors: their fields, addressing and range checks.
//!
//! The fields are those of `SQ_BUF_RSRC_WORD*` in Mesa's register tables, and the checks are those
//! that `ac_descriptors.c` and AMD's manuals describe.

use backend_aco::isa::Generation;

use crate::amd::bits::{bit, field, join};
use crate::amd::error::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum RangeCheck {
    IndexAndOffset,
    Index,
    /// Only an empty buffer is out of range.
    Disabled,
    /// Against a size in bytes.
    Raw,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct BufferDescriptor {
    generation: Generation,
    base: u64,
    stride: u32,
    records: u32,
    check: RangeCheck,
    /// If it interleaves records: the bytes of each that stay together, and how many records.
    swizzle: Option<(u32, u32)>,
    adds_lane: bool,
}

impl BufferDescriptor {
    /// As a scalar load sees it, which ignores the last word.
    pub(super) fn for_scalars(words: [u32; 4], generation: Generation) -> Self {
        let stride = field(words[1], 16..=29);
        let counts_bytes = stride == 0 || generation == Generation::Gfx8;
        Self {
            generation,
            base: join(words[0], field(words[1], 0..=15)),
            stride,
            records: if counts_bytes {
                words[2]
            } else {
                words[2].saturating_mul(stride)
            },
            check: RangeCheck::Raw,
            swizzle: None,
            adds_lane: false,
        }
    }

    /// As a vector instruction sees it, which on GCN picks the range check by having an index.
    pub(super) fn for_vectors(
        words: [u32; 4],
        generation: Generation,
        has_index: bool,
    ) -> Result<Self, Fault> {
        let (last, plain) = (words[3], Self::for_scalars(words, generation));
        let adds_lane = bit(last, 23);
        let element_bytes = match generation {
            Generation::Gfx11 | Generation::Gfx12 => {
                Some(field(words[1], 30..=31)).filter(|&size| size > 0)
            }
            Generation::Gfx8 => bit(words[1], 31).then(|| field(last, 19..=20)),
            _ => bit(words[1], 31).then_some(1),
        };
        let swizzle = element_bytes.map(|size| (2 << size, 8 << field(last, 21..=22)));
        let (check, has_format) = if generation >= Generation::Gfx10 {
            use RangeCheck::*;
            let check = match [IndexAndOffset, Index, Disabled, Raw][field(last, 28..=29) as usize]
            {
                Raw if swizzle.is_some() && plain.stride > 0 && generation >= Generation::Gfx11 => {
                    IndexAndOffset
                }
                check => check,
            };
            (check, field(last, 12..=18) != 0)
        } else {
            let counts_bytes =
                plain.stride == 0 || generation == Generation::Gfx8 && swizzle.is_none();
            let check = match (has_index, adds_lane) {
                (false, true) => RangeCheck::Disabled,
                (true, _) if !counts_bytes => RangeCheck::Index,
                _ => RangeCheck::Raw,
            };
            (check, adds_lane || field(last, 15..=18) != 0)
        };
        let is_gfx10 = matches!(generation, Generation::Gfx10 | Generation::Gfx10_3);
        if words[2] != 0 && (!has_format || field(last, 30..=31) != 0 || is_gfx10 && !bit(last, 24))
        {
            return Err(Fault::Invalid(format!(
                "{words:08x?} is no valid buffer descriptor on this generation"
            )));
        }
        Ok(Self {
            records: words[2],
            check,
            swizzle,
            adds_lane,
            ..plain
        })
    }

    /// Whether it gives each lane a record of its own, interleaved with the others.
    pub(super) fn is_for_scratch(&self) -> bool {
        self.adds_lane && self.swizzle.is_some()
    }

    /// Whether a lane's offset and the instruction's add modulo 2^32.
    pub(super) fn wraps_offsets(&self) -> bool {
        self.swizzle.is_none() || self.generation > Generation::Gfx8
    }

    /// Whether it interleaves whole parameters, as the attribute ring does.
    pub(super) fn is_for_ring(&self) -> bool {
        matches!(self.swizzle, Some((16, _)))
    }

    /// The address of `size` bytes, unless they are out of range.
    #[inline]
    pub(super) fn address(
        &self,
        lane: usize,
        index: u32,
        offset: u64,
        scalar_offset: u32,
        size: usize,
    ) -> Option<u64> {
        let index = u64::from(index) + if self.adds_lane { lane as u64 } else { 0 };
        let (stride, records) = (u64::from(self.stride), u64::from(self.records));
        let within = match self
            .swizzle
            .map(|(bytes, group)| (u64::from(bytes), u64::from(group)))
        {
            Some((bytes, group)) => {
                (index / group * stride + offset / bytes * bytes) * group
                    + index % group * bytes
                    + offset % bytes
            }
            None => index * stride + offset,
        };
        let within = within + u64::from(scalar_offset);
        // Before gfx11, only the first byte of each dword is checked.
        let checked = if self.generation >= Generation::Gfx11 {
            size as u64
        } else {
            1
        };
        let is_in_range = match self.check {
            RangeCheck::IndexAndOffset => index < records && offset + checked <= stride,
            RangeCheck::Index => index < records,
            RangeCheck::Disabled => records != 0,
            RangeCheck::Raw => within + checked <= records,
        };
        is_in_range.then(|| self.base.wrapping_add(within))
    }
}
