//! Instructions as text, in the syntax of Mesa's disassembler so that listings can be compared.

use std::fmt::{self, Display, Formatter};

use super::instruction::Instruction;
use super::modifier::Shown;
use super::operand::{Flags, Kind, Operand, Size, minifloat_value};

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let marks = |f: &mut Formatter, marks: &[(Flags, &str)]| {
            let mut present = marks.iter().filter(|(flag, _)| self.flags.contains(*flag));
            present.try_for_each(|(_, text)| f.write_str(text))
        };
        marks(f, &[(Flags::DISCARD, "^"), (Flags::CACHE, "$")])?;
        let value = self.value;
        match self.kind {
            Kind::None => f.write_str("_")?,
            Kind::Immediate => write!(f, "{value}")?,
            Kind::SignedImmediate => write!(f, "{}", value as i16)?,
            Kind::Minifloat => write!(f, "{:?}", minifloat_value(value))?,
            Kind::Coefficient => write!(f, "cf{value}")?,
            Kind::TextureState => write!(f, "ts{value}")?,
            Kind::SamplerState => write!(f, "ss{value}")?,
            Kind::Register => self.write_registers(f, 'r')?,
            Kind::Uniform => self.write_registers(f, 'u')?,
        }
        marks(
            f,
            &[
                (Flags::ABS, ".abs"),
                (Flags::NEG, ".neg"),
                (Flags::SIGN_EXTEND, ".sx"),
            ],
        )
    }
}

impl Operand {
    fn write_registers(&self, f: &mut Formatter, file: char) -> fmt::Result {
        for index in 0..self.count.max(1) {
            let half = self.element(index.into()).value;
            let (separator, word) = (if index == 0 { "" } else { "_" }, half / 2);
            match self.size {
                Size::Half => write!(
                    f,
                    "{separator}{file}{word}{}",
                    ["l", "h"][half as usize % 2]
                )?,
                Size::Word => write!(f, "{separator}{file}{word}")?,
                Size::Double => write!(f, "{separator}d{file}{word}")?,
            }
        }
        Ok(())
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let row = self.opcode().row();
        f.write_str(row.mnemonic)?;
        let mut first = true;
        let mut item = |item: &dyn Display| {
            if std::mem::take(&mut first) {
                let padding = 8usize.saturating_sub(row.mnemonic.len());
                write!(f, "{:padding$} {item}", "")
            } else {
                write!(f, ", {item}")
            }
        };
        if row.layout.dest.is_some() {
            item(&self.dest)?;
        }
        for source in self.used_sources() {
            if source.kind != Kind::None {
                item(source)?;
            }
        }
        for setting in row.layout.modifiers {
            let value = self.get(setting.modifier);
            match setting.modifier.show(value) {
                Some(Shown::Text("")) => {}
                Some(Shown::Text(text)) => item(&text)?,
                Some(Shown::Number(number)) => item(&number)?,
                None => item(&format_args!("{:?}={value}", setting.modifier))?,
            }
        }
        Ok(())
    }
}
