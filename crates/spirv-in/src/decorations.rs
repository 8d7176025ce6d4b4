//! Decorations by the id that they apply to.

use ir_core::{AccessFlags, Strictness};
use spirv::{Decoration, FPFastMathMode, FPRoundingMode, Op};

use crate::binary::{Id, Instruction};
use crate::error::Result;
use crate::limits::Limit;

/// One decoration of an id, or of one member of a structure type.
#[derive(Clone, Copy)]
pub(crate) struct Decorated {
    pub member: Option<u32>,
    pub decoration: Decoration,
    /// The first literal operand, or zero.
    pub value: u32,
}

/// What decorations say about a float result. Every instruction asks, so it is kept apart from
/// the list.
#[derive(Clone, Copy, Default)]
pub(crate) struct ResultFlags {
    /// Overrides the entry point's default.
    pub strictness: Option<Strictness>,
    pub rounding: Option<FPRoundingMode>,
}

bitflags::bitflags! {
    /// The decorations that qualify accesses to memory.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Qualifiers: u8 {
        const NON_WRITABLE = 1 << 0;
        const ALIASED = 1 << 1;
        const COHERENT = 1 << 2;
        const VOLATILE = 1 << 3;
        const UNCACHED = Self::COHERENT.bits() | Self::VOLATILE.bits();
    }
}

impl From<Qualifiers> for AccessFlags {
    fn from(qualifiers: Qualifiers) -> Self {
        let mut flags = Self::empty();
        flags.set(Self::READ_ONLY, qualifiers == Qualifiers::NON_WRITABLE);
        flags.set(Self::COHERENT, qualifiers.contains(Qualifiers::COHERENT));
        flags.set(Self::VOLATILE, qualifiers.contains(Qualifiers::VOLATILE));
        flags
    }
}

impl From<Decoration> for Qualifiers {
    fn from(decoration: Decoration) -> Self {
        match decoration {
            Decoration::NonWritable => Self::NON_WRITABLE,
            Decoration::Aliased => Self::ALIASED,
            Decoration::Coherent => Self::COHERENT,
            Decoration::Volatile => Self::UNCACHED,
            _ => Self::empty(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Target {
    /// One more than the index of the latest entry for the id itself, and for any member.
    latest: [u32; 2],
    /// How many the id itself has.
    own: u8,
    flags: ResultFlags,
}

pub(crate) struct Decorations {
    targets: Vec<Target>,
    /// Each with the `latest` that it replaced.
    entries: Vec<(Decorated, u32)>,
}

/// The freedoms that an `FPFastMathMode` withholds.
pub(crate) fn fast_math_strictness(mode: u32) -> Strictness {
    use FPFastMathMode as Mode;
    let lacks = |freedoms| {
        let mode = Mode::from_bits_retain(mode);
        !mode.contains(freedoms) && !mode.contains(Mode::FAST)
    };
    let mut strictness = Strictness::empty();
    strictness.set(
        Strictness::EXACT,
        lacks(Mode::ALLOW_CONTRACT | Mode::ALLOW_REASSOC | Mode::ALLOW_TRANSFORM),
    );
    strictness.set(
        Strictness::SPECIALS,
        lacks(Mode::NSZ | Mode::NOT_NAN | Mode::NOT_INF),
    );
    strictness
}

impl Decorations {
    pub(crate) fn new(id_bound: usize) -> Self {
        Self {
            targets: vec![Target::default(); id_bound],
            entries: Vec::with_capacity(64),
        }
    }

    /// Records an annotation instruction.
    pub(crate) fn read(&mut self, instruction: Instruction<'_>) -> Result<()> {
        let id = instruction.id(0)?;
        let (member, operands) = match instruction.op {
            Op::MemberDecorate => (Some(instruction.word(1)?), instruction.rest(2)),
            Op::GroupDecorate => {
                let mut targets = instruction.rest(1).iter();
                return targets.try_for_each(|&target| self.copy_group(id, Id(target), None));
            }
            Op::GroupMemberDecorate => {
                let mut targets = instruction.rest(1).as_chunks().0.iter();
                return targets.try_for_each(|&[target, member]| {
                    self.copy_group(id, Id(target), Some(member))
                });
            }
            _ => (None, instruction.rest(1)),
        };
        // A decoration newer than the grammar can only matter to an instruction that is too.
        let Some(decoration) = operands.first().copied().and_then(Decoration::from_u32) else {
            return Ok(());
        };
        let value = operands.get(1).copied().unwrap_or(0);
        self.add(
            id,
            Decorated {
                member,
                decoration,
                value,
            },
        )
    }

    fn copy_group(&mut self, group: Id, target: Id, member: Option<u32>) -> Result<()> {
        let entries: Vec<_> = self.of(group).collect();
        entries
            .into_iter()
            .try_for_each(|entry| self.add(target, Decorated { member, ..entry }))
    }

    fn add(&mut self, id: Id, entry: Decorated) -> Result<()> {
        let target = self
            .targets
            .get_mut(id.index())
            .ok_or_else(|| id.undefined())?;
        let flags = &mut target.flags;
        match entry.decoration {
            Decoration::NoContraction => flags.strictness = Some(Strictness::all()),
            Decoration::FPFastMathMode => {
                *flags.strictness.get_or_insert_default() |= fast_math_strictness(entry.value);
            }
            Decoration::FPRoundingMode => flags.rounding = FPRoundingMode::from_u32(entry.value),
            Decoration::RelaxedPrecision => {}
            _ => {
                let latest = &mut target.latest[usize::from(entry.member.is_some())];
                self.entries.push((entry, *latest));
                *latest = self.entries.len() as u32;
                target.own += u8::from(entry.member.is_none());
                Limit::DecorationsOfOneId.check(target.own)?;
            }
        }
        Limit::Decorations.check(self.entries.len())
    }

    /// The decorations of `id` itself.
    pub(crate) fn of(&self, id: Id) -> impl Iterator<Item = Decorated> {
        self.list(id, false)
    }

    pub(crate) fn of_members(&self, id: Id) -> impl Iterator<Item = Decorated> {
        self.list(id, true)
    }

    fn list(&self, id: Id, of_members: bool) -> impl Iterator<Item = Decorated> {
        let mut link = self
            .targets
            .get(id.index())
            .map_or(0, |target| target.latest[usize::from(of_members)]);
        std::iter::from_fn(move || {
            let (entry, earlier) = self.entries[link.checked_sub(1)? as usize];
            link = earlier;
            Some(entry)
        })
    }

    /// The operand of a decoration of `id` itself.
    pub(crate) fn value(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.of(id)
            .find(|entry| entry.decoration == decoration)
            .map(|entry| entry.value)
    }

    pub(crate) fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.value(id, decoration).is_some()
    }

    pub(crate) fn qualifiers(&self, variable: Id) -> Qualifiers {
        self.of(variable)
            .map(|entry| Qualifiers::from(entry.decoration))
            .collect()
    }

    pub(crate) fn result_flags(&self, id: Id) -> ResultFlags {
        self.targets
            .get(id.index())
            .map(|target| target.flags)
            .unwrap_or_default()
    }
}
