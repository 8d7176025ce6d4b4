//! The rebuild that knows no target's ops: it unrolls, flattens, and takes values out of memory.

use super::address::Addresses;
use super::alias::{Origin, Region, is_fence};
use super::flattening::Flattener;
use super::forwarding::Forwarding;
use super::induction::Trips;
use super::promotion::{Candidates, Promoted};
use super::rebuild::{Copier, Rewrite, builder_for, rebuild};
use super::unrolling::Unroller;
use crate::{Access, Block, Function, Op, Space, TooLarge, Traits, Tuning, Type, Value};

/// Runs one round, and tells whether a loop waits for another.
pub(super) fn run(
    function: &mut Function,
    tuning: &Tuning,
    arrays: Candidates,
    unroll_budget: &mut u32,
) -> Result<bool, TooLarge> {
    let mut builder = builder_for(function);
    builder.keeps_indices = tuning.unscales_offsets;
    let mut pass = Simplification {
        bounds_checked: tuning.bounds_checked,
        unroller: Unroller::new(function, tuning, *unroll_budget),
        flattener: Flattener::new(function, tuning, None),
        promoted: arrays.into_variables(&mut builder),
        addresses: Addresses::default(),
        forwarding: Forwarding::new(Region::count(function)),
        last_loop_header: Block::NONE,
    };
    *function = rebuild(function, builder, &mut pass)?;
    *unroll_budget = pass.unroller.budget;
    Ok(pass.unroller.wants_another_round)
}

/// Whether a value is a push constant or a stage's input.
fn is_given_at_entry(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.access() {
        Some(access) => {
            access.space == Space::Push
                && inst.is_repeatable()
                && function[inst.args[1]].op == Op::Const
        }
        None => matches!(inst.op, Op::Input | Op::Interpolate),
    }
}

struct Simplification {
    bounds_checked: bool,
    unroller: Unroller,
    flattener: Flattener,
    promoted: Promoted,
    addresses: Addresses,
    forwarding: Forwarding,
    last_loop_header: Block,
}

impl Rewrite for Simplification {
    fn inst(&mut self, copy: &mut Copier, value: Value) -> Value {
        let inst = &copy.source[value];
        if let Some(access) = inst.access() {
            return self.access(copy, value, access);
        }
        if is_fence(inst) {
            self.forwarding.forget_all();
        } else if inst.op.is(Traits::EFFECT) {
            self.forwarding.write(Region::of(copy.source, inst), None);
        }
        copy.inst(value)
    }

    fn enter_block(&mut self, copy: &mut Copier, block: Block) {
        if block == Function::ENTRY {
            // Made here, they are shared and merged. Placement sinks them again.
            let source = copy.source;
            for &load in source
                .values()
                .iter()
                .filter(|&&value| is_given_at_entry(source, value))
            {
                copy.builder.loc = source[load].loc;
                self.inst(copy, load);
            }
        }
        let here = copy.builder.current_block();
        // An unrolled trip that follows another in one block has no back edge to fear.
        if copy.source.is_repeating_header(block)
            && std::mem::replace(&mut self.last_loop_header, here) != here
        {
            self.forwarding.forget_all();
        }
    }

    fn flattens(&self, head: Block) -> bool {
        self.flattener.flattens(head)
    }

    fn unrolls(&mut self, copy: &mut Copier, preheader: Block) -> Option<Trips> {
        self.unroller.plan(copy, preheader)
    }
}

impl Simplification {
    fn access(&mut self, copy: &mut Copier, value: Value, access: Access) -> Value {
        let source = copy.source;
        let mut inst = source[value];
        let (array, region) = (source.array_of(&inst), Region::of(source, &inst));
        let [base, offset, data] = inst.args.map(|arg| copy.operand(arg));
        let b = &mut copy.builder;
        let (offset, access) = self.addresses.canonical(b, offset, access);
        if let Some(array) = array.filter(|&array| self.promoted.contains(array)) {
            if inst.op == Op::Load {
                return self.promoted.load(b, array, inst.ty, offset, access.offset);
            }
            self.promoted.store(b, array, offset, access.offset, data);
            return b.undef(Type::VOID);
        }

        let origin = Origin {
            space: access.space,
            base,
            offset,
        };
        let grid = Forwarding::grid(origin, source.accessed_type(&inst), access);
        let place = grid
            .filter(|_| inst.op != Op::Atomic)
            .map(|grid| (grid, access.offset));
        if inst.op != Op::Load {
            self.forwarding.write(region, place);
        } else if let Some(known) = place.and_then(|place| self.forwarding.recall(b, region, place))
        {
            return known;
        }
        if let Some(old) = inst.access_mut() {
            *old = access;
        }
        let result = b.build_with(&mut inst, &[base, offset, data]);
        // A checked store may have been dropped, and then a load must give zero.
        let may_be_dropped = inst.op == Op::Store
            && self.bounds_checked
            && matches!(access.space, Space::Buffer | Space::Device);
        if let Some(place) = place.filter(|_| !may_be_dropped) {
            self.forwarding
                .remember(b, place, if inst.op == Op::Store { data } else { result });
        }
        result
    }
}
