//! Follows pointers into an invocation's own variables, to see how each is indexed and written.

use super::{Context, Survey};
use crate::binary::{Id, Instruction};
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::types::{Kind, TypeId};
use spirv::{GlslStd450Op, Op, StorageClass};
use std::ops::Range;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Writes {
    #[default]
    None,
    /// Only this constant is ever stored, and to the whole variable.
    Constant(Id),
    Other,
}

/// How an invocation's own variable, or a pointer parameter, is used.
#[derive(Clone, Default)]
pub(crate) struct Usage {
    /// The bytes of the natural layout from the first to the last array indexed at run time.
    pub indexed: Range<u32>,
    pub writes: Writes,
}

impl Usage {
    fn index(&mut self, start: u32, bytes: u32) {
        let end = start.saturating_add(bytes);
        self.indexed = match self.indexed.is_empty() {
            true => start..end,
            false => self.indexed.start.min(start)..self.indexed.end.max(end),
        };
    }

    fn write(&mut self, write: Writes) {
        self.writes = match self.writes {
            Writes::None => write,
            earlier if earlier == write => write,
            _ => Writes::Other,
        };
    }
}

/// Where a pointer into such a variable points.
#[derive(Clone, Copy)]
pub(super) struct Trace {
    usage: u32,
    pointee: TypeId,
    /// Absent inside an array that is indexed at run time.
    offset: Option<u32>,
    is_whole: bool,
}

fn is_atomic_update(op: Op) -> bool {
    (Op::AtomicExchange..=Op::AtomicXor).contains(&op)
        || matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        )
}

impl Survey {
    pub(crate) fn usage(&self, variable: Id) -> Usage {
        let trace = self.trace(variable);
        trace
            .map(|trace| self.usages[trace.usage as usize].clone())
            .unwrap_or_default()
    }

    #[inline]
    fn trace(&self, id: Id) -> Option<Trace> {
        let index = self.facts.get(id.index())?.trace.checked_sub(1)?;
        Some(self.traces[index as usize])
    }

    fn set_trace(&mut self, id: Id, trace: Trace) {
        self.traces.push(trace);
        self.facts[id.index()].trace = self.traces.len() as u32;
    }

    /// Starts to follow a variable or parameter, if it points to an invocation's own storage.
    pub(crate) fn follow(&mut self, cx: &Context<'_>, ty: Id, id: Id, initializer: Option<Id>) {
        use StorageClass::{Function, Output, Private};
        let Some(Kind::Pointer {
            class: Function | Private | Output,
            pointee,
            ..
        }) = cx.types.find(ty).map(|ty| cx.types[ty].kind)
        else {
            return;
        };
        // Nothing in a scalar or a vector has to live in memory.
        let Some(pointee) = (cx.types.find(pointee))
            .filter(|&ty| !matches!(cx.types[ty].kind, Kind::Scalar | Kind::Vector { .. }))
        else {
            return;
        };
        let usage = self.usages.len() as u32;
        self.usages.push(Usage::default());
        self.set_trace(
            id,
            Trace {
                usage,
                pointee,
                offset: Some(0),
                is_whole: true,
            },
        );
        if let Some(initializer) = initializer {
            self.write(cx, id, Some(initializer));
        }
    }

    #[inline]
    pub(super) fn pointer_use(
        &mut self,
        cx: &Context<'_>,
        instruction: Instruction<'_>,
    ) -> Result<()> {
        const MODF: u32 = GlslStd450Op::Modf as u32;
        const FREXP: u32 = GlslStd450Op::Frexp as u32;
        match (instruction.op, instruction.operands) {
            (Op::Variable, &[ty, id, _, ref initializer @ ..]) => {
                self.follow(cx, Id(ty), Id(id), initializer.first().copied().map(Id));
            }
            (
                Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                &[_, id, base, ref indices @ ..],
            ) => {
                if let Some(base) = self.trace(Id(base)) {
                    let trace = self.chain(cx, base, indices)?;
                    self.set_trace(Id(id), trace);
                }
            }
            (Op::Store, &[pointer, value, ..]) => self.write(cx, Id(pointer), Some(Id(value))),
            (Op::CopyMemory | Op::AtomicStore, &[pointer, ..])
            | (Op::ExtInst, &[_, _, _, MODF | FREXP, _, pointer]) => {
                self.write(cx, Id(pointer), None);
            }
            (op, &[_, _, pointer, ..]) if cx.module.device_addresses && is_atomic_update(op) => {
                self.write(cx, Id(pointer), None)
            }
            (Op::FunctionCall, &[_, _, callee, ref arguments @ ..]) => {
                let callee = &cx.module.functions[cx.module.function(Id(callee))?.index()];
                ensure!(
                    arguments.len() == callee.parameters.len(),
                    "wrong number of arguments"
                );
                for (&argument, &(_, parameter)) in arguments.iter().zip(&callee.parameters) {
                    self.pass(Id(argument), &self.usage(parameter));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn chain(&mut self, cx: &Context<'_>, mut trace: Trace, indices: &[u32]) -> Result<Trace> {
        for &index in indices {
            let outer = &cx.types[trace.pointee];
            let index = (cx.constant)(Id(index));
            let mut step = 0;
            if let Kind::Struct { .. } = outer.kind {
                ensure!(
                    index.is_some(),
                    "a structure is indexed by a value that is not constant"
                );
                let index = index.unwrap_or_default();
                (trace.pointee, step, _) =
                    cx.types
                        .locate_member(trace.pointee, index, Layout::Natural)?;
            } else {
                (trace.pointee, _) = cx.types.elements(trace.pointee)?;
                if let Some(index) = index {
                    step = cx.types[trace.pointee]
                        .extent
                        .bytes
                        .wrapping_mul(index as u32);
                } else if !matches!(outer.kind, Kind::Vector { .. })
                    && let Some(start) = trace.offset.take()
                {
                    self.usages[trace.usage as usize].index(start, outer.extent.bytes);
                }
            }
            trace.offset = trace.offset.map(|offset| offset.wrapping_add(step));
            trace.is_whole = false;
        }
        Ok(trace)
    }

    fn write(&mut self, cx: &Context<'_>, pointer: Id, value: Option<Id>) {
        if cx.module.device_addresses {
            let ty = cx
                .module
                .definition(pointer)
                .and_then(|definition| cx.types.get(definition.id(0)?));
            let class = ty
                .and_then(|ty| cx.types.pointee(ty))
                .map(|(class, _)| class);
            self.writes_by_address |= class == Ok(StorageClass::PhysicalStorageBuffer);
        }
        if let Some(trace) = self.trace(pointer) {
            let constant = value.filter(|&value| trace.is_whole && cx.module.is_global(value));
            let write = constant.map_or(Writes::Other, Writes::Constant);
            self.usages[trace.usage as usize].write(write);
        }
    }

    /// Does to `argument` whatever the callee does to its parameter.
    fn pass(&mut self, argument: Id, callee: &Usage) {
        let Some(trace) = self.trace(argument) else {
            return;
        };
        let usage = &mut self.usages[trace.usage as usize];
        if callee.writes != Writes::None {
            usage.write(Writes::Other);
        }
        if let Some(offset) = trace.offset.filter(|_| !callee.indexed.is_empty()) {
            usage.index(
                offset.saturating_add(callee.indexed.start),
                callee.indexed.len() as u32,
            );
        }
    }
}
