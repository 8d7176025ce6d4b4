//! Runs the bundled ray marcher with a time limit, and prints its picture as text.

use std::time::{Duration, Instant};

use backend_cpu::{Dispatch, Options};

const SHADES: &[u8] = b"@%#*+=-:. ";
/// Each workgroup draws 8 by 8 pixels.
const GROUPS: [u32; 3] = [12, 5, 1];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let kernel = backend_cpu::compile(
        include_bytes!("../timed/ray_march.spv"),
        &Options::default(),
    )?;
    let [width, height, _] = GROUPS.map(|groups| 8 * groups as usize);
    let mut picture = vec![0_u8; 4 * width * height];
    let mut dispatch = Dispatch::new(GROUPS).bind(0, 0, &mut picture[..]);
    dispatch.deadline = Some(Instant::now() + Duration::from_secs(1));
    kernel.dispatch(&mut dispatch)?;

    let shade = |&pixel: &[u8; 4]| {
        let light = (f32::from_le_bytes(pixel) - 1.0).powi(8);
        char::from(SHADES[((light * SHADES.len() as f32) as usize).min(SHADES.len() - 1)])
    };
    for row in picture.as_chunks().0.chunks(width).rev() {
        println!("{}", row.iter().map(shade).collect::<String>());
    }
    Ok(())
}
