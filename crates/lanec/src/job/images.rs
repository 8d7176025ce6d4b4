//! Loads a job's images.

use fixed_function::{Lookup, Texel, Texture, cube, texel};
use ir_core::dispatch::{AddressMode, Encoding, Filter, Format, Image, Layout, Sampler};
use ir_core::{Dim, Numeric};

use super::Job;
use super::contents::{Contents, Given, MAX_JOB_BYTES, check_size};
use super::expect::Expected;
use super::format::ImageEntry;
use super::memory::Memory;
use crate::element::{Element, Literals};
use crate::error::{Error, Result, invalid_job};
use crate::files;
use crate::picture::Picture;

const DEFAULT_FORMAT: Format = Format::new(Layout::R8G8B8A8, Encoding::Unorm);

/// The type of a format's channels in a shader.
pub(super) fn channel_type(format: Format) -> Element {
    match format.numeric() {
        Numeric::Float => Element::F32,
        Numeric::Signed => Element::I32,
        Numeric::Unsigned => Element::U32,
    }
}

/// The stored channels of each texel, as a shader reads them.
pub(super) fn channels(format: Format, bytes: &[u8]) -> impl Iterator<Item = u64> {
    let texels = bytes.chunks(format.bytes());
    let decode = move |bytes| texel::decode(format, bytes).map(u64::from);
    texels.flat_map(move |bytes| decode(bytes).into_iter().take(format.channels()))
}

/// Up to four values, padded with zeros.
pub(super) fn four_words<'a>(
    element: Element,
    mut values: impl Iterator<Item = &'a str>,
) -> Result<Texel, String> {
    let mut words = [0; 4];
    for (word, value) in words.iter_mut().zip(&mut values) {
        *word = element.parse(value)? as u32;
    }
    if values.next().is_some() || element.bytes() != 4 {
        return Err("it takes at most four values, of a 32-bit type".to_owned());
    }
    Ok(words)
}

impl ImageEntry {
    /// Its shape. A picture gives the size that is left out.
    pub(super) fn shape(&self, picture: Option<&Picture>) -> Result<Image, &'static str> {
        let faces = if self.dim == Some(Dim::Cube) {
            cube::FACES
        } else {
            1
        };
        let layers = self.layers.unwrap_or(1).saturating_mul(faces);
        let (dim, extent) = match (self.size.as_deref(), picture.map(|picture| picture.size)) {
            (Some(&[width]), _) => (Dim::D1, [width, 1, 1]),
            (Some(&[width, height]), _) => (Dim::D2, [width, height, 1]),
            (Some(&[width, height, depth]), _) => (Dim::D3, [width, height, depth]),
            (None, Some([width, rows])) => (Dim::D2, [width, rows / layers.max(1), 1]),
            _ => return Err("it needs a `size` of one to three numbers, or a PNG file"),
        };
        let image = Image {
            format: self.format.unwrap_or(DEFAULT_FORMAT),
            dim: self.dim.unwrap_or(dim),
            arrayed: self.layers.is_some(),
            extent,
            layers,
            levels: self.levels.unwrap_or(1),
            samples: self.samples.unwrap_or(1),
        };
        image.check().map(|()| image)
    }
}

impl Job {
    /// `taken` is how much memory the job has so far.
    pub(super) fn load_image(
        &self,
        name: &str,
        entry: &ImageEntry,
        taken: usize,
    ) -> Result<Memory> {
        let what = format!("image {name:?}");
        let given = (entry.file.as_deref(), entry.values.as_ref());
        let picture = self.picture(given)?;
        let image = entry.shape(picture.as_ref());
        let image = image.map_err(|why| invalid_job!("{what}: {why}"))?;
        check_size(taken + image.bytes())?;
        let mut bytes = match (self.texels(&what, &image, given, picture)?, &entry.fill) {
            (Some(_), Some(_)) => return Err(invalid_job!("{what} has both contents and `fill`")),
            (Some(bytes), None) => bytes,
            (None, fill) => filled(&what, &image, fill.as_ref())?,
        };
        files::reserve(&mut bytes, image.bytes())?;
        complete_levels(&image, &mut bytes);
        let mut memory = Memory::new(name, bytes);
        memory.image = Some(image);
        if let Some(expect) = &entry.expect {
            let what = format!("the `expect` of {what}");
            if expect.element.is_some() {
                return Err(invalid_job!("{what} takes no `type`: the format gives it"));
            }
            let given = (expect.file.as_deref(), expect.values.as_ref());
            let bytes = match expect.zeros {
                Some(_) => Some(filled(&what, &image, None)?),
                None => self.texels(&what, &image, given, self.picture(given)?)?,
            };
            let bytes = bytes.ok_or_else(|| invalid_job!("{what} needs `file` or `values`"))?;
            memory.expected = Some(Expected::texels(bytes, image, expect));
        }
        Ok(memory)
    }

    fn picture(&self, given: Given) -> Result<Option<Picture>> {
        let path = match given {
            (Some(file), None) if files::extension(file) == "png" => self.path(file),
            _ => return Ok(None),
        };
        let picture = Picture::decode(&files::read(&path, MAX_JOB_BYTES)?);
        let picture = picture.map_err(|error| Error::Malformed(path, error.to_string()))?;
        Ok(Some(picture))
    }

    /// The texels of all levels, or of the first.
    fn texels(
        &self,
        what: &str,
        image: &Image,
        given: Given,
        picture: Option<Picture>,
    ) -> Result<Option<Vec<u8>>> {
        let format = image.format;
        let mut bytes = Vec::new();
        if let Some(picture) = picture {
            let [width, height, depth] = image.extent;
            let size = [width * image.samples, height * depth * image.layers];
            if picture.size != size {
                return Err(invalid_job!(
                    "{what} needs a PNG of {size:?} pixels, not {:?}",
                    picture.size
                ));
            }
            files::reserve(&mut bytes, image.level_start(1))?;
            picture.convert(format, &mut bytes);
        } else if let (None, Some(values)) = given {
            let count = values.count();
            if !count.is_multiple_of(format.channels()) {
                return Err(invalid_job!(
                    "{what} needs {} values a texel",
                    format.channels()
                ));
            }
            let (texels, mut values) = (count / format.channels(), values.iter());
            files::reserve(&mut bytes, texels * format.bytes())?;
            for _ in 0..texels {
                let channels = values.by_ref().take(format.channels());
                bytes.extend_from_slice(&encode(what, format, channels)?);
            }
        } else if let Some(contents) = self.contents(what, given, None)? {
            bytes = from_file(what, format, contents)?;
        } else {
            return Ok(None);
        }
        let (length, first, all) = (bytes.len(), image.level_start(1), image.bytes());
        if length != first && length != all {
            return Err(invalid_job!(
                "{what} is given {length} bytes, but has {first} in level 0 and {all} in all"
            ));
        }
        Ok(Some(bytes))
    }
}

fn encode<'a>(
    what: &str,
    format: Format,
    channels: impl Iterator<Item = &'a str>,
) -> Result<texel::Encoded> {
    let texel = four_words(channel_type(format), channels);
    let texel = texel.map_err(|why| invalid_job!("{what}: {why}"))?;
    Ok(texel::encode(format, texel))
}

/// An array of what a shader would read is converted. Any other file holds the stored bytes.
fn from_file(what: &str, format: Format, contents: Contents) -> Result<Vec<u8>> {
    match contents.element {
        Some(element) if element == channel_type(format) => {
            let convert = |channels: &[u8]| {
                let mut words = element.split(channels);
                let texel = std::array::from_fn(|_| words.next().unwrap_or(0) as u32);
                texel::encode(format, texel).to_vec()
            };
            let texels = contents.bytes.chunks(4 * format.channels());
            Ok(texels.flat_map(convert).collect())
        }
        Some(element) if element.is_float() && format.layout.widths()[0] != element.ty().bits() => {
            Err(invalid_job!("{what} cannot be made of {element}"))
        }
        _ => Ok(contents.bytes),
    }
}

fn filled(what: &str, image: &Image, fill: Option<&Literals>) -> Result<Vec<u8>> {
    let channels = fill.into_iter().flat_map(Literals::iter);
    let texel = encode(what, image.format, channels)?;
    let mut bytes = Vec::new();
    files::reserve(&mut bytes, image.bytes())?;
    bytes.extend(texel.iter().cycle().take(image.bytes()));
    Ok(bytes)
}

/// Makes each level that is missing by filtering the one before.
fn complete_levels(image: &Image, bytes: &mut Vec<u8>) {
    let sampler = Sampler {
        min_filter: Filter::Linear,
        mag_filter: Filter::Linear,
        address: [AddressMode::ClampToEdge; 3],
        ..Sampler::default()
    };
    let dim = if image.dim == Dim::Cube {
        Dim::D2
    } else {
        image.dim
    };
    let image = &Image { dim, ..*image };
    let given = bytes.len();
    for level in (1..image.levels).filter(|&level| image.level_start(level) >= given) {
        let extent @ [width, height, depth] = image.extent_at(level);
        for (slice, y) in (0..image.layers * depth).flat_map(|s| (0..height).map(move |y| (s, y))) {
            for x in 0..width {
                let index = [x, y, slice % depth];
                let lookup = Lookup {
                    position: [0, 1, 2].map(|i| (index[i] as f32 + 0.5) / extent[i] as f32),
                    layer: (slice / depth) as f32,
                    ..Lookup::default()
                };
                let previous = (level as f32 - 1.0).into();
                let texel = Texture { image, bytes }.sample(&sampler, &lookup, previous);
                bytes.extend_from_slice(&texel::encode(image.format, texel));
            }
        }
    }
}
