//! Float modes, and the corners of expanded functions.

use ir_core::{Function, Op, Strictness};

use crate::assemble::Compute;
use crate::control_flow::interpret;

/// Computes `%result` from the f32 `%f`. The f16 type is `%f16`, and `%glsl` is GLSL.std.450.
fn function(annotations: &str, body: &str) -> Function {
    let shader = Compute {
        annotations: &format!(r#"%glsl = ExtInstImport "GLSL.std.450"; {annotations}"#),
        declarations: "%f16 = TypeFloat 16; %fast = Constant %u32 458767",
        body: &format!(
            "%f = Bitcast %f32 %x; {body}; %bits = Bitcast %u32 %result; Store %cell %bits"
        ),
        functions: "",
    };
    shader.translate().unwrap().function
}

fn apply(function: &Function, x: f32) -> f32 {
    f32::from_bits(interpret(function, x.to_bits()))
}

#[test]
fn results_that_only_copy_bits_are_flushed() {
    for body in [
        "FNegate %f32 %f",
        "ExtInst %f32 %glsl 4 %f",
        "ExtInst %f32 %glsl 66 %f",
        "ExtInst %f32 %glsl 70 %f %f %f",
    ] {
        let body = &format!("%result = {body}");
        let magnitude = |modes| apply(&function(modes, body), 1e-40).abs();
        let modes = ["", "ExecutionMode %main DenormFlushToZero 32"];
        assert_eq!(modes.map(magnitude), [1e-40, 0.0], "{body}");
    }
}

#[test]
fn a_conversion_may_round_to_nearest_against_the_default() {
    let body = "%half = FConvert %f16 %f; %result = FConvert %f32 %half";
    let nearest = function("", body);
    let modes = "ExecutionMode %main RoundingModeRTZ 16; Decorate %half FPRoundingMode 0";
    let overridden = function(modes, body);
    // Every tie of every exponent is among these, with both of its neighbours.
    for tie in (0x3200_0000..0x4800_0000)
        .step_by(0x1000)
        .chain([0x7f7f_ffff])
    {
        for bits in [tie - 1, tie, tie + 1, tie | 1 << 31] {
            let results = [&overridden, &nearest].map(|function| interpret(function, bits));
            assert_eq!(results[0], results[1], "{bits:#x}");
        }
    }
    assert!(apply(&overridden, f32::NAN).is_nan());
}

#[test]
fn quantizing_overflows_and_underflows_in_any_rounding_mode() {
    for modes in ["", "ExecutionMode %main RoundingModeRTZ 16"] {
        let quantize = function(modes, "%result = QuantizeToF16 %f32 %f");
        let results = [-1e5, 65504.0, 6.103e-5].map(|x| apply(&quantize, x));
        assert_eq!(results, [f32::NEG_INFINITY, 65504.0, 0.0]);
    }
}

#[test]
fn a_type_without_a_fast_math_default_has_no_freedoms() {
    let strictness = |types: &[&str]| {
        let mode = |ty| format!("ExecutionModeId %main FPFastMathDefault {ty} %fast;");
        let body = "%h = FConvert %f16 %f; %sum = FAdd %f16 %h %h; %result = FConvert %f32 %sum";
        let function = function(&types.iter().map(mode).collect::<String>(), body);
        let mut insts = function.values().iter().map(|&value| function[value]);
        insts.find(|inst| inst.op == Op::FAdd).unwrap().strictness
    };
    assert_eq!(strictness(&["%f32", "%f16"]), Strictness::empty());
    assert_eq!(strictness(&["%f32"]), Strictness::all());
}

#[test]
fn strict_functions_mind_infinities_and_their_domains() {
    let strict = "ExecutionModeId %main FPFastMathDefault %f32 %c0";
    let diagonal = function(strict, "%result = ExtInst %f32 %glsl 25 %f %f");
    for x in [1.0, f32::MAX, f32::INFINITY] {
        assert!((apply(&diagonal, x) - std::f32::consts::FRAC_PI_4).abs() < 1e-6);
    }
    assert!(apply(&diagonal, f32::NAN).is_nan());
    let acosh = function(strict, "%result = ExtInst %f32 %glsl 23 %f");
    assert!([-1e9, -1.0, 0.5].iter().all(|&x| apply(&acosh, x).is_nan()));
}

#[test]
fn a_wide_exponent_keeps_its_size() {
    let shader = Compute {
        annotations: r#"%glsl = ExtInstImport "GLSL.std.450""#,
        declarations: "%i64 = TypeInt 64 1; %tiny = Constant %i64 0 4294967295",
        ..Compute::of(
            "%f = Bitcast %f32 %x; %y = ExtInst %f32 %glsl 53 %f %tiny
            %bits = Bitcast %u32 %y; Store %cell %bits",
        )
    };
    assert_eq!(apply(&shader.translate().unwrap().function, 1.0), 0.0);
}

#[test]
fn a_fraction_rounds_toward_zero_if_asked() {
    let modes = "ExecutionMode %main RoundingModeRTZ 32";
    let fract = function(modes, "%result = ExtInst %f32 %glsl 10 %f");
    assert_eq!(apply(&fract, -1e-30), 1f32.next_down());
}

#[test]
fn expanded_functions_are_within_three_ulp() {
    use spirv::GlslStd450Op::*;
    let references = [
        (Tan, f64::tan as fn(f64) -> f64),
        (Asin, f64::asin),
        (Acos, f64::acos),
        (Atan, f64::atan),
        (Sinh, f64::sinh),
        (Cosh, f64::cosh),
        (Asinh, f64::asinh),
        (Acosh, f64::acosh),
        (Atanh, f64::atanh),
    ];
    for (op, reference) in references {
        let expanded = function(
            "",
            &format!("%result = ExtInst %f32 %glsl {} %f", op as u32),
        );
        for x in (0..u32::MAX).step_by(100_003).map(f32::from_bits) {
            let want = reference(x.into());
            // Vulkan lets `sinh` and `cosh` overflow with `exp`, at half the range.
            if (4.0 * want as f32).is_normal() {
                let size = want.abs() as f32;
                let error = (f64::from(apply(&expanded, x)) - want).abs();
                assert!(
                    error <= 3.0 * f64::from(size.next_up() - size),
                    "{op:?}({x})"
                );
            }
        }
    }
}

#[test]
fn a_dot_product_is_fused_unless_it_may_not_contract() {
    let is_fused = |annotations| {
        let shader = Compute {
            annotations,
            declarations: "%pair = TypeVector %f32 2",
            ..Compute::of(
                "%f = Bitcast %f32 %x; %v = CompositeConstruct %pair %f %f; %dot = Dot %f32 %v %v",
            )
        };
        let function = shader.translate().unwrap().function;
        let mut ops = function.values().iter().map(|&value| function[value].op);
        ops.any(|op| op == ir_core::Op::FFma)
    };
    assert_eq!(
        ["", "Decorate %dot NoContraction"].map(is_fused),
        [true, false]
    );
}
