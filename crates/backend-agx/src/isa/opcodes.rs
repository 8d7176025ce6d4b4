//! Every opcode, with its name in listings, its layout and its fixed bits.

use super::layouts::{self, Layout};

/// Declares opcodes as `Name "mnemonic" LAYOUT pattern;`.
///
/// The decoder takes the first that matches, so a special case comes before its general form.
macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident $mnemonic:literal $layout:ident $pattern:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Opcode {
            $($(#[$doc])* $name,)*
        }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }

        static ROWS: [Row; Opcode::ALL.len()] =
            [$(Row { mnemonic: $mnemonic, layout: &layouts::$layout, pattern: $pattern },)*];
    };
}

pub(super) struct Row {
    pub(super) mnemonic: &'static str,
    pub(super) layout: &'static Layout,
    pub(super) pattern: u128,
}

const fn convert(mode: u128) -> u128 {
    0x803e | mode << 16
}

/// Bit `a + 2b` of the truth table is the result for source bits `a` and `b`.
const fn logic(table: u128) -> u128 {
    0x7e | (table & 3) << 26 | (table >> 2) << 38
}

const fn float_unary(function: u128) -> u128 {
    0x0a | function << 28
}

const fn fence(code: u128) -> u128 {
    0xf5 | code << 8
}

const SUBTRACT: u128 = 1 << 27;
const DEVICE: u128 = 1 << 26 | 1 << 46;

opcodes! {
    Ldimm16 "ldimm" LITERAL_16 0x62;
    Ldimm32 "ldimm" LITERAL_32 0x62;
    /// Reads a special register.
    GetSpecial "mov" SPECIAL 0x72;

    /// `a + (b << shift)`.
    Iadd "iadd" ADD 0x0e;
    Isub "isub" ADD 0x0e | SUBTRACT;
    Imul "imul" MULTIPLY 0x1e;
    /// `a * b + (c << shift)`.
    Imadd "imadd" MULTIPLY_ADD 0x1e;
    Imsub "imsub" MULTIPLY_ADD 0x1e | SUBTRACT;

    U8ToFloat "u8_to_f" CONVERT convert(0);
    S8ToFloat "s8_to_f" CONVERT convert(1);
    FloatToU16 "f_to_u16" CONVERT convert(4);
    FloatToS16 "f_to_s16" CONVERT convert(5);
    U16ToFloat "u16_to_f" CONVERT convert(6);
    S16ToFloat "s16_to_f" CONVERT convert(7);
    FloatToU32 "f_to_u32" CONVERT convert(8);
    FloatToS32 "f_to_s32" CONVERT convert(9);
    U32ToFloat "u32_to_f" CONVERT convert(10);
    S32ToFloat "s32_to_f" CONVERT convert(11);

    /// Like every shift, it reads seven bits of its count.
    Shl "shl" SHIFT 0x2e;
    Shr "shr" SHIFT 0x802e;
    /// Inserts the low bits of `b` into `a` at bit `c`.
    Bfi "bfi" BIT_FIELD 0x2e;
    /// Replaces the low bits of `a` with the field of `b` at bit `c`.
    Bfeil "bfeil" BIT_FIELD 0x802e;
    /// The field at bit `c` of the pair whose high word is `b`.
    Extr "extr" BIT_FIELD 0x2e | 1 << 26;
    Shlhi "shlhi" BIT_FIELD 0x2e | 2 << 26;
    Shrhi "shrhi" BIT_FIELD 0x802e | 2 << 26;
    /// Shifts `a` by `b`, and ignores `c`.
    Asr "asr" BIT_FIELD 0x802e | 1 << 26;
    Asrh "asrh" BIT_FIELD 0x802e | 3 << 26;

    Mov "mov" INTEGER_1 logic(0b1010);
    Not "not" INTEGER_1 logic(0b0101);
    And "and" INTEGER_2 logic(0b1000);
    /// `!a & b`.
    AndNotFirst "andn1" INTEGER_2 logic(0b0100);
    /// `a & !b`.
    AndNotSecond "andn2" INTEGER_2 logic(0b0010);
    Xor "xor" INTEGER_2 logic(0b0110);
    Or "or" INTEGER_2 logic(0b1110);
    Nor "nor" INTEGER_2 logic(0b0001);
    Xnor "xnor" INTEGER_2 logic(0b1001);
    OrNotFirst "orn1" INTEGER_2 logic(0b1101);
    OrNotSecond "orn2" INTEGER_2 logic(0b1011);
    Nand "nand" INTEGER_2 logic(0b0111);
    Interleave "intl" INTEGER_2 0x3e;
    BitReverse "bitrev" INTEGER_1 0x3e | 1 << 26;
    PopCount "popcnt" INTEGER_1 0x3e | 2 << 26;
    /// The index of the highest set bit, or -1.
    FindMsb "ffs" INTEGER_1 0x3e | 3 << 26;

    Ffma "ffma" FLOAT_3 0x3a;
    Fadd "fadd" FLOAT_2 0x2a;
    Fmul "fmul" FLOAT_2 0x1a;
    Hfma "hfma" HALF_3 0x36;
    Hadd "hadd" HALF_2 0x26;
    Hmul "hmul" HALF_2 0x16;
    Floor "floor" FLOAT_1 float_unary(0);
    /// A reciprocal square root whose product with its source is right at zero and infinity too.
    RsqrtForSqrt "rsqrts" FLOAT_1 float_unary(1);
    DerivativeX "dfdx" FLOAT_1 float_unary(4);
    DerivativeY "dfdy" FLOAT_1 float_unary(6);
    Rcp "rcp" FLOAT_1 float_unary(8);
    Rsqrt "rsqrt" FLOAT_1 float_unary(9);
    /// Folds an angle of 0 to 4 quarter turns into the `x` of -1 to 1 that has the same sine.
    SineFold "sinr" FLOAT_1 float_unary(10);
    Log2 "log2" FLOAT_1 float_unary(12);
    Exp2 "exp2" FLOAT_1 float_unary(13);
    /// The sine of `x` quarter turns, divided by `x`.
    SineRatio "sinc" FLOAT_1 float_unary(14);
    Ceil "ceil" FLOAT_1 float_unary(16);
    Trunc "trunc" FLOAT_1 float_unary(32);
    RoundEven "rint" FLOAT_1 float_unary(48);

    /// `if a ? b { c } else { d }`.
    IntSelect "csel" INTEGER_SELECT 0x12;
    FloatSelect "csel" FLOAT_SELECT 0x02;

    Stop "stop" BARE 0x88;
    Trap "trap" BARE 0x08;
    JumpAny "jmp_any" JUMP 0xc000;
    JumpNone "jmp_none" JUMP 0xc020;
    PopExec "pop_exec" POP 0x652;
    /// Recomputes the active lanes from the nesting counter.
    UpdateExec "update_exec" UPDATE 0x42;
    IfInt "if" INTEGER_EXEC 0x52;
    ElseInt "else" INTEGER_EXEC 0x252;
    WhileInt "while" INTEGER_EXEC 0x452;
    IfFloat "if" FLOAT_EXEC 0x42;
    ElseFloat "else" FLOAT_EXEC 0x242;
    WhileFloat "while" FLOAT_EXEC 0x442;

    ActiveLanes "ballot" ACTIVE_LANES 0x32 | 1 << 16 | 3 << 47;
    IntBallot "ballot" BALLOT 0x32;
    FloatBallot "ballot" FLOAT_BALLOT 0x22;
    Shuffle "shuffle" SHUFFLE 0x6f;
    QuadReduce "quad" REDUCE 0x806f;
    SimdReduce "simd" REDUCE 0x806f | 1 << 29;

    Wait "wait" WAIT 0x38;
    Load "load" DEVICE_LOAD 0x05 | DEVICE;
    Store "store" DEVICE_STORE 0x45 | DEVICE;
    Atomic "atomic" DEVICE_ATOMIC 0x15 | DEVICE | 1 << 31;
    /// Writes uniforms, in a preamble.
    UniformStore "mov" UNIFORM_STORE 0x3d00_00c5;
    StackLoad "stack_load" STACK_LOAD 0x35 | DEVICE;
    StackStore "stack_store" STACK_STORE 0xb5 | DEVICE;
    /// Grows the stack by a number of words.
    StackAdjust "stack_adjust" STACK_ADJUST 0x0401_00b5 | 2 << 36;
    LocalLoad "lload" LOCAL_LOAD 0x69;
    LocalStore "lstore" LOCAL_STORE 0x29;
    LocalAtomic "latomic" LOCAL_ATOMIC 0x19 | 1 << 36 | 1 << 47;

    Barrier "barrier" BARE 0x68;
    MemoryBarrier "memory_barrier" BARE fence(0x96);
    // What each of the other fences does alone is not known, only which sequences work.
    MemoryBarrier2 "memory_barrier_2" BARE fence(0x9a);
    MemoryBarrier3 "memory_barrier_3" BARE fence(0x99);
    DeviceBarrier1 "device_barrier_1" BARE fence(0x9d);
    DeviceBarrier2 "device_barrier_2" BARE fence(0x9e);
    UnknownBarrier1 "unknown_barrier_1" BARE fence(0x33);
    UnknownBarrier2 "unknown_barrier_2" BARE fence(0x03);
    ImageBarrier1 "image_barrier_1" BARE fence(0xaa);
    ImageBarrier2 "image_barrier_2" BARE fence(0xae);
    ImageBarrier3 "image_barrier_3" BARE fence(0xa9);
    ImageBarrier4 "image_barrier_4" BARE fence(0xad);
    FlushToTexture "flush_memory_to_texture" BARE fence(0x40);

    StoreVarying "st_var" VERTEX_OUTPUT 0x8000_0011;
    NoVaryings "no_var" BARE_LONG 0x8000_0051;
    Iterate "iter" ITERATE 0x21;
    /// Interpolates, and divides by the interpolated second source.
    IterateProjected "iter" ITERATE_PROJECTED 0x61;
    LoadCoefficients "ldcf" LOAD_COEFFICIENTS 0x4000_00a1;
    PixelWait "pixwait" PIXEL_FENCE 0x48;
    PixelRelease "pixrel" PIXEL_FENCE 0x58;
    /// Of the samples in `a`, keeps and tests those in `b` and discards the rest.
    SampleMask "sample_mask" SAMPLE_MASK 0xc1;
    EmitDepthStencil "zs_emit" DEPTH_STENCIL 0x41;
    TileLoad "ld_tile" TILE_LOAD 0x49 | 1 << 35;
    TileStore "st_tile" TILE_STORE 0x09;

    LoadTextureState "load" TEXTURE_STATE 0x10_00ed;
    LoadSamplerState "load" SAMPLER_STATE 0x10_00ad;
    Sample "smpf" SAMPLE 0x31 | 3 << 45;
    /// Reads a texel at integer coordinates.
    Fetch "smpi" SAMPLE 0x71 | 3 << 45;
    ImageWrite "imgw" IMAGE_WRITE 0x80_00f1 | 9 << 43;
}

impl Opcode {
    pub(super) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn mnemonic(self) -> &'static str {
        self.row().mnemonic
    }

    /// Whether the instruction completes later, on a scoreboard slot.
    pub fn is_asynchronous(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            Load | Store
                | Atomic
                | StackLoad
                | StackStore
                | Sample
                | Fetch
                | LoadTextureState
                | LoadSamplerState
        )
    }

    /// Whether the instruction orders memory, so that both slots must be idle before it.
    pub fn is_barrier(self) -> bool {
        self == Self::Barrier || self.row().pattern as u8 == fence(0) as u8
    }

    /// Whether the instruction updates the nesting counter, and so which lanes run.
    pub fn changes_active_lanes(self) -> bool {
        use Opcode::*;
        matches!(
            self,
            PopExec | UpdateExec | IfInt | ElseInt | WhileInt | IfFloat | ElseFloat | WhileFloat
        )
    }

    /// The cycles after which a dependent instruction can start. These are estimates.
    pub fn latency(self) -> u32 {
        use Opcode::*;
        match self {
            Sample | Fetch => 200,
            _ if self.is_asynchronous() => 100,
            LocalLoad | LocalAtomic | TileLoad | QuadReduce | SimdReduce => 20,
            Rsqrt | RsqrtForSqrt | Iterate | IterateProjected | LoadCoefficients => 6,
            Rcp | Log2 | Exp2 | SineRatio | Shuffle | IntBallot | FloatBallot => 5,
            Imul | Imadd | Imsub | Shl | Shr | Bfi | Bfeil | Extr | Asr | Floor | SineFold => 3,
            Ldimm16 | Ldimm32 => 1,
            _ => 2,
        }
    }
}

impl Opcode {
    /// A lane's nesting counter after this instruction, given its `nest` and whether its condition
    /// holds. A lane runs when its counter is 0.
    pub fn next_depth(self, depth: u16, nest: u16, holds: bool) -> u16 {
        use Opcode::*;
        match (self, depth) {
            (PopExec, _) => depth.saturating_sub(nest),
            (IfInt | IfFloat, 0) | (ElseInt | ElseFloat, 1) => u16::from(!holds),
            (IfInt | IfFloat, _) => depth.wrapping_add(nest),
            (ElseInt | ElseFloat, 0) => nest,
            (WhileInt | WhileFloat, _) if depth < nest => nest * u16::from(!holds),
            _ => depth,
        }
    }
}
