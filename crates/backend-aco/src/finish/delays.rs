//! `s_delay_alu`, from gfx11: it tells the hardware which recent result the next instruction needs,
//! so that other waves can use the ALU meanwhile. Without it the code is correct, but stalls there.

use super::hazards::drains_vector_results;
use super::timing::{Unit, forwarded_mask, timing};
use crate::isa::{Field, Format, Inst, Isa, Mods, Op, Operand, Span, delay};

/// How far back a delay can point, in vector instructions and in transcendentals.
const VECTOR_REACH: u32 = 4;
const TRANSCENDENTAL_REACH: u32 = 3;
const LONGEST_SCALAR_DELAY: u32 = 3;
const LONGEST_SKIP: usize = 5;

/// The last write to a register.
#[derive(Clone, Copy, Default)]
struct Write {
    ready: u32,
    /// Its number among its unit's instructions, modulo 2^16.
    serial: u16,
    unit: Unit,
}

pub(super) struct Delays {
    isa: Isa,
    writes: [Write; Operand::CODES],
    cycle: u32,
    vectors: u16,
    transcendentals: u16,
    /// When all results so far are ready.
    all_ready: u32,
    /// The place of a delay that has room for a second dependency.
    open: Option<usize>,
}

impl Delays {
    pub(super) fn new(isa: Isa) -> Self {
        let writes = [Write::default(); Operand::CODES];
        Self {
            isa,
            writes,
            cycle: 0,
            vectors: 0,
            transcendentals: 0,
            all_ready: 0,
            open: None,
        }
    }

    /// Adds the delay that `inst` needs to `out`, which it is about to join.
    #[inline]
    pub(super) fn before(&mut self, inst: &Inst, out: &mut Vec<Inst>) {
        let timing = timing(self.isa, inst);
        if timing.unit == Unit::Other {
            return self.pass_other(inst);
        }
        if self.all_ready > self.cycle {
            self.wait_for_operands(inst, timing.unit, out);
        }
        self.vectors = self
            .vectors
            .wrapping_add((timing.unit != Unit::Scalar).into());
        self.transcendentals = self
            .transcendentals
            .wrapping_add((timing.unit == Unit::Transcendental).into());
        let serial = if timing.unit == Unit::Transcendental {
            self.transcendentals
        } else {
            self.vectors
        };
        let write = Write {
            ready: self.cycle + u32::from(timing.latency),
            serial,
            unit: timing.unit,
        };
        inst.for_each_write(self.isa, |span| self.writes[span.codes()].fill(write));
        self.all_ready = self.all_ready.max(write.ready);
        self.cycle += u32::from(timing.issue);
    }

    fn pass_other(&mut self, inst: &Inst) {
        let format = inst.op.format();
        self.cycle += u32::from(format != Format::Pseudo);
        // A jump or a wait for memory outlasts the ALUs.
        let is_slow = matches!(format, Format::Sopp | Format::Sopk) && inst.mods.label().is_none()
            || inst.op == Op::s_branch;
        if is_slow && inst.op != Op::s_waitcnt_depctr || drains_vector_results(inst) {
            self.cycle = self.cycle.max(self.all_ready);
        }
        if inst.mods.label().is_some() || format.is_vmem() {
            self.open = None;
        }
    }

    fn wait_for_operands(&mut self, inst: &Inst, unit: Unit, out: &mut Vec<Inst>) {
        let (mut vector, mut transcendental, mut scalar) = (u32::MAX, u32::MAX, 0);
        let mut start = self.cycle;
        let forwarded = forwarded_mask(inst);
        inst.for_each_read(self.isa, |span: Span| {
            for write in self.writes[span.codes()]
                .iter()
                .filter(|write| write.ready > self.cycle)
            {
                match write.unit {
                    Unit::Scalar => scalar = scalar.max(write.ready - self.cycle),
                    // The scalar ALU waits for vector results by itself.
                    _ if unit == Unit::Scalar => {}
                    _ if span.first == forwarded => continue,
                    Unit::Transcendental => {
                        transcendental = transcendental
                            .min(self.transcendentals.wrapping_sub(write.serial).into())
                    }
                    _ => vector = vector.min(self.vectors.wrapping_sub(write.serial).into()),
                }
                start = start.max(write.ready);
            }
        });
        if start == self.cycle {
            return;
        }
        // A stall of one cycle costs no more than the instruction that would announce it.
        let is_worthwhile = start > self.cycle + 1;
        self.cycle = start;
        let needs = [
            (transcendental < TRANSCENDENTAL_REACH)
                .then(|| delay::TRANSCENDENTAL + transcendental + 1),
            (vector < VECTOR_REACH).then(|| delay::VALU + vector + 1),
            (scalar > 1).then(|| delay::SALU_CYCLES + scalar.min(LONGEST_SCALAR_DELAY)),
        ];
        let mut needs = needs.into_iter().flatten().filter(|_| is_worthwhile);
        if let Some(first) = needs.next() {
            self.emit(first, needs.next(), inst.origin, out);
        }
    }

    fn emit(&mut self, first: u32, second: Option<u32>, origin: u32, out: &mut Vec<Inst>) {
        let place = |field: Field, value: u32| field.place(value) as u16;
        let open = self
            .open
            .take()
            .filter(|&at| second.is_none() && out.len() - at - 1 <= LONGEST_SKIP);
        if let Some(at) = open {
            let skip = (out.len() - at - 1) as u32;
            out[at].mods = Mods::Imm(
                out[at].mods.imm() | place(delay::SKIP, skip) | place(delay::SECOND, first),
            );
        } else {
            self.open = second.is_none().then_some(out.len());
            let imm = place(delay::FIRST, first) | place(delay::SECOND, second.unwrap_or(0));
            out.push(Inst::control(Op::s_delay_alu, imm).with_origin(origin));
        }
    }
}
