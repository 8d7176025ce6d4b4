//! The values of the hardware registers that a graphics shader decides.

use std::collections::BTreeMap;

use ir_core::PortKind;

use super::LinkError;
use super::epilog::Epilog;
use super::launch::{FragmentLaunch, GraphicsLaunch, Parameter, VertexLaunch};
use crate::finish::program_fields;
use crate::isa::{Field, Generation, Wave, bit, field};

/// Registers by their names in AMD's register tables. Fields that depend on other state are zero.
pub type Registers = BTreeMap<String, u32>;

/// The registers that all parts of a shader need together.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub vgprs: u32,
    pub sgprs: u32,
}

const SCRATCH_EN: Field = bit(0);
const USER_SGPR: Field = field(1, 5);
const ES_VGPR_COMP_CNT: Field = field(16, 2);
const VS_VGPR_COMP_CNT: Field = field(24, 2);
const GS_VGPR_COMP_CNT: Field = field(29, 2);
const VS_MEM_ORDERED: Field = bit(27);
const MEM_ORDERED: Field = bit(25);

const PRIMGEN_EN: Field = bit(13);
const ES_EN: Field = field(3, 2);
const ES_STAGE_REAL: u32 = 2;
const MAX_PRIMGRP_IN_WAVE: Field = field(15, 4);
const GS_W32_EN: Field = bit(22);
const VS_W32_EN: Field = bit(23);
const PRIMGEN_PASSTHRU_EN: Field = bit(25);
const PRIMGEN_PASSTHRU_NO_MSG: Field = bit(26);

const CLIP_DIST_ENA: Field = field(0, 8);
const CULL_DIST_ENA: Field = field(8, 8);
const USE_VTX_POINT_SIZE: Field = bit(16);
const USE_VTX_RENDER_TARGET_INDX: Field = bit(18);
const USE_VTX_VIEWPORT_INDX: Field = bit(19);
const VS_OUT_MISC_VEC_ENA: Field = bit(21);
const VS_OUT_CCDIST_VEC_ENA: Field = field(22, 2);
const VS_OUT_MISC_SIDE_BUS_ENA: Field = bit(24);
const POSITION_4COMP: u32 = 4;
const INDEX_1COMP: u32 = 1;
const GS_SCENARIO_A: u32 = 1;

const NUM_INTERP: Field = field(0, 6);
const GFX12_NUM_INTERP: Field = field(11, 6);
const PS_W32_EN: Field = bit(15);
const POS_FLOAT_LOCATION: Field = field(16, 2);
const AT_SAMPLE: u32 = 2;

const INPUT_OFFSET: Field = field(0, 6);
/// An offset that gives the input a default value.
const NO_PARAMETER: u32 = 0x20;
const FLAT_SHADE: Field = bit(10);
const PRIM_ATTR: Field = bit(12);
const PT_SPRITE_TEX: Field = bit(17);

const Z_EXPORT_ENABLE: Field = bit(0);
const STENCIL_TEST_VAL_EXPORT_ENABLE: Field = bit(1);
const Z_ORDER: Field = field(4, 2);
const KILL_ENABLE: Field = bit(6);
const MASK_EXPORT_ENABLE: Field = bit(8);
const EXEC_ON_HIER_FAIL: Field = bit(9);
const EXEC_ON_NOOP: Field = bit(10);
const DEPTH_BEFORE_SHADER: Field = bit(12);

fn value(fields: impl IntoIterator<Item = (Field, u32)>) -> u32 {
    Field::pack::<1>(fields)[0]
}

/// A register with four bits for each export.
fn nibbles(values: impl Iterator<Item = (u8, u32)>) -> u32 {
    values.fold(0, |all, (index, value)| {
        all | value.unbounded_shl(4 * u32::from(index))
    })
}

/// `SPI_SHADER_PGM_RSRC1` and `RSRC2` of a hardware stage, with fields of its own in each.
fn program(
    launch: &GraphicsLaunch,
    usage: Usage,
    stage: &str,
    own: [(Field, u32); 2],
) -> Registers {
    let isa = launch.isa();
    let is_ordered = isa.is_rdna() && isa.generation() < Generation::Gfx12;
    let ordered = (
        if stage == "VS" {
            VS_MEM_ORDERED
        } else {
            MEM_ORDERED
        },
        is_ordered.into(),
    );
    let first =
        program_fields(isa, usage.vgprs, usage.sgprs, launch.float_mode) | value([ordered, own[0]]);
    let user_sgprs = launch.user_data.iter().map(|item| item.dwords()).sum();
    let second = value([
        (SCRATCH_EN, (launch.scratch_bytes > 0).into()),
        (USER_SGPR, user_sgprs),
        own[1],
    ]);
    Registers::from([
        (format!("SPI_SHADER_PGM_RSRC1_{stage}"), first),
        (format!("SPI_SHADER_PGM_RSRC2_{stage}"), second),
    ])
}

fn named(
    values: impl IntoIterator<Item = (&'static str, u32)>,
) -> impl Iterator<Item = (String, u32)> {
    values
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
}

pub(super) fn vertex(launch: &GraphicsLaunch, vertex: &VertexLaunch, usage: Usage) -> Registers {
    let generation = launch.target.generation();
    let last_id = u32::from(vertex.id_vgprs() - 1 - vertex.vertex_id_vgpr);
    let mut registers = if vertex.is_primitive_shader {
        let primitive_id = vertex.primitive_id_vgpr.unwrap_or(0).into();
        program(
            launch,
            usage,
            "GS",
            [
                (GS_VGPR_COMP_CNT, primitive_id),
                (ES_VGPR_COMP_CNT, last_id),
            ],
        )
    } else {
        program(
            launch,
            usage,
            "VS",
            [(VS_VGPR_COMP_CNT, last_id), (Field::ABSENT, 0)],
        )
    };
    registers.extend(named(positions(generation, vertex)));
    registers.extend(named([
        ("VGT_SHADER_STAGES_EN", stages(launch, vertex)),
        parameter_counts(generation, vertex),
    ]));

    let (is_legacy, has_id) = (
        !vertex.is_primitive_shader,
        vertex.primitive_id_vgpr.is_some(),
    );
    let sets_viewport = vertex.built_ins.contains(&PortKind::ViewportIndex);
    let on_some_chips = [
        (!is_legacy, "SPI_SHADER_IDX_FORMAT", INDEX_1COMP),
        (is_legacy, "VGT_PRIMITIVEID_EN", has_id.into()),
        (
            is_legacy,
            "VGT_GS_MODE",
            if has_id { GS_SCENARIO_A } else { 0 },
        ),
        // GCN's instance id comes divided by this.
        (
            generation <= Generation::Gfx9,
            "VGT_INSTANCE_STEP_RATE_0",
            1,
        ),
        (
            generation == Generation::Gfx8,
            "VGT_REUSE_OFF",
            sets_viewport.into(),
        ),
    ];
    let present = on_some_chips.into_iter().filter(|register| register.0);
    registers.extend(named(present.map(|(_, name, value)| (name, value))));
    registers
}

fn stages(launch: &GraphicsLaunch, vertex: &VertexLaunch) -> u32 {
    let is_wave32 = u32::from(launch.wave == Wave::W32);
    let passthrough = value([(PRIMGEN_PASSTHRU_NO_MSG, 1), (GS_W32_EN, is_wave32)]);
    let groups = MAX_PRIMGRP_IN_WAVE.place(2);
    match (launch.target.generation(), vertex.is_primitive_shader) {
        (Generation::Gfx8, _) => 0,
        (_, false) => groups | VS_W32_EN.place(is_wave32),
        (Generation::Gfx12, true) => passthrough,
        (_, true) => {
            let enabled = [
                (PRIMGEN_EN, 1),
                (PRIMGEN_PASSTHRU_EN, 1),
                (ES_EN, ES_STAGE_REAL),
            ];
            groups | passthrough | value(enabled)
        }
    }
}

/// The registers that say what the position exports hold.
fn positions(generation: Generation, vertex: &VertexLaunch) -> [(&'static str, u32); 2] {
    let clips = (0..)
        .zip(&vertex.distances)
        .map(|(at, port)| u32::from(port.kind == PortKind::ClipDistance) << at);
    let has = |kind| u32::from(vertex.built_ins.contains(&kind));
    let has_misc = u32::from(!vertex.built_ins.is_empty());
    let distance_exports = vertex.distances.len().div_ceil(4) as u32;
    let exports = 1 + has_misc + distance_exports;
    let control = [
        (CLIP_DIST_ENA, clips.sum()),
        // A point is only ever culled, so clip distances count here too.
        (CULL_DIST_ENA, (1 << vertex.distances.len()) - 1),
        (USE_VTX_POINT_SIZE, has(PortKind::PointSize)),
        (USE_VTX_RENDER_TARGET_INDX, has(PortKind::Layer)),
        (USE_VTX_VIEWPORT_INDX, has(PortKind::ViewportIndex)),
        (VS_OUT_MISC_VEC_ENA, has_misc),
        (VS_OUT_CCDIST_VEC_ENA, (1 << distance_exports) - 1),
        (
            VS_OUT_MISC_SIDE_BUS_ENA,
            has_misc | u32::from(generation >= Generation::Gfx10_3 && exports > 1),
        ),
    ];
    let formats = (0..exports as u8).map(|index| (index, POSITION_4COMP));
    [
        ("PA_CL_VS_OUT_CNTL", value(control)),
        ("SPI_SHADER_POS_FORMAT", nibbles(formats)),
    ]
}

fn parameter_counts(generation: Generation, vertex: &VertexLaunch) -> (&'static str, u32) {
    // The fields are `VS_EXPORT_COUNT`, `PRIM_EXPORT_COUNT` and `NO_PC_EXPORT`.
    let (name, fields) = match generation {
        Generation::Gfx8 | Generation::Gfx9 => (
            "SPI_VS_OUT_CONFIG",
            [field(1, 5), Field::ABSENT, Field::ABSENT],
        ),
        Generation::Gfx12 => (
            "SPI_SHADER_GS_OUT_CONFIG_PS",
            [field(0, 5), field(5, 5), bit(10)],
        ),
        _ => ("SPI_VS_OUT_CONFIG", [field(1, 5), field(8, 5), bit(7)]),
    };
    let (all, of_vertex) = (
        vertex.parameters.len() as u32,
        vertex.vertex_parameters().len() as u32,
    );
    let counts = [
        of_vertex.saturating_sub(1),
        all - of_vertex,
        (all == 0).into(),
    ];
    (name, value(fields.into_iter().zip(counts)))
}

/// `produced` is the parameters of the stage before, if they are known.
pub(super) fn fragment(
    launch: &GraphicsLaunch,
    fragment: &FragmentLaunch,
    epilog: &Epilog,
    produced: Option<&[Parameter]>,
    usage: Usage,
) -> Result<Registers, LinkError> {
    let generation = launch.target.generation();
    let mut registers = program(launch, usage, "PS", [(Field::ABSENT, 0); 2]);
    let inputs = fragment.parameters.len() as u32;
    let mut input_control = PS_W32_EN.place((launch.wave == Wave::W32).into());
    if generation == Generation::Gfx12 {
        registers.extend(named([(
            "SPI_SHADER_GS_OUT_CONFIG_PS",
            GFX12_NUM_INTERP.place(inputs),
        )]));
    } else {
        input_control |= NUM_INTERP.place(inputs);
    }
    let position_at = if fragment.per_sample { AT_SAMPLE } else { 0 };
    let formats = (0..).zip(epilog.colors.iter().map(|color| color.format as u32));
    let masks = epilog.colors.iter().map(|color| {
        let attachment = color.location + u8::from(color.kind == PortKind::SecondSource);
        (attachment, color.format.channels())
    });
    registers.extend(named([
        ("SPI_PS_INPUT_ENA", fragment.pixel_inputs.into()),
        ("SPI_PS_INPUT_ADDR", fragment.pixel_inputs.into()),
        ("SPI_PS_IN_CONTROL", input_control),
        ("SPI_BARYC_CNTL", POS_FLOAT_LOCATION.place(position_at)),
        ("DB_SHADER_CONTROL", depth_control(fragment)),
        ("SPI_SHADER_Z_FORMAT", epilog.depth_format as u32),
        (
            "SPI_SHADER_COL_FORMAT",
            nibbles(formats).max(epilog.null_format()),
        ),
        ("CB_SHADER_MASK", nibbles(masks)),
    ]));
    for (index, wanted) in fragment.parameters.iter().enumerate() {
        let control = parameter_control(generation, index, wanted, produced)?;
        registers.insert(format!("SPI_PS_INPUT_CNTL_{index}"), control);
    }
    Ok(registers)
}

fn depth_control(fragment: &FragmentLaunch) -> u32 {
    let tests_early = fragment.early_fragment_tests || !fragment.writes_memory;
    let flags = [
        (Z_EXPORT_ENABLE, fragment.writes(PortKind::FragDepth)),
        (
            STENCIL_TEST_VAL_EXPORT_ENABLE,
            fragment.writes(PortKind::StencilRef),
        ),
        (MASK_EXPORT_ENABLE, fragment.writes(PortKind::SampleMask)),
        (KILL_ENABLE, fragment.discards),
        (Z_ORDER, tests_early),
        (EXEC_ON_HIER_FAIL, fragment.writes_memory),
        (EXEC_ON_NOOP, fragment.writes_memory),
        (DEPTH_BEFORE_SHADER, fragment.early_fragment_tests),
    ];
    value(flags.map(|(field, is_set)| (field, is_set.into())))
}

/// Says where the fragment shader's parameter at `index` comes from.
fn parameter_control(
    generation: Generation,
    index: usize,
    wanted: &Parameter,
    produced: Option<&[Parameter]>,
) -> Result<u32, LinkError> {
    let is_of_primitive = wanted.kind == PortKind::PrimitiveId && generation >= Generation::Gfx11;
    let is_same =
        |given: &Parameter| (given.kind, given.location) == (wanted.kind, wanted.location);
    let offset = match produced {
        Some(produced) => produced.iter().position(is_same),
        // Vertices always have a parameter, which comes first.
        None => Some(index.max(is_of_primitive.into())),
    };
    Ok(match (wanted.kind, offset) {
        (PortKind::PointCoord, _) => value([(INPUT_OFFSET, NO_PARAMETER), (PT_SPRITE_TEX, 1)]),
        (PortKind::PrimitiveId, None) => return Err(LinkError::MissingPrimitiveId),
        (_, None) => INPUT_OFFSET.place(NO_PARAMETER),
        (_, Some(offset)) => {
            let flat = if is_of_primitive {
                PRIM_ATTR
            } else {
                FLAT_SHADE
            };
            value([(INPUT_OFFSET, offset as u32), (flat, wanted.is_flat.into())])
        }
    })
}
