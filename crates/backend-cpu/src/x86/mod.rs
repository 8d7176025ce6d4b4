//! Everything that is specific to x86-64: AVX2, FMA, F16C and BMI.

mod assembler;
mod emit;
mod emit_atomic;
mod emit_gather;
mod emit_memory;
mod executable;
mod frame;
mod inst;
mod listing;
mod registers;
mod select;

pub(crate) use emit::Generated;
pub(crate) use executable::{Executable, check_host};
use ir_core::float::Rounding;
use ir_core::{
    FloatControls, Function, Interface, MemoryShape, Op, Pipeline, Space, Support, Tuning, Type,
};
pub use listing::Line;
pub(crate) use listing::{lines, listing};
use machine_ir::Liveness;

use crate::Error;
use crate::program::Style;

const SUPPORT: Support = {
    use Op::*;
    const NARROW: &[Type] = &[Type::I8, Type::I16];
    const NOT_WORDS: &[Type] = &[Type::BOOL, Type::I8, Type::I16, Type::I64];
    const INTEGER: &[Op] = &[
        IAdd, ISub, IMul, UMulHigh, SMulHigh, UDiv, IAbs, UMin, UMax, SMin, SMax, And, Or, Xor,
        Not, Shl, UShr, SShr, IEq, INe, ULt, ULe, SLt, SLe,
    ];
    const FLOAT: &[Op] = &[
        FAdd, FSub, FMul, FFma, FDiv, FNeg, FAbs, FMin, FMax, FFloor, FCeil, FTrunc, FRound, FSqrt,
        FEq, FNe, FLt, FLe,
    ];
    const ABSENT: &[Op] = &[
        SDiv,
        URem,
        SRem,
        UBitField,
        SBitField,
        BitSelect,
        BitReverse,
        BitCount,
        FindLsb,
        FindMsb,
        UDot4,
        SDot4,
        SUDot4,
        FSaturate,
        FFract,
        FRcp,
        FRsqrt,
        FExp2,
        FLog2,
        FExp,
        FLog,
        FPow,
        FSin,
        FCos,
        FSinTurns,
        FCosTurns,
        FTanh,
        FLdexp,
        FMantissa,
        FExponent,
        High,
        Pack,
        ZExt,
        SExt,
        FConvert,
        FConvertTowardZero,
        FToS,
        FToU,
        SToF,
        UToF,
        GlobalId,
        Any,
        Elect,
        ShuffleXor,
        ShuffleUp,
        ShuffleDown,
        QuadBroadcast,
        DdxFine,
        DdyFine,
        DdxCoarse,
        DdyCoarse,
    ];
    Support::ALL
        .without(ABSENT, &Type::SCALARS)
        .without(INTEGER, NARROW)
        .without(INTEGER, &[Type::I64])
        .without(FLOAT, NARROW)
        .without(&[Phi, Select, AnyExt], &[Type::I64])
        .without(
            &[
                ReadFirst,
                ReadLane,
                Shuffle,
                Reduce,
                InclusiveScan,
                ExclusiveScan,
            ],
            NOT_WORDS,
        )
        .with(&[UDiv, URem], &[Type::I64])
        .with_conversion(High, Type::I64, Type::I32)
        .with_conversion(Pack, Type::I32, Type::I64)
        .with_conversion(ZExt, Type::BOOL, Type::I32)
        .with_conversion(FConvert, Type::I16, Type::I32)
        .with_conversion(FConvert, Type::I32, Type::I16)
        .with_conversion(FConvertTowardZero, Type::I32, Type::I16)
        .with_conversion(FConvert, Type::I32, Type::I64)
        .with_conversion(FConvert, Type::I64, Type::I32)
        .with_conversion(FToS, Type::I32, Type::I32)
        .with_conversion(FToS, Type::I64, Type::I32)
        .with_conversion(SToF, Type::I32, Type::I32)
        .with_conversion(SToF, Type::I32, Type::I64)
        .lowered_by(crate::math::lower)
};

const TUNING: Tuning = Tuning {
    support: SUPPORT,
    memory: |space, _| MemoryShape {
        // Past the end of a private word lies the next lane's.
        aligns: [if space == Space::Private { 4 } else { 1 }; 3],
        ..MemoryShape::quads(u32::MAX)
    },
    wraps_within_accesses: true,
    unscales_offsets: false,
    unroll_budget: 1 << 13,
    select_array_bytes: 16,
    ..Tuning::GENERIC
};

pub(crate) fn tuning(controls: &FloatControls) -> Tuning {
    let mut tuning = TUNING;
    // Fusing saves two conversions. To round toward zero takes the optimiser's longer way.
    if controls[Type::I16].rounding == Rounding::Nearest {
        tuning.support = tuning.support.with(&[Op::FFma], &[Type::I16]);
    }
    tuning
}

/// Selects, allocates and encodes a function that was optimised with [`tuning`].
pub(crate) fn generate(
    function: &Function,
    interface: &Interface,
    style: Style,
    pipeline: &mut Pipeline,
) -> Result<Generated, Error> {
    let mut selected = pipeline.time("select", || select::select(function, interface, style))?;
    pipeline.dump(&selected.function);
    let registers = registers::Registers {
        force_spill: style == Style::Stressed,
    };
    let liveness = pipeline.time("liveness", || Liveness::new(&selected.function));
    selected.function.inspect(&liveness, pipeline);
    let allocation = pipeline.time("allocate", || {
        regalloc::allocate_with(&selected.function, &liveness, &registers)
    })?;
    if pipeline.validate {
        regalloc::check(&selected.function, &registers, &allocation)?;
    }
    let generated = pipeline.time("encode", || emit::emit(selected, &allocation))?;
    pipeline.inspect_code(|| lines(&generated).into_iter().map(Into::into).collect());
    Ok(generated)
}
