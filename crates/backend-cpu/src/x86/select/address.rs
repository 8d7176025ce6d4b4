//! Turns a base and an offset into addresses that are safe to use in every lane.
//!
//! Safety never rests on what the optimiser knows of a value: each offset is compared, masked or
//! clamped by the instructions made here, or for device memory in `checks.rs`.

use ir_core::{Access, ArrayId, Imm, Op, Space, Type, Value};
use machine_ir::Operand;
use smallvec::SmallVec;

use super::Selector;
use super::operands::Address;
use super::shuffles::steps;
use super::words::{Form, Word};
use crate::layout::{Layout, MAX_SPAN, MAX_WORDS, VECTOR_BYTES, Window};
use crate::request::Direction;
use crate::x86::inst::{Role, immediate};
use crate::{LANES, Lanes};

pub(super) const ROW_BYTES: u32 = 4 * MAX_WORDS as u32;

pub(super) type Operands = SmallVec<[Operand; MAX_WORDS]>;

/// One narrow element, or up to four words, that each lane loads or stores.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) base: Value,
    pub(super) offset: Value,
    pub(super) access: Access,
    pub(super) direction: Direction,
    pub(super) bytes: u32,
    pub(super) element_bytes: u32,
}

impl Piece {
    pub(super) fn words(&self) -> u32 {
        self.bytes.div_ceil(4)
    }

    /// The distance between lanes that are adjacent.
    pub(super) fn lane_stride(&self) -> u32 {
        if self.access.space == Space::Private {
            4
        } else {
            self.bytes
        }
    }
}

/// Lanes at known distances, which one check covers.
#[derive(Clone, Copy)]
pub(super) struct Span {
    /// From the lowest lane to each.
    pub(super) distances: Lanes,
    /// From lane 0 to the lowest.
    pub(super) lowest: u32,
}

impl Span {
    pub(super) fn farthest(&self) -> u32 {
        self.distances.into_iter().fold(0, u32::max)
    }
}

impl Selector<'_> {
    pub(super) fn pieces(
        &self,
        value: Value,
        ty: Type,
    ) -> Option<impl Iterator<Item = Piece> + use<>> {
        let inst = self.function[value];
        let (access, element_bytes) = (inst.access()?, ty.element().bytes());
        let is_private = access.space == Space::Private;
        let in_words = ty.bytes().is_multiple_of(4) && (!is_private || access.align >= 4);
        let step = match (in_words, is_private) {
            (true, false) => ROW_BYTES,
            (true, true) => 4,
            (false, _) => element_bytes.min(4),
        };
        let piece = move |start: u32| Piece {
            base: inst.args[0],
            offset: inst.args[1],
            access: access.advanced(start),
            direction: match (inst.op, inst.imm) {
                (_, Imm::Atomic(op, _)) => Direction::Update(op),
                (Op::Load, _) => Direction::Load,
                _ => Direction::Store,
            },
            bytes: step.min(ty.bytes() - start),
            element_bytes,
        };
        (element_bytes > 0).then(|| (0..ty.bytes()).step_by(step as usize).map(piece))
    }

    pub(super) fn span_of(&self, piece: &Piece) -> Option<Span> {
        let shape = &self.shapes[piece.offset];
        if piece.access.space == Space::Private {
            return shape.is_uniform().then_some(Span {
                distances: steps(4),
                lowest: 0,
            });
        }
        let limit = match self.window(piece.access.space) {
            Some(window) => window.bytes,
            None if self.is_direct(piece) => MAX_SPAN - VECTOR_BYTES,
            None => return None,
        };
        let mut offsets = shape.offsets;
        if piece.direction == Direction::Load && offsets != steps(piece.bytes) {
            // Lanes that a small workgroup lacks would only widen the span.
            offsets[self.lanes_present..].fill(0);
        }
        let lowest = offsets.iter().map(|&offset| offset as i32).min()? as u32;
        let distances = offsets.map(|offset| offset.wrapping_sub(lowest));
        Some(Span { distances, lowest })
            .filter(|span| shape.is_affine() && span.farthest() <= limit)
    }

    /// Whether a test at run time might find each lane right after the one before.
    pub(super) fn may_be_consecutive(&self, piece: &Piece) -> bool {
        let zeros = self.function.facts(piece.offset).trailing_zeros();
        piece.access.space == Space::Private
            || !self.shapes[piece.offset].is_affine()
                && !self.shapes.is_data(piece.offset)
                && piece.bytes <= 8
                && zeros <= piece.bytes.ilog2()
    }

    fn window(&self, space: Space) -> Option<Window> {
        match space {
            Space::Push => Some(self.layout.push),
            Space::Constant => Some(self.layout.constant),
            Space::Shared => Some(self.layout.shared),
            _ => None,
        }
    }

    /// What an access adds to its offset operand, to count from the start of its space.
    pub(super) fn displacement(&self, base: Value, access: Access) -> u32 {
        let array = self
            .function
            .constant(base)
            .filter(|_| access.space.has_arrays());
        let start = array.map_or(0, |array| {
            self.function.env.arrays[ArrayId::new(array as usize)].start
        });
        start.wrapping_add(access.offset)
    }

    /// The address of the lowest lane, with `reach` safe bytes after it. `data` are the words of a
    /// store.
    pub(super) fn locate_span(
        &mut self,
        piece: &Piece,
        span: Span,
        reach: u32,
        data: &[Operand],
    ) -> Address {
        let displacement = self
            .displacement(piece.base, piece.access)
            .wrapping_add(span.lowest);
        let (space, offset) = (piece.access.space, self.word(piece.offset));
        if let Some(window) = self.window(space) {
            return self.in_window(space, window, offset, displacement);
        }
        let first = self.word_scalar(offset);
        if space == Space::Private {
            return self.private_vector(piece, first, displacement);
        }
        self.check_span(piece, span, reach, first, data)
    }

    /// A pointer and a vector of offsets, with `reach` safe bytes after each.
    pub(super) fn locate_lanes(
        &mut self,
        piece: &Piece,
        reach: u32,
        data: &[Operand],
    ) -> [Operand; 2] {
        let offsets = self.vector(piece.offset);
        let displacement = self.displacement(piece.base, piece.access);
        if let Some(window) = self.window(piece.access.space) {
            // A piece may start before the window, and still have elements inside.
            let lead = piece.bytes.saturating_sub(piece.element_bytes);
            let offsets = self.add_lanes(offsets, [displacement.wrapping_add(lead); LANES]);
            let pointer = self.pointer(Address::in_storage(window.start - lead));
            return [
                pointer,
                self.integer_with(Op::UMin, offsets, window.bytes + lead),
            ];
        }
        let offsets = self.add_lanes(offsets, [displacement; LANES]);
        if piece.access.space == Space::Private {
            return self.private_lanes(piece, offsets);
        }
        self.check_lanes(piece, reach, offsets, data)
    }

    /// An offset from the pointer of [`Self::locate_lanes`] at which a store does no harm, if the
    /// memory is this thread's own.
    pub(super) fn spare_offset(&self, piece: &Piece) -> Option<u32> {
        match piece.access.space {
            Space::Shared => Some(self.layout.shared.bytes + piece.bytes),
            Space::Private => Some(self.layout.private_bytes * LANES as u32),
            _ => None,
        }
    }

    fn in_window(
        &mut self,
        space: Space,
        window: Window,
        offset: Word,
        displacement: u32,
    ) -> Address {
        let masked = |s: &mut Self, addend: u32| {
            let first = s.word_scalar(offset);
            let biased = s.scalar_plus(first, addend.wrapping_add(window.bias()));
            s.scalar_and(biased, immediate(window.mask()))
        };
        let origin = window.start - window.bias();
        if (displacement as i32).unsigned_abs() <= window.reach() {
            let index = self.form(offset, Form::Index(space), |s| masked(s, 0));
            Address::new(Role::IN_STORAGE, index, origin.wrapping_add(displacement))
        } else {
            Address::new(Role::IN_STORAGE, masked(self, displacement), origin)
        }
    }

    /// Word `w` of a lane is at `32 w + 4 lane`, so a uniform offset names one vector.
    fn private_vector(&mut self, piece: &Piece, offset: Operand, displacement: u32) -> Address {
        let offset = self.scalar_plus(offset, displacement);
        let offset = self.scalar_extreme(Op::UMin, offset, immediate(self.layout.private_bytes));
        let spread = if piece.access.align >= 4 {
            self.scalar_times(offset, LANES as u32)
        } else {
            let [word, byte] = [!3, 3].map(|mask| self.scalar_and(offset, immediate(mask)));
            let word = self.scalar_times(word, LANES as u32);
            self.scalar_add(word, byte)
        };
        Address::new(Role::IN_FRAME, spread, Layout::PRIVATE)
    }

    fn private_lanes(&mut self, piece: &Piece, offsets: Operand) -> [Operand; 2] {
        let offsets = self.integer_with(Op::UMin, offsets, self.layout.private_bytes);
        let spread = if piece.access.align >= 4 {
            self.shift_by(Op::Shl, offsets, LANES.ilog2())
        } else {
            let [word, byte] = [!3, 3].map(|mask| self.integer_with(Op::And, offsets, mask));
            let word = self.shift_by(Op::Shl, word, LANES.ilog2());
            self.integer(Op::Or, word, byte)
        };
        let pointer = self.pointer(Address::new(Role::IN_FRAME, immediate(0), Layout::PRIVATE));
        [pointer, self.add_lanes(spread, steps(4))]
    }
}
