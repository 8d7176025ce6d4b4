//! LLVM must accept a code object's descriptor and metadata, and assemble its own disassembly of
//! the code back to the same bytes. Only the assembler enforces operand rules such as the constant bus.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSection};

use super::hazards;
use super::llvm::{Llvm, Subtarget};
use super::tables::Tables;
use crate::tool::{self, regex};

pub(super) fn check_code_object(llvm: &Llvm, tables: &Tables, path: &Path) -> Result<()> {
    let notes = llvm.inspect("llvm-readelf", &["--notes"], path)?;
    ensure!(!notes.contains("Invalid"), "LLVM rejects the metadata");
    let target = regex!(r"amdhsa\.target: +'?[\w-]+--(\w+)([\w:+-]*)").captures(&notes);
    let [cpu, target_features] = target.context("the metadata names no target")?.extract().1;
    let descriptor = llvm.inspect("llvm-objdump", &["-D", "-j", ".rodata"], path)?;
    let is_accepted =
        descriptor.contains(".amdhsa_kernel") && !descriptor.contains("error decoding");
    ensure!(is_accepted, "LLVM rejects the kernel descriptor");

    let kernel = regex!(r"(?s)\.symbol: +(\S+)\.kd\n.*?\.wavefront_size: +(\d+)");
    let kernels: Vec<[&str; 2]> = kernel
        .captures_iter(&notes)
        .map(|found| found.extract().1)
        .collect();
    let [_, wave] = kernels.first().context("the metadata lists no kernel")?;
    check_encoding(llvm, path, cpu, &[wave])?;

    for [name, wave] in kernels {
        // The metadata writes `xnack-` for what the command line calls `-xnack`.
        let mut features = regex!(r":(\w+)([+-])")
            .replace_all(target_features, "$2$1,")
            .into_owned();
        if cpu.starts_with("gfx11") || cpu.starts_with("gfx12") {
            features += "+real-true16,";
        }
        features += &format!("+wavefrontsize{wave}");
        hazards::check(
            llvm,
            tables,
            &Subtarget {
                cpu: cpu.to_owned(),
                features,
            },
            path,
            name,
        )?;
    }
    Ok(())
}

/// Graphics code has no metadata, so either wave size will do.
pub(super) fn check_graphics(llvm: &Llvm, path: &Path) -> Result<()> {
    let header = llvm.inspect("llvm-readelf", &["-h"], path)?;
    let cpu = regex!(r"Flags:.*?(gfx\w+)").captures(&header);
    check_encoding(
        llvm,
        path,
        &cpu.context("the ELF header names no target")?[1],
        &["32", "64"],
    )
}

/// Passes if some wave size, with some syntax for 16-bit registers, gives the same bytes.
fn check_encoding(llvm: &Llvm, path: &Path, cpu: &str, waves: &[&str]) -> Result<()> {
    let mut first_fault = Ok(());
    for wave in waves {
        for halves in ["", ",+real-true16", ",-real-true16"] {
            let features = format!("+wavefrontsize{wave}{halves}");
            match round_trip(
                llvm,
                path,
                &Subtarget {
                    cpu: cpu.to_owned(),
                    features,
                },
            ) {
                Ok(()) => return Ok(()),
                fault => first_fault = first_fault.and(fault),
            }
        }
    }
    first_fault
}

fn round_trip(llvm: &Llvm, path: &Path, subtarget: &Subtarget) -> Result<()> {
    let listing = tool::text(
        llvm.disassembler(subtarget, path).arg("--no-leading-addr"),
        "",
    )?;
    let mut source = String::new();
    for line in listing.lines().filter_map(|line| line.strip_prefix('\t')) {
        let instruction = line.split("//").next().unwrap_or(line).trim();
        if instruction.starts_with(['.', '<']) {
            bail!("LLVM cannot decode {instruction}");
        }
        source.extend([instruction, "\n"]);
    }
    ensure!(!source.is_empty(), "LLVM finds no instruction");

    let again = tempfile::NamedTempFile::new()?.into_temp_path();
    let mut assembler = llvm.targeting("llvm-mc", subtarget);
    tool::text(assembler.args(["-filetype=obj", "-o"]).arg(&again), &source)?;
    ensure!(
        text_section(&again)? == text_section(path)?,
        "LLVM assembles the listing to other bytes"
    );
    Ok(())
}

fn text_section(path: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    Ok(file
        .section_by_name(".text")
        .context("there is no .text section")?
        .data()?
        .to_vec())
}
