//! The last rebuild, which makes a target's own ops and accesses.

use super::flattening::Flattener;
use super::fusion::Fusion;
use super::rebuild::{Copier, Rewrite, builder_for, rebuild};
use super::waterfall::for_each_slot;
use super::wide_access::WideAccesses;
use super::{helpers, merging};
use crate::{
    Access, Block, Builder, Divergence, Function, ImageArgs, ImageFlags, Imm, Op, Space,
    Terminator, TooLarge, Tuning, Value,
};

pub(super) fn run(function: &mut Function, tuning: &Tuning) -> Result<(), TooLarge> {
    let divergence = Divergence::of(function);
    let mut pass = Lowering {
        tuning,
        flattener: Flattener::new(function, tuning, Some(&divergence)),
        accesses: WideAccesses::new(merging::plan(function, tuning, &divergence)),
        fusion: Fusion::new(function),
        divergence,
    };
    let builder = builder_for(function).for_target(tuning);
    *function = rebuild(function, builder, &mut pass)?;
    // Folding a branch can leave a break where a rebuild would not have put one.
    while !breaks_come_first(function) {
        *function = rebuild(function, builder_for(function).for_target(tuning), &mut ())?;
    }
    Ok(())
}

/// Whether each `if` that breaks does so in its first arm, and has an empty second one.
fn breaks_come_first(function: &Function) -> bool {
    function.blocks().all(|head| {
        let Terminator::If {
            otherwise, merge, ..
        } = function.terminator(head)
        else {
            return true;
        };
        match function.arm_breaks(head.next()..otherwise) {
            true => function.is_arm_empty(otherwise..merge),
            false => !function.arm_breaks(otherwise..merge),
        }
    })
}

struct Lowering<'a> {
    tuning: &'a Tuning,
    divergence: Divergence,
    flattener: Flattener,
    accesses: WideAccesses,
    fusion: Fusion,
}

impl Rewrite for Lowering<'_> {
    fn inst(&mut self, copy: &mut Copier, value: Value) -> Value {
        let inst = &copy.source[value];
        let is_guarded = self.tuning.guards_helpers
            && inst.writes_shared_state()
            && self.accesses.happens_at(value);
        if is_guarded {
            helpers::begin_guard(&mut copy.builder);
        }
        let special = match (inst.op, inst.imm) {
            (Op::FAdd | Op::FSub, _) => self.fusion.fuse(copy, value),
            (_, Imm::Access(access) | Imm::Atomic(_, access)) => {
                Some(self.access(copy, value, access))
            }
            (Op::BufferSize, _) => Some(self.with_slots(copy, value, 1)),
            (_, Imm::Image(image)) => {
                let has_sampler = image.flags.contains(ImageFlags::SAMPLER);
                Some(self.with_slots(copy, value, 1 + usize::from(has_sampler)))
            }
            _ if inst.op.keeps_uniform_operand() && self.divergence.is_uniform(inst.args[0]) => {
                Some(copy.value(inst.args[0]))
            }
            _ => None,
        };
        let result = special.unwrap_or_else(|| copy.inst(value));
        if is_guarded {
            helpers::end_guard(&mut copy.builder, result)
        } else {
            result
        }
    }

    fn flattens(&self, head: Block) -> bool {
        self.flattener.flattens(head)
    }
}

impl Lowering<'_> {
    fn needs_waterfall(&self, slots: &[Value]) -> bool {
        self.tuning.uniform_slots && slots.iter().any(|&slot| self.divergence.is_divergent(slot))
    }

    fn access(&mut self, copy: &mut Copier, value: Value, access: Access) -> Value {
        let inst = &copy.source[value];
        let is_uniform = access.is_read_only() && self.divergence.is_uniform(value);
        let max_offset = (self.tuning.memory)(access.space, is_uniform).max_offset;
        let prepared = self.accesses.prepare(copy, value, access, max_offset);
        let built = prepared.map(|it| {
            let base = [copy.value(inst.args[0])];
            let build = |b: &mut Builder, base: &[Value]| {
                b.op_with(inst.op, it.ty, &[base[0], it.offset, it.data], it.imm)
            };
            match access.space == Space::Buffer && self.needs_waterfall(&inst.args[..1]) {
                true => for_each_slot(&mut copy.builder, &base, it.ty, build),
                false => build(&mut copy.builder, &base),
            }
        });
        self.accesses.result(copy, value, built)
    }

    /// Copies an instruction whose first `count` operands are slots.
    fn with_slots(&self, copy: &mut Copier, value: Value, count: usize) -> Value {
        let (inst, args) = (&copy.source[value], copy.source.args(value));
        if !self.needs_waterfall(&args[..count]) {
            return copy.inst(value);
        }
        let args = copy.args(value);
        if let (Op::ImageSample, Imm::Image(image)) = (inst.op, inst.imm)
            && let Some(mut named) = ImageArgs::from_list(image, &args)
        {
            helpers::make_gradients_explicit(&mut copy.builder, &mut named, image.dim.axes());
            return for_each_slot(&mut copy.builder, &args[..count], inst.ty, |b, slots| {
                (named.image, named.sampler) = (slots[0], Some(slots[1]));
                b.image(Op::ImageSampleLod, inst.ty, image, named)
            });
        }
        let (slots, rest) = args.split_at(count);
        for_each_slot(&mut copy.builder, slots, inst.ty, |b, slots| {
            b.op_with(inst.op, inst.ty, &[slots, rest].concat(), inst.imm)
        })
    }
}
