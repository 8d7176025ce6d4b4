//! GCN's wait states: some results reach some users only a few instructions later.

use smallvec::SmallVec;

use crate::finish::flow::Tracker;
use crate::isa::{Ext, Flags, Format, Generation, Inst, Isa, Kind, Op, Operand, Span};

/// The most wait states that anything needs.
const LONGEST: u8 = 5;
/// Stands for the hardware registers of `s_setreg`.
const HARDWARE_REGISTERS: Span = Span::new(Operand::NONE, 1);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    VectorWrite,
    ScalarWrite,
    /// A store of more than two dwords reads its data late.
    WideStore,
}

#[derive(Clone, Copy)]
struct Recent {
    span: Span,
    cause: Cause,
    /// The wait states since.
    age: u8,
}

#[derive(Clone)]
pub(super) struct WaitStates {
    isa: Isa,
    recent: SmallVec<[Recent; 10]>,
    /// After the worst state: this many wait states pass before anything is safe.
    unknown_for: u8,
    /// VCCZ is updated only by a write to all of VCC; this says that the block has had one last.
    has_vccz: bool,
}

impl WaitStates {
    pub(super) fn new(isa: Isa) -> Self {
        Self {
            isa,
            recent: SmallVec::new(),
            unknown_for: 0,
            has_vccz: false,
        }
    }

    /// How many more wait states make `states` since `cause` touched `span`.
    fn missing(&self, cause: Cause, span: Span, states: u8) -> u8 {
        let causes = self
            .recent
            .iter()
            .filter(|it| it.cause == cause && it.span.overlaps(span));
        causes
            .map(|it| states.saturating_sub(it.age))
            .max()
            .unwrap_or(0)
    }

    fn needed_by(&self, inst: &Inst) -> u8 {
        let (isa, format) = (self.isa, inst.op.format());
        let (exec, m0) = (Span::new(Operand::EXEC, 2), Span::new(Operand::M0, 1));
        let mut most = self.unknown_for;
        let mut need = |cause, span, states| most = most.max(self.missing(cause, span, states));
        if format.is_vmem() {
            need(Cause::VectorWrite, exec, 5);
            inst.for_each_read(isa, |span| {
                need(
                    Cause::VectorWrite,
                    span,
                    if span.first.is_vgpr() { 0 } else { 5 },
                )
            });
        }
        if format.is_valu() {
            inst.for_each_write(isa, |span| need(Cause::WideStore, span, 1));
        }
        if matches!(inst.mods.valu().ext, Ext::Dpp(_)) {
            need(Cause::VectorWrite, exec, 5);
            let mut vgpr = |span: Span| {
                need(
                    Cause::VectorWrite,
                    span,
                    if span.first.is_vgpr() { 2 } else { 0 },
                )
            };
            inst.for_each_read(isa, &mut vgpr);
            inst.for_each_write(isa, &mut vgpr);
        }
        match inst.op {
            Op::v_readlane_b32 | Op::v_writelane_b32 => {
                need(Cause::VectorWrite, inst.src_span(1, isa.wave), 4)
            }
            Op::v_div_fmas_f32 | Op::v_div_fmas_f64 => {
                need(Cause::VectorWrite, Span::new(Operand::VCC, 2), 4)
            }
            Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => {
                need(Cause::ScalarWrite, HARDWARE_REGISTERS, 2)
            }
            Op::s_sendmsg => need(Cause::ScalarWrite, m0, 1),
            _ if format == Format::Interp && isa.generation() == Generation::Gfx9 => {
                need(Cause::ScalarWrite, m0, 1)
            }
            _ => {}
        }
        most
    }

    fn pass(&mut self, states: u8) {
        self.unknown_for = self.unknown_for.saturating_sub(states);
        self.recent.retain(|it| {
            it.age += states;
            it.age < if it.span.first.is_vgpr() { 2 } else { LONGEST }
        });
    }

    fn note(&mut self, inst: &Inst) {
        let (isa, format) = (self.isa, inst.op.format());
        let mut note = |cause, span| {
            self.recent.push(Recent {
                span,
                cause,
                age: 0,
            })
        };
        inst.for_each_write(isa, |span| {
            if format.is_valu() || span.first.is_vgpr() {
                note(Cause::VectorWrite, span);
            } else if span.first == Operand::M0 {
                note(Cause::ScalarWrite, span);
            }
            if span.overlaps(Span::new(Operand::VCC, 2)) {
                self.has_vccz = span.dwords == 2 && format != Format::Smem;
            }
        });
        let data = match format {
            Format::Buffer if !inst.src[2].is_register() => Some(inst.src_span(3, isa.wave)),
            Format::Flat | Format::Global | Format::Scratch => Some(inst.src_span(2, isa.wave)),
            _ => None,
        };
        if let Some(data) = data.filter(|data| data.dwords > 2) {
            note(Cause::WideStore, data);
        }
        if matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32) {
            note(Cause::ScalarWrite, HARDWARE_REGISTERS);
        }
    }
}

impl Tracker for WaitStates {
    fn step(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let is_branch = inst.op.kind() == Kind::Branch;
        if inst.op != Op::label {
            if is_branch && inst.op.has(Flags::READS_VCC) && !self.has_vccz {
                self.step(
                    &Inst::new(Op::s_mov_b64, &[Operand::VCC], &[Operand::VCC])
                        .with_origin(inst.origin),
                    out,
                );
            }
            let states = if self.recent.is_empty() {
                self.unknown_for
            } else {
                self.needed_by(inst)
            };
            if states > 0 {
                out.push(Inst::control(Op::s_nop, u16::from(states) - 1).with_origin(inst.origin));
            }
            self.pass(states + 1);
            self.note(inst);
        }
        self.has_vccz &= !is_branch && inst.op != Op::label;
        out.push(*inst);
    }

    fn merge(&mut self, other: &Self) -> bool {
        let before = (self.recent.len(), self.unknown_for);
        self.unknown_for = self.unknown_for.max(other.unknown_for);
        for new in &other.recent {
            if !self
                .recent
                .iter()
                .any(|it| it.span == new.span && it.cause == new.cause && it.age <= new.age)
            {
                self.recent.push(*new);
            }
        }
        before != (self.recent.len(), self.unknown_for)
    }

    fn worst(&self) -> Self {
        Self {
            unknown_for: LONGEST,
            ..Self::new(self.isa)
        }
    }
}
