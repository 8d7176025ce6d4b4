//! What the IR's input and output ops do, in either graphics stage.

use ir_core::dispatch::Draw;
use ir_core::{Interpolation, Port, SampleAt, StageInterface, Varying};

use crate::raster::mix;
use crate::{Fetch, Fragment, Place, Raster, Vertex, sample_position};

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

    /// `N` of them from `first` on. Any past the end repeat the last.
    pub fn batch<const N: usize>(&self, first: u64) -> Batch<'_, N> {
        let last = self.count().saturating_sub(1);
        let numbers = std::array::from_fn(|lane| (first + lane as u64).min(last));
        Batch {
            members: match self {
                Self::Vertices(fetch) => {
                    Members::Vertices(fetch, numbers.map(|number| fetch.vertex(number)))
                }
                Self::Fragments(raster) => {
                    Members::Fragments(raster, numbers.map(|number| raster.fragment(number)))
                }
            },
            weights: None,
        }
    }

    /// [`Op::SamplePosition`](ir_core::Op::SamplePosition).
    pub fn sample_position(&self, sample: u32) -> [f32; 2] {
        match self {
            Self::Vertices(_) => sample_position(1, 0),
            Self::Fragments(raster) => sample_position(raster.rectangle.samples, sample),
        }
    }
}

/// Consecutive invocations, which share the work of finding their inputs.
#[derive(Clone, Debug)]
pub struct Batch<'a, const N: usize> {
    members: Members<'a, N>,
    /// The barycentrics of the latest varying.
    weights: Option<(Manner, [[f32; 2]; N])>,
}

/// How and where a varying is taken.
type Manner = (Interpolation, SampleAt);

#[derive(Clone, Copy, Debug)]
enum Members<'a, const N: usize> {
    Vertices(&'a Fetch, [Vertex; N]),
    Fragments(&'a Raster, [Fragment; N]),
}

impl<const N: usize> Batch<'_, N> {
    /// Which are helpers from the start.
    pub fn helpers(&self) -> [bool; N] {
        match &self.members {
            Members::Vertices(..) => [false; N],
            Members::Fragments(_, fragments) => fragments.map(|fragment| fragment.coverage == 0),
        }
    }

    /// [`Op::Input`](ir_core::Op::Input). `buffer(i)` gives one of the dispatch's buffers.
    pub fn input<'a>(&self, port: Port, buffer: impl Fn(usize) -> &'a [u8]) -> [u32; N] {
        match &self.members {
            Members::Vertices(fetch, vertices) => {
                vertices.map(|vertex| fetch.input(vertex, port, &buffer))
            }
            Members::Fragments(raster, fragments) => {
                fragments.map(|fragment| raster.input(fragment, port))
            }
        }
    }

    /// [`Op::Interpolate`](ir_core::Op::Interpolate).
    pub fn interpolate(&mut self, varying: Varying) -> [f32; N] {
        let Members::Fragments(raster, fragments) = &self.members else {
            return [0.0; N];
        };
        let how = (varying.interpolation, varying.at);
        self.weights.take_if(|(latest, _)| *latest != how);
        let weigh = |fragment| {
            raster.barycentrics(raster.point(fragment, varying.at), varying.interpolation)
        };
        let (_, weights) = self
            .weights
            .get_or_insert_with(|| (how, fragments.map(weigh)));
        let corners = raster.corners(varying.port);
        weights.map(|weights| mix(corners, weights))
    }

    /// [`Op::InterpolateAt`](ir_core::Op::InterpolateAt).
    pub fn interpolate_at(&self, varying: Varying, offsets: [[f32; 2]; N]) -> [f32; N] {
        let Members::Fragments(raster, fragments) = &self.members else {
            return [0.0; N];
        };
        std::array::from_fn(|lane| {
            let ([x, y], [right, down]) = (
                raster.point(fragments[lane], SampleAt::Center),
                offsets[lane],
            );
            raster.interpolate(varying.port, varying.interpolation, [x + right, y + down])
        })
    }

    /// Gives `store` what one of them leaves in memory, if it ended without being demoted.
    /// `output` gives what it set with [`Op::Output`](ir_core::Op::Output).
    pub fn write(
        &self,
        lane: usize,
        output: impl Fn(Port) -> Option<u32>,
        store: impl FnMut(Place, &[u8]),
    ) {
        match &self.members {
            Members::Vertices(fetch, vertices) => fetch.write(vertices[lane], output, store),
            Members::Fragments(raster, fragments) => raster.write(fragments[lane], output, store),
        }
    }
}
