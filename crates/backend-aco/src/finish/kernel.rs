//! What a runtime must know to launch a kernel: its descriptor and its metadata.

use serde::{Deserialize, Serialize};

use super::Code;
use crate::isa::{Errata, Field, Generation, Isa, Operand, Wave, bit, field};

bitflags::bitflags! {
    /// What the hardware puts in SGPRs before a kernel starts, in this order.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct StartState: u16 {
        /// A buffer descriptor for scratch. Before gfx11.
        const PRIVATE_SEGMENT_BUFFER = 1;
        const KERNARG_POINTER = 1 << 3;
        /// On gfx12, x is in `ttmp9`, and y and z are the low and high halves of `ttmp7`.
        const WORKGROUP_ID_X = 1 << 7;
        const WORKGROUP_ID_Y = 1 << 8;
        const WORKGROUP_ID_Z = 1 << 9;
        /// Among other things, the wave's index in its workgroup.
        const WORKGROUP_INFO = 1 << 10;
        /// The wave has scratch. Before gfx11, an SGPR holds its offset there.
        const SCRATCH = 1 << 11;
    }
}

impl StartState {
    /// What the command processor supplies. These bits are the descriptor's own.
    const USER: Self = Self::from_bits_retain(0x7f);
    const WORKGROUP_IDS: Self = Self::from_bits_retain(0x380);

    fn dwords(self, isa: Isa) -> u32 {
        let each = self.iter().map(|item| match item {
            Self::PRIVATE_SEGMENT_BUFFER => 4,
            _ if Self::USER.contains(item) => 2,
            _ if Self::WORKGROUP_IDS.contains(item) => {
                u32::from(isa.generation() < Generation::Gfx12)
            }
            Self::SCRATCH => u32::from(isa.generation() < Generation::Gfx11),
            _ => 1,
        });
        each.sum()
    }

    fn user_sgprs(self, isa: Isa) -> u32 {
        let needs_padding =
            isa.wave == Wave::W32 && isa.target.errata().contains(Errata::USER_SGPR_INIT_16);
        let least = if needs_padding {
            16 - (self - Self::USER).dwords(isa)
        } else {
            0
        };
        (self & Self::USER).dwords(isa).max(least)
    }

    /// How many SGPRs the hardware fills.
    pub fn sgprs(self, isa: Isa) -> u32 {
        self.user_sgprs(isa) + (self - Self::USER).dwords(isa)
    }

    /// The first register of `item`, which is one of the flags in `self`.
    pub fn sgpr(self, item: Self, isa: Isa) -> Operand {
        let before = self & Self::from_bits_truncate(item.bits() - 1);
        match item {
            _ if Self::USER.contains(item) => Operand::sgpr(before.dwords(isa) as u16),
            Self::WORKGROUP_ID_X if isa.generation() == Generation::Gfx12 => Operand::ttmp(9),
            _ if Self::WORKGROUP_IDS.contains(item) && isa.generation() == Generation::Gfx12 => {
                Operand::ttmp(7)
            }
            _ => Operand::sgpr((self.user_sgprs(isa) + (before - Self::USER).dwords(isa)) as u16),
        }
    }
}

/// How float instructions round, and whether they keep denormals. IEEE mode is always off, so
/// `min` and `max` do not quiet their operands and output modifiers work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatMode {
    pub keep_denormals_32: bool,
    pub keep_denormals_16_64: bool,
    pub round_to_zero_32: bool,
    pub round_to_zero_16_64: bool,
}

impl FloatMode {
    /// The low byte of the `MODE` register.
    pub fn bits(self) -> u32 {
        let pairs = [
            self.round_to_zero_32,
            self.round_to_zero_16_64,
            self.keep_denormals_32,
            self.keep_denormals_16_64,
        ];
        pairs
            .into_iter()
            .rfold(0, |bits, is_set| bits << 2 | (3 * u32::from(is_set)))
    }
}

/// What a kernel argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentKind {
    ByValue,
}

/// A range of the kernel-argument block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Argument {
    #[serde(rename = ".name", skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: ArgumentKind,
}

/// A kernel's properties, apart from those that its [`Code`] has.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: String,
    pub workgroup_size: [u32; 3],
    pub arguments: Vec<Argument>,
    pub kernarg_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub start: StartState,
    /// How many coordinates of the local invocation id are set, from 1 to 3.
    pub local_id_dimensions: u32,
    pub float_mode: FloatMode,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
}

pub(super) const DESCRIPTOR_DWORDS: usize = 16;

const LDS_BYTES: Field = field(0, 32);
const SCRATCH_BYTES: Field = field(32, 32);
const KERNARG_BYTES: Field = field(64, 32);
const ENTRY_OFFSET: Field = field(128, 32);
const RSRC3: u16 = 352;
const RSRC1: u16 = 384;
const RSRC2: u16 = 416;
const PROPERTIES: u16 = 448;
const WGP_MODE: Field = bit(RSRC1 + 29);
const MEMORY_ORDERED: Field = bit(RSRC1 + 30);
const FORWARD_PROGRESS: Field = bit(RSRC1 + 31);
const HAS_SCRATCH: Field = bit(RSRC2);
const USER_SGPRS: Field = field(RSRC2 + 1, 5);
/// The workgroup ids, then the workgroup information.
const SYSTEM_SGPRS: Field = field(RSRC2 + 7, 4);
const LOCAL_IDS: Field = field(RSRC2 + 11, 2);
const USER_DATA: Field = field(PROPERTIES, 7);
const WAVE32: Field = bit(PROPERTIES + 10);

/// The fields that `PGM_RSRC1` has in every stage: registers and float modes.
pub(crate) fn program_fields(isa: Isa, vgprs: u32, sgprs: u32, float_mode: FloatMode) -> u32 {
    const VGPR_BLOCKS: Field = field(0, 6);
    const SGPR_BLOCKS: Field = field(6, 4);
    const FLOAT_MODE: Field = field(12, 8);
    const DX10_CLAMP: Field = bit(21);
    let vgpr_block = if isa.wave == Wave::W32 { 8 } else { 4 };
    VGPR_BLOCKS.place(vgprs.div_ceil(vgpr_block).saturating_sub(1))
        | SGPR_BLOCKS.place(if isa.is_rdna() {
            0
        } else {
            sgprs.div_ceil(8).saturating_sub(1)
        })
        | FLOAT_MODE.place(float_mode.bits())
        | DX10_CLAMP.place((isa.generation() < Generation::Gfx12).into())
}

impl Kernel {
    /// The kernel descriptor, for code that starts `entry_offset` bytes after it.
    pub(super) fn descriptor(&self, code: &Code, entry_offset: u32) -> [u32; DESCRIPTOR_DWORDS] {
        let (isa, statistics) = (code.isa, code.statistics);
        let prefetched_lines = match isa.generation() {
            Generation::Gfx11 => field(RSRC3 + 4, 6),
            Generation::Gfx12 => field(RSRC3 + 4, 8),
            _ => Field::ABSENT,
        };
        let fields = [
            (LDS_BYTES, code.workgroup.lds_bytes),
            (SCRATCH_BYTES, self.scratch_bytes),
            (KERNARG_BYTES, self.kernarg_bytes),
            (ENTRY_OFFSET, entry_offset),
            (
                prefetched_lines,
                statistics
                    .code_bytes
                    .div_ceil(128)
                    .min(prefetched_lines.max()),
            ),
            (
                field(RSRC1, 32),
                program_fields(
                    isa,
                    statistics.used_vgprs,
                    statistics.used_sgprs,
                    self.float_mode,
                ),
            ),
            (WGP_MODE, (isa.is_rdna() && code.workgroup.wgp_mode).into()),
            (MEMORY_ORDERED, isa.is_rdna().into()),
            (FORWARD_PROGRESS, isa.is_rdna().into()),
            (HAS_SCRATCH, self.start.contains(StartState::SCRATCH).into()),
            (USER_SGPRS, self.start.user_sgprs(isa)),
            (
                SYSTEM_SGPRS,
                (self.start.bits() / StartState::WORKGROUP_ID_X.bits()).into(),
            ),
            (LOCAL_IDS, self.local_id_dimensions.saturating_sub(1)),
            (USER_DATA, self.start.bits().into()),
            (WAVE32, (isa.wave == Wave::W32).into()),
        ];
        Field::pack(fields)
    }

    /// The note that describes the code object, in MessagePack.
    pub(super) fn metadata(&self, code: &Code, symbol: &str) -> Vec<u8> {
        let (isa, statistics) = (code.isa, code.statistics);
        let kernel = KernelMetadata {
            name: &self.name,
            symbol,
            arguments: &self.arguments,
            kernarg_bytes: self.kernarg_bytes,
            kernarg_alignment: 16,
            lds_bytes: code.workgroup.lds_bytes,
            scratch_bytes: self.scratch_bytes,
            workgroup_size: self.workgroup_size,
            invocations: self.workgroup_size.iter().product(),
            has_uniform_workgroups: 1,
            sgprs: statistics.used_sgprs,
            vgprs: statistics.used_vgprs,
            spilled_sgprs: self.spilled_sgprs,
            spilled_vgprs: self.spilled_vgprs,
            uses_dynamic_stack: false,
            wgp_mode: isa.is_rdna().then_some(code.workgroup.wgp_mode.into()),
            wave_size: isa.wave.lanes(),
        };
        let xnack = if isa.target.has_xnack() {
            ":xnack-"
        } else {
            ""
        };
        let metadata = Metadata {
            kernels: [kernel],
            target: format!("amdgcn-amd-amdhsa--{}{xnack}", isa.target),
            version: [1, 2],
        };
        let mut bytes = Vec::with_capacity(1024);
        rmp_serde::encode::write_named(&mut bytes, &metadata).expect("plain data serializes");
        bytes
    }
}

#[derive(Serialize)]
struct Metadata<'a> {
    #[serde(rename = "amdhsa.kernels")]
    kernels: [KernelMetadata<'a>; 1],
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.version")]
    version: [u32; 2],
}

#[derive(Serialize)]
struct KernelMetadata<'a> {
    #[serde(rename = ".name")]
    name: &'a str,
    #[serde(rename = ".symbol")]
    symbol: &'a str,
    #[serde(rename = ".args")]
    arguments: &'a [Argument],
    #[serde(rename = ".kernarg_segment_size")]
    kernarg_bytes: u32,
    #[serde(rename = ".kernarg_segment_align")]
    kernarg_alignment: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    workgroup_size: [u32; 3],
    #[serde(rename = ".max_flat_workgroup_size")]
    invocations: u32,
    #[serde(rename = ".uniform_work_group_size")]
    has_uniform_workgroups: u32,
    #[serde(rename = ".sgpr_count")]
    sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    vgprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    spilled_sgprs: u32,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: u32,
    #[serde(rename = ".uses_dynamic_stack")]
    uses_dynamic_stack: bool,
    #[serde(
        rename = ".workgroup_processor_mode",
        skip_serializing_if = "Option::is_none"
    )]
    wgp_mode: Option<u32>,
    #[serde(rename = ".wavefront_size")]
    wave_size: u32,
}
