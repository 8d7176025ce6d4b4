//! What `PGM_RSRC1` sets for every wave of a shader: register counts and modes.

use backend_aco::isa::{Generation, Isa, Wave};
use rustc_apfloat::Round;

use super::bits::{bit, field};

#[derive(Clone, Copy, Debug)]
pub(super) struct Settings {
    pub vgprs: u32,
    /// With VCC and `flat_scratch`, which gfx8 and gfx9 keep at the top of the allocation.
    pub sgprs: u32,
    pub float_mode: FloatMode,
    /// Clamping turns NaN into zero.
    pub clamps_nan: bool,
    /// Minimum and maximum pass signalling NaNs on, and output modifiers do nothing.
    pub ieee: bool,
    /// A workgroup's waves may be on two compute units, each with its own L0 cache.
    pub wgp_mode: bool,
    /// Samples and loads leave their counter in the order in which they issued.
    pub orders_samples: bool,
    /// XNACK may be on. The file's header says so, not a register.
    pub may_replay: bool,
    /// The code must also avoid the hazards that Mesa knows of and LLVM does not.
    pub has_mesa_hazards: bool,
}

impl Settings {
    /// Graphics stages have the same fields, but for `MEM_ORDERED` and the WGP mode. They have no
    /// workgroups to share memory in.
    pub(super) fn of_graphics(isa: Isa, rsrc1: u32, is_vs_stage: bool) -> Self {
        Self {
            wgp_mode: false,
            has_mesa_hazards: true,
            orders_samples: !isa.is_rdna() || bit(rsrc1, if is_vs_stage { 27 } else { 25 }),
            ..Self::of_kernel(isa, rsrc1)
        }
    }

    pub(super) fn of_kernel(isa: Isa, rsrc1: u32) -> Self {
        let is_gfx12 = isa.generation() == Generation::Gfx12;
        let vgpr_block = if isa.wave == Wave::W32 { 8 } else { 4 };
        let sgprs = ((field(rsrc1, 6..=9) + 1) * 8).next_multiple_of(16);
        Self {
            vgprs: (field(rsrc1, 0..=5) + 1) * vgpr_block,
            sgprs: if isa.is_rdna() { 128 } else { sgprs },
            float_mode: FloatMode(field(rsrc1, 12..=19) as u8),
            clamps_nan: is_gfx12 || bit(rsrc1, 21),
            ieee: !is_gfx12 && bit(rsrc1, 23),
            wgp_mode: bit(rsrc1, 29),
            orders_samples: !isa.is_rdna() || bit(rsrc1, 30),
            may_replay: false,
            has_mesa_hazards: false,
        }
    }
}

/// The low byte of the MODE register: rounding in its low half and denormals in its high half.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct FloatMode(pub u8);

impl FloatMode {
    /// f32 has one setting, and f16 and f64 share the other.
    fn setting(self, first_bit: u32, width: u32) -> u8 {
        self.0 >> first_bit >> if width == 32 { 0 } else { 2 } & 3
    }

    pub(super) fn rounding(self, width: u32) -> Round {
        match self.setting(0, width) {
            0 => Round::NearestTiesToEven,
            1 => Round::TowardPositive,
            2 => Round::TowardNegative,
            _ => Round::TowardZero,
        }
    }

    pub(super) fn flushes_operands(self, width: u32) -> bool {
        self.setting(4, width) & 1 == 0
    }

    pub(super) fn flushes_results(self, width: u32) -> bool {
        self.setting(4, width) & 2 == 0
    }
}
