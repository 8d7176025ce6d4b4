#version 460

layout(location = 0) in vec4 uv;
layout(location = 0) out vec4 out0;
layout(location = 1) out vec4 out1;
layout(location = 2) out vec4 out2;
layout(location = 3) out vec4 out3;
layout(location = 4) out vec4 out4;

void main() {
    vec4 curved = vec4(uv.x * uv.y, sin(uv.x * 3.0), uv.z * uv.z, uv.w);
    out0 = dFdxFine(curved);
    out1 = dFdyFine(curved);
    out2 = fwidthFine(curved);
    out3 = vec4(dFdxCoarse(uv.x), dFdyCoarse(uv.y), fwidthCoarse(uv.z), fwidth(uv.w));
    out4 = vec4(dFdx(uv.xz), dFdy(uv.yw));
}
