//! Options going in, and the interface and debug information coming out.

use ir_core::{Op, Strictness};
use spirv_in::{ErrorKind, Options};

use crate::assemble::{Compute, translate};
use crate::control_flow::interpret;

const SPECIALIZED: Compute<'_> = Compute {
    annotations: r#"Name %count "COUNT"; Decorate %count SpecId 7"#,
    declarations: "%count = SpecConstant %u32 5; %twice = SpecConstantOp %u32 IMul %count %c2",
    body: "Store %cell %twice",
    functions: "",
};

#[test]
fn constants_are_specialized_by_id_or_name() {
    let result = |options: Options| {
        translate(&SPECIALIZED.bytes(), &options).map(|shader| interpret(&shader.function, 0))
    };
    assert_eq!(result(Options::default().specialize(8, 1)), Ok(10));
    assert_eq!(result(Options::default().specialize(7, 21)), Ok(42));
    assert_eq!(
        result(
            Options::default()
                .specialize(7, 1)
                .specialize("COUNT", "0x10")
        ),
        Ok(32)
    );
    let message = |options| result(options).unwrap_err().kind().to_string();
    assert_eq!(
        message(Options::default().specialize("count", 1)),
        r#"no specialization constant is called "count"; the module names "COUNT""#
    );
    assert_eq!(
        message(Options::default().specialize("7", "-1")),
        r#"specialization constant 7 is u32, not "-1""#
    );
}

#[test]
fn one_of_several_entry_points_is_chosen_by_name() {
    let bytes = Compute {
        annotations: r#"EntryPoint GLCompute %other "größer"; ExecutionMode %other LocalSize 8 2 1"#,
        functions: "%other = Function %void 0 %action; %start = Label; Return; FunctionEnd",
        ..Compute::default()
    }
    .bytes();
    let error = translate(&bytes, &Options::default()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::BadOption(message) if message.contains("größer")));
    let options = Options {
        entry: Some("größer".into()),
        ..Options::default()
    };
    let interface = translate(&bytes, &options).unwrap().interface;
    assert_eq!(
        (interface.workgroup_size, interface.bindings.len()),
        ([8, 2, 1], 0)
    );
}

#[test]
fn byte_order_does_not_matter() {
    let mut bytes = SPECIALIZED.bytes();
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let swapped = translate(&bytes, &Options::default().specialize("COUNT", 4)).unwrap();
    assert_eq!(interpret(&swapped.function, 0), 8);
}

#[test]
fn no_contraction_marks_its_own_instruction() {
    let body = "%f = Bitcast %f32 %x; %product = FMul %f32 %f %f; %sum = FAdd %f32 %product %f";
    let shader = Compute {
        annotations: "Decorate %product NoContraction",
        ..Compute::of(body)
    };
    let function = shader.translate().unwrap().function;
    let exact = function
        .values()
        .iter()
        .map(|&value| function[value])
        .filter(|inst| inst.strictness.contains(Strictness::EXACT));
    assert_eq!(exact.map(|inst| inst.op).collect::<Vec<_>>(), [Op::FMul]);
}

#[test]
fn both_kinds_of_debug_information_give_lines_and_text() {
    let core = Compute {
        annotations: r#"%file = String "a.comp"; Source 2 450 %file "one\ntw"; SourceContinued "o\n""#,
        ..Compute::of("Line %file 2 3; Store %cell %c1")
    };
    let non_semantic = Compute {
        annotations: r#"%set = ExtInstImport "NonSemantic.Shader.DebugInfo.102"
            %file = String "a.comp"; %text = String "one\ntw"; %more = String "o\n""#,
        declarations: "%source = ExtInst %void %set 35 %file %text; %rest = ExtInst %void %set 102 %more",
        ..Compute::of("%line = ExtInst %void %set 103 %source %c2 %c2 %c3 %c3; Store %cell %c1")
    };
    for shader in [core, non_semantic] {
        let shader = shader.translate().unwrap();
        let store = shader.function[*shader.function.values().last().unwrap()];
        let (file, position) = shader.debug.locate(store.loc).unwrap();
        assert_eq!(
            (&*file.name, file.text.as_deref()),
            ("a.comp", Some("one\ntwo\n"))
        );
        assert_eq!((position.line, position.column), (2, 3));
    }
}

#[test]
fn printf_keeps_its_format_and_arguments() {
    let annotations = r#"%set = ExtInstImport "NonSemantic.DebugPrintf"; %format = String "%u,%u""#;
    let shader = Compute {
        annotations,
        ..Compute::of("%print = ExtInst %void %set 1 %format %x %c4")
    };
    let shader = shader.translate().unwrap();
    let print = *shader.function.values().last().unwrap();
    assert_eq!(shader.debug.formats, ["%u,%u"]);
    assert_eq!(
        (shader.function[print].op, shader.function.args(print).len()),
        (Op::Print, 2)
    );
}
