use serde_json::{Value, json};

use super::Sandbox;

/// The bundled Collatz job, changed.
fn collatz(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut job = sandbox.text("collatz.json").parse().unwrap();
    change(&mut job);
    sandbox.write("job.json", job.to_string());
}

#[test]
fn a_mismatch_shows_the_first_elements() {
    let sandbox = Sandbox::new();
    collatz(&sandbox, |job| {
        job["buffers"]["numbers"]["values"][2] = json!(4)
    });
    let ended = sandbox.expect(1, "run job.json collatz.json");
    ended.says(&[
        "\"steps\": 1 of 8 u32 elements differ: [2] is 2, expected 7",
        "1 passed, 1 failed",
    ]);
}

#[test]
fn repeated_runs_start_from_the_same_contents() {
    let ended = Sandbox::new().expect(
        0,
        "run scale.wgsl -b data=f32:1,2 --repeat 3 --print data --json",
    );
    let line = &ended.lines()[0];
    assert_eq!(line["values"]["data"], json!([2.0, 4.0]));
    assert!(line["run_ms"]["min"].as_f64() <= line["run_ms"]["median"].as_f64());
}

#[test]
fn another_subgroup_size_is_chosen_or_skipped() {
    let sandbox = Sandbox::new();
    collatz(&sandbox, |job| job["subgroup_size"] = json!(64));
    let line = |flags| {
        sandbox
            .expect(0, &format!("run --json job.json {flags}"))
            .lines()
            .remove(0)
    };
    assert_eq!(line("-t gfx1100")["wave_size"], 64);
    assert_eq!(line("-t gfx1100 --wave 32")["status"], "skip");
    assert_eq!(line("-t g13g")["status"], "skip");
}

#[test]
fn a_faulty_job_is_told_why() {
    let cases = [
        ("/version", json!(2), "reads versions up to 1"),
        ("/groups", json!([1]), "line 1"),
        (
            "/buffers/steps",
            json!({"size": 4, "expct": {}}),
            "unknown field `expct`",
        ),
        ("/buffers/steps/size", json!(1_u64 << 40), "over the limit"),
        (
            "/buffers/numbers/values/0",
            json!(-1),
            "\"-1\" is not a value of type u32",
        ),
        (
            "/buffers/numbers",
            json!({"file": "."}),
            "not a regular file",
        ),
        (
            "/buffers/numbers",
            json!({"size": 4, "address": 8}),
            "multiple of 16",
        ),
        (
            "/bindings/0/buffer",
            json!("other"),
            "no buffer or image \"other\"",
        ),
        ("/bindings/0/binding", json!(1), "bound twice"),
        (
            "/bindings/0/binding",
            json!(5),
            "uses set 0, binding 0, but nothing is bound",
        ),
        (
            "/shader",
            json!("rings.wgsl"),
            "a fragment shader runs over a `rectangle`",
        ),
    ];
    let sandbox = Sandbox::new();
    for (pointer, value, message) in cases {
        collatz(&sandbox, |job| *job.pointer_mut(pointer).unwrap() = value);
        sandbox.expect(1, "run -t interp job.json").says(&[message]);
    }
}

#[test]
fn no_name_leaves_the_output_directory() {
    let sandbox = Sandbox::new();
    collatz(&sandbox, |job| {
        job["buffers"]["../../loose"] = json!({"size": 1})
    });
    sandbox.write("...json", sandbox.read("job.json"));
    sandbox.expect(0, "run ...json --out out");
    assert_eq!(sandbox.list("out"), ["%2E%2E"]);
    assert_eq!(
        sandbox.list("out/%2E%2E"),
        ["..%2F..%2Floose.bin", "numbers.bin", "steps.bin"]
    );
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = Sandbox::new();
    sandbox.write("job/steps.bin", [9; 32]);
    collatz(&sandbox, |job| {
        job["buffers"]["steps"] = json!({"file": "job/steps.bin"})
    });
    sandbox
        .expect(1, "run job.json --out .")
        .says(&["it is also an input"]);
    assert_eq!(
        (sandbox.list("job").len(), sandbox.read("job/steps.bin")),
        (1, vec![9; 32])
    );
}

#[test]
fn an_endless_shader_is_stopped_on_every_runner() {
    let sandbox = Sandbox::new();
    let spin = super::SCALE.replace(
        "data[id.x] *= FACTOR;",
        "while data[0] < 1.0 { data[1] += 1.0; }",
    );
    sandbox.write("spin.wgsl", spin);
    for target in ["interp", "cpu", "gfx1100", "g13g"] {
        for what in ["spin.wgsl", "scale.wgsl -g 65535,65535,65535"] {
            let arguments = format!("run -t {target} {what} -b data=f32x2 --timeout 0.05");
            sandbox
                .expect(1, &arguments)
                .says(&["stopped after 50ms", "--timeout"]);
        }
    }
}

#[test]
fn a_job_saved_on_windows_gives_the_same_result() {
    let sandbox = Sandbox::new();
    sandbox.write("größe 数/ça.spv", sandbox.read("collatz.spv"));
    let text = sandbox
        .text("collatz.json")
        .replace("collatz.spv", "größe 数/ça.spv");
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    sandbox.write("ütf8.JSON", &text);
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("utf16.json", utf16);
    sandbox
        .expect(0, "run ütf8.JSON utf16.json")
        .says(&["2 passed"]);
}

#[test]
fn a_picture_that_is_written_reads_back() {
    let sandbox = Sandbox::new();
    sandbox.expect(0, "run -t interp rings.json --out out");
    assert_eq!(sandbox.read("out/rings/color.bin").len(), 256 * 256 * 4);
    let exact = "run -t interp rings.wgsl --expect color=out/rings/color.png";
    sandbox.expect(0, exact);
    sandbox
        .expect(1, &format!("{exact} --spec RINGS=3"))
        .says(&["channels differ: ("]);
}

#[test]
fn no_command_replaces_a_job_or_what_it_names() {
    let sandbox = Sandbox::new();
    sandbox.write("job.bin", [9; 32]);
    collatz(&sandbox, |job| {
        job["buffers"]["steps"] = json!({"file": "job.bin"})
    });
    sandbox.write(
        "jobs/job.json",
        sandbox
            .text("job.json")
            .replace("job.bin", "../out/job.bin")
            .replace("collatz.spv", "../collatz.spv"),
    );
    sandbox.write("out/job.bin", [9; 32]);
    for (arguments, input) in [
        ("run job.json --save steps=job.json", "job.json"),
        (
            "explain -t g13g job.json --html ./collatz.spv",
            "collatz.spv",
        ),
        ("compile -t g13g jobs/job.json -o out", "out/job.bin"),
    ] {
        let before = sandbox.read(input);
        sandbox.expect(1, arguments).says(&["it is also an input"]);
        assert_eq!(sandbox.read(input), before);
    }
}

#[test]
fn two_outputs_of_one_name_write_nothing() {
    let sandbox = Sandbox::new();
    let arguments = "run collatz.json --save steps=out/a.bin --save numbers=out/../out/a.bin";
    sandbox
        .expect(1, arguments)
        .says(&["two outputs have this name"]);
    assert!(sandbox.list("out").is_empty());
}

#[test]
fn a_name_that_is_given_twice_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "job.json",
        sandbox.text("collatz.json").replace("steps\"", "numbers\""),
    );
    sandbox
        .expect(1, "run job.json")
        .says(&["\"numbers\" is given twice at line"]);
}

#[test]
fn too_much_memory_is_refused_before_any_file_is_read() {
    let sandbox = Sandbox::new();
    collatz(&sandbox, |job| {
        job["buffers"]["numbers"] = json!({"file": "missing.bin"});
        job["images"] = json!({"large": {"size": [16384, 16384], "layers": 2}});
    });
    sandbox
        .expect(1, "run job.json")
        .says(&["the job's memory is over the limit"]);
}
