//! One SIMD-group's state, and the loop that runs its instructions.

use backend_agx::isa::{
    Flags, Instruction, Kind, LANES, Modifier, Opcode, Operand, Size, SpecialRegister,
    UNIFORM_HALVES,
};

use super::program::Program;
use super::registers::{Lanes, Registers};
use super::stage::Stage;
use super::stale::StaleHalf;
use super::texture::TextureUnit;
use super::visibility::Visibility;
use super::{Error, Fault};
use crate::device::DeviceMemory;

/// What the SIMD-groups of a workgroup have in common.
pub(super) struct Workgroup<'a> {
    pub(super) memory: &'a mut DeviceMemory,
    pub(super) uniforms: [u16; UNIFORM_HALVES],
    pub(super) textures: TextureUnit,
    pub(super) threadgroup_memory: Vec<u8>,
    pub(super) stack_words: u32,
    pub(super) slack: u64,
    pub(super) soft_faults: bool,
    pub(super) size: [u32; 3],
    pub(super) position: [u32; 3],
    pub(super) visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Running,
    AtBarrier,
    Stopped,
}

pub(super) struct SimdGroup {
    /// Its number in the workgroup.
    pub(super) index: u32,
    pub(super) status: Status,
    next: usize,
    /// The lanes that hold a thread.
    pub(super) launched: u32,
    pub(super) active: u32,
    pub(super) registers: Registers,
    /// Each lane's stack, one after another.
    pub(super) stacks: Vec<u8>,
    pub(super) stale: Vec<StaleHalf>,
    pub(super) stage: Stage,
}

/// A SIMD-group at work on one instruction.
pub(super) struct Step<'a, 'w> {
    pub(super) group: &'a mut SimdGroup,
    pub(super) workgroup: &'a mut Workgroup<'w>,
    pub(super) instruction: &'a Instruction,
}

impl SimdGroup {
    pub(super) fn new(program: &Program, index: u32, threads: u32) -> Self {
        let launched = u32::MAX >> (LANES as u32).saturating_sub(threads);
        Self {
            index,
            status: Status::Running,
            next: 0,
            launched,
            active: launched,
            registers: Registers::new(program.registers),
            stacks: Vec::new(),
            stale: Vec::new(),
            stage: Stage::Compute,
        }
    }

    /// Runs at most `budget` instructions, stopping early at a barrier or the end.
    pub(super) fn run(
        &mut self,
        program: &Program,
        workgroup: &mut Workgroup,
        budget: u32,
    ) -> Result<(), Error> {
        for _ in 0..budget {
            if self.status != Status::Running {
                break;
            }
            let index = self.next;
            self.step(program, workgroup)
                .map_err(|fault| program.blame(index, fault))?;
        }
        Ok(())
    }

    fn step(&mut self, program: &Program, workgroup: &mut Workgroup) -> Result<(), Fault> {
        let instruction = program.instruction(self.next);
        self.registers.issue(instruction, self.active)?;
        self.next = match (instruction.opcode(), self.active) {
            (Opcode::JumpAny, 1..) | (Opcode::JumpNone, 0) => program.jump_target(self.next)?,
            _ => self.next + 1,
        };
        Step {
            group: self,
            workgroup,
            instruction,
        }
        .execute()
    }
}

impl Step<'_, '_> {
    fn execute(&mut self) -> Result<(), Fault> {
        use Opcode::*;
        if !self.group.stale.is_empty() {
            self.check_sources_are_fresh()?;
        }
        match self.instruction.opcode() {
            JumpAny | JumpNone => {}
            Stop => {
                self.check_stage_is_complete()?;
                self.group.status = Status::Stopped;
            }
            Trap => return Err(Fault::Trap),
            Wait => self.group.registers.wait(self.get(Modifier::Slot) as u8),
            opcode if opcode.is_barrier() => self.barrier()?,
            opcode if opcode.changes_active_lanes() => self.update_exec_stack()?,
            StackAdjust => self.adjust_stack()?,
            _ if self.group.active == 0 => {}

            Ldimm16 | Ldimm32 => self.write(&[self.get(Modifier::Literal); LANES]),
            GetSpecial => self.write(&self.special_register()?),
            Iadd | Isub | Imul | Imadd | Imsub => self.multiply_add(),
            IntSelect | FloatSelect => {
                let (holds, a, b) = (self.condition(), self.source(2), self.source(3));
                self.write_each(|lane| {
                    if holds >> lane & 1 == 1 {
                        a[lane]
                    } else {
                        b[lane]
                    }
                });
            }
            Shl | Shr | Bfi | Bfeil | Extr | Shlhi | Shrhi | Asr | Asrh => self.bit_field(),
            Mov | Not | And | AndNotFirst | AndNotSecond | Xor | Or | Nor | Xnor | OrNotFirst
            | OrNotSecond | Nand | Interleave | BitReverse | PopCount | FindMsb => self.bitwise(),
            U8ToFloat | S8ToFloat | U16ToFloat | S16ToFloat | U32ToFloat | S32ToFloat => {
                self.integer_to_float();
            }
            FloatToU16 | FloatToS16 | FloatToU32 | FloatToS32 => self.float_to_integer(),
            Ffma | Fadd | Fmul | Hfma | Hadd | Hmul => self.float_arithmetic(),
            Floor | Ceil | Trunc | RoundEven | Rcp | Rsqrt | RsqrtForSqrt | Log2 | Exp2
            | SineFold | SineRatio => self.float_function(),
            DerivativeX | DerivativeY => self.derivative(),

            ActiveLanes => self.write(&[self.group.active; LANES]),
            IntBallot | FloatBallot => self.ballot(),
            Shuffle => self.shuffle()?,
            QuadReduce | SimdReduce => self.reduce()?,

            Load | LocalLoad | StackLoad => self.load()?,
            Store | LocalStore | StackStore => self.store()?,
            Atomic | LocalAtomic => self.atomic()?,
            UniformStore => self.store_uniforms()?,
            Sample => self.sample()?,
            Fetch => self.fetch()?,
            ImageWrite => self.write_image()?,

            StoreVarying | NoVaryings => self.store_varying()?,
            Iterate | IterateProjected => self.iterate()?,
            LoadCoefficients => self.load_coefficients()?,
            PixelWait => self.wait_for_pixels()?,
            SampleMask | EmitDepthStencil => self.run_tests()?,
            TileStore => self.store_tile()?,
            _ => return Err(Fault::Unestablished),
        }
        Ok(())
    }

    fn barrier(&mut self) -> Result<(), Fault> {
        self.group.registers.check_idle()?;
        match self.instruction.opcode() {
            Opcode::Barrier => self.group.status = Status::AtBarrier,
            fence => self.workgroup.visibility.fence(fence, self.group.index),
        }
        Ok(())
    }

    fn special_register(&self) -> Result<Lanes<u32>, Fault> {
        use SpecialRegister::*;
        let Workgroup { size, position, .. } = *self.workgroup;
        let active = self.group.active;
        let register = SpecialRegister::from_bits(self.get(Modifier::SpecialRegister));
        let register = register.ok_or(Fault::Unestablished)?;
        let axis = register as usize % 4;
        let mut values = [0; LANES];
        for (lane, value) in (0..).zip(&mut values) {
            let index = self.group.index * LANES as u32 + lane;
            let local = || index / size[..axis].iter().product::<u32>() % size[axis];
            let (below, quad) = ((1u32 << lane) - 1, 15 << (lane & !3));
            *value = match (register, &self.group.stage) {
                _ if active >> lane & 1 == 0 => 0,
                (Lane, _) => lane,
                (ActiveIndex, _) => (active & below).count_ones(),
                (ActiveCount, _) => active.count_ones(),
                (ActiveIndexInQuad, _) => (active & quad & below).count_ones(),
                (ActiveCountInQuad, _) => (active & quad).count_ones(),
                (_, Stage::Fragment(fragments)) => fragments
                    .special_register(register, lane as usize)
                    .ok_or(Fault::Misplaced)?,
                (_, Stage::Vertex(_)) => return Err(Fault::Misplaced),
                (WorkgroupX | WorkgroupY | WorkgroupZ, _) => position[axis],
                (
                    WorkgroupSizeX | WorkgroupSizeY | WorkgroupSizeZ | DispatchedSizeX
                    | DispatchedSizeY | DispatchedSizeZ,
                    _,
                ) => size[axis],
                (LocalX | LocalY | LocalZ, _) => local(),
                (GlobalX | GlobalY | GlobalZ, _) => position[axis]
                    .wrapping_mul(size[axis])
                    .wrapping_add(local()),
                (LocalIndex, _) => index,
                (SimdGroup, _) => self.group.index,
                _ => return Err(Fault::Misplaced),
            };
        }
        Ok(values)
    }

    pub(super) fn get(&self, modifier: Modifier) -> u32 {
        self.instruction.get(modifier)
    }

    /// The bits of an operand of 16 or 32 bits, or the low word of a wider one.
    #[inline]
    pub(super) fn read(&self, operand: Operand) -> Lanes<u32> {
        let uniform = |half: u32| u32::from(self.workgroup.uniforms[half as usize]);
        let value = match (operand.kind, operand.size) {
            (Kind::Register, _) => return self.group.registers.read(operand),
            (Kind::Uniform, Size::Half) => uniform(operand.value),
            (Kind::Uniform, _) => uniform(operand.value) | uniform(operand.value + 1) << 16,
            _ => operand.value,
        };
        [value; LANES]
    }

    pub(super) fn source(&self, index: usize) -> Lanes<u32> {
        self.read(self.instruction.sources[index])
    }

    /// An integer operand of any size, extended as it asks or as `signed` demands.
    pub(super) fn read_wide(&self, operand: Operand, signed: bool) -> Lanes<i64> {
        let low = self.read(operand);
        let signed = signed
            || operand.flags.contains(Flags::SIGN_EXTEND)
            || operand.kind == Kind::SignedImmediate;
        match operand.size {
            Size::Double => {
                let high = self.read(
                    Operand {
                        size: Size::Word,
                        ..operand
                    }
                    .element(1),
                );
                std::array::from_fn(|lane| i64::from(high[lane]) << 32 | i64::from(low[lane]))
            }
            Size::Word if signed => low.map(|bits| (bits as i32).into()),
            Size::Half if signed => low.map(|bits| (bits as i16).into()),
            _ => low.map(i64::from),
        }
    }

    pub(super) fn write_to(&mut self, register: Operand, values: &Lanes<u32>) {
        self.group
            .registers
            .write(register, values, self.group.active);
    }

    pub(super) fn write(&mut self, values: &Lanes<u32>) {
        self.write_to(self.instruction.dest, values);
    }

    #[inline]
    pub(super) fn write_each(&mut self, value: impl Fn(usize) -> u32) {
        self.write(&std::array::from_fn(value));
    }
}
