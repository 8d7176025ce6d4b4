//! Loads, stores, atomics and barriers.

use ir_core::{
    Access, AccessFlags, AtomicOp, Barrier, Imm, Inst, Ordering, Scope, Space, Type, Value,
};
use machine_ir::{Effects, File};

use super::address::Address;
use super::arguments::scalar_load;
use super::emit::Operands;
use super::source::{Selected, Shape, Source, Word};
use super::{Selector, Words, dwords};
use crate::isa::{self, Atomic, Element, Fence, Format, Generation, Kind, Mods, Op, Part};
use crate::machine::{Opcode, SGPR, VGPR};

/// What an access means for the order of instructions.
pub(super) fn effects(access: Access, reads: bool, writes: bool) -> Effects {
    let [read, write] = match access.space {
        Space::Shared => [Effects::READS_SHARED, Effects::WRITES_SHARED],
        Space::Private => [Effects::READS_PRIVATE, Effects::WRITES_PRIVATE],
        _ => [Effects::READS_DEVICE, Effects::WRITES_DEVICE],
    };
    let mut effects = Effects::empty();
    effects.set(read, reads && !access.is_read_only());
    effects.set(write, writes);
    effects.set(
        Effects::PINNED,
        access.flags.contains(AccessFlags::VOLATILE),
    );
    effects
}

pub(super) fn data_type(dwords: usize) -> isa::Type {
    [
        isa::Type::B32,
        isa::Type::B64,
        isa::Type::B96,
        isa::Type::B128,
    ][dwords - 1]
}

pub(super) fn atomic_kind(op: AtomicOp) -> Atomic {
    match op {
        AtomicOp::Add => Atomic::Add,
        AtomicOp::UMin => Atomic::MinU,
        AtomicOp::UMax => Atomic::MaxU,
        AtomicOp::SMin => Atomic::MinI,
        AtomicOp::SMax => Atomic::MaxI,
        AtomicOp::And => Atomic::And,
        AtomicOp::Or => Atomic::Or,
        AtomicOp::Xor => Atomic::Xor,
        AtomicOp::FAdd => Atomic::AddF,
        AtomicOp::FMin => Atomic::MinF,
        AtomicOp::FMax => Atomic::MaxF,
        AtomicOp::Exchange => Atomic::Swap,
        AtomicOp::CompareExchange => Atomic::CompareSwap,
    }
}

impl Selector<'_> {
    /// How many of the dwords that are left one vector instruction can move.
    fn chunk(&self, access: Access, left: usize) -> usize {
        let most = match (access.space, self.format(access.space)) {
            // Each dword of a lane's scratch is next to those of the other lanes.
            (Space::Private, Format::Buffer) => 1,
            (Space::Shared, _) => usize::from(access.align / 4).clamp(1, 4),
            _ => 4,
        };
        left.min(most)
    }

    pub(super) fn emit_load(
        &mut self,
        op: Op,
        access: Access,
        address: Address,
        file: File,
        dwords: usize,
    ) -> Words {
        let mut results = Operands::new();
        let words = self.push_new_run(&mut results, file, dwords);
        let opcode = Opcode::machine(op, effects(access, true, false)).with(address.memory);
        self.out.push(opcode, &results, &address.operands);
        words
    }

    pub(super) fn load(&mut self, value: Value) -> Option<Selected> {
        let inst = &self.ir[value];
        let access = inst.access()?;
        if access.space == Space::Push
            && let Some(offset) = self.constant(inst.args[1])
        {
            return Some(self.push_constant(inst.ty, offset.wrapping_add(access.offset)));
        }
        if inst.ty.is_narrow() {
            return Some(self.narrow_load(value, access)?.into());
        }
        if access.space == Space::Shared
            && let Some(first) = self.paired_load(value, access)
        {
            return Some(first);
        }
        let (mut words, total) = (Words::new(), dwords(inst.ty));
        while words.len() < total {
            let (access, left) = (access.advanced(4 * words.len() as u32), total - words.len());
            words.extend(if self.survey.is_scalar(value) {
                self.scalar_chunk(inst, access, left)
            } else {
                let count = self.chunk(access, left);
                let op = Op::memory(
                    self.format(access.space),
                    Kind::Load(Element::Dwords),
                    data_type(count),
                    true,
                )?;
                let address = self.vector_address(inst, access, op);
                self.emit_load(op, access, address, VGPR, count)
            });
        }
        Some(self.assemble(inst.ty, &words[..total]))
    }

    fn scalar_chunk(&mut self, inst: &Inst, access: Access, left: usize) -> Words {
        let from_buffer = access.space != Space::Device;
        // Only a descriptor makes it safe to read more than is wanted, and on gfx9 not even that: a
        // load that runs out of its buffer into an unmapped page hangs.
        let may_read_more = from_buffer && self.isa.generation() != Generation::Gfx9;
        let wanted = if may_read_more {
            left
        } else {
            1 << left.ilog2()
        };
        let (op, count) = scalar_load(wanted.min(16) as u32, from_buffer);
        let address = self.scalar_address(inst, access, op);
        self.emit_load(op, access, address, SGPR, count as usize)
    }

    fn push_constant(&mut self, ty: Type, offset: u32) -> Selected {
        let Some(at) = self.push_constant_at(offset, ty.bytes()) else {
            return self.assemble(ty, &Words::from_elem(Word::ZERO, dwords(ty)));
        };
        let words = self.argument_dwords(at, dwords(ty));
        match at % 4 {
            0 => self.assemble(ty, &words),
            byte => self
                .bit_field(true, words[0].into(), 8 * byte, ty.bits(), false)
                .into(),
        }
    }

    fn narrow_load(&mut self, value: Value, access: Access) -> Option<Source> {
        let (inst, usage) = (&self.ir[value], self.survey[value]);
        let signed = usage.uses == usage.absorbing_uses;
        let index = 2 * usize::from(inst.ty == Type::I16) + usize::from(signed);
        let words = if self.survey.is_scalar(value) && self.isa.has(Op::s_load_u8) {
            let op = match access.space {
                Space::Device => {
                    [Op::s_load_u8, Op::s_load_i8, Op::s_load_u16, Op::s_load_i16][index]
                }
                _ => [
                    Op::s_buffer_load_u8,
                    Op::s_buffer_load_i8,
                    Op::s_buffer_load_u16,
                    Op::s_buffer_load_i16,
                ][index],
            };
            let address = self.scalar_address(inst, access, op);
            self.emit_load(op, access, address, SGPR, 1)
        } else {
            let element = [Element::U8, Element::I8, Element::U16, Element::I16][index];
            let op = Op::memory(
                self.format(access.space),
                Kind::Load(element),
                isa::Type::B32,
                true,
            )?;
            let address = self.vector_address(inst, access, op);
            self.emit_load(op, access, address, VGPR, 1)
        };
        Some(Source::shaped(
            words[0],
            Shape::Extended {
                bits: inst.ty.bits() as u8,
                signed,
            },
        ))
    }

    pub(super) fn store(&mut self, value: Value) -> Option<()> {
        let inst = &self.ir[value];
        let (access, data) = (inst.access()?, inst.args[2]);
        let ty = self.ir.ty(data);
        if ty.is_narrow() {
            let source = self.source(data);
            let is_high = |part| part == Part::Word1 || part == Part::Byte2 && ty == Type::I8;
            let high = source
                .field()
                .filter(|it| is_high(it.part) && self.isa.has(Op::ds_store_b8_d16_hi));
            let element = match (ty, high) {
                (Type::I8, None) => Element::U8,
                (Type::I8, Some(_)) => Element::HighU8,
                (_, None) => Element::U16,
                (_, Some(_)) => Element::HighU16,
            };
            return self.store_chunk(
                inst,
                access,
                element,
                &[high.map_or(source.word, |it| Word::Temp(it.container))],
            );
        }
        if access.space == Space::Shared && self.paired_store(value, access) {
            return Some(());
        }
        let words = self.words(data);
        let mut done = 0;
        while done < words.len() {
            let access = access.advanced(4 * done as u32);
            let count = self.chunk(access, words.len() - done);
            self.store_chunk(inst, access, Element::Dwords, &words[done..][..count])?;
            done += count;
        }
        Some(())
    }

    fn store_chunk(
        &mut self,
        inst: &Inst,
        access: Access,
        element: Element,
        data: &[Word],
    ) -> Option<()> {
        let op = Op::memory(
            self.format(access.space),
            Kind::Store(element),
            data_type(data.len()),
            false,
        )?;
        let Address {
            mut operands,
            memory,
        } = self.vector_address(inst, access, op);
        self.push_run(&mut operands, VGPR, data);
        self.out.push(
            Opcode::machine(op, effects(access, false, true)).with(memory),
            &[],
            &operands,
        );
        Some(())
    }

    pub(super) fn atomic(&mut self, value: Value) -> Option<Selected> {
        let inst = &self.ir[value];
        let Imm::Atomic(op, access) = inst.imm else {
            return None;
        };
        let (format, size) = (self.format(access.space), dwords(inst.ty));
        let kind = Kind::Atomic(atomic_kind(op));
        let is_ds = format == Format::Ds;
        let returns = self.survey[value].uses > 0 || is_ds && op == AtomicOp::Exchange;
        let mut data = self.words(inst.args[2]);
        let mut machine_op =
            Op::memory(format, kind, data_type(size), returns).filter(|_| !inst.ty.is_narrow())?;
        if is_ds && !self.isa.has(machine_op) && op == AtomicOp::CompareExchange {
            // Before gfx11, the value to compare with comes first.
            machine_op = [
                [Op::ds_cmpst_b32, Op::ds_cmpst_rtn_b32],
                [Op::ds_cmpst_b64, Op::ds_cmpst_rtn_b64],
            ][size - 1][usize::from(returns)];
            data.rotate_left(size);
        }
        let Address {
            mut operands,
            memory,
        } = self.vector_address(inst, access, machine_op);
        let first_data = operands.len();
        for run in data.chunks(if is_ds { size } else { data.len() }) {
            self.push_run(&mut operands, VGPR, run);
        }
        let mut results = Operands::new();
        let mut old = Selected::Nothing;
        if returns {
            // A buffer atomic returns its result in place of its data.
            let is_tied = format == Format::Buffer;
            let words =
                self.push_new_run(&mut results, VGPR, if is_tied { data.len() } else { size });
            if is_tied {
                results[0] = results[0].tied(first_data);
            }
            old = self.assemble(inst.ty, &words);
        }
        self.out.push(
            Opcode::machine(machine_op, effects(access, true, true)).with(memory),
            &results,
            &operands,
        );
        Some(old)
    }

    pub(super) fn barrier(&mut self, imm: Imm) -> Option<()> {
        let Imm::Barrier(Barrier {
            execution,
            memory,
            ordering,
        }) = imm
        else {
            return None;
        };
        let fence = Fence {
            scope: match memory {
                Scope::Invocation | Scope::Subgroup => isa::Scope::Wave,
                Scope::Workgroup => isa::Scope::Workgroup,
                Scope::Device => isa::Scope::Device,
            },
            shared: ordering.contains(Ordering::SHARED),
            global: ordering.contains(Ordering::GLOBAL),
            ..Fence::default()
        };
        if ordering.contains(Ordering::RELEASE) {
            self.pinned(
                Op::fence,
                Fence {
                    release: true,
                    ..fence
                },
                &[],
            );
        }
        if execution >= Scope::Workgroup {
            self.pinned(Op::s_barrier, Mods::None, &[]);
        }
        if ordering.contains(Ordering::ACQUIRE) {
            self.pinned(
                Op::fence,
                Fence {
                    acquire: true,
                    ..fence
                },
                &[],
            );
        }
        Some(())
    }
}
