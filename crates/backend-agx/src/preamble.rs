//! Moves work that is the same for a whole dispatch into a program that runs once, before it.
//!
//! An instruction is invariant if it has no effects and reads only constants, uniforms and other
//! invariant results. The results that the rest of the shader reads compete for the uniform file,
//! by the work that each saves. Losers stay where they were.

use std::cmp::Reverse;

use machine_ir::{Class, Effects, InstId, Opcode as _, Operand, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::isa::{self, Kind, LOW_UNIFORM_HALVES, Modifier, Opcode, Size};
use crate::machine::{self, Function, Op, Place, Source, size_of_class};
use crate::select::Selected;
use crate::uniforms::weight;

/// An instruction costs 1 for each this many cycles of its latency.
const CYCLES_IN_COST: u16 = 8;
/// The halves of a 64-bit value, which may be a base address and so must lie in the low uniforms.
const ADDRESS_HALVES: u32 = 4;

pub(crate) struct Preamble {
    pub(crate) function: Function,
    /// One past the last uniform half that it writes.
    pub(crate) end: u32,
    /// Whether it holds a load that the shader might not have reached.
    pub(crate) speculates: bool,
}

/// What is known of an invariant value.
#[derive(Clone, Copy)]
struct Invariant {
    /// The first value that is computed in the same way. The other fields are kept only there.
    original: Value,
    maker: InstId,
    /// The instructions that compute it.
    cost: u32,
    /// The weight of its uses by instructions that stay.
    demand: u32,
    /// How many of those uses need it in a register.
    register_uses: u32,
    uniform: Option<u32>,
}

/// The first invariant instruction with each op, class of result and operands.
type Seen = FxHashMap<(Op, Option<Class>, SmallVec<[Operand; 4]>), InstId>;

struct Hoister {
    /// By value.
    values: Vec<Option<Invariant>>,
    /// The invariant instructions that are the first of their kind, in order.
    originals: Vec<InstId>,
    /// The invariant values that other instructions read.
    wanted: Vec<Value>,
}

/// Splits off a preamble that writes uniforms from half `first` up to at most `end`.
pub(crate) fn hoist(selected: &mut Selected, first: u32, end: u32) -> Option<Preamble> {
    let main = &mut selected.function;
    let mut hoister = Hoister {
        values: vec![None; main.value_count()],
        originals: Vec::new(),
        wanted: Vec::new(),
    };
    hoister.find_invariants(main, &selected.loop_depths);
    let end = hoister.assign_uniforms(first, end)?;
    let preamble = hoister.build_preamble(main, end);
    hoister.read_uniforms(main);
    main.remove_dead_code();
    Some(preamble)
}

fn may_run_once(op: Op) -> bool {
    use Opcode::*;
    let needs_thread = |opcode| {
        matches!(
            opcode,
            GetSpecial | Iterate | IterateProjected | LoadCoefficients | Sample | Fetch
        )
    };
    (op.effects() - Effects::REMATERIALIZABLE).is_empty()
        && !op
            .operation()
            .is_some_and(|operation| needs_thread(operation.opcode))
}

impl Hoister {
    fn invariant(&self, value: Value) -> Option<Invariant> {
        self.values[self.values[value.index()]?.original.index()]
    }

    fn invariants(&self, operands: &[Operand]) -> SmallVec<[Invariant; 4]> {
        let values = operands.iter().filter_map(Operand::value);
        values.filter_map(|value| self.invariant(value)).collect()
    }

    /// Notes a read of `operand` by an instruction that stays.
    fn want(&mut self, operand: &Operand, weight: u32) -> Option<()> {
        let original = self.values[operand.value()?.index()]?.original;
        let invariant = self.values[original.index()].as_mut()?;
        self.wanted
            .extend((invariant.demand == 0).then_some(original));
        invariant.demand = invariant.demand.saturating_add(weight);
        invariant.register_uses += u32::from(Source::of(operand).refuses_uniform);
        Some(())
    }

    fn find_invariants(&mut self, main: &Function, loop_depths: &[u8]) {
        let mut seen = Seen::default();
        for block in main.blocks() {
            let weight = weight(loop_depths[block.index()]);
            for id in main.inst_range(block).map(InstId::new) {
                let (inst, operands) = (main.inst(id), main.operands(main.inst(id)));
                let mut inputs = operands.iter().filter_map(Operand::value);
                if inputs.all(|value| self.values[value.index()].is_some()) && may_run_once(inst.op)
                {
                    self.add_invariant(main, id, &mut seen);
                    continue;
                }
                for operand in operands {
                    self.want(operand, weight);
                }
            }
        }
        let phis = main.blocks().flat_map(|block| main.phis(block));
        for input in phis.flat_map(|phi| main.inputs(phi)) {
            self.want(input, 1);
        }
    }

    fn add_invariant(&mut self, main: &Function, id: InstId, seen: &mut Seen) {
        let inst = main.inst(id);
        let mut inputs: SmallVec<[Operand; 4]> = main.operands(inst).into();
        let mut cost = inst.op.latency().div_ceil(CYCLES_IN_COST).into();
        for operand in &mut inputs {
            if let Some(input) = operand.value().and_then(|value| self.invariant(value)) {
                operand.set_value(input.original);
                cost = input.cost.saturating_add(cost).min(u16::MAX.into());
            }
        }
        let shape = main.results(inst).first().map(Operand::class);
        let maker = *seen.entry((inst.op, shape, inputs)).or_insert(id);
        self.originals.extend((maker == id).then_some(id));
        let originals = main.results(main.inst(maker));
        for (result, original) in main.results(inst).iter().zip(originals) {
            if let Some((result, original)) = result.value().zip(original.value()) {
                self.values[result.index()] = Some(Invariant {
                    original,
                    maker,
                    cost,
                    demand: 0,
                    register_uses: 0,
                    uniform: None,
                });
            }
        }
    }

    /// Returns one past the last half given out, unless none is.
    fn assign_uniforms(&mut self, first: u32, end: u32) -> Option<u32> {
        let mut wanted = std::mem::take(&mut self.wanted);
        let has_address = wanted.iter().any(|value| value.size() == ADDRESS_HALVES);
        let first = first.next_multiple_of(if has_address { ADDRESS_HALVES } else { 2 });
        let (room, address_room) = (end.checked_sub(first)?, LOW_UNIFORM_HALVES - first);
        if wanted.iter().map(|value| value.size()).sum::<u32>() > room.min(address_room) {
            self.keep_most_useful(&mut wanted, room, address_room);
        }
        // The widest come first, so that all are aligned and addresses are within reach.
        wanted.sort_unstable_by_key(|&value| (Reverse(value.size()), value));
        let mut next = first;
        for value in wanted {
            self.values[value.index()].as_mut()?.uniform = Some(next);
            next += value.size();
        }
        (next > first).then_some(next)
    }

    /// Keeps the values that save most for their size, as far as they fit.
    fn keep_most_useful(&self, wanted: &mut Vec<Value>, mut room: u32, mut address_room: u32) {
        let saving = |value: Value| {
            let known = self.invariant(value);
            known.map_or(0, |known| u64::from(known.demand) * u64::from(known.cost))
        };
        // Selection counts on its base addresses getting uniforms.
        wanted.sort_by_cached_key(|&value| {
            let is_address = value.size() == ADDRESS_HALVES;
            Reverse((is_address, 2 * saving(value) / u64::from(value.size())))
        });
        wanted.retain(|value| {
            let low_halves = if value.size() == ADDRESS_HALVES {
                ADDRESS_HALVES
            } else {
                0
            };
            let fits = value.size() <= room && low_halves <= address_room;
            if fits {
                (room, address_room) = (room - value.size(), address_room - low_halves);
            }
            fits
        });
    }

    /// By instruction, whether a value that got a uniform depends on it.
    fn needed_instructions(&self, main: &Function) -> Vec<bool> {
        let mut needed = vec![false; main.insts().len()];
        for &id in self.originals.iter().rev() {
            let inst = main.inst(id);
            let results = self.invariants(main.results(inst));
            needed[id.index()] |= results.iter().any(|result| result.uniform.is_some());
            if needed[id.index()] {
                for input in self.invariants(main.operands(inst)) {
                    needed[input.maker.index()] = true;
                }
            }
        }
        needed
    }

    fn build_preamble(&self, main: &Function, end: u32) -> Preamble {
        let needed = self.needed_instructions(main);
        let mut out = machine::builder();
        let mut copies = FxHashMap::default();
        let mut speculates = false;
        for &id in self.originals.iter().filter(|id| needed[id.index()]) {
            let inst = main.inst(id);
            let mut pool: SmallVec<[Operand; 8]> = main.pool()[inst.pool_range()].into();
            for operand in &mut pool {
                if let Some(known) = operand.value().and_then(|value| self.invariant(value)) {
                    let copy = copies.entry(known.original);
                    operand.set_value(*copy.or_insert_with(|| out.value(known.original.class())));
                }
            }
            let (results, operands) = pool.split_at(main.results(inst).len());
            out.loc = inst.loc;
            out.push(inst.op, results, operands);
            speculates |= matches!(
                inst.op,
                Op::Invariant {
                    speculative: true,
                    ..
                }
            );
            let kept = self
                .invariants(main.results(inst))
                .into_iter()
                .filter_map(|known| Some((copies[&known.original], known.uniform?)));
            store_uniforms(&mut out, &kept.collect::<SmallVec<[_; 4]>>());
        }
        Preamble {
            function: out.finish().expect("it is part of a function that fits"),
            end,
            speculates,
        }
    }

    fn read_uniforms(&self, main: &mut Function) {
        let uniform_of = |values: &[Option<Invariant>], operand: &Operand| {
            let source = Source::of(operand);
            let Place::Value(value, offset) = source.place else {
                return None;
            };
            let known = values[values[value.index()]?.original.index()]?;
            let place = Place::Encoded(Kind::Uniform, known.uniform? + u32::from(offset));
            Some((source.at(place), known))
        };
        // A word or half that several instructions need in a register is copied there once.
        let mut is_copied = vec![false; self.values.len()];
        for id in (0..main.insts().len()).map(InstId::new) {
            if let &[result] = main.results(main.inst(id))
                && let Some((uniform, known)) = uniform_of(&self.values, &result)
                && known.register_uses > 1
                && let Some(value) = result.value().filter(|value| value.size() < ADDRESS_HALVES)
            {
                is_copied[value.index()] = true;
                main.replace(
                    id,
                    Opcode::Mov.into(),
                    &[Source::from(value).into()],
                    &[uniform.into()],
                );
            }
        }
        main.for_each_read_mut(|operand| {
            if let Some((uniform, _)) = uniform_of(&self.values, operand)
                && !(uniform.refuses_uniform
                    && operand
                        .value()
                        .is_some_and(|value| is_copied[value.index()]))
            {
                uniform.replace(operand);
            }
        });
    }
}

/// Stores the results of one instruction, up to four halves at a time.
fn store_uniforms(out: &mut machine::Builder, results: &[(Value, u32)]) {
    let adjacent = |a: &(Value, u32), b: &(Value, u32)| {
        a.1 + a.0.size() == b.1 && a.0.index() + 1 == b.0.index()
    };
    for run in results.chunk_by(adjacent) {
        for chunk in run.chunks(4 / run[0].0.size() as usize) {
            let halves = chunk.len() as u32 * chunk[0].0.size();
            let mut operands: SmallVec<[Operand; 5]> = chunk
                .iter()
                .map(|&(value, _)| Source::from(value).without_uniform().into())
                .collect();
            Operand::group(&mut operands, size_of_class(chunk[0].0.class()).halves());
            operands.push(Source::from(isa::Operand::uniform(chunk[0].1, Size::Half)).into());
            out.push(
                Opcode::UniformStore
                    .with(Modifier::UniformMask, (1u32 << halves) - 1)
                    .into(),
                &[],
                &operands,
            );
        }
    }
}
