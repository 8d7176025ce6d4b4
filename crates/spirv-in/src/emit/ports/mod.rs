//! Input and output variables.
//!
//! An input is read where it is loaded. An output is an ordinary variable, whose scalars leave
//! through their ports at the end of the shader.

mod builtins;
mod locations;

use std::collections::BTreeMap;

use ir_core::{
    Interpolation, Numeric, Op, Port, PortGroup, PortKind, SampleAt, Stage, Type, Value, Varying,
};
use spirv::{BuiltIn, Decoration, StorageClass};

use self::locations::{Assignment, Element, known_builtin};
use super::Translator;
use super::conversions::resize_number;
use super::pointers::{Pointer, Root};
use super::variables::Global;
use crate::binary::Id;
use crate::error::{Result, ensure};
use crate::layout::Leaf;
use crate::module::EntryPoint;
use crate::types::{Class, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct InputId(u32);

/// Where an `InterpolateAt` instruction takes a varying.
#[derive(Clone, Copy)]
pub(super) enum Point {
    Centroid,
    Offset([Value; 2]),
}

type Groups = BTreeMap<(PortKind, u8), PortGroup>;

#[derive(Default)]
pub(super) struct Ports {
    /// The elements of each input variable, by rising offset.
    inputs: Vec<Vec<Element>>,
    pub outputs: Vec<Global>,
    /// What the `Invariant` outputs are set to.
    pub invariant: Vec<Value>,
    read: Groups,
    written: Groups,
    /// Set once the fragment is discarded, if it must then return.
    pub discarded: Option<ir_core::Variable>,
}

impl Translator<'_> {
    pub(super) fn start_ports(&mut self, entry: &EntryPoint) -> Result<()> {
        let mut listed: Vec<_> = entry.interface.iter().map(|id| id.0).collect();
        listed.sort_unstable();
        for index in 0..self.variables.globals.len() {
            let global = self.variables.globals[index];
            let is_listed = || listed.binary_search(&global.id.0).is_ok();
            let is_used = || self.survey.is_mentioned(global.id) || is_listed();
            match global.class {
                StorageClass::Output if is_used() => {
                    self.def(global.id)?;
                    self.ports.outputs.extend(is_listed().then_some(global));
                }
                StorageClass::Input if self.interface.stage == Stage::Fragment && is_used() => {
                    self.interface.ports.per_sample |= self.names_the_sample(global.id);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Such an input makes the shader run for each sample, even if nothing reads it.
    fn names_the_sample(&self, input: Id) -> bool {
        let builtin = self.module.decorations.value(input, Decoration::BuiltIn);
        matches!(
            builtin.and_then(BuiltIn::from_u32),
            Some(BuiltIn::SampleId | BuiltIn::SamplePosition)
        )
    }

    pub(super) fn input_variable(&mut self, global: Global) -> Result<Pointer> {
        let id = InputId(self.ports.inputs.len() as u32);
        let elements = self.elements(global)?;
        self.ports.inputs.push(elements);
        Ok(self.baseless_pointer(Root::Input(id), global.pointee))
    }

    /// Lists a port in the interface, and returns whether it is new there.
    fn note_port(
        &mut self,
        element: &Element,
        port: Port,
        interpolation: Option<Interpolation>,
        is_output: bool,
    ) -> bool {
        let Scalar { class, bits } = element.leaf.scalar;
        let numeric = match class {
            Class::Float if bits < 64 => Numeric::Float,
            Class::Int if bits < 64 && element.signed => Numeric::Signed,
            _ => Numeric::Unsigned,
        };
        let groups = if is_output {
            &mut self.ports.written
        } else {
            &mut self.ports.read
        };
        let group = groups
            .entry((port.kind, port.location))
            .or_insert_with(|| PortGroup {
                kind: port.kind,
                location: port.location,
                components: 0,
                numeric,
                interpolation,
                name: self.module.name(element.variable).unwrap_or_default(),
            });
        let before = group.components;
        group.components |= 1 << port.component;
        group.components != before
    }

    /// Reads a scalar of an input. A run-time offset chooses among the scalars it could reach.
    pub(super) fn read_input(
        &mut self,
        input: InputId,
        pointer: &Pointer,
        leaf: Leaf,
        point: Option<Point>,
    ) -> Result<Value> {
        let (start, offset) = (
            pointer.constant.wrapping_add(leaf.offset),
            pointer.address[1],
        );
        let fixed = self.b.as_constant(offset);
        let elements = &self.ports.inputs[input.0 as usize];
        let reachable = elements.iter().filter(|element| {
            let distance = element.leaf.offset.wrapping_sub(start);
            let is_ahead = element.leaf.offset >= start && distance.is_multiple_of(pointer.align);
            element.leaf.scalar == leaf.scalar
                && fixed.map_or(is_ahead, |fixed| fixed == distance.into())
        });
        let mut result = None;
        self.work += elements.len() / 8;
        for element in reachable.copied().collect::<smallvec::SmallVec<[_; 1]>>() {
            let value = self.read_element(&element, point)?;
            result = Some(result.map_or(value, |earlier| {
                let is_chosen = self.b.ieq(offset, element.leaf.offset - start);
                self.b.select(is_chosen, value, earlier)
            }));
        }
        Ok(result.unwrap_or_else(|| self.b.constant(leaf.scalar.ir(), 0)))
    }

    /// A scalar of a built-in that the shader need not have declared.
    pub(super) fn builtin_input(&mut self, builtin: BuiltIn, component: u32) -> Result<Value> {
        let (_, class) = builtins::port(builtin, component, self.interface.stage, false)?;
        let assignment = Assignment {
            builtin: Some(builtin as u32),
            component,
            ..Assignment::default()
        };
        let leaf = Leaf {
            scalar: Scalar { class, bits: 32 },
            offset: 0,
        };
        self.read_element(
            &Element {
                variable: Id(0),
                leaf,
                signed: true,
                assignment,
            },
            None,
        )
    }

    fn read_element(&mut self, element: &Element, point: Option<Point>) -> Result<Value> {
        let (scalar, assignment) = (element.leaf.scalar, element.assignment);
        if let Some(builtin) = assignment.builtin
            && let Some(value) =
                self.computed_builtin(known_builtin(builtin)?, assignment.component, scalar)?
        {
            return Ok(value);
        }
        let word = self.read_word(element, 0, point)?;
        Ok(match scalar.bits {
            1 => self.b.ine(word, 0),
            64 => {
                let high = self.read_word(element, 1, None)?;
                self.b.pack(word, high)
            }
            _ => resize_number(&mut self.b, word, scalar.class, element.signed, scalar.ir()),
        })
    }

    fn read_word(&mut self, element: &Element, word: u32, point: Option<Point>) -> Result<Value> {
        let port = self.port(element, word, false)?;
        let Assignment {
            flat, linear, at, ..
        } = element.assignment;
        let varies = self.interface.stage == Stage::Fragment
            && matches!(
                element.leaf.scalar,
                Scalar {
                    class: Class::Float,
                    bits: ..64
                }
            )
            && matches!(
                port.kind,
                PortKind::Location | PortKind::ClipDistance | PortKind::CullDistance
            )
            && !flat;
        let interpolation = if linear {
            Interpolation::Linear
        } else {
            Interpolation::Perspective
        };
        self.note_port(element, port, varies.then_some(interpolation), false);
        self.interface.ports.per_sample |= self.interface.stage == Stage::Fragment
            && (port.kind == PortKind::SampleId || at == Some(SampleAt::Sample));
        if !varies {
            return Ok(self.b.input(port));
        }
        let (at, offset) = match point {
            None => (at.unwrap_or(SampleAt::Center), None),
            Some(Point::Centroid) => (SampleAt::Centroid, None),
            Some(Point::Offset(offset)) => (SampleAt::Center, Some(offset)),
        };
        Ok(self.b.interpolate(
            Varying {
                port,
                interpolation,
                at,
            },
            offset,
        ))
    }

    /// Sets the outputs that have been written, and completes the interface.
    pub(super) fn finish_ports(&mut self) -> Result<()> {
        for global in std::mem::take(&mut self.ports.outputs) {
            let pointer = self.pointer(global.id)?;
            let (elements, run) = (self.elements(global)?, self.load(pointer)?);
            for (element, position) in elements.iter().zip(run.range()) {
                let value = self.values.scalars[position];
                if self.b.function()[value].op != Op::Undef {
                    self.write_element(element, value)?;
                }
            }
        }
        self.interface.ports.inputs = std::mem::take(&mut self.ports.read).into_values().collect();
        self.interface.ports.outputs = std::mem::take(&mut self.ports.written)
            .into_values()
            .collect();
        Ok(())
    }

    fn write_element(&mut self, element: &Element, value: Value) -> Result<()> {
        let scalar = element.leaf.scalar;
        if element.assignment.invariant {
            self.ports.invariant.push(value);
        }
        let words = match scalar.bits {
            64 => self.b.halves(value).to_vec(),
            _ => vec![resize_number(
                &mut self.b,
                value,
                scalar.class,
                element.signed,
                Type::I32,
            )],
        };
        for (index, word) in (0..).zip(words) {
            let port = self.port(element, index, true)?;
            ensure!(
                self.note_port(element, port, None, true),
                "{} overlaps another output",
                element.variable
            );
            self.b.output(port, word);
        }
        Ok(())
    }
}
