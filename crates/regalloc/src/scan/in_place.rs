//! The common case: the operands are where they must be, and the results fit beside them.

use machine_ir::{Constraint, Inst, Kind, Opcode, Operand, Reg};

use super::Scan;
use crate::group::Group;
use crate::{Location, RegSet, Target};

impl<Op: Opcode, T: Target> Scan<'_, Op, T> {
    /// Fills in the instruction's locations, or gives up if that would take a copy.
    #[inline]
    pub(super) fn assign_in_place(&mut self, inst: &Inst<Op>) -> Option<()> {
        let mut avoid = RegSet::EMPTY;
        let pool = self.function.pool();
        let mut available = !self.regs.occupied();
        let mut exclusive = RegSet::EMPTY;
        // The register after the previous operand, and whether its group is exclusive.
        let (mut next, mut is_exclusive) = (0, false);
        for (entry, operand) in inst.operand_range().zip(self.function.operands(inst)) {
            if operand.class().file() != self.file {
                continue;
            }
            let Some(value) = operand.value() else {
                match operand.kind() {
                    Kind::Physical(reg) => self.locations[entry] = Location::Reg(reg),
                    _ if operand.is_allocated() => return None,
                    _ => {}
                }
                continue;
            };
            let reg = self.regs.home(value)?;
            if operand.follows() {
                (reg.index() == next).then_some(())?;
            } else {
                self.can_read(operand, reg).then_some(())?;
                is_exclusive = operand.is_exclusive();
            }
            next = reg.index() + value.size() as usize;
            self.locations[entry] = Location::Reg(reg);
            if self.liveness.dies(entry) {
                available.insert(reg, value.size());
                if is_exclusive {
                    exclusive.insert(reg, value.size());
                }
                if self.is_awaited(value, reg) {
                    avoid.insert(reg, value.size());
                }
            }
        }

        available -= exclusive;
        for group in Group::all(pool, inst.result_range()) {
            let head = &pool[group.first];
            if head.class().file() != self.file {
                continue;
            }
            let among = match head.is_exclusive() {
                true => available - self.regs.occupied(),
                false => available,
            };
            let vacant = |reg: Reg| among.contains_all(reg, group.size).then_some(reg);
            let base = match (head.kind(), head.constraint()) {
                (Kind::Physical(reg), _) | (_, Constraint::Fixed(reg)) => vacant(reg)?,
                (_, Constraint::Tied(operand)) => {
                    let tied =
                        self.locations[inst.operand_range().start + usize::from(operand)].reg()?;
                    let is_usable =
                        (self.usable | self.model.on_request).contains_all(tied, group.size);
                    vacant(tied).filter(|_| is_usable && tied.is_aligned(group.align))?
                }
                _ => self.choose_for_results(inst, group, among, avoid)?,
            };
            available.remove(base, group.size);
            self.locate(group, base);
        }
        Some(())
    }

    /// Whether `operand`, or the group that it starts, may be read from `reg`.
    #[inline]
    fn can_read(&self, operand: &Operand, reg: Reg) -> bool {
        match operand.constraint() {
            Constraint::Fixed(fixed) => reg == fixed,
            Constraint::Prefer(preferred) if reg == preferred => true,
            _ => self.ordinary.contains(reg) && reg.is_aligned(operand.align()),
        }
    }

    #[inline]
    pub(super) fn locate(&mut self, group: Group, base: Reg) {
        self.locations[group.first] = Location::Reg(base);
        if !group.is_lone() {
            for (entry, offset) in group.members(self.function.pool()) {
                self.locations[entry] = Location::Reg(base.plus(offset));
            }
        }
    }
}
