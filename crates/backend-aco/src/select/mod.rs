//! Instruction selection: one sweep over the IR, which also does all combining.
//!
//! Every IR value is selected where it stands. A user that can absorb its operand's instruction
//! reads that instruction's operands instead, and dead-code removal drops what no one reads.

mod address;
mod arguments;
mod boolean;
mod combine;
mod condition;
mod control;
mod convert;
mod copies;
mod cube;
mod emit;
mod exec;
mod float;
mod fragment;
mod gather;
mod image;
mod integer;
mod interpolation;
mod lane_mask_phis;
mod memory;
mod mixed;
mod phis;
mod quads;
mod salu;
mod sample;
mod shared;
mod source;
mod stage;
mod start;
mod subgroup;
mod survey;
#[cfg(test)]
mod tests;
mod valu;
mod vertex;

use cfg_emit::Event;
use ir_core::{Block, Divergence, EntityVec, Function, Imm, Op, Traits, Type, Value};
use machine_ir::Class;
use smallvec::SmallVec;

pub(crate) use self::address::coherent_policy;
pub(crate) use self::interpolation::PARAMETER_VGPRS;
use self::source::{Flag, Mask, Selected, Source, Word};
use self::survey::Survey;
use crate::arguments::ArgumentLayout;
use crate::error::Error;
use crate::finish::StartState;
use crate::graphics::{Plan, StageLaunch};
use crate::isa::{self, Generation, Isa};
use crate::machine::{self, Builder, FLOWS};

/// The dwords of a value or a tuple.
type Words = SmallVec<[Word; 4]>;

/// What the code expects of its start state and its registers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    pub(crate) start: StartState,
    /// How many axes of the local id it reads.
    pub(crate) local_id_axes: u8,
    /// VGPRs that it writes in inactive lanes too, and that so stay out of allocation.
    pub(crate) whole_wave_vgprs: u32,
    /// The SGPRs and VGPRs that may hold something when a graphics shader starts.
    pub(crate) stage_sgprs: u32,
    pub(crate) stage_vgprs: u32,
}

impl Needs {
    /// The VGPRs that the hardware fills.
    pub(crate) fn start_vgprs(&self, isa: Isa) -> u32 {
        let local_ids = if isa.generation() >= Generation::Gfx11 {
            1
        } else {
            self.local_id_axes.into()
        };
        local_ids.max(self.stage_vgprs)
    }
}

/// What selection needs to know besides the code.
#[derive(Clone, Copy)]
pub(crate) struct Settings<'a> {
    pub(crate) isa: Isa,
    pub(crate) arguments: &'a ArgumentLayout,
    pub(crate) unchecked: bool,
    pub(crate) graphics: Option<&'a Plan>,
}

/// Gives the selected code, and what it needs from the passes that follow.
pub(crate) fn select(
    function: &Function,
    settings: Settings,
) -> Result<(machine::Function, Needs), Error> {
    let divergence = Divergence::of(function);
    let mut selector = Selector::new(function, &divergence, settings);
    selector.select_start();
    if let Some(plan) = settings.graphics
        && let StageLaunch::Fragment(fragment) = &plan.launch.stage
    {
        selector.start_fragment(plan, fragment);
    }
    for event in cfg_emit::walk(function) {
        match event {
            Event::Block(block) => selector.select_block(block)?,
            Event::If(branch) => selector.begin_if(branch),
            Event::Else(branch) => selector.begin_else(branch),
            Event::EndIf(branch) => selector.end_if(branch),
            Event::Loop(body) => selector.begin_loop(body),
            Event::EndLoop(_) => selector.end_loop(),
            Event::Jump(edge) => selector.jump(edge),
            Event::Break(edge) => selector.break_loop(edge),
            Event::Continue(edge) => selector.continue_loop(edge),
            Event::Return => selector.end_program(),
        }
    }
    Ok((selector.out.finish()?, selector.needs))
}

struct Selector<'a> {
    ir: &'a Function,
    divergence: &'a Divergence,
    survey: Survey<'a>,
    isa: Isa,
    layout: &'a ArgumentLayout,
    unchecked: bool,
    graphics: Option<&'a Plan>,
    mask_class: Class,

    out: Builder,
    needs: Needs,
    selected: EntityVec<Value, Selected>,
    tuples: Vec<Word>,

    block: Block,
    /// The instructions of the block that follow the one being selected.
    upcoming: &'a [Value],
    /// The boolean that SCC holds, until something overwrites it.
    flag: Option<(Value, Flag)>,
    /// Shared-memory stores that wait for a later one, which comes first in each pair.
    postponed_stores: Vec<(Value, Value)>,
    /// The register whose upper half the next vector instruction with an f16 result is to fill.
    low_half: Option<Word>,
    condition: condition::Condition,
    copies: copies::Copies,
    start: start::Start,
    arguments: arguments::Arguments,
    stage: stage::Stage,
    exec: exec::Exec,
    epochs: u32,
    constructs: Vec<control::Construct>,
}

impl<'a> Selector<'a> {
    fn new(ir: &'a Function, divergence: &'a Divergence, settings: Settings<'a>) -> Self {
        let Settings {
            isa,
            arguments,
            unchecked,
            graphics,
        } = settings;
        let mut out = Builder::new(&FLOWS);
        out.reserve(ir.values().len() + 2 * ir.block_count() + 16);
        Self {
            ir,
            divergence,
            survey: Survey::of(ir, divergence, isa),
            isa,
            layout: arguments,
            unchecked,
            graphics,
            stage: stage::Stage::default(),
            mask_class: machine::mask_class(isa.wave),
            out,
            needs: Needs::default(),
            selected: EntityVec::filled(Selected::Nothing, ir.value_count()),
            tuples: Vec::new(),
            block: Function::ENTRY,
            upcoming: &[],
            flag: None,
            postponed_stores: Vec::new(),
            low_half: None,
            condition: condition::Condition::default(),
            copies: copies::Copies::new(ir),
            start: start::Start::default(),
            arguments: arguments::Arguments::new(arguments),
            exec: exec::Exec::at_start(graphics.is_none().then(|| ir.env.invocations()), isa.wave),
            epochs: 0,
            constructs: Vec::new(),
        }
    }

    fn select_block(&mut self, block: Block) -> Result<(), Error> {
        self.block = block;
        self.upcoming = self.ir.body(block);
        self.note_wanted_arguments(block);
        self.condition = self.plan_condition(block);
        while let Some(&value) = self.upcoming.split_off_first() {
            // A load may have been selected with an earlier one.
            if !(self.ir.ty(value) == Type::BOOL && self.condition.postpones(value))
                && matches!(self.selected[value], Selected::Nothing)
            {
                self.out.loc = self.ir[value].loc;
                self.selected[value] = self
                    .select_value(value)
                    .ok_or_else(|| self.unsupported(value))?;
            }
        }
        self.out.loc = self.ir.terminator_loc(block);
        Ok(())
    }

    /// Gives nothing for an op that the lowerings should have removed.
    fn select_value(&mut self, value: Value) -> Option<Selected> {
        let inst = &self.ir[value];
        Some(match inst.op {
            Op::Tuple | Op::Print => Selected::Nothing,
            Op::Extract => self.extract(inst.args[0], inst.index()).into(),
            Op::Load => self.load(value)?,
            Op::Store => self.store(value).map(|()| Selected::Nothing)?,
            Op::Atomic => self.atomic(value)?,
            Op::Barrier => self.barrier(inst.imm).map(|()| Selected::Nothing)?,
            Op::BufferSize => self.buffer_size(inst.args[0]).into(),
            Op::LocalId | Op::WorkgroupId | Op::WorkgroupCount | Op::LaneId => {
                self.system_value(value).into()
            }
            _ if matches!(inst.imm, Imm::Image(_)) => self.image(value)?,
            Op::Input
            | Op::Output
            | Op::Interpolate
            | Op::InterpolateAt
            | Op::SamplePosition
            | Op::Demote
            | Op::IsHelper => self.stage_op(value)?,
            Op::DdxFine | Op::DdyFine | Op::DdxCoarse | Op::DdyCoarse => self
                .derivative(inst.op, self.source(inst.args[0]).word)
                .into(),
            op if op.is(Traits::LANES) => self.subgroup_op(value)?,
            _ if inst.ty == Type::BOOL => self.boolean(value)?.into(),
            Op::Select => self.select(value).into(),
            Op::FAddPair | Op::FSubPair => self.packed(value, isa::Op::v_pk_add_f16).into(),
            Op::FMulPair => self.packed(value, isa::Op::v_pk_mul_f16).into(),
            Op::FFmaPair => self.packed(value, isa::Op::v_pk_fma_f16).into(),
            Op::FMinPair => self.packed(value, isa::Op::v_pk_min_f16).into(),
            Op::FMaxPair => self.packed(value, isa::Op::v_pk_max_f16).into(),
            Op::Trunc | Op::High | Op::Pack | Op::ZExt | Op::SExt | Op::AnyExt => {
                self.resize(value)?.into()
            }
            op if op.is(Traits::FLOAT) || matches!(op, Op::SToF | Op::UToF) => {
                self.float_op(value)?.into()
            }
            op if op.is(Traits::ALU) => self.integer_op(value)?.into(),
            _ => return None,
        })
    }

    fn unsupported(&self, value: Value) -> Error {
        let inst = &self.ir[value];
        let from = self
            .ir
            .args(value)
            .last()
            .map_or(inst.ty, |&arg| self.ir.ty(arg));
        let what = format!("`{}` from {from} to {}", inst.op.name(), inst.ty);
        Error::Unsupported {
            what,
            target: self.isa.target,
        }
    }

    /// A number of at most 64 bits.
    fn source(&self, value: Value) -> Source {
        if let Selected::Number(source) = self.selected[value] {
            return source;
        }
        let inst = &self.ir[value];
        match (inst.bits(), inst.ty) {
            (Some(bits), Type::I64) => Source::wide_constant(bits),
            // Small negative numbers are inline constants only with their sign.
            (Some(bits), ty) => (ty.signed(bits) as u32).into(),
            (None, Type::I64) => Source::wide(Word::Undefined, Word::Undefined),
            (None, _) => Word::Undefined.into(),
        }
    }

    fn mask(&self, value: Value) -> Mask {
        match self.selected[value] {
            Selected::Mask(mask) => mask,
            _ => Mask::constant(self.ir.constant(value) == Some(1)),
        }
    }

    /// The dwords of a number or a tuple.
    fn words(&self, value: Value) -> Words {
        let inst = &self.ir[value];
        match self.selected[value] {
            Selected::Tuple(first) => self.tuples[first as usize..][..dwords(inst.ty)].into(),
            _ if inst.op == Op::Tuple => self
                .ir
                .args(value)
                .iter()
                .flat_map(|&arg| self.source(arg).words())
                .collect(),
            _ if inst.ty.count() > 1 => Words::from_elem(Word::Undefined, dwords(inst.ty)),
            _ => self.source(value).words().collect(),
        }
    }

    fn extract(&self, tuple: Value, index: usize) -> Source {
        let size = dwords(self.ir.ty(tuple).element());
        Source::of_words(&self.words(tuple)[index * size..][..size])
    }

    /// A value of type `ty` that consists of these dwords.
    fn assemble(&mut self, ty: Type, words: &[Word]) -> Selected {
        if ty.count() == 1 {
            return Source::of_words(&words[..dwords(ty)]).into();
        }
        self.tuples.extend_from_slice(words);
        Selected::Tuple((self.tuples.len() - words.len()) as u32)
    }

    /// A value's operands, if `op` makes it in this block and absorbing it would leave it dead.
    fn absorbable(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        let args = self.ir.matches(value, op)?;
        let usage = self.survey[value];
        let is_dead = usage.uses == 1 || usage.uses == usage.absorbing_uses;
        (is_dead && usage.block == self.block).then_some(args)
    }

    /// Whether one instruction of this block is all that uses a value made in it.
    fn is_private(&self, value: Value) -> bool {
        let usage = self.survey[value];
        usage.uses == 1 && usage.block == self.block
    }

    fn constant(&self, value: Value) -> Option<u32> {
        self.ir.constant(value).map(|bits| bits as u32)
    }
}

/// How many registers hold a value of this type.
fn dwords(ty: Type) -> usize {
    ty.bytes().div_ceil(4) as usize
}
