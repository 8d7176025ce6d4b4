//! Selected instructions: one x86 instruction each, or a short sequence with its own branches.

use iced_x86::Code;
use ir_core::AtomicOp;
use machine_ir::{Class, Effects, File, Opcode, Operand};

pub(super) const SCALAR: Class = Class::new(File(0), 1, 1);
pub(super) const VECTOR: Class = Class::new(File(1), 1, 1);

/// A bit for each lane.
pub(super) const ALL_LANES: u32 = (1 << crate::LANES) - 1;

bitflags::bitflags! {
    /// How an operand is encoded. Without any, it is a 32-bit register, a 256-bit register, or a
    /// 32-bit immediate.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Role: u16 {
        /// A constant that is not an immediate, but what the storage holds at that offset.
        const STORED = 1 << 0;
        /// Marks stored contents as a vector.
        const LANES = 1 << 1;
        /// The low 128 bits of a vector register.
        const LOW = 1 << 2;
        /// All 64 bits of a scalar.
        const WIDE = 1 << 3;
        /// An 8-bit immediate.
        const BYTE = 1 << 4;
        /// The memory at this register, or at none if undefined, plus the displacement.
        const ADDRESS = 1 << 5;
        /// The address counts from the start of the storage.
        const IN_STORAGE = 1 << 6;
        /// The address counts from the subgroup's frame.
        const IN_FRAME = 1 << 7;
        /// Added to the address in the previous operand.
        const INDEX = 1 << 8;
        /// Changes places with the next operand if it is in memory.
        const COMMUTES = 1 << 9;
    }
}

impl Role {
    pub(super) fn of(operand: &Operand) -> Self {
        Self::from_bits_retain(operand.modifiers())
    }

    pub(super) fn on(self, operand: Operand) -> Operand {
        operand.with_modifiers(operand.modifiers() | self.bits())
    }
}

pub(super) fn immediate(bits: u32) -> Operand {
    Operand::constant(bits)
}

pub(super) fn byte(bits: u8) -> Operand {
    Role::BYTE.on(immediate(bits.into()))
}

pub(super) fn stored(offset: u32, class: Class) -> Operand {
    let lanes = if class == VECTOR {
        Role::LANES
    } else {
        Role::empty()
    };
    (Role::STORED | lanes).on(Operand::constant(offset))
}

/// An operand's bits, if it is an immediate.
pub(super) fn as_immediate(operand: Operand) -> Option<u32> {
    match operand.kind() {
        machine_ir::Kind::Constant(bits) if !Role::of(&operand).contains(Role::STORED) => {
            Some(bits)
        }
        _ => None,
    }
}

/// A test of the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    Equal,
    NotEqual,
    Below,
    NotBelow,
    Above,
    NotAbove,
    Less,
    NotLess,
    Greater,
    NotGreater,
}

impl Condition {
    /// The opposite test, and the jump and conditional move that make this one.
    fn row(self) -> (Self, Code, Code) {
        use Code::*;
        match self {
            Self::Equal => (Self::NotEqual, Je_rel32_64, Cmove_r32_rm32),
            Self::NotEqual => (Self::Equal, Jne_rel32_64, Cmovne_r32_rm32),
            Self::Below => (Self::NotBelow, Jb_rel32_64, Cmovb_r32_rm32),
            Self::NotBelow => (Self::Below, Jae_rel32_64, Cmovae_r32_rm32),
            Self::Above => (Self::NotAbove, Ja_rel32_64, Cmova_r32_rm32),
            Self::NotAbove => (Self::Above, Jbe_rel32_64, Cmovbe_r32_rm32),
            Self::Less => (Self::NotLess, Jl_rel32_64, Cmovl_r32_rm32),
            Self::NotLess => (Self::Less, Jge_rel32_64, Cmovge_r32_rm32),
            Self::Greater => (Self::NotGreater, Jg_rel32_64, Cmovg_r32_rm32),
            Self::NotGreater => (Self::Greater, Jle_rel32_64, Cmovle_r32_rm32),
        }
    }

    pub(super) fn negated(self) -> Self {
        self.row().0
    }

    /// The same test of operands that have changed places.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Below => Self::Above,
            Self::Above => Self::Below,
            Self::NotAbove => Self::NotBelow,
            Self::NotBelow => Self::NotAbove,
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::NotGreater => Self::NotLess,
            Self::NotLess => Self::NotGreater,
            Self::Equal | Self::NotEqual => self,
        }
    }

    pub(super) fn jump(self) -> Code {
        self.row().1
    }

    pub(super) fn conditional_move(self) -> Code {
        self.row().2
    }
}

/// An instruction that sets the flags from two operands, and what to ask of them. Flags never live
/// from one selected instruction to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Test {
    pub(super) code: Code,
    pub(super) condition: Condition,
}

/// An atomic that needs no help from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Update {
    pub(super) op: AtomicOp,
    /// Whether it has 64 bits rather than 32.
    pub(super) is_long: bool,
    /// Whether other workgroups reach the memory.
    pub(super) is_global: bool,
    /// Whether all lanes are likely to have one address.
    pub(super) is_uniform: bool,
    /// Whether a load will do where nothing changes. Unlike a locked write, that may pass a store.
    pub(super) skips_unchanged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Inst {
    /// One instruction: its result unless that is tied, then its operands.
    Plain {
        code: Code,
        displacement: i32,
    },
    /// As `Plain`, but it writes memory.
    Store {
        code: Code,
        displacement: i32,
    },
    /// `a, b, c`: multiplies and adds, in whichever form suits the registers.
    Fma {
        double: bool,
        negate_product: bool,
        negate_addend: bool,
    },
    /// `a, b, then, otherwise`: chooses a scalar. The result is tied to `otherwise`.
    Choose(Test),
    /// `a, b`: goes to the first successor if the test holds.
    Branch(Test),
    /// `dividend, divisor`: a scalar quotient, or zero.
    Divide,
    /// Divides the first eight staged 64-bit numbers by the next eight. Quotients and remainders
    /// take their places, unless the divisor is zero.
    DivideLongs,
    /// `bound, start, offset`, then the arguments of a transfer: a pointer to a span of a buffer.
    LocateSpan {
        site: u32,
    },
    /// As `LocateSpan`, for a vector of offsets: a pointer, and offsets that are safe in all lanes.
    LocateLanes {
        site: u32,
    },
    /// `pointer, offsets, consecutive offsets`: a word from each lane's address, or with `bytes` of
    /// 8 two, in the parts that doubles have.
    Gather {
        bytes: u8,
        may_be_consecutive: bool,
    },
    /// The operands of `LocateLanes`, then `lanes in step, lane 0's offset, its bound, displacement`:
    /// one load if all lanes are in step and inside, and otherwise `LocateLanes` and a gather.
    LoadOrGather {
        site: u32,
        bytes: u8,
    },
    /// `pointer, offsets, consecutive offsets, lanes, packed data, spare offsets, words..`: stores
    /// lane by lane. In memory that no other thread sees, idle lanes may write at the spare offsets.
    Scatter {
        bytes: u8,
        may_be_consecutive: bool,
    },
    /// `pointer, offsets, lanes`: the data is staged, and so are the old contents afterwards.
    Atomic(Update),
    /// Makes a request whose arguments and results are in the storage.
    Call {
        site: u32,
    },
    /// Burns this much fuel, and asks the host when it runs out.
    Poll {
        cost: u32,
    },
    /// As `Poll`, and then lets the other subgroups run. It overwrites every register.
    Yield {
        cost: u32,
    },
    /// Lets the other subgroups run up to a barrier. It overwrites every register.
    Barrier,
    /// Starts the code for each workgroup.
    BeginWorkgroup,
    /// Starts the code for each subgroup.
    BeginSubgroup,
    End,
}

impl Opcode for Inst {
    /// Nothing reorders these instructions, so only dead-code removal asks.
    fn effects(&self) -> Effects {
        match self {
            Self::Plain { .. }
            | Self::Fma { .. }
            | Self::Choose(_)
            | Self::Divide
            | Self::Gather { .. }
            | Self::LoadOrGather { .. } => Effects::empty(),
            _ => Effects::PINNED,
        }
    }
}
