//! What LLVM's instruction tables say about each opcode, read from TableGen's output.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::llvm::Llvm;
use crate::tool::{self, regex};

pub(super) struct Description {
    /// The type and constraints of each operand, as C++ text.
    pub(super) operands: Vec<String>,
    pub(super) result_count: usize,
    /// The implicit operands, as MIR text.
    pub(super) implicit: Vec<String>,
}

pub(super) struct Tables {
    descriptions: HashMap<String, Description>,
    /// For each encoded opcode, the generic one that LLVM's passes know.
    generic: HashMap<String, String>,
}

/// The part of `text` before the first `end`, and the rest.
fn until<'a>(text: &'a str, end: &str) -> Result<(&'a str, &'a str)> {
    text.split_once(end)
        .with_context(|| format!("LLVM's tables lack `{end}`"))
}

impl Tables {
    /// Runs TableGen the first time, which takes half a minute.
    pub(super) fn load(llvm: &Llvm, source: &Path) -> Result<Self> {
        let cached = tool::target_directory()?.join("AMDGPUGenInstrInfo.inc");
        if !cached.exists() {
            let target = source.join("lib/Target/AMDGPU");
            let mut tablegen = llvm.command("llvm-tblgen");
            tablegen
                .args(["-gen-instr-info", "-I"])
                .arg(source.join("include"))
                .arg("-I")
                .arg(&target);
            tool::text(
                tablegen
                    .arg(target.join("AMDGPU.td"))
                    .arg("-o")
                    .arg(&cached),
                "",
            )?;
        }
        Self::parse(&std::fs::read_to_string(&cached)?)
            .with_context(|| cached.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let start = regex!(r"\}, \{\n\s+/\* 0 \*/\n")
            .find(text)
            .context("LLVM's tables lack the implicit operands")?;
        let (registers, rest) = until(&text[start.end()..], "}, {")?;
        let registers = regex!(r"AMDGPU::(\w+)").captures_iter(registers);
        let registers: Vec<_> = registers
            .map(|register| register[1].to_lowercase())
            .collect();
        let operands =
            regex!(r"\{ [^{}]*(?:MCOI|AMDGPU)::OPERAND[^{}]* \}").find_iter(until(rest, "};")?.0);
        let operands: Vec<_> = operands
            .map(|operand| operand.as_str().to_owned())
            .collect();

        let mut descriptions = HashMap::new();
        let row = regex!(
            r"(?-u)\{ \d+,\t(\d+),\t(\d+),\t\d+,\t\d+,\t(\d+),\t(\d+),\t\w+ \+ (\d+),\t(\d+),"
        );
        for line in text[..start.start()].lines() {
            let (Some(row), Some((_, name))) = (row.captures(line), line.rsplit_once("// ")) else {
                continue;
            };
            let [
                count,
                result_count,
                uses,
                clobbers,
                first_operand,
                first_register,
            ] = row.extract().1.map(|number| number.parse().unwrap_or(0));
            let registers = registers.get(first_register..first_register + uses + clobbers);
            let (used, clobbered) = registers.context("bad implicit operands")?.split_at(uses);
            let clobbered = clobbered
                .iter()
                .map(|register| format!("implicit-def ${register}"));
            let description = Description {
                operands: operands
                    .get(first_operand..first_operand + count)
                    .context("bad operands")?
                    .to_vec(),
                result_count,
                implicit: clobbered
                    .chain(used.iter().map(|register| format!("implicit ${register}")))
                    .collect(),
            };
            descriptions.insert(name.trim().to_owned(), description);
        }

        let (_, rest) = text
            .rsplit_once("enum Subtarget {")
            .context("LLVM's tables lack the subtargets")?;
        let mut generic = HashMap::new();
        for row in until(until(rest, "// getMCOpcodeGen")?.1, "};")?.0.lines() {
            let names = row
                .trim()
                .strip_prefix("{ ")
                .and_then(|row| row.strip_suffix(" },"));
            let Some((name, encodings)) = names.and_then(|names| names.split_once(", ")) else {
                continue;
            };
            for encoding in encodings.split(", ") {
                generic
                    .entry(encoding.to_owned())
                    .or_insert_with(|| name.to_owned());
            }
        }
        Ok(Self {
            descriptions,
            generic,
        })
    }

    /// The generic opcode for an encoded one, and its description.
    pub(super) fn look_up<'a>(&'a self, encoded: &'a str) -> Result<(&'a str, &'a Description)> {
        let opcode = self.generic.get(encoded).map_or(encoded, String::as_str);
        let description = self.descriptions.get(opcode);
        Ok((
            opcode,
            description.with_context(|| format!("LLVM's tables lack {opcode}"))?,
        ))
    }
}
