//! Phi registers: the order in which a block's phis choose theirs.
//!
//! All of a block's live phis are placed before any is given a register. If making room for one then
//! splits a live range, the value that moves is renamed in its phi; it never gains a second phi,
//! whose inputs would be copied in an order that nothing defines.
//!
//! The phis then choose in rounds, so that one with a free choice cannot take the register that
//! another has all its inputs in:
//!
//! 1. the register that all inputs share, which costs no copy at all;
//! 2. the register of the phi, tie or vector that it flows into;
//! 3. the register of one input;
//! 4. any register, splitting a live range if need be.

use regalloc::PhiChoice;

pub(crate) const CHOICES: [PhiChoice; 3] =
    [PhiChoice::Shared, PhiChoice::Affinity, PhiChoice::Input];

#[cfg(test)]
mod tests {
    use machine_ir::{Edges, Effects, File, Operand, Reg};
    use regalloc::{Budget, RegisterFile, Target, Usage};

    use super::*;
    use crate::isa::{Isa, Op, Wave, Workgroup};
    use crate::machine::{Builder, FLOWS, Function, Opcode, V1, VGPR};
    use crate::registers::Registers;

    /// The real model, with other choices for phis.
    struct Choosing(Registers, &'static [PhiChoice]);

    impl Target for Choosing {
        fn file(&self, file: File) -> RegisterFile {
            self.0.file(file)
        }

        fn budget(&self, file: File, pressure: u32, earlier: &[Usage]) -> Budget {
            self.0.budget(file, pressure, earlier)
        }

        fn phi_choices(&self) -> &[PhiChoice] {
            self.1
        }
    }

    fn registers() -> Registers {
        let isa = Isa::new(crate::Target::Gfx1100, Wave::W32);
        Registers {
            isa,
            workgroup: Workgroup::default(),
            needs: Default::default(),
            force_spill: false,
        }
    }

    /// Two phis: the first has inputs in v0 and v1, and the second has both in v0.
    fn rivals() -> Function {
        let pinned = Opcode::machine(Op::v_nop, Effects::PINNED);
        let mut b = Builder::new(&FLOWS);
        let entry = b.block();
        let arms = [[0, 0], [1, 0]].map(|regs| {
            let block = b.start_block();
            b.edge(entry, block, Edges::Both);
            let mut define = |reg| {
                let value = b.value(V1);
                b.push(pinned, &[value.operand().fixed(Reg(reg))], &[]);
                value
            };
            let first = define(regs[0]);
            (
                block,
                [
                    first,
                    if regs[0] == regs[1] {
                        first
                    } else {
                        define(regs[1])
                    },
                ],
            )
        });
        let merge = b.start_block();
        let results = [V1; 2].map(|class| b.value(class));
        let phis = results.map(|result| b.phi(merge, result));
        for (block, inputs) in arms {
            b.edge(block, merge, Edges::Both);
            phis.into_iter()
                .zip(inputs)
                .for_each(|(phi, input)| b.phi_input(phi, block, input.into()));
        }
        b.push(pinned, &[], &results.map(Operand::from));
        b.finish().unwrap()
    }

    fn copies(target: impl Target) -> u32 {
        let function = rivals();
        let allocation = regalloc::allocate(&function, &target).unwrap();
        regalloc::check(&function, &target, &allocation).unwrap();
        allocation.usage(VGPR).copies
    }

    #[test]
    fn a_register_that_all_inputs_share_is_claimed_first() {
        assert_eq!(copies(registers()), 1);
        assert!(copies(Choosing(registers(), &[PhiChoice::Input])) > 1);
    }
}
