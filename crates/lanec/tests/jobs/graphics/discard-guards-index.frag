#version 460

layout(location = 0) out float colour;

void main() {
    int x = int(gl_FragCoord.x), y = int(gl_FragCoord.y), index = x * 50000000;
    if (x > 0) {
        discard;
    }
    float array[80];
    array[index + y] = 2;
    array[index + 1] = 3;
    colour = array[index + 2 * y];
}
