//! One thread's storage, as [`Layout`](crate::layout::Layout) describes it.

use memmap2::{MmapMut, MmapRaw};

use crate::layout::{
    Layout, MAX_SPAN, Recent, STAGED_VECTORS, SlotEntry, SubgroupIds, field, local_ids,
};
use crate::program::Program;
use crate::request::Place;
use crate::{LANES, Lanes, RunError};

/// Generated code writes it while the host holds it, so the host never borrows its bytes.
pub(crate) struct Storage(MmapRaw);

/// Types that have no padding, and for which any bits are a value.
pub(super) trait Plain: Copy {}
impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for SlotEntry {}
impl<T: Plain, const N: usize> Plain for [T; N] {}

impl Storage {
    pub(super) fn new(program: &Program) -> Result<Self, RunError> {
        let (layout, frames) = (&program.generated.layout, program.generated.frames);
        let pages = MmapMut::map_anon(frames.end() as usize);
        let storage = Self(
            pages
                .map_err(|error| RunError::Memory(error.kind()))?
                .into(),
        );
        let ids: Vec<SubgroupIds> = local_ids(&program.env).collect();
        storage.write_all(layout.local_ids, &ids);
        storage.write_all(layout.constant.start, &program.env.constant_data());
        let (start, arena) = layout.arena();
        storage.write_all(start, arena);
        let frame = |subgroup: u32| frames.start + subgroup % frames.count * frames.stride;
        for subgroup in 0..frames.count {
            let next = storage.address(frame(subgroup + 1));
            storage.write(frame(subgroup) + field!(FrameHeader.next), next);
            storage.write(frame(subgroup) + field!(FrameHeader.subgroup), subgroup);
        }
        Ok(storage)
    }

    /// The start of so many bytes, which must be inside the storage.
    #[inline]
    pub(super) fn pointer(&self, offset: u32, bytes: usize) -> *mut u8 {
        assert!(offset as usize + bytes <= self.0.len());
        self.0.as_mut_ptr().wrapping_add(offset as usize)
    }

    pub(super) fn address(&self, offset: u32) -> u64 {
        self.pointer(offset, 0).expose_provenance() as u64
    }

    #[inline]
    pub(super) fn read<T: Plain>(&self, offset: u32) -> T {
        // SAFETY: the bytes are mapped, and only the thread that took the storage uses them.
        unsafe {
            self.pointer(offset, size_of::<T>())
                .cast::<T>()
                .read_unaligned()
        }
    }

    #[inline]
    pub(super) fn write<T: Plain>(&self, offset: u32, value: T) {
        self.write_all(offset, &[value]);
    }

    #[inline]
    pub(super) fn write_all<T: Plain>(&self, offset: u32, values: &[T]) {
        let bytes = size_of_val(values);
        // SAFETY: as for `read`, and no slice borrows from the storage.
        unsafe {
            self.pointer(offset, bytes)
                .copy_from_nonoverlapping(values.as_ptr().cast(), bytes)
        }
    }

    pub(super) fn clear(&self, offset: u32, bytes: u32) {
        // SAFETY: as for `read`.
        unsafe {
            self.pointer(offset, bytes as usize)
                .write_bytes(0, bytes as usize)
        }
    }

    /// Erases what an earlier dispatch left wherever a stray index or an idle lane could find it,
    /// and its pointers to buffers.
    pub(super) fn erase(&self, program: &Program) {
        let (layout, frames) = (&program.generated.layout, program.generated.frames);
        self.write(field!(Header.staging), [[0_u32; LANES]; STAGED_VECTORS]);
        self.clear(layout.bounce, MAX_SPAN);
        self.clear(
            layout.shared.start - layout.shared.before(),
            layout.shared.outer_bytes(),
        );
        for &recent in &layout.recents {
            self.clear(recent, size_of::<Recent>() as u32);
        }
        for frame in (frames.start..frames.end()).step_by(frames.stride as usize) {
            self.clear(frame + Layout::PRIVATE, frames.stride - Layout::PRIVATE);
        }
    }

    #[inline]
    pub(super) fn argument(&self, place: Place) -> Lanes {
        match place {
            Place::Immediate(bits) => [bits; LANES],
            Place::Scalar(offset) => [self.read(offset); LANES],
            Place::Vector(offset) => self.read(offset),
        }
    }
}
