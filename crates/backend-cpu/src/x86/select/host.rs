//! Ops that the host does: images, and a graphics shader's inputs and outputs. Their arguments and
//! results pass through the arena.

use fixed_function::ImageInstruction;
use ir_core::{Imm, Op, Port, Stage, Value};
use machine_ir::{Kind, Operand};
use smallvec::SmallVec;

use super::Selector;
use super::operands::{Address, class_of};
use super::words::word_count;
use crate::layout::VECTOR_BYTES;
use crate::request::{Input, Place, Request, Site};
use crate::x86::inst::{Inst, SCALAR, VECTOR, as_immediate, stored};

type Arguments = SmallVec<[Operand; 8]>;

/// What a vertex or fragment shader exchanges with the host.
#[derive(Default)]
pub(super) struct Ports {
    /// Where the mask of helper lanes is, in a fragment shader.
    helpers: Option<u32>,
    outputs: Vec<(Port, Value)>,
}

impl Selector<'_> {
    pub(super) fn add_site(&mut self, site: Site) -> u32 {
        self.sites.push(site);
        self.sites.len() as u32 - 1
    }

    /// Gives the offsets of the results.
    pub(super) fn call(
        &mut self,
        request: Request,
        arguments: &[Operand],
        results: usize,
    ) -> SmallVec<[u32; 4]> {
        let mut site = Site::new(request);
        for &argument in arguments {
            let kept = self.keep(argument);
            site.arguments
                .push(match (kept.kind(), as_immediate(kept), class_of(kept)) {
                    (Kind::Constant(offset), None, SCALAR) => Place::Scalar(offset),
                    (Kind::Constant(offset), None, _) => Place::Vector(offset),
                    (_, bits, _) => Place::Immediate(bits.unwrap_or(0)),
                });
        }
        let first = self.layout.reserve(results);
        site.results = (0..results as u32)
            .map(|result| first + result * VECTOR_BYTES)
            .collect();
        let offsets = site.results.clone();
        let site = self.add_site(site);
        self.b.push(Inst::Call { site }, &[], &[]);
        offsets
    }

    /// Another subgroup may overwrite the results after a barrier, so they are loaded at once.
    pub(super) fn call_for(&mut self, value: Value, request: Request, arguments: &[Operand]) {
        let results = self
            .call(request, arguments, word_count(self.function.ty(value)))
            .into_iter();
        let words: Arguments = results
            .map(|offset| self.read_class(VECTOR, Address::in_storage(offset)))
            .collect();
        self.define_words(value, &words);
    }

    pub(super) fn arguments_of(&mut self, values: &[Value]) -> Arguments {
        let words: SmallVec<[_; 8]> = values
            .iter()
            .flat_map(|&value| self.words_of(value))
            .collect();
        words
            .into_iter()
            .map(|word| self.word_as_is(word))
            .collect()
    }

    /// Fetches every input, and gives the lanes that exist.
    pub(super) fn begin_invocations(&mut self, stage: Stage) -> Operand {
        let function = self.function;
        let input = |&value: &Value| match (function[value].op, function[value].imm) {
            (Op::Input, Imm::Port(port)) => Some((value, Input::Flat(port))),
            (Op::Interpolate, Imm::Varying(varying)) => Some((value, Input::Interpolated(varying))),
            _ => None,
        };
        let (values, inputs): (Vec<_>, Vec<_>) = function.values().iter().filter_map(input).unzip();
        let results = self.call(Request::Begin(inputs), &[], 2 + values.len());
        for (&value, &offset) in values.iter().zip(&results[2..]) {
            self.define(value, stored(offset, VECTOR));
        }
        self.ports.helpers = (stage == Stage::Fragment).then_some(results[1]);
        stored(results[0], VECTOR)
    }

    pub(super) fn end_invocations(&mut self) {
        let (ports, values): (Vec<_>, Vec<_>) = self.ports.outputs.iter().copied().unzip();
        let mut arguments = self.arguments_of(&values);
        let (present, helpers) = (self.active_lanes(), self.helper_lanes());
        arguments.push(helpers.map_or(present, |helpers| self.and_not(present, helpers)));
        self.call(Request::End(ports), &arguments, 0);
    }

    fn helper_lanes(&mut self) -> Option<Operand> {
        Some(self.read_class(VECTOR, Address::in_storage(self.ports.helpers?)))
    }

    pub(super) fn with_host(&mut self, value: Value) -> Option<()> {
        let (inst, args) = (self.function[value], self.function.args(value));
        let mut ask = |request| {
            let arguments = self.arguments_of(args);
            self.call_for(value, request, &arguments);
        };
        match (inst.op, inst.imm) {
            (Op::BufferSize, _) => ask(Request::BufferSize),
            (Op::SamplePosition, _) => ask(Request::SamplePosition),
            (Op::InterpolateAt, Imm::Varying(varying)) => ask(Request::InterpolateAt(varying)),
            (Op::Input | Op::Interpolate, _) => {}
            (Op::Output, Imm::Port(port)) => self.ports.outputs.push((port, args[0])),
            (Op::IsHelper, _) => {
                let helpers = self.helper_lanes()?;
                self.define(value, helpers);
            }
            (Op::Demote, _) => {
                let (before, demoted) = (
                    self.helper_lanes()?,
                    self.lanes_where(self.active, args[0], true),
                );
                let after = self.integer(Op::Or, before, demoted);
                self.write_vector(Address::in_storage(self.ports.helpers?), after);
            }
            _ => self.image(value)?,
        }
        Some(())
    }

    fn image(&mut self, value: Value) -> Option<()> {
        let instruction = ImageInstruction::new(self.function, value)?;
        let mut arguments = Arguments::new();
        for &(operand, element) in instruction.scalars() {
            let word = self.words_of(operand)[element];
            arguments.push(self.word_as_is(word));
        }
        arguments.push(self.active_lanes());
        let samples = self.function.image_args(value)?.1.sampler.is_some();
        let instruction = Box::new(instruction);
        self.call_for(
            value,
            Request::Image {
                instruction,
                samples,
            },
            &arguments,
        );
        Some(())
    }
}
