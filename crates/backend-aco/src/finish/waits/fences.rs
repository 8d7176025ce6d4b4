//! Fences and barriers, as waits and cache invalidations.

use super::Waits;
use super::events::Events;
use crate::finish::flow::Tracker;
use crate::isa::{Cache, Fence, Generation, Inst, Memory, Op, Operand, Scope, Wait};

impl Waits {
    pub(super) fn fence(&mut self, fence: Fence, origin: u32, out: &mut Vec<Inst>) {
        let is_device = fence.scope == Scope::Device;
        let has_stale_cache = fence.global && fence.acquire && (is_device || self.spans_two_caches);
        // RDNA's loads and stores overtake each other even on the way to one cache.
        let may_be_overtaken = fence.release && (is_device || self.isa.is_rdna());
        // Shared memory has a queue of its own, so a cache that keeps its order does not help there.
        let must_finish = has_stale_cache || fence.global && (may_be_overtaken || fence.shared);
        let mut wait = Wait::NONE;
        if fence.shared {
            self.drain(Events::SHARED, &mut wait);
        }
        if fence.global && fence.release {
            self.drain(Events::SCALAR_BUFFER_LOAD, &mut wait);
        }
        if must_finish {
            self.drain(
                Events::LOAD | Events::SAMPLE | Events::STORE | Events::INVALIDATION,
                &mut wait,
            );
        }
        if has_stale_cache {
            self.drain(Events::SCRATCH_LOAD | Events::SCRATCH_STORE, &mut wait);
        }
        self.wait(wait, origin, out);
        if has_stale_cache {
            self.invalidate(is_device, origin, out);
        }
    }

    fn invalidate(&mut self, is_device: bool, origin: u32, out: &mut Vec<Inst>) {
        let (ops, cache): (&[Op], _) = match self.isa.generation() {
            Generation::Gfx8 | Generation::Gfx9 => (&[Op::buffer_wbinvl1], Cache::empty()),
            Generation::Gfx12 if is_device => (&[Op::global_inv], Cache::SCOPE_DEVICE),
            Generation::Gfx12 => (&[Op::global_inv], Cache::SCOPE_ENGINE),
            // The outer cache goes first, or the inner one could refill from it.
            _ if is_device => (&[Op::buffer_gl1_inv, Op::buffer_gl0_inv], Cache::empty()),
            _ => (&[Op::buffer_gl0_inv], Cache::empty()),
        };
        for &op in ops {
            self.step(
                &Inst::new(op, &[], &[])
                    .with(Memory {
                        cache,
                        ..Memory::default()
                    })
                    .with_origin(origin),
                out,
            );
        }
    }

    pub(super) fn barrier(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        if !self.isa.is_rdna() {
            // GCN cannot leave a barrier to take an exception, so nothing may be in flight.
            let mut wait = Wait::NONE;
            self.drain(Events::all(), &mut wait);
            self.wait(wait, inst.origin, out);
        }
        if self.isa.generation() < Generation::Gfx12 {
            return out.push(*inst);
        }
        const WORKGROUP_BARRIER: i32 = -1;
        let signal = Inst::new(
            Op::s_barrier_signal,
            &[],
            &[Operand::int(WORKGROUP_BARRIER)],
        );
        let wait = Inst::control(Op::s_barrier_wait, WORKGROUP_BARRIER as u16);
        out.extend([signal, wait].map(|it| it.with_origin(inst.origin)));
    }
}
