//! Turns a direction and its gradients into a place on a cube's face.

use ir_core::{ImageArgs, Value};

use super::Selector;
use super::image::Addresses;
use super::sample::float;
use super::source::{Inactive, Mask, Source};
use crate::isa::{Generation, ImageFields, Op};

/// A direction, as the cube instructions take it apart.
struct Projection {
    /// The two minor coordinates.
    along: [Source; 2],
    twice_major: Source,
    /// `1 / |twice_major|`
    scale: Source,
    /// From 0 to 5: the positive and the negative face of x, of y and of z.
    face: Source,
}

impl Selector<'_> {
    /// The hardware takes a point from 1 to 2 on a face, and eight times the layer plus the face.
    pub(super) fn on_cube_face(
        &mut self,
        args: &ImageArgs,
        layer: Option<Source>,
    ) -> (Addresses, Addresses) {
        let projection = self.project(&args.coordinates);
        let slice = layer.map_or(projection.face, |layer| {
            let last = self.last_cube(args.image);
            let layer = self.valu(Op::v_med3_f32, &[layer, 0.into(), last]);
            self.multiply_add(layer, float(8.0), projection.face)
        });
        let [s, t] =
            (projection.along).map(|along| self.multiply_add(along, projection.scale, float(1.5)));
        let position = Addresses::from_slice(&[s.word, t.word, slice.word]);
        match args.gradients.is_empty() {
            true => (position, Addresses::new()),
            false => (position, self.face_gradients(&projection, &args.gradients)),
        }
    }

    /// What a layer is clamped to before the face is added, so that the face survives. gfx8 would
    /// clamp the sum. Later chips clamp only the layer, but a huge one would round the face away.
    fn last_cube(&mut self, slot: Value) -> Source {
        let generation = self.isa.generation();
        let field = ImageFields::of(generation).depth;
        if generation > Generation::Gfx8 {
            return float(field.max() as f32);
        }
        let dword = self.descriptor_dwords(&self.layout.images, slot, field.dword() as u32, 1);
        let last = self.bit_field(true, dword.into(), field.shift(), field.width(), false);
        self.valu(Op::v_cvt_f32_u32, &[last])
    }

    fn project(&mut self, direction: &[Value]) -> Projection {
        let direction = [0, 1, 2].map(|axis| self.float(direction[axis]));
        let [s, t, twice_major, face] = [
            Op::v_cubesc_f32,
            Op::v_cubetc_f32,
            Op::v_cubema_f32,
            Op::v_cubeid_f32,
        ]
        .map(|op| self.valu(op, &direction));
        let magnitude = Source {
            abs: true,
            ..twice_major
        };
        Projection {
            along: [s, t],
            twice_major,
            scale: self.valu(Op::v_rcp_f32, &[magnitude]),
            face,
        }
    }

    /// The point is `along / |twice_major|`, so the quotient rule gives its gradients.
    fn face_gradients(&mut self, projection: &Projection, of_direction: &[Value]) -> Addresses {
        let &Projection {
            along,
            twice_major,
            scale,
            face,
        } = projection;
        let signed_scale = self.valu(Op::v_rcp_f32, &[twice_major]);
        let [is_y_or_z, is_z] = [2.0, 4.0].map(|first_face| {
            let holds = self.valu(Op::v_cmp_le_f32, &[float(first_face), face]);
            Mask::new(holds.word, Inactive::Garbage)
        });
        let ratios = along.map(|along| self.valu(Op::v_mul_f32, &[along, scale]));
        let mut gradients = Addresses::new();
        for gradient in of_direction.as_chunks::<3>().0 {
            let gradient = gradient.map(|axis| self.float(axis));
            let mut scaled = |source: Source, by| self.valu(Op::v_mul_f32, &[source, by]);
            let [x, y, z] = gradient.map(|axis| scaled(axis, signed_scale));
            let across = scaled(gradient[0], scale);
            let down = scaled(gradient[1].negated(), scale);
            let back = scaled(gradient[2].negated(), signed_scale);
            let [along_s, along_t, outward] =
                [[back, across, x], [down, z, down], [x, y, z]].map(|[on_x, on_y, on_z]| {
                    let on_others = self.choose_by_mask(is_z, on_z, on_y);
                    self.choose_by_mask(is_y_or_z, on_others, on_x)
                });
            let shrinking = self.valu(Op::v_mul_f32, &[float(-2.0), outward]);
            for (ratio, along) in ratios.into_iter().zip([along_s, along_t]) {
                gradients.push(self.multiply_add(ratio, shrinking, along).word);
            }
        }
        gradients
    }
}
