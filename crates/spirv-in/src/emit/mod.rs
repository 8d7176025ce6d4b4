//! The pass that builds IR. It runs through each function's plan once for each call.

mod arithmetic;
mod composite;
mod constants;
mod control;
mod conversions;
mod debug;
mod fragment;
mod glsl;
mod images;
mod linear;
mod memory;
mod modes;
mod operands;
mod pointers;
mod ports;
mod resources;
mod subgroup;
mod sync;
mod values;
mod variables;

use std::rc::Rc;

use ir_core::{Builder, Environment, Interface, Shader};
use spirv::Op;

use self::control::Frames;
use self::debug::Debug;
use self::modes::Modes;
use self::ports::Ports;
use self::resources::Resources;
use self::values::Values;
use self::variables::Variables;
use crate::binary::Instruction;
use crate::error::{Error, ErrorKind, Result, unsupported};
use crate::invariance;
use crate::layout::Leaf;
use crate::limits::Limit;
use crate::module::{EntryPoint, InstructionSet, Module};
use crate::options::Options;
use crate::survey::{Context, Survey};
use crate::types::Types;

struct Translator<'a> {
    module: &'a Module<'a>,
    options: &'a Options,
    b: Builder,
    interface: Interface,
    types: Types,
    survey: Survey,
    values: Values,
    variables: Variables,
    resources: Resources,
    ports: Ports,
    frames: Frames,
    debug: Debug,
    modes: Modes,
    /// Scalars handled that left no trace in the IR or in `values`.
    work: usize,
    /// Why the first declaration that was left out is unsupported.
    skipped_declaration: Option<Error>,
    /// Storage to reuse.
    spare_leaves: Vec<Leaf>,
}

pub(crate) fn translate(module: &Module<'_>, options: &Options) -> Result<Shader> {
    let size = options.subgroup_size;
    if !size.is_power_of_two() || !(4..=64).contains(&size) {
        let message = format!("the subgroup size {size} is not a power of two from 4 to 64");
        return Err(ErrorKind::BadOption(message).into());
    }
    let entry = module.entry_point(options.entry.as_deref())?;
    let ids = module.id_bound();
    let expected_values = ids.min(module.binary.end() as usize);
    let mut translator = Translator {
        module,
        options,
        b: Builder::with_capacity(Environment::new([1; 3], size), expected_values),
        interface: Interface::compute(&entry.name, [1; 3]),
        types: Types::new(ids),
        survey: Survey::new(module),
        values: Values::new(ids, expected_values),
        variables: Variables::default(),
        resources: Resources::default(),
        ports: Ports::default(),
        frames: Frames::default(),
        debug: Debug::default(),
        modes: Modes::default(),
        work: 0,
        skipped_declaration: None,
        spare_leaves: Vec::new(),
    };
    translator.b.verbatim = options.verbatim;
    match translator.entry_point(entry) {
        Ok(()) => {
            let mut function = translator.b.finish();
            invariance::make_exact(&mut function, translator.ports.invariant);
            Ok(Shader {
                interface: translator.interface,
                function,
                debug: translator.debug.info,
            })
        }
        Err(error) => {
            let skipped = translator
                .skipped_declaration
                .take()
                .filter(|_| matches!(error.kind(), ErrorKind::Invalid(_)));
            Err(skipped.unwrap_or(error).on_line(translator.source_line()))
        }
    }
}

impl Translator<'_> {
    fn entry_point(&mut self, entry: &EntryPoint) -> Result<()> {
        let module = self.module;
        self.stage(entry)?;
        let root = module.function(entry.function)?;
        let order = module.callees_first(root)?;
        self.float_modes(entry)?;
        self.declarations()?;
        self.execution_modes(entry)?;

        let discard_returns = self.plan_discards(&order)?;
        let constant = |id| self.values.global_constant(&self.b, id);
        let cx = Context {
            module,
            types: &self.types,
            constant: &constant,
            discard_returns,
        };
        for global in &self.variables.globals {
            self.survey
                .follow(&cx, global.ty, global.id, global.initializer);
        }
        let mut prepared = vec![None; module.functions.len()];
        for function in order {
            prepared[function.index()] = Some(Rc::new(self.survey.prepare(&cx, function)?));
        }
        self.frames.prepared = prepared;

        self.start_globals(entry)?;
        self.run(root)?;
        self.finish_bindings();
        self.finish_ports()
    }

    /// Translates any instruction of a block but a call.
    #[inline]
    fn instruction(&mut self, inst: Instruction<'_>) -> Result<()> {
        match inst.op {
            Op::Load => self.op_load(inst),
            Op::Store => self.op_store(inst),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(inst),
            Op::Phi => self.phi(inst),
            Op::Variable => self.function_variable(inst),
            Op::ReturnValue => self.return_value(inst),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended(inst),
            Op::Line | Op::NoLine => self.position(inst, Self::line),
            // The plan holds what these say.
            Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::Unreachable => {
                Ok(())
            }
            Op::SelectionMerge | Op::LoopMerge => Ok(()),
            Op::Nop | Op::AssumeTrueKHR => Ok(()),
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.pointer_access_chain(inst),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare_pointers(inst),
            Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => self.discard(inst),
            Op::ArrayLength => self.array_length(inst),
            Op::CopyMemory => self.copy_memory(inst),
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(inst),
            _ => self.computation(inst),
        }?;
        self.check_work()
    }

    /// Translates an instruction that computes a result from values.
    fn computation(&mut self, inst: Instruction<'_>) -> Result<()> {
        self.set_strictness(inst);
        if let Some(rule) = arithmetic::rule(inst.op) {
            return self.componentwise(inst, 2, rule);
        }
        let families = [
            Self::composite,
            Self::linear,
            Self::irregular_arithmetic,
            Self::subgroup,
            Self::atomic,
            Self::image,
            Self::fragment,
        ];
        for family in families {
            if let Some(result) = family(self, inst) {
                return result;
            }
        }
        Err(unsupported!("the instruction Op{:?}", inst.op))
    }

    fn extended(&mut self, inst: Instruction<'_>) -> Result<()> {
        let set = inst.id(2)?;
        match self.module.instruction_set(set)? {
            InstructionSet::Glsl => {
                self.set_strictness(inst);
                self.glsl(inst)
            }
            InstructionSet::DebugInfo => self.position(inst, Self::debug_info),
            InstructionSet::DebugPrintf => self.printf(inst),
            InstructionSet::Ignored => Ok(()),
            InstructionSet::Unknown => {
                let name = self.module.definition(set)?.string(1);
                Err(unsupported!("the instruction set {name:?}"))
            }
        }
    }

    #[inline]
    fn set_strictness(&mut self, inst: Instruction<'_>) {
        let own = inst
            .optional_id(1)
            .and_then(|id| self.module.decorations.result_flags(id).strictness);
        self.b.strictness = own.unwrap_or(self.modes.strictness);
    }

    #[inline]
    fn check_work(&self) -> Result<()> {
        let handled = (self.values.scalars.len() + self.work) / 4;
        Limit::ScalarOperations.check(handled.max(self.b.function().size()))
    }
}
