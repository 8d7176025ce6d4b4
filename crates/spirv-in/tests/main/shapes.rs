//! Common shapes get the IR that one would write by hand, and large ones stay linear.

use ir_core::{Function, Hint, Op, Space, Terminator, Type};

use crate::assemble::Compute;
use crate::control_flow::interpret;

fn count(function: &Function, op: Op, ty: Type) -> usize {
    function
        .values()
        .iter()
        .filter(|&&value| (function[value].op, function.ty(value)) == (op, ty))
        .count()
}

fn branches(function: &Function) -> usize {
    function
        .blocks()
        .filter(|&block| matches!(function.terminator(block), Terminator::If { .. }))
        .count()
}

fn early_return(n: usize) -> String {
    format!(
        "%k{n} = Load %u32 %cell; %t{n} = IEqual %bool %k{n} %c9; SelectionMerge %m{n} 0
        BranchConditional %t{n} %r{n} %m{n}; %r{n} = Label; Return
        %m{n} = Label; %s{n} = IAdd %u32 %k{n} %c1; Store %cell %s{n};"
    )
}

#[test]
fn early_returns_need_no_flag() {
    let function = Compute::of(&(0..3).map(early_return).collect::<String>())
        .translate()
        .unwrap()
        .function;
    assert_eq!(
        (branches(&function), count(&function, Op::Phi, Type::BOOL)),
        (3, 0)
    );
    assert_eq!([0, 8].map(|input| interpret(&function, input)), [3, 9]);
}

#[test]
fn ten_thousand_early_returns_stay_shallow_and_linear() {
    let function = Compute::of(&(0..10_000).map(early_return).collect::<String>())
        .translate()
        .unwrap()
        .function;
    assert!(function.values().len() < 80_000 && branches(&function) < 11_000);
    assert_eq!(
        [0, 10].map(|input| interpret(&function, input)),
        [9, 10_010]
    );
}

#[test]
fn a_loop_with_many_breaks_has_one_exit_edge() {
    let test = |n: usize| {
        format!(
            "%k{n} = Load %u32 %cell; %s{n} = IAdd %u32 %k{n} %c1; Store %cell %s{n}
            %t{n} = ULessThan %bool %k{n} %c1; BranchConditional %t{n} %end %m{n}; %m{n} = Label;"
        )
    };
    let tests: String = (0..100).map(test).collect();
    let body = format!(
        "Branch %head; %head = Label; LoopMerge %end %step 0; Branch %body; %body = Label; {tests}
        Branch %step; %step = Label; Branch %head; %end = Label"
    );
    let function = Compute::of(&body).translate().unwrap().function;
    let breaks = function
        .blocks()
        .filter(|&block| matches!(function.terminator(block), Terminator::Break(_)));
    assert_eq!(breaks.count(), 1);
    assert_eq!(interpret(&function, 250u32.wrapping_neg()), 1);
}

#[test]
fn a_continue_needs_no_flag_and_hints_are_kept() {
    let body = "Branch %head; %head = Label; %i = Phi %u32 %c0 %entry %next %step
        %more = ULessThan %bool %i %x; LoopMerge %end %step 1; BranchConditional %more %body %end
        %body = Label; %skips = IEqual %bool %i %c3; SelectionMerge %rest 0; BranchConditional %skips %step %rest
        %rest = Label; Store %cell %i; Branch %step
        %step = Label; %next = IAdd %u32 %i %c1; Branch %head; %end = Label";
    let function = Compute::of(body).translate().unwrap().function;
    assert_eq!(
        (branches(&function), count(&function, Op::Phi, Type::BOOL)),
        (2, 0)
    );
    assert!(matches!(
        function.terminator(Function::ENTRY),
        Terminator::Loop {
            hint: Hint::Remove,
            ..
        }
    ));
    assert_eq!([4, 5].map(|input| interpret(&function, input)), [2, 4]);
}

#[test]
fn a_dead_definition_may_have_a_use_that_only_a_flag_rules_out() {
    let body =
        "%odd = IEqual %bool %x %c1; %sum = IAdd %u32 %c1 %c1; %always = IEqual %bool %sum %c2
        SelectionMerge %end 0; Switch %x %first 1 %end
        %first = Label; SelectionMerge %inner 0; BranchConditional %always %leave %inner
        %leave = Label; Branch %end
        %inner = Label; %dead = IAdd %u32 %x %x; Branch %end
        %end = Label; %y = Phi %u32 %c4 %entry %c5 %leave %dead %inner; Store %cell %y";
    let function = Compute::of(body).translate().unwrap().function;
    assert_eq!([1, 2].map(|input| interpret(&function, input)), [4, 5]);
}

const ARRAYS: &str = "%array = TypeArray %u32 %c4; %pair = TypeStruct %array %array
    %pair_ptr = TypePointer Private %pair; %own_ptr = TypePointer Private %u32
    %row = ConstantComposite %array %c1 %c2 %c3 %c4; %rows = ConstantComposite %pair %row %row
    %own = Variable %pair_ptr Private %rows";

fn arrays(body: &str) -> Vec<(Space, u32)> {
    let shader = Compute {
        declarations: ARRAYS,
        ..Compute::of(body)
    }
    .translate()
    .unwrap();
    shader
        .function
        .env
        .arrays
        .values()
        .map(|array| (array.space, array.bytes))
        .collect()
}

#[test]
fn only_arrays_indexed_at_run_time_go_to_memory() {
    assert_eq!(
        arrays("%p = AccessChain %own_ptr %own %c1 %c2; Store %p %x"),
        []
    );
    assert_eq!(
        arrays("%p = AccessChain %own_ptr %own %c1 %x; Store %p %x"),
        [(Space::Private, 16)]
    );
    assert_eq!(
        arrays("%p = AccessChain %own_ptr %own %c1 %x; %y = Load %u32 %p"),
        [(Space::Constant, 32)]
    );
}

#[test]
fn a_large_array_is_zeroed_by_a_loop() {
    let declarations = "%length = Constant %u32 100000; %array = TypeArray %u32 %length
        %array_ptr = TypePointer Private %array; %own_ptr = TypePointer Private %u32
        %zeros = ConstantNull %array; %own = Variable %array_ptr Private %zeros";
    let shader = Compute {
        declarations,
        ..Compute::of("%p = AccessChain %own_ptr %own %x; Store %p %x")
    };
    assert!(shader.translate().unwrap().function.values().len() < 20);
}

#[test]
fn a_loop_with_many_returns_and_much_state_stays_linear() {
    let phi_operands = |count: usize| {
        let each = |text: &dyn Fn(usize) -> String| (0..count).map(text).collect::<String>();
        let state = each(&|n| format!("%v{n} = Variable %own_ptr Function %c0;"));
        let steps = each(&|n| format!("{} Store %v{n} %s{n};", early_return(n)));
        let uses = each(&|n| format!("%w{n} = Load %u32 %v{n}; Store %cell %w{n};"));
        let body = &format!(
            "{state} Branch %head; %head = Label; LoopMerge %end %step 0; Branch %body
            %body = Label; {steps} Branch %step; %step = Label; %k = Load %u32 %cell
            %more = ULessThan %bool %k %x; BranchConditional %more %head %end; %end = Label; {uses}"
        );
        let shader = Compute {
            declarations: "%own_ptr = TypePointer Function %u32",
            ..Compute::of(body)
        };
        let function = shader.translate().unwrap().function;
        let results = [0, 10].map(|input| interpret(&function, input));
        assert_eq!(results, [9, 10 + count as u32]);
        let phis = function.blocks().flat_map(|block| function.phis(block));
        phis.map(|&phi| function.args(phi).len()).sum::<usize>()
    };
    assert!(phi_operands(800) < 5 * phi_operands(200));
}
