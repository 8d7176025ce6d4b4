//! Hands out runs of workgroups, and stops them when asked to.
//!
//! The calling thread starts at once. It calls in rayon's threads only when it first runs out of
//! fuel, so a small dispatch never waits for a thread to wake.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use ir_core::dispatch::{Dispatch, TimedOut};

use super::Storage;
use super::graphics::DRAW_GRID;
use super::resources::Resources;
use super::serve::Server;
use crate::layout::{COPIES_BYTES, Right, SlotEntry, VECTOR_BYTES, field};
use crate::program::Program;
use crate::request::Site;
use crate::{Kernel, LANES, RunError};

/// The IR instructions that run between two checks: some tens of microseconds.
const FUEL: u32 = 1 << 17;
/// Runs shrink toward the end of a dispatch, so that threads finish together.
const RUNS_PER_THREAD: u64 = 8;

struct Run<'a> {
    program: &'a Program,
    resources: Resources<'a>,
    push_constants: &'a [u8],
    groups: [u32; 3],
    total: u64,
    threads: u64,
    /// The first workgroup that no thread has taken.
    next: AtomicU64,
    deadline: Option<Instant>,
    cancel: &'a AtomicBool,
    failure: OnceLock<RunError>,
}

pub(crate) fn run(
    kernel: &Kernel,
    dispatch: &mut Dispatch,
    cancel: &AtomicBool,
) -> Result<(), RunError> {
    let (groups, push_constants, deadline) =
        (dispatch.groups, dispatch.push_constants, dispatch.deadline);
    let mut resources = Resources::new(dispatch, &kernel.interface)?;
    let (groups, total, invocations) = match &resources.invocations {
        Some(draw) => (DRAW_GRID, draw.count().div_ceil(LANES as u64), draw.count()),
        None => {
            let total = groups.into_iter().map(u128::from).product::<u128>();
            let total = i64::try_from(total).map_err(|_| RunError::TooManyGroups)? as u64;
            (
                groups,
                total,
                total.saturating_mul(kernel.program.env.invocations().into()),
            )
        }
    };
    let variant = match &kernel.variants {
        Some(variants) => variants
            .choose(&resources.images, invocations, &kernel.interface)?
            .inspect(|_| resources.lend_images(variants.slots())),
        None => None,
    };
    let run = Run {
        program: variant.as_deref().unwrap_or(&kernel.program),
        resources,
        push_constants,
        groups,
        total,
        threads: if total > 1 {
            total.min(rayon::current_num_threads() as u64)
        } else {
            total
        },
        next: AtomicU64::new(0),
        deadline,
        cancel,
        failure: OnceLock::new(),
    };
    match run.threads {
        0 => {}
        1 => run.work(Some(&|| {})),
        _ => rayon::in_place_scope(|scope| {
            let recruit = || (1..run.threads).for_each(|_| scope.spawn(|_| run.work(None)));
            run.work(Some(&recruit));
        }),
    }
    run.failure.into_inner().map_or(Ok(()), Err)
}

impl Run<'_> {
    fn fail(&self, error: RunError) {
        self.failure.get_or_init(|| error);
    }

    fn may_go_on(&self) -> bool {
        if self.cancel.load(Relaxed) {
            self.fail(RunError::Cancelled);
        } else if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            self.fail(TimedOut.into());
        }
        self.failure.get().is_none()
    }

    /// The first of some workgroups, and how many there are.
    fn take(&self) -> Option<(u64, u32)> {
        let shares = if self.threads == 1 {
            1
        } else {
            self.threads * RUNS_PER_THREAD
        };
        let count = |first: u64| (self.total - first).div_ceil(shares).min(u32::MAX.into());
        let after = |first| (first < self.total).then(|| first + count(first));
        let first = self.next.try_update(Relaxed, Relaxed, after).ok()?;
        Some((first, count(first) as u32))
    }

    /// Only the first thread has `recruit`, and it is alone until it calls that.
    fn work(&self, recruit: Option<&dyn Fn()>) {
        let reused = self.program.idle().pop();
        let reused = reused.inspect(|storage| storage.erase(self.program));
        match reused.map_or_else(|| Storage::new(self.program), Ok) {
            Ok(storage) => {
                self.prepare(&storage);
                self.run_groups(&storage, recruit);
                self.program.idle().push(storage);
            }
            Err(error) => self.fail(error),
        }
    }

    fn prepare(&self, storage: &Storage) {
        let layout = &self.program.generated.layout;
        for (slot, extent) in self.resources.slots.iter().enumerate() {
            storage.write(layout.slot(slot), extent.entry());
        }
        self.copy_tables(storage);
        let given =
            &self.push_constants[..self.push_constants.len().min(layout.push.bytes as usize)];
        storage.clear(layout.push.start, layout.push.bytes);
        storage.write_all(layout.push.start, given);
        storage.write(field!(Header.groups), self.groups);
        storage.write(field!(Header.fuel), FUEL);
    }

    /// A load may take more bytes than it needs, and then needs the host if those pass the end of
    /// its range. In a small table most would, so the code gets a copy with padding.
    fn copy_tables(&self, storage: &Storage) {
        let layout = &self.program.generated.layout;
        let mut start = layout.copies;
        for (slot, memory) in &self.resources.tables {
            let bytes = &self.resources.sources[memory.buffer][memory.range.clone()];
            let size = bytes.len() as u32;
            let padded = size.next_multiple_of(VECTOR_BYTES) + VECTOR_BYTES;
            if start + padded > layout.copies + COPIES_BYTES {
                continue;
            }
            storage.write_all(start, bytes);
            storage.clear(start + size, padded - size);
            let mut entry = SlotEntry {
                start: storage.address(start),
                sizes: [0; _],
            };
            for (right, size) in [
                (Right::Read, size),
                (Right::AtomicRead, size),
                (Right::Overread, padded),
            ] {
                entry.sizes[right as usize] = size;
            }
            storage.write(layout.slot(*slot), entry);
            start += padded;
        }
    }

    fn run_groups(&self, storage: &Storage, mut recruit: Option<&dyn Fn()>) {
        let (program, resources) = (self.program, &self.resources);
        let server = Server {
            program,
            storage,
            resources,
        };
        storage.write(field!(Header.is_alone), u32::from(recruit.is_some()));
        let mut host = || match storage.read(field!(Header.site)) {
            Site::POLL => {
                if let Some(recruit) = recruit.take_if(|_| self.next.load(Relaxed) < self.total) {
                    storage.write(field!(Header.is_alone), 0_u32);
                    recruit();
                }
                storage.write(field!(Header.fuel), FUEL);
                self.may_go_on()
            }
            site => {
                server.serve(&program.generated.sites[site as usize]);
                true
            }
        };
        let [width, height, _] = self.groups.map(u64::from);
        while let Some((first, count)) = self.take()
            && self.failure.get().is_none()
        {
            let group = [
                first % width,
                first / width % height,
                first / width / height,
            ];
            storage.write(field!(Header.group), group.map(|id| id as u32));
            storage.write(field!(Header.groups_left), count);
            // SAFETY: the storage was made for this program and belongs to this thread. `prepare` has
            // filled its slot table from buffers that stay borrowed until the dispatch ends.
            unsafe { program.executable.run(storage.pointer(0, 0), &mut host) };
        }
    }
}
