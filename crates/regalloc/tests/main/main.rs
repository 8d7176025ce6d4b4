//! The allocator, and the machine-ir passes that feed it, on a made-up machine.

mod machine;
mod passes;
mod quality;
mod random;
