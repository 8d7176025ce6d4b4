//! Round trips over the whole opcode table, and encodings that LLVM's assembler gave.

use super::*;

/// Instructions that use an opcode in each way that has an encoding of its own.
fn samples(isa: Isa, op: Op) -> Vec<Inst> {
    let (v, s) = (Operand::vgpr, Operand::sgpr);
    let info = op.info();
    let mut all = Vec::new();
    let results = [
        [v(8), Operand::VCC],
        [v(200), s(6)],
        [Operand::VCC, Operand::NONE],
        [s(16), Operand::NONE],
    ];
    let results = results
        .into_iter()
        .chain([[Operand::EXEC, Operand::NONE], [Operand::NONE; 2]]);
    let none = Operand::NONE;
    let operands = [
        [v(20), v(30), v(40), none],
        [v(20), v(30), Operand::VCC, none],
        [s(8), v(30), v(140), none],
        [v(20), s(12), s(14), none],
        [Operand::M0, Operand::int(-3), v(40), none],
        [Operand::LITERAL, v(30), v(40), none],
        [s(8), s(12), v(40), none],
        [s(8), none, none, none],
        [Operand::NULL, none, none, none],
        [s(8), v(30), none, v(8)],
        [s(8), none, s(3), v(8)],
        [s(8), v(8), v(40), v(50)],
        [s(8), s(12), v(40), v(50)],
        [s(8), none, v(40), none],
        [v(20), none, v(40), none],
        [none, s(12), v(40), none],
        [none, none, v(40), none],
        [v(20), v(30), v(40), v(50)],
    ];
    for (dst, src) in results.flat_map(|dst| operands.map(|src| (dst, src))) {
        let count = if info.format == Format::Image {
            src.len()
        } else {
            info.src.len().min(src.len())
        };
        let mut inst = Inst::new(op, &dst[..info.dst.len()], &src[..count]);
        if op.has(Flags::TIED) {
            inst.src[info.src.len() - 1] = inst.dst[0];
        }
        if matches!(op, Op::v_swap_b32 | Op::v_swap_b16) {
            (inst.dst[1], inst.src[1]) = (inst.src[0], inst.dst[0]);
        }
        if let Some(index) = op.embedded_literal() {
            inst.src[index] = Operand::LITERAL;
        }
        inst.literal = if inst.has_literal() { 0x1234 } else { 0 };
        let variants = modifiers(isa, op).into_iter().map(|mods| inst.with(mods));
        all.extend(variants.filter(|inst| isa.check(inst).is_ok()));
    }
    all.dedup();
    all
}

fn modifiers(isa: Isa, op: Op) -> Vec<Mods> {
    let info = op.info();
    let cache = match isa.generation() {
        _ if matches!(info.format, Format::Ds | Format::Smem) || info.src.is_empty() => {
            Cache::empty()
        }
        Generation::Gfx12 => Cache::SCOPE_DEVICE,
        _ if matches!(info.kind, Kind::Atomic(_)) => Cache::SLC,
        _ => Cache::GLC,
    };
    let plain = if info.format == Format::Packed {
        Valu::PACKED
    } else {
        Valu::PLAIN
    };
    match info.format {
        Format::Sopk | Format::Sopp if op == Op::s_waitcnt => vec![Mods::Imm(0)],
        Format::Sopk | Format::Sopp if !op.has(Flags::NO_IMMEDIATE) => vec![Mods::Imm(3)],
        Format::Valu | Format::Packed | Format::InterpInRegister if !info.src.is_empty() => {
            let high = if info.src[0].is_16_bit() || info.format == Format::Packed {
                1
            } else {
                0
            };
            let dpp = Dpp::new(DppPattern::RowShiftRight(3));
            let sdwa = Sdwa {
                src: [Part::Word1, Part::Dword],
                ..Sdwa::default()
            };
            let dpp8 = Dpp8 {
                lanes: [0x77, 0x39, 0x05],
                fetch_inactive: true,
            };
            let mut all = vec![
                plain,
                Valu { neg: 1, ..plain },
                Valu {
                    opsel: high,
                    ..plain
                },
            ];
            if info.format == Format::Valu {
                all.extend(
                    [Ext::Dpp(dpp), Ext::Dpp8(dpp8), Ext::Sdwa(sdwa)]
                        .map(|ext| Valu { ext, ..plain }),
                );
                if info.dst[0].is_16_bit() && !op.has(Flags::TIED) && op != Op::v_swap_b16 {
                    all.push(Valu {
                        opsel: Valu::RESULT_HIGH,
                        ..plain
                    });
                }
            }
            all.into_iter().map(Mods::from).collect()
        }
        Format::Smem | Format::Ds | Format::Flat | Format::Global | Format::Scratch
            if !info.src.is_empty() =>
        {
            vec![
                Mods::None,
                Memory {
                    cache,
                    ..Memory::at(*isa.offset_range(op).end())
                }
                .into(),
            ]
        }
        Format::Buffer if !info.src.is_empty() => {
            let offset = Memory {
                offen: true,
                cache,
                ..Memory::at(12)
            };
            vec![
                Mods::None,
                offset.into(),
                Memory {
                    idxen: true,
                    ..offset
                }
                .into(),
            ]
        }
        Format::Image => {
            let channels = match info.kind {
                Kind::Atomic(Atomic::CompareSwap) => 3,
                Kind::Atomic(_) | Kind::Gather => 1,
                _ => 7,
            };
            let dim = if isa.is_rdna() {
                Dim::D2Array
            } else {
                Dim::D1Array
            };
            vec![
                Image {
                    dim,
                    channels,
                    cache,
                    ..Image::default()
                }
                .into(),
            ]
        }
        Format::Export => vec![
            Export {
                target: Export::POSITION,
                channels: 15,
                done: true,
                ..Export::default()
            }
            .into(),
        ],
        Format::Interp | Format::ParamLoad => vec![
            Attribute {
                index: 5,
                channel: 2,
                ..Attribute::default()
            }
            .into(),
        ],
        _ => vec![Mods::None],
    }
}

/// One chip for each column of the opcode table, in each wave size.
fn isas() -> impl Iterator<Item = Isa> {
    use Target::*;
    let targets = [
        Gfx803, Gfx900, Gfx906, Gfx1010, Gfx1030, Gfx1100, Gfx1150, Gfx1201,
    ];
    let pairs = targets
        .into_iter()
        .flat_map(|target| [Wave::W32, Wave::W64].map(|wave| Isa::new(target, wave)));
    pairs.filter(|isa| isa.target.supports(isa.wave))
}

fn real_ops(isa: Isa) -> impl Iterator<Item = Op> {
    Op::ALL
        .iter()
        .copied()
        .filter(move |&op| isa.has(op) && !matches!(op.format(), Format::Pseudo | Format::Dual))
}

#[test]
fn every_opcode_decodes_to_what_was_encoded() {
    for isa in isas() {
        for op in real_ops(isa) {
            let samples = samples(isa, op);
            assert!(!samples.is_empty(), "{isa:?}: no legal {op:?}");
            for inst in samples {
                let encoded = isa.encode(&inst);
                let (decoded, len) = isa.decode(encoded.dwords()).unwrap();
                assert_eq!(len, encoded.dwords().len(), "{isa:?} {inst:?}");
                assert_eq!(
                    isa.display(&decoded).to_string(),
                    isa.display(&inst).to_string(),
                    "{isa:?}"
                );
                assert_eq!(
                    isa.encode(&decoded).dwords(),
                    encoded.dwords(),
                    "{isa:?} {inst:?}"
                );
            }
        }
    }
}

#[test]
fn arbitrary_dwords_decode_and_print_without_a_panic() {
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state >> 32) as u32
    };
    for isa in isas() {
        let decoded = (0..5000).filter_map(|_| isa.decode(&[next(), next(), next(), next()]).ok());
        assert!(
            decoded
                .filter(|(inst, _)| !isa.display(inst).to_string().is_empty())
                .count()
                > 1000
        );
    }
}

/// Each line of the file is a chip, dwords, and text that `llvm-mc` 22 assembles to those dwords.
#[test]
fn known_encodings_decode_print_and_encode() {
    for line in include_str!("encodings.txt").lines() {
        let [target, dwords, text] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let target: Target = target.parse().unwrap();
        let isa = Isa::new(target, target.default_wave());
        let dwords: Vec<u32> = dwords
            .split(' ')
            .map(|dword| u32::from_str_radix(dword, 16).unwrap())
            .collect();
        let (inst, _) = isa.decode(&dwords).unwrap();
        assert_eq!(
            (
                isa.display(&inst).to_string().as_str(),
                isa.encode(&inst).dwords()
            ),
            (text, &dwords[..])
        );
    }
}

#[test]
fn scalar_operands_are_limited_by_generation() {
    let sum = Inst::new(
        Op::v_add_f32,
        &[Operand::vgpr(0)],
        &[Operand::sgpr(0), Operand::sgpr(1)],
    );
    let check = |target: Target| Isa::new(target, Wave::W64).check(&sum);
    assert_eq!(
        [check(Target::Gfx900), check(Target::Gfx1010)],
        [Err(Illegal::ConstantBus), Ok(())]
    );
}
