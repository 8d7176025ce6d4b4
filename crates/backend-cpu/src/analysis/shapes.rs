//! Finds the [`Shape`] of every value, and the loops that lanes leave at different times.
//!
//! A loop's phis start with the shapes that enter it, and each outermost loop is swept until they
//! hold. Past a fixed number of sweeps its header phis count as varying, so the cost stays linear.

use std::ops::Index;

use cfg_emit::{Event, walk};
use ir_core::{Block, EntityVec, Function, Imm, Op, Signature, Space, Traits, Type, Value};

use super::Shape;
use crate::layout::{INDEX_ROW, local_ids};
use crate::{LANE_IDS, LANES};

const MAX_SWEEPS: usize = 12;

bitflags::bitflags! {
    /// What a value comes from.
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Origin: u8 {
        /// Float arithmetic, which only vector registers do.
        const FLOAT = 1 << 0;
        /// Something that differs between subgroups.
        const SUBGROUP = 1 << 1;
        /// Lanes differ only by what each has loaded.
        const DATA = 1 << 2;
    }
}

pub(crate) struct Shapes {
    shapes: EntityVec<Value, Shape>,
    origins: EntityVec<Value, Origin>,
    /// Whether two subgroups share each branch.
    paired: bool,
    /// Blocks where lanes that took different ways meet.
    rejoins: EntityVec<Block, bool>,
}

impl Index<Value> for Shapes {
    type Output = Shape;

    fn index(&self, value: Value) -> &Shape {
        &self.shapes[value]
    }
}

impl Shapes {
    pub(crate) fn new(function: &Function, paired: bool) -> Self {
        let leaf = |index| match function.constant(Value::new(index)) {
            Some(bits) if function.ty(Value::new(index)) == Type::I32 => {
                Shape::constant([bits as u32; LANES])
            }
            _ => Shape::UNIFORM,
        };
        let id_shape = |axis: usize| {
            let shapes = local_ids(&function.env).map(|ids| Shape::constant(ids[axis]));
            shapes.reduce(Shape::meet).unwrap_or(Shape::VARYING)
        };
        let mut finder = Finder {
            function,
            found: Self {
                shapes: (0..function.value_count()).map(leaf).collect(),
                origins: EntityVec::filled(Origin::empty(), function.value_count()),
                paired,
                rejoins: EntityVec::filled(false, function.block_count()),
            },
            local_ids: std::array::from_fn(id_shape),
            loops: Vec::new(),
            sweep: 0,
            unsettled: false,
        };
        finder.run();
        finder.found
    }

    /// Whether the lanes that share a branch may disagree about its condition.
    pub(crate) fn diverges(&self, condition: Value) -> bool {
        !self.shapes[condition].is_uniform()
            || self.paired && self.origins[condition].contains(Origin::SUBGROUP)
    }

    pub(crate) fn rejoins_at(&self, block: Block) -> bool {
        self.rejoins[block]
    }

    /// Whether lanes differ only by what each has loaded, and so are unlikely to form a pattern.
    pub(crate) fn is_data(&self, value: Value) -> bool {
        self.origins[value].contains(Origin::DATA)
    }

    /// Whether a value is best computed as a scalar.
    pub(crate) fn is_scalar(&self, value: Value) -> bool {
        self.shapes[value].is_affine() && !self.origins[value].contains(Origin::FLOAT)
    }
}

struct Finder<'a> {
    function: &'a Function,
    found: Shapes,
    /// The three axes, then the index.
    local_ids: [Shape; 4],
    /// For each open loop, how many divergent `if`s are open in it.
    loops: Vec<u32>,
    /// How often the current outermost loop has been swept before.
    sweep: usize,
    unsettled: bool,
}

impl Finder<'_> {
    fn run(&mut self) {
        let mut events = walk(self.function);
        let mut nest = Vec::new();
        while let Some(event) = events.next() {
            if !matches!(event, Event::Loop(_)) {
                self.visit(event);
                continue;
            }
            nest.clear();
            nest.push(event);
            let mut depth = 1;
            while depth > 0
                && let Some(event) = events.next()
            {
                depth += i32::from(matches!(event, Event::Loop(_)));
                depth -= i32::from(matches!(event, Event::EndLoop(_)));
                nest.push(event);
            }
            self.settle(&nest);
        }
    }

    fn settle(&mut self, nest: &[Event]) {
        for sweep in 0..=MAX_SWEEPS {
            (self.sweep, self.unsettled) = (sweep, false);
            nest.iter().for_each(|&event| self.visit(event));
            if !self.unsettled {
                break;
            }
        }
    }

    fn visit(&mut self, event: Event) {
        let function = self.function;
        match event {
            Event::Block(block) => self.block(block),
            Event::If(branch) if self.found.diverges(branch.condition) => {
                self.found.rejoins[branch.merge] = true;
                self.loops.last_mut().into_iter().for_each(|ifs| *ifs += 1);
            }
            Event::EndIf(branch) if self.found.diverges(branch.condition) => {
                self.loops.last_mut().into_iter().for_each(|ifs| *ifs -= 1);
            }
            Event::Break(edge) => self.found.rejoins[edge.to] |= self.loops.last() != Some(&0),
            Event::Loop(body) => {
                self.loops.push(0);
                for (phi, value) in body.entry.values(function) {
                    match self.sweep {
                        0 => self.set(
                            phi,
                            self.found[value].meet(self.found[value]),
                            self.found.origins[value],
                        ),
                        MAX_SWEEPS => self.set(phi, Shape::VARYING, Origin::SUBGROUP),
                        _ => _ = self.admit(phi, value),
                    }
                }
            }
            Event::Continue(edge) => {
                for (phi, value) in edge.values(function) {
                    self.unsettled |= self.admit(phi, value);
                }
            }
            Event::EndLoop(_) => _ = self.loops.pop(),
            _ => {}
        }
    }

    fn set(&mut self, value: Value, shape: Shape, origin: Origin) {
        self.found.shapes[value] = shape;
        self.found.origins[value] = origin;
    }

    /// Lets a header phi also take `value`, and says whether that changes anything.
    fn admit(&mut self, phi: Value, value: Value) -> bool {
        let old = self.found[phi];
        let mut new = old.meet(self.found[value]);
        if new != old && self.sweep > 0 {
            new = new.widened();
        }
        let (before, added) = (self.found.origins[phi], self.found.origins[value]);
        self.set(phi, new, before | added);
        new != old || self.found.paired && (added - before).contains(Origin::SUBGROUP)
    }

    fn block(&mut self, block: Block) {
        let function = self.function;
        if !function.is_repeating_header(block) {
            for &phi in function.phis(block) {
                let (shape, origin) = self.choice(function.args(phi));
                let rejoins = self.found.rejoins[block];
                self.set(phi, if rejoins { Shape::VARYING } else { shape }, origin);
            }
        }
        for &value in function.body(block) {
            let (mut shape, origin) = self.derive(value);
            if shape.is_uniform() && function.ty(value) == Type::I32 {
                shape = shape.with_zeros(function.facts(value).trailing_zeros());
            }
            self.set(value, shape, origin);
        }
    }

    fn choice(&self, values: &[Value]) -> (Shape, Origin) {
        let shapes = values.iter().map(|&value| self.found[value]);
        let shape = shapes.fold(self.found[values[0]], Shape::meet);
        (
            shape,
            values
                .iter()
                .map(|&value| self.found.origins[value])
                .collect(),
        )
    }

    fn derive(&self, value: Value) -> (Shape, Origin) {
        let (function, found) = (self.function, &self.found);
        let (inst, args) = (&function[value], function.args(value));
        let uniform_if = |holds| {
            if holds {
                Shape::UNIFORM
            } else {
                Shape::VARYING
            }
        };
        let is_uniform = |&arg: &Value| found[arg].is_uniform();
        let shape = match (inst.op, inst.imm) {
            (Op::LocalId, _) => self.local_ids[inst.index()],
            (Op::LocalIndex, _) => self.local_ids[INDEX_ROW],
            (Op::LaneId, _) => Shape::constant(LANE_IDS),
            (Op::Select, _) if is_uniform(&args[0]) => {
                let (shape, origin) = self.choice(&args[1..]);
                return (shape, origin | found.origins[args[0]] & Origin::SUBGROUP);
            }
            (Op::Not, _) if inst.ty == Type::I32 => {
                Shape::binary(Op::ISub, Shape::constant([u32::MAX; LANES]), found[args[0]])
            }
            (Op::Shuffle, _) => uniform_if(args.iter().any(is_uniform)),
            (_, Imm::Reduction(reduction)) => {
                uniform_if(inst.op == Op::Reduce && usize::from(reduction.cluster) == LANES)
            }
            (_, Imm::Access(access)) if access.space == Space::Private => Shape::VARYING,
            (_, Imm::Image(_)) => Shape::VARYING,
            (op, _) if op.is(Traits::UNIFORM) => Shape::UNIFORM,
            (op, _) if op.is(Traits::DIVERGENT) => Shape::VARYING,
            (op, _)
                if op.is(Traits::ALU)
                    && !op.is(Traits::FLOAT)
                    && matches!(
                        op.signature(),
                        Signature::Binary | Signature::Shift | Signature::Compare
                    )
                    && function.ty(args[0]) == Type::I32 =>
            {
                Shape::binary(op, found[args[0]], found[args[1]])
            }
            _ => uniform_if(args.iter().all(is_uniform)),
        };
        let is_float = inst.op.is(Traits::FLOAT)
            || matches!(inst.op, Op::SToF | Op::UToF)
            || inst.op.is(Traits::ALU) && {
                let mut computed = args.iter().filter(|&&arg| !function[arg].is_leaf());
                computed.all(|&arg| found.origins[arg].contains(Origin::FLOAT))
            };
        let mut origin: Origin = args.iter().map(|&arg| found.origins[arg]).collect();
        origin.set(Origin::FLOAT, is_float);
        let is_data = shape.is_varying()
            && (inst.op == Op::Load
                || origin.contains(Origin::DATA)
                    && args
                        .iter()
                        .all(|arg| found.is_data(*arg) || is_uniform(arg)));
        origin.set(Origin::DATA, is_data);
        if inst.op.is(Traits::LANES | Traits::DIVERGENT) || inst.op == Op::SubgroupId {
            origin |= Origin::SUBGROUP;
        }
        (shape, origin)
    }
}
