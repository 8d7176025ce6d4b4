//! Gives every value a row of storage, and resolves each instruction's operands to rows.
//!
//! Rows are reused once their value is dead, so storage follows what is live and not the
//! shader's size. Only active lanes are ever written, so each lane is an ordinary sequential
//! program, and intervals over the block order are safe.

use fixed_function::ImageInstruction;
use ir_core::{
    ArrayId, Block, EntityVec, Environment, Function, Inst, Op, Shader, Space, Terminator, Type,
    Value,
};
use rustc_hash::FxHashMap;

use crate::device::garbage;

/// Holds one scalar for each lane. A tuple takes consecutive rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Row(u32);

impl Row {
    pub(super) fn element(self, index: usize) -> Self {
        Self(self.0 + index as u32)
    }

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An instruction with its rows.
pub(super) struct Step {
    pub(super) value: Value,
    pub(super) inst: Inst,
    pub(super) result: Row,
    /// The first three operands. A missing one is row 0.
    pub(super) args: [Row; 3],
    /// The type of the first operand.
    pub(super) from: Type,
}

/// A block, ready to run.
pub(super) struct Run {
    pub(super) steps: Vec<Step>,
    /// What its terminator copies into the phis of its successor, as `(to, from)`.
    pub(super) copies: Vec<(Row, Row)>,
}

/// A shader, ready to run.
pub(super) struct Program<'a> {
    pub(super) shader: &'a Shader,
    pub(super) rows: EntityVec<Value, Row>,
    pub(super) row_count: usize,
    pub(super) constants: Vec<(Row, u64)>,
    pub(super) blocks: EntityVec<Block, Run>,
    pub(super) image_instructions: FxHashMap<Value, ImageInstruction>,
    /// Where each shared or private array starts in its space.
    pub(super) array_starts: EntityVec<ArrayId, usize>,
    /// The fewest bytes that an access to memory which invocations share may touch.
    pub(super) narrowest_access: usize,
    pub(super) shared_bytes: usize,
    pub(super) private_bytes: usize,
}

impl<'a> Program<'a> {
    pub(super) fn new(shader: &'a Shader) -> Self {
        let function = &shader.function;
        let image = |&value: &Value| Some((value, ImageInstruction::new(function, value)?));
        let mut program = Self {
            shader,
            rows: EntityVec::filled(Row(0), function.value_count()),
            row_count: 1,
            constants: Vec::new(),
            blocks: EntityVec::new(),
            image_instructions: function.values().iter().filter_map(image).collect(),
            array_starts: EntityVec::new(),
            narrowest_access: narrowest_access(function),
            shared_bytes: 0,
            private_bytes: 0,
        };
        program.place_arrays();
        program.assign_rows();
        for block in function.blocks() {
            program.blocks.push(program.resolve(block));
        }
        program
    }

    pub(super) fn function(&self) -> &'a Function {
        &self.shader.function
    }

    pub(super) fn env(&self) -> &'a Environment {
        &self.shader.function.env
    }

    fn place_arrays(&mut self) {
        for array in self.env().arrays.values() {
            let end = match array.space {
                Space::Shared => &mut self.shared_bytes,
                Space::Private => &mut self.private_bytes,
                _ => &mut 0,
            };
            self.array_starts.push(*end);
            *end += array.bytes as usize;
        }
    }

    fn fresh_rows(&mut self, count: usize) -> Row {
        self.row_count += count;
        Row((self.row_count - count) as u32)
    }

    fn assign_rows(&mut self) {
        let function = self.function();
        let lives = Lives::of(function);
        for (value, _) in lives.ends.iter().filter(|(_, end)| **end > 0) {
            if function[value].is_leaf() {
                self.add_leaf(value);
            }
        }
        let mut by_end = lives.by_start.clone();
        by_end.sort_by_key(|&value| lives.ends[value]);
        let mut dying = by_end.into_iter().peekable();
        let mut free_by_count = vec![Vec::new(); usize::from(u8::MAX) + 1];
        for &value in &lives.by_start {
            while let Some(dead) = dying.next_if(|&dead| lives.ends[dead] < lives.starts[value]) {
                free_by_count[function.ty(dead).count()].push(self.rows[dead]);
            }
            let count = function.ty(value).count();
            let reused = free_by_count[count].pop();
            self.rows[value] = reused.unwrap_or_else(|| self.fresh_rows(count));
        }
    }

    fn add_leaf(&mut self, value: Value) {
        let inst = self.function()[value];
        let row = self.fresh_rows(inst.ty.count());
        self.rows[value] = row;
        let undefined = u64::from(garbage(row.0)) & inst.ty.mask();
        let bits = inst.bits().unwrap_or(undefined);
        let elements = (0..inst.ty.count()).map(|index| (row.element(index), bits));
        self.constants.extend(elements);
    }

    fn resolve(&self, block: Block) -> Run {
        let function = self.function();
        let step = |&value: &Value| {
            let args = function.args(value);
            Step {
                value,
                inst: function[value],
                result: self.rows[value],
                args: [0, 1, 2].map(|i| args.get(i).map_or(Row(0), |&arg| self.rows[arg])),
                from: args.first().map_or(Type::VOID, |&arg| function.ty(arg)),
            }
        };
        let copies = edge_values(function, block).flat_map(|(phi, source)| {
            let (to, from) = (self.rows[phi], self.rows[source]);
            (0..function.ty(phi).count()).map(move |i| (to.element(i), from.element(i)))
        });
        Run {
            steps: function.body(block).iter().map(step).collect(),
            copies: copies.collect(),
        }
    }
}

fn narrowest_access(function: &Function) -> usize {
    let bytes = |inst: &Inst| match inst.access().map(|access| access.space) {
        Some(Space::Buffer | Space::Device | Space::Shared) => {
            function.accessed_type(inst).element().bytes()
        }
        _ if inst.op == Op::ImageStore => 1,
        _ => 4,
    };
    let all = function
        .values()
        .iter()
        .map(|&value| bytes(&function[value]));
    all.fold(4, u32::min) as usize
}

/// The phis that a block's terminator sets. No edge is critical, so an `if` sets none.
fn edge_values(function: &Function, from: Block) -> impl Iterator<Item = (Value, Value)> {
    let successors = function.successors(from);
    successors.flat_map(move |to| function.edge_values(from, to))
}

/// The first and last position at which each value matters. Positions count from 1.
struct Lives {
    starts: EntityVec<Value, u32>,
    ends: EntityVec<Value, u32>,
    /// Every value but the constants.
    by_start: Vec<Value>,
    position: u32,
    /// The first and last position of each loop around `position`, outermost first.
    loops: Vec<(u32, u32)>,
}

impl Lives {
    fn of(function: &Function) -> Self {
        let mut lives = Self {
            starts: EntityVec::filled(0, function.value_count()),
            ends: EntityVec::filled(0, function.value_count()),
            by_start: Vec::new(),
            position: 0,
            loops: Vec::new(),
        };
        let mut block_ends = EntityVec::<Block, u32>::new();
        let mut end = 0;
        for block in function.blocks() {
            end += function.body(block).len() as u32 + 1;
            block_ends.push(end);
        }
        for block in function.blocks() {
            lives.loops.pop_if(|(_, end)| *end == lives.position);
            for &value in function.body(block) {
                lives.position += 1;
                function.args(value).iter().for_each(|&arg| lives.read(arg));
                lives.write(value);
            }
            lives.position += 1;
            for (phi, source) in edge_values(function, block) {
                lives.read(source);
                lives.write(phi);
            }
            match function.terminator(block) {
                Terminator::If { condition, .. } => lives.read(condition),
                Terminator::Loop { exit, .. } => {
                    let span = (lives.position + 1, block_ends[exit.previous()]);
                    lives.loops.push(span);
                }
                _ => {}
            }
        }
        lives
    }

    fn write(&mut self, value: Value) {
        if self.starts[value] == 0 {
            self.starts[value] = self.position;
            self.by_start.push(value);
        }
        self.read(value);
    }

    /// A value from outside a loop is needed again on the next trip.
    fn read(&mut self, value: Value) {
        let made = self.starts[value];
        let entered_since = self.loops.partition_point(|&(start, _)| start <= made);
        let end = self.loops.get(entered_since);
        let end = end.map_or(self.position, |&(_, end)| end);
        self.ends[value] = self.ends[value].max(end);
    }
}
