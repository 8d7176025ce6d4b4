//! The allocator from top to bottom.

use std::ops::Range;

use machine_ir::{Function, InstId, Kind, Liveness, Opcode};

use crate::hints::Hints;
use crate::scan::{Scan, Scanned};
use crate::sequence::Sequencer;
use crate::transfer::Point;
use crate::{Allocation, Location, Placement, Step, Target, Usage};

/// Why a function could not be allocated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("instruction {inst} needs more registers than file {file} has")]
    TooFewRegisters { file: u8, inst: usize },
}

/// The copies of all files: runs of `steps`, each with its place in the function.
#[derive(Default)]
struct Edits {
    steps: Vec<Step>,
    runs: Vec<(Point, Range<usize>)>,
}

/// Gives every value of `function` its registers.
pub fn allocate<Op: Opcode>(
    function: &Function<Op>,
    target: &impl Target,
) -> Result<Allocation, Error> {
    allocate_with(function, &Liveness::new(function), target)
}

/// As [`allocate`], for a caller that already has the function's liveness.
pub fn allocate_with<Op: Opcode>(
    function: &Function<Op>,
    liveness: &Liveness,
    target: &impl Target,
) -> Result<Allocation, Error> {
    let hints = Hints::new(function, liveness);
    let mut allocation = Allocation {
        locations: vec![Location::None; function.pool().len()],
        ..Allocation::default()
    };
    let mut edits = Edits::default();
    for file in function.files() {
        let pressure = liveness.max_pressure(file);
        let budget = target.budget(file, pressure, &allocation.usage);
        let locations = &mut allocation.locations;
        let Scanned {
            copies,
            slots,
            touched,
        } = Scan::new(function, liveness, &hints, target, locations, file, budget).run()?;

        let model = target.file(file);
        let mut usage = Usage {
            pressure,
            touched,
            slots: slots.size,
            ..Usage::default()
        };
        let mut place_recipe = |inst, result| place_again(function, locations, inst, result);
        let mut sequencer = Sequencer::new(model, &slots, &mut usage, &mut place_recipe);
        sequencer.steps = edits.steps;
        for copy in copies.parallel {
            let first = sequencer.steps.len();
            sequencer.run(&copies.transfers[copy.transfers], copy.spare);
            edits.runs.push((copy.point, first..sequencer.steps.len()));
        }
        edits.steps = sequencer.steps;
        usage.registers = (usage.touched & model.allocatable).end();
        allocation.usage.push(usage);
    }
    interleave(function, edits, &mut allocation);
    Ok(allocation)
}

/// Adds locations for another run of a rematerializable instruction.
fn place_again<Op>(
    function: &Function<Op>,
    locations: &mut Vec<Location>,
    inst: InstId,
    result: Location,
) -> Placement {
    let first_location = locations.len() as u32;
    locations.push(result);
    locations.extend(
        function
            .operands(function.inst(inst))
            .iter()
            .map(|operand| match operand.kind() {
                Kind::Physical(reg) => Location::Reg(reg),
                _ => Location::None,
            }),
    );
    Placement {
        inst,
        first_location,
    }
}

fn interleave<Op>(function: &Function<Op>, mut edits: Edits, allocation: &mut Allocation) {
    edits.runs.sort_by_key(|&(point, _)| point);
    let mut runs = edits.runs.into_iter().peekable();
    let steps = &mut allocation.steps;
    steps.reserve(function.insts().len() + edits.steps.len());
    let placed = |index: usize| {
        let first_location = function.insts()[index].pool_range().start as u32;
        Step::Inst(Placement {
            inst: InstId::new(index),
            first_location,
        })
    };
    for block in function.blocks() {
        allocation.block_starts.push(steps.len() as u32);
        let mut insts = function.inst_range(block);
        while let Some((point, run)) = runs.next_if(|(point, _)| point.block == block) {
            steps.extend((insts.start..point.before as usize).map(placed));
            steps.extend_from_slice(&edits.steps[run]);
            insts.start = point.before as usize;
        }
        steps.extend(insts.map(placed));
    }
    allocation.block_starts.push(steps.len() as u32);
}
