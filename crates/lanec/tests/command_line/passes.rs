use super::Sandbox;

#[test]
fn each_pass_has_a_time() {
    let ended = Sandbox::new().expect(0, "passes -t gfx1100 collatz.spv");
    ended.says(&["spirv-in ", "select ", "total ", "100.0%"]);
}

#[test]
fn the_ir_after_a_pass_parses() {
    let sandbox = Sandbox::new();
    let ended = sandbox.expect(0, "passes -t g13g collatz.spv --dump lower");
    let text = ended.out.strip_prefix("; after lower\n").unwrap();
    ir_core::verify(&text.parse().unwrap()).unwrap();
    sandbox
        .expect(0, "passes -t g13g collatz.spv --dump all")
        .says(&["; after select"]);
    sandbox
        .expect(1, "passes -t g13g collatz.spv --dump lowr")
        .says(&["these ran: spirv-in, "]);
}

#[test]
fn the_graph_is_dot_and_follows_the_pass() {
    let sandbox = Sandbox::new();
    let graph = |flags| {
        sandbox
            .expect(0, &format!("passes -t gfx1100 collatz.spv --dot {flags}"))
            .out
    };
    let (early, late) = (graph("--dump spirv-in"), graph(""));
    assert!(
        late.starts_with("digraph {") && late.ends_with("}\n") && late.contains("collatz.comp:15")
    );
    assert!(early.matches("divergent if").count() > late.matches("divergent if").count());
}
