//! The scalar ALU's integer instructions.

use backend_aco::isa::{Condition, Flags, Format, Inst, Kind, Op, Operand, Type, Wave as WaveSize};

use super::integer::found;
use super::operand::Origin;
use super::value::Class;
use crate::amd::bits::{bit, low_bits, sign_extend, split};
use crate::amd::wave::Wave;

/// An instruction's operands, zero-extended.
#[derive(Clone, Copy)]
struct Inputs {
    a: u64,
    b: u64,
    scc: bool,
    /// The width of the first operand.
    width: u32,
}

impl Inputs {
    fn signed(self) -> (i64, i64) {
        (
            sign_extend(self.a, self.width),
            sign_extend(self.b, self.width),
        )
    }

    /// The second operand as a bit's position.
    fn position(self) -> u32 {
        self.b as u32 % self.width
    }

    /// The second operand as the width of a bit field.
    fn field_width(self) -> u32 {
        (self.b >> 16) as u32 & 0x7f
    }
}

/// How an instruction gets its result and sets SCC.
#[derive(Clone, Copy)]
enum Meaning {
    /// Leaves SCC alone.
    Quiet(fn(Inputs) -> u64),
    /// SCC says whether the result is not zero.
    Tested(fn(Inputs) -> u64),
    /// Gives the exact result of 32-bit operands; SCC says whether it fails to fit as unsigned.
    Carry(fn(Inputs) -> i64),
    /// The same, as signed.
    Overflow(fn(Inputs) -> i64),
    /// Takes the first operand if the condition holds, and the second otherwise; SCC says which.
    Choose(Condition, Type),
    Compare(Condition, Type),
    /// SCC says whether a bit has this value.
    BitIs(bool),
}

pub(in crate::amd) struct ScalarOp {
    meaning: Meaning,
    /// Each with its width.
    sources: [(Origin, u32); 2],
    result: Operand,
    result_width: u32,
    /// The result goes to EXEC, and the result's register gets EXEC's old value if this holds `true`.
    exec: Option<bool>,
}

impl ScalarOp {
    /// `None` unless it is an integer instruction of the scalar ALU.
    pub(in crate::amd) fn new(inst: &Inst) -> Option<Self> {
        let info = inst.op.info();
        if !info.format.is_salu() || info.src.iter().chain(info.dst).any(|ty| ty.is_float()) {
            return None;
        }
        let width = |ty: &Type| 32 * u32::from(ty.dwords(WaveSize::W32));
        let mut sources = [0, 1].map(|index| {
            let width = info.src.get(index).map_or(32, width);
            let class = if info.src.get(index) == Some(&Type::I64) {
                Class::Signed(width)
            } else {
                Class::Unsigned(width)
            };
            (Origin::new(inst.src[index], inst.literal, class), width)
        });
        if info.format == Format::Sopk {
            let is_unsigned = info.name.ends_with("u32");
            let imm = if is_unsigned {
                inst.mods.imm().into()
            } else {
                inst.mods.imm() as i16 as u32
            };
            sources[1].0 = Origin::Constant(imm.into());
        }
        let exec = inst
            .op
            .has(Flags::WRITES_EXEC)
            .then(|| info.name.contains("saveexec"));
        if exec.is_some() {
            sources[1] = (Origin::Register(Operand::EXEC), sources[0].1);
        }
        Some(Self {
            meaning: meaning(inst.op)?,
            sources,
            result: inst.dst[0],
            result_width: info.dst.first().map_or(32, width),
            exec,
        })
    }

    #[inline]
    pub(in crate::amd) fn execute(&self, wave: &mut Wave) {
        let read =
            |(origin, width): (Origin, u32)| origin.uniform(wave, width == 64) & low_bits(width);
        let (a, b) = (read(self.sources[0]), read(self.sources[1]));
        let inputs = Inputs {
            a,
            b,
            scc: wave.scc,
            width: self.sources[0].1,
        };
        let holds = |condition: Condition, ty: Type| {
            let (signed_a, signed_b) = inputs.signed();
            condition.holds(Some(if ty == Type::I32 {
                signed_a.cmp(&signed_b)
            } else {
                a.cmp(&b)
            }))
        };
        let mut result;
        (result, wave.scc) = match self.meaning {
            Meaning::Quiet(compute) => (compute(inputs), inputs.scc),
            Meaning::Tested(compute) => {
                let result = compute(inputs) & low_bits(self.result_width);
                (result, result != 0)
            }
            Meaning::Carry(compute) => {
                let exact = compute(inputs);
                (exact as u64, u32::try_from(exact).is_err())
            }
            Meaning::Overflow(compute) => {
                let exact = compute(inputs);
                (exact as u64, i32::try_from(exact).is_err())
            }
            Meaning::Choose(condition, ty) => {
                if holds(condition, ty) {
                    (a, true)
                } else {
                    (b, false)
                }
            }
            Meaning::Compare(condition, ty) => (0, holds(condition, ty)),
            Meaning::BitIs(value) => (0, bit(a, inputs.position() as usize) == value),
        };
        let dwords = self.result_width as usize / 32;
        if let Some(saves) = self.exec {
            wave.set_scalars(Operand::EXEC, &split(result)[..dwords]);
            result = if saves { b } else { result };
        }
        wave.set_scalars(self.result, &split(result)[..dwords]);
    }
}

/// A bit for each group of four bits that has any set, in the lowest of its places.
fn any_in_quad(mask: u64) -> u64 {
    (mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111
}

fn meaning(op: Op) -> Option<Meaning> {
    use Meaning::*;
    let info = op.info();
    if let Kind::Compare(condition) = info.kind {
        return Some(Compare(
            condition,
            if info.name.ends_with("i32") {
                Type::I32
            } else {
                Type::B32
            },
        ));
    }
    // Opcodes that end in `b32` and `b64` have one definition, as have those that also write EXEC.
    let mut name = info.name.strip_prefix("s_")?;
    for suffix in ["_b32", "_b64", "_saveexec", "_wrexec"] {
        name = name.strip_suffix(suffix).unwrap_or(name);
    }
    Some(match name {
        "mov" => Quiet(|x| x.a),
        "movk_i32" => Quiet(|x| x.b),
        "cselect" | "cmov" => Quiet(|x| if x.scc { x.a } else { x.b }),
        "cmovk_i32" => Quiet(|x| if x.scc { x.b } else { x.a }),
        "add_u32" => Carry(|x| (x.a + x.b) as i64),
        "addc_u32" => Carry(|x| (x.a + x.b) as i64 + i64::from(x.scc)),
        "sub_u32" => Carry(|x| x.a as i64 - x.b as i64),
        "subb_u32" => Carry(|x| x.a as i64 - x.b as i64 - i64::from(x.scc)),
        "lshl1_add_u32" => Carry(|x| (2 * x.a + x.b) as i64),
        "lshl2_add_u32" => Carry(|x| (4 * x.a + x.b) as i64),
        "lshl3_add_u32" => Carry(|x| (8 * x.a + x.b) as i64),
        "lshl4_add_u32" => Carry(|x| (16 * x.a + x.b) as i64),
        "add_i32" | "addk_i32" => Overflow(|x| x.signed().0 + x.signed().1),
        "sub_i32" => Overflow(|x| x.signed().0 - x.signed().1),
        "add_nc_u64" => Quiet(|x| x.a.wrapping_add(x.b)),
        "sub_nc_u64" => Quiet(|x| x.a.wrapping_sub(x.b)),
        "mul_i32" | "mulk_i32" | "mul_u64" => Quiet(|x| x.a.wrapping_mul(x.b)),
        "mul_hi_u32" => Quiet(|x| (x.a * x.b) >> 32),
        "mul_hi_i32" => Quiet(|x| (x.signed().0 * x.signed().1) as u64 >> 32),
        "abs_i32" => Tested(|x| x.signed().0.unsigned_abs()),
        "absdiff_i32" => Tested(|x| (x.a.wrapping_sub(x.b) as i32).unsigned_abs().into()),
        "min_i32" => Choose(Condition::Lt, Type::I32),
        "min_u32" => Choose(Condition::Lt, Type::B32),
        "max_i32" => Choose(Condition::Ge, Type::I32),
        "max_u32" => Choose(Condition::Ge, Type::B32),
        "not" => Tested(|x| !x.a),
        "and" => Tested(|x| x.a & x.b),
        "or" => Tested(|x| x.a | x.b),
        "xor" => Tested(|x| x.a ^ x.b),
        "nand" => Tested(|x| !(x.a & x.b)),
        "nor" => Tested(|x| !(x.a | x.b)),
        "xnor" => Tested(|x| !(x.a ^ x.b)),
        "and_not0" => Tested(|x| !x.a & x.b),
        "and_not1" => Tested(|x| x.a & !x.b),
        "or_not0" => Tested(|x| !x.a | x.b),
        "or_not1" => Tested(|x| x.a | !x.b),
        "lshl" => Tested(|x| x.a << x.position()),
        "lshr" => Tested(|x| x.a >> x.position()),
        "ashr_i32" | "ashr_i64" => Tested(|x| (x.signed().0 >> x.position()) as u64),
        "bfe_u32" | "bfe_u64" => Tested(|x| x.a >> x.position() & low_bits(x.field_width())),
        "bfe_i32" | "bfe_i64" => {
            Tested(|x| sign_extend((x.signed().0 >> x.position()) as u64, x.field_width()) as u64)
        }
        "bfm" if op == Op::s_bfm_b32 => Quiet(|x| low_bits(x.a as u32 % 32) << (x.b % 32)),
        "bfm" => Quiet(|x| low_bits(x.a as u32 % 64) << (x.b % 64)),
        "bitset0" if op == Op::s_bitset0_b32 => Quiet(|x| x.b & !(1 << (x.a % 32))),
        "bitset0" => Quiet(|x| x.b & !(1 << (x.a % 64))),
        "bitset1" if op == Op::s_bitset1_b32 => Quiet(|x| x.b | 1 << (x.a % 32)),
        "bitset1" => Quiet(|x| x.b | 1 << (x.a % 64)),
        "bitcmp0" => BitIs(false),
        "bitcmp1" => BitIs(true),
        "brev" => Quiet(|x| x.a.reverse_bits() >> (64 - x.width)),
        "bcnt0_i32" => Tested(|x| (x.width - x.a.count_ones()).into()),
        "bcnt1_i32" => Tested(|x| x.a.count_ones().into()),
        "ctz_i32" => Quiet(|x| found(x.a.trailing_zeros(), x.width).into()),
        "clz_i32_u32" | "clz_i32_u64" => {
            Quiet(|x| found(x.a.leading_zeros() + x.width - 64, x.width).into())
        }
        "cls_i32" | "cls_i32_i64" => Quiet(|x| {
            let signed = x.signed().0;
            found(
                (signed ^ signed >> 63).leading_zeros() + x.width - 64,
                x.width,
            )
            .into()
        }),
        "sext_i32_i8" => Quiet(|x| x.a as i8 as u64),
        "sext_i32_i16" => Quiet(|x| x.a as i16 as u64),
        "pack_ll_b32_b16" => Quiet(|x| x.a & 0xffff | x.b << 16),
        "pack_lh_b32_b16" => Quiet(|x| x.a & 0xffff | x.b & !0xffff),
        "pack_hl_b32_b16" => Quiet(|x| x.a >> 16 | x.b << 16),
        "pack_hh_b32_b16" => Quiet(|x| x.a >> 16 | x.b & !0xffff),
        "bitreplicate" => Quiet(|x| (0..32).map(|at| ((x.a >> at & 1) * 3) << (2 * at)).sum()),
        "wqm" => Tested(|x| any_in_quad(x.a) * 15),
        "quadmask" => Tested(|x| {
            (0..16)
                .map(|at| (any_in_quad(x.a) >> (4 * at) & 1) << at)
                .sum()
        }),
        _ => return None,
    })
}
