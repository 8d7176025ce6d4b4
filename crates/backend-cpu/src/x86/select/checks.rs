//! Checks accesses to buffers and device addresses. The host serves those that fail.

use iced_x86::Code::*;
use ir_core::{AccessFlags, Op, Space};
use machine_ir::Operand;
use smallvec::SmallVec;

use super::Selector;
use super::address::{Piece, Span};
use super::operands::{Address, anywhere, low, register};
use super::shuffles::steps;
use super::words::{Form, Word};
use crate::LANES;
use crate::analysis::Rate;
use crate::layout::{Right, SlotEntry, field};
use crate::request::{Direction, Memo, Reply, Request, Site, Transfer};
use crate::x86::inst::{Inst, Role, SCALAR, VECTOR, as_immediate, immediate, stored};

/// The bytes after an offset that an access needs, and those that its instructions touch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Reach {
    needed: u32,
    touched: u32,
}

impl Reach {
    fn exactly(bytes: u32) -> Self {
        Self {
            needed: bytes,
            touched: bytes,
        }
    }
}

/// An access may go to `start + offset` if `offset < bound`.
#[derive(Clone, Copy)]
struct Check {
    bound: Operand,
    start: Operand,
    offset: Operand,
}

impl Piece {
    fn is_volatile(&self) -> bool {
        self.access.flags.contains(AccessFlags::VOLATILE)
    }

    /// Only the host keeps a 64-bit atomic load or store in one piece.
    fn needs_host(&self) -> bool {
        self.element_bytes == 8
            && self.is_volatile()
            && !matches!(self.direction, Direction::Update(_))
    }

    fn right(&self) -> Right {
        match (self.direction, self.is_volatile()) {
            (Direction::Load, false) => Right::Read,
            (Direction::Load, true) => Right::AtomicRead,
            (Direction::Store, false) => Right::Write,
            (Direction::Update(_), _) if self.bytes == 8 => Right::LongAtomicWrite,
            (Direction::Store | Direction::Update(_), _) => Right::AtomicWrite,
        }
    }

    fn transfer(&self, is_masked: bool) -> Transfer {
        Transfer {
            space: self.access.space,
            displacement: 0,
            offsets: [0; LANES],
            bytes: self.bytes,
            element_bytes: self.element_bytes,
            direction: self.direction,
            is_atomic: self.is_volatile(),
            is_masked,
            reply: Reply::Lanes,
            memo: None,
        }
    }
}

impl Selector<'_> {
    /// Whether the range of an access is known before it. Asking the host for that of a device
    /// address pays only if it is done seldom.
    pub(super) fn is_direct(&self, piece: &Piece) -> bool {
        (piece.access.space == Space::Buffer || self.usage[piece.base].rate != Rate::Subgroup)
            && self.shapes[piece.base].is_uniform()
            && !piece.needs_host()
    }

    /// As [`Self::locate_span`], given lane 0's offset.
    pub(super) fn check_span(
        &mut self,
        piece: &Piece,
        span: Span,
        touched: u32,
        first: Operand,
        data: &[Operand],
    ) -> Address {
        let offset = as_immediate(first).map_or_else(|| register(first), immediate);
        let needed = span.farthest() + piece.bytes;
        let check = self.direct_check(piece, Reach { needed, touched }, offset, false);
        let active = self.active.filter(|_| !data.is_empty());
        let arguments = [offset, active.unwrap_or(immediate(u32::MAX))];
        let operands = self.locating_operands(piece, check, arguments, data);
        let site = self.add_site(Site::new(Request::Transfer(Transfer {
            displacement: piece.access.offset.wrapping_add(span.lowest),
            offsets: span.distances,
            reply: Reply::Span,
            ..piece.transfer(self.active.is_some())
        })));
        let pointer = self.emit_as(
            Inst::LocateSpan { site },
            SCALAR,
            Operand::exclusive,
            &operands,
        );
        Address::new(Role::empty(), pointer, 0)
    }

    /// As [`Self::locate_lanes`], given each lane's offset.
    pub(super) fn check_lanes(
        &mut self,
        piece: &Piece,
        touched: u32,
        offsets: Operand,
        data: &[Operand],
    ) -> [Operand; 2] {
        let (offset, mut transfer) = (register(offsets), piece.transfer(self.active.is_some()));
        let mut check = if self.is_direct(piece) {
            let needed = piece.bytes;
            self.direct_check(piece, Reach { needed, touched }, offset, true)
        } else if piece.access.space == Space::Device && !piece.needs_host() {
            let recent = self.layout.reserve_recent();
            transfer.memo = Some(Memo {
                recent,
                right: piece.right(),
                reach: touched,
            });
            self.recent_check(piece, Address::in_storage(recent), offsets)
        } else {
            Check {
                bound: self.splat(0),
                start: stored(0, SCALAR),
                offset,
            }
        };
        if let Direction::Update(_) = piece.direction {
            // A locked instruction that spans two cache lines stalls every core, or faults.
            let excess = self.integer_with(Op::And, check.offset, piece.bytes - 1);
            let is_aligned = self.integer_with(Op::IEq, excess, 0);
            check.bound = self.and(is_aligned, check.bound);
        }
        let active = self.checked_lanes(piece);
        let operands = self.locating_operands(piece, check, [offset, active], data);
        let inst = Inst::LocateLanes {
            site: self.add_site(Site::new(Request::Transfer(transfer))),
        };
        let [pointer, offsets] = [SCALAR, VECTOR].map(|class| self.b.value(class).operand());
        self.b
            .push(inst, &[pointer, offsets.exclusive()], &operands);
        [pointer, offsets]
    }

    /// The site and operands of an [`Inst::LoadOrGather`] that touches so many bytes in each lane.
    pub(super) fn check_either_way(
        &mut self,
        piece: &Piece,
        touched: u32,
    ) -> (u32, SmallVec<[Operand; 11]>) {
        let (word, stride) = (self.word(piece.offset), piece.bytes);
        let (offsets, first) = (register(self.word_vector(word)), self.word_scalar(word));
        // Accesses that differ only in their displacement share this.
        let in_step = self.form(word, Form::InStep { stride }, |s| {
            let starts = s.add_lanes(offsets, steps(stride.wrapping_neg()));
            let first = s.plain(VEX_Vpbroadcastd_ymm_xmmm32, VECTOR, &[low(offsets)]);
            let agree = s.integer(Op::IEq, starts, first);
            s.lane_bits(agree)
        });
        let each = self.direct_check(
            piece,
            Reach {
                needed: stride,
                touched,
            },
            offsets,
            true,
        );
        let all = self.direct_check(piece, Reach::exactly(stride * LANES as u32), first, false);
        let (active, displacement) = (self.checked_lanes(piece), piece.access.offset);
        let mut operands = self.locating_operands(piece, each, [offsets, active], &[]);
        operands.extend([in_step, first, all.bound, self.splat(displacement)].map(anywhere));
        let transfer = Transfer {
            displacement,
            ..piece.transfer(self.active.is_some())
        };
        (
            self.add_site(Site::new(Request::Transfer(transfer))),
            operands,
        )
    }

    fn checked_lanes(&mut self, piece: &Piece) -> Operand {
        let is_uniform =
            self.shapes[piece.base].is_uniform() && self.shapes[piece.offset].is_uniform();
        match (piece.direction, self.possibly_empty()) {
            // A uniform load serves all lanes, and may stand in an earlier section.
            (Direction::Load, _) if is_uniform => self.splat(u32::MAX),
            // The check needs some lane, and a needless load does no harm.
            (Direction::Load, Some(active)) => {
                let all = self.splat(u32::MAX);
                self.blend_lanes(1, all, active)
            }
            _ => self.active_lanes(),
        }
    }

    fn locating_operands(
        &mut self,
        piece: &Piece,
        check: Check,
        offset_and_lanes: [Operand; 2],
        data: &[Operand],
    ) -> SmallVec<[Operand; 11]> {
        let base = self.words_of(piece.base);
        let halves = [0, 1].map(|half| {
            base.get(half)
                .map_or(immediate(0), |&word| self.word_as_is(word))
        });
        let check = [
            anywhere(check.bound),
            Role::WIDE.on(anywhere(check.start)),
            check.offset,
        ];
        [&check[..], &halves, &offset_and_lanes, data]
            .into_iter()
            .flatten()
            .copied()
            .collect()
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

    /// One more than the last offset at which a right covers so many bytes. It may be negative.
    fn room(&mut self, entry: Address, right: Right, bytes: u32) -> Operand {
        let size = self.read_class(
            SCALAR,
            entry.plus(field!(SlotEntry.sizes) + 4 * right as u32),
        );
        self.scalar_plus(size, 1_u32.wrapping_sub(bytes))
    }

    fn direct_check(
        &mut self,
        piece: &Piece,
        reach: Reach,
        offset: Operand,
        as_vector: bool,
    ) -> Check {
        let words = self.words_of(piece.base);
        let base @ [low, high] = [words[0], words[words.len() - 1]];
        let (space, right, newest) = (piece.access.space, piece.right(), self.later(low, high));
        let form = Form::Bound {
            high,
            reach,
            right,
            as_vector,
        };
        let bound = self.form_after(newest, low, form, |s| {
            let entry = s.entry(space, base);
            let room = if piece.direction == Direction::Load && reach.touched > reach.needed {
                let needed = s.room(entry, right, reach.needed);
                let touched = s.room(entry, Right::Overread, reach.touched);
                s.scalar_extreme(Op::SMin, needed, touched)
            } else {
                s.room(entry, right, reach.touched)
            };
            let bound = s.scalar_extreme(Op::SMax, room, immediate(0));
            if as_vector { s.broadcast(bound) } else { bound }
        });
        let start = self.form_after(newest, low, Form::Start { high }, |s| {
            let entry = s.entry(space, base);
            s.read_pointer(entry.plus(field!(SlotEntry.start)))
        });
        Check {
            bound,
            start,
            offset,
        }
    }

    /// A check against a [`Recent`](crate::layout::Recent).
    fn recent_check(&mut self, piece: &Piece, recent: Address, offsets: Operand) -> Check {
        let base = self.vectors_of(piece.base);
        let [low, high, bound] = [
            field!(Recent.low),
            field!(Recent.high),
            field!(Recent.bound),
        ]
        .map(|field| self.read_class(VECTOR, recent.plus(field)));
        let distances = self.integer(Op::ISub, base[0], low);
        // No bound is above 2^31, and two terms below that cannot wrap.
        let either = self.integer(Op::Or, distances, offsets);
        let is_far = self.shift_by(Op::SShr, either, 31);
        let is_near = self.integer(Op::IEq, base[1], high);
        let is_near = self.and_not(is_near, is_far);
        Check {
            bound: self.and(is_near, bound),
            start: self.read_pointer(recent.plus(field!(Recent.start))),
            offset: self.integer(Op::IAdd, distances, offsets),
        }
    }

    fn read_pointer(&mut self, address: Address) -> Operand {
        self.addressing(Mov_r64_rm64, SCALAR, Role::WIDE, address, &[address.base])
    }
}
