//! LLVM's command-line tools.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::tool;

pub(super) struct Llvm {
    suffix: String,
}

/// How LLVM should read and write code.
#[derive(Clone)]
pub(super) struct Subtarget {
    pub(super) cpu: String,
    pub(super) features: String,
}

impl Llvm {
    pub(super) fn new(suffix: &str) -> Self {
        Self {
            suffix: suffix.to_owned(),
        }
    }

    pub(super) fn command(&self, name: &str) -> Command {
        let mut command = Command::new(format!("{name}{}", self.suffix));
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    /// What a tool prints about a file on both streams, since some report faults and still succeed.
    pub(super) fn inspect(&self, name: &str, arguments: &[&str], path: &Path) -> Result<String> {
        let output = tool::output(self.command(name).args(arguments).arg(path), "")?;
        Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    /// `llvm-mc` or `llc`, set to `subtarget`.
    pub(super) fn targeting(&self, name: &str, subtarget: &Subtarget) -> Command {
        let mut command = self.command(name);
        let triple = if name == "llc" { "-mtriple" } else { "-triple" };
        command.args([triple, "amdgcn-amd-amdhsa", "-mcpu", &subtarget.cpu]);
        command.arg(format!("-mattr={}", subtarget.features));
        command
    }

    pub(super) fn disassembler(&self, subtarget: &Subtarget, path: &Path) -> Command {
        let mut command = self.command("llvm-objdump");
        command
            .arg("-dz")
            .arg(format!("--mattr={}", subtarget.features))
            .arg(path);
        command
    }
}
