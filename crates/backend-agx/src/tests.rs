//! What the pipeline makes of small functions. The jobs in `lanec`'s tests check that code runs.

use ir_core::dispatch::{Encoding, Format, Layout};
use ir_core::float::{Denormals, FloatMode, Rounding};
use ir_core::{
    Access, AccessFlags, Array, AtomicOp, Barrier, BindingKind, Builder, Dim, Environment, Hint,
    ImageAccess, ImageArgs, ImageFlags, Interface, Interpolation, Numeric, Op, Ordering, Pipeline,
    Port, PortGroup, PortKind, Scope, Shader, Space, Stage, Strictness, Type, Value, build,
};

use crate::compile::compile_shader;
use crate::isa::{Instruction, Opcode, Operand, Size, decode_all};
use crate::{Compiled, Error, FragmentLayout, Options, OutputSlot, Unsupported, VertexAttribute};

fn compile_with(
    mut interface: Interface,
    unchecked: bool,
    body: impl FnOnce(&mut Builder),
) -> Result<Compiled, Error> {
    let mut b = Builder::new(Environment::new(interface.workgroup_size, 32));
    body(&mut b);
    interface.push_constant_bytes = 16;
    let interface = interface.with_binding(BindingKind::StorageBuffer, true);
    let shader = Shader {
        interface,
        function: b.finish(),
        debug: Default::default(),
    };
    compile_shader(
        shader,
        &Options {
            unchecked,
            validate: true,
            ..Options::new()
        },
        &mut Pipeline::new(true),
    )
}

/// Compiles `body` unchecked, giving it the invocation's index.
fn compile(body: impl FnOnce(&mut Builder, Value)) -> Result<Compiled, Error> {
    compile_with(Interface::compute("main", [64, 1, 1]), true, |b| {
        let id = b.global_id(0);
        body(b, id);
    })
}

/// What the hardware lacks, if that is why a compilation failed.
fn feature<T>(result: Result<T, Error>) -> Option<Unsupported> {
    match result {
        Ok(_) => None,
        Err(Error::Unsupported { feature, .. }) => Some(feature),
        Err(error) => panic!("{error}"),
    }
}

fn interface(stage: Stage) -> Interface {
    Interface {
        stage,
        ..Interface::compute("main", [32, 1, 1])
    }
}

/// The main program's instructions with one opcode.
fn instructions(compiled: &Compiled, opcode: Opcode) -> Vec<Instruction> {
    let all = decode_all(&compiled.main.code).unwrap().into_iter();
    all.map(|(_, instruction)| instruction)
        .filter(|instruction| instruction.opcode() == opcode)
        .collect()
}

fn group(location: u8, interpolation: Option<Interpolation>) -> PortGroup {
    PortGroup {
        kind: PortKind::Location,
        location,
        components: 1,
        numeric: Numeric::Float,
        interpolation,
        name: String::new(),
    }
}

fn port(location: u8) -> Port {
    Port {
        kind: PortKind::Location,
        location,
        component: 0,
    }
}

/// The mnemonics between the read of the index and the `stop`, without waits.
fn shape(body: impl FnOnce(&mut Builder, Value)) -> String {
    let instructions = decode_all(&compile(body).unwrap().main.code).unwrap();
    let opcodes = instructions
        .iter()
        .map(|(_, instruction)| instruction.opcode());
    let shown = opcodes.filter(|opcode| {
        !matches!(
            opcode,
            Opcode::GetSpecial | Opcode::Wait | Opcode::Stop | Opcode::Trap
        )
    });
    shown.map(Opcode::mnemonic).collect::<Vec<_>>().join(" ")
}

fn store(b: &mut Builder, index: Value, data: Value) {
    let offset = b.shl(index, 2);
    b.store(Access::new(Space::Buffer, 4), 0, offset, data);
}

fn begin_if_below(b: &mut Builder, value: Value, bound: u32) {
    let condition = b.ult(value, bound);
    b.begin_if(condition, Hint::Keep);
}

#[test]
fn an_empty_else_is_elided_unless_it_receives_a_copy() {
    let with_phi = |has_phi: bool| {
        shape(|b, id| {
            let (variable, seven) = (b.variable(Type::I32), b.u32(7));
            b.write(variable, seven);
            begin_if_below(b, id, 9);
            store(b, id, id);
            b.write(variable, id);
            b.end_if();
            let data = if has_phi { b.read(variable) } else { id };
            store(b, data, id);
        })
    };
    assert_eq!(with_phi(false), "ldimm if store pop_exec store");
    assert!(with_phi(true).ends_with("else ldimm pop_exec store"));
}

#[test]
fn nested_early_exits_share_one_pop() {
    let code = shape(|b, id| {
        for bound in [30, 20, 10] {
            begin_if_below(b, id, bound);
            b.store(Access::new(Space::Buffer, 4), 0, 4 * bound, id);
        }
        (0..3).for_each(|_| b.end_if());
    });
    assert_eq!(code, "ldimm if store if store if store pop_exec");
}

#[test]
fn a_conditional_break_is_one_instruction() {
    let code = shape(|b, id| {
        let counter = b.variable(Type::I32);
        b.write(counter, id);
        b.begin_loop(Hint::Keep);
        let next = build!(b, (iadd (read counter) 3));
        b.write(counter, next);
        store(b, id, next);
        let is_done = b.ult(99, next);
        b.break_if(is_done);
        b.end_loop();
    });
    assert_eq!(code, "ldimm mov iadd store while jmp_any pop_exec");
}

#[test]
fn only_costly_regions_get_a_jump() {
    let has_jump = |stores: u32| {
        let code = shape(|b, id| {
            begin_if_below(b, id, 9);
            (0..stores).for_each(|index| b.store(Access::new(Space::Buffer, 4), 0, 64 * index, id));
            b.end_if();
        });
        code.contains("jmp_none")
    };
    assert_eq!([has_jump(2), has_jump(6)], [false, true]);
}

#[test]
fn uniform_work_literals_and_offsets_cost_the_shader_nothing() {
    let body = |b: &mut Builder, id: Value| {
        let pushed = b.load(Type::I32, Access::new(Space::Push, 4), 0, 0);
        let data = build!(b, (xor (iadd id (udiv pushed 7)) 0x1234_5678));
        let index = b.iadd(id, 1000);
        store(b, index, data);
    };
    assert_eq!(shape(body), "iadd xor store");
    let compiled = compile(body).unwrap();
    assert_eq!(compiled.launch.literals, [0x5678, 0x1234]);
    assert!(compiled.preamble.is_some() && !compiled.launch.soft_faults);
}

#[test]
fn stores_are_guarded_by_default() {
    let checked = compile_with(Interface::compute("main", [64, 1, 1]), false, |b| {
        let id = b.local_index();
        store(b, id, id);
    });
    assert!(checked.unwrap().listing().contains("1, ult"));
}

#[test]
fn what_the_hardware_lacks_is_named() {
    let double = compile(|b, id| {
        let data =
            build!(b, (trunc (op {Op::FSqrt} {Type::I64} {&[b.zext(id, Type::I64)]}) {Type::I32}));
        store(b, id, data);
    });
    assert_eq!(feature(double), Some(Unsupported::F64));
    let atomic = compile(|b, id| {
        let data = b.zext(id, Type::I64);
        b.atomic(AtomicOp::Add, Access::new(Space::Buffer, 8), 0, 0, data);
    });
    assert_eq!(feature(atomic), Some(Unsupported::Atomic(64)));
    let large = compile_with(Interface::compute("main", [1025, 1, 1]), false, |_| {});
    assert_eq!(
        large.unwrap_err().to_string(),
        "the shader needs 1025 invocations in a workgroup, and g13g allows 1024"
    );
}

#[test]
fn linking_puts_perspective_varyings_before_flat_ones() {
    let mut interface = interface(Stage::Vertex);
    interface.ports.outputs = vec![group(0, None), group(1, None)];
    interface.ports.inputs = vec![group(0, None), group(1, Some(Interpolation::Perspective))];
    let empty = Builder::new(Environment::new([32, 1, 1], 32)).finish();
    let next = FragmentLayout::new(&interface.ports, &empty).unwrap();
    let vertex = compile_with(interface, false, |b| {
        for location in [0, 1] {
            let value = b.input(port(location));
            b.output(port(location), value);
        }
    });
    let linked = vertex.unwrap().link_vertex(&[], Some(&next)).unwrap();
    assert_eq!(
        linked.outputs[4..],
        [1, 0].map(|location| OutputSlot::Varying(port(location)))
    );
    let stores = decode_all(&linked.code)
        .unwrap()
        .into_iter()
        .filter(|(_, instruction)| instruction.opcode() == Opcode::StoreVarying);
    assert_eq!(
        stores
            .map(|(_, store)| store.to_string())
            .collect::<Vec<_>>(),
        ["st_var   r8, 5", "st_var   r9, 4, last"]
    );
}

#[test]
fn a_barrier_that_no_lane_reaches_is_jumped_over() {
    let code = shape(|b, id| {
        begin_if_below(b, id, 9);
        b.barrier(barrier(Scope::Workgroup, Ordering::SHARED));
        b.end_if();
    });
    assert_eq!(code, "ldimm if jmp_none barrier pop_exec");
}

fn barrier(memory: Scope, spaces: Ordering) -> Barrier {
    Barrier {
        execution: Scope::Workgroup,
        memory,
        ordering: spaces | Ordering::ACQUIRE | Ordering::RELEASE,
    }
}

#[test]
fn wider_scopes_take_more_fences() {
    let fences = |memory, spaces| shape(|b, _| b.barrier(barrier(memory, spaces)));
    assert_eq!(fences(Scope::Device, Ordering::SHARED), "barrier");
    assert_eq!(
        fences(Scope::Workgroup, Ordering::GLOBAL),
        "memory_barrier barrier"
    );
    assert_eq!(
        fences(Scope::Device, Ordering::GLOBAL),
        "memory_barrier unknown_barrier_1 memory_barrier_2 device_barrier_2 unknown_barrier_2 \
         memory_barrier_3 device_barrier_1 barrier"
    );
}

#[test]
fn float_modes_that_the_hardware_lacks_are_refused() {
    let is_refused = |ty, denormals, rounding| {
        let compiled = compile(|b, id| {
            b.env_mut().float_controls[ty] = FloatMode {
                denormals,
                rounding,
            };
            let x = b.resize(id, ty, false);
            let data = build!(b, (resize (fmul x x) {Type::I32} false));
            store(b, id, data);
        });
        matches!(
            compiled,
            Err(Error::Unsupported {
                feature: Unsupported::FloatMode(_),
                ..
            })
        )
    };
    for (ty, own, other) in [
        (Type::I16, Denormals::Preserve, Denormals::Flush),
        (Type::I32, Denormals::Flush, Denormals::Preserve),
    ] {
        assert!(!is_refused(ty, own, Rounding::Nearest));
        assert!(is_refused(ty, other, Rounding::Nearest));
        assert!(is_refused(ty, own, Rounding::TowardZero));
    }
}

#[test]
fn a_preamble_that_spills_declares_every_register() {
    let preamble = |words: u32| {
        let compiled = compile(|b, id| {
            let mut access = Access::new(Space::Buffer, 4);
            access.flags = AccessFlags::READ_ONLY;
            let values: Vec<_> = (0..words)
                .map(|word| b.load(Type::I32, access, 0, 64 * word))
                .collect();
            // The second chain needs the first one's result, so every value outlives the first.
            let mut chain = values[0];
            for &value in values.iter().chain(&values) {
                chain = build!(b, (imul (iadd chain value) chain));
            }
            store(b, id, chain);
        });
        compiled.unwrap().launch.preamble.unwrap()
    };
    let [small, large] = [2, 200].map(preamble);
    assert_eq!((small.registers, small.stack_words), (16, 0));
    assert!(large.registers == 256 && large.stack_words > 0);
}

#[test]
fn derivatives_and_side_effects_keep_triangles_apart() {
    let may_merge = |body: fn(&mut Builder, Value)| {
        let mut b = Builder::new(Environment::new([32, 1, 1], 32));
        let value = b.load(Type::I32, Access::new(Space::Push, 4), 0, 0);
        body(&mut b, value);
        let layout = FragmentLayout::new(&Default::default(), &b.finish());
        layout.unwrap().may_merge_triangles
    };
    assert!(may_merge(|_, _| {}));
    assert!(!may_merge(|b, value| store(b, value, value)));
    assert!(!may_merge(|b, value| {
        b.op(Op::DdxFine, Type::I32, &[value]);
    }));
}

#[test]
fn a_minimum_orders_zeros_only_where_their_sign_counts() {
    let minimum = |strictness| {
        shape(|b, id| {
            b.strictness = strictness;
            let least = build!(b, (fmin id (local_id 0)));
            store(b, id, least);
        })
    };
    assert_eq!(minimum(Strictness::empty()), "csel store");
    assert_eq!(minimum(Strictness::SPECIALS), "csel csel csel store");
}

/// The limits of the range checks in a compute shader.
fn limits(body: impl FnOnce(&mut Builder, Value)) -> Vec<Operand> {
    let compiled = compile_with(interface(Stage::Compute), false, |b| {
        let id = b.global_id(0);
        body(b, id);
    });
    let checks = instructions(&compiled.unwrap(), Opcode::IntSelect);
    checks.iter().map(|check| check.sources[1]).collect()
}

#[test]
fn push_constants_are_checked_from_their_own_start() {
    let limits = limits(|b, id| {
        let pushed = b.load(Type::I32, Access::new(Space::Push, 4), 0, id);
        store(b, id, pushed);
    });
    // The limit is their four words, and counts none of the arguments before them.
    assert_eq!(limits[0], Operand::immediate(4));
}

#[test]
fn a_constant_table_is_checked_from_its_own_start() {
    let limits = limits(|b, id| {
        let [first, second] = [64, 12].map(|bytes| {
            let table = b.env_mut().arrays.push(Array {
                data: (0..bytes as u8).collect(),
                ..Array::new(Space::Constant, bytes)
            });
            let access = Access::new(Space::Constant, 4);
            b.load(Type::I32, access, table.index() as u32, id)
        });
        store(b, first, second);
    });
    // Were the tables checked as one, a negative index into the second would reach the first.
    let [first, second] = [16, 3].map(Operand::immediate);
    assert!(limits.contains(&second));
    assert!(
        limits
            .iter()
            .all(|&limit| limit == first || limit == second)
    );
}

#[test]
fn a_float_scan_starts_at_positive_zero() {
    let code = shape(|b, id| {
        let sum = b.exclusive_scan(Op::FAdd, id);
        store(b, id, sum);
    });
    assert_eq!(code, "simd fadd store");
}

#[test]
fn a_subgroup_minimum_flushes_denormals_if_asked_to() {
    let selects = |denormals| {
        let code = shape(|b, id| {
            b.env_mut().float_controls[Type::I32].denormals = denormals;
            let least = b.reduce(Op::FMin, 32, id);
            store(b, id, least);
        });
        code.matches("csel").count()
    };
    // One select replaces NaN, and the other a denormal.
    assert_eq!([Denormals::Any, Denormals::Flush].map(selects), [1, 2]);
}

#[test]
fn a_load_is_waited_for_before_the_active_lanes_change() {
    let compiled = compile(|b, id| {
        let offset = b.shl(id, 2);
        let loaded = b.load(Type::I32, Access::new(Space::Buffer, 4), 0, offset);
        begin_if_below(b, id, 9);
        b.store(Access::new(Space::Buffer, 4), 0, 0, id);
        b.end_if();
        store(b, loaded, id);
    });
    let listing = compiled.unwrap().listing();
    let place = |mnemonic| listing.find(mnemonic).unwrap();
    assert!(place(" load ") < place(" wait ") && place(" wait ") < place(" if "));
}

#[test]
fn a_misaligned_attribute_is_refused() {
    let mut interface = interface(Stage::Vertex);
    interface.ports.inputs = vec![group(0, None)];
    interface.ports.outputs = vec![group(0, None)];
    let vertex = compile_with(interface, false, |b| {
        let value = b.input(port(0));
        b.output(port(0), value);
    });
    let vertex = vertex.unwrap();
    let refusal = |layout, stride| {
        let attribute = VertexAttribute {
            location: 0,
            format: Format::new(layout, Encoding::Uint),
            stride,
            per_instance: false,
        };
        feature(vertex.vertex_prolog(&[attribute]))
    };
    assert_eq!(refusal(Layout::R16G16, 6), None);
    for layout in [Layout::R32, Layout::A2B10G10R10] {
        assert_eq!(refusal(layout, 6), Some(Unsupported::Misaligned));
    }
}

/// Loads or stores the first texel of the image in slot 0.
fn access_texel(b: &mut Builder, data: Option<Value>) -> Value {
    let image = ImageAccess {
        dim: Dim::D2,
        flags: ImageFlags::empty(),
        access: AccessFlags::COHERENT,
        component: 0,
        atomic: None,
    };
    let zero = b.u32(0);
    let args = ImageArgs {
        image: zero,
        data,
        coordinates: [zero; 2].into_iter().collect(),
        ..ImageArgs::default()
    };
    match data {
        Some(_) => b.image(Op::ImageStore, Type::VOID, image, args),
        None => b.image(Op::ImageLoad, Type::I32.tuple(4), image, args),
    }
}

#[test]
fn the_next_sample_sees_an_image_write() {
    let fences = |per_sample| {
        let mut interface =
            interface(Stage::Fragment).with_binding(BindingKind::StorageImage, true);
        interface.ports.per_sample = per_sample;
        let compiled = compile_with(interface, false, |b| {
            let texel = access_texel(b, None);
            access_texel(b, Some(texel));
        });
        instructions(&compiled.unwrap(), Opcode::ImageBarrier3).len()
    };
    assert_eq!([false, true].map(fences), [0, 1]);
}

#[test]
fn a_barrier_orders_an_image_that_is_only_read() {
    let interface = interface(Stage::Compute).with_binding(BindingKind::StorageImage, false);
    let compiled = compile_with(interface, false, |b| {
        b.barrier(barrier(Scope::Workgroup, Ordering::GLOBAL));
        let texel = access_texel(b, None);
        b.store(Access::new(Space::Buffer, 4), 1, 0, texel);
    });
    assert_eq!(
        instructions(&compiled.unwrap(), Opcode::ImageBarrier3).len(),
        1
    );
}

#[test]
fn side_effects_delay_the_depth_test_by_way_of_the_addend() {
    let adds_to_depth = |early_fragment_tests| {
        let mut interface = interface(Stage::Fragment);
        interface.ports.early_fragment_tests = early_fragment_tests;
        let compiled = compile_with(interface, false, |b| {
            let one = b.u32(1);
            store(b, one, one);
        });
        let compiled = compiled.unwrap();
        let addend = Operand::uniform(compiled.launch.arguments.depth_addend / 2, Size::Word);
        let sums = instructions(&compiled, Opcode::Fadd);
        sums.iter().any(|sum| sum.used_sources().contains(&addend))
    };
    assert_eq!([false, true].map(adds_to_depth), [true, false]);
}
