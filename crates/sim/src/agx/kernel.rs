//! Launches compute code over a grid, as the GPU's firmware would.

use backend_agx::isa::{LANES, REGISTER_HALVES, UNIFORM_HALVES};
use backend_agx::limits;
use ir_core::dispatch::Dispatch;

use super::Error;
use super::memory::garbage_bytes;
use super::program::{Program, Role};
use super::simd_group::{SimdGroup, Status, Workgroup};
use super::stage::Stage;
use super::texture::TextureUnit;
use super::visibility::Visibility;
use crate::device::{DeviceMemory, Report, StepLimit, garbage};

/// Instructions that a SIMD-group runs before the next has a turn, so that spin locks progress.
const TIME_SLICE: u32 = 4096;

/// One program.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    pub bytes: &'a [u8],
    /// The register halves that the launch declares.
    pub registers: u32,
    /// The most that `stack_adjust` may ask for.
    pub stack_words: u32,
}

/// Compute code from any compiler, with what its launch declares.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    pub main: Code<'a>,
    pub preamble: Option<Code<'a>>,
    pub workgroup_size: [u32; 3],
    pub threadgroup_bytes: u32,
    /// How many bytes after each allocation a load may read. They hold garbage.
    pub slack: u64,
    /// Whether the preamble's loads from unmapped memory give zero.
    pub soft_faults: bool,
}

impl Kernel<'_> {
    /// Runs the preamble and then the dispatch's workgroups, with `uniforms` loaded from half 0 on.
    /// Memory is the caller's business: the dispatch gives only the grid and the deadline.
    pub fn launch(
        &self,
        dispatch: &Dispatch,
        uniforms: &[u16],
        memory: &mut DeviceMemory,
        limit: StepLimit,
    ) -> Result<Report, Error> {
        let mut machine = self.start(dispatch, uniforms, TextureUnit::default(), memory, limit)?;
        machine.run_grid()?;
        Ok(machine.report)
    }

    fn check_limits(&self) -> Result<(), Error> {
        let threads = self.workgroup_size.into_iter().fold(1, u32::saturating_mul);
        let registers = self.main.registers;
        if threads > limits::resident_threads(registers) {
            return Err(Error::WorkgroupTooLarge { threads, registers });
        }
        if self.threadgroup_bytes > limits::MAX_THREADGROUP_BYTES {
            return Err(Error::ThreadgroupTooLarge(self.threadgroup_bytes));
        }
        match self.preamble {
            Some(code) if code.stack_words > 0 && code.registers < REGISTER_HALVES as u32 => {
                Err(Error::PreambleStack)
            }
            _ => Ok(()),
        }
    }

    /// Checks the launch, and runs the preamble.
    pub(super) fn start<'a>(
        &self,
        dispatch: &'a Dispatch,
        uniforms: &[u16],
        textures: TextureUnit,
        memory: &'a mut DeviceMemory,
        limit: StepLimit,
    ) -> Result<Machine<'a>, Error> {
        self.check_limits()?;
        let mut file: [u16; UNIFORM_HALVES] =
            std::array::from_fn(|half| garbage(half as u32) as u16);
        let loaded = file
            .get_mut(..uniforms.len())
            .ok_or(Error::TooManyUniforms(uniforms.len()))?;
        loaded.copy_from_slice(uniforms);

        let mut workgroup = Workgroup {
            memory,
            uniforms: file,
            textures,
            threadgroup_memory: garbage_bytes(self.threadgroup_bytes as usize),
            stack_words: 0,
            slack: self.slack,
            soft_faults: self.soft_faults,
            size: self.workgroup_size,
            position: [0; 3],
            visibility: Visibility::default(),
        };
        let mut report = Report::default();
        if let Some(code) = self.preamble {
            let preamble = Program::new(code, Role::Preamble)?;
            report = workgroup.run(
                &preamble,
                &mut [SimdGroup::new(&preamble, 0, 1)],
                dispatch,
                limit,
            )?;
        }
        workgroup.soft_faults = false;
        let main = Program::new(self.main, Role::Main)?;
        workgroup.visibility = Visibility::new(&main);
        Ok(Machine {
            main,
            workgroup,
            dispatch,
            limit,
            report,
        })
    }
}

/// A launch whose preamble has run.
pub(super) struct Machine<'a> {
    main: Program,
    pub(super) workgroup: Workgroup<'a>,
    dispatch: &'a Dispatch<'a>,
    limit: StepLimit,
    pub(super) report: Report,
}

impl Machine<'_> {
    pub(super) fn run_grid(&mut self) -> Result<(), Error> {
        let (threads, lanes) = (self.workgroup.size.iter().product::<u32>(), LANES as u32);
        let fresh_memory = self.workgroup.threadgroup_memory.clone();
        let [columns, rows, planes] = self.dispatch.groups;
        for position in (0..planes)
            .flat_map(|z| (0..rows).flat_map(move |y| (0..columns).map(move |x| [x, y, z])))
        {
            self.workgroup.position = position;
            self.workgroup.threadgroup_memory.clone_from(&fresh_memory);
            let group = |index| SimdGroup::new(&self.main, index, threads - index * lanes);
            let mut groups: Vec<_> = (0..threads.div_ceil(lanes)).map(group).collect();
            self.report +=
                self.workgroup
                    .run(&self.main, &mut groups, self.dispatch, self.limit)?;
        }
        Ok(())
    }

    pub(super) fn simd_group(&self, threads: u32) -> SimdGroup {
        SimdGroup::new(&self.main, 0, threads)
    }

    /// Runs a SIMD-group of vertices or fragments, and returns what it leaves.
    pub(super) fn run_alone(&mut self, mut group: SimdGroup) -> Result<Stage, Error> {
        self.report += self.workgroup.run(
            &self.main,
            std::slice::from_mut(&mut group),
            self.dispatch,
            self.limit,
        )?;
        Ok(group.stage)
    }
}

impl Workgroup<'_> {
    fn run(
        &mut self,
        program: &Program,
        groups: &mut [SimdGroup],
        dispatch: &Dispatch,
        limit: StepLimit,
    ) -> Result<Report, Error> {
        self.stack_words = program.stack_words;
        loop {
            let mut report = Report::default();
            for group in &mut *groups {
                group.run(program, self, TIME_SLICE)?;
                report += group.registers.report;
            }
            dispatch.check_deadline()?;
            limit.check(report.instructions)?;
            if groups.iter().all(|group| group.status == Status::Stopped) {
                self.visibility.end_workgroup();
                return Ok(report);
            }
            if groups.iter().all(|group| group.status != Status::Running) {
                self.visibility.pass_barrier();
                for group in groups
                    .iter_mut()
                    .filter(|group| group.status == Status::AtBarrier)
                {
                    group.status = Status::Running;
                }
            }
        }
    }
}
