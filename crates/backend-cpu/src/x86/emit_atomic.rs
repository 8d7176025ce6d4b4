//! Encodes atomics of 32 and 64 bits.
//!
//! A locked instruction costs as much as dozens of others, and far more if threads compete. So
//! lanes with one address share one, and memory that no other thread is using gets none.

use iced_x86::Code::{self, *};
use ir_core::AtomicOp;
use machine_ir::Reg;
use regalloc::Placed;

use super::assembler::{Arg, Assembler, STORAGE, asm, at, indexed};
use super::emit_memory::{LaneLoop, registers, stage, staging};
use super::inst::{Inst, Update};
use super::registers::{ACCUMULATOR, dword, qword, xmm, ymm};
use crate::layout::field;

/// The staged vectors. All but the first may fill two.
const OFFSETS: usize = 0;
pub(super) const DATA: usize = 1;
pub(super) const EXPECTED: usize = 3;
pub(super) const OLD: usize = 5;

/// An instruction for 32 bits, and for 64.
type Codes = [Code; 2];

const LOAD: Codes = [Mov_r32_rm32, Mov_r64_rm64];
const STORE: Codes = [Mov_rm32_r32, Mov_rm64_r64];
const COMPARE: Codes = [Cmp_r32_rm32, Cmp_r64_rm64];

/// The operands of an [`Inst::Atomic`], and its temporaries.
struct Atomic {
    update: Update,
    pointer: Reg,
    offsets: Reg,
    lanes: LaneLoop,
    address: Reg,
    /// The lanes that have this address, and those of them that are still to apply.
    sharing: [Reg; 2],
    /// What the memory is to hold.
    contents: Reg,
    vector: Reg,
}

pub(super) fn emit(a: &mut Assembler, update: Update, placed: &Placed<Inst>) {
    let [_, vector, remaining, lane, address, contents, sharing @ ..] =
        registers::<8>(placed.result_locations);
    let [pointer, offsets] = registers(placed.operand_locations);
    let atomic = Atomic {
        update,
        pointer,
        offsets,
        lanes: LaneLoop { remaining, lane },
        address,
        sharing,
        contents,
        vector,
    };
    stage(a, [offsets].into_iter());
    atomic.lanes.start(a, placed.operand_locations[2].reg());
    if !update.is_global {
        return atomic.emit(a, false);
    }
    asm!(a, Cmp_rm32_imm32, at(STORAGE, field!(Header.is_alone)), 0);
    a.unless(
        Jne_rel32_64,
        |a| atomic.emit(a, true),
        |a| atomic.emit(a, false),
    );
}

impl Atomic {
    fn code(&self, codes: Codes) -> Code {
        codes[usize::from(self.update.is_long)]
    }

    fn register(&self, reg: Reg) -> Arg {
        if self.update.is_long {
            qword(reg)
        } else {
            dword(reg)
        }
        .into()
    }

    /// The current lane's element of something staged.
    fn element(&self, vector: usize) -> Arg {
        let bytes = if self.update.is_long { 8 } else { 4 };
        indexed(STORAGE, qword(self.lanes.lane), bytes, staging(vector))
    }

    fn memory(&self) -> Arg {
        indexed(qword(self.pointer), qword(self.address), 1, 0)
    }

    fn emit(&self, a: &mut Assembler, locked: bool) {
        if self.update.is_uniform || locked && self.update.op != AtomicOp::Add {
            return self.by_address(a, locked);
        }
        let (memory, contents) = (self.memory(), self.register(self.contents));
        self.lanes.each(a, |a| {
            asm!(
                a,
                Mov_r32_rm32,
                dword(self.address),
                self.lanes.word(OFFSETS)
            );
            if locked {
                a.emit(self.code(LOAD), &[contents, self.element(DATA)]);
                a.emit_locked(
                    self.code([Xadd_rm32_r32, Xadd_rm64_r64]),
                    true,
                    &[memory, contents],
                );
                a.emit(self.code(STORE), &[self.element(OLD), contents]);
            } else {
                a.emit(self.code(LOAD), &[contents, memory]);
                self.apply(a);
                a.emit(self.code(STORE), &[memory, contents]);
            }
        });
    }

    /// For each address, applies its lanes in turn to a copy, and exchanges that for the original.
    fn by_address(&self, a: &mut Assembler, locked: bool) {
        let [remaining, sharing] = [self.lanes.remaining, self.sharing[0]].map(dword);
        let [seen, contents] = [ACCUMULATOR, self.contents].map(|reg| self.register(reg));
        let (offset, equal) = (self.lanes.word(OFFSETS), ymm(self.vector));
        let next_address = a.label_here();
        asm!(a, Tzcnt_r32_rm32, dword(self.lanes.lane), remaining);
        asm!(a, Mov_r32_rm32, dword(self.address), offset);
        asm!(a, VEX_Vpbroadcastd_ymm_xmmm32, equal, offset);
        asm!(
            a,
            VEX_Vpcmpeqd_ymm_ymm_ymmm256,
            equal,
            equal,
            ymm(self.offsets)
        );
        asm!(a, VEX_Vmovmskps_r32_ymm, sharing, equal);
        asm!(a, And_r32_rm32, sharing, remaining);
        a.emit(self.code(LOAD), &[seen, self.memory()]);

        let (retry, done) = (a.label_here(), a.label());
        let lanes = LaneLoop {
            remaining: self.sharing[1],
            ..self.lanes
        };
        a.emit(self.code(LOAD), &[contents, seen]);
        asm!(a, Mov_r32_rm32, dword(lanes.remaining), sharing);
        lanes.each(a, |a| self.apply(a));
        if locked && self.update.skips_unchanged {
            a.emit(self.code(COMPARE), &[contents, seen]);
            a.branch(Je_rel32_64, done);
        }
        let exchange = self.code([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64]);
        a.emit_locked(exchange, locked, &[self.memory(), contents]);
        a.branch(Jne_rel32_64, retry);
        a.place(done);

        asm!(a, Xor_r32_rm32, remaining, sharing);
        a.branch(Jne_rel32_64, next_address);
    }

    /// Gives the current lane the contents as its old ones, and then changes them.
    fn apply(&self, a: &mut Assembler) {
        let (contents, data) = (self.register(self.contents), self.element(DATA));
        a.emit(self.code(STORE), &[self.element(OLD), contents]);
        let (compared, change) = match self.update.op {
            AtomicOp::Add => (None, [Add_r32_rm32, Add_r64_rm64]),
            AtomicOp::And => (None, [And_r32_rm32, And_r64_rm64]),
            AtomicOp::Or => (None, [Or_r32_rm32, Or_r64_rm64]),
            AtomicOp::Xor => (None, [Xor_r32_rm32, Xor_r64_rm64]),
            AtomicOp::Exchange => (None, LOAD),
            AtomicOp::UMin => (Some(DATA), [Cmova_r32_rm32, Cmova_r64_rm64]),
            AtomicOp::UMax => (Some(DATA), [Cmovb_r32_rm32, Cmovb_r64_rm64]),
            AtomicOp::SMin => (Some(DATA), [Cmovg_r32_rm32, Cmovg_r64_rm64]),
            AtomicOp::SMax => (Some(DATA), [Cmovl_r32_rm32, Cmovl_r64_rm64]),
            AtomicOp::CompareExchange => (Some(EXPECTED), [Cmove_r32_rm32, Cmove_r64_rm64]),
            AtomicOp::FAdd => {
                let sum = xmm(self.vector);
                asm!(a, VEX_Vmovd_xmm_rm32, sum, contents);
                asm!(a, VEX_Vaddss_xmm_xmm_xmmm32, sum, sum, data);
                return asm!(a, VEX_Vmovd_rm32_xmm, contents, sum);
            }
            AtomicOp::FMin | AtomicOp::FMax => unreachable!("the host does these"),
        };
        if let Some(compared) = compared {
            a.emit(self.code(COMPARE), &[contents, self.element(compared)]);
        }
        a.emit(self.code(change), &[contents, data]);
    }
}
