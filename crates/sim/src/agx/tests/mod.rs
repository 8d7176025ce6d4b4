//! Short programs that break each rule, beside the nearest ones that do not.

mod graphics;
mod honeykrisp;
mod launch;
mod rules;

use backend_agx::isa::{
    Format, Instruction, IntCondition, Kind, Modifier, Opcode, Operand, Size, SpecialRegister,
};

use ir_core::dispatch::Dispatch;

use crate::agx::{Code, Error, Fault, Kernel};
use crate::device::{DeviceMemory, Protection, StepLimit};

const BUFFER: Operand = Operand::uniform(0, Size::Double);
const COUNTER: Operand = Operand::register(0, Size::Half);
const INDEX: Operand = word(1);
const THREADS: u32 = 64;

const fn word(index: u32) -> Operand {
    Operand::register(2 * index, Size::Word)
}

fn op(opcode: Opcode, dest: Operand, sources: &[Operand]) -> Instruction {
    Instruction::new(opcode, dest, sources)
}

fn access(opcode: Opcode, dest: Operand, sources: &[Operand]) -> Instruction {
    let operation = opcode
        .with(Modifier::Format, Format::I32)
        .with(Modifier::Mask, 1u32);
    Instruction::new(operation, dest, sources)
}

fn load(dest: Operand, index: Operand) -> Instruction {
    access(Opcode::Load, dest, &[BUFFER, index])
}

fn store(data: Operand) -> Instruction {
    access(Opcode::Store, Operand::NONE, &[data, BUFFER, INDEX])
}

fn wait(slot: u32) -> Instruction {
    Instruction::bare(Opcode::Wait.with(Modifier::Slot, slot))
}

fn literal(dest: Operand, value: u32) -> Instruction {
    let opcode = if dest.size == Size::Half {
        Opcode::Ldimm16
    } else {
        Opcode::Ldimm32
    };
    Instruction::new(opcode.with(Modifier::Literal, value), dest, &[])
}

fn if_index_below(bound: u32) -> Instruction {
    let operation = Opcode::IfInt
        .with(Modifier::Nest, 1u32)
        .with(Modifier::IntCondition, IntCondition::UnsignedLess);
    Instruction::new(
        operation,
        Operand::NONE,
        &[INDEX, Operand::immediate(bound)],
    )
}

fn pop() -> Instruction {
    Instruction::bare(Opcode::PopExec.with(Modifier::Nest, 1u32))
}

fn special(dest: Operand, register: SpecialRegister) -> Instruction {
    Instruction::new(
        Opcode::GetSpecial.with(Modifier::SpecialRegister, register),
        dest,
        &[],
    )
}

/// A whole program.
fn assemble(body: &[Instruction]) -> Vec<u8> {
    let ending = [Opcode::Stop].into_iter().chain([Opcode::Trap; 8]);
    let mut bytes = Vec::new();
    for instruction in body.iter().copied().chain(ending.map(Instruction::bare)) {
        instruction.encode(&mut bytes).unwrap();
    }
    bytes
}

fn kernel(bytes: &[u8]) -> Kernel<'_> {
    Kernel {
        main: Code {
            bytes,
            registers: 32,
            stack_words: 16,
        },
        preamble: None,
        workgroup_size: [THREADS, 1, 1],
        threadgroup_bytes: 0,
        slack: 0,
        soft_faults: false,
    }
}

/// Launches workgroups on a buffer of 100, 101... and returns the buffer.
fn launch(kernel: Kernel, workgroups: u32) -> Result<Vec<u32>, Error> {
    let mut memory = DeviceMemory::new();
    let words = (100..100 + THREADS).flat_map(u32::to_le_bytes);
    let address = memory.allocate("data", words.collect(), Protection::ReadWrite);
    let uniforms = [0, 16, 32, 48].map(|shift| (address >> shift) as u16);
    let dispatch = Dispatch::new([workgroups, 1, 1]);
    kernel.launch(&dispatch, &uniforms, &mut memory, StepLimit::default())?;
    let bytes = memory.release(address).unwrap();
    Ok(bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect())
}

fn fault(error: Error) -> Fault {
    match error {
        Error::Fault { fault, .. } => fault,
        error => panic!("{error}"),
    }
}

/// Runs `body` in two SIMD-groups, with the thread's number in r1.
fn run(body: &[Instruction]) -> Result<Vec<u32>, Fault> {
    let code = assemble(&[&[special(INDEX, SpecialRegister::LocalIndex)], body].concat());
    launch(kernel(&code), 1).map_err(fault)
}
