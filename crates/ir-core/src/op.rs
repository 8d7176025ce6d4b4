//! The table of ops. The builder, printer, parser, verifier and optimiser all read these rows.

use crate::{Builder, ImmKind, Operand, Type, Value};

/// The types of an op's operands and result. `T` is one scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// `T -> T`
    Unary,
    /// `T, T -> T`
    Binary,
    /// `T, T, T -> T`
    Ternary,
    /// `T, T -> bool`
    Compare,
    /// `T, i32 -> T`
    Shift,
    /// `T -> i32`
    Count,
    /// `T -> U`
    Convert,
    /// `-> i32`
    Source,
    /// This many operands, of the types that the op's documentation gives.
    Fixed(u8),
    /// Any number of operands.
    Variadic,
}

impl Signature {
    /// The number of operands, unless it varies.
    pub const fn arity(self) -> Option<usize> {
        Some(match self {
            Self::Source => 0,
            Self::Unary | Self::Count | Self::Convert => 1,
            Self::Binary | Self::Compare | Self::Shift => 2,
            Self::Ternary => 3,
            Self::Fixed(arity) => arity as usize,
            Self::Variadic => return None,
        })
    }
}

bitflags::bitflags! {
    /// What passes need to know about an op.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// [`eval`](crate::eval()) gives its result from its operands alone.
        const ALU = 1 << 0;
        /// Its first two operands may swap.
        const COMMUTES = 1 << 1;
        /// It reads its first operand as a float.
        const FLOAT = 1 << 2;
        /// It depends on which lanes are active, so it stays in its block.
        const LANES = 1 << 3;
        /// It reads state that other instructions change.
        const READS = 1 << 4;
        /// It matters even when its result is unused.
        const EFFECT = 1 << 5;
        /// Its result differs between lanes, whatever its operands.
        const DIVERGENT = 1 << 6;
        /// Its result is the same in all active lanes, whatever its operands.
        const UNIFORM = 1 << 7;
        /// It takes several times as long as an addition.
        const SLOW = 1 << 8;
        /// It takes differences between the lanes of a 2x2 quad, so it needs helper lanes.
        const QUADS = 1 << 9;
        /// Targets mostly fold it into its users, or only rename a register for it.
        const FREE = 1 << 10;
    }
}

macro_rules! builder_method {
    (Unary, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: Value) -> Value {
            self.op(Op::$op, self.ty(a), &[a])
        }
    };
    (Count, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: Value) -> Value {
            self.op(Op::$op, Type::I32, &[a])
        }
    };
    (Convert, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: Value, to: Type) -> Value {
            self.op(Op::$op, to, &[a])
        }
    };
    (Binary, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: impl Operand, b: impl Operand) -> Value {
            let [a, b] = self.pair(a, b);
            self.op(Op::$op, self.ty(a), &[a, b])
        }
    };
    (Compare, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: impl Operand, b: impl Operand) -> Value {
            let args = self.pair(a, b);
            self.op(Op::$op, Type::BOOL, &args)
        }
    };
    (Shift, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: Value, b: impl Operand) -> Value {
            let b = b.build(self, Type::I32);
            self.op(Op::$op, self.ty(a), &[a, b])
        }
    };
    (Ternary, $op:ident, $name:ident) => {
        #[doc = concat!("Builds [`Op::", stringify!($op), "`].")]
        pub fn $name(&mut self, a: impl Operand, b: impl Operand, c: impl Operand) -> Value {
            let [a, b] = self.pair(a, b);
            let [_, c] = self.pair(a, c);
            self.op(Op::$op, self.ty(a), &[a, b, c])
        }
    };
    ($other:ident, $op:ident, $name:ident) => {};
}

macro_rules! ops {
    ($($(#[$doc:meta])* $op:ident $name:ident: $signature:ident $(($arity:literal))? [$($trait:ident)*] $($imm:ident)?;)*) => {
        /// What an instruction does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $op,)*
        }

        impl Op {
            /// Every op.
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            /// The op's name in the text form.
            pub const fn name(self) -> &'static str {
                [$(stringify!($name),)*][self as usize]
            }

            /// The op's operand and result types.
            #[inline]
            pub const fn signature(self) -> Signature {
                const TABLE: &[Signature] = &[$(Signature::$signature $(($arity))?,)*];
                TABLE[self as usize]
            }

            /// The number of operands, unless it varies.
            #[inline]
            pub const fn arity(self) -> Option<usize> {
                // A table of its own: matching on the signature is a jump that is hard to predict.
                const TABLE: &[Option<usize>] = &[$(Signature::$signature $(($arity))?.arity(),)*];
                TABLE[self as usize]
            }

            /// The kind of fixed part that its instructions have.
            pub const fn imm_kind(self) -> ImmKind {
                const TABLE: &[ImmKind] = &[$([$(ImmKind::$imm,)? ImmKind::None][0],)*];
                TABLE[self as usize]
            }

            /// Whether the op has any of these traits.
            #[inline]
            pub const fn is(self, traits: Traits) -> bool {
                const TABLE: &[Traits] = &[$(Traits::empty()$(.union(Traits::$trait))*,)*];
                TABLE[self as usize].intersects(traits)
            }
        }

        impl Builder {
            $(builder_method!($signature, $op, $name);)*
        }
    };
}

ops! {
    /// The bits in [`Imm::Bits`](crate::Imm::Bits). It belongs to no block.
    Const constant: Fixed(0) [] Bits;
    /// Any bits. It belongs to no block.
    Undef undef: Fixed(0) [];
    /// One operand for each predecessor of its block, in their order.
    Phi phi: Variadic [];
    /// Gathers scalars of one type.
    Tuple tuple: Variadic [FREE];
    /// The element of a tuple at [`Imm::Index`](crate::Imm::Index).
    Extract extract: Fixed(1) [FREE] Index;
    /// `bool, T, T -> T`
    Select select: Fixed(3) [ALU];

    /// Wrapping sum.
    IAdd iadd: Binary [ALU COMMUTES];
    /// Wrapping difference.
    ISub isub: Binary [ALU];
    /// Wrapping product.
    IMul imul: Binary [ALU COMMUTES];
    /// The upper half of the unsigned product.
    UMulHigh umul_high: Binary [ALU COMMUTES];
    /// The upper half of the signed product.
    SMulHigh smul_high: Binary [ALU COMMUTES];
    /// Unsigned quotient. Dividing by zero gives some value and never traps.
    UDiv udiv: Binary [ALU SLOW];
    /// Signed quotient, rounded toward zero.
    SDiv sdiv: Binary [ALU SLOW];
    /// Unsigned remainder.
    URem urem: Binary [ALU SLOW];
    /// Signed remainder, with the dividend's sign.
    SRem srem: Binary [ALU SLOW];
    /// Wrapping absolute value.
    IAbs iabs: Unary [ALU];
    /// Unsigned minimum.
    UMin umin: Binary [ALU COMMUTES];
    /// Unsigned maximum.
    UMax umax: Binary [ALU COMMUTES];
    /// Signed minimum.
    SMin smin: Binary [ALU COMMUTES];
    /// Signed maximum.
    SMax smax: Binary [ALU COMMUTES];
    /// Bitwise or logical and.
    And and: Binary [ALU COMMUTES];
    /// Bitwise or logical or.
    Or or: Binary [ALU COMMUTES];
    /// Bitwise or logical exclusive or.
    Xor xor: Binary [ALU COMMUTES];
    /// Bitwise or logical complement.
    Not not: Unary [ALU];
    /// Left shift. Every shift takes its count modulo the width.
    Shl shl: Shift [ALU];
    /// Right shift that fills with zeros.
    UShr ushr: Shift [ALU];
    /// Right shift that fills with the sign.
    SShr sshr: Shift [ALU];
    /// `bits, offset, count`, all i32: an unsigned field. Offset and count are taken modulo 32.
    UBitField ubit_field: Ternary [ALU];
    /// As [`Op::UBitField`], extended with the field's top bit.
    SBitField sbit_field: Ternary [ALU];
    /// `mask, a, b`: the bits of `a` where the mask is set, and of `b` elsewhere.
    BitSelect bit_select: Ternary [ALU];
    /// The bits in the opposite order.
    BitReverse bit_reverse: Unary [ALU];
    /// The number of set bits.
    BitCount bit_count: Count [ALU];
    /// The position of the lowest set bit, or -1.
    FindLsb find_lsb: Count [ALU];
    /// The position of the highest set bit, or -1.
    FindMsb find_msb: Count [ALU];
    /// `a, b, sum`, all i32: adds the products of four unsigned bytes to the sum, wrapping.
    UDot4 udot4: Ternary [ALU COMMUTES];
    /// As [`Op::UDot4`], with signed bytes.
    SDot4 sdot4: Ternary [ALU COMMUTES];
    /// As [`Op::UDot4`], with signed bytes in `a` only.
    SUDot4 sudot4: Ternary [ALU];
    /// Equal bits.
    IEq ieq: Compare [ALU COMMUTES];
    /// Different bits.
    INe ine: Compare [ALU COMMUTES];
    /// Unsigned `<`.
    ULt ult: Compare [ALU];
    /// Unsigned `<=`.
    ULe ule: Compare [ALU];
    /// Signed `<`.
    SLt slt: Compare [ALU];
    /// Signed `<=`.
    SLe sle: Compare [ALU];

    /// Sum.
    FAdd fadd: Binary [ALU FLOAT COMMUTES];
    /// Difference.
    FSub fsub: Binary [ALU FLOAT];
    /// Product.
    FMul fmul: Binary [ALU FLOAT COMMUTES];
    /// `a * b + c`, rounded once.
    FFma ffma: Ternary [ALU FLOAT COMMUTES];
    /// Quotient, to Vulkan's 2.5 ULP.
    FDiv fdiv: Binary [ALU FLOAT SLOW];
    /// Flips the sign bit.
    FNeg fneg: Unary [ALU FLOAT FREE];
    /// Clears the sign bit.
    FAbs fabs: Unary [ALU FLOAT FREE];
    /// Minimum. If one operand is NaN, the other. Where signs of zero count, -0 is less than 0.
    FMin fmin: Binary [ALU FLOAT COMMUTES];
    /// Maximum, by the same order.
    FMax fmax: Binary [ALU FLOAT COMMUTES];
    /// Clamps to the range from 0 to 1. NaN gives 0.
    FSaturate fsaturate: Unary [ALU FLOAT];
    /// Rounds down.
    FFloor ffloor: Unary [ALU FLOAT];
    /// Rounds up.
    FCeil fceil: Unary [ALU FLOAT];
    /// Rounds toward zero.
    FTrunc ftrunc: Unary [ALU FLOAT];
    /// Rounds to the nearest integer, ties to even.
    FRound fround: Unary [ALU FLOAT];
    /// `a - floor(a)`
    FFract ffract: Unary [ALU FLOAT];
    /// `1 / a`
    FRcp frcp: Unary [ALU FLOAT SLOW];
    /// Square root.
    FSqrt fsqrt: Unary [ALU FLOAT SLOW];
    /// `1 / sqrt(a)`
    FRsqrt frsqrt: Unary [ALU FLOAT SLOW];
    /// 2 to the power `a`. This and the functions below take f16 and f32 only.
    FExp2 fexp2: Unary [ALU FLOAT SLOW];
    /// Logarithm to base 2.
    FLog2 flog2: Unary [ALU FLOAT SLOW];
    /// e to the power `a`.
    FExp fexp: Unary [ALU FLOAT SLOW];
    /// Natural logarithm.
    FLog flog: Unary [ALU FLOAT SLOW];
    /// `a` to the power `b`, for `a >= 0`.
    FPow fpow: Binary [ALU FLOAT SLOW];
    /// Sine of radians.
    FSin fsin: Unary [ALU FLOAT SLOW];
    /// Cosine of radians.
    FCos fcos: Unary [ALU FLOAT SLOW];
    /// Sine of whole turns, as GPUs compute it.
    FSinTurns fsin_turns: Unary [ALU FLOAT SLOW];
    /// Cosine of whole turns.
    FCosTurns fcos_turns: Unary [ALU FLOAT SLOW];
    /// Hyperbolic tangent.
    FTanh ftanh: Unary [ALU FLOAT SLOW];
    /// `a` times 2 to the signed power `b`.
    FLdexp fldexp: Shift [ALU FLOAT];
    /// `a` scaled to a magnitude in [0.5, 1). Zero, infinity and NaN stay.
    FMantissa fmantissa: Unary [ALU FLOAT];
    /// The exponent that goes with [`Op::FMantissa`]. Zero, infinity and NaN give 0.
    FExponent fexponent: Count [ALU FLOAT];
    /// `==`, false for NaN.
    FEq feq: Compare [ALU FLOAT COMMUTES];
    /// `!=`, true for NaN.
    FNe fne: Compare [ALU FLOAT COMMUTES];
    /// `<`, false for NaN.
    FLt flt: Compare [ALU FLOAT];
    /// `<=`, false for NaN.
    FLe fle: Compare [ALU FLOAT];

    /// [`Op::FAdd`] on each of the two f16 in an i32. Only the optimiser makes these pairs.
    FAddPair fadd_pair: Binary [ALU COMMUTES];
    /// [`Op::FMul`] on each half.
    FMulPair fmul_pair: Binary [ALU COMMUTES];
    /// [`Op::FFma`] on each half.
    FFmaPair ffma_pair: Ternary [ALU COMMUTES];
    /// [`Op::FSub`] on each half.
    FSubPair fsub_pair: Binary [ALU];
    /// [`Op::FMin`] on each half.
    FMinPair fmin_pair: Binary [ALU COMMUTES];
    /// [`Op::FMax`] on each half.
    FMaxPair fmax_pair: Binary [ALU COMMUTES];

    /// The low bits, as a narrower integer.
    Trunc trunc: Convert [ALU FREE];
    /// The upper half, as an integer of half the width.
    High high: Convert [ALU FREE];
    /// `low, high`: joins two halves.
    Pack pack: Fixed(2) [ALU FREE];
    /// Widens with zeros. A bool gives 0 or 1.
    ZExt zext: Convert [ALU];
    /// Widens an integer with its sign.
    SExt sext: Convert [ALU];
    /// Widens an integer with any bits, for users that ignore them.
    AnyExt any_ext: Convert [ALU FREE];
    /// Float to float.
    FConvert fconvert: Convert [ALU FLOAT];
    /// Float to a narrower float, rounding toward zero.
    FConvertTowardZero fconvert_toward_zero: Convert [ALU FLOAT];
    /// Float to signed integer, toward zero. Out of range, the result is some value.
    FToS f_to_s: Convert [ALU FLOAT];
    /// Float to unsigned integer, toward zero. Out of range, the result is some value.
    FToU f_to_u: Convert [ALU FLOAT];
    /// Signed integer to float.
    SToF s_to_f: Convert [ALU];
    /// Unsigned integer to float.
    UToF u_to_f: Convert [ALU];

    /// The position in the workgroup, on the axis in [`Imm::Index`](crate::Imm::Index).
    LocalId local_id: Source [DIVERGENT] Index;
    /// The position in the dispatch, on an axis.
    GlobalId global_id: Source [DIVERGENT] Index;
    /// The workgroup's position in the dispatch, on an axis.
    WorkgroupId workgroup_id: Source [] Index;
    /// The number of workgroups, on an axis.
    WorkgroupCount workgroup_count: Source [] Index;
    /// The invocation's number in the workgroup.
    LocalIndex local_index: Source [DIVERGENT];
    /// The subgroup's number in the workgroup.
    SubgroupId subgroup_id: Source [];
    /// The invocation's number in the subgroup.
    LaneId lane_id: Source [DIVERGENT];

    /// `base, offset`, with an [`Access`](crate::Access).
    Load load: Fixed(2) [READS] Access;
    /// `base, offset, data`, with an [`Access`](crate::Access).
    Store store: Fixed(3) [EFFECT] Access;
    /// `base, offset, data`, with [`Imm::Atomic`](crate::Imm::Atomic). Gives the old contents.
    /// It is relaxed: barriers around it give any ordering.
    Atomic atomic: Fixed(3) [READS EFFECT DIVERGENT] Atomic;
    /// The size in bytes of the range bound to a slot.
    BufferSize buffer_size: Count [];
    /// Waits and orders memory as its [`Barrier`](crate::Barrier) says.
    Barrier barrier: Fixed(0) [EFFECT LANES] Barrier;
    /// Prints its operands with the format at [`Imm::Index`](crate::Imm::Index) in
    /// [`DebugInfo::formats`](crate::DebugInfo::formats). The optimiser drops it.
    Print print: Variadic [EFFECT] Index;

    /// `bool ->` a bit for each active lane where it holds. The result is an i32 for subgroups of
    /// up to 32 lanes, and otherwise an i64.
    Ballot ballot: Fixed(1) [LANES UNIFORM];
    /// Whether a bool holds in any active lane.
    Any any: Unary [LANES UNIFORM];
    /// True in the lowest active lane only.
    Elect elect: Fixed(0) [LANES DIVERGENT];
    /// The value in the lowest active lane.
    ReadFirst read_first: Unary [LANES UNIFORM];
    /// The value in one lane, whose number is the same in all active lanes.
    ReadLane read_lane: Shift [LANES UNIFORM];
    /// The value in any lane. An inactive or missing lane gives some value.
    Shuffle shuffle: Shift [LANES];
    /// Shuffles from `lane ^ b`.
    ShuffleXor shuffle_xor: Shift [LANES];
    /// Shuffles from `lane - b`.
    ShuffleUp shuffle_up: Shift [LANES];
    /// Shuffles from `lane + b`.
    ShuffleDown shuffle_down: Shift [LANES];
    /// Shuffles from lane `b` of the lane's group of four.
    QuadBroadcast quad_broadcast: Shift [LANES];
    /// Combines the active lanes of each cluster, as its [`Reduction`](crate::Reduction) says.
    Reduce reduce: Fixed(1) [LANES DIVERGENT SLOW] Reduction;
    /// Combines the active lanes up to and including each lane.
    InclusiveScan inclusive_scan: Fixed(1) [LANES DIVERGENT SLOW] Reduction;
    /// Combines the active lanes below each lane.
    ExclusiveScan exclusive_scan: Fixed(1) [LANES DIVERGENT SLOW] Reduction;

    /// Filters at the level that the coordinates' derivatives give. The result is four channels,
    /// or one with a depth to compare. Image ops take [`ImageArgs`](crate::ImageArgs).
    ImageSample image_sample: Variadic [LANES QUADS SLOW DIVERGENT] Image;
    /// Filters at a given level, or by given gradients.
    ImageSampleLod image_sample_lod: Variadic [SLOW] Image;
    /// One channel of each of the four texels that a linear filter would read at level 0.
    ImageGather image_gather: Variadic [SLOW] Image;
    /// The four channels of one texel, or zeros out of bounds.
    ImageLoad image_load: Variadic [READS SLOW] Image;
    /// Writes one texel, unless it is out of bounds.
    ImageStore image_store: Variadic [EFFECT] Image;
    /// Changes one texel, and gives its old contents.
    ImageAtomic image_atomic: Variadic [READS EFFECT DIVERGENT] Image;
    /// A level's extent on each axis (two for a cube), then the layers or cubes of an array.
    ImageSize image_size: Variadic [] Image;
    /// The number of mip levels.
    ImageLevels image_levels: Variadic [] Image;
    /// The number of samples in a texel.
    ImageSamples image_samples: Variadic [] Image;
    /// The level that [`Op::ImageSample`] would read, and the level of detail before clamping.
    ImageLod image_lod: Variadic [LANES QUADS SLOW DIVERGENT] Image;

    /// A vertex attribute, a flat varying or a built-in.
    Input input: Source [DIVERGENT] Port;
    /// A varying's value.
    Interpolate interpolate: Source [DIVERGENT] Varying;
    /// `x, y`: a varying's value at this f32 offset from the pixel's centre.
    InterpolateAt interpolate_at: Fixed(2) [LANES QUADS DIVERGENT] Varying;
    /// `sample ->` its x and y within the pixel, as f32 from 0 to 1.
    SamplePosition sample_position: Fixed(1) [];
    /// Sets an output. Each is set at most once, in the last block.
    Output output: Fixed(1) [EFFECT] Port;
    /// Turns the lanes where a bool holds into helpers: they run on, for the sake of derivatives,
    /// but their stores, atomics and outputs are dropped. A discard is a demote and a return.
    Demote demote: Fixed(1) [EFFECT LANES];
    /// Whether this lane is a helper.
    IsHelper is_helper: Fixed(0) [LANES DIVERGENT];
    /// The right lane's value less the left one's, in this lane's row of its quad.
    DdxFine ddx_fine: Unary [FLOAT LANES QUADS];
    /// The lower lane's value less the upper one's, in this lane's column of its quad.
    DdyFine ddy_fine: Unary [FLOAT LANES QUADS];
    /// As [`Op::DdxFine`], in the quad's first row.
    DdxCoarse ddx_coarse: Unary [FLOAT LANES QUADS];
    /// As [`Op::DdyFine`], in the quad's first column.
    DdyCoarse ddy_coarse: Unary [FLOAT LANES QUADS];
}

impl Op {
    /// Each f16 op that has a form for two halves at once, with that form.
    const PAIRS: [(Self, Self); 6] = [
        (Self::FAdd, Self::FAddPair),
        (Self::FSub, Self::FSubPair),
        (Self::FMul, Self::FMulPair),
        (Self::FFma, Self::FFmaPair),
        (Self::FMin, Self::FMinPair),
        (Self::FMax, Self::FMaxPair),
    ];

    /// Whether this subgroup op gives back a first operand on which all lanes agree.
    pub(crate) fn keeps_uniform_operand(self) -> bool {
        use Op::*;
        matches!(
            self,
            Any | ReadFirst
                | ReadLane
                | Shuffle
                | ShuffleXor
                | ShuffleUp
                | ShuffleDown
                | QuadBroadcast
        )
    }

    /// The op that does this one on both halves of a word.
    pub(crate) fn on_halves(self) -> Option<Self> {
        Self::PAIRS
            .iter()
            .find(|pair| pair.0 == self)
            .map(|pair| pair.1)
    }

    /// The op that this one does on each half of a word.
    pub fn on_each_half(self) -> Option<Self> {
        Self::PAIRS
            .iter()
            .find(|pair| pair.1 == self)
            .map(|pair| pair.0)
    }
}
