// Moves some rows to the start. A thread takes a column, so it alone reads what it overwrites.
#version 460
#include "common.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { keep_arguments job; };

void main() {
    const int column = GROUP.x * GPU_THREADS + THREAD;
    for (int i = 0; column < job.width && i < job.count; i++) {
        const uint64_t from = element_at(job.x, in_int(job.kept).at[i], job.width * 4);
        out_uint(element_at(job.x, i, job.width * 4)).at[column] = out_uint(from).at[column];
    }
}
