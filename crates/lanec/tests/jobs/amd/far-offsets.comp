#version 450
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { uint inputs[]; };
layout(binding = 1) buffer Out { uint outputs[]; };
layout(push_constant) uniform Push { uint words[32]; };

shared uint exchange[4200];
const uint primes[100] = uint[](
    2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71,
    73, 79, 83, 89, 97, 101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167, 173,
    179, 181, 191, 193, 197, 199, 211, 223, 227, 229, 233, 239, 241, 251, 257, 263, 269, 271, 277, 281,
    283, 293, 307, 311, 313, 317, 331, 337, 347, 349, 353, 359, 367, 373, 379, 383, 389, 397, 401, 409,
    419, 421, 431, 433, 439, 443, 449, 457, 461, 463, 467, 479, 487, 491, 499, 503, 509, 521, 523, 541);

void main() {
    uint id = gl_LocalInvocationIndex, x = inputs[id], common_ = inputs[9];
    uint own[1300];
    own[x % 1300] = x;
    own[1200] = id;
    own[common_ % 64 + 1100] = 5;
    own[1299] = x + 1;

    exchange[id] = x;
    exchange[id + 300] = x * 3;
    exchange[id + 4096] = x * 5;
    exchange[id + 4160] = x * 7;
    barrier();
    int before = int(x % 8) - 1;
    uint sum = exchange[before + 1] + exchange[before + 301] * 11 + exchange[before + 4097] * 13 + exchange[before + 4161] * 17;

    outputs[4 * id + 0] = sum;
    outputs[4 * id + 1] = own[x % 1300] + own[1200] * 3 + own[common_ % 64 + 1100] * 5 + own[1299];
    outputs[4 * id + 2] = words[x % 32] + words[common_ % 31 + 1] * 3 + words[30] + inputs[int(common_ % 2) - 2 + 5];
    outputs[4 * id + 3] = primes[x % 100] * primes[common_ % 100] + inputs[before + 2];
}
