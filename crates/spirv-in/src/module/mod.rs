//! One scan that indexes a module: its sections, functions, blocks and ids.

mod calls;
mod entry_points;

use std::ops::Range;

use spirv::{Capability, Op};

pub(crate) use self::entry_points::EntryPoint;
use crate::binary::{Binary, Id, Instruction, WordOffset};
use crate::decorations::Decorations;
use crate::error::{ErrorKind, Result, ensure, invalid};
use crate::opcodes::{is_subgroup_op, is_terminator};

const MAX_NAME_WORDS: usize = 65;

/// An index into [`Module::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FunctionId(pub u32);

impl FunctionId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where the parts of a block are.
#[derive(Clone, Copy)]
pub(crate) struct BlockSpan {
    /// The first instruction after the label.
    pub start: WordOffset,
    /// The end of the last phi.
    pub phis_end: WordOffset,
    pub merge: Option<WordOffset>,
    pub terminator: WordOffset,
    pub end: WordOffset,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Discard {
    /// Vulkan lets the fragment run on as a helper.
    Kill,
    Terminate,
}

#[derive(Default)]
pub(crate) struct Function {
    /// The `OpFunction`.
    pub start: WordOffset,
    /// Each parameter's type and id.
    pub parameters: Vec<(Id, Id)>,
    /// Indices into [`Module::blocks`].
    pub blocks: Range<u32>,
    /// The callee and the words of each call, in order.
    pub calls: Vec<(Id, Range<WordOffset>)>,
    /// Whether it has a loop or a subgroup operation.
    pub loops_or_communicates: bool,
    /// The strongest way in which it ends a fragment.
    pub discard: Option<Discard>,
    instructions: u64,
}

/// An imported set of extended instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    Glsl,
    DebugInfo,
    DebugPrintf,
    /// Its instructions may be dropped.
    Ignored,
    Unknown,
}

impl InstructionSet {
    fn named(name: &str) -> Self {
        match name {
            "GLSL.std.450" => Self::Glsl,
            // Later versions only add to version 100.
            _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => Self::DebugInfo,
            "NonSemantic.DebugPrintf" => Self::DebugPrintf,
            "DebugInfo" | "OpenCL.DebugInfo.100" => Self::Ignored,
            _ if name.starts_with("NonSemantic.") => Self::Ignored,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Definition {
    /// Zero if nothing defines the id.
    offset: WordOffset,
    /// The function or import that the id names, or else the block that holds it.
    owner: u32,
    /// The `OpName`, or zero.
    name: WordOffset,
}

pub(crate) struct Module<'a> {
    pub binary: &'a Binary,
    pub entry_points: Vec<EntryPoint>,
    pub execution_modes: Vec<Instruction<'a>>,
    /// `OpSource` and `OpSourceContinued`, in order.
    pub sources: Vec<Instruction<'a>>,
    pub decorations: Decorations,
    /// Types, constants and global variables.
    pub declarations: Range<WordOffset>,
    pub functions: Vec<Function>,
    blocks: Vec<BlockSpan>,
    pub vulkan_memory_model: bool,
    pub device_addresses: bool,
    /// Whether pointers to shared memory may be chosen at run time.
    pub variable_pointers: bool,
    /// Whether blocks in shared memory have explicit layouts.
    pub shared_blocks: bool,
    imports: Vec<(Id, InstructionSet)>,
    definitions: Vec<Definition>,
}

impl<'a> Module<'a> {
    pub(crate) fn scan(binary: &'a Binary) -> Result<Self> {
        let mut module = Self {
            binary,
            entry_points: Vec::new(),
            execution_modes: Vec::new(),
            sources: Vec::new(),
            decorations: Decorations::new(binary.id_bound()),
            declarations: 0..0,
            functions: Vec::new(),
            blocks: Vec::with_capacity(64),
            vulkan_memory_model: false,
            device_addresses: false,
            variable_pointers: false,
            shared_blocks: false,
            imports: Vec::new(),
            definitions: vec![Definition::default(); binary.id_bound()],
        };
        let mut function = None;
        let mut block = None;
        binary.for_each(binary.start()..binary.end(), |instruction| {
            module.note_result(instruction)?;
            match (&mut function, instruction.op) {
                (None, Op::Function) => {
                    let first_block = module.blocks.len() as u32;
                    function = Some(Function {
                        start: instruction.offset,
                        blocks: first_block..first_block,
                        ..Function::default()
                    });
                }
                (None, _) => module.scan_global(instruction)?,
                (Some(_), Op::FunctionEnd) => {
                    ensure!(block.is_none(), "a block has no terminator");
                    module.functions.extend(function.take());
                }
                (Some(function), _) => module.scan_local(function, &mut block, instruction)?,
            }
            Ok(())
        })?;
        if function.is_some() {
            return Err(ErrorKind::Truncated("the last function has no end").into());
        }
        Ok(module)
    }

    #[inline]
    fn note_result(&mut self, instruction: Instruction<'a>) -> Result<()> {
        let Some(id) = instruction.result() else {
            return Ok(());
        };
        let Some(definition) = self.definitions.get_mut(id.index()) else {
            return Err(invalid!("{id} is not below the id bound"));
        };
        ensure!(definition.offset == 0, "{id} is defined twice");
        definition.offset = instruction.offset;
        definition.owner = match instruction.op {
            Op::Function => self.functions.len(),
            _ => self.blocks.len(),
        } as u32;
        Ok(())
    }

    fn scan_global(&mut self, instruction: Instruction<'a>) -> Result<()> {
        match instruction.op {
            Op::EntryPoint => self.entry_points.push(EntryPoint::read(instruction)?),
            Op::MemoryModel => {
                self.device_addresses =
                    instruction.word(0)? != spirv::AddressingModel::Logical as u32;
                self.vulkan_memory_model =
                    instruction.word(1)? == spirv::MemoryModel::Vulkan as u32;
            }
            Op::ExecutionMode | Op::ExecutionModeId => self.execution_modes.push(instruction),
            Op::Source | Op::SourceContinued => self.sources.push(instruction),
            Op::Name => {
                if let Some(named) = self.definitions.get_mut(instruction.id(0)?.index()) {
                    named.name = instruction.offset;
                }
            }
            Op::Decorate | Op::MemberDecorate | Op::GroupDecorate | Op::GroupMemberDecorate => {
                self.decorations.read(instruction)?;
            }
            Op::Capability => {
                let capability = Capability::from_u32(instruction.word(0)?);
                self.variable_pointers |= capability == Some(Capability::VariablePointers);
                self.shared_blocks |= matches!(
                    capability,
                    Some(
                        Capability::WorkgroupMemoryExplicitLayoutKHR
                            | Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR
                            | Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR
                    )
                );
            }
            Op::ExtInstImport => {
                self.definitions[instruction.id(0)?.index()].owner = self.imports.len() as u32;
                self.imports.push((
                    instruction.id(0)?,
                    InstructionSet::named(&instruction.string(1)),
                ));
            }
            Op::Extension | Op::SourceExtension | Op::String | Op::MemberName => {}
            // Only debug information may come between functions.
            _ if !self.functions.is_empty() => {}
            _ => {
                if self.declarations.is_empty() {
                    self.declarations.start = instruction.offset;
                }
                self.declarations.end = instruction.end();
            }
        }
        Ok(())
    }

    #[inline]
    fn scan_local(
        &mut self,
        function: &mut Function,
        block: &mut Option<BlockSpan>,
        instruction: Instruction<'a>,
    ) -> Result<()> {
        // A long instruction costs as much as several.
        function.instructions += 1 + instruction.operands.len() as u64 / 8;
        match (&mut *block, instruction.op) {
            (None, Op::Label) => {
                let start = instruction.end();
                *block = Some(BlockSpan {
                    start,
                    phis_end: start,
                    merge: None,
                    terminator: start,
                    end: start,
                });
            }
            (None, Op::FunctionParameter) => {
                function
                    .parameters
                    .push((instruction.id(0)?, instruction.id(1)?));
            }
            (None, Op::Line | Op::NoLine | Op::Nop) => {}
            (None, Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => {}
            (None, _) => return Err(invalid!("an instruction is outside any block")),
            (Some(_), Op::Label | Op::Function) => {
                return Err(invalid!("a block has no terminator"));
            }
            (Some(span), Op::SelectionMerge | Op::LoopMerge) => {
                span.merge = Some(instruction.offset);
                function.loops_or_communicates |= instruction.op == Op::LoopMerge;
            }
            (Some(span), Op::Phi) => span.phis_end = instruction.end(),
            (Some(_), Op::FunctionCall) => {
                function
                    .calls
                    .push((instruction.id(2)?, instruction.offset..instruction.end()));
            }
            (Some(span), op) if is_terminator(op) => {
                function.discard = function.discard.max(match op {
                    Op::Kill => Some(Discard::Kill),
                    Op::TerminateInvocation => Some(Discard::Terminate),
                    _ => None,
                });
                span.terminator = instruction.offset;
                span.end = instruction.end();
                self.blocks.push(*span);
                function.blocks.end += 1;
                *block = None;
            }
            (Some(_), op) => function.loops_or_communicates |= is_subgroup_op(op),
        }
        Ok(())
    }

    pub(crate) fn id_bound(&self) -> usize {
        self.definitions.len()
    }

    /// The instruction that defines `id`.
    pub(crate) fn definition(&self, id: Id) -> Result<Instruction<'a>> {
        match self.definitions.get(id.index()) {
            Some(definition) if definition.offset != 0 => {
                self.binary.instruction(definition.offset)
            }
            _ => Err(id.undefined()),
        }
    }

    /// Whether `id` is declared outside any function.
    pub(crate) fn is_global(&self, id: Id) -> bool {
        let definition = self.definitions.get(id.index());
        definition.is_some_and(|definition| self.declarations.contains(&definition.offset))
    }

    pub(crate) fn spans(&self, function: &Function) -> &[BlockSpan] {
        &self.blocks[function.blocks.start as usize..function.blocks.end as usize]
    }

    /// The position within `function` of the block that `id` labels or is defined in.
    pub(crate) fn block_of(&self, function: &Function, id: Id) -> Option<u32> {
        let definition = self.definitions.get(id.index())?;
        (definition.offset > function.start && function.blocks.contains(&definition.owner))
            .then(|| definition.owner - function.blocks.start)
    }

    pub(crate) fn function(&self, id: Id) -> Result<FunctionId> {
        ensure!(
            self.definition(id)?.op == Op::Function,
            "{id} is not a function"
        );
        Ok(FunctionId(self.definitions[id.index()].owner))
    }

    pub(crate) fn instruction_set(&self, id: Id) -> Result<InstructionSet> {
        let definition = self.definitions.get(id.index());
        match definition.and_then(|definition| self.imports.get(definition.owner as usize)) {
            Some(&(import, set)) if import == id => Ok(set),
            _ => Err(invalid!("{id} is not an imported instruction set")),
        }
    }

    /// The debug name of `id`, unless it is empty.
    pub(crate) fn name(&self, id: Id) -> Option<String> {
        let offset = self
            .definitions
            .get(id.index())
            .filter(|named| named.name != 0)?
            .name;
        let mut name = self.binary.instruction(offset).ok()?;
        // Inlining may copy a name many times.
        name.operands = &name.operands[..name.operands.len().min(MAX_NAME_WORDS)];
        let name = name.string(1);
        (!name.is_empty()).then_some(name)
    }

    /// The text of an `OpString`.
    pub(crate) fn string(&self, id: Id) -> Result<String> {
        let definition = self.definition(id)?;
        ensure!(definition.op == Op::String, "{id} is not a string");
        Ok(definition.string(1))
    }
}
