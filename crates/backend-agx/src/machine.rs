//! Selected instructions, before their registers are known.

use machine_ir::{Class, Constraint, Effects, File, Flow, Value};

use crate::isa::{
    self, Flags, Format, Kind, LOW_UNIFORM_HALVES, Modifier, Opcode, Operation, Size,
};

/// The only register file. Every write is masked by lane, so it follows the logical flow.
pub(crate) const REGISTERS: File = File(0);

pub(crate) type Function = machine_ir::Function<Op>;
pub(crate) type Builder = machine_ir::Builder<Op>;

pub(crate) fn builder() -> Builder {
    Builder::new(&[Flow::Logical])
}

pub(crate) const fn class(size: Size) -> Class {
    Class::new(REGISTERS, size.halves(), size.halves())
}

pub(crate) const fn size_of_class(class: Class) -> Size {
    match class.size() {
        1 => Size::Half,
        2 => Size::Word,
        _ => Size::Double,
    }
}

/// A load or store of `count` elements of one, two or four bytes.
pub(crate) fn transfer(opcode: Opcode, element_bytes: u32, count: usize) -> Operation {
    let format = [Format::I8, Format::I16, Format::I32][element_bytes.ilog2() as usize];
    opcode
        .with(Modifier::Format, format)
        .with(Modifier::Mask, (1u32 << count) - 1)
}

/// A point in the nesting of ifs and loops. Each becomes exec-stack instructions, or nothing,
/// after register allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Nesting {
    Else,
    EndIf,
    Loop,
    Break,
    Continue,
    EndLoop,
}

/// What a selected instruction does. Operands come in the order of the hardware's sources; a
/// group of them is one vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Plain(Operation),
    /// A load from memory that nothing writes. It is `speculative` if the shader might not reach
    /// it, and its address might then be invalid.
    Invariant {
        load: Operation,
        speculative: bool,
    },
    /// A store or atomic that runs only where the first of two extra operands is below the second.
    Guarded(Operation),
    /// A shuffle whose index passes through the register that inactive lanes keep at zero,
    /// optionally with its two low bits replaced.
    MaskedShuffle {
        shuffle: Operation,
        low_bits: Option<u8>,
    },
    /// An instruction that takes differences between the lanes of a quad.
    InQuads(Operation),
    /// Takes registers over from a prolog, or hands them to an epilog. It emits nothing.
    Boundary,
    /// Gives new names to the registers that its results are tied to. It emits nothing.
    Rename,
    /// The hardware `if` that opens a construct.
    If(Operation),
    Nesting(Nesting),
}

impl<T: Into<Operation>> From<T> for Op {
    fn from(operation: T) -> Self {
        Self::Plain(operation.into())
    }
}

impl machine_ir::Opcode for Op {
    fn effects(&self) -> Effects {
        use Opcode::*;
        let opcode = match *self {
            Self::Plain(operation) | Self::Guarded(operation) => operation.opcode,
            Self::Invariant { .. } | Self::Rename => return Effects::empty(),
            Self::MaskedShuffle { .. } | Self::InQuads(_) => return Effects::SEES_LANES,
            Self::Boundary => return Effects::PINNED,
            Self::If(_) | Self::Nesting(_) => return Effects::SETS_LANES,
        };
        match opcode {
            Load if self.has(Modifier::Coherency) => Effects::READS_DEVICE | Effects::WRITES_DEVICE,
            Load => Effects::READS_DEVICE,
            Fetch if self.has(Modifier::CoherentImage) => {
                Effects::READS_DEVICE | Effects::WRITES_DEVICE
            }
            Fetch if self.has(Modifier::ReadWrite) => Effects::READS_DEVICE,
            Store | ImageWrite => Effects::WRITES_DEVICE,
            Atomic => Effects::READS_DEVICE | Effects::WRITES_DEVICE,
            LocalLoad => Effects::READS_SHARED,
            LocalStore => Effects::WRITES_SHARED,
            LocalAtomic => Effects::READS_SHARED | Effects::WRITES_SHARED,
            StackLoad => Effects::READS_PRIVATE,
            StackStore | UniformStore | StoreVarying => Effects::WRITES_PRIVATE,
            ActiveLanes | IntBallot | Shuffle | QuadReduce | SimdReduce => Effects::SEES_LANES,
            GetSpecial if self.counts_active_lanes() => Effects::SEES_LANES,
            GetSpecial | Mov => Effects::REMATERIALIZABLE,
            _ if opcode.is_barrier() => Effects::PINNED,
            _ => Effects::empty(),
        }
    }

    fn latency(&self) -> u16 {
        self.operation()
            .map_or(0, |operation| operation.opcode.latency() as u16)
    }
}

impl Op {
    pub(crate) fn operation(self) -> Option<Operation> {
        match self {
            Self::Plain(operation)
            | Self::Guarded(operation)
            | Self::If(operation)
            | Self::InQuads(operation)
            | Self::Invariant {
                load: operation, ..
            }
            | Self::MaskedShuffle {
                shuffle: operation, ..
            } => Some(operation),
            Self::Rename | Self::Boundary | Self::Nesting(_) => None,
        }
    }

    fn has(self, modifier: Modifier) -> bool {
        self.operation()
            .is_some_and(|operation| operation.is_set(modifier))
    }

    fn counts_active_lanes(self) -> bool {
        let register = self
            .operation()
            .map(|operation| operation.get(Modifier::SpecialRegister));
        register == Some(isa::SpecialRegister::ActiveIndex.into())
    }
}

/// Where a [`Source`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    /// A value, from this half of it on.
    Value(Value, u8),
    /// A constant that no immediate holds. It gets a uniform, or else a register.
    Literal(u32),
    /// An immediate, a uniform, or another operand that needs no register.
    Encoded(Kind, u32),
}

/// An operand as selection sees it. It packs into a [`machine_ir::Operand`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(crate) place: Place,
    pub(crate) size: Size,
    pub(crate) flags: Flags,
    /// Whether the instruction cannot read a uniform here.
    pub(crate) refuses_uniform: bool,
    /// Whether it can read one only from the first half of the file.
    needs_low_uniform: bool,
}

impl From<Value> for Source {
    fn from(value: Value) -> Self {
        Self::new(Place::Value(value, 0), size_of_class(value.class()))
    }
}

impl From<isa::Operand> for Source {
    fn from(operand: isa::Operand) -> Self {
        Self::new(Place::Encoded(operand.kind, operand.value), operand.size)
    }
}

impl Source {
    pub(crate) const NONE: Self = Self::new(Place::Encoded(Kind::None, 0), Size::Half);

    const fn new(place: Place, size: Size) -> Self {
        Self {
            place,
            size,
            flags: Flags::empty(),
            refuses_uniform: false,
            needs_low_uniform: false,
        }
    }

    pub(crate) const fn literal(bits: u32, size: Size) -> Self {
        Self::new(Place::Literal(bits), size)
    }

    pub(crate) const fn immediate(bits: u32) -> Self {
        Self::new(Place::Encoded(Kind::Immediate, bits), Size::Half)
    }

    pub(crate) fn constant(self) -> Option<u32> {
        match self.place {
            Place::Literal(bits) | Place::Encoded(Kind::Immediate, bits) => Some(bits),
            _ => None,
        }
    }

    pub(crate) fn without_flags(self) -> Self {
        Self {
            flags: Flags::empty(),
            ..self
        }
    }

    pub(crate) fn with(self, flags: Flags) -> Self {
        Self {
            flags: self.flags | flags,
            ..self
        }
    }

    /// The part of `size` that starts `offset` halves in.
    pub(crate) fn view(self, offset: u8, size: Size) -> Self {
        let place = match self.place {
            Place::Value(value, start) => Place::Value(value, start + offset),
            Place::Encoded(kind, first) => Place::Encoded(kind, first + u32::from(offset)),
            Place::Literal(bits) if size == Size::Half => {
                Place::Literal(bits >> (16 * offset) & 0xffff)
            }
            literal => literal,
        };
        Self {
            place,
            size,
            ..self
        }
    }

    /// Whether this is part of a value, which a group or a phi cannot name.
    pub(crate) fn is_partial(self) -> bool {
        matches!(self.place, Place::Value(value, _) if value.size() != self.size.halves())
    }

    /// The same source, for an instruction that reaches only the first half of the uniform file.
    pub(crate) fn within_low_uniforms(self) -> Self {
        Self {
            needs_low_uniform: true,
            ..self
        }
    }

    /// The same use of another place.
    pub(crate) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// The same source, for an instruction that reads only registers and immediates here.
    pub(crate) fn without_uniform(self) -> Self {
        Self {
            refuses_uniform: true,
            ..self
        }
    }
}

/// The layout of a source's description in [`machine_ir::Operand::modifiers`].
const SIZE_SHIFT: u16 = 3;
const OFFSET_SHIFT: u16 = 5;
const REFUSES_UNIFORM: u16 = 1 << 7;
const KIND_SHIFT: u16 = 8;
const LITERAL: u16 = 1 << 12;
const NEEDS_LOW_UNIFORM: u16 = 1 << 13;

impl From<Source> for machine_ir::Operand {
    #[inline]
    fn from(source: Source) -> Self {
        let (operand, place_bits, needs_register) = match source.place {
            Place::Value(value, offset) => {
                (value.operand(), u16::from(offset) << OFFSET_SHIFT, false)
            }
            Place::Literal(bits) => (Self::constant(bits), LITERAL, source.refuses_uniform),
            Place::Encoded(kind, bits) => {
                let is_too_high = source.needs_low_uniform && bits >= LOW_UNIFORM_HALVES;
                let refused = kind == Kind::Uniform && (source.refuses_uniform || is_too_high);
                (Self::constant(bits), (kind as u16) << KIND_SHIFT, refused)
            }
        };
        let modifiers = u16::from(source.flags.bits())
            | (source.size as u16) << SIZE_SHIFT
            | if source.refuses_uniform {
                REFUSES_UNIFORM
            } else {
                0
            }
            | if source.needs_low_uniform {
                NEEDS_LOW_UNIFORM
            } else {
                0
            }
            | place_bits;
        let operand = operand.with_modifiers(modifiers);
        if needs_register {
            operand.in_register(class(source.size))
        } else {
            operand
        }
    }
}

impl Source {
    #[inline]
    pub(crate) fn of(operand: &machine_ir::Operand) -> Self {
        let modifiers = operand.modifiers();
        match operand.kind() {
            machine_ir::Kind::Value(value) => {
                let offset = (modifiers >> OFFSET_SHIFT & 3) as u8;
                Self::described(Place::Value(value, offset), modifiers)
            }
            machine_ir::Kind::Constant(bits) => Self::of_constant(bits, modifiers),
            _ => Self::NONE,
        }
    }

    pub(crate) fn of_constant(bits: u32, modifiers: u16) -> Self {
        let place = match modifiers & LITERAL {
            0 => Place::Encoded(Kind::ALL[usize::from(modifiers >> KIND_SHIFT & 15)], bits),
            _ => Place::Literal(bits),
        };
        Self::described(place, modifiers)
    }

    fn described(place: Place, modifiers: u16) -> Self {
        Self {
            place,
            size: match modifiers >> SIZE_SHIFT & 3 {
                0 => Size::Half,
                1 => Size::Word,
                _ => Size::Double,
            },
            flags: Flags::from_bits_retain((modifiers % (1 << SIZE_SHIFT)) as u8),
            refuses_uniform: modifiers & REFUSES_UNIFORM != 0,
            needs_low_uniform: modifiers & NEEDS_LOW_UNIFORM != 0,
        }
    }

    /// Takes the place of `old`, keeping its fixed register or its place in a group.
    pub(crate) fn replace(self, old: &mut machine_ir::Operand) {
        let new = machine_ir::Operand::from(self);
        *old = match new.is_allocated() {
            true if let Constraint::Fixed(reg) = old.constraint() => new.fixed(reg),
            true if old.follows() => new.following(),
            true if old.class().size() == new.class().size() => new.aligned(old.align()),
            _ => new,
        };
    }
}
