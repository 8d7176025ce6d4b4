//! Reuses what an earlier load or store of the same address saw, if no write may have come between.

use rustc_hash::FxHashMap;

use super::alias::{Origin, Region};
use crate::{Access, Block, Builder, Type, Value};

/// Counts writes in the order of building. That is enough on forward edges; a loop header forgets all.
type Time = u32;

/// Equal-sized, aligned accesses from one origin: two either coincide or are disjoint.
pub(super) type Grid = (Origin, Type);

#[derive(Clone, Copy, Default)]
struct Writes {
    last: Time,
    /// The grid of the latest writes, and the time of the last write to any other.
    run: Option<(Grid, Time)>,
}

pub(super) struct Forwarding {
    contents: FxHashMap<(Grid, u32), (Value, Block, Time)>,
    writes: Vec<Writes>,
    now: Time,
    last_fence: Time,
}

impl Forwarding {
    pub(super) fn new(regions: usize) -> Self {
        Self {
            contents: FxHashMap::default(),
            writes: vec![Writes::default(); regions],
            now: 0,
            last_fence: 0,
        }
    }

    /// The grid of an access that may be forwarded.
    pub(super) fn grid(origin: Origin, ty: Type, access: Access) -> Option<Grid> {
        let is_plain =
            access.flags.is_empty() && ty.count() == 1 && access.offset.is_multiple_of(ty.bytes());
        is_plain.then_some((origin, ty))
    }

    pub(super) fn forget_all(&mut self) {
        self.now += 1;
        self.last_fence = self.now;
    }

    /// Notes a write, to an unknown place in the region if there is no grid.
    pub(super) fn write(&mut self, region: Region, place: Option<(Grid, u32)>) {
        self.now += 1;
        let writes = &mut self.writes[region.0];
        let grid = place.map(|(grid, _)| grid);
        if writes.run.map(|(running, _)| running) != grid {
            writes.run = grid.map(|grid| (grid, writes.last));
        }
        writes.last = self.now;
        if let Some(place) = place {
            self.contents.remove(&place);
        }
    }

    pub(super) fn remember(&mut self, b: &Builder, place: (Grid, u32), value: Value) {
        self.contents
            .insert(place, (value, b.current_block(), self.now));
    }

    pub(super) fn recall(&self, b: &Builder, region: Region, place: (Grid, u32)) -> Option<Value> {
        let &(value, block, time) = self.contents.get(&place)?;
        let writes = self.writes[region.0];
        let clobbered = match writes.run {
            Some((grid, before)) if grid == place.0 => before,
            _ => writes.last,
        };
        (time >= clobbered.max(self.last_fence) && b.dominates_here(block)).then_some(value)
    }
}
