//! Checks an instruction's types and fixed part against its op.

use smallvec::SmallVec;

use super::{Verdict, require};
use crate::{
    Access, AtomicOp, Dim, Function, ImageFlags, Imm, Inst, Op, Signature, Space, Traits, Type,
    Value, identity,
};

pub(super) fn check(function: &Function, value: Value) -> Verdict {
    let inst = &function[value];
    let args: SmallVec<[Type; 4]> = function
        .args(value)
        .iter()
        .map(|&arg| function.ty(arg))
        .collect();
    require(!args.contains(&Type::VOID), "an operand has no result")?;
    require(
        inst.imm.kind() == inst.op.imm_kind(),
        "the fixed part does not suit the op",
    )?;
    require(
        fits_signature(function, inst, &args),
        "the types do not suit the op",
    )?;
    match inst.imm {
        Imm::Access(access) | Imm::Atomic(_, access) => check_access(function, inst, access),
        Imm::Image(_) => require(
            fits_image(function, value),
            "the operands do not suit the image op",
        ),
        Imm::Reduction(reduction) => {
            let cluster = u32::from(reduction.cluster);
            require(
                cluster.is_power_of_two() && cluster <= function.env.subgroup_size,
                "the cluster size is wrong",
            )?;
            require(
                identity(reduction.op, Type::I32).is_some() && accepts(reduction.op, inst.ty),
                "the op cannot reduce this type",
            )
        }
        Imm::Index(axis) if inst.op.signature() == Signature::Source => {
            require(axis < 3, "there is no such axis")
        }
        Imm::Port(port) => require(port.component < 4, "there is no such component"),
        Imm::Varying(varying) => require(varying.port.component < 4, "there is no such component"),
        _ => Ok(()),
    }
}

fn is_integer(ty: Type) -> bool {
    ty.count() == 1 && ty != Type::BOOL
}

fn is_float(ty: Type) -> bool {
    is_integer(ty) && ty != Type::I8
}

/// Whether a type may be an op's first operand.
fn accepts(op: Op, ty: Type) -> bool {
    use Op::*;
    match op {
        UBitField | SBitField | UDot4 | SDot4 | SUDot4 | BufferSize => ty == Type::I32,
        FExp2 | FLog2 | FExp | FLog | FPow | FSin | FCos | FSinTurns | FCosTurns | FTanh => {
            matches!(ty, Type::I16 | Type::I32)
        }
        _ if op.on_each_half().is_some() => ty == Type::I32,
        Any => ty == Type::BOOL,
        And | Or | Xor | Not | ZExt => ty.count() == 1,
        _ if op.is(Traits::FLOAT) => is_float(ty),
        _ if op.is(Traits::LANES) => ty.count() == 1,
        _ => is_integer(ty),
    }
}

fn fits_signature(function: &Function, inst: &Inst, args: &[Type]) -> bool {
    let (op, ty) = (inst.op, inst.ty);
    let all = |wanted: Type| args.iter().all(|&arg| arg == wanted);
    match op.signature() {
        Signature::Unary | Signature::Binary | Signature::Ternary => accepts(op, ty) && all(ty),
        Signature::Compare => accepts(op, args[0]) && all(args[0]) && ty == Type::BOOL,
        Signature::Shift => accepts(op, ty) && args == [ty, Type::I32],
        Signature::Count => accepts(op, args[0]) && ty == Type::I32,
        Signature::Convert => accepts(op, args[0]) && converts(op, args[0], ty),
        Signature::Source => ty == Type::I32,
        Signature::Fixed(_) | Signature::Variadic => fits_own_rule(function, inst, args),
    }
}

fn converts(op: Op, from: Type, to: Type) -> bool {
    match op {
        Op::Trunc => is_integer(to) && to.bits() < from.bits(),
        Op::High => is_integer(to) && 2 * to.bits() == from.bits(),
        Op::ZExt | Op::SExt | Op::AnyExt => is_integer(to) && to.bits() > from.bits(),
        Op::FConvert => is_float(to) && to != from,
        Op::FConvertTowardZero => is_float(to) && to.bits() < from.bits(),
        Op::SToF | Op::UToF => is_float(to),
        _ => is_integer(to),
    }
}

fn fits_own_rule(function: &Function, inst: &Inst, args: &[Type]) -> bool {
    let ty = inst.ty;
    let all = |wanted: Type| args.iter().all(|&arg| arg == wanted);
    match inst.op {
        Op::Phi => ty.count() == 1 && all(ty),
        Op::Tuple => {
            (2..=Type::MAX_COUNT).contains(&args.len())
                && args.len() == ty.count()
                && is_integer(args[0])
                && all(ty.element())
        }
        Op::Extract => args[0].count() > inst.index().max(1) && ty == args[0].element(),
        Op::Select => ty.count() == 1 && args == [Type::BOOL, ty, ty],
        Op::Pack => {
            is_integer(args[0]) && all(args[0]) && is_integer(ty) && ty.bits() == 2 * args[0].bits()
        }
        Op::Load => ty != Type::VOID && is_integer(ty.element()),
        Op::Store => ty == Type::VOID && is_integer(args[2].element()),
        Op::Atomic => matches!(inst.imm, Imm::Atomic(op, _) if fits_atomic(op, ty, args[2])),
        Op::Barrier | Op::Print => ty == Type::VOID,
        Op::Ballot => all(Type::BOOL) && ty == function.env.mask_type(),
        Op::Elect | Op::IsHelper => ty == Type::BOOL,
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => all(ty),
        Op::Output => ty == Type::VOID && all(Type::I32),
        Op::Demote => ty == Type::VOID && all(Type::BOOL),
        Op::InterpolateAt => ty == Type::I32 && all(ty),
        Op::SamplePosition => ty == Type::I32.tuple(2) && all(Type::I32),
        _ => inst.op.imm_kind() == crate::ImmKind::Image,
    }
}

fn fits_atomic(op: AtomicOp, ty: Type, data: Type) -> bool {
    let count = if op == AtomicOp::CompareExchange {
        2
    } else {
        1
    };
    is_float(ty) && data == ty.tuple(count)
}

fn check_access(function: &Function, inst: &Inst, access: Access) -> Verdict {
    let base = if access.space == Space::Device {
        Type::I64
    } else {
        Type::I32
    };
    require(
        function.ty(inst.args[0]) == base && function.ty(inst.args[1]) == Type::I32,
        "the address has the wrong type",
    )?;
    require(
        access.align.is_power_of_two(),
        "the alignment is not a power of two",
    )?;
    require(
        inst.op == Op::Load || !matches!(access.space, Space::Push | Space::Constant),
        "the space is read-only",
    )?;
    require(
        inst.op != Op::Atomic || access.space != Space::Private,
        "private memory has no atomics",
    )?;
    let array = function
        .array_of(inst)
        .and_then(|id| function.env.arrays.get(id));
    require(
        !access.space.has_arrays() || array.is_some_and(|array| array.space == access.space),
        "the base is not an array of this space",
    )
}

fn fits_image(function: &Function, value: Value) -> bool {
    let Some((image, args)) = function.image_args(value) else {
        return false;
    };
    let Inst { op, ty, .. } = function[value];
    let texel = Type::I32.tuple(4);
    let layers = usize::from(image.flags.contains(ImageFlags::ARRAYED));
    let is_cube = usize::from(image.dim == Dim::Cube);
    let (sampled, addressed) = (
        image.dim.axes() + layers,
        image.dim.axes() + (layers & !is_cube),
    );
    let data = args.data.map(|data| function.ty(data));
    let (coordinates, fits_result) = match op {
        Op::ImageSample | Op::ImageSampleLod if args.compare.is_some() => {
            (sampled, ty == Type::I32)
        }
        Op::ImageSample | Op::ImageSampleLod | Op::ImageGather => (sampled, ty == texel),
        Op::ImageLod => (image.dim.axes(), ty == Type::I32.tuple(2)),
        Op::ImageLoad => (addressed, ty == texel),
        Op::ImageStore => (addressed, ty == Type::VOID && data == Some(texel)),
        Op::ImageAtomic => (
            addressed,
            ty == Type::I32
                && image
                    .atomic
                    .zip(data)
                    .is_some_and(|(op, data)| fits_atomic(op, ty, data)),
        ),
        Op::ImageSize => (0, ty == Type::I32.tuple(sampled - is_cube)),
        _ => (0, ty == Type::I32),
    };
    let samples = matches!(
        op,
        Op::ImageSample | Op::ImageSampleLod | Op::ImageGather | Op::ImageLod
    );
    let has_level = args.lod.is_some() || !args.gradients.is_empty();
    let is_word = |&arg: &Value| Some(arg) == args.data || function.ty(arg) == Type::I32;
    fits_result
        && args.coordinates.len() == coordinates
        && samples == args.sampler.is_some()
        && (op != Op::ImageSampleLod || has_level)
        && image.component < 4
        && function.args(value).iter().all(is_word)
}
