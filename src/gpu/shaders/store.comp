// Writes keys and values into the cache. A workgroup takes one part of eight heads of one place.
#version 460
#include "common.glsl"
#include "page.glsl"
#include "turn.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { store_arguments job; };

READING(in_place, store_place, 8);

// Drivers may pack by truncating, so the float is first rounded to the nearest even.
uint half_bits(float x) {
    const uint bits = floatBitsToUint(clamp(x, -65504, 65504));
    return packHalf2x16(vec2(uintBitsToFloat(bits + 0xFFF + (bits >> 13 & 1) & ~0x1FFFu), 0));
}

// Every thread calls this.
float largest_of_run(float x) {
    run_terms[THREAD] = x;
    barrier();
    uint largest = 0;
    UNROLLED(i, 32) {
        largest = max(largest, magnitude_bits(run_terms[RUN * 32 + i]));
    }
    barrier();
    return uintBitsToFloat(largest);
}

void main() {
    const store_place place = in_place(job.places).at[GROUP.x];
    const int head = GROUP.y * (GPU_THREADS / 32) + RUN;
    const int part = GROUP.z;
    in_float source = in_float(element_at(part == VALUES ? job.values : job.keys,
                                                place.row * KV_HEADS + min(head, KV_HEADS - 1),
                                                HEAD_SIZE * 4));
    float elements[STRIPS];
    if (part == VALUES) {
        UNROLLED(strip, STRIPS) {
            const int i = strip * 32 + LANE;
            elements[strip] = i < HEAD_SIZE ? source.at[i] : 0;
        }
    } else {
        turn_head(source, job.turning, part == GROUPED_KEYS, place.row, elements);
    }
    UNROLLED(strip, STRIPS) {
        const float x = elements[strip];
        const float largest = BITS == 8 ? largest_of_run(x) : 0;
        const uint code = uint(int(roundEven(x * coding_factor(largest))));
        const uint64_t to = strip_at(place.page, head, part, strip);
        if (head < KV_HEADS) {
            put_bits(BITS, to, strip_index(part, place.slot, LANE),
                     BITS == 32 ? floatBitsToUint(x) : BITS == 16 ? half_bits(x) : code);
        }
        if (head < KV_HEADS && BITS == 8 && LANE == 0) {
            put_bits(16, to + SCALES_OFFSET, place.slot, half_bits(largest / 127));
        }
    }
}
