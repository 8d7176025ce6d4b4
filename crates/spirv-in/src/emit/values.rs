//! What each id stands for: a run of scalars, or a pointer.
//!
//! An IR value may be used only while the `if` arm or loop it was made in is open. An id that the
//! survey found used later also goes into variables, which make the phis that carry it out.

use ir_core::{Builder, Value, Variable};
use smallvec::SmallVec;

use super::Translator;
use super::pointers::Pointer;
use super::variables::GlobalId;
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result, ensure, invalid};
use crate::layout::{Layout, Leaf};
use crate::types::{Class, Kind, Shape, TypeId};

/// The scalars of a small value.
pub(super) type Components = SmallVec<[Value; 4]>;

/// Consecutive entries of [`Values::scalars`].
#[derive(Clone, Copy)]
pub(super) struct Run {
    start: u32,
    len: u32,
}

impl Run {
    pub(super) fn range(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }

    pub(super) fn part(self, first: u32, len: u32) -> Self {
        debug_assert!(first + len <= self.len);
        Self {
            start: self.start + first,
            len,
        }
    }
}

/// One opening of an arm, a loop or an inlined function.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Scope(u32);

impl Scope {
    const NEVER_OPEN: Self = Self(0);
    const GLOBAL: Self = Self(1);
}

#[derive(Clone, Copy)]
pub(super) struct PointerId(u32);

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Scalars(Run),
    Pointer(PointerId),
    /// A global variable that has no storage yet.
    Global(GlobalId),
}

#[derive(Clone, Copy)]
pub(super) struct Def {
    pub ty: TypeId,
    pub meaning: Meaning,
    scope: Scope,
    /// One more than where its variables start in [`Values::carriers`], or zero.
    carried: u32,
}

pub(super) struct Values {
    defs: Vec<Def>,
    pub scalars: Vec<Value>,
    pointers: Vec<Pointer>,
    /// The variables of phis, return values and escaping ids.
    carriers: Vec<Variable>,
    is_open: Vec<bool>,
    open: Vec<Scope>,
}

/// Variables that hold the scalars of one value.
#[derive(Clone, Copy)]
pub(super) struct Carrier {
    pub ty: TypeId,
    start: u32,
}

impl std::ops::Index<Run> for Values {
    type Output = [Value];

    #[inline]
    fn index(&self, run: Run) -> &[Value] {
        &self.scalars[run.range()]
    }
}

impl std::ops::Index<PointerId> for Values {
    type Output = Pointer;

    #[inline]
    fn index(&self, id: PointerId) -> &Pointer {
        &self.pointers[id.0 as usize]
    }
}

impl Values {
    pub(super) fn new(id_bound: usize, expected: usize) -> Self {
        let meaning = Meaning::Scalars(Run { start: 0, len: 0 });
        let unset = Def {
            ty: TypeId::NONE,
            meaning,
            scope: Scope::NEVER_OPEN,
            carried: 0,
        };
        Self {
            defs: vec![unset; id_bound],
            scalars: Vec::with_capacity(expected * 2),
            pointers: Vec::with_capacity(expected / 4),
            carriers: Vec::new(),
            is_open: vec![false, true],
            open: vec![Scope::GLOBAL],
        }
    }

    /// Returns how many scopes are open.
    pub(super) fn open_scope(&mut self) -> usize {
        self.open.push(Scope(self.is_open.len() as u32));
        self.is_open.push(true);
        self.open.len()
    }

    pub(super) fn close_scope(&mut self) {
        let Scope(closed) = self.open.pop().expect("a scope is open");
        self.is_open[closed as usize] = false;
    }

    fn scope(&self) -> Scope {
        *self.open.last().expect("the global scope is open")
    }

    /// Where the next scalars will go, for [`Values::since`].
    #[inline]
    pub(super) fn mark(&self) -> usize {
        self.scalars.len()
    }

    #[inline]
    pub(super) fn since(&self, mark: usize) -> Run {
        Run {
            start: mark as u32,
            len: (self.scalars.len() - mark) as u32,
        }
    }

    pub(super) fn add(&mut self, scalars: &[Value]) -> Run {
        let mark = self.mark();
        self.scalars.extend_from_slice(scalars);
        self.since(mark)
    }

    /// The bits of a scalar constant declared outside any function.
    #[inline]
    pub(super) fn global_constant(&self, b: &Builder, id: Id) -> Option<u64> {
        match *self.defs.get(id.index())? {
            Def {
                scope: Scope::GLOBAL,
                meaning: Meaning::Scalars(run @ Run { len: 1, .. }),
                ..
            } => b.as_constant(self[run][0]),
            _ => None,
        }
    }

    /// Gives a global variable its pointer, which is made of constants.
    pub(super) fn settle_global(&mut self, id: Id, pointer: Pointer) -> Def {
        self.defs[id.index()].meaning = self.add_pointer(pointer);
        self.defs[id.index()]
    }

    pub(super) fn add_pointer(&mut self, pointer: Pointer) -> Meaning {
        self.pointers.push(pointer);
        Meaning::Pointer(PointerId(self.pointers.len() as u32 - 1))
    }
}

impl Translator<'_> {
    /// Gives `id`, which the scan found to be below the bound, a meaning.
    #[inline]
    pub(super) fn define_as(&mut self, id: Id, ty: TypeId, meaning: Meaning) {
        let carried = if self.survey.escapes(id) {
            self.carry(meaning)
        } else {
            0
        };
        self.values.defs[id.index()] = Def {
            ty,
            meaning,
            scope: self.values.scope(),
            carried,
        };
    }

    fn carry(&mut self, meaning: Meaning) -> u32 {
        let start = self.values.carriers.len() as u32;
        let scalars = match meaning {
            Meaning::Scalars(run) => &self.values.scalars[run.range()],
            Meaning::Pointer(index) => &self.values.pointers[index.0 as usize].address,
            Meaning::Global(_) => &[][..],
        };
        self.work += scalars.len();
        for &value in scalars {
            let variable = self.b.variable(self.b.ty(value));
            self.b.write(variable, value);
            self.values.carriers.push(variable);
        }
        start + 1
    }

    /// Defines the result of `inst`. The caller has made sure that `run` fits `ty`.
    #[inline]
    pub(super) fn define(&mut self, inst: Instruction<'_>, ty: TypeId, run: Run) -> Result<()> {
        self.define_as(inst.id(1)?, ty, Meaning::Scalars(run));
        Ok(())
    }

    /// Defines the result of `inst` as a few scalars, if they fit its type.
    pub(super) fn define_components(
        &mut self,
        inst: Instruction<'_>,
        scalars: &[Value],
    ) -> Result<()> {
        let ty = self.result_type(inst)?;
        let fits = self.with_leaves(ty, Layout::Natural, |this, leaves| {
            let actual = scalars.iter().map(|&scalar| this.b.ty(scalar));
            Ok(actual.eq(leaves.iter().map(|leaf| leaf.scalar.ir())))
        })?;
        ensure!(
            fits,
            "the result type {} does not fit the operands",
            self.types[ty].id
        );
        let run = self.values.add(scalars);
        self.define(inst, ty, run)
    }

    #[inline]
    pub(super) fn result_type(&self, inst: Instruction<'_>) -> Result<TypeId> {
        self.types.get(inst.id(0)?)
    }

    pub(super) fn result_shape(&self, inst: Instruction<'_>, class: Class) -> Result<Shape> {
        let shape = self.types.shape(self.result_type(inst)?)?;
        ensure!(
            shape.scalar.class == class,
            "the result type cannot be {shape}"
        );
        Ok(shape)
    }

    /// The meaning of `id` here. It is never [`Meaning::Global`].
    #[inline]
    pub(super) fn def(&mut self, id: Id) -> Result<Def> {
        match self.values.defs.get(id.index()) {
            Some(&def) if self.values.is_open[def.scope.0 as usize] => match def.meaning {
                Meaning::Global(index) => self.place_global(index),
                _ => Ok(def),
            },
            _ => self.escaped_def(id),
        }
    }

    #[inline(never)]
    fn escaped_def(&mut self, id: Id) -> Result<Def> {
        let definition = self.module.definition(id)?;
        if !self.survey.escapes(id) || !self.is_defined_above(id) {
            return Err(self.misuse(id, definition));
        }
        let mut def = self.values.defs[id.index()];
        let Some(first) = def.carried.checked_sub(1) else {
            // The definition was skipped as dead code, so this use is dead too.
            def.ty = self.result_type(definition)?;
            def.meaning = match self.types[def.ty].kind {
                Kind::Pointer { .. } => {
                    let nowhere = self.dangling_pointer(def.ty)?;
                    self.values.add_pointer(nowhere)
                }
                _ => Meaning::Scalars(self.filled(def.ty, Builder::undef)?),
            };
            return Ok(def);
        };
        let carriers = &self.values.carriers[first as usize..];
        let mut read = |index: usize, old: Value| match self.b.as_constant(old) {
            Some(_) => old,
            None => self.b.read(carriers[index]),
        };
        def.meaning = match def.meaning {
            Meaning::Scalars(run) => {
                let mark = self.values.scalars.len();
                for (index, position) in run.range().enumerate() {
                    self.values
                        .scalars
                        .push(read(index, self.values.scalars[position]));
                }
                Meaning::Scalars(self.values.since(mark))
            }
            Meaning::Pointer(index) => {
                let mut pointer = self.values[index];
                pointer.address = [0, 1].map(|index| read(index, pointer.address[index]));
                self.values.add_pointer(pointer)
            }
            Meaning::Global(_) => return Err(id.undefined()),
        };
        def.scope = self.values.scope();
        self.values.defs[id.index()] = def;
        Ok(def)
    }

    #[cold]
    fn misuse(&self, id: Id, definition: Instruction<'_>) -> Error {
        match definition.id(0).ok().and_then(|ty| self.types.find(ty)) {
            Some(_) if definition.id(0) != Ok(id) => {
                invalid!("{id} is used where its definition does not dominate")
            }
            _ => invalid!("{id} is not a value"),
        }
    }

    #[inline]
    pub(super) fn with_leaves<T>(
        &mut self,
        ty: TypeId,
        layout: Layout,
        body: impl FnOnce(&mut Self, &[Leaf]) -> Result<T>,
    ) -> Result<T> {
        self.work += self.types[ty].parts as usize;
        self.check_work()?;
        let mut leaves = std::mem::take(&mut self.spare_leaves);
        self.types.leaves(ty, layout, &mut leaves)?;
        self.work += leaves.len();
        let result = body(self, &leaves);
        self.spare_leaves = leaves;
        result
    }

    /// A value of type `ty` whose scalars come from `make`.
    pub(super) fn filled(
        &mut self,
        ty: TypeId,
        make: fn(&mut Builder, ir_core::Type) -> Value,
    ) -> Result<Run> {
        self.with_leaves(ty, Layout::Natural, |this, leaves| {
            let mark = this.values.mark();
            for same in leaves.chunk_by(|a, b| a.scalar == b.scalar) {
                let value = make(&mut this.b, same[0].scalar.ir());
                this.values
                    .scalars
                    .extend(std::iter::repeat_n(value, same.len()));
            }
            Ok(this.values.since(mark))
        })
    }

    pub(super) fn new_carrier(&mut self, ty: TypeId) -> Result<Carrier> {
        let start = self.values.carriers.len() as u32;
        self.with_leaves(ty, Layout::Natural, |this, leaves| {
            let variables = leaves.iter().map(|leaf| this.b.variable(leaf.scalar.ir()));
            this.values.carriers.extend(variables);
            Ok(Carrier { ty, start })
        })
    }

    pub(super) fn write_carrier(&mut self, carrier: Carrier, id: Id) -> Result<()> {
        let run = self.value_of_type(id, carrier.ty)?;
        let variables = &self.values.carriers[carrier.start as usize..];
        for (&variable, &value) in variables.iter().zip(&self.values[run]) {
            self.b.write(variable, value);
        }
        self.work += run.range().len();
        self.check_work()
    }

    pub(super) fn read_carrier(&mut self, carrier: Carrier) -> Run {
        let mark = self.values.mark();
        let count = self.types[carrier.ty].scalars as usize;
        let variables = &self.values.carriers[carrier.start as usize..][..count];
        self.values
            .scalars
            .extend(variables.iter().map(|&variable| self.b.read(variable)));
        self.values.since(mark)
    }
}
