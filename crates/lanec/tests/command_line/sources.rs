use serde_json::json;

use super::{SCALE, Sandbox};

fn scaled(sandbox: &Sandbox, arguments: &str) -> serde_json::Value {
    let ended = sandbox.expect(0, &format!("run {arguments} -b 0=f32:3 --print 0 --json"));
    ended.lines()[0]["values"]["data"][0].clone()
}

#[test]
fn overrides_and_entry_points_are_chosen_by_name() {
    let sandbox = Sandbox::new();
    let second = "@compute @workgroup_size(1) fn negate() { data[0] = -data[0]; }";
    sandbox.write("two.wgsl", format!("{SCALE}{second}"));
    assert_eq!(scaled(&sandbox, "two.wgsl -e main --spec FACTOR=1.5"), 4.5);
    assert_eq!(scaled(&sandbox, "two.wgsl -e negate"), -3.0);
    sandbox
        .expect(1, "compile -t g13g two.wgsl")
        .says(&["--entry: main, negate"]);
    sandbox
        .expect(1, "compile -t g13g scale.wgsl --spec FACTR=1")
        .says(&["no override \"FACTR\""]);
}

#[test]
fn a_job_gives_an_id_raw_bits_and_a_name_a_value() {
    let sandbox = Sandbox::new();
    sandbox.write("id.wgsl", format!("@id(7) {SCALE}"));
    for spec in [json!({"7": 4f32.to_bits()}), json!({"FACTOR": 4})] {
        let job = json!({
            "shader": "id.wgsl",
            "spec": spec,
            "groups": [1, 1, 1],
            "buffers": {"data": {"type": "f32", "values": [3], "expect": {"values": [12]}}},
            "bindings": [{"set": 0, "binding": 0, "buffer": "data"}],
        });
        sandbox.write("job.json", job.to_string());
        sandbox.expect(0, "run job.json");
    }
}

#[test]
fn a_wgsl_error_shows_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.wgsl", SCALE.replace("*= FACTOR", "*= missing"));
    let ended = sandbox.expect(1, "compile -t gfx1100 bad.wgsl");
    ended.says(&["bad.wgsl:5:19", "data[id.x] *= missing;"]);
}

#[test]
fn wgsl_saved_on_windows_gives_the_same_result() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Größe.WGSL",
        format!("\u{feff}// é\r\n{}", SCALE.replace('\n', "\r\n")),
    );
    assert_eq!(scaled(&sandbox, "Größe.WGSL"), 6.0);
}

#[test]
fn glsl_without_a_compiler_says_what_to_install() {
    let ended = Sandbox::new().expect(1, "compile -t gfx1100 collatz.comp");
    ended.says(&["glslc or glslangValidator", "install"]);
}

/// Puts a script on the path in place of a GLSL compiler.
#[cfg(unix)]
fn install(sandbox: &Sandbox, program: &str, script: &str) {
    // A child writes it, since a file that this process has open cannot be run by another test.
    let write = "mkdir -p bin && printf '#!/bin/sh\\n%s\\n' \"$1\" > bin/$0 && chmod +x bin/$0";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", write, program, script])
        .current_dir(sandbox.path(""));
    assert!(shell.status().unwrap().success());
}

#[cfg(unix)]
#[test]
fn either_glsl_compiler_gets_the_defines_and_includes() {
    let script =
        r#"echo "$@" > arguments; while [ "$1" != -o ]; do shift; done; /bin/cp collatz.spv "$2""#;
    for (program, stage) in [
        ("glslc", "-fshader-stage=comp"),
        ("glslangValidator", "-S comp"),
    ] {
        let sandbox = Sandbox::new();
        install(&sandbox, program, script);
        sandbox
            .expect(0, "compile -t gfx1100 collatz.comp -D TILE=4 -I lib")
            .says(&["s_endpgm"]);
        let arguments = sandbox.text("arguments");
        let wanted = [stage, "-DTILE=4", "-Ilib collatz.comp"];
        assert!(
            wanted.iter().all(|piece| arguments.contains(piece)),
            "{arguments}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_glsl_error_shows_its_line() {
    let sandbox = Sandbox::new();
    install(
        &sandbox,
        "glslc",
        "echo 'collatz.comp:17: error: made up' >&2; exit 1",
    );
    let ended = sandbox.expect(1, "compile -t gfx1100 collatz.comp");
    ended.says(&["collatz.comp:17: error: made up", "17 |         count++;"]);
}

#[cfg(unix)]
#[test]
fn options_go_before_a_job_and_a_name_before_the_stage_option() {
    let sandbox = Sandbox::new();
    install(&sandbox, "glslc", r#"echo "$@"; exit 1"#);
    let job = json!({"shader": "collatz.comp", "defines": {"A": 1, "AB": 2}, "includes": ["job"]});
    sandbox.write("job.json", job.to_string());
    let ended = sandbox.expect(
        1,
        "compile -t g13g job.json -D A=3 -I option --stage vertex",
    );
    ended.says(&[
        "-fshader-stage=comp",
        "out.spv -DAB=2 -DA=3 -I. -Ioption -Ijob",
    ]);
}

#[cfg(unix)]
#[test]
fn an_included_byte_order_mark_is_named() {
    let sandbox = Sandbox::new();
    install(&sandbox, "glslc", "echo 'a.h:1: error: made up'; exit 1");
    sandbox.write("a.h", "\u{feff}#define A 1");
    sandbox
        .expect(1, "compile -t g13g collatz.comp")
        .says(&["no byte-order mark"]);
}

#[test]
fn carriage_returns_alone_end_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("a.wgsl", SCALE.replace('\n', "\r"));
    sandbox
        .expect(0, "explain -t g13g a.wgsl")
        .says(&["a.wgsl:5 | data[id.x] *= FACTOR;"]);
}

#[cfg(unix)]
#[test]
fn a_compiler_that_dies_is_not_taken_for_invalid_glsl() {
    let sandbox = Sandbox::new();
    install(&sandbox, "glslc", "kill -9 $$");
    sandbox
        .expect(1, "compile -t g13g collatz.comp")
        .says(&["the GLSL compiler ended with signal"]);
}
