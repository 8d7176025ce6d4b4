//! Compares memory with what a job expects of it.

use super::Job;
use super::format::Expect;
use crate::element::Element;
use crate::error::{Result, invalid_job};

/// How many differing elements a mismatch shows.
const SHOWN: usize = 5;

#[derive(Clone, Debug)]
pub(super) struct Expected {
    bytes: Vec<u8>,
    pub(super) element: Element,
    rtol: f64,
    atol: f64,
}

impl Job {
    /// Reads an `expect`, whose owner's elements are of type `inherited`.
    pub(super) fn expected(
        &self,
        owner: &str,
        expect: &Expect,
        inherited: Option<Element>,
    ) -> Result<Expected> {
        let what = format!("the `expect` of {owner}");
        let given = (expect.file.as_deref(), expect.values.as_deref());
        let contents = self.contents(&what, given, expect.element.or(inherited))?;
        let contents = contents.ok_or_else(|| invalid_job!("{what} needs `file` or `values`"))?;
        Ok(Expected {
            bytes: contents.bytes,
            element: contents.element.unwrap_or_default(),
            rtol: expect.rtol,
            atol: expect.atol,
        })
    }
}

impl Expected {
    fn accepts(&self, got: u64, want: u64) -> bool {
        let element = self.element;
        let wanted = element.value(want);
        let allowed = self.atol + self.rtol * wanted.abs();
        got == want
            || wanted.is_nan() && element.value(got).is_nan()
            || element != Element::Bytes
                && wanted.is_finite()
                && element.distance(got, want) <= allowed
    }

    /// Says how `bytes` differ, if they do.
    pub(super) fn mismatch(&self, bytes: &[u8]) -> Option<String> {
        if bytes == self.bytes {
            return None;
        }
        if bytes.len() != self.bytes.len() {
            let (got, want) = (bytes.len(), self.bytes.len());
            return Some(format!("it has {got} bytes, but {want} are expected"));
        }
        let element = self.element;
        let pairs = element.split(bytes).zip(element.split(&self.bytes));
        let total = pairs.len();
        let mut wrong = pairs
            .enumerate()
            .filter(|&(_, (got, want))| !self.accepts(got, want));
        let show = |(index, (got, want))| {
            let (got, want) = (element.show(got), element.show(want));
            format!("[{index}] is {got}, expected {want}")
        };
        let first: Vec<_> = wrong.by_ref().take(SHOWN).map(show).collect();
        let count = first.len() + wrong.count();
        let unit = match element {
            Element::Bytes => "bytes".to_owned(),
            _ => format!("{element} elements"),
        };
        (count > 0).then(|| format!("{count} of {total} {unit} differ: {}", first.join("; ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(values: &[f32]) -> Vec<u8> {
        values.iter().flat_map(|v| v.to_le_bytes()).collect()
    }

    #[test]
    fn floats_match_within_the_tolerance() {
        let expected = Expected {
            bytes: bytes(&[100.0, f32::NAN, f32::INFINITY]),
            element: Element::F32,
            rtol: 0.01,
            atol: 0.0,
        };
        let near = bytes(&[101.0, -f32::NAN, f32::INFINITY]);
        assert_eq!(expected.mismatch(&near), None);
        assert_eq!(
            expected.mismatch(&bytes(&[102.0, f32::NAN, 1.0])).unwrap(),
            "2 of 3 f32 elements differ: [0] is 102.0, expected 100.0; [2] is 1.0, expected inf"
        );
    }
}
