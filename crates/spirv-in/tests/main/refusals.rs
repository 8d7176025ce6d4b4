//! Bad, unsupported and oversized modules get errors that name the cause and the place.

use spirv_in::{ErrorKind, Limit, Options};

use crate::assemble::{Compute, assemble, translate};

#[track_caller]
fn assert_says(shader: Compute<'_>, parts: &[&str]) {
    let message = shader.translate().unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[track_caller]
fn assert_over(shader: Compute<'_>, limit: Limit) {
    assert_eq!(
        *shader.translate().unwrap_err().kind(),
        ErrorKind::OverLimit(limit)
    );
}

#[test]
fn an_undefined_id_is_named_with_its_instruction() {
    let bytes = Compute::of("Store %cell %nothing").bytes();
    let error = translate(&bytes, &Options::default()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::UndefinedId(_)));
    let place = error.place().unwrap();
    assert_eq!(bytes[place.byte_offset], spirv::Op::Store as u8);
}

#[test]
fn an_error_has_its_source_line() {
    let body = "Line %file 12 0; %y = FAdd %f32 %x %x";
    let shader = Compute {
        annotations: r#"%file = String "blur.comp""#,
        ..Compute::of(body)
    };
    assert_says(shader, &["i32 cannot give f32", "OpFAdd", "blur.comp:12"]);
}

#[test]
fn a_use_must_be_dominated() {
    let body =
        "%odd = IEqual %bool %x %c1; SelectionMerge %end 0; BranchConditional %odd %then %end
        %then = Label; %y = IAdd %u32 %x %x; Branch %end
        %end = Label; Store %cell %y";
    assert_says(Compute::of(body), &["does not dominate", "OpStore"]);
}

#[test]
fn a_cycle_needs_a_loop_header() {
    for branch in ["%again %end", "%end %again"] {
        let body = format!(
            "%odd = IEqual %bool %x %c1; Branch %again
            %again = Label; BranchConditional %odd {branch}; %end = Label"
        );
        assert_says(Compute::of(&body), &["not structured"]);
    }
}

#[test]
fn unsupported_features_are_named() {
    assert_says(
        Compute::of("%t = ReadClockKHR %u32 %c3"),
        &["unsupported", "OpReadClockKHR"],
    );
    for op in ["CooperativeMatrixStoreNV", "UntypedPrefetchKHR"] {
        let body = &format!("{op} %cell %x %c1");
        assert_says(Compute::of(body), &["unsupported", op]);
    }
    let module = assemble(r#"EntryPoint Geometry %main "main""#);
    let error = translate(&module, &Options::default()).unwrap_err();
    assert_eq!(error.to_string(), "unsupported: the Geometry stage");
}

#[test]
fn unused_capabilities_and_dead_code_may_be_unsupported() {
    let body = "SelectionMerge %end 0; BranchConditional %never %then %end
        %then = Label; %t = ReadClockKHR %u32 %c3; Branch %end; %end = Label";
    let declarations = "%never = SpecConstantFalse %bool";
    Compute {
        annotations: "Capability 4472",
        declarations,
        ..Compute::of(body)
    }
    .translate()
    .unwrap();
}

#[test]
fn an_unsupported_type_matters_only_if_it_is_used() {
    let declarations =
        "%scene = TypeAccelerationStructureKHR; %ptr = TypePointer UniformConstant %scene
        %world = Variable %ptr UniformConstant";
    Compute {
        declarations,
        ..Compute::default()
    }
    .translate()
    .unwrap();
    assert_says(
        Compute {
            declarations,
            ..Compute::of("%it = Load %scene %world")
        },
        &["unsupported", "AccelerationStructure"],
    );
}

#[test]
fn faulty_debug_information_is_passed_over() {
    Compute::of("Line %nothing 1 1; Line %x 2 2")
        .translate()
        .unwrap();
}

#[test]
fn a_type_of_many_empty_parts_is_bounded() {
    let level = |n: u32| {
        format!(
            "%t{} = TypeStruct %u32{};",
            n + 1,
            format!(" %t{n}").repeat(16)
        )
    };
    let declarations = &format!(
        "%t0 = TypeStruct{}; {}",
        " %empty".repeat(9000),
        (0..5).map(level).collect::<String>()
    );
    let declarations = &format!("%empty = TypeStruct; {declarations}");
    assert_over(
        Compute {
            declarations,
            ..Compute::of("%all = Undef %t5")
        },
        Limit::ScalarOperations,
    );
}

#[test]
fn recursion_is_refused() {
    let functions = "%f = Function %void 0 %action; %l = Label; %r = FunctionCall %void %main; Return; FunctionEnd";
    assert_says(
        Compute {
            functions,
            ..Compute::of("%call = FunctionCall %void %f")
        },
        &["is recursive"],
    );
}

/// Functions `%fn0` and on, of which each calls the next `calls` times.
fn call_tree(depth: usize, calls: usize) -> String {
    let function = |n: usize| {
        let call = |k| format!("%r{n}_{k} = FunctionCall %void %fn{};", n + 1);
        let calls: String = (0..calls).filter(|_| n < depth).map(call).collect();
        format!("%fn{n} = Function %void 0 %action; %l{n} = Label; {calls} Return; FunctionEnd;")
    };
    (0..=depth).map(function).collect()
}

#[test]
fn inlining_is_bounded() {
    let caller = Compute::of("%call = FunctionCall %void %fn0");
    assert_over(
        Compute {
            functions: &call_tree(80, 2),
            ..caller
        },
        Limit::InlinedInstructions,
    );
    assert_over(
        Compute {
            functions: &call_tree(5000, 1),
            ..caller
        },
        Limit::FlowNesting,
    );
    Compute {
        functions: &call_tree(4000, 1),
        ..caller
    }
    .translate()
    .unwrap();
}

#[test]
fn sizes_are_bounded() {
    let array = |class: &str, length: u32| {
        format!(
            "%length = Constant %u32 {length}; %array = TypeArray %u32 %length
            %ptr = TypePointer {class} %array; %big = Variable %ptr {class}"
        )
    };
    let load = Compute::of("%all = Load %array %big");
    assert_over(
        Compute {
            declarations: &array("Private", u32::MAX),
            ..load
        },
        Limit::PrivateBytes,
    );
    assert_over(
        Compute {
            declarations: &array("Workgroup", 1 << 30),
            ..load
        },
        Limit::SharedBytes,
    );
    let nested: String = (0..300)
        .map(|n| format!("%t{} = TypeArray %t{n} %c1;", n + 1))
        .collect();
    let declarations = &format!("%t0 = TypeVector %u32 2; {nested}");
    assert_over(
        Compute {
            declarations,
            ..Compute::default()
        },
        Limit::TypeNesting,
    );
    let annotations = "ExecutionMode %main LocalSize 65536 65536 1";
    assert_over(
        Compute {
            annotations,
            ..Compute::default()
        },
        Limit::WorkgroupInvocations,
    );
}

#[test]
fn copies_of_a_large_value_are_bounded() {
    let declarations = "%length = Constant %u32 200000; %array = TypeArray %u32 %length; %v0 = ConstantNull %array";
    let body: String = (0..999)
        .map(|n| format!("%v{} = CompositeInsert %array %x %v{n} {n};", n + 1))
        .collect();
    assert_over(
        Compute {
            declarations,
            ..Compute::of(&body)
        },
        Limit::ScalarOperations,
    );
}

#[test]
fn the_id_bound_is_checked_before_tables_are_made() {
    let mut bytes = Compute::default().bytes();
    bytes[12..16].fill(0xff);
    let error = translate(&bytes, &Options::default()).unwrap_err();
    assert_eq!(*error.kind(), ErrorKind::OverLimit(Limit::IdBound));
}
