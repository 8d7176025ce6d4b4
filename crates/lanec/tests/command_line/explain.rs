use super::Sandbox;

#[test]
fn code_branches_and_registers_lead_to_source_lines() {
    for (target, registers) in [
        ("gfx1100", "VGPRs"),
        ("g13g", "register halves"),
        ("cpu", "vector registers"),
    ] {
        let ended = Sandbox::new().expect(0, &format!("explain -t {target} collatz.spv"));
        ended.says(&[
            "; collatz.comp:19 | steps[index] = count;",
            "divergent loop exit  collatz.comp:15 | while (n > 1) {",
            "InvocationId.x at collatz.comp:9, through collatz.comp:13",
            &format!("; peak of {registers}"),
            &format!("Live {registers}: "),
            "carried by a loop or branch",
        ]);
    }
}

#[test]
fn occupancy_names_its_limit() {
    let sandbox = Sandbox::new();
    let body = "tile[id.x] = data[id.x]; workgroupBarrier(); data[id.x] = tile[id.y];";
    let shader = super::SCALE.replace("data[id.x] *= FACTOR;", body);
    sandbox.write(
        "tile.wgsl",
        shader + "var<workgroup> tile: array<f32, 5000>;",
    );
    let ended = sandbox.expect(0, "explain -t gfx900 --brief tile.wgsl");
    ended.says(&["holds 1 of at most 10 waves", "It uses 20000 bytes of LDS"]);
    assert!(!ended.out.contains("s_endpgm"));
}

#[test]
fn the_page_stands_alone_and_keeps_text_as_text() {
    let sandbox = Sandbox::new();
    let attack = "</div><script>alert(1)</script><img src=x onerror=\"alert(1)\">";
    sandbox.write(
        "<b>.wgsl",
        super::SCALE.replace("FACTOR;\n}", &format!("FACTOR; // {attack}\n}}")),
    );
    sandbox.expect(0, "explain -t gfx1100 <b>.wgsl --html page.html");
    let page = sandbox.text("page.html");
    assert_eq!(page.matches("<script").count(), 1);
    assert!(page.contains("&#60;img src=x") && page.contains("<title>&#60;b&#62;.wgsl"));
    assert!(
        !["<img", "<link", "http", " src=\""]
            .iter()
            .any(|outside| page.contains(outside))
    );
    assert!(page.matches("data-line=\"0-5\"").count() > 2);
    assert!(page.contains("id=\"plot\"") && page.contains("id=\"graph\""));
}

#[test]
fn a_shader_without_lines_is_still_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("a.spv", include_bytes!("printf.spv"));
    sandbox
        .expect(0, "explain -t gfx1100 a.spv")
        .says(&["no line information", "s_endpgm"]);
}
