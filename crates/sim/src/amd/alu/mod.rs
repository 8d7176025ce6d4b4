//! The two ALUs.
//!
//! AMD's mnemonics are regular, so what a lane computes is defined once for each stem: `add_f16`
//! serves `v_add_f16`, `v_pk_add_f16` and `s_add_f16`. This module binds that [`Operation`] to an
//! instruction's operands and modifiers.

mod arithmetic;
mod float;
mod integer;
pub(super) mod lanes;
mod operand;
pub(super) mod scalar;
mod value;

use std::ops::Range;

use backend_aco::isa::{
    Ext, Flags, Format, Generation, Inst, Isa, Kind, Omod, Op, Operand, Type, Unused, Valu,
};
use half::f16;
use smallvec::{SmallVec, smallvec};

use self::arithmetic::Float;
pub(super) use self::float::extreme;
pub(super) use self::operand::merge_half;
use self::operand::{Destination, Field, Origin, Source};
use self::value::{Class, Flush, MAX_OPERANDS, Operation, Row, each};
use super::bits::bit;
use super::error::Fault;
use super::settings::{FloatMode, Settings};
use super::wave::Wave;

/// All that an instruction's meaning depends on, apart from the instruction and registers.
pub(super) struct Context<'a> {
    pub isa: Isa,
    pub settings: &'a Settings,
    pub mode: FloatMode,
    pub modifiers: Valu,
}

/// Working storage, kept between instructions.
pub(super) struct Rows {
    operands: [Row; MAX_OPERANDS],
    results: [Row; 2],
}

impl Default for Rows {
    fn default() -> Self {
        Self {
            operands: [[0; 64]; MAX_OPERANDS],
            results: [[0; 64]; 2],
        }
    }
}

/// One operation with its operands.
struct Part {
    operation: Operation,
    sources: SmallVec<[Source; MAX_OPERANDS]>,
    destination: Destination,
    /// Where its flags go.
    flags: [Operand; 2],
}

/// An instruction in which each lane computes its own result.
pub(super) struct Lanewise {
    /// Packed math and dual issue have two, which both read before either writes.
    parts: SmallVec<[Part; 1]>,
    /// It runs once for the wave, whatever EXEC is.
    is_scalar: bool,
    ext: Ext,
    /// The operand that DPP applies to.
    shuffled: usize,
}

impl Lanewise {
    pub(super) fn new(inst: &Inst, context: &Context) -> Result<Self, Fault> {
        let name = inst.op.info().name;
        let parts = match inst.halves() {
            Some([x, y]) => smallvec![Part::new(&x, context, None)?, Part::new(&y, context, None)?],
            None if name.starts_with("v_pk_") => {
                smallvec![
                    Part::new(inst, context, Some(false))?,
                    Part::new(inst, context, Some(true))?
                ]
            }
            None => smallvec![Part::new(inst, context, None)?],
        };
        let is_float = inst.op.info().dst.first().is_some_and(|ty| ty.is_float());
        Ok(Self {
            parts,
            is_scalar: inst.op.format().is_salu() || inst.op.has(Flags::SCALAR_RESULT),
            ext: context.modifiers.ext,
            // Mesa's errata: these integer instructions swap their operands before DPP applies.
            shuffled: usize::from(name.contains("rev_") && inst.src[1].is_some() && !is_float),
        })
    }

    #[inline]
    pub(super) fn execute(&self, wave: &mut Wave, rows: &mut Rows) {
        let mut mask = if self.is_scalar { 1 } else { wave.exec() };
        let is_shuffled = matches!(self.ext, Ext::Dpp(_) | Ext::Dpp8(_));
        let lanes = match mask {
            0 => 0..0,
            _ if is_shuffled => 0..wave.lanes(),
            _ => mask.trailing_zeros() as usize..64 - mask.leading_zeros() as usize,
        };
        let mut flags = 0;
        for (part, result) in self.parts.iter().zip(&mut rows.results) {
            for (source, row) in part.sources.iter().zip(&mut rows.operands) {
                source.read(wave, row, lanes.clone());
                source.modify(&mut row[lanes.clone()]);
            }
            if is_shuffled {
                mask = lanes::apply_dpp(self.ext, &mut rows.operands[self.shuffled], mask);
            }
            flags = (part.operation.compute)(&rows.operands, result, lanes.clone()) & mask;
        }
        for (part, result) in self.parts.iter().zip(&mut rows.results) {
            part.write(wave, result, flags, mask, lanes.clone());
        }
    }
}

impl Part {
    /// `half` says which half of packed math it is: the high one if `true`.
    fn new(inst: &Inst, context: &Context, half: Option<bool>) -> Result<Self, Fault> {
        let operation = operation(inst.op, context).ok_or(Fault::Unsupported("this opcode"))?;
        let source = |index| source(inst, index, &operation, context, half);
        let flags = match operation.result {
            Class::Flag if inst.op.format().is_salu() => [Operand::SCC, Operand::NONE],
            Class::Flag if inst.op.has(Flags::WRITES_EXEC) => [inst.dst[0], Operand::EXEC],
            Class::Flag => [inst.dst[0], Operand::NONE],
            _ => [inst.dst[1], Operand::NONE],
        };
        Ok(Self {
            sources: (0..operation.operands.len()).map(source).collect(),
            destination: destination(inst, &operation, context, half)?,
            flags,
            operation,
        })
    }

    #[inline]
    fn write(&self, wave: &mut Wave, result: &mut Row, flags: u64, mask: u64, lanes: Range<usize>) {
        if self.operation.result != Class::Flag {
            self.destination.modify(&mut result[lanes.clone()]);
            self.destination.write(wave, result, mask, lanes);
        }
        for register in self.flags {
            match register {
                Operand::NONE => {}
                Operand::SCC => wave.scc = flags != 0,
                _ => wave.set_mask(register, flags),
            }
        }
    }
}

fn operation(op: Op, context: &Context) -> Option<Operation> {
    if let Kind::Compare(condition) = op.kind() {
        let comparison = match op.info().name.rsplit_once('_')?.1 {
            "f16" => float::comparison::<f16>,
            "f32" => float::comparison::<f32>,
            "f64" => float::comparison::<f64>,
            "i16" => float::comparison::<i16>,
            "i32" => float::comparison::<i32>,
            "i64" => float::comparison::<i64>,
            "u16" => float::comparison::<u16>,
            "u32" => float::comparison::<u32>,
            _ => float::comparison::<u64>,
        };
        return Some(comparison(condition));
    }
    if op.is_mix() {
        return Some(mixed_precision(op, context));
    }
    let mut units = ["v_pk_", "v_s_", "v_", "s_"].into_iter();
    let name = units.find_map(|unit| op.info().name.strip_prefix(unit))?;
    // gfx9's legacy opcodes differ only in what becomes of the result's other half.
    let name = name.replace("_legacy", "");
    float::operation(&name, context).or_else(|| integer::operation(&name, context))
}

/// Computes in f32, and then rounds again if the result is an f16.
fn mixed_precision(op: Op, context: &Context) -> Operation {
    let is_fused = op.info().name.starts_with("v_fma");
    let (single, half) = (context.mode.rounding(32), context.mode.rounding(16));
    let compute = move |a: f32, b: f32, c: f32| {
        if is_fused {
            f32::fma(a, b, c, single)
        } else {
            float::mad(a, b, c, single)
        }
    };
    let operation = match op.info().dst[0] {
        Type::F32 => each(compute),
        _ => each(move |a, b, c| f16::rounded(compute(a, b, c).into(), half)),
    };
    operation.flushing(if is_fused {
        Flush::ByMode
    } else {
        Flush::Always
    })
}

/// Whether denormals of this class are flushed, given the mode's answer for each width.
fn flushes(operation: &Operation, class: Class, by_mode: impl Fn(u32) -> bool) -> bool {
    let width = match class {
        Class::Float(width) => width,
        Class::Halves => 16,
        _ => return false,
    };
    operation.flush == Flush::Always || operation.flush == Flush::ByMode && by_mode(width)
}

fn source(
    inst: &Inst,
    index: usize,
    operation: &Operation,
    context: &Context,
    half: Option<bool>,
) -> Source {
    let modifiers = context.modifiers;
    let has = |mask: u8| index < 3 && bit(mask, index);
    let widens = inst.op.is_mix() && has(modifiers.opsel_hi);
    let class = if widens {
        Class::Float(16)
    } else {
        operation.operands[index]
    };
    let is_packed_dot = inst.op.format() == Format::Packed && half.is_none() && !inst.op.is_mix();
    let (is_high, abs, neg) = match half {
        // This one has no modifiers, and takes each half from the same half.
        Some(is_high) if inst.op == Op::v_pk_fmac_f16 => (is_high, false, false),
        Some(true) => (has(modifiers.opsel_hi), false, has(modifiers.abs)),
        _ if is_packed_dot => (
            false,
            false,
            has(modifiers.neg) && !matches!(class, Class::Unsigned(_)),
        ),
        Some(false) => (has(modifiers.opsel), false, has(modifiers.neg)),
        None => (has(modifiers.opsel), has(modifiers.abs), has(modifiers.neg)),
    };
    let part = match modifiers.ext {
        Ext::Sdwa(sdwa) if index < 2 => {
            let (first, width) = sdwa.src[index].bits();
            Some((Field { first, width }, bit(sdwa.sign_extend, index)))
        }
        _ => (is_high && class.width() <= 32).then_some((Field::half(true), false)),
    };
    let sign = |is_set: bool, width: u32| u64::from(is_set) << (width - 1);
    let flipped = match class {
        Class::Halves if is_packed_dot => sign(neg, 16) | sign(has(modifiers.abs), 32),
        _ => sign(neg, class.width()),
    };
    let operand = if index == 3 {
        Operand::VCC
    } else {
        inst.src[index]
    };
    let constant_class = if class == Class::Flag {
        Class::Signed(64)
    } else {
        class
    };
    Source {
        origin: Origin::new(operand, inst.literal, constant_class),
        class,
        part,
        cleared: sign(abs, class.width()),
        flipped,
        flushes: flushes(operation, class, |width| {
            context.mode.flushes_operands(width)
        }),
        widens,
    }
}

fn destination(
    inst: &Inst,
    operation: &Operation,
    context: &Context,
    half: Option<bool>,
) -> Result<Destination, Fault> {
    let (modifiers, class) = (context.modifiers, operation.result);
    let is_float = matches!(class, Class::Float(_));
    let by_mode = |width| context.mode.flushes_results(width);
    let is_scaled = modifiers.omod != Omod::None;
    if is_scaled && (!is_float || !by_mode(class.width()) || context.settings.ieee) {
        return Err(Fault::invalid(
            "an output modifier needs a float result, flushed denormals and IEEE mode off",
        ));
    }
    if modifiers.clamp && !is_float && !operation.saturates {
        return Err(Fault::Unsupported("clamp on this opcode"));
    }
    let name = inst.op.info().name;
    let part = match (modifiers.ext, half) {
        (Ext::Sdwa(sdwa), _) => {
            let (first, width) = sdwa.dst.bits();
            Some((Field { first, width }, sdwa.unused))
        }
        (_, Some(is_high)) => Some((Field::half(is_high), Unused::Preserve)),
        _ if class.width() != 16 => None,
        _ if inst.op.is_mix() => Some((Field::half(name.contains("mixhi")), Unused::Preserve)),
        _ => keeps_other_half(inst.op, context.isa.generation())
            .then_some((Field::half(bit(modifiers.opsel, 3)), Unused::Preserve)),
    };
    Ok(Destination {
        register: inst.dst[0],
        class,
        part,
        omod: modifiers.omod,
        clamp: (modifiers.clamp && is_float).then_some(context.settings.clamps_nan),
        flushes: is_scaled || flushes(operation, class, by_mode),
    })
}

/// Whether a 16-bit result leaves the other half of its VGPR alone, rather than zeroing it. On gfx9
/// the multiply-adds do, and the opcodes that are new there.
fn keeps_other_half(op: Op, generation: Generation) -> bool {
    match generation {
        Generation::Gfx8 => false,
        Generation::Gfx9 if op.info().name.contains("legacy") => false,
        Generation::Gfx9 => {
            op.info().src.len() == 3 || matches!(op, Op::v_add_nc_i16 | Op::v_sub_nc_i16)
        }
        _ => true,
    }
}
