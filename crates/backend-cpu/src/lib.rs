//! Runs SPIR-V compute shaders on the CPU as SIMD code.
