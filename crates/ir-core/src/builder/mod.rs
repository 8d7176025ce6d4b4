//! Makes functions. Each instruction is folded, simplified, lowered and numbered before it exists.

#[macro_use]
mod nested;

mod control;
mod ops;
mod variables;

pub use ops::Operand;
pub use variables::Variable;

use smallvec::SmallVec;

use self::control::{BlockInfo, Construct, LoopInfo, Position};
use self::variables::Variables;
use crate::analysis::Tree;
use crate::{
    Block, EntityVec, Environment, Facts, Function, Imm, Inst, LoopId, MaskId, Op, SourceLoc,
    Strictness, Support, Traits, Tuning, Type, Value, ValueTable, eval,
};

/// Builds a [`Function`] from top to bottom.
///
/// A method may return an older value, or build something other than what it was asked for. In
/// code that cannot run, methods build nothing and return undefined values.
///
/// ```
/// use ir_core::{Builder, Environment};
///
/// let mut b = Builder::new(Environment::new([64, 1, 1], 32));
/// let id = b.local_id(0);
/// assert_eq!(b.and(id, 0xff), id);
/// ```
pub struct Builder {
    /// Where the next instructions come from.
    pub loc: SourceLoc,
    /// How strictly the next instructions treat floats.
    pub strictness: Strictness,
    /// Whether to fold constants and do nothing else, for a reference that the rules cannot spoil.
    pub verbatim: bool,
    pub(crate) function: Function,
    /// Ops outside this set are replaced by others as they are built.
    pub(crate) support: Support,
    /// Whether this is the last pass, which makes code for a target.
    pub(crate) is_final: bool,
    /// See [`Tuning::unscales_offsets`].
    pub(crate) keeps_indices: bool,
    table: ValueTable<Value, Block>,
    mask: MaskId,
    value_blocks: EntityVec<Value, Block>,
    /// Phis join their blocks at the end, since reading a variable may add one to any block.
    phis: Vec<Value>,
    position: Position,
    blocks: EntityVec<Block, BlockInfo>,
    /// Each block hangs from the head of the construct that it starts or follows, which dominates it.
    nesting: Tree<Block>,
    loops: EntityVec<LoopId, LoopInfo>,
    open: Vec<Construct>,
    variables: Variables,
}

impl Builder {
    /// Starts a function.
    pub fn new(env: Environment) -> Self {
        Self::with_capacity(env, 64)
    }

    /// Starts a function that will have about this many instructions.
    pub fn with_capacity(env: Environment, values: usize) -> Self {
        let blocks = Function::likely_blocks(values);
        let mut builder = Self {
            loc: SourceLoc::NONE,
            strictness: Strictness::empty(),
            function: Function::with_capacity(env, values),
            verbatim: false,
            support: Support::ALL,
            is_final: false,
            keeps_indices: true,
            table: ValueTable::with_capacity(values),
            mask: MaskId::ANY,
            value_blocks: EntityVec::with_capacity(values),
            phis: Vec::with_capacity(blocks),
            position: Position::Reachable,
            blocks: EntityVec::with_capacity(blocks),
            nesting: Tree::with_capacity(blocks),
            loops: EntityVec::new(),
            open: Vec::with_capacity(16),
            variables: Variables::with_capacity(blocks),
        };
        builder.start_block(Block::NONE, LoopId::NONE, &[]);
        builder
    }

    /// Makes the builder lower what the target lacks.
    pub(crate) fn for_target(self, tuning: &Tuning) -> Self {
        Self {
            support: tuning.support,
            is_final: true,
            keeps_indices: tuning.unscales_offsets,
            ..self
        }
    }

    /// The instructions so far. Its blocks are complete only after [`Builder::finish`].
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// What the instructions share.
    pub fn env(&self) -> &Environment {
        &self.function.env
    }

    /// What the instructions share, to add an array.
    pub fn env_mut(&mut self) -> &mut Environment {
        &mut self.function.env
    }

    /// Whether every path to this place has passed through `block`, in this trip of its loops.
    pub(crate) fn dominates_here(&self, block: Block) -> bool {
        self.blocks[block].dominates_here
    }

    /// Whether a value is made on every path to this place, and in no loop that has ended.
    pub(crate) fn is_in_scope(&self, value: Value) -> bool {
        self.dominates_here(self.value_blocks[value])
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// A value's bits, if it is a constant.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.function.constant(value)
    }

    /// A constant. Bits beyond the type's width are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Inst::constant(ty, bits))
    }

    /// A value that may have any bits.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Inst::new(Op::Undef, ty, &[], Imm::None))
    }

    /// Builds an op that has no fixed part.
    #[inline]
    pub fn op(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.op_with(op, ty, args, Imm::None)
    }

    /// Builds any op but a phi or a constant. Operands beyond the op's own are ignored.
    #[inline]
    pub fn op_with(&mut self, op: Op, ty: Type, args: &[Value], imm: Imm) -> Value {
        let mut inst = Inst::new(op, ty, &[], imm);
        self.build_with(&mut inst, args)
    }

    /// Builds `inst` here, with these operands in place of its own.
    pub(crate) fn build_with(&mut self, inst: &mut Inst, args: &[Value]) -> Value {
        if !self.is_reachable() {
            return self.undef(inst.ty);
        }
        inst.loc = self.loc;
        if inst.op.is(Traits::FLOAT) {
            inst.strictness = self.strictness;
        }
        if let Some(arity) = inst.op.arity() {
            for (place, &arg) in inst.args[..arity].iter_mut().zip(args) {
                *place = self.usable(arg);
            }
        } else {
            let args: SmallVec<[Value; 16]> = args.iter().map(|&arg| self.usable(arg)).collect();
            inst.args = self.function.add_list(args);
        }
        self.build(inst)
    }

    fn build(&mut self, inst: &mut Inst) -> Value {
        if let Some(bits) = self.fold(inst) {
            return self.constant(inst.ty, bits);
        }
        if self.verbatim {
            return self.append(inst, Facts::unknown(inst.ty));
        }
        self.order_operands(inst);
        let facts = self.function.derive_facts(inst);
        if let Some(only) = facts.single().filter(|_| inst.ty != Type::VOID) {
            return self.constant(inst.ty, only.into());
        }
        if let Some(simpler) = self.simplify(inst) {
            return simpler;
        }
        if let Some(lowered) = self.lower(inst) {
            // The replacement's own steps may not show what is known of the whole.
            self.function.facts[lowered] = facts.intersection(self.function.facts(lowered));
            return lowered;
        }
        let block = self.current_block();
        if inst.is_repeatable() {
            let mask = if inst.op.is(Traits::LANES) {
                self.mask
            } else {
                MaskId::ANY
            };
            if let Some(earlier) = self.number(inst, self.function.insts.next_key(), block, mask) {
                self.function.add_strictness(earlier, inst.strictness);
                return earlier;
            }
        }
        self.append(inst, facts)
    }

    #[inline]
    fn append(&mut self, inst: &Inst, facts: Facts) -> Value {
        let value = self.define(inst, self.current_block(), facts);
        self.function.order.push(value);
        if inst.op == Op::Demote {
            self.mask.advance();
        }
        value
    }

    #[inline]
    fn fold(&self, inst: &Inst) -> Option<u64> {
        if !inst.op.is(Traits::ALU) {
            return None;
        }
        let mut bits = [0; 3];
        for (place, &arg) in bits.iter_mut().zip(self.function.args_of(inst)) {
            *place = self.as_constant(arg)?;
        }
        Some(eval(
            inst.op,
            inst.ty,
            self.ty(inst.args[0]),
            bits,
            &self.env().float_controls,
        ))
    }

    /// Puts a constant second, and otherwise the older operand first, so that equal sums match.
    #[inline]
    fn order_operands(&self, inst: &mut Inst) {
        let rank = |value: Value| (self.function[value].op == Op::Const, value);
        if inst.op.is(Traits::COMMUTES) && rank(inst.args[0]) > rank(inst.args[1]) {
            inst.args.swap(0, 1);
        }
    }

    fn leaf(&mut self, inst: Inst) -> Value {
        let next = self.function.insts.next_key();
        self.number(&inst, next, Function::ENTRY, MaskId::ANY)
            .unwrap_or_else(|| {
                let facts = self.function.derive_facts(&inst);
                self.define(&inst, Function::ENTRY, facts)
            })
    }

    #[inline]
    fn define(&mut self, inst: &Inst, block: Block, facts: Facts) -> Value {
        self.value_blocks.push(block);
        self.function.facts.push(facts);
        self.function.insts.push(*inst)
    }

    /// Finds an equal instruction that dominates this place, or records `inst` under `name`.
    #[inline]
    fn number(&mut self, inst: &Inst, name: Value, block: Block, mask: MaskId) -> Option<Value> {
        let function = &self.function;
        let same = |other: Value| function.are_equal(inst, &function[other]);
        let dominates = |block: Block| self.blocks[block].dominates_here;
        self.table
            .find_or_insert(function.hash(inst), (name, block, mask), same, dominates)
    }

    /// Ends the function. Every `if` and loop must have been ended.
    pub fn finish(mut self) -> Function {
        assert!(self.open.is_empty(), "a construct is still open");
        self.end_block(crate::Terminator::Return);
        if self.phis.is_empty() {
            return self.function;
        }
        self.phis.sort_by_key(|&phi| self.value_blocks[phi]);
        let mut order = Vec::with_capacity(self.function.order.len() + self.phis.len());
        let mut phis = self.phis.iter().copied().peekable();
        for block in self.function.blocks() {
            let start = order.len() as u32;
            order.extend(std::iter::from_fn(|| {
                phis.next_if(|&phi| self.value_blocks[phi] == block)
            }));
            let phi_count = order.len() as u32 - start;
            order.extend(self.function.contents(block));
            let data = &mut self.function.blocks[block];
            (data.insts, data.phi_count) = (start..order.len() as u32, phi_count);
        }
        self.function.order = order;
        self.function
    }
}
