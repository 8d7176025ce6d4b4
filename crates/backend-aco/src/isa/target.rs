//! Chips, and the generations whose instruction sets they share.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::op::NO;
use super::operand::Operand;
use super::table::Op;

/// A family of chips with one set of encodings, counters and hazards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx10_3,
    Gfx11,
    Gfx12,
}

impl Generation {
    /// AMD's name for the architecture.
    pub const fn name(self) -> &'static str {
        ["GCN 4", "GCN 5", "RDNA 1", "RDNA 2", "RDNA 3", "RDNA 4"][self as usize]
    }
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub enum Wave {
    W32,
    W64,
}

impl Wave {
    #[inline]
    pub const fn lanes(self) -> u32 {
        32 << self as u32
    }

    /// How many SGPRs a lane mask takes.
    #[inline]
    pub const fn mask_dwords(self) -> u8 {
        1 + self as u8
    }
}

impl From<Wave> for u32 {
    fn from(wave: Wave) -> u32 {
        wave.lanes()
    }
}

impl TryFrom<u32> for Wave {
    type Error = String;

    fn try_from(lanes: u32) -> Result<Self, String> {
        match lanes {
            32 => Ok(Self::W32),
            64 => Ok(Self::W64),
            _ => Err(format!("a wave has 32 or 64 lanes, not {lanes}")),
        }
    }
}

bitflags::bitflags! {
    /// Faults of single chips. Hazards that a whole generation has are not listed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Errata: u8 {
        /// A wave32 kernel must pad its user and system SGPRs to 16.
        const USER_SGPR_INIT_16 = 1;
        /// The result of `v_mad_u64_u32` and `v_mad_i64_i32` must not overlap an operand.
        const MAD_64_FORWARDING = 1 << 1;
        /// A transcendental's result needs a wait before a vector instruction uses it.
        const TRANSCENDENTAL_USE = 1 << 2;
        /// Exports need a raised priority.
        const EXPORT_PRIORITY = 1 << 3;
        /// A plain sample may go the way of a load, and overtake other samples.
        const POINT_SAMPLE_SHORTCUT = 1 << 4;
    }
}

struct Chip {
    name: &'static str,
    generation: Generation,
    /// Its column of the opcode table.
    column: u8,
    elf_machine: u8,
    /// VGPRs in a SIMD, counted in the default wave size.
    vgprs: u16,
    errata: Errata,
    products: &'static str,
}

macro_rules! chips {
    ($($variant:ident $name:literal $generation:ident $column:literal $elf:literal $vgprs:literal
       [$($erratum:ident)*] $products:literal;)*) => {
        /// A chip.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Target { $(#[doc = $products] $variant,)* }

        impl Target {
            pub const ALL: &[Target] = &[$(Target::$variant),*];
        }

        const CHIPS: &[Chip] = &[$(Chip {
            name: $name,
            generation: Generation::$generation,
            column: $column,
            elf_machine: $elf,
            vgprs: $vgprs,
            errata: Errata::empty()$(.union(Errata::$erratum))*,
            products: $products,
        }),*];
    };
}

chips! {
    Gfx803  "gfx803"  Gfx8    0 0x2a  256 [] "Radeon RX 460 to 590, R9 Fury";
    Gfx900  "gfx900"  Gfx9    1 0x2c  256 [] "Radeon RX Vega 56 and 64, Instinct MI25";
    Gfx906  "gfx906"  Gfx9    2 0x2f  256 [] "Radeon VII, Instinct MI50 and MI60";
    Gfx1010 "gfx1010" Gfx10   3 0x33 1024 [] "Radeon RX 5600 and 5700";
    Gfx1030 "gfx1030" Gfx10_3 4 0x36 1024 [] "Radeon RX 6800 and 6900";
    Gfx1031 "gfx1031" Gfx10_3 4 0x37 1024 [] "Radeon RX 6700";
    Gfx1032 "gfx1032" Gfx10_3 4 0x38 1024 [] "Radeon RX 6600";
    Gfx1033 "gfx1033" Gfx10_3 4 0x39 1024 [] "Steam Deck";
    Gfx1034 "gfx1034" Gfx10_3 4 0x3e 1024 [] "Radeon RX 6400 and 6500";
    Gfx1035 "gfx1035" Gfx10_3 4 0x3d 1024 [] "Radeon 660M and 680M";
    Gfx1036 "gfx1036" Gfx10_3 4 0x45 1024 [] "Ryzen 7000 desktop graphics";
    Gfx1100 "gfx1100" Gfx11   5 0x41 1536 [MAD_64_FORWARDING TRANSCENDENTAL_USE USER_SGPR_INIT_16] "Radeon RX 7900";
    Gfx1101 "gfx1101" Gfx11   5 0x46 1536 [MAD_64_FORWARDING TRANSCENDENTAL_USE] "Radeon RX 7700 and 7800";
    Gfx1102 "gfx1102" Gfx11   5 0x47 1024 [MAD_64_FORWARDING TRANSCENDENTAL_USE USER_SGPR_INIT_16] "Radeon RX 7600";
    Gfx1103 "gfx1103" Gfx11   5 0x44 1024 [MAD_64_FORWARDING TRANSCENDENTAL_USE] "Radeon 740M to 780M";
    Gfx1150 "gfx1150" Gfx11   6 0x43 1024 [EXPORT_PRIORITY POINT_SAMPLE_SHORTCUT] "Radeon 880M and 890M";
    Gfx1151 "gfx1151" Gfx11   6 0x4a 1536 [EXPORT_PRIORITY POINT_SAMPLE_SHORTCUT] "Radeon 8050S and 8060S";
    Gfx1200 "gfx1200" Gfx12   7 0x48 1536 [] "Radeon RX 9060";
    Gfx1201 "gfx1201" Gfx12   7 0x4e 1536 [] "Radeon RX 9070";
}

impl Target {
    #[inline]
    const fn chip(self) -> &'static Chip {
        &CHIPS[self as usize]
    }

    /// Its name in LLVM, such as `gfx1100`.
    pub const fn name(self) -> &'static str {
        self.chip().name
    }

    /// Products that it is in.
    pub const fn products(self) -> &'static str {
        self.chip().products
    }

    #[inline]
    pub const fn generation(self) -> Generation {
        self.chip().generation
    }

    #[inline]
    pub const fn errata(self) -> Errata {
        self.chip().errata
    }

    pub const fn default_wave(self) -> Wave {
        if self.supports(Wave::W32) {
            Wave::W32
        } else {
            Wave::W64
        }
    }

    pub const fn supports(self, wave: Wave) -> bool {
        matches!(wave, Wave::W64) || self.generation() as u8 >= Generation::Gfx10 as u8
    }

    #[inline]
    pub fn has(self, op: Op) -> bool {
        self.number(op) != NO
    }

    #[inline]
    pub(super) fn number(self, op: Op) -> u16 {
        op.info().numbers[usize::from(self.chip().column)]
    }

    /// Whether the chip can replay memory accesses after a page fault. Our code needs that off.
    pub(crate) const fn has_xnack(self) -> bool {
        matches!(self.generation(), Generation::Gfx9 | Generation::Gfx10)
    }

    /// The ELF header's flags: the chip, XNACK off, and SRAM ECC either way.
    pub(crate) const fn elf_flags(self) -> u32 {
        let xnack_off = if self.has_xnack() { 0x200 } else { 0 };
        let any_ecc = if matches!(self, Self::Gfx906) {
            0x400
        } else {
            0
        };
        self.chip().elf_machine as u32 | xnack_off | any_ecc
    }

    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        Self::ALL
            .iter()
            .copied()
            .find(|target| target.chip().elf_machine == flags as u8)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no [`Target`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a supported AMD chip")]
pub struct UnknownTarget(pub String);

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        let found = Self::ALL
            .iter()
            .find(|target| target.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}

/// A chip running waves of one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Isa {
    pub target: Target,
    pub wave: Wave,
}

impl Isa {
    /// The most VGPRs that a wave can name.
    pub const MAX_VGPRS: u32 = 256;
    /// The most shared memory that a workgroup can have, in bytes.
    pub const MAX_LDS_BYTES: u32 = 64 << 10;

    pub const fn new(target: Target, wave: Wave) -> Self {
        Self { target, wave }
    }

    #[inline]
    pub const fn generation(self) -> Generation {
        self.target.generation()
    }

    #[inline]
    pub fn has(self, op: Op) -> bool {
        self.target.has(op)
    }

    /// Whether it is gfx10 or later.
    #[inline]
    pub fn is_rdna(self) -> bool {
        self.generation() >= Generation::Gfx10
    }

    /// Whether an opcode may meet [`Errata::POINT_SAMPLE_SHORTCUT`].
    pub fn may_skip_sampler(self, op: Op) -> bool {
        matches!(
            op,
            Op::image_sample | Op::image_sample_l | Op::image_sample_lz
        ) && self.target.errata().contains(Errata::POINT_SAMPLE_SHORTCUT)
    }

    /// Of a 32-bit and a 64-bit opcode, the one that works on lane masks.
    #[inline]
    pub fn for_mask(self, wave32: Op, wave64: Op) -> Op {
        if self.wave == Wave::W32 {
            wave32
        } else {
            wave64
        }
    }

    /// The most SGPRs that a wave can name, apart from VCC.
    pub fn max_sgprs(self) -> u32 {
        u32::from(
            if self.is_rdna() {
                Operand::VCC
            } else {
                Operand::FLAT_SCRATCH
            }
            .code(),
        )
    }

    /// The SGPRs that a wave is given besides those it names: VCC, and room for `flat_scratch`.
    pub(crate) fn extra_sgprs(self, uses_flat_scratch: bool) -> u32 {
        if uses_flat_scratch && !self.is_rdna() {
            6
        } else {
            2
        }
    }

    /// The most waves that a SIMD holds.
    pub fn max_waves(self) -> u32 {
        match self.generation() {
            // Polaris has two wave slots fewer than the rest of GCN.
            Generation::Gfx8 => 8,
            Generation::Gfx9 => 10,
            Generation::Gfx10 => 20,
            _ => 16,
        }
    }

    fn vgprs_in_simd(self) -> u32 {
        u32::from(self.target.chip().vgprs) * self.target.default_wave().lanes() / self.wave.lanes()
    }

    /// VGPRs are handed out in multiples of this.
    pub(crate) fn vgpr_granule(self) -> u32 {
        self.vgprs_in_simd()
            / if self.generation() == Generation::Gfx10 {
                128
            } else {
                64
            }
    }

    /// How many VGPRs a wave that names `used` of them is given.
    pub fn allocated_vgprs(self, used: u32) -> u32 {
        used.max(1).next_multiple_of(self.vgpr_granule())
    }

    /// How many SGPRs a wave that needs `used` of them, with the extra ones, is given.
    pub fn allocated_sgprs(self, used: u32) -> u32 {
        if self.is_rdna() {
            128
        } else {
            used.max(1).next_multiple_of(16)
        }
    }

    /// The most VGPRs that each of `waves` waves on one SIMD can name.
    pub(crate) fn vgprs_for_waves(self, waves: u32) -> u32 {
        (self.vgprs_in_simd() / waves / self.vgpr_granule() * self.vgpr_granule())
            .min(Self::MAX_VGPRS)
    }

    /// The most SGPRs that each of `waves` waves on one SIMD can name, apart from VCC.
    pub(crate) fn sgprs_for_waves(self, waves: u32, uses_flat_scratch: bool) -> u32 {
        let share = if self.is_rdna() {
            128
        } else {
            SGPRS_IN_GCN_SIMD / waves / 16 * 16
        };
        (share - self.extra_sgprs(uses_flat_scratch)).min(self.max_sgprs())
    }

    /// How many waves the registers let a SIMD hold. `sgprs` includes the extra ones.
    pub fn waves_for_registers(self, vgprs: u32, sgprs: u32) -> u32 {
        let by_sgprs = if self.is_rdna() {
            u32::MAX
        } else {
            SGPRS_IN_GCN_SIMD / self.allocated_sgprs(sgprs)
        };
        (self.vgprs_in_simd() / self.allocated_vgprs(vgprs))
            .min(by_sgprs)
            .min(self.max_waves())
    }

    /// The SIMDs that share a workgroup's waves.
    fn simds(self, workgroup: Workgroup) -> u32 {
        if self.is_rdna() && !workgroup.wgp_mode {
            2
        } else {
            4
        }
    }

    /// How many waves a SIMD must hold for one workgroup to fit.
    pub(crate) fn min_waves(self, workgroup: Workgroup) -> u32 {
        workgroup
            .invocations
            .div_ceil(self.wave.lanes())
            .div_ceil(self.simds(workgroup))
            .max(1)
    }

    /// How many waves a SIMD holds, when the registers allow `waves` and workgroups come whole.
    pub fn occupancy(self, waves: u32, workgroup: Workgroup) -> u32 {
        let simds = self.simds(workgroup);
        let units = if self.is_rdna() { simds / 2 } else { 1 };
        let waves_each = workgroup.invocations.div_ceil(self.wave.lanes()).max(1);
        let mut groups = waves * simds / waves_each;
        let granule = if self.generation() >= Generation::Gfx10_3 {
            1024
        } else {
            512
        };
        let by_lds = (units * Self::MAX_LDS_BYTES)
            .checked_div(workgroup.lds_bytes.next_multiple_of(granule));
        groups = groups.min(by_lds.unwrap_or(u32::MAX));
        if waves_each > 1 {
            groups = groups.min(units * BARRIERS_IN_COMPUTE_UNIT);
        }
        (groups * waves_each).div_ceil(simds)
    }
}

const SGPRS_IN_GCN_SIMD: u32 = 800;
const BARRIERS_IN_COMPUTE_UNIT: u32 = 16;

/// What a workgroup asks of the compute unit that runs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Workgroup {
    pub invocations: u32,
    pub lds_bytes: u32,
    /// Its waves may spread over both compute units of an RDNA workgroup processor.
    pub wgp_mode: bool,
}
