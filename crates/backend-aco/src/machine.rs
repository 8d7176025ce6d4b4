//! Selected instructions before register allocation: their opcodes, classes and special registers.
//!
//! Results and operands are in the order that [`isa::Format`] gives. A 64-bit or wider operand is
//! one wide value or a group of dwords. Those that the encoding leaves implicit come last.

use std::fmt;

use machine_ir::{Class, Effects, File, Flow, Operand, Reg};

use crate::isa::{self, Format, Kind, Mods, Op, Wave};

pub(crate) type Function = machine_ir::Function<Opcode>;
pub(crate) type Builder = machine_ir::Builder<Opcode>;

/// Scalar registers come first, so that their spills are known when VGPRs get their budget.
pub(crate) const SGPR: File = File(0);
pub(crate) const VGPR: File = File(1);
/// A scalar write ignores EXEC, so scalar values live along the path of the program counter.
pub(crate) const FLOWS: [Flow; 2] = [Flow::Linear, Flow::Logical];

pub(crate) const S1: Class = scalar_class(1);
pub(crate) const S2: Class = scalar_class(2);
pub(crate) const V1: Class = Class::new(VGPR, 1, 1);

// An SGPR's number is its hardware code.
pub(crate) const VCC: Reg = scalar_reg(isa::Operand::VCC);
pub(crate) const NULL: Reg = scalar_reg(isa::Operand::NULL);
pub(crate) const EXEC: Reg = scalar_reg(isa::Operand::EXEC);
pub(crate) const SCC: Reg = scalar_reg(isa::Operand::SCC);

/// The result that says an instruction overwrites SCC.
pub(crate) const CLOBBERS_SCC: Operand = Operand::physical(S1, SCC);

pub(crate) const fn scalar_reg(register: isa::Operand) -> Reg {
    Reg(register.code() as u8)
}

pub(crate) const fn scalar_class(dwords: u32) -> Class {
    Class::new(SGPR, dwords, alignment(SGPR, dwords))
}

pub(crate) const fn mask_class(wave: Wave) -> Class {
    scalar_class(wave.mask_dwords() as u32)
}

/// What the first register of a run must be a multiple of.
pub(crate) const fn alignment(file: File, dwords: u32) -> u32 {
    match dwords {
        _ if file.0 == VGPR.0 => 1,
        1 | 2 => dwords,
        _ => 4,
    }
}

/// The modifiers of special operands. A constant without one is its sign-extended bits.
pub(crate) mod tag {
    /// The upper half of a double whose lower half is zero.
    pub(crate) const HIGH_HALF: u16 = 1;
    /// The scratch descriptor, whose registers are chosen after allocation.
    pub(crate) const SCRATCH: u16 = 2;
}

/// The `ds_swizzle` pattern in which lane `i` of each 32 reads lane `i ^ mask`.
pub(crate) const fn xor_swizzle(mask: u32) -> i32 {
    (mask << 10 | 31) as i32
}

/// A subgroup reduction or scan of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reduction {
    pub(crate) op: Op,
    pub(crate) lanes: Combined,
}

/// Which lanes each lane's result combines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combined {
    Cluster(u8),
    UpToOwn,
    Below,
}

/// A machine opcode, or something that is expanded once registers are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Machine(Op),
    /// Defines the registers that the hardware fills before the first instruction.
    Inputs,
    /// `pair <- low, high`: a 64-bit scalar constant.
    WideConstant,
    /// `descriptor, SCC <- size, format, [pointer, offset]`. Without a pointer, it is for the constant tables.
    Describe,
    /// `[saved], SCC <- masks`: keeps the lanes that are in every mask. Only one mask can come with
    /// a save.
    Narrow {
        /// A bit for each mask whose complement is meant.
        inverted: u8,
        /// The masks hold no inactive lane.
        is_within: bool,
    },
    /// `EXEC, SCC <- saved, EXEC`: switches to the lanes that a [`Self::Narrow`] turned off.
    Complement,
    /// `result, mask temporary, SGPR temporary, SCC, [two VGPR temporaries] <- value, identity`.
    /// Without VGPR temporaries, it switches on all lanes and uses the whole-wave registers.
    Reduce(Reduction),
    /// `result, mask temporaries, SGPR temporary, SCC <- value, lane`: a shuffle across both halves
    /// of an RDNA wave64.
    WideShuffle,
    /// `result <- [two weights]`: a fragment input, loaded into a whole-wave register. From gfx11.
    Interpolate,
    /// `<- SCC`: ends a fragment shader with no outputs, unless SCC is set.
    LeaveUnless,
}

/// What an instruction does, apart from its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Opcode {
    pub(crate) action: Action,
    pub(crate) mods: Mods,
    effects: u16,
}

impl Opcode {
    pub(crate) fn new(action: Action, effects: Effects) -> Self {
        Self {
            action,
            mods: Mods::None,
            effects: effects.bits(),
        }
    }

    /// An instruction that only turns operands into results.
    pub(crate) fn pure(op: Op) -> Self {
        Self::machine(op, Effects::empty())
    }

    pub(crate) fn machine(op: Op, effects: Effects) -> Self {
        Self::new(Action::Machine(op), effects)
    }

    pub(crate) fn with(self, mods: impl Into<Mods>) -> Self {
        Self {
            mods: mods.into(),
            ..self
        }
    }
}

impl machine_ir::Opcode for Opcode {
    fn effects(&self) -> Effects {
        Effects::from_bits_retain(self.effects)
    }

    fn latency(&self) -> u16 {
        let Action::Machine(op) = self.action else {
            return 1;
        };
        match (op.format(), op.kind()) {
            (_, Kind::Store(_)) => 1,
            (Format::Smem, _) => 80,
            (Format::Ds | Format::ParamLoad, _) => 48,
            (format, _) if format.is_vmem() => 320,
            _ => 1,
        }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.action {
            Action::Machine(op) => write!(f, "{op:?}")?,
            action => write!(f, "{action:?}")?,
        }
        match self.mods {
            Mods::None => Ok(()),
            mods => write!(f, " [{mods:?}]"),
        }
    }
}

/// Scalar logic on lane masks, whose opcode depends on the wave size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MaskOp {
    Move,
    Not,
    And,
    /// `a & !b`
    AndNot,
    Or,
    Xor,
    Select,
    /// Sets SCC if the operands differ.
    Differs,
    FindFirst,
    ShiftLeft,
    AndSaveExec,
    /// `EXEC &= !a`. From gfx9.
    AndNotSaveExec,
    OrSaveExec,
}

impl MaskOp {
    pub(crate) fn op(self, wave: Wave) -> Op {
        let by_wave = match self {
            Self::Move => [Op::s_mov_b32, Op::s_mov_b64],
            Self::Not => [Op::s_not_b32, Op::s_not_b64],
            Self::And => [Op::s_and_b32, Op::s_and_b64],
            Self::AndNot => [Op::s_and_not1_b32, Op::s_and_not1_b64],
            Self::Or => [Op::s_or_b32, Op::s_or_b64],
            Self::Xor => [Op::s_xor_b32, Op::s_xor_b64],
            Self::Select => [Op::s_cselect_b32, Op::s_cselect_b64],
            Self::Differs => [Op::s_cmp_lg_u32, Op::s_cmp_lg_u64],
            Self::FindFirst => [Op::s_ctz_i32_b32, Op::s_ctz_i32_b64],
            Self::ShiftLeft => [Op::s_lshl_b32, Op::s_lshl_b64],
            Self::AndSaveExec => [Op::s_and_saveexec_b32, Op::s_and_saveexec_b64],
            Self::AndNotSaveExec => [Op::s_and_not0_saveexec_b32, Op::s_and_not0_saveexec_b64],
            Self::OrSaveExec => [Op::s_or_saveexec_b32, Op::s_or_saveexec_b64],
        };
        by_wave[wave as usize]
    }
}
