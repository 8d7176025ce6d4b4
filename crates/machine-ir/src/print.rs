//! The text form, for dumps and test failures.

use std::fmt::{self, Debug, Display, Formatter};

use crate::{BlockId, Class, Constraint, Flow, Function, Kind, Operand, Value};

impl Debug for Class {
    /// A letter for the file, then the size: `a1`, `b4`.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", char::from(b'a' + self.file().0), self.size())
    }
}

impl Debug for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "%{}:{:?}", self.index(), self.class())
    }
}

impl Debug for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.kind() {
            Kind::Value(value) => write!(f, "{value:?}")?,
            Kind::Constant(bits) => write!(f, "{bits:#x}")?,
            Kind::Undefined => write!(f, "undef")?,
            Kind::Physical(reg) => write!(f, "r{}:{:?}", reg.0, self.class())?,
        }
        if self.is_allocated() && self.value().is_none() {
            write!(f, ":{:?}", self.class())?;
        }
        match self.constraint() {
            Constraint::Any => {}
            Constraint::Fixed(reg) => write!(f, "@r{}", reg.0)?,
            Constraint::Prefer(reg) => write!(f, "@r{}?", reg.0)?,
            Constraint::Tied(operand) => write!(f, "@{operand}")?,
            Constraint::PreferTied(operand) => write!(f, "@{operand}?")?,
        }
        if self.is_exclusive() {
            write!(f, "!")?;
        }
        if self.modifiers() != 0 {
            write!(f, ".{:#x}", self.modifiers())?;
        }
        Ok(())
    }
}

/// Operands between commas, with `|` between the members of a group.
struct List<'a>(&'a [Operand]);

impl Display for List<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (position, operand) in self.0.iter().enumerate() {
            if position > 0 {
                f.write_str(if operand.follows() { "|" } else { ", " })?;
            }
            write!(f, "{operand:?}")?;
        }
        Ok(())
    }
}

impl<Op> Function<Op> {
    fn fmt_label(&self, block: BlockId, f: &mut Formatter) -> fmt::Result {
        write!(f, "block{}:", block.index())?;
        for (name, flow) in [("logical", Flow::Logical), ("linear", Flow::Linear)] {
            for (arrow, blocks) in [
                ("<-", self.preds(block, flow)),
                ("->", self.succs(block, flow)),
            ] {
                if !blocks.is_empty() {
                    write!(f, "  {name} {arrow}")?;
                }
                for block in blocks {
                    write!(f, " {}", block.index())?;
                }
            }
        }
        writeln!(f)
    }
}

impl<Op: Debug> Display for Function<Op> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for block in self.blocks() {
            self.fmt_label(block, f)?;
            for phi in self.phis(block) {
                writeln!(
                    f,
                    "        {:?} = phi {}",
                    phi.result,
                    List(self.inputs(phi))
                )?;
            }
            for position in self.inst_range(block) {
                let inst = &self.insts[position];
                write!(f, "{position:6}  ")?;
                if inst.result_count > 0 {
                    write!(f, "{} = ", List(self.results(inst)))?;
                }
                writeln!(f, "{:?} {}", inst.op, List(self.operands(inst)))?;
            }
        }
        Ok(())
    }
}
