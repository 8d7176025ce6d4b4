//! The architectural state of one wave.

use backend_aco::isa::{Isa, Operand, Wave as WaveSize};

use super::bits::{join, low_bits, split};
use super::coherence::Knowledge;
use super::counters::Counters;
use super::error::{Error, Fault};
use super::graphics::Exported;
use super::registers::Registers;
use super::settings::{FloatMode, Settings};
use crate::device::garbage;

/// One VGPR. A wave32 uses the first half.
pub(super) type Vgpr = [u32; 64];

/// Where flat addresses reach LDS and scratch: each owns the 4 GiB with this high word.
pub const SHARED_APERTURE: u32 = 0x0001_0000;
pub const PRIVATE_APERTURE: u32 = 0x0002_0000;

#[derive(Clone)]
pub(super) struct Wave {
    pub isa: Isa,
    /// Unique in a run, and never 0.
    pub id: u32,
    /// The offset of the instruction being executed.
    pub pc: u32,
    /// Indexed by operand code, so with VCC, the trap temporaries, M0 and EXEC.
    sgprs: [u32; 128],
    pub scc: bool,
    vgprs: Vec<Vgpr>,
    pub float_mode: FloatMode,
    /// From gfx10; before, it is a pair of SGPRs.
    pub flat_scratch: u64,
    /// The scratch memory that this wave was given.
    pub scratch: std::ops::Range<u64>,
    pub counters: Counters,
    pub knowledge: Knowledge,
    pub exports: Vec<Exported>,
    /// The number of its last store to the attribute ring, or 0.
    pub last_ring_store: u32,
}

impl Wave {
    /// A wave with garbage in every register.
    pub(super) fn new(isa: Isa, settings: &Settings) -> Self {
        let vgpr = |index: u32| std::array::from_fn(|lane| garbage(128 + index * 64 + lane as u32));
        let mut sgprs = std::array::from_fn(|index| garbage(index as u32));
        if isa.wave == WaveSize::W32 {
            sgprs[usize::from(Operand::EXEC_HI.code())] = 0;
        }
        Self {
            isa,
            id: 0,
            pc: 0,
            sgprs,
            scc: true,
            vgprs: (0..settings.vgprs).map(vgpr).collect(),
            float_mode: settings.float_mode,
            flat_scratch: join(garbage(0), garbage(1)),
            scratch: 0..0,
            counters: Counters::new(isa),
            knowledge: Knowledge::default(),
            exports: Vec::new(),
            last_ring_store: 0,
        }
    }

    pub(super) fn lanes(&self) -> usize {
        self.isa.wave.lanes() as usize
    }

    /// Sets one lane of a VGPR that the hardware fills when the wave starts.
    pub(super) fn set_input(&mut self, vgpr: usize, lane: usize, value: u32) -> Result<(), Error> {
        let Some(lanes) = self.vgprs.get_mut(vgpr) else {
            return Err(Error::Launch(format!(
                "the wave starts with a value in v{vgpr}, which it does not have"
            )));
        };
        lanes[lane] = value;
        Ok(())
    }

    /// Checks VGPRs that an instruction turns out to read only when it runs.
    pub(super) fn check_late_operands(&self, vgprs: &Registers) -> Result<(), Fault> {
        Fault::check_registers("VGPR", vgprs.vgprs_needed(), self.vgprs.len() as u32)?;
        self.counters
            .find_conflict([vgprs, &Registers::default()], None, Some(self.exec()))
    }

    /// A scalar register or status bit. An absent operand reads as zero.
    #[inline]
    pub(super) fn scalar(&self, operand: Operand) -> u32 {
        match operand {
            _ if operand.is_scalar_register() => self.sgprs[usize::from(operand.code())],
            Operand::SCC => self.scc.into(),
            Operand::VCCZ => (self.mask(Operand::VCC) == 0).into(),
            Operand::EXECZ => (self.exec() == 0).into(),
            _ => operand
                .inline_value(backend_aco::isa::Type::B32)
                .unwrap_or(0) as u32,
        }
    }

    #[inline]
    pub(super) fn scalar64(&self, operand: Operand) -> u64 {
        match operand {
            _ if operand.is_scalar_register() => {
                join(self.scalar(operand), self.scalar(operand.offset(1)))
            }
            Operand::SHARED_BASE => join(0, SHARED_APERTURE),
            Operand::PRIVATE_BASE => join(0, PRIVATE_APERTURE),
            _ => self.scalar(operand).into(),
        }
    }

    /// A run of scalar registers, such as a descriptor.
    pub(super) fn scalars<const N: usize>(&self, first: Operand) -> [u32; N] {
        std::array::from_fn(|at| self.scalar(first.offset(at as u16)))
    }

    /// Writes to `null` and to an absent operand are dropped.
    #[inline]
    pub(super) fn set_scalar(&mut self, operand: Operand, value: u32) {
        if operand.is_scalar_register() {
            self.sgprs[usize::from(operand.code())] = value;
        }
    }

    #[inline]
    pub(super) fn set_scalars(&mut self, first: Operand, values: &[u32]) {
        if first.is_scalar_register() {
            for (at, &value) in values.iter().enumerate() {
                self.set_scalar(first.offset(at as u16), value);
            }
        }
    }

    #[inline]
    pub(super) fn mask(&self, operand: Operand) -> u64 {
        self.scalar64(operand) & low_bits(self.isa.wave.lanes())
    }

    #[inline]
    pub(super) fn set_mask(&mut self, operand: Operand, mask: u64) {
        match self.isa.wave {
            WaveSize::W32 => self.set_scalar(operand, mask as u32),
            WaveSize::W64 => self.set_scalars(operand, &split(mask)),
        }
    }

    #[inline]
    pub(super) fn exec(&self) -> u64 {
        let exec = usize::from(Operand::EXEC.code());
        join(self.sgprs[exec], self.sgprs[exec + 1]) & low_bits(self.isa.wave.lanes())
    }

    /// Decoding has checked that the operand is a VGPR that the wave has.
    #[inline]
    pub(super) fn vgpr(&self, operand: Operand) -> &Vgpr {
        &self.vgprs[usize::from(operand.code() & 0xff)]
    }

    #[inline]
    pub(super) fn vgpr_mut(&mut self, operand: Operand) -> &mut Vgpr {
        &mut self.vgprs[usize::from(operand.code() & 0xff)]
    }

    /// One lane of a VGPR, or the value of any other operand but the literal.
    #[inline]
    pub(super) fn lane(&self, operand: Operand, lane: usize) -> u32 {
        if operand.is_vgpr() {
            self.vgpr(operand)[lane]
        } else {
            self.scalar(operand)
        }
    }

    /// One lane of a pair of VGPRs.
    #[inline]
    pub(super) fn lane64(&self, first: Operand, lane: usize) -> u64 {
        join(self.vgpr(first)[lane], self.vgpr(first.offset(1))[lane])
    }
}
