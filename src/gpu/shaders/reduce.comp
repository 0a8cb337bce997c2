// The first half of a low-rank update, A x. A workgroup takes one row of A for one row of x.
#version 460
#include "common.glsl"
#include "sum.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { reduce_arguments job; };

READING(in_update, row_update, 8);

void main() {
    const row_update update = in_update(job.updates).at[GROUP.y];
    if (GROUP.x >= update.rank) {
        return;
    }
    in_float a = in_float(element_at(update.a, GROUP.x, job.columns * 4));
    in_float x = in_float(element_at(job.values, GROUP.y, job.columns * 4));
    float sum = 0;
    for (int i = THREAD; i < job.columns; i += GPU_THREADS) {
        sum = fma(a.at[i], x.at[i], sum);
    }
    sum = sum_of_workgroup(sum);
    if (THREAD == 0) {
        out_float(update.reduced).at[GROUP.x] = sum;
    }
}
