//! Finds reads of device memory that lack the fence which would let them see an earlier write.
//!
//! The simulator has no caches, so it tracks the writes that no fence has published yet.

use backend_agx::isa::Opcode;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fault;
use super::program::Program;
use super::simd_group::Step;

/// One lane of the workgroup.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Thread {
    pub(super) group: u32,
    pub(super) lane: usize,
}

/// Each part is absent for code that cannot make its mistake, which skips the bookkeeping.
#[derive(Default)]
pub(super) struct Visibility {
    in_workgroup: Option<InWorkgroup>,
    in_device: Option<InDevice>,
    /// Writes that the texture unit cannot see, each with its thread and the fence that it needs.
    texels: Option<FxHashMap<u64, (Thread, Opcode)>>,
}

/// A threadgroup barrier does not order device memory: that takes a memory barrier.
#[derive(Default)]
struct InWorkgroup {
    /// The unfenced stores since the last barrier, each with the SIMD-group that made it.
    recent: Vec<(u64, u32)>,
    /// The unfenced stores from before it.
    stale: FxHashMap<u64, u32>,
}

/// A memory barrier and an atomic do not hand stores to another workgroup: that takes the device
/// fences too. Coherent stores are left out, since they may be atomic ones.
#[derive(Default)]
struct InDevice {
    /// This workgroup's stores since its last device fences.
    unpublished: Vec<u64>,
    /// How many of them came before a memory barrier, and how many before an atomic after that.
    fenced: usize,
    handed_over: usize,
    /// What earlier workgroups handed over without publishing it.
    stale: FxHashSet<u64>,
}

impl Visibility {
    pub(super) fn new(program: &Program) -> Self {
        let hands_over = program.has(Opcode::MemoryBarrier) && program.has(Opcode::Atomic);
        Self {
            in_workgroup: program.has(Opcode::Barrier).then(Default::default),
            in_device: hands_over.then(Default::default),
            texels: program.has(Opcode::Fetch).then(Default::default),
        }
    }

    pub(super) fn end_workgroup(&mut self) {
        self.in_workgroup = self.in_workgroup.take().map(|_| Default::default());
        self.texels.iter_mut().for_each(FxHashMap::clear);
        if let Some(device) = &mut self.in_device {
            device
                .stale
                .extend(&device.unpublished[..device.handed_over]);
            device.forget_stores();
        }
    }

    pub(super) fn store(&mut self, address: u64, group: u32, is_coherent: bool) {
        if let Some(workgroup) = &mut self.in_workgroup {
            workgroup.recent.push((address, group));
        }
        if let Some(device) = &mut self.in_device {
            device.stale.remove(&address);
            device.unpublished.extend((!is_coherent).then_some(address));
        }
    }

    pub(super) fn atomic(&mut self, address: u64, thread: Thread) {
        if let Some(device) = &mut self.in_device {
            device.handed_over = device.fenced;
        }
        if let Some(texels) = &mut self.texels {
            texels.insert(address, (thread, Opcode::FlushToTexture));
        }
    }

    pub(super) fn write_texel(&mut self, address: u64, thread: Thread) {
        if let Some(texels) = &mut self.texels {
            texels.insert(address, (thread, Opcode::ImageBarrier3));
        }
    }

    pub(super) fn is_stale(&self, address: u64, group: u32) -> bool {
        let writer = (self.in_workgroup.as_ref()).and_then(|known| known.stale.get(&address));
        writer.is_some_and(|&writer| writer != group)
            || (self.in_device.as_ref()).is_some_and(|known| known.stale.contains(&address))
    }

    /// A thread must see its own writes to an image.
    pub(super) fn check_fetch(&self, address: u64, thread: Thread) -> Result<(), Fault> {
        match self.texels.as_ref().and_then(|texels| texels.get(&address)) {
            Some(&(writer, _)) if writer == thread => Err(Fault::Unordered(address)),
            _ => Ok(()),
        }
    }

    pub(super) fn fence(&mut self, opcode: Opcode, group: u32) {
        if let (Opcode::MemoryBarrier, Some(workgroup)) = (opcode, &mut self.in_workgroup) {
            workgroup.recent.retain(|&(_, writer)| writer != group);
            workgroup.stale.retain(|_, writer| *writer != group);
        }
        match (opcode, &mut self.in_device) {
            (Opcode::MemoryBarrier, Some(device)) => device.fenced = device.unpublished.len(),
            (Opcode::DeviceBarrier1, Some(device)) => device.forget_stores(),
            _ => {}
        }
        if let (Opcode::ImageBarrier3 | Opcode::FlushToTexture, Some(texels)) =
            (opcode, &mut self.texels)
        {
            texels.retain(|_, &mut (writer, needed)| (writer.group, needed) != (group, opcode));
        }
    }

    pub(super) fn pass_barrier(&mut self) {
        if let Some(workgroup) = &mut self.in_workgroup {
            workgroup.stale.extend(workgroup.recent.drain(..));
        }
    }
}

impl InDevice {
    fn forget_stores(&mut self) {
        self.unpublished.clear();
        (self.fenced, self.handed_over) = (0, 0);
    }
}

impl Step<'_, '_> {
    pub(super) fn thread(&self, lane: usize) -> Thread {
        let group = self.group.index;
        Thread { group, lane }
    }
}
