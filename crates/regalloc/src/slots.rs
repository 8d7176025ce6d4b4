//! Gives each spilled value a slot for its whole life.
//!
//! Values take slots in order of definition. One that is joined to others by phis tries their
//! slot first, with an exact test for interference, so that a variable that stays in memory is
//! not copied from slot to slot. Any other takes a slot whose values have all ended.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use machine_ir::{BlockId, Class, File, Function, LiveSets, Operand, Value};

use crate::Slot;
use crate::hints::Hints;
use crate::next_use::Uses;
use crate::position::Position;

/// The slots of one file.
#[derive(Default)]
pub(crate) struct Slots {
    of_value: Vec<Option<Slot>>,
    pub(crate) size: u32,
}

impl Slots {
    pub(crate) fn of(&self, value: Value) -> Option<Slot> {
        self.of_value.get(value.index()).copied().flatten()
    }

    /// Grows the spill area by one slot.
    pub(crate) fn append(size: &mut u32, class: Class) -> Slot {
        let slot = Slot(size.next_multiple_of(class.align()));
        *size = slot.0 + class.size();
        slot
    }
}

/// Where a value is defined: by a phi of `block`, or by the instruction just before `after`.
#[derive(Clone, Copy)]
struct Definition {
    block: BlockId,
    after: Position,
    is_phi: bool,
}

/// Slots of one class, each under the position after its last use so far.
type Pool = BinaryHeap<Reverse<(Position, Slot)>>;

pub(crate) struct SlotAssigner<'a, Op> {
    function: &'a Function<Op>,
    sets: &'a LiveSets,
    hints: &'a Hints,
    uses: &'a Uses,
    slots: Slots,
    of_web: Vec<Option<Slot>>,
    /// For each slot offset, the values in it that may still be live, with their ends.
    tenants: Vec<Vec<(Value, Position)>>,
    pools: Vec<(Class, Pool)>,
}

impl<'a, Op> SlotAssigner<'a, Op> {
    pub(crate) fn new(
        function: &'a Function<Op>,
        sets: &'a LiveSets,
        hints: &'a Hints,
        uses: &'a Uses,
    ) -> Self {
        let of_value = vec![None; function.value_count()];
        Self {
            function,
            sets,
            hints,
            uses,
            of_web: of_value.clone(),
            slots: Slots { of_value, size: 0 },
            tenants: Vec::new(),
            pools: Vec::new(),
        }
    }

    pub(crate) fn assign(mut self, file: File, is_spilled: impl Fn(Value) -> bool) -> Slots {
        let function = self.function;
        let needs_slot = |value: &Value| value.file() == file && is_spilled(*value);
        for block in function.blocks() {
            let at_start = Definition {
                block,
                after: Position::start(function, block),
                is_phi: true,
            };
            for phi in function
                .phis(block)
                .iter()
                .filter(|phi| needs_slot(&phi.result))
            {
                self.place(phi.result, at_start, function.inputs(phi));
            }
            for inst in function.inst_range(block) {
                let at = Definition {
                    block,
                    after: Position::of(block, inst).next(),
                    is_phi: false,
                };
                for value in function
                    .defined_by(&function.insts()[inst])
                    .filter(needs_slot)
                {
                    self.place(value, at, &[]);
                }
            }
        }
        self.slots
    }

    fn place(&mut self, value: Value, at: Definition, inputs: &[Operand]) {
        let web = self.hints[value].web as usize;
        let mut relatives: Vec<Slot> = self.of_web[web].into_iter().collect();
        relatives.extend(
            inputs
                .iter()
                .filter_map(|input| self.slots.of(input.value()?)),
        );
        relatives.dedup();
        let known = self
            .pools
            .iter()
            .position(|(class, _)| *class == value.class());
        let pool = known.unwrap_or_else(|| {
            self.pools.push((value.class(), Pool::new()));
            self.pools.len() - 1
        });
        let slot = (relatives.into_iter().find(|&slot| self.is_vacant(slot, at)))
            .or_else(|| self.take_ended(pool, at))
            .unwrap_or_else(|| Slots::append(&mut self.slots.size, value.class()));

        let last_block = self.sets.last_block(value);
        let end = match self.sets.is_live_out(last_block, value) {
            true => Position::end(self.function, last_block),
            false => self.hints[value].last_use,
        };
        self.tenants.resize_with(self.slots.size as usize, Vec::new);
        self.tenants[slot.0 as usize].push((value, end.next()));
        self.pools[pool].1.push(Reverse((end.next(), slot)));
        self.slots.of_value[value.index()] = Some(slot);
        self.of_web[web] = Some(slot);
    }

    fn take_ended(&mut self, pool: usize, at: Definition) -> Option<Slot> {
        loop {
            let &Reverse((end, slot)) = self.pools[pool].1.peek()?;
            if end > at.after {
                return None;
            }
            self.pools[pool].1.pop();
            // A slot that has a later tenant is in the pool under that tenant's end as well.
            let tenants = &mut self.tenants[slot.0 as usize];
            tenants.retain(|&(_, end)| end > at.after);
            if tenants.is_empty() {
                return Some(slot);
            }
        }
    }

    /// In SSA form, two values interfere only if one is live where the other is defined.
    fn is_vacant(&mut self, slot: Slot, at: Definition) -> bool {
        let block_end = Position::end(self.function, at.block);
        let tenants = &mut self.tenants[slot.0 as usize];
        tenants.retain(|&(_, end)| end > at.after);
        tenants.iter().all(|&(tenant, _)| {
            let is_sibling = at.is_phi && self.sets.first_block(tenant) == at.block;
            !is_sibling
                && !self.sets.is_live_out(at.block, tenant)
                && self.uses.first_from(tenant, at.after) > block_end
        })
    }
}
