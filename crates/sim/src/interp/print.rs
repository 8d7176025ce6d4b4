//! `debugPrintfEXT`: C's formats, with `%v3f` for vectors and `l` for 64 bits.
//!
//! The operands are scalars, so a vector format takes several.

use ir_core::{Type, float};

use super::program::Step;
use super::subgroup::Subgroup;

/// Lines that one run keeps. A last line says that there were more.
const MAX_LINES: usize = 100_000;
/// The greatest width or precision.
const MAX_DIGITS: usize = 500;

pub(super) fn execute(step: &Step, subgroup: &Subgroup, printed: &mut Vec<String>) {
    let program = subgroup.program;
    let function = program.function();
    let Some(template) = program.shader.debug.formats.get(step.inst.index()) else {
        return;
    };
    for lane in subgroup.flow.active.without(subgroup.helpers) {
        let operands = function.args(step.value).iter().flat_map(|&arg| {
            let (ty, row) = (function.ty(arg), program.rows[arg]);
            (0..ty.count()).map(move |i| (ty, subgroup.registers.get(row.element(i), lane)))
        });
        match printed.len() {
            ..MAX_LINES => printed.push(format(template, operands)),
            MAX_LINES => printed.push(format!("(output after {MAX_LINES} lines is left out)")),
            _ => return,
        }
    }
}

fn format(mut template: &str, mut operands: impl Iterator<Item = (Type, u64)>) -> String {
    let mut line = String::new();
    while let Some((literal, mut rest)) = template.split_once('%') {
        line += literal;
        template = rest;
        let Some(conversion) = Conversion::parse(&mut rest) else {
            line.push('%');
            template = template.strip_prefix('%').unwrap_or(template);
            continue;
        };
        let elements = operands.by_ref().take(conversion.elements);
        let elements: Vec<_> = elements
            .map(|(ty, bits)| conversion.apply(ty, bits))
            .collect();
        line += &elements.join(", ");
        template = rest;
    }
    line + template
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    elements: usize,
    letter: char,
}

fn take_while<'a>(text: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()));
    *text = rest;
    taken
}

fn number_after(text: &mut &str, prefix: &str) -> Option<usize> {
    *text = text.strip_prefix(prefix)?;
    let digits = take_while(text, |c| c.is_ascii_digit());
    Some(digits.parse().unwrap_or(0).min(MAX_DIGITS))
}

impl<'a> Conversion<'a> {
    fn parse(text: &mut &'a str) -> Option<Self> {
        let flags = take_while(text, |c| "-+0# ".contains(c));
        let width = number_after(text, "")?;
        let precision = number_after(text, ".");
        let elements = number_after(text, "v").unwrap_or(1);
        take_while(text, |c| c == 'l');
        let letter = text.chars().next()?;
        *text = text.strip_prefix(|c| "diouxXpaAeEfFgG".contains(c))?;
        if letter == 'u' {
            // The extension spells a 64-bit integer both `%lu` and `%ul`.
            *text = text.strip_prefix('l').unwrap_or(text);
        }
        Some(Self {
            flags,
            width,
            precision,
            elements,
            letter,
        })
    }

    fn apply(&self, ty: Type, bits: u64) -> String {
        let digits = self.precision.unwrap_or(0);
        let prefix = |prefix| if self.flags.contains('#') { prefix } else { "" };
        let (negative, prefix, magnitude) = match self.letter.to_ascii_lowercase() {
            'd' | 'i' if ty != Type::BOOL => {
                let magnitude = ty.signed(bits).unsigned_abs();
                (ty.signed(bits) < 0, "", format!("{magnitude:0digits$}"))
            }
            'd' | 'i' | 'u' => (false, "", format!("{bits:0digits$}")),
            'o' => (false, prefix("0"), format!("{bits:0digits$o}")),
            'x' => (false, prefix("0x"), format!("{bits:0digits$x}")),
            'p' => (false, "0x", format!("{bits:x}")),
            style => {
                let value = float::decode(ty, bits);
                let text = real(value.abs(), style, self.precision.unwrap_or(6));
                (value.is_sign_negative(), "", text)
            }
        };
        let sign = match negative {
            true => "-",
            false if self.flags.contains('+') => "+",
            false if self.flags.contains(' ') => " ",
            false => "",
        };
        let (width, lead) = (self.width, format!("{sign}{prefix}"));
        let text = if self.flags.contains('-') {
            format!("{:<width$}", lead + &magnitude)
        } else if self.flags.contains('0') {
            let width = width.saturating_sub(lead.len());
            format!("{lead}{magnitude:0>width$}")
        } else {
            format!("{:>width$}", lead + &magnitude)
        };
        match self.letter.is_ascii_uppercase() {
            true => text.to_ascii_uppercase(),
            false => text,
        }
    }
}

/// A magnitude in the style of `%a`, `%e`, `%f` or `%g`.
fn real(value: f64, style: char, precision: usize) -> String {
    let scientific = |precision: usize| {
        let text = format!("{value:.precision$e}");
        let (digits, exponent) = text
            .split_once('e')
            .expect("a finite float has an exponent");
        (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
    };
    let trimmed = |digits: String| match digits.contains('.') {
        true => digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => digits,
    };
    match style {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        'f' => format!("{value:.precision$}"),
        'e' => {
            let (digits, exponent) = scientific(precision);
            format!("{digits}e{exponent:+03}")
        }
        'a' => {
            let (stored, fraction) = (value.to_bits() >> 52, value.to_bits() << 12 >> 12);
            let exponent = if value == 0.0 {
                0
            } else {
                stored.max(1) as i32 - 1023
            };
            let digits = trimmed(format!("{}.{fraction:013x}", stored.min(1)));
            format!("0x{digits}p{exponent:+}")
        }
        _ => {
            let precision = precision.max(1) - 1;
            match scientific(precision) {
                (_, exponent) if (-4..=precision as i32).contains(&exponent) => {
                    let decimals = (precision as i32 - exponent) as usize;
                    trimmed(format!("{value:.decimals$}"))
                }
                (digits, exponent) => format!("{}e{exponent:+03}", trimmed(digits)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(template: &str, values: &[f32]) -> String {
        let operands = values.iter().map(|v| (Type::I32, v.to_bits().into()));
        format(template, operands)
    }

    #[test]
    fn integers_print_as_in_c() {
        let operands = [0xffff_fffe, 7, 255, 255, 3].map(|bits| (Type::I32, bits));
        let line = format("%d %03u %#x %-4X| 100%% %ul %y", operands.into_iter());
        assert_eq!(line, "-2 007 0xff FF  | 100% 3 %y");
    }

    #[test]
    fn floats_print_as_in_c() {
        assert_eq!(floats("%f %6.2f", &[1.5, -0.126]), "1.500000  -0.13");
        assert_eq!(floats("%e %a", &[1250.0, 3.0]), "1.250000e+03 0x1.8p+1");
        assert_eq!(floats("%g %g %G", &[0.5, 1e10, f32::NAN]), "0.5 1e+10 NAN");
        assert_eq!(floats("(%.1v2f) %f", &[1.0, 2.0]), "(1.0, 2.0) ");
    }
}
