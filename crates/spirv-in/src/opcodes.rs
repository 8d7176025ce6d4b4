//! What must be known of every opcode, translated or not.

use std::sync::LazyLock;

use spirv::Op;

/// What an opcode's number says.
#[derive(Clone, Copy)]
pub(crate) struct Opcode {
    pub op: Op,
    /// The operand that is the result id, or one that no instruction has.
    pub result: u16,
}

impl Opcode {
    #[inline(never)]
    pub(crate) fn decode(number: u32) -> Option<Self> {
        let op = Op::from_u32(number)?;
        let result = match op {
            Op::Label | Op::String | Op::ExtInstImport | Op::DecorationGroup => 0,
            op if has_no_result(op) => u16::MAX,
            op if op.is_type() => 0,
            _ => 1,
        };
        Some(Self { op, result })
    }
}

pub(crate) type CoreOpcodes = [Option<Opcode>; 512];

/// Every instruction is decoded three times, and a look-up is far quicker than the search.
pub(crate) static CORE_OPCODES: LazyLock<CoreOpcodes> =
    LazyLock::new(|| std::array::from_fn(|number| Opcode::decode(number as u32)));

/// Ends a block.
pub(crate) fn is_terminator(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Branch
            | BranchConditional
            | Switch
            | Return
            | ReturnValue
            | Unreachable
            | Kill
            | TerminateInvocation
            | IgnoreIntersectionKHR
            | TerminateRayKHR
            | EmitMeshTasksEXT
    )
}

pub(crate) fn is_subgroup_op(op: Op) -> bool {
    use Op::*;
    (GroupNonUniformElect..=GroupNonUniformQuadSwap).contains(&op)
        || (SubgroupAllKHR..=SubgroupReadInvocationKHR).contains(&op)
        || matches!(op, SubgroupBallotKHR | SubgroupFirstInvocationKHR)
        || matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR)
}

/// Covers all that Vulkan allows, since a module may hold it in code that is never translated.
#[rustfmt::skip]
fn has_no_result(op: Op) -> bool {
    use Op::*;
    is_terminator(op) || matches!(
        op,
        Nop | Source | SourceContinued | SourceExtension | Name | MemberName | Line | NoLine
            | ModuleProcessed | Extension | Capability | MemoryModel | EntryPoint
            | ExecutionMode | ExecutionModeId | TypeForwardPointer | FunctionEnd
            | Decorate | DecorateId | DecorateString | MemberDecorate | MemberDecorateString
            | GroupDecorate | GroupMemberDecorate | LoopMerge | SelectionMerge
            | Store | CopyMemory | CopyMemorySized | AtomicStore | ImageWrite
            | ControlBarrier | MemoryBarrier | DemoteToHelperInvocation | AssumeTrueKHR
            | LifetimeStart | LifetimeStop | EmitVertex | EndPrimitive | EmitStreamVertex
            | EndStreamPrimitive | SetMeshOutputsEXT | TraceRayKHR | ExecuteCallableKHR
            | BeginInvocationInterlockEXT | EndInvocationInterlockEXT | CooperativeMatrixStoreKHR
            | RayQueryInitializeKHR | RayQueryTerminateKHR | RayQueryGenerateIntersectionKHR
            | RayQueryConfirmIntersectionKHR | TensorWriteARM | UntypedPrefetchKHR
            | EnqueueNodePayloadsAMDX | MemberDecorateIdEXT | HitObjectRecordHitMotionNV
            | HitObjectRecordHitWithIndexMotionNV | HitObjectRecordMissMotionNV
            | HitObjectTraceRayMotionNV | HitObjectRecordEmptyNV | HitObjectTraceRayNV
            | HitObjectRecordHitNV | HitObjectRecordHitWithIndexNV | HitObjectRecordMissNV
            | HitObjectExecuteShaderNV | HitObjectGetAttributesNV | ReorderThreadWithHitObjectNV
            | ReorderThreadWithHintNV | CooperativeVectorOuterProductAccumulateNV
            | CooperativeVectorReduceSumAccumulateNV | WritePackedPrimitiveIndices4x8NV
            | CooperativeVectorStoreNV | HitObjectRecordFromQueryEXT | HitObjectRecordMissEXT
            | HitObjectRecordMissMotionEXT | HitObjectSetShaderBindingTableRecordIndexEXT
            | HitObjectReorderExecuteShaderEXT | HitObjectTraceReorderExecuteEXT
            | HitObjectTraceMotionReorderExecuteEXT | ReorderThreadWithHintEXT
            | ReorderThreadWithHitObjectEXT | HitObjectTraceRayEXT | HitObjectTraceRayMotionEXT
            | HitObjectRecordEmptyEXT | HitObjectExecuteShaderEXT | HitObjectGetAttributesEXT
            | IgnoreIntersectionNV | TerminateRayNV | TraceNV | TraceMotionNV | TraceRayMotionNV
            | ExecuteCallableNV | CooperativeMatrixStoreNV | CooperativeMatrixStoreTensorNV
            | GraphEntryPointARM | GraphSetOutputARM | GraphEndARM
    )
}
