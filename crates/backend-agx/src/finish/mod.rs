//! From selected instructions to bytes. After register allocation, each pass works on [`Line`]s.

pub(crate) mod assemble;
mod breaks;
mod else_elision;
mod exec_stack;
pub(crate) mod expand;
mod inspect;
mod line;
pub(crate) mod waits;

use ir_core::{DebugInfo, Environment, Pipeline, Stage};

pub(crate) use self::line::Line;
use self::line::{Label, Role, Text};
use crate::isa::{LANES, REGISTER_HALVES};
use crate::limits::{PREAMBLE_REGISTER_STEP, REGISTER_STEP, resident_threads};
use crate::machine::{Function, REGISTERS};
use crate::output::{Program, Resources, Statistics};
use crate::registers::Registers;
use crate::stack::Stack;
use crate::{Error, Options};

/// One program, and what it takes to run.
pub(crate) struct Finished {
    pub(crate) program: Program,
    instructions: u32,
    registers: u32,
    spills: u32,
    stack: Stack,
}

impl Finished {
    /// The figures that the code alone gives.
    pub(crate) fn statistics(&self, preamble: Option<&Self>) -> Statistics {
        Statistics {
            instructions: self.instructions,
            code_bytes: self.program.code.len() as u32,
            preamble_instructions: preamble.map_or(0, |preamble| preamble.instructions),
            preamble_bytes: preamble.map_or(0, |preamble| preamble.program.code.len() as u32),
            gprs: self.registers,
            spills: self.spills,
            scratch_bytes: self.stack.bytes,
            waves: resident_threads(self.registers) / LANES as u32,
            wave_size: LANES as u32,
            ..Statistics::default()
        }
    }

    pub(crate) fn resources(&self) -> Resources {
        Resources {
            registers: self.registers.max(1).next_multiple_of(REGISTER_STEP),
            stack_words: self.stack.words(),
        }
    }

    /// A preamble gets a stack only if it declares every register.
    pub(crate) fn preamble_resources(&self) -> Resources {
        let Resources {
            registers,
            stack_words,
        } = self.resources();
        let registers = match stack_words {
            0 => registers.next_multiple_of(PREAMBLE_REGISTER_STEP),
            _ => REGISTER_HALVES as u32,
        };
        Resources {
            registers,
            stack_words,
        }
    }
}

/// Takes selected code to bytes. `main` is absent for a preamble, which is one thread with no arrays.
pub(crate) fn finish(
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
