//! Rewrites instructions into forms that are shorter, or that can issue in pairs.
//!
//! Each rewrite looks at one instruction and a few before it, and needs to know nothing about which
//! registers are live.

use crate::isa::{Condition, Ext, Format, Inst, Isa, Kind, Mods, Op, Operand, Type, Valu, Wave};

pub(super) fn shrink(isa: Isa, code: &mut Vec<Inst>) {
    let mut kept: usize = 0;
    for at in 0..code.len() {
        let inst = code[at];
        let shorter = match inst.op.format() {
            _ if is_idle_move(&inst) => continue,
            Format::Sopc if repeats_scc(isa, &code[..kept], &inst) => continue,
            Format::Valu if !isa.is_short(&inst) || inst.op == Op::v_sub_nc_u32 => {
                vector(isa, inst)
            }
            Format::Sop1
                if let Some(wide) = kept
                    .checked_sub(1)
                    .and_then(|last| joined_moves(&code[last], &inst)) =>
            {
                kept -= 1;
                Some(wide)
            }
            format if format.is_salu() && inst.has_literal() => scalar(isa, inst),
            _ => None,
        };
        code[kept] = shorter.unwrap_or(inst);
        kept += 1;
    }
    code.truncate(kept);
}

fn is_idle_move(inst: &Inst) -> bool {
    matches!(inst.op, Op::v_mov_b32 | Op::s_mov_b32 | Op::s_mov_b64)
        && inst.dst[0] == inst.src[0]
        && inst.mods == Mods::None
}

/// Whether `test` compares with zero a result whose instruction has left just that in SCC.
fn repeats_scc(isa: Isa, before: &[Inst], test: &Inst) -> bool {
    const REACH: usize = 8;
    let operand = match (test.op, test.src) {
        (Op::s_cmp_lg_u32 | Op::s_cmp_lg_i32 | Op::s_cmp_lg_u64, [_, Operand::ZERO, ..]) => {
            test.src_span(0, isa.wave)
        }
        _ => return false,
    };
    let interferes = |inst: &&Inst| {
        let mut interferes = inst.op == Op::label;
        inst.for_each_write(isa, |span| {
            interferes |= span.overlaps(operand) || span.first == Operand::SCC
        });
        interferes
    };
    let last = before.iter().rev().take(REACH).find(interferes);
    last.is_some_and(|last| sets_scc_if_nonzero(last.op) && last.dst_span(0, isa.wave) == operand)
}

fn sets_scc_if_nonzero(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        s_and_b32
            | s_and_b64
            | s_or_b32
            | s_or_b64
            | s_xor_b32
            | s_xor_b64
            | s_not_b32
            | s_not_b64
            | s_and_not1_b32
            | s_and_not1_b64
            | s_or_not1_b32
            | s_or_not1_b64
            | s_lshl_b32
            | s_lshl_b64
            | s_lshr_b32
            | s_lshr_b64
            | s_ashr_i32
            | s_bfe_u32
            | s_bfe_i32
            | s_bcnt1_i32_b32
            | s_bcnt1_i32_b64
            | s_abs_i32
    )
}

/// The same instruction with its first two operands swapped.
#[inline]
pub(super) fn commuted(isa: Isa, inst: &Inst) -> Option<Inst> {
    let op = inst
        .op
        .swapped()
        .filter(|&op| isa.has(op) && inst.mods.valu().ext == Ext::None)?;
    let mut inst = Inst { op, ..*inst };
    inst.src.swap(0, 1);
    Some(if let Mods::Valu(mods) = inst.mods {
        inst.with(mods.swapped())
    } else {
        inst
    })
}

fn vector(isa: Isa, inst: Inst) -> Option<Inst> {
    let inst = without_negation(inst).unwrap_or(inst);
    let fits = |inst: &Inst| isa.has(inst.op) && isa.is_short(inst);
    let either_order = |inst: Inst| {
        Some(inst)
            .filter(fits)
            .or_else(|| commuted(isa, &inst).filter(fits))
    };
    let [accumulating, literal_factor, literal_addend] = match inst.op {
        _ if inst.mods != Mods::None => return either_order(inst),
        Op::v_fma_f32 => [Op::v_fmac_f32, Op::v_fmamk_f32, Op::v_fmaak_f32],
        Op::v_fma_f16 => [Op::v_fmac_f16, Op::v_fmamk_f16, Op::v_fmaak_f16],
        Op::v_mad_f32 => [Op::v_mac_f32, Op::v_madmk_f32, Op::v_madak_f32],
        Op::v_mad_f16 => [Op::v_mac_f16, Op::v_madmk_f16, Op::v_madak_f16],
        // An addition can issue in a pair, and a subtraction cannot.
        Op::v_sub_nc_u32 if let Some(bits) = inst.constant(1, isa.wave) => {
            let mut sum = Inst {
                op: Op::v_add_nc_u32,
                ..inst
            };
            let is_no_longer = sum.set_constant(1, bits.wrapping_neg(), isa.wave)
                && sum.has_literal() == inst.has_literal();
            return either_order(if is_no_longer { sum } else { inst });
        }
        _ => return either_order(inst),
    };
    let accumulated = (inst.src[2] == inst.dst[0]).then(|| {
        either_order(Inst {
            op: accumulating,
            ..inst
        })
    });
    accumulated.flatten().or_else(|| {
        let orders = [Some(inst), commuted(isa, &inst)].into_iter().flatten();
        let forms = orders.flat_map(|inst| {
            [literal_factor, literal_addend].map(|op| with_embedded_literal(isa, inst, op))
        });
        forms.flatten().find(fits)
    })
}

/// A multiply-add as `op`, if the operand that `op` embeds is a constant. An inline constant gains
/// nothing from that but the chance to issue in a pair.
fn with_embedded_literal(isa: Isa, inst: Inst, op: Op) -> Option<Inst> {
    let index = op.embedded_literal()?;
    let bits = inst.constant(index, isa.wave)?;
    let can_pair = op.dual_number().is_some() && isa.has(Op::v_dual) && isa.wave == Wave::W32;
    let mut new = Inst { op, ..inst };
    ((inst.src[index] == Operand::LITERAL || can_pair) && new.set_constant(index, bits, isa.wave))
        .then_some(new)
}

/// An addition of a negated operand, as a subtraction.
fn without_negation(inst: Inst) -> Option<Inst> {
    let mods = inst.mods.valu();
    let op = match (inst.op, mods.neg) {
        _ if (Valu { neg: 0, ..mods }) != Valu::PLAIN => return None,
        (Op::v_add_f32, 0b10) => Op::v_sub_f32,
        (Op::v_add_f32, 0b01) => Op::v_subrev_f32,
        (Op::v_add_f16, 0b10) => Op::v_sub_f16,
        (Op::v_add_f16, 0b01) => Op::v_subrev_f16,
        _ => return None,
    };
    Some(Inst {
        op,
        mods: Mods::None,
        ..inst
    })
}

/// A scalar instruction without its literal.
fn scalar(isa: Isa, inst: Inst) -> Option<Inst> {
    let inst = if inst.src[0] == Operand::LITERAL {
        commuted(isa, &inst).unwrap_or(inst)
    } else {
        inst
    };
    let new =
        |op, dst: &[Operand], src: &[Operand]| Inst::new(op, dst, src).with_origin(inst.origin);
    let immediate = |op, dst: &[Operand], src: &[Operand]| {
        new(op, dst, src).with(Mods::Imm(inst.literal as u16))
    };
    let is_signed_16 = i16::try_from(inst.literal as i32).is_ok();
    let (result, first) = (&inst.dst[..1], &inst.src[..1]);
    match (inst.op, inst.op.kind()) {
        (Op::s_mov_b32, _) if is_signed_16 => Some(immediate(Op::s_movk_i32, result, &[])),
        (Op::s_mov_b32, _) => Some(new(
            Op::s_brev_b32,
            result,
            &[Operand::inline(
                inst.literal.reverse_bits().into(),
                Type::B32,
            )?],
        )),
        (Op::s_add_i32, _) if is_signed_16 && result == first => {
            Some(immediate(Op::s_addk_i32, result, first))
        }
        (Op::s_mul_i32, _) if is_signed_16 && result == first => {
            Some(immediate(Op::s_mulk_i32, result, first))
        }
        (op, Kind::Compare(condition)) if first[0].is_scalar_register() => {
            let ty = match (op.info().src[0], condition) {
                (Type::B32 | Type::I32, Condition::Eq | Condition::Ne) => {
                    if is_signed_16 {
                        Type::I32
                    } else {
                        Type::B32
                    }
                }
                (ty, _) => ty,
            };
            let fits = if ty == Type::I32 {
                is_signed_16
            } else {
                inst.literal <= u16::MAX.into()
            };
            Some(immediate(
                Op::immediate_compare(condition, ty).filter(|&op| fits && isa.has(op))?,
                &[],
                first,
            ))
        }
        _ => None,
    }
}

/// Two 32-bit scalar moves to the halves of a pair, as one.
fn joined_moves(first: &Inst, second: &Inst) -> Option<Inst> {
    if first.op != Op::s_mov_b32 || second.op != Op::s_mov_b32 {
        return None;
    }
    let (low, high) = if first.dst[0] < second.dst[0] {
        (first, second)
    } else {
        (second, first)
    };
    let is_pair = |low: Operand, high: Operand| {
        low.code().is_multiple_of(2) && low.offset(1) == high && high.is_scalar_register()
    };
    if !is_pair(low.dst[0], high.dst[0]) {
        return None;
    }
    let mut wide = Inst::new(Op::s_mov_b64, &low.dst[..1], &low.src[..1]).with_origin(first.origin);
    if is_pair(low.src[0], high.src[0]) {
        return Some(wide);
    }
    let bits = low.constant(0, Wave::W32)? | high.constant(0, Wave::W32)? << 32;
    wide.set_constant(0, bits, Wave::W32).then_some(wide)
}
