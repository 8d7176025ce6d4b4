//! What a shader has when it starts: its ids, its argument pointer, and the descriptors that it makes.

use ir_core::{Function, Op as Ir, Space, Traits, Value};
use machine_ir::{Effects, Operand, Reg};

use super::Selector;
use super::arguments::DESCRIPTOR_DWORDS;
use super::copies::Derived;
use super::emit::Operands;
use super::source::{Source, Word};
use crate::finish::StartState;
use crate::isa::{BufferDescriptor, Generation, Op, Wave};
use crate::machine::{Action, CLOBBERS_SCC, Opcode, S1, S2, V1, scalar_class, scalar_reg};

/// From gfx11, each axis of the local id has this many bits of `v0`.
const PACKED_ID_BITS: u32 = 10;
const WORKGROUP_IDS: [StartState; 3] = [
    StartState::WORKGROUP_ID_X,
    StartState::WORKGROUP_ID_Y,
    StartState::WORKGROUP_ID_Z,
];

#[derive(Default)]
pub(super) struct Start {
    workgroup_ids: [Word; 3],
    local_ids: [Word; 3],
    /// Descriptors for the push constants and the constant tables, if they are indexed at run time.
    push_constants: Word,
    constant_data: Word,
}

impl Selector<'_> {
    /// Defines the registers that the hardware fills, and fetches the arguments if they are few.
    pub(super) fn select_start(&mut self) {
        let ir = self.ir;
        self.out.loc = ir_core::SourceLoc::NONE;
        self.needs.start = StartState::KERNARG_POINTER;
        self.needs.local_id_axes = 1;
        let (mut indexes_push, mut reads_constants, mut wanted) = (false, false, 0);
        let insts = ir.values().iter().map(|&value| &ir[value]);
        for inst in insts.filter(|inst| !inst.op.is(Traits::ALU)) {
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
            Some(plan) => self.arguments.pointer = self.define_stage_inputs(plan),
            None => self.define_start_state(),
        }
        if indexes_push {
            let start = self.layout.push_constants.start;
            let place = [
                self.operand(self.arguments.pointer),
                Operand::constant(start),
            ];
            self.start.push_constants = self.describe(self.layout.workgroup_counts - start, &place);
        }
        if reads_constants {
            self.start.constant_data =
                self.describe(ir.env.space_bytes(Space::Constant).next_multiple_of(4), &[]);
        }
        self.preload_arguments(wanted);
    }

    fn define_start_state(&mut self) {
        let (isa, start) = (self.isa, self.needs.start);
        let mut results = Operands::new();
        let mut define = |this: &mut Self, class, reg| {
            let temp = this.out.value(class);
            results.push(temp.operand().fixed(reg));
            Word::Temp(temp)
        };
        self.arguments.pointer = define(
            self,
            S2,
            scalar_reg(start.sgpr(StartState::KERNARG_POINTER, isa)),
        );
        for (axis, id) in WORKGROUP_IDS.into_iter().enumerate() {
            if start.contains(id) && isa.generation() < Generation::Gfx12 {
                self.start.workgroup_ids[axis] = define(self, S1, scalar_reg(start.sgpr(id, isa)));
            }
        }
        for axis in 0..self.needs.start_vgprs(isa) as u8 {
            self.start.local_ids[usize::from(axis)] = define(self, V1, Reg(axis));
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
            self.start.push_constants
        } else {
            self.start.constant_data
        }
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
            return self.start.workgroup_ids[axis].into();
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
            return self.start.local_ids[axis].into();
        }
        let is_top = self.ir.env.workgroup_size[axis + 1..]
            .iter()
            .all(|&size| size == 1);
        let offset = PACKED_ID_BITS * axis as u32;
        let count = if is_top { 32 - offset } else { PACKED_ID_BITS };
        self.bit_field(false, self.start.local_ids[0].into(), offset, count, false)
    }

    pub(super) fn lane_id(&mut self) -> Source {
        let env = &self.ir.env;
        if env.invocations() == env.workgroup_size[0]
            && env.subgroups() == 1
            && self.start.local_ids[0].is_vgpr()
        {
            return self.start.local_ids[0].into();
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
