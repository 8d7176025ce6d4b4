//! Addresses in device memory, which are a 64-bit base plus an index that counts elements.

use ir_core::{Access, Function, Inst, Op, Space, Value};

use super::condition::Condition;
use super::sum::Term;
use super::{Derived, Selector};
use crate::arguments::ArgumentLayout;
use crate::isa::{self, Flags, IntCondition, Kind, LOW_UNIFORM_HALVES, Modifier, Opcode, Size};
use crate::machine::{self, Place, Source};

/// The greatest immediate index. The hardware extends its sign.
pub(super) const MAX_IMMEDIATE: u32 = i16::MAX as u32;
/// How many sums deep an offset is searched for a common factor.
const FACTOR_DEPTH: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) base: Source,
    pub(super) index: Source,
    /// Scales the index, beyond the size of an element.
    pub(super) shift: u32,
    /// The elements in the range, if the access must stay below that.
    pub(super) limit: Option<Source>,
}

fn constant_index(index: u32) -> Source {
    match index {
        ..=MAX_IMMEDIATE => Source::immediate(index),
        _ => Source::literal(index, Size::Word),
    }
}

impl Selector<'_> {
    /// The argument at `offset`, if the driver copies it to the uniform file.
    pub(super) fn preloaded(&mut self, offset: u32, size: Size) -> Option<Source> {
        let end = offset / 2 + size.halves();
        (2 * end <= ArgumentLayout::PRELOADED).then(|| {
            self.argument_halves = self.argument_halves.max(end);
            isa::Operand::uniform(offset / 2, size).into()
        })
    }

    /// A word or an address in the argument block.
    pub(super) fn argument(&mut self, offset: u32, size: Size) -> Source {
        self.preloaded(offset, size)
            .unwrap_or_else(|| self.load_argument(constant_index(offset / 4), size, false))
    }

    pub(super) fn load_argument(&mut self, word: Source, size: Size, speculative: bool) -> Source {
        let block = self.argument(self.arguments.own_address, Size::Double);
        let load = machine::transfer(Opcode::Load, 4, size.halves() as usize / 2);
        let result = Source::from(self.out.value(machine::class(size)));
        let operands = [block, word.without_uniform()].map(Into::into);
        let words = result.view(0, Size::Word);
        self.out.push(
            machine::Op::Invariant { load, speculative },
            &[words.into()],
            &operands,
        );
        result
    }

    /// A slot's entry in the table of addresses or of sizes.
    fn slot_entry(&mut self, slot: Value, table: u32, size: Size) -> Source {
        let (empty, words) = (self.arguments.empty_slot(), size.halves() / 2);
        if let Some(slot) = self.ir.constant(slot) {
            return self.argument(table + 4 * words * empty.min(slot as u32), size);
        }
        self.derive(slot, Derived::Entry(table), |s| {
            let slot = s.bounded_slot(slot);
            let word = s.add(
                Term::constant(table / 4, Size::Word),
                Term::Shifted(slot, words.ilog2()),
                false,
                Size::Word,
            );
            s.load_argument(word, size, !s.checked)
        })
    }

    pub(super) fn bounded_slot(&mut self, slot: Value) -> Source {
        let (index, empty) = (self.part(slot, 0), self.arguments.empty_slot());
        if !self.checked || self.ir.facts(slot).max <= empty {
            return index;
        }
        self.derive(slot, Derived::Bounded, |s| {
            s.extreme(Op::UMin, index, Source::literal(empty, Size::Word))
        })
    }

    pub(super) fn buffer_size(&mut self, slot: Value) -> Source {
        self.slot_entry(slot, self.arguments.buffer_sizes, Size::Word)
    }

    /// The address of an access whose elements are `2^unit` bytes.
    pub(super) fn address(&mut self, inst: &Inst, access: Access, unit: u32) -> Address {
        let [place, offset, _] = inst.args;
        let layout = self.arguments;
        let (base, start, bytes) = match access.space {
            Space::Device => {
                let index = self.exact_index(offset, access.offset, unit);
                return Address {
                    base: self.wide(place),
                    index,
                    shift: 0,
                    limit: None,
                };
            }
            Space::Buffer => (
                self.slot_entry(place, layout.buffer_addresses, Size::Double),
                0,
                None,
            ),
            Space::Push => (
                self.argument(layout.own_address, Size::Double),
                layout.push_constants,
                Some(layout.buffer_addresses - layout.push_constants),
            ),
            _ => {
                let array = &self.ir.env.arrays[self.ir.array_of(inst).expect("a constant array")];
                (
                    self.argument(layout.constants_address, Size::Double),
                    array.start,
                    Some(array.bytes),
                )
            }
        };
        if !self.checked {
            let constant = access.offset.wrapping_add(start);
            let max_shift = if inst.op == Op::Atomic { 0 } else { 2 };
            return self.trusted_address(base, offset, constant, unit, max_shift);
        }
        let limit = match bytes {
            Some(bytes) => Source::literal(bytes >> unit, Size::Word),
            None => self.derive(place, Derived::Elements(unit), |s| {
                let bytes = s.buffer_size(place);
                s.shift_right(bytes, Source::immediate(unit), false, Size::Word)
            }),
        };
        // The start joins the base, so that a negative offset cannot reach what lies before it.
        Address {
            base: self.displaced(base, start as i32),
            index: self.exact_index(offset, access.offset, unit),
            shift: 0,
            limit: Some(limit),
        }
    }

    /// `(offset + constant) / 2^unit`, the sum taken modulo 2^32 as the IR has it.
    fn exact_index(&mut self, offset: Value, constant: u32, unit: u32) -> Source {
        if let Some(bits) = self.ir.constant(offset) {
            return constant_index((bits as u32).wrapping_add(constant) >> unit);
        }
        let never_wraps = self.ir.matches(offset, Op::Shl).is_some_and(|[x, ..]| {
            let scale = self.scale_of(offset, 0);
            scale >= unit
                && (u64::from(self.ir.facts(x).max) << scale) + u64::from(constant)
                    <= u32::MAX.into()
        });
        let scale = if never_wraps { unit } else { 0 };
        let term = self.term(offset, scale, constant != 0);
        let sum = match constant {
            0 if scale == 0 => self.part(offset, 0),
            0 => self.evaluate(term, Size::Word),
            _ => self.add(
                term,
                Term::constant(constant >> scale, Size::Word),
                false,
                Size::Word,
            ),
        };
        match unit - scale {
            0 => sum,
            rest => self.shift_right(sum, Source::immediate(rest), false, Size::Word),
        }
    }

    /// An access that is known to be in range. Its offset then never wraps, so a factor can be
    /// taken out of the offset's expression, and its constant added to the base in the preamble.
    fn trusted_address(
        &mut self,
        base: Source,
        offset: Value,
        constant: u32,
        unit: u32,
        max_shift: u32,
    ) -> Address {
        let unscaled = |base, index| Address {
            base,
            index,
            shift: 0,
            limit: None,
        };
        let scale = self.scale_of(offset, FACTOR_DEPTH);
        let is_divisible =
            constant.trailing_zeros() >= unit && (scale >= unit || (constant as i32) >= 0);
        if self.ir[offset].is_leaf() || !is_divisible {
            return unscaled(base, self.exact_index(offset, constant, unit));
        }
        let moved = self
            .is_free_to_displace(base, constant as i32)
            .then(|| self.displaced(base, constant as i32));
        if scale < unit {
            let Some(base) = moved else {
                return unscaled(base, self.exact_index(offset, constant, unit));
            };
            let index = self.derive(offset, Derived::Index(unit), |s| {
                s.shift_right(s.part(offset, 0), Source::immediate(unit), true, Size::Word)
            });
            return unscaled(base, index.with(Flags::SIGN_EXTEND));
        }
        let scale = scale.min(unit + max_shift);
        let (base, index, scale) = match moved {
            Some(base) if scale == 0 => (base, self.part(offset, 0), 0),
            Some(base) => (base, self.quotient(offset, scale), scale),
            None => {
                let scale = scale.min(constant.trailing_zeros());
                let terms = [
                    self.term(offset, scale, true),
                    Term::constant((constant as i32 >> scale) as u32, Size::Word),
                ];
                (base, self.add(terms[0], terms[1], false, Size::Word), scale)
            }
        };
        Address {
            base,
            index: index.with(Flags::SIGN_EXTEND),
            shift: scale - unit,
            limit: None,
        }
    }

    /// Whether the preamble can leave `base + bytes` in a uniform.
    fn is_free_to_displace(&self, base: Source, bytes: i32) -> bool {
        let arguments = self.arguments.buffer_sizes.min(ArgumentLayout::PRELOADED) / 2;
        let room = (LOW_UNIFORM_HALVES - arguments) / Size::Double.halves();
        let is_uniform = matches!(base.place, Place::Encoded(Kind::Uniform, _));
        bytes == 0
            || is_uniform
                && (self.bases.len() < room as usize || self.bases.contains_key(&(base, bytes)))
    }

    /// `base + bytes`. Unless that is the base itself, the base must be a uniform.
    fn displaced(&mut self, base: Source, bytes: i32) -> Source {
        if bytes == 0 {
            return base;
        }
        if let Some(&known) = self.bases.get(&(base, bytes)) {
            return known;
        }
        let bytes_source = Source::literal(bytes as u32, Size::Word)
            .as_integer()
            .with(Flags::SIGN_EXTEND);
        let sum = self.in_block(Function::ENTRY, |s| {
            s.emit(
                Opcode::Iadd,
                Size::Double,
                [base.without_uniform(), bytes_source],
            )
        });
        self.bases.insert((base, bytes), sum);
        sum
    }

    /// Holds where element `element` of a checked access is in range.
    pub(super) fn in_range(&mut self, address: Address, element: u32) -> Option<Condition> {
        let limit = address.limit?;
        let limit = match (limit.constant(), element) {
            (Some(limit), _) => {
                Source::literal(limit.saturating_sub(element), Size::Word).as_integer()
            }
            (_, 0) => limit,
            _ => self.emit(
                Opcode::Isub.with(Modifier::Saturate, true),
                Size::Word,
                [limit, Source::immediate(element)],
            ),
        };
        Some(Condition::int(
            IntCondition::UnsignedLess,
            address.index_value().as_integer(),
            limit,
        ))
    }
}

impl Address {
    /// The index as a source that any instruction can read.
    pub(super) fn index_value(self) -> Source {
        self.index
            .constant()
            .map_or(self.index, |index| Source::literal(index, Size::Word))
    }
}
