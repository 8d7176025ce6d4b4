//! Runs a fragment's tests, and stores its colours to the tile buffer.

use ir_core::dispatch::{Encoding, Format, Layout};
use ir_core::{PortKind, SourceLoc};
use serde::{Deserialize, Serialize};

use super::{
    ALL_SAMPLES, DEPTH, FragmentLayout, LIVE_SAMPLES, Part, PortRegisters, SHADED_SAMPLES, STENCIL,
};
use crate::descriptors::record;
use crate::finish::expand::load_literal;
use crate::finish::{Line, assemble};
use crate::isa::{
    self, COHERENT, Dimension, Instruction, IntCondition, Modifier, Opcode, Operand, PIXEL_TESTS,
    PIXEL_WRITES, Size, SpecialRegister,
};
use crate::machine::Nesting;
use crate::registers::COUNTER;
use crate::{Compiled, Error, Limit, Unsupported};

/// The most bytes of tile buffer for each sample.
const MAX_SAMPLE_BYTES: u32 = 64;
/// The same for each pixel, with the smallest tiles.
const MAX_PIXEL_BYTES: u32 = 120;
const MAX_SAMPLES: u32 = 4;
/// Free once the tests have run.
const BOUND: Operand = DEPTH;

/// An attachment that receives one of a shader's colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColorTarget {
    pub kind: PortKind,
    pub location: u8,
    pub format: Format,
}

/// Where a target is within each sample of the tile buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TilePlace {
    pub offset: u32,
    /// How it is held there. The driver's end-of-tile program converts that to the target's format.
    pub format: Format,
}

/// A whole fragment program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedFragment {
    pub code: Vec<u8>,
    /// The register halves to declare.
    pub registers: u32,
    /// For each target. One that has no place is written to memory instead, through its record in
    /// the argument block: an array image in which each pixel's samples lie side by side in a row.
    pub tile: Vec<Option<TilePlace>>,
    /// Whether the code runs the depth and stencil tests itself, which needs a punch-through pass.
    pub runs_tests: bool,
}

/// How the tile buffer holds a format, and how an instruction names that.
fn tile_format(format: Format) -> Result<(Format, isa::Format), Unsupported> {
    use Encoding::*;
    let layout = match (format.layout, format.encoding) {
        (Layout::B8G8R8A8, _) | (_, Srgb) => Layout::R8G8B8A8,
        (Layout::A2B10G10R10, Uint | Sint | Snorm) => Layout::R16G16B16A16,
        (layout, _) => layout,
    };
    let held = match (layout.widths()[0], format.encoding) {
        _ if !format.is_valid() => return Err(Unsupported::Format(format)),
        (8, Unorm) => isa::Format::Unorm8,
        (8, Snorm) => isa::Format::Snorm8,
        (8, Srgb) => isa::Format::Srgba8,
        (8, _) => isa::Format::I8,
        (10, _) => isa::Format::Rgb10a2,
        (11, _) => isa::Format::Rg11b10f,
        (16, Unorm) => isa::Format::Unorm16,
        (16, Snorm) => isa::Format::Snorm16,
        (16, Sfloat) => isa::Format::F16,
        (16, _) => isa::Format::I16,
        _ => isa::Format::I32,
    };
    Ok((Format { layout, ..format }, held))
}

fn tile_places(targets: &[ColorTarget], samples: u32) -> Result<Vec<Option<TilePlace>>, Error> {
    Limit::check("samples", samples, MAX_SAMPLES)?;
    let room = MAX_SAMPLE_BYTES.min(MAX_PIXEL_BYTES / samples.max(1) / 8 * 8);
    let mut end = 0u32;
    let place = |target: &ColorTarget| {
        let format = tile_format(target.format)?.0;
        let bytes = format.bytes() as u32;
        let offset = end.next_multiple_of(bytes.next_power_of_two().min(4));
        Ok((offset + bytes <= room).then(|| {
            end = offset + bytes;
            TilePlace { offset, format }
        }))
    };
    targets.iter().map(place).collect()
}

/// The first of four words that hold nothing when the epilog starts.
fn spare_words(layout: &FragmentLayout) -> Operand {
    Operand::register(
        layout
            .colors
            .last()
            .map_or(0, |color| color.first_register + 8),
        Size::Word,
    )
}

impl Compiled {
    fn fragment_layout(&self) -> Result<&FragmentLayout, Error> {
        self.launch
            .fragment
            .as_ref()
            .ok_or(Error::WrongStage(self.launch.interface.stage))
    }

    /// Whether the tests must run after the shader, and not before it.
    fn tests_late(&self, layout: &FragmentLayout, spills: bool) -> bool {
        !self.launch.interface.ports.early_fragment_tests
            && (spills || layout.masks_samples || layout.writes_depth || layout.writes_stencil)
    }

    /// The code that follows a fragment shader, up to but not including its `stop`.
    pub fn fragment_epilog(&self, targets: &[ColorTarget], samples: u32) -> Result<Vec<u8>, Error> {
        let layout = self.fragment_layout()?;
        let shaded = if self.launch.interface.ports.per_sample {
            SHADED_SAMPLES
        } else {
            Operand::immediate(ALL_SAMPLES)
        };
        let live = if layout.masks_samples {
            LIVE_SAMPLES
        } else {
            shaded
        };
        let (mut part, places) = (Part::default(), tile_places(targets, samples)?);
        if self.tests_late(layout, places.contains(&None)) {
            part.run_tests(layout, shaded, live);
        }
        part.wait_for_pixels(PIXEL_WRITES);
        for (target, place) in targets.iter().zip(places) {
            let mut colors = (0..).zip(&layout.colors);
            let Some((index, color)) = colors
                .find(|(_, color)| (color.kind, color.location) == (target.kind, target.location))
            else {
                continue;
            };
            match place {
                Some(place) => part.store_color(color, target.format, place, live)?,
                None => {
                    let writer =
                        self.launch.arguments.colors + index * record::BYTES + record::WRITER;
                    part.write_color(color, writer, spare_words(layout), samples, live);
                }
            }
        }
        part.finish()
    }

    /// Joins the shader and its epilog. The hardware runs once for each pixel, so a shader that runs
    /// for each sample gets a loop around it.
    pub fn link_fragment(
        &self,
        targets: &[ColorTarget],
        samples: u32,
    ) -> Result<LinkedFragment, Error> {
        let (layout, ports) = (self.fragment_layout()?, &self.launch.interface.ports);
        let tile = tile_places(targets, samples)?;
        let spills = tile.contains(&None);
        let mut header = Part::default();
        // Left to itself, the hardware might skip a hidden fragment and its side effects.
        let tests_early = ports.early_fragment_tests
            && (spills || layout.has_side_effects || layout.masks_samples);
        if tests_early {
            let all = Operand::immediate(ALL_SAMPLES);
            header.run_tests(layout, all, all);
        }
        if ports.per_sample {
            header.push(load_literal(SHADED_SAMPLES, 1));
        }
        let mut code = header.finish()?;
        let loop_start = code.len();
        code.extend(&self.main.code);
        code.extend(self.fragment_epilog(targets, samples)?);
        if ports.per_sample {
            next_sample(&mut code, samples, loop_start)?;
        }
        assemble::stop(&mut code)?;
        let registers = spare_words(layout)
            .element(if spills { 4 } else { 0 })
            .value;
        Ok(LinkedFragment {
            code,
            registers: self.launch.main.registers.max(registers),
            tile,
            runs_tests: tests_early || self.tests_late(layout, spills),
        })
    }
}

fn next_sample(code: &mut Vec<u8>, samples: u32, loop_start: usize) -> Result<(), Error> {
    let while_below = Opcode::WhileInt
        .with(Modifier::Nest, 1u32)
        .with(Modifier::IntCondition, IntCondition::UnsignedLess);
    Instruction::new(Opcode::Iadd, SHADED_SAMPLES, &[SHADED_SAMPLES; 2]).encode(code)?;
    load_literal(COUNTER, 0).encode(code)?;
    Instruction::new(
        while_below,
        Operand::NONE,
        &[SHADED_SAMPLES, Operand::immediate(1 << samples)],
    )
    .encode(code)?;
    Instruction::bare(Opcode::JumpAny.with(
        Modifier::JumpOffset,
        loop_start.wrapping_sub(code.len()) as u32,
    ))
    .encode(code)?;
    Ok(Line::nesting(Nesting::EndLoop, SourceLoc::NONE)
        .instruction
        .encode(code)?)
}

impl Part {
    fn wait_for_pixels(&mut self, fences: u32) {
        self.push(Instruction::bare(
            Opcode::PixelWait.with(Modifier::PixelFences, fences),
        ));
    }

    /// Each sample must be discarded or tested, exactly once.
    fn run_tests(&mut self, layout: &FragmentLayout, shaded: Operand, live: Operand) {
        self.wait_for_pixels(PIXEL_TESTS);
        let written = u32::from(layout.writes_depth) | u32::from(layout.writes_stencil) << 1;
        if written == 0 {
            return self.emit(Opcode::SampleMask, Operand::NONE, &[shaded, live]);
        }
        if live != shaded {
            self.emit(Opcode::AndNotSecond, COUNTER, &[shaded, live]);
            self.emit(
                Opcode::SampleMask,
                Operand::NONE,
                &[COUNTER, Operand::immediate(0)],
            );
        }
        let values = if layout.writes_depth { DEPTH } else { STENCIL };
        self.emit(
            Opcode::EmitDepthStencil.with(Modifier::DepthStencil, written),
            Operand::NONE,
            &[shaded, values],
        );
    }

    fn store_color(
        &mut self,
        color: &PortRegisters,
        format: Format,
        place: TilePlace,
        samples: Operand,
    ) -> Result<(), Error> {
        let held = tile_format(format)?.1;
        let words = Operand::register(color.first_register, Size::Word);
        let is_narrow_integer = matches!(held, isa::Format::I8 | isa::Format::I16);
        let data = if is_narrow_integer {
            Operand {
                size: Size::Half,
                ..words
            }
        } else {
            words
        };
        let count = place.format.channels() as u32;
        for channel in 0..count {
            let word = words.element(channel);
            if color.components >> channel & 1 == 0 {
                self.push(load_literal(data.element(channel), 0));
            } else if is_narrow_integer {
                self.clamp(
                    word,
                    format.layout.widths()[channel as usize],
                    format.encoding == Encoding::Sint,
                );
                self.emit(Opcode::Mov, data.element(channel), &[word]);
            }
        }
        let store = Opcode::TileStore
            .with(Modifier::Format, held)
            .with(Modifier::Mask, (1u32 << count) - 1)
            .with(Modifier::TileOffset, place.offset);
        self.emit(
            store,
            Operand::NONE,
            &[data.repeated(count as u8), Operand::immediate(0), samples],
        );
        Ok(())
    }

    /// Writes a colour to memory, for each sample that is live and has passed its tests.
    fn write_color(
        &mut self,
        color: &PortRegisters,
        writer: u32,
        spare: Operand,
        samples: u32,
        live: Operand,
    ) {
        let data = Operand::register(color.first_register, Size::Word);
        for channel in (0..4).filter(|channel| color.components >> channel & 1 == 0) {
            self.push(load_literal(data.element(channel), 0));
        }
        let [x, y, layer, descriptor] = [0, 1, 2, 3].map(|index| spare.element(index));
        for (dest, register) in [
            (x, SpecialRegister::GlobalX),
            (y, SpecialRegister::GlobalY),
            (layer, SpecialRegister::WorkgroupZ),
            (BOUND, SpecialRegister::Coverage),
        ] {
            self.emit(
                Opcode::GetSpecial.with(Modifier::SpecialRegister, register),
                dest,
                &[],
            );
        }
        self.emit(Opcode::And, BOUND, &[BOUND, live]);
        self.emit(Opcode::Imul, x, &[x, Operand::immediate(samples)]);
        self.push(load_literal(descriptor, writer));
        self.push(load_literal(COUNTER, 0));
        let if_set = Opcode::IfInt
            .with(Modifier::Nest, 1u32)
            .with(Modifier::IntCondition, IntCondition::NotEqual);
        let write = Opcode::ImageWrite
            .with(Modifier::Dimension, Dimension::D2Array)
            .with(Modifier::Coherency, COHERENT);
        let zero = Operand::immediate(0);
        for sample in 0..samples {
            self.emit(
                Opcode::And,
                STENCIL,
                &[BOUND, Operand::immediate(1 << sample)],
            );
            self.emit(if_set, Operand::NONE, &[STENCIL, zero]);
            self.emit(
                write,
                Operand::NONE,
                &[
                    data.repeated(4),
                    Operand::uniform(0, Size::Double),
                    descriptor,
                    x,
                    zero,
                ],
            );
            self.push(Line::nesting(Nesting::EndIf, SourceLoc::NONE).instruction);
            self.emit(Opcode::Iadd, x, &[x, Operand::immediate(1)]);
        }
    }

    /// The hardware drops an integer's high bits, where Vulkan's formats clamp.
    fn clamp(&mut self, word: Operand, width: u32, signed: bool) {
        let greatest = (1 << (width - u32::from(signed))) - 1;
        let bounds: &[_] = match signed {
            true => &[
                (IntCondition::SignedGreater, greatest),
                (IntCondition::SignedLess, !greatest),
            ],
            false => &[(IntCondition::UnsignedGreater, greatest)],
        };
        for &(beyond, bound) in bounds {
            self.push(load_literal(BOUND, bound));
            self.emit(
                Opcode::IntSelect.with(Modifier::IntCondition, beyond),
                word,
                &[word, BOUND, BOUND, word],
            );
        }
    }
}
