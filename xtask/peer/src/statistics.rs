//! Translates a driver's statistics.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::driver::Target;

/// The statistics under the names and in the units of `lanec --json`, and as the driver gives them.
pub(crate) fn figures(target: Target, wave_size: u64, raw: &Map<String, Value>) -> Result<Value> {
    let get = |name: &str| {
        raw.get(name)
            .and_then(Value::as_u64)
            .with_context(|| format!("no statistic {name}"))
    };
    if target == Target::G13g {
        return Ok(json!({
            "instructions": get("Instructions")?,
            "code_bytes": null, // This and `preamble_bytes` come from the listing.
            "preamble_instructions": get("Preamble instructions")?,
            "preamble_bytes": null,
            "gprs": get("GPRs")?,
            "spills": get("Spills")?,
            "scratch_bytes": get("Scratch")?,
            "waves": get("Threads")? / wave_size,
            "wave_size": wave_size,
            "raw": raw,
        }));
    }
    // From gfx10 on, RADV counts a 64-lane wave as two.
    let counted_as = if matches!(target, Target::Gfx803 | Target::Gfx900) {
        1
    } else {
        wave_size / 32
    };
    Ok(json!({
        "instructions": get("Instructions")?,
        "code_bytes": get("Code size")?,
        "vgprs": get("VGPRs")?,
        "sgprs": get("SGPRs")?,
        "spills": get("Spilled VGPRs")? + get("Spilled SGPRs")?,
        "scratch_bytes": get("Scratch size")? / wave_size,
        "lds_bytes": get("LDS size")?,
        "waves": get("Subgroups per SIMD")? / counted_as,
        "wave_size": wave_size,
        "raw": raw,
    }))
}
