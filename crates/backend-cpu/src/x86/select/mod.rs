//! Chooses x86 instructions for a function. One invocation runs in each lane.
//!
//! Every value is one or more 32-bit *words*. A word whose lanes are a fixed distance apart is a
//! scalar that holds lane 0, and any other is a vector. A narrow value has garbage above its bits,
//! and a bool is 0 or all ones.
//!
//! The code has three sections, one for each [`Rate`]. What an earlier section computes reaches the
//! later ones through the worker's storage, where it is a memory operand like any constant.

mod address;
mod atomic;
mod checks;
mod doubles;
mod floats;
mod flow;
mod host;
mod load;
mod operands;
mod scalar;
mod shuffles;
mod staging;
mod store;
mod subgroup;
mod vector;
mod words;

use std::cell::OnceCell;

use ir_core::{Block, EntityVec, Function, Imm, Interface, Op, Scope, Stage, Traits, Type, Value};
use machine_ir::{BlockId, Builder, Class, Cursor, Edges, Flow, Operand, Reg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::flow::Control;
use self::host::Ports;
use self::operands::Address;
use self::words::Words;
use super::frame::{Turns, float_mode};
use super::inst::{Inst, Role, SCALAR, VECTOR, immediate, stored};
use super::registers;
use crate::analysis::{
    Rate, Shapes, Usage, can_pair, find_usage, find_waiting_loops, pairing_pays,
};
use crate::layout::{
    INDEX_ROW, Layout, PRESENT_ROW, SubgroupIds, VECTOR_BYTES, check_limit, field,
};
use crate::program::Style;
use crate::request::{Request, Site};
use crate::{Error, LANES};

/// Keeps the number of machine values within their ids.
const MAX_SIZE: u64 = 1 << 20;
/// The most fuel that one poll burns.
const MAX_COST: usize = 1 << 24;
/// How much faster a loop that may be waiting burns fuel, so that its turn is short.
const IMPATIENCE: usize = 16;
/// Interleaved subgroups alternate within what a core looks ahead.
const STINT: usize = 16;

pub(super) struct Selected {
    pub(super) function: machine_ir::Function<Inst>,
    pub(super) layout: Layout,
    pub(super) sites: Vec<Site>,
    /// The blocks on edges that skip code, in order.
    pub(super) skips: Vec<BlockId>,
    pub(super) turns: Turns,
    /// How many subgroups, or pairs of them, a workgroup has.
    pub(super) subgroups: u32,
    pub(super) float_mode: u32,
}

struct Selector<'a> {
    function: &'a Function,
    shapes: &'a Shapes,
    usage: EntityVec<Value, Usage>,
    b: Builder<Inst>,
    layout: Layout,
    sites: Vec<Site>,
    words: Words,
    /// The words of the other subgroup, if two run side by side.
    partner: Option<Words>,
    /// Which of them is being selected.
    side: usize,
    /// How many instructions of a block one has before the other.
    stint: usize,
    /// The parts that each pair of words was taken from.
    separated: FxHashMap<[Option<machine_ir::Value>; 2], [Operand; 2]>,
    control: Control,
    ports: Ports,
    /// The section that the instruction being selected goes to.
    rate: Rate,
    /// How many lanes ever hold an invocation.
    lanes_present: usize,
    /// The active lanes, unless all are.
    active: Option<Operand>,
    /// The headers of the loops that let other subgroups run, in order.
    waiting_loops: Vec<Block>,
    turns: Turns,
    /// Whether atomics order nothing else. The first that needs to know finds out.
    is_relaxed: OnceCell<bool>,
    unsupported: Option<Value>,
}

pub(super) fn select(
    function: &Function,
    interface: &Interface,
    style: Style,
) -> Result<Selected, Error> {
    let size = function
        .values()
        .iter()
        .map(|&value| 1 + function.args(value).len() as u64)
        .sum();
    check_limit("instructions and operands", size, MAX_SIZE)?;
    let layout = Layout::new(&function.env, interface)?;
    let mut shapes = Shapes::new(function, false);
    let waiting_loops = find_waiting_loops(function);
    let paired = waiting_loops.is_empty()
        && can_pair(function)
        && (style != Style::Usual || pairing_pays(function, &shapes));
    if paired {
        shapes = Shapes::new(function, true);
    }
    let mut s = Selector {
        function,
        shapes: &shapes,
        usage: find_usage(function, &shapes),
        b: Builder::new(&[Flow::Linear; 2]),
        layout,
        sites: vec![Site::new(Request::Poll)],
        words: Words::new(function),
        partner: paired.then(|| Words::new(function)),
        side: 0,
        stint: if paired && style != Style::Usual {
            STINT
        } else {
            usize::MAX
        },
        separated: FxHashMap::default(),
        control: Control::new(),
        ports: Ports::default(),
        rate: Rate::Subgroup,
        lanes_present: match interface.stage {
            Stage::Compute => LANES.min(function.env.invocations() as usize),
            _ => LANES,
        },
        active: None,
        waiting_loops,
        turns: Turns::None,
        is_relaxed: OnceCell::new(),
        unsupported: None,
    };
    s.whole_function(interface.stage);
    if let Some(value) = s.unsupported {
        let inst = &function[value];
        return Err(Error::Unsupported(format!(
            "{} of {}",
            inst.op.name(),
            inst.ty
        )));
    }
    let mut selected = s.b.finish()?;
    selected.remove_dead_code();
    Ok(Selected {
        function: selected,
        layout: s.layout,
        sites: s.sites,
        skips: s.control.skips,
        turns: s.turns,
        subgroups: function.env.subgroups() >> u32::from(paired),
        float_mode: float_mode(&function.env.float_controls, Type::I32),
    })
}

impl Selector<'_> {
    fn whole_function(&mut self, stage: Stage) {
        let (function, env) = (self.function, &self.function.env);
        self.b.reserve(2 * function.values().len());
        self.begin_section(Inst::BeginWorkgroup);
        self.poll((function.values().len() + 8) * env.subgroups() as usize);
        self.begin_section(Inst::BeginSubgroup);
        let present = match stage {
            Stage::Compute if env.invocations().is_multiple_of(LANES as u32) => None,
            Stage::Compute => Some(self.subgroup_ids(PRESENT_ROW, VECTOR)),
            _ => Some(self.begin_invocations(stage)),
        };
        cfg_emit::predicate(function, self, present.map(|lanes| [lanes; 2]));
        if stage != Stage::Compute {
            self.end_invocations();
        }
        self.b.push(Inst::End, &[], &[]);
    }

    fn begin_section(&mut self, marker: Inst) {
        let previous = self.b.block();
        let block = self.b.start_block();
        self.b.edge(previous, block, Edges::Linear);
        self.b.push(marker, &[], &[]);
    }

    /// Emits code at the end of an earlier section.
    fn in_section<T>(&mut self, rate: Rate, emit: impl FnOnce(&mut Self) -> T) -> T {
        let cursor = self.b.set_cursor(Cursor::body(BlockId::new(rate as usize)));
        let outer = std::mem::replace(&mut self.rate, rate);
        let result = emit(self);
        self.rate = outer;
        self.b.set_cursor(cursor);
        result
    }

    /// Selects something for each subgroup of a pair. A lone subgroup's result is given twice.
    fn on_each_side<T: Copy>(&mut self, mut select: impl FnMut(&mut Self, usize) -> T) -> [T; 2] {
        let first = select(self, 0);
        let Some(partner) = &mut self.partner else {
            return [first; 2];
        };
        std::mem::swap(&mut self.words, partner);
        self.side = 1;
        let second = select(self, 1);
        self.partner = self
            .partner
            .take()
            .map(|own| std::mem::replace(&mut self.words, own));
        self.side = 0;
        [first, second]
    }

    fn poll(&mut self, instructions: usize) {
        let cost = instructions.clamp(1, MAX_COST) as u32;
        self.b.push(Inst::Poll { cost }, &[], &[]);
    }

    fn poll_and_yield(&mut self, instructions: usize) {
        let cost = (IMPATIENCE * instructions).clamp(1, MAX_COST) as u32;
        self.take_turns(Inst::Yield { cost }, Turns::AlsoInLoops);
    }

    fn subgroup_id(&mut self) -> Operand {
        if self.function.env.subgroups() == 1 {
            return immediate(0);
        }
        let address = Address::new(Role::IN_FRAME, immediate(0), field!(FrameHeader.subgroup));
        let id = self.read_class(SCALAR, address);
        if self.partner.is_none() {
            return id;
        }
        let first = self.scalar_times(id, 2);
        self.scalar_plus(first, self.side as u32)
    }

    /// One row of this subgroup's [`SubgroupIds`], or its first lane.
    fn subgroup_ids(&mut self, row: usize, class: Class) -> Operand {
        let subgroup = self.subgroup_id();
        let entry = self.scalar_times(subgroup, size_of::<SubgroupIds>() as u32);
        let start = self.layout.local_ids + row as u32 * VECTOR_BYTES;
        self.read_class(class, Address::new(Role::IN_STORAGE, entry, start))
    }

    fn select_in_section(&mut self, value: Value) {
        self.b.loc = self.function[value].loc;
        let selected = match self.usage[value].rate {
            Rate::Subgroup => self.select(value),
            rate => self.in_section(rate, |s| s.select(value)),
        };
        if selected.is_none() {
            self.unsupported.get_or_insert(value);
        }
    }

    /// Gives nothing if there is no way to select the instruction.
    fn select(&mut self, value: Value) -> Option<()> {
        let (inst, shape) = (self.function[value], self.shapes[value]);
        let result = match (inst.op, shape.as_constant()) {
            (_, Some(first)) => immediate(first),
            _ if self.regroup(value) => return Some(()),
            (op, _) if op.is(Traits::ALU) => return self.arithmetic(value),
            (Op::Load, _) => return self.load(value),
            (Op::Store, _) => return self.store(value),
            (Op::Atomic, _) => return self.atomic(value),
            (Op::Barrier, _) => {
                self.barrier(inst.imm);
                return Some(());
            }
            (Op::SubgroupId, _) => self.subgroup_id(),
            (Op::LocalId | Op::LocalIndex, _) => {
                let row = if inst.op == Op::LocalId {
                    inst.index()
                } else {
                    INDEX_ROW
                };
                self.subgroup_ids(row, if shape.is_affine() { SCALAR } else { VECTOR })
            }
            (Op::WorkgroupId, _) => stored(field!(Header.group) + 4 * inst.index() as u32, SCALAR),
            (Op::WorkgroupCount, _) => {
                stored(field!(Header.groups) + 4 * inst.index() as u32, SCALAR)
            }
            _ => match self.across_lanes(value) {
                Some(result) => result,
                None => return self.with_host(value),
            },
        };
        self.define(value, result);
        Some(())
    }

    fn arithmetic(&mut self, value: Value) -> Option<()> {
        let (inst, shape) = (&self.function[value], self.shapes[value]);
        if inst.ty == Type::I64 && matches!(inst.op, Op::UDiv | Op::URem) {
            self.divide_longs(value);
            return Some(());
        }
        if inst.ty == Type::I64 || self.function.ty(inst.args[0]) == Type::I64 {
            return self.double_op(value);
        }
        let is_partly_exact = !shape.is_varying() && !shape.is_affine();
        let wants_scalar = is_partly_exact || self.shapes.is_scalar(value);
        match wants_scalar.then(|| self.scalar_op(value)).flatten() {
            Some(scalar) if shape.is_affine() => self.define(value, scalar),
            scalar => {
                self.vector_op(value)?;
                if let Some(scalar) = scalar {
                    self.add_form(value, words::Form::Scalar, scalar);
                }
            }
        }
        Some(())
    }

    /// x86 orders memory as acquire and release ask, so only waiting takes code.
    fn barrier(&mut self, imm: Imm) {
        let waits = matches!(imm, Imm::Barrier(barrier) if barrier.execution >= Scope::Workgroup);
        if waits && self.function.env.subgroups() > 1 {
            self.take_turns(Inst::Barrier, Turns::AtBarriers);
        }
    }

    /// Emits an instruction during which other subgroups run, and overwrite every register.
    fn take_turns(&mut self, inst: Inst, turns: Turns) {
        self.turns = self.turns.max(turns);
        let all = |class: Class| {
            (0..registers::count(class.file())).map(move |reg| Operand::physical(class, Reg(reg)))
        };
        let clobbers: SmallVec<[_; 32]> = all(SCALAR).chain(all(VECTOR)).collect();
        self.b.push(inst, &clobbers, &[]);
    }
}
