//! Reads SPIR-V into lanec's IR.
