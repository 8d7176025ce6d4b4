//! Moves work that is the same for a whole dispatch into a program that runs once, before it.
//!
//! An instruction is invariant if it has no effects and reads only constants, uniforms and other
//! invariant results. The results that the rest of the shader reads compete for the uniform file,
//! by the work that each saves. Losers stay where they were.

use machine_ir::{Effects, InstId, Opcode as _, Operand, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::isa::{self, Kind, LOW_UNIFORM_HALVES, Modifier, Opcode, Size};
use crate::machine::{self, Function, Op, Place, Source, size_of_class};
use crate::select::Selected;
use crate::uniforms::weight;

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

struct Hoister<'a> {
    main: &'a mut Function,
    /// By value.
    values: Vec<Option<Invariant>>,
    /// The invariant instructions that are the first of their kind, in order.
    originals: Vec<InstId>,
}

/// Splits off a preamble that writes uniforms from half `first` up to at most `end`.
pub(crate) fn hoist(selected: &mut Selected, first: u32, end: u32) -> Option<Preamble> {
    let main = &mut selected.function;
    let mut hoister = Hoister {
        values: vec![None; main.value_count()],
        main,
        originals: Vec::new(),
    };
    let wanted = hoister.find_invariants(&selected.loop_depths);
    let end = hoister.assign_uniforms(wanted, first, end)?;
    let preamble = hoister.build_preamble(end);
    hoister.read_uniforms();
    selected.function.remove_dead_code();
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

impl Hoister<'_> {
    fn invariant(&self, value: Value) -> Option<Invariant> {
        self.values[self.values[value.index()]?.original.index()]
    }

    /// Returns the invariant values that other instructions read.
    fn find_invariants(&mut self, loop_depths: &[u8]) -> Vec<Value> {
        let mut seen = FxHashMap::default();
        let mut wanted = Vec::new();
        let main = &*self.main;
        let mut want = |values: &mut [Option<Invariant>], operand: &Operand, weight: u32| {
            let original = values[operand.value()?.index()]?.original;
            let invariant = values[original.index()].as_mut()?;
            wanted.extend((invariant.demand == 0).then_some(original));
            invariant.demand = invariant.demand.saturating_add(weight);
            invariant.register_uses += u32::from(Source::of(operand).refuses_uniform);
            Some(())
        };
        for block in main.blocks() {
            let weight = weight(loop_depths[block.index()]);
            for id in main.inst_range(block).map(InstId::new) {
                let (inst, operands) = (main.inst(id), main.operands(main.inst(id)));
                let is_known = |operand: &Operand| {
                    operand
                        .value()
                        .is_none_or(|value| self.values[value.index()].is_some())
                };
                if !operands.iter().all(is_known) || !may_run_once(inst.op) {
                    for operand in operands {
                        want(&mut self.values, operand, weight);
                    }
                    continue;
                }
                let mut key: SmallVec<[Operand; 4]> = operands.into();
                let mut cost = inst.op.latency().div_ceil(8).into();
                for operand in &mut key {
                    if let Some(input) = operand.value().and_then(|value| self.invariant(value)) {
                        operand.set_value(input.original);
                        cost = input.cost.saturating_add(cost).min(u16::MAX.into());
                    }
                }
                let shape = main.results(inst).first().map(Operand::class);
                let maker = *seen.entry((inst.op, shape, key)).or_insert(id);
                self.originals.extend((maker == id).then_some(id));
                for (result, original) in main
                    .results(inst)
                    .iter()
                    .zip(main.results(main.inst(maker)))
                {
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
        }
        for input in main
            .blocks()
            .flat_map(|block| main.phis(block))
            .flat_map(|phi| main.inputs(phi))
        {
            want(&mut self.values, input, 1);
        }
        wanted
    }

    /// Returns one past the last half given out, unless none is.
    fn assign_uniforms(&mut self, mut wanted: Vec<Value>, first: u32, end: u32) -> Option<u32> {
        let first = first.next_multiple_of(if wanted.iter().any(|value| value.size() == 4) {
            4
        } else {
            2
        });
        let (mut room, mut base_room) = (end.checked_sub(first)?, LOW_UNIFORM_HALVES - first);
        if wanted.iter().map(|value| value.size()).sum::<u32>() > room.min(base_room) {
            let saving = |value: Value| {
                self.invariant(value)
                    .map_or(0, |known| u64::from(known.demand) * u64::from(known.cost))
            };
            // Selection counts on its base addresses getting uniforms.
            wanted.sort_by_cached_key(|&value| {
                std::cmp::Reverse((
                    value.size() == 4,
                    2 * saving(value) / u64::from(value.size()),
                ))
            });
            wanted.retain(|value| {
                let base_halves = if value.size() == 4 { 4 } else { 0 };
                let fits = value.size() <= room && base_halves <= base_room;
                if fits {
                    (room, base_room) = (room - value.size(), base_room - base_halves);
                }
                fits
            });
        }
        // The widest come first, so that all are aligned and addresses are within reach.
        wanted.sort_unstable_by_key(|&value| (std::cmp::Reverse(value.size()), value));
        let mut next = first;
        for value in wanted {
            self.values[value.index()].as_mut()?.uniform = Some(next);
            next += value.size();
        }
        (next > first).then_some(next)
    }

    fn build_preamble(&self, end: u32) -> Preamble {
        let main = &*self.main;
        let invariants = |operands: &'_ [Operand]| -> SmallVec<[Invariant; 4]> {
            operands
                .iter()
                .filter_map(|operand| self.invariant(operand.value()?))
                .collect()
        };
        let mut needed = vec![false; main.insts().len()];
        for &id in self.originals.iter().rev() {
            let inst = main.inst(id);
            needed[id.index()] |= invariants(main.results(inst))
                .iter()
                .any(|result| result.uniform.is_some());
            if needed[id.index()] {
                for input in invariants(main.operands(inst)) {
                    needed[input.maker.index()] = true;
                }
            }
        }

        let mut out = machine::builder();
        let mut copies = FxHashMap::default();
        let mut speculates = false;
        for inst in self
            .originals
            .iter()
            .filter(|id| needed[id.index()])
            .map(|&id| main.inst(id))
        {
            let mut pool: SmallVec<[Operand; 8]> = main.pool()[inst.pool_range()].into();
            for operand in &mut pool {
                if let Some(known) = operand.value().and_then(|value| self.invariant(value)) {
                    operand.set_value(
                        *copies
                            .entry(known.original)
                            .or_insert_with(|| out.value(known.original.class())),
                    );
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
            let kept = invariants(main.results(inst))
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

    fn read_uniforms(&mut self) {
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
        for id in (0..self.main.insts().len()).map(InstId::new) {
            if let &[result] = self.main.results(self.main.inst(id))
                && let Some((uniform, known)) = uniform_of(&self.values, &result)
                && known.register_uses > 1
                && let Some(value) = result.value().filter(|value| value.size() < 4)
            {
                is_copied[value.index()] = true;
                self.main.replace(
                    id,
                    Opcode::Mov.into(),
                    &[Source::from(value).into()],
                    &[uniform.into()],
                );
            }
        }
        self.main.for_each_read_mut(|operand| {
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
