//! What a G13 core can hold.

/// The most invocations in a workgroup.
pub const MAX_INVOCATIONS: u32 = 1024;
/// The most threadgroup memory for a workgroup, in bytes.
pub const MAX_THREADGROUP_BYTES: u32 = 32 << 10;
/// The most stack for a lane, in words: `stack_adjust` takes a signed 16-bit count.
pub const MAX_STACK_WORDS: u32 = i16::MAX as u32;
/// Words of every stack that hold no data. Apple's compiler adds them, for a reason that is not known.
pub const RESERVED_STACK_WORDS: u32 = 10;
/// The units in which a launch declares register halves, a preamble's, and bytes of threadgroup memory.
pub(crate) const REGISTER_STEP: u32 = 8;
pub(crate) const PREAMBLE_REGISTER_STEP: u32 = 16;
pub(crate) const THREADGROUP_STEP: u32 = 256;
/// The `trap` instructions that follow a program's `stop`, against prefetch.
pub const TRAILING_TRAPS: usize = 8;

/// The most register halves that leave room for each number of threads on a core.
const OCCUPANCY: [(u32, u32); 10] = [
    (104, 1024),
    (112, 896),
    (128, 832),
    (136, 768),
    (144, 704),
    (160, 640),
    (184, 576),
    (208, 512),
    (232, 448),
    (256, 384),
];

/// The threads that a core runs at once when each has this many register halves.
pub fn resident_threads(halves: u32) -> u32 {
    let step = OCCUPANCY.iter().find(|&&(most, _)| halves <= most);
    step.map_or(0, |&(_, threads)| threads)
}

/// The most register halves with which a core runs this many threads at once.
pub fn register_limit(threads: u32) -> u32 {
    let step = OCCUPANCY
        .iter()
        .rfind(|&&(_, resident)| threads <= resident);
    step.map_or(0, |&(halves, _)| halves)
}
