//! Turns image ops into buffer accesses and arithmetic, once a dispatch has told what is bound.
//!
//! Each image is the buffer range in its own slot, so the checks that guard buffers guard it too.
//! The steps round as those of `fixed-function` do, which still serves what is left here: slots
//! that vary, sampled cubes, queries of the level of detail, and stores to sRGB.

mod sampling;
mod texels;
mod view;

use ir_core::dispatch::{Filter, Image, ImageSlot, Sampler};
use ir_core::float::{Denormals, Rounding};
use ir_core::{
    Access, Array, Builder, Dim, Function, Hint, ImageArgs, Imm, Inst, Op, Space, Strictness,
    TooLarge, Type, Value, build,
};

use self::view::View;

const WORD: Type = Type::I32;
/// Bounds the growth of the code. One filtered sample takes some hundred instructions.
const MOST_INLINED: usize = 256;

/// Red, green, blue and alpha.
type Texel = [Value; 4];

/// What a slot holds, apart from memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SlotState {
    slot: usize,
    image: Option<Image>,
    sampler: Option<Sampler>,
}

impl SlotState {
    pub(crate) fn new(slot: usize, slots: &[ImageSlot]) -> Self {
        let contents = slots.get(slot);
        Self {
            slot,
            image: contents.and_then(|contents| Some(contents.image.as_ref()?.image)),
            sampler: contents.and_then(|contents| contents.sampler),
        }
    }

    /// Whether it has a sampler that blends texels.
    pub(crate) fn blends(&self) -> bool {
        self.sampler.is_some_and(|sampler| {
            [sampler.min_filter, sampler.mag_filter].contains(&Filter::Linear)
        })
    }
}

/// The slots that [`inline`] can use, in order. The shader's float modes must not reach a filter.
pub(crate) fn fixed_slots(function: &Function) -> Vec<usize> {
    let is_plain = |ty| {
        let mode = function.env.float_controls[ty];
        mode.rounding == Rounding::Nearest && mode.denormals != Denormals::Flush
    };
    if !is_plain(Type::I16) || !is_plain(WORD) {
        return Vec::new();
    }
    let values = function.values().iter();
    let mut slots: Vec<_> = (values.filter_map(|&value| function.image_args(value)))
        .flat_map(|(_, args)| [Some(args.image), args.sampler])
        .filter_map(|slot| Some(function.constant(slot?)? as usize))
        .collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}

/// `states` are those of the function's [`fixed_slots`].
pub(crate) fn inline(function: &mut Function, states: &[SlotState]) -> Result<(), TooLarge> {
    let mut inlined = 0;
    ir_core::replace_instructions(function, |b, inst, args| {
        if inlined == MOST_INLINED {
            return None;
        }
        let replacement = replace(b, inst, args, states)?;
        inlined += 1;
        Some(replacement)
    })
}

fn replace(b: &mut Builder, inst: &Inst, args: &[Value], states: &[SlotState]) -> Option<Value> {
    let Imm::Image(access) = inst.imm else {
        return None;
    };
    let args = ImageArgs::from_list(access, args)?;
    let state = |slot| {
        let slot = b.as_constant(slot)? as usize;
        let index = states.binary_search_by_key(&slot, |state| state.slot);
        Some(states[index.ok()?])
    };
    let image = state(args.image)?.image?;
    let sampler = args.sampler.and_then(|slot| state(slot)?.sampler);
    let view = View::new(args.image, image, access.access);
    b.strictness = Strictness::all();
    let texel = match inst.op {
        Op::ImageSize => size(b, &view, access.dim, args.lod),
        Op::ImageLevels => [b.u32(image.levels); 4],
        Op::ImageSamples => [b.u32(image.samples); 4],
        Op::ImageLoad => {
            // Leaving the offset alone keeps adjacent lanes adjacent.
            let place = view.locate(b, access.dim, &args);
            let texel = view.load(b, place.offset);
            texel.map(|channel| b.select(place.inside, channel, 0))
        }
        Op::ImageStore => {
            let words = texels::encode(b, image.format, args.data?)?;
            let place = view.locate(b, access.dim, &args);
            b.begin_if(place.inside, Hint::Keep);
            b.store(view.access, view.slot, place.offset, words);
            b.end_if();
            return Some(b.undef(Type::VOID));
        }
        Op::ImageAtomic if image.format.bytes() == 4 => {
            let (op, data) = (access.atomic?, args.data?);
            let (place, zero) = (view.locate(b, access.dim, &args), b.u32(0));
            replaced_if(b, place.inside, [zero; 4], |b| {
                [b.atomic(op, view.access, view.slot, place.offset, data); 4]
            })
        }
        op => sampling::run(b, op, access, &args, &view, &sampler?)?,
    };
    Some(b.tuple(texel.get(..inst.ty.count())?))
}

fn size(b: &mut Builder, view: &View, dim: Dim, level: Option<Value>) -> Texel {
    let level = level.unwrap_or_else(|| b.u32(0));
    let level = b.umin(level, u32::BITS - 1);
    let [width, height, depth] = view.extent_at(b, level);
    let layers = view.image.layers;
    let [layers, cubes, zero] =
        [layers, layers / fixed_function::cube::FACES, 0].map(|count| b.u32(count));
    match dim {
        Dim::D1 | Dim::Buffer => [width, layers, zero, zero],
        Dim::D2 => [width, height, layers, zero],
        Dim::Cube => [width, height, cubes, zero],
        Dim::D3 => [width, height, depth, zero],
    }
}

/// `usual`, or in the lanes where a condition holds what `other` builds.
fn replaced_if(
    b: &mut Builder,
    condition: Value,
    usual: Texel,
    other: impl FnOnce(&mut Builder) -> Texel,
) -> Texel {
    let variables = usual.map(|_| b.variable(WORD));
    let write = |b: &mut Builder, texel: Texel| {
        std::iter::zip(variables, texel).for_each(|(variable, channel)| b.write(variable, channel));
    };
    write(b, usual);
    b.begin_if(condition, Hint::Keep);
    let texel = other(b);
    write(b, texel);
    b.end_if();
    variables.map(|variable| b.read(variable))
}

/// The word at an index of a table that is part of the shader.
fn look_up(b: &mut Builder, table: impl Iterator<Item = u32>, index: Value) -> Value {
    let data: Vec<u8> = table.flat_map(u32::to_le_bytes).collect();
    let arrays = &mut b.env_mut().arrays;
    let known = arrays.values().position(|array| array.data == data);
    let array = known.unwrap_or_else(|| {
        let empty = Array::new(Space::Constant, data.len() as u32);
        arrays.push(Array { data, ..empty }).index()
    });
    build!(b, (load WORD {Access::new(Space::Constant, 4)} {array as u32} (shl index 2)))
}
