//! Integer arithmetic, shifts and bit operations.

use backend_agx::isa::{Flags, LANES, Modifier, Opcode, Operand, Size};

use super::registers::Lanes;
use super::simd_group::Step;

impl Step<'_, '_> {
    /// Adds and multiplies, which are all forms of `a * b ± (c << shift)`.
    pub(super) fn multiply_add(&mut self) {
        let (opcode, dest) = (self.instruction.opcode(), self.instruction.dest);
        let [a, b, c, ..] = self.instruction.sources;
        let sources = match opcode {
            Opcode::Iadd | Opcode::Isub => [a, Operand::immediate(1), b],
            _ => [a, b, c],
        };
        let [a, b, c] = sources.map(|source| self.read_wide(source, false));
        let shift = self.get(Modifier::Shift);
        let scale = if matches!(opcode, Opcode::Isub | Opcode::Imsub) {
            -1
        } else {
            1
        } << shift;

        let is_narrow = |operand: &Operand| operand.size != Size::Double;
        let saturates = self.get(Modifier::Saturate) == 1
            && shift == 0
            && sources.iter().chain([&dest]).all(is_narrow);
        let results: Lanes<i64> = if saturates {
            let signed = sources
                .iter()
                .any(|source| source.flags.contains(Flags::SIGN_EXTEND));
            let values = 1i128 << dest.size.bits();
            let least = if signed { -values / 2 } else { 0 };
            std::array::from_fn(|i| {
                let exact = i128::from(a[i]) * i128::from(b[i]) + i128::from(c[i] * scale);
                exact.clamp(least, least + values - 1) as i64
            })
        } else {
            std::array::from_fn(|i| {
                a[i].wrapping_mul(b[i])
                    .wrapping_add(c[i].wrapping_mul(scale))
            })
        };
        self.write_each(|lane| results[lane] as u32);
        if dest.size == Size::Double {
            let high = Operand::register(dest.value + 2, Size::Word);
            self.write_to(high, &results.map(|result| (result >> 32) as u32));
        }
    }

    pub(super) fn bit_field(&mut self) {
        use Opcode::*;
        let opcode = self.instruction.opcode();
        let (a, b, counts) = match opcode {
            Shl | Shr => ([0; LANES], self.source(0), self.source(1)),
            Asr | Asrh => {
                let extended = self.read_wide(self.instruction.sources[0], true);
                (
                    [0; LANES],
                    extended.map(|value| value as u32),
                    self.source(1),
                )
            }
            _ => (self.source(0), self.source(1), self.source(2)),
        };
        let mask = u64::from(u32::MAX >> ((32 - self.get(Modifier::FieldWidth)) % 32));
        self.write_each(|lane| {
            let (a, b, count) = (u64::from(a[lane]), u64::from(b[lane]), counts[lane] & 0x7f);
            let merge = |bits: u64, mask: u64| (a & !mask | bits & mask) as u32;
            match opcode {
                Shl | Bfi => merge(b.unbounded_shl(count), mask.unbounded_shl(count)),
                Shr | Bfeil => merge(b.unbounded_shr(count), mask),
                Extr => ((b << 32 | a).unbounded_shr(count) & mask) as u32,
                Shlhi => merge(
                    b.unbounded_shl(count) >> 32,
                    mask.unbounded_shl(count.saturating_sub(32)),
                ),
                Shrhi => merge(
                    (b << 32).unbounded_shr(count),
                    (mask << 32) >> count.min(32),
                ),
                Asr => (b as i32).unbounded_shr(count) as u32,
                _ => ((b << 32) as i64).unbounded_shr(count) as u32,
            }
        });
    }

    pub(super) fn bitwise(&mut self) {
        use Opcode::*;
        let (opcode, a, b) = (self.instruction.opcode(), self.source(0), self.source(1));
        let spread = |bits: u32| (0..16).map(|i| (bits >> i & 1) << (2 * i)).sum::<u32>();
        self.write_each(|lane| {
            let (a, b) = (a[lane], b[lane]);
            match opcode {
                Not => !a,
                And => a & b,
                AndNotFirst => !a & b,
                AndNotSecond => a & !b,
                Xor => a ^ b,
                Or => a | b,
                Nor => !(a | b),
                Xnor => !(a ^ b),
                OrNotFirst => !a | b,
                OrNotSecond => a | !b,
                Nand => !(a & b),
                Interleave => spread(a) | spread(b) << 1,
                BitReverse => a.reverse_bits(),
                PopCount => a.count_ones(),
                FindMsb => a.checked_ilog2().unwrap_or(u32::MAX),
                _ => a,
            }
        });
    }
}
