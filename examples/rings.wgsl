// Rings around a bright disc. The derivatives keep their edges one pixel wide at any size.

override RINGS: f32 = 9.0;

@fragment
fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
    let radius = length(uv - 0.5);
    let wave = sin(radius * RINGS * 12.566371);
    let ring = clamp(wave / fwidthFine(wave) + 0.5, 0.0, 1.0);
    let tint = mix(vec3f(1.0, 0.6, 0.1), vec3f(0.1, 0.4, 1.0), uv.x);
    let glow = exp(-12.0 * radius * radius);
    return vec4f(tint * (0.15 + 0.85 * ring) * glow + pow(glow, 24.0), 1.0);
}
