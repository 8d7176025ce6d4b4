//! Serves images, inputs and outputs, lane by lane, with the `fixed-function` crate.

use fixed_function::{Batch, Effect, ImageInstruction, Place, Texel, texel};
use ir_core::{Port, Type, Varying};
use smallvec::SmallVec;

use super::serve::{Server, lanes_in};
use crate::layout::field;
use crate::request::{Input, Site};
use crate::{LANES, Lanes};

/// A draw's subgroups are numbered like the workgroups of this grid.
pub(super) const DRAW_GRID: [u32; 3] = [u32::MAX, u32::MAX, 1];

fn mask(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

impl Server<'_> {
    /// The arguments but the last, and the lanes in that one.
    fn masked_arguments(
        &self,
        site: &Site,
    ) -> (SmallVec<[Lanes; 16]>, impl Iterator<Item = usize>) {
        let mut arguments: SmallVec<_> = site
            .arguments
            .iter()
            .map(|&place| self.storage.argument(place))
            .collect();
        let lanes = lanes_in(arguments.pop().unwrap_or_default());
        (arguments, lanes)
    }

    fn source(&self, buffer: usize) -> &[u8] {
        &self.resources.sources[buffer]
    }

    pub(super) fn image(&self, instruction: &ImageInstruction, samples: bool, site: &Site) {
        let slots = if samples {
            &self.resources.textures
        } else {
            &self.resources.images
        };
        let (arguments, lanes) = self.masked_arguments(site);
        let operand = |index: usize, lane: usize| arguments[index][lane];
        let mut texels = [[0; 4]; LANES];
        for lane in lanes {
            let effect = instruction.execute(slots, |buffer| self.source(buffer), operand, lane);
            texels[lane] = self.apply(effect);
        }
        for (channel, &result) in site.results.iter().enumerate() {
            self.storage
                .write(result, texels.map(|texel| texel[channel]));
        }
    }

    fn apply(&self, effect: Effect) -> Texel {
        let extent = |place: Place| self.resources.buffers[place.buffer];
        // Any load or store of one word may be atomic.
        let hold = |place: Place, bytes: usize| {
            let word = extent(place).element(place.offset as u64, 4, false);
            word.filter(|_| bytes == 4)?.hold(&self.resources.lock)
        };
        match effect {
            Effect::Result(texel) => return texel,
            Effect::Load(place, format) => {
                let mut bytes = [0; size_of::<Texel>()];
                let _held = hold(place, format.bytes());
                extent(place).read(place.offset, &mut bytes[..format.bytes()]);
                return texel::decode(format, &bytes);
            }
            Effect::Store(place, bytes) => {
                let _held = hold(place, bytes.len());
                extent(place).write(place.offset, &bytes);
            }
            Effect::Atomic(place, op, data) => {
                if let Some(word) = extent(place).element(place.offset as u64, 4, true) {
                    let change = |old| self.combine(op, Type::I32, old, data.map(u64::from));
                    return [word.update(&self.resources.lock, change) as u32; 4];
                }
            }
            Effect::Missed => {}
        }
        [0; 4]
    }

    /// The subgroup's invocations, and how many lanes hold one.
    fn batch(&self) -> Option<(Batch<'_, LANES>, usize)> {
        let draw = self.resources.invocations.as_ref()?;
        let [x, y]: [u32; 2] = self.storage.read(field!(Header.group));
        let first = (u64::from(y) * u64::from(DRAW_GRID[0]) + u64::from(x)) * LANES as u64;
        Some((
            draw.batch(first),
            (draw.count() - first).min(LANES as u64) as usize,
        ))
    }

    pub(super) fn begin_invocations(&self, inputs: &[Input], site: &Site) {
        let Some((mut batch, count)) = self.batch() else {
            return;
        };
        let present: Lanes = std::array::from_fn(|lane| mask(lane < count));
        self.storage.write(site.results[0], present);
        self.storage
            .write(site.results[1], batch.helpers().map(mask));
        for (&input, &result) in inputs.iter().zip(&site.results[2..]) {
            let words = match input {
                Input::Flat(port) => batch.input(port, |buffer| self.source(buffer)),
                Input::Interpolated(varying) => batch.interpolate(varying).map(f32::to_bits),
            };
            self.storage.write(result, words);
        }
    }

    pub(super) fn end_invocations(&self, outputs: &[Port], site: &Site) {
        let Some((batch, count)) = self.batch() else {
            return;
        };
        let (values, lanes) = self.masked_arguments(site);
        for lane in lanes.filter(|&lane| lane < count) {
            let output =
                |wanted| Some(values[outputs.iter().position(|&port| port == wanted)?][lane]);
            batch.write(lane, output, |place, bytes| {
                self.resources.buffers[place.buffer].write(place.offset, bytes)
            });
        }
    }

    pub(super) fn interpolate_at(&self, varying: Varying, site: &Site) {
        let Some((batch, _)) = self.batch() else {
            return;
        };
        let axes = [0, 1].map(|axis| self.argument(site, axis));
        let offsets = std::array::from_fn(|lane| axes.map(|axis| f32::from_bits(axis[lane])));
        let values = batch.interpolate_at(varying, offsets);
        self.storage
            .write(site.results[0], values.map(f32::to_bits));
    }

    pub(super) fn sample_position(&self, site: &Site) {
        let Some(draw) = &self.resources.invocations else {
            return;
        };
        let positions = self
            .argument(site, 0)
            .map(|sample| draw.sample_position(sample));
        for (axis, &result) in site.results.iter().enumerate() {
            self.storage
                .write(result, positions.map(|position| position[axis].to_bits()));
        }
    }
}
