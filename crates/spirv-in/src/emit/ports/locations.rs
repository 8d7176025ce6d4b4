//! The location or built-in that each scalar of an input or output variable gets.

use super::builtins;
use crate::binary::Id;
use crate::decorations::Decorated;
use crate::emit::Translator;
use crate::emit::variables::Global;
use crate::error::{Result, ensure, invalid, unsupported};
use crate::layout::{Layout, Leaf};
use crate::limits::Limit;
use crate::types::{Kind, Scalar, Shape, TypeId};
use ir_core::{Port, PortKind, SampleAt, Stage};
use spirv::{BuiltIn, Decoration};

const COLOR_OUTPUTS: u32 = 8;

/// What the decorations on a variable, and on the members above a scalar, say about it.
#[derive(Clone, Copy, Default)]
pub(super) struct Assignment {
    pub builtin: Option<u32>,
    pub location: Option<u32>,
    /// The position within the location or the built-in.
    pub component: u32,
    pub second_source: bool,
    pub invariant: bool,
    pub flat: bool,
    pub linear: bool,
    pub at: Option<SampleAt>,
    /// A decoration that gives the variable a meaning which lanec lacks.
    pub unsupported: Option<Decoration>,
}

impl Assignment {
    /// That of the component after these. A location's components are words.
    fn after(self, components: Shape) -> Self {
        let is_double = self.builtin.is_none() && components.scalar.bits == 64;
        Self {
            component: self
                .component
                .saturating_add(components.count << u32::from(is_double)),
            ..self
        }
    }

    /// Moves past a vector. The next one starts a location of its own, or continues the built-in.
    fn pass(&mut self, vector: Shape) {
        let end = self.after(vector).component;
        match self.builtin {
            Some(_) => self.component = end,
            None => self.location = self.location.map(|at| at.saturating_add(end.div_ceil(4))),
        }
    }

    fn apply(
        &mut self,
        Decorated {
            decoration, value, ..
        }: Decorated,
    ) {
        match decoration {
            Decoration::BuiltIn => self.builtin = Some(value),
            Decoration::Location => self.location = Some(value),
            Decoration::Component => self.component = value,
            Decoration::Index => self.second_source = value == 1,
            Decoration::Invariant => self.invariant = true,
            Decoration::Flat => self.flat = true,
            Decoration::NoPerspective => self.linear = true,
            Decoration::Centroid => self.at = Some(SampleAt::Centroid),
            Decoration::Sample => self.at = Some(SampleAt::Sample),
            Decoration::PerVertexKHR
            | Decoration::ExplicitInterpAMD
            | Decoration::PerPrimitiveEXT => {
                self.unsupported = Some(decoration);
            }
            _ => {}
        }
    }
}

/// One scalar of an input or output variable.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub variable: Id,
    pub leaf: Leaf,
    pub signed: bool,
    pub assignment: Assignment,
}

pub(super) fn known_builtin(number: u32) -> Result<BuiltIn> {
    BuiltIn::from_u32(number).ok_or_else(|| unsupported!("the built-in {number}"))
}

impl Translator<'_> {
    pub(super) fn elements(&mut self, global: Global) -> Result<Vec<Element>> {
        let mut assignment = Assignment::default();
        self.module
            .decorations
            .of(global.id)
            .for_each(|entry| assignment.apply(entry));
        // Room for a full set of locations, and a block of built-ins.
        Limit::Locations.check(self.types[global.pointee].scalars / 5)?;
        let mut elements = Vec::new();
        self.assign(global.id, global.pointee, 0, &mut assignment, &mut elements)?;
        Ok(elements)
    }

    /// Adds the scalars of a part of a variable, and moves `next` past them.
    fn assign(
        &mut self,
        variable: Id,
        ty: TypeId,
        offset: u32,
        next: &mut Assignment,
        elements: &mut Vec<Element>,
    ) -> Result<()> {
        let crate::types::Type {
            id,
            kind,
            shape,
            signed,
            scalars,
            ..
        } = self.types[ty];
        match (kind, shape) {
            (Kind::Scalar | Kind::Vector { .. }, Some(shape)) => {
                for index in 0..shape.count {
                    let leaf = Leaf {
                        scalar: shape.scalar,
                        offset: offset + index * shape.scalar.bytes(),
                    };
                    elements.push(Element {
                        variable,
                        leaf,
                        signed,
                        assignment: next.after(shape.scalar.times(index)),
                    });
                }
                next.pass(shape);
            }
            _ if scalars == 0 => {}
            (Kind::Matrix { .. } | Kind::Array { .. }, _) => {
                let (element, length) = self.types.elements(ty)?;
                let stride = self.types.stride(ty, Layout::Natural)?;
                for index in 0..length.unwrap_or(0) {
                    self.assign(variable, element, offset + index * stride, next, elements)?;
                }
            }
            (Kind::Struct { members, .. }, _) => {
                let mut decorations: Vec<_> = self.module.decorations.of_members(id).collect();
                decorations.sort_by_key(|entry| entry.member);
                self.work += 4 * (members as usize + decorations.len());
                self.check_work()?;
                for index in 0..members {
                    let mut own = *next;
                    let first = decorations.partition_point(|entry| entry.member < Some(index));
                    let of_member = decorations[first..]
                        .iter()
                        .take_while(|entry| entry.member == Some(index));
                    of_member.for_each(|&entry| own.apply(entry));
                    let (member, start, _) =
                        self.types
                            .locate_member(ty, index.into(), Layout::Natural)?;
                    self.assign(variable, member, offset + start, &mut own, elements)?;
                    next.location = own.location;
                }
            }
            _ => return Err(invalid!("{variable} has a part that is not a number")),
        }
        Ok(())
    }

    /// The port of one 32-bit word of an element.
    pub(super) fn port(&self, element: &Element, word: u32, is_output: bool) -> Result<Port> {
        let Element {
            variable,
            leaf,
            assignment,
            ..
        } = *element;
        let stage = self.interface.stage;
        if let Some(decoration) = assignment.unsupported {
            return Err(unsupported!("the decoration {decoration:?}"));
        }
        if let Some(builtin) = assignment.builtin {
            let (port, class) = builtins::port(
                known_builtin(builtin)?,
                assignment.component,
                stage,
                is_output,
            )?;
            ensure!(
                leaf.scalar.class == class && leaf.scalar.bits <= 32,
                "the built-in {variable} has the wrong type"
            );
            return Ok(port);
        }
        let position = assignment.component.saturating_add(word);
        let location = assignment
            .location
            .filter(|_| stage != Stage::Compute && leaf.scalar != Scalar::BOOL);
        let location = location
            .ok_or_else(|| invalid!("{variable} is no built-in, and has no usable Location"))?;
        let location = location.saturating_add(position / 4);
        Limit::Locations.check(u64::from(location) + 1)?;
        let is_color = is_output && stage == Stage::Fragment;
        let (kind, locations) = match (is_color, assignment.second_source) {
            (true, true) => (PortKind::SecondSource, 1),
            (true, false) => (PortKind::Location, COLOR_OUTPUTS),
            (false, _) => (PortKind::Location, u32::MAX),
        };
        if location >= locations {
            return Err(unsupported!("a colour output at location {location}"));
        }
        Ok(Port {
            kind,
            location: location as u8,
            component: (position % 4) as u8,
        })
    }
}
