// What the two matrix shaders share.
//
// Slice i of a sum goes to lane i % LANES. A lane adds its slices in ascending order, starting from
// 0, and the lanes are then added in ascending order. One shader gives each lane a thread and the
// other walks through them, and both get the same bits.
#include "panel.glsl"

layout(constant_id = PRODUCT_CODING) const int CODING = 32;
layout(constant_id = PRODUCT_GATE_CODING) const int GATE_CODING = 0;
layout(constant_id = PRODUCT_COLUMNS) const int COLUMNS = 32;
layout(constant_id = PRODUCT_ROWS) const int ROWS = 1;
layout(constant_id = PRODUCT_LANES) const int LANES = 32;
layout(constant_id = PRODUCT_DEPTH) const int DEPTH = 1;
layout(constant_id = PRODUCT_ACTIVATION) const int ACTIVATION = ACTIVATE_NONE;
layout(constant_id = PRODUCT_UPDATED) const int UPDATED = 0;
layout(local_size_x_id = PRODUCT_THREADS) in;
layout(push_constant) uniform block { product_arguments job; };

READING(in_update, row_update, 8);

#define QUANTIZING gl_WorkGroupSize.x
#include "quantize.glsl"

const int SLICES = DIVIDE_UP(COLUMNS, 32);

// Rows past the last repeat it, and their results are dropped.
int held_row(int row) {
    return min(row, job.rows - 1);
}

void add_quantized(int coding, packed_slice raw, int slice, int first_row, inout vec4 sums[ROWS]) {
    uvec4 quads[8];
    UNROLLED(quad, 8) {
        quads[quad] = quad_of(coding, raw, quad);
    }
    UNROLLED(r, ROWS) {
        const int index = held_row(first_row + r) * SLICES + slice;
        in_uvec4 block = in_uvec4(element_at(job.blocks, index, GPU_BLOCK_BYTES));
        const uvec4 tail = block.at[2];
        const float scale = uintBitsToFloat(tail.x);
        const int groups = groups_of(coding);
        ivec4 dots = ivec4(0);
        UNROLLED(side, 2) {
            const int sum = int(groups == 1 ? tail.y : side == 0 ? tail.z : tail.y - tail.z);
            if (side < groups) {
                dots = ivec4(sum * -zero_of(coding));
            }
            const uvec4 codes = block.at[side];
            UNROLLED(i, 4) {
                UNROLLED(output_row, 4) {
                    dots[output_row] += dot_bytes(quads[side * 4 + i][output_row], codes[i]);
                }
            }
            if (side == 1 || groups == 2) {
                const int group = groups == 2 ? side : 0;
                const vec4 both_scales = scales_of(coding, raw, group) * scale;
                sums[r] = fma(vec4(dots), both_scales, sums[r]);
                if (has(coding, CODING_MINIMA)) {
                    const float total =
                        groups == 1 ? uintBitsToFloat(tail.w) : scale * float(sum);
                    sums[r] = fma(minima_of(coding, raw, group), vec4(total), sums[r]);
                }
            }
        }
    }
}

const int FLOAT_QUADS = DEPTH > 1 ? 8 : 1;

void add_floats(int coding, uint64_t panel, int start, int part, int first_row,
                inout vec4 sums[ROWS]) {
    UNROLLED(quad, FLOAT_QUADS) {
        const int first = start + quad * 4;
        vec4 weights[4];
        UNROLLED(i, 4) {
            const int column = COLUMNS % 32 == 0 ? first + i : min(first + i, COLUMNS - 1);
            weights[i] = load_column(coding, panel, column, part);
        }
        UNROLLED(r, ROWS) {
            const uint64_t row = element_at(job.values, held_row(first_row + r), COLUMNS * 4);
            const vec4 inputs =
                COLUMNS % 32 == 0 ? in_vec4(row).at[first >> 2] : load_four(row, first, COLUMNS);
            UNROLLED(i, 4) {
                sums[r] = fma(weights[i], vec4(inputs[i]), sums[r]);
            }
        }
    }
}

// The sums of one lane. `panel` counts from the first of this dispatch.
void sum_lane(int coding, uint64_t panels, int panel, int part, int lane, int first_row,
              out vec4 sums[ROWS]) {
    const uint64_t start = element_at(panels, panel, panel_bytes(coding, COLUMNS));
    UNROLLED(r, ROWS) {
        sums[r] = vec4(0);
    }
    int slice = lane;
    // Loads that are issued together wait for memory once.
    const int rounds = is_quantized(coding) && DEPTH > 1 ? SLICES / (LANES * DEPTH) : 0;
    [[dont_unroll]] for (int round = 0; round < rounds; round++) {
        packed_slice raw[DEPTH];
        UNROLLED(i, DEPTH) {
            raw[i] = load_slice(coding, start, slice + i * LANES, part);
        }
        UNROLLED(i, DEPTH) {
            add_quantized(coding, raw[i], slice + i * LANES, first_row, sums);
        }
        slice += LANES * DEPTH;
    }
    [[dont_unroll]] for (; slice < SLICES; slice += LANES) {
        if (is_quantized(coding)) {
            add_quantized(coding, load_slice(coding, start, slice, part), slice, first_row, sums);
            continue;
        }
        [[dont_unroll]] for (int column = 0; column < 32; column += FLOAT_QUADS * 4) {
            add_floats(coding, start, slice * 32 + column, part, first_row, sums);
        }
    }
}

bool is_wanted(int panel) {
    return panel < job.panel_count &&
           (job.wanted == 0 || in_uint(job.wanted).at[job.first_panel + panel] != 0);
}

vec4 with_bias_and_update(product_matrix by, vec4 sum, int row, int first) {
    vec4 result = sum;
    if (by.bias != 0) {
        result += load_four(by.bias, first, job.outputs);
    }
    if (UPDATED != 0 && by.updates != 0) {
        const row_update update = in_update(by.updates).at[row];
        const uint64_t panel = element_at(update.b, first >> 5, panel_bytes(32, update.rank));
        for (int i = 0; i < update.rank; i++) {
            const vec4 weights = load_column(32, panel, i, first >> 2 & 7);
            result = fma(weights, vec4(in_float(update.reduced).at[i]), result);
        }
    }
    return result;
}

// The tanh form of GELU is a sigmoid too; see kernels/arithmetic.h.
vec4 activated(vec4 x) {
    if (ACTIVATION == ACTIVATE_TANH) {
        return hyperbolic_tangent(x);
    }
    const vec4 slope =
        ACTIVATION == ACTIVATE_GELU ? x * x * 0.0713548163 + 1.59576912 : vec4(1);
    return x / (1 + exp(min(-(x * slope), 60)));
}

// Every thread of the workgroup calls this. Those that are `live` have the sums of four outputs.
void finish(bool live, vec4 sum, vec4 gate_sum, int row, int panel, int part) {
    const int first = (job.first_panel + panel) * 32 + part * 4;
    vec4 result = vec4(0);
    if (live) {
        result = with_bias_and_update(job.by, sum, row, first);
        if (GATE_CODING != 0) {
            result *= activated(with_bias_and_update(job.gate, gate_sum, row, first));
        } else if (ACTIVATION != ACTIVATE_NONE) {
            result = activated(result);
        }
        if (job.cap != 0) {
            result = capped(result, job.cap);
        }
        const uint64_t out_row = element_at(job.out_values, row, job.outputs * 4);
        if (job.add != 0) {
            result += load_four(out_row, first, job.outputs);
        }
        if (job.out_values != 0) {
            store_four(out_row, first, job.outputs, result);
        }
    }
    if (ACTIVATION != ACTIVATE_NONE) {
        quantize(result, live ? block_at(job.out_blocks, row, first, job.outputs) : 0);
    }
}
