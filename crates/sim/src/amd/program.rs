//! Decodes each instruction once, when a wave first reaches it, and binds it to its meaning.

use std::cell::{Cell, OnceCell};

use backend_aco::isa::{Counter, Ext, Flags, Format, Illegal, Inst, Isa, Op, Operand, Span, Wait};

use super::alu::scalar::ScalarOp;
use super::alu::{Context, Lanewise, lanes};
use super::coherence::Caches;
use super::counters::Queue;
use super::error::Fault;
use super::registers::{Registers, scalar_pair};
use super::settings::{FloatMode, Settings};

/// The part of the simulator that executes an instruction.
pub(super) enum Action {
    Scalar(ScalarOp),
    Lanewise(Box<Lanewise>),
    CrossLane,
    ScalarLoad,
    VectorMemory,
    Image,
    Interpolate,
    Export,
    Invalidate(Caches),
    Wait(Wait),
    Control,
}

/// An instruction, with what is worth working out only once.
pub(super) struct Step {
    pub inst: Inst,
    pub format: Format,
    pub action: Action,
    pub bytes: u32,
    pub reads: Registers,
    pub writes: Registers,
    /// Reads or writes.
    pub touches: Registers,
    /// The queue in which its result arrives, if that is late.
    pub queue: Option<Queue>,
    pub crosses_lanes: bool,
    pub is_transcendental: bool,
    /// How long it takes to issue.
    pub cycles: u64,
}

impl Step {
    /// Whether it waits for a counter to reach zero.
    pub(super) fn drains(&self, counter: Counter) -> bool {
        matches!(self.action, Action::Wait(wait) if wait[counter] == 0)
    }
}

/// A slot for each dword of code.
type Steps = Box<[OnceCell<Box<Step>>]>;

pub(super) struct Program {
    pub isa: Isa,
    pub settings: Settings,
    code: Vec<u32>,
    /// Binding depends on the float mode, so each mode that the code runs in has its own steps.
    steps: [OnceCell<Steps>; 256],
    /// Every scalar register named so far.
    scalars: Cell<u128>,
}

impl Program {
    pub(super) fn new(isa: Isa, settings: Settings, code: &[u8]) -> Self {
        Self {
            isa,
            settings,
            code: code
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_le_bytes)
                .collect(),
            steps: std::array::from_fn(|_| OnceCell::new()),
            scalars: Cell::new(0),
        }
    }

    #[inline]
    pub(super) fn step(&self, offset: u32, mode: FloatMode) -> Result<&Step, Fault> {
        let steps = self.steps[usize::from(mode.0)]
            .get_or_init(|| self.code.iter().map(|_| OnceCell::new()).collect());
        let Some(slot) = steps.get(offset as usize / 4) else {
            return Err(Fault::invalid("execution has left the code"));
        };
        match slot.get() {
            Some(step) => Ok(step),
            None => self
                .bind(offset, mode)
                .map(|step| &**slot.get_or_init(|| step)),
        }
    }

    fn decode(&self, offset: u32) -> Result<(Inst, usize), Fault> {
        let code = self.code.get(offset as usize / 4..).unwrap_or_default();
        self.isa.decode(code).map_err(Fault::invalid)
    }

    /// The instruction at `offset`, as text.
    pub(super) fn describe(&self, offset: u32) -> String {
        self.decode(offset).map_or_else(
            |_| "?".to_owned(),
            |(inst, _)| self.isa.display(&inst).to_string(),
        )
    }

    #[cold]
    fn bind(&self, offset: u32, mode: FloatMode) -> Result<Box<Step>, Fault> {
        let (inst, dwords) = self.decode(offset)?;
        match self.isa.check(&inst) {
            Err(Illegal::Overlap) if overwrites_own_operand(&inst, self.isa) => {
                return Err(Fault::Hazard(
                    "MADIntraFwd: the result of a 64-bit multiply-add overlaps an operand",
                ));
            }
            // The compiler keeps to fewer offsets than work, and executing checks the errata. Other
            // overlaps are those that only Mesa avoids.
            Ok(()) | Err(Illegal::Offset | Illegal::Overlap) => {}
            Err(illegal) => return Err(Fault::invalid(illegal)),
        }
        let (mut reads, mut writes) = (Registers::default(), Registers::default());
        inst.for_each_read(self.isa, |span| reads.insert(span));
        inst.for_each_write(self.isa, |span| writes.insert(span));
        let touches = reads.union(&writes);
        self.check_register_limits(&touches)?;
        let format = inst.op.format();
        let is_dpp = matches!(inst.mods.valu().ext, Ext::Dpp(_) | Ext::Dpp8(_));
        Ok(Box::new(Step {
            format,
            action: self.action(&inst, mode)?,
            bytes: 4 * dwords as u32,
            reads,
            writes,
            touches,
            queue: self.queue(inst.op),
            crosses_lanes: is_dpp || lanes::handles(inst.op),
            is_transcendental: inst.op.has(Flags::TRANSCENDENTAL),
            cycles: match (self.isa.is_rdna(), format.is_valu()) {
                (false, _) => 4,
                (true, true) => self.isa.wave.mask_dwords().into(),
                (true, false) => 1,
            },
            inst,
        }))
    }

    fn action(&self, inst: &Inst, mode: FloatMode) -> Result<Action, Fault> {
        if let Some(wait) = Wait::of(inst, self.isa.generation()) {
            return Ok(Action::Wait(wait));
        }
        if let Some(caches) = Caches::invalidated(inst.op, inst.mods.memory().cache) {
            return Ok(Action::Invalidate(caches));
        }
        if let Some(op) = ScalarOp::new(inst) {
            return Ok(Action::Scalar(op));
        }
        let info = inst.op.info();
        let has_float = info.src.iter().chain(info.dst).any(|ty| ty.is_float());
        let context = Context {
            isa: self.isa,
            settings: &self.settings,
            mode,
            modifiers: inst.mods.valu(),
        };
        let lanewise = || Lanewise::new(inst, &context).map(|op| Action::Lanewise(Box::new(op)));
        Ok(match info.format {
            _ if lanes::handles(inst.op) => Action::CrossLane,
            _ if inst.op == Op::v_nop => Action::Control,
            Format::Valu | Format::Packed | Format::Dual => lanewise()?,
            format if format.is_salu() && has_float => lanewise()?,
            Format::Smem => Action::ScalarLoad,
            Format::Image => Action::Image,
            Format::Export => Action::Export,
            Format::Interp | Format::InterpInRegister | Format::ParamLoad => Action::Interpolate,
            Format::Ds | Format::Buffer | Format::Flat | Format::Global | Format::Scratch => {
                Action::VectorMemory
            }
            _ => Action::Control,
        })
    }

    fn queue(&self, op: Op) -> Option<Queue> {
        Some(match op.format() {
            Format::Smem => Queue::Unordered,
            Format::Ds => Queue::Lds,
            Format::ParamLoad => Queue::ParameterLoads,
            format if !format.is_vmem() => return None,
            _ if !op.has(Flags::SAMPLER) => Queue::Memory,
            _ if !self.settings.orders_samples => Queue::IndependentSampler,
            _ if self.isa.may_skip_sampler(op) => Queue::PointSampler,
            _ => Queue::Sampler,
        })
    }

    fn check_register_limits(&self, touched: &Registers) -> Result<(), Fault> {
        Fault::check_registers("VGPR", touched.vgprs_needed(), self.settings.vgprs)?;
        if self.isa.is_rdna() {
            return Ok(());
        }
        let scalars = self.scalars.get() | touched.scalars();
        self.scalars.set(scalars);
        let named = u128::BITS - (scalars & ((1 << self.isa.max_sgprs()) - 1)).leading_zeros();
        let extra = match [Operand::FLAT_SCRATCH, Operand::VCC]
            .map(|pair| scalars & scalar_pair(pair) != 0)
        {
            [true, _] => 6,
            _ if self.settings.may_replay => 4,
            [false, true] => 2,
            [false, false] => 0,
        };
        Fault::check_registers("SGPR", named + extra, self.settings.sgprs)
    }
}

/// Whether a 64-bit multiply-add writes the first register of an operand. The addend's second is
/// left out: clang lets it overlap where its value does not matter.
fn overwrites_own_operand(inst: &Inst, isa: Isa) -> bool {
    let overlaps = |&first: &Operand| inst.dst_span(0, isa.wave).overlaps(Span::new(first, 1));
    matches!(inst.op, Op::v_mad_u64_u32 | Op::v_mad_i64_i32) && inst.src.iter().any(overlaps)
}
