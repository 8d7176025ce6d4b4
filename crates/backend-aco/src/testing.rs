//! Builds and compiles small shaders for tests.

use ir_core::{
    Access, BindingKind, Builder, DebugInfo, Environment, Function, Hint, Interface, Shader, Space,
    Stage, Type, Value,
};

use crate::isa::{Inst, Isa, Op, Wave};
use crate::{ArgumentLayout, Compiled, Error, Options, Target, machine, select};

const WORKGROUP: [u32; 3] = [128, 1, 1];

/// One buffer, and 64 bytes of push constants.
pub(crate) fn interface() -> Interface {
    Interface {
        push_constant_bytes: 64,
        ..Interface::compute("main", WORKGROUP).with_binding(BindingKind::StorageBuffer, true)
    }
}

fn function(wave: Wave, build: impl FnOnce(&mut Builder)) -> Function {
    let mut b = Builder::new(Environment::new(WORKGROUP, wave.lanes()));
    build(&mut b);
    b.finish()
}

pub(crate) fn try_compile(
    target: Target,
    build: impl FnOnce(&mut Builder),
) -> Result<Compiled, Error> {
    compile_stage(Stage::Compute, Options::new(target), build)
}

pub(crate) fn compile_stage(
    stage: Stage,
    options: Options,
    build: impl FnOnce(&mut Builder),
) -> Result<Compiled, Error> {
    let interface = Interface {
        stage,
        ..interface()
    };
    compile_with(interface, options, build)
}

pub(crate) fn compile_with(
    interface: Interface,
    options: Options,
    build: impl FnOnce(&mut Builder),
) -> Result<Compiled, Error> {
    let shader = Shader {
        interface,
        function: function(options.wave, build),
        debug: DebugInfo::default(),
    };
    crate::compile_shader(
        shader,
        &Options {
            validate: true,
            ..options
        },
    )
}

/// The finished instructions with one opcode.
pub(crate) fn instructions(compiled: &Compiled, op: Op) -> Vec<Inst> {
    let all = compiled.code().unwrap().lines().map(|line| *line.inst);
    all.filter(|inst| inst.op == op).collect()
}

/// The opcodes of the finished code, with both halves of a dual-issue pair.
pub(crate) fn opcodes(target: Target, build: impl FnOnce(&mut Builder)) -> Vec<Op> {
    let compiled = try_compile(target, build).unwrap();
    let lines = compiled.code().unwrap().lines();
    lines
        .flat_map(|line| {
            line.inst
                .halves()
                .map_or(vec![line.inst.op], |halves| halves.map(|it| it.op).to_vec())
        })
        .collect()
}

/// What selection makes of code that has not been optimised.
pub(crate) fn selected(target: Target, build: impl FnOnce(&mut Builder)) -> machine::Function {
    let arguments = ArgumentLayout::new(target, &interface());
    let settings = select::Settings {
        isa: Isa::new(target, target.default_wave()),
        arguments: &arguments,
        unchecked: false,
        graphics: None,
    };
    select::select(&function(target.default_wave(), build), settings)
        .unwrap()
        .0
}

fn element(b: &mut Builder, index: u32) -> (Access, Value) {
    let id = b.local_id(0);
    (
        Access::new(Space::Buffer, 4).advanced(index * 64),
        b.shl(id, 10),
    )
}

/// A divergent value of which nothing is known.
pub(crate) fn varying(b: &mut Builder, index: u32) -> Value {
    let (access, offset) = element(b, index);
    b.load(Type::I32, access, 0, offset)
}

/// A uniform value of which nothing is known.
pub(crate) fn uniform(b: &mut Builder, index: u32) -> Value {
    b.load(Type::I32, Access::new(Space::Push, 4), 0, 4 * index)
}

pub(crate) fn output(b: &mut Builder, index: u32, value: Value) {
    let (access, offset) = element(b, 8 + index);
    b.store(access, 0, offset, value);
}

/// An `if` that stays one.
pub(crate) fn when(b: &mut Builder, condition: Value, then: impl FnOnce(&mut Builder)) {
    b.begin_if(condition, Hint::Keep);
    then(b);
    b.end_if();
}
