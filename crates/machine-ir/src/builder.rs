//! Makes a [`Function`]. Instructions, edges and phi inputs may arrive in any order.

use ir_core::TooLarge;

use crate::function::Block;
use crate::variables::Variables;
use crate::{
    BlockId, Class, Edges, Flow, Function, Inst, Kind, Operand, Phi, Section, SourceLoc, Value,
};

/// Where the next instruction goes: at the end of one section of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub block: BlockId,
    pub section: Section,
}

impl Cursor {
    pub fn body(block: BlockId) -> Self {
        let section = Section::Body;
        Self { block, section }
    }
}

/// A phi that may still receive inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PhiId(u32);

/// Builds a [`Function`], starting in the body of the entry block.
///
/// Past [`TooLarge::LIMIT`] it keeps nothing more, so that only [`Builder::finish`] need fail.
pub struct Builder<Op> {
    pub(crate) function: Function<Op>,
    /// The source location of the instructions to come.
    pub loc: SourceLoc,
    /// Each place that the cursor has been, with the first instruction made there.
    runs: Vec<(Cursor, usize)>,
    phis: Vec<(BlockId, Value)>,
    inputs: Vec<(PhiId, BlockId, Operand)>,
    pub(crate) variables: Variables,
}

impl<Op: Copy> Builder<Op> {
    /// `flows` gives the flow that each register file follows.
    pub fn new(flows: &[Flow]) -> Self {
        Self {
            function: Function {
                flows: flows.into(),
                blocks: vec![Block::default()],
                insts: Vec::new(),
                phis: Vec::new(),
                pool: Vec::new(),
                value_count: 0,
            },
            loc: SourceLoc::NONE,
            runs: vec![(Cursor::body(BlockId::new(0)), 0)],
            phis: Vec::new(),
            inputs: Vec::new(),
            variables: Variables::default(),
        }
    }

    /// Makes room for about this many more instructions.
    pub fn reserve(&mut self, insts: usize) {
        self.function.insts.reserve(insts);
        self.function.pool.reserve(insts * 4);
        self.function.blocks.reserve(insts / 8);
        self.runs.reserve(insts / 4);
    }

    /// A new value, which one result must then define.
    pub fn value(&mut self, class: Class) -> Value {
        let index = self.function.value_count;
        self.function.value_count += usize::from(self.check_size().is_ok());
        Value::new(index, class)
    }

    #[inline]
    fn check_size(&self) -> Result<(), TooLarge> {
        let made = self.function.insts.len().max(self.function.value_count);
        TooLarge::check(made + self.inputs.len() / 4)
    }

    /// A result that the instruction may use as scratch space.
    pub fn temporary(&mut self, class: Class) -> Operand {
        self.value(class).operand().exclusive()
    }

    /// Appends a block and moves the cursor to its body.
    pub fn start_block(&mut self) -> BlockId {
        let block = BlockId::new(self.function.blocks.len());
        self.function.blocks.push(Block::default());
        self.set_cursor(Cursor::body(block));
        block
    }

    pub fn cursor(&self) -> Cursor {
        self.runs[self.runs.len() - 1].0
    }

    /// The block that the cursor is in.
    pub fn block(&self) -> BlockId {
        self.cursor().block
    }

    /// Moves the cursor to any block made so far, and returns where it was.
    pub fn set_cursor(&mut self, cursor: Cursor) -> Cursor {
        let old = self.cursor();
        let next = self.function.insts.len();
        self.runs.pop_if(|(_, first)| *first == next);
        self.runs.push((cursor, next));
        old
    }

    /// Moves the cursor within its block.
    pub fn set_section(&mut self, section: Section) {
        let block = self.block();
        self.set_cursor(Cursor { block, section });
    }

    pub fn edge(&mut self, from: BlockId, to: BlockId, edges: Edges) {
        let flows: &[Flow] = match edges {
            Edges::Logical => &[Flow::Logical],
            Edges::Linear => &[Flow::Linear],
            Edges::Both => &[Flow::Logical, Flow::Linear],
        };
        for &flow in flows {
            let number = self.preds(to, flow).len() as u32;
            self.function.blocks[from.index()].edge_number[flow as usize] = number;
            self.function.blocks[from.index()].succs[flow as usize].push(to);
            self.function.blocks[to.index()].preds[flow as usize].push(from);
        }
    }

    pub fn preds(&self, block: BlockId, flow: Flow) -> &[BlockId] {
        self.function.preds(block, flow)
    }

    /// Adds an instruction at the cursor.
    pub fn push(&mut self, op: Op, results: &[Operand], operands: &[Operand]) {
        if self.check_size().is_ok() {
            let inst = self.function.new_inst(op, self.loc, results, operands);
            self.function.insts.push(inst);
        }
    }

    /// Adds an instruction with one new, unconstrained result.
    pub fn emit(&mut self, op: Op, class: Class, operands: &[Operand]) -> Value {
        let result = self.value(class);
        self.push(op, &[result.operand()], operands);
        result
    }

    /// Defines `result` by a phi in `block`. Inputs that are never given are undefined.
    pub fn phi(&mut self, block: BlockId, result: Value) -> PhiId {
        self.phis.push((block, result));
        PhiId(self.phis.len() as u32 - 1)
    }

    /// Sets what `phi` receives from `pred`, a predecessor in the flow of the phi's file.
    pub fn phi_input(&mut self, phi: PhiId, pred: BlockId, input: Operand) {
        if self.check_size().is_ok() {
            self.inputs.push((phi, pred, input));
        }
    }

    pub fn finish(mut self) -> Result<Function<Op>, TooLarge> {
        self.check_size()?;
        let mut substitutes = self.resolve_variables();
        self.check_size()?;
        self.place_insts();
        self.place_phis();
        let mut function = self.function;

        // After a branch there is no place for copies, so a phi becomes its only input.
        for phi in function.phis.iter().filter(|phi| phi.input_count == 1) {
            let input = substitutes.resolve(function.inputs(phi)[0]);
            if input.value().is_some() || input.kind() == Kind::Undefined {
                substitutes.add(phi.result, input);
            }
        }
        substitutes.apply(&mut function);
        Ok(function)
    }

    fn place_insts(&mut self) {
        let Function { insts, blocks, .. } = &mut self.function;
        let ends = self.runs.iter().skip(1).map(|&(_, first)| first);
        let mut runs: Vec<_> = (self.runs.iter())
            .zip(ends.chain([insts.len()]))
            .map(|(&(cursor, first), end)| (cursor, first..end))
            .collect();
        if !runs.is_sorted_by_key(|run| run.0) {
            runs.sort_by_key(|run| run.0);
            let mut sorted: Vec<Inst<Op>> = Vec::with_capacity(insts.len());
            for (_, run) in &runs {
                sorted.extend_from_slice(&insts[run.clone()]);
            }
            *insts = sorted;
        }
        for (cursor, run) in runs {
            blocks[cursor.block.index()].bounds[cursor.section as usize + 1] += run.len() as u32;
        }
        let mut position = 0;
        for bound in blocks.iter_mut().flat_map(|block| &mut block.bounds) {
            position += *bound;
            *bound = position;
        }
    }

    fn place_phis(&mut self) {
        let function = &mut self.function;
        let mut phis = Vec::with_capacity(self.phis.len());
        for &(block, result) in &self.phis {
            let first = function.pool.len();
            let count = function.preds(block, function.flow(result.file())).len();
            function.pool.resize(first + count, Operand::UNDEFINED);
            let phi = Phi {
                result,
                first: first as u32,
                input_count: count as u32,
            };
            phis.push((block, phi));
        }
        for &(phi, pred, input) in &self.inputs {
            let (block, phi) = phis[phi.0 as usize];
            let flow = function.flow(phi.result.file());
            let number = function.blocks[pred.index()].edge_number[flow as usize] as usize;
            assert!(
                function.preds(block, flow).get(number) == Some(&pred),
                "{pred:?} -> {block:?} is critical or no {flow:?} edge"
            );
            function.pool[phi.first as usize + number] = input;
        }
        phis.sort_by_key(|&(block, _)| block);
        for same_block in phis.chunk_by(|a, b| a.0 == b.0) {
            let first = function.phis.len() as u32;
            function.phis.extend(same_block.iter().map(|&(_, phi)| phi));
            function.blocks[same_block[0].0.index()].phis = first..function.phis.len() as u32;
        }
    }
}
