use super::Sandbox;

#[test]
fn one_file_gives_a_listing_and_statistics() {
    let ended = Sandbox::new().expect(0, "compile -t gfx1100 collatz.spv");
    ended.says(&["collatz.comp:15", "s_endpgm", "VGPRs", "16 waves"]);
}

#[test]
fn a_bad_item_stops_no_other() {
    let sandbox = Sandbox::new();
    let spirv = sandbox.read("collatz.spv");
    sandbox.write("in/a.spv", "not a shader");
    sandbox.write("in/b.spv", &spirv[..spirv.len() - 6]);
    sandbox.write("in/c.SPV", &spirv);
    let lines = sandbox
        .expect(1, "compile -t g13g --json -o out in missing.spv")
        .lines();
    let statuses: Vec<_> = lines.iter().map(|line| &line["status"]).collect();
    assert_eq!(statuses, ["error", "error", "ok", "error"]);
    assert!(lines[0]["detail"].as_str().unwrap().contains("not SPIR-V"));
    assert_eq!(
        (&lines[2]["path"], &lines[2]["version"]),
        (&"in/c.SPV".into(), &1.into())
    );
    assert!(
        sandbox
            .list("out")
            .iter()
            .all(|name| name.starts_with("c."))
    );
}

#[test]
fn inputs_of_one_name_get_outputs_of_their_own() {
    let sandbox = Sandbox::new();
    sandbox.write("x/a.spv", sandbox.read("collatz.spv"));
    sandbox.write("y/a.wgsl", super::SCALE);
    sandbox
        .expect(0, "compile -t gfx1100 -o out x y")
        .says(&["saved as a-2"]);
    assert_eq!(
        sandbox.list("out"),
        ["a-2.hsaco", "a-2.json", "a.hsaco", "a.json"]
    );
    assert_ne!(sandbox.read("out/a.hsaco"), sandbox.read("out/a-2.hsaco"));
}

#[test]
fn threads_change_no_byte() {
    let sandbox = Sandbox::new();
    for threads in [1, 3] {
        let arguments =
            format!("compile -t gfx1030 -j {threads} -o {threads} collatz.spv scale.wgsl");
        sandbox.expect(0, &arguments);
    }
    for name in sandbox.list("1") {
        assert_eq!(
            sandbox.read(&format!("1/{name}")),
            sandbox.read(&format!("3/{name}"))
        );
    }
}

#[test]
fn a_launch_description_replaces_its_like_but_never_a_job() {
    let sandbox = Sandbox::new();
    let job = sandbox.read("collatz.json");
    let refused = sandbox.expect(1, "compile -t gfx1100 -o . collatz.spv");
    refused.says(&["collatz.json", "not a launch description"]);
    assert_eq!(sandbox.read("collatz.json"), job);
    for target in ["gfx1100", "gfx900"] {
        sandbox.expect(0, &format!("compile -t {target} -o out collatz.json"));
        assert!(sandbox.text("out/collatz.json").contains(target));
    }
}

#[test]
fn a_shaders_files_appear_together_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("out/collatz.hsaco/in-the-way", "");
    sandbox
        .expect(1, "compile -t gfx1100 -o out collatz.spv")
        .says(&["cannot write"]);
    assert_eq!(sandbox.list("out"), ["collatz.hsaco"]);
}

#[test]
fn an_empty_directory_and_a_huge_file_are_errors() {
    let sandbox = Sandbox::new();
    sandbox.write("empty/notes.txt", "");
    std::fs::File::create(sandbox.path("huge.spv"))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    let ended = sandbox.expect(1, "compile -t g13g empty huge.spv");
    ended.says(&["holds no shaders", "huge.spv is over the limit"]);
}

#[test]
fn a_piece_goes_when_new_code_lacks_it() {
    let sandbox = Sandbox::new();
    sandbox.write("x/a.spv", sandbox.read("collatz.spv"));
    sandbox.write("y/a.wgsl", "@compute @workgroup_size(1) fn main() {}");
    sandbox.expect(0, "compile -t g13g -o out x");
    assert_eq!(sandbox.list("out"), ["a.bin", "a.json", "a.preamble.bin"]);
    sandbox.expect(0, "compile -t g13g -o out y");
    assert_eq!(sandbox.list("out"), ["a.bin", "a.json"]);
}

#[test]
fn the_longest_names_are_written_whole_or_not_at_all() {
    let sandbox = Sandbox::new();
    for (status, length, files) in [(1, 250, 0), (0, 249, 2)] {
        let name = "n".repeat(length) + ".spv";
        sandbox.write(&name, sandbox.read("collatz.spv"));
        sandbox.expect(status, &format!("compile -t gfx1100 -o out {name}"));
        assert_eq!(sandbox.list("out").len(), files);
    }
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_an_error_only_where_it_stands_for_a_shader() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.spv", sandbox.read("collatz.spv"));
    let link = |to, name| std::os::unix::fs::symlink(to, sandbox.path(name)).unwrap();
    link("nowhere", "in/notes");
    link("nowhere", "in/.#a.spv");
    link(".", "in/again");
    assert_eq!(
        sandbox.expect(0, "compile -t g13g --json in").lines().len(),
        1
    );
    link("nowhere", "in/b.spv");
    sandbox
        .expect(1, "compile -t g13g in")
        .says(&["cannot read in/b.spv"]);
}

#[cfg(unix)]
#[test]
fn a_name_stays_on_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a\nok.spv", sandbox.read("collatz.spv"));
    sandbox
        .expect(0, "compile -t g13g in")
        .says(&["in/a\\nok.spv"]);
    let mut spirv = sandbox.read("collatz.spv");
    let name = spirv.windows(12).position(|it| it == b"collatz.comp");
    spirv[name.unwrap() + 7] = b'\n';
    sandbox.write("b.spv", spirv);
    sandbox
        .expect(0, "explain -t g13g b.spv")
        .says(&["collatz\\ncomp:15"]);
}

#[test]
fn flags_give_the_pipeline_state_that_a_shader_lacks() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "lookup.wgsl",
        "enable wgpu_binding_array;
        @group(0) @binding(0) var images: binding_array<texture_2d<f32>>;
        @vertex fn main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            return textureLoad(images[index], vec2(0), 0);
        }",
    );
    let launch = |flags| {
        sandbox.expect(0, &format!("compile -t gfx1030 -o out lookup.wgsl {flags}"));
        let launch = sandbox.text("out/lookup.json");
        let length = launch.parse::<serde_json::Value>().unwrap()["bindings"][0]["count"].as_u64();
        (launch.contains("\"primitive_id\""), length)
    };
    assert_eq!(launch(""), (false, Some(4096)));
    assert_eq!(
        launch("--primitive-id --unsized-descriptors 9"),
        (true, Some(9))
    );
}
