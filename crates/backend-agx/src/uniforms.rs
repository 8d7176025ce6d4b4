//! Hands out the uniform file, and moves literals into it.
//!
//! From half 0 on it holds the start of the argument block, what the preamble computes, and the
//! literals.

use machine_ir::InstId;
use rustc_hash::FxHashMap;

use crate::isa::{Kind, Size, UNIFORM_HALVES};
use crate::machine::{Function, Place, Source};
use crate::preamble::{self, Preamble};
use crate::select::Selected;

/// The halves that the preamble leaves for literals, if they need them.
const LITERAL_RESERVE: u32 = 96;

/// What fills the uniform file.
pub(crate) struct Uniforms {
    pub(crate) argument_halves: u32,
    pub(crate) preamble: Option<Preamble>,
    pub(crate) first_literal: u32,
    pub(crate) literals: Vec<u16>,
}

pub(crate) fn hand_out(selected: &mut Selected) -> Uniforms {
    let argument_halves = selected.argument_halves.next_multiple_of(2);
    let reserve = Literals::of(&selected.function, |_| 1).halves();
    let end = UNIFORM_HALVES as u32 - reserve.min(LITERAL_RESERVE);
    let mut preamble = preamble::hoist(selected, argument_halves, end);
    let first_literal =
        (preamble.as_ref()).map_or(argument_halves, |preamble| preamble.end.next_multiple_of(2));
    let literals = Literals::of(&selected.function, |block| {
        weight(selected.loop_depths[block])
    });
    let users = [&mut selected.function]
        .into_iter()
        .chain(preamble.as_mut().map(|preamble| &mut preamble.function));
    Uniforms {
        literals: literals.place(first_literal, users),
        argument_halves,
        preamble,
        first_literal,
    }
}

/// How much more an instruction counts for each loop around it.
pub(crate) fn weight(loop_depth: u8) -> u32 {
    1 << (2 * loop_depth.min(6))
}

/// The literal that an instruction could read from a uniform.
fn promotable(operand: &machine_ir::Operand) -> Option<(u32, Size)> {
    let source = Source::of(operand);
    match source.place {
        Place::Literal(bits) if !operand.is_allocated() => Some((bits, source.size)),
        _ => None,
    }
}

/// The literals that code reads, each with the weight of its uses.
struct Literals(FxHashMap<(u32, Size), u32>);

impl Literals {
    fn of(function: &Function, weight_of_block: impl Fn(usize) -> u32) -> Self {
        let mut weights = FxHashMap::<_, u32>::default();
        for block in function.blocks() {
            let operands = function
                .block_insts(block)
                .iter()
                .flat_map(|inst| function.operands(inst));
            for literal in operands.filter_map(promotable) {
                let total = weights.entry(literal).or_default();
                *total = total.saturating_add(weight_of_block(block.index()));
            }
        }
        Self(weights)
    }

    /// The halves that they would all fill.
    fn halves(&self) -> u32 {
        self.0.keys().map(|(_, size)| size.halves()).sum()
    }

    /// Gives the most used ones uniforms from the even half `first` on, and the rest registers.
    /// Returns the contents of those uniforms.
    fn place<'a>(self, first: u32, functions: impl Iterator<Item = &'a mut Function>) -> Vec<u16> {
        let mut ranked: Vec<_> = self.0.into_iter().collect();
        ranked.sort_unstable_by_key(|&((bits, size), weight)| {
            (std::cmp::Reverse(weight / size.halves()), bits, size)
        });
        let mut room = UNIFORM_HALVES as u32 - first;
        ranked.retain(|&((_, size), _)| {
            room.checked_sub(size.halves())
                .map(|left| room = left)
                .is_some()
        });
        ranked.sort_by_key(|&((_, size), _)| std::cmp::Reverse(size));

        let mut contents = Vec::new();
        let mut places = FxHashMap::default();
        for (literal @ (bits, size), _) in ranked {
            places.insert(literal, first + contents.len() as u32);
            contents.extend((0..size.halves()).map(|half| (bits >> (16 * half)) as u16));
        }
        for function in functions {
            for inst in 0..function.insts().len() {
                for operand in function.parts_mut(InstId::new(inst)).2 {
                    let Some(literal) = promotable(operand) else {
                        continue;
                    };
                    let source = Source::of(operand);
                    *operand = match places.get(&literal) {
                        Some(&half) => source.at(Place::Encoded(Kind::Uniform, half)).into(),
                        None => source.without_uniform().into(),
                    };
                }
            }
        }
        contents
    }
}
