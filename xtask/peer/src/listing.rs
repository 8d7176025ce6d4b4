//! A driver's disassembly, and the machine code recovered from the hex in it.

use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Result, ensure};
use nix::unistd::dup2_stdout;

use crate::vulkan::flush_driver_output;

#[derive(Default)]
pub(crate) struct Listing {
    text: String,
    pub(crate) code: Vec<u8>,
}

impl Listing {
    /// Reads RADV's listing: `instruction ; word word`, with runs of one instruction folded.
    pub(crate) fn from_amd(assembly: &str) -> Result<Self> {
        let mut listing = Self::default();
        let mut previous = "";
        for line in assembly.lines() {
            let repeats = line
                .trim()
                .strip_prefix("(then repeated ")
                .and_then(|rest| rest.strip_suffix(" times)"));
            let count = repeats.map_or(Ok(1), str::parse)?;
            if repeats.is_none() {
                previous = line;
            }
            let words = previous
                .rsplit_once(';')
                .map_or("", |(_, words)| words)
                .split_whitespace();
            let words = words
                .map(|word| u32::from_str_radix(word, 16))
                .collect::<Result<Vec<_>, _>>()?;
            listing.code.extend(
                words
                    .repeat(count)
                    .iter()
                    .flat_map(|word| word.to_le_bytes()),
            );
            listing.text += &format!("{previous}\n").repeat(count);
        }
        Ok(listing)
    }

    /// Reads Honeykrisp's debug dump, where IR alternates with programs listed as `offset: bytes instruction`.
    pub(crate) fn from_agx(dump: &str) -> Result<Vec<Self>> {
        let mut programs: Vec<Self> = vec![];
        for line in dump.lines() {
            let Some((offset, bytes)) = agx_instruction(line) else {
                continue;
            };
            if offset == 0 {
                programs.push(Self::default());
            }
            if let Some(program) = programs.last_mut() {
                ensure!(
                    offset == program.code.len(),
                    "a gap in the listing at {offset:#x}"
                );
                program.text += &format!("{line}\n");
                program.code.extend(bytes);
            }
        }
        Ok(programs)
    }

    pub(crate) fn save(&self, folder: &Path, name: &str) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join(format!("{name}.s")), &self.text)?;
        Ok(std::fs::write(
            folder.join(format!("{name}.bin")),
            &self.code,
        )?)
    }
}

fn agx_instruction(line: &str) -> Option<(usize, Vec<u8>)> {
    let (offset, rest) = line.trim_start().split_once(": ")?;
    let bytes = hex::decode(rest.split_whitespace().next()?).ok()?;
    Some((usize::from_str_radix(offset, 16).ok()?, bytes))
}

/// Returns what C code prints to standard output during `work`.
pub(crate) fn capture_stdout(work: impl FnOnce() -> Result<()>) -> Result<String> {
    let mut file = tempfile::tempfile()?;
    flush_driver_output();
    dup2_stdout(&file)?;
    let result = work();
    flush_driver_output();
    dup2_stdout(std::io::stderr())?;
    result?;
    let mut text = String::new();
    file.rewind()?;
    file.read_to_string(&mut text)?;
    Ok(text)
}
