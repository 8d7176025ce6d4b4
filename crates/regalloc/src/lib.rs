//! SSA register allocation for any register model.
