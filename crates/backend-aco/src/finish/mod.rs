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
mod elf;
mod flow;
mod hazards;
mod kernel;
mod pairing;
mod registers;
mod schedule;
mod shrink;
#[cfg(test)]
mod tests;
mod timing;
mod waits;

use std::fmt;

use ir_core::Pipeline;
use serde::{Deserialize, Serialize};

pub use elf::{code_object, graphics_object};
pub(crate) use kernel::program_fields;
pub use kernel::{Argument, ArgumentKind, FloatMode, Kernel, StartState};

use crate::isa::{Format, Illegal, Inst, Isa, Kind, Op, Operand, Span, Workgroup};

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

/// The size and cost of finished code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// With waits, delays and no-ops. A dual-issue pair counts once.
    pub instructions: u32,
    /// Without padding.
    pub code_bytes: u32,
    /// As allocated, so rounded up.
    pub vgprs: u32,
    pub sgprs: u32,
    /// One more than the highest register that the code names; for SGPRs, with the extra ones.
    pub used_vgprs: u32,
    pub used_sgprs: u32,
    /// How many waves a SIMD holds.
    pub waves: u32,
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
        self.dwords
            .iter()
            .flat_map(|dword| dword.to_le_bytes())
            .collect()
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
    mut code: Vec<Inst>,
    settings: &Settings,
    pipeline: &mut Pipeline,
) -> Result<Code, Error> {
    if settings.validate {
        validate(isa, &code)?;
    }
    let mut run = |name, code: &mut Vec<Inst>, pass: &dyn Fn(&mut Vec<Inst>)| {
        pipeline.time(name, || pass(code));
        pipeline.dump(&listing(isa, code));
    };
    let labels = branches::count_labels(&code)?;
    run("tidy-branches", &mut code, &|code| {
        branches::tidy(code, labels, settings.workgroup, isa)
    });
    run("shrink", &mut code, &|code| shrink::shrink(isa, code));
    if isa.is_rdna() {
        run("pair-and-reorder", &mut code, &|code| {
            *code = schedule::schedule(isa, code)
        });
    }
    if !settings.constant_data.is_empty() {
        code = data::expand_addresses(isa, &code, settings.constant_data.len());
    }
    run("insert-waits", &mut code, &|code| {
        *code = waits::insert(isa, code, labels, settings.workgroup)
    });
    run("fix-hazards", &mut code, &|code| {
        hazards::fix(isa, code, labels, settings.follows_other_code)
    });

    let assemble = |code: &[Inst], labels| assemble::assemble(isa, add_hints(isa, code), labels);
    let (insts, dwords) = pipeline.time("assemble", || {
        let with_chains = || {
            let (code, labels) = chains::insert(isa, &code, labels);
            assemble(&code, labels)
        };
        assemble(&code, labels)
            .or_else(with_chains)
            .ok_or(Error::TooManyLongBranches)
    })?;
    pipeline.dump(&listing(isa, &insts));
    if settings.validate {
        validate(isa, &insts)?;
    }
    let statistics = statistics(isa, &insts, dwords.len(), settings);
    Ok(Code {
        isa,
        workgroup: settings.workgroup,
        statistics,
        constant_data: settings.constant_data.to_vec(),
        insts,
        dwords,
    })
}

/// Adds the instructions that affect only speed.
fn add_hints(isa: Isa, code: &[Inst]) -> Vec<Inst> {
    let mut out = Vec::with_capacity(code.len() + code.len() / 2);
    let mut delays = isa.has(Op::s_delay_alu).then(|| delays::Delays::new(isa));
    let mut rest = code;
    while let Some(inst) = rest.first() {
        if let Some(delays) = &mut delays {
            delays.before(inst, &mut out);
        }
        let (run, after) = rest.split_at(clauses::length(isa, rest));
        if run.len() > 1 {
            out.push(Inst {
                origin: inst.origin,
                ..Inst::control(Op::s_clause, run.len() as u16 - 1)
            });
            out.extend_from_slice(run);
        } else {
            out.push(*inst);
        }
        rest = after;
    }
    out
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

fn statistics(isa: Isa, code: &[Inst], dwords: usize, settings: &Settings) -> Statistics {
    let (mut sgprs, mut vgpr_end) = (settings.min_sgprs as usize, 0);
    let (mut instructions, mut uses_flat_scratch) = (0, false);
    let (sgpr_limit, first_vgpr) = (
        Operand::sgpr(isa.max_sgprs() as u16),
        Operand::vgpr(0).code().into(),
    );
    for inst in code {
        instructions += u32::from(inst.op != Op::label);
        uses_flat_scratch |= matches!(inst.op.format(), Format::Flat | Format::Scratch);
        let mut name = |span: Span| {
            vgpr_end = vgpr_end.max(span.codes().end);
            sgprs = sgprs.max(if span.first < sgpr_limit {
                span.codes().end
            } else {
                0
            });
        };
        inst.for_each_read(isa, &mut name);
        inst.for_each_write(isa, &mut name);
    }
    let used_sgprs = sgprs as u32 + isa.extra_sgprs(uses_flat_scratch);
    let used_vgprs = (vgpr_end.saturating_sub(first_vgpr) as u32)
        .max(settings.min_vgprs)
        .max(1);
    Statistics {
        instructions,
        code_bytes: 4 * dwords as u32,
        vgprs: isa.allocated_vgprs(used_vgprs),
        sgprs: isa.allocated_sgprs(used_sgprs),
        used_vgprs,
        used_sgprs,
        waves: isa.occupancy(
            isa.waves_for_registers(used_vgprs, used_sgprs),
            settings.workgroup,
        ),
    }
}
