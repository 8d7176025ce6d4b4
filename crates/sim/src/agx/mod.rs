//! Executes Apple AGX code.
