// Decodes one row of a matrix for each id. A thread takes four columns.
#version 460
#include "common.glsl"
#include "panel.glsl"

layout(constant_id = 0) const int CODING = 32;
layout(constant_id = 1) const int COLUMNS = 32;
layout(local_size_x = GPU_THREADS) in;
layout(push_constant) uniform block { embed_arguments job; };

vec4 decode(uint64_t panel, int row, int first) {
    vec4 four = vec4(0);
    if (!is_quantized(CODING)) {
        UNROLLED(i, 4) {
            four[i] = load_column(CODING, panel, min(first + i, COLUMNS - 1), row >> 2)[row & 3];
        }
        return four;
    }
    const packed_slice raw = load_slice(CODING, panel, first >> 5, row >> 2);
    UNROLLED(quad, 8) {
        if (quad == (first >> 2 & 7)) {
            const int group = quad * groups_of(CODING) / 8;
            const ivec4 codes = four_signed_bytes(quad_of(CODING, raw, quad)[row & 3]);
            vec4 values = vec4(codes - zero_of(CODING));
            values *= scales_of(CODING, raw, group)[row & 3];
            if (has(CODING, CODING_MINIMA)) {
                values += minima_of(CODING, raw, group)[row & 3];
            }
            four = values;
        }
    }
    return four;
}

void main() {
    const int id = in_int(job.ids).at[GROUP.y];
    const int first = (GROUP.x * GPU_THREADS + THREAD) * 4;
    if (id < job.first || id >= job.end || first >= COLUMNS) {
        return;
    }
    const uint64_t panel =
        element_at(job.panels, (id - job.first) >> 5, panel_bytes(CODING, COLUMNS));
    const uint64_t row = element_at(job.x, GROUP.y, COLUMNS * 4);
    vec4 result = decode(panel, id & 31, first) * job.factor;
    if (job.add != 0) {
        result += load_four(row, first, COLUMNS);
    }
    store_four(row, first, COLUMNS, result);
}
