//! How instructions name memory and order their accesses to it.

use crate::keyword::keywords;
use crate::{Op, entity};

keywords! {
    /// Where an access goes, and so what its `base` operand is.
    pub enum Space {
        /// A bound buffer range. The base is its slot, an i32 that may vary at run time.
        Buffer = "buffer",
        /// Device memory. The base is an i64 address.
        Device = "device",
        /// Push constants. The base is 0.
        Push = "push",
        /// Memory of the workgroup. The base is a constant [`ArrayId`].
        Shared = "shared",
        /// Memory of the invocation. The base is a constant [`ArrayId`].
        Private = "private",
        /// A table that is part of the shader. The base is a constant [`ArrayId`].
        Constant = "constant",
    }
}

impl Space {
    /// Whether the base names an [`Array`].
    pub fn has_arrays(self) -> bool {
        matches!(self, Self::Shared | Self::Private | Self::Constant)
    }
}

bitflags::bitflags! {
    /// What an access may assume about other accesses.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u8 {
        /// Nothing writes this memory during the dispatch.
        const READ_ONLY = 1 << 0;
        /// Other workgroups see it: it goes past their private caches.
        const COHERENT = 1 << 1;
        /// It is never merged, moved or dropped.
        const VOLATILE = 1 << 2;
    }
}

/// The fixed part of a load, store or atomic.
///
/// The byte accessed is the `offset` operand plus [`Access::offset`], modulo 2^32, from the base.
/// In a buffer, each element of a tuple is in or out of bounds by itself. The optimiser makes a
/// tuple that spans the wrap only for [a target that asks](crate::Tuning::wraps_within_accesses).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Added to the offset operand.
    pub offset: u32,
    /// Where the access goes.
    pub space: Space,
    /// A power of two that divides the address.
    pub align: u8,
    /// What it may assume.
    pub flags: AccessFlags,
}

impl Access {
    /// The greatest alignment that any target gains from.
    pub const MAX_ALIGN: u32 = 16;

    /// Every bound range starts at a multiple of this, as Vulkan requires.
    pub const BINDING_ALIGN: u32 = 4;

    /// A plain access whose address is a multiple of `align`.
    pub fn new(space: Space, align: u32) -> Self {
        let mut flags = AccessFlags::empty();
        flags.set(
            AccessFlags::READ_ONLY,
            matches!(space, Space::Push | Space::Constant),
        );
        Self {
            offset: 0,
            space,
            align: align.min(Self::MAX_ALIGN) as u8,
            flags,
        }
    }

    /// The same access, `bytes` further on.
    pub fn advanced(self, bytes: u32) -> Self {
        let align = 1 << (u32::from(self.align) | bytes).trailing_zeros();
        Self {
            offset: self.offset.wrapping_add(bytes),
            align,
            ..self
        }
    }

    /// Whether a load gives the same result wherever it stands.
    pub fn is_read_only(self) -> bool {
        self.flags == AccessFlags::READ_ONLY
    }
}

keywords! {
    /// What an atomic does to memory. Atomic loads and stores are coherent, volatile accesses.
    pub enum AtomicOp {
        /// Integer sum.
        Add = "add",
        /// Unsigned minimum.
        UMin = "umin",
        /// Unsigned maximum.
        UMax = "umax",
        /// Signed minimum.
        SMin = "smin",
        /// Signed maximum.
        SMax = "smax",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
        /// Float sum.
        FAdd = "fadd",
        /// Float minimum.
        FMin = "fmin",
        /// Float maximum.
        FMax = "fmax",
        /// Stores the data.
        Exchange = "exchange",
        /// The data is a tuple `(new, expected)`: stores `new` if memory holds `expected`.
        CompareExchange = "compare_exchange",
    }
}

impl AtomicOp {
    /// The op that combines the old contents with the data, unless this is an exchange.
    pub fn combiner(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::IAdd,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::FAdd => Op::FAdd,
            Self::FMin => Op::FMin,
            Self::FMax => Op::FMax,
            Self::Exchange | Self::CompareExchange => return None,
        })
    }
}

keywords! {
    /// A set of invocations, smallest first.
    pub enum Scope {
        /// This one alone.
        Invocation = "invocation",
        /// Its subgroup.
        Subgroup = "subgroup",
        /// Its workgroup.
        Workgroup = "workgroup",
        /// All of them.
        Device = "device",
    }
}

bitflags::bitflags! {
    /// Which accesses a barrier orders, and in which direction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Ordering: u8 {
        /// Later accesses see what others released.
        const ACQUIRE = 1 << 0;
        /// Earlier accesses finish first.
        const RELEASE = 1 << 1;
        /// It applies to shared memory.
        const SHARED = 1 << 2;
        /// It applies to buffers, device addresses and images.
        const GLOBAL = 1 << 3;
    }
}

/// Releases, then waits for other invocations, then acquires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Barrier {
    /// Who must arrive before any goes on.
    pub execution: Scope,
    /// For whom memory is ordered.
    pub memory: Scope,
    /// What is ordered.
    pub ordering: Ordering,
}

entity!(
    /// Names an [`Array`].
    pub struct ArrayId = "array"
);

/// A variable in shared, private or constant memory. Different arrays never overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its memory.
    pub space: Space,
    /// Its size.
    pub bytes: u32,
    /// Where it starts in its space, once [`Function::place_arrays`](crate::Function::place_arrays) has run.
    pub start: u32,
    /// Its name in the source, or nothing.
    pub name: String,
    /// The contents of a constant array.
    pub data: Vec<u8>,
}

impl Array {
    /// An unnamed array with no contents.
    pub fn new(space: Space, bytes: u32) -> Self {
        Self {
            space,
            bytes,
            start: 0,
            name: String::new(),
            data: Vec::new(),
        }
    }
}
