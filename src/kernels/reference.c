// The scalar reference. What it computes, in this order, is the definition of every kernel.
#include "base/sizes.h"
#include "kernels/arithmetic.h"
#include "kernels/kernels.h"

enum { ROWS_AT_ONCE = 64 };  // that share the decoding of a weight

// One fused multiply-add for each column and one addition for each run, both in ascending order.
// One long chain would round three times as much.
static void dot_floats(const product *job, int output, int first, int count, float *sums) {
    const size_t columns = (size_t)job->columns;
    const float *inputs = (const float *)job->inputs + first * columns;
    for (size_t start = 0; start < columns; start += FLOAT_RUN) {
        float run[ROWS_AT_ONCE] = {0};
        for (size_t column = start; column < MIN(start + FLOAT_RUN, columns); column++) {
            const float weight = read_float(job->type, job->panel, column * PANEL_ROWS + output);
            for (int r = 0; r < count; r++) {
                run[r] = fmaf(weight, inputs[r * columns + column], run[r]);
            }
        }
        for (int r = 0; r < count; r++) {
            sums[r] += run[r];
        }
    }
}

// An exact integer dot product and one fused multiply-add for each group, in ascending order.
// A minimum takes another.
static void dot_blocks(const product *job, int output, int first, int count, float *sums) {
    const int slices = job->columns / SLICE_COLUMNS;
    const int group_size = SLICE_COLUMNS / slice_groups(job->type);
    for (int slice = 0; slice < slices; slice++) {
        slice_row weights;
        panel_read_slice(job->type, job->panel, slice, output, &weights);
        for (int r = 0; r < count; r++) {
            const input_block *input =
                (const input_block *)job->inputs + (size_t)(first + r) * slices + slice;
            for (int group = 0; group < slice_groups(job->type); group++) {
                int32_t dot = 0;
                for (int i = group * group_size; i < (group + 1) * group_size; i++) {
                    dot += weights.codes[i] * input->codes[i];
                }
                sums[r] = fmaf((float)dot, weights.scales[group] * input->scale, sums[r]);
                if (has_minima(job->type)) {
                    const float total = input_total(job->type, input, group);
                    sums[r] = fmaf(weights.minima[group], total, sums[r]);
                }
            }
        }
    }
}

static void multiply(const product *job) {
    for (int first = 0; first < job->rows; first += ROWS_AT_ONCE) {
        const int count = MIN(ROWS_AT_ONCE, job->rows - first);
        for (int output = 0; output < PANEL_ROWS; output++) {
            float sums[ROWS_AT_ONCE] = {0};
            (is_quantized(job->type) ? dot_blocks : dot_floats)(job, output, first, count, sums);
            for (int r = 0; r < count; r++) {
                float *out = job->out + (size_t)(first + r) * job->out_stride + output;
                const float value = job->bias ? sums[r] + job->bias[output] : sums[r];
                *out = job->add ? *out + value : value;
            }
        }
    }
}

static void quantize(const float *x, int count, input_block *out, size_t stride) {
    for (int block = 0; block < count; block++, x += SLICE_COLUMNS, out += stride) {
        uint32_t largest = 0;
        for (int i = 0; i < SLICE_COLUMNS; i++) {
            largest = MAX(largest, float_to_bits(x[i]) & 0x7FFFFFFF);
        }
        const float factor = set_block_scale(out, largest);
        int32_t sums[2][2] = {0};
        for (int i = 0; i < SLICE_COLUMNS; i++) {
            out->codes[i] = (int8_t)float_to_bits(x[i] * factor + ROUNDER);
            sums[i / (SLICE_COLUMNS / 2)][i / 2 % 2] += out->codes[i];
        }
        set_block_sums(out, sums);
    }
}

static void normalize(const norm *how, const float *x, int count, float *out) {
    float mean = 0;
    if (how->kind == NORM_LAYER) {
        float sums[SUM_LANES] = {0};
        for (int i = 0; i < count; i++) {
            sums[i % SUM_LANES] += x[i];
        }
        mean = add_lanes(sums) / (float)count;
    }
    float squares[SUM_LANES] = {0};
    for (int i = 0; i < count; i++) {
        squares[i % SUM_LANES] = fmaf(x[i] - mean, x[i] - mean, squares[i % SUM_LANES]);
    }
    const float factor = inverse_deviation(how, squares, count);
    for (int i = 0; i < count; i++) {
        out[i] = normalize_one(how, x[i] - mean, factor, i);
    }
}

static void activate(activation kind, const float *x, const float *factor, int count, float *out) {
    for (int i = 0; i < count; i++) {
        const float slope =
            kind == ACTIVATION_SILU ? 1 : fmaf(x[i] * x[i], GELU_CUBIC, GELU_LINEAR);
        const float value = kind == ACTIVATION_TANH ? hyperbolic_tangent(x[i])
                                                    : x[i] / (1 + exponential(0 - x[i] * slope));
        out[i] = factor ? value * factor[i] : value;
    }
}

static void scale(const float *x, float factor, int count, float *out) {
    for (int i = 0; i < count; i++) {
        out[i] = x[i] * factor;
    }
}

static void rotate(const float *x, const float *turn, int half, float *out) {
    for (int i = 0; i < half; i++) {
        rotate_one(x, turn, half, i, out);
    }
}

static void narrow(const float *x, int count, uint16_t *out) {
    for (int i = 0; i < count; i++) {
        out[i] = float_to_f16(smaller(F16_MAX, larger(-F16_MAX, x[i])));
    }
}

static float adjust_score(const span *job, int q, int key, float score) {
    if (job->cap != 0) {
        score = hyperbolic_tangent(score * (1 / job->cap)) * job->cap;
    }
    if (job->slopes) {
        score = fmaf((float)(key - job->positions[q]), job->slopes[q], score);
    }
    return biases_of(job, q) ? score + larger(biases_of(job, q)[key], LOWEST_BIAS) : score;
}

// Element `index` of a strip: a float, or a code.
static float strip_element(block_type type, const uint8_t *strip, int index) {
    return type == BLOCK_Q8_0 ? (float)(int8_t)strip[index]
                              : read_float(type, strip, (size_t)index);
}

static float strip_scale(const uint8_t *strip, int slot) {
    return read_float(BLOCK_F16, strip + STRIP_ELEMENTS, (size_t)slot);
}

// Floats make one chain of fused multiply-adds. Codes make one for each strip, which one more
// scales and adds.
static float score_key(const span *job, const float *query, int key) {
    const int slot = key % PAGE_TOKENS;
    const uint8_t *strip = job->keys[key / PAGE_TOKENS];
    float chain = 0;
    float scaled = 0;
    for (int first = 0; first < job->head_size; first += PANEL_ROWS) {
        for (int i = 0; i < MIN(PANEL_ROWS, job->head_size - first); i++) {
            const float element = strip_element(job->type, strip, i * PAGE_TOKENS + slot);
            chain = fmaf(element, query[first + i], chain);
        }
        if (job->type == BLOCK_Q8_0) {
            scaled = fmaf(chain, strip_scale(strip, slot), scaled);
            chain = 0;
        }
        strip += strip_bytes(job->type);
    }
    return job->type == BLOCK_Q8_0 ? scaled : chain;
}

// The scale of codes goes into their weight.
static float mix_values(const span *job, const float *weights, int first, int end, int column) {
    float sum = 0;
    for (int key = first; key < end; key++) {
        const int slot = key % PAGE_TOKENS;
        const uint8_t *strip =
            job->values[key / PAGE_TOKENS] + column / PANEL_ROWS * strip_bytes(job->type);
        const float scale = job->type == BLOCK_Q8_0 ? strip_scale(strip, slot) : 1;
        const float value =
            strip_element(job->type, strip, slot * PANEL_ROWS + column % PANEL_ROWS);
        sum = fmaf(value, weights[key] * scale, sum);
    }
    return sum;
}

static void attend_one(const span *job, int q, float *partial) {
    const float *query = job->queries + (size_t)q * job->head_size;
    const int hidden = hidden_keys(job, q);
    const int visible = job->visible[q];
    float weights[SPAN_TOKENS] = {0};
    float highest = -INFINITY;
    for (int key = hidden; key < visible; key++) {
        weights[key] = adjust_score(job, q, key, score_key(job, query, key));
        highest = larger(weights[key], highest);
    }
    float sums[SUM_LANES] = {0};
    for (int key = hidden; key < visible; key++) {
        weights[key] = exponential(weights[key] - highest);
        sums[key % SUM_LANES] += weights[key];
    }
    const int size = padded_head_size(job->head_size);
    partial[size] = highest;
    partial[size + 1] = add_lanes(sums);
    if (job->weights) {
        memcpy(job->weights + (size_t)q * SPAN_TOKENS, weights, sizeof weights);
        return;
    }
    for (int i = 0; i < size; i++) {
        partial[i] = mix_values(job, weights, hidden, visible, i);
    }
}

static void attend(const span *job) {
    for (int q = 0; q < job->query_count; q++) {
        attend_one(job, q, job->partials + q * partial_size(job->head_size));
    }
}

static void merge(float *total, const float *next, int size) {
    float factors[2];
    merge_weights(total + size, next + size, factors);
    for (int i = 0; i < size; i++) {
        total[i] = fmaf(next[i], factors[1], total[i] * factors[0]);
    }
}

static void dots(const float *weights, int rows, const float *x, int columns, float *out) {
    for (int r = 0; r < rows; r++, weights += columns) {
        float lanes[SUM_LANES] = {0};
        for (int i = 0; i < columns; i++) {
            lanes[i % SUM_LANES] = fmaf(weights[i], x[i], lanes[i % SUM_LANES]);
        }
        out[r] = add_lanes(lanes);
    }
}

const kernels KERNELS_SCALAR = {
    "scalar", multiply, quantize, normalize, activate, scale, rotate, narrow, attend, merge, dots,
};
