//! The vertex prolog: fetches attributes, then jumps to the shader.

use ir_core::dispatch::{Encoding, Format, Layout};
use serde::{Deserialize, Serialize};

use super::launch::{AttributeRegisters, GraphicsLaunch, UserData, VertexLaunch};
use super::primitive::enable_vertices;
use super::{LinkError, Part};
use crate::isa::{self, Element, Generation, Inst, Isa, Kind, Memory, Mods, Op, Operand};

/// How one vertex attribute is stored. Its address and stride go in its descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VertexInput {
    /// The input's location.
    pub location: u8,
    /// Its format.
    pub format: Format,
    /// Whether the instance picks the value, instead of the vertex.
    pub per_instance: bool,
}

/// How many descriptors are loaded at a time.
const BATCH: usize = 8;
const DESCRIPTOR_BYTES: u32 = 16;

pub(super) fn prolog(
    launch: &GraphicsLaunch,
    vertex: &VertexLaunch,
    inputs: &[VertexInput],
) -> Result<Part, LinkError> {
    let attributes = (vertex.attributes.iter())
        .map(|attribute| Ok((*attribute, input_at(attribute.location, inputs)?)))
        .collect::<Result<Vec<_>, LinkError>>()?;
    let isa = launch.isa();
    let mut code = Vec::new();
    if vertex.is_primitive_shader {
        code.extend(enable_vertices(isa));
    }
    for (first, batch) in (0..).step_by(BATCH).zip(attributes.chunks(BATCH)) {
        code.extend(fetch_batch(launch, vertex, first, batch));
    }
    if isa.generation() == Generation::Gfx8 {
        for (attribute, input) in &attributes {
            code.extend(sign_two_bit_alpha(attribute, input.format));
        }
    }
    code.extend(settle(isa));
    let shader = launch.sgpr(UserData::NextPart);
    code.push(Inst::new(Op::s_setpc_b64, &[], &[shader]));
    Part::new(isa, "prolog", code, false)
}

fn input_at(location: u8, inputs: &[VertexInput]) -> Result<VertexInput, LinkError> {
    match inputs.iter().find(|input| input.location == location) {
        None => Err(LinkError::MissingAttribute(location)),
        Some(input) if input.format.encoding == Encoding::Srgb => {
            Err(LinkError::Format(input.format))
        }
        Some(input) => Ok(*input),
    }
}

/// Fetches the attributes from number `first` on. Their indices are computed while their
/// descriptors load.
fn fetch_batch(
    launch: &GraphicsLaunch,
    vertex: &VertexLaunch,
    first: u32,
    batch: &[(AttributeRegisters, VertexInput)],
) -> Vec<Inst> {
    let first_free = launch.start_sgprs().next_multiple_of(4) as u16;
    let descriptors = (first_free..)
        .step_by(4)
        .map(Operand::sgpr)
        .take(batch.len());
    let arguments = launch.sgpr(UserData::Arguments);
    let mut code = Vec::new();
    for (number, descriptor) in (first..).zip(descriptors.clone()) {
        let offset = vertex.attribute_descriptors + DESCRIPTOR_BYTES * number;
        let load = Inst::new(Op::s_load_b128, &[descriptor], &[arguments]);
        code.push(load.with(Memory::at(offset as i32)));
    }
    for (attribute, input) in batch {
        code.extend(index(launch, vertex, attribute, input));
    }
    for ((attribute, _), descriptor) in batch.iter().zip(descriptors) {
        code.push(fetch(attribute, descriptor));
    }
    code
}

/// Puts an attribute's index in its first register.
fn index(
    launch: &GraphicsLaunch,
    vertex: &VertexLaunch,
    attribute: &AttributeRegisters,
    input: &VertexInput,
) -> [Inst; 2] {
    let (base, id) = match input.per_instance {
        true => (UserData::BaseInstance, vertex.instance_id_vgpr),
        false => (UserData::BaseVertex, vertex.vertex_id_vgpr),
    };
    let (result, sources) = (
        Operand::vgpr(attribute.first_vgpr.into()),
        [Operand::M0, Operand::vgpr(id.into())],
    );
    let add = match launch.target.has(Op::v_add_nc_u32) {
        true => Inst::new(Op::v_add_nc_u32, &[result], &sources),
        false => Inst::new(Op::v_add_co_u32, &[result, Operand::VCC], &sources),
    };
    // On gfx12, an SGPR that the vector ALU has read would stay hazardous in the shader. M0 does not.
    [
        Inst::new(Op::s_mov_b32, &[Operand::M0], &[launch.sgpr(base)]),
        add,
    ]
}

fn fetch(attribute: &AttributeRegisters, descriptor: Operand) -> Inst {
    let is_fetch = |op: &&Op| op.kind() == Kind::Load(Element::Texels(attribute.components));
    let op = Op::of_format(isa::Format::Buffer)
        .iter()
        .find(is_fetch)
        .map_or(Op::buffer_load_format_xyzw, |&op| op);
    let first = Operand::vgpr(attribute.first_vgpr.into());
    Inst::new(op, &[first], &[descriptor, first]).with(Memory {
        idxen: true,
        ..Memory::default()
    })
}

/// gfx8 reads a two-bit alpha as unsigned, whatever the format says.
fn sign_two_bit_alpha(attribute: &AttributeRegisters, format: Format) -> Vec<Inst> {
    let alpha = Operand::vgpr(u16::from(attribute.first_vgpr) + 3);
    let extend = |offset| {
        Inst::new(
            Op::v_bfe_i32,
            &[alpha],
            &[alpha, Operand::int(offset), Operand::int(2)],
        )
    };
    match format.encoding {
        _ if format.layout != Layout::A2B10G10R10 || attribute.components < 4 => Vec::new(),
        Encoding::Sint => vec![extend(0)],
        // 0, 1/3, 2/3 and 1 have the two bits at the bottom of their exponents.
        Encoding::Snorm => {
            let clamp = Inst::new(Op::v_max_i32, &[alpha], &[Operand::int(-1), alpha]);
            vec![
                extend(23),
                clamp,
                Inst::new(Op::v_cvt_f32_i32, &[alpha], &[alpha]),
            ]
        }
        _ => Vec::new(),
    }
}

/// Ends every hazard, as the shader is compiled to follow nothing.
fn settle(isa: Isa) -> Vec<Inst> {
    let dependencies = Inst::control(Op::s_waitcnt_depctr, 0);
    match isa.generation() {
        Generation::Gfx8 | Generation::Gfx9 => vec![Inst::control(Op::s_nop, 4)],
        Generation::Gfx10 => vec![
            dependencies,
            Inst::new(Op::s_waitcnt_vscnt, &[], &[Operand::NULL]).with(Mods::Imm(0)),
        ],
        Generation::Gfx10_3 => Vec::new(),
        Generation::Gfx11 | Generation::Gfx12 => vec![dependencies],
    }
}
