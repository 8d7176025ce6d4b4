//! The target-independent SSA form of lanec, with its analyses, optimiser and lowerings.
