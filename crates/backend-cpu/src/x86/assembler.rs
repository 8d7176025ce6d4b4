//! Encodes instructions into sections, by how often they run, and resolves jumps between them.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};
use ir_core::{EntityVec, entity};

entity!(pub(super) struct Label = "label");

/// Holds the worker's storage.
pub(super) const STORAGE: Register = Register::R15;
/// Holds the running subgroup's frame.
pub(super) const FRAME: Register = Register::RBP;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Memory {
    pub(super) base: Register,
    pub(super) index: Register,
    pub(super) scale: u32,
    pub(super) displacement: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Arg {
    Register(Register),
    Memory(Memory),
    Byte(u8),
    Word(u32),
}

impl From<Register> for Arg {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

impl From<u32> for Arg {
    fn from(word: u32) -> Self {
        Self::Word(word)
    }
}

pub(super) fn at(base: Register, displacement: u32) -> Arg {
    indexed(base, Register::None, 1, displacement)
}

pub(super) fn indexed(base: Register, index: Register, scale: u32, displacement: u32) -> Arg {
    Arg::Memory(Memory {
        base,
        index,
        scale,
        displacement: displacement as i32,
    })
}

/// Emits one instruction, whose arguments may be registers, words or [`Arg`]s.
macro_rules! asm {
    ($assembler:expr, $code:ident $(, $arg:expr)*) => {{
        let args = [$($crate::x86::assembler::Arg::from($arg)),*];
        $assembler.emit(iced_x86::Code::$code, &args)
    }};
}
pub(super) use asm;

fn with_code(code: Code) -> Instruction {
    let mut inst = Instruction::new();
    inst.set_code(code);
    inst
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Hot,
    /// Follows the hot code, so that the usual path takes no jump.
    Cold,
    /// What is unusual even in cold code.
    Rare,
}

type Position = (Section, u32);

pub(super) struct Assembler {
    encoders: [Encoder; 3],
    lengths: [u32; 3],
    pub(super) section: Section,
    labels: EntityVec<Label, Option<Position>>,
    /// The ends of instructions whose last four bytes are the distance to a label.
    references: Vec<(Position, Label)>,
    pub(super) instructions: u32,
}

impl Assembler {
    pub(super) fn new() -> Self {
        Self {
            encoders: [64; _].map(Encoder::new),
            lengths: [0; _],
            section: Section::Hot,
            labels: EntityVec::new(),
            references: Vec::new(),
            instructions: 0,
        }
    }

    pub(super) fn position(&self) -> Position {
        (self.section, self.lengths[self.section as usize])
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels.push(None)
    }

    pub(super) fn place(&mut self, label: Label) {
        self.labels[label] = Some(self.position());
    }

    pub(super) fn label_here(&mut self) -> Label {
        self.labels.push(Some(self.position()))
    }

    pub(super) fn emit(&mut self, code: Code, args: &[Arg]) {
        self.emit_locked(code, false, args);
    }

    pub(super) fn emit_locked(&mut self, code: Code, locked: bool, args: &[Arg]) {
        let mut inst = with_code(code);
        inst.set_has_lock_prefix(locked);
        for (operand, &arg) in (0..).zip(args) {
            match arg {
                Arg::Register(register) => inst.set_op_register(operand, register),
                Arg::Memory(memory) => {
                    inst.set_op_kind(operand, OpKind::Memory);
                    inst.set_memory_base(memory.base);
                    inst.set_memory_index(memory.index);
                    inst.set_memory_index_scale(memory.scale);
                    inst.set_memory_displacement64(i64::from(memory.displacement) as u64);
                    inst.set_memory_displ_size((memory.displacement != 0).into());
                }
                Arg::Byte(byte) => {
                    inst.set_op_kind(operand, OpKind::Immediate8);
                    inst.set_immediate8(byte);
                }
                Arg::Word(word) => {
                    inst.set_op_kind(operand, OpKind::Immediate32);
                    inst.set_immediate32(word);
                }
            }
        }
        self.encode(&inst);
    }

    fn encode(&mut self, inst: &Instruction) {
        let section = self.section as usize;
        let length = self.encoders[section].encode(inst, 0);
        let length = length.unwrap_or_else(|error| panic!("{:?}: {error}", inst.code()));
        self.lengths[section] += length as u32;
        self.instructions += 1;
    }

    /// A jump or call with a 32-bit distance.
    pub(super) fn branch(&mut self, code: Code, to: Label) {
        let mut inst = with_code(code);
        inst.set_op0_kind(OpKind::NearBranch64);
        self.encode(&inst);
        self.references.push((self.position(), to));
    }

    pub(super) fn jump(&mut self, to: Label) {
        self.branch(Code::Jmp_rel32_64, to);
    }

    pub(super) fn load_address(&mut self, register: Register, of: Label) {
        asm!(self, Lea_r64_m, register, at(Register::RIP, 0));
        self.references.push((self.position(), of));
    }

    /// Takes a branch to code that is out of the way, and that then comes back after `usual`.
    pub(super) fn unless(
        &mut self,
        branch: Code,
        usual: impl FnOnce(&mut Self),
        unusual: impl FnOnce(&mut Self),
    ) {
        let (aside, back) = (self.label(), self.label());
        self.branch(branch, aside);
        usual(self);
        self.place(back);
        let section = self.section;
        self.section = match section {
            Section::Hot => Section::Cold,
            Section::Cold => Section::Rare,
            Section::Rare => unreachable!("no code is rarer"),
        };
        self.place(aside);
        unusual(self);
        self.jump(back);
        self.section = section;
    }

    /// The code, and the length of its hot section.
    pub(super) fn finish(self) -> (Vec<u8>, u32) {
        let mut code = self
            .encoders
            .map(|mut encoder| encoder.take_buffer())
            .concat();
        let [hot, cold, _] = self.lengths;
        let offset = |(section, offset): Position| [0, hot, hot + cold][section as usize] + offset;
        for (end, label) in self.references {
            let target = self.labels[label].expect("every label is placed");
            let distance = offset(target).wrapping_sub(offset(end));
            code[offset(end) as usize - 4..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        (code, hot)
    }
}
