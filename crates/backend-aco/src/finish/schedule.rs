//! Reorders nearby instructions to fill the ALUs' latency and to form VOPD pairs, on RDNA.
//!
//! The scheduler takes instructions in order while they are ready, and otherwise looks a short way
//! ahead. Memory instructions stay where they are, so clauses and early loads survive. Dependencies
//! are masks over the preceding few instructions, which makes each step a few bit operations.

use super::pairing::pair;
use super::timing::{Unit, forwarded_mask, timing};
use crate::isa::{Format, Inst, Isa, Op, Operand, Span, Wave};

/// How far past the oldest unscheduled instruction the scheduler looks.
const WINDOW: usize = 24;
/// A pair saves a cycle and an instruction, which is worth waiting this many cycles for.
const PAIRING_PATIENCE: u32 = 2;

pub(super) fn schedule(isa: Isa, code: &[Inst], out: &mut Vec<Inst>) {
    let mut scheduler = Scheduler {
        isa,
        code,
        nodes: dependencies(isa, code),
        out,
        cycle: 0,
    };
    if isa.has(Op::v_dual) && isa.wave == Wave::W32 {
        find_pairable(isa, code, &mut scheduler.nodes);
    }
    let mut start = 0;
    while start < code.len() {
        let end = start
            + code[start..]
                .iter()
                .position(is_fixed)
                .unwrap_or(code.len() - start);
        scheduler.run(start, end);
        scheduler.out.extend(code.get(end));
        start = end + 1;
    }
}

/// Whether nothing may move past an instruction.
#[inline]
fn is_fixed(inst: &Inst) -> bool {
    matches!(inst.op.format(), Format::Sopp | Format::Pseudo)
        || matches!(
            inst.op,
            Op::s_setreg_b32
                | Op::s_setreg_imm32_b32
                | Op::s_getreg_b32
                | Op::s_getpc_b64
                | Op::s_setpc_b64
        )
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The instructions that must come first. The top bit is the one just before.
    after: u32,
    /// The part of `after` that it cannot even issue together with.
    strictly_after: u32,
    /// The instructions that wait for its result. The low bit is the one just after.
    users: u32,
    /// The cycle at which its operands are ready, as far as they have been scheduled.
    ready: u32,
    latency: u8,
    issue: u8,
    may_move_up: bool,
    /// The instructions from here on that can be half of a pair: those with an even result
    /// register, and those with an odd one. The low bit is this one.
    pairable: [u32; 2],
}

/// The last accesses to one register, by position plus one.
#[derive(Clone, Copy, Default)]
struct Accesses {
    writer: u32,
    last_reader: u32,
    /// The readers since the write. The top bit is `last_reader`.
    readers: u32,
}

/// `mask`, whose top bit is position `then`, as the instruction at position `now` sees it.
#[inline]
fn seen_from(mask: u32, then: u32, now: u32) -> u32 {
    mask.checked_shr((now - then).wrapping_sub(1)).unwrap_or(0)
}

fn dependencies(isa: Isa, code: &[Inst]) -> Vec<Node> {
    const TOP: u32 = 1 << 31;
    let mut registers = [Accesses::default(); Operand::CODES];
    let mut nodes: Vec<Node> = Vec::with_capacity(code.len());
    // Vector instructions all read EXEC, so it is enough to keep them on their side of each write.
    let mut exec_writer = 0;
    for (inst, now) in code.iter().zip(1u32..) {
        let timing = timing(isa, inst);
        let mut node = Node {
            latency: timing.latency,
            issue: timing.issue,
            may_move_up: timing.unit != Unit::Other || inst.op == Op::lds_param_load,
            ..Node::default()
        };
        let forwarded = forwarded_mask(inst);
        inst.for_each_read(isa, |span| {
            for register in &mut registers[span.codes()] {
                let writer = seen_from(TOP, register.writer, now);
                if writer != 0 && register.writer != 0 {
                    node.strictly_after |= writer;
                    nodes[register.writer as usize - 1].users |=
                        u32::from(span.first != forwarded) << writer.leading_zeros();
                }
                register.readers = TOP
                    | register
                        .readers
                        .checked_shr(now - register.last_reader)
                        .unwrap_or(0);
                register.last_reader = now;
            }
        });
        if timing.unit != Unit::Scalar {
            node.strictly_after |= seen_from(TOP, exec_writer, now);
        }
        inst.for_each_write(isa, |span| {
            for register in &mut registers[span.codes()] {
                let is_reader = register.last_reader == now;
                node.after |= if is_reader {
                    register.readers << 1
                } else {
                    seen_from(register.readers, register.last_reader, now)
                };
                node.strictly_after |= seen_from(TOP, register.writer, now);
                *register = Accesses {
                    writer: now,
                    ..Accesses::default()
                };
            }
            if span.overlaps(Span::new(Operand::EXEC, 2)) {
                node.strictly_after = u32::MAX;
                exec_writer = now;
            }
        });
        node.after |= node.strictly_after;
        nodes.push(node);
    }
    nodes
}

fn find_pairable(isa: Isa, code: &[Inst], nodes: &mut [Node]) {
    let (mut even, mut odd) = (0, 0);
    for (inst, node) in code.iter().zip(nodes).rev() {
        let (is_pairable, parity) = (
            u32::from(isa.is_pairable(inst)),
            u32::from(inst.dst[0].code()),
        );
        even = even << 1 | is_pairable & !parity;
        odd = odd << 1 | is_pairable & parity;
        node.pairable = [even, odd];
    }
}

struct Scheduler<'a> {
    isa: Isa,
    code: &'a [Inst],
    nodes: Vec<Node>,
    out: &'a mut Vec<Inst>,
    cycle: u32,
}

/// The unscheduled instructions within reach.
#[derive(Clone, Copy)]
struct Window {
    /// The oldest of them.
    head: usize,
    /// The low bit is `head`.
    pending: u32,
}

impl Window {
    /// Which pending instructions are in a mask of predecessors of the one `offset` past the head.
    #[inline]
    fn among(self, predecessors: u32, offset: u32) -> u32 {
        (u64::from(predecessors) << offset >> u32::BITS) as u32 & self.pending
    }
}

/// The places of a mask's set bits, lowest first.
struct Bits(u32);

impl Iterator for Bits {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros())?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

impl Scheduler<'_> {
    fn run(&mut self, start: usize, end: usize) {
        let mut head = start;
        let mut done = 0u32;
        while head < end {
            let window = Window {
                head,
                pending: !done & ((1 << (end - head).min(WINDOW)) - 1),
            };
            let first = self.choose(window);
            let at = head + first as usize;
            self.cycle = self.cycle.max(self.nodes[at].ready);
            done |= 1 << first;
            if let Some((second, pair)) = self.partner(window, first) {
                let other = head + second as usize;
                self.cycle = self.cycle.max(self.nodes[other].ready);
                done |= 1 << second;
                self.release_users(other);
                self.out.push(pair);
            } else {
                self.out.push(self.code[at]);
            }
            self.release_users(at);
            self.cycle += u32::from(self.nodes[at].issue);
            head += done.trailing_ones() as usize;
            done >>= done.trailing_ones();
        }
    }

    /// The oldest instruction that can issue now, or else the one that can issue soonest.
    #[inline]
    fn choose(&self, window: Window) -> u32 {
        let head = &self.nodes[window.head];
        let mut best = (head.ready, 0);
        if head.ready <= self.cycle {
            return 0;
        }
        for offset in Bits(window.pending & !1) {
            let node = &self.nodes[window.head + offset as usize];
            if node.ready < best.0 && node.may_move_up && window.among(node.after, offset) == 0 {
                best = (node.ready, offset);
                if node.ready <= self.cycle {
                    break;
                }
            }
        }
        best.1
    }

    #[inline]
    fn partner(&self, window: Window, first: u32) -> Option<(u32, Inst)> {
        let at = window.head + first as usize;
        let candidates = match self.nodes[window.head].pairable {
            [even, odd] if even >> first & 1 != 0 => odd,
            [even, odd] if odd >> first & 1 != 0 => even,
            _ => return None,
        };
        Bits(window.pending & candidates).find_map(|offset| {
            let other = window.head + offset as usize;
            let node = &self.nodes[other];
            // Both halves read before either writes, so the second may overwrite the first's operand.
            let is_free = node.ready <= self.cycle + PAIRING_PATIENCE
                && window.among(node.after, offset) & !(1 << first) == 0
                && window.among(node.strictly_after, offset) == 0;
            Some((
                offset,
                is_free.then(|| pair(self.isa, &self.code[at], &self.code[other]))??,
            ))
        })
    }

    #[inline]
    fn release_users(&mut self, at: usize) {
        let Node { users, latency, .. } = self.nodes[at];
        for offset in Bits(users) {
            let ready = &mut self.nodes[at + 1 + offset as usize].ready;
            *ready = (*ready).max(self.cycle + u32::from(latency));
        }
    }
}
