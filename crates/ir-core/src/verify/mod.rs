//! Checks every rule of the IR. It trusts nothing but that ids are in range.

mod structure;
mod types;

use crate::{
    Block, Dominators, EntityVec, Environment, Function, Loops, Op, Terminator, Type, Value,
};

/// A rule that a function breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {rule}")]
pub struct VerifyError {
    /// The block or instruction, as text.
    pub place: String,
    /// What is wrong there.
    pub rule: &'static str,
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(rule) }
}

fn at(place: impl ToString, verdict: Verdict) -> Result<(), VerifyError> {
    verdict.map_err(|rule| VerifyError {
        place: place.to_string(),
        rule,
    })
}

/// Checks a function's structure, types and dominance.
pub fn verify(function: &Function) -> Result<(), VerifyError> {
    at("the function", check_environment(&function.env))?;
    structure::check(function)?;
    let mut uses = Uses {
        function,
        dominators: Dominators::of(function),
        loops: Loops::of(function),
        blocks: function.value_blocks(),
        seen: EntityVec::filled(false, function.value_count()),
    };
    for block in function.blocks() {
        for (index, &value) in function.contents(block).iter().enumerate() {
            let is_phi = index < function.phis(block).len();
            at(
                function.display(value),
                uses.check_inst(block, value, is_phi),
            )?;
            at(function.display(value), types::check(function, value))?;
        }
        if let Terminator::If { condition, .. } = function.terminator(block) {
            at(
                block,
                require(
                    function.ty(condition) == Type::BOOL,
                    "the condition is not a bool",
                ),
            )?;
            at(block, uses.check_use(condition, block))?;
        }
    }
    Ok(())
}

fn check_environment(env: &Environment) -> Verdict {
    let lanes = env.subgroup_size;
    require(
        lanes.is_power_of_two() && lanes <= 64,
        "the subgroup size is not a power of two up to 64",
    )?;
    require(
        (1..=1 << 16).contains(&env.invocations()),
        "the workgroup is empty or too large",
    )?;
    let total: u64 = env
        .arrays
        .values()
        .map(|array| u64::from(array.bytes) + 16)
        .sum();
    require(total < 1 << 31, "the arrays are too large")?;
    env.arrays.values().try_for_each(|array| {
        require(
            array.space.has_arrays() && array.start < 1 << 31,
            "an array is in the wrong place",
        )?;
        require(
            array.data.len() <= array.bytes as usize,
            "an array's data is longer than the array",
        )
    })
}

struct Uses<'a> {
    function: &'a Function,
    dominators: Dominators,
    loops: Loops,
    blocks: EntityVec<Value, Block>,
    seen: EntityVec<Value, bool>,
}

impl Uses<'_> {
    fn check_inst(&mut self, block: Block, value: Value, is_phi: bool) -> Verdict {
        let (inst, args) = (&self.function[value], self.function.args(value));
        require(!inst.is_leaf(), "a constant stands in a block")?;
        require(
            is_phi == (inst.op == Op::Phi),
            "phis are not first in their block",
        )?;
        if is_phi {
            let predecessors = self.function.predecessors(block);
            require(
                args.len() == predecessors.len(),
                "the phi needs one operand for each predecessor",
            )?;
            std::iter::zip(args, predecessors)
                .try_for_each(|(&arg, &from)| self.check_reach(arg, from))?;
        } else {
            args.iter()
                .try_for_each(|&arg| self.check_use(arg, block))?;
        }
        require(
            !std::mem::replace(&mut self.seen[value], true),
            "the instruction stands twice",
        )
    }

    fn check_use(&self, value: Value, block: Block) -> Verdict {
        require(
            self.function[value].is_leaf() || self.seen[value],
            "an operand is used before it is defined",
        )?;
        self.check_reach(value, block)
    }

    /// Whether a value may be used at the end of a block.
    fn check_reach(&self, value: Value, block: Block) -> Verdict {
        if self.function[value].is_leaf() {
            return Ok(());
        }
        let home = self.blocks[value];
        require(
            home != Block::NONE && self.dominators.dominates(home, block),
            "an operand does not dominate its use",
        )?;
        require(
            self.loops.stays_within(block, home),
            "an operand leaves its loop without a phi",
        )
    }
}
