//! Runs functions in the interpreter, and a target to lower them for.

use ir_core::dispatch::Dispatch;
use ir_core::*;

/// A target with almost nothing, so that every lowering runs.
pub(crate) fn poorest_target() -> Tuning {
    use Op::*;
    let mut support = Support::ALL;
    for &op in Op::ALL {
        if !op.is(Traits::FLOAT)
            && !matches!(op, Trunc | High | Pack | Tuple | Extract | Ballot | Atomic)
        {
            support = support.without(&[op], &[Type::I64]);
        }
        if op.is(Traits::ALU | Traits::LANES) && !matches!(op, Trunc | AnyExt | FConvert) {
            support = support.without(&[op], &[Type::I8, Type::I16]);
        }
    }
    let integer = [
        UDiv, SDiv, URem, SRem, UMulHigh, SMulHigh, IAbs, UMin, UMax, SMin, SMax, UDot4, SDot4,
        SUDot4,
    ];
    let bits = [
        UBitField, SBitField, BitSelect, BitReverse, BitCount, FindLsb, FindMsb,
    ];
    let float = [
        FSub, FNeg, FAbs, FSaturate, FFract, FLdexp, FMantissa, FExponent,
    ];
    let conversions = [FConvertTowardZero, FToS, FToU, SToF, UToF];
    let lanes = [
        Any,
        Elect,
        ReadFirst,
        ShuffleXor,
        ShuffleUp,
        ShuffleDown,
        QuadBroadcast,
        Reduce,
        InclusiveScan,
        ExclusiveScan,
    ];
    let ids = [LocalId, GlobalId, SubgroupId, LaneId];
    for missing in [&integer[..], &bits, &float, &conversions, &lanes, &ids] {
        support = support.without(missing, &Type::SCALARS);
    }
    for float in [Type::I32, Type::I64] {
        support = support
            .with_conversion(FToS, float, Type::I32)
            .with_conversion(SToF, Type::I32, float);
    }
    support = support
        .without_conversion(FConvert, Type::I64, Type::I16)
        .without_conversion(FConvert, Type::I16, Type::I64)
        .without(&[Shuffle, ReadLane], &[Type::BOOL])
        .without(&[Atomic], &[Type::I16])
        .without_atomics(&[AtomicOp::FAdd, AtomicOp::UMax], false, Type::I32);
    Tuning {
        support,
        ..Tuning::GENERIC
    }
}

/// A copy that has been through the optimiser, checked after each pass.
pub(crate) fn optimized(function: &Function, tuning: &Tuning) -> Function {
    let mut function = function.clone();
    optimize(&mut function, tuning, &mut Pipeline::new(true)).unwrap();
    function
}

/// Runs one workgroup, and gives the `bytes` that it leaves in the buffer at slot 0.
pub(crate) fn run(mut function: Function, push_constants: &[u8], bytes: usize) -> Vec<u8> {
    let mut interface = Interface::compute("main", function.env.workgroup_size);
    interface.push_constant_bytes = push_constants.len() as u32;
    let interface = interface.with_binding(BindingKind::StorageBuffer, true);
    function.place_arrays();
    let shader = Shader {
        interface,
        function,
        debug: DebugInfo::default(),
    };
    let mut output = vec![0; bytes];
    let mut dispatch = Dispatch::new([1; 3]).bind(0, 0, output.as_mut_slice());
    dispatch.push_constants = push_constants;
    sim::interp::run(&shader, &mut dispatch, &Default::default()).unwrap();
    output
}

/// How many instructions have this op.
pub(crate) fn count(function: &Function, op: Op) -> usize {
    function
        .values()
        .iter()
        .filter(|&&value| function[value].op == op)
        .count()
}
