//! The pipeline.

use ir_core::float::{Denormals, Rounding};
use ir_core::{
    DebugInfo, Environment, Inst, Op, Pipeline, Shader, SourceLoc, Space, Stage, Trace, Traits,
    Type,
};
use rayon::prelude::*;

use crate::arguments::ArgumentLayout;
use crate::error::{Error, Limit, Unsupported};
use crate::finish::{
    Line, Text, assemble, breaks, else_elision, exec_stack, expand, inspect, waits,
};
use crate::graphics::{FragmentLayout, VertexLayout};
use crate::isa::{LANES, UNIFORM_HALVES};
use crate::limits::{MAX_INVOCATIONS, MAX_THREADGROUP_BYTES, resident_threads};
use crate::machine::{Function, REGISTERS};
use crate::output::{Compiled, Launch, Program, Resources, Statistics};
use crate::registers::Registers;
use crate::select::StageLayout;
use crate::stack::Stack;
use crate::uniforms::{Literals, weight};
use crate::{Options, cube_gradients, preamble, select, tuning};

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
    if cube_gradients::are_present(&function) {
        pipeline
            .run("cube-gradients", &mut function, cube_gradients::lower)
            .map_err(Error::internal)?;
    }
    ir_core::optimize(
        &mut function,
        &tuning::tuning(interface.stage, !options.unchecked),
        pipeline,
    )
    .map_err(Error::internal)?;
    let shared_bytes = function.env.space_bytes(Space::Shared);
    Limit::check(
        "bytes of shared memory",
        shared_bytes,
        MAX_THREADGROUP_BYTES,
    )?;

    let has_side_effects = || {
        function
            .values()
            .iter()
            .any(|&value| has_side_effect(&function[value]))
    };
    let vertex = (interface.stage == Stage::Vertex)
        .then(|| VertexLayout::new(&interface.ports))
        .transpose()?;
    let fragment = (interface.stage == Stage::Fragment)
        .then(|| FragmentLayout::new(&interface.ports, has_side_effects()))
        .transpose()?;
    let stage = StageLayout {
        vertex: vertex.as_ref(),
        fragment: fragment.as_ref(),
        per_sample: interface.ports.per_sample,
    };
    let arguments = ArgumentLayout::new(
        &interface,
        stage.vertex.map_or(0, |vertex| vertex.attributes.len()),
        stage.fragment.map_or(0, |fragment| fragment.colors.len()),
    );
    let selected = pipeline.time("select", || {
        check_float_modes(&function)?;
        let mut selected = select::select(&function, arguments, stage, !options.unchecked)?;
        selected.function.remove_dead_code();
        Ok(selected)
    });
    let mut selected =
        selected.map_err(|(feature, loc)| Error::unsupported(feature, loc, &debug))?;
    pipeline.dump(&selected.function);

    // A prolog or an epilog reads the block's address and the draw's parameters.
    let for_parts = if interface.stage != Stage::Compute {
        arguments.push_constants / 2
    } else {
        0
    };
    let argument_halves = selected.argument_halves.next_multiple_of(2).max(for_parts);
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
        Some((interface.stage, &function.env)),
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
        texture_states: selected.states.textures,
        sampler_states: selected.states.samplers,
        vertex,
        fragment,
    };
    Ok(Compiled {
        main: main.program,
        preamble: preamble.map(|preamble| preamble.program),
        launch,
        statistics,
        files: debug.files,
    })
}

/// Whether an instruction changes memory that outlives the invocation.
fn has_side_effect(inst: &Inst) -> bool {
    let is_private = inst
        .access()
        .is_some_and(|access| access.space == Space::Private);
    matches!(
        inst.op,
        Op::Store | Op::Atomic | Op::ImageStore | Op::ImageAtomic
    ) && !is_private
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

/// Takes selected code to bytes. `main` is absent for a preamble, which is one thread with no arrays.
fn finish(
    function: &mut Function,
    main: Option<(Stage, &Environment)>,
    debug: &DebugInfo,
    options: &Options,
    pipeline: &mut Pipeline,
) -> Result<Finished, Error> {
    let (stage, env) = main.unzip();
    let registers = Registers::new(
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
        regalloc::allocate_with(function, &liveness, &registers)
    });
    let allocation = allocation.map_err(Error::internal)?;
    pipeline.dump(&allocation.display(function));
    if options.validate {
        regalloc::check(function, &registers, &allocation).map_err(Error::internal)?;
    }
    let usage = allocation.usage(REGISTERS);
    let stack = Stack::new(env, 2 * usage.slots)?;

    let mut lines = pipeline.time("expand", || {
        expand::expand(function, &allocation, &registers, stack, stage)
    });
    let runs_on = stage == Some(Stage::Fragment);
    pipeline.dump(&Text(&lines));
    for (name, pass) in [
        ("else-elision", else_elision::elide_elses as fn(&mut _)),
        ("breaks", breaks::fuse_breaks),
        ("exec-stack", exec_stack::lower_nesting),
    ] {
        pipeline.time(name, || pass(&mut lines));
        pipeline.dump(&Text(&lines));
    }
    lines.extend(runs_on.then(Line::hand_over));
    pipeline.time("waits", || waits::insert_waits(&mut lines));
    pipeline.dump(&Text(&lines));
    let (mut program, mut instructions) =
        pipeline.time("assemble", || assemble::assemble(&lines, debug))?;
    if !runs_on {
        assemble::stop(&mut program.code)?;
        instructions += 1;
    }
    pipeline.inspect_code(|| inspect::code_lines(&lines, &program.code));
    Ok(Finished {
        program,
        instructions,
        registers: usage.registers.max(registers.reserved),
        spills: usage.spills,
        stack,
    })
}
