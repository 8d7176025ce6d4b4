//! Checks the waits and invalidations that release and acquire need.
//!
//! Simulated memory is always coherent, so a missing wait would go unnoticed. Instead each word
//! remembers the store that last wrote it, and each wave learns how far the stores of others had
//! got when it synchronized with them: at a barrier, or by reading what their atomic wrote. A
//! load of a word whose store came before such a point must find that store waited for, and every
//! cache between the two waves bypassed or invalidated since. Loads that race are not checked.

use backend_aco::isa::{Cache, Format, Generation, Inst, Kind, Op};
use rustc_hash::FxHashMap;

use super::counters::Space;
use super::error::Fault;
use super::wave::Wave;

/// A set of caches, with a bit for each of [`CACHE_NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Caches(u8);

const CACHE_NAMES: [&str; 3] = ["compute unit's", "shader array's", "scalar"];

impl Caches {
    const NONE: Self = Self(0);
    const UNIT: Self = Self(0b001);
    const ARRAY: Self = Self(0b010);
    const VECTOR: Self = Self(0b011);
    const SCALAR: Self = Self(0b100);
    const ALL: Self = Self(0b111);

    fn of_scope(cache: Cache) -> Self {
        match cache & Cache::SCOPE_SYSTEM {
            Cache::SCOPE_ENGINE => Self(Self::UNIT.0 | Self::SCALAR.0),
            scope if scope.is_empty() => Self::NONE,
            _ => Self::ALL,
        }
    }

    /// Those that a load with these cache bits misses on purpose.
    fn bypassed(generation: Generation, cache: Cache) -> Self {
        match generation {
            Generation::Gfx12 => Self::of_scope(cache),
            _ if !cache.contains(Cache::GLC) => Self::NONE,
            Generation::Gfx10 | Generation::Gfx10_3 if !cache.contains(Cache::DLC) => {
                Self(Self::UNIT.0 | Self::SCALAR.0)
            }
            _ => Self::ALL,
        }
    }

    /// Those that an instruction invalidates, if it is a cache operation.
    pub(super) fn invalidated(op: Op, cache: Cache) -> Option<Self> {
        Some(match op {
            Op::buffer_gl0_inv => Self::UNIT,
            Op::buffer_gl1_inv | Op::s_gl1_inv => Self::ARRAY,
            Op::buffer_wbinvl1 | Op::buffer_wbinvl1_vol => Self::VECTOR,
            Op::global_inv | Op::global_wbinv => Self(Self::of_scope(cache).0 & Self::VECTOR.0),
            Op::s_dcache_inv => Self::SCALAR,
            Op::global_wb | Op::s_dcache_wb => Self::NONE,
            _ => return None,
        })
    }

    fn indices(self) -> impl Iterator<Item = usize> {
        super::bits::ones(self.0.into())
    }
}

/// How far a wave's stores had got at some point. Stores are numbered from 1.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Progress {
    issued: u32,
    /// The last store to device memory, and to LDS, up to which all had completed.
    device: u32,
    lds: u32,
}

impl Progress {
    /// Whether a store to device memory had completed.
    pub(super) fn has_completed(self, store: u32) -> bool {
        store <= self.device
    }

    pub(super) fn of(wave: &Wave) -> Self {
        let issued = wave.knowledge.stores;
        let complete = |space| {
            wave.counters
                .first_incomplete_store(space)
                .map_or(issued, |first| first - 1)
        };
        Self {
            issued,
            device: complete(Space::Device),
            lds: complete(Space::Lds),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Known {
    progress: Progress,
    /// For each cache, `progress.issued` when it was last invalidated.
    fresh: [u32; CACHE_NAMES.len()],
}

/// What a wave knows of other waves' stores.
#[derive(Clone, Debug, Default)]
pub(super) struct Knowledge {
    /// How many stores it has issued itself.
    pub stores: u32,
    own_fresh_in_scalar_cache: u32,
    others: FxHashMap<u32, Known>,
    /// Whether some wave passed a barrier with LDS stores in flight. Mostly none has.
    suspects_lds: bool,
}

impl Knowledge {
    pub(super) fn learn(&mut self, wave: u32, progress: Progress) {
        if progress.issued > 0 {
            let known = &mut self.others.entry(wave).or_default().progress;
            known.issued = known.issued.max(progress.issued);
            known.device = known.device.max(progress.device);
            known.lds = known.lds.max(progress.lds);
            self.suspects_lds |= known.lds < known.issued;
        }
    }

    pub(super) fn invalidate(&mut self, caches: Caches) {
        for cache in caches.indices() {
            for known in self.others.values_mut() {
                known.fresh[cache] = known.progress.issued;
            }
        }
        if caches.0 & Caches::SCALAR.0 != 0 {
            self.own_fresh_in_scalar_cache = self.stores;
        }
    }
}

/// The store that last wrote a word.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Write {
    /// 0 if none has.
    wave: u32,
    number: u32,
    offset: u32,
    /// For an atomic, which can release earlier stores: how far those had completed.
    releases: Option<u32>,
    bytes: u8,
}

impl Write {
    /// The store that `wave` is about to issue.
    pub(super) fn next(wave: &Wave, is_atomic: bool) -> Self {
        Self {
            wave: wave.id,
            number: wave.knowledge.stores + 1,
            offset: wave.pc,
            releases: is_atomic.then(|| Progress::of(wave).device),
            bytes: 0,
        }
    }

    fn of_bytes(self, address: u64, size: usize) -> Self {
        Self {
            bytes: byte_mask(address, size),
            ..self
        }
    }

    fn overlaps(&self, address: u64, size: usize) -> bool {
        self.bytes & byte_mask(address, size) != 0
    }
}

fn byte_mask(address: u64, size: usize) -> u8 {
    ((((1u32 << size) - 1) << (address % 4)) & 0xf) as u8
}

/// How a load reaches memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Path {
    is_scalar: bool,
    bypasses: Caches,
}

impl Path {
    pub(super) fn of(inst: &Inst, generation: Generation) -> Self {
        let is_atomic = matches!(inst.op.kind(), Kind::Atomic(_));
        let cache = inst.mods.memory().cache | inst.mods.image().cache;
        Self {
            is_scalar: inst.op.format() == Format::Smem,
            bypasses: if is_atomic {
                Caches::ALL
            } else {
                Caches::bypassed(generation, cache)
            },
        }
    }
}

const PAGE_WORDS: usize = 256;

/// The last store to every word of device memory and of the running workgroup's LDS.
pub(super) struct History {
    device: FxHashMap<u64, Box<[Write; PAGE_WORDS]>>,
    /// Never cleared: a wave learns nothing about LDS from other workgroups.
    lds: Vec<Write>,
    wgp_mode: bool,
    /// The first wave of the running workgroup; later ids are its other waves.
    pub first_wave: u32,
}

impl History {
    pub(super) fn new(lds_bytes: usize, wgp_mode: bool) -> Self {
        Self {
            device: FxHashMap::default(),
            lds: vec![Write::default(); lds_bytes / 4],
            wgp_mode,
            first_wave: 0,
        }
    }

    fn locate(address: u64) -> (u64, usize) {
        let word = address / 4;
        (word / PAGE_WORDS as u64, word as usize % PAGE_WORDS)
    }

    #[inline]
    pub(super) fn store(&mut self, address: u64, size: usize, write: Write) {
        let (page, word) = Self::locate(address);
        let page = self.device.entry(page);
        page.or_insert_with(|| Box::new([Write::default(); PAGE_WORDS]))[word] =
            write.of_bytes(address, size);
    }

    #[inline]
    pub(super) fn store_lds(&mut self, address: u32, size: usize, write: Write) {
        self.lds[address as usize / 4] = write.of_bytes(address.into(), size);
    }

    #[inline]
    pub(super) fn load(
        &self,
        wave: &mut Wave,
        address: u64,
        size: usize,
        path: Path,
    ) -> Result<(), Fault> {
        let (page, word) = Self::locate(address);
        match self.device.get(&page).map(|page| &page[word]) {
            Some(write) if write.overlaps(address, size) => self.check(wave, write, path),
            _ => Ok(()),
        }
    }

    fn check(&self, wave: &mut Wave, write: &Write, path: Path) -> Result<(), Fault> {
        let known = match write.releases {
            // One wave's vector accesses stay in order.
            _ if write.wave == wave.id && !path.is_scalar => return Ok(()),
            _ if write.wave == wave.id => Known {
                progress: Progress::of(wave),
                fresh: [wave.knowledge.own_fresh_in_scalar_cache; CACHE_NAMES.len()],
            },
            Some(complete) => {
                if path.bypasses != Caches::NONE {
                    let issued = write.number - 1;
                    let progress = Progress {
                        issued,
                        device: complete,
                        lds: issued,
                    };
                    wave.knowledge.learn(write.wave, progress);
                }
                return Ok(());
            }
            None => match wave.knowledge.others.get(&write.wave) {
                Some(known) if write.number <= known.progress.issued => *known,
                _ => return Ok(()),
            },
        };
        let between = match (path.is_scalar, write.wave >= self.first_wave) {
            (true, _) => Caches::SCALAR,
            (false, true) if self.wgp_mode => Caches::UNIT,
            // The waves share a compute unit, whose cache keeps their accesses in order.
            (false, true) => return Ok(()),
            (false, false) => Caches::VECTOR,
        };
        let store = write.offset;
        if !known.progress.has_completed(write.number) {
            return Err(Fault::MissingRelease { store });
        }
        let mut used = Caches(between.0 & !path.bypasses.0).indices();
        match used.find(|&cache| known.fresh[cache] < write.number) {
            Some(cache) => Err(Fault::MissingAcquire {
                store,
                cache: CACHE_NAMES[cache],
            }),
            None => Ok(()),
        }
    }

    #[inline]
    pub(super) fn load_lds(&self, wave: &Wave, address: u32, size: usize) -> Result<(), Fault> {
        if !wave.knowledge.suspects_lds {
            return Ok(());
        }
        let write = &self.lds[address as usize / 4];
        let is_late = |known: &Known| {
            (known.progress.lds + 1..=known.progress.issued).contains(&write.number)
        };
        if write.overlaps(address.into(), size)
            && wave.knowledge.others.get(&write.wave).is_some_and(is_late)
        {
            return Err(Fault::MissingRelease {
                store: write.offset,
            });
        }
        Ok(())
    }
}
