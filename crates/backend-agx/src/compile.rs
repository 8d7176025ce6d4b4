//! The pipeline.

use ir_core::float::{Denormals, Rounding};
use ir_core::{DebugInfo, Environment, Pipeline, Shader, SourceLoc, Space, Trace, Traits, Type};
use rayon::prelude::*;

use crate::arguments::ArgumentLayout;
use crate::error::{Error, Limit, Unsupported};
use crate::finish::{Text, assemble, breaks, else_elision, exec_stack, expand, inspect, waits};
use crate::isa::{LANES, UNIFORM_HALVES};
use crate::limits::{MAX_INVOCATIONS, MAX_THREADGROUP_BYTES, resident_threads};
use crate::machine::{Function, REGISTERS};
use crate::output::{Compiled, Launch, Program, Resources, Statistics};
use crate::registers::Registers;
use crate::stack::Stack;
use crate::uniforms::{Literals, weight};
use crate::{Options, preamble, select, tuning};

/// The uniform halves that the preamble leaves for literals, if they need them.
const LITERAL_RESERVE: u32 = 96;

/// Compiles one entry point of a SPIR-V module.
pub fn compile(spirv: &[u8], options: &Options) -> Result<Compiled, Error> {
    compile_traced(spirv, options, None)
}

/// Compiles modules on rayon's threads. The results are in the order of the input.
pub fn compile_batch<S: AsRef<[u8]> + Sync>(
    modules: &[S],
    options: &Options,
) -> Vec<Result<Compiled, Error>> {
    let compile = |module: &S| compile(module.as_ref(), options);
    modules.par_iter().with_max_len(1).map(compile).collect()
}

/// As [`compile`], recording each pass in `trace`.
pub fn compile_traced(
    spirv: &[u8],
    options: &Options,
    trace: Option<&mut Trace>,
) -> Result<Compiled, Error> {
    let pipeline = &mut Pipeline {
        validate: options.validate,
        trace,
    };
    let front_end = spirv_in::Options {
        subgroup_size: LANES as u32,
        ..options.spirv.clone()
    };
    let shader = pipeline.time("spirv-in", || spirv_in::translate(spirv, &front_end))?;
    pipeline
        .check("spirv-in", &shader.function)
        .map_err(Error::internal)?;
    compile_shader(shader, options, pipeline)
}

pub(crate) fn compile_shader(
    shader: Shader,
    options: &Options,
    pipeline: &mut Pipeline,
) -> Result<Compiled, Error> {
    let Shader {
        interface,
        mut function,
        debug,
    } = shader;
    let threads = function.env.invocations();
    Limit::check("invocations in a workgroup", threads, MAX_INVOCATIONS)?;
    ir_core::optimize(&mut function, &tuning::tuning(!options.unchecked), pipeline)
        .map_err(Error::internal)?;
    let shared_bytes = function.env.space_bytes(Space::Shared);
    Limit::check(
        "bytes of shared memory",
        shared_bytes,
        MAX_THREADGROUP_BYTES,
    )?;

    let arguments = ArgumentLayout::new(&interface);
    let selected = pipeline.time("select", || {
        check_float_modes(&function)?;
        let mut selected = select::select(&function, arguments, !options.unchecked)?;
        selected.function.remove_dead_code();
        Ok(selected)
    });
    let mut selected =
        selected.map_err(|(feature, loc)| Error::unsupported(feature, loc, &debug))?;
    pipeline.dump(&selected.function);

    let argument_halves = selected.argument_halves.next_multiple_of(2);
    let (mut preamble, first_literal, literals) = pipeline.time("uniforms", || {
        let reserve = Literals::of(&selected.function, |_| 1)
            .halves()
            .min(LITERAL_RESERVE);
        let mut preamble = preamble::hoist(
            &mut selected,
            argument_halves,
            UNIFORM_HALVES as u32 - reserve,
        );
        let first = preamble
            .as_ref()
            .map_or(argument_halves, |preamble| preamble.end.next_multiple_of(2));
        let literals = Literals::of(&selected.function, |block| {
            weight(selected.loop_depths[block])
        });
        let users = [
            Some(&mut selected.function),
            preamble.as_mut().map(|preamble| &mut preamble.function),
        ];
        let literals = literals.place(first, users.into_iter().flatten());
        (preamble, first, literals)
    });
    pipeline.dump(&selected.function);

    let main = finish(
        &mut selected.function,
        Some(&function.env),
        &debug,
        options,
        pipeline,
    )?;
    let soft_faults = preamble
        .as_ref()
        .is_some_and(|preamble| preamble.speculates);
    let preamble = match &mut preamble {
        Some(preamble) => Some(pipeline.time("preamble", || {
            finish(
                &mut preamble.function,
                None,
                &debug,
                options,
                &mut Pipeline::new(options.validate),
            )
        })?),
        None => None,
    };

    let in_preamble = |figure: fn(&Finished) -> u32| preamble.as_ref().map_or(0, figure);
    let statistics = Statistics {
        instructions: main.instructions,
        code_bytes: main.program.code.len() as u32,
        preamble_instructions: in_preamble(|preamble| preamble.instructions),
        preamble_bytes: in_preamble(|preamble| preamble.program.code.len() as u32),
        gprs: main.registers,
        uniforms: first_literal + literals.len() as u32,
        spills: main.spills,
        scratch_bytes: main.stack.bytes,
        lds_bytes: shared_bytes,
        waves: resident_threads(main.registers) / LANES as u32,
        wave_size: LANES as u32,
    };
    let launch = Launch {
        interface,
        arguments,
        argument_halves,
        first_literal,
        literals,
        constants: function.env.constant_data(),
        main: main.resources(),
        preamble: preamble.as_ref().map(Finished::resources),
        threadgroup_bytes: shared_bytes.next_multiple_of(256),
        soft_faults,
    };
    Ok(Compiled {
        main: main.program,
        preamble: preamble.map(|preamble| preamble.program),
        launch,
        statistics,
        files: debug.files,
    })
}

/// The hardware has no float modes: it rounds to nearest, flushes f32 denormals and keeps f16's.
fn check_float_modes(function: &ir_core::Function) -> Result<(), (Unsupported, SourceLoc)> {
    let fault = |ty: Type| match (function.env.float_controls[ty], ty) {
        (mode, _) if mode.rounding == Rounding::TowardZero => Some("rounding toward zero"),
        (mode, Type::I16) if mode.denormals == Denormals::Flush => Some("flushing f16 denormals"),
        (mode, Type::I32) if mode.denormals == Denormals::Preserve => {
            Some("preserving f32 denormals")
        }
        _ => None,
    };
    for (ty, mode) in [Type::I16, Type::I32]
        .into_iter()
        .filter_map(|ty| Some((ty, fault(ty)?)))
    {
        let mut insts = function.values().iter().map(|&value| &function[value]);
        if let Some(inst) = insts.find(|inst| {
            inst.op.is(Traits::FLOAT) && (inst.ty == ty || function.ty(inst.args[0]) == ty)
        }) {
            return Err((Unsupported::FloatMode(mode), inst.loc));
        }
    }
    Ok(())
}

struct Finished {
    program: Program,
    instructions: u32,
    registers: u32,
    spills: u32,
    stack: Stack,
}

impl Finished {
    fn resources(&self) -> Resources {
        Resources {
            registers: self.registers.max(1).next_multiple_of(8),
            stack_words: self.stack.words(),
        }
    }
}

/// Takes selected code to bytes. A preamble has no `env`: it has no arrays, and is one thread.
fn finish(
    function: &mut Function,
    env: Option<&Environment>,
    debug: &DebugInfo,
    options: &Options,
    pipeline: &mut Pipeline,
) -> Result<Finished, Error> {
    let mut registers = Registers::new(
        function,
        env.map_or(1, Environment::invocations),
        options.force_spill,
    );
    let liveness = pipeline.time("schedule", || {
        function.schedule(|_, pressure| registers.allowance(pressure))
    });
    pipeline.dump(function);
    function.inspect(&liveness, pipeline);
    let allocation = pipeline.time("regalloc", || {
        regalloc::allocate_with(function, &liveness, &mut registers)
    });
    let allocation = allocation.map_err(Error::internal)?;
    pipeline.dump(&allocation.display(function));
    if options.validate {
        regalloc::check(function, &registers, &allocation).map_err(Error::internal)?;
    }
    let usage = allocation.usage(REGISTERS);
    let stack = Stack::new(env, 2 * usage.slots)?;

    let mut lines = pipeline.time("expand", || {
        expand::expand(function, &allocation, &registers, stack)
    });
    pipeline.dump(&Text(&lines));
    for (name, pass) in [
        ("else-elision", else_elision::elide_elses as fn(&mut _)),
        ("breaks", breaks::fuse_breaks),
        ("exec-stack", exec_stack::lower_nesting),
        ("waits", waits::insert_waits),
    ] {
        pipeline.time(name, || pass(&mut lines));
        pipeline.dump(&Text(&lines));
    }
    let (program, instructions) =
        pipeline.time("assemble", || assemble::assemble(&lines, debug))?;
    pipeline.inspect_code(|| inspect::code_lines(&lines, &program.code));
    Ok(Finished {
        program,
        instructions,
        registers: usage.registers.max(registers.reserved),
        spills: usage.spills,
        stack,
    })
}
