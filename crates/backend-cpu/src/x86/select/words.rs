//! Where each word of a value is, and the other forms that users have asked it in.
//!
//! A form is made at its first use, as early as that is worth it: in the section of the word's
//! rate, or before the outermost loop that does not change the word.

use iced_x86::Code;
use ir_core::{EntityVec, Function, Op, Space, Type, Value, entity};
use machine_ir::{Cursor, Operand, Variable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Selector;
use super::address::Operands;
use super::checks::Reach;
use super::flow::Region;
use super::operands::{Address, anywhere, class_of, low};
use crate::analysis::Rate;
use crate::layout::Right;
use crate::x86::inst::{Inst, Role, SCALAR, VECTOR, as_immediate, immediate, stored};
use crate::{LANES, Lanes};

entity!(pub(super) struct Word = "word");

/// Something computed from a word.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// Lane 0.
    Scalar,
    Vector,
    /// A bit for each lane that is where it would be if lanes were this far apart.
    InStep {
        stride: u32,
    },
    /// The scalar, masked into the window of a space.
    Index(Space),
    /// The word is a slot, or with `high` a device address: where its range starts.
    Start {
        high: Word,
    },
    /// Likewise: one more than the last offset at which an access fits.
    Bound {
        high: Word,
        reach: Reach,
        right: Right,
        as_vector: bool,
    },
    /// The word is the low half of a double: four of the doubles, given the other half.
    Doubles {
        high: Word,
        part: u8,
    },
    /// The word is a divisor: four of its reciprocals, as doubles.
    Reciprocals {
        part: u8,
    },
    /// The eight low halves side by side, and then the high ones.
    Packed,
    /// The low half is an f16: that, as an f32.
    Widened,
}

#[derive(Clone, Copy)]
struct WordInfo {
    /// Its first form: a scalar or a vector.
    operand: Operand,
    /// The word is a bool, and `operand` holds its opposite.
    inverted: bool,
    /// The value whose shape gives its lanes.
    value: Value,
    rate: Rate,
    /// How many repeating loops are around its definition.
    depth: u32,
}

pub(super) struct Words {
    infos: EntityVec<Word, WordInfo>,
    /// Where in `lists` each value's words start.
    starts: EntityVec<Value, u32>,
    lists: Vec<Word>,
    forms: FxHashMap<(Word, Form), (Operand, Region)>,
    /// Broadcasts from memory that wait for their first use, by result.
    deferred: Vec<(Operand, Address)>,
    pub(super) phis: EntityVec<Value, Option<Variable>>,
}

const UNDEFINED: u32 = u32::MAX;

impl Words {
    pub(super) fn new(function: &Function) -> Self {
        let values = function.values().len();
        Self {
            infos: EntityVec::with_capacity(2 * values),
            starts: EntityVec::filled(UNDEFINED, function.value_count()),
            deferred: Vec::new(),
            phis: EntityVec::filled(None, function.value_count()),
            lists: Vec::with_capacity(2 * values),
            forms: FxHashMap::with_capacity_and_hasher(values / 4, Default::default()),
        }
    }
}

pub(super) fn word_count(ty: Type) -> usize {
    ty.count() * ty.bits().div_ceil(32) as usize
}

impl Selector<'_> {
    fn add_word(&mut self, value: Value, operand: Operand, inverted: bool) {
        let rate = if as_immediate(operand).is_some() {
            Rate::Dispatch
        } else {
            self.rate
        };
        let operand = if rate == Rate::Subgroup {
            operand
        } else {
            self.keep(operand)
        };
        let depth = self.control.loop_depth();
        let word = self.words.infos.push(WordInfo {
            operand,
            inverted,
            value,
            rate,
            depth,
        });
        self.words.lists.push(word);
    }

    fn begin_words(&mut self, value: Value) {
        self.words.starts[value] = self.words.lists.len() as u32;
    }

    pub(super) fn define(&mut self, value: Value, operand: Operand) {
        self.define_mask(value, operand, false);
    }

    pub(super) fn define_mask(&mut self, value: Value, operand: Operand, inverted: bool) {
        self.begin_words(value);
        self.add_word(value, operand, inverted);
    }

    pub(super) fn define_words(&mut self, value: Value, operands: &[Operand]) {
        self.begin_words(value);
        for &operand in operands {
            self.add_word(value, operand, false);
        }
    }

    /// Records a form of a value's first word that came about along with its definition.
    pub(super) fn add_form(&mut self, value: Value, form: Form, operand: Operand) {
        if self.rate == Rate::Subgroup {
            let word = self.word(value);
            self.words
                .forms
                .insert((word, form), (operand, Region::EVERYWHERE));
        }
    }

    /// Selects an op that only renames words, and says whether this is one.
    pub(super) fn regroup(&mut self, value: Value) -> bool {
        let function = self.function;
        let (inst, args) = (&function[value], function.args(value));
        let first = match inst.op {
            Op::Tuple | Op::Pack | Op::Trunc => 0,
            Op::Extract => inst.index() * word_count(inst.ty),
            Op::High => 1,
            Op::AnyExt if function.ty(args[0]) != Type::BOOL => 0,
            Op::ReadFirst | Op::ReadLane | Op::Shuffle if self.shapes[args[0]].is_uniform() => 0,
            _ => return false,
        };
        let words: SmallVec<[_; 8]> = args.iter().flat_map(|&arg| self.words_of(arg)).collect();
        self.begin_words(value);
        self.words
            .lists
            .extend(&words[first..][..word_count(inst.ty)]);
        true
    }

    fn start_of(&mut self, value: Value) -> usize {
        if self.words.starts[value] == UNDEFINED {
            let ty = self.function.ty(value);
            let bits = self.function.constant(value).unwrap_or(0);
            let bits = if ty == Type::BOOL {
                bits.wrapping_neg()
            } else {
                bits
            };
            self.begin_words(value);
            for word in 0..word_count(ty) {
                self.add_word(value, immediate((bits >> (word % 2 * 32)) as u32), false);
            }
        }
        self.words.starts[value] as usize
    }

    /// A value's first word.
    pub(super) fn word(&mut self, value: Value) -> Word {
        let start = self.start_of(value);
        self.words.lists[start]
    }

    pub(super) fn words_of(&mut self, value: Value) -> SmallVec<[Word; 8]> {
        let start = self.start_of(value);
        SmallVec::from_slice(&self.words.lists[start..][..word_count(self.function.ty(value))])
    }

    /// Of two words, the one that is available later.
    pub(super) fn later(&self, a: Word, b: Word) -> Word {
        let age = |&word: &Word| (self.words.infos[word].rate, self.words.infos[word].depth);
        std::cmp::max_by_key(a, b, age)
    }

    pub(super) fn form(
        &mut self,
        word: Word,
        form: Form,
        make: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        self.form_after(word, word, form, make)
    }

    /// A form that can be made once `newest` is available.
    pub(super) fn form_after(
        &mut self,
        newest: Word,
        word: Word,
        form: Form,
        make: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        if let Some(&(operand, region)) = self.words.forms.get(&(word, form))
            && self.control.is_open(region)
        {
            return operand;
        }
        let WordInfo { rate, depth, .. } = self.words.infos[newest];
        let made = if rate != Rate::Subgroup {
            let kept = self.in_section(rate, |s| {
                let operand = make(s);
                s.keep(operand)
            });
            (kept, Region::EVERYWHERE)
        } else if let Some((preheader, region)) = self.control.preheader(depth) {
            let cursor = self.b.set_cursor(Cursor::body(preheader));
            let operand = make(self);
            self.b.set_cursor(cursor);
            (operand, region)
        } else {
            (make(self), self.control.region())
        };
        self.words.forms.insert((word, form), made);
        made.0
    }

    pub(super) fn lanes(&mut self, lanes: Lanes) -> Operand {
        stored(self.layout.intern(lanes), VECTOR)
    }

    pub(super) fn splat(&mut self, bits: u32) -> Operand {
        self.lanes([bits; LANES])
    }

    pub(super) fn broadcast(&mut self, scalar: Operand) -> Operand {
        let word = match (as_immediate(scalar), scalar.value()) {
            (Some(bits), _) => return self.splat(bits),
            (_, None) => scalar,
            _ => low(self.plain_as(
                Code::VEX_Vmovd_xmm_rm32,
                VECTOR,
                Role::LOW,
                &[anywhere(scalar)],
            )),
        };
        self.plain(Code::VEX_Vpbroadcastd_ymm_xmmm32, VECTOR, &[word])
    }

    /// A broadcast of the word at an address, which is made only at its first use or before the next
    /// effect. Merging brings a tuple's words in early, when there may be no registers for them.
    pub(super) fn defer_broadcast(&mut self, address: Address) -> Operand {
        const MOST_DEFERRED: usize = 32;
        if self.words.deferred.len() == MOST_DEFERRED {
            self.load_deferred(0);
        }
        let result = self.b.value(VECTOR).operand();
        self.words.deferred.push((result, address));
        result
    }

    fn load_deferred(&mut self, index: usize) {
        let (result, address) = self.words.deferred.remove(index);
        let (code, displacement) = (
            Code::VEX_Vpbroadcastd_ymm_xmmm32,
            address.displacement as i32,
        );
        self.b.push(
            Inst::Plain { code, displacement },
            &[result],
            &[address.base],
        );
    }

    pub(super) fn load_all_deferred(&mut self) {
        for index in (0..self.words.deferred.len()).rev() {
            self.load_deferred(index);
        }
    }

    pub(super) fn word_vector(&mut self, word: Word) -> Operand {
        let WordInfo {
            operand,
            inverted,
            value,
            ..
        } = self.words.infos[word];
        if class_of(operand) == VECTOR && !inverted {
            if let Some(index) = self
                .words
                .deferred
                .iter()
                .position(|waiting| waiting.0 == operand)
            {
                self.load_deferred(index);
            }
            return operand;
        }
        let offsets = self.shapes[value].offsets;
        if let Some(first) = as_immediate(operand) {
            return self.lanes(offsets.map(|offset| first.wrapping_add(offset)));
        }
        self.form(word, Form::Vector, |s| match inverted {
            true => s.integer_with(Op::Xor, operand, u32::MAX),
            false => {
                let first = s.broadcast(operand);
                s.add_lanes(first, offsets)
            }
        })
    }

    /// Lane 0 of a word.
    pub(super) fn word_scalar(&mut self, word: Word) -> Operand {
        let operand = self.words.infos[word].operand;
        if class_of(operand) == SCALAR {
            return operand;
        }
        self.form(word, Form::Scalar, |s| {
            let vector = s.word_vector(word);
            s.plain(Code::VEX_Vmovd_rm32_xmm, SCALAR, &[low(vector)])
        })
    }

    /// A word as a scalar if it is uniform and already one, and otherwise as a vector.
    pub(super) fn word_as_is(&mut self, word: Word) -> Operand {
        match self.words.infos[word].operand {
            operand if class_of(operand) == SCALAR && self.is_uniform(word) => operand,
            _ => self.word_vector(word),
        }
    }

    pub(super) fn is_uniform(&self, word: Word) -> bool {
        self.shapes[self.words.infos[word].value].is_uniform()
    }

    pub(super) fn vector(&mut self, value: Value) -> Operand {
        let word = self.word(value);
        self.word_vector(word)
    }

    pub(super) fn vectors_of(&mut self, value: Value) -> Operands {
        let words = self.words_of(value).into_iter();
        words.map(|word| self.word_vector(word)).collect()
    }

    pub(super) fn scalar(&mut self, value: Value) -> Operand {
        let word = self.word(value);
        self.word_scalar(word)
    }

    /// A bool as a vector, and whether that holds its opposite.
    pub(super) fn mask(&mut self, value: Value) -> (Operand, bool) {
        let word = self.word(value);
        match self.words.infos[word] {
            WordInfo {
                operand,
                inverted: true,
                ..
            } => (operand, true),
            _ => (self.word_vector(word), false),
        }
    }
}
