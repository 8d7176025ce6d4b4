//! What each counter counts.

use crate::isa::{Counter, Export, Flags, Format, Generation, Inst, Kind, Op, Type};

bitflags::bitflags! {
    /// Kinds of unfinished operation.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Events: u16 {
        const LOAD = 1;
        const SCRATCH_LOAD = 1 << 1;
        const INVALIDATION = 1 << 2;
        const SAMPLE = 1 << 3;
        const STORE = 1 << 4;
        const SCRATCH_STORE = 1 << 5;
        const SHARED = 1 << 6;
        /// A shuffle, which uses the shared memory unit but no memory.
        const SHUFFLE = 1 << 7;
        const SCALAR_LOAD = 1 << 8;
        const SCALAR_BUFFER_LOAD = 1 << 9;
        const MESSAGE = 1 << 10;
        const PARAMETER_LOAD = 1 << 11;
        const POSITION_EXPORT = 1 << 12;
        const PARAMETER_EXPORT = 1 << 13;
        const DUAL_SOURCE_EXPORT = 1 << 14;
        /// Colours and depth, or primitives. No shader has both.
        const OTHER_EXPORT = 1 << 15;

        const EXPORTS = 0b1111 << 12;
    }
}

impl Events {
    pub(super) fn of(inst: &Inst, generation: Generation) -> Option<Self> {
        let info = inst.op.info();
        let returns = inst.dst[0].is_some();
        Some(match info.format {
            Format::Smem if info.src.first() == Some(&Type::B128) => Self::SCALAR_BUFFER_LOAD,
            Format::Smem => Self::SCALAR_LOAD,
            Format::Ds if info.kind == Kind::Plain => Self::SHUFFLE,
            Format::Ds => Self::SHARED,
            Format::Scratch if returns => Self::SCRATCH_LOAD,
            Format::Scratch => Self::SCRATCH_STORE,
            Format::Image if inst.op.has(Flags::SAMPLER) => Self::SAMPLE,
            Format::Buffer if info.src.is_empty() => return None,
            _ if inst.op == Op::global_inv && generation == Generation::Gfx12 => Self::INVALIDATION,
            format if format.is_vmem() && returns => Self::LOAD,
            format if format.is_vmem() => Self::STORE,
            Format::ParamLoad => Self::PARAMETER_LOAD,
            Format::Export => match inst.mods.export().target {
                Export::PARAMETER.. => Self::PARAMETER_EXPORT,
                Export::DUAL_SOURCE.. => Self::DUAL_SOURCE_EXPORT,
                Export::POSITION..Export::PRIMITIVE => Self::POSITION_EXPORT,
                ..Export::POSITION | Export::PRIMITIVE => Self::OTHER_EXPORT,
            },
            _ if inst.op == Op::s_sendmsg => Self::MESSAGE,
            _ => return None,
        })
    }

    /// The kinds that have a counter to themselves on gfx12.
    #[inline]
    pub(super) fn of_counter(counter: Counter) -> Self {
        match counter {
            Counter::Load => Self::LOAD | Self::SCRATCH_LOAD | Self::INVALIDATION,
            Counter::Store => Self::STORE | Self::SCRATCH_STORE,
            Counter::Sample => Self::SAMPLE,
            Counter::Export => Self::PARAMETER_LOAD | Self::EXPORTS,
            Counter::Shared => Self::SHARED | Self::SHUFFLE,
            Counter::Scalar => Self::SCALAR_LOAD | Self::SCALAR_BUFFER_LOAD | Self::MESSAGE,
        }
    }

    /// The counters that count these kinds.
    #[inline]
    pub(super) fn counters(self, generation: Generation) -> impl Iterator<Item = Counter> {
        let own = Counter::ALL
            .into_iter()
            .filter(move |&counter| self.intersects(Self::of_counter(counter)));
        own.map(move |counter| counter.on(generation))
    }

    /// The kinds that share a counter on a generation.
    #[inline]
    pub(super) fn counted_by(counter: Counter, generation: Generation) -> Self {
        let mut events = Self::empty();
        for other in Counter::ALL {
            events.set(Self::of_counter(other), other.on(generation) == counter);
        }
        events
    }
}
