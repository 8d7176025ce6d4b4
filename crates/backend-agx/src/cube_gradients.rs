//! Turns gradients on a cube, which the hardware mishandles, into a level of detail.

use ir_core::{
    Builder, Dim, Function, ImageAccess, ImageArgs, ImageFlags, Imm, Inst, Op, TooLarge, Type,
    Value, build,
};

fn cube_with_gradients(inst: &Inst) -> Option<ImageAccess> {
    match inst.imm {
        Imm::Image(image)
            if image.dim == Dim::Cube && image.flags.contains(ImageFlags::GRADIENTS) =>
        {
            Some(image)
        }
        _ => None,
    }
}

pub(crate) fn are_present(function: &Function) -> bool {
    function
        .values()
        .iter()
        .any(|&value| cube_with_gradients(&function[value]).is_some())
}

pub(crate) fn lower(function: &mut Function) -> Result<(), TooLarge> {
    ir_core::replace_instructions(function, |b, inst, args| {
        let image = cube_with_gradients(inst)?;
        let mut args = ImageArgs::from_list(image, args)?;
        args.lod = Some(cube_level(b, image, &args));
        args.gradients.clear();
        Some(b.image(inst.op, inst.ty, image, args))
    })
}

/// The level of detail that gradients of a direction give on the face that it points at.
fn cube_level(b: &mut Builder, image: ImageAccess, args: &ImageArgs) -> Value {
    let [x, y, z] = [0, 1, 2].map(|axis| b.fabs(args.coordinates[axis]));
    let z_is_major = build!(b, (fle (fmax x y) z));
    let y_is_major = b.fle(x, y);
    // Puts the major axis last. Signs and the order of the other two do not change a length.
    let mut to_face = |vector: &[Value]| {
        let (minor, major) = (
            b.select(y_is_major, vector[0], vector[1]),
            b.select(y_is_major, vector[1], vector[0]),
        );
        [
            minor,
            b.select(z_is_major, major, vector[2]),
            b.select(z_is_major, vector[2], major),
        ]
    };
    let [point, along_x, along_y] = [
        &args.coordinates[..3],
        &args.gradients[..3],
        &args.gradients[3..],
    ]
    .map(&mut to_face);
    let inverse = b.frcp(point[2]);
    let [along_x, along_y] = [along_x, along_y].map(|gradient| {
        let [s, t] = [0, 1].map(|axis| build!(b, (fsub {gradient[axis]} (fmul (fmul {point[axis]} inverse) {gradient[2]}))));
        build!(b, (fadd (fmul s s) (fmul t t)))
    });
    let size_type = Type::I32.tuple(2 + usize::from(image.flags.contains(ImageFlags::ARRAYED)));
    let size = b.image(
        Op::ImageSize,
        size_type,
        image,
        ImageArgs {
            image: args.image,
            ..ImageArgs::default()
        },
    );
    let scale = build!(b, (fmul (fmul (u_to_f (extract size 0) {Type::I32}) 0.5) inverse));
    build!(b, (fmul (flog2 (fmul (fmax along_x along_y) (fmul scale scale))) 0.5))
}
