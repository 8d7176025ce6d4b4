//! Lifts a finished kernel to LLVM's machine IR.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::llvm::{Llvm, Subtarget};
use super::tables::Tables;
use crate::tool::{self, regex};

/// Each instruction carries its number as a source line, which survives LLVM's passes.
const MODULE: &str = r#"--- |
  define amdgpu_kernel void @k() #0 !dbg !2 { ret void }
  attributes #0 = { "amdgpu-flat-work-group-size"="1,1024" }
  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!3}
  !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
  !1 = !DIFile(filename: "k", directory: "")
  !2 = distinct !DISubprogram(name: "k", unit: !0, spFlags: DISPFlagDefinition)
  !3 = !{i32 2, !"Debug Info Version", i32 3}
...
---
name: k
machineFunctionInfo:
  isEntryFunction: true
body: |
  bb.0:
    successors: %bb.1
"#;

pub(super) struct Instruction {
    pub(super) address: i64,
    pub(super) text: String,
    size: i64,
    opcode: String,
    operands: Vec<String>,
}

/// A 16-bit field as a signed number.
fn signed_16(operand: &str) -> Option<i16> {
    operand.parse::<i64>().ok().map(|bits| bits as i16)
}

impl Instruction {
    /// The assembler names every image atomic as the one that returns a value.
    fn drop_unreturned_result(&mut self) {
        let returns = self.text.contains(" glc") || self.text.contains("TH_ATOMIC_RETURN");
        if self.opcode.starts_with("IMAGE_ATOMIC_") && !returns {
            self.opcode = regex!(r"_V\d")
                .replace(&self.opcode, "_NORTN$0")
                .into_owned();
            self.operands.remove(0);
        }
    }

    fn branch_target(&self) -> Option<i64> {
        let is_branch = self.text.starts_with("s_branch") || self.text.starts_with("s_cbranch");
        let words = signed_16(self.operands.first().filter(|_| is_branch)?)?;
        Some(self.address + 4 + 4 * i64::from(words))
    }

    fn successors(&self) -> impl Iterator<Item = i64> {
        let stops = self.text.starts_with("s_branch") || self.text.starts_with("s_endpgm");
        (!stops)
            .then_some(self.address + self.size)
            .into_iter()
            .chain(self.branch_target())
    }
}

/// The instructions of a kernel that control can reach, in order.
pub(super) fn decode(
    llvm: &Llvm,
    subtarget: &Subtarget,
    path: &Path,
    kernel: &str,
) -> Result<Vec<Instruction>> {
    let mut disassembler = llvm.disassembler(subtarget, path);
    let listing = tool::text(
        disassembler.arg(format!("--disassemble-symbols={kernel}")),
        "",
    )?;
    let rows = regex!(r"(?m)^\t(.*?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)").captures_iter(&listing);
    let rows: Vec<[&str; 3]> = rows.map(|row| row.extract().1).collect();
    let source: String = rows.iter().flat_map(|&[text, ..]| [text, "\n"]).collect();
    let shown = tool::text(
        llvm.targeting("llvm-mc", subtarget).arg("--show-inst"),
        &source,
    )?;
    let shown: Vec<_> = shown.split("<MCInst #").skip(1).collect();
    ensure!(shown.len() == rows.len(), "the code does not disassemble");

    let mut unreached = BTreeMap::new();
    for ([text, address, words], shown) in rows.into_iter().zip(shown) {
        let operands = regex!(r"<MCOperand (\w+):([^>]+)>").captures_iter(shown);
        let operands = operands.map(|operand| match operand.extract().1 {
            ["Reg", name] => format!(
                "${}",
                regex!(r"_(gfx\w+|vi|ci)$").replace(name, "").to_lowercase()
            ),
            [_, number] => number.to_owned(),
        });
        let mut instruction = Instruction {
            address: i64::from_str_radix(address, 16)?,
            text: text.to_owned(),
            size: 4 * words.split_whitespace().count() as i64,
            opcode: regex!(r"^\d+ (\w+)").captures(shown).context("no opcode")?[1].to_owned(),
            operands: operands.collect(),
        };
        instruction.drop_unreturned_result();
        unreached.insert(instruction.address, instruction);
    }
    reachable(unreached)
}

/// Those of the instructions, by their addresses, that control can reach from the first.
fn reachable(mut unreached: BTreeMap<i64, Instruction>) -> Result<Vec<Instruction>> {
    let mut pending = vec![*unreached.keys().next().context("the kernel is empty")?];
    let mut reached = BTreeMap::new();
    while let Some(address) = pending.pop() {
        if reached.contains_key(&address) {
            continue;
        }
        let instruction = unreached.remove(&address);
        let instruction = instruction.with_context(|| {
            format!("control reaches {address:#x}, which starts no instruction")
        })?;
        let is_indirect = regex!(r"^s_((set|swap)_?pc|call)").is_match(&instruction.text);
        ensure!(!is_indirect, "the jump at {address:#x} cannot be followed");
        pending.extend(instruction.successors());
        reached.insert(address, instruction);
    }
    Ok(reached.into_values().collect())
}

pub(super) struct Lifter<'a> {
    tables: &'a Tables,
    instructions: &'a [Instruction],
    is_wave64: bool,
    /// The block that starts at each address. Block 0 is empty, since no branch may lead to it.
    blocks: BTreeMap<i64, usize>,
}

impl<'a> Lifter<'a> {
    pub(super) fn new(
        tables: &'a Tables,
        subtarget: &Subtarget,
        instructions: &'a [Instruction],
    ) -> Self {
        let branches = instructions
            .iter()
            .filter(|instruction| instruction.branch_target().is_some());
        let starts: BTreeSet<_> = branches
            .flat_map(Instruction::successors)
            .chain([instructions[0].address])
            .collect();
        Self {
            tables,
            instructions,
            is_wave64: subtarget.features.contains("wavefrontsize64"),
            blocks: starts.into_iter().zip(1..).collect(),
        }
    }

    /// With `side_exits` no block is a loop preheader, so LLVM hoists no wait into one for speed.
    pub(super) fn module(&self, side_exits: bool) -> Result<String> {
        let mut text = MODULE.to_owned();
        let exit = self.blocks.len() + 1;
        let mut line = 0;
        for block in self
            .instructions
            .chunk_by(|_, next| !self.blocks.contains_key(&next.address))
        {
            let mut body = Vec::new();
            for instruction in block {
                line += 1;
                body.push(self.lift(instruction, line)?);
            }
            let last = &block[block.len() - 1];
            let mut successors: BTreeSet<_> = last
                .successors()
                .map(|address| self.blocks[&address])
                .collect();
            if side_exits && successors.len() == 1 && !last.text.starts_with("s_cbranch") {
                successors.insert(exit);
                let place = body.len() - usize::from(last.text.starts_with("s_branch"));
                body.insert(place, format!("S_CBRANCH_SCC1 %bb.{exit}, implicit $scc"));
            }
            let successors: Vec<_> = successors
                .iter()
                .map(|block| format!("%bb.{block}"))
                .collect();
            writeln!(text, "  bb.{}:", self.blocks[&block[0].address])?;
            writeln!(text, "    successors: {}", successors.join(", "))?;
            writeln!(text, "    {}", body.join("\n    "))?;
        }
        writeln!(text, "  bb.{exit}:\n    S_ENDPGM 0\n...")?;
        Ok(text)
    }

    fn lift(&self, instruction: &Instruction, line: usize) -> Result<String> {
        let (opcode, description) = self.tables.look_up(&instruction.opcode)?;
        let mut operands = match instruction.branch_target() {
            Some(target) => vec![format!("%bb.{}", self.blocks[&target])],
            None => instruction.operands.clone(),
        };
        for (number, info) in description.operands.iter().enumerate() {
            let tied = regex!(r"TIED_TO\((\d+)\)").captures(info);
            if number == operands.len()
                || tied.is_some() && operands.len() < description.operands.len()
            {
                operands.insert(number, "0".to_owned());
            }
            let is_wide = info.contains("_64") || self.is_wave64 && info.contains("SReg_1");
            if let Some(tied) = tied {
                operands[number] = operands[tied[1].parse::<usize>()?].clone();
            } else if operands[number] == "$sgpr_null" && is_wide {
                operands[number] += "64";
            } else if opcode.starts_with("V_")
                && info.contains("OPERAND_REG_")
                && !operands[number].starts_with('$')
            {
                // A constant causes no hazard, and MIR accepts fewer of them than the hardware.
                let (results, sources) = instruction.operands.split_at(description.result_count);
                let register = sources
                    .iter()
                    .chain(results)
                    .find(|operand| operand.starts_with('$'));
                operands[number] = register
                    .filter(|_| opcode.contains("_sdwa"))
                    .map_or("0", String::as_str)
                    .to_owned();
            }
        }
        operands.truncate(description.operands.len());
        if regex!(r"^(S_(MOVK|CMOVK|ADDK|MULK|CMPK_\w\w)_I32|S_[GS]ETREG)").is_match(opcode)
            && let Some(last) = operands.last_mut()
            && let Some(number) = signed_16(last)
        {
            *last = number.to_string();
        }

        let mut rest = operands.split_off(description.result_count);
        rest.extend_from_slice(&description.implicit);
        if instruction.text.contains("dst_unused:UNUSED_PRESERVE") {
            rest.push(format!("implicit {}(tied-def 0)", operands[0]));
        }
        rest.push(format!(
            "debug-location !DILocation(line: {line}, scope: !2)"
        ));
        let results = if operands.is_empty() {
            String::new()
        } else {
            operands.join(", ") + " = "
        };
        Ok(format!(
            "{results}{opcode} {}{}",
            rest.join(", "),
            memory_operand(opcode)
        ))
    }
}

/// A flat access is taken to reach global memory, and not LDS. LLVM's verifier insists on an
/// operand for images too, but for the queries that touch no texel.
fn memory_operand(opcode: &str) -> &'static str {
    let access = opcode
        .strip_prefix("FLAT_")
        .or(opcode.strip_prefix("IMAGE_"));
    match access.filter(|kind| !kind.starts_with("GET_")) {
        Some(kind) if kind.contains("ATOMIC") => " :: (load store (s32), addrspace 1)",
        Some(kind) if kind.contains("STORE") => " :: (store (s32), addrspace 1)",
        Some(_) => " :: (load (s32), addrspace 1)",
        None => "",
    }
}
