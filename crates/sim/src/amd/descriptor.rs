//! The kernel descriptor, as "Kernel Descriptor" in LLVM's `AMDGPUUsage.rst` lays it out.

use backend_aco::isa::{Errata, Generation, Isa, Target, Wave};

use super::bits::{bit, field, join, ones};
use super::error::Error;
use super::settings::Settings;

/// What the command processor puts in user SGPRs, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum UserData {
    PrivateSegmentBuffer,
    DispatchPointer,
    QueuePointer,
    KernargPointer,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

impl UserData {
    const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPointer,
        Self::QueuePointer,
        Self::KernargPointer,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    fn dwords(self) -> u32 {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Descriptor {
    pub isa: Isa,
    pub settings: Settings,
    pub lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub kernarg_bytes: u32,
    pub entry_offset: i64,
    pub user_data: Vec<UserData>,
    /// Where the system SGPRs start.
    pub user_sgprs: u32,
    pub has_scratch: bool,
    pub has_workgroup_id: [bool; 3],
    pub has_workgroup_info: bool,
    /// How many of the work-item id's coordinates are set.
    pub id_dimensions: usize,
}

const MAX_USER_SGPRS: u32 = 16;

impl Descriptor {
    pub(super) const BYTES: usize = 64;

    pub(super) fn parse(bytes: &[u8; Self::BYTES], target: Target) -> Result<Self, Error> {
        let words: [u32; 16] =
            std::array::from_fn(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
        let [.., rsrc1, rsrc2, properties, _] = words;
        let reserved = reserved_bits(target.generation());
        if let Some(at) = (0..words.len()).find(|&at| words[at] & reserved[at] != 0) {
            let bits = words[at] & reserved[at];
            return Err(Error::Descriptor(format!(
                "bits {bits:#x} of word {at} must be 0 on {target}"
            )));
        }
        let wave = if bit(properties, 10) {
            Wave::W32
        } else {
            Wave::W64
        };
        let isa = Isa::new(target, wave);
        let descriptor = Self {
            isa,
            settings: Settings::of_kernel(isa, rsrc1),
            lds_bytes: words[0],
            scratch_bytes: words[1],
            kernarg_bytes: words[2],
            entry_offset: join(words[4], words[5]) as i64,
            user_data: ones(field(properties, 0..=6).into())
                .map(|at| UserData::ALL[at])
                .collect(),
            user_sgprs: field(rsrc2, 1..=5),
            has_scratch: bit(rsrc2, 0),
            has_workgroup_id: [7, 8, 9].map(|at| bit(rsrc2, at)),
            has_workgroup_info: bit(rsrc2, 10),
            id_dimensions: field(rsrc2, 11..=12) as usize + 1,
        };
        match descriptor.contradiction() {
            Some(reason) => Err(Error::Descriptor(reason.to_owned())),
            None => Ok(descriptor),
        }
    }

    fn contradiction(&self) -> Option<&'static str> {
        let requested: u32 = self.user_data.iter().map(|data| data.dwords()).sum();
        let system = self
            .has_workgroup_id
            .iter()
            .chain([&self.has_workgroup_info]);
        let initialized = self.user_sgprs + system.filter(|&&has| has).count() as u32;
        let needs_padding = self.isa.wave == Wave::W32
            && self.isa.target.errata().contains(Errata::USER_SGPR_INIT_16);
        Some(
            if !(requested..=MAX_USER_SGPRS).contains(&self.user_sgprs) {
                "the user SGPR count is less than what is enabled, or more than 16"
            } else if needs_padding && initialized < MAX_USER_SGPRS {
                "a wave32 kernel on this chip must pad its user and system SGPRs to 16"
            } else if self.id_dimensions > 3 {
                "the work-item id has more than three coordinates"
            } else if self.lds_bytes > Isa::MAX_LDS_BYTES {
                "it asks for more than 64 KiB of LDS"
            } else if self.settings.vgprs > Isa::MAX_VGPRS {
                "it asks for more than 256 VGPRs"
            } else if self.scratch_bytes > 0 && !self.has_scratch {
                "it has a private segment size, but the private segment is not enabled"
            } else if u64::from(self.scratch_bytes) * u64::from(self.isa.wave.lanes())
                > max_wave_scratch(self.isa.generation())
            {
                "it asks for more scratch than a wave can have"
            } else {
                return None;
            },
        )
    }
}

/// What the `WAVESIZE` field of `COMPUTE_TMPRING_SIZE` can hold, in bytes.
fn max_wave_scratch(generation: Generation) -> u64 {
    match generation {
        Generation::Gfx12 => 256 * ((1 << 18) - 1),
        Generation::Gfx11 => 256 * ((1 << 15) - 1),
        _ => 1024 * ((1 << 13) - 1),
    }
}

/// For each word, the bits that are reserved, left to the command processor, or not simulated
/// (exceptions, dynamic stacks and clamped f16 overflow).
fn reserved_bits(generation: Generation) -> [u32; 16] {
    let (rsrc3, rsrc1, properties) = match generation {
        Generation::Gfx8 | Generation::Gfx9 => (!0, 0xff50_0c00, !0x47f | 0x400),
        Generation::Gfx10 | Generation::Gfx10_3 => (!0xf, 0x1f50_0fc0, !0x47f),
        Generation::Gfx11 => (0x7fff_fc00, 0x1f50_0fc0, !0x45e),
        Generation::Gfx12 => (0x7fff_d00f, 0x1fd0_0fc0, !0x45e),
    };
    let rsrc2 = 0xffff_e040;
    [
        0, 0, 0, !0, 0, 0, !0, !0, !0, !0, !0, rsrc3, rsrc1, rsrc2, properties, !0,
    ]
}
