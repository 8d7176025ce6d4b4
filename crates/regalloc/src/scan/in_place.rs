//! The common case: the operands are where they must be, and the results fit beside them.

use machine_ir::{Constraint, Inst, Kind, Opcode};

use super::Scan;
use crate::group::Group;
use crate::{Location, RegSet, Target};

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Fills in the instruction's locations, or gives up if that would take a copy.
    #[inline]
    pub(super) fn assign_in_place(&mut self, inst: &Inst<Op>, mut avoid: RegSet) -> Option<()> {
        let pool = self.function.pool();
        let (mut dying, mut exclusive) = (RegSet::EMPTY, RegSet::EMPTY);
        for group in Group::all(pool, inst.operand_range()) {
            let head = &pool[group.first];
            if head.class().file() != self.file {
                continue;
            }
            let base = match head.kind() {
                Kind::Value(value) => self.regs.home(value)?,
                Kind::Physical(reg) => {
                    self.locations[group.first] = Location::Reg(reg);
                    continue;
                }
                _ if head.is_allocated() => return None,
                _ => continue,
            };
            let is_allowed = match head.constraint() {
                Constraint::Fixed(reg) => base == reg,
                Constraint::Prefer(reg) if base == reg => true,
                _ => self.ordinary.contains(base) && base.is_aligned(group.align),
            };
            is_allowed.then_some(())?;
            for (entry, offset) in group.members(pool) {
                let value = pool[entry].value()?;
                let reg = self.regs.home(value)?;
                (reg.index() == base.index() + offset as usize).then_some(())?;
                self.locations[entry] = Location::Reg(reg);
                if self.liveness.dies(entry) {
                    dying |= RegSet::range(reg, value.size());
                    if self.is_awaited(value, reg) {
                        avoid |= RegSet::range(reg, value.size());
                    }
                }
                if head.is_exclusive() {
                    exclusive |= RegSet::range(reg, value.size());
                }
            }
        }

        let mut free = !self.regs.occupied();
        let mut reusable = dying - exclusive;
        for group in Group::all(pool, inst.result_range()) {
            let head = &pool[group.first];
            if head.class().file() != self.file {
                continue;
            }
            let available = if head.is_exclusive() {
                free
            } else {
                free | reusable
            };
            let base = match (head.kind(), head.constraint()) {
                (Kind::Physical(reg), _) | (_, Constraint::Fixed(reg)) => reg,
                (_, Constraint::Tied(operand)) => {
                    let tied = self.locations[inst.operand_range().start + usize::from(operand)];
                    let fits = |reg: &_| {
                        (self.usable | self.model.on_request)
                            .covers(RegSet::range(*reg, group.size))
                    };
                    tied.reg()
                        .filter(|reg| reg.is_aligned(group.align))
                        .filter(fits)?
                }
                _ => self.choose_for_results(inst, group, available, avoid)?,
            };
            let taken = RegSet::range(base, group.size);
            available.covers(taken).then_some(())?;
            free -= taken;
            reusable -= taken;
            self.locate(group, base);
        }
        Some(())
    }

    #[inline]
    pub(super) fn locate(&mut self, group: Group, base: machine_ir::Reg) {
        for (entry, offset) in group.members(self.function.pool()) {
            self.locations[entry] = Location::Reg(base.plus(offset));
        }
    }
}
