//! A job that is described by flags instead of a file.

use std::path::{Path, PathBuf};

use ir_core::dispatch::{Encoding, Filter, Format, Layout, Sampler};
use ir_core::{Binding, BindingKind, Interface, Numeric, PortGroup, Stage};

use super::Job;
use super::format::{
    AttachmentEntry, BindingEntry, BufferEntry, CornersEntry, Expect, ImageEntry, JobFile,
    RectangleEntry,
};
use crate::element::{Element, Literals};
use crate::error::{Error, Result};
use crate::source::{self, Choices};

const SAMPLER: &str = "linear";
const DEFAULT_SIZE: [u32; 2] = [256, 256];

#[derive(clap::Args)]
#[command(next_help_heading = "Running a shader without a job file")]
pub(crate) struct Flags {
    /// Workgroups on each axis [default: 1]
    #[arg(short, long, value_name = "X[,Y[,Z]]", value_parser = sizes::<3>)]
    groups: Option<[u32; 3]>,
    /// Bind a buffer. BINDING is its name in the shader, N or SET.N. DATA is a .npy or raw file,
    /// values such as f32:1,2.5, or zeros such as u32x64
    #[arg(short, long, value_name = "BINDING=DATA", value_parser = named(buffer))]
    buffer: Vec<(String, BufferEntry)>,
    /// Add push constants, such as u32:8,16, or bytes in hex. Each starts at a multiple of its size
    #[arg(short, long, value_name = "DATA", value_parser = push)]
    push: Vec<(Element, Vec<u8>)>,
    /// Bind an image: a PNG file, or a blank one such as 64x64. Samplers are linear and repeat
    #[arg(long, value_name = "BINDING=IMAGE[:FORMAT]", value_parser = named(image))]
    image: Vec<(String, ImageEntry)>,
    /// The pixels for a fragment shader to draw [default: 256x256]
    #[arg(long, value_name = "WxH", value_parser = sizes::<2>)]
    size: Option<[u32; 2]>,
    /// Fail unless a buffer or image ends up like this
    #[arg(long, value_name = "BINDING=DATA", value_parser = named(buffer))]
    expect: Vec<(String, BufferEntry)>,
    /// The relative tolerance of --expect
    #[arg(long, value_name = "X", requires = "expect")]
    rtol: Option<f64>,
    /// The absolute tolerance of --expect
    #[arg(long, value_name = "X", requires = "expect")]
    atol: Option<f64>,
}

/// Reads `NAME=VALUE`.
pub(crate) fn named<T>(
    value: fn(&str) -> Result<T, String>,
) -> impl Fn(&str) -> Result<(String, T), String> + Clone {
    move |text| {
        let (name, rest) = text.split_once('=').ok_or("it needs an `=`")?;
        Ok((name.to_owned(), value(rest)?))
    }
}

/// Up to `N` numbers. Those left out are 1.
fn sizes<const N: usize>(text: &str) -> Result<[u32; N], String> {
    let mut sizes = [1; N];
    for (index, part) in text.split([',', 'x']).enumerate() {
        let size = sizes
            .get_mut(index)
            .ok_or(format!("it takes at most {N} numbers"))?;
        *size = part
            .trim()
            .parse()
            .map_err(|_| format!("{part:?} is not a count"))?;
    }
    Ok(sizes)
}

/// The type that comes before a separator, and the rest.
fn typed(text: &str, separator: char) -> Option<(Element, &str)> {
    let (name, rest) = text.split_once(separator)?;
    Some((name.parse().ok()?, rest))
}

fn buffer(text: &str) -> Result<BufferEntry, String> {
    let mut entry = BufferEntry::default();
    if let Some((element, list)) = typed(text, ':') {
        let values = Literals::with_commas(list);
        element.encode(&values)?;
        (entry.element, entry.values) = (Some(element), Some(values));
    } else if let Some((element, count)) = typed(text, 'x')
        && let Ok(count) = count.parse::<usize>()
    {
        (entry.element, entry.size) = (Some(element), Some(count.saturating_mul(element.bytes())));
    } else {
        entry.file = Some(text.into());
    }
    Ok(entry)
}

fn push(text: &str) -> Result<(Element, Vec<u8>), String> {
    match typed(text, ':') {
        Some((element, list)) => Ok((element, element.encode(&Literals::with_commas(list))?)),
        None => match hex::decode(text) {
            Ok(bytes) if bytes.len().is_multiple_of(4) => Ok((Element::Bytes, bytes)),
            _ => Err(format!(
                "give a type, as in u32:{text}, or whole words in hex"
            )),
        },
    }
}

fn image(text: &str) -> Result<ImageEntry, String> {
    let mut entry = ImageEntry::default();
    let source = match text.rsplit_once(':') {
        Some((source, format)) if !format.contains(['/', '\\', '.']) => {
            entry.format = Some(format.parse()?);
            source
        }
        _ => text,
    };
    match sizes::<2>(source) {
        Ok(size) => entry.size = Some(size.into()),
        Err(_) => entry.file = Some(PathBuf::from(source)),
    }
    Ok(entry)
}

/// The set and binding that `N` or `SET.N` names.
pub(super) fn numbered(key: &str) -> Option<(u32, u32)> {
    let (set, binding) = key.split_once('.').unwrap_or(("0", key));
    Some((set.parse().ok()?, binding.parse().ok()?))
}

/// A binding's name in the shader if no other has it, and otherwise `SET.N`.
fn name_of(interface: &Interface, place: (u32, u32)) -> String {
    let has = |name: &str| interface.bindings.iter().filter(|b| b.name == name).count();
    match interface
        .bindings
        .iter()
        .find(|b| (b.set, b.binding) == place)
    {
        Some(Binding { name, .. }) if !name.is_empty() && has(name) == 1 => name.clone(),
        _ => format!("{}.{}", place.0, place.1),
    }
}

/// A binding of nothing yet, and the name for what it will hold.
fn binding(interface: &Interface, key: &str) -> Result<(BindingEntry, String), String> {
    let places = || interface.bindings.iter().map(|b| (b.set, b.binding));
    let by_name = || places().find(|&place| name_of(interface, place) == key);
    let (set, binding) = numbered(key).or_else(by_name).ok_or_else(|| {
        let names: Vec<_> = places().map(|place| name_of(interface, place)).collect();
        format!(
            "the shader uses no binding {key:?}, only: {}",
            names.join(", ")
        )
    })?;
    let entry = BindingEntry {
        set,
        binding,
        ..BindingEntry::default()
    };
    Ok((entry, name_of(interface, (set, binding))))
}

impl Flags {
    pub(crate) fn are_given(&self) -> bool {
        let lists = self.buffer.len() + self.push.len() + self.image.len() + self.expect.len();
        lists > 0 || self.groups.is_some() || self.size.is_some()
    }

    /// The job that runs a shader with these flags.
    pub(crate) fn job(&self, shader: &Path, choices: &Choices) -> Result<Job> {
        let module = source::load(shader, choices)?;
        let interface = module
            .translate(module.options.subgroup_size)
            .map_err(Error::target)?
            .interface;
        let mut file = JobFile {
            shader: shader.to_owned(),
            ..JobFile::default()
        };
        for (element, bytes) in &self.push {
            file.push
                .resize(file.push.len().next_multiple_of(element.bytes()), 0);
            file.push.extend(bytes);
        }
        self.bind(&interface, &mut file).map_err(Error::target)?;
        match (interface.stage, self.groups, self.size) {
            (Stage::Compute, groups, None) => file.groups = Some(groups.unwrap_or([1; 3])),
            (Stage::Fragment, None, size) => {
                draw(&interface, size.unwrap_or(DEFAULT_SIZE), &mut file)
            }
            (Stage::Vertex, ..) => return Err(Error::target("a vertex shader needs a job file")),
            _ => {
                return Err(Error::target(
                    "--groups is for compute shaders, and --size for fragment shaders",
                ));
            }
        }
        let mut job = Job::new(file, Path::new(""));
        job.module = Some(module);
        for (key, data) in &self.expect {
            self.expect(&mut job, key, data)?;
        }
        Ok(job)
    }

    fn bind(&self, interface: &Interface, file: &mut JobFile) -> Result<(), String> {
        for (key, buffer) in &self.buffer {
            let (entry, name) = binding(interface, key)?;
            file.buffers.insert(name.clone(), buffer.clone());
            let buffer = Some(name);
            file.bindings.push(BindingEntry { buffer, ..entry });
        }
        let sampler = || Some(SAMPLER.to_owned());
        for (key, image) in &self.image {
            let (entry, name) = binding(interface, key)?;
            file.images.insert(name.clone(), image.clone());
            let (image, sampler) = (Some(name), sampler());
            file.bindings.push(BindingEntry {
                image,
                sampler,
                ..entry
            });
        }
        let linear = Sampler {
            mag_filter: Filter::Linear,
            min_filter: Filter::Linear,
            ..Sampler::default()
        };
        file.samplers.insert(SAMPLER.to_owned(), linear);
        let mut missing = Vec::new();
        for wanted in &interface.bindings {
            let place = (wanted.set, wanted.binding);
            let (entry, name) = binding(interface, &format!("{}.{}", place.0, place.1))?;
            match wanted.kind {
                _ if file.bindings.iter().any(|b| (b.set, b.binding) == place) => {}
                BindingKind::Sampler => file.bindings.push(BindingEntry {
                    sampler: sampler(),
                    ..entry
                }),
                kind if kind.is_buffer() => missing.push(format!("--buffer {name}=DATA")),
                _ => missing.push(format!("--image {name}=FILE.png")),
            }
        }
        if interface.push_constant_bytes > 0 && self.push.is_empty() {
            missing.push(format!(
                "--push DATA ({} bytes)",
                interface.push_constant_bytes
            ));
        }
        match missing.is_empty() {
            true => Ok(()),
            false => Err(format!("the shader needs {}", missing.join(" "))),
        }
    }

    fn expect(&self, job: &mut Job, key: &str, data: &BufferEntry) -> Result<()> {
        let name = job.memory_name(key)?.to_owned();
        let mut expect = Expect {
            file: data.file.clone(),
            values: data.values.clone(),
            element: data.element,
            zeros: data.size,
            rtol: self.rtol.unwrap_or(0.0),
            atol: self.atol.unwrap_or(0.0),
        };
        let earlier = if let Some(buffer) = job.file.buffers.get_mut(&name) {
            buffer.expect.replace(expect)
        } else {
            expect.element = None;
            let image = job.file.images.get_mut(&name);
            image.and_then(|image| image.expect.replace(expect))
        };
        match earlier {
            Some(_) => Err(Error::target(format!(
                "--expect is given twice for {name:?}"
            ))),
            None => Ok(()),
        }
    }
}

/// Every float input runs from 0 to 1 across the picture in x and y. Colours go to `color`,
/// `color1` and so on.
fn draw(interface: &Interface, size: [u32; 2], file: &mut JobFile) {
    let ports = &interface.ports;
    let mut rectangle = RectangleEntry {
        size,
        ..RectangleEntry::default()
    };
    for input in PortGroup::numbered(&ports.inputs) {
        let corners = match input.numeric {
            Numeric::Float => ["0,0,0,1", "1,0,0,1", "0,1,0,1"],
            _ => ["0"; 3],
        };
        rectangle.inputs.push(CornersEntry {
            location: input.location,
            corners: Some(corners.map(Literals::with_commas)),
            ..CornersEntry::default()
        });
    }
    for output in PortGroup::numbered(&ports.outputs) {
        let image = match output.location {
            0 => "color".to_owned(),
            location => format!("color{location}"),
        };
        let format = match output.numeric {
            Numeric::Float => Format::new(Layout::R8G8B8A8, Encoding::Unorm),
            integer => Format::full_width(integer),
        };
        let entry = ImageEntry {
            format: Some(format),
            size: Some(size.into()),
            ..ImageEntry::default()
        };
        // An input of the same name keeps it.
        let taken = file.images.contains_key(&image) || file.buffers.contains_key(&image);
        let image = if taken { format!("{image}_out") } else { image };
        file.images.insert(image.clone(), entry);
        rectangle.outputs.push(AttachmentEntry {
            builtin: None,
            location: output.location,
            image,
        });
    }
    file.rectangle = Some(rectangle);
}
