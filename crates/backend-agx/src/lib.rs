//! Compiles SPIR-V to Apple AGX machine code.
