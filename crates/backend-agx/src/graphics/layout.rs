//! Which register, slot or coefficient each input and output has.

use ir_core::{Function, Interpolation, Op, Port, PortGroup, PortKind, StageInterface, Traits};
use serde::{Deserialize, Serialize};

use crate::error::Limit;
use crate::isa::{Operand, REGISTER_HALVES, Size};

/// The hardware starts a vertex shader with these two. The instance's lacks the base.
pub(crate) const VERTEX: Operand = Operand::register(10, Size::Word);
pub(crate) const INSTANCE: Operand = Operand::register(12, Size::Word);
const FIRST_ATTRIBUTE: u32 = 16;

/// The bit of the sample being shaded, in and out of a shader that runs for each.
pub(crate) const SHADED_SAMPLES: Operand = Operand::register(2, Size::Half);
/// The samples that a fragment shader has not discarded.
pub(crate) const LIVE_SAMPLES: Operand = Operand::register(3, Size::Half);
pub(crate) const DEPTH: Operand = Operand::register(4, Size::Word);
pub(crate) const STENCIL: Operand = Operand::register(6, Size::Half);
const FIRST_COLOR: u32 = 8;

/// The most output slots or coefficient registers that an instruction can name.
const MAX_SLOTS: u32 = 255;

/// Where an attribute or a colour is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PortRegisters {
    pub kind: PortKind,
    pub location: u8,
    /// A bit for each component that the shader reads or writes.
    pub components: u8,
    /// The first half. An attribute has a word for each of those components, a colour for all four.
    pub first_register: u32,
}

/// What one word of a vertex's output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputSlot {
    /// For the rasterizer: the position, the point size or a clip distance.
    Fixed(Port),
    /// For a fragment shader.
    Varying(Port),
    /// The layer in the low half, and the viewport in the high one.
    LayerAndViewport,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VertexLayout {
    pub attributes: Vec<PortRegisters>,
    /// The position, the varyings, the point size, the layer and viewport, and the clip distances.
    pub outputs: Vec<OutputSlot>,
}

/// Coefficient registers that the driver binds to consecutive components of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coefficients {
    pub first_port: Port,
    pub count: u8,
    pub first_register: u32,
    /// Nothing for a flat input.
    pub interpolation: Option<Interpolation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FragmentLayout {
    pub coefficients: Vec<Coefficients>,
    pub colors: Vec<PortRegisters>,
    /// Also set, with the primitive's own depth, to delay the tests until after any side effects.
    pub writes_depth: bool,
    pub writes_stencil: bool,
    /// Whether it discards, or writes a sample mask.
    pub masks_samples: bool,
    /// Whether it writes memory.
    pub has_side_effects: bool,
    /// Whether the driver may leave triangle merging on, which mixes triangles within a quad.
    #[serde(default)]
    pub may_merge_triangles: bool,
}

fn port(kind: PortKind, location: u8, component: u8) -> Port {
    Port {
        kind,
        location,
        component,
    }
}

/// A group's components from the first up to the last that is used.
fn span(group: &PortGroup) -> impl Iterator<Item = Port> {
    (0..8 - group.components.leading_zeros() as u8)
        .map(|component| port(group.kind, group.location, component))
}

fn place_in_registers<'a>(
    groups: impl Iterator<Item = &'a PortGroup>,
    mut next: u32,
    words: impl Fn(&PortGroup) -> u32,
) -> Result<Vec<PortRegisters>, Limit> {
    let place = |group @ &PortGroup {
                     kind,
                     location,
                     components,
                     ..
                 }| {
        let first_register = next;
        next += 2 * words(group);
        PortRegisters {
            kind,
            location,
            components,
            first_register,
        }
    };
    let placed = groups.map(place).collect();
    Limit::check(
        "register halves for its attributes or colours",
        next,
        REGISTER_HALVES as u32,
    )?;
    Ok(placed)
}

fn sees_other_lane(op: Op) -> bool {
    op.is(Traits::LANES | Traits::QUADS) && !matches!(op, Op::Demote | Op::IsHelper)
}

impl VertexLayout {
    pub(crate) fn new(ports: &StageInterface) -> Result<Self, Limit> {
        use PortKind::*;
        let inputs = ports.inputs.iter().filter(|group| group.kind == Location);
        let attributes = place_in_registers(inputs, FIRST_ATTRIBUTE, |group| {
            group.components.count_ones()
        })?;
        let of_kinds = |kinds: &'static [PortKind]| {
            ports
                .outputs
                .iter()
                .filter(|group| kinds.contains(&group.kind))
                .flat_map(span)
        };
        let outputs: Vec<_> = ((0..4)
            .map(|component| OutputSlot::Fixed(port(Position, 0, component))))
        .chain(
            of_kinds(&[Location, ClipDistance, CullDistance, ViewportIndex])
                .map(OutputSlot::Varying),
        )
        .chain(of_kinds(&[PointSize]).map(OutputSlot::Fixed))
        .chain(
            of_kinds(&[Layer, ViewportIndex])
                .take(1)
                .map(|_| OutputSlot::LayerAndViewport),
        )
        .chain(of_kinds(&[ClipDistance]).map(OutputSlot::Fixed))
        .collect();
        Limit::check("words of vertex output", outputs.len() as u32, MAX_SLOTS)?;
        Ok(Self {
            attributes,
            outputs,
        })
    }

    pub(crate) fn attribute_register(&self, port: Port) -> Option<Operand> {
        let attribute = self
            .attributes
            .iter()
            .find(|attribute| attribute.location == port.location)?;
        let before = (attribute.components & ((1 << port.component) - 1)).count_ones();
        Some(Operand::register(
            attribute.first_register + 2 * before,
            Size::Word,
        ))
    }
}

impl FragmentLayout {
    /// The input that holds 1/w, by which perspective interpolation divides.
    pub const INVERSE_W: Port = Port {
        kind: PortKind::FragCoord,
        location: 0,
        component: 3,
    };
    pub const Z: Port = Port {
        component: 2,
        ..Self::INVERSE_W
    };

    pub(crate) fn new(ports: &StageInterface, function: &Function) -> Result<Self, Limit> {
        use PortKind::*;
        let (mut has_side_effects, mut sees_other_lanes) = (false, false);
        for &value in function.values() {
            has_side_effects |= function[value].writes_shared_state();
            sees_other_lanes |= sees_other_lane(function[value].op);
        }
        let writes = |kind| ports.outputs.iter().any(|group| group.kind == kind);
        let tests_late = !ports.early_fragment_tests;
        let writes_depth = tests_late && (writes(FragDepth) || has_side_effects);
        let colors = ports
            .outputs
            .iter()
            .filter(|group| matches!(group.kind, Location | SecondSource));
        Ok(Self {
            coefficients: Self::coefficients(ports, writes_depth)?,
            colors: place_in_registers(colors, FIRST_COLOR, |_| 4)?,
            writes_depth,
            writes_stencil: tests_late && writes(StencilRef),
            masks_samples: ports.discards || writes(SampleMask),
            has_side_effects,
            may_merge_triangles: !has_side_effects && !sees_other_lanes,
        })
    }

    /// Gives registers to 1/w, to the depth if the shader reads or writes it, and to each input.
    fn coefficients(
        ports: &StageInterface,
        writes_depth: bool,
    ) -> Result<Vec<Coefficients>, Limit> {
        use PortKind::*;
        let (mut coefficients, mut next) = (Vec::new(), 0);
        let mut bind = |first_port, count, interpolation| {
            coefficients.push(Coefficients {
                first_port,
                count,
                first_register: next,
                interpolation,
            });
            next += u32::from(count);
        };
        let linear = Some(Interpolation::Linear);
        let has_z = |group: &PortGroup| {
            group.kind == FragCoord && group.components >> Self::Z.component & 1 == 1
        };
        bind(Self::INVERSE_W, 1, linear);
        if writes_depth || ports.inputs.iter().any(has_z) {
            bind(Self::Z, 1, linear);
        }
        for group in &ports.inputs {
            let interpolation = match group.kind {
                Location | ClipDistance | CullDistance | ViewportIndex | PrimitiveId => {
                    group.interpolation
                }
                PointCoord => linear,
                _ => continue,
            };
            bind(
                port(group.kind, group.location, 0),
                span(group).count() as u8,
                interpolation,
            );
        }
        Limit::check("words of fragment input", next, MAX_SLOTS)?;
        Ok(coefficients)
    }

    /// The coefficient register of an input.
    pub(crate) fn coefficient(&self, wanted: Port) -> Option<u32> {
        self.coefficients.iter().find_map(|binding| {
            let distance = wanted
                .component
                .checked_sub(binding.first_port.component)
                .filter(|&distance| distance < binding.count)?;
            (Port {
                component: wanted.component,
                ..binding.first_port
            } == wanted)
                .then_some(binding.first_register + u32::from(distance))
        })
    }
}
