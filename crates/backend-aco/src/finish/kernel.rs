//! What a runtime must know to launch a kernel: its properties, and its descriptor.

use serde::{Deserialize, Serialize};

use super::{Argument, Code, StartState};
use crate::isa::{Field, Generation, Isa, Wave, bit, field};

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
}
