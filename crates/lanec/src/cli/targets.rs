//! `lanec targets`

use std::io::{self, Write};

use super::Stop;
use crate::target::Target;

pub(super) fn list() -> Result<bool, Stop> {
    let mut out = io::stdout().lock();
    writeln!(out, "target   family  lanes    products")?;
    for target in Target::all() {
        let (family, products) = match target {
            Target::Amd(chip) => (chip.generation().name(), chip.products()),
            Target::Agx => ("AGX", "Apple M1"),
            Target::Cpu => ("x86-64", "Any CPU with AVX2, FMA and F16C"),
            Target::Interp => ("IR", "The reference interpreter, on any host"),
        };
        let lanes = match target.subgroup_sizes() {
            [only] => only.to_string(),
            [first, second] => format!("{first}, {second}"),
            _ => "4 to 64".to_owned(),
        };
        writeln!(out, "{target:8} {family:7} {lanes:8} {products}")?;
    }
    Ok(true)
}
