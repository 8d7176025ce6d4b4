//! Links launches that are written by hand, on every chip.

use ir_core::{Port, PortKind};

use super::*;
use crate::finish::FloatMode;
use crate::isa::{Target, Wave};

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
    let port = |kind, location| Port {
        kind,
        location,
        component: 0,
    };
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
    for launch in launches(StageLaunch::Fragment(FragmentLaunch {
        outputs,
        ..FragmentLaunch::default()
    })) {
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
fn two_sources_go_to_two_exports() {
    let outputs = [PortKind::Location, PortKind::SecondSource]
        .map(|kind| Port {
            kind,
            location: 0,
            component: 0,
        })
        .to_vec();
    let color_targets = vec![ColorTarget {
        location: 0,
        format: "r8g8b8a8_unorm".parse().unwrap(),
        half_precision: true,
    }];
    let state = PipelineState {
        color_targets,
        ..PipelineState::default()
    };
    for launch in launches(StageLaunch::Fragment(FragmentLaunch {
        outputs,
        ..FragmentLaunch::default()
    })) {
        assert_eq!(
            launch.link(&state).unwrap().registers["SPI_SHADER_COL_FORMAT"],
            0x44
        );
    }
}
