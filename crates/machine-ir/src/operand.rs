//! Values, and the operands that name them with their register constraints.

use std::num::NonZeroU32;

use ir_core::TooLarge;

/// One of a back end's register files, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct File(pub u8);

impl File {
    /// The most files that a back end can have.
    pub const LIMIT: usize = 4;

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A position in a register file, counted in the file's units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(pub u8);

impl Reg {
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether this is a multiple of `align`, a power of two.
    #[inline]
    pub const fn is_aligned(self, align: u32) -> bool {
        self.0 as u32 & (align - 1) == 0
    }

    /// The register `units` further on.
    #[inline]
    pub const fn plus(self, units: u32) -> Self {
        Self(self.0 + units as u8)
    }
}

/// A register file, with a size (1 to 16) and an alignment (1, 2, 4 or 8) in its units.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Class(u8);

impl Class {
    const ALIGN_SHIFT: u32 = 4;
    const FILE_SHIFT: u32 = 6;
    const MAX_SIZE: u32 = 1 << Self::ALIGN_SHIFT;

    /// The class of operands that occupy no register.
    const UNUSED: Self = Self(0);

    pub const fn new(file: File, size: u32, align: u32) -> Self {
        assert!(file.index() < File::LIMIT && size >= 1 && size <= Self::MAX_SIZE);
        assert!(align.is_power_of_two() && align <= 8);
        let shape = (size - 1) | align.ilog2() << Self::ALIGN_SHIFT;
        Self(file.0 << Self::FILE_SHIFT | shape as u8)
    }

    #[inline]
    pub(crate) const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    #[inline]
    pub(crate) const fn bits(self) -> u8 {
        self.0
    }

    #[inline]
    pub const fn file(self) -> File {
        File(self.0 >> Self::FILE_SHIFT)
    }

    #[inline]
    pub const fn size(self) -> u32 {
        self.0 as u32 % Self::MAX_SIZE + 1
    }

    #[inline]
    pub const fn align(self) -> u32 {
        1 << (self.0 >> Self::ALIGN_SHIFT & 3)
    }
}

/// An SSA value. It knows its class, so making an operand needs no table.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(NonZeroU32);

impl Value {
    const INDEX_SHIFT: u32 = 8;

    /// The top bit is always set, so that an `Option<Value>` is no larger.
    const MARK: NonZeroU32 = NonZeroU32::new(1 << 31).unwrap();

    #[inline]
    const fn from_bits(bits: u32) -> Self {
        match NonZeroU32::new(bits | Self::MARK.get()) {
            Some(bits) => Self(bits),
            None => Self(Self::MARK),
        }
    }

    pub(crate) fn new(index: usize, class: Class) -> Self {
        const { assert!(TooLarge::LIMIT + 1 < 1 << (31 - Self::INDEX_SHIFT)) };
        Self::from_bits((index as u32) << Self::INDEX_SHIFT | u32::from(class.0))
    }

    /// A dense number below [`Function::value_count`](crate::Function::value_count).
    #[inline]
    pub const fn index(self) -> usize {
        ((self.0.get() & !Self::MARK.get()) >> Self::INDEX_SHIFT) as usize
    }

    #[inline]
    pub const fn class(self) -> Class {
        Class(self.0.get() as u8)
    }

    #[inline]
    pub const fn file(self) -> File {
        self.class().file()
    }

    #[inline]
    pub const fn size(self) -> u32 {
        self.class().size()
    }

    /// The value as an unconstrained operand or result.
    #[inline]
    pub const fn operand(self) -> Operand {
        Operand::new(Tag::Value, self.0.get(), self.class()).with(Flags::REGISTER)
    }
}

/// What an operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Value(Value),
    /// 32 bits that only the back end interprets: an immediate, a pool index, a uniform register.
    Constant(u32),
    Undefined,
    /// As an operand, a register outside allocation. As a result, a clobber: any value in that
    /// register is moved away first.
    Physical(Reg),
}

/// Where an operand or result must be. On the first member of a group it holds for the group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Any,
    Fixed(Reg),
    /// Use this register if that costs no copy.
    Prefer(Reg),
    /// A result that takes the register of the operand (or group) with this index.
    Tied(u8),
    /// As [`Self::Tied`], if that costs no copy.
    PreferTied(u8),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tag {
    Value,
    Constant,
    Undefined,
    Physical,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    struct Flags: u8 {
        const REGISTER = 1 << 0;
        const FOLLOWS = 1 << 1;
        const EXCLUSIVE = 1 << 2;
        const SLOT = 1 << 3;
    }
}

/// An operand or a result of an instruction, or an input of a phi.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operand {
    payload: u32,
    modifiers: u16,
    constraint: Constraint,
    tag: Tag,
    class: Class,
    flags: Flags,
    group_align: u8,
}

const _: () = assert!(size_of::<Operand>() == 12);

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        value.operand()
    }
}

impl Operand {
    /// An operand whose contents do not matter.
    pub const UNDEFINED: Self = Self::new(Tag::Undefined, 0, Class::UNUSED);

    #[inline]
    const fn new(tag: Tag, payload: u32, class: Class) -> Self {
        Self {
            payload,
            modifiers: 0,
            constraint: Constraint::Any,
            tag,
            class,
            flags: Flags::empty(),
            group_align: 1,
        }
    }

    #[inline]
    const fn with(mut self, flags: Flags) -> Self {
        self.flags = self.flags.union(flags);
        self
    }

    const fn constrained(mut self, constraint: Constraint) -> Self {
        self.constraint = constraint;
        self
    }

    /// A constant that the instruction encodes itself, or a constant input of a phi.
    pub const fn constant(bits: u32) -> Self {
        Self::new(Tag::Constant, bits, Class::UNUSED)
    }

    /// A register outside allocation, or as a result a clobber.
    pub const fn physical(class: Class, reg: Reg) -> Self {
        Self::new(Tag::Physical, reg.0 as u32, class)
    }

    /// Gives a constant or undefined operand a register of `class` for this instruction alone,
    /// as it needs in a group or when fixed or tied. Other operands are unchanged.
    pub const fn in_register(mut self, class: Class) -> Self {
        if matches!(self.tag, Tag::Constant | Tag::Undefined) {
            self.class = class;
            self = self.with(Flags::REGISTER);
        }
        self
    }

    pub const fn fixed(self, reg: Reg) -> Self {
        self.constrained(Constraint::Fixed(reg))
    }

    pub const fn prefer(self, reg: Reg) -> Self {
        self.constrained(Constraint::Prefer(reg))
    }

    /// A result that overwrites operand number `operand`, which is copied first if still needed.
    pub const fn tied(self, operand: usize) -> Self {
        self.constrained(Constraint::Tied(operand as u8))
    }

    pub const fn prefer_tied(self, operand: usize) -> Self {
        self.constrained(Constraint::PreferTied(operand as u8))
    }

    /// A result that shares a register with no operand (an early clobber), or an operand that
    /// shares one with no result. Ties override this.
    pub const fn exclusive(self) -> Self {
        self.with(Flags::EXCLUSIVE)
    }

    /// An operand that may be read from its spill slot. At most one of an instruction's will be.
    pub const fn or_slot(self) -> Self {
        self.with(Flags::SLOT)
    }

    /// Places this directly after the previous operand or result, in one group.
    pub const fn following(self) -> Self {
        self.with(Flags::FOLLOWS)
    }

    /// Raises the alignment of the group that this starts.
    pub const fn aligned(mut self, align: u32) -> Self {
        self.group_align = align as u8;
        self
    }

    /// Makes `members` one group of consecutive registers that starts at a multiple of `align`.
    pub fn group(members: &mut [Operand], align: u32) {
        if let [first, rest @ ..] = members {
            *first = first.aligned(align);
            for member in rest {
                *member = member.following();
            }
        }
    }

    /// Attaches bits that only the back end interprets, such as negation or a half to read.
    pub const fn with_modifiers(mut self, modifiers: u16) -> Self {
        self.modifiers = modifiers;
        self
    }

    #[inline]
    pub const fn modifiers(&self) -> u16 {
        self.modifiers
    }

    #[inline]
    pub const fn kind(&self) -> Kind {
        match self.tag {
            Tag::Value => Kind::Value(Value::from_bits(self.payload)),
            Tag::Constant => Kind::Constant(self.payload),
            Tag::Undefined => Kind::Undefined,
            Tag::Physical => Kind::Physical(Reg(self.payload as u8)),
        }
    }

    #[inline]
    pub const fn value(&self) -> Option<Value> {
        match self.tag {
            Tag::Value => Some(Value::from_bits(self.payload)),
            _ => None,
        }
    }

    /// Names `value`, which has the same class, under the same constraints.
    pub fn set_value(&mut self, value: Value) {
        self.tag = Tag::Value;
        self.payload = value.0.get();
        self.class = value.class();
        self.flags |= Flags::REGISTER;
    }

    /// Names what `other` names instead of a value, in the same class and under the same
    /// constraints. A constant's own modifiers win.
    pub(crate) fn substitute(&mut self, other: Operand) {
        (self.tag, self.payload) = (other.tag, other.payload);
        if other.modifiers != 0 && other.tag == Tag::Constant {
            self.modifiers = other.modifiers;
        }
    }

    /// Enough to tell most operands apart, for hashing.
    #[inline]
    pub(crate) fn payload(&self) -> u32 {
        self.payload
    }

    /// Meaningful for physical registers and where [`Self::is_allocated`] holds.
    #[inline]
    pub const fn class(&self) -> Class {
        self.class
    }

    /// Whether the allocator finds this a place.
    #[inline]
    pub const fn is_allocated(&self) -> bool {
        self.flags.contains(Flags::REGISTER)
    }

    #[inline]
    pub const fn constraint(&self) -> Constraint {
        self.constraint
    }

    #[inline]
    pub const fn is_exclusive(&self) -> bool {
        self.flags.contains(Flags::EXCLUSIVE)
    }

    #[inline]
    pub const fn allows_slot(&self) -> bool {
        self.flags.contains(Flags::SLOT)
    }

    #[inline]
    pub const fn follows(&self) -> bool {
        self.flags.contains(Flags::FOLLOWS)
    }

    /// The alignment of this operand, or of the group that it starts.
    #[inline]
    pub fn align(&self) -> u32 {
        self.class.align().max(self.group_align.into())
    }
}
