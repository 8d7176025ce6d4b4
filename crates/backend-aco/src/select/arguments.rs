//! Loads from the argument block.
//!
//! Arguments are fetched with the widest scalar loads that cover them. If they are few, that happens
//! once at the start. Otherwise each block fetches what it lacks, so that they do not fill the SGPRs.

use std::ops::Range;

use ir_core::{Block, Inst, Op as Ir, Space, Value};
use machine_ir::{Effects, Operand};

use super::copies::{Derived, Scope};
use super::emit::Operands;
use super::source::{Source, Word};
use super::{Selector, Words};
use crate::arguments::{ArgumentLayout, DescriptorTable};
use crate::isa::{Memory, Op};
use crate::machine::{Opcode, S1, SGPR, alignment, scalar_class};

/// The most dwords that are all fetched at the start.
const PRELOAD_DWORDS: usize = 56;
/// The most of those that are buffer descriptors. These stay in SGPRs until their last use, beside
/// whatever the shader loads through them.
const PRELOAD_BUFFER_DWORDS: usize = 28;
const WIDEST_LOAD: u32 = 16;
pub(super) const DESCRIPTOR_DWORDS: u32 = 4;

/// A dword of the argument block, or a descriptor that starts there.
#[derive(Clone, Copy)]
struct Argument {
    loaded: Option<(Word, Scope)>,
    /// The latest block known to need it.
    wanted_in: Block,
}

/// What has been fetched.
pub(super) struct Arguments {
    pub(super) pointer: Word,
    dwords: Vec<Argument>,
    is_preloaded: bool,
}

impl Arguments {
    pub(super) fn new(layout: &ArgumentLayout) -> Self {
        let absent = Argument {
            loaded: None,
            wanted_in: Block::NONE,
        };
        Self {
            pointer: Word::Undefined,
            dwords: vec![absent; layout.fetched_bytes() as usize / 4],
            is_preloaded: false,
        }
    }
}

/// The scalar load of at least this many dwords, and how many it loads.
pub(super) fn scalar_load(dwords: u32, from_buffer: bool) -> (Op, u32) {
    const OPS: [[Op; 2]; 5] = [
        [Op::s_load_b32, Op::s_buffer_load_b32],
        [Op::s_load_b64, Op::s_buffer_load_b64],
        [Op::s_load_b128, Op::s_buffer_load_b128],
        [Op::s_load_b256, Op::s_buffer_load_b256],
        [Op::s_load_b512, Op::s_buffer_load_b512],
    ];
    let size = dwords.next_power_of_two();
    (OPS[size.ilog2() as usize][usize::from(from_buffer)], size)
}

impl Selector<'_> {
    /// Fetches what the entry block has been said to want, if those `wanted` dwords are few.
    pub(super) fn preload_arguments(&mut self, wanted: usize) {
        let table_dwords = self.layout.buffers.slots.len() * DESCRIPTOR_DWORDS as usize;
        let table = self.arguments.dwords[..table_dwords].iter();
        let has_few_buffers =
            table.filter(|it| it.wanted_in != Block::NONE).count() <= PRELOAD_BUFFER_DWORDS;
        self.arguments.is_preloaded = has_few_buffers && wanted <= PRELOAD_DWORDS;
        if !self.arguments.is_preloaded {
            // Buffers are what loops use. The optimiser has placed the push constants.
            let kept = if has_few_buffers { table_dwords } else { 0 };
            for argument in &mut self.arguments.dwords[kept..] {
                argument.wanted_in = Block::NONE;
            }
        }
        for dword in 0..self.arguments.dwords.len() as u32 {
            if self.is_lacking(dword) {
                self.fetch_arguments(dword);
            }
        }
    }

    /// The dwords of the argument block that an instruction reads.
    fn arguments_of(&self, inst: &Inst) -> Option<Range<u32>> {
        let (start, bytes) = match (inst.op, inst.access()) {
            (Ir::WorkgroupCount, _) => (self.layout.workgroup_counts + 4 * inst.index() as u32, 4),
            (_, Some(access)) if access.space == Space::Push => (
                self.push_constant_at(
                    self.constant(inst.args[1])?.wrapping_add(access.offset),
                    inst.ty.bytes(),
                )?,
                inst.ty.bytes(),
            ),
            (_, Some(access)) if access.space == Space::Buffer => {
                (self.layout.buffer_at(self.constant(inst.args[0])?), 16)
            }
            _ => return None,
        };
        Some(start / 4..(start + bytes).div_ceil(4))
    }

    /// Where bytes of the push constants are in the argument block, if they exist.
    pub(super) fn push_constant_at(&self, offset: u32, bytes: u32) -> Option<u32> {
        let start = self.layout.push_constants.start.checked_add(offset)?;
        (start.checked_add(bytes)? <= self.layout.workgroup_counts).then_some(start)
    }

    /// Returns how many dwords were not yet wanted there.
    pub(super) fn want_arguments(&mut self, inst: &Inst, block: Block) -> usize {
        let dwords = self.arguments_of(inst).unwrap_or_default();
        let arguments = &mut self.arguments.dwords[dwords.start as usize..dwords.end as usize];
        arguments
            .iter_mut()
            .map(|it| usize::from(std::mem::replace(&mut it.wanted_in, block) != block))
            .sum()
    }

    pub(super) fn note_wanted_arguments(&mut self, block: Block) {
        if !self.arguments.is_preloaded {
            let ir = self.ir;
            let insts = ir.body(block).iter().map(|&value| &ir[value]);
            for inst in
                insts.filter(|inst| inst.access().is_some() || inst.op == Ir::WorkgroupCount)
            {
                self.want_arguments(inst, block);
            }
        }
    }

    fn loaded(&self, dword: u32) -> Option<Word> {
        let loaded = self.arguments.dwords[dword as usize].loaded;
        loaded
            .filter(|(_, scope)| self.copies.is_open(*scope))
            .map(|(word, _)| word)
    }

    fn is_lacking(&self, dword: u32) -> bool {
        self.arguments.dwords[dword as usize].wanted_in == self.block
            && self.loaded(dword).is_none()
    }

    /// Loads a dword or a descriptor, with the wanted ones near it.
    fn fetch_arguments(&mut self, dword: u32) {
        let layout = self.layout;
        let total = layout.fetched_bytes() / 4;
        let own_end = dword + layout.piece_dwords(dword);
        let start = (own_end.saturating_sub(WIDEST_LOAD)..dword)
            .find(|&it| self.is_lacking(it) && layout.starts_piece(it))
            .unwrap_or(dword);
        let window = (start + WIDEST_LOAD).min(total);
        let fits = |it: u32| layout.starts_piece(it) && it + layout.piece_dwords(it) <= window;
        let last = (own_end..window).rfind(|&it| self.is_lacking(it) && fits(it));
        let end = last.map_or(own_end, |last| last + layout.piece_dwords(last));
        let size = (end - start).next_power_of_two();
        let mut results = Operands::new();
        let mut at = start;
        while at < start + size {
            let is_whole =
                at < end && layout.starts_piece(at) && at + layout.piece_dwords(at) <= start + size;
            let piece = if is_whole { layout.piece_dwords(at) } else { 1 };
            let temp = self.out.value(scalar_class(piece));
            results.push(temp.operand());
            if is_whole && self.loaded(at).is_none() {
                let loaded = Some((Word::Temp(temp), self.copies.scope()));
                self.arguments.dwords[at as usize..][..piece as usize]
                    .iter_mut()
                    .for_each(|it| it.loaded = loaded);
            }
            at += piece;
        }
        Operand::group(&mut results, alignment(SGPR, size));
        self.load_argument_into(&results, Word::Const(4 * start), size, Effects::empty());
    }

    /// The dword or the descriptor at an offset into the argument block.
    pub(super) fn argument(&mut self, offset: u32) -> Word {
        if self.loaded(offset / 4).is_none() {
            self.fetch_arguments(offset / 4);
        }
        self.loaded(offset / 4).expect("it has been fetched")
    }

    pub(super) fn argument_dwords(&mut self, offset: u32, dwords: usize) -> Words {
        (0..dwords as u32)
            .map(|index| self.argument(offset + 4 * index))
            .collect()
    }

    /// Where the descriptor of a uniform slot is, or `empty` if the table lacks it.
    pub(super) fn descriptor_offset(
        &mut self,
        table: &DescriptorTable,
        slot: Value,
        empty: u32,
    ) -> Word {
        if let Some(slot) = self.constant(slot) {
            return Word::Const(table.offset_of(slot).unwrap_or(empty));
        }
        let facts = self.ir.facts(slot);
        let index = self.scalar(self.source(slot));
        let index = self.plus(index.word, table.slots.start.wrapping_neg());
        let offset = self.binary(true, Ir::Shl, index.into(), table.stride.ilog2().into());
        let offset = Source::from(self.plus(offset.word, table.offset));
        if table.slots.contains(&facts.min) && table.slots.contains(&facts.max) {
            return offset.word;
        }
        let (_, is_inside) = self.salu_with_scc(
            Op::s_cmp_lt_u32,
            S1,
            &[index.into(), (table.slots.len() as u32).into()],
        );
        self.salu_reading(Op::s_cselect_b32, &[offset, empty.into()], Some(is_inside))
            .word
    }

    /// Loads one value from the argument block, at an offset in an SGPR or a constant.
    pub(super) fn load_argument(&mut self, offset: Word, dwords: u32, effects: Effects) -> Word {
        let result = self.out.value(scalar_class(dwords));
        self.load_argument_into(&[result.operand()], offset, dwords, effects);
        Word::Temp(result)
    }

    pub(super) fn load_argument_into(
        &mut self,
        results: &[Operand],
        offset: Word,
        dwords: u32,
        effects: Effects,
    ) {
        let (op, _) = scalar_load(dwords, false);
        let mut opcode = Opcode::machine(op, effects);
        let mut operands = Operands::from_elem(self.operand(self.arguments.pointer), 1);
        match offset {
            Word::Const(offset) if self.isa.offset_range(op).contains(&(offset as i32)) => {
                opcode = opcode.with(Memory::at(offset as i32))
            }
            _ => operands.push(self.scalar_operand(offset)),
        }
        self.out.push(opcode, results, &operands);
    }

    fn buffer_descriptor_offset(&mut self, slot: Value) -> Word {
        self.descriptor_offset(&self.layout.buffers, slot, self.layout.empty_buffer)
    }

    pub(super) fn buffer_descriptor(&mut self, slot: Value) -> Word {
        match self.constant(slot) {
            Some(slot) => self.argument(self.layout.buffer_at(slot)),
            None => self.derived(Derived::BufferDescriptor(slot), |this| {
                let offset = this.buffer_descriptor_offset(slot);
                this.load_argument(offset, DESCRIPTOR_DWORDS, Effects::empty())
            }),
        }
    }

    /// The third dword of a descriptor.
    pub(super) fn buffer_size(&mut self, slot: Value) -> Word {
        let descriptor = self.buffer_descriptor_offset(slot);
        let offset = self.plus(descriptor, 8);
        self.load_argument(offset, 1, Effects::empty())
    }
}
