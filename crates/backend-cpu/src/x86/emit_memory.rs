//! Encodes the memory instructions that test something at run time.

use iced_x86::Code;
use machine_ir::{Kind, Reg};
use regalloc::{Location, Placed};

use super::assembler::{Arg, Assembler, STORAGE, asm, at, indexed};
use super::emit::{Emitter, register};
use super::frame::{Scaffold, saved_scalar, saved_vector};
use super::inst::{ALL_LANES, Inst, Role, SCALAR};
use super::registers::{dword, narrow, qword, xmm, ymm};
use crate::LANE_IDS;
use crate::layout::{VECTOR_BYTES, field};
use crate::request::{Place, Request, Transfer};

/// The operands of a locating instruction.
const BOUND: usize = 0;
pub(super) const START: usize = 1;
pub(super) const OFFSET: usize = 2;
const ARGUMENTS: usize = 3;
const ACTIVE: usize = 6;

pub(super) fn registers<const N: usize>(locations: &[Location]) -> [Reg; N] {
    std::array::from_fn(|index| register(locations[index]))
}

/// Sets the zero flag if the offsets ascend as `steps` do.
pub(super) fn test_consecutive(a: &mut Assembler, offsets: Reg, steps: Arg, scratch: Reg) {
    asm!(a, VEX_Vpbroadcastd_ymm_xmmm32, ymm(scratch), xmm(offsets));
    asm!(
        a,
        VEX_Vpaddd_ymm_ymm_ymmm256,
        ymm(scratch),
        ymm(scratch),
        steps
    );
    asm!(
        a,
        VEX_Vpxor_ymm_ymm_ymmm256,
        ymm(scratch),
        ymm(scratch),
        ymm(offsets)
    );
    asm!(a, VEX_Vptest_ymm_ymmm256, ymm(scratch), ymm(scratch));
}

/// Where a vector is taken apart.
pub(super) fn staging(vector: usize) -> u32 {
    field!(Header.staging) + vector as u32 * VECTOR_BYTES
}

pub(super) fn stage(a: &mut Assembler, vectors: impl Iterator<Item = Reg>) {
    for (index, vector) in vectors.enumerate() {
        asm!(
            a,
            VEX_Vmovups_ymmm256_ymm,
            at(STORAGE, staging(index)),
            ymm(vector)
        );
    }
}

/// A loop over some lanes, of which there must be one.
pub(super) struct LaneLoop {
    pub(super) remaining: Reg,
    pub(super) lane: Reg,
}

impl LaneLoop {
    /// The current lane's word of a staged vector.
    pub(super) fn word(&self, vector: usize) -> Arg {
        indexed(STORAGE, qword(self.lane), 4, staging(vector))
    }

    pub(super) fn start(&self, a: &mut Assembler, active: Option<Reg>) {
        match active {
            Some(active) => asm!(a, VEX_Vmovmskps_r32_ymm, dword(self.remaining), ymm(active)),
            None => asm!(a, Mov_r32_imm32, dword(self.remaining), ALL_LANES),
        }
    }

    pub(super) fn each(&self, a: &mut Assembler, body: impl FnOnce(&mut Assembler)) {
        let (remaining, next_lane) = (dword(self.remaining), a.label_here());
        asm!(a, Tzcnt_r32_rm32, dword(self.lane), remaining);
        body(a);
        asm!(a, VEX_Blsr_r32_rm32, remaining, remaining);
        a.branch(Code::Jne_rel32_64, next_lane);
    }
}

/// The test that every active lane is inside a range.
pub(super) struct LanesCheck {
    site: u32,
    bound: Arg,
    start: Arg,
    active: Arg,
    /// Whether idle lanes may be outside.
    is_masked: bool,
    pointer: Reg,
    safe: Reg,
}

impl LanesCheck {
    pub(super) fn emit(&self, a: &mut Assembler, scaffold: &Scaffold, offsets: Arg) {
        let (outside, safe) = (ymm(self.safe), ymm(self.safe));
        asm!(a, VEX_Vpmaxud_ymm_ymm_ymmm256, outside, offsets, self.bound);
        asm!(a, VEX_Vpcmpeqd_ymm_ymm_ymmm256, outside, outside, offsets);
        asm!(a, VEX_Vtestps_ymm_ymmm256, outside, self.active);
        let inside = |a: &mut Assembler| {
            if self.is_masked {
                // Some lane is active and inside, so offset 0 is safe for those that are not.
                asm!(a, VEX_Vpandn_ymm_ymm_ymmm256, safe, outside, offsets);
            } else {
                // The access need not wait for the comparison.
                asm!(a, VEX_Vmovups_ymm_ymmm256, safe, offsets);
            }
            asm!(a, Mov_r64_rm64, qword(self.pointer), self.start);
        };
        a.unless(Code::Jne_rel32_64, inside, |a| {
            scaffold.request(a, self.site)
        });
    }
}

impl Emitter<'_> {
    pub(super) fn transfer(&self, site: u32) -> Transfer {
        match self.sites[site as usize].request {
            Request::Transfer(transfer) => transfer,
            _ => unreachable!("only transfers are located"),
        }
    }

    /// Tells the host where this instruction's arguments and results are.
    fn describe(&mut self, site: u32, placed: &Placed<Inst>) {
        let site = &mut self.sites[site as usize];
        let operands = placed.operands.iter().zip(placed.operand_locations);
        let places = operands.skip(ARGUMENTS).map(|(operand, location)| {
            let role = Role::of(operand);
            match (location.reg(), operand.kind()) {
                (Some(reg), _) if operand.class() == SCALAR => Place::Scalar(saved_scalar(reg)),
                (Some(reg), _) => Place::Vector(saved_vector(reg)),
                (_, Kind::Constant(offset)) if role.contains(Role::LANES) => Place::Vector(offset),
                (_, Kind::Constant(offset)) if role.contains(Role::STORED) => Place::Scalar(offset),
                (_, Kind::Constant(bits)) => Place::Immediate(bits),
                _ => Place::Immediate(0),
            }
        });
        site.arguments = places.collect();
        let mut results = placed
            .result_locations
            .iter()
            .map(|&location| register(location));
        site.results.extend(results.next().map(saved_scalar));
        site.results.extend(results.next().map(saved_vector));
    }

    pub(super) fn locate_span(&mut self, site: u32, placed: &Placed<Inst>) {
        self.describe(site, placed);
        let [pointer] = registers(placed.result_locations);
        let [bound, start, offset] =
            [BOUND, START, OFFSET].map(|index| self.operand(placed, index));
        let transfer = self.transfer(site);
        let a = &mut self.a;
        match (placed.operand_locations[OFFSET], offset) {
            (Location::Reg(reg), _) => asm!(
                a,
                Lea_r32_m,
                dword(pointer),
                at(qword(reg), transfer.displacement)
            ),
            (_, Arg::Word(offset)) => asm!(
                a,
                Mov_r32_imm32,
                dword(pointer),
                offset.wrapping_add(transfer.displacement)
            ),
            _ => unreachable!("the offset is a register or an immediate"),
        }
        asm!(a, Cmp_r32_rm32, dword(pointer), bound);
        a.unless(
            Code::Jae_rel32_64,
            |a| asm!(a, Add_r64_rm64, qword(pointer), start),
            |a| self.scaffold.request(a, site),
        );
    }

    /// Of an instruction whose operands and results start as those of [`Inst::LocateLanes`] do.
    pub(super) fn lanes_check(&mut self, site: u32, placed: &Placed<Inst>) -> LanesCheck {
        self.describe(site, placed);
        let [pointer, safe] = registers(placed.result_locations);
        let [bound, start, active] =
            [BOUND, START, ACTIVE].map(|index| self.operand(placed, index));
        let is_masked = self.transfer(site).is_masked;
        LanesCheck {
            site,
            bound,
            start,
            active,
            is_masked,
            pointer,
            safe,
        }
    }

    pub(super) fn locate_lanes(&mut self, site: u32, placed: &Placed<Inst>) {
        let (check, offsets) = (self.lanes_check(site, placed), self.operand(placed, OFFSET));
        check.emit(&mut self.a, &self.scaffold, offsets);
    }

    pub(super) fn scatter(&mut self, bytes: u8, may_be_consecutive: bool, placed: &Placed<Inst>) {
        let [scratch, remaining, lane, address, data] = registers(placed.result_locations);
        let [pointer, offsets] = registers(placed.operand_locations);
        let [steps, spare] = [2, 5].map(|index| self.operand(placed, index));
        let scatter = Scatter {
            bytes,
            pointer,
            offsets,
            active: placed.operand_locations[3].reg(),
            spare: matches!(spare, Arg::Memory(_)).then_some(spare),
            words: &placed.operand_locations[6..],
            lanes: LaneLoop { remaining, lane },
            scratch,
            address,
            data,
        };
        let a = &mut self.a;
        if !may_be_consecutive {
            return scatter.lane_by_lane(a);
        }
        test_consecutive(a, offsets, steps, scratch);
        if let Some(active) = scatter.active.filter(|_| bytes < 4) {
            // Narrow stores have no masked form, so all lanes must also be active.
            asm!(a, Setne_rm8, narrow(data, 1));
            asm!(a, VEX_Vmovmskps_r32_ymm, dword(remaining), ymm(active));
            asm!(a, Not_rm32, dword(remaining));
            asm!(a, Or_r8_rm8, narrow(remaining, 1), narrow(data, 1));
        }
        let packed = register(placed.operand_locations[4]);
        a.unless(
            Code::Jne_rel32_64,
            |a| scatter.at_once(a, packed),
            |a| scatter.lane_by_lane(a),
        );
    }
}

/// The operands of an [`Inst::Scatter`], and its temporaries.
struct Scatter<'a> {
    bytes: u8,
    pointer: Reg,
    offsets: Reg,
    active: Option<Reg>,
    spare: Option<Arg>,
    words: &'a [Location],
    lanes: LaneLoop,
    scratch: Reg,
    address: Reg,
    data: Reg,
}

impl Scatter<'_> {
    fn destination(&self, word: usize) -> Arg {
        indexed(qword(self.pointer), qword(self.address), 1, 4 * word as u32)
    }

    fn at_once(&self, a: &mut Assembler, packed: Reg) {
        asm!(
            a,
            VEX_Vmovd_rm32_xmm,
            dword(self.address),
            xmm(self.offsets)
        );
        let (to, merged) = (self.destination(0), ymm(self.scratch));
        match (self.bytes, self.active) {
            (1, _) => asm!(a, VEX_Vmovq_xmmm64_xmm, to, xmm(packed)),
            (2, _) => asm!(a, VEX_Vmovups_xmmm128_xmm, to, xmm(packed)),
            (_, None) => asm!(a, VEX_Vmovups_ymmm256_ymm, to, ymm(packed)),
            // Unlike a masked store, a plain one forwards to later loads.
            (_, Some(active)) if self.spare.is_some() => {
                asm!(a, VEX_Vmovups_ymm_ymmm256, merged, to);
                asm!(
                    a,
                    VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                    merged,
                    merged,
                    ymm(packed),
                    ymm(active)
                );
                asm!(a, VEX_Vmovups_ymmm256_ymm, to, merged);
            }
            (_, Some(active)) => asm!(a, VEX_Vpmaskmovd_m256_ymm_ymm, to, ymm(active), ymm(packed)),
        }
    }

    fn lane_by_lane(&self, a: &mut Assembler) {
        let words = self.words.iter().map(|&word| register(word));
        let staged = |offsets| [offsets].into_iter().chain(words);
        // A loop over the active lanes ends unpredictably, which costs more than eight stores.
        let offsets = match (self.active, self.spare) {
            (None, _) if self.words.len() == 1 => self.offsets,
            (Some(active), Some(spare)) if self.words.len() == 1 => {
                let offsets = ymm(self.scratch);
                asm!(a, VEX_Vmovups_ymm_ymmm256, offsets, spare);
                asm!(
                    a,
                    VEX_Vblendvps_ymm_ymm_ymmm256_ymm,
                    offsets,
                    offsets,
                    ymm(self.offsets),
                    ymm(active)
                );
                self.scratch
            }
            _ => {
                let store = |a: &mut Assembler| self.one_lane(a, |vector| self.lanes.word(vector));
                stage(a, staged(self.offsets));
                self.lanes.start(a, self.active);
                return self.lanes.each(a, store);
            }
        };
        stage(a, staged(offsets));
        for lane in LANE_IDS {
            self.one_lane(a, |vector| at(STORAGE, staging(vector) + 4 * lane));
        }
    }

    /// `staged` gives the lane's word of a staged vector.
    fn one_lane(&self, a: &mut Assembler, staged: impl Fn(usize) -> Arg) {
        asm!(a, Mov_r32_rm32, dword(self.address), staged(0));
        for word in 0..self.words.len() {
            let (to, data) = (self.destination(word), self.data);
            asm!(a, Mov_r32_rm32, dword(data), staged(word + 1));
            match self.bytes {
                1 => asm!(a, Mov_rm8_r8, to, narrow(data, 1)),
                2 => asm!(a, Mov_rm16_r16, to, narrow(data, 2)),
                _ => asm!(a, Mov_rm32_r32, to, dword(data)),
            }
        }
    }
}
