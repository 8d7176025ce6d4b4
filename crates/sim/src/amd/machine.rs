//! Runs the waves of one workgroup, in turns, until all have ended.

use std::time::Instant;

use backend_aco::isa::{Counter, Format, Wait};
use ir_core::dispatch::TimedOut;

use super::alu::{Rows, lanes};
use super::coherence::Progress;
use super::control::{self, Flow};
use super::error::{Error, ExecutionError, Fault};
use super::graphics::{self, Differences};
use super::hazards::Hazards;
use super::memory::Memory;
use super::program::{Action, Program, Step};
use super::wave::Wave;
use crate::device::{Report, StepLimit};

/// How many instructions a wave runs before the next one's turn, so that spinning ends.
const TURN: u64 = 10_000;

pub(super) struct Machine<'a> {
    pub program: &'a Program,
    pub memory: Memory<'a>,
    /// Where the entry point is in device memory.
    code_address: u64,
    step_limit: StepLimit,
    deadline: Option<Instant>,
    rows: Box<Rows>,
    waves_started: u32,
    pub report: Report,
    /// What a fragment shader interpolates.
    pub parameters: Vec<[Differences; 4]>,
}

/// A wave and how far it has got.
struct Runner<'a> {
    wave: Wave,
    hazards: Hazards<'a>,
    has_ended: bool,
    /// How far its stores had got, if it has signalled a barrier that is not complete yet.
    signalled: Option<Progress>,
    may_pass_barrier: bool,
    is_blocked: bool,
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        program: &'a Program,
        memory: Memory<'a>,
        code_address: u64,
        step_limit: StepLimit,
        deadline: Option<Instant>,
    ) -> Self {
        Self {
            program,
            memory,
            code_address,
            step_limit,
            deadline,
            rows: Box::default(),
            waves_started: 0,
            report: Report::default(),
            parameters: Vec::new(),
        }
    }

    /// Returns the waves as they ended.
    pub(super) fn run_workgroup(
        &mut self,
        workgroup: [u32; 3],
        waves: impl Iterator<Item = Wave>,
    ) -> Result<Vec<Wave>, Error> {
        self.memory.start_workgroup(self.waves_started + 1);
        let mut runners = Vec::new();
        for mut wave in waves {
            self.waves_started += 1;
            wave.id = self.waves_started;
            runners.push(Runner {
                wave,
                hazards: Hazards::default(),
                has_ended: false,
                signalled: None,
                may_pass_barrier: false,
                is_blocked: false,
            });
        }
        let executed_before = self.report.instructions;
        while runners.iter().any(|runner| !runner.has_ended) {
            for (index, runner) in runners.iter_mut().enumerate() {
                let turn = self.take_turn(runner).and_then(|()| {
                    Ok(self
                        .step_limit
                        .check(self.report.instructions - executed_before)?)
                });
                turn.map_err(|fault| self.locate(fault, &runner.wave, workgroup, index))?;
            }
            complete_barrier(&mut runners);
            if self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
            {
                return Err(TimedOut.into());
            }
        }
        self.report.stall_cycles += runners
            .iter()
            .map(|runner| runner.wave.counters.stall_cycles)
            .sum::<u64>();
        Ok(runners.into_iter().map(|runner| runner.wave).collect())
    }

    fn locate(&self, fault: Fault, wave: &Wave, workgroup: [u32; 3], index: usize) -> Error {
        Error::Execution(Box::new(ExecutionError {
            offset: wave.pc,
            instruction: self.program.describe(wave.pc),
            workgroup,
            wave: index as u32,
            fault,
        }))
    }

    fn take_turn(&mut self, runner: &mut Runner<'a>) -> Result<(), Fault> {
        let program = self.program;
        for _ in 0..TURN {
            if runner.has_ended
                || runner.is_blocked && !std::mem::take(&mut runner.may_pass_barrier)
            {
                break;
            }
            runner.is_blocked = false;
            let wave = &mut runner.wave;
            let step = program.step(wave.pc, wave.float_mode)?;
            if step.format == Format::InterpInRegister {
                wave.counters
                    .wait(Counter::Export, step.inst.mods.valu().opsel_hi.into());
            }
            wave.counters.check(step, wave.exec())?;
            runner.hazards.check(step, program)?;
            wave.counters.cycle += step.cycles;
            self.report.instructions += 1;
            let flow = self.execute(step, wave)?;
            runner.follow(flow)?;
            runner.wave.pc = runner.wave.pc.wrapping_add(step.bytes);
        }
        Ok(())
    }

    #[inline]
    fn execute(&mut self, step: &Step, wave: &mut Wave) -> Result<Flow, Fault> {
        match &step.action {
            Action::Scalar(op) => op.execute(wave),
            Action::Lanewise(op) => op.execute(wave, &mut self.rows),
            Action::CrossLane => {
                lanes::execute(&step.inst, wave)?;
                if step.queue.is_some() {
                    super::memory::issue_lds(step, wave, None);
                }
            }
            Action::ScalarLoad => self.memory.scalar_load(step, wave)?,
            Action::VectorMemory => self.memory.vector_access(step, wave)?,
            Action::Image => self.memory.image_access(step, wave)?,
            Action::Interpolate => graphics::interpolate(step, wave, &self.parameters)?,
            Action::Export => graphics::export(step, wave),
            Action::Invalidate(caches) => wave.knowledge.invalidate(*caches),
            Action::Wait(wait) => {
                for counter in Counter::ALL
                    .into_iter()
                    .filter(|&counter| wait[counter] != Wait::ANY)
                {
                    wave.counters.wait(counter, wait[counter].into());
                }
            }
            Action::Control => return control::execute(&step.inst, wave, self.code_address),
        }
        Ok(Flow::Next)
    }
}

impl Runner<'_> {
    #[inline]
    fn follow(&mut self, flow: Flow) -> Result<(), Fault> {
        match flow {
            Flow::Next => {}
            Flow::Jump(bytes) => self.wave.pc = self.wave.pc.wrapping_add_signed(bytes),
            Flow::End => self.has_ended = true,
            Flow::Barrier { signals, waits } => {
                let is_open = self.signalled.is_some() || self.may_pass_barrier;
                if signals == is_open {
                    return Err(Fault::invalid("barrier signals and waits must alternate"));
                }
                if signals {
                    self.signalled = Some(Progress::of(&self.wave));
                }
                self.is_blocked = waits;
            }
        }
        Ok(())
    }
}

/// A barrier completes when every wave that has not ended has signalled it.
fn complete_barrier(runners: &mut [Runner]) {
    if runners
        .iter()
        .any(|runner| !runner.has_ended && runner.signalled.is_none())
    {
        return;
    }
    let arrivals: Vec<_> = runners
        .iter_mut()
        .filter_map(|runner| Some((runner.wave.id, runner.signalled.take()?)))
        .collect();
    for runner in runners {
        runner.may_pass_barrier = true;
        for &(other, progress) in &arrivals {
            if other != runner.wave.id {
                runner.wave.knowledge.learn(other, progress);
            }
        }
    }
}
