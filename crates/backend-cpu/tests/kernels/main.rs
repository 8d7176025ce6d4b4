//! Runs small kernels, built as IR, against results computed here.

#![cfg(target_arch = "x86_64")]

mod arithmetic;
mod atomics;
mod dispatching;
mod float_modes;
mod hostile;
mod images;
mod patterns;

use backend_cpu::{Dispatch, Error, Kernel, LANES, Options};
use ir_core::{
    Access, Array, Barrier, BindingKind, Builder, DebugInfo, Environment, Interface, Ordering,
    Scope, Shader, Space, Type, Value,
};

const BARRIER: Barrier = Barrier {
    execution: Scope::Workgroup,
    memory: Scope::Workgroup,
    ordering: Ordering::all(),
};

/// A shader with an input buffer, an output buffer and four push constants.
fn shader(invocations: u32, build: impl FnOnce(&mut Builder)) -> Shader {
    let size = [invocations, 1, 1];
    let mut b = Builder::new(Environment::new(size, LANES as u32));
    build(&mut b);
    let mut interface = Interface::compute("main", size)
        .with_binding(BindingKind::StorageBuffer, false)
        .with_binding(BindingKind::StorageBuffer, true);
    interface.push_constant_bytes = 16;

    let (function, debug) = (b.finish(), DebugInfo::default());
    Shader {
        interface,
        function,
        debug,
    }
}

fn try_kernel(invocations: u32, build: impl FnOnce(&mut Builder)) -> Result<Kernel, Error> {
    let options = Options {
        validate: true,
        ..Options::default()
    };
    backend_cpu::compile_ir(shader(invocations, build), &options)
}

fn kernel(invocations: u32, build: impl FnOnce(&mut Builder)) -> Kernel {
    try_kernel(invocations, build).unwrap()
}

fn words(space: Space) -> Access {
    Access::new(space, 4)
}

fn array(b: &mut Builder, space: Space, bytes: u32) -> u32 {
    b.env_mut().arrays.push(Array::new(space, bytes)).index() as u32
}

fn input(b: &mut Builder, index: Value) -> Value {
    let offset = b.shl(index, 2);
    b.load(Type::I32, words(Space::Buffer), 0, offset)
}

fn output(b: &mut Builder, index: Value, word: Value) {
    let offset = b.shl(index, 2);
    b.store(words(Space::Buffer), 1, offset, word);
}

fn push_constant(b: &mut Builder, index: u32) -> Value {
    b.load(Type::I32, words(Space::Push), 0, 4 * index)
}

fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

fn bound<'a>(groups: u32, push: &'a [u8], input: &'a [u8], output: &'a mut [u8]) -> Dispatch<'a> {
    let mut dispatch = Dispatch::new([groups, 1, 1])
        .bind(0, 0, input)
        .bind(0, 1, output);
    dispatch.push_constants = push;
    dispatch
}

/// Gives the output, which starts as `count` zeros.
fn run(kernel: &Kernel, groups: u32, push: &[u32], input: &[u32], count: usize) -> Vec<u32> {
    let mut output = vec![0; 4 * count];
    kernel
        .dispatch(&mut bound(
            groups,
            &to_bytes(push),
            &to_bytes(input),
            &mut output,
        ))
        .unwrap();
    to_words(&output)
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
