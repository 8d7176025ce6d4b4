//! Times work that is repeated.

use std::time::Duration;

use cpu_time::ThreadTime;

use crate::error::Result;

/// Milliseconds, to the nearest tenth of a microsecond.
pub(crate) fn milliseconds(time: Duration) -> f64 {
    (time.as_secs_f64() * 1e7).round() / 1e4
}

/// Does `work` at least once. Gives its last result, and the least CPU time that it took.
pub(crate) fn fastest<T>(repeat: u32, work: impl Fn() -> Result<T>) -> Result<(T, Duration)> {
    let timed = || {
        let start = ThreadTime::now();
        work().map(|result| (result, start.elapsed()))
    };
    let mut least = Duration::MAX;
    for _ in 1..repeat {
        least = least.min(timed()?.1);
    }
    timed().map(|(result, time)| (result, least.min(time)))
}
