//! Compares memory with what a job expects of it.

use ir_core::dispatch::Image;

use super::Job;
use super::contents::Contents;
use super::format::Expect;
use super::images::{channel_type, channels};
use crate::element::Element;
use crate::error::{Result, invalid_job};

/// How many differing elements a mismatch shows.
const SHOWN: usize = 5;

#[derive(Clone, Debug)]
pub(super) struct Expected {
    bytes: Vec<u8>,
    element: Element,
    /// The image whose channels are compared, as a shader would read them.
    image: Option<Image>,
    rtol: f64,
    atol: f64,
}

impl Job {
    /// Reads the `expect` of a buffer whose elements are of type `inherited`.
    pub(super) fn expected(
        &self,
        owner: &str,
        expect: &Expect,
        inherited: Option<Element>,
    ) -> Result<Expected> {
        let what = format!("the `expect` of {owner}");
        let given = (expect.file.as_deref(), expect.values.as_ref());
        let element = expect.element.or(inherited);
        let contents = match expect.zeros {
            Some(size) => Some(Contents::zeros(size, element)?),
            None => self.contents(&what, given, element)?,
        };
        let contents = contents.ok_or_else(|| invalid_job!("{what} needs `file` or `values`"))?;
        Ok(Expected {
            bytes: contents.bytes,
            element: contents.element.unwrap_or_default(),
            image: None,
            rtol: expect.rtol,
            atol: expect.atol,
        })
    }
}

impl Expected {
    /// Expects all of an image's levels, or the first.
    pub(super) fn texels(bytes: Vec<u8>, image: Image, expect: &Expect) -> Self {
        Self {
            bytes,
            element: channel_type(image.format),
            image: Some(image),
            rtol: expect.rtol,
            atol: expect.atol,
        }
    }

    /// The type of the elements, if it is more than bytes.
    pub(super) fn element(&self) -> Option<Element> {
        Some(self.element).filter(|&element| element != Element::Bytes)
    }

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

    fn elements<'a>(&self, bytes: &'a [u8]) -> Box<dyn Iterator<Item = u64> + 'a> {
        match self.image {
            Some(image) => Box::new(channels(image.format, bytes)),
            None => Box::new(self.element.split(bytes)),
        }
    }

    /// What to call an element.
    fn place(&self, index: usize) -> String {
        let Some(image) = self.image else {
            return format!("[{index}]");
        };
        let channels = image.format.channels();
        let (texel, channel) = (index / channels, ['r', 'g', 'b', 'a'][index % channels]);
        let (pixel, width) = (texel / image.samples as usize, image.extent[0] as usize);
        match texel * image.format.bytes() < image.level_start(1) {
            true => format!("({}, {}).{channel}", pixel % width, pixel / width),
            false => format!("[{texel}].{channel}"),
        }
    }

    /// Says how `bytes` differ, if they do.
    pub(super) fn mismatch(&self, bytes: &[u8]) -> Option<String> {
        if bytes == self.bytes {
            return None;
        }
        if bytes.len() != self.bytes.len() && self.image.is_none() {
            let (got, want) = (bytes.len(), self.bytes.len());
            return Some(format!("it has {got} bytes, but {want} are expected"));
        }
        let element = self.element;
        let pairs = self.elements(bytes).zip(self.elements(&self.bytes));
        let mut wrong = pairs
            .enumerate()
            .filter(|&(_, (got, want))| !self.accepts(got, want));
        let show = |(index, (got, want))| {
            let (got, want) = (element.show(got), element.show(want));
            format!("{} is {got}, expected {want}", self.place(index))
        };
        let first: Vec<_> = wrong.by_ref().take(SHOWN).map(show).collect();
        let (count, total) = (
            first.len() + wrong.count(),
            self.elements(&self.bytes).count(),
        );
        let unit = match element {
            _ if self.image.is_some() => "channels".to_owned(),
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
            image: None,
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
