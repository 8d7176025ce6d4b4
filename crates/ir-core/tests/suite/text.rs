//! The text form, and the verifier behind it.

use ir_core::Function;

use crate::analysis::random_function;

#[test]
fn printed_functions_parse_to_themselves() {
    for seed in 0..50 {
        let text = random_function(seed).to_string();
        assert_eq!(
            text.replace('\n', "\r\n")
                .parse::<Function>()
                .unwrap()
                .to_string(),
            text
        );
    }
}

#[test]
fn every_fixed_part_survives() {
    let text = "\
workgroup 8 8 1
subgroup 64
float i16 flush toward_zero
array shared 64 0
array constant 2 0 7 255
b0:
  v0 = load i32x2 [buffer -4 8 READ_ONLY] 1:i32, 16:i32 @3
  v1 = extract i32 [1] v0
  v2 = fadd i32 EXACT v1, 0x3f800000:i32
  v3 = atomic i32 [umax shared 0 4] 0:i32, v1, undef:i32
  barrier [workgroup device ACQUIRE GLOBAL]
  v4 = reduce i32 [fmin 16] v2
  v5 = interpolate i32 [location 2 1 linear centroid]
  v6 = image_sample i32x4 [2d 0 SAMPLER BIAS READ_ONLY] 0:i32, 1:i32, v4, v5, v5
  output [frag_depth 0 0] v3
  return
";
    assert_eq!(text.parse::<Function>().unwrap().to_string(), text);
}

#[test]
fn faults_are_named() {
    let diamond = "b0:\nc = elect bool\nif c else b2 merge b3\nb1:\nx = lane_id i32\njump b3\nb2:\njump b3\nb3:\n";
    let cases = [
        (
            "b0:\nx = iadd i32 y, y\nreturn".to_owned(),
            "`y` is never defined",
        ),
        (
            "b0:\nx = frob i32\nreturn".to_owned(),
            "line 2: `frob` is not an op",
        ),
        (
            "b0:\nx = iadd i32 1:i32, 1:i16\nreturn".to_owned(),
            "the types do not suit the op",
        ),
        (
            "b0:\njump b1\nb1:\nreturn".to_owned(),
            "leaves its construct early",
        ),
        (
            "b0:\nloop exit b2\nb1:\ncontinue b1\nb2:\nreturn".to_owned(),
            "b2: the block is unreachable",
        ),
        (
            format!("{diamond}y = not i32 x\nreturn"),
            "does not dominate",
        ),
        (
            format!("{diamond}y = phi i32 x\nreturn"),
            "one operand for each predecessor",
        ),
    ];
    for (text, fault) in cases {
        let error = text.parse::<Function>().unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
}
