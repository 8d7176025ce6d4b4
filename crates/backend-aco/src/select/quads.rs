//! Reads between the four lanes of a quad, and the derivatives that are made of them.

use ir_core::Op as Ir;

use super::Selector;
use super::source::{Epoch, Shape, Source, Word};
use crate::isa::{Dpp, DppPattern, Op};

/// The pattern in which each lane of a quad reads the lane that `source` gives.
pub(super) fn quad_pattern(source: impl Fn(u8) -> u8) -> DppPattern {
    DppPattern::QuadPerm((0..4).map(|lane| (source(lane) & 3) << (2 * lane)).sum())
}

impl Selector<'_> {
    /// Whether all the lanes that the shader started with are active.
    pub(super) fn has_whole_quads(&self) -> bool {
        self.exec.epoch == Epoch::default()
    }

    /// A VGPR as other lanes of the quad have it. A user may do that read itself.
    pub(super) fn within_quad(&mut self, word: Word, pattern: DppPattern) -> Source {
        let moved = self.across_lanes(Op::v_mov_b32, Dpp::new(pattern), &[word]);
        match word {
            Word::Temp(register) => {
                Source::shaped(moved, Shape::Shuffled(register, pattern, self.exec.epoch))
            }
            _ => moved.into(),
        }
    }

    /// The difference between two lanes of each quad.
    pub(super) fn derivative(&mut self, op: Ir, word: Word) -> Source {
        let step = if matches!(op, Ir::DdxFine | Ir::DdxCoarse) {
            1
        } else {
            2
        };
        let own = if matches!(op, Ir::DdxFine | Ir::DdyFine) {
            3 ^ step
        } else {
            0
        };
        let [near, far] = [0, step].map(|offset| quad_pattern(|lane| lane & own | offset));
        let word = self.in_vgpr(word);
        if self.has_whole_quads() {
            let difference = self.across_lanes(Op::v_subrev_f32, Dpp::new(near), &[word, word]);
            return self.within_quad(difference, far);
        }
        // Vulkan leaves this undefined if part of the quad is inactive, but shaders rely on it after
        // a discard. Reading only the operand from other lanes gives it the best chance.
        let fetch_inactive = self.isa.is_rdna();
        let [near, far] = [near, far].map(|pattern| Dpp {
            fetch_inactive,
            ..Dpp::new(pattern)
        });
        let subtrahend = self.across_lanes(Op::v_mov_b32, near, &[word]);
        self.across_lanes(Op::v_sub_f32, far, &[word, subtrahend])
            .into()
    }
}
