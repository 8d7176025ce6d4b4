use serde_json::json;

use super::Sandbox;

const AXPY: &str = "struct Push { count: u32, a: f32 }
var<immediate> push: Push;
@group(0) @binding(0) var<storage> x: array<f32>;
@group(1) @binding(2) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(2)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < push.count { y[id.x] += push.a * x[id.x]; }
}";

const COPY: &str = "@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var filtering: sampler;
@fragment
fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
    return textureSample(picture, filtering, uv);
}";

fn axpy(sandbox: &Sandbox, status: i32, flags: &str) -> super::Ended {
    sandbox.write("axpy.wgsl", AXPY);
    sandbox.expect(
        status,
        &format!("run axpy.wgsl -g 2 -p u32:3 -p f32:0.5 {flags}"),
    )
}

#[test]
fn what_the_shader_writes_is_printed() {
    let ended = axpy(&Sandbox::new(), 0, "-b x=f32:1,2,3,4 -b 1.2=f32x4");
    assert!(
        ended
            .out
            .starts_with("y: 4 x f32\n     0: 0.5 1.0 1.5 0.0\npass"),
        "{ended:?}"
    );
}

#[test]
fn numpy_and_raw_files_go_in_and_out() {
    let sandbox = Sandbox::new();
    axpy(
        &sandbox,
        0,
        "-b 0=f32:2,4,6 -b y=f32x3 --save y=y.npy --save x=x.raw",
    );
    assert!(
        sandbox
            .read("y.npy")
            .starts_with(b"\x93NUMPY\x01\x00v\x00{'descr': '<f4'")
    );
    let again = axpy(
        &sandbox,
        0,
        "-b x=x.raw -b y=y.npy --print y --print 0:u32 --json",
    );
    let bits = [2f32, 4.0, 6.0].map(f32::to_bits);
    assert_eq!(
        again.lines()[0]["values"],
        json!({"x": bits, "y": [2.0, 4.0, 6.0]})
    );
}

#[test]
fn an_expectation_has_a_tolerance() {
    let (sandbox, flags) = (
        Sandbox::new(),
        "-b x=f32:2,4 -b y=f32x2 --expect y=f32:1,2.1",
    );
    axpy(&sandbox, 1, flags).says(&["[1] is 2.0, expected 2.1"]);
    axpy(&sandbox, 0, &format!("{flags} --rtol 0.1"));
}

#[test]
fn what_is_missing_or_misnamed_is_spelt_out() {
    let sandbox = Sandbox::new();
    axpy(&sandbox, 1, "-b z=f32x1").says(&["no binding \"z\", only: x, y"]);
    axpy(&sandbox, 2, "-b x=u8:300").says(&["\"300\" is not a value of type u8"]);
    let bare = sandbox.expect(1, "run axpy.wgsl");
    bare.says(&["needs --buffer x=DATA --buffer y=DATA --push DATA (8 bytes)"]);
    sandbox
        .expect(2, "run collatz.json -g 2")
        .says(&["a job file gives its own"]);
}

#[test]
fn a_fragment_shader_samples_a_png() {
    let sandbox = Sandbox::new();
    sandbox.write("copy.wgsl", COPY);
    let copy = "run -t interp copy.wgsl --image picture=rings.png";
    sandbox.expect(0, &format!("{copy} --expect color=rings.png"));
    sandbox.expect(0, &format!("{copy} --size 3x2 --save color=small.npy"));
    assert!(String::from_utf8_lossy(&sandbox.read("small.npy")).contains("(2,3,4,)"));
    sandbox.expect(0, &format!("{copy} --size 3x2 --expect color=small.npy"));
}

#[test]
fn zeros_can_be_expected_but_nothing_twice() {
    let (sandbox, flags) = (Sandbox::new(), "-b x=f32x2 -b y=f32x2 --expect y=f32x");
    axpy(&sandbox, 0, &format!("{flags}2"));
    axpy(&sandbox, 1, &format!("{flags}4000000000")).says(&["over the limit"]);
    axpy(&sandbox, 1, &format!("{flags}1 --expect y=f32x2")).says(&["given twice"]);
}

#[test]
fn spirv_of_any_name_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("a.spirv", sandbox.read("collatz.spv"));
    sandbox.expect(0, "run a.spirv -b 0=u32:27 -b 1=u32x1 --expect 1=u32:111");
}
