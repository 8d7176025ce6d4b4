//! The start state, and loads from the argument block.
//!
//! Arguments are fetched with the widest scalar loads that cover them. If they are few, that happens
//! once at the start. Otherwise each block fetches what it lacks, so that they do not fill the SGPRs.

use std::ops::Range;

use ir_core::{Block, Function, Inst, Op as Ir, Space, Value};
use machine_ir::{Effects, Operand, Reg};

use super::copies::{Derived, Scope};
use super::emit::Operands;
use super::source::{Source, Word};
use super::{Selector, Words};
use crate::arguments::{ArgumentLayout, DescriptorTable};
use crate::finish::StartState;
use crate::isa::{BufferDescriptor, Generation, Memory, Op, Wave};
use crate::machine::{
    Action, CLOBBERS_SCC, Opcode, S1, S2, SGPR, V1, alignment, scalar_class, scalar_reg,
};

/// The most dwords that are all fetched at the start.
const PRELOAD_DWORDS: usize = 56;
const WIDEST_LOAD: u32 = 16;
const DESCRIPTOR_DWORDS: u32 = 4;
/// From gfx11, each axis of the local id has this many bits of `v0`.
const PACKED_ID_BITS: u32 = 10;
const WORKGROUP_IDS: [StartState; 3] = [
    StartState::WORKGROUP_ID_X,
    StartState::WORKGROUP_ID_Y,
    StartState::WORKGROUP_ID_Z,
];

/// A dword of the argument block, or a descriptor that starts there.
#[derive(Clone, Copy)]
struct Argument {
    loaded: Option<(Word, Scope)>,
    /// The latest block known to need it.
    wanted_in: Block,
}

pub(super) struct Inputs {
    pointer: Word,
    workgroup_ids: [Word; 3],
    local_ids: [Word; 3],
    /// Descriptors for the push constants and the constant tables, if they are indexed at run time.
    push_constants: Word,
    constant_data: Word,
    arguments: Vec<Argument>,
    is_preloaded: bool,
}

impl Inputs {
    pub(super) fn new(layout: &ArgumentLayout) -> Self {
        let absent = Argument {
            loaded: None,
            wanted_in: Block::NONE,
        };
        Self {
            pointer: Word::Undefined,
            workgroup_ids: [Word::Undefined; 3],
            local_ids: [Word::Undefined; 3],
            push_constants: Word::Undefined,
            constant_data: Word::Undefined,
            arguments: vec![absent; layout.fetched_bytes() as usize / 4],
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
    /// Defines the registers that the hardware fills, and fetches the arguments if they are few.
    pub(super) fn start(&mut self) {
        let ir = self.ir;
        self.out.loc = ir_core::SourceLoc::NONE;
        self.needs.start = StartState::KERNARG_POINTER;
        self.needs.local_id_axes = 1;
        let (mut indexes_push, mut reads_constants, mut wanted) = (false, false, 0);
        for &value in ir.values() {
            let inst = &ir[value];
            match (inst.op, inst.access().map(|access| access.space)) {
                (Ir::WorkgroupId, _) => self.needs.start |= WORKGROUP_IDS[inst.index()],
                (Ir::LocalId, _) => {
                    self.needs.local_id_axes = self.needs.local_id_axes.max(inst.index() as u8 + 1)
                }
                (_, Some(Space::Push)) => indexes_push |= ir.constant(inst.args[1]).is_none(),
                (_, Some(Space::Constant)) => reads_constants = true,
                _ => {}
            }
            wanted += self.want_arguments(inst, Function::ENTRY);
        }
        match self.graphics {
            Some(plan) => self.inputs.pointer = self.define_stage_inputs(plan),
            None => self.define_start_state(),
        }
        if indexes_push {
            let start = self.layout.push_constants.start;
            let place = [self.operand(self.inputs.pointer), Operand::constant(start)];
            self.inputs.push_constants =
                self.describe(self.layout.workgroup_counts - start, &place);
        }
        if reads_constants {
            self.inputs.constant_data =
                self.describe(ir.env.space_bytes(Space::Constant).next_multiple_of(4), &[]);
        }
        self.inputs.is_preloaded = wanted <= PRELOAD_DWORDS;
        if !self.inputs.is_preloaded {
            // Buffers are what loops use. The optimiser has placed the push constants.
            let buffers = self.layout.buffers.slots.len() * DESCRIPTOR_DWORDS as usize;
            let kept = if buffers <= PRELOAD_DWORDS / 2 {
                buffers
            } else {
                0
            };
            for argument in &mut self.inputs.arguments[kept..] {
                argument.wanted_in = Block::NONE;
            }
        }
        for dword in 0..self.inputs.arguments.len() as u32 {
            if self.is_lacking(dword) {
                self.fetch_arguments(dword);
            }
        }
    }

    fn define_start_state(&mut self) {
        let (isa, start) = (self.isa, self.needs.start);
        let mut results = Operands::new();
        let mut define = |this: &mut Self, class, reg| {
            let temp = this.out.value(class);
            results.push(temp.operand().fixed(reg));
            Word::Temp(temp)
        };
        self.inputs.pointer = define(
            self,
            S2,
            scalar_reg(start.sgpr(StartState::KERNARG_POINTER, isa)),
        );
        for (axis, id) in WORKGROUP_IDS.into_iter().enumerate() {
            if start.contains(id) && isa.generation() < Generation::Gfx12 {
                self.inputs.workgroup_ids[axis] = define(self, S1, scalar_reg(start.sgpr(id, isa)));
            }
        }
        for axis in 0..self.needs.start_vgprs(isa) as u8 {
            self.inputs.local_ids[usize::from(axis)] = define(self, V1, Reg(axis));
        }
        self.out
            .push(Opcode::new(Action::Inputs, Effects::PINNED), &results, &[]);
    }

    /// A descriptor for the bytes at a pointer and an offset, or else for the constant tables.
    fn describe(&mut self, bytes: u32, place: &[Operand]) -> Word {
        let [.., size, format] = BufferDescriptor::raw(self.isa.generation(), 0, bytes)
            .0
            .map(Operand::constant);
        let result = self.out.value(scalar_class(DESCRIPTOR_DWORDS));
        let operands: Operands = [size, format].iter().chain(place).copied().collect();
        self.out.push(
            Opcode::new(Action::Describe, Effects::empty()),
            &[result.operand(), CLOBBERS_SCC],
            &operands,
        );
        Word::Temp(result)
    }

    /// The descriptor of the push constants or the constant tables.
    pub(super) fn table_descriptor(&self, space: Space) -> Word {
        if space == Space::Push {
            self.inputs.push_constants
        } else {
            self.inputs.constant_data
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
    fn want_arguments(&mut self, inst: &Inst, block: Block) -> usize {
        let dwords = self.arguments_of(inst).unwrap_or_default();
        let arguments = &mut self.inputs.arguments[dwords.start as usize..dwords.end as usize];
        arguments
            .iter_mut()
            .map(|it| usize::from(std::mem::replace(&mut it.wanted_in, block) != block))
            .sum()
    }

    pub(super) fn note_wanted_arguments(&mut self, block: Block) {
        if !self.inputs.is_preloaded {
            for &value in self.ir.body(block) {
                self.want_arguments(&self.ir[value], block);
            }
        }
    }

    fn loaded(&self, dword: u32) -> Option<Word> {
        let loaded = self.inputs.arguments[dword as usize].loaded;
        loaded
            .filter(|(_, scope)| self.copies.is_open(*scope))
            .map(|(word, _)| word)
    }

    fn is_lacking(&self, dword: u32) -> bool {
        self.inputs.arguments[dword as usize].wanted_in == self.block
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
        let (op, size) = scalar_load(end - start, false);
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
                self.inputs.arguments[at as usize..][..piece as usize]
                    .iter_mut()
                    .for_each(|it| it.loaded = loaded);
            }
            at += piece;
        }
        Operand::group(&mut results, alignment(SGPR, size));
        let pointer = self.operand(self.inputs.pointer);
        self.out.push(
            Opcode::pure(op).with(Memory::at(4 * start as i32)),
            &results,
            &[pointer],
        );
    }

    /// The dword or the descriptor at an offset into the argument block.
    pub(super) fn argument(&mut self, offset: u32) -> Word {
        if self.loaded(offset / 4).is_none() {
            self.fetch_arguments(offset / 4);
        }
        self.loaded(offset / 4).expect("it has been fetched")
    }

    pub(super) fn arguments(&mut self, offset: u32, dwords: usize) -> Words {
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
        let mut opcode = Opcode::machine(scalar_load(dwords, false).0, effects);
        let mut operands = Operands::from_elem(self.operand(self.inputs.pointer), 1);
        match offset {
            Word::Const(offset) => opcode = opcode.with(Memory::at(offset as i32)),
            _ => operands.push(self.operand(offset)),
        }
        Word::Temp(self.out.emit(opcode, scalar_class(dwords), &operands))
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

    pub(super) fn system_value(&mut self, value: Value) -> Source {
        let inst = &self.ir[value];
        let axis = inst.index();
        let source = match inst.op {
            Ir::WorkgroupCount => self
                .argument(self.layout.workgroup_counts + 4 * axis as u32)
                .into(),
            Ir::WorkgroupId => self.workgroup_id(axis),
            Ir::LocalId => self.local_id(axis),
            _ => self.lane_id(),
        };
        if self.survey.is_scalar(value) {
            self.offer_in_sgpr(source.word);
        }
        source
    }

    fn workgroup_id(&mut self, axis: usize) -> Source {
        if self.isa.generation() < Generation::Gfx12 {
            return self.inputs.workgroup_ids[axis].into();
        }
        let register = Operand::physical(
            S1,
            scalar_reg(self.needs.start.sgpr(WORKGROUP_IDS[axis], self.isa)),
        );
        let (op, operands) = match axis {
            0 => (Op::s_mov_b32, &[register][..]),
            1 => (Op::s_pack_ll_b32_b16, &[register, Operand::constant(0)][..]),
            _ => (Op::s_pack_hh_b32_b16, &[register, Operand::constant(0)][..]),
        };
        self.out
            .emit(Opcode::machine(op, Effects::REMATERIALIZABLE), S1, operands)
            .into()
    }

    fn local_id(&mut self, axis: usize) -> Source {
        if self.isa.generation() < Generation::Gfx11 {
            return self.inputs.local_ids[axis].into();
        }
        let is_top = self.ir.env.workgroup_size[axis + 1..]
            .iter()
            .all(|&size| size == 1);
        let offset = PACKED_ID_BITS * axis as u32;
        let count = if is_top { 32 - offset } else { PACKED_ID_BITS };
        self.bit_field(false, self.inputs.local_ids[0].into(), offset, count, false)
    }

    pub(super) fn lane_id(&mut self) -> Source {
        let env = &self.ir.env;
        if env.invocations() == env.workgroup_size[0]
            && env.subgroups() == 1
            && self.inputs.local_ids[0].is_vgpr()
        {
            return self.inputs.local_ids[0].into();
        }
        self.derived(Derived::LaneId, |this| this.plus_lane_id(0.into()))
            .into()
    }

    pub(super) fn plus_lane_id(&mut self, base: Source) -> Word {
        let low = self.valu(Op::v_mbcnt_lo_u32_b32, &[u32::MAX.into(), base]);
        match self.isa.wave {
            Wave::W32 => low.word,
            Wave::W64 => {
                self.valu(Op::v_mbcnt_hi_u32_b32, &[u32::MAX.into(), low])
                    .word
            }
        }
    }
}
