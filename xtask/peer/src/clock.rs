//! Clocks, in milliseconds.

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Wall = libc::CLOCK_MONOTONIC as isize,
    ThreadCpu = libc::CLOCK_THREAD_CPUTIME_ID as isize,
    ProcessCpu = libc::CLOCK_PROCESS_CPUTIME_ID as isize,
}

impl Clock {
    /// Runs `work` and returns its result and duration.
    pub(crate) fn time<T>(self, work: impl FnOnce() -> T) -> (T, f64) {
        // The process clock lags by up to a tick for a thread running on another core,
        // until that thread's own clock is read.
        let threads = if matches!(self, Self::ProcessCpu) {
            thread_clocks()
        } else {
            vec![]
        };
        let now = || {
            for &thread in &threads {
                read(thread);
            }
            read(self as libc::clockid_t)
        };
        let start = now();
        let result = work();
        (result, now() - start)
    }
}

fn read(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `time` is valid for writing.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as f64 * 1e3 + time.tv_nsec as f64 / 1e6
}

/// The CPU clock of each thread of this process, numbered as `pthread_getcpuclockid` does on Linux.
fn thread_clocks() -> Vec<libc::clockid_t> {
    let threads = std::fs::read_dir("/proc/self/task")
        .into_iter()
        .flatten()
        .flatten();
    let ids = threads.filter_map(|thread| thread.file_name().to_str()?.parse::<libc::pid_t>().ok());
    ids.map(|id| !id << 3 | 6).collect()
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
