//! Finds what is undefined in a run: stray accesses, races, unwritten shared memory, and barriers
//! that only some invocations reach.

use std::fmt;

use fixed_function::{Fragment, Invocations, Vertex};
use ir_core::dispatch::Dispatch;
use ir_core::{
    AccessFlags, AtomicOp, Barrier, EntityVec, Imm, Op, Position, Scope, SourceLoc, Space, Value,
};
use rustc_hash::FxHashMap;

use super::coordinates;
use super::memory::Region;
use super::program::{Program, Step};
use super::races::{Actor, Clocks, Domain, Shadow, Touch, Visit};
use super::subgroup::{Lanes, Subgroup};

/// One invocation of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invocation {
    Compute {
        workgroup: [u32; 3],
        local: [u32; 3],
    },
    Vertex {
        index: u32,
        instance: u32,
    },
    Fragment {
        pixel: [u32; 2],
        sample: u32,
    },
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Compute { workgroup, local } => {
                let ([x, y, z], [i, j, k]) = (local, workgroup);
                write!(f, "invocation ({x}, {y}, {z}) of workgroup ({i}, {j}, {k})")
            }
            Self::Vertex { index, instance } => write!(f, "vertex {index} of instance {instance}"),
            Self::Fragment {
                pixel: [x, y],
                sample: 0,
            } => write!(f, "pixel ({x}, {y})"),
            Self::Fragment {
                pixel: [x, y],
                sample,
            } => write!(f, "sample {sample} of pixel ({x}, {y})"),
        }
    }
}

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    OutOfBounds,
    Race,
    Uninitialized,
    DivergentBarrier,
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out of bounds",
            Self::Race => "data race",
            Self::Uninitialized => "uninitialized read",
            Self::DivergentBarrier => "divergent barrier",
        }
    }
}

/// Something that one invocation did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub invocation: Invocation,
    /// Such as `writes byte 16 of "out"`.
    pub action: String,
    pub loc: SourceLoc,
}

/// The first time that one place in the shader had one kind of fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub fault: Fault,
    /// What happened. A race has the earlier access second.
    pub events: Vec<Event>,
    /// How often the place had the fault.
    pub count: u64,
}

/// What faults are counted together by.
#[derive(PartialEq, Eq, Hash)]
enum Site {
    Line {
        file: u32,
        line: u32,
    },
    /// Without line information: the base of an access, or a barrier.
    Value(Value),
}

pub(super) struct Checker<'a> {
    program: &'a Program<'a>,
    groups: [u32; 3],
    draw: Option<Invocations>,
    /// How often each value is used. A load that nothing uses does no harm.
    uses: EntityVec<Value, u32>,
    /// The number of the running workgroup.
    group: u64,
    clocks: Clocks,
    shadows: FxHashMap<Region, Shadow>,
    /// The index in `findings` of each fault and place.
    seen: FxHashMap<(Fault, Site), usize>,
    pub(super) findings: Vec<Finding>,
}

/// An access by one lane, as it resolved.
pub(super) struct Reach {
    pub(super) lane: usize,
    /// Where it landed, if in bounds.
    pub(super) place: Option<(Region, usize)>,
    pub(super) size: usize,
    /// What it writes, if it is a plain store.
    pub(super) bits: u64,
}

impl<'a> Checker<'a> {
    pub(super) fn new(
        program: &'a Program<'a>,
        dispatch: &Dispatch,
        draw: Option<Invocations>,
    ) -> Self {
        Self {
            program,
            groups: dispatch.groups,
            draw,
            uses: program.function().use_counts(),
            group: 0,
            clocks: Clocks::new(program.env()),
            shadows: FxHashMap::default(),
            seen: FxHashMap::default(),
            findings: Vec::new(),
        }
    }

    pub(super) fn begin_workgroup(&mut self, group: u64) {
        self.group = group;
        self.clocks.begin_workgroup();
        self.shadows.remove(&Region::Shared);
    }

    fn actor(&self, subgroup: &Subgroup, lane: usize) -> Actor {
        Actor {
            group: self.group,
            local: subgroup.local_index(lane),
        }
    }

    fn name(&self, Actor { group, local }: Actor) -> Invocation {
        let env = self.program.env();
        let number = group * u64::from(env.subgroup_size) + u64::from(local);
        match &self.draw {
            None => Invocation::Compute {
                workgroup: coordinates(group, self.groups),
                local: coordinates(local.into(), env.workgroup_size),
            },
            Some(Invocations::Vertices(fetch)) => {
                let Vertex {
                    index, instance, ..
                } = fetch.vertex(number);
                Invocation::Vertex { index, instance }
            }
            Some(Invocations::Fragments(raster)) => {
                let Fragment { pixel, sample, .. } = raster.fragment(number);
                Invocation::Fragment { pixel, sample }
            }
        }
    }

    fn report(
        &mut self,
        fault: Fault,
        value: Value,
        events: impl FnOnce() -> Vec<(Actor, Value, String)>,
    ) {
        let function = self.program.function();
        let position = self.program.shader.debug.locate(function[value].loc);
        let place = match position {
            Some((_, Position { file, line, .. })) => Site::Line { file, line },
            None => Site::Value(function.args(value).first().copied().unwrap_or(value)),
        };
        let index = *self
            .seen
            .entry((fault, place))
            .or_insert(self.findings.len());
        if let Some(finding) = self.findings.get_mut(index) {
            finding.count += 1;
            return;
        }
        let event = |(actor, value, action): (Actor, Value, String)| Event {
            invocation: self.name(actor),
            action,
            loc: function[value].loc,
        };
        let events = events().into_iter().map(event).collect();
        self.findings.push(Finding {
            fault,
            events,
            count: 1,
        });
    }

    /// Checks an access. `describe` says what it reached, as in `byte 4 of "out"`.
    pub(super) fn access(
        &mut self,
        step: &Step,
        subgroup: &Subgroup,
        reach: Reach,
        describe: impl Fn() -> String,
    ) {
        let (actor, value) = (self.actor(subgroup, reach.lane), step.value);
        let function = self.program.function();
        let own = || {
            (
                actor,
                value,
                format!("{} {}", verb(step.inst.op), describe()),
            )
        };
        let (region, at) = match reach.place {
            _ if subgroup.helpers.has(reach.lane) => return,
            _ if !step.inst.has_effect() && self.uses[value] == 0 => return,
            None => return self.report(Fault::OutOfBounds, value, || vec![own()]),
            Some((region @ (Region::Shared | Region::Buffer(_)), at)) => (region, at),
            Some(_) => return,
        };
        let visit = Visit {
            actor,
            time: self.clocks.now(),
            value,
            touch: touch(step),
        };
        let domain = match region {
            Region::Shared => Domain::Shared,
            _ => Domain::Global,
        };
        let new = || Shadow::new(domain, self.program.narrowest_access);
        let shadow = self.shadows.entry(region).or_insert_with(new);
        let seen = shadow.visit(at..at + reach.size, visit, reach.bits, &self.clocks);
        if visit.touch.is_atomic() {
            self.clocks.atomic(visit);
        }
        if seen.unwritten && domain == Domain::Shared {
            self.report(Fault::Uninitialized, value, || vec![own()]);
        }
        if let Some(earlier) = seen.race {
            let action = format!(
                "also {} it, and nothing orders the two",
                verb(function[earlier.value].op)
            );
            self.report(Fault::Race, value, || {
                vec![own(), (earlier.actor, earlier.value, action)]
            });
        }
    }

    /// Notes that the active lanes of a subgroup reach a barrier.
    pub(super) fn fence(&mut self, barrier: Barrier, subgroup: &Subgroup) {
        let locals = subgroup.flow.active.map(|lane| subgroup.local_index(lane));
        self.clocks.fence(barrier, locals);
    }

    /// Checks that the whole workgroup waits at one barrier, and lets it order their accesses.
    pub(super) fn meet(&mut self, subgroups: &[Subgroup]) {
        let Some((waiter, step)) = subgroups.iter().find_map(|s| Some((s, s.waiting_at()?))) else {
            return;
        };
        let absent = subgroups.iter().find_map(|subgroup| {
            let together = subgroup
                .waiting_at()
                .is_some_and(|own| own.value == step.value);
            let arrived = if together {
                subgroup.flow.active
            } else {
                Lanes::NONE
            };
            Some(self.actor(subgroup, subgroup.present().without(arrived).next()?))
        });
        if let Some(absent) = absent {
            let present = self.actor(waiter, waiter.flow.active.0.trailing_zeros() as usize);
            let action = format!("waits at a barrier without {}", self.name(absent));
            self.report(Fault::DivergentBarrier, step.value, || {
                vec![(present, step.value, action)]
            });
        }
        self.clocks.meet();
    }
}

fn verb(op: Op) -> &'static str {
    match op {
        Op::Load | Op::ImageLoad => "reads",
        Op::Store | Op::ImageStore => "writes",
        _ => "atomically changes",
    }
}

fn touch(step: &Step) -> Touch {
    // The front end makes atomic loads and stores volatile.
    let atomic = step.inst.access_flags().contains(AccessFlags::VOLATILE);
    let change = match step.inst.imm {
        Imm::Atomic(op, _) => Some(op),
        Imm::Image(image) => image.atomic,
        _ => None,
    };
    match step.inst.op {
        Op::Load | Op::ImageLoad if atomic => Touch::AtomicRead,
        Op::Load | Op::ImageLoad => Touch::Read,
        Op::Store | Op::ImageStore if atomic => Touch::AtomicWrite,
        Op::Store | Op::ImageStore => Touch::Write,
        _ if change == Some(AtomicOp::CompareExchange) => Touch::CompareExchange,
        _ => Touch::AtomicChange,
    }
}

/// What to call the memory that an access's base names.
pub(super) fn memory_name(program: &Program, space: Space, base: u64) -> String {
    let named = |name: &str, otherwise: String| match name {
        "" => otherwise,
        _ => format!("{name:?}"),
    };
    match space {
        Space::Buffer => match program.shader.interface.binding_at(base as u32) {
            Some(binding) => {
                let place = format!("set {}, binding {}", binding.set, binding.binding);
                let name = named(&binding.name, place);
                match binding.count {
                    1 => name,
                    _ => format!("element {} of {name}", base as u32 - binding.first_slot),
                }
            }
            None => "no descriptor".to_owned(),
        },
        Space::Device => format!("the memory at address {base:#x}"),
        Space::Push => "the push constants".to_owned(),
        _ => {
            let array = &program.env().arrays[ir_core::ArrayId::new(base as usize)];
            format!("{space} variable {}", named(&array.name, base.to_string()))
        }
    }
}

impl Subgroup<'_> {
    /// The workgroup barrier that it has stopped at, if it has not ended.
    fn waiting_at(&self) -> Option<&Step> {
        let step = self.last_step().filter(|_| !self.flow.active.is_empty())?;
        matches!(step.inst.imm, Imm::Barrier(barrier) if barrier.execution >= Scope::Workgroup)
            .then_some(step)
    }
}
