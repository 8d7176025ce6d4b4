//! The fields of an instruction that are not operands, and the values that they take.

/// A field that refines an opcode. Which ones an opcode has is in its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    /// Clamps a float to [0, 1], or an integer to its range.
    Saturate,
    /// The constant of `ldimm`.
    Literal,
    SpecialRegister,
    /// Scales the last addend, or a memory index, by a power of two.
    Shift,
    Rounding,
    /// The width of a bit field; 0 stands for 32.
    FieldWidth,
    /// A jump's distance in bytes from its own start.
    JumpOffset,
    /// Levels of the exec stack.
    Nest,
    /// The cache hint of the nesting counter.
    CacheCounter,
    IntCondition,
    FloatCondition,
    /// Set for the whole SIMD-group, clear for each quad.
    WholeGroup,
    Rotate,
    ShuffleOp,
    /// Makes a reduction an exclusive scan.
    Prefix,
    ReduceOp,
    /// The scoreboard slot.
    Slot,
    Format,
    /// Which of four elements a memory or texture instruction moves.
    Mask,
    /// The halves that a store to uniforms moves.
    UniformMask,
    Coherency,
    AtomicOp,
    /// Marks a vertex shader's final output.
    Last,
    /// The earlier fragments' work that a pixel wait or release orders.
    PixelFences,
    PixelMode,
    /// A byte offset within a pixel of the tile buffer.
    TileOffset,
    ExplicitPosition,
    /// Bit 0 for depth, bit 1 for stencil.
    DepthStencil,
    /// How many consecutive inputs are interpolated; 0 stands for 4.
    Channels,
    Forward,
    Elide,
    Interpolation,
    /// Ends helper lanes.
    Kill,
    Shadow,
    TexelOffset,
    QueryLod,
    /// Orders an image load after earlier writes.
    ReadWrite,
    CoherentImage,
    Sparse,
    Dimension,
    LodMode,
    /// 0, or twice the gathered channel plus one.
    Gather,
    RoundToZero,
}

/// Declares the values of a modifier, each with its encoding and its name in listings.
macro_rules! values {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $bits:literal $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$note])* $variant = $bits,)*
        }

        impl $name {
            pub const fn from_bits(bits: u32) -> Option<Self> {
                match bits {
                    $($bits => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl From<$name> for u32 {
            fn from(value: $name) -> u32 {
                value as u32
            }
        }
    };
}

values!(
    /// Selects have only the first six. Bit 3 inverts, and bit 2 sign-extends narrow sources.
    IntCondition {
        Equal = 0 "ieq",
        UnsignedLess = 1 "ult",
        UnsignedGreater = 2 "ugt",
        SignedEqual = 4 "seq",
        SignedLess = 5 "slt",
        SignedGreater = 6 "sgt",
        NotEqual = 8 "ine",
        UnsignedNotLess = 9 "ugte",
        UnsignedNotGreater = 10 "ulte",
        SignedNotEqual = 12 "nseq",
        SignedNotLess = 13 "sgte",
        SignedNotGreater = 14 "slte",
    }
);

values!(
    /// Selects have only the first seven, which are ordered. Bit 3 inverts.
    FloatCondition {
        Equal = 0 "feq",
        Less = 1 "flt",
        Greater = 2 "fgt",
        /// Also true if only the second source is NaN, so that a select makes a minimum.
        LessOrNanSecond = 3 "fltn",
        GreaterEqual = 5 "fgte",
        LessEqual = 6 "flte",
        /// Also true if only the second source is NaN, so that a select makes a maximum.
        GreaterOrNanSecond = 7 "fgtn",
        NotEqual = 8 "fneq",
        NotLess = 9 "fnlt",
        NotGreater = 10 "fngt",
        NotLessOrNanSecond = 11 "fnltn",
        NotGreaterEqual = 13 "fngte",
        NotLessEqual = 14 "fnlte",
        NotGreaterOrNanSecond = 15 "fngtn",
    }
);

values!(Rounding {
    TowardZero = 0 "rtz",
    NearestEven = 1 "rte",
});

values!(
    /// How an element is stored in memory.
    Format {
        I8 = 0 "i8",
        I16 = 1 "i16",
        I32 = 2 "i32",
        F16 = 3 "f16",
        Unorm8 = 4 "u8norm",
        Snorm8 = 5 "s8norm",
        Unorm16 = 6 "u16norm",
        Snorm16 = 7 "s16norm",
        Rgb10a2 = 8 "rgb10a2",
        Srgba8 = 10 "srgba8",
        Rg11b10f = 12 "rg11b10f",
        Rgb9e5 = 13 "rgb9e5",
        Rg11b10fTruncated = 14 "rg11b10f_rtz",
        Rgb9e5Truncated = 15 "rgb9e5_rtz",
    }
);

values!(AtomicOp {
    Add = 0 "add",
    Sub = 1 "sub",
    Exchange = 2 "xchg",
    /// Takes the new value, then the one to compare with, in a register pair.
    CompareExchange = 3 "cmpxchg",
    UnsignedMin = 4 "umin",
    SignedMin = 5 "imin",
    UnsignedMax = 6 "umax",
    SignedMax = 7 "imax",
    And = 8 "and",
    Or = 9 "or",
    Xor = 10 "xor",
});

values!(ReduceOp {
    And = 0 "and",
    FloatAdd = 1 "fadd",
    Or = 2 "or",
    FloatMul = 3 "fmul",
    Xor = 4 "xor",
    FloatMin = 5 "fmin",
    FloatMax = 7 "fmax",
    Add = 16 "iadd",
    SignedMin = 20 "smin",
    SignedMax = 22 "smax",
    UnsignedMin = 28 "umin",
    UnsignedMax = 30 "umax",
});

values!(ShuffleOp {
    Index = 0 "",
    Xor = 1 "xor",
    Up = 2 "up",
    Down = 3 "down",
});

values!(Interpolation {
    Center = 0 "",
    SampleImmediate = 1 "sample",
    Centroid = 2 "centroid",
    SampleRegister = 3 "sample",
});

values!(Dimension {
    D1 = 0 "1d",
    D1Array = 1 "1d_array",
    D2 = 2 "2d",
    D2Array = 3 "2d_array",
    D2Multisampled = 4 "2d_ms",
    D3 = 5 "3d",
    Cube = 6 "cube",
    CubeArray = 7 "cube_array",
    D2MultisampledArray = 8 "2d_ms_array",
});

values!(
    /// Where a sample's level of detail comes from. Levels and biases are f16.
    LodMode {
        Automatic = 0 "auto_lod",
        UniformBias = 1 "auto_lod_bias",
        UniformLevel = 2 "lod_min",
        Gradients = 4 "lod_grad",
        Bias = 5 "auto_lod_bias",
        Level = 6 "lod_min",
        UniformBiasAndMinimum = 9 "auto_lod_bias_min",
        GradientsAndMinimum = 12 "lod_grad_min",
        BiasAndMinimum = 13 "auto_lod_bias_min",
    }
);

values!(SpecialRegister {
    WorkgroupX = 0 "threadgroup_in_grid_x",
    WorkgroupY = 1 "threadgroup_in_grid_y",
    WorkgroupZ = 2 "threadgroup_in_grid_z",
    WorkgroupSizeX = 4 "threads_per_threadgroup_x",
    WorkgroupSizeY = 5 "threads_per_threadgroup_y",
    WorkgroupSizeZ = 6 "threads_per_threadgroup_z",
    DispatchedSizeX = 8 "dispatch_threads_per_threadgroup_x",
    DispatchedSizeY = 9 "dispatch_threads_per_threadgroup_y",
    DispatchedSizeZ = 10 "dispatch_threads_per_threadgroup_z",
    TileWidth = 12 "threadgroup_width",
    TileHeight = 13 "threadgroup_height",
    SamplesLog2 = 14 "samples_log2",
    Core = 20 "core_index",
    VmSlot = 21 "vm_slot",
    LocalX = 48 "thread_in_threadgroup_x",
    LocalY = 49 "thread_in_threadgroup_y",
    LocalZ = 50 "thread_in_threadgroup_z",
    LocalIndex = 51 "thread_index_in_threadgroup",
    Lane = 52 "thread_index_in_simdgroup",
    SimdGroup = 53 "simdgroup_index_in_threadgroup",
    ActiveIndexInQuad = 56 "active_thread_index_in_quadgroup",
    ActiveCountInQuad = 57 "total_active_threads_in_quadgroup",
    ActiveIndex = 58 "active_thread_index_in_simdgroup",
    ActiveCount = 59 "total_active_threads_in_simdgroup",
    Coverage = 60 "internal_coverage_mask",
    BackFacing = 62 "backfacing",
    /// Zero in helper lanes.
    IsCovered = 63 "is_active_thread",
    GlobalX = 80 "thread_in_grid_x",
    GlobalY = 81 "thread_in_grid_y",
    GlobalZ = 82 "thread_in_grid_z",
    InputSampleMask = 124 "input_sample_mask",
    HelperOp = 144 "helper_op",
    HelperArgumentLow = 146 "helper_arg_l",
    HelperArgumentHigh = 147 "helper_arg_h",
});

/// How a modifier's value appears in a listing.
pub(super) enum Shown {
    /// A name, or nothing if it is empty.
    Text(&'static str),
    Number(i64),
}

impl Modifier {
    /// `None` if the hardware has no such value.
    pub(super) fn show(self, bits: u32) -> Option<Shown> {
        const MASKS: [&str; 16] = [
            "none", "x", "y", "xy", "z", "xz", "yz", "xyz", "w", "xw", "yw", "xyw", "zw", "xzw",
            "yzw", "xyzw",
        ];
        let one_of = |names: &[&'static str]| names.get(bits as usize).copied();
        let flag = |name| one_of(&["", name]);
        let text = match self {
            Self::JumpOffset => return Some(Shown::Number((bits as i32).into())),
            Self::Literal
            | Self::FieldWidth
            | Self::Nest
            | Self::PixelFences
            | Self::PixelMode
            | Self::TileOffset => return Some(Shown::Number(bits.into())),
            // These show in the operands.
            Self::UniformMask | Self::DepthStencil | Self::Channels | Self::TexelOffset => Some(""),
            Self::Saturate => flag("sat"),
            Self::CacheCounter => flag("cache"),
            Self::Rotate => flag("rotate"),
            Self::Prefix => flag("prefix"),
            Self::Last => flag("last"),
            Self::ExplicitPosition => flag("explicit_coords"),
            Self::Forward => flag("fwd"),
            Self::Elide => flag("elide"),
            Self::Kill => flag("kill"),
            Self::Shadow => flag("shadow"),
            Self::QueryLod => flag("query_lod"),
            Self::ReadWrite => flag("rw"),
            Self::CoherentImage => flag("coherent"),
            Self::Sparse => flag("sparse"),
            Self::RoundToZero => flag("rtz"),
            Self::WholeGroup => one_of(&["quad", ""]),
            Self::Slot => one_of(&["a", "b"]),
            Self::Shift => one_of(&["", "lsl 1", "lsl 2", "lsl 3", "lsl 4"]),
            Self::Mask => one_of(&MASKS),
            Self::Coherency => one_of(&["", "coherent1", "coherent2", "coherent"]),
            Self::Gather => match bits {
                0 => Some(""),
                1 => Some("gather_r"),
                3 => Some("gather_g"),
                5 => Some("gather_b"),
                7 => Some("gather_a"),
                _ => None,
            },
            Self::SpecialRegister => SpecialRegister::from_bits(bits).map(SpecialRegister::name),
            Self::Rounding => Rounding::from_bits(bits).map(Rounding::name),
            Self::IntCondition => IntCondition::from_bits(bits).map(IntCondition::name),
            Self::FloatCondition => FloatCondition::from_bits(bits).map(FloatCondition::name),
            Self::ShuffleOp => ShuffleOp::from_bits(bits).map(ShuffleOp::name),
            Self::ReduceOp => ReduceOp::from_bits(bits).map(ReduceOp::name),
            Self::Format => Format::from_bits(bits).map(Format::name),
            Self::AtomicOp => AtomicOp::from_bits(bits).map(AtomicOp::name),
            Self::Interpolation => Interpolation::from_bits(bits).map(Interpolation::name),
            Self::Dimension => Dimension::from_bits(bits).map(Dimension::name),
            Self::LodMode => LodMode::from_bits(bits).map(LodMode::name),
        };
        text.map(Shown::Text)
    }
}
