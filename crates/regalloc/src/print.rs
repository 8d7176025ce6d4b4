//! The text form of an allocation, for dumps and test failures.

use std::fmt::{self, Debug, Display, Formatter};

use machine_ir::{Function, Operand};

use crate::{Allocation, Location, Step};

impl Allocation {
    /// The steps of each block, with each operand's location after it.
    pub fn display<Op: Debug>(&self, function: &Function<Op>) -> impl Display {
        fmt::from_fn(move |f| {
            for block in function.blocks() {
                writeln!(f, "{block}:")?;
                for step in self.steps(block) {
                    let Step::Inst(placement) = *step else {
                        writeln!(f, "        {step:?}")?;
                        continue;
                    };
                    let placed = self.placed(function, placement);
                    write!(f, "{:6}  {:?}", placement.inst.index(), placed.inst.op)?;
                    write_list(f, placed.results, placed.result_locations)?;
                    write!(f, " <-")?;
                    write_list(f, placed.operands, placed.operand_locations)?;
                    writeln!(f)?;
                }
            }
            Ok(())
        })
    }
}

fn write_list(f: &mut Formatter, operands: &[Operand], locations: &[Location]) -> fmt::Result {
    for (operand, location) in operands.iter().zip(locations) {
        match location {
            Location::None => write!(f, " {operand:?}")?,
            Location::Reg(reg) => write!(f, " {operand:?}=r{}", reg.0)?,
            Location::Slot(slot) => write!(f, " {operand:?}=[{}]", slot.0)?,
        }
    }
    Ok(())
}
