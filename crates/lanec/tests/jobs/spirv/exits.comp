#version 460
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer In { uint data[]; };
layout(binding = 1) writeonly buffer Out { uint results[]; };

uint next = gl_LocalInvocationIndex;

void put(uint value) {
    results[next] = value;
    next += gl_WorkGroupSize.x;
}

uint search(uint x) {
    for (uint a = 0; a < 6; a++) {
        if ((x >> a & 7) == 1) continue;
        for (uint b = 0; b < a; b++) {
            switch (x >> (a + b) & 7) {
            case 0: return a * 10 + b;
            case 1: x += 3;
            case 2: if (x % 3 == 0) break; x ^= 0x55;
            default: if (x % 5 == 0) continue; x = x * 3 + 1;
            case 5: case 6: x -= b; break;
            case 7: if (b == 2) return 99;
            }
            if (x % 11 == 0) break;
            x += 17;
        }
    }
    return x;
}

uint classify(uint x) {
    uint sum = 0;
    switch (x % 23) {
    case 0: sum += 1; break;
    case 1: sum += 2;
    case 2: sum += 5; if (x > 40) return 7; break;
    case 3: sum += 10; break;
    case 4: sum += 17;
    case 5: sum += 26; if (x > 40) return 7; break;
    case 6: sum += 37; break;
    case 7: sum += 50;
    case 8: sum += 65; if (x > 40) return 7; break;
    case 9: sum += 82; break;
    case 10: sum += 101;
    case 11: sum += 122; if (x > 40) return 7; break;
    case 12: sum += 145; break;
    case 13: sum += 170;
    case 14: sum += 197; if (x > 40) return 7; break;
    case 15: sum += 226; break;
    case 16: sum += 257;
    case 17: sum += 290; if (x > 40) return 7; break;
    case 18: sum += 325; break;
    default: sum = 1000;
    }
    return sum;
}

uint sieve(uint x) {
    if (x % 41 == 0) return 4100;
    x += 41;
    if (x % 39 == 0) return 3900;
    x += 39;
    if (x % 37 == 0) return 3700;
    x += 37;
    if (x % 35 == 0) return 3500;
    x += 35;
    if (x % 33 == 0) return 3300;
    x += 33;
    if (x % 31 == 0) return 3100;
    x += 31;
    if (x % 29 == 0) return 2900;
    x += 29;
    if (x % 27 == 0) return 2700;
    x += 27;
    if (x % 25 == 0) return 2500;
    x += 25;
    if (x % 23 == 0) return 2300;
    x += 23;
    if (x % 21 == 0) return 2100;
    x += 21;
    if (x % 19 == 0) return 1900;
    x += 19;
    if (x % 17 == 0) return 1700;
    x += 17;
    if (x % 15 == 0) return 1500;
    x += 15;
    if (x % 13 == 0) return 1300;
    x += 13;
    if (x % 11 == 0) return 1100;
    x += 11;
    if (x % 9 == 0) return 900;
    x += 9;
    if (x % 7 == 0) return 700;
    x += 7;
    if (x % 5 == 0) return 500;
    x += 5;
    return x;
}

void main() {
    uint i = gl_LocalInvocationIndex, x = data[i + 16];
    put(search(x)); put(classify(i)); put(classify(x)); put(sieve(i + 2)); put(sieve(x));
    uint trips = 0;
    do {
        trips++;
        if (x % 2 == 0) { x /= 2; if (x % 4 == 1) continue; x += 3; }
        if (trips > i) { put(x); return; }
        x = x / 3 + 1;
    } while (x > 9);
    put(trips);
}
