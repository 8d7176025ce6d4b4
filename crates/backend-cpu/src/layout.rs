//! The storage of one worker thread. Generated code keeps nothing on the stack.
//!
//! ```text
//! header | slots | local ids | bounce | copies | push | constant arrays | shared | arena | frames
//! ```
//!
//! The arena holds vector constants, and values computed once for a dispatch or workgroup. A
//! subgroup's frame holds its private arrays and spills.

use ir_core::{Environment, Interface, Space};
use rustc_hash::FxHashMap;

use crate::{Error, LANE_IDS, LANES, Lanes};

pub(crate) const VECTOR_BYTES: u32 = size_of::<Lanes>() as u32;
/// The most bytes that one access may cover, from its lowest lane to its highest, and still be
/// checked once.
pub(crate) const MAX_SPAN: u32 = 8192;
/// The most words that a lane moves at once.
pub(crate) const MAX_WORDS: usize = 4;
pub(crate) const STAGED_VECTORS: usize = 8;
/// The room for copies of small ranges, with their padding.
pub(crate) const COPIES_BYTES: u32 = 4096;
const MAX_INVOCATIONS: u32 = 1 << 12;
const MAX_SLOTS: u32 = 1 << 20;
/// Keeps every offset into the storage well inside a signed 32-bit displacement.
const MAX_STORAGE_BYTES: u64 = 1 << 28;
/// Storage for each byte of an array, which a [`Window`]'s margins or the lanes multiply.
const MOST_GROWTH: u64 = 11;

/// What generated code and the host share.
#[repr(C, align(64))]
pub(crate) struct Header {
    /// Vectors that are taken apart lane by lane.
    pub(crate) staging: [Lanes; STAGED_VECTORS],
    /// Counts work down to the next check for cancellation.
    pub(crate) fuel: i32,
    /// Which request the code is making of the host.
    pub(crate) site: u32,
    pub(crate) group: [u32; 3],
    pub(crate) groups: [u32; 3],
    pub(crate) groups_left: u32,
    /// The subgroups of this workgroup that have not ended.
    pub(crate) running: u32,
    /// If barriers are counted: the subgroups that wait at one, and how many have opened.
    pub(crate) waiting: u32,
    pub(crate) opened: u32,
    /// Not zero while no other thread works on the dispatch.
    pub(crate) is_alone: u32,
    /// The floating-point control word of the shader, then of the host.
    pub(crate) float_modes: [u32; 2],
    /// The registers, during a request.
    pub(crate) scalars: [u64; 32],
    pub(crate) vectors: [Lanes; 32],
}

/// The start of a subgroup's frame.
#[repr(C, align(32))]
pub(crate) struct FrameHeader {
    /// Where its code goes on after a barrier.
    pub(crate) resume: u64,
    /// The next frame, in a ring.
    pub(crate) next: u64,
    pub(crate) subgroup: u32,
    /// [`Header::opened`], when it came to a counted barrier.
    pub(crate) opened: u32,
}

/// A buffer range, as generated code sees it. The sizes stop short of 2 GiB, since gathers take
/// signed offsets; the host serves the rest.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct SlotEntry {
    pub(crate) start: u64,
    /// The size for each [`Right`], or 0 if the host must do it.
    pub(crate) sizes: [u32; 6],
}

/// What code may do to a range by itself. Atomics need one that is aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Right {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
    LongAtomicWrite,
    /// To load bytes that it then ignores.
    Overread,
}

impl SlotEntry {
    /// One more than the last offset at which so many bytes fit.
    pub(crate) fn bound(&self, right: Right, bytes: u32) -> u32 {
        (self.sizes[right as usize] + 1).saturating_sub(bytes)
    }
}

/// The buffer that an access by device address last missed, as it will likely want that again. It
/// stops short of any multiple of 2^32, so all its addresses have one high word.
#[repr(C, align(32))]
pub(crate) struct Recent {
    /// The halves of its address.
    pub(crate) low: Lanes,
    pub(crate) high: Lanes,
    /// Its [`SlotEntry::bound`] for the access.
    pub(crate) bound: Lanes,
    pub(crate) start: u64,
}

/// The offset of a field, as a displacement.
macro_rules! field {
    ($type:ident.$field:ident) => {
        std::mem::offset_of!($crate::layout::$type, $field) as u32
    };
}
pub(crate) use field;

/// The local ids of one subgroup: three axes and the index, then the lanes that exist.
pub(crate) type SubgroupIds = [Lanes; 5];
pub(crate) const INDEX_ROW: usize = 3;
pub(crate) const PRESENT_ROW: usize = 4;

pub(crate) fn local_ids(env: &Environment) -> impl Iterator<Item = SubgroupIds> {
    let ([width, height, _], invocations) = (env.workgroup_size, env.invocations());
    (0..env.subgroups()).map(move |subgroup| {
        let index = LANE_IDS.map(|lane| subgroup * LANES as u32 + lane);
        // Missing lanes may hold anything, so they continue the pattern of the others.
        let on_axis = |size: u32, stride: u32| {
            index.map(|index| match size {
                1 => 0,
                _ if size * stride == invocations => index / stride,
                _ => index / stride % size,
            })
        };
        [
            on_axis(width, 1),
            on_axis(height, width),
            on_axis(env.workgroup_size[2], width * height),
            on_axis(invocations, 1),
            index.map(|index| if index < invocations { u32::MAX } else { 0 }),
        ]
    })
}

/// Memory with enough margin that an index needs only a mask.
///
/// Code computes `(index + bias) & mask` for lane 0, takes the bias off again, and adds a
/// displacement and each lane's distance, which are each at most `reach`. If any lane is inside the
/// memory, the mask changes nothing.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    pub(crate) start: u32,
    pub(crate) bytes: u32,
}

impl Window {
    pub(crate) fn reach(self) -> u32 {
        self.bytes.next_multiple_of(64) + 64
    }

    pub(crate) fn bias(self) -> u32 {
        2 * self.reach()
    }

    pub(crate) fn mask(self) -> u32 {
        (2 * self.bias()).next_power_of_two() - 1
    }

    /// The margin before the start.
    pub(crate) fn before(self) -> u32 {
        self.bias() + self.reach()
    }

    /// Its size with both margins.
    pub(crate) fn outer_bytes(self) -> u32 {
        self.before() + self.mask() + 1
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// One [`SlotEntry`] for each slot, then an empty one for slots out of range.
    pub(crate) slots: u32,
    pub(crate) slot_count: u32,
    pub(crate) local_ids: u32,
    /// Stands in for a buffer when an access is not wholly inside it.
    pub(crate) bounce: u32,
    /// Padded copies of small ranges, which code may read past the end of.
    pub(crate) copies: u32,
    pub(crate) push: Window,
    pub(crate) constant: Window,
    pub(crate) shared: Window,
    /// The private bytes of one invocation. Lanes alternate word by word.
    pub(crate) private_bytes: u32,
    /// Where each [`Recent`] is.
    pub(crate) recents: Vec<u32>,
    arena_start: u32,
    arena: Vec<Lanes>,
    pool: FxHashMap<Lanes, u32>,
    /// The free part of the vector that scalars are being taken from.
    scalar_room: std::ops::Range<u32>,
}

pub(crate) fn check_limit(what: &'static str, needed: u64, limit: u64) -> Result<(), Error> {
    match needed <= limit {
        true => Ok(()),
        false => Err(Error::TooLarge {
            what,
            needed,
            limit,
        }),
    }
}

pub(crate) fn check_storage(bytes: u64) -> Result<(), Error> {
    check_limit("bytes of storage for a workgroup", bytes, MAX_STORAGE_BYTES)
}

impl Layout {
    /// Where private arrays start in a frame.
    pub(crate) const PRIVATE: u32 = size_of::<FrameHeader>() as u32;

    pub(crate) fn new(env: &Environment, interface: &Interface) -> Result<Self, Error> {
        let slot_count = interface.slot_count();
        check_limit(
            "invocations in a workgroup",
            env.invocations().into(),
            MAX_INVOCATIONS.into(),
        )?;
        check_limit("descriptors", slot_count.into(), MAX_SLOTS.into())?;
        let [constant, shared, private] =
            [Space::Constant, Space::Shared, Space::Private].map(|space| env.space_bytes(space));
        let sizes = [interface.push_constant_bytes, constant, shared, private];
        check_storage(
            sizes
                .iter()
                .map(|&bytes| MOST_GROWTH * u64::from(bytes))
                .sum(),
        )?;

        let mut end = size_of::<Header>() as u32;
        let mut take = |bytes: u32| {
            let start = end;
            end = (end + bytes).next_multiple_of(64);
            start
        };
        let slots = take((slot_count + 1) * size_of::<SlotEntry>() as u32);
        let local_ids = take(env.subgroups() * size_of::<SubgroupIds>() as u32);
        let bounce = take(MAX_SPAN);
        let copies = take(COPIES_BYTES);
        let [push, constant, shared] = [sizes[0], constant, shared].map(|bytes| {
            let window = Window { start: 0, bytes };
            let start = take(window.outer_bytes()) + window.before();
            Window { start, bytes }
        });
        Ok(Self {
            slots,
            slot_count,
            local_ids,
            bounce,
            copies,
            push,
            constant,
            shared,
            private_bytes: private.next_multiple_of(4),
            recents: Vec::new(),
            arena_start: end,
            arena: Vec::new(),
            pool: FxHashMap::default(),
            scalar_room: 0..0,
        })
    }

    /// Where a slot's [`SlotEntry`] is.
    pub(crate) fn slot(&self, slot: usize) -> u32 {
        self.slots + (slot * size_of::<SlotEntry>()) as u32
    }

    /// Where spills start in a frame. The widest access fits at any private offset up to the end.
    pub(crate) fn private_end(&self) -> u32 {
        Self::PRIVATE + (self.private_bytes / 4 + MAX_WORDS as u32 + 1) * VECTOR_BYTES
    }

    /// Room for this many vectors.
    pub(crate) fn reserve(&mut self, vectors: usize) -> u32 {
        let start = self.arena_end();
        self.arena.resize(self.arena.len() + vectors, [0; LANES]);
        start
    }

    pub(crate) fn reserve_recent(&mut self) -> u32 {
        let start = self.reserve(size_of::<Recent>() / size_of::<Lanes>());
        self.recents.push(start);
        start
    }

    /// Room for one scalar register.
    pub(crate) fn reserve_scalar(&mut self) -> u32 {
        if self.scalar_room.is_empty() {
            let start = self.reserve(1);
            self.scalar_room = start..start + VECTOR_BYTES;
        }
        self.scalar_room.start += 8;
        self.scalar_room.start - 8
    }

    pub(crate) fn intern(&mut self, lanes: Lanes) -> u32 {
        let end = self.arena_end();
        *self.pool.entry(lanes).or_insert_with(|| {
            self.arena.push(lanes);
            end
        })
    }

    /// Where the arena starts, and what it holds before any code has run.
    pub(crate) fn arena(&self) -> (u32, &[Lanes]) {
        (self.arena_start, &self.arena)
    }

    pub(crate) fn arena_end(&self) -> u32 {
        self.arena_start + self.arena.len() as u32 * VECTOR_BYTES
    }
}

/// The frames that follow the arena.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frames {
    pub(crate) start: u32,
    pub(crate) stride: u32,
    /// Unless they take turns, subgroups run one after another in one frame.
    pub(crate) count: u32,
}

impl Frames {
    pub(crate) fn new(layout: &Layout, bytes: u64, count: u32) -> Result<Self, Error> {
        let start = layout.arena_end().next_multiple_of(64);
        // An odd number of cache lines spreads the frames over all sets.
        let stride = bytes.next_multiple_of(64) | 64;
        check_storage(u64::from(start) + stride * u64::from(count))?;
        let stride = stride as u32;
        Ok(Self {
            start,
            stride,
            count,
        })
    }

    pub(crate) fn end(self) -> u32 {
        self.start + self.stride * self.count
    }
}
