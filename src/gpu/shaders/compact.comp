// Moves the entries that an eviction keeps down. A workgroup takes a strip of one part of a head,
// and a thread one of its elements or its scale, so it alone reads what it overwrites.
#version 460
#include "common.glsl"
#include "page.glsl"

layout(local_size_x = 64) in;
layout(push_constant) uniform block { compact_arguments job; };

const int AT_ONCE = 8;  // entries whose loads wait together

#define IS_SCALE (THREAD == 32)

uint64_t array_of(int entry) {
    const uint64_t page = in_address(job.pages).at[entry >> 5];
    const uint64_t strip = strip_at(page, GROUP.z, GROUP.y, GROUP.x);
    return IS_SCALE ? strip + SCALES_OFFSET : strip;
}

int index_of(int entry) {
    return IS_SCALE ? entry & 31 : strip_index(GROUP.y, entry & 31, THREAD);
}

void main() {
    if (THREAD >= (BITS == 8 ? 33 : 32)) {
        return;
    }
    const int bits = IS_SCALE ? 16 : BITS;
    in_int kept = in_int(element_at(job.kept, GROUP.z, job.count * 4));
    for (int first = 0; first < job.count; first += AT_ONCE) {
        uint moved[AT_ONCE];
        UNROLLED(i, AT_ONCE) {
            const int from = kept.at[min(first + i, job.count - 1)];
            moved[i] = get_bits(bits, array_of(from), index_of(from));
        }
        UNROLLED(i, AT_ONCE) {
            if (first + i < job.count) {
                put_bits(bits, array_of(first + i), index_of(first + i), moved[i]);
            }
        }
    }
}
