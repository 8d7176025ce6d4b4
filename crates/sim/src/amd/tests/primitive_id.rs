//! Follows `PrimitiveId` from the hardware, through a vertex shader, to a fragment shader.

use backend_aco::graphics::{PipelineState, StageLaunch};
use backend_aco::isa::Isa;
use backend_aco::{Compiled, Options};
use ir_core::dispatch::{
    Attachment, BoundImage, BufferRange, Capture, Corners, Dispatch, Draw, Image, Rectangle,
    Vertices,
};
use ir_core::{Builder, Environment, Interface, Numeric, Port, PortGroup, PortKind, Shader, Stage};

use super::{kernels, words};
use crate::device::StepLimit;

/// More than one wave of either size.
const VERTICES: u32 = 100;

/// A shader that copies each of `inputs` to the next location.
fn pass_on(isa: Isa, stage: Stage, inputs: &[PortKind]) -> Compiled {
    let mut interface = Interface {
        stage,
        ..Interface::compute("main", [isa.wave.lanes(), 1, 1])
    };
    let mut b = Builder::new(Environment::new(interface.workgroup_size, isa.wave.lanes()));
    let port = |kind, location| Port {
        kind,
        location,
        component: 0,
    };
    let group = |kind, location| PortGroup {
        kind,
        location,
        components: 1,
        numeric: Numeric::Unsigned,
        interpolation: None,
        name: String::new(),
    };
    for (location, &kind) in (0..).zip(inputs) {
        let value = b.input(port(kind, 0));
        b.output(port(PortKind::Location, location), value);
        interface.ports.inputs.push(group(kind, 0));
        interface
            .ports
            .outputs
            .push(group(PortKind::Location, location));
    }
    let shader = Shader {
        interface,
        function: b.finish(),
        debug: Default::default(),
    };
    let mut options = Options::new(isa.target);
    (options.wave, options.primitive_id) = (isa.wave, true);
    backend_aco::compile_shader(shader, &options).unwrap()
}

/// Runs a draw that writes to a buffer of `count` words, and returns them.
fn draw(compiled: &Compiled, count: u32, draw: impl FnOnce(BufferRange) -> Draw) -> Vec<u32> {
    let mut bytes = vec![0; 4 * count as usize];
    let memory = BufferRange {
        buffer: 0,
        range: 0..bytes.len(),
    };
    let mut dispatch = Dispatch {
        buffers: vec![bytes.as_mut_slice().into()],
        draw: Some(draw(memory)),
        ..Dispatch::default()
    };
    crate::amd::run(compiled, &mut dispatch, StepLimit::default()).unwrap();
    drop(dispatch);
    words(&bytes)
}

/// The id that the rasterizer finds for each vertex.
fn exported_ids(vertex: &Compiled) -> Vec<u32> {
    draw(vertex, VERTICES, |memory| {
        Draw::Vertices(Vertices {
            count: VERTICES,
            first_vertex: 1000,
            instances: 1,
            first_instance: 0,
            attributes: Vec::new(),
            captures: vec![Capture {
                kind: PortKind::PrimitiveId,
                location: 0,
                components: 1,
                memory,
            }],
        })
    })
}

/// The colour of a pixel whose primitive has this id.
fn shade(fragment: &Compiled, id: u32) -> u32 {
    let pixels = draw(fragment, 1, |memory| {
        let image = Image::plane("r32_uint".parse().unwrap(), 1, 1);
        Draw::Rectangle(Rectangle {
            inputs: vec![Corners {
                kind: PortKind::PrimitiveId,
                location: 0,
                values: [[id; 4]; 3],
            }],
            attachments: vec![Attachment {
                kind: PortKind::Location,
                location: 0,
                target: BoundImage { image, memory },
            }],
            ..Rectangle::new(1, 1)
        })
    });
    pixels[0]
}

/// The parameter from which the linked fragment shader's first input comes, and the one that holds
/// the id.
fn linked_parameters(vertex: &Compiled, fragment: &Compiled) -> [usize; 2] {
    const INPUT_OFFSET: u32 = 0x3f;
    let [vertex, fragment] = [vertex, fragment].map(|it| it.launch.graphics.as_ref().unwrap());
    let StageLaunch::Vertex(vertex) = &vertex.stage else {
        panic!("it is no vertex shader");
    };
    let state = PipelineState {
        parameters: Some(vertex.parameters.clone()),
        ..PipelineState::default()
    };
    let control = fragment.link(&state).unwrap().registers["SPI_PS_INPUT_CNTL_0"];
    let mut kinds = vertex.parameters.iter().map(|parameter| parameter.kind);
    let stored = kinds.position(|kind| kind == PortKind::PrimitiveId);
    [(control & INPUT_OFFSET) as usize, stored.unwrap()]
}

#[test]
fn the_primitive_id_reaches_the_fragment_shader() {
    for isa in kernels("images").map(|kernel| kernel.isa()) {
        let fragment = pass_on(isa, Stage::Fragment, &[PortKind::PrimitiveId]);
        for varyings in [&[][..], &[PortKind::VertexIndex, PortKind::InstanceIndex]] {
            let vertex = pass_on(isa, Stage::Vertex, varyings);
            let ids = exported_ids(&vertex);
            let lanes = isa.wave.lanes();
            for (first, wave) in (0..)
                .step_by(lanes as usize)
                .zip(ids.chunks(lanes as usize))
            {
                // A wave's last vertices may be in no triangle.
                for (id, &triangle) in (first..).zip(wave.as_chunks::<3>().0) {
                    assert_eq!(triangle, [id; 3], "{isa:?}");
                }
            }
            let [read, stored] = linked_parameters(&vertex, &fragment);
            assert_eq!(read, stored, "{isa:?}");
            assert_eq!(shade(&fragment, ids[70]), ids[70], "{isa:?}");
        }
    }
}
