//! Reveals register pressure to tools that explain the code.

use ir_core::Pipeline;
use ir_core::inspection::{Inspection, LiveValue, Peak, Selected};

use crate::{Function, InstId, Liveness, Operand, Value};

impl<Op> Function<Op> {
    /// If the compilation is inspected, records what is live and tags each instruction. Call it
    /// just before register allocation.
    pub fn inspect(&mut self, liveness: &Liveness, pipeline: &mut Pipeline) {
        let Some(inspection) = pipeline.inspection() else {
            return;
        };
        let selected = self.insts.iter().enumerate().map(|(index, inst)| {
            let live = |file| liveness.pressure(InstId::new(index), file);
            Selected {
                loc: inspection.untagged(inst.loc),
                live: self.files().map(live).collect(),
            }
        });
        inspection.selected = selected.collect();
        let origins = self.origins();
        let peak = |file| {
            let at = liveness.peak(file)?;
            let describe = |value: Value| LiveValue {
                units: value.size(),
                ..origins[value.index()]
            };
            let values = liveness.values_at(self, at, file).into_iter();
            Some(Peak {
                at: at.index(),
                values: values.map(describe).collect(),
            })
        };
        let peaks = self.files().map(peak).map(Option::unwrap_or_default);
        inspection.peaks = peaks.collect();
        for (index, inst) in self.insts.iter_mut().enumerate() {
            inst.loc = Inspection::tag(index);
        }
    }

    /// Where each value comes from. A phi takes its latest input's origin: in a loop, the update.
    fn origins(&self) -> Vec<LiveValue> {
        let unknown = LiveValue {
            units: 0,
            made_by: None,
            merged: false,
        };
        let mut origins = vec![unknown; self.value_count];
        for (index, inst) in self.insts.iter().enumerate() {
            for value in self.defined_by(inst) {
                origins[value.index()].made_by = Some(index);
            }
        }
        // Forward for merges, then backward for what reaches a header around its loop.
        for phi in self.phis.iter().chain(self.phis.iter().rev()) {
            let inputs = self.inputs(phi).iter().filter_map(Operand::value);
            let made_by = inputs
                .filter_map(|input| origins[input.index()].made_by)
                .max();
            origins[phi.result.index()] = LiveValue {
                made_by,
                merged: true,
                ..unknown
            };
        }
        origins
    }
}
