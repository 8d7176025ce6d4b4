//! What a compilation gives: code, how to launch it, and figures.

use std::fmt::Write;

use ir_core::{Interface, Position, SourceFile};
use serde::{Deserialize, Serialize};

use crate::arguments::ArgumentLayout;
use crate::graphics::{FragmentLayout, VertexLayout};
use crate::isa;

/// A compiled shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiled {
    /// For a graphics stage, only part of a program: see [`Self::link_vertex`] and [`Self::link_fragment`].
    pub main: Program,
    /// Runs once before each dispatch, and writes uniforms that `main` reads.
    pub preamble: Option<Program>,
    pub launch: Launch,
    pub statistics: Statistics,
    /// The source files that [`Program::locations`] refer to.
    pub files: Vec<SourceFile>,
}

/// One piece of machine code. Load it at a multiple of 128 bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    pub code: Vec<u8>,
    /// The offset at which each run of code from one place in the source starts.
    pub locations: Vec<(u32, Option<Position>)>,
}

/// What a driver must set up to run a shader.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The entry point, its workgroup size and its descriptors.
    #[serde(flatten)]
    pub interface: Interface,
    pub arguments: ArgumentLayout,
    /// The halves at the start of the argument block that are copied to the uniforms from u0 on.
    pub argument_halves: u32,
    /// The uniform half to which `literals` are copied.
    pub first_literal: u32,
    pub literals: Vec<u16>,
    /// Read-only tables, which go in device memory at a multiple of 16 bytes.
    pub constants: Vec<u8>,
    pub main: Resources,
    pub preamble: Option<Resources>,
    /// A multiple of 256.
    pub threadgroup_bytes: u32,
    /// Whether the preamble may load from an invalid address, and counts on getting zero rather
    /// than a fault. Only unchecked code does, and code that reads through device addresses.
    pub soft_faults: bool,
    /// The descriptor for each texture state register, as an offset in the argument block.
    pub texture_states: Vec<u32>,
    /// The same for sampler states from 1 on. State 0 is [`FETCH_SAMPLER`](crate::descriptors::FETCH_SAMPLER).
    pub sampler_states: Vec<u32>,
    pub vertex: Option<VertexLayout>,
    pub fragment: Option<FragmentLayout>,
}

/// What the launch must declare for one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// 16-bit halves; a multiple of 8, or of 16 for a preamble.
    pub registers: u32,
    /// The stack of each lane, in 32-bit words.
    pub stack_words: u32,
}

/// Static figures. All but the preamble's own describe the main program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// With waits, and without the traps at the end.
    pub instructions: u32,
    pub code_bytes: u32,
    pub preamble_instructions: u32,
    pub preamble_bytes: u32,
    /// Register halves in use.
    pub gprs: u32,
    /// Uniform halves in use.
    pub uniforms: u32,
    /// Stores of spilled registers.
    pub spills: u32,
    /// Stack for each lane.
    pub scratch_bytes: u32,
    /// Threadgroup memory for each workgroup.
    pub lds_bytes: u32,
    /// The SIMD-groups that the registers let a core run at once.
    pub waves: u32,
    pub wave_size: u32,
}

impl Program {
    /// The place in the source that the instruction at `offset` comes from.
    pub fn location(&self, offset: usize) -> Option<Position> {
        let after = self
            .locations
            .partition_point(|&(start, _)| start as usize <= offset);
        self.locations[..after]
            .last()
            .and_then(|&(_, position)| position)
    }

    fn write_listing(&self, text: &mut String, files: &[SourceFile]) -> std::fmt::Result {
        let instructions = match isa::decode_all(&self.code) {
            Ok(instructions) => instructions,
            Err(error) => return writeln!(text, "; {error}"),
        };
        let mut shown = None;
        for (bytes, instruction) in instructions
            .iter()
            .filter(|(_, instruction)| instruction.opcode() != isa::Opcode::Trap)
        {
            if let Some(position) = self.location(bytes.start)
                && let Some(file) = files.get(position.file as usize)
                && shown.replace((position.file, position.line))
                    != Some((position.file, position.line))
            {
                writeln!(text, "; {}:{}", file.name.escape_debug(), position.line)?;
            }
            let hex: String = self.code[bytes.clone()]
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            writeln!(text, "{:4x}: {hex:22} {instruction}", bytes.start)?;
        }
        Ok(())
    }
}

impl Compiled {
    /// The code as text, with the source line of each run of instructions.
    pub fn listing(&self) -> String {
        let mut text = String::new();
        for (name, program) in [
            ("preamble", self.preamble.as_ref()),
            ("main", Some(&self.main)),
        ] {
            if let Some(program) = program {
                text += &format!("{name}:\n");
                program
                    .write_listing(&mut text, &self.files)
                    .expect("a string takes any text");
            }
        }
        text
    }
}
