//! The pipeline.

use ir_core::{Function, Pipeline, Shader, Space, Stage, Trace};
use rayon::prelude::*;

use crate::arguments::ArgumentLayout;
use crate::error::{Error, Limit};
use crate::finish::{Finished, finish};
use crate::graphics::{FragmentLayout, VertexLayout};
use crate::isa::LANES;
use crate::limits::{MAX_INVOCATIONS, MAX_THREADGROUP_BYTES, THREADGROUP_STEP};
use crate::output::{Compiled, Launch, Statistics};
use crate::select::StageLayout;
use crate::{Options, cube_gradients, select, tuning, uniforms};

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
    pipeline.check("spirv-in", &shader.function)?;
    compile_shader(shader, options, pipeline)
}

/// The passes on the shared IR.
fn optimize(
    function: &mut Function,
    stage: Stage,
    options: &Options,
    pipeline: &mut Pipeline,
) -> Result<(), Error> {
    let threads = function.env.invocations();
    Limit::check("invocations in a workgroup", threads, MAX_INVOCATIONS)?;
    if cube_gradients::are_present(function) {
        pipeline.try_run("cube-gradients", function, cube_gradients::lower)?;
    }
    let tuning = tuning::tuning(stage, !options.unchecked);
    Ok(ir_core::optimize(function, &tuning, pipeline)?)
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
    optimize(&mut function, interface.stage, options, pipeline)?;
    let shared_bytes = function.env.space_bytes(Space::Shared);
    Limit::check(
        "bytes of shared memory",
        shared_bytes,
        MAX_THREADGROUP_BYTES,
    )?;

    let vertex = (interface.stage == Stage::Vertex)
        .then(|| VertexLayout::new(&interface.ports))
        .transpose()?;
    let fragment = (interface.stage == Stage::Fragment)
        .then(|| FragmentLayout::new(&interface.ports, &function))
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
    let mut selected = pipeline.time("select", || {
        select::select(&function, &debug, arguments, stage, !options.unchecked)
    })?;
    pipeline.dump(&selected.function);

    // A prolog or an epilog reads the block's address and the draw's parameters.
    if interface.stage != Stage::Compute {
        selected.argument_halves = selected.argument_halves.max(arguments.push_constants / 2);
    }
    let uniforms = pipeline.time("uniforms", || uniforms::hand_out(&mut selected));
    pipeline.dump(&selected.function);

    let main = finish(
        &mut selected.function,
        Some((interface.stage, &function.env)),
        &debug,
        options,
        pipeline,
    )?;
    let soft_faults = (uniforms.preamble.as_ref()).is_some_and(|preamble| preamble.speculates);
    let preamble = uniforms.preamble.map(|mut preamble| {
        let untraced = &mut Pipeline::new(options.validate);
        pipeline.time("preamble", || {
            finish(&mut preamble.function, None, &debug, options, untraced)
        })
    });
    let preamble = preamble.transpose()?;

    let statistics = Statistics {
        uniforms: uniforms.first_literal + uniforms.literals.len() as u32,
        lds_bytes: shared_bytes,
        ..main.statistics(preamble.as_ref())
    };
    let launch = Launch {
        interface,
        arguments,
        argument_halves: uniforms.argument_halves,
        first_literal: uniforms.first_literal,
        literals: uniforms.literals,
        constants: function.env.constant_data(),
        main: main.resources(),
        preamble: preamble.as_ref().map(Finished::preamble_resources),
        threadgroup_bytes: shared_bytes.next_multiple_of(THREADGROUP_STEP),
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
