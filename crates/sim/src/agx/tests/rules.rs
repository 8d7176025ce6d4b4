//! The rules of compute code.

use backend_agx::isa::{
    AtomicOp, COHERENT, Flags, Instruction, IntCondition, Kind, Modifier, Opcode, Operand, Size,
};

use super::*;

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
fn a_load_finishes_before_the_active_lanes_change() {
    let start = [literal(COUNTER, 0), if_index_below(9)];
    let in_arm = |body: &[Instruction]| run(&[&start, body, &[pop()]].concat()).err();
    let load = load(word(2), INDEX);
    assert_eq!(in_arm(&[load]), Some(Fault::LoadAcrossLaneChange(0)));
    assert_eq!(in_arm(&[load, wait(0)]), None);
    assert_eq!(in_arm(&[store(INDEX)]), None);
}

#[test]
fn a_barrier_alone_does_not_order_device_memory() {
    let [fence, barrier] = [Opcode::MemoryBarrier, Opcode::Barrier].map(Instruction::bare);
    let read = [load(word(2), Operand::immediate(0)), wait(0)];
    let after = |fences: &[Instruction], user| {
        run(&[&[store(INDEX), wait(0)], fences, &read, &[user]].concat())
    };
    assert!(after(&[fence, barrier], store(word(2))).is_ok());
    assert!(matches!(
        after(&[barrier], store(word(2))),
        Err(Fault::Unordered(_))
    ));

    // Only the first SIMD-group wrote the word, so only it may choose what it loaded.
    let choose_below = |bound| {
        let select = Opcode::IntSelect.with(Modifier::IntCondition, IntCondition::UnsignedLess);
        Instruction::new(
            select,
            word(2),
            &[INDEX, Operand::immediate(bound), word(2), INDEX],
        )
    };
    assert!(after(&[barrier], choose_below(32)).is_ok());
    assert!(matches!(
        after(&[barrier], choose_below(33)),
        Err(Fault::Unordered(_))
    ));
}

#[test]
fn an_unordered_read_may_be_moved_and_spilled_but_not_used() {
    let offset = |value| Operand::new(Kind::SignedImmediate, value, Size::Half);
    let carried = [
        op(Opcode::StackAdjust, Operand::NONE, &[offset(16)]),
        store(INDEX),
        wait(0),
        Instruction::bare(Opcode::Barrier),
        load(word(2), Operand::immediate(0)),
        wait(0),
        op(Opcode::Mov, word(3), &[word(2)]),
        access(Opcode::StackStore, Operand::NONE, &[word(3), offset(4)]),
        access(Opcode::StackLoad, word(4), &[offset(4)]),
        wait(0),
    ];
    let then_store = |data| run(&[&carried[..], &[store(data)]].concat());
    assert!(then_store(INDEX).is_ok());
    assert!(matches!(then_store(word(4)), Err(Fault::Unordered(_))));
}

#[test]
fn another_workgroup_sees_a_store_only_after_every_device_fence() {
    use Opcode::*;
    let flag = Atomic.with(Modifier::AtomicOp, AtomicOp::Add);
    let flag = Instruction::new(
        flag,
        Operand::NONE,
        &[INDEX, BUFFER, Operand::immediate(63)],
    );
    let hand_over = |fences: &[Opcode], coherency: u32| {
        let mut write = store(word(2));
        write.operation = write.operation.with(Modifier::Coherency, coherency);
        let mut body = vec![
            literal(INDEX, 0),
            load(word(2), INDEX),
            wait(0),
            write,
            wait(0),
        ];
        body.extend(
            fences
                .iter()
                .map(|&fence| Instruction::bare(fence))
                .chain([flag]),
        );
        launch(kernel(&assemble(&body)), 2).map(drop).map_err(fault)
    };
    let all = [
        MemoryBarrier,
        UnknownBarrier1,
        MemoryBarrier2,
        DeviceBarrier2,
        UnknownBarrier2,
        MemoryBarrier3,
        DeviceBarrier1,
    ];
    assert_eq!(hand_over(&all, 0), Ok(()));
    assert!(matches!(hand_over(&all[..6], 0), Err(Fault::Unordered(_))));
    assert_eq!(hand_over(&all[..1], COHERENT), Ok(()));
    assert_eq!(
        hand_over(&[MemoryBarrier, DeviceBarrier1], 0),
        Err(Fault::Unestablished)
    );
}

#[test]
fn a_misaligned_address_is_rounded_down() {
    let base = Operand::register(8, Size::Double);
    let [low, high] = [0, 2].map(|half| Operand::uniform(half, Size::Word));
    let words = run(&[
        op(Opcode::Iadd, word(4), &[low, Operand::immediate(7)]),
        op(Opcode::Mov, word(5), &[high]),
        access(Opcode::Load, word(2), &[base, Operand::immediate(2)]),
        wait(0),
        store(word(2)),
    ]);
    assert_eq!(words.unwrap()[0], 103);
}

#[test]
fn only_some_sources_may_be_uniforms() {
    let uniform = Operand::uniform(0, Size::Half);
    let ballot = |source| run(&[op(Opcode::IntBallot, word(2), &[source, INDEX])]);
    assert!(ballot(INDEX).is_ok());
    assert_eq!(ballot(uniform), Err(Fault::UniformSource));
    let index = Operand::new(Kind::SignedImmediate, 0, Size::Half);
    let atomic = op(Opcode::LocalAtomic, Operand::NONE, &[INDEX, uniform, index]);
    assert_eq!(run(&[atomic]), Err(Fault::UniformSource));
}

#[test]
fn the_table_has_no_form_for_operands_that_the_hardware_lacks() {
    let add = |source| op(Opcode::Iadd, word(2), &[source, INDEX]);
    let uniform = Operand::uniform(0, Size::Word);
    for instruction in [
        add(INDEX.with(Flags::CACHE | Flags::DISCARD)),
        add(Operand::register(3, Size::Word)),
        add(Operand::immediate(256)),
        add(BUFFER),
        op(Opcode::Fadd, word(2), &[INDEX, Operand::immediate(1)]),
        load(word(2), uniform),
        access(
            Opcode::Load,
            word(2),
            &[Operand::uniform(256, Size::Double), INDEX],
        ),
        access(Opcode::StackLoad, word(2), &[uniform]),
    ] {
        assert!(
            instruction.encode(&mut Vec::new()).is_err(),
            "{instruction}"
        );
    }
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
    assert_eq!(
        body(op(
            Opcode::FloatSelect,
            word(2),
            &[word(2), zero, word(2), INDEX]
        )),
        1
    );
}

#[test]
fn a_denormal_is_flushed_before_it_can_round_up() {
    let times = |factor| {
        let sources = [word(2), word(3), Operand::minifloat(-0.0).unwrap()];
        let least = literal(word(2), f32::MIN_POSITIVE.to_bits());
        let product = op(Opcode::Ffma, word(2), &sources);
        run(&[least, literal(word(3), factor), product, store(word(2))]).unwrap()[0]
    };
    assert_eq!([0x3f80_0000, 0x3f7f_ffff].map(times), [0x80_0000, 0]);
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
    assert!(run(&[grow(16), spill(20)]).is_ok());
    assert!(matches!(
        run(&[grow(16), spill(24)]),
        Err(Fault::OutOfRange { .. })
    ));
    assert_eq!(run(&[grow(20)]), Err(Fault::StackOverflow(16)));
}
