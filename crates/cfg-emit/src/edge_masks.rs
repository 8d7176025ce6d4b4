//! The lane mask of each edge, for back ends that predicate.
//!
//! Such a back end computes in every lane and has no hardware mask. A uniform branch stays a
//! branch. A divergent `if` runs one arm and then the other, and each edge into a phi overwrites
//! only the lanes that take it. A loop that lanes leave one by one keeps those that remain in a
//! [`Predicated::Cell`].
//!
//! Code with effects never runs with an empty mask: an arm that no lane enters is skipped, and so
//! is the rest of an arm or loop once its last lane has left. A uniform store therefore needs no
//! test.

use ir_core::{Block, Function, Value};

use crate::{Edge, Event, If, Loop, walk};

/// A back end that runs divergent code under masks. A mask of `None` holds every lane.
pub trait Predicated {
    /// A set of lanes.
    type Mask: Copy;
    /// A variable that holds a mask.
    type Cell: Copy;
    /// A place that jumps lead forward to.
    type Label: Copy;
    /// A place that a jump leads back to.
    type Header: Copy;

    /// Whether lanes may disagree about a condition.
    fn is_divergent(&self, condition: Value) -> bool;
    /// Whether some break to this exit stands inside a divergent `if` of its loop.
    fn loses_lanes(&self, exit: Block) -> bool;
    /// Whether a block has no effects, and costs less than a test for lanes.
    fn is_cheap(&self, block: Block) -> bool;

    /// Emits a block, in which these lanes are active.
    fn block(&mut self, block: Block, active: Option<Self::Mask>);
    /// Announces a block before any edge to it.
    fn declare_phis(&mut self, block: Block);
    /// Gives phis their values. Lanes outside the mask keep what an earlier edge gave them.
    fn edge(&mut self, edge: Edge, lanes: Option<Self::Mask>);
    /// Starts a region: an arm that may be skipped, or a loop's body.
    fn enter(&mut self);
    /// Ends the innermost region.
    fn leave(&mut self);

    /// The lanes of a mask in which a condition has this value.
    fn filter(&mut self, lanes: Option<Self::Mask>, condition: Value, holds: bool) -> Self::Mask;
    /// The lanes in both masks.
    fn intersect(&mut self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// A new cell.
    fn cell(&mut self, lanes: Option<Self::Mask>) -> Self::Cell;
    /// The lanes now in a cell.
    fn read_cell(&mut self, cell: Self::Cell) -> Self::Mask;
    /// Takes lanes out of a cell.
    fn remove(&mut self, cell: Self::Cell, lanes: Self::Mask);

    /// A new label.
    fn label(&mut self) -> Self::Label;
    /// Puts a label here. There may be no jump to it.
    fn place(&mut self, label: Self::Label);
    /// Jumps. The next thing is a label.
    fn jump(&mut self, to: Self::Label);
    /// Jumps unless a uniform condition holds.
    fn jump_unless(&mut self, condition: Value, to: Self::Label);
    /// Jumps if a mask holds no lane.
    fn jump_if_empty(&mut self, lanes: Self::Mask, to: Self::Label);
    /// Starts a loop that repeats.
    fn header(&mut self, body: Loop) -> Self::Header;
    /// Jumps back. The next thing is a label.
    fn repeat(&mut self, header: Self::Header);
}

/// Emits a whole function, which starts with these lanes active.
///
/// No value may leave an arm but through a phi, which holds after [`ir_core::optimize`].
pub fn predicate<T: Predicated>(function: &Function, target: &mut T, active: Option<T::Mask>) {
    let mut masks = EdgeMasks {
        function,
        target,
        active,
        ifs: Vec::new(),
        loops: Vec::new(),
    };
    for event in walk(function) {
        match event {
            Event::Block(block) => masks.target.block(block, masks.active),
            Event::If(branch) => masks.begin_if(branch),
            Event::Else(_) => masks.begin_else(),
            Event::EndIf(_) => masks.end_if(),
            Event::Jump(edge) => masks.jump(edge),
            Event::Loop(body) => masks.begin_loop(body),
            Event::Break(edge) => masks.break_loop(edge),
            Event::Continue(edge) => masks.continue_loop(edge),
            Event::EndLoop(_) => masks.end_loop(),
            Event::Return => {}
        }
    }
}

struct OpenIf<T: Predicated> {
    branch: If,
    divergent: bool,
    at_head: Option<T::Mask>,
    /// The end of each arm.
    ends: [T::Label; 2],
    /// Whether the current arm is a region.
    in_region: bool,
    /// Whether an edge has already given the merge's phis values.
    phis_written: bool,
    /// An empty second arm, whose edge was taken before the first arm.
    else_done: bool,
    /// The state of the innermost loop at the head.
    outer_arm: Option<T::Label>,
    partial_breaks: usize,
}

struct OpenLoop<T: Predicated> {
    at_entry: Option<T::Mask>,
    exit: T::Label,
    header: Option<T::Header>,
    /// The lanes that have not left, unless all leave together.
    remaining: Option<T::Cell>,
    /// The end of the innermost divergent arm that is open in this loop.
    masked_arm: Option<T::Label>,
    /// The breaks so far that may leave lanes behind.
    partial_breaks: usize,
    /// How many `if`s are open around the loop.
    outer_ifs: usize,
}

struct EdgeMasks<'a, T: Predicated> {
    function: &'a Function,
    target: &'a mut T,
    active: Option<T::Mask>,
    ifs: Vec<OpenIf<T>>,
    loops: Vec<OpenLoop<T>>,
}

impl<T: Predicated> EdgeMasks<'_, T> {
    fn begin_if(&mut self, branch: If) {
        self.target.declare_phis(branch.merge);
        let divergent = self.target.is_divergent(branch.condition);
        let else_done = divergent
            && branch.arms_empty(self.function)[1]
            && !branch.arms_break(self.function)[1];
        if else_done {
            let (from, to) = (branch.otherwise, branch.merge);
            self.target.edge(Edge { from, to }, None);
        }
        let around = self.loops.last();
        let mut open = OpenIf {
            branch,
            divergent,
            at_head: self.active,
            ends: [self.target.label(), self.target.label()],
            in_region: false,
            phis_written: else_done,
            else_done,
            outer_arm: around.and_then(|around| around.masked_arm),
            partial_breaks: around.map_or(0, |around| around.partial_breaks),
        };
        if !divergent {
            self.target.jump_unless(branch.condition, open.ends[0]);
        }
        self.begin_arm(&mut open, 0);
        self.ifs.push(open);
    }

    fn begin_arm(&mut self, open: &mut OpenIf<T>, arm: usize) {
        let branch = open.branch;
        self.active = open.at_head;
        if !open.divergent {
            open.in_region = true;
            return self.target.enter();
        }
        let lanes = self.target.filter(open.at_head, branch.condition, arm == 0);
        self.active = Some(lanes);
        let blocks = &branch.arms()[arm];
        open.in_region = blocks.start.next() != blocks.end || !self.target.is_cheap(blocks.start);
        if open.in_region {
            self.target.jump_if_empty(lanes, open.ends[arm]);
            self.target.enter();
        }
        if let Some(around) = self.loops.last_mut() {
            around.masked_arm = Some(open.ends[arm]);
        }
    }

    fn end_arm(&mut self, arm: usize) -> OpenIf<T> {
        let mut open = self.ifs.pop().expect("events nest");
        if std::mem::take(&mut open.in_region) {
            self.target.leave();
        }
        self.target.place(open.ends[arm]);
        open
    }

    fn begin_else(&mut self) {
        let mut open = self.end_arm(0);
        if !open.else_done {
            self.begin_arm(&mut open, 1);
        }
        self.ifs.push(open);
    }

    fn jump(&mut self, edge: Edge) {
        let open = self.ifs.last_mut().expect("events nest");
        if !open.divergent {
            self.target.edge(edge, None);
            self.target.jump(open.ends[1]);
        } else if !(open.else_done && edge.from == open.branch.otherwise) {
            let keeps_others = std::mem::replace(&mut open.phis_written, true);
            self.target.edge(edge, self.active.filter(|_| keeps_others));
        }
    }

    fn end_if(&mut self) {
        let open = self.end_arm(1);
        self.active = open.at_head;
        let Some(around) = self.loops.last_mut() else {
            return;
        };
        around.masked_arm = open.outer_arm;
        if let Some(remaining) = around.remaining
            && around.partial_breaks != open.partial_breaks
        {
            let mut lanes = self.target.read_cell(remaining);
            if let (Some(_), Some(at_head)) = (open.outer_arm, open.at_head) {
                lanes = self.target.intersect(lanes, at_head);
            }
            self.active = Some(lanes);
            // After a uniform `if`, the arm that ran has made this test.
            if open.divergent {
                let rest = open.outer_arm.unwrap_or(around.exit);
                self.target.jump_if_empty(lanes, rest);
            }
        }
    }

    fn begin_loop(&mut self, body: Loop) {
        self.target.declare_phis(body.exit);
        self.target.declare_phis(body.entry.to);
        self.target.edge(body.entry, None);
        let loses_lanes = self.target.loses_lanes(body.exit);
        let remaining = loses_lanes.then(|| self.target.cell(self.active));
        self.target.enter();
        self.loops.push(OpenLoop {
            at_entry: self.active,
            exit: self.target.label(),
            header: body.repeats.then(|| self.target.header(body)),
            remaining,
            masked_arm: None,
            partial_breaks: 0,
            outer_ifs: self.ifs.len(),
        });
        if let Some(remaining) = remaining.filter(|_| body.repeats) {
            self.active = Some(self.target.read_cell(remaining));
        }
    }

    fn break_loop(&mut self, edge: Edge) {
        let open = self.loops.last_mut().expect("events nest");
        self.target.edge(edge, open.remaining.and(self.active));
        let (Some(arm_end), Some(remaining), Some(lanes)) =
            (open.masked_arm, open.remaining, self.active)
        else {
            return self.target.jump(open.exit);
        };
        self.target.remove(remaining, lanes);
        open.partial_breaks += 1;
        if !self.ifs[open.outer_ifs..]
            .last()
            .is_some_and(|inner| inner.divergent)
        {
            self.target.jump(arm_end);
        }
    }

    fn continue_loop(&mut self, edge: Edge) {
        // Lanes that have left never read the header's phis again.
        self.target.edge(edge, None);
        let header = self.loops.last().and_then(|open| open.header);
        self.target.repeat(header.expect("the loop repeats"));
    }

    fn end_loop(&mut self) {
        let open = self.loops.pop().expect("events nest");
        self.target.leave();
        self.target.place(open.exit);
        self.active = open.at_entry;
    }
}

#[cfg(test)]
mod tests {
    use ir_core::{Builder, Environment, Hint, Op};

    use super::*;

    /// Writes down what it is asked for. Conditions on the lane's id are divergent.
    struct Script<'a> {
        function: &'a Function,
        lines: Vec<String>,
        masks: u32,
        labels: u32,
        loses_lanes: bool,
    }

    impl Script<'_> {
        fn mask(&mut self, how: String) -> u32 {
            self.masks += 1;
            self.lines.push(format!("m{} = {how}", self.masks));
            self.masks
        }
    }

    fn name(mask: Option<u32>) -> String {
        mask.map_or("all".into(), |mask| format!("m{mask}"))
    }

    impl Predicated for Script<'_> {
        type Mask = u32;
        type Cell = ();
        type Label = u32;
        type Header = ();

        fn is_divergent(&self, condition: Value) -> bool {
            self.function[self.function.args(condition)[0]].op == Op::LaneId
        }
        fn loses_lanes(&self, _: Block) -> bool {
            self.loses_lanes
        }
        fn is_cheap(&self, block: Block) -> bool {
            self.function.body(block).is_empty()
        }
        fn block(&mut self, block: Block, active: Option<u32>) {
            let function = self.function;
            if function
                .body(block)
                .iter()
                .any(|&value| function[value].has_effect())
            {
                self.lines.push(format!("effect in {}", name(active)));
            }
        }
        fn declare_phis(&mut self, _: Block) {}
        fn edge(&mut self, _: Edge, _: Option<u32>) {}
        fn enter(&mut self) {}
        fn leave(&mut self) {}
        fn filter(&mut self, lanes: Option<u32>, _: Value, holds: bool) -> u32 {
            self.mask(format!("{} where {holds}", name(lanes)))
        }
        fn intersect(&mut self, a: u32, b: u32) -> u32 {
            self.mask(format!("m{a} & m{b}"))
        }
        fn cell(&mut self, _: Option<u32>) {}
        fn read_cell(&mut self, (): ()) -> u32 {
            self.mask("remaining".into())
        }
        fn remove(&mut self, (): (), lanes: u32) {
            self.lines.push(format!("remaining -= m{lanes}"));
        }
        fn label(&mut self) -> u32 {
            self.labels += 1;
            self.labels
        }
        fn place(&mut self, label: u32) {
            if self
                .lines
                .iter()
                .any(|line| line.ends_with(&format!("to L{label}")))
            {
                self.lines.push(format!("L{label}:"));
            }
        }
        fn jump(&mut self, to: u32) {
            self.lines.push(format!("to L{to}"));
        }
        fn jump_unless(&mut self, _: Value, to: u32) {
            self.lines.push(format!("if false to L{to}"));
        }
        fn jump_if_empty(&mut self, lanes: u32, to: u32) {
            self.lines.push(format!("if no m{lanes} to L{to}"));
        }
        fn header(&mut self, _: Loop) {}
        fn repeat(&mut self, (): ()) {
            self.lines.push("repeat".into());
        }
    }

    /// `loop { if outer { if inner { break } effect } effect } effect`
    fn script(divergent: bool) -> String {
        let mut b = Builder::new(Environment::new([8, 1, 1], 8));
        let id = if divergent {
            b.lane_id()
        } else {
            b.workgroup_id(0)
        };
        let [outer, inner] = [5, 2].map(|limit| b.ult(id, limit));
        b.begin_loop(Hint::None);
        b.begin_if(outer, Hint::None);
        b.break_if(inner);
        b.demote(inner);
        b.end_if();
        b.demote(outer);
        b.end_loop();
        b.demote(inner);
        let function = &b.finish();
        let mut script = Script {
            function,
            lines: Vec::new(),
            masks: 0,
            labels: 0,
            loses_lanes: divergent,
        };
        predicate(function, &mut script, None);
        script.lines.join("; ")
    }

    #[test]
    fn code_after_a_divergent_break_is_skipped_once_no_lane_is_left() {
        assert_eq!(
            script(true),
            "m1 = remaining; m2 = m1 where true; if no m2 to L2; \
             m3 = m2 where true; remaining -= m3; \
             m4 = remaining; m5 = m4 & m2; if no m5 to L2; effect in m5; L2:; \
             m6 = remaining; if no m6 to L1; effect in m6; repeat; L1:; effect in all"
        );
    }

    #[test]
    fn uniform_flow_needs_no_mask() {
        assert_eq!(
            script(false),
            "if false to L2; if false to L4; to L1; L4:; to L5; L5:; effect in all; to L3; \
             L2:; to L3; L3:; effect in all; repeat; L1:; effect in all"
        );
    }
}
