//! Constant data, which lies a fixed distance before the code.

use crate::isa::{Generation, Inst, Isa, Mods, Op, Operand};

/// Code starts on a multiple of this, and so does the data.
pub(super) const ALIGNMENT: usize = 256;
/// Code and data have different rights, so they share no page.
pub(super) const PAGE: usize = 0x1000;

/// How far before the code `bytes` bytes of data start.
pub(super) fn distance(bytes: usize) -> usize {
    bytes.next_multiple_of(ALIGNMENT) + PAGE
}

/// Replaces each [`Op::data_address`] with arithmetic on the program counter.
pub(super) fn expand_addresses(isa: Isa, code: &[Inst], bytes: usize, out: &mut Vec<Inst>) {
    for inst in code {
        if inst.op != Op::data_address {
            out.push(*inst);
            continue;
        }
        let (low, high) = (inst.dst[0], inst.dst[0].offset(1));
        let new = |op, dst, src: &[Operand]| Inst::new(op, &[dst], src).with_origin(inst.origin);
        out.push(new(Op::s_getpc_b64, low, &[]));
        if isa.generation() == Generation::Gfx12 {
            // Here the counter's 48 bits come without their sign.
            out.push(new(Op::s_sext_i32_i16, high, &[high]));
        }
        let literal = (distance(bytes) as u32).wrapping_neg();
        out.push(Inst {
            literal,
            ..new(Op::s_add_u32, low, &[low, Operand::LITERAL]).with(Mods::DataOffset)
        });
        out.push(new(Op::s_addc_u32, high, &[high, Operand::int(-1)]));
    }
}
