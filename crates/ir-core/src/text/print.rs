//! Prints functions.

use std::fmt::{self, Display, Formatter};

use crate::float::FloatMode;
use crate::{
    Access, EntityVec, Environment, Function, Hint, Imm, Op, Port, SourceLoc, Terminator, Type,
    Value,
};

/// Prints one instruction. See [`Function::display`].
pub struct InstDisplay<'a> {
    printer: Printer<'a>,
    value: Value,
}

impl Function {
    /// One instruction as text, with the values' own numbers.
    pub fn display(&self, value: Value) -> InstDisplay<'_> {
        InstDisplay {
            printer: Printer {
                function: self,
                names: EntityVec::new(),
            },
            value,
        }
    }
}

impl Display for InstDisplay<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.printer.inst(f, self.value)
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut names = EntityVec::new();
        if !f.alternate() {
            names = EntityVec::filled(Value::NONE, self.value_count());
            let results = self
                .values()
                .iter()
                .filter(|&&value| self.ty(value) != Type::VOID);
            results
                .enumerate()
                .for_each(|(index, &value)| names[value] = Value::new(index));
        }
        let printer = Printer {
            function: self,
            names,
        };
        environment(f, &self.env)?;
        for block in self.blocks() {
            writeln!(f, "{block}:")?;
            for &value in self.contents(block) {
                f.write_str("  ")?;
                printer.inst(f, value)?;
                end_line(f, self[value].loc)?;
            }
            f.write_str("  ")?;
            printer.terminator(f, self.terminator(block))?;
            end_line(f, self.terminator_loc(block))?;
        }
        Ok(())
    }
}

fn environment(f: &mut Formatter, env: &Environment) -> fmt::Result {
    let [x, y, z] = env.workgroup_size;
    writeln!(f, "workgroup {x} {y} {z}\nsubgroup {}", env.subgroup_size)?;
    for ty in [Type::I16, Type::I32, Type::I64] {
        let mode = env.float_controls[ty];
        if mode != FloatMode::default() {
            writeln!(f, "float {ty} {} {}", mode.denormals, mode.rounding)?;
        }
    }
    for array in env.arrays.values() {
        write!(f, "array {} {} {}", array.space, array.bytes, array.start)?;
        array
            .data
            .iter()
            .try_for_each(|byte| write!(f, " {byte}"))?;
        writeln!(f)?;
    }
    Ok(())
}

fn end_line(f: &mut Formatter, loc: SourceLoc) -> fmt::Result {
    match loc {
        SourceLoc::NONE => writeln!(f),
        _ => writeln!(f, " @{}", loc.index()),
    }
}

struct Printer<'a> {
    function: &'a Function,
    /// What to call each value, or nothing to keep their own numbers.
    names: EntityVec<Value, Value>,
}

impl Printer<'_> {
    fn operand(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        match inst.bits() {
            Some(bits @ ..0x1000) => write!(f, "{bits}:{}", inst.ty),
            Some(bits) => write!(f, "{bits:#x}:{}", inst.ty),
            None if inst.op == Op::Undef => write!(f, "undef:{}", inst.ty),
            None => self.names.get(value).unwrap_or(&value).fmt(f),
        }
    }

    fn inst(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        let inst = &self.function[value];
        if inst.is_leaf() {
            return self.operand(f, value);
        }
        if inst.ty == Type::VOID {
            f.write_str(inst.op.name())?;
        } else {
            self.operand(f, value)?;
            write!(f, " = {} {}", inst.op.name(), inst.ty)?;
        }
        flags(f, inst.strictness)?;
        if inst.imm != Imm::None {
            f.write_str(" [")?;
            fixed_part(f, inst.imm)?;
            f.write_str("]")?;
        }
        for (index, &arg) in self.function.args(value).iter().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            self.operand(f, arg)?;
        }
        Ok(())
    }

    fn terminator(&self, f: &mut Formatter, terminator: Terminator) -> fmt::Result {
        let hint = match terminator {
            Terminator::If {
                condition,
                otherwise,
                merge,
                hint,
            } => {
                f.write_str("if ")?;
                self.operand(f, condition)?;
                write!(f, " else {otherwise} merge {merge}")?;
                hint
            }
            Terminator::Loop { exit, hint } => write!(f, "loop exit {exit}").map(|()| hint)?,
            Terminator::Jump(to) => return write!(f, "jump {to}"),
            Terminator::Break(to) => return write!(f, "break {to}"),
            Terminator::Continue(to) => return write!(f, "continue {to}"),
            Terminator::Return => return f.write_str("return"),
        };
        match hint {
            Hint::None => Ok(()),
            _ => write!(f, " {hint}"),
        }
    }
}

fn flags(f: &mut Formatter, flags: impl bitflags::Flags) -> fmt::Result {
    flags
        .iter_names()
        .try_for_each(|(name, _)| write!(f, " {name}"))
}

fn access(f: &mut Formatter, access: Access) -> fmt::Result {
    write!(
        f,
        "{} {} {}",
        access.space, access.offset as i32, access.align
    )?;
    flags(f, access.flags)
}

fn port(f: &mut Formatter, port: Port) -> fmt::Result {
    write!(f, "{} {} {}", port.kind, port.location, port.component)
}

fn fixed_part(f: &mut Formatter, imm: Imm) -> fmt::Result {
    match imm {
        Imm::None | Imm::Bits(_) => Ok(()),
        Imm::Index(index) => write!(f, "{index}"),
        Imm::Access(memory) => access(f, memory),
        Imm::Atomic(op, memory) => write!(f, "{op} ").and_then(|()| access(f, memory)),
        Imm::Barrier(barrier) => {
            write!(f, "{} {}", barrier.execution, barrier.memory)?;
            flags(f, barrier.ordering)
        }
        Imm::Reduction(reduction) => write!(f, "{} {}", reduction.op.name(), reduction.cluster),
        Imm::Image(image) => {
            write!(f, "{} {}", image.dim, image.component)?;
            flags(f, image.flags)?;
            flags(f, image.access)?;
            image.atomic.map_or(Ok(()), |op| write!(f, " {op}"))
        }
        Imm::Port(named) => port(f, named),
        Imm::Varying(varying) => {
            port(f, varying.port)?;
            write!(f, " {} {}", varying.interpolation, varying.at)
        }
    }
}
