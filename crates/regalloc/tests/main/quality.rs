//! Copies and spills that the allocator must not make.

use machine_ir::{BlockId, Builder, Class, Edges, Function, Operand, Reg, Section, Value};
use regalloc::{Allocation, Budget, Error, Location, Step};

use crate::machine::{FLAG, FLOWS, Machine, Op, S1, V1, VECTOR};

fn allocate(function: &Function<Op>, registers: u32) -> Allocation {
    Machine::with(Budget::exactly(registers)).allocate(function)
}

/// The steps of `blocks` other than instructions.
fn edits(allocation: &Allocation, blocks: impl IntoIterator<Item = BlockId>) -> Vec<Step> {
    let steps = blocks.into_iter().flat_map(|block| allocation.steps(block));
    steps
        .copied()
        .filter(|step| !matches!(step, Step::Inst(_)))
        .collect()
}

fn inputs(b: &mut Builder<Op>, count: usize) -> Vec<Value> {
    (0..count).map(|_| b.emit(Op::Load, V1, &[])).collect()
}

fn store_each(b: &mut Builder<Op>, values: &[Value]) {
    for value in values {
        b.push(Op::Store, &[], &[value.operand()]);
    }
}

fn group(values: &[Value]) -> Vec<Operand> {
    let mut members: Vec<_> = values.iter().map(|value| value.operand()).collect();
    Operand::group(&mut members, 1);
    members
}

/// A loop that carries `initial` and tests at its top. Returns the phis and the loop's blocks.
fn repeat(
    b: &mut Builder<Op>,
    initial: &[Operand],
    body: impl FnOnce(&mut Builder<Op>, &[Value]) -> Vec<Value>,
) -> (Vec<Value>, [BlockId; 2]) {
    let before = b.block();
    let header = b.start_block();
    let carried: Vec<_> = initial.iter().map(|_| b.value(V1)).collect();
    b.set_section(Section::Tail);
    b.push(Op::Branch, &[], &[]);
    let latch = b.start_block();
    let next = body(b, &carried);
    let exit = b.start_block();
    for (from, to) in [
        (before, header),
        (header, latch),
        (header, exit),
        (latch, header),
    ] {
        b.edge(from, to, Edges::Both);
    }
    for ((&result, &initial), next) in carried.iter().zip(initial).zip(next) {
        let phi = b.phi(header, result);
        b.phi_input(phi, before, initial);
        b.phi_input(phi, latch, next.operand());
    }
    (carried, [header, latch])
}

#[test]
fn values_are_defined_where_their_group_needs_them() {
    let mut b = Builder::new(&FLOWS);
    let loaded = [(); 4].map(|()| b.value(V1));
    b.push(Op::Load, &group(&loaded), &[]);
    let doubled = loaded.map(|value| b.emit(Op::Compute, V1, &[value.operand()]));
    let [x, y, z, w] = doubled;
    b.push(Op::Store, &[], &group(&[w, z, y, x]));
    let function = b.finish().unwrap();
    assert_eq!(edits(&allocate(&function, 8), function.blocks()), []);
}

#[test]
fn a_group_can_replace_another_in_place() {
    let mut b = Builder::new(&FLOWS);
    let loaded = [(); 4].map(|()| b.value(V1));
    b.push(Op::Load, &group(&loaded), &[]);
    let doubled = loaded.map(|value| b.emit(Op::Compute, V1, &[value.operand()]));
    b.push(Op::Store, &[], &group(&doubled));
    let function = b.finish().unwrap();
    assert_eq!(edits(&allocate(&function, 4), function.blocks()), []);
}

#[test]
fn accumulators_keep_their_registers_and_end_up_in_their_group() {
    let mut b = Builder::new(&FLOWS);
    let (sums, blocks) = repeat(&mut b, &[Operand::constant(0); 3], |b, sums| {
        // Each sum dies before a longer-lived temporary that could take its register.
        let halves: Vec<_> = sums
            .iter()
            .map(|sum| b.emit(Op::Compute, V1, &[sum.operand()]))
            .collect();
        let next = halves
            .iter()
            .map(|half| b.emit(Op::Compute, V1, &[half.operand()]))
            .collect();
        store_each(b, &halves);
        next
    });
    b.push(Op::Store, &[], &group(&[sums[2], sums[0], sums[1]]));
    let exit = b.block();
    let allocation = allocate(&b.finish().unwrap(), 8);
    assert_eq!(edits(&allocation, blocks.into_iter().chain([exit])), []);
}

#[test]
fn values_that_a_busy_loop_does_not_use_leave_before_it() {
    let mut b = Builder::new(&FLOWS);
    let outer = inputs(&mut b, 6);
    let (_, blocks) = repeat(&mut b, &[], |b, _| {
        let inner = inputs(b, 6);
        store_each(b, &inner);
        Vec::new()
    });
    store_each(&mut b, &outer);
    let allocation = allocate(&b.finish().unwrap(), 8);
    assert_eq!(edits(&allocation, blocks), []);
    let usage = allocation.usage(VECTOR);
    assert_eq!((usage.spills, usage.reloads), (4, 4));
}

#[test]
fn a_variable_that_stays_in_memory_keeps_one_slot() {
    let mut b = Builder::new(&FLOWS);
    let (sums, blocks) = repeat(&mut b, &[Operand::constant(0); 32], |b, sums| {
        sums.iter()
            .map(|sum| b.emit(Op::Compute, V1, &[sum.operand().or_slot()]))
            .collect()
    });
    store_each(&mut b, &sums);
    let allocation = allocate(&b.finish().unwrap(), 16);
    let edits = edits(&allocation, blocks);
    assert!(edits.len() <= 18, "{edits:#?}");
    assert!(allocation.usage(VECTOR).slots <= 18);
}

#[test]
fn more_phis_than_registers_can_rotate() {
    let mut b = Builder::new(&FLOWS);
    let initial: Vec<_> = inputs(&mut b, 40).into_iter().map(Operand::from).collect();
    let (values, _) = repeat(&mut b, &initial, |_, values| {
        [&values[1..], &values[..1]].concat()
    });
    store_each(&mut b, &values);
    assert_eq!(allocate(&b.finish().unwrap(), 4).usage(VECTOR).registers, 4);
}

#[test]
fn a_value_that_is_evicted_after_its_loop_is_not_stored_in_it() {
    let mut b = Builder::new(&FLOWS);
    let (sums, blocks) = repeat(&mut b, &[Operand::constant(0); 4], |b, sums| {
        sums.iter()
            .map(|sum| b.emit(Op::Compute, V1, &[sum.operand()]))
            .collect()
    });
    let others = inputs(&mut b, 4);
    store_each(&mut b, &[others, sums].concat());
    let allocation = allocate(&b.finish().unwrap(), 4);
    assert_eq!(edits(&allocation, blocks), []);
    assert_eq!(allocation.usage(VECTOR).spills, 4);
}

#[test]
fn a_tied_operand_that_a_loop_needs_again_is_copied_once() {
    let mut b = Builder::new(&FLOWS);
    let invariant = b.emit(Op::Load, V1, &[]);
    let (_, blocks) = repeat(&mut b, &[], |b, _| {
        let result = b.value(V1).operand().tied(0);
        b.push(Op::Compute, &[result], &[invariant.operand()]);
        Vec::new()
    });
    assert_eq!(edits(&allocate(&b.finish().unwrap(), 4), blocks).len(), 1);
}

#[test]
fn rotation_keeps_neighbouring_temporaries_apart() {
    let mut b = Builder::new(&FLOWS);
    for _ in 0..4 {
        let value = inputs(&mut b, 1);
        store_each(&mut b, &value);
    }
    let function = b.finish().unwrap();
    let registers = |rotates| {
        let machine = Machine {
            rotates,
            ..Machine::with(Budget::exactly(64))
        };
        machine.allocate(&function).usage(VECTOR).registers
    };
    assert_eq!((registers(false), registers(true)), (1, 4));
}

#[test]
fn a_phi_with_a_free_choice_leaves_a_shared_register_alone() {
    let mut b = Builder::new(&FLOWS);
    let input = b.emit(Op::Load, V1, &[]);
    let (phis, _) = repeat(
        &mut b,
        &[Operand::constant(0), input.operand()],
        |_, phis| phis.to_vec(),
    );
    store_each(&mut b, &phis);
    assert_eq!(allocate(&b.finish().unwrap(), 2).usage(VECTOR).copies, 0);
}

#[test]
fn a_wide_phi_moves_narrow_values_aside_instead_of_spilling() {
    let mut b = Builder::new(&FLOWS);
    let narrow = inputs(&mut b, 4);
    store_each(&mut b, &[narrow[1], narrow[3]]);
    let (before, merge) = (b.block(), b.start_block());
    b.edge(before, merge, Edges::Both);
    let wide = b.value(Class::new(VECTOR, 2, 2));
    let phi = b.phi(merge, wide);
    b.phi_input(phi, before, Operand::constant(1));
    store_each(&mut b, &[wide, narrow[0], narrow[2]]);
    let usage = *allocate(&b.finish().unwrap(), 4).usage(VECTOR);
    assert_eq!((usage.copies, usage.slots, usage.registers), (1, 0, 4));
}

#[test]
fn slots_are_reused() {
    let mut b = Builder::new(&FLOWS);
    for _ in 0..10 {
        let values = inputs(&mut b, 6);
        store_each(&mut b, &values);
    }
    assert_eq!(allocate(&b.finish().unwrap(), 4).usage(VECTOR).slots, 2);
}

#[test]
fn constants_are_made_again_instead_of_spilled() {
    let mut b = Builder::new(&FLOWS);
    let constants: Vec<_> = (0..6)
        .map(|n| b.emit(Op::Constant, V1, &[Operand::constant(n)]))
        .collect();
    store_each(&mut b, &constants);
    let usage = *allocate(&b.finish().unwrap(), 2).usage(VECTOR);
    assert_eq!((usage.registers, usage.slots), (2, 0));
}

#[test]
fn an_overwritten_flag_is_saved_once_and_restored_once() {
    let mut b = Builder::new(&FLOWS);
    let condition = b.value(S1).operand().fixed(FLAG);
    b.push(Op::Compute, &[condition], &[]);
    b.push(Op::Store, &[Operand::physical(S1, FLAG)], &[]);
    for _ in 0..3 {
        b.push(Op::Store, &[], &[condition]);
    }
    let function = b.finish().unwrap();
    let moves = [(Reg(0), FLAG), (FLAG, Reg(0))].map(|(to, from)| Step::Move {
        class: S1,
        to,
        from,
    });
    assert_eq!(edits(&allocate(&function, 4), function.blocks()), moves);
}

#[test]
fn an_operand_is_read_from_its_slot() {
    let mut b = Builder::new(&FLOWS);
    for value in inputs(&mut b, 3) {
        b.push(Op::Store, &[], &[value.operand().or_slot()]);
    }
    let function = b.finish().unwrap();
    let allocation = allocate(&function, 1);
    let in_slot = |step: &&Step| matches!(step, Step::Inst(at) if matches!(allocation.placed(&function, *at).operand_locations, [Location::Slot(_)]));
    assert_eq!(
        allocation
            .steps(BlockId::new(0))
            .iter()
            .filter(in_slot)
            .count(),
        2
    );
    assert_eq!(allocation.usage(VECTOR).reloads, 0);
}

#[test]
fn the_fewest_registers_are_those_of_the_widest_instruction() {
    let mut b = Builder::new(&FLOWS);
    let values = inputs(&mut b, 12);
    for three in values.chunks(3) {
        b.push(Op::Store, &[], &group(three));
    }
    let allocation = Machine::with(Budget::FEWEST).allocate(&b.finish().unwrap());
    assert_eq!(allocation.usage(VECTOR).registers, 3);
}

#[test]
fn an_instruction_wider_than_the_file_is_an_error() {
    let mut b = Builder::new(&FLOWS);
    let wide = Operand::UNDEFINED.in_register(Class::new(VECTOR, 16, 1));
    b.push(Op::Store, &[], &[wide; 11]);
    let outcome = regalloc::allocate(&b.finish().unwrap(), &Machine::with(Budget::FEWEST));
    assert_eq!(
        outcome.err(),
        Some(Error::TooFewRegisters { file: 1, inst: 0 })
    );
}
