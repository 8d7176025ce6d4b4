//! Loads and stores of every width, with lanes in every kind of pattern, over the ends of buffers.

use ir_core::{Access, Array, Builder, Hint, Space, Type, Value, build};
use proptest::prelude::*;

use crate::{bound, input, kernel, output, push_constant, run, seeded, to_bytes};

const INVOCATIONS: u32 = 16;
const GUARD: usize = 64;

/// Invocation `i` is at `first + (i % row) * step + (i / row) * row_step` elements.
#[derive(Clone, Debug)]
struct Case {
    ty: Type,
    first: i32,
    row: u32,
    step: i32,
    row_step: i32,
    /// Whether the step is known only at run time.
    hidden: bool,
    /// A bit for each invocation that takes part, unless all do.
    active: Option<u16>,
    bytes: usize,
}

fn cases() -> impl Strategy<Value = Case> {
    let ty = (0..4_u32, 1..=4_usize).prop_map(|(size, count)| Type::int(8 << size).tuple(count));
    let pattern = (
        -4..12,
        prop::sample::select(&[1, 2, 4, 8, 16][..]),
        -2..6,
        -3..40,
    );
    (
        ty,
        pattern,
        any::<bool>(),
        any::<Option<u16>>(),
        0..700_usize,
    )
        .prop_map(
            |(ty, (first, row, step, row_step), hidden, active, bytes)| {
                // Half of the cases keep whole tuples side by side.
                let step = step * if bytes % 2 == 0 { ty.count() as i32 } else { 1 };
                Case {
                    ty,
                    first,
                    row,
                    step,
                    row_step,
                    hidden,
                    active,
                    bytes,
                }
            },
        )
}

impl Case {
    fn element_bytes(&self) -> u32 {
        self.ty.element().bytes()
    }

    fn access(&self, space: Space) -> Access {
        Access::new(space, self.element_bytes())
    }

    fn push(&self) -> Vec<u8> {
        to_bytes(&[
            self.first as u32,
            self.step as u32,
            self.active.unwrap_or(0).into(),
        ])
    }

    /// Gives `body` the invocation and its offset, in those that take part.
    fn build(&self, b: &mut Builder, body: impl FnOnce(&mut Builder, Value, Value)) {
        let (id, first) = (b.local_id(0), push_constant(b, 0));
        let step = if self.hidden {
            push_constant(b, 1)
        } else {
            b.u32(self.step as u32)
        };
        let index = build!(b, (iadd (imul (urem id {self.row}) step) (imul (udiv id {self.row}) {self.row_step})));
        let offset = build!(b, (imul (iadd index first) {self.element_bytes()}));
        let takes_part = match self.active {
            Some(_) => build!(b, (ine (and (ushr {push_constant(b, 2)} id) 1) 0)),
            None => b.bool(true),
        };
        b.begin_if(takes_part, Hint::Keep);
        body(b, id, offset);
        b.end_if();
    }

    /// For each element that is accessed inside the memory: where it is in a dense array with a
    /// tuple for each invocation, and where it is in the memory.
    fn elements(&self) -> impl Iterator<Item = [std::ops::Range<usize>; 2]> {
        let (size, count) = (self.element_bytes() as usize, self.ty.count());
        let active =
            (0..INVOCATIONS).filter(|id| self.active.is_none_or(|bits| bits >> id & 1 == 1));
        active.flat_map(move |id| {
            let index = self.first
                + (id % self.row) as i32 * self.step
                + (id / self.row) as i32 * self.row_step;
            (0..count).filter_map(move |element| {
                let (dense, start) = (
                    (id as usize * count + element) * size,
                    usize::try_from(index + element as i32).ok()? * size,
                );
                (start + size <= self.bytes).then_some([dense..dense + size, start..start + size])
            })
        })
    }

    fn dense_bytes(&self) -> usize {
        (INVOCATIONS * self.ty.bytes()) as usize
    }
}

fn counting(bytes: usize) -> Vec<u8> {
    (0..bytes).map(|index| (index % 251 + 1) as u8).collect()
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn loads_read_each_element_or_zero(case in cases(), in_place: bool) {
        let kernel = kernel(INVOCATIONS, |b| case.build(b, |b, id, offset| {
            let loaded = b.load(case.ty, case.access(Space::Buffer), 0, offset);
            let dense = b.imul(id, case.ty.bytes());
            b.store(case.access(Space::Buffer), 1, dense, loaded);
        }));
        let memory = counting(case.bytes + 2 * GUARD);
        let source = &memory[GUARD..][..case.bytes];
        let (mut got, mut want) = (vec![0; case.dense_bytes()], vec![0; case.dense_bytes()]);
        let push = case.push();
        let mut dispatch = bound(1, &push, source, &mut got);
        // A small buffer is read from a copy, unless an address may be used to write it.
        dispatch.buffers[0].address = in_place.then_some(0x1000);
        kernel.dispatch(&mut dispatch)?;
        for [dense, place] in case.elements() {
            want[dense].copy_from_slice(&source[place]);
        }
        prop_assert_eq!(got, want);
    }

    #[test]
    fn stores_write_their_elements_and_nothing_else(case in cases()) {
        let kernel = kernel(INVOCATIONS, |b| case.build(b, |b, id, offset| {
            let dense = b.imul(id, case.ty.bytes());
            let loaded = b.load(case.ty, case.access(Space::Buffer), 0, dense);
            b.store(case.access(Space::Buffer), 1, offset, loaded);
        }));
        let (source, mut memory) = (counting(case.dense_bytes()), vec![0; case.bytes + 2 * GUARD]);
        kernel.dispatch(&mut bound(1, &case.push(), &source, &mut memory[GUARD..][..case.bytes]))?;
        // Where invocations collide, any one of them may win.
        let mut allowed = vec![Vec::new(); memory.len()];
        for [dense, place] in case.elements() {
            for (from, to) in dense.zip(place) {
                allowed[GUARD + to].push(source[from]);
            }
        }
        for (byte, allowed) in memory.iter().zip(allowed) {
            prop_assert!(allowed.contains(byte) || allowed.is_empty() && *byte == 0);
        }
    }

    /// Idle lanes may lie before the array, lane 0 among them.
    #[test]
    fn own_arrays_are_read_wherever_idle_lanes_point(mut case in cases(), private: bool) {
        case.bytes = case.bytes.next_multiple_of(4).max(32);
        let space = if private { Space::Private } else { Space::Shared };
        let kernel = kernel(INVOCATIONS, |b| {
            let array = b.env_mut().arrays.push(Array::new(space, case.bytes as u32)).index() as u32;
            for word in 0..case.bytes as u32 / 4 {
                let index = b.u32(word);
                let contents = input(b, index);
                b.store(crate::words(space), array, 4 * word, contents);
            }
            case.build(b, |b, id, offset| {
                let is_inside = b.ule(offset, case.bytes as u32 - case.ty.bytes());
                b.begin_if(is_inside, Hint::Keep);
                let loaded = b.load(case.ty, case.access(space), array, offset);
                let dense = b.imul(id, case.ty.bytes());
                b.store(case.access(Space::Buffer), 1, dense, loaded);
                b.end_if();
            });
        });
        let source = counting(case.bytes);
        let (mut got, mut want) = (vec![0; case.dense_bytes()], vec![0; case.dense_bytes()]);
        kernel.dispatch(&mut bound(1, &case.push(), &source, &mut got))?;
        for [dense, place] in case.elements() {
            want[dense].copy_from_slice(&source[place]);
        }
        for tuple in want.chunks_mut(case.ty.bytes() as usize).filter(|tuple| tuple.contains(&0)) {
            tuple.fill(0);
        }
        prop_assert_eq!(got, want);
    }
}

#[test]
fn only_unknown_addresses_are_gathered() {
    let gathers = |index: fn(&mut Builder, Value) -> Value| {
        let kernel = kernel(64, |b| {
            let id = b.global_id(0);
            let index = index(b, id);
            let word = input(b, index);
            output(b, id, word);
        });
        kernel.listing().contains("gather")
    };
    assert!(!gathers(|_, id| id));
    assert!(!gathers(
        |b, id| build!(b, (iadd (imul (udiv id 4) 17) (urem id 4)))
    ));
    assert!(gathers(input));
}

/// Loads at displacements from one offset share the test for adjacent lanes, but not the bounds.
#[test]
fn neighbours_of_a_hidden_run_are_each_checked() {
    let kernel = kernel(INVOCATIONS, |b| {
        let id = b.local_id(0);
        let index = build!(b, (imul id {push_constant(b, 0)}));
        let [before, after] = [-3, 5].map(|distance: i32| {
            let index = b.iadd(index, distance);
            input(b, index)
        });
        let both = build!(b, (iadd (shl before 8) after));
        output(b, id, both);
    });
    let words = Vec::from_iter(1..=18);
    let word = |index: u32| words.get(index as usize).copied().unwrap_or(0);
    for step in [0, 1, 2] {
        let indices = (0..INVOCATIONS).map(|id| id * step);
        let wanted = indices.map(|index| (word(index.wrapping_sub(3)) << 8) + word(index + 5));
        assert_eq!(run(&kernel, 1, &[step], &words, 16), Vec::from_iter(wanted));
    }
}

#[test]
fn lanes_that_a_workgroup_lacks_do_not_force_a_gather() {
    let kernel = kernel(2, |b| {
        let id = b.local_id(0);
        let index = b.imul(id, 1000);
        let word = input(b, index);
        output(b, id, word);
    });
    assert!(!kernel.listing().contains("gather"));
    assert_eq!(
        run(&kernel, 1, &[], &Vec::from_iter(1..=1001), 2),
        [1, 1001]
    );
}
