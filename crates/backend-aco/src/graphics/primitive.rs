//! What makes a vertex shader a primitive shader: each lane passes one primitive through, and
//! separately shades one vertex.

use super::launch::GraphicsLaunch;
use crate::isa::{Export, Inst, Isa, Op, Operand, Wave};

/// A system SGPR that a primitive shader has no use for.
const SPARE: Operand = Operand::sgpr(6);

/// Sets EXEC to as many lanes as the byte at bit `shift` of the wave's information says.
fn enable(isa: Isa, shift: i32) -> Vec<Inst> {
    let shifted = |op, by| Inst::new(op, &[SPARE], &[GraphicsLaunch::WAVE_INFO, Operand::int(by)]);
    let mask = |count| Inst::new(Op::s_bfm_b64, &[Operand::EXEC], &[count, Operand::ZERO]);
    match (isa.wave, shift) {
        (Wave::W32, 0) => vec![mask(GraphicsLaunch::WAVE_INFO)],
        (Wave::W32, _) => vec![shifted(Op::s_lshr_b32, shift), mask(SPARE)],
        // Only a field's width can be 64. It is in bits 16 to 22, above an offset that stays zero.
        (Wave::W64, _) => {
            vec![
                shifted(Op::s_lshl_b32, 16 - shift),
                Inst::new(Op::s_bfe_u64, &[Operand::EXEC], &[Operand::int(-1), SPARE]),
            ]
        }
    }
}

pub(crate) fn enable_vertices(isa: Isa) -> Vec<Inst> {
    enable(isa, 0)
}

pub(crate) fn enable_primitives(isa: Isa) -> Vec<Inst> {
    enable(isa, 8)
}

pub(crate) fn export_primitive() -> Inst {
    let export = Export {
        target: Export::PRIMITIVE,
        channels: 1,
        done: true,
        ..Export::default()
    };
    Inst::new(Op::exp, &[], &[GraphicsLaunch::PRIMITIVE]).with(export)
}
