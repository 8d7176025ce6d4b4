#version 460

layout(binding = 0) uniform sampler3D smooth_volume;
layout(binding = 1) uniform sampler3D blocky_volume;
layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;

void main() {
    out0 = texture(smooth_volume, uv.xyz * 0.5);
    out1 = textureLod(smooth_volume, uv.zxy, uv.z * 2.0);
    out2 = textureLod(blocky_volume, uv.xyz * 1.7, 0.0);
    out3 = textureLodOffset(smooth_volume, uv.xyz, 0.0, ivec3(1, 2, -1));
}
