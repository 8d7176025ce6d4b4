//! Runs a few instructions as a kernel.

use backend_aco::isa::{
    Counter, Dim, Export, Image, Inst, Isa, Memory, Op, Operand, Target, Wait, Wave,
};

use super::{kernels, run};
use crate::amd::{Error, Fault, Kernel};

pub(super) const GFX803: Isa = Isa::new(Target::Gfx803, Wave::W64);
pub(super) const GFX900: Isa = Isa::new(Target::Gfx900, Wave::W64);
pub(super) const GFX1010: Isa = Isa::new(Target::Gfx1010, Wave::W32);
pub(super) const GFX1030: Isa = Isa::new(Target::Gfx1030, Wave::W32);
pub(super) const GFX1100: Isa = Isa::new(Target::Gfx1100, Wave::W64);
pub(super) const GFX1150: Isa = Isa::new(Target::Gfx1150, Wave::W32);
pub(super) const GFX1201: Isa = Isa::new(Target::Gfx1201, Wave::W32);

pub(super) const fn s(index: u16) -> Operand {
    Operand::sgpr(index)
}

pub(super) const fn v(index: u16) -> Operand {
    Operand::vgpr(index)
}

pub(super) fn encode(isa: Isa, code: &[Inst]) -> Vec<u8> {
    let dwords = code
        .iter()
        .flat_map(|inst| isa.encode(inst).dwords().to_vec());
    dwords.flat_map(u32::to_le_bytes).collect()
}

pub(super) fn fault<T>(outcome: Result<T, Error>) -> Option<Fault> {
    match outcome {
        Ok(_) => None,
        Err(Error::Execution(error)) => Some(error.fault),
        Err(other) => panic!("{other}"),
    }
}

/// `code`, with the descriptor of a kernel that has LDS and a dozen registers of each kind.
pub(super) fn kernel(isa: Isa, code: &[Inst]) -> Kernel {
    let is_alike = |other: Isa| (other.generation(), other.wave) == (isa.generation(), isa.wave);
    let mut kernel = kernels("shared_widths")
        .find(|kernel| is_alike(kernel.isa()))
        .unwrap();
    kernel.descriptor.isa = isa;
    let bytes = encode(isa, &[code, &[Inst::control(Op::s_endpgm, 0)]].concat());
    kernel.image[kernel.code.start..][..bytes.len()].copy_from_slice(&bytes);
    kernel
}

pub(super) fn run_kernel(kernel: &Kernel) -> Result<(), Error> {
    run(kernel, &[], [1; 3], [64, 1, 1]).map(drop)
}

pub(super) fn run_code(isa: Isa, code: &[Inst]) -> Result<(), Error> {
    run_kernel(&kernel(isa, code))
}

#[track_caller]
pub(super) fn assert_refused<T>(outcome: Result<T, impl ToString>, message: &str) {
    let error = outcome.err().expect("the rule is enforced").to_string();
    assert!(error.contains(message), "{error}");
}

pub(super) fn mov(to: Operand, from: Operand) -> Inst {
    let op = if to.is_vgpr() {
        Op::v_mov_b32
    } else {
        Op::s_mov_b32
    };
    Inst::new(op, &[to], &[from])
}

pub(super) fn nop(states: u16) -> Inst {
    Inst::control(Op::s_nop, states - 1)
}

pub(super) fn wait(isa: Isa, counter: Counter, count: u8) -> Inst {
    let (mut wait, mut inst) = (Wait::NONE, None);
    wait.at_most(counter.on(isa.generation()), count);
    wait.emit(isa.generation(), |emitted| inst = Some(emitted));
    inst.unwrap()
}

pub(super) fn lds_load(to: Operand) -> Inst {
    Inst::new(Op::ds_load_u8, &[to], &[v(0)])
}

/// The descriptors of this and the next two start at `s8`.
pub(super) fn load(to: Operand) -> Inst {
    Inst::new(Op::buffer_load_b32, &[to], &[s(8)])
}

pub(super) fn store(op: Op, data: Operand) -> Inst {
    Inst::new(op, &[], &[s(8), Operand::NONE, Operand::NONE, data])
}

pub(super) fn sample(to: Operand, addresses: &[Operand]) -> Inst {
    Inst::new(
        Op::image_sample_lz,
        &[to],
        &[&[s(8), s(8)], addresses].concat(),
    )
    .with(Image {
        dim: Dim::D2,
        channels: 1,
        ..Image::default()
    })
}

pub(super) fn scratch_store(vector: Operand, scalar: Operand, offset: i32) -> Inst {
    Inst::new(Op::scratch_store_b32, &[], &[vector, scalar, v(0)]).with(Memory::at(offset))
}

pub(super) fn export(target: u8, data: Operand) -> Inst {
    Inst::new(Op::exp, &[], &[data]).with(Export {
        target,
        channels: 1,
        ..Export::default()
    })
}

/// The message that frees the VGPRs.
pub(super) fn free_vgprs() -> Inst {
    Inst::control(Op::s_sendmsg, 3)
}
