#version 460

layout(binding = 0) uniform sampler2D picture;
layout(location = 0) out vec2 lod;

void main() {
    // The left quad has one coordinate throughout, and the right one steps two texels a pixel.
    lod = textureQueryLod(picture, vec2(max(gl_FragCoord.x, 2.0) / 2.0, 0.5));
}
