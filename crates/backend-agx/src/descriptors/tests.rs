use ir_core::dispatch::{Encoding, Format, Image, Layout, TexelAddress};

use super::*;

fn surface(image: Image) -> Surface {
    Surface {
        image,
        tiling: Tiling::Twiddled,
        address: 0,
    }
}

#[test]
fn texels_lie_in_morton_order_within_square_tiles() {
    let format = Format::new(Layout::R8, Encoding::Unorm);
    let wide = surface(Image {
        levels: 2,
        ..Image::plane(format, 7, 3)
    });
    let at = |x, y, level| {
        wide.locate(TexelAddress {
            position: [x, y, 0],
            level,
            ..TexelAddress::default()
        })
    };
    assert_eq!(
        [
            at(1, 0, 0),
            at(0, 1, 0),
            at(2, 0, 0),
            at(3, 2, 0),
            at(4, 0, 0)
        ],
        [1, 2, 4, 13, 16].map(Some)
    );
    assert_eq!(
        [at(2, 0, 1), at(7, 0, 0), at(0, 1, 1)],
        [Some(130), None, None]
    );
}

#[test]
fn images_that_the_hardware_lacks_are_refused() {
    let [rgb, red] =
        [Layout::R32G32B32, Layout::R32].map(|layout| Format::new(layout, Encoding::Sfloat));
    let describe = |image| Record::default().set_image(&surface(image), true);
    assert_eq!(
        describe(Image::plane(rgb, 4, 4)),
        Err(BadImage::Format(rgb))
    );
    assert_eq!(
        describe(Image {
            samples: 8,
            ..Image::plane(red, 4, 4)
        }),
        Err(BadImage::Samples(8))
    );
}

#[test]
fn layers_leave_room_for_a_whole_chain_of_levels() {
    let format = Format::new(Layout::R8, Encoding::Unorm);
    let second_layer = |levels| {
        let image = Image {
            levels,
            arrayed: true,
            layers: 2,
            ..Image::plane(format, 256, 256)
        };
        surface(image).locate(TexelAddress {
            layer: 1,
            ..TexelAddress::default()
        })
    };
    // Level 0 fills four pages, level 1 a fifth, and the rest part of a sixth.
    assert_eq!(
        [1, 2, 9].map(second_layer),
        [4, 6, 6].map(|pages| Some(pages << 14))
    );
}

#[test]
fn mip_levels_and_two_srgb_channels_have_bits_of_their_own() {
    let bits = |layout, levels| {
        let image = Image {
            levels,
            ..Image::plane(Format::new(layout, Encoding::Srgb), 4, 4)
        };
        let descriptor = surface(image).texture(true).unwrap();
        [102, 108, 109].map(|bit| descriptor >> bit & 1)
    };
    assert_eq!(bits(Layout::R8G8, 1), [0, 1, 1]);
    assert_eq!(bits(Layout::R8G8B8A8, 2), [1, 1, 0]);
}

#[test]
fn an_address_that_a_descriptor_cannot_hold_is_refused() {
    let image = Image::plane(Format::new(Layout::R8, Encoding::Unorm), 4, 4);
    for address in [4, 1 << 40] {
        let described = Record::default().set_image(
            &Surface {
                address,
                ..surface(image)
            },
            true,
        );
        assert_eq!(described, Err(BadImage::Address(address)));
    }
}
