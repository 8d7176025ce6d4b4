//! Serves the requests of generated code for buffers and shared memory.

use ir_core::{AtomicOp, Space, Type, eval};
use smallvec::SmallVec;

use super::Storage;
use super::memory::Element;
use super::resources::Resources;
use crate::layout::{MAX_WORDS, field};
use crate::program::Program;
use crate::request::{Atomic, Direction, Memo, Reply, Request, Site, Transfer};
use crate::{LANE_IDS, LANES, Lanes};

pub(super) struct Server<'a> {
    pub(super) program: &'a Program,
    pub(super) storage: &'a Storage,
    pub(super) resources: &'a Resources<'a>,
}

/// The arguments of a memory access.
struct Operands {
    space: Space,
    base: [Lanes; 2],
    offsets: Lanes,
    active: Lanes,
    data: [Lanes; MAX_WORDS],
}

pub(super) fn lanes_in(mask: Lanes) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |&lane| mask[lane] != 0)
}

impl Operands {
    /// A lane's base, as a device address.
    #[inline]
    fn address(&self, lane: usize) -> u64 {
        u64::from(self.base[1][lane]) << 32 | u64::from(self.base[0][lane])
    }

    /// A lane's data from a byte on.
    #[inline]
    fn data(&self, lane: usize, start: u32) -> u64 {
        let word = |index: u32| {
            self.data
                .get(index as usize)
                .map_or(0, |word| u64::from(word[lane]))
        };
        (word(start / 4) | word(start / 4 + 1) << 32) >> (8 * (start % 4))
    }
}

impl<'a> Server<'a> {
    pub(super) fn serve(&self, site: &Site) {
        match &site.request {
            Request::Poll => {}
            Request::Transfer(transfer) => self.transfer(transfer, site),
            Request::Atomic(atomic) => self.atomic(atomic, site),
            Request::Resolve => {
                let [low, high] = [0, 1].map(|half| u64::from(self.argument(site, half)[0]));
                let rest = self.resources.after_address(high << 32 | low);
                self.storage
                    .write(site.results[0], rest.unwrap_or_default().entry());
            }
            Request::BufferSize => {
                let sizes = self
                    .argument(site, 0)
                    .map(|slot| self.resources.slot(slot).len as u32);
                self.storage.write(site.results[0], sizes);
            }
            Request::Image {
                instruction,
                samples,
            } => self.image(instruction, *samples, site),
            Request::Begin(inputs) => self.begin_invocations(inputs, site),
            Request::End(outputs) => self.end_invocations(outputs, site),
            Request::InterpolateAt(varying) => self.interpolate_at(*varying, site),
            Request::SamplePosition => self.sample_position(site),
        }
    }

    #[inline]
    pub(super) fn argument(&self, site: &Site, index: usize) -> Lanes {
        site.arguments
            .get(index)
            .map_or([0; LANES], |&place| self.storage.argument(place))
    }

    #[inline]
    fn operands(&self, site: &Site, space: Space, displacement: u32) -> Operands {
        Operands {
            space,
            base: [self.argument(site, 0), self.argument(site, 1)],
            offsets: self
                .argument(site, 2)
                .map(|offset| offset.wrapping_add(displacement)),
            active: self.argument(site, 3),
            data: std::array::from_fn(|word| self.argument(site, 4 + word)),
        }
    }

    #[inline]
    fn element(
        &self,
        operands: &Operands,
        lane: usize,
        start: u32,
        bytes: u32,
        writes: bool,
    ) -> Option<Element<'a>> {
        let offset = operands.offsets[lane].wrapping_add(start).into();
        if operands.space == Space::Buffer {
            return self
                .resources
                .slot(operands.base[0][lane])
                .element(offset, bytes, writes);
        }
        let address = operands.address(lane).wrapping_add(offset);
        self.resources.at_address(address, bytes, writes)
    }

    fn transfer(&self, transfer: &Transfer, site: &Site) {
        let operands = self.operands(site, transfer.space, transfer.displacement);
        let bounce = self.program.generated.layout.bounce;
        let places = match transfer.reply {
            Reply::Span => transfer.offsets,
            Reply::Lanes => LANE_IDS.map(|lane| lane * transfer.bytes),
        };
        let (bytes, writes) = (
            transfer.element_bytes,
            transfer.direction != Direction::Load,
        );
        for lane in lanes_in(operands.active) {
            for start in (0..transfer.bytes).step_by(bytes as usize) {
                let distance = transfer.offsets[lane] + start;
                let element = self.element(&operands, lane, distance, bytes, writes);
                let data = [start, start + bytes].map(|start| operands.data(lane, start));
                let found = element.map_or(0, |element| self.move_element(transfer, element, data));
                self.write_element(bounce + places[lane] + start, bytes, found);
            }
        }
        self.storage
            .write(site.results[0], self.storage.address(bounce));
        if let Some(&offsets) = site.results.get(1) {
            self.storage.write(offsets, places);
        }
        if let Some((memo, lane)) = transfer.memo.zip(lanes_in(operands.active).next()) {
            self.remember(memo, operands.address(lane));
        }
    }

    fn remember(&self, memo: Memo, address: u64) {
        let Some((first, extent)) = self.resources.around_address(address) else {
            return;
        };
        let (entry, at) = (extent.entry(), memo.recent);
        for (field, word) in [
            (field!(Recent.low), first as u32),
            (field!(Recent.high), (first >> 32) as u32),
            (field!(Recent.bound), entry.bound(memo.right, memo.reach)),
        ] {
            self.storage.write(at + field, [word; LANES]);
        }
        self.storage.write(at + field!(Recent.start), entry.start);
    }

    /// Gives what the bounce area should hold in the element's place.
    #[inline]
    fn move_element(&self, transfer: &Transfer, element: Element, data: [u64; 2]) -> u64 {
        let lock = &self.resources.lock;
        if let Direction::Update(op) = transfer.direction {
            let ty = Type::int(8 * transfer.bytes);
            let data = data.map(|bits| bits & ty.mask());
            return element.update(lock, |old| self.combine(op, ty, old, data));
        }
        let _held = transfer.is_atomic.then(|| element.hold(lock));
        if transfer.direction == Direction::Load {
            return element.load();
        }
        element.store(data[0]);
        data[0]
    }

    #[inline]
    fn write_element(&self, offset: u32, bytes: u32, bits: u64) {
        match bytes {
            4 => self.storage.write(offset, bits as u32),
            _ => self
                .storage
                .write_all(offset, &bits.to_le_bytes()[..bytes as usize]),
        }
    }

    /// What an atomic leaves in memory.
    #[inline]
    pub(super) fn combine(
        &self,
        op: AtomicOp,
        ty: Type,
        old: u64,
        [data, expected]: [u64; 2],
    ) -> u64 {
        match (op, op.combiner()) {
            (_, Some(op)) => eval(op, ty, ty, [old, data, 0], &self.program.env.float_controls),
            (AtomicOp::CompareExchange, _) if old != expected => old,
            _ => data,
        }
    }

    fn atomic(&self, atomic: &Atomic, site: &Site) {
        let operands = self.operands(site, atomic.space, atomic.displacement);
        let (mask, bytes) = (atomic.ty.mask(), atomic.ty.bytes());
        let mut old = [0; LANES];
        let mut apply = |contents: u64, lane: usize| {
            old[lane] = contents & mask;
            let data = [
                operands.data(lane, 0) & mask,
                operands.data(lane, bytes.max(4)) & mask,
            ];
            self.combine(atomic.op, atomic.ty, contents & mask, data)
        };
        if atomic.space == Space::Shared {
            // A workgroup runs on one thread, and the window has a margin for the bytes read past.
            let window = self.program.generated.layout.shared;
            for lane in lanes_in(operands.active) {
                let at = window.start + operands.offsets[lane].min(window.bytes);
                let contents = if bytes == 8 {
                    self.storage.read(at)
                } else {
                    self.storage.read::<u32>(at).into()
                };
                self.write_element(at, bytes, apply(contents, lane));
            }
        } else {
            // Adjacent lanes with one address, as on a counter, share one atomic step.
            let lanes: SmallVec<[usize; LANES]> = lanes_in(operands.active).collect();
            let address = |lane: usize| (operands.offsets[lane], operands.address(lane));
            for lanes in lanes.chunk_by(|&a, &b| address(a) == address(b)) {
                if let Some(element) = self.element(&operands, lanes[0], 0, bytes, true) {
                    element.update(&self.resources.lock, |contents| {
                        lanes.iter().copied().fold(contents, &mut apply)
                    });
                }
            }
        }
        for (half, &result) in site.results.iter().enumerate() {
            self.storage
                .write(result, old.map(|old| (old >> (32 * half)) as u32));
        }
    }
}
