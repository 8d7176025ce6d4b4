//! From allocated SSA to one run of physical instructions.

mod copies;
mod exec;
mod float_modes;
mod frame;
mod graphics;
mod subgroup;

use machine_ir::{BlockId, Flow, Kind, Layout, Operand as Virtual, Reg, Value};
use regalloc::{Allocation, Location, Placed, Step};
use smallvec::SmallVec;

use self::exec::{Fate, Fates};
pub(crate) use self::float_modes::switch_float_modes;
pub(crate) use self::frame::Frame;
use crate::graphics::Plan;
use crate::isa::{self, Format, Inst, Isa, Label, Op, Operand};
use crate::machine::{Action, Function, MaskOp, Opcode, SGPR, tag};

pub(crate) fn lower(
    function: &Function,
    allocation: &Allocation,
    frame: &Frame,
    graphics: Option<&Plan>,
) -> Vec<Inst> {
    let fates = Fates::new(function, allocation, frame.isa);
    let is_dropped =
        |step: &Step| matches!(step, Step::Inst(it) if fates.of(it.inst) == Fate::Dropped);
    let layout = Layout::new(function, |block| {
        allocation.steps(block).iter().all(is_dropped)
    });
    let mut is_target = vec![false; function.block_count()];
    for (block, next) in layout.blocks() {
        let exit = Exit::of(function, &layout, block, next);
        for target in exit.branch.into_iter().chain(exit.jump) {
            is_target[target.index()] = true;
        }
    }
    let mut lowering = Lowering {
        isa: frame.isa,
        frame,
        fates: &fates,
        code: Vec::with_capacity(function.insts().len() + function.block_count() + 16),
        origin: u32::MAX,
        next_label: function.block_count() as u32,
        latest: SmallVec::new(),
        early_exit: None,
        parameter_loads: 0,
    };
    match graphics {
        Some(graphics) => lowering.graphics_preamble(graphics),
        None => lowering.prologue(),
    }
    for (block, next) in layout.blocks() {
        if is_target[block.index()] {
            lowering.push(Inst::labelled(Op::label, label(block)));
        }
        let exit = Exit::of(function, &layout, block, next);
        for step in allocation.steps(block) {
            match step {
                Step::Inst(placement) => {
                    let placed = allocation.placed(function, *placement);
                    lowering.instruction(&placed, fates.of(placement.inst), exit);
                }
                _ => lowering.copy(step),
            }
        }
        if let Some(target) = exit.jump {
            lowering.push(Inst::labelled(Op::s_branch, label(target)));
        }
    }
    if let Some(graphics) = graphics {
        lowering.graphics_ending(graphics);
    }
    lowering.code
}

fn label(block: BlockId) -> Label {
    Label(block.index() as u32)
}

/// The branches that end a block.
#[derive(Clone, Copy)]
struct Exit {
    /// Where its conditional branch goes, unless both ways lead to one place.
    branch: Option<BlockId>,
    is_inverted: bool,
    jump: Option<BlockId>,
}

impl Exit {
    fn of(function: &Function, layout: &Layout, block: BlockId, next: Option<BlockId>) -> Self {
        let succs = function.succs(block, Flow::Linear);
        let [first, last] =
            [succs.first(), succs.last()].map(|succ| succ.map(|&it| layout.destination(it)));
        let is_inverted = last == next;
        let (taken, otherwise) = if is_inverted {
            (first, last)
        } else {
            (last, first)
        };
        Self {
            branch: taken.filter(|_| first != last),
            is_inverted,
            jump: otherwise.filter(|_| otherwise != next),
        }
    }
}

struct Lowering<'a> {
    isa: Isa,
    frame: &'a Frame,
    fates: &'a Fates,
    code: Vec<Inst>,
    origin: u32,
    next_label: u32,
    /// The first results of the last few instructions in `code`.
    latest: SmallVec<[Value; 8]>,
    /// Where a graphics shader goes when it has nothing left to do.
    early_exit: Option<Label>,
    parameter_loads: u16,
}

fn register(file: machine_ir::File, reg: Reg) -> Operand {
    if file == SGPR {
        Operand::sgpr(reg.0.into())
    } else {
        Operand::vgpr(reg.0.into())
    }
}

/// The register of an operand or a result, if it has one.
fn physical(operand: &Virtual, location: Location) -> Operand {
    match (location, operand.kind()) {
        (Location::Reg(reg), _) | (_, Kind::Physical(reg)) => register(operand.class().file(), reg),
        _ => Operand::NONE,
    }
}

fn result(placed: &Placed<Opcode>, index: usize) -> Operand {
    physical(&placed.results[index], placed.result_locations[index])
}

fn operand(placed: &Placed<Opcode>, index: usize) -> Operand {
    physical(&placed.operands[index], placed.operand_locations[index])
}

fn constant_bits(operand: &Virtual) -> u32 {
    match operand.kind() {
        Kind::Constant(bits) => bits,
        _ => 0,
    }
}

impl Lowering<'_> {
    fn push(&mut self, inst: Inst) {
        self.latest.clear();
        self.code.push(inst.with_origin(self.origin));
    }

    fn push_all(&mut self, code: Vec<Inst>) {
        code.into_iter().for_each(|inst| self.push(inst));
    }

    fn fresh_label(&mut self) -> Label {
        self.next_label += 1;
        Label(self.next_label - 1)
    }

    fn emit(&mut self, op: Op, dst: &[Operand], src: &[Operand]) {
        self.push(Inst::new(op, dst, src));
    }

    /// Emits an instruction in which [`Operand::LITERAL`] stands for `bits`, inline if it can be.
    fn emit_with_constant(&mut self, op: Op, dst: &[Operand], src: &[Operand], bits: u32) {
        let mut inst = Inst::new(op, dst, src);
        if let Some(index) = src.iter().position(|&it| it == Operand::LITERAL) {
            self.set_constant(&mut inst, index, bits as i32 as u64);
        }
        self.push(inst);
    }

    fn set_constant(&self, inst: &mut Inst, index: usize, bits: u64) {
        let fits = inst.set_constant(index, bits, self.isa.wave);
        assert!(
            fits,
            "selection leaves {:?} only constants that it can encode",
            inst.op
        );
    }

    #[inline]
    fn set_source(&self, inst: &mut Inst, index: usize, operand: &Virtual, location: Location) {
        match location {
            Location::Reg(reg) => inst.src[index] = register(operand.class().file(), reg),
            _ => self.set_unallocated_source(inst, index, operand),
        }
    }

    fn set_unallocated_source(&self, inst: &mut Inst, index: usize, operand: &Virtual) {
        match (operand.kind(), operand.modifiers()) {
            (Kind::Constant(_), tag::SCRATCH) => inst.src[index] = self.frame.scratch_descriptor,
            (Kind::Constant(bits), tag::HIGH_HALF) => {
                self.set_constant(inst, index, u64::from(bits) << 32)
            }
            (Kind::Constant(bits), _) => self.set_constant(inst, index, bits as i32 as u64),
            _ => inst.src[index] = physical(operand, Location::None),
        }
    }

    fn instruction(&mut self, placed: &Placed<Opcode>, fate: Fate, exit: Exit) {
        self.origin = placed.inst.loc.index() as u32;
        match placed.inst.op.action {
            _ if fate == Fate::Dropped => {}
            Action::Inputs => {}
            Action::Machine(op) if op.kind() == isa::Kind::Branch => {
                let op = op.inverted().filter(|_| exit.is_inverted).unwrap_or(op);
                if let Some(target) = exit.branch {
                    self.push(Inst::labelled(op, label(target)));
                }
            }
            Action::Machine(op) => self.machine(op, placed),
            Action::Narrow {
                inverted,
                is_within,
            } => self.narrow(
                placed,
                inverted ^ u8::from(fate == Fate::Flipped),
                is_within,
            ),
            Action::Complement => self.machine(MaskOp::AndNot.op(self.isa.wave), placed),
            Action::WideConstant => {
                for (half, operand) in placed.operands.iter().enumerate() {
                    self.load_constant(
                        result(placed, 0).offset(half as u16),
                        constant_bits(operand),
                    );
                }
            }
            Action::Interpolate => self.interpolate(placed),
            Action::LeaveUnless => self.leave(Op::s_cbranch_scc0),
            Action::Describe => self.describe(placed),
            Action::Reduce(reduction) => self.reduce(placed, reduction),
            Action::WideShuffle => self.wide_shuffle(placed),
        }
    }

    fn machine(&mut self, op: Op, placed: &Placed<Opcode>) {
        if self.fold_into_latest(op, placed) {
            return;
        }
        let info = op.info();
        let mut inst = Inst {
            mods: placed.inst.op.mods,
            origin: self.origin,
            ..Inst::new(op, &[], &[])
        };
        let mut index = 0;
        for (result, &location) in placed.results.iter().zip(placed.result_locations) {
            if index < info.dst.len() && !result.follows() {
                inst.dst[index] = physical(result, location);
                index += 1;
            }
        }
        let encoded = if info.format == Format::Image {
            inst.src.len()
        } else {
            info.src.len()
        };
        index = 0;
        for (operand, &location) in placed.operands.iter().zip(placed.operand_locations) {
            if index < encoded && !operand.follows() {
                self.set_source(&mut inst, index, operand, location);
                index += 1;
            }
        }
        self.code.push(inst);
        // Only a run of comparisons is of interest beyond its last instruction.
        if !matches!(info.kind, isa::Kind::Compare(_))
            || self.latest.len() == self.latest.inline_size()
        {
            self.latest.clear();
        }
        match placed.results.first().and_then(Virtual::value) {
            Some(result) => self.latest.push(result),
            None => self.latest.clear(),
        }
    }

    fn describe(&mut self, placed: &Placed<Opcode>) {
        let descriptor = result(placed, 0);
        let high = descriptor.offset(1);
        if let Some(offset) = placed.operands.get(3) {
            let pointer = operand(placed, 2);
            self.emit_with_constant(
                Op::s_add_u32,
                &[descriptor],
                &[pointer, Operand::LITERAL],
                constant_bits(offset),
            );
            self.emit(Op::s_addc_u32, &[high], &[pointer.offset(1), Operand::ZERO]);
        } else {
            self.emit(Op::data_address, &[descriptor], &[]);
        }
        // A pointer's top 16 bits repeat its sign, and would become the stride and the swizzle.
        self.emit_with_constant(Op::s_and_b32, &[high], &[high, Operand::LITERAL], 0xffff);
        for (index, operand) in placed.operands[..2].iter().enumerate() {
            self.load_constant(descriptor.offset(2 + index as u16), constant_bits(operand));
        }
    }
}
