//! The limits of a launch.

use super::*;

#[test]
fn a_workgroup_must_fit_a_core() {
    let code = assemble(&[]);
    let with = |threads, registers, threadgroup_bytes| {
        let mut kernel = kernel(&code);
        (kernel.workgroup_size[0], kernel.main.registers) = (threads, registers);
        launch(
            Kernel {
                threadgroup_bytes,
                ..kernel
            },
            1,
        )
        .err()
    };
    for (threads, most) in [(1024, 104), (512, 208), (384, 256)] {
        assert_eq!(with(threads, most, 32 << 10), None);
        let registers = most + 8;
        assert_eq!(
            with(threads, registers, 0),
            Some(Error::WorkgroupTooLarge { threads, registers })
        );
    }
    assert_eq!(
        with(32, 8, 33 << 10),
        Some(Error::ThreadgroupTooLarge(33 << 10))
    );
}

#[test]
fn code_ends_with_eight_traps() {
    let code = assemble(&[]);
    assert_eq!(
        launch(kernel(&code[..code.len() - 2]), 1),
        Err(Error::BadEnding)
    );
}

#[test]
fn the_uniform_file_holds_512_halves() {
    let (code, dispatch) = (assemble(&[]), Dispatch::new([1; 3]));
    let with = |halves| {
        let memory = &mut DeviceMemory::new();
        (kernel(&code).launch(&dispatch, &vec![0; halves], memory, StepLimit::default())).err()
    };
    assert_eq!(
        [512, 513].map(with),
        [None, Some(Error::TooManyUniforms(513))]
    );
}

#[test]
fn a_preamble_has_no_barrier_and_needs_every_register_for_a_stack() {
    let main = assemble(&[]);
    let with = |body: &[Instruction], registers, stack_words| {
        let bytes = &assemble(body);
        let preamble = Some(Code {
            bytes,
            registers,
            stack_words,
        });
        launch(
            Kernel {
                preamble,
                ..kernel(&main)
            },
            1,
        )
        .err()
    };
    let barrier = [Instruction::bare(Opcode::Barrier)];
    assert_eq!(with(&barrier, 16, 0).map(fault), Some(Fault::Misplaced));
    assert_eq!(with(&[], 256, 16), None);
    assert_eq!(with(&[], 240, 16), Some(Error::PreambleStack));
}

#[test]
fn a_load_may_run_only_into_the_slack() {
    let at = |index| {
        let code = assemble(&[load(word(2), Operand::immediate(index))]);
        launch(
            Kernel {
                slack: 16,
                ..kernel(&code)
            },
            1,
        )
        .is_ok()
    };
    assert_eq!([THREADS + 3, THREADS + 4].map(at), [true, false]);
}

#[test]
fn threadgroup_memory_ends_where_the_launch_says() {
    let at = |address| {
        let base = Operand::register(2, Size::Half);
        let index = Operand::new(Kind::SignedImmediate, 0, Size::Half);
        let code = assemble(&[
            literal(base, address),
            access(Opcode::LocalLoad, word(2), &[base, index]),
        ]);
        launch(
            Kernel {
                threadgroup_bytes: 256,
                ..kernel(&code)
            },
            1,
        )
        .map_err(fault)
    };
    assert!(at(252).is_ok());
    assert!(matches!(at(256), Err(Fault::OutOfRange { .. })));
}
