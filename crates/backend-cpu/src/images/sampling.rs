//! Filtering, as [`fixed_function::Texture`] does it, for one known image and sampler.

use fixed_function::{FAR, GATHERED, border};
use ir_core::dispatch::{AddressMode, CompareOp, Encoding, Filter, Sampler};
use ir_core::{Builder, Dim, ImageAccess, ImageArgs, ImageFlags, Numeric, Op, Value, build};
use smallvec::SmallVec;

use super::view::{Level, Place, View};
use super::{Texel, WORD, replaced_if};

/// Gives nothing for an op that the host must do.
pub(super) fn run(
    b: &mut Builder,
    op: Op,
    access: ImageAccess,
    args: &ImageArgs,
    view: &View,
    sampler: &Sampler,
) -> Option<Texel> {
    let dim = view.image.dim;
    if dim != access.dim || !matches!(dim, Dim::D1 | Dim::D2 | Dim::D3) {
        return None;
    }
    let (position, rest) = args.coordinates.split_at_checked(dim.axes())?;
    let layer = rest
        .first()
        .copied()
        .filter(|_| access.flags.contains(ImageFlags::ARRAYED));
    let lookup = Lookup {
        view,
        sampler,
        args,
        position,
        layer,
    };
    match op {
        Op::ImageSample | Op::ImageSampleLod => Some(lookup.sample(b)),
        Op::ImageGather if dim == Dim::D2 => Some(lookup.gather(b, access.component.into())),
        _ => None,
    }
}

struct Lookup<'a> {
    view: &'a View,
    sampler: &'a Sampler,
    args: &'a ImageArgs,
    position: &'a [Value],
    layer: Option<Value>,
}

/// The two texels that a filter reads along one axis.
struct Taps {
    places: [Place; 2],
    /// The weight of the second, unless that is always 0.
    weight: Option<Value>,
}

impl Lookup<'_> {
    fn sample(&self, b: &mut Builder) -> Texel {
        let (image, sampler) = (&self.view.image, self.sampler);
        let filterable = image.format.numeric() == Numeric::Float;
        let [shrunk, enlarged] = [sampler.min_filter, sampler.mag_filter]
            .map(|filter| b.bool(filterable && filter == Filter::Linear));
        let lod = match image.levels == 1 && shrunk == enlarged {
            true => b.float(WORD, 0.0),
            false => self.lod(b),
        };
        let is_linear = build!(b, (select (flt 0.0 lod) shrunk enlarged));
        let level = match (image.levels - 1, sampler.mip_filter) {
            (0, _) => b.float(WORD, 0.0),
            (last, filter) => {
                let level = build!(b, (fmin (fmax lod 0.0) {f64::from(last)}));
                match filter {
                    Filter::Nearest => build!(b, (fsub (fceil (fadd level 0.5)) 1.0)),
                    Filter::Linear => level,
                }
            }
        };
        let (first, weight) = (
            b.f_to_s(level, WORD),
            build!(b, (fsub level (ffloor level))),
        );
        let finer = self.filter(b, first, is_linear);
        if !filterable || sampler.mip_filter == Filter::Nearest || b.as_constant(weight) == Some(0)
        {
            return finer;
        }
        let is_between = b.fne(weight, 0.0);
        replaced_if(b, is_between, finer, |b| {
            let second = b.iadd(first, 1);
            let coarser = self.filter(b, second, is_linear);
            blend(b, weight, [finer, coarser])
        })
    }

    fn gather(&self, b: &mut Builder, channel: usize) -> Texel {
        let channel = if self.args.compare.is_some() {
            0
        } else {
            channel % 4
        };
        let (level, is_linear) = (b.u32(0), b.bool(true));
        let (start, axes) = self.footprint(b, level, is_linear);
        GATHERED.map(|[i, j]| {
            let place = start.plus(b, axes[1].places[j]).plus(b, axes[0].places[i]);
            self.texel(b, place)[channel]
        })
    }

    /// The level of detail, after every bias and bound.
    fn lod(&self, b: &mut Builder) -> Value {
        let (args, sampler) = (self.args, self.sampler);
        let mut lod = args.lod.unwrap_or_else(|| {
            let [along_x, along_y] = [0, 1].map(|direction| self.texels_squared(b, direction));
            build!(b, (fmul (flog2 (fmax along_x along_y)) 0.5))
        });
        if let Some(bias) = args.bias {
            lod = b.fadd(lod, bias);
        }
        let [bias, mut least, most] = [sampler.lod_bias, sampler.min_lod, sampler.max_lod]
            .map(|number| b.u32(number.to_bits()));
        if let Some(own) = args.min_lod {
            least = b.fmax(own, least);
        }
        build!(b, (fmin (fmax (fadd lod bias) least) most))
    }

    /// The square of the distance between the samples of two pixels that are neighbours in x or y.
    fn texels_squared(&self, b: &mut Builder, direction: usize) -> Value {
        let mut sum = b.float(WORD, -0.0);
        for (axis, &coordinate) in self.position.iter().enumerate() {
            let given = self
                .args
                .gradients
                .get(direction * self.position.len() + axis);
            let derivative = [Op::DdxCoarse, Op::DdyCoarse][direction];
            let gradient = given
                .copied()
                .unwrap_or_else(|| b.op(derivative, WORD, &[coordinate]));
            let texels = b.fmul(gradient, f64::from(self.view.image.extent[axis]));
            sum = build!(b, (fadd sum (fmul texels texels)));
        }
        sum
    }

    fn filter(&self, b: &mut Builder, level: Value, is_linear: Value) -> Texel {
        let (start, axes) = self.footprint(b, level, is_linear);
        self.filter_axes(b, start, &axes)
    }

    fn filter_axes(&self, b: &mut Builder, start: Place, axes: &[Taps]) -> Texel {
        let Some((taps, inner)) = axes.split_last() else {
            return self.texel(b, start);
        };
        let tap = |b: &mut Builder, index: usize| {
            let place = start.plus(b, taps.places[index]);
            self.filter_axes(b, place, inner)
        };
        let first = tap(b, 0);
        let Some(weight) = taps.weight else {
            return first;
        };
        let second = tap(b, 1);
        let blended = blend(b, weight, [first, second]);
        if !matches!(
            self.view.image.format.encoding,
            Encoding::Sfloat | Encoding::Ufloat
        ) {
            return blended;
        }
        // An infinite texel of no weight must not make the result NaN.
        let is_first = b.feq(weight, 0.0);
        std::array::from_fn(|channel| b.select(is_first, first[channel], blended[channel]))
    }

    /// The start of the layer, and the taps on each axis.
    fn footprint(
        &self,
        b: &mut Builder,
        level: Value,
        is_linear: Value,
    ) -> (Place, SmallVec<[Taps; 3]>) {
        let level = self.view.level(b, level);
        let mut offset = level.start;
        if let Some(layer) = self.layer {
            let last = f64::from(self.view.image.layers - 1);
            let layer = build!(b, (f_to_s (fround (fmin (fmax layer 0.0) last)) WORD));
            offset = build!(b, (iadd offset (imul layer {level.strides[3]})));
        }
        let axes = (0..self.position.len())
            .map(|axis| self.taps(b, &level, axis, is_linear))
            .collect();
        let inside = b.bool(true);
        (Place { offset, inside }, axes)
    }

    fn taps(&self, b: &mut Builder, level: &Level, axis: usize, is_linear: Value) -> Taps {
        let (size, mut texels) = (level.extent[axis], self.position[axis]);
        if !self.sampler.unnormalized {
            texels = build!(b, (fmul texels (s_to_f size WORD)));
        }
        let texels = build!(b, (fsub texels (select is_linear 0.5 0.0)));
        let number = build!(b, (select (feq texels texels) texels 0.0));
        let texels = build!(b, (fmin (fmax number {-f64::from(FAR)}) {f64::from(FAR)}));
        let whole = b.ffloor(texels);
        let weight = build!(b, (select is_linear (fsub texels whole) 0.0));
        let mut first = b.f_to_s(whole, WORD);
        if let Some(&offset) = self.args.offset.get(axis) {
            first = b.iadd(first, offset);
        }
        let mode = self.sampler.address[axis];
        let places = [first, b.iadd(first, 1)].map(|index| {
            let wrapped = self.wrap(b, axis, index, size);
            Place {
                offset: b.imul(wrapped, level.strides[axis]),
                inside: match mode {
                    AddressMode::ClampToBorder => b.ult(index, size),
                    _ => b.bool(true),
                },
            }
        });
        let weight = (b.as_constant(weight) != Some(0)).then_some(weight);
        Taps { places, weight }
    }

    /// The texel that an index stands for. In the border, the nearest one is read and then ignored.
    fn wrap(&self, b: &mut Builder, axis: usize, index: Value, size: Value) -> Value {
        let last = b.isub(size, 1);
        let mirrored = build!(b, (xor index (sshr index 31)));
        // Halving a power of two gives another, so every level's size is one.
        let has_mask = self.view.image.extent[axis].is_power_of_two();
        match self.sampler.address[axis] {
            AddressMode::Repeat if has_mask => b.and(index, last),
            AddressMode::Repeat => {
                let rest = b.urem(mirrored, size);
                build!(b, (select (slt index 0) (isub last rest) rest))
            }
            AddressMode::MirroredRepeat => {
                let end = b.iadd(size, last);
                let rest = match has_mask {
                    true => b.and(index, end),
                    false => build!(b, (urem mirrored (iadd size size))),
                };
                build!(b, (umin rest (isub end rest)))
            }
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => {
                build!(b, (smin (smax index 0) last))
            }
            AddressMode::MirrorClampToEdge => b.umin(mirrored, last),
        }
    }

    /// A texel or the border, after any comparison.
    fn texel(&self, b: &mut Builder, place: Place) -> Texel {
        let format = self.view.image.format;
        let (loaded, border) = (
            self.view.load(b, place.offset),
            border(format, self.sampler.border),
        );
        let mut texel: Texel =
            std::array::from_fn(|channel| b.select(place.inside, loaded[channel], border[channel]));
        if let Some(mut reference) = self.args.compare {
            if format.encoding == Encoding::Unorm {
                reference = build!(b, (select (flt reference 0.0) 0.0 reference));
                reference = build!(b, (select (flt 1.0 reference) 1.0 reference));
            }
            let passes = compare(b, self.sampler.compare, reference, texel[0]);
            texel[0] = b.select(passes, 1.0, 0.0);
        }
        texel
    }
}

fn compare(b: &mut Builder, op: CompareOp, reference: Value, depth: Value) -> Value {
    match op {
        CompareOp::Never => b.bool(false),
        CompareOp::Less => b.flt(reference, depth),
        CompareOp::Equal => b.feq(reference, depth),
        CompareOp::LessOrEqual => b.fle(reference, depth),
        CompareOp::Greater => b.flt(depth, reference),
        CompareOp::NotEqual => b.fne(reference, depth),
        CompareOp::GreaterOrEqual => b.fle(depth, reference),
        CompareOp::Always => b.bool(true),
    }
}

fn blend(b: &mut Builder, weight: Value, [first, second]: [Texel; 2]) -> Texel {
    let rest = b.fsub(1.0, weight);
    std::array::from_fn(
        |channel| build!(b, (ffma {second[channel]} weight (fmul {first[channel]} rest))),
    )
}
