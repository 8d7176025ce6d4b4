//! Reads and writes EXEC, and remembers a value that equals it so that it is saved only once.

use machine_ir::{Effects, Operand};

use super::Selector;
use super::emit::Operands;
use super::source::{Epoch, Inactive, Mask, Source, Word};
use crate::isa::Wave;
use crate::machine::{Action, CLOBBERS_SCC, MaskOp, Opcode};

/// What is known of the active lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Exec {
    /// A constant or a saved mask that equals EXEC.
    pub(super) copy: Option<Word>,
    pub(super) epoch: Epoch,
}

impl Exec {
    /// A graphics stage has no `invocations`, and may start with any lanes.
    pub(super) fn at_start(invocations: Option<u32>, wave: Wave) -> Self {
        let copy = match invocations {
            Some(invocations) if invocations.is_multiple_of(wave.lanes()) => Some(Word::ONES),
            Some(invocations @ ..32) => Some(Word::Const((1 << invocations) - 1)),
            _ => None,
        };
        Self {
            copy,
            epoch: Epoch::default(),
        }
    }

    pub(super) fn is_full(self) -> bool {
        self.copy == Some(Word::ONES)
    }
}

impl Selector<'_> {
    /// Notes that the active lanes may have changed.
    pub(super) fn forget_exec(&mut self) {
        self.epochs += 1;
        self.exec = Exec {
            copy: None,
            epoch: Epoch(self.epochs),
        };
    }

    /// A value that equals EXEC from here on.
    pub(super) fn save_exec(&mut self) -> Word {
        let saved = self
            .exec
            .copy
            .unwrap_or_else(|| Word::Temp(self.copy(Word::Exec, self.mask_class)));
        self.exec.copy = Some(saved);
        saved
    }

    pub(super) fn write_exec(&mut self, op: MaskOp, words: &[Word]) {
        let op = op.op(self.isa.wave);
        let sources: smallvec::SmallVec<[Source; 2]> =
            words.iter().map(|&word| word.into()).collect();
        let opcode = Opcode::machine(op, Effects::SETS_LANES);
        self.push_scalar(opcode, op, &[self.operand(Word::Exec)], &sources, None);
        self.forget_exec();
    }

    /// Brings back a state that has a copy.
    pub(super) fn restore_exec(&mut self, state: Exec) {
        self.write_exec(MaskOp::Move, state.copy.as_slice());
        self.exec = state;
    }

    /// Switches off the lanes where any of the masks is false, and gives the state before, with a copy.
    pub(super) fn narrow_exec(&mut self, masks: &[Mask]) -> Exec {
        let before = self.exec;
        let must_be_upright =
            before.copy.is_none() && !self.isa.has(MaskOp::AndNotSaveExec.op(self.isa.wave));
        let (mut operands, mut inverted) = (Operands::new(), 0);
        for &mask in masks {
            let mask = if must_be_upright {
                self.upright(mask)
            } else {
                mask
            };
            inverted |= u8::from(mask.inverted) << operands.len();
            operands.push(self.operand(mask.word));
        }
        let saved = before
            .copy
            .is_none()
            .then(|| self.out.value(self.mask_class));
        let is_within = masks.iter().all(|&mask| self.is_within_exec(mask));
        let results: Operands = saved
            .map(Operand::from)
            .into_iter()
            .chain([CLOBBERS_SCC])
            .collect();
        self.out.push(
            Opcode::new(
                Action::Narrow {
                    inverted,
                    is_within,
                },
                Effects::SETS_LANES,
            ),
            &results,
            &operands,
        );
        self.flag = None;
        self.forget_exec();
        Exec {
            copy: saved.map(Word::Temp).or(before.copy),
            ..before
        }
    }

    /// Switches to the other lanes of those that were saved.
    pub(super) fn complement_exec(&mut self, saved: Word) {
        let opcode = Opcode::new(Action::Complement, Effects::SETS_LANES);
        let exec = self.operand(Word::Exec);
        self.out
            .push(opcode, &[exec, CLOBBERS_SCC], &[self.operand(saved), exec]);
        self.flag = None;
        self.forget_exec();
    }

    /// Whether a mask's word has no bit set outside the active lanes.
    pub(super) fn is_within_exec(&self, mask: Mask) -> bool {
        self.exec.is_full()
            || mask.word == Word::ZERO
            || mask.inactive == Inactive::Zero(self.exec.epoch)
    }

    /// The active lanes in which a boolean holds.
    pub(super) fn active_lanes(&mut self, mask: Mask) -> Word {
        match mask {
            Mask {
                inverted: false, ..
            } if self.is_within_exec(mask) => mask.word,
            Mask {
                word: Word::ONES, ..
            } => Word::Temp(self.copy(Word::Exec, self.mask_class)),
            Mask { word, inverted, .. } => {
                let op = if inverted {
                    MaskOp::AndNot
                } else {
                    MaskOp::And
                };
                self.mask_op(op, &[Word::Exec.into(), word.into()], None)
            }
        }
    }
}
