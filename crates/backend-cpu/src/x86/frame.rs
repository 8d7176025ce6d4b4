//! The code around a shader: the loops over workgroups and subgroups, barriers, and the way to the
//! host.
//!
//! A barrier is a switch to the next subgroup in a ring of frames. Nothing is in a register there,
//! so the switch is a store, a load and a jump. Each subgroup runs one region between barriers
//! before the next does, wherever the barriers stand. If subgroups also switch in loops, one turn of
//! the ring no longer brings all to the barrier, so it counts them.

use iced_x86::Code;
use iced_x86::Register::{self, *};
use ir_core::float::{Denormals, Rounding};
use ir_core::{FloatControls, Type};
use machine_ir::Reg;

use super::assembler::{Assembler, FRAME, Label, STORAGE, Section, asm, at};
use super::registers::{SCALARS, VECTOR_COUNT, ymm};
use super::select::Selected;
use crate::layout::{Frames, VECTOR_BYTES, field};
use crate::request::Site;

/// What the System V convention has a function preserve.
const PRESERVED: [Register; 6] = [RBX, RBP, R12, R13, R14, R15];
/// The entry's arguments after the storage, which it keeps on the stack. The third aligns it.
const KEPT: [Register; 3] = [RSI, RDX, RDX];

/// The MXCSR word with all exceptions masked.
const DEFAULT_FLOAT_MODE: u32 = 0x1f80;
const FLUSH_DENORMALS: u32 = 0x8040;
const ROUND_TOWARD_ZERO: u32 = 0x6000;

/// The MXCSR word for arithmetic on floats of one width. Halves are computed as f32.
pub(super) fn float_mode(controls: &FloatControls, ty: Type) -> u32 {
    let mode = controls[ty];
    let mut word = DEFAULT_FLOAT_MODE;
    if mode.denormals == Denormals::Flush {
        word |= FLUSH_DENORMALS;
    }
    if mode.rounding == Rounding::TowardZero {
        word |= ROUND_TOWARD_ZERO;
    }
    word
}

/// Where the host finds a saved scalar register.
pub(super) fn saved_scalar(reg: Reg) -> u32 {
    field!(Header.scalars) + 8 * u32::from(reg.0)
}

pub(super) fn saved_vector(reg: Reg) -> u32 {
    field!(Header.vectors) + VECTOR_BYTES * u32::from(reg.0)
}

/// Where the subgroups of a workgroup let one another run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Turns {
    /// Each runs to its end.
    None,
    AtBarriers,
    AlsoInLoops,
}

pub(super) struct Scaffold {
    frames: Frames,
    turns: Turns,
    subgroups: u32,
    float_mode: u32,
    /// Saves every register, calls the host, and restores them. The zero flag then says to stop.
    host: Label,
    workgroup: Label,
    subgroup: Label,
    exit: Label,
}

impl Scaffold {
    /// Emits the start of `fn(storage, host, worker)`.
    pub(super) fn enter(a: &mut Assembler, frames: Frames, selected: &Selected) -> Self {
        let float_mode = selected.float_mode;
        let scaffold = Self {
            frames,
            turns: selected.turns,
            subgroups: selected.subgroups,
            float_mode,
            host: a.label(),
            workgroup: a.label(),
            subgroup: a.label(),
            exit: a.label(),
        };
        for register in PRESERVED.into_iter().chain(KEPT) {
            asm!(a, Push_r64, register);
        }
        // An undefined value must not show what the host left in a register.
        asm!(a, VEX_Vzeroall);
        asm!(a, Mov_r64_rm64, STORAGE, RDI);
        let modes = field!(Header.float_modes);
        asm!(a, Mov_rm32_imm32, at(STORAGE, modes), float_mode);
        asm!(a, VEX_Vstmxcsr_m32, at(STORAGE, modes + 4));
        asm!(a, VEX_Vldmxcsr_m32, at(STORAGE, modes));
        asm!(a, Lea_r64_m, FRAME, at(STORAGE, frames.start));
        a.section = Section::Cold;
        scaffold.host_thunk(a);
        a.section = Section::Hot;
        scaffold
    }

    fn host_thunk(&self, a: &mut Assembler) {
        let scalars = || {
            (0..)
                .map(Reg)
                .zip(SCALARS)
                .map(|(reg, (_, wide))| (wide, saved_scalar(reg)))
        };
        let vectors = || (0..VECTOR_COUNT).map(|reg| (ymm(Reg(reg)), saved_vector(Reg(reg))));
        let switch_mode = |a: &mut Assembler, offset: u32| {
            if self.float_mode != DEFAULT_FLOAT_MODE {
                asm!(
                    a,
                    VEX_Vldmxcsr_m32,
                    at(STORAGE, field!(Header.float_modes) + offset)
                );
            }
        };
        a.place(self.host);
        for (register, offset) in scalars() {
            asm!(a, Mov_rm64_r64, at(STORAGE, offset), register);
        }
        for (register, offset) in vectors() {
            asm!(a, VEX_Vmovups_ymmm256_ymm, at(STORAGE, offset), register);
        }
        asm!(a, VEX_Vzeroupper);
        switch_mode(a, 4);
        // This aligns the stack, on which the return address also lies above what is kept.
        asm!(a, Push_r64, RAX);
        asm!(a, Mov_r64_rm64, RDI, at(RSP, 24));
        asm!(a, Call_rm64, at(RSP, 32));
        asm!(a, Pop_r64, RCX);
        asm!(a, Test_rm8_r8, AL, AL);
        switch_mode(a, 0);
        for (register, offset) in scalars() {
            asm!(a, Mov_r64_rm64, register, at(STORAGE, offset));
        }
        for (register, offset) in vectors() {
            asm!(a, VEX_Vmovups_ymm_ymmm256, register, at(STORAGE, offset));
        }
        asm!(a, Retnq);
    }

    pub(super) fn request(&self, a: &mut Assembler, site: u32) {
        asm!(a, Mov_rm32_imm32, at(STORAGE, field!(Header.site)), site);
        a.branch(Code::Call_rel32_64, self.host);
    }

    fn poll_then(&self, a: &mut Assembler, cost: u32, refuelled: impl FnOnce(&mut Assembler)) {
        asm!(a, Sub_rm32_imm32, at(STORAGE, field!(Header.fuel)), cost);
        let refuel = |a: &mut Assembler| {
            self.request(a, Site::POLL);
            a.branch(Code::Je_rel32_64, self.exit);
            refuelled(a);
        };
        a.unless(Code::Js_rel32_64, |_| {}, refuel);
    }

    pub(super) fn poll(&self, a: &mut Assembler, cost: u32) {
        self.poll_then(a, cost, |_| {});
    }

    pub(super) fn poll_and_yield(&self, a: &mut Assembler, cost: u32) {
        self.poll_then(a, cost, Self::pass_turn);
    }

    pub(super) fn begin_workgroup(&self, a: &mut Assembler) {
        a.place(self.workgroup);
    }

    pub(super) fn begin_subgroup(&self, a: &mut Assembler) {
        if self.frames.count == 1 {
            asm!(
                a,
                Mov_rm32_imm32,
                at(FRAME, field!(FrameHeader.subgroup)),
                0
            );
        } else {
            asm!(a, Mov_r32_imm32, ECX, self.subgroups);
            asm!(a, Mov_rm32_r32, at(STORAGE, field!(Header.running)), ECX);
            if self.turns == Turns::AlsoInLoops {
                asm!(a, Mov_rm32_imm32, at(STORAGE, field!(Header.waiting)), 0);
            }
            a.load_address(RAX, self.subgroup);
            let each_frame = a.label_here();
            asm!(a, Mov_rm64_r64, at(FRAME, field!(FrameHeader.resume)), RAX);
            asm!(a, Mov_r64_rm64, FRAME, at(FRAME, field!(FrameHeader.next)));
            asm!(a, Dec_rm32, ECX);
            a.branch(Code::Jne_rel32_64, each_frame);
        }
        a.place(self.subgroup);
    }

    fn resume_later_at(a: &mut Assembler, label: Label) {
        a.load_address(RAX, label);
        asm!(a, Mov_rm64_r64, at(FRAME, field!(FrameHeader.resume)), RAX);
    }

    fn switch(a: &mut Assembler) {
        asm!(a, Mov_r64_rm64, FRAME, at(FRAME, field!(FrameHeader.next)));
        asm!(a, Jmp_rm64, at(FRAME, field!(FrameHeader.resume)));
    }

    /// Lets each other subgroup run once.
    fn pass_turn(a: &mut Assembler) {
        let after = a.label();
        Self::resume_later_at(a, after);
        Self::switch(a);
        a.place(after);
    }

    pub(super) fn barrier(&self, a: &mut Assembler) {
        if self.turns != Turns::AlsoInLoops {
            return Self::pass_turn(a);
        }
        let fields = [
            field!(Header.running),
            field!(Header.waiting),
            field!(Header.opened),
        ];
        let [running, waiting, opened] = fields.map(|offset| at(STORAGE, offset));
        let opened_before = at(FRAME, field!(FrameHeader.opened));
        asm!(a, Mov_r32_rm32, EAX, opened);
        asm!(a, Mov_rm32_r32, opened_before, EAX);
        asm!(a, Inc_rm32, waiting);
        let (wait, open) = (a.label_here(), a.label());
        Self::pass_turn(a);
        asm!(a, Mov_r32_rm32, EAX, opened);
        asm!(a, Cmp_r32_rm32, EAX, opened_before);
        a.branch(Code::Jne_rel32_64, open);
        asm!(a, Mov_r32_rm32, EAX, waiting);
        asm!(a, Cmp_r32_rm32, EAX, running);
        a.branch(Code::Jb_rel32_64, wait);
        asm!(a, Inc_rm32, opened);
        asm!(a, Mov_rm32_imm32, waiting, 0);
        a.place(open);
    }

    pub(super) fn end(&self, a: &mut Assembler) {
        self.next_subgroup(a);
        self.next_workgroup(a);
        a.place(self.exit);
        asm!(
            a,
            VEX_Vldmxcsr_m32,
            at(STORAGE, field!(Header.float_modes) + 4)
        );
        asm!(a, VEX_Vzeroupper);
        for register in PRESERVED.into_iter().chain(KEPT).rev() {
            asm!(a, Pop_r64, register);
        }
        asm!(a, Retnq);
    }

    fn next_subgroup(&self, a: &mut Assembler) {
        if self.frames.count > 1 {
            // A subgroup that has ended passes its turn on.
            let (pass, done) = (a.label(), a.label());
            Self::resume_later_at(a, pass);
            asm!(a, Dec_rm32, at(STORAGE, field!(Header.running)));
            a.branch(Code::Je_rel32_64, done);
            a.place(pass);
            Self::switch(a);
            a.place(done);
            asm!(a, Lea_r64_m, FRAME, at(STORAGE, self.frames.start));
        } else if self.subgroups > 1 {
            let subgroup = at(FRAME, field!(FrameHeader.subgroup));
            asm!(a, Inc_rm32, subgroup);
            asm!(a, Cmp_rm32_imm32, subgroup, self.subgroups);
            a.branch(Code::Jb_rel32_64, self.subgroup);
        }
    }

    fn next_workgroup(&self, a: &mut Assembler) {
        asm!(a, Dec_rm32, at(STORAGE, field!(Header.groups_left)));
        a.branch(Code::Je_rel32_64, self.exit);
        for axis in [0, 4, 8] {
            let id = at(STORAGE, field!(Header.group) + axis);
            asm!(a, Mov_r32_rm32, EAX, id);
            asm!(a, Inc_rm32, EAX);
            asm!(a, Mov_rm32_r32, id, EAX);
            asm!(
                a,
                Cmp_r32_rm32,
                EAX,
                at(STORAGE, field!(Header.groups) + axis)
            );
            a.branch(Code::Jb_rel32_64, self.workgroup);
            asm!(a, Mov_rm32_imm32, id, 0);
        }
    }
}
