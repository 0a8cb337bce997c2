// Adds up the attention that an entry is paid, one query after another. A thread takes an entry.
#version 460
#include "common.glsl"
#include "page.glsl"

layout(local_size_x = GPU_SPAN) in;
layout(push_constant) uniform block { observe_arguments job; };

// `own` is this workgroup's among the `spans` that the query sees.
float paid_by(int row, int head, int own, int spans) {
    vec2 total = vec2(LOWEST, 0);
    for (int span = 0; span < spans; span++) {
        merge_weights(total, partial_weights(partial_at(job.list, row, span, head)));
    }
    const uint64_t partial = partial_at(job.list, row, own, head);
    const float factor = exp(partial_weights(partial).x - total.x) / total.y;
    return in_float(partial).at[THREAD] * factor;
}

void main() {
    const int entry = GROUP.x * GPU_SPAN + THREAD;
    if (entry >= job.stride) {
        return;
    }
    out_float head = out_float(element_at(job.paid, GROUP.y, job.stride * 4));
    in_tile tiles = in_tile(job.list.tiles);
    float paid = head.at[entry];
    for (int i = 0; i < job.list.count; i++) {
        const int own = GROUP.x - tiles.at[i].first_spans[NEAR];
        const int spans = tiles.at[i].span_counts[NEAR];
        const int queries = own >= 0 && own < spans ? tiles.at[i].count * MEMBERS : 0;
        for (int query = 0; query < queries; query++) {
            paid += paid_by(tiles.at[i].first + query / MEMBERS,
                            GROUP.y * MEMBERS + query % MEMBERS, own, spans);
        }
    }
    head.at[entry] = paid;
}
