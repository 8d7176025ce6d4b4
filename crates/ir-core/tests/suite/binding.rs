//! What a dispatch may bind to a shader's descriptors.

use ir_core::dispatch::*;
use ir_core::*;

const FLOAT_ARRAY: ImageView = ImageView {
    dim: Dim::D2,
    arrayed: true,
    multisampled: false,
    integer: false,
};

/// What a shader that declares [`FLOAT_ARRAY`] sees of a plain image after a change, or the error.
fn seen(change: impl FnOnce(&mut Image)) -> Result<ImageView, String> {
    let mut image = Image::plane("r32_sfloat".parse().unwrap(), 2, 2);
    change(&mut image);
    let mut interface =
        Interface::compute("main", [1; 3]).with_binding(BindingKind::SampledImage, false);
    interface.bindings[0].view = Some(FLOAT_ARRAY);
    let texels = vec![0; image.bytes()];
    let mut dispatch = Dispatch::new([1; 3]).bind(0, 0, texels.as_slice());
    let (descriptor, memory) = dispatch.bindings.remove(0);
    dispatch
        .images
        .push((descriptor, BoundImage { image, memory }));
    let slots = dispatch
        .image_slots(&interface)
        .map_err(|error| error.to_string())?;
    Ok(slots[0].image.as_ref().unwrap().image.view())
}

#[test]
fn an_image_takes_the_view_that_the_shader_declares() {
    assert_eq!(seen(|_| {}), Ok(FLOAT_ARRAY));
    assert_eq!(
        seen(|image| (image.dim, image.layers) = (Dim::Cube, 6)),
        Ok(FLOAT_ARRAY)
    );
}

#[test]
fn an_image_that_does_not_fit_the_view_is_refused() {
    let refusal = |bound| {
        Err(format!(
            "the shader takes set 0, binding 0 as a 2d image array of floats, but {bound} is bound there"
        ))
    };
    assert_eq!(
        seen(|image| (image.dim, image.extent[2]) = (Dim::D3, 2)),
        refusal("a 3d image of floats")
    );
    assert_eq!(
        seen(|image| image.format.encoding = Encoding::Uint),
        refusal("a 2d image of integers")
    );
    assert_eq!(
        seen(|image| image.samples = 4),
        refusal("a multisampled 2d image of floats")
    );
}
