//! What the IR's input and output ops do, in either graphics stage.

use ir_core::dispatch::Draw;
use ir_core::{Port, SampleAt, StageInterface, Varying};

use crate::{Fetch, Place, Raster, sample_position};

/// The invocations of a draw, numbered from 0. Consecutive ones fill a subgroup.
#[derive(Clone, Debug)]
pub enum Invocations {
    /// Of a vertex shader.
    Vertices(Fetch),
    /// Of a fragment shader.
    Fragments(Raster),
}

impl Invocations {
    /// For a draw that has passed [`checked_draw`](ir_core::dispatch::Dispatch::checked_draw).
    pub fn new(draw: &Draw, ports: &StageInterface) -> Self {
        match draw {
            Draw::Vertices(vertices) => Self::Vertices(Fetch(vertices.clone())),
            Draw::Rectangle(rectangle) => Self::Fragments(Raster::new(rectangle, ports)),
        }
    }

    /// How many there are, helpers included.
    pub fn count(&self) -> u64 {
        match self {
            Self::Vertices(fetch) => fetch.count(),
            Self::Fragments(raster) => raster.count(),
        }
    }

    /// Whether one is a helper from the start.
    pub fn is_helper(&self, number: u64) -> bool {
        matches!(self, Self::Fragments(raster) if raster.fragment(number).coverage == 0)
    }

    /// [`Op::Input`](ir_core::Op::Input). `buffer(i)` gives one of the dispatch's buffers.
    pub fn input<'a>(&self, number: u64, port: Port, buffer: impl Fn(usize) -> &'a [u8]) -> u32 {
        match self {
            Self::Vertices(fetch) => fetch.input(fetch.vertex(number), port, buffer),
            Self::Fragments(raster) => raster.input(raster.fragment(number), port),
        }
    }

    /// [`Op::Interpolate`](ir_core::Op::Interpolate), or with an offset
    /// [`Op::InterpolateAt`](ir_core::Op::InterpolateAt).
    pub fn interpolate(&self, number: u64, varying: Varying, offset: Option<[f32; 2]>) -> f32 {
        let Self::Fragments(raster) = self else {
            return 0.0;
        };
        let at = offset.map_or(varying.at, |_| SampleAt::Center);
        let [x, y] = raster.point(raster.fragment(number), at);
        let [right, down] = offset.unwrap_or_default();
        raster.interpolate(varying.port, varying.interpolation, [x + right, y + down])
    }

    /// [`Op::SamplePosition`](ir_core::Op::SamplePosition).
    pub fn sample_position(&self, sample: u32) -> [f32; 2] {
        match self {
            Self::Vertices(_) => sample_position(1, 0),
            Self::Fragments(raster) => sample_position(raster.rectangle.samples, sample),
        }
    }

    /// Gives `store` what an invocation leaves in memory, if it ended without being demoted.
    /// `output` gives what it set with [`Op::Output`](ir_core::Op::Output).
    pub fn write(
        &self,
        number: u64,
        output: impl Fn(Port) -> Option<u32>,
        store: impl FnMut(Place, &[u8]),
    ) {
        match self {
            Self::Vertices(fetch) => fetch.write(fetch.vertex(number), output, store),
            Self::Fragments(raster) => raster.write(raster.fragment(number), output, store),
        }
    }
}
