//! The allocator's moves, constants, spills and reloads. None of them overwrites SCC unasked.

use machine_ir::Class;
use regalloc::{Slot, Step};

use super::{Lowering, register};
use crate::isa::{Inst, Memory, Op, Operand};
use crate::machine::SGPR;

impl Lowering<'_> {
    pub(super) fn copy(&mut self, step: &Step) {
        match *step {
            Step::Inst(_) => unreachable!("an instruction is no copy"),
            Step::Move { class, to, from } => {
                for dword in 0..class.size() {
                    let [to, from] = [to, from].map(|reg| register(class.file(), reg.plus(dword)));
                    self.move_dword(to, from);
                }
            }
            Step::Swap { class, a, b } => {
                let [a, b] = [a, b].map(|reg| register(class.file(), reg));
                self.swap(a, b);
            }
            Step::Constant {
                class, to, bits, ..
            } => match (register(class.file(), to), class.size()) {
                (to, 1) => self.load_constant(to, bits),
                (to, _) => self.emit_with_constant(Op::s_mov_b64, &[to], &[Operand::LITERAL], bits),
            },
            Step::Spill { class, to, from } => {
                self.transfer(class, register(class.file(), from), to, true)
            }
            Step::Reload { class, to, from } => {
                self.transfer(class, register(class.file(), to), from, false)
            }
        }
    }

    /// Three `xor`s cost gfx8 far less than a trip through scratch, which it would need if no
    /// register were free.
    fn swap(&mut self, a: Operand, b: Operand) {
        if self.isa.has(Op::v_swap_b32) {
            return self.emit(Op::v_swap_b32, &[a, b], &[b, a]);
        }
        for to in [a, b, a] {
            self.emit(Op::v_xor_b32, &[to], &[a, b]);
        }
    }

    pub(super) fn move_dword(&mut self, to: Operand, from: Operand) {
        match (to, from) {
            _ if to == from => {}
            (Operand::SCC, _) => self.emit(Op::s_cmp_lg_u32, &[], &[from, Operand::ZERO]),
            (_, Operand::SCC) => {
                self.emit(Op::s_cselect_b32, &[to], &[Operand::int(1), Operand::ZERO])
            }
            _ if to.is_vgpr() => self.emit(Op::v_mov_b32, &[to], &[from]),
            _ if !self.widen_latest_move(to, from) => self.emit(Op::s_mov_b32, &[to], &[from]),
            _ => {}
        }
    }

    /// Turns the last instruction into `s_mov_b64`, if it moves the other half of the same pairs.
    fn widen_latest_move(&mut self, to: Operand, from: Operand) -> bool {
        let Some(last) = self.code.last_mut().filter(|last| last.op == Op::s_mov_b32) else {
            return false;
        };
        let is_partner = |a: Operand, b: Operand| a.code() ^ 1 == b.code() && b <= Operand::VCC_HI;
        let are_zeros = from == Operand::ZERO && last.src[0] == from;
        let are_pairs = is_partner(last.src[0], from) && (to.code() ^ from.code()) & 1 == 0;
        if !(is_partner(last.dst[0], to) && (are_zeros || are_pairs)) {
            return false;
        }
        (last.op, last.dst[0], last.src[0]) =
            (Op::s_mov_b64, last.dst[0].min(to), last.src[0].min(from));
        self.latest.clear();
        true
    }

    pub(super) fn load_constant(&mut self, to: Operand, bits: u32) {
        match to {
            _ if bits == 0 => self.move_dword(to, Operand::ZERO),
            Operand::SCC => self.move_dword(to, Operand::int(1)),
            _ if to.is_vgpr() => {
                self.emit_with_constant(Op::v_mov_b32, &[to], &[Operand::LITERAL], bits)
            }
            _ => self.emit_with_constant(Op::s_mov_b32, &[to], &[Operand::LITERAL], bits),
        }
    }

    /// SGPRs spill to the lanes of reserved VGPRs, and VGPRs to scratch.
    fn transfer(&mut self, class: Class, first: Operand, slot: Slot, is_store: bool) {
        for dword in 0..class.size() {
            let (register, slot) = (first.offset(dword as u16), slot.0 + dword);
            if class.file() != SGPR {
                self.access_scratch(register, self.frame.spill_offset + 4 * slot, is_store);
                continue;
            }
            let lanes = self.isa.wave.lanes();
            let (vgpr, lane) = (
                self.frame.spill_lanes.offset((slot / lanes) as u16),
                Operand::int((slot % lanes) as i32),
            );
            match is_store {
                true => self.emit(Op::v_writelane_b32, &[vgpr], &[register, lane, vgpr]),
                false => self.emit(Op::v_readlane_b32, &[register], &[vgpr, lane]),
            }
        }
    }

    fn access_scratch(&mut self, register: Operand, offset: u32, is_store: bool) {
        let descriptor = self.frame.scratch_descriptor;
        let ops = match descriptor.is_some() {
            true => [Op::buffer_load_b32, Op::buffer_store_b32],
            false => [Op::scratch_load_b32, Op::scratch_store_b32],
        };
        let op = ops[usize::from(is_store)];
        let field = offset & *self.isa.offset_range(op).end() as u32;
        let mut base = Operand::NONE;
        if field != offset {
            // A buffer's scalar offset counts the bytes of the whole wave.
            let scale = if descriptor.is_some() {
                self.isa.wave.lanes()
            } else {
                1
            };
            base = self.frame.scratch_offset;
            self.load_constant(base, (offset - field) * scale);
        }
        let (dst, data) = if is_store {
            (Operand::NONE, register)
        } else {
            (register, Operand::NONE)
        };
        let src = [descriptor, Operand::NONE, base, data];
        let inst = Inst::new(op, &[dst], &src[usize::from(!descriptor.is_some())..]);
        self.push(inst.with(Memory::at(field as i32)));
    }
}
