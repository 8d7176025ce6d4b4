//! Works through inputs in parallel, and reports on each in their order as soon as it can.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::num::{NonZeroU32, NonZeroUsize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::inputs::Input;
use super::report::{Item, Printer, Status};
use crate::error::{Error, Result};
use crate::files;
use crate::source::WGSL_STACK_BYTES;

const MAX_THREADS: usize = 1024;
/// The address space to allow for a thread. The C library's allocator reserves half of it.
pub(super) const THREAD_BYTES: usize = 128 << 20;
/// A batch that is over sooner shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

#[derive(clap::Args)]
pub(super) struct Options {
    /// Print one line of JSON for each item
    #[arg(long)]
    pub(super) json: bool,
    /// Threads to use [default: one for each core]
    #[arg(short = 'j', long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Do the work N times, and report the least time
    #[arg(long, value_name = "N", default_value = "1")]
    pub(super) repeat: NonZeroU32,
}

impl Options {
    /// As many as were asked for, if the process has `bytes_each` of address space for them.
    pub(super) fn threads(&self, bytes_each: usize) -> usize {
        let count = self
            .threads
            .or_else(|| std::thread::available_parallelism().ok());
        let most = (address_space() / bytes_each).clamp(1, MAX_THREADS);
        count.map_or(1, |count| count.get().min(most))
    }

    /// The threads that take one input each. Any but SPIR-V may start another, to translate WGSL.
    pub(super) fn workers(&self, inputs: &[Input]) -> usize {
        let is_spirv = |input: &Input| files::extension(&input.path) == "spv";
        match inputs.iter().all(is_spirv) {
            true => self.threads(THREAD_BYTES),
            false => self.threads(2 * THREAD_BYTES + WGSL_STACK_BYTES),
        }
    }
}

/// What `ulimit -v` allows.
fn address_space() -> usize {
    #[cfg(target_os = "linux")]
    if let Ok(bytes) = rlimit::Resource::AS.get_soft() {
        return bytes.try_into().unwrap_or(usize::MAX);
    }
    usize::MAX
}

/// Finished items, on their way out.
struct Queue<'a> {
    inputs: &'a [Input],
    printer: Printer,
    /// Those that finished before an earlier one.
    waiting: BTreeMap<usize, Item>,
    printed: usize,
    start: Instant,
    bar: Option<ProgressBar>,
    failure: Option<io::Error>,
}

impl Queue<'_> {
    fn add(&mut self, index: usize, item: Item) {
        self.waiting.insert(index, item);
        while let Some(item) = self.waiting.remove(&self.printed) {
            let mut print = || self.printer.print(&self.inputs[self.printed], &item);
            let printed = match &self.bar {
                Some(bar) => bar.suspend(print),
                None => print(),
            };
            self.failure = self.failure.take().or(printed.err());
            self.printed += 1;
        }
        let done = self.printed + self.waiting.len();
        if self.start.elapsed() > PROGRESS_DELAY && io::stderr().is_terminal() {
            let total = self.inputs.len();
            let bar = self.bar.get_or_insert_with(|| progress_bar(total));
            bar.set_position(done as u64);
        }
    }
}

fn progress_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    ProgressBar::new(total as u64).with_style(style.expect("the template is valid"))
}

/// Does `work` for every input. Gives whether all went well.
pub(super) fn run(
    inputs: &[Input],
    threads: usize,
    printer: Printer,
    work: impl Fn(&Input) -> Result<Item> + Sync,
) -> io::Result<bool> {
    let queue = Mutex::new(Queue {
        inputs,
        printer,
        waiting: BTreeMap::new(),
        printed: 0,
        start: Instant::now(),
        bar: None,
        failure: None,
    });
    let next = AtomicUsize::new(0);
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(input) = inputs.get(index) else {
                break;
            };
            let item = attempt(|| input.check().and_then(|()| work(input)));
            let mut queue = queue.lock().expect("printing does not panic");
            queue.add(index, item);
            if queue.failure.is_some() && !queue.printer.has_other_outputs {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(inputs.len()) {
            // Fewer threads do the same work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    let mut queue = queue.into_inner().expect("printing does not panic");
    queue.bar.iter().for_each(ProgressBar::finish_and_clear);
    match queue.failure.or_else(|| queue.printer.summarise().err()) {
        Some(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(queue.printer.all_went_well()),
    }
}

/// A panic is a bug in lanec, but it must not cost the user the rest of the batch.
fn attempt(work: impl FnOnce() -> Result<Item>) -> Item {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied());
        let message = message.unwrap_or("no message");
        Err(Error::target(format!("internal error: {message}")))
    });
    result.unwrap_or_else(|error| Item {
        detail: error.to_string(),
        ..Item::new(Status::Error)
    })
}
