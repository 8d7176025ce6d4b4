//! PNG files. Their values are taken and given as they are stored, with no change of gamma.

use std::io::{Cursor, Write};

use fixed_function::texel;
use ir_core::Numeric;
use ir_core::dispatch::{Encoding, Format, Image};

use crate::files;

/// The most bytes that a PNG may unpack to.
const MAX_BYTES: usize = 512 << 20;

/// Decoded pixels.
pub(crate) struct Picture {
    pub(crate) size: [u32; 2],
    channels: usize,
    /// Bytes in each channel, which is big-endian.
    depth: usize,
    data: Vec<u8>,
}

/// The format whose values are those that `format` stores.
fn stored(format: Format) -> Format {
    match format.encoding {
        Encoding::Srgb => Format::new(format.layout, Encoding::Unorm),
        _ => format,
    }
}

impl Picture {
    pub(crate) fn decode(file: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        // The decoder would panic on such a palette.
        let palette = reader.info().palette.as_deref().unwrap_or_default();
        if !palette.len().is_multiple_of(3) {
            return Err("its palette ends in the middle of a colour".into());
        }
        let bytes = reader
            .output_buffer_size()
            .filter(|&bytes| bytes <= MAX_BYTES);
        let (bytes, mut data) = (bytes.ok_or("it unpacks to more than 512 MiB")?, Vec::new());
        files::reserve(&mut data, bytes)?;
        data.resize(bytes, 0);
        let info = reader.next_frame(&mut data)?;
        data.truncate(info.buffer_size());
        Ok(Self {
            size: [info.width, info.height],
            channels: info.color_type.samples(),
            depth: info.bit_depth as usize / 8,
            data,
        })
    }

    /// Appends its pixels in a format.
    pub(crate) fn convert(&self, format: Format, bytes: &mut Vec<u8>) {
        let most = (1 << (8 * self.depth)) - 1;
        for pixel in self.data.chunks(self.channels * self.depth) {
            let channel = |index: usize| {
                let bytes = pixel[index * self.depth..][..self.depth].iter();
                bytes.fold(0, |value, &byte| value << 8 | u32::from(byte))
            };
            let rgba = match self.channels {
                1 => [channel(0), channel(0), channel(0), most],
                2 => [0, 0, 0, 1].map(channel),
                3 => [channel(0), channel(1), channel(2), most],
                _ => [0, 1, 2, 3].map(channel),
            };
            let texel = match format.numeric() {
                Numeric::Float => rgba.map(|value| (value as f32 / most as f32).to_bits()),
                _ => rgba,
            };
            bytes.extend_from_slice(&texel::encode(stored(format), texel));
        }
    }
}

/// Writes an 8-bit PNG of level 0, with the first sample of each texel. Slices and layers are stacked.
pub(crate) fn write(
    image: &Image,
    bytes: &[u8],
    file: &mut dyn Write,
) -> Result<(), png::EncodingError> {
    let format = stored(image.format);
    let encoding = match format.numeric() {
        Numeric::Float => Encoding::Unorm,
        _ => Encoding::Uint,
    };
    let rgba8 = Format::new(ir_core::dispatch::Layout::R8G8B8A8, encoding);
    let [width, height, depth] = image.extent;
    let mut encoder = png::Encoder::new(file, width, height * depth * image.layers);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    let mut pixels = writer.stream_writer()?;
    for samples in bytes[..image.level_start(1)].chunks(format.bytes() * image.samples as usize) {
        let mut texel = texel::decode(format, samples);
        if format.channels() == 1 {
            texel = [texel[0], texel[0], texel[0], 0];
        }
        if format.channels() < 4 {
            texel[3] = 1f32.to_bits();
        }
        pixels.write_all(&texel::encode(rgba8, texel))?;
    }
    pixels.finish()?;
    writer.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_palette_must_hold_whole_colours() {
        let decodes = |palette_bytes| {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, 1, 1);
            encoder.set_color(png::ColorType::Indexed);
            encoder.set_palette(vec![0; palette_bytes]);
            let mut writer = encoder.write_header().unwrap();
            writer.write_image_data(&[0]).unwrap();
            writer.finish().unwrap();
            Picture::decode(&file).is_ok()
        };
        assert_eq!([3, 4, 768, 771].map(decodes), [true, false, true, false]);
    }
}
