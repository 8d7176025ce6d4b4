//! Finds opcodes by what they do.

use super::op::{Condition, Element, Flags, Format, Info, Kind, Type};
use super::table::{INFOS, Op};
use super::target::Wave;

/// Where a comparison puts its outcome.
#[derive(Clone, Copy)]
enum Comparer {
    Scalar,
    ScalarImmediate,
    Vector,
    Exec,
}

impl Comparer {
    const fn of(info: &Info) -> Self {
        match info.format {
            Format::Sopc => Self::Scalar,
            Format::Sopk => Self::ScalarImmediate,
            _ if info.flags.contains(Flags::WRITES_EXEC) => Self::Exec,
            _ => Self::Vector,
        }
    }

    fn find(self, outcomes: u8, ty: Type) -> Option<Op> {
        COMPARISONS[self as usize].get(ty as usize)?[usize::from(outcomes)]
    }
}

/// Comparisons by [`Comparer`], [`Type`] and [`Condition`].
static COMPARISONS: [[[Option<Op>; 16]; Type::F64 as usize + 1]; 4] = {
    let mut table = [[[None; 16]; Type::F64 as usize + 1]; 4];
    let mut at = 0;
    while at < INFOS.len() {
        let info = &INFOS[at];
        if let Kind::Compare(condition) = info.kind {
            table[Comparer::of(info) as usize][info.src[0] as usize][condition as usize] =
                Some(Op::ALL[at]);
        }
        at += 1;
    }
    table
};

const fn memory_row(format: Format) -> Option<usize> {
    Some(match format {
        Format::Ds => 0,
        Format::Buffer => 1,
        Format::Flat => 2,
        Format::Global => 3,
        Format::Scratch => 4,
        _ => return None,
    })
}

const fn memory_column(kind: Kind, returns: bool) -> Option<usize> {
    const fn index(element: Element) -> usize {
        use Element::*;
        match element {
            Dwords => 0,
            U8 => 1,
            I8 => 2,
            U16 => 3,
            I16 => 4,
            LowU8 => 5,
            LowI8 => 6,
            LowU16 => 7,
            HighU8 => 8,
            HighI8 => 9,
            HighU16 => 10,
            Pair => 11,
            Pair64 => 12,
            Texels(_) | Texel => 13,
        }
    }
    Some(match kind {
        Kind::Load(element) => index(element),
        Kind::Store(element) => 16 + index(element),
        Kind::Atomic(atomic) => 32 + 16 * returns as usize + atomic as usize,
        _ => return None,
    })
}

/// Memory opcodes by format, kind and dwords. Where two fit, the one that gfx11 has comes first.
static MEMORY_OPS: [[[Option<Op>; 5]; 64]; 5] = {
    let mut table = [[[None; 5]; 64]; 5];
    let mut at = INFOS.len();
    while at > 0 {
        at -= 1;
        let info = &INFOS[at];
        if let (Some(row), Some(column), ([value, ..], _) | ([], [.., value])) = (
            memory_row(info.format),
            memory_column(info.kind, !info.dst.is_empty()),
            (info.dst, info.src),
        ) {
            table[row][column][value.dwords(Wave::W32) as usize - 1] = Some(Op::ALL[at]);
        }
    }
    table
};

/// Opcodes that differ only in the order of their first two operands.
const REVERSED: [(Op, Op); 6] = [
    (Op::v_sub_f32, Op::v_subrev_f32),
    (Op::v_sub_f16, Op::v_subrev_f16),
    (Op::v_sub_nc_u32, Op::v_subrev_nc_u32),
    (Op::v_sub_co_u32, Op::v_subrev_co_u32),
    (Op::v_sub_co_ci_u32, Op::v_subrev_co_ci_u32),
    (Op::v_sub_nc_u16, Op::v_subrev_u16),
];

impl Op {
    /// The `v_cmp` for a condition and operand type. Unsigned types are `B16`, `B32` and `B64`.
    pub(crate) fn vector_compare(condition: Condition, ty: Type) -> Option<Op> {
        Comparer::Vector.find(condition as u8, ty)
    }

    /// The `s_cmp` for a condition and operand type, which not every chip has.
    pub(crate) fn scalar_compare(condition: Condition, ty: Type) -> Option<Op> {
        Comparer::Scalar.find(condition as u8, ty)
    }

    /// The `s_cmpk` for a condition and operand type, which not every chip has.
    pub(crate) fn immediate_compare(condition: Condition, ty: Type) -> Option<Op> {
        Comparer::ScalarImmediate.find(condition as u8, ty)
    }

    /// The `v_cmpx` for a `v_cmp`.
    pub(crate) fn writing_exec(self) -> Option<Op> {
        match (self, self.kind()) {
            (Op::v_cmp_class_f16, _) => Some(Op::v_cmpx_class_f16),
            (Op::v_cmp_class_f32, _) => Some(Op::v_cmpx_class_f32),
            (Op::v_cmp_class_f64, _) => Some(Op::v_cmpx_class_f64),
            (_, Kind::Compare(condition)) if self.format() == Format::Valu => {
                Comparer::Exec.find(condition as u8, self.info().src[0])
            }
            _ => None,
        }
    }

    /// The opcode that gives the same result with the first two operands swapped.
    pub fn swapped(self) -> Option<Op> {
        let info = self.info();
        match info.kind {
            _ if info.flags.contains(Flags::COMMUTATIVE) => Some(self),
            Kind::Compare(condition) if info.format != Format::Sopk => {
                let set = condition as u8;
                Comparer::of(info).find(set & 0b1010 | (set & 1) << 2 | (set & 4) >> 2, info.src[0])
            }
            _ => REVERSED
                .iter()
                .find_map(|&(a, b)| (self == a).then_some(b).or((self == b).then_some(a))),
        }
    }

    /// The comparison or conditional branch with the opposite outcome.
    pub fn inverted(self) -> Option<Op> {
        let info = self.info();
        Some(match (self, info.kind) {
            (_, Kind::Compare(condition)) => {
                let outcomes = if info.src[0].is_float() {
                    0b1111
                } else {
                    0b111
                };
                Comparer::of(info).find(condition as u8 ^ outcomes, info.src[0])?
            }
            (Op::s_cbranch_scc0, _) => Op::s_cbranch_scc1,
            (Op::s_cbranch_scc1, _) => Op::s_cbranch_scc0,
            (Op::s_cbranch_vccz, _) => Op::s_cbranch_vccnz,
            (Op::s_cbranch_vccnz, _) => Op::s_cbranch_vccz,
            (Op::s_cbranch_execz, _) => Op::s_cbranch_execnz,
            (Op::s_cbranch_execnz, _) => Op::s_cbranch_execz,
            _ => return None,
        })
    }

    /// The opcodes of a format, in the table's order.
    pub(crate) fn of_format(format: Format) -> &'static [Op] {
        let start = INFOS.partition_point(|info| (info.format as u8) < format as u8);
        let end = INFOS.partition_point(|info| info.format as u8 <= format as u8);
        &Op::ALL[start..end]
    }

    /// The load, store or atomic of a vector or shared memory format whose value has type `ty` (`B32`
    /// for anything narrower). In shared memory, `returns` chooses among atomics.
    #[inline]
    pub fn memory(format: Format, kind: Kind, ty: Type, returns: bool) -> Option<Op> {
        let row =
            MEMORY_OPS[memory_row(format)?][memory_column(kind, returns || format != Format::Ds)?];
        row[usize::from(ty.dwords(Wave::W32) - 1).min(row.len() - 1)]
    }

    /// The sample or gather whose address flags (`OFFSET` to `LEVEL_ZERO`) are `addresses`.
    pub fn sampling(kind: Kind, addresses: Flags) -> Option<Op> {
        let matches = |op: &Op| op.kind() == kind && op.info().flags == addresses | Flags::SAMPLER;
        Op::of_format(Format::Image).iter().copied().find(matches)
    }
}
