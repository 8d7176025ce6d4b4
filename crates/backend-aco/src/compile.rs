//! The pipeline, from SPIR-V to a code object.

use ir_core::{Pipeline, Shader, Space, Trace};
use rayon::prelude::*;
use regalloc::Allocation;

use crate::arguments::ArgumentLayout;
use crate::error::Error;
use crate::finish::{self, Argument, ArgumentKind, Kernel};
use crate::float_modes::FloatModes;
use crate::graphics::{GraphicsLaunch, Plan};
use crate::isa::{Isa, Workgroup};
use crate::limits::{ARGUMENT_BYTES, INVOCATIONS, SCRATCH_BYTES, SHARED_BYTES};
use crate::lower::{Frame, lower, switch_float_modes};
use crate::machine::{self, SGPR, VGPR};
use crate::options::Options;
use crate::output::{Compiled, Launch, Statistics};
use crate::registers::Registers;
use crate::select::{self, Selection};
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
    pipeline
        .check("spirv-in", &shader.function)
        .map_err(Error::internal)?;
    run(shader, options, &mut pipeline)
}

/// Compiles a shader that is already IR. Its subgroup size must be that of `options`.
pub fn compile_shader(shader: Shader, options: &Options) -> Result<Compiled, Error> {
    run(shader, options, &mut Pipeline::new(options.validate))
}

fn run(shader: Shader, options: &Options, pipeline: &mut Pipeline) -> Result<Compiled, Error> {
    let Shader {
        interface,
        mut function,
        debug,
    } = shader;
    let (isa, target) = (options.isa(), options.target);
    if !target.supports(isa.wave) || function.env.subgroup_size != isa.wave.lanes() {
        return Err(Error::Wave {
            target,
            wave: isa.wave,
        });
    }
    let float_modes = FloatModes::new(&function.env.float_controls);
    let arguments = ArgumentLayout::new(target, &interface);
    INVOCATIONS.check(function.env.invocations(), target)?;
    ARGUMENT_BYTES.check(arguments.bytes, target)?;

    let tuning = tuning(isa, options.unchecked, interface.stage);
    ir_core::optimize(&mut function, &tuning, pipeline).map_err(Error::internal)?;
    let env = &function.env;
    let lds_bytes = SHARED_BYTES.check(env.space_bytes(Space::Shared), target)?;
    let private_bytes = SCRATCH_BYTES.check(env.space_bytes(Space::Private), target)?;
    let mut graphics = Plan::new(
        options,
        &function,
        &interface,
        &arguments,
        float_modes.usual,
    )?;
    let workgroup = match graphics {
        Some(_) => Workgroup::default(),
        None => workgroup(isa, env.invocations(), lds_bytes),
    };

    let settings = select::Settings {
        isa,
        arguments: &arguments,
        unchecked: options.unchecked,
        graphics: graphics.as_ref(),
    };
    let Selection {
        function: mut code,
        needs,
    } = pipeline.time("select", || select::select(&function, settings))?;
    pipeline.dump(&code);
    let registers = Registers {
        isa,
        workgroup,
        needs,
        force_spill: options.force_spill,
    };
    let allocation = allocate(&mut code, registers, pipeline)?;
    let frame = Frame::new(isa, &needs, &allocation, private_bytes, lds_bytes > 0);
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
        constant_data: &env.constant_data(),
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
        workgroup_size: env.workgroup_size,
        arguments: vec![Argument {
            name: "arguments".into(),
            offset: 0,
            size: arguments.bytes,
            kind: ArgumentKind::ByValue,
        }],
        kernarg_bytes: arguments.bytes,
        scratch_bytes: frame.scratch_bytes,
        start: frame.start,
        local_id_dimensions: needs.local_id_axes.into(),
        float_mode: float_modes.usual,
        spilled_sgprs: allocation.usage(SGPR).slots,
        spilled_vgprs: allocation.usage(VGPR).slots,
    };
    let code_object = pipeline.time("code-object", || match graphics {
        Some(_) => finish::graphics_object(&finished, &kernel.name),
        None => finish::code_object(&finished, &kernel),
    });
    let statistics = statistics(&finished, &kernel);
    let launch = Launch {
        target,
        wave: isa.wave,
        kernel: kernel.name,
        workgroup_size: kernel.workgroup_size,
        arguments,
        graphics: graphics.map(|plan| GraphicsLaunch {
            vgprs: statistics.used_vgprs,
            sgprs: statistics.used_sgprs,
            ..plan.launch
        }),
    };
    Ok(Compiled {
        code_object,
        interface,
        launch,
        statistics,
        source: Some((finished, debug)),
    })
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
fn workgroup(isa: Isa, invocations: u32, lds_bytes: u32) -> Workgroup {
    let [single, double] = [false, true].map(|wgp_mode| Workgroup {
        invocations,
        lds_bytes,
        wgp_mode,
    });
    let occupancy = |workgroup| isa.occupancy(isa.max_waves(), workgroup);
    let registers = |workgroup| isa.vgprs_for_waves(isa.min_waves(workgroup));
    if occupancy(double) > occupancy(single) || registers(double) > registers(single) {
        double
    } else {
        single
    }
}

fn statistics(code: &finish::Code, kernel: &Kernel) -> Statistics {
    let finish::Statistics {
        instructions,
        code_bytes,
        vgprs,
        sgprs,
        used_vgprs,
        used_sgprs,
        waves,
    } = code.statistics;
    Statistics {
        instructions,
        code_bytes,
        vgprs,
        sgprs,
        used_vgprs,
        used_sgprs,
        spills: kernel.spilled_sgprs + kernel.spilled_vgprs,
        scratch_bytes: kernel.scratch_bytes,
        lds_bytes: code.workgroup.lds_bytes,
        waves,
        wave_size: code.isa.wave.lanes(),
    }
}
