//! Which SGPRs hold what when a kernel starts.

use crate::isa::{Errata, Generation, Isa, Operand, Wave};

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

    pub(super) fn user_sgprs(self, isa: Isa) -> u32 {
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
