//! Assembles a SPIR-V module, section by section.

use std::collections::HashMap;

use spirv::{Capability, Decoration, GlslStd450Op, MemoryAccess, Op, StorageClass, Word};

use crate::campaign::program::{Element, Program, Ty, WORD};

pub(super) type Id = Word;

const VERSION: Word = 0x0001_0600;
const GLSL: Id = 1;

const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Shader,
        GroupNonUniformArithmetic,
        PhysicalStorageBufferAddresses,
        ShaderNonUniform,
        StorageBufferArrayNonUniformIndexing,
        SignedZeroInfNanPreserve,
        Int8,
        Int16,
        Int64,
        Float16,
        UniformAndStorageBuffer8BitAccess,
        UniformAndStorageBuffer16BitAccess,
        DotProduct,
        DotProductInput4x8BitPacked,
        GroupNonUniformVote,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformClustered,
        GroupNonUniformQuad,
        GroupNonUniformRotateKHR,
    ]
};

#[derive(Default)]
pub(super) struct Module {
    ids: Id,
    decorations: Vec<Word>,
    declarations: Vec<Word>,
    /// Types and constants, by their instruction less its result.
    declared: HashMap<(Op, Vec<Word>), Id>,
    globals: Vec<Id>,
    functions: Vec<Word>,
    /// The function being written.
    code: Vec<Word>,
}

fn write(section: &mut Vec<Word>, op: Op, operands: &[Word]) {
    section.push((operands.len() as Word + 1) << 16 | op as Word);
    section.extend(operands);
}

fn string(text: &str) -> Vec<Word> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(bytes.len() / 4 * 4 + 4, 0);
    bytes
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(Word::from_le_bytes)
        .collect()
}

impl Module {
    pub(super) fn id(&mut self) -> Id {
        self.ids += 1;
        GLSL + self.ids
    }

    /// Declares a type, or with `ty` a constant, unless an equal one exists.
    pub(super) fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[Word]) -> Id {
        let key = (op, [ty.as_slice(), operands].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.declare_anew(op, ty, operands);
        self.declared.insert(key, id);
        id
    }

    pub(super) fn declare_anew(&mut self, op: Op, ty: Option<Id>, operands: &[Word]) -> Id {
        let id = self.id();
        write(
            &mut self.declarations,
            op,
            &[ty.as_slice(), &[id], operands].concat(),
        );
        id
    }

    pub(super) fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[Word]) {
        write(
            &mut self.decorations,
            Op::Decorate,
            &[&[id, decoration as Word], operands].concat(),
        );
    }

    pub(super) fn ty(&mut self, ty: Ty) -> Id {
        match ty {
            Ty::Bool => self.declare(Op::TypeBool, None, &[]),
            Ty::Int(bits) => self.declare(Op::TypeInt, None, &[bits, 0]),
            Ty::Float(bits) => self.declare(Op::TypeFloat, None, &[bits]),
        }
    }

    pub(super) fn vector(&mut self, element: Ty, count: u32) -> Id {
        let element = self.ty(element);
        self.declare(Op::TypeVector, None, &[element, count])
    }

    pub(super) fn element(&mut self, Element { ty, count }: Element) -> Id {
        match count {
            1 => self.ty(ty),
            _ => self.vector(ty, count),
        }
    }

    pub(super) fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.word(length);
        self.declare(Op::TypeArray, None, &[element, length])
    }

    pub(super) fn pointer(&mut self, class: StorageClass, to: Id) -> Id {
        self.declare(Op::TypePointer, None, &[class as Word, to])
    }

    /// A block that holds one array, of run-time length unless it is given.
    pub(super) fn block(&mut self, element: Element, length: Option<u32>) -> Id {
        let element_id = self.element(element);
        let array = match length.map(|length| self.word(length)) {
            Some(length) => self.declare_anew(Op::TypeArray, None, &[element_id, length]),
            None => self.declare_anew(Op::TypeRuntimeArray, None, &[element_id]),
        };
        self.decorate(array, Decoration::ArrayStride, &[element.stride()]);
        let block = self.declare_anew(Op::TypeStruct, None, &[array]);
        self.decorate(block, Decoration::Block, &[]);
        write(
            &mut self.decorations,
            Op::MemberDecorate,
            &[block, 0, Decoration::Offset as Word, 0],
        );
        block
    }

    pub(super) fn constant(&mut self, ty: Ty, bits: u64) -> Id {
        let (id, bits) = (Some(self.ty(ty)), bits & u64::MAX >> (64 - ty.bits()));
        match ty.bits() {
            1 => self.declare(
                if bits == 0 {
                    Op::ConstantFalse
                } else {
                    Op::ConstantTrue
                },
                id,
                &[],
            ),
            64 => self.declare(Op::Constant, id, &[bits as Word, (bits >> 32) as Word]),
            _ => self.declare(Op::Constant, id, &[bits as Word]),
        }
    }

    pub(super) fn word(&mut self, value: u32) -> Id {
        self.constant(WORD, value.into())
    }

    /// A variable of the module. Private and shared ones start as zeros, unless they are given `contents`.
    pub(super) fn global(&mut self, class: StorageClass, ty: Id, contents: Option<Id>) -> Id {
        let mut operands = vec![class as Word];
        if matches!(class, StorageClass::Private | StorageClass::Workgroup) {
            operands
                .push(contents.unwrap_or_else(|| self.declare(Op::ConstantNull, Some(ty), &[])));
        }
        let pointer = self.pointer(class, ty);
        let id = self.declare_anew(Op::Variable, Some(pointer), &operands);
        self.globals.push(id);
        id
    }

    /// An instruction with no result.
    pub(super) fn effect(&mut self, op: Op, operands: &[Word]) {
        write(&mut self.code, op, operands);
    }

    /// An instruction whose result has the type with this id.
    pub(super) fn typed(&mut self, op: Op, ty: Id, operands: &[Word]) -> Id {
        let id = self.id();
        self.effect(op, &[&[ty, id], operands].concat());
        id
    }

    pub(super) fn op(&mut self, op: Op, ty: Ty, operands: &[Word]) -> Id {
        let ty = self.ty(ty);
        self.typed(op, ty, operands)
    }

    /// An operation on a value and a constant of its type.
    pub(super) fn with_constant(&mut self, op: Op, ty: Ty, value: Id, bits: u64) -> Id {
        let constant = self.constant(ty, bits);
        self.op(op, ty, &[value, constant])
    }

    /// A load that states its alignment, as one from a device address must.
    pub(super) fn load(&mut self, element: Element, pointer: Id) -> Id {
        let (ty, aligned) = (self.element(element), MemoryAccess::ALIGNED.bits());
        self.typed(Op::Load, ty, &[pointer, aligned, element.stride()])
    }

    pub(super) fn store(&mut self, element: Element, pointer: Id, value: Id) {
        let aligned = MemoryAccess::ALIGNED.bits();
        self.effect(Op::Store, &[pointer, value, aligned, element.stride()]);
    }

    pub(super) fn glsl(&mut self, op: GlslStd450Op, ty: Ty, operands: &[Id]) -> Id {
        self.op(Op::ExtInst, ty, &[&[GLSL, op as Word], operands].concat())
    }

    /// Starts a function that takes and returns nothing. Returns it and the code that it interrupts.
    pub(super) fn begin_function(&mut self) -> (Id, Vec<Word>) {
        let outer = std::mem::take(&mut self.code);
        let void = self.declare(Op::TypeVoid, None, &[]);
        let signature = self.declare(Op::TypeFunction, None, &[void]);
        let (function, entry) = (self.typed(Op::Function, void, &[0, signature]), self.id());
        self.effect(Op::Label, &[entry]);
        (function, outer)
    }

    pub(super) fn end_function(&mut self, outer: Vec<Word>) {
        self.effect(Op::FunctionEnd, &[]);
        self.functions
            .extend(std::mem::replace(&mut self.code, outer));
    }

    pub(super) fn finish(self, main: Id, program: &Program) -> Vec<u8> {
        let Program {
            workgroup_size: [x, y, z],
            is_wide,
            keeps_specials,
            ..
        } = *program;
        let mut words = vec![spirv::MAGIC_NUMBER, VERSION, 0, GLSL + self.ids + 1, 0];
        let wide: &[Capability] = if is_wide {
            &[Capability::Float64, Capability::Int64Atomics]
        } else {
            &[]
        };
        for &capability in CAPABILITIES.iter().chain(wide) {
            write(&mut words, Op::Capability, &[capability as Word]);
        }
        for extension in ["SPV_KHR_maximal_reconvergence", "SPV_KHR_subgroup_rotate"] {
            write(&mut words, Op::Extension, &string(extension));
        }
        write(
            &mut words,
            Op::ExtInstImport,
            &[vec![GLSL], string("GLSL.std.450")].concat(),
        );
        let model = [
            spirv::AddressingModel::PhysicalStorageBuffer64 as Word,
            spirv::MemoryModel::GLSL450 as Word,
        ];
        write(&mut words, Op::MemoryModel, &model);
        let entry = [
            vec![spirv::ExecutionModel::GLCompute as Word, main],
            string("main"),
            self.globals,
        ];
        write(&mut words, Op::EntryPoint, &entry.concat());
        write(
            &mut words,
            Op::ExecutionMode,
            &[main, spirv::ExecutionMode::LocalSize as Word, x, y, z],
        );
        write(
            &mut words,
            Op::ExecutionMode,
            &[main, spirv::ExecutionMode::MaximallyReconvergesKHR as Word],
        );
        for width in [16, 32, 64]
            .into_iter()
            .filter(|&width| keeps_specials && (width < 64 || is_wide))
        {
            write(
                &mut words,
                Op::ExecutionMode,
                &[
                    main,
                    spirv::ExecutionMode::SignedZeroInfNanPreserve as Word,
                    width,
                ],
            );
        }
        let words = [words, self.decorations, self.declarations, self.functions].concat();
        words.into_iter().flat_map(Word::to_le_bytes).collect()
    }
}
