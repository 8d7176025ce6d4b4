//! What accesses may assume about the memory that they reach.

use ir_core::{Access, AccessFlags, Op, Shader, Space};
use spirv_in::Options;

use crate::assemble::{Compute, assemble, translate};
use crate::control_flow::interpret;

fn last_load(shader: &Shader) -> Access {
    let function = &shader.function;
    let mut insts = function.values().iter().map(|&value| function[value]);
    let load = insts.rfind(|inst| inst.op == Op::Load);
    load.unwrap().access().unwrap()
}

/// Copies from a `NonWritable` view of `binding` to the buffer at binding 0.
fn copy_from_view(binding: u32, overlapping: &[u32]) -> Shader {
    let shader = Compute {
        annotations: &format!(
            "%group = DecorationGroup; Decorate %group NonWritable; GroupDecorate %group %view
            Decorate %view Binding {binding}"
        ),
        declarations: "%view = Variable %block_ptr StorageBuffer",
        ..Compute::of("%p = AccessChain %word_ptr %view %c0 %c4; %y = Load %u32 %p; Store %cell %y")
    };
    let options = Options {
        overlapping_bindings: overlapping.iter().map(|&binding| (0, binding)).collect(),
        ..Options::default()
    };
    translate(&shader.bytes(), &options).unwrap()
}

#[test]
fn a_view_is_read_only_unless_another_of_its_binding_is_writable() {
    let summary = |binding| {
        let shader = copy_from_view(binding, &[]);
        let bindings = shader.interface.bindings.iter();
        let written: Vec<_> = bindings.map(|binding| binding.written).collect();
        (last_load(&shader).flags, written)
    };
    assert_eq!(summary(1), (AccessFlags::READ_ONLY, vec![true, false]));
    assert_eq!(summary(0), (AccessFlags::empty(), vec![true]));
}

#[test]
fn a_binding_is_read_only_unless_it_overlaps_a_writable_one() {
    let is_read_only = |overlapping| last_load(&copy_from_view(1, overlapping)).is_read_only();
    assert_eq!(
        [&[0, 1], &[1, 2], &[0, 2]].map(|pair| is_read_only(pair)),
        [false, true, true]
    );
}

#[test]
fn a_buffer_is_no_better_aligned_than_its_range() {
    let align = last_load(&copy_from_view(1, &[])).align;
    assert_eq!(u32::from(align), Access::BINDING_ALIGN);
}

#[test]
fn memory_at_an_address_is_read_only_unless_any_address_is_written() {
    let is_read_only = |store: &str| {
        let annotations = "MemoryModel 5348 1; MemberDecorate %fixed 0 Offset 0; MemberDecorate %fixed 0 NonWritable";
        let declarations =
            "%fixed = TypeStruct %u32; %fixed_ptr = TypePointer PhysicalStorageBuffer %fixed
            %raw_ptr = TypePointer PhysicalStorageBuffer %u32";
        let body = &format!(
            "%raw = ConvertUToPtr %raw_ptr %x; {store}
            %view = ConvertUToPtr %fixed_ptr %x; %all = Load %fixed %view 2 4"
        );
        let function = Compute {
            annotations,
            declarations,
            ..Compute::of(body)
        }
        .translate()
        .unwrap()
        .function;
        function[*function.values().last().unwrap()]
            .access()
            .unwrap()
            .is_read_only()
    };
    assert_eq!(["", "Store %raw %c1 2 4"].map(is_read_only), [true, false]);
}

#[test]
fn memory_operands_become_flags() {
    let flags = |operands: &str| {
        let body = &format!("%y = Load %u32 %cell {operands}");
        last_load(&Compute::of(body).translate().unwrap()).flags
    };
    let (aligned, non_private, visible, volatile) = ("2 4", "32", "50 4 %c1", "1");
    assert_eq!(flags(aligned), AccessFlags::empty());
    assert_eq!(
        [non_private, visible].map(flags),
        [AccessFlags::COHERENT; 2]
    );
    assert_eq!(
        flags(volatile),
        AccessFlags::COHERENT | AccessFlags::VOLATILE
    );
}

#[test]
fn a_pointer_stays_coherent_through_a_select() {
    let body = "%p = AccessChain %word_ptr %buffer %c0 %c1; %odd = IEqual %bool %x %c1
        %either = Select %word_ptr %odd %p %cell; %y = Load %u32 %either";
    let flags = |annotations| {
        let shader = Compute {
            annotations,
            ..Compute::of(body)
        };
        last_load(&shader.translate().unwrap()).flags
    };
    let coherent = [
        "Decorate %buffer Coherent",
        "MemberDecorate %block 0 Coherent",
    ];
    assert_eq!(flags(""), AccessFlags::empty());
    assert_eq!(coherent.map(flags), [AccessFlags::COHERENT; 2]);
}

#[test]
fn a_parameter_may_add_a_qualifier() {
    let shader = Compute {
        annotations: "Decorate %p Coherent",
        declarations: "%reader = TypeFunction %void %word_ptr",
        body: "%call = FunctionCall %void %f %cell",
        functions: "%f = Function %void 0 %reader; %p = FunctionParameter %word_ptr; %l = Label
            %y = Load %u32 %p; Return; FunctionEnd",
    };
    let flags = last_load(&shader.translate().unwrap()).flags;
    assert_eq!(flags, AccessFlags::COHERENT);
}

#[test]
fn a_pointer_to_shared_memory_takes_no_room_and_is_never_null() {
    let shader = Compute {
        annotations: "Capability 4442",
        declarations: "%shared_ptr = TypePointer Workgroup %u32; %shared = Variable %shared_ptr Workgroup
            %holder_ptr = TypePointer Private %shared_ptr; %holder = Variable %holder_ptr Private %shared
            %null = ConstantNull %shared_ptr",
        ..Compute::of(
            "%p = Load %shared_ptr %holder; %is_null = PtrEqual %bool %p %null
            %y = Select %u32 %is_null %c1 %c2; Store %cell %y",
        )
    };
    let function = shader.translate().unwrap().function;
    let mut arrays = function.env.arrays.values();
    assert!(arrays.all(|array| (array.space, array.bytes) == (Space::Shared, 4)));
    assert_eq!(interpret(&function, 0), 2);
}

#[test]
fn an_address_is_as_aligned_as_its_access_says() {
    let align = |operands: &str| {
        let shader = Compute {
            annotations: "MemoryModel 5348 1",
            declarations: "%raw_ptr = TypePointer PhysicalStorageBuffer %u32",
            body: &format!("%raw = ConvertUToPtr %raw_ptr %x; %y = Load %u32 %raw {operands}"),
            functions: "",
        };
        last_load(&shader.translate().unwrap()).align
    };
    assert_eq!(["2 1", "2 2", "", "2 64"].map(align), [1, 2, 4, 16]);
}

#[test]
fn an_unused_shared_block_clears_the_one_that_it_overlaps() {
    let is_cleared = |listed: &str| {
        let module = assemble(&format!(
            r#"Capability 4428; MemoryModel 0 1; EntryPoint GLCompute %main "main" %read {listed}
            ExecutionMode %main LocalSize 1 1 1; Decorate %block Block; MemberDecorate %block 0 Offset 0
            %void = TypeVoid; %action = TypeFunction %void; %u32 = TypeInt 32 0
            %block = TypeStruct %u32; %ptr = TypePointer Workgroup %block; %null = ConstantNull %block
            %read = Variable %ptr Workgroup; %zeroed = Variable %ptr Workgroup %null
            %main = Function %void 0 %action; %entry = Label; %x = Load %block %read; Return; FunctionEnd"#
        ));
        let function = translate(&module, &Options::default()).unwrap().function;
        let mut ops = function.values().iter().map(|&value| function[value].op);
        ops.any(|op| op == Op::Store)
    };
    assert_eq!(["%zeroed", ""].map(is_cleared), [true, false]);
}

#[test]
fn the_calls_of_a_function_share_its_large_arrays() {
    let arrays = |length: u32| {
        let calls = (0..8).map(|n| format!("%call{n} = FunctionCall %void %f;"));
        let shader = Compute {
            annotations: "",
            declarations: &format!(
                "%length = Constant %u32 {length}; %array = TypeArray %u32 %length
                %array_ptr = TypePointer Function %array; %own_ptr = TypePointer Function %u32"
            ),
            body: &calls.collect::<String>(),
            functions:
                "%f = Function %void 0 %action; %l = Label; %own = Variable %array_ptr Function
                %p = AccessChain %word_ptr %buffer %c0 %c0; %i = Load %u32 %p
                %element = AccessChain %own_ptr %own %i; Store %element %i; Return; FunctionEnd",
        };
        shader.translate().unwrap().function.env.arrays.len()
    };
    assert_eq!([16, 100_000].map(arrays), [8, 1]);
}

#[test]
fn a_difference_of_pointers_counts_elements_of_their_array() {
    let body =
        "%p = AccessChain %word_ptr %buffer %c0 %x; %y = PtrDiff %u32 %p %cell; Store %cell %y";
    let function = Compute::of(body).translate().unwrap().function;
    assert_eq!(interpret(&function, 7), 7);
}

#[test]
fn a_sparse_fetch_is_a_plain_one_unless_its_residency_is_tested() {
    let fetch = |rest: &str| {
        let shader = Compute {
            annotations: "Decorate %image Binding 1",
            declarations:
                "%line = TypeImage %u32 0 0 0 0 1 0; %line_ptr = TypePointer UniformConstant %line
                %image = Variable %line_ptr UniformConstant; %texel = TypeVector %u32 4
                %sparse = TypeStruct %u32 %texel",
            body: &format!("%i = Load %line %image; {rest}; Store %cell %y"),
            functions: "",
        };
        let function = shader.translate().map(|shader| shader.function);
        function.map(|function| function.to_string())
    };
    let plain = "%t = ImageFetch %texel %i %x; %y = CompositeExtract %u32 %t 2";
    let sparse = "%t = ImageSparseFetch %sparse %i %x; %y = CompositeExtract %u32 %t 1 2";
    assert_eq!(fetch(sparse).unwrap(), fetch(plain).unwrap());
    let tested = format!(
        "{sparse}; %code = CompositeExtract %u32 %t 0; %is = ImageSparseTexelsResident %bool %code"
    );
    let message = fetch(&tested).unwrap_err().to_string();
    assert!(message.contains("OpImageSparseTexelsResident"), "{message}");
}
