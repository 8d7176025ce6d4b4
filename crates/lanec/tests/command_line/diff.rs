use serde_json::json;

use super::Sandbox;

/// Saves a report of `(name, instructions, waves)`. No instructions stands for an error.
fn save(sandbox: &Sandbox, report: &str, shaders: &[(&str, u32, u32)]) {
    let line = |&(name, instructions, waves): &(&str, u32, u32)| {
        let line = json!({
            "version": 1,
            "path": format!("{report}/{name}.spv"),
            "name": name,
            "status": if instructions > 0 { "ok" } else { "error" },
            "instructions": instructions,
            "waves": waves,
        });
        format!("{line}\r\n")
    };
    sandbox.write(report, shaders.iter().map(line).collect::<String>());
}

fn reports(new: &[(&str, u32, u32)]) -> Sandbox {
    let sandbox = Sandbox::new();
    save(
        &sandbox,
        "old",
        &[("a", 100, 8), ("b", 200, 8), ("c", 100, 8)],
    );
    save(&sandbox, "new", new);
    sandbox
}

#[test]
fn totals_come_first_and_then_the_worst() {
    let sandbox = reports(&[("a", 102, 8), ("b", 220, 4), ("c", 90, 8), ("d", 1, 1)]);
    let ended = sandbox.expect(0, "diff old new");
    let words = ended.out.split_whitespace().collect::<Vec<_>>().join(" ");
    for piece in [
        "instructions 400 412 +3.00% 1 2",
        "waves 24 20 -16.67% 0 1",
        "hurt in instructions: 2 200 220 +10.00% new/b.spv 100 102 +2.00% new/a.spv",
        "only in the new report: 1 new/d.spv",
    ] {
        assert!(words.contains(piece), "no {piece:?} in {words}");
    }
}

#[test]
fn the_gate_judges_each_shader() {
    let sandbox = reports(&[("a", 110, 8), ("b", 100, 4), ("c", 100, 8)]);
    sandbox.expect(0, "diff old new --fail-above 10");
    sandbox
        .expect(1, "diff old new --fail-above 9.5%")
        .says(&["new/a.spv"]);
    sandbox
        .expect(1, "diff old new --fail-above 10 --by waves")
        .says(&["new/b.spv"]);
}

#[test]
fn the_gate_fails_on_a_new_error_and_with_nothing_to_judge() {
    let broken = reports(&[("a", 0, 0), ("b", 200, 8)]);
    broken
        .expect(1, "diff old new --fail-above 50")
        .says(&["newly failing"]);
    let unrelated = reports(&[("z", 5, 5)]);
    unrelated
        .expect(1, "diff old new --fail-above 50")
        .says(&["no shader has instructions"]);
}

#[test]
fn it_reads_what_compile_saves_and_refuses_later_versions() {
    let sandbox = Sandbox::new();
    let saved = sandbox
        .expect(0, "compile -t gfx1100 --json collatz.spv scale.wgsl")
        .out;
    sandbox.write("old", &saved);
    sandbox
        .expect(0, "diff old old --fail-above 0")
        .says(&["shaders compared: 2"]);
    sandbox.write("later", saved.replace("\"version\":1", "\"version\":2"));
    sandbox
        .expect(1, "diff old later")
        .says(&["later: it has version 2"]);
    sandbox
        .expect(1, "diff old scale.wgsl")
        .says(&["not the output of --json"]);
}

#[test]
fn a_figure_that_is_no_number_is_refused() {
    let sandbox = reports(&[("a", 100, 8), ("b", 999, 8)]);
    sandbox.write("new", sandbox.text("new").replace("999", "\"999\""));
    sandbox
        .expect(1, "diff old new --fail-above 0")
        .says(&["new/b.spv", "instructions, which is not a number"]);
}
