//! Cuts a rectangle into quads of fragments, interpolates their inputs and writes their outputs.
//!
//! A point is an x and a y in pixels from the rectangle's top left corner.

use ir_core::dispatch::{Rectangle, TexelAddress};
use ir_core::{Interpolation, Port, PortKind, SampleAt, StageInterface};

use crate::{Place, texel};

/// A stencil has eight bits, and the higher ones of a reference are dropped.
const STENCIL_MASK: u32 = 0xff;

/// Where Vulkan's standard pattern puts a sample within its pixel, from 0 to 1.
pub fn sample_position(samples: u32, sample: u32) -> [f32; 2] {
    let sixteenths: &[[u8; 2]] = match samples {
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[
            [9, 5],
            [7, 11],
            [13, 9],
            [5, 3],
            [3, 13],
            [1, 7],
            [11, 15],
            [15, 1],
        ],
        _ => &[[8, 8]],
    };
    sixteenths[sample as usize % sixteenths.len()].map(|at| f32::from(at) / 16.0)
}

/// The value between three corners, given the weights of the second and third.
#[inline]
pub(crate) fn mix(corners: [u32; 3], [i, j]: [f32; 2]) -> f32 {
    let [origin, right, below] = corners.map(f32::from_bits);
    origin + i * (right - origin) + j * (below - origin)
}

/// One invocation of a fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// Its column and row.
    pub pixel: [u32; 2],
    /// The sample that it shades, or 0 if it shades all.
    pub sample: u32,
    /// A bit for each sample that it writes. A helper, which only fills up its quad, has none.
    pub coverage: u32,
}

/// Something that is linear on the screen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    /// Its growth for each pixel along x and along y.
    pub slopes: [f32; 2],
    /// Its value at the point 0, 0.
    pub origin: f32,
}

impl Plane {
    /// Its value at a point.
    pub fn at(self, [x, y]: [f32; 2]) -> f32 {
        self.origin + self.slopes[0] * x + self.slopes[1] * y
    }
}

/// The fragments of a rectangle.
#[derive(Clone, Debug)]
pub struct Raster {
    /// The draw, which has passed [`checked_draw`](ir_core::dispatch::Dispatch::checked_draw).
    pub rectangle: Rectangle,
    /// Whether each sample has a fragment of its own.
    pub per_sample: bool,
}

impl Raster {
    /// The fragments that a shader with these ports runs on.
    pub fn new(rectangle: &Rectangle, ports: &StageInterface) -> Self {
        Self {
            rectangle: rectangle.clone(),
            per_sample: ports.per_sample,
        }
    }

    fn quads(&self) -> [u64; 2] {
        self.rectangle.size.map(|size| size.div_ceil(2).into())
    }

    fn passes(&self) -> u64 {
        if self.per_sample {
            self.rectangle.samples.into()
        } else {
            1
        }
    }

    /// The number of fragments, helpers included: a multiple of four.
    pub fn count(&self) -> u64 {
        4 * self.passes() * self.quads().iter().product::<u64>()
    }

    /// A fragment by its number. Each four are a quad: top left, top right, bottom left, bottom right.
    pub fn fragment(&self, number: u64) -> Fragment {
        let Rectangle { size, samples, .. } = self.rectangle;
        let (quad, sample) = (
            number / 4 / self.passes(),
            (number / 4 % self.passes()) as u32,
        );
        let [columns, _] = self.quads();
        let x = (quad % columns * 2 + number % 2) as u32;
        let y = (quad / columns * 2 + number / 2 % 2) as u32;
        Fragment {
            pixel: [x, y],
            sample,
            coverage: match self.per_sample {
                _ if x >= size[0] || y >= size[1] => 0,
                true => 1 << sample,
                false => (1 << samples) - 1,
            },
        }
    }

    /// The point where a fragment takes a varying.
    pub fn point(&self, fragment: Fragment, at: SampleAt) -> [f32; 2] {
        let within = match at {
            SampleAt::Center => [0.5; 2],
            SampleAt::Centroid | SampleAt::Sample if !self.per_sample => [0.5; 2],
            _ => sample_position(self.rectangle.samples, fragment.sample),
        };
        [0, 1].map(|i| fragment.pixel[i] as f32 + within[i])
    }

    /// The plane through values at the three corners.
    pub fn plane(&self, [origin, right, below]: [f32; 3]) -> Plane {
        let [width, height] = self.rectangle.size.map(|size| size as f32);
        let slopes = [(right - origin) / width, (below - origin) / height];
        Plane { slopes, origin }
    }

    /// The plane of values divided by w. Dividing by that of ones interpolates in perspective.
    pub fn plane_over_w(&self, corners: [f32; 3]) -> Plane {
        self.plane([0, 1, 2].map(|i| corners[i] / self.rectangle.w[i]))
    }

    /// The weights of the second and third corners at a point.
    pub fn barycentrics(&self, point: [f32; 2], interpolation: Interpolation) -> [f32; 2] {
        let Rectangle { size, w, .. } = self.rectangle;
        let linear = [0, 1].map(|i| point[i] / size[i] as f32);
        match interpolation {
            Interpolation::Linear => linear,
            Interpolation::Perspective => {
                let inverse_w = self.plane_over_w([1.0; 3]).at(point);
                [0, 1].map(|i| linear[i] / w[i + 1] / inverse_w)
            }
        }
    }

    /// An input's bits at the three corners, or zeros if the draw does not give it.
    pub fn corners(&self, port: Port) -> [u32; 3] {
        let mut inputs = self.rectangle.inputs.iter();
        let input = inputs.find(|input| (input.kind, input.location) == (port.kind, port.location));
        let component = usize::from(port.component) % 4;
        input.map_or([0; 3], |input| input.values.map(|corner| corner[component]))
    }

    /// A varying's value at a point.
    pub(crate) fn interpolate(
        &self,
        port: Port,
        interpolation: Interpolation,
        point: [f32; 2],
    ) -> f32 {
        mix(self.corners(port), self.barycentrics(point, interpolation))
    }

    /// A fragment's x, y, depth and 1/w.
    fn frag_coord(&self, fragment: Fragment) -> [f32; 4] {
        let point = self.point(fragment, SampleAt::Sample);
        let depth = self.plane(self.rectangle.depth).at(point);
        [
            point[0],
            point[1],
            depth,
            self.plane_over_w([1.0; 3]).at(point),
        ]
    }

    /// A built-in or a flat varying.
    pub(crate) fn input(&self, fragment: Fragment, port: Port) -> u32 {
        match port.kind {
            PortKind::FragCoord => {
                self.frag_coord(fragment)[usize::from(port.component) % 4].to_bits()
            }
            PortKind::FrontFacing => self.rectangle.front_facing.into(),
            PortKind::SampleId => fragment.sample,
            PortKind::SampleMask => fragment.coverage,
            PortKind::PointCoord => {
                let point = self.point(fragment, SampleAt::Center);
                self.interpolate(port, Interpolation::Linear, point)
                    .to_bits()
            }
            _ => self.corners(port)[0],
        }
    }

    /// Gives `store` the texels of a fragment that was not discarded. `output` gives what the
    /// shader set; a component that it left out is 0.
    pub fn write(
        &self,
        fragment: Fragment,
        output: impl Fn(Port) -> Option<u32>,
        mut store: impl FnMut(Place, &[u8]),
    ) {
        let components = |kind, location| {
            [0, 1, 2, 3].map(|component| {
                output(Port {
                    kind,
                    location,
                    component,
                })
            })
        };
        let coverage =
            fragment.coverage & components(PortKind::SampleMask, 0)[0].unwrap_or(u32::MAX);
        for attachment in &self.rectangle.attachments {
            let (set, target) = (
                components(attachment.kind, attachment.location),
                &attachment.target,
            );
            let given = match (attachment.kind, set) {
                (PortKind::FragDepth, _) => None,
                (_, [None, None, None, None]) => continue,
                (PortKind::StencilRef, [bits, ..]) => Some([bits.unwrap_or(0) & STENCIL_MASK; 4]),
                _ => Some(set.map(Option::unwrap_or_default)),
            };
            for sample in (0..self.rectangle.samples).filter(|sample| coverage >> sample & 1 == 1) {
                let texel = given.unwrap_or_else(|| {
                    let depth = set[0].map_or_else(|| self.depth(fragment, sample), f32::from_bits);
                    [depth.clamp(0.0, 1.0).to_bits(); 4]
                });
                let address = TexelAddress {
                    position: [fragment.pixel[0], fragment.pixel[1], 0],
                    sample,
                    ..TexelAddress::default()
                };
                if let Some(offset) = target.image.locate(address) {
                    let place = Place::within(&target.memory, offset);
                    store(place, &texel::encode(target.image.format, texel));
                }
            }
        }
    }

    /// The primitive's depth at one of a pixel's samples.
    fn depth(&self, fragment: Fragment, sample: u32) -> f32 {
        let within = sample_position(self.rectangle.samples, sample);
        let point = [0, 1].map(|i| fragment.pixel[i] as f32 + within[i]);
        self.plane(self.rectangle.depth).at(point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helpers_fill_up_the_quads_of_an_odd_rectangle() {
        let raster = Raster::new(&Rectangle::new(3, 1), &StageInterface::default());
        let fragments = (0..raster.count()).map(|number| raster.fragment(number));
        let (pixels, coverage): (Vec<_>, Vec<_>) = fragments.map(|f| (f.pixel, f.coverage)).unzip();
        assert_eq!(pixels[3..6], [[1, 1], [2, 0], [3, 0]]);
        assert_eq!(coverage, [1, 1, 0, 0, 1, 0, 0, 0]);
    }

    #[test]
    fn perspective_favours_the_nearer_corner() {
        let rectangle = Rectangle {
            w: [1.0, 3.0, 1.0],
            ..Rectangle::new(4, 4)
        };
        let raster = Raster::new(&rectangle, &StageInterface::default());
        let weight = |interpolation| raster.barycentrics([2.0, 0.0], interpolation)[0];
        assert_eq!(weight(Interpolation::Linear), 0.5);
        assert!((weight(Interpolation::Perspective) - 0.25).abs() < 1e-6);
    }
}
