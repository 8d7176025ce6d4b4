//! Just enough of an assembler for tests.

use std::collections::HashMap;
use std::sync::LazyLock;

use ir_core::Shader;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spirv_in::{Error, Options};

static OPCODES: LazyLock<HashMap<String, Op>> = LazyLock::new(|| {
    (0..=0xffff)
        .filter_map(Op::from_u32)
        .map(|op| (format!("{op:?}"), op))
        .collect()
});

fn enumerant(name: &str) -> u32 {
    (name.parse().map(|class: StorageClass| class as u32))
        .or(name.parse().map(|decoration: Decoration| decoration as u32))
        .or(name.parse().map(|builtin: BuiltIn| builtin as u32))
        .or(name.parse().map(|mode: ExecutionMode| mode as u32))
        .or(name.parse().map(|model: ExecutionModel| model as u32))
        .unwrap_or_else(|()| OPCODES[name] as u32)
}

/// Assembles instructions in `spirv-as` syntax without the `Op` prefix, each ended by a line break
/// or a semicolon. Strings hold no spaces, and masks are numbers.
pub(crate) fn assemble(text: &str) -> Vec<u8> {
    let mut ids = HashMap::new();
    let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0500, 0, 0, 0];
    for line in text.split(['\n', ';']) {
        let mut tokens: Vec<_> = line.split_whitespace().collect();
        let result = (tokens.get(1) == Some(&"=")).then(|| tokens.drain(..2).next().unwrap());
        let Some(name) = tokens.first() else { continue };
        let op = OPCODES[*name];
        let is_untyped = op.is_type()
            || matches!(
                op,
                Op::Label | Op::String | Op::ExtInstImport | Op::DecorationGroup
            );
        if let Some(result) = result {
            tokens.insert(if is_untyped { 1 } else { 2 }, result);
        }
        let start = words.len();
        words.push(op as u32);
        for &token in &tokens[1..] {
            let next = ids.len() as u32 + 1;
            match token.as_bytes()[0] {
                b'%' => words.push(*ids.entry(token).or_insert(next)),
                b'"' => {
                    let mut bytes = token.trim_matches('"').replace("\\n", "\n").into_bytes();
                    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
                    words.extend(
                        bytes
                            .as_chunks()
                            .0
                            .iter()
                            .map(|&word| u32::from_le_bytes(word)),
                    );
                }
                _ => words.push(token.parse().unwrap_or_else(|_| enumerant(token))),
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A compute shader in parts. `%x` is the first word of a buffer, `%cell` points to it, and `%c0`
/// to `%c9` are constants.
#[derive(Clone, Copy, Default)]
pub(crate) struct Compute<'a> {
    pub annotations: &'a str,
    pub declarations: &'a str,
    /// The entry point's instructions, but for the last `Return`.
    pub body: &'a str,
    pub functions: &'a str,
}

impl<'a> Compute<'a> {
    pub(crate) fn of(body: &'a str) -> Self {
        Self {
            body,
            ..Self::default()
        }
    }

    pub(crate) fn bytes(self) -> Vec<u8> {
        let Self {
            annotations,
            declarations,
            body,
            functions,
        } = self;
        let constants: String = (0..10)
            .map(|n| format!("%c{n} = Constant %u32 {n};"))
            .collect();
        assemble(&format!(
            r#"MemoryModel 0 1; EntryPoint GLCompute %main "main"; ExecutionMode %main LocalSize 1 1 1
            {annotations}
            Decorate %words ArrayStride 4; MemberDecorate %block 0 Offset 0; Decorate %buffer Binding 0
            %void = TypeVoid; %bool = TypeBool; %u32 = TypeInt 32 0; %f32 = TypeFloat 32
            %words = TypeRuntimeArray %u32; %block = TypeStruct %words; %action = TypeFunction %void
            %block_ptr = TypePointer StorageBuffer %block; %word_ptr = TypePointer StorageBuffer %u32
            %buffer = Variable %block_ptr StorageBuffer
            {constants}
            {declarations}
            %main = Function %void 0 %action; %entry = Label
            %cell = AccessChain %word_ptr %buffer %c0 %c0; %x = Load %u32 %cell
            {body}
            Return; FunctionEnd
            {functions}"#
        ))
    }

    pub(crate) fn translate(self) -> Result<Shader, Error> {
        translate(&self.bytes(), &Options::default())
    }
}

/// Translates a module, and insists that any result passes the verifier.
pub(crate) fn translate(bytes: &[u8], options: &Options) -> Result<Shader, Error> {
    let shader = spirv_in::translate(bytes, options)?;
    if let Err(fault) = ir_core::verify(&shader.function) {
        panic!("{fault}\n{}", shader.function);
    }
    Ok(shader)
}
