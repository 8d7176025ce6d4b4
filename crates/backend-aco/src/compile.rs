//! The pipeline, from SPIR-V to a code object.

use ir_core::{Environment, Pipeline, Shader, Space, Stage, Trace};
use rayon::prelude::*;
use regalloc::Allocation;

use crate::arguments::ArgumentLayout;
use crate::error::Error;
use crate::finish::{self, Kernel};
use crate::float_modes::FloatModes;
use crate::graphics::Plan;
use crate::isa::{Isa, Workgroup};
use crate::limits::{
    ARGUMENT_BYTES, INVOCATIONS, NEAR_ARGUMENT_BYTES, SCRATCH_BYTES, SHARED_BYTES,
};
use crate::lower::{Frame, lower, switch_float_modes};
use crate::machine::{self, SGPR, VGPR};
use crate::options::Options;
use crate::output::Compiled;
use crate::registers::Registers;
use crate::select;
use crate::tuning::tuning;

/// Compiles one shader.
pub fn compile(spirv: &[u8], options: &Options) -> Result<Compiled, Error> {
    compile_traced(spirv, options, None)
}

/// Compiles shaders on rayon's threads. The results are in the order of the input.
pub fn compile_batch(
    shaders: &[impl AsRef<[u8]> + Sync],
    options: &Options,
) -> Vec<Result<Compiled, Error>> {
    shaders
        .par_iter()
        .with_max_len(1)
        .map(|spirv| compile(spirv.as_ref(), options))
        .collect()
}

/// Compiles one shader, and records the time and the output of each pass.
pub fn compile_traced(
    spirv: &[u8],
    options: &Options,
    trace: Option<&mut Trace>,
) -> Result<Compiled, Error> {
    let mut pipeline = Pipeline {
        validate: options.validate,
        trace,
    };
    let reader = spirv_in::Options {
        subgroup_size: options.wave.lanes(),
        ..options.spirv.clone()
    };
    let shader = pipeline.time("spirv-in", || spirv_in::translate(spirv, &reader))?;
    pipeline.check("spirv-in", &shader.function)?;
    run(shader, options, &mut pipeline)
}

/// Compiles a shader that is already IR. Its subgroup size must be that of `options`.
pub fn compile_shader(shader: Shader, options: &Options) -> Result<Compiled, Error> {
    run(shader, options, &mut Pipeline::new(options.validate))
}

fn run(mut shader: Shader, options: &Options, pipeline: &mut Pipeline) -> Result<Compiled, Error> {
    let (isa, target) = (options.isa(), options.target);
    let (interface, function) = (&shader.interface, &mut shader.function);
    if !target.supports(isa.wave) || function.env.subgroup_size != isa.wave.lanes() {
        return Err(Error::Wave {
            target,
            wave: isa.wave,
        });
    }
    let arguments = ArgumentLayout::new(target, interface);
    INVOCATIONS.check(function.env.invocations(), target)?;
    NEAR_ARGUMENT_BYTES.check(arguments.samplers.offset, target)?;
    ARGUMENT_BYTES.check(arguments.bytes, target)?;

    let tuning = tuning(isa, options.unchecked, interface.stage);
    ir_core::optimize(function, &tuning, pipeline)?;
    let float_modes = FloatModes::new(&function.env.float_controls);
    let mut graphics = Plan::new(options, function, interface, &arguments, float_modes.usual)?;
    let settings = select::Settings {
        isa,
        arguments: &arguments,
        unchecked: options.unchecked,
        graphics: graphics.as_ref(),
    };
    let workgroup = workgroup(isa, &function.env, interface.stage)?;
    let private_bytes = SCRATCH_BYTES.check(function.env.space_bytes(Space::Private), target)?;
    let (mut code, needs) = pipeline.time("select", || select::select(function, settings))?;
    pipeline.dump(&code);

    let registers = Registers {
        isa,
        workgroup,
        needs,
        force_spill: options.force_spill,
    };
    let allocation = allocate(&mut code, registers, pipeline)?;
    let frame = Frame::new(
        isa,
        &needs,
        &allocation,
        private_bytes,
        workgroup.lds_bytes > 0,
    );
    SCRATCH_BYTES.check(frame.scratch_bytes, target)?;
    if let Some(plan) = &mut graphics {
        plan.add_scratch(frame.scratch_bytes);
    }
    let insts = pipeline.time("lower-machine", || {
        let insts = lower(&code, &allocation, &frame, graphics.as_ref());
        switch_float_modes(insts, &float_modes)
    });
    pipeline.dump(&finish::listing(isa, &insts));

    let settings = finish::Settings {
        constant_data: &function.env.constant_data(),
        workgroup,
        min_vgprs: needs.start_vgprs(isa),
        min_sgprs: frame.start.sgprs(isa).max(needs.stage_sgprs),
        validate: options.validate,
        ..finish::Settings::default()
    };
    let finished = finish::finish(isa, insts, &settings, pipeline)?;
    pipeline.inspect_code(|| crate::inspect::code_lines(&finished));
    let kernel = Kernel {
        name: interface.entry.clone(),
        workgroup_size: function.env.workgroup_size,
        arguments: vec![arguments.as_kernel_argument()],
        kernarg_bytes: arguments.bytes,
        scratch_bytes: frame.scratch_bytes,
        start: frame.start,
        local_id_dimensions: needs.local_id_axes.into(),
        float_mode: float_modes.usual,
        spilled_sgprs: allocation.usage(SGPR).slots,
        spilled_vgprs: allocation.usage(VGPR).slots,
    };
    let graphics = graphics.map(|plan| plan.launch);
    Ok(pipeline.time("code-object", || {
        Compiled::new(shader, finished, kernel, arguments, graphics)
    }))
}

/// Tidies and schedules selected code, and gives it registers.
fn allocate(
    code: &mut machine::Function,
    registers: Registers,
    pipeline: &mut Pipeline,
) -> Result<Allocation, Error> {
    pipeline.time("machine-value-numbering", || code.number_values());
    pipeline.time("machine-dead-code", || code.remove_dead_code());
    pipeline.dump(code);
    let live = pipeline.time("schedule", || {
        code.schedule(|file, pressure| registers.room(file, pressure))
    });
    pipeline.dump(code);
    code.inspect(&live, pipeline);
    let allocation = pipeline.time("allocate", || {
        regalloc::allocate_with(code, &live, &registers)
    });
    let allocation = allocation.map_err(Error::internal)?;
    if pipeline.validate {
        regalloc::check(code, &registers, &allocation).map_err(Error::internal)?;
    }
    Ok(allocation)
}

/// A workgroup stays on one compute unit, where barriers need no cache operations, unless spreading
/// over two lets more waves run or gives each more registers.
fn workgroup(isa: Isa, env: &Environment, stage: Stage) -> Result<Workgroup, Error> {
    if stage != Stage::Compute {
        return Ok(Workgroup::default());
    }
    let lds_bytes = SHARED_BYTES.check(env.space_bytes(Space::Shared), isa.target)?;
    let [single, double] = [false, true].map(|wgp_mode| Workgroup {
        invocations: env.invocations(),
        lds_bytes,
        wgp_mode,
    });
    let occupancy = |workgroup| isa.occupancy(isa.max_waves(), workgroup);
    let registers = |workgroup| isa.vgprs_for_waves(isa.min_waves(workgroup));
    let gains = occupancy(double) > occupancy(single) || registers(double) > registers(single);
    Ok(if gains { double } else { single })
}
