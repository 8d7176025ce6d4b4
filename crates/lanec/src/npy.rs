//! NumPy's `.npy` files, for arrays of plain numbers.

use crate::element::Element;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGN: usize = 64;

/// What a file says of its data.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) element: Element,
    pub(crate) shape: Vec<usize>,
}

/// NumPy's name for a type, less the byte order.
fn descr(element: Element) -> String {
    let name = element.to_string().replace("bytes", "u");
    format!("{}{}", &name[..1], element.bytes())
}

/// The text between two delimiters, in the value of a key of the header.
fn field<'a>(header: &'a str, key: &str, open: char, close: char) -> Option<&'a str> {
    let (_, value) = header.split_once(&format!("'{key}'"))?;
    let value = value.trim_start_matches([':', ' ']).strip_prefix(open)?;
    Some(value.split_once(close)?.0)
}

/// The header's text, and where the data starts.
fn header_text(file: &[u8]) -> Option<(String, usize)> {
    let (length, rest) = match *file.strip_prefix(MAGIC)? {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return None,
    };
    let (text, data) = rest.split_at_checked(length as usize)?;
    let text = String::from_utf8_lossy(text).replace('"', "'");
    Some((text, file.len() - data.len()))
}

/// Leaves only the data in `file`, little-endian.
pub(crate) fn decode(file: &mut Vec<u8>) -> Result<Header, String> {
    let (text, start) = header_text(file).ok_or("it is not a NumPy file")?;
    let name = field(&text, "descr", '\'', '\'').ok_or("its elements are not plain numbers")?;
    let bare = name
        .trim_start_matches(['<', '>', '|', '='])
        .replace("b1", "u1");
    let mut elements = <Element as clap::ValueEnum>::value_variants()
        .iter()
        .copied();
    let element = elements.rfind(|&element| descr(element) == bare);
    let element = element.ok_or_else(|| format!("its type {name:?} is not an integer or float"))?;
    let sizes = field(&text, "shape", '(', ')').ok_or("it has no shape")?;
    let sizes = sizes.split([',', ' ']).filter(|size| !size.is_empty());
    let shape: Result<Vec<usize>, _> = sizes.map(str::parse).collect();
    let shape = shape.map_err(|_| "its shape is not a list of sizes")?;
    if text.contains("True") && shape.iter().filter(|&&size| size > 1).count() > 1 {
        return Err("it is in Fortran order; save numpy.ascontiguousarray(array)".into());
    }
    file.drain(..start);
    let bytes = shape
        .iter()
        .try_fold(element.bytes(), |bytes, &size| bytes.checked_mul(size));
    if bytes != Some(file.len()) {
        return Err(format!(
            "its {} bytes of data do not fit its shape {shape:?}",
            file.len()
        ));
    }
    if name.starts_with('>') {
        file.chunks_mut(element.bytes()).for_each(<[u8]>::reverse);
    }
    Ok(Header { element, shape })
}

impl Header {
    /// All that comes before the data.
    pub(crate) fn encode(&self) -> Vec<u8> {
        let shape: String = self.shape.iter().map(|size| format!("{size},")).collect();
        let descr = descr(self.element);
        let text = format!("{{'descr': '<{descr}', 'fortran_order': False, 'shape': ({shape}), }}");
        let prefix = MAGIC.len() + 4;
        let width = (prefix + text.len() + 1).next_multiple_of(ALIGN) - prefix - 1;
        let text = format!("{text:width$}\n");
        let length = (text.len() as u16).to_le_bytes();
        [MAGIC, &[1, 0], &length, text.as_bytes()].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(header: &str, data: &[u8]) -> Vec<u8> {
        [
            MAGIC,
            &[1, 0, header.len() as u8, 0],
            header.as_bytes(),
            data,
        ]
        .concat()
    }

    #[test]
    fn what_is_written_reads_back() {
        let header = Header {
            element: Element::F16,
            shape: vec![2, 1],
        };
        let mut file = [header.encode(), vec![1, 2, 3, 4]].concat();
        assert_eq!(file.len() % ALIGN, 4);
        assert_eq!(decode(&mut file), Ok(header));
        assert_eq!(file, [1, 2, 3, 4]);
    }

    #[test]
    fn another_byte_order_is_converted_and_another_layout_refused() {
        let mut big = file(
            "{'descr': '>i2', 'fortran_order': False, 'shape': (1,)}",
            &[1, 2],
        );
        assert_eq!(decode(&mut big).unwrap().element, Element::I16);
        assert_eq!(big, [2, 1]);
        let mut columns = file(
            "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2)}",
            &[0; 4],
        );
        assert!(decode(&mut columns).unwrap_err().contains("Fortran"));
    }
}
