//! The instruction sets.
