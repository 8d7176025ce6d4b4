//! Encodes a function whose values have registers.

use iced_x86::{Code, Register};
use machine_ir::{BlockId, Class, Constraint, Flow, Function, Kind, Operand, Reg};
use regalloc::{Allocation, Location, Placed, Slot, Step};
use smallvec::SmallVec;

use super::assembler::{Arg, Assembler, FRAME, Label, STORAGE, asm, at, indexed};
use super::emit_atomic;
use super::emit_memory::{LaneLoop, registers, staging};
use super::frame::{Scaffold, Turns};
use super::inst::{Inst, Role, SCALAR, Test, VECTOR};
use super::registers::{dword, qword, xmm, ymm};
use super::select::Selected;
use crate::Error;
use crate::layout::{Frames, Layout, VECTOR_BYTES};
use crate::request::Site;

/// Finished code.
pub(crate) struct Generated {
    pub(crate) code: Vec<u8>,
    /// Where the rare paths start.
    pub(crate) cold_start: u32,
    pub(crate) instructions: u32,
    pub(crate) spills: u32,
    /// Where in the hot code each run of instructions from one source location starts.
    pub(crate) locations: Vec<(u32, ir_core::SourceLoc)>,
    pub(crate) sites: Vec<Site>,
    pub(crate) layout: Layout,
    pub(crate) frames: Frames,
}

pub(super) struct Emitter<'a> {
    pub(super) a: Assembler,
    pub(super) scaffold: Scaffold,
    pub(super) sites: Vec<Site>,
    function: &'a Function<Inst>,
    allocation: &'a Allocation,
    order: &'a machine_ir::Layout,
    labels: Vec<Label>,
    /// Where the scalar and the vector spills start in a frame.
    spill_areas: [u32; 2],
    locations: Vec<(u32, ir_core::SourceLoc)>,
}

pub(super) fn emit(selected: Selected, allocation: &Allocation) -> Result<Generated, Error> {
    let (function, layout) = (&selected.function, &selected.layout);
    let usage = [SCALAR, VECTOR].map(|class| allocation.usage(class.file()));
    let scalar_area =
        u64::from(layout.private_end()) + u64::from(usage[1].slots) * u64::from(VECTOR_BYTES);
    let frame_bytes = scalar_area + u64::from(usage[0].slots) * 8;
    let frame_count = match selected.turns {
        Turns::None => 1,
        _ => selected.subgroups,
    };
    let frames = Frames::new(layout, frame_bytes, frame_count)?;

    let order = machine_ir::Layout::new(function, |block| allocation.steps(block).is_empty());
    let mut a = Assembler::new();
    let mut emitter = Emitter {
        scaffold: Scaffold::enter(&mut a, frames, &selected),
        labels: function.blocks().map(|_| a.label()).collect(),
        a,
        sites: selected.sites,
        function,
        allocation,
        order: &order,
        spill_areas: [scalar_area as u32, layout.private_end()],
        locations: Vec::new(),
    };
    // Blocks that only hold the copies of a skipping edge go after the rest.
    let (aside, mut blocks): (Vec<_>, Vec<_>) = (order.blocks().map(|(block, _)| block))
        .partition(|block| selected.skips.binary_search(block).is_ok());
    blocks.extend(aside);
    for (position, &block) in blocks.iter().enumerate() {
        emitter.block(block, blocks.get(position + 1).copied());
    }
    let instructions = emitter.a.instructions;
    let (code, cold_start) = emitter.a.finish();
    Ok(Generated {
        code,
        cold_start,
        instructions,
        spills: usage[0].spills + usage[1].spills,
        locations: emitter.locations,
        sites: emitter.sites,
        layout: selected.layout,
        frames,
    })
}

/// The register of an operand or result that must have one.
pub(super) fn register(location: Location) -> Reg {
    location.reg().expect("the operand asked for a register")
}

impl Emitter<'_> {
    fn block(&mut self, block: BlockId, next: Option<BlockId>) {
        self.a.place(self.labels[block.index()]);
        let successors = self.function.succs(block, Flow::Linear);
        let mut targets: SmallVec<[_; 2]> = successors
            .iter()
            .map(|&to| self.order.destination(to))
            .collect();
        let mut test = None;
        for &step in self.allocation.steps(block) {
            test = self.step(step).or(test);
        }
        if let Some(Test { mut condition, .. }) = test {
            if Some(targets[0]) == next {
                targets.swap(0, 1);
                condition = condition.negated();
            }
            self.a
                .branch(condition.jump(), self.labels[targets.remove(0).index()]);
        }
        if let Some(&target) = targets.first().filter(|&&target| Some(target) != next) {
            self.a.jump(self.labels[target.index()]);
        }
    }

    fn slot(&self, class: Class, slot: Slot) -> Arg {
        let bytes = if class == SCALAR { 8 } else { VECTOR_BYTES };
        at(
            FRAME,
            self.spill_areas[class.file().index()] + slot.0 * bytes,
        )
    }

    fn load(&mut self, class: Class, to: Reg, from: Arg) {
        match class {
            SCALAR => asm!(self.a, Mov_r64_rm64, qword(to), from),
            _ => asm!(self.a, VEX_Vmovups_ymm_ymmm256, ymm(to), from),
        }
    }

    /// Gives the test of a branch, whose flags it has set.
    fn step(&mut self, step: Step) -> Option<Test> {
        match step {
            Step::Inst(placement) => {
                return self.inst(self.allocation.placed(self.function, placement));
            }
            Step::Move {
                class: SCALAR,
                to,
                from,
            } => self.load(SCALAR, to, qword(from).into()),
            Step::Move { class, to, from } => self.load(class, to, ymm(from).into()),
            Step::Reload { class, to, from } => self.load(class, to, self.slot(class, from)),
            Step::Spill {
                class: SCALAR,
                to,
                from,
            } => {
                asm!(self.a, Mov_rm64_r64, self.slot(SCALAR, to), qword(from));
            }
            Step::Spill { class, to, from } => {
                asm!(
                    self.a,
                    VEX_Vmovups_ymmm256_ymm,
                    self.slot(class, to),
                    ymm(from)
                );
            }
            Step::Swap {
                class: SCALAR,
                a,
                b,
            } => asm!(self.a, Xchg_rm64_r64, qword(a), qword(b)),
            Step::Swap { a, b, .. } => {
                for to in [a, b, a] {
                    asm!(self.a, VEX_Vpxor_ymm_ymm_ymmm256, ymm(to), ymm(a), ymm(b));
                }
            }
            Step::Constant {
                class,
                to,
                bits,
                modifiers,
            } => {
                let role = Role::from_bits_retain(modifiers);
                if class == VECTOR || role.contains(Role::STORED | Role::WIDE) {
                    self.load(class, to, at(STORAGE, bits));
                } else if role.contains(Role::STORED) {
                    asm!(self.a, Mov_r32_rm32, dword(to), at(STORAGE, bits));
                } else {
                    asm!(self.a, Mov_r32_imm32, dword(to), bits);
                }
            }
        }
        None
    }

    pub(super) fn arg(&self, operand: &Operand, location: Location) -> Arg {
        let role = Role::of(operand);
        match (location, operand.kind()) {
            (Location::Reg(reg), _) => Arg::Register(match operand.class() {
                SCALAR if role.intersects(Role::WIDE | Role::ADDRESS | Role::INDEX) => qword(reg),
                SCALAR => dword(reg),
                _ if role.contains(Role::LOW) => xmm(reg),
                _ => ymm(reg),
            }),
            (Location::Slot(slot), _) => self.slot(operand.class(), slot),
            (_, Kind::Constant(offset)) if role.contains(Role::STORED) => at(STORAGE, offset),
            (_, Kind::Constant(bits)) if role.contains(Role::BYTE) => Arg::Byte(bits as u8),
            (_, Kind::Constant(bits)) => Arg::Word(bits),
            _ => Arg::Register(Register::None),
        }
    }

    pub(super) fn operand(&self, placed: &Placed<Inst>, index: usize) -> Arg {
        self.arg(&placed.operands[index], placed.operand_locations[index])
    }

    fn inst(&mut self, placed: Placed<Inst>) -> Option<Test> {
        let loc = placed.inst.loc;
        if self.locations.last().is_none_or(|last| last.1 != loc) {
            self.locations.push((self.a.position().1, loc));
        }
        match placed.inst.op {
            Inst::Plain { code, displacement } | Inst::Store { code, displacement } => {
                self.plain(code, displacement as u32, &placed);
            }
            Inst::Fma {
                double,
                negate_product,
                negate_addend,
            } => {
                self.fma(
                    &placed,
                    FMA[usize::from(double)][usize::from(negate_product)]
                        [usize::from(negate_addend)],
                );
            }
            Inst::Branch(test) => {
                self.test(test, &placed);
                return Some(test);
            }
            Inst::Choose(test) => {
                self.test(test, &placed);
                let then = self.operand(&placed, 2);
                let result = dword(register(placed.result_locations[0]));
                self.a
                    .emit(test.condition.conditional_move(), &[result.into(), then]);
            }
            Inst::Divide => {
                let divisor = self.operand(&placed, 1);
                asm!(self.a, Xor_r32_rm32, Register::EDX, Register::EDX);
                asm!(self.a, Cmp_r32_rm32, Register::EDX, divisor);
                self.a.unless(
                    Code::Je_rel32_64,
                    |a| asm!(a, Div_rm32, divisor),
                    |a| asm!(a, Xor_r32_rm32, Register::EAX, Register::EAX),
                );
            }
            Inst::DivideLongs => self.divide_longs(&placed),
            Inst::LocateSpan { site } => self.locate_span(site, &placed),
            Inst::LocateLanes { site } => self.locate_lanes(site, &placed),
            Inst::Gather {
                bytes,
                may_be_consecutive,
            } => self.gather(bytes, may_be_consecutive, &placed),
            Inst::LoadOrGather { site, bytes } => self.load_or_gather(site, bytes, &placed),
            Inst::Scatter {
                bytes,
                may_be_consecutive,
            } => self.scatter(bytes, may_be_consecutive, &placed),
            Inst::Atomic(update) => emit_atomic::emit(&mut self.a, update, &placed),
            Inst::Call { site } => self.scaffold.request(&mut self.a, site),
            Inst::Poll { cost } => self.scaffold.poll(&mut self.a, cost),
            Inst::Yield { cost } => self.scaffold.poll_and_yield(&mut self.a, cost),
            Inst::Barrier => self.scaffold.barrier(&mut self.a),
            Inst::BeginWorkgroup => self.scaffold.begin_workgroup(&mut self.a),
            Inst::BeginSubgroup => self.scaffold.begin_subgroup(&mut self.a),
            Inst::End => self.scaffold.end(&mut self.a),
        }
        None
    }

    fn divide_longs(&mut self, placed: &Placed<Inst>) {
        let [remaining, lane] = registers(placed.result_locations);
        let lanes = LaneLoop { remaining, lane };
        let [dividend, divisor] =
            [0, 2].map(|first| indexed(STORAGE, qword(lane), 8, staging(first)));
        lanes.start(&mut self.a, None);
        lanes.each(&mut self.a, |a| {
            let done = a.label();
            asm!(a, Xor_r32_rm32, Register::EDX, Register::EDX);
            asm!(a, Cmp_r64_rm64, Register::RDX, divisor);
            a.branch(Code::Je_rel32_64, done);
            asm!(a, Mov_r64_rm64, Register::RAX, dividend);
            asm!(a, Div_rm64, divisor);
            asm!(a, Mov_rm64_r64, dividend, Register::RAX);
            asm!(a, Mov_rm64_r64, divisor, Register::RDX);
            a.place(done);
        });
    }

    fn test(&mut self, test: Test, placed: &Placed<Inst>) {
        let args = [self.operand(placed, 0), self.operand(placed, 1)];
        self.a.emit(test.code, &args);
    }

    fn plain(&mut self, code: Code, displacement: u32, placed: &Placed<Inst>) {
        let mut args = SmallVec::<[Arg; 5]>::new();
        if let Some(result) = placed.results.first()
            && !matches!(result.constraint(), Constraint::Tied(_))
        {
            args.push(self.arg(result, placed.result_locations[0]));
        }
        for (operand, &location) in placed.operands.iter().zip(placed.operand_locations) {
            let role = Role::of(operand);
            match (self.arg(operand, location), args.last_mut()) {
                (Arg::Register(index), Some(Arg::Memory(memory))) if role.contains(Role::INDEX) => {
                    memory.index = index;
                }
                (Arg::Register(register), _) if role.contains(Role::ADDRESS) => {
                    args.push(match role {
                        _ if role.contains(Role::IN_STORAGE) => {
                            indexed(STORAGE, register, 1, displacement)
                        }
                        _ if role.contains(Role::IN_FRAME) => {
                            indexed(FRAME, register, 1, displacement)
                        }
                        _ => at(register, displacement),
                    });
                }
                (arg, _) => args.push(arg),
            }
        }
        if let [_, Arg::Memory(_), _] = args[..]
            && Role::of(&placed.operands[0]).contains(Role::COMMUTES)
        {
            args.swap(1, 2);
        }
        self.a.emit(code, &args);
    }

    /// Any one operand may be in memory, and the result may share any operand's register.
    fn fma(&mut self, placed: &Placed<Inst>, [form132, form213, form231]: [Code; 3]) {
        let result = Arg::Register(ymm(register(placed.result_locations[0])));
        let mut args = [0, 1, 2].map(|index| self.operand(placed, index));
        let in_memory = |arg: Arg| matches!(arg, Arg::Memory(_));
        if !args.contains(&result) {
            let loaded = args.iter().position(|&arg| in_memory(arg)).unwrap_or(2);
            asm!(self.a, VEX_Vmovups_ymm_ymmm256, result, args[loaded]);
            args[loaded] = result;
        }
        if args[1] == result || in_memory(args[0]) {
            args.swap(0, 1);
        }
        match args {
            [a, b, c] if c == result => self.a.emit(form231, &[c, a, b]),
            [a, b, c] if in_memory(b) => self.a.emit(form132, &[a, c, b]),
            _ => self.a.emit(form213, &args),
        }
    }
}

/// The three forms, for f32 or f64, a plain or negated product, and a plain or negated addend.
#[rustfmt::skip]
const FMA: [[[[Code; 3]; 2]; 2]; 2] = {
    use Code::*;
    [
        [
            [
                [VEX_Vfmadd132ps_ymm_ymm_ymmm256, VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd231ps_ymm_ymm_ymmm256],
                [VEX_Vfmsub132ps_ymm_ymm_ymmm256, VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub231ps_ymm_ymm_ymmm256],
            ],
            [
                [VEX_Vfnmadd132ps_ymm_ymm_ymmm256, VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd231ps_ymm_ymm_ymmm256],
                [VEX_Vfnmsub132ps_ymm_ymm_ymmm256, VEX_Vfnmsub213ps_ymm_ymm_ymmm256, VEX_Vfnmsub231ps_ymm_ymm_ymmm256],
            ],
        ],
        [
            [
                [VEX_Vfmadd132pd_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256],
                [VEX_Vfmsub132pd_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256, VEX_Vfmsub231pd_ymm_ymm_ymmm256],
            ],
            [
                [VEX_Vfnmadd132pd_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256, VEX_Vfnmadd231pd_ymm_ymm_ymmm256],
                [VEX_Vfnmsub132pd_ymm_ymm_ymmm256, VEX_Vfnmsub213pd_ymm_ymm_ymmm256, VEX_Vfnmsub231pd_ymm_ymm_ymmm256],
            ],
        ],
    ]
};
