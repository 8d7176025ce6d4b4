//! Counts the instructions and registers of finished code.

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::isa::{Format, Inst, Isa, Op, Operand, Span};

/// The size and cost of finished code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// With waits, delays and no-ops. A dual-issue pair counts once.
    pub instructions: u32,
    /// Without padding.
    pub code_bytes: u32,
    /// As allocated, so rounded up.
    pub vgprs: u32,
    pub sgprs: u32,
    /// One more than the highest register that the code names; for SGPRs, with the extra ones.
    pub used_vgprs: u32,
    pub used_sgprs: u32,
    /// How many waves a SIMD holds.
    pub waves: u32,
}

impl Statistics {
    pub(super) fn of(isa: Isa, code: &[Inst], dwords: usize, settings: &Settings) -> Self {
        // One more than the greatest code of each file. No other register lies above the VGPRs.
        let (mut sgpr_end, mut vgpr_end) = (settings.min_sgprs as usize, 0);
        let (mut instructions, mut uses_flat_scratch) = (0, false);
        let sgpr_limit = Operand::sgpr(isa.max_sgprs() as u16);
        for inst in code {
            instructions += u32::from(inst.op != Op::label);
            uses_flat_scratch |= matches!(inst.op.format(), Format::Flat | Format::Scratch);
            let mut name = |span: Span| {
                let end = span.codes().end;
                vgpr_end = vgpr_end.max(end);
                sgpr_end = sgpr_end.max(if span.first < sgpr_limit { end } else { 0 });
            };
            inst.for_each_read(isa, &mut name);
            inst.for_each_write(isa, &mut name);
        }
        let used_sgprs = sgpr_end as u32 + isa.extra_sgprs(uses_flat_scratch);
        let named_vgprs = vgpr_end.saturating_sub(Operand::vgpr(0).code().into()) as u32;
        let used_vgprs = named_vgprs.max(settings.min_vgprs).max(1);
        let waves = isa.waves_for_registers(used_vgprs, used_sgprs);
        Self {
            instructions,
            code_bytes: 4 * dwords as u32,
            vgprs: isa.allocated_vgprs(used_vgprs),
            sgprs: isa.allocated_sgprs(used_sgprs),
            used_vgprs,
            used_sgprs,
            waves: isa.occupancy(waves, settings.workgroup),
        }
    }
}
