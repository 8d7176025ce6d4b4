//! Code that we did not produce: Mesa's, for `mixed.comp`, as its disassembler prints it.

use backend_agx::isa::{Instruction, Opcode};
use ir_core::dispatch::Dispatch;

use crate::agx::{Code, Error, Fault, Kernel};
use crate::device::{DeviceMemory, Protection, StepLimit};

const MAIN: &str = include_str!("mixed.s");
const PREAMBLE: &str = include_str!("mixed.preamble.s");
const THREADS: usize = 64;

/// The bytes and the text of each line of a listing.
fn instructions(listing: &str) -> impl Iterator<Item = (Vec<u8>, &str)> {
    listing.lines().map(|line| {
        let (hex, text) = line.split_once(": ").unwrap().1.split_once(' ').unwrap();
        let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
        ((0..hex.len()).step_by(2).map(byte).collect(), text.trim())
    })
}

fn code(listing: &str) -> Vec<u8> {
    let mut code: Vec<u8> = instructions(listing).flat_map(|(bytes, _)| bytes).collect();
    (0..8).for_each(|_| Instruction::bare(Opcode::Trap).encode(&mut code).unwrap());
    code
}

/// Runs with Honeykrisp's uniforms: a root table that this shader ignores, then the descriptor set.
fn run(main: &[u8]) -> Result<Vec<u32>, Error> {
    let mut memory = DeviceMemory::new();
    let words = (0..=THREADS as u32).flat_map(u32::to_le_bytes).collect();
    let buffer = memory.allocate("data", words, Protection::ReadWrite);
    let set = memory.allocate(
        "set",
        u128::from(buffer).to_le_bytes().into(),
        Protection::ReadOnly,
    );
    let uniforms = [[0; 4], [0, 16, 32, 48].map(|shift| (set >> shift) as u16)].concat();
    let preamble = code(PREAMBLE);
    let kernel = Kernel {
        main: Code {
            bytes: main,
            registers: 16,
            stack_words: 140,
        },
        preamble: Some(Code {
            bytes: &preamble,
            registers: 8,
            stack_words: 0,
        }),
        workgroup_size: [THREADS as u32, 1, 1],
        threadgroup_bytes: 256,
        soft_faults: false,
        slack: 0,
    };
    kernel.launch(
        &Dispatch::new([1; 3]),
        &uniforms,
        &mut memory,
        StepLimit::default(),
    )?;
    Ok(memory
        .release(buffer)
        .unwrap()
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word))
        .collect())
}

#[test]
fn the_table_agrees_with_mesa() {
    for (bytes, text) in instructions(MAIN).chain(instructions(PREAMBLE)) {
        let (instruction, _) = Instruction::decode(&bytes).unwrap();
        let mut again = Vec::new();
        instruction.encode(&mut again).unwrap();
        assert_eq!((again, instruction.to_string().as_str()), (bytes, text));
    }
}

#[test]
fn its_code_computes_what_the_source_says() {
    let next = |&n: &u32| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let trail = |start| {
        std::iter::successors(Some(start), next)
            .take_while(|&n| n != 1)
            .collect::<Vec<_>>()
    };
    let trails: Vec<_> = (1..=THREADS as u32).map(trail).collect();
    let count = |id: usize| trails[id].len() as u32;
    let words = run(&code(MAIN)).unwrap();
    assert_eq!(
        words[0],
        (0..THREADS).map(|id| count(63 - id) * id as u32).sum()
    );
    // The first invocation takes no step, and reads a part of its array that it never wrote.
    for id in 1..THREADS {
        let (first, middle) = (id / 32 * 32, trails[id][trails[id].len() / 2]);
        let root = (f64::from(middle).sqrt() * 1.25 + 0.1) as u32;
        assert_eq!(
            words[1 + id],
            root + 1000 * (first..id).map(count).sum::<u32>() + count(first + id * 7 % 32)
        );
    }
}

#[test]
fn its_first_wait_is_needed() {
    let before_wait = instructions(MAIN).take_while(|(_, text)| !text.starts_with("wait"));
    let mut other_slot = code(MAIN);
    other_slot[before_wait.map(|(bytes, _)| bytes.len()).sum::<usize>() + 1] ^= 1;
    assert!(matches!(
        run(&other_slot),
        Err(Error::Fault {
            fault: Fault::MissingWait { .. },
            ..
        })
    ));
}
