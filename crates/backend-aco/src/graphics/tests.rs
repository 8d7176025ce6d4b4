//! What a driver is given: the registers, and the exports that must agree with them.

use ir_core::{Builder, Port, PortKind, Stage};

use super::*;
use crate::finish::FloatMode;
use crate::isa::{Export, Op, Operand, Target, Wave};
use crate::testing::{compile_stage, instructions};
use crate::{Compiled, Options};

fn port(kind: PortKind, location: u8) -> Port {
    Port {
        kind,
        location,
        component: 0,
    }
}

fn fragment(outputs: Vec<Port>) -> StageLaunch {
    StageLaunch::Fragment(FragmentLaunch {
        outputs,
        ..FragmentLaunch::default()
    })
}

fn launches(stage: StageLaunch) -> impl Iterator<Item = GraphicsLaunch> {
    let pairs = Target::ALL
        .iter()
        .flat_map(|&target| [Wave::W32, Wave::W64].map(|wave| (target, wave)));
    pairs
        .filter(|(target, wave)| target.supports(*wave))
        .map(move |(target, wave)| GraphicsLaunch {
            target,
            wave,
            user_data: vec![
                UserData::Arguments,
                UserData::NextPart,
                UserData::BaseVertex,
                UserData::BaseInstance,
            ],
            float_mode: FloatMode::default(),
            scratch_bytes: 0,
            vgprs: 4,
            sgprs: 8,
            stage: stage.clone(),
        })
}

fn vertex() -> StageLaunch {
    let attributes = (0..10).map(|location| AttributeRegisters {
        location,
        first_vgpr: 4 + 4 * location,
        components: 4,
    });
    StageLaunch::Vertex(VertexLaunch {
        instance_id_vgpr: 3,
        attributes: attributes.collect(),
        ..VertexLaunch::default()
    })
}

#[test]
fn a_prolog_raises_the_register_count() {
    let input = |location| VertexInput {
        location,
        format: "a2b10g10r10_snorm".parse().unwrap(),
        per_instance: location == 2,
    };
    let state = PipelineState {
        vertex_inputs: (0..10).map(input).collect(),
        ..PipelineState::default()
    };
    for launch in launches(vertex()) {
        let linked = launch.link(&state).unwrap();
        assert_eq!(linked.prolog.unwrap().statistics.used_vgprs, 44);
        let blocks = linked.registers["SPI_SHADER_PGM_RSRC1_VS"] & 0x3f;
        assert_eq!(blocks, if launch.wave == Wave::W32 { 5 } else { 10 });
    }
}

#[test]
fn an_attribute_without_a_format_is_named() {
    let launch = launches(vertex()).next().unwrap();
    assert_eq!(
        launch.link(&PipelineState::default()).unwrap_err(),
        LinkError::MissingAttribute(0)
    );
}

#[test]
fn export_formats_follow_the_attachments() {
    let outputs = vec![
        port(PortKind::Location, 0),
        port(PortKind::Location, 1),
        port(PortKind::Location, 3),
        port(PortKind::FragDepth, 0),
    ];
    let target = |location, format: &str| ColorTarget {
        location,
        format: format.parse().unwrap(),
        half_precision: false,
    };
    let color_targets = vec![
        target(3, "r8g8_sint"),
        target(0, "r16g16_sfloat"),
        target(2, "r8_unorm"),
    ];
    let state = PipelineState {
        color_targets,
        ..PipelineState::default()
    };
    for launch in launches(fragment(outputs)) {
        let registers = launch.link(&state).unwrap().registers;
        let formats = [
            "SPI_SHADER_COL_FORMAT",
            "CB_SHADER_MASK",
            "SPI_SHADER_Z_FORMAT",
        ]
        .map(|name| registers[name]);
        assert_eq!(formats, [0x84, 0xf00f, 1]);
    }
}

#[test]
fn a_blend_that_reads_the_second_source_gets_two_exports() {
    let formats = |kinds: &[PortKind], ignores_second_source| {
        let target = ColorTarget {
            location: 0,
            format: "r8g8b8a8_unorm".parse().unwrap(),
            half_precision: true,
        };
        let state = PipelineState {
            color_targets: vec![target],
            ignores_second_source,
            ..PipelineState::default()
        };
        let outputs = kinds.iter().map(|&kind| port(kind, 0)).collect();
        launches(fragment(outputs))
            .map(move |launch| launch.link(&state).unwrap().registers["SPI_SHADER_COL_FORMAT"])
    };
    let both = [PortKind::Location, PortKind::SecondSource];
    assert!(formats(&both, false).all(|formats| formats == 0x44));
    assert!(formats(&both[1..], false).all(|formats| formats == 0x44));
    assert!(formats(&both, true).all(|formats| formats == 0x4));
}

fn link(compiled: &Compiled, parameters: Option<&Compiled>) -> Result<Registers, LinkError> {
    let launch = |compiled: &Compiled| compiled.launch.graphics.clone().unwrap();
    let parameters = parameters.map(|vertex| match launch(vertex).stage {
        StageLaunch::Vertex(vertex) => vertex.parameters,
        StageLaunch::Fragment(_) => unreachable!("a vertex shader comes first"),
    });
    let state = PipelineState {
        parameters,
        ..PipelineState::default()
    };
    Ok(launch(compiled).link(&state)?.registers)
}

/// A vertex shader with no varyings, and a fragment shader that reads `PrimitiveId`.
fn primitive_id_shaders(target: Target, primitive_id: bool) -> [Compiled; 2] {
    let options = Options {
        primitive_id,
        ..Options::new(target)
    };
    let pass_on = |b: &mut Builder| {
        let id = b.input(port(PortKind::PrimitiveId, 0));
        b.output(port(PortKind::Location, 0), id);
    };
    [
        compile_stage(Stage::Vertex, options.clone(), |_| {}).unwrap(),
        compile_stage(Stage::Fragment, options, pass_on).unwrap(),
    ]
}

#[test]
fn a_primitive_id_that_no_stage_gives_is_refused() {
    let [vertex, fragment] = primitive_id_shaders(Target::Gfx1030, false);
    assert_eq!(
        link(&fragment, Some(&vertex)),
        Err(LinkError::MissingPrimitiveId)
    );
}

#[test]
fn the_vs_stage_exports_the_primitive_id_of_each_vertex() {
    for (target, last_vgpr) in [(Target::Gfx803, 2), (Target::Gfx1030, 3)] {
        let [vertex, fragment] = primitive_id_shaders(target, true);
        let export = instructions(&vertex, Op::exp).pop().unwrap();
        assert_eq!(
            (export.mods.export().target, export.src[0]),
            (Export::PARAMETER, Operand::vgpr(2))
        );
        let registers = link(&vertex, None).unwrap();
        assert_eq!(registers["SPI_SHADER_PGM_RSRC1_VS"] >> 24 & 3, last_vgpr);
        assert_eq!(
            [registers["VGT_PRIMITIVEID_EN"], registers["VGT_GS_MODE"]],
            [1, 1]
        );
        assert_eq!(
            link(&fragment, Some(&vertex)).unwrap()["SPI_PS_INPUT_CNTL_0"],
            0x400
        );
    }
}

#[test]
fn a_primitive_shader_stores_the_id_after_the_parameters_of_vertices() {
    let chips = [
        (Target::Gfx1100, 2, "SPI_VS_OUT_CONFIG", 0x100),
        (Target::Gfx1201, 1, "SPI_SHADER_GS_OUT_CONFIG_PS", 0x20),
    ];
    for (target, vgpr, counts, one_of_each) in chips {
        let [vertex, fragment] = primitive_id_shaders(target, true);
        let store = instructions(&vertex, Op::buffer_store_b32)[0];
        assert_eq!(
            (store.src[3], store.mods.memory().offset),
            (Operand::vgpr(vgpr), 16)
        );
        let registers = link(&vertex, None).unwrap();
        assert_eq!(registers["SPI_SHADER_PGM_RSRC1_GS"] >> 29 & 3, vgpr.into());
        assert_eq!(
            [registers[counts], registers["SPI_SHADER_IDX_FORMAT"]],
            [one_of_each, 1]
        );
        assert_eq!(
            link(&fragment, Some(&vertex)).unwrap()["SPI_PS_INPUT_CNTL_0"],
            0x1001
        );
    }
}

#[test]
fn clip_distances_cull_too_and_gfx8_reuses_no_vertex_with_a_viewport() {
    let vertex = compile_stage(Stage::Vertex, Options::new(Target::Gfx803), |b| {
        let value = b.input(port(PortKind::VertexIndex, 0));
        for kind in [
            PortKind::ClipDistance,
            PortKind::CullDistance,
            PortKind::ViewportIndex,
        ] {
            b.output(port(kind, 0), value);
        }
    });
    let registers = link(&vertex.unwrap(), None).unwrap();
    assert_eq!(registers["PA_CL_VS_OUT_CNTL"] & 0xffff, 0x0301);
    assert_eq!(
        [
            registers["VGT_REUSE_OFF"],
            registers["VGT_INSTANCE_STEP_RATE_0"]
        ],
        [1, 1]
    );
}

#[test]
fn a_wave_that_leaves_early_uses_an_export_that_it_has_room_for() {
    let target_of = |kinds: &[PortKind]| {
        let outputs = kinds.iter().map(|&kind| port(kind, 0)).collect();
        let fragment = FragmentLaunch {
            outputs,
            ..FragmentLaunch::default()
        };
        null_export(Isa::new(Target::Gfx1100, Wave::W32), &fragment)
            .mods
            .export()
            .target
    };
    assert_eq!(target_of(&[PortKind::FragDepth]), Export::DEPTH);
    assert_eq!(
        target_of(&[PortKind::Location, PortKind::FragDepth]),
        Export::COLOR
    );
    assert_eq!(target_of(&[PortKind::SecondSource]), Export::COLOR);
    assert_eq!(target_of(&[]), Export::COLOR);
}

#[test]
fn helper_lanes_take_part_in_a_ballot() {
    let fragment = compile_stage(Stage::Fragment, Options::new(Target::Gfx1030), |b| {
        let x = b.input(port(PortKind::FragCoord, 0));
        let is_left = b.flt(x, 1.0);
        let lanes = b.op(ir_core::Op::Ballot, ir_core::Type::I32, &[is_left]);
        b.output(port(PortKind::Location, 0), lanes);
    });
    assert_eq!(instructions(&fragment.unwrap(), Op::s_wqm_b32).len(), 1);
}
