//! Emits scalar ALU instructions. A VGPR among their operands must be uniform.

use machine_ir::{Class, Effects, Operand, Value as Temp};

use super::Selector;
use super::emit::{Encoded, Operands, encoded};
use super::source::{Source, Word};
use crate::isa::{self, Flags, Op};
use crate::machine::{CLOBBERS_SCC, MaskOp, Opcode, S1, SCC, SGPR};

impl Selector<'_> {
    /// Emits a scalar instruction with the given results, and says that it overwrites SCC unless a
    /// result holds that.
    pub(super) fn push_scalar(
        &mut self,
        opcode: Opcode,
        op: Op,
        results: &[Operand],
        sources: &[Source],
        scc_in: Option<Temp>,
    ) {
        let info = op.info();
        let mut operands = Operands::new();
        let mut literal = None;
        for (&source, &ty) in sources.iter().zip(info.src) {
            let mut source = self.scalar(source);
            match encoded(source, ty) {
                Encoded::Literal(bits) if *literal.get_or_insert(bits) == bits => {}
                Encoded::Literal(_) | Encoded::Unencodable => {
                    source = self.constant_in_sgprs(source, ty)
                }
                _ => {}
            }
            self.push_source(&mut operands, source, ty);
        }
        operands.extend(scc_in.map(|scc| scc.operand().fixed(SCC)));
        let mut results = Operands::from_slice(results);
        if info.flags.contains(Flags::TIED) {
            let last = sources.len() - 1;
            operands[last] = operands[last].in_register(S1);
            results[0] = results[0].tied(last);
        }
        if info.flags.contains(Flags::WRITES_SCC) {
            self.flag = None;
            if results.iter().filter(|result| !result.follows()).count() == info.dst.len() {
                results.push(CLOBBERS_SCC);
            }
        }
        self.out.push(opcode, &results, &operands);
    }

    pub(super) fn salu(&mut self, op: Op, sources: &[Source]) -> Source {
        let info = op.info();
        // The common case: a dword from an SGPR and one more operand, which may be any constant.
        if let [a, b] = sources
            && let ([isa::Type::B32], [isa::Type::B32, isa::Type::B32]) = (info.dst, info.src)
            && matches!(
                (a.word, b.word),
                (Word::Temp(_), Word::Temp(_) | Word::Const(_))
            )
            && !a.is_vgpr()
            && !b.is_vgpr()
            && !op.has(Flags::TIED)
        {
            let (result, writes_scc) = (self.out.value(S1), op.has(Flags::WRITES_SCC));
            self.flag.take_if(|_| writes_scc);
            let results = &[result.operand(), CLOBBERS_SCC][..1 + usize::from(writes_scc)];
            self.out.push(
                Opcode::pure(op),
                results,
                &[self.operand(a.word), self.operand(b.word)],
            );
            return result.into();
        }
        self.salu_reading(op, sources, None)
    }

    /// A scalar instruction that may read SCC.
    pub(super) fn salu_reading(&mut self, op: Op, sources: &[Source], scc: Option<Temp>) -> Source {
        let mut results = Operands::new();
        let words = self.push_new_run(
            &mut results,
            SGPR,
            op.info().dst[0].dwords(self.isa.wave).into(),
        );
        self.push_scalar(scalar_opcode(op, sources), op, &results, sources, scc);
        Source::of_words(&words)
    }

    /// A scalar instruction with one result of `class`, if it has any, and its SCC.
    pub(super) fn salu_with_scc(
        &mut self,
        op: Op,
        class: Class,
        sources: &[Source],
    ) -> (Word, Temp) {
        let scc = self.out.value(S1);
        let result = op.info().dst.first().map(|_| self.out.value(class));
        let results = result
            .map(Temp::operand)
            .into_iter()
            .chain([scc.operand().fixed(SCC)]);
        self.push_scalar(
            scalar_opcode(op, sources),
            op,
            &results.collect::<Operands>(),
            sources,
            None,
        );
        (result.map_or(Word::Undefined, Word::Temp), scc)
    }

    /// A scalar instruction whose result is a lane mask.
    pub(super) fn mask_op(&mut self, op: MaskOp, sources: &[Source], scc: Option<Temp>) -> Word {
        let (op, result) = (op.op(self.isa.wave), self.out.value(self.mask_class));
        self.push_scalar(
            scalar_opcode(op, sources),
            op,
            &[result.operand()],
            sources,
            scc,
        );
        Word::Temp(result)
    }
}

fn scalar_opcode(op: Op, sources: &[Source]) -> Opcode {
    match sources.iter().any(|source| source.word == Word::Exec) {
        true => Opcode::machine(op, Effects::SEES_LANES),
        false => Opcode::pure(op),
    }
}
