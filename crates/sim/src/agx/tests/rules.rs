//! Each rule, with code that breaks it and the nearest code that does not.

use backend_agx::isa::{
    Flags, Format, Instruction, IntCondition, Kind, Modifier, Opcode, Operand, Size,
    SpecialRegister,
};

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

/// Runs `body` in two SIMD-groups, with the thread's number in r1, on a buffer of 100, 101...
fn run(body: &[Instruction]) -> Result<Vec<u32>, Fault> {
    let index = Opcode::GetSpecial.with(Modifier::SpecialRegister, SpecialRegister::LocalIndex);
    let ending = [Opcode::Stop]
        .into_iter()
        .chain([Opcode::Trap; 8])
        .map(Instruction::bare);
    let mut bytes = Vec::new();
    for instruction in [Instruction::new(index, INDEX, &[])]
        .into_iter()
        .chain(body.to_vec())
        .chain(ending)
    {
        instruction.encode(&mut bytes).unwrap();
    }
    let mut memory = DeviceMemory::new();
    let words = (100..100 + THREADS).flat_map(u32::to_le_bytes);
    let address = memory.allocate("data", words.collect(), Protection::ReadWrite);
    let kernel = Kernel {
        main: Code {
            bytes: &bytes,
            registers: 32,
            stack_words: 4,
        },
        preamble: None,
        workgroup_size: [THREADS, 1, 1],
        threadgroup_bytes: 0,
        slack: 0,
        soft_faults: false,
    };
    let uniforms = [0, 16, 32, 48].map(|shift| (address >> shift) as u16);
    match kernel.launch(
        &ir_core::dispatch::Dispatch::new([1; 3]),
        &uniforms,
        &mut memory,
        StepLimit::default(),
    ) {
        Ok(_) => {
            let bytes = memory.release(address).unwrap();
            Ok(bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect())
        }
        Err(Error::Fault { fault, .. }) => Err(fault),
        Err(error) => panic!("{error}"),
    }
}

#[test]
fn a_load_needs_a_wait_on_its_own_slot() {
    let double = op(Opcode::Iadd, word(3), &[word(2), word(2)]);
    let missing = Err(Fault::MissingWait { half: 4, slot: 0 });
    assert_eq!(
        run(&[load(word(2), INDEX), wait(0), double, store(word(3))]).unwrap()[1],
        202
    );
    assert_eq!(run(&[load(word(2), INDEX), wait(1), double]), missing);
    assert_eq!(run(&[load(word(2), INDEX), literal(word(2), 0)]), missing);
}

#[test]
fn a_slot_holds_eight_and_drains_before_a_barrier() {
    assert!(run(&[store(INDEX); 8]).is_ok());
    assert_eq!(run(&[store(INDEX); 9]), Err(Fault::SlotOverflow(0)));
    let barrier = Instruction::bare(Opcode::Barrier);
    assert_eq!(run(&[store(INDEX), barrier]), Err(Fault::BusyAtBarrier(0)));
}

#[test]
fn a_barrier_alone_does_not_order_device_memory() {
    let [fence, barrier] = [Opcode::MemoryBarrier, Opcode::Barrier].map(Instruction::bare);
    let first = load(word(2), Operand::immediate(0));
    assert!(run(&[store(INDEX), wait(0), fence, barrier, first]).is_ok());
    assert!(matches!(
        run(&[store(INDEX), wait(0), barrier, first]),
        Err(Fault::Unordered(_))
    ));
}

#[test]
fn a_discard_reaches_inactive_lanes() {
    let body = |flags| {
        let read = op(Opcode::Mov, word(3), &[word(2).with(flags)]);
        let set = literal(word(2), 7);
        run(&[
            literal(COUNTER, 0),
            set,
            if_index_below(3),
            read,
            set,
            pop(),
            store(word(2)),
        ])
    };
    assert_eq!(body(Flags::CACHE), Ok(vec![7; 64]));
    assert_eq!(body(Flags::DISCARD), Err(Fault::Discarded(4)));
}

#[test]
fn control_flow_masks_lanes_and_needs_its_counter() {
    let masked = run(&[literal(COUNTER, 0), if_index_below(2), store(INDEX), pop()]);
    assert_eq!(masked.unwrap()[..4], [0, 1, 102, 103]);
    assert_eq!(run(&[if_index_below(2)]), Err(Fault::CounterUnset));
}

#[test]
fn inactive_lanes_spoil_a_shuffle() {
    let lane = Operand::register(1, Size::Half);
    let shuffle = Opcode::Shuffle.with(Modifier::WholeGroup, true);
    let shuffle = Instruction::new(shuffle, word(2), &[INDEX, lane]);
    let body = |stale| {
        let masked = [literal(COUNTER, 0), literal(lane, stale), if_index_below(3)];
        run(&[&masked[..], &[literal(lane, 1), shuffle, store(word(2))]].concat()).unwrap()[0]
    };
    assert_eq!([body(0), body(2)], [1, 3]);
}

#[test]
fn f32_flushes_denormals_and_f16_does_not() {
    let [low, high] = [4, 5].map(|half| Operand::register(half, Size::Half));
    let zero = Operand::minifloat(0.0).unwrap();
    let body = |add| run(&[literal(word(2), 1), add, store(word(2))]).unwrap()[0];
    assert_eq!(body(op(Opcode::Fadd, word(2), &[word(2), zero])), 0);
    assert_eq!(body(op(Opcode::Hadd, high, &[low, zero])), 0x1_0001);
}

#[test]
fn registers_and_stack_stay_within_the_launch() {
    let fault = Fault::UndeclaredRegister {
        half: 33,
        declared: 32,
    };
    assert_eq!(run(&[literal(word(16), 0)]), Err(fault));
    let product = op(
        Opcode::Imul,
        Operand::register(6, Size::Double),
        &[INDEX, INDEX],
    );
    assert_eq!(run(&[product]), Err(Fault::MisalignedRegister));

    let offset = |value| Operand::new(Kind::SignedImmediate, value, Size::Half);
    let grow = |words| op(Opcode::StackAdjust, Operand::NONE, &[offset(words)]);
    let spill = |at| access(Opcode::StackStore, Operand::NONE, &[INDEX, offset(at)]);
    assert!(run(&[grow(4), spill(12)]).is_ok());
    assert!(matches!(
        run(&[grow(4), spill(16)]),
        Err(Fault::OutOfRange { .. })
    ));
    assert_eq!(run(&[grow(8)]), Err(Fault::StackOverflow(4)));
}
