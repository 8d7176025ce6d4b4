//! From physical instructions to final bytes.
//!
//! The input is one run of instructions, with [`Op::label`] where branches land and [`Op::fence`]
//! where memory must be ordered. It holds no waits, hazard fixes, delays or clauses, and uses
//! `s_barrier` on every generation. A forward `s_cbranch_execz` is only a hint: the code that it
//! skips must be correct with no lane active. No fence invalidates the scalar cache.

mod assemble;
mod branches;
mod chains;
mod clauses;
mod data;
mod delays;
mod draft;
mod elf;
mod flow;
mod hazards;
mod kernel;
mod metadata;
mod pairing;
mod registers;
mod schedule;
mod shrink;
mod start_state;
mod statistics;
#[cfg(test)]
mod tests;
mod timing;
mod waits;

use std::fmt;

use ir_core::Pipeline;

pub use elf::{code_object, graphics_object};
pub(crate) use kernel::program_fields;
pub use kernel::{FloatMode, Kernel};
pub use metadata::{Argument, ArgumentKind};
pub use start_state::StartState;
pub use statistics::Statistics;

use self::draft::Draft;
use crate::isa::{Illegal, Inst, Isa, Kind, Op, Workgroup};

/// What [`finish`] needs to know besides the instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings<'a> {
    /// What [`Op::data_address`] gives the address of.
    pub constant_data: &'a [u8],
    /// A graphics stage has no invocations here.
    pub workgroup: Workgroup,
    /// The registers that the hardware fills at the start, whether or not the code reads them.
    pub min_vgprs: u32,
    pub min_sgprs: u32,
    /// The code is entered from other code, which may have left any hazard behind.
    pub follows_other_code: bool,
    /// Checks each instruction, before and after.
    pub validate: bool,
}

/// Why code could not be finished.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A fault in the compiler, not in the shader.
    #[error("illegal instruction `{text}`: {rule}")]
    Illegal { text: String, rule: Illegal },
    /// A fault in the compiler, not in the shader.
    #[error("label {0} is not placed")]
    MissingLabel(u32),
    #[error("too many branches span more than 128 KiB of code")]
    TooManyLongBranches,
}

/// Finished machine code.
#[derive(Clone, Debug)]
pub struct Code {
    pub isa: Isa,
    pub workgroup: Workgroup,
    pub statistics: Statistics,
    constant_data: Vec<u8>,
    insts: Vec<Inst>,
    dwords: Vec<u32>,
}

/// An instruction or label of finished code. Branches still name their labels.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// In bytes, from the start of the code.
    pub offset: u32,
    pub inst: &'a Inst,
    /// Empty for a label.
    pub dwords: &'a [u32],
}

impl Code {
    /// The instructions' dwords, without padding.
    pub fn dwords(&self) -> &[u32] {
        &self.dwords
    }

    /// The instructions' bytes, without padding.
    pub fn bytes(&self) -> Vec<u8> {
        let dwords: Vec<_> = self
            .dwords
            .iter()
            .map(|dword| dword.to_le_bytes())
            .collect();
        dwords.into_flattened()
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.insts.iter().scan(0, |next, inst| {
            let start = *next;
            *next += assemble::size(self.isa, inst);
            Some(Line {
                offset: 4 * start as u32,
                inst,
                dwords: &self.dwords[start..*next],
            })
        })
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        listing(self.isa, &self.insts).fmt(out)
    }
}

/// Instructions as text, one a line.
pub fn listing(isa: Isa, code: &[Inst]) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        let indent = |inst: &Inst| if inst.op == Op::label { "" } else { "    " };
        code.iter()
            .try_for_each(|inst| writeln!(out, "{}{}", indent(inst), isa.display(inst)))
    })
}

/// Makes code safe for the hardware to run, and encodes it.
pub fn finish(
    isa: Isa,
    code: Vec<Inst>,
    settings: &Settings,
    pipeline: &mut Pipeline,
) -> Result<Code, Error> {
    if settings.validate {
        validate(isa, &code)?;
    }
    let labels = branches::count_labels(&code)?;
    let mut draft = Draft::new(code, labels);
    let mut run = |name, draft: &mut Draft, pass: &dyn Fn(&mut Draft)| {
        pipeline.time(name, || pass(draft));
        pipeline.dump(&listing(isa, &draft.code));
    };
    run("tidy-branches", &mut draft, &|draft| {
        branches::tidy(&mut draft.code, labels, settings.workgroup, isa)
    });
    run("shrink", &mut draft, &|draft| {
        shrink::shrink(isa, &mut draft.code)
    });
    if isa.is_rdna() {
        run("pair-and-reorder", &mut draft, &|draft| {
            draft.rewrite(|code, out| schedule::schedule(isa, code, out))
        });
    }
    let data_bytes = settings.constant_data.len();
    if data_bytes > 0 {
        draft.rewrite(|code, out| data::expand_addresses(isa, code, data_bytes, out));
    }
    run("insert-waits", &mut draft, &|draft| {
        waits::insert(isa, draft, settings.workgroup)
    });
    run("fix-hazards", &mut draft, &|draft| {
        hazards::fix(isa, draft, settings.follows_other_code)
    });
    let dwords = pipeline.time("assemble", || lay_out(isa, &mut draft))?;
    let insts = draft.code;
    pipeline.dump(&listing(isa, &insts));
    if settings.validate {
        validate(isa, &insts)?;
    }
    let statistics = Statistics::of(isa, &insts, dwords.len(), settings);
    Ok(Code {
        isa,
        workgroup: settings.workgroup,
        statistics,
        constant_data: settings.constant_data.to_vec(),
        insts,
        dwords,
    })
}

/// Adds hints, and chains of branches if they turn out to be needed, and encodes the code.
fn lay_out(isa: Isa, draft: &mut Draft) -> Result<Vec<u32>, Error> {
    let assemble = |draft: &mut Draft| {
        if isa.is_rdna() {
            draft.rewrite(|code, out| add_hints(isa, code, out));
        }
        assemble::assemble(isa, &mut draft.code, draft.labels)
    };
    if let Some(dwords) = assemble(draft) {
        return Ok(dwords);
    }
    // A chain must not come between a hint and what it speaks of.
    draft
        .code
        .retain(|inst| !matches!(inst.op, Op::s_delay_alu | Op::s_clause));
    (draft.code, draft.labels) = chains::insert(isa, &draft.code, draft.labels);
    assemble(draft).ok_or(Error::TooManyLongBranches)
}

/// Adds the instructions that affect only speed.
fn add_hints(isa: Isa, code: &[Inst], out: &mut Vec<Inst>) {
    let mut delays = isa.has(Op::s_delay_alu).then(|| delays::Delays::new(isa));
    let mut rest = code;
    while let Some(inst) = rest.first() {
        if let Some(delays) = &mut delays {
            delays.before(inst, out);
        }
        let (run, after) = rest.split_at(clauses::length(isa, rest));
        if run.len() > 1 {
            out.push(Inst::control(Op::s_clause, run.len() as u16 - 1).with_origin(inst.origin));
            out.extend_from_slice(run);
        } else {
            out.push(*inst);
        }
        rest = after;
    }
}

fn validate(isa: Isa, code: &[Inst]) -> Result<(), Error> {
    code.iter()
        .filter(|inst| inst.op != Op::s_barrier)
        .try_for_each(|inst| {
            let needs_label = inst.op.kind() == Kind::Branch || inst.op == Op::label;
            let outcome = if needs_label == inst.mods.label().is_some() {
                isa.check(inst)
            } else {
                Err(Illegal::Modifiers)
            };
            outcome.map_err(|rule| Error::Illegal {
                text: isa.display(inst).to_string(),
                rule,
            })
        })
}
