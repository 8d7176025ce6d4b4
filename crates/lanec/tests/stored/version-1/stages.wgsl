@id(3) override SCALE: f32 = 1.0;
override BIAS: f32 = 0.0;
var<immediate> offset: f32;
@group(0) @binding(0) var<storage> numbers: array<f32>;
@group(1) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var picture: texture_2d_array<f32>;
@group(0) @binding(3) var filtering: sampler;

@compute @workgroup_size(1)
fn sum(@builtin(global_invocation_id) id: vec3u) {
    sums[id.x] += numbers[id.x] * SCALE + BIAS + offset;
}

struct Corner { @builtin(position) position: vec4f, @location(0) uv: vec2f }

@vertex
fn place(@location(0) uv: vec2f, @location(1) depth: f32) -> Corner {
    return Corner(vec4f(uv, depth, 1.0), uv * 2.0);
}

struct Pixel { @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }

@fragment
fn shade(@location(0) uv: vec2f, @location(1) @interpolate(flat) layer: u32) -> Pixel {
    return Pixel(textureSample(picture, filtering, uv, layer), uv.x);
}
