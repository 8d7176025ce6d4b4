//! Clocks, in milliseconds.

use std::time::Duration;

use nix::time::ClockId;

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Wall,
    ThreadCpu,
    ProcessCpu,
}

impl Clock {
    /// Runs `work` and returns its result and duration.
    pub(crate) fn time<T>(self, work: impl FnOnce() -> T) -> (T, f64) {
        // The process clock lags by up to a tick for a thread running on another core,
        // until that thread's own clock is read.
        let (clock, threads) = match self {
            Self::Wall => (ClockId::CLOCK_MONOTONIC, vec![]),
            Self::ThreadCpu => (ClockId::CLOCK_THREAD_CPUTIME_ID, vec![]),
            Self::ProcessCpu => (ClockId::CLOCK_PROCESS_CPUTIME_ID, thread_clocks()),
        };
        let now = || {
            for &thread in &threads {
                read(thread);
            }
            read(clock)
        };
        let start = now();
        let result = work();
        (result, now() - start)
    }
}

/// The clock of a thread that has ended reads 0.
fn read(clock: ClockId) -> f64 {
    clock
        .now()
        .map_or(0.0, |time| Duration::from(time).as_secs_f64() * 1e3)
}

/// The CPU clock of each thread of this process, numbered as `pthread_getcpuclockid` does on Linux.
fn thread_clocks() -> Vec<ClockId> {
    let threads = std::fs::read_dir("/proc/self/task")
        .into_iter()
        .flatten()
        .flatten();
    let ids = threads.filter_map(|thread| thread.file_name().to_str()?.parse::<i32>().ok());
    ids.map(|id| ClockId::from_raw(!id << 3 | 6)).collect()
}

pub(crate) fn minimum(times: &[f64]) -> f64 {
    round(times.iter().copied().fold(f64::INFINITY, f64::min))
}

pub(crate) fn median(times: &[f64]) -> f64 {
    let mut sorted = times.to_vec();
    sorted.sort_by(f64::total_cmp);
    round(sorted[sorted.len() / 2])
}

pub(crate) fn round(ms: f64) -> f64 {
    (ms * 1e4).round() / 1e4
}
