//! Encodes loads from addresses that only the run can tell, and that often turn out adjacent.

use iced_x86::Code::{self, *};
use machine_ir::Reg;
use regalloc::{Location, Placed};

use super::assembler::{Arg, Assembler, STORAGE, asm, at, indexed};
use super::emit::{Emitter, register};
use super::emit_memory::{OFFSET, START, registers, stage, staging, test_consecutive};
use super::inst::{ALL_LANES, Inst};
use super::registers::{dword, qword, xmm, ymm};

/// Loads eight adjacent elements, one to a lane.
pub(super) fn consecutive_load(element_bytes: u32) -> Code {
    match element_bytes {
        1 => VEX_Vpmovzxbd_ymm_xmmm64,
        2 => VEX_Vpmovzxwd_ymm_xmmm128,
        _ => VEX_Vmovups_ymm_ymmm256,
    }
}

/// The last results of a gathering instruction.
#[derive(Clone, Copy)]
enum Destination {
    /// An element of this many bytes for each lane.
    Words { bytes: u8, result: Reg },
    Pairs {
        parts: [Reg; 2],
        /// A temporary.
        offset: Reg,
    },
}

impl Destination {
    fn new(bytes: u8, results: &[Location]) -> Self {
        if bytes <= 4 {
            let result = register(results[0]);
            return Self::Words { bytes, result };
        }
        let [parts @ .., offset] = registers::<3>(results);
        Self::Pairs { parts, offset }
    }

    /// `from` gives the address at a distance from lane 0's.
    fn load(self, a: &mut Assembler, from: impl Fn(u32) -> Arg) {
        match self {
            Self::Words { bytes, result } => {
                a.emit(
                    consecutive_load(bytes.into()),
                    &[ymm(result).into(), from(0)],
                );
            }
            Self::Pairs { parts, .. } => {
                for (part, lane) in parts.into_iter().zip([0, 2]) {
                    asm!(a, VEX_Vmovups_xmm_xmmm128, xmm(part), from(8 * lane));
                    insert_half(a, part, from(8 * (lane + 4)));
                }
            }
        }
    }

    fn gather(self, a: &mut Assembler, pointer: Reg, offsets: Reg, scratch: Reg) {
        match self {
            Self::Words { result, .. } => {
                let (mask, low) = (ymm(scratch), xmm(result));
                asm!(a, VEX_Vpcmpeqd_ymm_ymm_ymmm256, mask, mask, mask);
                // A gather merges into its result, and would wait for the register's last value.
                asm!(a, VEX_Vpxor_xmm_xmm_xmmm128, low, low, low);
                let lanes = indexed(qword(pointer), ymm(offsets), 1, 0);
                asm!(a, VEX_Vpgatherdd_ymm_vm32y_ymm, ymm(result), lanes, mask);
            }
            // Two hardware gathers of four take longer than this.
            Self::Pairs { parts, offset } => {
                let address = |a: &mut Assembler, lane: u32| {
                    asm!(
                        a,
                        Mov_r32_rm32,
                        dword(offset),
                        at(STORAGE, staging(0) + 4 * lane)
                    );
                    indexed(qword(pointer), qword(offset), 1, 0)
                };
                stage(a, [offsets].into_iter());
                for (part, lane) in parts.into_iter().zip([0, 2]) {
                    for (half, lane) in [(xmm(part), lane), (xmm(scratch), lane + 4)] {
                        asm!(a, VEX_Vmovq_xmm_xmmm64, half, address(a, lane));
                        asm!(a, VEX_Vmovhps_xmm_xmm_m64, half, half, address(a, lane + 1));
                    }
                    insert_half(a, part, xmm(scratch).into());
                }
            }
        }
    }
}

fn insert_half(a: &mut Assembler, vector: Reg, upper: Arg) {
    let (vector, which) = (ymm(vector), Arg::Byte(1));
    asm!(
        a,
        VEX_Vinsertf128_ymm_ymm_xmmm128_imm8,
        vector,
        vector,
        upper,
        which
    );
}

impl Emitter<'_> {
    pub(super) fn gather(&mut self, bytes: u8, may_be_consecutive: bool, placed: &Placed<Inst>) {
        let [first, scratch] = registers(placed.result_locations);
        let destination = Destination::new(bytes, &placed.result_locations[2..]);
        let [pointer, offsets] = registers(placed.operand_locations);
        let gather = |a: &mut Assembler| destination.gather(a, pointer, offsets, scratch);
        if !may_be_consecutive {
            return gather(&mut self.a);
        }
        let load = |a: &mut Assembler| {
            asm!(a, VEX_Vmovd_rm32_xmm, dword(first), xmm(offsets));
            destination.load(a, |distance| {
                indexed(qword(pointer), qword(first), 1, distance)
            });
        };
        let steps = self.operand(placed, 2);
        test_consecutive(&mut self.a, offsets, steps, scratch);
        self.a.unless(Jne_rel32_64, load, gather);
    }

    pub(super) fn load_or_gather(&mut self, site: u32, bytes: u8, placed: &Placed<Inst>) {
        let check = self.lanes_check(site, placed);
        let [pointer, safe, scratch] = registers(placed.result_locations);
        let destination = Destination::new(bytes, &placed.result_locations[3..]);
        let last = placed.operands.len() - 4;
        let [in_step, first, bound, displacements] =
            std::array::from_fn(|index| self.operand(placed, last + index));
        let [start, offsets] = [START, OFFSET].map(|index| self.operand(placed, index));
        let displacement = self.transfer(site).displacement;
        let (a, scaffold) = (&mut self.a, &self.scaffold);

        let apart = a.label();
        asm!(a, Cmp_rm32_imm32, in_step, ALL_LANES);
        a.branch(Jne_rel32_64, apart);
        asm!(a, Mov_r32_rm32, dword(pointer), first);
        if displacement != 0 {
            asm!(a, Add_rm32_imm32, dword(pointer), displacement);
        }
        asm!(a, Cmp_r32_rm32, dword(pointer), bound);
        let load = |a: &mut Assembler| {
            asm!(a, Add_r64_rm64, qword(pointer), start);
            destination.load(a, |distance| at(qword(pointer), distance));
        };
        a.unless(Jae_rel32_64, load, |a| {
            a.place(apart);
            let mut offsets = offsets;
            if displacement != 0 {
                asm!(
                    a,
                    VEX_Vpaddd_ymm_ymm_ymmm256,
                    ymm(scratch),
                    offsets,
                    displacements
                );
                offsets = ymm(scratch).into();
            }
            check.emit(a, scaffold, offsets);
            destination.gather(a, pointer, safe, scratch);
        });
    }
}
