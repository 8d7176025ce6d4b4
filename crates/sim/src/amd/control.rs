//! Program control: branches, barriers, messages and hardware registers.

use backend_aco::isa::{Generation, Inst, Op, Operand};

use super::bits::{field, join, low_bits, split};
use super::counters::Space;
use super::error::Fault;
use super::wave::Wave;

/// What a wave does after an instruction.
pub(super) enum Flow {
    Next,
    /// By this many bytes from the next instruction.
    Jump(i32),
    Barrier {
        signals: bool,
        waits: bool,
    },
    End,
}

const MESSAGE_DEALLOCATE_VGPRS: u16 = 3;
/// gfx12 names the workgroup's barrier -1.
const WORKGROUP_BARRIER: i16 = -1;

const REGISTER_MODE: u32 = 1;
const REGISTER_FLAT_SCRATCH_LOW: u32 = 20;
const REGISTER_FLAT_SCRATCH_HIGH: u32 = 21;

/// Whether an instruction is the message by which a wave gives up its VGPRs and its scratch.
pub(super) fn frees_vgprs(inst: &Inst, generation: Generation) -> bool {
    inst.op == Op::s_sendmsg
        && inst.mods.imm() == MESSAGE_DEALLOCATE_VGPRS
        && generation >= Generation::Gfx11
}

pub(super) fn execute(inst: &Inst, wave: &mut Wave, code_address: u64) -> Result<Flow, Fault> {
    let imm = inst.mods.imm();
    let branch = |is_taken: bool| {
        Ok(if is_taken {
            Flow::Jump(4 * i32::from(imm as i16))
        } else {
            Flow::Next
        })
    };
    match inst.op {
        Op::s_branch => return branch(true),
        Op::s_cbranch_scc0 => return branch(!wave.scc),
        Op::s_cbranch_scc1 => return branch(wave.scc),
        Op::s_cbranch_vccz => return branch(wave.mask(Operand::VCC) == 0),
        Op::s_cbranch_vccnz => return branch(wave.mask(Operand::VCC) != 0),
        Op::s_cbranch_execz => return branch(wave.exec() == 0),
        Op::s_cbranch_execnz => return branch(wave.exec() != 0),
        Op::s_setpc_b64 => {
            let next = code_address + u64::from(wave.pc) + 4;
            let distance = i32::try_from(wave.scalar64(inst.src[0]).wrapping_sub(next) as i64);
            return distance
                .map(Flow::Jump)
                .map_err(|_| Fault::invalid("it jumps out of the code"));
        }
        Op::s_endpgm => return Ok(Flow::End),
        Op::s_barrier if !wave.isa.is_rdna() && !wave.counters.is_idle() => {
            return Err(Fault::Hazard(
                "GCN takes no exception at a barrier, so every counter must be waited for first",
            ));
        }
        Op::s_barrier => {
            return Ok(Flow::Barrier {
                signals: true,
                waits: true,
            });
        }
        Op::s_barrier_signal if wave.scalar(inst.src[0]) as i16 == WORKGROUP_BARRIER => {
            return Ok(Flow::Barrier {
                signals: true,
                waits: false,
            });
        }
        Op::s_barrier_wait if imm as i16 == WORKGROUP_BARRIER => {
            return Ok(Flow::Barrier {
                signals: false,
                waits: true,
            });
        }
        Op::s_getpc_b64 => {
            wave.set_scalars(inst.dst[0], &split(code_address + u64::from(wave.pc) + 4))
        }
        Op::s_round_mode => wave.float_mode.0 = wave.float_mode.0 & 0xf0 | imm as u8 & 0xf,
        Op::s_denorm_mode => wave.float_mode.0 = wave.float_mode.0 & 0xf | (imm as u8) << 4,
        Op::s_getreg_b32 | Op::s_setreg_b32 | Op::s_setreg_imm32_b32 => {
            hardware_register(inst, wave)?
        }
        _ if frees_vgprs(inst, wave.isa.generation()) => {
            if wave
                .counters
                .first_incomplete_store(Space::Scratch)
                .is_some()
            {
                return Err(Fault::Hazard(
                    "scratch stores must finish before the VGPRs are freed",
                ));
            }
        }
        Op::s_set_inst_prefetch_distance if wave.isa.generation() == Generation::Gfx10 => {
            return Err(Fault::Hazard(
                "InstFwdPrefetch: this instruction can hang the chip",
            ));
        }
        Op::s_trap | Op::s_code_end => return Err(Fault::invalid("the wave traps")),
        Op::s_nop | Op::v_nop | Op::s_sleep | Op::s_setprio | Op::s_set_inst_prefetch_distance => {}
        Op::s_clause | Op::s_delay_alu | Op::s_waitcnt_depctr => {}
        _ => return Err(Fault::Unsupported("this instruction")),
    }
    Ok(Flow::Next)
}

fn hardware_register(inst: &Inst, wave: &mut Wave) -> Result<(), Fault> {
    let imm = u32::from(inst.mods.imm());
    let (id, first) = (field(imm, 0..=5), field(imm, 6..=10));
    let mask = (low_bits(field(imm, 11..=15) + 1) << first) as u32;
    let [low, high] = split(wave.flat_scratch);
    let has_scratch_registers = matches!(
        wave.isa.generation(),
        Generation::Gfx10 | Generation::Gfx10_3
    );
    let old = match id {
        REGISTER_MODE if mask <= 0xff => wave.float_mode.0.into(),
        REGISTER_FLAT_SCRATCH_LOW if has_scratch_registers => low,
        REGISTER_FLAT_SCRATCH_HIGH if has_scratch_registers => high,
        _ => return Err(Fault::Unsupported("this hardware register")),
    };
    if inst.op == Op::s_getreg_b32 {
        wave.set_scalar(inst.dst[0], (old & mask) >> first);
        return Ok(());
    }
    let value = if inst.has_literal() {
        inst.literal
    } else {
        wave.scalar(inst.src[0])
    };
    let new = old & !mask | value << first & mask;
    match id {
        REGISTER_MODE => wave.float_mode.0 = new as u8,
        REGISTER_FLAT_SCRATCH_LOW => wave.flat_scratch = join(new, high),
        _ => wave.flat_scratch = join(low, new),
    }
    Ok(())
}
