//! Puts registers into instructions, and turns the allocator's copies and spills into more.

use ir_core::Stage;
use machine_ir::{Class, Reg, SourceLoc};
use regalloc::{Allocation, Location, Placed, Slot, Step};

use super::{Line, Role};
use crate::isa::{
    Instruction, IntCondition, Kind, LodMode, MAX_SOURCES, Modifier, Opcode, Operand, Size,
};
use crate::machine::{Function, Nesting, Op, Place, Source, size_of_class, transfer};
use crate::registers::{COUNTER, Registers, SHUFFLE_INDEX};
use crate::stack::Stack;

/// The source of a sample or fetch that gives its level of detail.
const LOD_SOURCE: usize = 4;

struct Expander {
    lines: Vec<Line>,
    loc: SourceLoc,
    stack: Stack,
    /// Whether the shuffle index must be cleared before any lane becomes inactive.
    index_is_set: bool,
}

pub(crate) fn expand(
    function: &Function,
    allocation: &Allocation,
    registers: &Registers,
    stack: Stack,
    stage: Option<Stage>,
) -> Vec<Line> {
    let mut expander = Expander {
        lines: Vec::with_capacity(function.insts().len() * 5 / 4 + 8),
        loc: SourceLoc::NONE,
        stack,
        index_is_set: false,
    };
    if stack.words() > 0 {
        expander.push(Instruction::new(
            Opcode::StackAdjust,
            Operand::NONE,
            &[signed(stack.words())],
        ));
    }
    match registers.reserved {
        0 => {}
        1 => expander.push(load_literal(COUNTER, 0)),
        _ => expander.push(load_literal(
            Operand::register(COUNTER.value, Size::Word),
            0,
        )),
    }
    for &step in function.blocks().flat_map(|block| allocation.steps(block)) {
        match step {
            Step::Inst(placement) => expander.instruction(&allocation.placed(function, placement)),
            _ => expander.transfer(step),
        }
    }
    match stage {
        Some(Stage::Vertex) => expander.end_vertex(),
        Some(Stage::Fragment) => expander.end_fragment(),
        _ => {}
    }
    expander.lines
}

pub(crate) fn load_literal(dest: Operand, bits: u32) -> Instruction {
    let opcode = if dest.size == Size::Half {
        Opcode::Ldimm16
    } else {
        Opcode::Ldimm32
    };
    Instruction::new(opcode.with(Modifier::Literal, bits), dest, &[])
}

fn signed(value: u32) -> Operand {
    Operand::new(Kind::SignedImmediate, value, Size::Half)
}

fn register(reg: Reg, class: Class) -> Operand {
    Operand::register(reg.0.into(), size_of_class(class))
}

/// The words of a 64-bit operand, or a narrower one as it is: only adds are wider.
fn pieces(operand: Operand) -> impl Iterator<Item = Operand> {
    let piece = Operand {
        size: operand.size.min(Size::Word),
        ..operand
    };
    (0..operand.size.halves().div_ceil(2)).map(move |index| piece.element(index))
}

/// Fills `out` with the hardware operands for a list in which each group is one vector.
#[inline]
fn resolve(operands: &[machine_ir::Operand], locations: &[Location], out: &mut [Operand]) -> usize {
    let mut count = 0;
    for (operand, location) in operands.iter().zip(locations) {
        if operand.follows() {
            let vector: &mut Operand = &mut out[count - 1];
            vector.count += u8::from(vector.size != Size::Double);
            continue;
        }
        let source = Source::of(operand);
        let (kind, value) = match (location.reg(), source.place) {
            (Some(reg), Place::Value(_, offset)) => (Kind::Register, (reg.0 + offset).into()),
            (Some(reg), _) => (Kind::Register, reg.0.into()),
            (None, Place::Encoded(kind, value)) => (kind, value),
            (None, place) => unreachable!("{place:?} has no register"),
        };
        out[count] = Operand::new(kind, value, source.size).with(source.flags);
        count += 1;
    }
    count
}

/// Sets what depends on where an instruction's operands turned out to be.
#[inline]
fn fit_to_operands(mut instruction: Instruction) -> Instruction {
    let operation = instruction.operation;
    match operation.opcode {
        // An address is loaded as two words.
        Opcode::Load => instruction.dest.count = operation.get(Modifier::Mask).count_ones() as u8,
        Opcode::Sample | Opcode::Fetch if instruction.sources[LOD_SOURCE].kind == Kind::Uniform => {
            let mode = match LodMode::from_bits(operation.get(Modifier::LodMode)) {
                Some(LodMode::Level) => LodMode::UniformLevel,
                _ => LodMode::UniformBias,
            };
            instruction.operation = operation.with(Modifier::LodMode, mode);
        }
        Opcode::UniformStore => {
            let [data, uniform, ..] = instruction.sources;
            let halves =
                Operand::register(data.value, Size::Half).repeated(data.halves().len() as u8);
            instruction = Instruction::new(operation, uniform, &[halves]);
        }
        _ => {}
    }
    instruction
}

impl Expander {
    /// One of the allocator's own steps.
    fn transfer(&mut self, step: Step) {
        match step {
            Step::Inst(_) => unreachable!("an instruction is no transfer"),
            Step::Move { class, to, from } => self.copy(register(to, class), register(from, class)),
            Step::Swap { class, a, b } => self.swap(register(a, class), register(b, class)),
            Step::Constant {
                class,
                to,
                bits,
                modifiers,
            } => {
                let to = register(to, class);
                match Source::of_constant(bits, modifiers).place {
                    Place::Encoded(Kind::Uniform, half) => {
                        self.copy(to, Operand::uniform(half, size_of_class(class)))
                    }
                    _ => self.push(load_literal(to, bits)),
                }
            }
            Step::Spill { class, to, from } => {
                self.spill(Opcode::StackStore, register(from, class), to)
            }
            Step::Reload { class, to, from } => {
                self.spill(Opcode::StackLoad, register(to, class), from)
            }
        }
    }

    fn push(&mut self, instruction: Instruction) {
        self.lines.push(Line::plain(instruction, self.loc));
    }

    /// Adds a line that changes which lanes are active.
    fn push_exec(&mut self, line: Line) {
        if std::mem::take(&mut self.index_is_set) {
            self.push(load_literal(SHUFFLE_INDEX, 0));
        }
        self.lines.push(line);
    }

    fn push_if(&mut self, instruction: Instruction) {
        self.push_exec(Line {
            role: Role::If,
            instruction,
            loc: self.loc,
        });
    }

    fn instruction(&mut self, placed: &Placed<Op>) {
        self.loc = placed.inst.loc;
        let Some(operation) = placed.inst.op.operation() else {
            if let Op::Nesting(nesting) = placed.inst.op {
                self.push_exec(Line::nesting(nesting, self.loc));
            }
            return;
        };
        let mut instruction = Instruction::bare(operation);
        resolve(
            placed.results,
            placed.result_locations,
            std::slice::from_mut(&mut instruction.dest),
        );
        let count = resolve(
            placed.operands,
            placed.operand_locations,
            &mut instruction.sources,
        );
        match placed.inst.op {
            Op::If(_) => self.push_if(instruction),
            Op::Guarded(_) => {
                let below = Opcode::IfInt
                    .with(Modifier::Nest, 1u32)
                    .with(Modifier::IntCondition, IntCondition::UnsignedLess);
                self.push_if(Instruction::new(
                    below,
                    Operand::NONE,
                    &instruction.sources[count - 2..count],
                ));
                instruction.sources[count - 2..MAX_SOURCES].fill(Operand::NONE);
                self.push(instruction);
                self.push_exec(Line::nesting(Nesting::EndIf, self.loc));
            }
            Op::MaskedShuffle { low_bits, .. } => self.masked_shuffle(instruction, low_bits),
            _ if operation.opcode == Opcode::Mov && instruction.dest == instruction.sources[0] => {}
            _ => self.push(fit_to_operands(instruction)),
        }
    }

    fn end_vertex(&mut self) {
        match self
            .lines
            .iter_mut()
            .rfind(|line| line.instruction.opcode() == Opcode::StoreVarying)
        {
            Some(Line { instruction, .. }) => {
                instruction.operation = instruction.operation.with(Modifier::Last, true)
            }
            None => self.push(Instruction::bare(Opcode::NoVaryings)),
        }
    }

    /// The shader may run again for the next sample, so it gives its stack back.
    fn end_fragment(&mut self) {
        if self.stack.words() > 0 {
            let words = (self.stack.words() as u16).wrapping_neg();
            self.push(Instruction::new(
                Opcode::StackAdjust,
                Operand::NONE,
                &[signed(words.into())],
            ));
        } else if self.lines.is_empty() {
            // Tools that read code expect some.
            self.push(load_literal(COUNTER, 0));
        }
    }

    fn masked_shuffle(&mut self, mut shuffle: Instruction, low_bits: Option<u8>) {
        let index = std::mem::replace(&mut shuffle.sources[1], SHUFFLE_INDEX);
        self.push(match low_bits {
            None => Instruction::new(Opcode::Mov, SHUFFLE_INDEX, &[index]),
            Some(bits) => {
                let sources = [
                    index,
                    Operand::immediate(bits.into()),
                    Operand::immediate(0),
                ];
                Instruction::new(
                    Opcode::Bfeil.with(Modifier::FieldWidth, 2u32),
                    SHUFFLE_INDEX,
                    &sources,
                )
            }
        });
        self.push(shuffle);
        self.index_is_set = true;
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        if from.kind == Kind::Register && from.size == Size::Double {
            return self.push(Instruction::new(
                Opcode::Iadd,
                to,
                &[from, Operand::immediate(0)],
            ));
        }
        for (to, from) in pieces(to).zip(pieces(from)) {
            self.push(Instruction::new(Opcode::Mov, to, &[from]));
        }
    }

    fn swap(&mut self, a: Operand, b: Operand) {
        if a.size == Size::Half && a.value / 2 == b.value / 2 {
            let word = Operand::register(a.value & !1, Size::Word);
            return self.push(Instruction::new(
                Opcode::Extr,
                word,
                &[word, word, Operand::immediate(16)],
            ));
        }
        for (a, b) in pieces(a).zip(pieces(b)) {
            for dest in [a, b, a] {
                self.push(Instruction::new(Opcode::Xor, dest, &[a, b]));
            }
        }
    }

    fn spill(&mut self, opcode: Opcode, register: Operand, slot: Slot) {
        let (size, count) = (register.size.min(Size::Word), pieces(register).count());
        let data = Operand { size, ..register }.repeated(count as u8);
        let operation = transfer(opcode, 2 * size.halves(), count);
        let offset = signed(self.stack.spill_start + 2 * slot.0);
        self.push(match opcode {
            Opcode::StackLoad => Instruction::new(operation, data, &[offset]),
            _ => Instruction::new(operation, Operand::NONE, &[data, offset]),
        });
    }
}
