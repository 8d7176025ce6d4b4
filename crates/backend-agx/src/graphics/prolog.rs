//! Fetches a vertex shader's attributes, and fits its outputs to a fragment shader.

use ir_core::dispatch::{Encoding, Format, Layout};
use ir_core::{Interpolation, Numeric, Port};
use serde::{Deserialize, Serialize};

use super::{FragmentLayout, INSTANCE, OutputSlot, Part, PortRegisters, VERTEX, VertexLayout};
use crate::descriptors::channel_order;
use crate::finish::expand::load_literal;
use crate::isa::{self, FloatCondition, IntCondition, Modifier, Opcode, Operand, Rounding, Size};
use crate::limits::REGISTER_STEP;
use crate::machine::transfer;
use crate::{ArgumentLayout, Compiled, Error, Unsupported};

const ADDRESS: Operand = Operand::register(0, Size::Double);
const COUNT: Operand = Operand::register(4, Size::Word);
const TEMPORARY: Operand = Operand::register(6, Size::Word);
const PACKED: Operand = Operand::register(8, Size::Word);
const INSTANCE_INDEX: Operand = Operand::register(14, Size::Word);
const ZERO: Operand = Operand::immediate(0);

/// How one attribute is stored. Its address and length are in the argument block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VertexAttribute {
    pub location: u8,
    pub format: Format,
    /// Bytes from one value to the next. Like the address, a multiple of [`Self::alignment`].
    pub stride: u32,
    /// Whether the instance picks the value, instead of the vertex.
    pub per_instance: bool,
}

impl VertexAttribute {
    /// The bytes of a channel, or of the word that holds packed ones.
    pub fn alignment(&self) -> u32 {
        match self.is_packed() {
            true => 4,
            false => self.format.layout.widths()[0] / 8,
        }
    }

    fn is_packed(&self) -> bool {
        !self.format.layout.widths()[0].is_multiple_of(8)
    }
}

/// A whole vertex program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LinkedVertex {
    pub code: Vec<u8>,
    /// The register halves to declare.
    pub registers: u32,
    pub outputs: Vec<OutputSlot>,
}

impl Compiled {
    fn vertex_layout(&self) -> Result<&VertexLayout, Error> {
        self.launch
            .vertex
            .as_ref()
            .ok_or(Error::WrongStage(self.launch.interface.stage))
    }

    /// The code that goes in front of a vertex shader. An attribute that is not listed is zero.
    pub fn vertex_prolog(&self, attributes: &[VertexAttribute]) -> Result<Vec<u8>, Error> {
        let (layout, arguments) = (self.vertex_layout()?, self.launch.arguments);
        let mut part = Part::default();
        if attributes.iter().any(|attribute| attribute.per_instance) {
            let base = Operand::uniform(arguments.base_instance / 2, Size::Word);
            part.emit(Opcode::Iadd, INSTANCE_INDEX, &[INSTANCE, base]);
        }
        for (index, wanted) in (0..).zip(&layout.attributes) {
            match attributes
                .iter()
                .find(|attribute| attribute.location == wanted.location)
            {
                Some(attribute) => part.fetch(
                    attribute,
                    wanted,
                    arguments.attributes + index * ArgumentLayout::ATTRIBUTE_BYTES,
                )?,
                None => channels(wanted).for_each(|(_, dest)| part.push(load_literal(dest, 0))),
            }
        }
        part.finish()
    }

    /// Joins the prolog and the shader, and renumbers the varyings for `next`.
    pub fn link_vertex(
        &self,
        attributes: &[VertexAttribute],
        next: Option<&FragmentLayout>,
    ) -> Result<LinkedVertex, Error> {
        let layout = self.vertex_layout()?;
        let mut outputs = layout.outputs.clone();
        if let Some(next) = next {
            let is_varying = |slot: &OutputSlot| matches!(slot, OutputSlot::Varying(_));
            for run in outputs.chunk_by_mut(|a, b| is_varying(a) && is_varying(b)) {
                run.sort_by_key(|slot| rank(slot, next));
            }
        }

        let mut code = self.vertex_prolog(attributes)?;
        for (bytes, mut instruction) in isa::decode_all(&self.main.code).map_err(Error::internal)? {
            if instruction.opcode() != Opcode::StoreVarying {
                code.extend(&self.main.code[bytes]);
                continue;
            }
            let slot = &mut instruction.sources[1].value;
            let moved = outputs
                .iter()
                .position(|output| Some(output) == layout.outputs.get(*slot as usize));
            *slot = moved.map_or(*slot, |moved| moved as u32);
            instruction.encode(&mut code)?;
        }
        let written = layout
            .attributes
            .iter()
            .flat_map(channels)
            .map(|(_, register)| register.halves().end);
        let registers = written.fold(INSTANCE_INDEX.halves().end, usize::max) as u32;
        Ok(LinkedVertex {
            code,
            registers: registers
                .next_multiple_of(REGISTER_STEP)
                .max(self.launch.main.registers),
            outputs,
        })
    }
}

/// The hardware wants varyings in the order perspective, flat, linear.
fn rank(slot: &OutputSlot, next: &FragmentLayout) -> u8 {
    let OutputSlot::Varying(port) = *slot else {
        return 0;
    };
    let first_port = Port {
        component: 0,
        ..port
    };
    let binding = next
        .coefficients
        .iter()
        .find(|it| it.first_port == first_port);
    match binding.map(|binding| binding.interpolation) {
        None | Some(Some(Interpolation::Perspective)) => 0,
        Some(None) => 1,
        Some(Some(Interpolation::Linear)) => 2,
    }
}

/// Each component that the shader reads, with its register.
fn channels(wanted: &PortRegisters) -> impl Iterator<Item = (usize, Operand)> {
    let first = Operand::register(wanted.first_register, Size::Word);
    (0..4)
        .filter(|channel| wanted.components >> channel & 1 == 1)
        .zip((0..).map(move |index| first.element(index)))
}

impl Part {
    fn fetch(
        &mut self,
        attribute: &VertexAttribute,
        wanted: &PortRegisters,
        entry: u32,
    ) -> Result<(), Error> {
        let format = attribute.format;
        let widths = format.layout.widths();
        let (is_packed, element_bytes) = (attribute.is_packed(), attribute.alignment());
        if !format.is_valid() || format.encoding == Encoding::Srgb {
            return Err(Unsupported::Format(format).into());
        } else if !attribute.stride.is_multiple_of(element_bytes) {
            return Err(Unsupported::Misaligned.into());
        }

        let index = if attribute.per_instance {
            INSTANCE_INDEX
        } else {
            VERTEX
        };
        self.locate(entry, index, attribute.stride / element_bytes);
        self.load_channels(attribute, wanted);
        for (channel, dest) in channels(wanted) {
            let Some(&width) = widths.get(channel) else {
                let one = if format.numeric() == Numeric::Float {
                    1f32.to_bits()
                } else {
                    1
                };
                self.push(load_literal(dest, if channel == 3 { one } else { 0 }));
                continue;
            };
            if is_packed {
                let offset = Operand::immediate(widths[..channel].iter().sum());
                self.emit(
                    Opcode::Bfeil.with(Modifier::FieldWidth, width),
                    dest,
                    &[ZERO, PACKED, offset],
                );
            }
            self.zero_unless_in_range(index, dest);
            self.decode(format.encoding, width, dest);
        }
        Ok(())
    }

    /// Sets `ADDRESS` and `COUNT` from an attribute's `entry` in the argument block, and `TEMPORARY`
    /// to the element at which value `index` starts.
    fn locate(&mut self, entry: u32, index: Operand, elements_apart: u32) {
        let address_and_count = Operand::register(ADDRESS.value, Size::Word).repeated(3);
        let block = Operand::uniform(0, Size::Double);
        self.push(load_literal(TEMPORARY, entry / 4));
        self.emit(
            transfer(Opcode::Load, 4, 3),
            address_and_count,
            &[block, TEMPORARY],
        );
        self.push(load_literal(TEMPORARY, elements_apart));
        self.emit(Opcode::Imul, TEMPORARY, &[index, TEMPORARY]);
        self.zero_unless_in_range(index, TEMPORARY);
    }

    fn zero_unless_in_range(&mut self, index: Operand, register: Operand) {
        let if_below = Opcode::IntSelect.with(Modifier::IntCondition, IntCondition::UnsignedLess);
        self.emit(if_below, register, &[index, COUNT, register, ZERO]);
    }

    /// Loads the stored channels that the shader reads, or the word that holds packed ones.
    fn load_channels(&mut self, attribute: &VertexAttribute, wanted: &PortRegisters) {
        let layout = attribute.format.layout;
        let stored: Vec<_> = channels(wanted)
            .filter(|&(channel, _)| channel < layout.widths().len())
            .collect();
        let mut load = |dest: Operand, mask: u32| {
            let load = transfer(Opcode::Load, attribute.alignment(), 1).with(Modifier::Mask, mask);
            self.emit(
                load,
                dest.repeated(mask.count_ones() as u8),
                &[ADDRESS, TEMPORARY],
            );
        };
        match (layout, stored.first()) {
            (_, None) => {}
            _ if attribute.is_packed() => load(PACKED, 1),
            (Layout::B8G8R8A8, _) => stored
                .iter()
                .for_each(|&(channel, dest)| load(dest, 1 << channel_order(layout)[channel])),
            (_, Some(&(_, dest))) => {
                load(dest, stored.iter().map(|(channel, _)| 1 << channel).sum())
            }
        }
    }

    /// Turns the `width` stored bits in `register` into what the shader sees.
    fn decode(&mut self, encoding: Encoding, width: u32, register: Operand) {
        let minifloat = |value| Operand::minifloat(value).expect("a small float");
        if width == 32 {
            return;
        }
        if matches!(encoding, Encoding::Sint | Encoding::Snorm) {
            let spare = Operand::immediate(32 - width);
            self.emit(Opcode::Shl, register, &[register, spare]);
            self.emit(Opcode::Asr, register, &[register, spare, ZERO]);
        }
        if matches!(encoding, Encoding::Unorm | Encoding::Snorm) {
            let greatest = (1u32 << (width - u32::from(encoding == Encoding::Snorm))) - 1;
            self.emit(
                Opcode::S32ToFloat.with(Modifier::Rounding, Rounding::NearestEven),
                register,
                &[register],
            );
            self.push(load_literal(TEMPORARY, (greatest as f32).recip().to_bits()));
            self.emit(Opcode::Fmul, register, &[register, TEMPORARY]);
        }
        if encoding == Encoding::Snorm {
            let if_below = Opcode::FloatSelect.with(Modifier::FloatCondition, FloatCondition::Less);
            self.push(load_literal(TEMPORARY, (-1f32).to_bits()));
            self.emit(
                if_below,
                register,
                &[register, TEMPORARY, TEMPORARY, register],
            );
        }
        if encoding == Encoding::Ufloat {
            // These have an f16's exponent, and no sign.
            self.emit(
                Opcode::Shl,
                register,
                &[register, Operand::immediate(15 - width)],
            );
        }
        if matches!(encoding, Encoding::Sfloat | Encoding::Ufloat) {
            self.emit(
                Opcode::Fadd,
                register,
                &[
                    Operand::register(register.value, Size::Half),
                    minifloat(-0.0),
                ],
            );
        }
    }
}
