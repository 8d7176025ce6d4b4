//! The values of the hardware registers that a graphics shader decides.

use std::collections::BTreeMap;

use ir_core::PortKind;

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
const VS_MEM_ORDERED: Field = bit(27);
const MEM_ORDERED: Field = bit(25);

const PRIMGEN_EN: Field = bit(13);
const ES_EN: Field = field(3, 2);
const ES_STAGE_REAL: u32 = 2;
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

const PS_W32_EN: Field = bit(15);
const POS_FLOAT_LOCATION: Field = field(16, 2);
const AT_SAMPLE: u32 = 2;

const INPUT_OFFSET: Field = field(0, 6);
/// An offset that gives the input a default value.
const NO_PARAMETER: u32 = 0x20;
const FLAT_SHADE: Field = bit(10);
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

pub(super) fn vertex(launch: &GraphicsLaunch, vertex: &VertexLaunch, usage: Usage) -> Registers {
    let generation = launch.target.generation();
    let nothing = (Field::ABSENT, 0);
    let last_id = u32::from(vertex.instance_id_vgpr - vertex.vertex_id_vgpr);
    let is_wave32 = u32::from(launch.wave == Wave::W32);
    let before_gfx12 = u32::from(generation < Generation::Gfx12);
    let (mut registers, stages) = if vertex.is_primitive_shader {
        let passthrough = [
            (PRIMGEN_EN, before_gfx12),
            (PRIMGEN_PASSTHRU_EN, before_gfx12),
            (PRIMGEN_PASSTHRU_NO_MSG, 1),
        ];
        let stages = value(passthrough)
            | value([
                (ES_EN, ES_STAGE_REAL * before_gfx12),
                (GS_W32_EN, is_wave32),
            ]);
        (
            program(launch, usage, "GS", [nothing, (ES_VGPR_COMP_CNT, last_id)]),
            stages,
        )
    } else {
        (
            program(launch, usage, "VS", [(VS_VGPR_COMP_CNT, last_id), nothing]),
            value([(VS_W32_EN, is_wave32)]),
        )
    };

    let distances = |kind| {
        (0..)
            .zip(&vertex.distances)
            .map(|(at, port)| u32::from(port.kind == kind) << at)
            .sum()
    };
    let has = |kind| u32::from(vertex.built_ins.contains(&kind));
    let has_misc = u32::from(!vertex.built_ins.is_empty());
    let distance_exports = vertex.distances.len().div_ceil(4) as u32;
    let positions = 1 + has_misc + distance_exports;
    let clipping = [
        (CLIP_DIST_ENA, distances(PortKind::ClipDistance)),
        (CULL_DIST_ENA, distances(PortKind::CullDistance)),
        (USE_VTX_POINT_SIZE, has(PortKind::PointSize)),
        (USE_VTX_RENDER_TARGET_INDX, has(PortKind::Layer)),
        (USE_VTX_VIEWPORT_INDX, has(PortKind::ViewportIndex)),
        (VS_OUT_MISC_VEC_ENA, has_misc),
        (VS_OUT_CCDIST_VEC_ENA, (1 << distance_exports) - 1),
        (
            VS_OUT_MISC_SIDE_BUS_ENA,
            has_misc | u32::from(generation >= Generation::Gfx10_3 && positions > 1),
        ),
    ];
    let (config, count, none) = match generation {
        Generation::Gfx8 | Generation::Gfx9 => ("SPI_VS_OUT_CONFIG", field(1, 5), Field::ABSENT),
        Generation::Gfx12 => ("SPI_SHADER_GS_OUT_CONFIG_PS", field(0, 5), bit(10)),
        _ => ("SPI_VS_OUT_CONFIG", field(1, 5), bit(7)),
    };
    let parameters = vertex.parameters.len() as u32;
    let values = [
        ("VGT_SHADER_STAGES_EN", stages),
        ("PA_CL_VS_OUT_CNTL", value(clipping)),
        (
            "SPI_SHADER_POS_FORMAT",
            nibbles((0..positions as u8).map(|index| (index, POSITION_4COMP))),
        ),
        (
            config,
            value([
                (count, parameters.saturating_sub(1)),
                (none, (parameters == 0).into()),
            ]),
        ),
    ];
    registers.extend(values.map(|(name, value)| (name.to_owned(), value)));
    registers
}

/// `produced` is the parameters of the stage before, if they are known.
pub(super) fn fragment(
    launch: &GraphicsLaunch,
    fragment: &FragmentLaunch,
    epilog: &Epilog,
    produced: Option<&[Parameter]>,
    usage: Usage,
) -> Registers {
    let mut registers = program(launch, usage, "PS", [(Field::ABSENT, 0); 2]);
    let writes = |kind| u32::from(fragment.outputs.iter().any(|port| port.kind == kind));
    let depth = [
        (Z_EXPORT_ENABLE, writes(PortKind::FragDepth)),
        (STENCIL_TEST_VAL_EXPORT_ENABLE, writes(PortKind::StencilRef)),
        (MASK_EXPORT_ENABLE, writes(PortKind::SampleMask)),
        (KILL_ENABLE, fragment.discards.into()),
        (
            Z_ORDER,
            (fragment.early_fragment_tests || !fragment.writes_memory).into(),
        ),
        (EXEC_ON_HIER_FAIL, fragment.writes_memory.into()),
        (EXEC_ON_NOOP, fragment.writes_memory.into()),
        (DEPTH_BEFORE_SHADER, fragment.early_fragment_tests.into()),
    ];
    let inputs = fragment.parameters.len() as u32;
    let is_gfx12 = launch.target.generation() == Generation::Gfx12;
    let own_count = if is_gfx12 { Field::ABSENT } else { field(0, 6) };
    let attachment = |kind, location| {
        if kind == PortKind::SecondSource {
            location + 1
        } else {
            location
        }
    };
    let values = [
        ("SPI_PS_INPUT_ENA", fragment.pixel_inputs.into()),
        ("SPI_PS_INPUT_ADDR", fragment.pixel_inputs.into()),
        (
            "SPI_PS_IN_CONTROL",
            value([
                (own_count, inputs),
                (PS_W32_EN, (launch.wave == Wave::W32).into()),
            ]),
        ),
        (
            "SPI_BARYC_CNTL",
            value([(
                POS_FLOAT_LOCATION,
                if fragment.per_sample { AT_SAMPLE } else { 0 },
            )]),
        ),
        ("DB_SHADER_CONTROL", value(depth)),
        ("SPI_SHADER_Z_FORMAT", epilog.depth_format as u32),
        (
            "SPI_SHADER_COL_FORMAT",
            nibbles(
                (0..)
                    .zip(&epilog.colors)
                    .map(|(index, color)| (index, color.format as u32)),
            )
            .max(epilog.null_format()),
        ),
        (
            "CB_SHADER_MASK",
            nibbles(epilog.colors.iter().map(|color| {
                (
                    attachment(color.kind, color.location),
                    color.format.channels(),
                )
            })),
        ),
    ];
    let shared_count =
        is_gfx12.then(|| ("SPI_SHADER_GS_OUT_CONFIG_PS", field(11, 6).place(inputs)));
    registers.extend(
        values
            .into_iter()
            .chain(shared_count)
            .map(|(name, value)| (name.to_owned(), value)),
    );

    for (index, wanted) in fragment.parameters.iter().enumerate() {
        let is_same =
            |given: &Parameter| (given.kind, given.location) == (wanted.kind, wanted.location);
        let offset = produced.map_or(Some(index), |produced| produced.iter().position(is_same));
        let is_sprite = wanted.kind == PortKind::PointCoord;
        let control = [
            (
                INPUT_OFFSET,
                offset
                    .filter(|_| !is_sprite)
                    .map_or(NO_PARAMETER, |offset| offset as u32),
            ),
            (FLAT_SHADE, (wanted.is_flat && offset.is_some()).into()),
            (PT_SPRITE_TEX, is_sprite.into()),
        ];
        registers.insert(format!("SPI_PS_INPUT_CNTL_{index}"), value(control));
    }
    registers
}
