//! From allocated instructions to a code object.
