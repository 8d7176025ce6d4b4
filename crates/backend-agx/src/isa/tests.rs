use super::*;

fn word(index: u32) -> Operand {
    Operand::register(2 * index, Size::Word)
}

fn encoded(instruction: Instruction) -> Result<Vec<u8>, EncodeError> {
    let mut code = Vec::new();
    instruction.encode(&mut code).map(|()| code)
}

/// Random fields under each opcode's pattern: what decodes must encode to the same instruction.
#[test]
fn every_opcode_survives_a_round_trip() {
    let mut state = 1u128;
    let mut random = || {
        state = state
            .wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645)
            .wrapping_add(1);
        state ^ state >> 64
    };
    for &opcode in Opcode::ALL {
        let row = opcode.row();
        assert_eq!(row.pattern & row.layout.variable_bits, 0, "{opcode:?}");
        let mut seen = 0;
        for _ in 0..1000 {
            let word = row.pattern | random() & random() & row.layout.variable_bits;
            let Ok((instruction, length)) = Instruction::decode(&word.to_le_bytes()) else {
                continue;
            };
            let code = encoded(instruction).unwrap();
            assert_eq!(Instruction::decode(&code), Ok((instruction, code.len())));
            assert!(Instruction::decode(&word.to_le_bytes()[..length - 1]).is_err());
            seen += u32::from(instruction.opcode() == opcode);
        }
        assert!(seen > 0, "{opcode:?} never decodes");
    }
}

#[test]
fn high_registers_need_the_long_form() {
    let length = |dest| {
        let negate = Instruction::new(Opcode::Floor, word(dest), &[word(1).negated()]);
        encoded(negate).unwrap().len()
    };
    assert_eq!([length(31), length(32)], [4, 6]);
}

#[test]
fn operands_without_a_form_are_refused() {
    let base = |half| Operand::uniform(half, Size::Double);
    let load = Opcode::Load.with(Modifier::Mask, 1u32);
    assert!(encoded(Instruction::new(load, word(1), &[base(252), word(2)])).is_ok());
    for (operation, sources) in [
        (load, [base(256), word(2)]),
        (load, [base(0), Operand::uniform(4, Size::Word)]),
        (Opcode::Iadd.into(), [base(0), word(2)]),
        (Opcode::Iadd.into(), [word(2), Operand::immediate(256)]),
        (
            Opcode::Iadd.into(),
            [word(2), Operand::register(3, Size::Word)],
        ),
        (Opcode::And.into(), [word(2), word(3).negated()]),
        (
            Opcode::And.into(),
            [word(2), word(3).with(Flags::CACHE | Flags::DISCARD)],
        ),
    ] {
        let instruction = Instruction::new(operation, word(1), &sources);
        assert!(encoded(instruction).is_err(), "{instruction}");
    }
}

#[test]
fn minifloats_are_exact_or_absent() {
    for code in 0..256 {
        assert_eq!(
            Operand::minifloat(minifloat_value(code)).unwrap().value,
            code
        );
    }
    assert_eq!(
        [0x01, 0x30, 0xff].map(minifloat_value),
        [1.0 / 64.0, 1.0, -31.0]
    );
    for value in [0.1, 32.0, 1.03125, 1.0 / 128.0, f32::NAN, f32::INFINITY] {
        assert_eq!(Operand::minifloat(value), None);
    }
}
