use super::{Ended, Sandbox};

/// Checks two workgroups of 64. The body is on line 7.
fn check(status: i32, body: &str) -> Ended {
    let sandbox = Sandbox::new();
    let shader = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @group(0) @binding(1) var<storage, read_write> counter: atomic<u32>;
        var<workgroup> tile: array<u32, 64>;
        var<workgroup> total: atomic<u32>;
        @compute @workgroup_size(64)
        fn main(@builtin(local_invocation_index) i: u32, @builtin(global_invocation_id) g: vec3u) {{
            {body}
        }}"
    );
    sandbox.write("a.wgsl", shader);
    sandbox.expect(status, "run --check a.wgsl -g 2 -b 0=u32x128 -b 1=u32x1")
}

#[test]
fn correct_shaders_pass() {
    for body in [
        "tile[i] = i; workgroupBarrier(); data[g.x] = tile[63 - i];",
        "data[g.x] = i; storageBarrier(); tile[i] = data[g.x ^ 63];",
        "atomicAdd(&total, 1u); workgroupBarrier(); atomicAdd(&counter, atomicLoad(&total));",
        "data[0] = 1u;",
        "if g.x < 64 { data[i] = i; storageBarrier(); atomicAdd(&counter, 1u); }
         else if atomicLoad(&counter) == 64 { data[g.x] = data[i]; }",
    ] {
        check(0, body);
    }
}

#[test]
fn a_stray_access_names_its_invocation_and_line() {
    check(1, "data[g.x + 1] = i;").says(&[
        "out of bounds:",
        "invocation (63, 0, 0) of workgroup (1, 0, 0) writes byte 512 of \"data\", which has 512 bytes",
        "a.wgsl:7 | data[g.x + 1] = i;",
    ]);
    check(1, "data[g.x] = tile[i - 1];").says(&["reads byte -4 of shared variable \"tile\""]);
}

#[test]
fn races_are_found_in_shared_and_buffer_memory() {
    let shared = check(1, "tile[i] = i;\ndata[g.x] = tile[i ^ 1];");
    shared.says(&[
        "data race",
        "a.wgsl:8",
        "(1, 0, 0) of workgroup (0, 0, 0) also writes",
        "a.wgsl:7",
    ]);
    let across = check(1, "if g.x % 64 == 0 { data[0] += 1u; } storageBarrier();");
    across.says(&["data race", "workgroup (1, 0, 0) reads byte 0 of \"data\""]);
    let unfenced = check(
        1,
        "data[g.x] = i; workgroupBarrier(); tile[i] = data[g.x ^ 63];",
    );
    unfenced.says(&["data race"]);
}

#[test]
fn a_barrier_that_some_skip_is_found() {
    for condition in ["i < 32", "i != 5"] {
        let ended = check(
            1,
            &format!("if {condition} {{ workgroupBarrier(); }} data[g.x] = i;"),
        );
        ended.says(&[
            "divergent barrier",
            "waits at a barrier without invocation (",
            "a.wgsl:7",
        ]);
    }
}

#[test]
fn unwritten_shared_memory_is_found() {
    let sandbox = Sandbox::new();
    sandbox.write("a.spv", include_bytes!("unwritten.spv"));
    let line = sandbox
        .expect(1, "run --check --json a.spv -b 0=u32x4")
        .lines()
        .remove(0);
    let finding = &line["findings"][0];
    assert_eq!(
        (&finding["fault"], &finding["count"]),
        (&"uninitialized read".into(), &1.into())
    );
    assert_eq!(finding["events"][0]["line"], 13);
}

#[test]
fn debug_printf_prints_for_each_active_lane() {
    let sandbox = Sandbox::new();
    sandbox.write("a.spv", include_bytes!("printf.spv"));
    let ended = sandbox.expect(0, "run --check a.spv");
    assert!(
        ended
            .out
            .starts_with("lane 0 has 0.0, -0.5\nlane 2 has 2.0, -0.5\npass"),
        "{ended:?}"
    );
}
