//! Mesa's AGX disassembler must decode every byte.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::tool::regex;

const TRAP: [u8; 2] = [0x08, 0x00];

pub(super) fn check(mesa: &Path, path: &Path) -> Result<()> {
    let code = std::fs::read(path)?;
    ensure!(!code.is_empty(), "it is empty");
    let isa = mesa.join("src/asahi/isa");
    let script = isa.join("test/disasm.py");
    ensure!(script.is_file(), "{} does not exist", script.display());
    let mut command = Command::new("python3");
    command
        .arg("-B")
        .arg(script)
        .arg(path)
        .env("PYTHONPATH", isa)
        .stdout(Stdio::piped());
    let mut child = command.spawn().context("cannot run python3")?;
    let listing = BufReader::new(child.stdout.take().context("no pipe")?);
    let decoded = decoded_length(listing.lines().map_while(Result::ok));
    // After a fault the disassembler may go round in circles.
    child.kill()?;
    child.wait()?;

    // It stops at the first trap, and only more traps may follow.
    let decoded = decoded?;
    let rest = code
        .get(decoded..)
        .context("the last instruction is cut off")?;
    ensure!(
        rest.chunks(2).all(|bytes| bytes == TRAP),
        "Mesa stops decoding at {decoded:#x}"
    );
    Ok(())
}

fn decoded_length(listing: impl Iterator<Item = String>) -> Result<usize> {
    let mut length = 0;
    for line in listing.filter(|line| !line.is_empty()) {
        match regex!(r"^ *[0-9a-f]+: ([0-9a-f]+) +\w").captures(&line) {
            Some(instruction) => length += instruction[1].len() / 2,
            None => bail!("at {length:#x} Mesa says: {}", line.trim()),
        }
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use super::decoded_length;

    #[test]
    fn any_line_but_an_instruction_is_a_fault() {
        let length = |text: &str| decoded_length(text.lines().map(String::from)).ok();
        assert_eq!(
            length("\n   0: 8800    stop\n   2: 0800    trap\n"),
            Some(4)
        );
        assert_eq!(length("   0: 8800    stop\nUnexpected set bits: [9]"), None);
        assert_eq!(length("   0: ffff    <unknown instr>"), None);
    }
}
