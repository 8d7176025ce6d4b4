//! Memory that all of a dispatch's threads use at once, and so only through atomics.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::layout::{Right, SlotEntry};

/// Bytes that a dispatch has lent.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent<'a> {
    start: usize,
    pub(super) len: usize,
    writable: bool,
    lent: PhantomData<&'a ()>,
}

/// One, two, four or eight bytes inside an [`Extent`].
#[derive(Clone, Copy)]
pub(super) struct Element<'a>(Extent<'a>);

/// Runs `$body` with `$atomic` bound to an aligned element as an atomic of its width.
macro_rules! with_atomic {
    ($element:expr, |$atomic:ident| $body:expr) => {
        with_atomic!($element, $atomic, $body, 8 AtomicU64, 4 AtomicU32, 2 AtomicU16, _ AtomicU8)
    };
    ($element:expr, $atomic:ident, $body:expr, $($len:tt $type:ident),*) => {
        match $element.0.len {
            $($len => {
                let pointer = std::ptr::with_exposed_provenance_mut($element.0.start);
                // SAFETY: the element is aligned and lent for the dispatch, during which every
                // access is atomic or made by generated code. Read-only bytes get relaxed loads.
                let $atomic = unsafe { $type::from_ptr(pointer) };
                $body
            })*
        }
    };
}

impl<'a> Extent<'a> {
    pub(super) fn readable(bytes: &'a [u8]) -> Self {
        Self {
            start: bytes.as_ptr().expose_provenance(),
            len: bytes.len(),
            ..Self::default()
        }
    }

    pub(super) fn writable(bytes: &'a mut [u8]) -> Self {
        Self {
            start: bytes.as_mut_ptr().expose_provenance(),
            len: bytes.len(),
            writable: true,
            lent: PhantomData,
        }
    }

    #[inline]
    pub(super) fn part(self, offset: u64, len: usize) -> Option<Self> {
        let offset = usize::try_from(offset).ok()?;
        let start = self.start.wrapping_add(offset);
        (offset <= self.len.checked_sub(len)?).then_some(Self { start, len, ..self })
    }

    /// The element at an offset, if it is inside and allows the access.
    #[inline]
    pub(super) fn element(self, offset: u64, bytes: u32, writes: bool) -> Option<Element<'a>> {
        let allowed = bytes > 0 && (self.writable || !writes);
        self.part(offset, bytes as usize)
            .filter(|_| allowed)
            .map(Element)
    }

    /// The elements of a texel: words if it is made of them, and otherwise bytes.
    fn elements(
        self,
        offset: usize,
        len: usize,
        writes: bool,
    ) -> impl Iterator<Item = (usize, Element<'a>)> {
        let step = if len.is_multiple_of(4) { 4 } else { 1 };
        let element =
            move |at| Some((at, self.element((offset + at) as u64, step as u32, writes)?));
        (0..len).step_by(step).filter_map(element)
    }

    pub(super) fn read(self, offset: usize, bytes: &mut [u8]) {
        for (at, element) in self.elements(offset, bytes.len(), false) {
            let len = element.0.len;
            bytes[at..][..len].copy_from_slice(&element.load().to_le_bytes()[..len]);
        }
    }

    pub(super) fn write(self, offset: usize, bytes: &[u8]) {
        for (at, element) in self.elements(offset, bytes.len(), true) {
            let own = bytes[at..][..element.0.len].iter().rev();
            element.store(own.fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
        }
    }

    pub(super) fn entry(self) -> SlotEntry {
        let size = self.len.min(i32::MAX as usize) as u32;
        let is_aligned = self.start.is_multiple_of(4);
        let mut sizes = [0; _];
        for (right, is_granted) in [
            (Right::Read, true),
            (Right::Write, self.writable),
            (Right::AtomicRead, is_aligned),
            (Right::AtomicWrite, is_aligned && self.writable),
            (
                Right::LongAtomicWrite,
                self.start.is_multiple_of(8) && self.writable,
            ),
            (Right::Overread, true),
        ] {
            sizes[right as usize] = if is_granted { size } else { 0 };
        }
        let start = self.start as u64;
        SlotEntry { start, sizes }
    }
}

#[allow(clippy::useless_conversion, reason = "one body serves every width")]
impl Element<'_> {
    #[inline]
    fn is_aligned(self) -> bool {
        self.0.start & (self.0.len - 1) == 0
    }

    fn bytes(self) -> impl Iterator<Item = (usize, Self)> {
        (0..self.0.len)
            .filter_map(move |index| Some((8 * index, Self(self.0.part(index as u64, 1)?))))
    }

    #[inline]
    fn load_aligned(self) -> u64 {
        with_atomic!(self, |atomic| atomic.load(Relaxed).into())
    }

    #[inline]
    fn store_aligned(self, bits: u64) {
        assert!(self.0.writable);
        with_atomic!(self, |atomic| atomic.store(bits as _, Relaxed))
    }

    #[inline]
    pub(super) fn load(self) -> u64 {
        match self.is_aligned() {
            true => self.load_aligned(),
            false => self
                .bytes()
                .map(|(shift, byte)| byte.load_aligned() << shift)
                .sum(),
        }
    }

    #[inline]
    pub(super) fn store(self, bits: u64) {
        match self.is_aligned() {
            true => self.store_aligned(bits),
            false => self
                .bytes()
                .for_each(|(shift, byte)| byte.store_aligned(bits >> shift)),
        }
    }

    /// Keeps other atomics away from an element that is not aligned, and so moves byte by byte. A
    /// slice may start anywhere, and a range that holds 64-bit atomics at any word.
    #[inline]
    pub(super) fn hold(self, lock: &Mutex<()>) -> Option<MutexGuard<'_, ()>> {
        (!self.is_aligned()).then(|| lock.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Changes the contents in one step, and gives the old ones.
    #[inline]
    pub(super) fn update(self, lock: &Mutex<()>, mut change: impl FnMut(u64) -> u64) -> u64 {
        assert!(self.0.writable);
        if self.is_aligned() {
            return with_atomic!(self, |atomic| atomic
                .update(SeqCst, SeqCst, |old| change(old.into()) as _)
                .into());
        }
        let _held = self.hold(lock);
        let old = self.load();
        self.store(change(old));
        old
    }
}
