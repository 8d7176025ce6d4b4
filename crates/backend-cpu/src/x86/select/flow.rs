//! Jumps, masks and phis, as `cfg-emit` asks for them.

use cfg_emit::{Edge, Loop, Predicated};
use iced_x86::Code;
use ir_core::{Block, EntityVec, Op, Traits, Type, Value, entity};
use machine_ir::{BlockId, Class, Edges, Operand, Variable};
use smallvec::SmallVec;

use super::Selector;
use super::operands::{class_of, register};
use crate::x86::inst::{Condition, Inst, Role, SCALAR, Test, VECTOR};

/// The most instructions that run needlessly rather than be skipped.
const CHEAP_INSTRUCTIONS: usize = 6;

entity!(pub(super) struct Label = "label");
entity!(
    /// Code that may be skipped. What it computes is lost after it.
    pub(super) struct Region = "region"
);

impl Region {
    pub(super) const EVERYWHERE: Self = Self::new(0);
}

/// The lanes of each subgroup of a pair.
type Masks = [Operand; 2];

/// The blocks that lead to a label.
#[derive(Default)]
struct Arrivals {
    jumps: SmallVec<[BlockId; 2]>,
    branches: SmallVec<[BlockId; 2]>,
}

pub(super) struct Control {
    labels: EntityVec<Label, Arrivals>,
    /// Whether the current block goes on into what comes next.
    falls_through: bool,
    is_open: EntityVec<Region, bool>,
    regions: Vec<Region>,
    /// For each open loop that repeats, its preheader and the region of that.
    preheaders: Vec<(BlockId, Region)>,
    pub(super) skips: Vec<BlockId>,
}

impl Control {
    pub(super) fn new() -> Self {
        Self {
            labels: EntityVec::new(),
            falls_through: true,
            is_open: vec![true].into(),
            regions: vec![Region::EVERYWHERE],
            preheaders: Vec::new(),
            skips: Vec::new(),
        }
    }

    pub(super) fn region(&self) -> Region {
        self.regions[self.regions.len() - 1]
    }

    pub(super) fn is_open(&self, region: Region) -> bool {
        self.is_open[region]
    }

    pub(super) fn loop_depth(&self) -> u32 {
        self.preheaders.len() as u32
    }

    /// Of the open loop that has `depth` others around it.
    pub(super) fn preheader(&self, depth: u32) -> Option<(BlockId, Region)> {
        self.preheaders.get(depth as usize).copied()
    }
}

impl Selector<'_> {
    fn phi_class(&self, phi: Value) -> Class {
        if self.shapes.is_scalar(phi) {
            SCALAR
        } else {
            VECTOR
        }
    }

    fn phi_variable(&self, phi: Value) -> Variable {
        self.words.phis[phi].expect("phis are declared first")
    }

    /// A constant may come to stand for a read, and its role must not replace that of the read.
    /// Every vector constant is stored, so it needs none.
    fn assign(&mut self, variable: Variable, contents: Operand) {
        let contents = match class_of(contents) {
            SCALAR if Role::of(&contents).contains(Role::STORED) => {
                self.plain(Code::Mov_r32_rm32, SCALAR, &[contents])
            }
            _ => contents.with_modifiers(0),
        };
        self.b.assign(variable, contents);
    }

    fn read_phis(&mut self, block: Block) {
        for &phi in self.function.phis(block) {
            let contents = self.b.read(self.phi_variable(phi));
            self.define(phi, contents.operand());
        }
    }

    fn select_all(&mut self, values: &[Value]) {
        for &value in values {
            if self.function[value].has_effect() {
                self.load_all_deferred();
            }
            self.select_in_section(value);
        }
        self.load_all_deferred();
    }

    fn assign_phis(&mut self, edge: Edge, lanes: Option<Operand>) {
        for (phi, value) in edge.values(self.function) {
            let variable = self.phi_variable(phi);
            // Checks rest on masks and on scalars, so these always get a definite value.
            let may_be_anything =
                !self.shapes[phi].is_affine() && self.function.ty(phi) != Type::BOOL;
            let contents = match (self.phi_class(phi), lanes) {
                _ if may_be_anything && self.function[value].op == Op::Undef => continue,
                (SCALAR, _) => self.scalar(value),
                (_, None) => self.vector(value),
                (_, Some(lanes)) => {
                    let (new, old) = (self.vector(value), self.b.read(variable));
                    self.blend(lanes, new, old.operand())
                }
            };
            self.assign(variable, contents);
        }
    }

    /// The lanes of a mask in which a condition has this value.
    pub(super) fn lanes_where(
        &mut self,
        lanes: Option<Operand>,
        condition: Value,
        holds: bool,
    ) -> Operand {
        let (mask, inverted) = self.mask(condition);
        match (lanes, inverted == holds) {
            (None, false) => mask,
            (None, true) => self.integer_with(Op::Xor, mask, u32::MAX),
            (Some(lanes), false) => self.and(lanes, mask),
            (Some(lanes), true) => self.and_not(lanes, mask),
        }
    }

    /// The active lanes, if there may be none: a pair goes on while either subgroup has some.
    pub(super) fn possibly_empty(&self) -> Option<Operand> {
        self.active.filter(|_| self.partner.is_some())
    }

    /// Emits code that needs some lane active.
    pub(super) fn unless_idle<T>(&mut self, emit: impl FnOnce(&mut Self) -> T) -> T {
        let Some(lanes) = self.possibly_empty() else {
            return emit(self);
        };
        let skip = self.label();
        self.jump_if_empty([lanes; 2], skip);
        self.enter();
        let result = emit(self);
        self.leave();
        self.place(skip);
        result
    }

    pub(super) fn active_lanes(&mut self) -> Operand {
        self.active.unwrap_or_else(|| self.splat(u32::MAX))
    }
}

impl Predicated for Selector<'_> {
    type Mask = Masks;
    type Cell = [Variable; 2];
    type Label = Label;
    type Header = BlockId;

    fn is_divergent(&self, condition: Value) -> bool {
        self.shapes.diverges(condition)
    }

    fn loses_lanes(&self, exit: Block) -> bool {
        self.shapes.rejoins_at(exit)
    }

    fn is_cheap(&self, block: Block) -> bool {
        let body = self.function.body(block);
        let target = self.function.successors(block).next();
        let blends = target.map_or(0, |to| self.function.phis(to).len());
        let is_quick = |&value: &Value| {
            let op = self.function[value].op;
            op.is(Traits::ALU) && !op.is(Traits::SLOW)
        };
        body.len() + blends <= CHEAP_INSTRUCTIONS && body.iter().all(is_quick)
    }

    fn block(&mut self, block: Block, active: Option<Masks>) {
        self.on_each_side(|s, side| {
            s.active = active.map(|masks| masks[side]);
            s.read_phis(block);
        });
        for values in self.function.body(block).chunks(self.stint) {
            self.on_each_side(|s, side| {
                s.active = active.map(|masks| masks[side]);
                s.select_all(values);
            });
        }
    }

    fn declare_phis(&mut self, block: Block) {
        self.on_each_side(|s, _| {
            for &phi in s.function.phis(block) {
                s.words.phis[phi] = Some(s.b.variable(s.phi_class(phi)));
            }
        });
    }

    fn edge(&mut self, edge: Edge, lanes: Option<Masks>) {
        self.on_each_side(|s, side| s.assign_phis(edge, lanes.map(|masks| masks[side])));
    }

    fn enter(&mut self) {
        self.control.regions.push(self.control.is_open.push(true));
    }

    fn leave(&mut self) {
        let region = self.control.region();
        self.control.is_open[region] = false;
        self.control.regions.pop();
    }

    fn filter(&mut self, lanes: Option<Masks>, condition: Value, holds: bool) -> Masks {
        self.on_each_side(|s, side| s.lanes_where(lanes.map(|masks| masks[side]), condition, holds))
    }

    fn intersect(&mut self, a: Masks, b: Masks) -> Masks {
        self.on_each_side(|s, side| s.and(a[side], b[side]))
    }

    fn cell(&mut self, lanes: Option<Masks>) -> [Variable; 2] {
        let lanes = lanes.unwrap_or_else(|| [self.splat(u32::MAX); 2]);
        self.on_each_side(|s, side| {
            let cell = s.b.variable(VECTOR);
            s.assign(cell, lanes[side]);
            cell
        })
    }

    fn read_cell(&mut self, cell: [Variable; 2]) -> Masks {
        self.on_each_side(|s, side| s.b.read(cell[side]).operand())
    }

    fn remove(&mut self, cell: [Variable; 2], lanes: Masks) {
        let before = self.read_cell(cell);
        self.on_each_side(|s, side| {
            let after = s.and_not(before[side], lanes[side]);
            s.assign(cell[side], after);
        });
    }

    fn label(&mut self) -> Label {
        self.control.labels.push(Arrivals::default())
    }

    fn place(&mut self, label: Label) {
        let Arrivals {
            mut jumps,
            branches,
        } = std::mem::take(&mut self.control.labels[label]);
        if jumps.is_empty() && branches.is_empty() {
            return;
        }
        if std::mem::replace(&mut self.control.falls_through, true) {
            jumps.push(self.b.block());
        }
        let is_merge = jumps.len() + branches.len() > 1;
        for from in branches {
            if is_merge {
                let skip = self.b.start_block();
                self.b.edge(from, skip, Edges::Linear);
                self.control.skips.push(skip);
            }
            jumps.push(if is_merge { self.b.block() } else { from });
        }
        let block = self.b.start_block();
        for from in jumps {
            self.b.edge(from, block, Edges::Linear);
        }
    }

    fn jump(&mut self, to: Label) {
        self.control.labels[to].jumps.push(self.b.block());
        self.control.falls_through = false;
    }

    fn jump_unless(&mut self, condition: Value, to: Label) {
        let (test, operands) = self.condition(condition);
        self.b.push(Inst::Branch(test), &[], &operands);
        let (from, next) = (self.b.block(), self.b.start_block());
        self.b.edge(from, next, Edges::Linear);
        self.control.labels[to].branches.push(from);
    }

    fn jump_if_empty(&mut self, [first, second]: Masks, to: Label) {
        let lanes = if first == second {
            first
        } else {
            self.integer(Op::Or, first, second)
        };
        let test = Test {
            code: Code::VEX_Vtestps_ymm_ymmm256,
            condition: Condition::NotEqual,
        };
        self.b.push(Inst::Branch(test), &[], &[register(lanes); 2]);
        // The edge's block stands here, or what it carries would be live all the way to the label.
        let (from, skip, next) = (self.b.block(), self.b.start_block(), self.b.start_block());
        self.b.edge(from, next, Edges::Linear);
        self.b.edge(from, skip, Edges::Linear);
        self.control.skips.push(skip);
        self.control.labels[to].jumps.push(skip);
    }

    fn header(&mut self, body: Loop) -> BlockId {
        let preheader = self.b.block();
        let around = self.control.regions[self.control.regions.len() - 2];
        self.control.preheaders.push((preheader, around));
        let header = self.b.start_block();
        self.b.edge(preheader, header, Edges::Linear);
        let size = self.function.contents_of(body.entry.to..body.exit).len();
        match self.waiting_loops.binary_search(&body.entry.to) {
            Ok(_) => self.poll_and_yield(size),
            Err(_) => self.poll(size),
        }
        header
    }

    fn repeat(&mut self, header: BlockId) {
        self.b.edge(self.b.block(), header, Edges::Linear);
        self.control.preheaders.pop();
        self.control.falls_through = false;
    }
}
