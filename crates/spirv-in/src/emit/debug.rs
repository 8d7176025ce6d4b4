//! Source positions and text, from `OpLine` or `NonSemantic.Shader.DebugInfo.100`, and printing.

use ir_core::{DebugInfo, Imm, Position, SourceFile, SourceLoc, Type};
use rustc_hash::FxHashMap;
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::Translator;
use crate::binary::{Id, Instruction};
use crate::error::{Result, SourceLine};
use crate::types::Class;

#[derive(Default)]
pub(super) struct Debug {
    pub info: DebugInfo,
    /// By the id of the file's name, or of its `DebugSource`.
    files: FxHashMap<Id, u32>,
    locs: FxHashMap<Position, SourceLoc>,
    formats: FxHashMap<Id, u32>,
    has_read_sources: bool,
}

impl Debug {
    fn add_file(&mut self, id: Id, name: String, text: &[u8]) -> u32 {
        let text = (!text.is_empty()).then(|| String::from_utf8_lossy(text).into_owned());
        let index = self.info.files.len() as u32;
        self.info.files.push(SourceFile { name, text });
        self.files.insert(id, index);
        index
    }
}

impl Translator<'_> {
    pub(super) fn source_line(&self) -> Option<SourceLine> {
        let (file, position) = self.debug.info.locate(self.b.loc)?;
        Some(SourceLine {
            file: file.name.clone(),
            line: position.line,
        })
    }

    fn move_to(&mut self, position: Position) {
        let Debug { info, locs, .. } = &mut self.debug;
        self.b.loc = match position.line {
            0 => SourceLoc::NONE,
            _ => *locs
                .entry(position)
                .or_insert_with(|| info.positions.push(position)),
        };
    }

    /// Runs `read`, but takes faulty debug information for an unknown position.
    pub(super) fn position(
        &mut self,
        inst: Instruction<'_>,
        read: fn(&mut Self, Instruction<'_>) -> Result<()>,
    ) -> Result<()> {
        if read(self, inst).is_err() {
            self.b.loc = SourceLoc::NONE;
        }
        self.check_work()
    }

    /// A position lasts past the end of its block, so that branches and phis get one too.
    pub(super) fn line(&mut self, inst: Instruction<'_>) -> Result<()> {
        if inst.op == Op::NoLine {
            self.b.loc = SourceLoc::NONE;
            return Ok(());
        }
        if !std::mem::replace(&mut self.debug.has_read_sources, true) {
            self.read_sources()?;
        }
        let name = inst.id(0)?;
        let file = match self.debug.files.get(&name) {
            Some(&file) => file,
            None => {
                let file_name = self.string(name)?;
                self.debug.add_file(name, file_name, &[])
            }
        };
        self.move_to(Position {
            file,
            line: inst.word(1)?,
            column: inst.word(2)?,
        });
        Ok(())
    }

    fn string(&mut self, id: Id) -> Result<String> {
        let string = self.module.string(id)?;
        self.work += string.len() / 4;
        self.check_work().map(|()| string)
    }

    fn read_sources(&mut self) -> Result<()> {
        for pieces in self
            .module
            .sources
            .chunk_by(|_, next| next.op == Op::SourceContinued)
        {
            let (Op::Source, Some(name)) = (pieces[0].op, pieces[0].optional_id(2)) else {
                continue;
            };
            let mut text = pieces[0].string_bytes(3);
            pieces[1..]
                .iter()
                .for_each(|piece| text.extend(piece.string_bytes(0)));
            let file_name = self.string(name)?;
            self.debug
                .add_file(name, file_name, without_preamble(&text));
        }
        Ok(())
    }

    pub(super) fn debug_info(&mut self, inst: Instruction<'_>) -> Result<()> {
        match DebugOp::from_u32(inst.word(3)?) {
            Some(DebugOp::DebugLine) => {
                let file = self.debug_source(inst.id(4)?)?;
                let line = self.constant(inst.id(5)?)? as u32;
                let column = self.constant(inst.id(7)?)? as u32;
                self.move_to(Position { file, line, column });
            }
            Some(DebugOp::DebugNoLine) => self.b.loc = SourceLoc::NONE,
            _ => {}
        }
        Ok(())
    }

    fn debug_source(&mut self, id: Id) -> Result<u32> {
        if let Some(&file) = self.debug.files.get(&id) {
            return Ok(file);
        }
        let module = self.module;
        let source = module.definition(id)?;
        let mut pieces: Vec<_> = source.id(5).into_iter().collect();
        let mut next = source.end();
        while next < module.binary.end() {
            let inst = module.binary.instruction(next)?;
            if inst.op != Op::ExtInst || inst.word(3)? != DebugOp::DebugSourceContinued as u32 {
                break;
            }
            pieces.push(inst.id(4)?);
            next = inst.end();
        }
        self.work += pieces.len();
        // A piece may end in the middle of a character, so the bytes are joined first.
        let mut text = Vec::new();
        for piece in pieces {
            let piece = module.definition(piece)?;
            text.extend(piece.string_bytes(1));
            self.work += piece.operands.len();
            self.check_work()?;
        }
        let name = self.string(source.id(4)?)?;
        Ok(self.debug.add_file(id, name, without_preamble(&text)))
    }

    pub(super) fn printf(&mut self, inst: Instruction<'_>) -> Result<()> {
        let format = inst.id(4)?;
        if !self.debug.formats.contains_key(&format) {
            let text = self.string(format)?;
            self.debug
                .formats
                .insert(format, self.debug.info.formats.len() as u32);
            self.debug.info.formats.push(text);
        }
        let mut scalars = Vec::new();
        for &argument in inst.rest(5) {
            let (ty, run) = self.value(Id(argument))?;
            let is_bool = self.types[ty]
                .shape
                .is_some_and(|shape| shape.scalar.class == Class::Bool);
            let widen = |&value| {
                if is_bool {
                    self.b.zext(value, Type::I32)
                } else {
                    value
                }
            };
            scalars.extend(self.values[run].iter().map(widen));
            self.work += run.range().len();
            self.check_work()?;
        }
        let index = Imm::Index(self.debug.formats[&format]);
        self.b
            .op_with(ir_core::Op::Print, Type::VOID, &scalars, index);
        Ok(())
    }
}

/// Drops the comments and the `#line 1` that glslang puts before the text for SPIR-V 1.0, which
/// would shift every line number.
fn without_preamble(text: &[u8]) -> &[u8] {
    let mut rest = text;
    while rest.starts_with(b"// OpModuleProcessed") {
        rest = rest
            .splitn(2, |&byte| byte == b'\n')
            .nth(1)
            .unwrap_or_default();
    }
    rest.strip_prefix(b"#line 1\n")
        .filter(|_| rest.len() < text.len())
        .unwrap_or(text)
}
