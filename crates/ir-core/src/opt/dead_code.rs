//! Removes instructions that no effect depends on, and the ifs that are left with nothing to do.
//!
//! A loop that repeats always stays, since it may never end.

use crate::function::{BlockData, widen};
use crate::{Block, EntityVec, Function, Op, Terminator, Value};

pub(crate) fn run(function: &mut Function) {
    let Marker { live, needed, .. } = Marker::run(function);
    remove_values(function, &live);
    let is_idle = |block| function.construct_end(block).is_some() && !needed[block];
    if function.blocks().any(is_idle) {
        remove_constructs(function, &needed);
    }
}

struct Marker<'a> {
    function: &'a Function,
    value_blocks: EntityVec<Value, Block>,
    /// The head of the construct around each block, and of the one that ends at it.
    heads: EntityVec<Block, [Block; 2]>,
    live: EntityVec<Value, bool>,
    /// Whether the construct that each block opens must stay.
    needed: EntityVec<Block, bool>,
    values: Vec<Value>,
    constructs: Vec<Block>,
}

impl<'a> Marker<'a> {
    fn run(function: &'a Function) -> Self {
        let mut marker = Self {
            function,
            value_blocks: function.value_blocks(),
            heads: EntityVec::with_capacity(function.block_count()),
            live: EntityVec::filled(false, function.value_count()),
            needed: EntityVec::filled(false, function.block_count()),
            values: Vec::with_capacity(function.values().len()),
            constructs: Vec::with_capacity(function.block_count()),
        };
        marker.find_constructs();
        marker.mark_effects();
        loop {
            if let Some(value) = marker.values.pop() {
                marker.follow_value(value);
            } else if let Some(head) = marker.constructs.pop() {
                marker.follow_construct(head);
            } else {
                return marker;
            }
        }
    }

    fn find_constructs(&mut self) {
        let mut open: Vec<(Block, Block)> = Vec::new();
        for block in self.function.blocks() {
            let ended = open.pop_if(|(_, end)| *end == block);
            self.heads.push(
                [open.last().copied(), ended]
                    .map(|construct| construct.map_or(Block::NONE, |(head, _)| head)),
            );
            open.extend(self.function.construct_end(block).map(|end| (block, end)));
            if self.function.is_repeating_header(block) {
                self.mark_construct(block.previous());
            }
        }
    }

    /// A store to an array counts only if something reads the array.
    fn mark_effects(&mut self) {
        let function = self.function;
        let mut is_read = EntityVec::filled(false, function.env.arrays.len());
        let mut stores = Vec::new();
        for &value in function.values() {
            let inst = &function[value];
            match function.array_of(inst) {
                Some(array) if inst.op == Op::Store => {
                    stores.push((array, value));
                    continue;
                }
                Some(array) => is_read[array] = true,
                None => {}
            }
            if inst.has_effect() && inst.op != Op::Print {
                self.mark_value(value);
            }
        }
        for (_, store) in stores.into_iter().filter(|(array, _)| is_read[*array]) {
            self.mark_value(store);
        }
    }

    #[inline]
    fn mark_value(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value], true)
            && self.value_blocks[value] != Block::NONE
        {
            self.values.push(value);
        }
    }

    #[inline]
    fn mark_construct(&mut self, head: Block) {
        if head != Block::NONE && !std::mem::replace(&mut self.needed[head], true) {
            self.constructs.push(head);
        }
    }

    fn follow_value(&mut self, value: Value) {
        let [around, ended] = self.heads[self.value_blocks[value]];
        self.mark_construct(around);
        if self.function[value].op == Op::Phi {
            self.mark_construct(ended);
        }
        self.function
            .args(value)
            .iter()
            .for_each(|&arg| self.mark_value(arg));
    }

    fn follow_construct(&mut self, head: Block) {
        self.mark_construct(self.heads[head][0]);
        match self.function.terminator(head) {
            Terminator::If { condition, .. } => self.mark_value(condition),
            Terminator::Loop { exit, .. } => {
                for &breaks in self.function.predecessors(exit) {
                    self.mark_construct(self.heads[breaks][0]);
                }
            }
            _ => {}
        }
    }
}

fn remove_values(function: &mut Function, live: &EntityVec<Value, bool>) {
    let mut kept = 0;
    for data in function.blocks.values_mut() {
        let start = kept as u32;
        let old = widen(&data.insts);
        let phis = &function.order[old.start..][..data.phi_count as usize];
        data.phi_count = phis.iter().filter(|&&phi| live[phi]).count() as u32;
        for index in old {
            let value = function.order[index];
            function.order[kept] = value;
            kept += usize::from(live[value]);
        }
        data.insts = start..kept as u32;
    }
    function.order.truncate(kept);
}

/// Joins the head of each idle construct to the block after it.
fn remove_constructs(function: &mut Function, needed: &EntityVec<Block, bool>) {
    let mut renamed = EntityVec::filled(Block::NONE, function.block_count());
    let mut blocks = EntityVec::<Block, BlockData>::with_capacity(function.block_count());
    let mut first = Function::ENTRY;
    while first.index() < function.block_count() {
        let mut last = first;
        while let Some(end) = function.construct_end(last).filter(|_| !needed[last]) {
            last = end;
        }
        let (start, end) = (&function.blocks[first], &function.blocks[last]);
        let joined = blocks.push(BlockData {
            insts: start.insts.start..end.insts.end,
            phi_count: start.phi_count,
            predecessors: start.predecessors.clone(),
            ..*end
        });
        (renamed[first], renamed[last]) = (joined, joined);
        first = last.next();
    }
    for data in blocks.values_mut() {
        match &mut data.terminator {
            Terminator::If {
                otherwise, merge, ..
            } => (*otherwise, *merge) = (renamed[*otherwise], renamed[*merge]),
            Terminator::Loop { exit: to, .. }
            | Terminator::Jump(to)
            | Terminator::Break(to)
            | Terminator::Continue(to) => *to = renamed[*to],
            Terminator::Return => {}
        }
    }
    function
        .edges
        .iter_mut()
        .for_each(|from| *from = renamed[*from]);
    function.blocks = blocks;
}
