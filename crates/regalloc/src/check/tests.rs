//! The checker rejects allocations that have been damaged.

use machine_ir::{
    BlockId, Builder, Class, Edges, Effects, File, Flow, Function, Opcode, Operand, Reg,
};

use crate::{Allocation, Budget, Location, RegSet, RegisterFile, Step, Target, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Op;

impl Opcode for Op {
    fn effects(&self) -> Effects {
        Effects::PINNED
    }
}

struct TwoRegisters;

impl Target for TwoRegisters {
    fn file(&self, _: File) -> RegisterFile {
        RegisterFile {
            allocatable: RegSet::below(2),
            on_request: RegSet::EMPTY,
            can_swap: true,
        }
    }

    fn budget(&self, _: File, _: u32, _: &[Usage]) -> Budget {
        Budget::exactly(2)
    }
}

const WORD: Class = Class::new(File(0), 1, 1);

fn allocate(function: &Function<Op>) -> Allocation {
    let allocation = crate::allocate(function, &TwoRegisters).unwrap();
    assert_eq!(crate::check(function, &TwoRegisters, &allocation), Ok(()));
    allocation
}

fn problem(function: &Function<Op>, allocation: &Allocation) -> String {
    crate::check(function, &TwoRegisters, allocation)
        .unwrap_err()
        .problem
}

/// The first arm makes a temporary, and the second reads a value from before the `if`.
fn divergent_if(flow: Flow) -> Function<Op> {
    let mut b = Builder::new(&[flow]);
    let value = b.emit(Op, WORD, &[]);
    let then = b.start_block();
    b.emit(Op, WORD, &[]);
    let otherwise = b.start_block();
    b.push(Op, &[], &[value.operand()]);
    b.edge(BlockId::new(0), then, Edges::Both);
    b.edge(BlockId::new(0), otherwise, Edges::Logical);
    b.edge(then, otherwise, Edges::Linear);
    b.finish().unwrap()
}

#[test]
fn the_arms_of_a_divergent_if_share_linear_registers() {
    let masked = allocate(&divergent_if(Flow::Logical));
    assert_eq!(masked.usage[0].registers, 1);
    assert!(problem(&divergent_if(Flow::Linear), &masked).contains("does not hold"));
}

#[test]
fn a_lost_reload_is_found_even_around_a_loop() {
    let mut b = Builder::new(&[Flow::Linear]);
    let initial = [(); 4].map(|()| b.emit(Op, WORD, &[]));
    let header = b.start_block();
    let phis = [(); 4].map(|()| b.value(WORD));
    b.edge(BlockId::new(0), header, Edges::Both);
    b.edge(header, header, Edges::Both);
    for (number, result) in phis.into_iter().enumerate() {
        let phi = b.phi(header, result);
        b.phi_input(phi, BlockId::new(0), initial[number].operand());
        b.phi_input(phi, header, phis[(number + 1) % 4].operand());
        b.push(Op, &[], &[result.operand()]);
    }
    let function = b.finish().unwrap();
    let good = allocate(&function);
    let mut reloads = 0;
    for (position, step) in good.steps.iter().enumerate() {
        if let Step::Reload { class, to, .. } = *step {
            let mut bad = good.clone();
            bad.steps[position] = Step::Constant {
                class,
                to,
                bits: 0,
                modifiers: 0,
            };
            assert!(problem(&function, &bad).contains("does not hold"));
            reloads += 1;
        }
    }
    assert!(reloads >= 2);
}

#[test]
fn broken_constraints_are_found() {
    let constraints: [fn(Operand) -> Operand; 3] = [
        |result| result.tied(0),
        |result| result.fixed(Reg(1)),
        Operand::exclusive,
    ];
    for constrain in constraints {
        let mut b = Builder::new(&[Flow::Linear]);
        let (operand, result) = (b.emit(Op, WORD, &[]), b.value(WORD));
        b.push(Op, &[constrain(result.operand())], &[operand.operand()]);
        let function = b.finish().unwrap();
        let mut allocation = allocate(&function);
        allocation.usage[0].touched = RegSet::below(2);
        let location = &mut allocation.locations[function.insts()[1].result_range().start];
        *location = Location::Reg(Reg(1 - location.reg().unwrap().0));
        assert!(problem(&function, &allocation).starts_with("instruction 1"));
    }
}
