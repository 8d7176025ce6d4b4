//! Where each value would like to be, worked out in one backward sweep.
//!
//! A *web* is a tree of values that flow into one phi or tied result and so want one register.
//! Each value joins at most one, and only where it dies; merging everything that a phi connects
//! would put all the phis that start from one zero into a single web. A loop header's phi always
//! leads a web of its own, since the header's phis are all live together.

use machine_ir::{
    BlockId, Class, Constraint, Effects, Function, InstId, Liveness, Opcode, Operand, Reg, Value,
};

use crate::group::Group;
use crate::position::Position;

/// A place in a group of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Membership {
    /// An index into [`Hints::groups`].
    pub(crate) group: u32,
    pub(crate) offset: u8,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hint {
    /// The index of the value that leads this one's web.
    pub(crate) web: u32,
    /// The first group that needs the value or, failing that, what it flows into.
    pub(crate) membership: Option<Membership>,
    /// A register that an operand asks for.
    pub(crate) requested: Option<Reg>,
    pub(crate) defined: Position,
    /// The last position that reads it, leaving loops aside.
    pub(crate) last_use: Position,
    /// Where the next value of its web is defined.
    pub(crate) successor: Position,
    /// The instruction that can make the value again.
    pub(crate) recipe: Option<InstId>,
    has_joined: bool,
}

pub(crate) struct Hints {
    values: Vec<Hint>,
    /// The operand groups of more than one member.
    pub(crate) groups: Vec<Group>,
    pub(crate) group_positions: Vec<Position>,
    /// For each instruction, the shape of the next group of results in its block.
    pub(crate) next_wide: Vec<Option<Class>>,
    /// For each web, the definition that the sweep saw last.
    earliest: Vec<Position>,
}

impl std::ops::Index<Value> for Hints {
    type Output = Hint;

    #[inline]
    fn index(&self, value: Value) -> &Hint {
        &self.values[value.index()]
    }
}

impl Hints {
    pub(crate) fn new<Op: Opcode>(function: &Function<Op>, liveness: &Liveness) -> Self {
        let alone = |index| Hint {
            web: index as u32,
            membership: None,
            requested: None,
            defined: Position::default(),
            last_use: Position::default(),
            successor: Position::NEVER,
            recipe: None,
            has_joined: false,
        };
        let mut hints = Self {
            values: (0..function.value_count()).map(alone).collect(),
            groups: Vec::new(),
            next_wide: vec![None; function.insts().len()],
            group_positions: Vec::new(),
            earliest: vec![Position::NEVER; function.value_count()],
        };
        for block in function.blocks() {
            for phi in function.phis(block) {
                let loops = liveness.sets().loops(function.flow(phi.result.file()));
                hints.values[phi.result.index()].has_joined = loops.headed_by(block).is_some();
            }
        }
        for block in function.blocks().rev() {
            hints.visit_phi_inputs(function, liveness, block);
            let mut wide = None;
            for inst in function.inst_range(block).rev() {
                hints.next_wide[inst] = wide;
                wide = hints
                    .visit_inst(function, liveness, inst, Position::of(block, inst))
                    .or(wide);
            }
            for phi in function.phis(block) {
                hints.define(phi.result, Position::start(function, block));
            }
        }
        hints
    }

    fn visit_phi_inputs<Op>(
        &mut self,
        function: &Function<Op>,
        liveness: &Liveness,
        pred: BlockId,
    ) {
        let end = Position::end(function, pred);
        for file in function.files() {
            for (block, phi, entry) in function.phi_inputs_from(pred, file) {
                if let Some(input) = function.pool()[entry].value() {
                    self.read(input, end);
                    if !liveness.sets().is_live_in(block, input) {
                        self.join(input, phi.result);
                    }
                }
            }
        }
    }

    /// Returns the shape of the instruction's group of results, if it has one.
    fn visit_inst<Op: Opcode>(
        &mut self,
        function: &Function<Op>,
        liveness: &Liveness,
        index: usize,
        position: Position,
    ) -> Option<Class> {
        let mut wide = None;
        let (inst, pool) = (&function.insts()[index], function.pool());
        let operands = inst.operand_range();
        for group in Group::all(pool, inst.result_range()) {
            if !group.is_lone() {
                wide = Some(Class::new(
                    pool[group.first].class().file(),
                    group.size.min(16),
                    group.align.min(8),
                ));
            }
            for value in pool[group.first..group.end]
                .iter()
                .filter_map(Operand::value)
            {
                self.define(value, position);
            }
            if let Constraint::Tied(tie) | Constraint::PreferTied(tie) =
                pool[group.first].constraint()
            {
                let tied = Group::at(pool, operands.start + usize::from(tie), operands.end);
                for (result, entry) in pool[group.first..group.end]
                    .iter()
                    .zip(tied.first..tied.end)
                {
                    if let (Some(result), Some(value)) = (result.value(), pool[entry].value())
                        && liveness.dies(entry)
                        && value.class() == result.class()
                    {
                        self.join(value, result);
                    }
                }
            }
        }

        for (entry, operand) in operands.clone().zip(function.operands(inst)) {
            if let Some(value) = operand.value() {
                self.read(value, position);
                if let Constraint::Fixed(reg) | Constraint::Prefer(reg) = operand.constraint() {
                    self.values[value.index()].requested = Some(reg);
                }
            }
            if operand.follows() && !pool[entry - 1].follows() {
                self.add_group(pool, Group::at(pool, entry - 1, operands.end), position);
            }
        }

        if let [result] = function.results(inst)
            && !function.operands(inst).iter().any(Operand::is_allocated)
            && let Some(value) = result.value()
            && !matches!(result.constraint(), Constraint::Fixed(_))
            && inst.op.effects().contains(Effects::REMATERIALIZABLE)
        {
            self.values[value.index()].recipe = Some(InstId::new(index));
        }
        wide
    }

    fn add_group(&mut self, pool: &[Operand], group: Group, position: Position) {
        for (entry, offset) in group.members(pool) {
            let Some(value) = pool[entry].value() else {
                continue;
            };
            let hint = &mut self.values[value.index()];
            match pool[group.first].constraint() {
                Constraint::Fixed(reg) | Constraint::Prefer(reg) => {
                    hint.requested = Some(reg.plus(offset))
                }
                _ => {
                    let (group, offset) = (self.groups.len() as u32, offset as u8);
                    hint.membership = Some(Membership { group, offset });
                }
            }
        }
        self.groups.push(group);
        self.group_positions.push(position);
    }

    #[inline]
    fn read(&mut self, value: Value, position: Position) {
        let hint = &mut self.values[value.index()];
        hint.last_use = hint.last_use.max(position);
    }

    fn join(&mut self, value: Value, into: Value) {
        let Hint {
            web,
            membership,
            requested,
            ..
        } = self[into];
        let hint = &mut self.values[value.index()];
        hint.membership = hint.membership.or(membership);
        hint.requested = hint.requested.or(requested);
        if !std::mem::replace(&mut hint.has_joined, true) {
            hint.web = web;
        }
    }

    #[inline]
    fn define(&mut self, value: Value, position: Position) {
        let hint = &mut self.values[value.index()];
        hint.defined = position;
        hint.successor = std::mem::replace(&mut self.earliest[hint.web as usize], position);
        // What a back edge's value is needed for after the loop is news to the header's phi.
        let Hint {
            web, membership, ..
        } = *hint;
        let leader = &mut self.values[web as usize];
        leader.membership = leader.membership.or(membership);
    }
}
