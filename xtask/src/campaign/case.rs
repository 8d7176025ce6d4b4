//! A generated shader with its inputs and its expected outputs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use ir_core::Space;
use ir_core::dispatch::{
    BoundImage, BufferRange, Descriptor, Dispatch, Encoding, Format, Image, Layout, Sampler,
};
use lanec::target::{Module, Settings};
use serde_json::{Value, json};

use super::emit::emit;
use super::program::{
    ALIAS_START, BUFFER_BYTES, Binding, CANVAS_ROWS, DEVICE_ADDRESS, GROUPS, INPUT_BYTES, PARTS,
    PICTURE_SIDE, PUSH_WORDS, Program, TRACE,
};

/// The first four are in the order of their bindings.
const BUFFER_NAMES: [&str; 7] = [
    "input", "cells", "results", "totals", "device", "picture", "canvas",
];
const DEVICE_BUFFER: usize = 4;
const PICTURE_BUFFER: usize = 5;
const CANVAS_BUFFER: usize = 6;
/// A generated shader takes milliseconds, unless it was compiled into an endless loop.
const TIME_LIMIT: Duration = Duration::from_secs(5);

type Buffers = [Vec<u8>; BUFFER_NAMES.len()];

pub(super) struct Case {
    module: Module,
    push_constants: Vec<u8>,
    bindings: Vec<(Descriptor, BufferRange)>,
    images: [(Descriptor, BoundImage); 2],
    /// The device buffer has one only if the shader uses it, so that a driver can run the others.
    address: Option<u64>,
    before: Buffers,
    after: Buffers,
}

/// Random words, with many that are small or extreme.
fn random_bytes(rng: &mut fastrand::Rng, bytes: u32) -> Vec<u8> {
    let word = |_| match rng.u32(..8) {
        0 | 1 => rng.i32(-4..40) as u32,
        2 => [0, u32::MAX, 1 << 31, u32::MAX >> 1][rng.usize(..4)],
        _ => rng.u32(..),
    };
    (0..bytes / 4)
        .map(word)
        .flat_map(u32::to_le_bytes)
        .collect()
}

fn descriptor(binding: Binding, index: u32) -> Descriptor {
    Descriptor {
        set: 0,
        binding: binding as u32,
        index,
    }
}

fn images(program: &Program) -> [(Descriptor, BoundImage); 2] {
    let words = |layout| Format::new(layout, Encoding::Uint);
    let picture = Image {
        arrayed: true,
        layers: PICTURE_SIDE,
        ..Image::plane(words(Layout::R32G32B32A32), PICTURE_SIDE, PICTURE_SIDE)
    };
    let canvas = Image::plane(
        words(Layout::R32),
        GROUPS * program.invocations(),
        CANVAS_ROWS,
    );
    let both = [
        (Binding::Picture, picture, PICTURE_BUFFER),
        (Binding::Canvas, canvas, CANVAS_BUFFER),
    ];
    both.map(|(binding, image, buffer)| {
        let memory = BufferRange {
            buffer,
            range: 0..image.bytes(),
        };
        (descriptor(binding, 0), BoundImage { image, memory })
    })
}

fn bindings(program: &Program, buffers: &Buffers) -> Vec<(Descriptor, BufferRange)> {
    use Binding::*;
    let length = |buffer: Binding| buffers[buffer as usize].len() as u32;
    let cut = |buffer| length(buffer).saturating_sub(program.unbound_bytes);
    let plain = [
        (Input, 0, Input, 0..cut(Input)),
        (Cells, 0, Cells, 0..cut(Cells)),
        (Results, 0, Results, 0..length(Results)),
        (Totals, 0, Totals, 0..length(Totals)),
        (Uniform, 0, Input, 0..INPUT_BYTES),
        (Alias, 0, Cells, ALIAS_START..length(Cells)),
    ];
    let start = |part: u32| part * INPUT_BYTES / PARTS;
    let parts = (0..PARTS).map(|part| (Parts, part, Input, start(part)..start(part + 1)));
    let all = plain.into_iter().chain(parts);
    all.map(|(binding, index, buffer, range)| {
        let (buffer, range) = (buffer as usize, range.start as usize..range.end as usize);
        (descriptor(binding, index), BufferRange { buffer, range })
    })
    .collect()
}

impl Case {
    /// Takes the expected outputs from the interpreter, on IR that nothing has simplified.
    pub(super) fn new(program: &Program, seed: u64, subgroup_size: u32) -> Result<Self> {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let invocations = GROUPS * program.invocations();
        let push_constants = random_bytes(rng, 4 * PUSH_WORDS);
        let input = random_bytes(rng, INPUT_BYTES);
        let totals = random_bytes(rng, 4 * (TRACE + 1));
        let cells = random_bytes(rng, invocations * BUFFER_BYTES);
        let before = [
            input,
            cells,
            vec![0; (invocations * program.result_words() * 4) as usize],
            totals,
            random_bytes(rng, invocations * BUFFER_BYTES),
            random_bytes(rng, PICTURE_SIDE.pow(3) * 16),
            random_bytes(rng, invocations * CANVAS_ROWS * 4),
        ];
        let module = Module {
            spirv: emit(program, subgroup_size),
            ..Module::default()
        };
        let mut case = Self {
            module,
            push_constants,
            bindings: bindings(program, &before),
            images: images(program),
            address: None,
            before,
            after: Buffers::default(),
        };

        let options = spirv_in::Options {
            verbatim: true,
            subgroup_size,
            ..spirv_in::Options::default()
        };
        let shader = spirv_in::translate(&case.module.spirv, &options)?;
        ir_core::verify(&shader.function)?;
        let accesses = shader
            .function
            .values()
            .iter()
            .filter_map(|&value| shader.function[value].access());
        let mut addresses = accesses.filter(|access| access.space == Space::Device);
        case.address = addresses.next().map(|_| DEVICE_ADDRESS);
        case.after = case.outputs(|dispatch| {
            Ok(sim::interp::run(&shader, dispatch, &Default::default()).map(drop)?)
        })?;
        Ok(case)
    }

    fn outputs(&self, run: impl FnOnce(&mut Dispatch) -> Result<()>) -> Result<Buffers> {
        let mut buffers = self.before.clone();
        let mut dispatch = Dispatch {
            push_constants: &self.push_constants,
            deadline: Some(Instant::now() + TIME_LIMIT),
            ..Dispatch::new([GROUPS, 1, 1])
        };
        dispatch.bindings = self.bindings.clone();
        dispatch.buffers = buffers
            .iter_mut()
            .map(|bytes| bytes.as_mut_slice().into())
            .collect();
        dispatch.buffers[DEVICE_BUFFER].address = self.address;
        dispatch.images = self.images.to_vec();
        dispatch.samplers = vec![(descriptor(Binding::Picture, 0), Sampler::default())];
        run(&mut dispatch)?;
        drop(dispatch);
        Ok(buffers)
    }

    /// What goes wrong with these settings, if anything.
    pub(super) fn failure(&self, settings: &Settings) -> Option<String> {
        let run = |dispatch: &mut Dispatch| {
            Ok(settings
                .compile(&self.module, None)?
                .run(dispatch)
                .map(drop)?)
        };
        let outputs = match catch_unwind(AssertUnwindSafe(|| self.outputs(run))) {
            Ok(Ok(outputs)) => outputs,
            Ok(Err(error)) => return Some(error.to_string()),
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                return Some(format!(
                    "panic: {}",
                    message
                        .or(panic.downcast_ref().copied())
                        .unwrap_or_default()
                ));
            }
        };
        let mut buffers = BUFFER_NAMES.iter().zip(outputs.iter().zip(&self.after));
        buffers.find_map(|(name, (got, expected))| {
            let words = |bytes: &[u8]| {
                Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes))
            };
            let mut pairs = words(got).into_iter().zip(words(expected)).enumerate();
            let (index, (got, expected)) = pairs.find(|(_, (got, expected))| got != expected)?;
            Some(format!(
                "wrong result: word {index} of {name} is {got:#x}, not {expected:#x}"
            ))
        })
    }

    fn binding_entries(&self) -> Vec<Value> {
        let buffers = self.bindings.iter().map(|(descriptor, bound)| {
            json!({
                "set": descriptor.set,
                "binding": descriptor.binding,
                "index": descriptor.index,
                "buffer": BUFFER_NAMES[bound.buffer],
                "offset": bound.range.start,
                "size": bound.range.len(),
            })
        });
        let images = self.images.iter().map(|(descriptor, bound)| {
            json!({
                "set": descriptor.set,
                "binding": descriptor.binding,
                "image": BUFFER_NAMES[bound.memory.buffer],
                "sampler": "nearest",
            })
        });
        buffers.chain(images).collect()
    }

    /// Writes `job.json` and the files that it names.
    pub(super) fn save(&self, directory: &Path, about: &str, subgroup_size: u32) -> Result<()> {
        std::fs::create_dir_all(directory)?;
        let write = |name: String, bytes: &[u8]| {
            std::fs::write(directory.join(&name), bytes).map(|()| name)
        };
        let contents = |buffer: usize| -> Result<Value> {
            let name = BUFFER_NAMES[buffer];
            Ok(json!({
                "file": write(format!("{name}.bin"), &self.before[buffer])?,
                "expect": { "file": write(format!("{name}.expected.bin"), &self.after[buffer])? },
            }))
        };
        let mut job = json!({
            "about": about,
            "shader": write("shader.spv".to_owned(), &self.module.spirv)?,
            "subgroup_size": subgroup_size,
            "groups": [GROUPS, 1, 1],
            "push": hex::encode(&self.push_constants),
            "samplers": { "nearest": {} },
            "bindings": self.binding_entries(),
        });
        for (buffer, name) in BUFFER_NAMES[..=DEVICE_BUFFER].iter().enumerate() {
            job["buffers"][name] = contents(buffer)?;
        }
        job["buffers"][BUFFER_NAMES[DEVICE_BUFFER]]["address"] = json!(self.address);
        for (_, BoundImage { image, memory }) in &self.images {
            let mut entry = contents(memory.buffer)?;
            entry["format"] = json!(image.format.to_string());
            entry["size"] = json!(image.extent[..2]);
            entry["layers"] = json!(image.arrayed.then_some(image.layers));
            job["images"][BUFFER_NAMES[memory.buffer]] = entry;
        }
        write("job.json".to_owned(), &serde_json::to_vec_pretty(&job)?)?;
        Ok(())
    }
}
