//! Execution modes, and the variables between stages.

use ir_core::{Op, Shader, Stage, Strictness};
use spirv_in::{Error, Options};

use crate::assemble::{Compute, assemble, translate};

/// A module whose `%main` may use the f32 input `%in` and output `%out`.
fn module(head: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        "{head}; Decorate %out Location 0
        %void = TypeVoid; %action = TypeFunction %void; %f32 = TypeFloat 32
        %in_ptr = TypePointer Input %f32; %in = Variable %in_ptr Input
        %out_ptr = TypePointer Output %f32; %out = Variable %out_ptr Output
        %main = Function %void 0 %action; %entry = Label; {body}; Return; FunctionEnd"
    ))
}

fn fragment(annotations: &str, body: &str) -> Result<Shader, Error> {
    let head = format!(r#"EntryPoint Fragment %main "main" %in %out; {annotations}"#);
    translate(&module(&head, body), &Options::default())
}

#[test]
fn a_stage_tells_entry_points_of_one_name_apart() {
    let head = r#"EntryPoint Vertex %main "main"; EntryPoint Fragment %main "main""#;
    let stage = |entry: &str| {
        let options = Options {
            entry: Some(entry.into()),
            ..Options::default()
        };
        translate(&module(head, ""), &options).map(|shader| shader.interface.stage)
    };
    assert_eq!(stage("main:fragment"), Ok(Stage::Fragment));
    assert_eq!(stage("main:vertex"), Ok(Stage::Vertex));
    assert!(
        stage("main")
            .unwrap_err()
            .to_string()
            .contains("add the stage")
    );
}

#[test]
fn an_unread_sample_position_still_shades_each_sample() {
    let per_sample = |annotations| {
        fragment(annotations, "")
            .unwrap()
            .interface
            .ports
            .per_sample
    };
    let inputs = [
        "Decorate %in BuiltIn SamplePosition",
        "Decorate %in Location 0",
    ];
    assert_eq!(inputs.map(per_sample), [true, false]);
}

#[test]
fn early_and_late_tests_are_early_unless_depth_is_replaced() {
    let is_early = |more| {
        let modes = format!("ExecutionMode %main EarlyAndLateFragmentTestsAMD; {more}");
        fragment(&modes, "")
            .unwrap()
            .interface
            .ports
            .early_fragment_tests
    };
    let others = ["", "ExecutionMode %main DepthReplacing"];
    assert_eq!(others.map(is_early), [true, false]);
}

#[test]
fn an_input_for_each_vertex_is_refused_by_name() {
    let annotations = "Decorate %in Location 0; Decorate %in PerVertexKHR";
    let error = fragment(annotations, "%x = Load %f32 %in").unwrap_err();
    assert_eq!(
        error.kind().to_string(),
        "unsupported: the decoration PerVertexKHR"
    );
}

#[test]
fn a_replicated_constant_may_be_the_workgroup_size() {
    let shader = Compute {
        annotations: "Decorate %size BuiltIn WorkgroupSize",
        declarations: "%u32x3 = TypeVector %u32 3; %size = ConstantCompositeReplicateEXT %u32x3 %c4",
        ..Compute::default()
    };
    assert_eq!(shader.translate().unwrap().interface.workgroup_size, [4; 3]);
}

#[test]
fn what_an_invariant_output_depends_on_is_exact() {
    let body = "%x = Load %f32 %in; Store %out %x; %other = FDiv %f32 %x %x; %sum = FAdd %f32 %x %x
        %less = FOrdLessThan %bool %sum %x; SelectionMerge %end 0; BranchConditional %less %then %end
        %then = Label; %square = FMul %f32 %x %x; Store %out %square; Branch %end; %end = Label";
    let exact = |more| {
        let annotations = format!("Decorate %in Location 0; %bool = TypeBool; {more}");
        let function = fragment(&annotations, body);
        let function = function.unwrap().function;
        let insts = function.values().iter().map(|&value| function[value]);
        let exact = insts.filter(|inst| inst.strictness.contains(Strictness::EXACT));
        exact.map(|inst| inst.op).collect::<Vec<_>>()
    };
    assert_eq!(exact(""), []);
    assert_eq!(
        exact("Decorate %out Invariant"),
        [Op::FAdd, Op::FLt, Op::FMul]
    );
}

#[test]
fn a_terminated_fragment_reaches_no_index() {
    let load_is_guarded = |discard: &str| {
        let annotations = "Decorate %table Binding 0; Decorate %row ArrayStride 4
            MemberDecorate %block 0 Offset 0; Decorate %in Location 0
            %bool = TypeBool; %u32 = TypeInt 32 0; %c0 = Constant %u32 0
            %row = TypeRuntimeArray %u32; %block = TypeStruct %row; %word_ptr = TypePointer StorageBuffer %u32
            %block_ptr = TypePointer StorageBuffer %block; %table = Variable %block_ptr StorageBuffer";
        let body = format!(
            "%x = Load %f32 %in; %i = Bitcast %u32 %x; %nan = IsNan %bool %x
            SelectionMerge %end 0; BranchConditional %nan %then %end; %then = Label; {discard}
            %end = Label; %p = AccessChain %word_ptr %table %c0 %i; %y = Load %u32 %p"
        );
        let function = fragment(annotations, &body).unwrap().function;
        let last = function.body(function.blocks().next_back().unwrap());
        last.iter().all(|&value| function[value].op != Op::Load)
    };
    assert_eq!(
        ["TerminateInvocation", "Kill"].map(load_is_guarded),
        [true, false]
    );
}
