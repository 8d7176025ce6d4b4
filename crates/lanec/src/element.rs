//! The types that the bytes of a buffer can be read as.

use std::fmt;
use std::str::FromStr;

use ir_core::{Type, float};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::files;

/// The type of a buffer's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Element {
    #[default]
    Bytes,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// A number in a job file. Text holds what JSON cannot: `"nan"`, `"-inf"`, `"0xff"`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a number, true, false or a string such as \"0xff\""
)]
pub(crate) enum Literal {
    Number(serde_json::Number),
    Bool(bool),
    Text(String),
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Bool(truth) => truth.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// A list of [`Literal`]s. It is one string with a comma after each, since a job may hold tens of
/// millions, and a vector of them would be 16 times the size of the file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Literals(String);

impl Literals {
    pub(crate) fn with_commas(list: &str) -> Self {
        Self(format!("{list},"))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator(',')
    }

    pub(crate) fn count(&self) -> usize {
        self.0.bytes().filter(|&byte| byte == b',').count()
    }
}

impl<'de> Deserialize<'de> for Literals {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Literals {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of values")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(literal) = list.next_element::<Literal>()? {
            let text = literal.to_string();
            if text.contains(',') {
                return Err(de::Error::custom(format!("{text:?} is not one value")));
            }
            self.0.extend([&text, ","]);
        }
        Ok(self)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        clap::ValueEnum::from_str(name, true)
    }
}

impl Element {
    pub(crate) fn ty(self) -> Type {
        match self {
            Self::Bytes | Self::U8 | Self::I8 => Type::I8,
            Self::U16 | Self::I16 | Self::F16 => Type::I16,
            Self::U32 | Self::I32 | Self::F32 => Type::I32,
            Self::U64 | Self::I64 | Self::F64 => Type::I64,
        }
    }

    pub(crate) fn bytes(self) -> usize {
        self.ty().bytes() as usize
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The bits of each element. A last, partial one is padded with zeros.
    pub(crate) fn split(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> {
        bytes.chunks(self.bytes()).map(|element| {
            let mut word = [0; 8];
            word[..element.len()].copy_from_slice(element);
            u64::from_le_bytes(word)
        })
    }

    /// The bits of a decimal number, `true` or `false`, or raw bits in hex.
    pub(crate) fn parse(self, text: &str) -> Result<u64, String> {
        let ty = self.ty();
        let bits = match text.trim() {
            "true" => return self.parse("1"),
            "false" => return self.parse("0"),
            text if let Some(digits) = text.strip_prefix("0x") => {
                let bits = u64::from_str_radix(digits, 16).ok();
                bits.filter(|&bits| bits <= ty.mask())
            }
            text if self.is_float() => text.parse().ok().map(|value| float::encode(ty, value)),
            text => text.parse::<i128>().ok().and_then(|value| {
                let bits = value as u64 & ty.mask();
                (self.integer(bits) == value).then_some(bits)
            }),
        };
        bits.ok_or_else(|| format!("{text:?} is not a value of type {self}"))
    }

    /// The bytes of a list of values.
    pub(crate) fn encode(self, values: &Literals) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        files::reserve(&mut bytes, values.count() * self.bytes())
            .map_err(|error| error.to_string())?;
        for value in values.iter() {
            bytes.extend(&self.parse(value)?.to_le_bytes()[..self.bytes()]);
        }
        Ok(bytes)
    }

    fn integer(self, bits: u64) -> i128 {
        match self.is_signed() {
            true => self.ty().signed(bits).into(),
            false => bits.into(),
        }
    }

    /// An element's value, rounded if it is a large 64-bit integer.
    pub(crate) fn value(self, bits: u64) -> f64 {
        match self.is_float() {
            true => float::decode(self.ty(), bits),
            false => self.integer(bits) as f64,
        }
    }

    /// The distance between two elements.
    pub(crate) fn distance(self, a: u64, b: u64) -> f64 {
        match self.is_float() {
            true => (self.value(a) - self.value(b)).abs(),
            false => self.integer(a).abs_diff(self.integer(b)) as f64,
        }
    }

    /// An element as text that [`Element::parse`] reads back.
    pub(crate) fn show(self, bits: u64) -> String {
        match self {
            Self::Bytes => format!("{bits:#04x}"),
            Self::F16 | Self::F32 => format!("{:?}", self.value(bits) as f32),
            Self::F64 => format!("{:?}", self.value(bits)),
            _ => self.integer(bits).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_back_as_shown() {
        let cases = [
            (Element::I8, "-128", 0x80),
            (Element::U64, "18446744073709551615", u64::MAX),
            (Element::F16, "-1.5", 0xbe00),
            (Element::F32, "inf", 0x7f80_0000),
            (Element::Bytes, "0x0a", 10),
        ];
        for (element, text, bits) in cases {
            assert_eq!(element.parse(text), Ok(bits));
            assert_eq!(element.show(bits), text);
        }
    }

    #[test]
    fn a_list_keeps_its_values_apart() {
        let encode = |json| Element::U8.encode(&serde_json::from_str(json).ok()?).ok();
        assert_eq!(encode(r#"[1, true, "0xff"]"#), Some(vec![1, 1, 255]));
        assert_eq!(encode("[]"), Some(Vec::new()));
        assert_eq!([r#"["1,2"]"#, r#"[""]"#].map(encode), [None, None]);
    }

    #[test]
    fn a_value_outside_its_type_is_refused() {
        for text in ["256", "-1", "1.5", "0x100", ""] {
            assert!(Element::U8.parse(text).is_err(), "{text}");
        }
    }
}
