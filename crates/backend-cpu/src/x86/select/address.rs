//! Turns a base and an offset into addresses that are safe to use in every lane.
//!
//! Safety never rests on what the optimiser knows of a value: each offset is compared, masked or
//! clamped by the instructions made here.

use iced_x86::Code::*;
use ir_core::{Access, AccessFlags, ArrayId, Op, Space, Type, Value};
use machine_ir::Operand;
use smallvec::SmallVec;

use super::Selector;
use super::operands::{Address, anywhere, register};
use super::shuffles::steps;
use super::words::{Form, Word};
use crate::analysis::Rate;
use crate::layout::{Layout, MAX_SPAN, MAX_WORDS, Right, SlotEntry, VECTOR_BYTES, Window, field};
use crate::request::{Direction, Reply, Request, Site, Transfer};
use crate::x86::inst::{Inst, Role, SCALAR, VECTOR, as_immediate, immediate, stored};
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

    fn right(&self) -> Right {
        let is_volatile = self.access.flags.contains(AccessFlags::VOLATILE);
        match (self.direction, is_volatile) {
            (Direction::Load, false) => Right::Read,
            (Direction::Load, true) => Right::AtomicRead,
            (Direction::Store, false) => Right::Write,
            (Direction::Store | Direction::Add, _) => Right::AtomicWrite,
        }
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
    lowest: u32,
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
            direction: match inst.op {
                Op::Load => Direction::Load,
                Op::Store => Direction::Store,
                _ => Direction::Add,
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
        let lowest = shape.offsets.iter().map(|&offset| offset as i32).min()? as u32;
        let distances = shape.offsets.map(|offset| offset.wrapping_sub(lowest));
        Some(Span { distances, lowest })
            .filter(|span| shape.is_affine() && span.farthest() <= limit)
    }

    /// Whether a test at run time might find each lane right after the one before.
    pub(super) fn may_be_consecutive(&self, piece: &Piece) -> bool {
        let zeros = self.function.facts(piece.offset).trailing_zeros();
        piece.access.space == Space::Private
            || !self.shapes[piece.offset].is_affine()
                && piece.bytes <= 4
                && zeros <= piece.bytes.ilog2()
    }

    /// Whether the code can check an access to device memory by itself. The host does the rest,
    /// which keeps a 64-bit atomic load or store in one piece. Finding the buffer of a device
    /// address pays only if it is done seldom.
    fn is_direct(&self, piece: &Piece) -> bool {
        (piece.access.space == Space::Buffer || self.usage[piece.base].rate != Rate::Subgroup)
            && self.shapes[piece.base].is_uniform()
            && !(piece.element_bytes == 8 && piece.access.flags.contains(AccessFlags::VOLATILE))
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
        let first = if as_immediate(first).is_some() {
            first
        } else {
            register(first)
        };
        let active = self
            .active
            .filter(|_| !data.is_empty())
            .unwrap_or(immediate(u32::MAX));
        let (site, operands) = self.transfer(piece, Some(span), reach, [first, active], data);
        let pointer = self.emit_as(
            Inst::LocateSpan { site },
            SCALAR,
            Operand::exclusive,
            &operands,
        );
        Address::new(Role::empty(), pointer, 0)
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
        // A locked instruction that spans two cache lines stalls every core, or faults.
        let offsets = if piece.direction == Direction::Add {
            self.integer_with(Op::And, offsets, !3)
        } else {
            offsets
        };
        // A uniform load serves all lanes, and may stand in an earlier section.
        let is_uniform = data.is_empty()
            && self.shapes[piece.base].is_uniform()
            && self.shapes[piece.offset].is_uniform();
        let active = match self.possibly_empty() {
            _ if is_uniform => self.splat(u32::MAX),
            // The check needs some lane, and a needless load does no harm.
            Some(active) if data.is_empty() => {
                let all = self.splat(u32::MAX);
                self.blend_lanes(1, all, active)
            }
            _ => self.active_lanes(),
        };
        let (site, operands) = self.transfer(piece, None, reach, [register(offsets), active], data);
        let [pointer, offsets] = [SCALAR, VECTOR].map(|class| self.b.value(class).operand());
        self.b.push(
            Inst::LocateLanes { site },
            &[pointer, offsets.exclusive()],
            &operands,
        );
        [pointer, offsets]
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

    /// The [`SlotEntry`] of a uniform slot, or of the two words of a uniform device address.
    fn entry(&mut self, space: Space, base: [Word; 2]) -> Address {
        if space == Space::Device {
            let halves = base.map(|word| self.word_scalar(word));
            return Address::in_storage(self.call(Request::Resolve, &halves, 1)[0]);
        }
        let slot = self.word_scalar(base[0]);
        let slot = self.scalar_extreme(Op::UMin, slot, immediate(self.layout.slot_count));
        let entry = self.scalar_times(slot, size_of::<SlotEntry>() as u32);
        Address::new(Role::IN_STORAGE, entry, self.layout.slots)
    }

    /// The bound for the offsets of an access, and the start of its range.
    fn checks(&mut self, piece: &Piece, bytes: u32, as_vector: bool) -> [Operand; 2] {
        if !self.is_direct(piece) {
            return [self.splat(0), stored(0, SCALAR)];
        }
        let words = self.words_of(piece.base);
        let base @ [low, high] = [words[0], words[words.len() - 1]];
        let (space, right, newest) = (piece.access.space, piece.right(), self.later(low, high));
        let bound = self.form_after(
            newest,
            low,
            Form::Bound {
                high,
                bytes,
                right,
                as_vector,
            },
            |s| {
                let size = s
                    .entry(space, base)
                    .plus(field!(SlotEntry.sizes) + 4 * right as u32);
                let size = s.read_class(SCALAR, size);
                let bound = s.scalar_plus(size, 1_u32.wrapping_sub(bytes));
                let bound = s.scalar_extreme(Op::SMax, bound, immediate(0));
                if as_vector { s.broadcast(bound) } else { bound }
            },
        );
        let start = self.form_after(newest, low, Form::Start { high }, |s| {
            let start = s.entry(space, base).plus(field!(SlotEntry.start));
            s.addressing(Mov_r64_rm64, SCALAR, Role::WIDE, start, &[start.base])
        });
        [bound, start]
    }

    /// The site and operands of an instruction that locates an access to device memory.
    fn transfer(
        &mut self,
        piece: &Piece,
        span: Option<Span>,
        reach: u32,
        offset_and_lanes: [Operand; 2],
        data: &[Operand],
    ) -> (u32, SmallVec<[Operand; 10]>) {
        let base = self.words_of(piece.base);
        let [bound, start] = self.checks(piece, reach, span.is_none());
        let halves = [0, 1].map(|half| {
            base.get(half)
                .map_or(immediate(0), |&word| self.word_as_is(word))
        });
        let checks = [anywhere(bound), Role::WIDE.on(anywhere(start))];
        let operands = [&checks, &halves, &offset_and_lanes, data]
            .into_iter()
            .flatten()
            .copied();
        let site = self.add_site(Site::new(Request::Transfer(Transfer {
            space: piece.access.space,
            displacement: span.map_or(0, |span| piece.access.offset.wrapping_add(span.lowest)),
            offsets: span.map_or([0; LANES], |span| span.distances),
            bytes: piece.bytes,
            element_bytes: piece.element_bytes,
            direction: piece.direction,
            is_atomic: piece.access.flags.contains(AccessFlags::VOLATILE),
            reply: if span.is_some() {
                Reply::Span
            } else {
                Reply::Lanes
            },
        })));
        (site, operands.collect())
    }
}
