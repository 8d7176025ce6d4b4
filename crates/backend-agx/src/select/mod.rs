//! Instruction selection: one sweep over the IR, each block becoming one machine block.
//!
//! Every instruction is selected where it stands. A user may then look through it and absorb it,
//! as a source modifier, a fused compare or a scaled address; dead-code removal later drops what
//! nobody reads. Truncations, halves and tuples cost nothing: they are views of other values.
//!
//! Booleans are 0 or 1 in a half, and bytes are the low bits of one. A 64-bit value is two words.

mod address;
mod bits;
mod condition;
mod control;
mod float;
mod float_modes;
mod image;
mod memory;
mod ports;
mod subgroup;
mod sum;
mod texel;
mod varyings;

use ir_core::{
    AccessFlags, Block, DebugInfo, Divergence, EntityVec, Function, Imm, Inst, Op, Traits, Type,
    Value,
};
use machine_ir::{BlockId, Cursor, Operand, PhiId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::image::States;
use crate::arguments::ArgumentLayout;
use crate::error::{Error, Unsupported};
use crate::graphics::{FragmentLayout, VertexLayout};
use crate::isa::{Modifier, Opcode, Size, SpecialRegister};
use crate::machine::{self, Source, class};

/// A shader as machine instructions.
pub(crate) struct Selected {
    pub(crate) function: machine::Function,
    /// The loops around each block.
    pub(crate) loop_depths: Vec<u8>,
    /// The halves of the argument block that the code reads from uniforms.
    pub(crate) argument_halves: u32,
    pub(crate) states: States,
}

/// What a graphics shader exchanges with its prolog or epilog.
#[derive(Clone, Copy)]
pub(crate) struct StageLayout<'a> {
    pub(crate) vertex: Option<&'a VertexLayout>,
    pub(crate) fragment: Option<&'a FragmentLayout>,
    pub(crate) per_sample: bool,
}

/// What selection must know of the whole function before it starts.
#[derive(Default)]
struct Survey {
    moves_between_lanes: bool,
    writes_images: bool,
    /// The last load from an image that may be written.
    last_image_read: Option<Value>,
}

impl Survey {
    fn of(function: &Function) -> Self {
        let mut survey = Self::default();
        for &value in function.values() {
            match (function[value].op, function[value].imm) {
                (Op::ImageStore | Op::ImageAtomic, _) => survey.writes_images = true,
                (Op::ImageLoad, Imm::Image(image)) if image.access != AccessFlags::READ_ONLY => {
                    survey.last_image_read = Some(value)
                }
                (op, _) => {
                    survey.moves_between_lanes |=
                        op.is(Traits::LANES) && !op.is(Traits::QUADS | Traits::EFFECT)
                }
            }
        }
        survey
    }
}

pub(crate) fn select(
    function: &Function,
    debug: &DebugInfo,
    arguments: ArgumentLayout,
    stage: StageLayout,
    checked: bool,
) -> Result<Selected, Error> {
    let located = |(feature, loc)| Error::unsupported(feature, loc, debug);
    float_modes::check(function).map_err(located)?;
    let survey = Survey::of(function);
    let mut selector = Selector {
        ir: function,
        arguments,
        checked,
        out: machine::builder(),
        use_counts: function.use_counts(),
        blocks: function.value_blocks(),
        divergence: survey.moves_between_lanes.then(|| Divergence::of(function)),
        survey,
        stage,
        ports: Default::default(),
        varyings: Default::default(),
        states: States::default(),
        read_elements: None,
        first_part: EntityVec::filled(0, function.value_count()),
        parts: Vec::with_capacity(function.values().len()),
        phis: Vec::new(),
        derived: FxHashMap::default(),
        bases: FxHashMap::default(),
        block: Function::ENTRY,
        scope: control::Scope::TOP,
        loop_depths: Vec::with_capacity(function.block_count()),
        argument_halves: 0,
    };
    selector
        .out
        .reserve(function.values().len() + 2 * function.block_count());
    selector.select_function().map_err(located)?;
    let mut function = selector.out.finish()?;
    function.remove_dead_code();
    Ok(Selected {
        function,
        loop_depths: selector.loop_depths,
        argument_halves: selector.argument_halves,
        states: selector.states,
    })
}

/// Something computed from a value that several of its users want.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Derived {
    /// Its quotient by this power of two.
    Quotient(u32),
    /// Its bits under this mask.
    Masked(u32),
    /// Itself, with these two low bits.
    LowBits(u32),
    /// Its two words side by side.
    Joined,
    /// Itself as a signed byte offset, in elements of this power of two.
    Index(u32),
    /// For a slot, its entry in the table at this offset of the arguments.
    Entry(u32),
    /// For a slot, the size of its range in elements of this power of two.
    Elements(u32),
    /// For a slot, the word at this offset of its image record.
    Field(u32),
    /// For a slot, itself or the empty slot if it is past the last.
    Bounded,
    /// For a phi, the f16 that it widens.
    Half,
}

struct Selector<'a> {
    ir: &'a Function,
    arguments: ArgumentLayout,
    /// Whether buffer accesses are kept inside their ranges.
    checked: bool,
    stage: StageLayout<'a>,
    survey: Survey,
    out: machine::Builder,
    ports: ports::Ports,
    varyings: varyings::Varyings,
    states: States,
    /// A bit for each element of a tuple that is read; worked out for the first image that asks.
    read_elements: Option<EntityVec<Value, u8>>,
    use_counts: EntityVec<Value, u32>,
    blocks: EntityVec<Value, Block>,
    /// Worked out only for shaders with subgroup ops.
    divergence: Option<Divergence>,
    /// Where each value's parts start: one for each element, or two for 64 bits.
    first_part: EntityVec<Value, u32>,
    parts: Vec<Source>,
    /// The phi of each part, and its size. Phis' parts come first.
    phis: Vec<(PhiId, Size)>,
    derived: FxHashMap<(Value, Derived), Source>,
    /// Sums of a base address and a constant.
    bases: FxHashMap<(Source, i32), Source>,
    block: Block,
    scope: control::Scope,
    loop_depths: Vec<u8>,
    argument_halves: u32,
}

/// The size of each part of a value.
fn part_size(ty: Type) -> Size {
    if ty.bits() <= 16 {
        Size::Half
    } else {
        Size::Word
    }
}

fn part_count(ty: Type) -> usize {
    ty.count() * (1 + usize::from(ty.bits() == 64))
}

impl Selector<'_> {
    fn select_inst(&mut self, value: Value) -> Result<(), Unsupported> {
        let inst = &self.ir[value];
        self.first_part[value] = self.parts.len() as u32;
        let result = match inst.op {
            Op::Tuple | Op::Extract | Op::Trunc | Op::High | Op::Pack => {
                self.select_view(value, inst);
                return Ok(());
            }
            Op::Load | Op::Store | Op::Atomic => return self.select_access(value, inst),
            Op::Barrier => {
                self.select_barrier(inst);
                return Ok(());
            }
            Op::IAdd | Op::ISub if inst.ty == Type::I64 => {
                let sum = self.select_wide_sum(inst);
                self.parts
                    .extend([0, 2].map(|offset| sum.view(offset, Size::Word)));
                return Ok(());
            }
            Op::Input
            | Op::Interpolate
            | Op::InterpolateAt
            | Op::SamplePosition
            | Op::Output
            | Op::Demote
            | Op::IsHelper => return self.select_port(inst),
            _ if matches!(inst.imm, Imm::Image(_)) => return self.select_image(value, inst),
            op if op.is(Traits::QUADS) => self.select_derivative(inst),
            op if op.is(Traits::LANES) => return self.select_subgroup(value, inst),
            Op::SToF | Op::UToF => self.select_integer_to_float(inst)?,
            op if op.is(Traits::FLOAT) => self.select_float(value, inst)?,
            Op::Select => self.select_choice(inst),
            Op::IEq | Op::INe | Op::ULt | Op::ULe | Op::SLt | Op::SLe => self.select_truth(value),
            Op::And | Op::Or | Op::Not if inst.ty == Type::BOOL => self.select_logic(value, inst),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => self.select_extreme(inst),
            Op::IAdd | Op::ISub | Op::IMul => self.select_sum(value, inst),
            Op::UMulHigh | Op::SMulHigh => self.select_high_product(inst),
            Op::BufferSize => self.buffer_size(inst.args[0]),
            Op::WorkgroupCount => self.argument(
                self.arguments.workgroup_counts + 4 * inst.index() as u32,
                Size::Word,
            ),
            op if op.is(Traits::ALU) => self.select_bits(value, inst)?,
            _ => self.select_id(inst)?,
        };
        self.parts.push(result);
        Ok(())
    }

    fn select_view(&mut self, value: Value, inst: &Inst) {
        let [x, y, _] = inst.args;
        let per_element = part_count(inst.ty.element());
        match inst.op {
            Op::Tuple => {
                for &element in self.ir.args(value) {
                    self.copy_parts(element, 0..per_element);
                }
            }
            Op::Extract => self.copy_parts(
                x,
                inst.index() * per_element..(inst.index() + 1) * per_element,
            ),
            Op::Pack if inst.ty == Type::I64 => {
                self.parts.extend([self.part(x, 0), self.part(y, 0)])
            }
            Op::Pack => {
                let word = self.select_pack(x, y);
                self.parts.push(word);
            }
            Op::High if self.ir.ty(x) == Type::I64 => self.copy_parts(x, 1..2),
            _ => self.parts.push(
                self.part(x, 0)
                    .view(u8::from(inst.op == Op::High), part_size(inst.ty)),
            ),
        }
    }

    fn copy_parts(&mut self, value: Value, indices: std::ops::Range<usize>) {
        for index in indices {
            self.parts.push(self.part(value, index));
        }
    }

    fn select_id(&mut self, inst: &Inst) -> Result<Source, Unsupported> {
        use SpecialRegister::*;
        let register = match inst.op {
            Op::LocalId => [LocalX, LocalY, LocalZ][inst.index()],
            Op::GlobalId => [GlobalX, GlobalY, GlobalZ][inst.index()],
            Op::WorkgroupId => [WorkgroupX, WorkgroupY, WorkgroupZ][inst.index()],
            Op::LocalIndex => LocalIndex,
            Op::SubgroupId => SimdGroup,
            Op::LaneId => Lane,
            op => return Err(Unsupported::Op(op.name())),
        };
        Ok(self.special(register, Size::Word))
    }

    fn special(&mut self, register: SpecialRegister, size: Size) -> Source {
        self.emit(
            Opcode::GetSpecial.with(Modifier::SpecialRegister, register),
            size,
            [],
        )
    }

    /// Part `index` of a value.
    #[inline]
    fn part(&self, value: Value, index: usize) -> Source {
        let inst = &self.ir[value];
        if inst.is_leaf() {
            let bits = inst.bits().unwrap_or(0).unbounded_shr(32 * index as u32);
            return Source::literal(bits as u32, part_size(inst.ty));
        }
        self.parts[self.first_part[value] as usize + index]
    }

    /// Whether absorbing `value` here removes it, without moving work into a loop.
    fn is_absorbable(&self, value: Value) -> bool {
        self.use_counts[value] == 1 && self.blocks[value] == self.block
    }

    /// The constant that is operand `index` of `inst`.
    fn constant_operand(&self, inst: &Inst, index: usize) -> Option<u32> {
        self.ir.constant(inst.args[index]).map(|bits| bits as u32)
    }

    #[inline]
    fn emit<const N: usize>(
        &mut self,
        op: impl Into<machine::Op>,
        size: Size,
        sources: [Source; N],
    ) -> Source {
        let result = Source::from(self.out.value(class(size)));
        self.out
            .push(op.into(), &[result.into()], &sources.map(Operand::from));
        result
    }

    /// A source that a group or a phi can name.
    fn whole(&mut self, source: Source) -> Source {
        match source.is_partial() {
            true => self.emit(Opcode::Mov, source.size, [source]),
            false => source,
        }
    }

    /// Operands that make one vector in consecutive registers.
    fn vector(&mut self, sources: &[Source]) -> SmallVec<[Operand; 8]> {
        let member = |&source| match sources.len() {
            1 => Source::without_uniform(source).into(),
            _ => self.whole(source).without_uniform().into(),
        };
        let mut members: SmallVec<[Operand; 8]> = sources.iter().map(member).collect();
        Operand::group(&mut members, sources[0].size.halves());
        members
    }

    /// Two sources as one of twice their size.
    fn join(&mut self, low: Source, high: Source) -> Source {
        let size = if low.size == Size::Half {
            Size::Word
        } else {
            Size::Double
        };
        if low.constant().is_none()
            && low.view(low.size.halves() as u8, low.size) == high
            && is_aligned(low, size)
        {
            return low.view(0, size);
        }
        let mut members = self.vector(&[low, high]);
        members[0] = members[0].aligned(size.halves());
        let result = Source::from(self.out.value(class(size)));
        self.out.push(
            machine::Op::Rename,
            &[Operand::from(result).tied(0)],
            &members,
        );
        result
    }

    /// Runs `emit` at the end of what `block` has so far. The block must dominate this one.
    fn in_block<T>(&mut self, block: Block, emit: impl FnOnce(&mut Self) -> T) -> T {
        if block == self.block {
            return emit(self);
        }
        let cursor = self
            .out
            .set_cursor(Cursor::body(BlockId::new(block.index())));
        let current = std::mem::replace(&mut self.block, block);
        let result = emit(self);
        self.block = current;
        self.out.set_cursor(cursor);
        result
    }

    /// Computes something from `value` once, in the value's own block, where all its users see it.
    fn derive(
        &mut self,
        value: Value,
        what: Derived,
        emit: impl FnOnce(&mut Self) -> Source,
    ) -> Source {
        if let Some(&known) = self.derived.get(&(value, what)) {
            return known;
        }
        let block = if self.ir[value].is_leaf() {
            Function::ENTRY
        } else {
            self.blocks[value]
        };
        let result = self.in_block(block, emit);
        self.derived.insert((value, what), result);
        result
    }
}

fn is_aligned(source: Source, size: Size) -> bool {
    let first = match source.place {
        machine::Place::Value(_, offset) => offset.into(),
        machine::Place::Encoded(_, half) => half,
        machine::Place::Literal(_) => 0,
    };
    first % size.halves() == 0
}
