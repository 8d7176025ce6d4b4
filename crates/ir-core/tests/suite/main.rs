//! Tests of ir-core through its public interface.

mod analysis;
mod arithmetic;
mod binding;
mod harness;
mod lanes;
mod passes;
mod text;
