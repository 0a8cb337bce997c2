// Normalises and quantises. A workgroup takes one row, and keeps it in registers.
#version 460
#include "common.glsl"
#include "sum.glsl"

layout(constant_id = 0) const int NORM = 0;
layout(constant_id = 1) const int WIDTH = 4;
layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { normalize_arguments job; };

#define QUANTIZING GPU_THREADS
#include "quantize.glsl"

const int STEPS = DIVIDE_UP(WIDTH, 4 * GPU_THREADS);

int first_of(int step) {
    return (step * GPU_THREADS + THREAD) * 4;
}

float mean_of(vec4 sums) {
    return sum_of_workgroup(sums.x + sums.y + sums.z + sums.w) / WIDTH;
}

void main() {
    vec4 x[STEPS];
    vec4 gains[STEPS];
    vec4 sums = vec4(0);
    UNROLLED(step, STEPS) {
        x[step] = load_four(element_at(job.x, GROUP.x, WIDTH * 4), first_of(step), WIDTH);
        gains[step] = NORM != 0 ? load_four(job.how.gain, first_of(step), WIDTH) : vec4(1);
        sums += x[step];
    }
    const float mean = (NORM & NORM_CENTRES) != 0 ? mean_of(sums) : 0;
    vec4 squares = vec4(0);
    UNROLLED(step, STEPS) {
        const bvec4 inside = lessThan(first_of(step) + ivec4(0, 1, 2, 3), ivec4(WIDTH));
        x[step] -= mix(vec4(0), vec4(mean), inside);
        squares = fma(x[step], x[step], squares);
    }
    const float factor = NORM != 0 ? inversesqrt(mean_of(squares) + job.how.epsilon) : 1;
    const uint64_t out_row = element_at(job.values, GROUP.x, WIDTH * 4);
    UNROLLED(step, STEPS) {
        vec4 result = x[step] * factor * gains[step];
        if ((NORM & NORM_SHIFTS) != 0) {
            result += load_four(job.how.bias, first_of(step), WIDTH);
        }
        if (job.add != 0) {
            result += load_four(out_row, first_of(step), WIDTH);
        }
        if (job.values != 0) {
            store_four(out_row, first_of(step), WIDTH, result);
        }
        if (job.blocks != 0) {
            quantize(result, block_at(job.blocks, GROUP.x, first_of(step), WIDTH));
        }
    }
}
