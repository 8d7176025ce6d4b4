//! machine-ir's passes, each where it fires and where it must not.

use machine_ir::{
    BlockId, Builder, Edges, Function, InstId, Kind, Layout, Liveness, Operand, Value,
};

use crate::machine::{FLOWS, Op, S1, V1, VECTOR};

/// Blocks joined by `edges`, with `fill` called in each.
fn graph(edges: &[(usize, usize)], mut fill: impl FnMut(&mut Builder<Op>, usize)) -> Function<Op> {
    let mut b = Builder::new(&FLOWS);
    fill(&mut b, 0);
    for block in 1..=edges.iter().map(|edge| edge.1).max().unwrap_or(0) {
        b.start_block();
        fill(&mut b, block);
    }
    for &(from, to) in edges {
        b.edge(BlockId::new(from), BlockId::new(to), Edges::Both);
    }
    b.finish().unwrap()
}

const DIAMOND: [(usize, usize); 4] = [(0, 1), (0, 2), (1, 3), (2, 3)];
/// Block 1 is the header and block 2 the latch.
const LOOP: [(usize, usize); 4] = [(0, 1), (1, 2), (2, 1), (1, 3)];

fn store(b: &mut Builder<Op>, value: Value) {
    b.push(Op::Store, &[], &[value.operand()]);
}

fn ops(function: &Function<Op>) -> Vec<Op> {
    function.insts().iter().map(|inst| inst.op).collect()
}

/// How many copies of `op` remain after it is made in each of `blocks`.
fn after_numbering(edges: &[(usize, usize)], op: Op, blocks: &[usize]) -> usize {
    let mut function = graph(edges, |b, block| {
        for _ in blocks.iter().filter(|&&other| other == block) {
            let value = b.emit(op, S1, &[Operand::constant(7)]);
            store(b, value);
        }
    });
    function.number_values();
    ops(&function)
        .into_iter()
        .filter(|&other| other == op)
        .count()
}

#[test]
fn numbering_follows_dominance() {
    assert_eq!(after_numbering(&DIAMOND, Op::Compute, &[0, 1, 3]), 1);
    assert_eq!(after_numbering(&DIAMOND, Op::Compute, &[1, 2, 2, 3]), 3);
    assert_eq!(after_numbering(&DIAMOND, Op::Load, &[0, 0]), 2);
}

#[test]
fn numbering_takes_nothing_out_of_a_loop() {
    assert_eq!(after_numbering(&LOOP, Op::Compute, &[1, 2]), 1);
    assert_eq!(after_numbering(&LOOP, Op::Compute, &[1, 3]), 2);
}

#[test]
fn what_sees_the_lanes_matches_under_one_mask_only() {
    assert_eq!(after_numbering(&DIAMOND, Op::Ballot, &[0, 0]), 1);
    assert_eq!(after_numbering(&DIAMOND, Op::Ballot, &[0, 1]), 2);
    let mut function = graph(&[], |b, _| {
        for _ in 0..2 {
            let value = b.emit(Op::Ballot, S1, &[]);
            b.push(Op::Demote, &[], &[value.operand()]);
        }
    });
    function.number_values();
    assert_eq!(function.insts().len(), 4);
}

#[test]
fn copies_are_renamed_away_even_over_a_back_edge() {
    let mut variable = None;
    let mut function = graph(&LOOP, |b, block| {
        let variable = *variable.get_or_insert_with(|| b.variable(V1));
        if block % 2 == 0 {
            let loaded = b.emit(Op::Load, V1, &[]);
            let copy = b.emit(Op::Copy, V1, &[loaded.operand()]);
            b.assign(variable, copy.operand());
        } else {
            let value = b.read(variable);
            store(b, value);
        }
    });
    function.number_values();
    let loads = function.insts().iter().filter(|inst| inst.op == Op::Load);
    let loaded: Vec<_> = loads.map(|inst| function.results(inst)[0]).collect();
    assert_eq!(function.inputs(&function.phis(BlockId::new(1))[0]), loaded);
    assert!(!ops(&function).contains(&Op::Copy));
}

#[test]
fn a_variable_gets_phis_only_where_it_can_be_read() {
    let mut variable = None;
    let function = graph(&LOOP, |b, block| {
        if block == 1 {
            let variable = *variable.insert(b.variable(V1));
            let value = b.read(variable);
            store(b, value);
        }
        if block == 2 {
            b.assign(variable.unwrap(), Operand::constant(1));
        }
    });
    assert!(
        function
            .blocks()
            .all(|block| function.phis(block).is_empty())
    );
    assert_eq!(
        function.operands(&function.insts()[0])[0].kind(),
        Kind::Undefined
    );
}

#[test]
fn a_dead_cycle_of_phis_is_removed() {
    let mut variable = None;
    let mut function = graph(&LOOP, |b, block| {
        let variable = *variable.get_or_insert_with(|| b.variable(V1));
        let value = b.read(variable);
        let next = b.emit(Op::Compute, V1, &[value.operand()]);
        b.assign(variable, next.operand());
        if block == 0 {
            store(b, next);
        }
    });
    function.remove_dead_code();
    assert_eq!(ops(&function), [Op::Compute, Op::Store]);
    assert!(function.phis(BlockId::new(1)).is_empty());
}

#[test]
fn jumps_are_threaded_past_empty_blocks() {
    let function = graph(&DIAMOND, |_, _| {});
    let layout = Layout::new(&function, |block| block.index() == 2);
    assert_eq!(layout.destination(BlockId::new(2)), BlockId::new(3));
    let emitted: Vec<_> = layout.blocks().map(|(block, _)| block.index()).collect();
    assert_eq!(emitted, [0, 1, 3]);
}

/// Four loads, each with its address before it and `consumer` after it.
fn loads_one_by_one(consumer: Op) -> Function<Op> {
    graph(&[], |b, _| {
        for number in 0..4 {
            let address = b.emit(Op::Constant, V1, &[Operand::constant(number)]);
            let loaded = b.emit(Op::Load, V1, &[address.operand()]);
            b.emit(consumer, S1, &[loaded.operand()]);
        }
    })
}

#[test]
fn loads_start_early_in_a_clause() {
    let mut function = loads_one_by_one(Op::Compute);
    function.schedule(|_, _| 16);
    assert_eq!(
        ops(&function),
        [[Op::Constant; 4], [Op::Load; 4], [Op::Compute; 4]].concat()
    );
}

#[test]
fn loads_stay_behind_stores_and_within_the_allowance() {
    let mut function = loads_one_by_one(Op::Store);
    function.schedule(|_, _| 16);
    assert_eq!(ops(&function), ops(&loads_one_by_one(Op::Store)));
    let liveness = loads_one_by_one(Op::Compute).schedule(|_, _| 2);
    assert_eq!(liveness.max_pressure(VECTOR), 2);
}

#[test]
fn pressure_is_lowered_only_for_a_gain() {
    let sum_of_twelve = || {
        graph(&[], |b, _| {
            let terms: Vec<_> = (0..12).map(|_| b.emit(Op::Compute, V1, &[])).collect();
            let add =
                |sum: Value, term: Value| b.emit(Op::Compute, V1, &[sum.operand(), term.operand()]);
            let sum = terms.into_iter().reduce(add).unwrap();
            store(b, sum);
        })
    };
    assert_eq!(sum_of_twelve().schedule(|_, _| 12).max_pressure(VECTOR), 12);
    let steps_of_four = |_, pressure: u32| pressure.max(1).next_multiple_of(4);
    assert_eq!(
        sum_of_twelve().schedule(steps_of_four).max_pressure(VECTOR),
        2
    );
}

#[test]
fn a_read_only_load_does_not_sink_past_a_store() {
    let mut function = graph(&[], |b, _| {
        let fetched: Vec<_> = (0..8).map(|_| b.emit(Op::Fetch, V1, &[])).collect();
        fetched.into_iter().for_each(|value| store(b, value));
    });
    function.schedule(|_, _| 2);
    assert_eq!(ops(&function)[..8], [Op::Fetch; 8]);
}

#[test]
fn the_peak_names_its_values() {
    let mut values = Vec::new();
    let function = graph(&[], |b, _| {
        values.extend((0..3).map(|_| b.emit(Op::Load, V1, &[])));
        values.iter().for_each(|&value| store(b, value));
    });
    let liveness = Liveness::new(&function);
    assert_eq!(liveness.peak(VECTOR), Some(InstId::new(2)));
    assert_eq!(
        liveness.values_at(&function, InstId::new(2), VECTOR),
        values
    );
}

#[test]
fn a_function_past_the_limit_is_refused() {
    let mut b = Builder::<Op>::new(&FLOWS);
    // This is more values than their numbers have bits for.
    for _ in 0..5 * machine_ir::TooLarge::LIMIT {
        b.value(S1);
    }
    assert!(b.finish().is_err());
}
