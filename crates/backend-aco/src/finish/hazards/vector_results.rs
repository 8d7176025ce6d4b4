//! gfx11's hazards on vector ALU results that are still in flight.
//!
//! VALUTransUse: a transcendental's result is not ready for 6 vector instructions or 2
//! transcendentals. VALUPartialForwarding, in wave64: an instruction must not read two recent
//! results that were written on either side of a scalar write to EXEC.

use smallvec::SmallVec;

use super::{Drain, drains_vector_results};
use crate::finish::flow::Tracker;
use crate::finish::registers::{EXEC, scalar_writes};
use crate::isa::{Errata, Ext, Flags, Inst, Isa, Span, Wave, depctr};

const TRANSCENDENTAL_WINDOW: u8 = 6;
/// The later result may be this many vector instructions old, and the earlier this many more.
const FORWARDING_WINDOWS: [u8; 2] = [4, 3];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Written {
    span: Span,
    /// Vector instructions since.
    age: u8,
    /// How many more transcendentals it takes to make the result safe.
    transcendentals_left: u8,
    /// Bit `n` is set if EXEC was written with this result `n` vector instructions old.
    exec_writes: u8,
}

#[derive(Clone)]
pub(super) struct InFlight {
    isa: Isa,
    tracks_transcendentals: bool,
    written: SmallVec<[Written; 10]>,
    is_unknown: bool,
}

impl InFlight {
    pub(super) fn new(isa: Isa) -> Self {
        let tracks_transcendentals = isa.target.errata().contains(Errata::TRANSCENDENTAL_USE);
        Self {
            isa,
            tracks_transcendentals,
            written: SmallVec::new(),
            is_unknown: false,
        }
    }

    fn endangers(&self, inst: &Inst) -> bool {
        let mut read: SmallVec<[Written; 8]> = SmallVec::new();
        let mut visit = |span: Span| {
            read.extend(
                self.written
                    .iter()
                    .copied()
                    .filter(|it| it.span.overlaps(span)),
            )
        };
        inst.for_each_read(self.isa, &mut visit);
        if inst.keeps_part_of_result(self.isa.generation())
            || !matches!(inst.mods.valu().ext, Ext::None)
        {
            inst.for_each_write(self.isa, &mut visit);
        }
        let straddles = |earlier: &Written, later: &Written| {
            let gap = earlier.age.wrapping_sub(later.age);
            later.age <= FORWARDING_WINDOWS[0]
                && gap <= FORWARDING_WINDOWS[1]
                && earlier.exec_writes & ((1 << gap) - 1) != 0
        };
        read.iter().any(|it| {
            it.transcendentals_left > 0
                || it.exec_writes != 0 && read.iter().any(|later| straddles(it, later))
        })
    }

    fn vector_alu(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let is_wave64 = self.isa.wave == Wave::W64;
        let is_transcendental = inst.op.has(Flags::TRANSCENDENTAL);
        if self.is_unknown
            || self
                .written
                .iter()
                .any(|it| it.transcendentals_left | it.exec_writes != 0)
                && self.endangers(inst)
        {
            Drain::NONE.and(depctr::VA_VDST).emit(inst.origin, out);
            *self = Self::new(self.isa);
        }
        self.written.retain(|it| {
            it.age += 1;
            let passed = if it.age < TRANSCENDENTAL_WINDOW {
                is_transcendental.into()
            } else {
                u8::MAX
            };
            it.transcendentals_left = it.transcendentals_left.saturating_sub(passed);
            let window = FORWARDING_WINDOWS[0]
                + if it.exec_writes == 0 {
                    0
                } else {
                    FORWARDING_WINDOWS[1]
                };
            it.transcendentals_left > 0 || is_wave64 && it.age <= window
        });
        let transcendentals_left = if is_transcendental && self.tracks_transcendentals {
            2
        } else {
            0
        };
        if (is_wave64 || transcendentals_left > 0) && inst.dst[0].is_vgpr() {
            inst.for_each_write(self.isa, |span| {
                self.written.push(Written {
                    span,
                    age: 0,
                    transcendentals_left,
                    exec_writes: 0,
                })
            });
        }
    }
}

impl Tracker for InFlight {
    #[inline]
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let format = inst.op.format();
        if format.is_valu() {
            self.vector_alu(inst, out);
        } else if drains_vector_results(inst) {
            self.written.clear();
            self.is_unknown = false;
        } else if self.isa.wave == Wave::W64 && scalar_writes(self.isa, inst) & EXEC != 0 {
            self.written
                .iter_mut()
                .for_each(|it| it.exec_writes |= 1 << it.age);
        }
        out.push(*inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let mut has_news = other.is_unknown && !self.is_unknown;
        self.is_unknown |= other.is_unknown;
        for new in &other.written {
            let Some(known) = self
                .written
                .iter_mut()
                .find(|it| it.span == new.span && it.age == new.age)
            else {
                self.written.push(*new);
                has_news = true;
                continue;
            };
            let before = *known;
            known.transcendentals_left = known.transcendentals_left.max(new.transcendentals_left);
            known.exec_writes |= new.exec_writes;
            has_news |= *known != before;
        }
        has_news
    }

    fn worst(&self) -> Self {
        Self {
            is_unknown: true,
            ..Self::new(self.isa)
        }
    }
}
