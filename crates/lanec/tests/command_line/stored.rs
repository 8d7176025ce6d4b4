//! Files as users stored them. They are never changed: a new version gets files of its own.

use serde_json::Value;

use super::Sandbox;

fn version_1() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy_from("tests/stored/version-1");
    sandbox
}

#[test]
fn version_1_jobs_pass_with_every_field_in_use() {
    let ended = version_1().expect(
        0,
        "run -t interp --json compute.json vertex.json fragment.json",
    );
    let outcome = |line: &Value| format!("{} {}", line["status"], line["checked"]);
    let outcomes: Vec<_> = ended.lines().iter().map(outcome).collect();
    assert_eq!(outcomes, ["\"pass\" 1", "\"pass\" 2", "\"pass\" 2"]);
}

#[test]
fn a_version_1_baseline_compares_with_a_report_of_today() {
    let sandbox = version_1();
    let mut today = String::new();
    for command in ["compile -t gfx1100", "compile -t g13g", "run -t gfx1100"] {
        today += &sandbox
            .expect(1, &format!("{command} --json compute.json missing.json"))
            .out;
    }
    sandbox.write("today.jsonl", &today);
    let ended = sandbox.expect(0, "diff baseline.jsonl today.jsonl --fail-above 1000 --by instructions,code_bytes,vgprs,gprs,waves,executed_instructions");
    ended.says(&["shaders compared: 3"]);
    for (old, new) in sandbox.text("baseline.jsonl").lines().zip(today.lines()) {
        let [old, new] = [old, new].map(|line| line.parse::<Value>().unwrap());
        let mut keys = old.as_object().unwrap().keys();
        assert_eq!(keys.find(|key| new.get(key).is_none()), None);
    }
}
