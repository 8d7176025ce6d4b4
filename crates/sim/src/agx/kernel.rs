//! Launches compute code over a grid, as the GPU's firmware would.

use backend_agx::isa::{LANES, UNIFORM_HALVES};
use backend_agx::limits;
use ir_core::dispatch::Dispatch;

use super::Error;
use super::memory::garbage_bytes;
use super::program::{Program, Role};
use super::simd_group::{SimdGroup, Status, Workgroup};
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
        let threads = self
            .workgroup_size
            .iter()
            .fold(1u32, |product, &size| product.saturating_mul(size));
        let registers = self.main.registers;
        if threads > limits::resident_threads(registers) {
            return Err(Error::WorkgroupTooLarge { threads, registers });
        }
        if self.threadgroup_bytes > limits::MAX_THREADGROUP_BYTES {
            return Err(Error::ThreadgroupTooLarge(self.threadgroup_bytes));
        }
        let mut file =
            std::array::from_fn::<_, UNIFORM_HALVES, _>(|half| garbage(half as u32) as u16);
        let loaded = file
            .get_mut(..uniforms.len())
            .ok_or(Error::TooManyUniforms(uniforms.len()))?;
        loaded.copy_from_slice(uniforms);

        let main = Program::new(self.main, Role::Main)?;
        let mut workgroup = Workgroup {
            memory,
            uniforms: &mut file,
            threadgroup_memory: Vec::new(),
            stack_words: 0,
            slack: self.slack,
            size: self.workgroup_size,
            position: [0; 3],
            soft_faults: self.soft_faults,
            visibility: Visibility::default(),
        };
        let mut report = Report::default();
        if let Some(code) = self.preamble {
            report += workgroup.run(&Program::new(code, Role::Preamble)?, 1, dispatch, limit)?;
        }
        workgroup.soft_faults = false;
        let fresh_memory = garbage_bytes(self.threadgroup_bytes as usize);
        for z in 0..dispatch.groups[2] {
            for y in 0..dispatch.groups[1] {
                for x in 0..dispatch.groups[0] {
                    workgroup.position = [x, y, z];
                    workgroup.threadgroup_memory.clone_from(&fresh_memory);
                    report += workgroup.run(&main, threads, dispatch, limit)?;
                }
            }
        }
        Ok(report)
    }
}

impl Workgroup<'_> {
    fn run(
        &mut self,
        program: &Program,
        threads: u32,
        dispatch: &Dispatch,
        limit: StepLimit,
    ) -> Result<Report, Error> {
        let lanes = LANES as u32;
        let mut groups: Vec<_> = (0..threads.div_ceil(lanes))
            .map(|index| SimdGroup::new(program, index, threads - index * lanes))
            .collect();
        self.stack_words = program.stack_words;
        self.visibility = Visibility::new(program.has_barrier);
        loop {
            let mut report = Report::default();
            for group in &mut groups {
                group.run(program, self, TIME_SLICE)?;
                report += group.registers.report;
            }
            dispatch.check_deadline()?;
            limit.check(report.instructions)?;
            if groups.iter().all(|group| group.status == Status::Stopped) {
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
