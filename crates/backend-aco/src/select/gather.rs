//! What a gather needs beyond a sample.
//!
//! gfx8 gathers integers as if the filter were nearest, which is half a texel off, so the point is
//! moved back by that much. At the seams of a cube with four bytes in a texel, that does not work.
//! Such a cube is read as floats instead, which hold its integers exactly. Only the descriptor
//! knows the format, so the code chooses at run time.

use ir_core::{Dim, ImageAccess, ImageArgs, Op as Ir, Value};
use machine_ir::Effects;

use super::emit::Operands;
use super::sample::float;
use super::source::{Inactive, Mask, Source, Word};
use super::{Selector, Words};
use crate::arguments::DescriptorTable;
use crate::isa::{ImageFields, Op, SAMPLER_TRUNCATE, SAMPLER_UNNORMALIZED, TexelFormat};
use crate::machine::{S1, SGPR};

/// A descriptor that may have been changed to give integers as floats.
pub(super) struct AsFloats {
    pub(super) descriptor: Operands,
    pub(super) is_changed: Mask,
}

impl Selector<'_> {
    /// A gather picks its texels as a linear filter would, so the sampler must not truncate for it.
    pub(super) fn gather_sampler(&mut self, slot: Value) -> Operands {
        let mut words = self.descriptor_words(&self.layout.samplers, slot, 4);
        let state = &mut words[SAMPLER_TRUNCATE.dword()];
        let others = !SAMPLER_TRUNCATE.place(1);
        *state = self
            .binary(true, Ir::And, (*state).into(), others.into())
            .word;
        self.descriptor_operands(&words)
    }

    /// Loads a descriptor as separate dwords, so that one can be changed.
    fn descriptor_words(&mut self, table: &DescriptorTable, slot: Value, count: u32) -> Words {
        let offset = self.descriptor_offset(table, slot, self.layout.empty_image);
        let mut results = Operands::new();
        let words = self.push_new_run(&mut results, SGPR, count as usize);
        self.load_argument_into(&results, offset, count, Effects::SEES_LANES);
        words
    }

    fn descriptor_operands(&mut self, words: &[Word]) -> Operands {
        let mut operands = Operands::new();
        self.push_run(&mut operands, SGPR, words);
        operands
    }

    /// Moves `position`, and for a cube gives the descriptor to gather from.
    pub(super) fn prepare_integer_gather(
        &mut self,
        image: ImageAccess,
        args: &ImageArgs,
        position: &mut [Word],
    ) -> Option<AsFloats> {
        let texel_sizes = self.texel_sizes(image, args.image, args.sampler?);
        let as_floats = (image.dim == Dim::Cube).then(|| self.bytes_as_floats(args.image));
        for (coordinate, texel) in position.iter_mut().zip(texel_sizes) {
            let given = Source::from(*coordinate);
            let moved = self.multiply_add(texel, float(-0.5), given);
            *coordinate = match &as_floats {
                Some(as_floats) => self.choose_by_mask(as_floats.is_changed, given, moved).word,
                None => moved.word,
            };
        }
        as_floats
    }

    /// A texel's width and height, in the units of the sampler's coordinates.
    fn texel_sizes(&mut self, image: ImageAccess, slot: Value, sampler: Value) -> [Source; 2] {
        let sizes = self.query(image, slot, Word::ZERO, 0b11);
        let field = SAMPLER_UNNORMALIZED;
        let state = self.descriptor_dwords(&self.layout.samplers, sampler, field.dword() as u32, 1);
        let counts_texels = self.bit_field(true, state.into(), field.shift(), 1, false);
        // Where coordinates count texels, this shifts the size out and leaves 1.
        let shift = self.binary(true, Ir::Shl, counts_texels, 4.into());
        [sizes[0], sizes[1]].map(|size| {
            let size = self.binary(false, Ir::UShr, size.into(), shift);
            let size = self.binary(false, Ir::UMax, size, 1.into());
            let size = self.valu(Op::v_cvt_f32_u32, &[size]);
            self.valu(Op::v_rcp_f32, &[size])
        })
    }

    fn bytes_as_floats(&mut self, slot: Value) -> AsFloats {
        let fields = ImageFields::of(self.isa.generation());
        let (data, number) = (fields.data_format, fields.number_format);
        let mut words = self.descriptor_words(&self.layout.images, slot, 8);
        let formats = Source::from(words[data.dword()]);
        let layout = self.bit_field(true, formats, data.shift(), data.width(), false);
        let four_bytes = TexelFormat::FOUR_BYTES.into();
        let (_, has_bytes) = self.salu_with_scc(Op::s_cmp_eq_u32, S1, &[layout, four_bytes]);
        let step = number.place(TexelFormat::SCALED_BELOW_INTEGER);
        let step = self.salu_reading(Op::s_cselect_b32, &[step.into(), 0.into()], Some(has_bytes));
        words[number.dword()] = self.salu(Op::s_sub_u32, &[formats, step]).word;
        let is_changed = self.valu(Op::v_cmp_ne_u32, &[step, 0.into()]);
        AsFloats {
            descriptor: self.descriptor_operands(&words),
            is_changed: Mask::new(is_changed.word, Inactive::Garbage),
        }
    }

    /// Converts the texels that came as floats. A byte of either sign fits a signed word.
    pub(super) fn restore_integers(&mut self, are_floats: Mask, texels: &mut [Word]) {
        for texel in texels {
            let converted = self.valu(Op::v_cvt_i32_f32, &[(*texel).into()]);
            *texel = self
                .choose_by_mask(are_floats, converted, (*texel).into())
                .word;
        }
    }
}
