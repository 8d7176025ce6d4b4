//! Arithmetic on f64, and the integer division that is done with it.
//!
//! Interleaving the low and high words of a value gives two *parts* of four doubles: lanes 0, 1, 4
//! and 5, and the rest. A chain of loads, ops and stores stays in parts, since the words go unused.

use iced_x86::Code::*;
use ir_core::float::Rounding;
use ir_core::{Op, Type, Value};
use machine_ir::Operand;

use super::Selector;
use super::operands::{Address, low, register};
use super::shuffles::SWAP_MIDDLE;
use super::words::{Form, Word};
use crate::LANES;
use crate::x86::frame::float_mode;
use crate::x86::inst::{Role, VECTOR, byte};

/// The high word of 2^52, whose low word counts in ones.
const TWO_TO_THE_52: u32 = 0x4330_0000;

impl Selector<'_> {
    fn splat_double(&mut self, bits: u64) -> Operand {
        self.lanes(std::array::from_fn(|lane| (bits >> (lane % 2 * 32)) as u32))
    }

    fn doubles(&mut self, value: Value, part: u8) -> Operand {
        if let Some(bits) = self.function.constant(value) {
            return self.splat_double(bits);
        }
        let words = self.words_of(value);
        let (low, high) = (words[0], words[1]);
        self.form_after(
            self.later(low, high),
            low,
            Form::Doubles { high, part },
            |s| {
                let (low, high) = (s.word_vector(low), s.word_vector(high));
                s.interleave(part, low, high)
            },
        )
    }

    fn define_doubles(&mut self, value: Value, parts: [Operand; 2]) {
        let words = self.separate(parts);
        self.define_words(value, &words);
    }

    fn set_float_mode(&mut self, mode: u32) {
        let offset = self.layout.intern([mode; LANES]);
        self.write(VEX_Vldmxcsr_m32, Address::in_storage(offset), &[]);
    }

    /// One control word serves both widths, so an op on doubles switches it if their modes differ.
    /// A conversion to or from f32 keeps that mode, since only the f32 can round or be denormal.
    pub(super) fn double_op(&mut self, value: Value) -> Option<()> {
        let (inst, controls) = (&self.function[value], &self.function.env.float_controls);
        let converts = inst.ty == Type::I32 || self.function.ty(inst.args[0]) == Type::I32;
        let usual = float_mode(controls, Type::I32);
        let wanted = if converts {
            usual
        } else {
            float_mode(controls, Type::I64)
        };
        if wanted != usual {
            self.set_float_mode(wanted);
        }
        let selected = self.double_op_in_mode(value);
        if wanted != usual {
            self.set_float_mode(usual);
        }
        selected
    }

    fn double_op_in_mode(&mut self, value: Value) -> Option<()> {
        let inst = self.function[value];
        let parts = match self.function.ty(inst.args[0]) {
            Type::I64 => [self.on_part(value, 0)?, self.on_part(value, 1)?],
            _ => self.widen(inst.op, inst.args[0])?,
        };
        let word = match inst.ty {
            Type::I64 => {
                self.define_doubles(value, parts);
                return Some(());
            }
            Type::BOOL => self.separate(parts)[0],
            _ => {
                let operands = [parts[0], low(parts[1]), byte(1)];
                let halves = self.plain(VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, VECTOR, &operands);
                self.permute(halves, SWAP_MIDDLE)
            }
        };
        self.define(value, word);
        Some(())
    }

    fn widen(&mut self, op: Op, word: Value) -> Option<[Operand; 2]> {
        let code = match op {
            Op::FConvert => VEX_Vcvtps2pd_ymm_xmmm128,
            Op::SToF => VEX_Vcvtdq2pd_ymm_xmmm128,
            _ => return None,
        };
        let vector = self.vector(word);
        let first = self.permute(vector, SWAP_MIDDLE);
        let second = self.upper_half(first);
        Some([first, second].map(|half| self.plain(code, VECTOR, &[low(half)])))
    }

    fn on_part(&mut self, value: Value, part: u8) -> Option<Operand> {
        let (op, args) = (self.function[value].op, self.function.args(value));
        if op == Op::FFma {
            return Some(self.fused(value, |s, arg| s.doubles(arg, part)));
        }
        let last = args[args.len() - 1];
        let [a, b] = [args[0], last].map(|arg| self.doubles(arg, part));
        let mut narrow = |code| self.plain_as(code, VECTOR, Role::LOW, &[register(a)]);
        Some(match op {
            Op::FConvert => narrow(VEX_Vcvtpd2ps_xmm_ymmm256),
            Op::FToS => narrow(VEX_Vcvttpd2dq_xmm_ymmm256),
            Op::FNeg | Op::FAbs => {
                let sign = self.splat_double(Type::I64.sign_bit());
                if op == Op::FNeg {
                    self.integer(Op::Xor, a, sign)
                } else {
                    self.and_not(a, sign)
                }
            }
            _ => self.float(op, true, [a, b], self.nans(value))?,
        })
    }

    /// One part of an unsigned word as doubles, plus `addend`. This is exact.
    fn unsigned_part(&mut self, word: Word, part: u8, addend: f64) -> Operand {
        let (vector, exponent) = (self.word_vector(word), self.splat(TWO_TO_THE_52));
        let biased = self.interleave(part, vector, exponent);
        let bias = self.splat_double((52_f64.exp2() - addend).to_bits());
        self.binary(VEX_Vsubpd_ymm_ymm_ymmm256, biased, bias)
    }

    /// `(n + 1/2) / d` is at least `1/2d` from any integer, which is far more than a double's
    /// reciprocal and product can be off by. Adding a large constant then rounds it to an integer
    /// in the low word. The reciprocal is a form of the divisor, so it is hoisted as far as that.
    pub(super) fn vector_divide(&mut self, dividend: Value, divisor: Value) -> Operand {
        let (dividend, divisor) = (self.word(dividend), self.word(divisor));
        let rounds_down =
            self.function.env.float_controls[Type::I32].rounding == Rounding::TowardZero;
        let addends = [if rounds_down { 0.0 } else { -0.5 }, 1.5 * 52_f64.exp2()];
        let [to_floor, to_integer] = addends.map(|addend: f64| self.splat_double(addend.to_bits()));
        let parts = [0, 1].map(|part| {
            let own = if self.is_uniform(divisor) { 0 } else { part };
            let reciprocals = self.form(divisor, Form::Reciprocals { part: own }, |s| {
                let (one, divisors) = (
                    s.splat_double(1_f64.to_bits()),
                    s.unsigned_part(divisor, own, 0.0),
                );
                s.binary(VEX_Vdivpd_ymm_ymm_ymmm256, one, divisors)
            });
            let dividends = self.unsigned_part(dividend, part, 0.5);
            let quotients = self.fma(true, [dividends, reciprocals, to_floor], [false; 3]);
            self.binary(VEX_Vaddpd_ymm_ymm_ymmm256, quotients, to_integer)
        });
        self.separate(parts)[0]
    }
}
