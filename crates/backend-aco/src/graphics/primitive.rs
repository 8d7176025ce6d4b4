//! What makes a vertex shader a primitive shader: each lane passes one primitive through, and
//! separately shades one vertex.

use super::launch::{GraphicsLaunch, Parameter, UserData, VertexLaunch};
use super::plan::Plan;
use crate::isa::{
    Export, Fence, Field, Generation, Inst, Isa, Memory, Op, Operand, SCALAR_FIELD_WIDTH, Scope,
    Wave, field,
};
use crate::select::coherent_policy;

/// The wave's number in its group, in [`GraphicsLaunch::WAVE_INFO`].
pub(crate) const WAVE_IN_GROUP: Field = field(24, 4);
/// Where the group's parameters are, in [`GraphicsLaunch::RING_OFFSET`].
pub(crate) const RING_BLOCK: Field = field(0, 15);
pub(crate) const RING_BLOCK_BYTES: u32 = 512;

/// Lets a vertex shader's stores finish, before an export that may start fragment shaders.
pub(crate) const RELEASE: Fence = Fence {
    release: true,
    acquire: false,
    scope: Scope::Device,
    shared: false,
    global: true,
};

/// A system SGPR that a primitive shader has no use for.
const SPARE: Operand = Operand::sgpr(6);

/// Sets EXEC to as many lanes as the byte at bit `shift` of the wave's information says.
fn enable(isa: Isa, shift: i32) -> Vec<Inst> {
    let shifted = |op, by| Inst::new(op, &[SPARE], &[GraphicsLaunch::WAVE_INFO, Operand::int(by)]);
    let mask = |count| Inst::new(Op::s_bfm_b64, &[Operand::EXEC], &[count, Operand::ZERO]);
    match (isa.wave, shift) {
        (Wave::W32, 0) => vec![mask(GraphicsLaunch::WAVE_INFO)],
        (Wave::W32, _) => vec![shifted(Op::s_lshr_b32, shift), mask(SPARE)],
        // Only a field's width can be 64. The offset below it stays zero.
        (Wave::W64, _) => {
            vec![
                shifted(Op::s_lshl_b32, SCALAR_FIELD_WIDTH.shift() as i32 - shift),
                Inst::new(Op::s_bfe_u64, &[Operand::EXEC], &[Operand::int(-1), SPARE]),
            ]
        }
    }
}

pub(crate) fn enable_vertices(isa: Isa) -> Vec<Inst> {
    enable(isa, 0)
}

pub(crate) fn enable_primitives(isa: Isa) -> Vec<Inst> {
    enable(isa, 8)
}

/// Exports each lane's primitive, after storing its parameter if it has one.
pub(crate) fn export_primitive(plan: &Plan, vertex: &VertexLaunch) -> Vec<Inst> {
    let mut code = vertex
        .primitive_parameter()
        .map_or(Vec::new(), |id| store_primitive_id(plan, vertex, id));
    let export = Export {
        target: Export::PRIMITIVE,
        channels: 1,
        done: true,
        ..Export::default()
    };
    code.push(Inst::new(Op::exp, &[], &[GraphicsLaunch::PRIMITIVE]).with(export));
    code
}

/// A primitive's parameter goes to the ring by the lane's place in its group, as a vertex's does.
fn store_primitive_id(plan: &Plan, vertex: &VertexLaunch, id: Operand) -> Vec<Inst> {
    let (launch, isa) = (&plan.launch, plan.launch.isa());
    let ring = Operand::sgpr(launch.start_sgprs().next_multiple_of(4) as u16);
    // The hardware puts nothing that a vertex shader needs in the VGPR after the id.
    let (offset, index) = (ring.offset(4), id.offset(1));
    let scaled_field = |to, from, field: Field, scale: u32| {
        let extract = Inst::new(Op::s_bfe_u32, &[to], &[from, Operand::LITERAL]);
        [
            Inst {
                literal: field.shift() | SCALAR_FIELD_WIDTH.place(field.width()),
                ..extract
            },
            Inst::new(
                Op::s_lshl_b32,
                &[to],
                &[to, Operand::int(scale.ilog2() as i32)],
            ),
        ]
    };
    let count = |op, base| Inst::new(op, &[index], &[Operand::int(-1), base]);
    let load = Inst::new(
        Op::s_load_b128,
        &[ring],
        &[launch.sgpr(UserData::Arguments)],
    );
    let mut code = vec![load.with(Memory::at(plan.attribute_ring as i32))];
    code.extend(scaled_field(
        offset,
        GraphicsLaunch::RING_OFFSET,
        RING_BLOCK,
        RING_BLOCK_BYTES,
    ));
    code.extend(scaled_field(
        SPARE,
        GraphicsLaunch::WAVE_INFO,
        WAVE_IN_GROUP,
        isa.wave.lanes(),
    ));
    code.push(count(Op::v_mbcnt_lo_u32_b32, SPARE));
    code.extend((isa.wave == Wave::W64).then(|| count(Op::v_mbcnt_hi_u32_b32, index)));
    let store = Inst::new(Op::buffer_store_b32, &[], &[ring, index, offset, id]);
    code.push(store.with(ring_access(isa, vertex.vertex_parameters().len())));
    if isa.generation() == Generation::Gfx11 {
        code.push(Inst::new(Op::fence, &[], &[]).with(RELEASE));
    }
    code
}

/// How to store the parameter at `index` in the attribute ring.
pub(crate) fn ring_access(isa: Isa, index: usize) -> Memory {
    Memory {
        idxen: true,
        cache: coherent_policy(isa.generation(), Op::buffer_store_b128.kind()),
        ..Memory::at((Parameter::BYTES * index as u32) as i32)
    }
}
