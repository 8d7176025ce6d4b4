//! Separates instructions that the hardware gets wrong when they come too close together.
//!
//! Where LLVM and Mesa disagree on a hazard, the stricter rule is kept.

mod gcn;
mod parameter_loads;
mod rdna1;
mod scalar_reads;
mod vector_results;

pub(super) use rdna1::wait_for_stores;

use super::draft::Draft;
use super::flow;
use crate::isa::{Errata, Field, Flags, Format, Generation, Inst, Isa, Mods, Op, Operand, Wave};

pub(super) fn fix(isa: Isa, draft: &mut Draft, follows_other_code: bool) {
    let (generation, errata) = (isa.generation(), isa.target.errata());
    let present = Present::in_code(&draft.code);
    if present.denorm_mode && generation < Generation::Gfx11 {
        draft.rewrite(pause_before_denorm_modes);
    }
    let mut fixer = Fixer {
        draft,
        follows_other_code,
    };
    if present.permlane {
        fixer.run(Permlanes {
            follows_cmpx: false,
        });
    }
    match generation {
        Generation::Gfx8 | Generation::Gfx9 => fixer.run(gcn::WaitStates::new(isa)),
        Generation::Gfx10 => fixer.run(rdna1::Hazards::new(isa)),
        Generation::Gfx10_3 => {}
        Generation::Gfx11 => {
            if isa.wave == Wave::W64 {
                fixer.run(scalar_reads::MaskWrites::new(isa));
            }
            if isa.wave == Wave::W64 || present.transcendental || follows_other_code {
                fixer.run(vector_results::InFlight::new(isa));
            }
        }
        Generation::Gfx12 => fixer.run(scalar_reads::Rewrites::new(isa)),
    }
    if present.parameter_load {
        fixer.run(parameter_loads::InUse::new(isa));
    }
    if present.export && errata.contains(Errata::EXPORT_PRIORITY) {
        draft.rewrite(lower_priority_after_exports);
    }
}

/// Whether the code has each kind of instruction that some pass is only needed for.
#[derive(Default)]
struct Present {
    denorm_mode: bool,
    permlane: bool,
    transcendental: bool,
    parameter_load: bool,
    export: bool,
}

impl Present {
    fn in_code(code: &[Inst]) -> Self {
        let mut present = Self::default();
        for &Inst { op, .. } in code {
            present.denorm_mode |= op == Op::s_denorm_mode;
            present.permlane |= op.is_permlane();
            present.transcendental |= op.has(Flags::TRANSCENDENTAL);
            present.parameter_load |= op == Op::lds_param_load;
            present.export |= op == Op::exp;
        }
        present
    }
}

struct Fixer<'a> {
    draft: &'a mut Draft,
    follows_other_code: bool,
}

impl Fixer<'_> {
    fn run(&mut self, clean: impl flow::Tracker) {
        self.draft.track(if self.follows_other_code {
            clean.worst()
        } else {
            clean
        });
    }
}

/// The dependency counters that an `s_waitcnt_depctr` waits to see at zero, as a mask of its fields.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Drain(u16);

impl Drain {
    const NONE: Self = Self(0);

    fn by(inst: &Inst) -> Self {
        if inst.op == Op::s_waitcnt_depctr {
            Self(!inst.mods.imm())
        } else {
            Self::NONE
        }
    }

    fn and(self, counter: Field) -> Self {
        Self(self.0 | counter.place(u32::MAX) as u16)
    }

    fn has(self, counter: Field) -> bool {
        self.and(counter) == self
    }

    /// Appends the wait, or joins it to one that `out` ends with.
    fn emit(self, origin: u32, out: &mut Vec<Inst>) {
        // The other two bits are unused, and LLVM's assembler has them clear.
        const COUNTERS: u16 = 0xff9f;
        match out.last_mut() {
            _ if self == Self::NONE => {}
            Some(last) if last.op == Op::s_waitcnt_depctr => {
                last.mods = Mods::Imm(last.mods.imm() & !self.0)
            }
            _ => out
                .push(Inst::control(Op::s_waitcnt_depctr, COUNTERS & !self.0).with_origin(origin)),
        }
    }
}

/// Whether an instruction makes the hardware wait for all vector ALU results.
pub(super) fn drains_vector_results(inst: &Inst) -> bool {
    let format = inst.op.format();
    format.is_vmem()
        || matches!(format, Format::Ds | Format::Export)
        || Drain::by(inst).has(crate::isa::depctr::VA_VDST)
}

/// VcmpxPermlane: a `v_permlane` straight after `v_cmpx` sees the old EXEC. Any other vector
/// instruction separates them, but for `v_nop` and interpolation.
#[derive(Clone)]
struct Permlanes {
    follows_cmpx: bool,
}

impl flow::Tracker for Permlanes {
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        if self.follows_cmpx && inst.op.is_permlane() {
            out.push(
                Inst::new(Op::v_mov_b32, &inst.src[..1], &inst.src[..1]).with_origin(inst.origin),
            );
        }
        let format = inst.op.format();
        if format.is_valu() && format != Format::Interp && inst.op != Op::v_nop {
            self.follows_cmpx = inst.dst[0] == Operand::EXEC;
        }
        out.push(*inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let has_news = other.follows_cmpx && !self.follows_cmpx;
        self.follows_cmpx |= has_news;
        has_news
    }

    fn worst(&self) -> Self {
        Self { follows_cmpx: true }
    }
}

/// FPAtomicToDenormMode, on gfx10: `s_denorm_mode` comes 3 wait states after a float atomic. It is
/// too rare to be worth looking for one.
fn pause_before_denorm_modes(code: &[Inst], out: &mut Vec<Inst>) {
    for inst in code {
        if inst.op == Op::s_denorm_mode {
            out.push(Inst::control(Op::s_nop, 2).with_origin(inst.origin));
        }
        out.push(*inst);
    }
}

/// On gfx1150 a shader that exports runs at priority 2, and drops to 0 while its exports leave.
fn lower_priority_after_exports(code: &[Inst], out: &mut Vec<Inst>) {
    let raise = Inst::control(Op::s_setprio, 2);
    let pause = [Inst::control(Op::s_nop, 0); 2];
    out.push(raise);
    for (at, inst) in code.iter().enumerate() {
        out.push(*inst);
        let next = code.get(at + 1).map(|next| next.op);
        if inst.op != Op::exp || next == Some(Op::exp) {
            continue;
        }
        out.push(Inst::control(Op::s_setprio, 0));
        if next == Some(Op::s_endpgm) {
            out.extend(pause);
        } else {
            out.push(Inst::new(Op::s_waitcnt_expcnt, &[], &[Operand::NULL]).with(Mods::Imm(0)));
            out.extend(pause.into_iter().chain([raise]));
        }
    }
}
