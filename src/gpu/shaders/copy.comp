// Copies words. A thread takes four, a workgroup's width apart.
#version 460
#include "common.glsl"

layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { copy_arguments job; };

void main() {
    UNROLLED(i, 4) {
        const int word = (GROUP.x * 4 + i) * GPU_THREADS + THREAD;
        if (word < job.words) {
            out_uint(job.to).at[word] = in_uint(job.from).at[word];
        }
    }
}
