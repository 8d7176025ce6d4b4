//! The address operands of memory instructions, with as much as possible in their offset fields.

use ir_core::{Access, AccessFlags, Inst, Op as Ir, Space, Value};
use machine_ir::Operand;

use super::Selector;
use super::emit::Operands;
use super::source::{Source, Word};
use crate::isa::{Cache, Element, Format, Generation, Kind, Memory, Op};
use crate::machine::{SGPR, VGPR, tag};

/// Everything of a memory instruction but its data.
pub(super) struct Address {
    pub(super) operands: Operands,
    pub(super) memory: Memory,
}

/// An offset: a run-time part, and a constant that is added to it modulo 2^32.
#[derive(Clone, Copy)]
pub(super) struct Offset {
    pub(super) variable: Value,
    pub(super) constant: u32,
}

impl Selector<'_> {
    /// An access's offset from the start of its buffer, its pointer or its whole space.
    pub(super) fn offset(&self, inst: &Inst, access: Access) -> Offset {
        let start = self
            .ir
            .array_of(inst)
            .map_or(0, |array| self.ir.env.arrays[array].start);
        Offset {
            variable: inst.args[1],
            constant: access.offset.wrapping_add(start),
        }
    }

    /// The instructions that reach a space from the vector unit.
    pub(super) fn format(&self, space: Space) -> Format {
        match space {
            Space::Shared => Format::Ds,
            Space::Device if self.isa.has(Op::global_load_b32) => Format::Global,
            Space::Device => Format::Flat,
            Space::Private if self.isa.generation() >= Generation::Gfx11 => Format::Scratch,
            _ => Format::Buffer,
        }
    }

    fn cannot_wrap(&self, offset: Offset) -> bool {
        self.ir
            .facts(offset.variable)
            .max
            .checked_add(offset.constant)
            .is_some()
    }

    /// Splits an offset between a register or constant, and the offset field of `op`.
    /// `hardware_wraps` says whether the instruction adds the two modulo 2^32.
    fn split_offset(&mut self, offset: Offset, op: Op, hardware_wraps: bool) -> (Word, i32) {
        let limit = *self.isa.offset_range(op).end() as u32;
        let word = self.source(offset.variable).word;
        if let Word::Const(bits) = word {
            let total = bits.wrapping_add(offset.constant);
            return (Word::Const(total & !limit), (total & limit) as i32);
        }
        let is_safe = self.cannot_wrap(offset) || hardware_wraps && offset.constant as i32 >= 0;
        let field = if is_safe {
            offset.constant & limit & !ignored_bits(op)
        } else {
            0
        };
        (self.plus(word, offset.constant - field), field as i32)
    }

    /// The cache bits of an access to device memory.
    pub(super) fn cache(&self, flags: AccessFlags, kind: Kind) -> Cache {
        let is_coherent = flags.intersects(AccessFlags::COHERENT | AccessFlags::VOLATILE)
            || matches!(kind, Kind::Atomic(_));
        if is_coherent {
            coherent_policy(self.isa.generation(), kind)
        } else {
            Cache::empty()
        }
    }

    fn descriptor(&mut self, inst: &Inst, space: Space) -> Operand {
        let word = match space {
            Space::Private => return Operand::constant(0).with_modifiers(tag::SCRATCH),
            Space::Buffer => self.buffer_descriptor(inst.args[0]),
            _ => self.table_descriptor(space),
        };
        self.operand(word)
    }

    /// The address of a vector memory or shared-memory instruction.
    pub(super) fn vector_address(&mut self, inst: &Inst, access: Access, op: Op) -> Address {
        let offset = self.offset(inst, access);
        let mut memory = Memory::default();
        if matches!(access.space, Space::Buffer | Space::Device) {
            memory.cache = self.cache(access.flags, op.kind());
        }
        let mut operands = Operands::new();
        let word;
        match op.format() {
            Format::Ds => {
                (word, memory.offset) = self.split_offset(offset, op, true);
                self.push_run(&mut operands, VGPR, &[word]);
            }
            Format::Buffer => {
                (word, memory.offset) =
                    self.split_offset(offset, op, access.space != Space::Private);
                operands.push(self.descriptor(inst, access.space));
                // Not every generation checks the scalar offset against the buffer's size.
                let takes_scalar = self.unchecked
                    && access.space == Space::Buffer
                    && (memory.offset == 0 || self.cannot_wrap(offset));
                match word.file() {
                    None if word == Word::ZERO => operands.extend([Operand::UNDEFINED; 2]),
                    Some(SGPR) if takes_scalar => {
                        operands.extend([Operand::UNDEFINED, self.operand(word)])
                    }
                    _ => {
                        memory.offen = true;
                        self.push_run(&mut operands, VGPR, &[word]);
                        operands.push(Operand::UNDEFINED);
                    }
                }
            }
            Format::Scratch => {
                (word, memory.offset) = self.split_offset(offset, op, false);
                operands.extend([Operand::UNDEFINED; 2]);
                match word {
                    Word::ZERO => {}
                    _ if word.is_vgpr() => operands[0] = self.operand(word),
                    _ => operands[1] = self.scalar_operand(word),
                }
            }
            _ => memory.offset = self.device_address(&mut operands, inst.args[0], offset, op),
        }
        Address { operands, memory }
    }

    pub(super) fn scalar_operand(&mut self, word: Word) -> Operand {
        let word = self.in_sgpr(word);
        self.operand(word)
    }

    /// A pointer without a constant that has been added to it, if the offset field can take that.
    fn pointer(&self, pointer: Value, field: &mut i32, op: Op) -> Value {
        let folded = self
            .ir
            .matches(pointer, Ir::IAdd)
            .and_then(|[base, addend, _]| {
                let sum = i32::try_from(self.ir.constant(addend)? as i64)
                    .ok()?
                    .checked_add(*field)?;
                let fits =
                    self.isa.offset_range(op).contains(&sum) && sum as u32 & ignored_bits(op) == 0;
                fits.then_some((base, sum))
            });
        let (base, sum) = folded.unwrap_or((pointer, *field));
        *field = sum;
        base
    }

    /// A 64-bit sum as a pointer in SGPRs and an unsigned 32-bit offset.
    fn as_scalar_base(&self, pointer: Value) -> Option<(Source, Word)> {
        let [a, b, _] = self.ir.matches(pointer, Ir::IAdd)?;
        let mut orders = [[a, b], [b, a]]
            .into_iter()
            .map(|pair| pair.map(|it| self.source(it)));
        orders.find_map(|[base, offset]| {
            (!base.is_vgpr() && offset.high() == Some(Word::ZERO)).then_some((base, offset.word))
        })
    }

    /// Pushes the two address operands of a flat or global instruction, and gives its offset field.
    fn device_address(
        &mut self,
        operands: &mut Operands,
        pointer: Value,
        offset: Offset,
        op: Op,
    ) -> i32 {
        let (word, mut field) = self.split_offset(offset, op, false);
        let pointer = self.pointer(pointer, &mut field, op);
        let has_scalar_base = op.format() == Format::Global;
        let split = self
            .as_scalar_base(pointer)
            .filter(|_| word == Word::ZERO && has_scalar_base);
        let (base, word) = split.unwrap_or((self.source(pointer), word));
        if has_scalar_base && !base.is_vgpr() {
            self.push_run(operands, VGPR, &[word]);
            self.push_number(operands, SGPR, base);
        } else {
            let address = if word == Word::ZERO {
                base
            } else {
                self.add(base, Source::wide(word, Word::ZERO))
            };
            self.push_number(operands, VGPR, address);
            operands.push(Operand::UNDEFINED);
        }
        field
    }

    /// The address of a scalar load.
    pub(super) fn scalar_address(&mut self, inst: &Inst, access: Access, op: Op) -> Address {
        let (offset, is_device) = (self.offset(inst, access), access.space == Space::Device);
        let mut operands = Operands::new();
        let offset_bits = self.ir.facts(offset.variable).bits | offset.constant;
        if is_device && offset_bits & ignored_bits(op) != 0 {
            // Only the sum is known to be aligned.
            let offset = self.plus(self.source(offset.variable).word, offset.constant);
            let address = self.add(self.source(inst.args[0]), Source::wide(offset, Word::ZERO));
            self.push_number(&mut operands, SGPR, address);
            return Address {
                operands,
                memory: Memory::default(),
            };
        }
        let (mut word, mut field) = self.split_offset(offset, op, false);
        // gfx8 takes an offset from a register or from the instruction, but not from both.
        let has_one_offset = self.isa.generation() == Generation::Gfx8 && word != Word::ZERO;
        if has_one_offset {
            word = self.plus(word, std::mem::take(&mut field) as u32);
        }
        if is_device {
            let pointer = if has_one_offset {
                inst.args[0]
            } else {
                self.pointer(inst.args[0], &mut field, op)
            };
            self.push_number(&mut operands, SGPR, self.source(pointer));
        } else {
            operands.push(self.descriptor(inst, access.space));
        }
        if word != Word::ZERO {
            operands.push(self.scalar_operand(word));
        }
        Address {
            operands,
            memory: Memory::at(field),
        }
    }
}

/// The low bits that a scalar load drops from each part of its address, before it adds them.
fn ignored_bits(op: Op) -> u32 {
    match (op.format(), op.kind()) {
        (Format::Smem, Kind::Load(Element::U8 | Element::I8)) => 0,
        (Format::Smem, Kind::Load(Element::U16 | Element::I16)) => 1,
        (Format::Smem, _) => 3,
        _ => 0,
    }
}

/// The cache bits of an access that other workgroups must see, or that must see theirs.
pub(crate) fn coherent_policy(generation: Generation, kind: Kind) -> Cache {
    match (generation, kind) {
        (Generation::Gfx12, _) => Cache::SCOPE_DEVICE,
        (Generation::Gfx10 | Generation::Gfx10_3, Kind::Load(_)) => Cache::GLC | Cache::DLC,
        (_, Kind::Load(_)) => Cache::GLC,
        // The caches before the device-wide one write through, and atomics happen there.
        _ => Cache::empty(),
    }
}
