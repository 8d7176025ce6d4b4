//! Instructions. Each defines one value, and is named by it.

use crate::{
    Access, AccessFlags, AtomicOp, Barrier, ImageAccess, Op, Port, SourceLoc, Space, Traits, Type,
    Varying, entity,
};

entity!(
    /// An instruction, and its result.
    pub struct Value = "v"
);

/// How a subgroup reduction or scan combines lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    /// An associative op with an [`identity`](crate::identity).
    pub op: Op,
    /// The lanes in a cluster: a power of two. A scan's is the subgroup size.
    pub cluster: u8,
}

macro_rules! fixed_parts {
    ($($(#[$doc:meta])* $variant:ident $(($($field:ty),*))?,)*) => {
        /// The part of an instruction that is fixed at compile time.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Imm {
            $($(#[$doc])* $variant $(($($field),*))?,)*
        }

        /// The variants of [`Imm`], without their contents.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ImmKind {
            $($(#[$doc])* $variant,)*
        }

        impl Imm {
            /// Which variant this is.
            pub fn kind(self) -> ImmKind {
                match self {
                    $(Self::$variant { .. } => ImmKind::$variant,)*
                }
            }
        }
    };
}

fixed_parts! {
    /// Nothing.
    None,
    /// A constant's low and high word.
    Bits([u32; 2]),
    /// An element, an axis or a table entry.
    Index(u32),
    /// For a load or store.
    Access(Access),
    /// For an atomic.
    Atomic(AtomicOp, Access),
    /// For a barrier.
    Barrier(Barrier),
    /// For a reduction or scan.
    Reduction(Reduction),
    /// For an image op.
    Image(ImageAccess),
    /// For an input or output.
    Port(Port),
    /// For an interpolation.
    Varying(Varying),
}

bitflags::bitflags! {
    /// Freedoms that a float instruction denies the optimiser.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Strictness: u8 {
        /// It is neither fused nor reassociated (`NoContraction`).
        const EXACT = 1 << 0;
        /// The sign of zero counts, as do infinity and NaN.
        const SPECIALS = 1 << 1;
    }
}

/// One operation.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// How strictly it treats floats.
    pub strictness: Strictness,
    /// Its operands, padded with [`Value::NONE`]. A variadic op keeps the place and length of its
    /// list here instead: [`Function::args`](crate::Function::args) reads both kinds.
    pub args: [Value; 3],
    /// Its fixed part.
    pub imm: Imm,
    /// Where it comes from.
    pub loc: SourceLoc,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    /// An instruction with at most three operands.
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value], imm: Imm) -> Self {
        let args = std::array::from_fn(|i| operands.get(i).copied().unwrap_or(Value::NONE));
        Self {
            op,
            ty,
            strictness: Strictness::empty(),
            args,
            imm,
            loc: SourceLoc::NONE,
        }
    }

    /// A constant. Bits beyond the type's width are dropped.
    #[inline]
    pub fn constant(ty: Type, bits: u64) -> Self {
        let bits = bits & ty.mask();
        Self::new(
            Op::Const,
            ty,
            &[],
            Imm::Bits([bits as u32, (bits >> 32) as u32]),
        )
    }

    /// A constant's bits.
    #[inline]
    pub fn bits(&self) -> Option<u64> {
        match self.imm {
            Imm::Bits([low, high]) => Some(u64::from(low) | u64::from(high) << 32),
            _ => None,
        }
    }

    /// The element, axis or table entry that it names, or 0.
    #[inline]
    pub fn index(&self) -> usize {
        match self.imm {
            Imm::Index(index) => index as usize,
            _ => 0,
        }
    }

    /// The access of a load, store or atomic.
    #[inline]
    pub fn access(&self) -> Option<Access> {
        match self.imm {
            Imm::Access(access) | Imm::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// The access of a load, store or atomic, to change.
    pub(crate) fn access_mut(&mut self) -> Option<&mut Access> {
        match &mut self.imm {
            Imm::Access(access) | Imm::Atomic(_, access) => Some(access),
            _ => None,
        }
    }

    /// Whether it stands outside every block, as constants do.
    #[inline]
    pub fn is_leaf(&self) -> bool {
        matches!(self.op, Op::Const | Op::Undef)
    }

    /// Whether it must run even if its result is unused.
    #[inline]
    pub fn has_effect(&self) -> bool {
        self.op.is(Traits::EFFECT) || self.access_flags().contains(AccessFlags::VOLATILE)
    }

    /// Whether it changes memory that other invocations can see.
    #[inline]
    pub fn writes_shared_state(&self) -> bool {
        match self.op {
            Op::Store | Op::Atomic => self.access().is_some_and(|it| it.space != Space::Private),
            op => matches!(op, Op::ImageStore | Op::ImageAtomic),
        }
    }

    /// A bit for each of the first eight elements of a tuple operand that it reads.
    #[inline]
    pub fn elements_read(&self) -> u8 {
        match self.op {
            Op::Extract => 1_u8.unbounded_shl(self.index() as u32),
            _ => u8::MAX,
        }
    }

    /// What a memory or image instruction may assume. Nothing for others.
    #[inline]
    pub fn access_flags(&self) -> AccessFlags {
        match self.imm {
            Imm::Access(access) | Imm::Atomic(_, access) => access.flags,
            Imm::Image(image) => image.access,
            _ => AccessFlags::empty(),
        }
    }

    /// Whether a second copy with the same operands and active lanes gives the same result.
    #[inline]
    pub fn is_repeatable(&self) -> bool {
        !self.op.is(Traits::EFFECT)
            && (!self.op.is(Traits::READS) || self.access_flags() == AccessFlags::READ_ONLY)
    }
}
