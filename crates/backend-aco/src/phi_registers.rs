//! Phi registers: the order in which a block's phis choose theirs.
//!
//! All of a block's live phis are placed before any is given a register. If making room for one then
//! splits a live range, the value that moves is renamed in its phi; it never gains a second phi,
//! whose inputs would be copied in an order that nothing defines.
//!
//! The phis then choose in rounds, so that one with a free choice cannot take the register that
//! another has all its inputs in:
//!
//! 1. the register that all inputs share, which costs no copy at all;
//! 2. the register of the phi, tie or vector that it flows into;
//! 3. the register of one input;
//! 4. any register, splitting a live range if need be.

use regalloc::PhiChoice;

pub(crate) const CHOICES: [PhiChoice; 3] =
    [PhiChoice::Shared, PhiChoice::Affinity, PhiChoice::Input];
