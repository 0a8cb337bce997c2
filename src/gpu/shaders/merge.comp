// Merges the partials of a row's spans in ascending order. A thread takes four of its results.
#version 460
#include "common.glsl"
#include "page.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { merge_arguments job; };

#define QUANTIZING GPU_THREADS
#include "quantize.glsl"

#define TILE in_tile(job.list.tiles).at[GROUP.z]

const int WIDTH = HEADS * HEAD_SIZE;
const int AT_ONCE = 8;  // spans whose loads wait together

// The even element `first` of a row, and the next three if its head has them.
vec4 merged(int row, int first) {
    const int spans = TILE.span_counts[FAR] + TILE.span_counts[NEAR];
    const int within = min(first, WIDTH - 2);
    vec2 total = vec2(LOWEST, 0);
    vec4 sum = vec4(0);
    for (int span = 0; span < spans; span += AT_ONCE) {
        vec4 values[AT_ONCE];
        vec2 weights[AT_ONCE];
        UNROLLED(i, AT_ONCE) {
            const uint64_t partial =
                partial_at(job.list, row, min(span + i, spans - 1), within / HEAD_SIZE);
            const int pair = within % HEAD_SIZE / 2;
            values[i] = vec4(in_vec2(partial).at[pair], in_vec2(partial).at[pair + 1]);
            weights[i] = partial_weights(partial);
        }
        UNROLLED(i, AT_ONCE) {
            const vec2 next = span + i < spans ? weights[i] : vec2(LOWEST, 0);
            const vec2 factors = merge_weights(total, next);
            sum = fma(values[i], factors.yyyy, sum * factors.x);
        }
    }
    sum /= total.y;
    return sum;
}

void main() {
    if (GROUP.y >= TILE.count) {
        return;
    }
    const int row = TILE.first + GROUP.y;
    const int first = (GROUP.x * GPU_THREADS + THREAD) * 4;
    vec4 result = merged(row, first);
    if (HEAD_SIZE % 4 != 0) {
        result.zw = merged(row, first + 2).xy;
    }
    store_four(element_at(job.values, row, WIDTH * 4), first, WIDTH, result);
    if (job.blocks != 0) {
        quantize(result, block_at(job.blocks, row, first, WIDTH));
    }
}
