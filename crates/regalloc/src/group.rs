//! Runs of operands or results that must be in consecutive registers.

use std::ops::Range;

use machine_ir::Operand;

/// A group in the function's pool. A lone operand is a group of one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub(crate) first: usize,
    pub(crate) end: usize,
    pub(crate) size: u32,
    pub(crate) align: u32,
}

impl Group {
    /// The group that starts at `first` and ends by `limit`.
    #[inline]
    pub(crate) fn at(pool: &[Operand], first: usize, limit: usize) -> Self {
        let mut group = Self {
            first,
            end: first + 1,
            size: pool[first].class().size(),
            align: pool[first].align(),
        };
        while group.end < limit && pool[group.end].follows() {
            let class = pool[group.end].class();
            group.size += class.size();
            group.align = group.align.max(class.align());
            group.end += 1;
        }
        group
    }

    #[inline]
    pub(crate) fn all(pool: &[Operand], mut entries: Range<usize>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let group =
                (!entries.is_empty()).then(|| Self::at(pool, entries.start, entries.end))?;
            entries.start = group.end;
            Some(group)
        })
    }

    #[inline]
    pub(crate) fn is_lone(&self) -> bool {
        self.end == self.first + 1
    }

    /// Each member's entry in the pool, and its offset in units.
    #[inline]
    pub(crate) fn members(self, pool: &[Operand]) -> impl Iterator<Item = (usize, u32)> {
        let mut next = 0;
        (self.first..self.end).map(move |entry| {
            let offset = next;
            next += pool[entry].class().size();
            (entry, offset)
        })
    }
}
