// A panel times rows of activations. The instruction set supplies accumulate_slice.
#ifndef KERNELS_VECTOR_MULTIPLY_H
#define KERNELS_VECTOR_MULTIPLY_H

#include "kernels/vector/slices.h"

INLINE void finish_tile(const product *job, int first, int rows, floats sums[][PANEL_VECTORS]) {
    float *out = job->out + first * job->out_stride;
    const size_t stride = job->out_stride;
    if (job->bias) {
        UNROLLED (r, rows) {
            UNROLLED (v, PANEL_VECTORS) {
                sums[r][v] += floats_load(job->bias + (size_t)v * LANES);
            }
        }
    }
    if (job->add) {
        UNROLLED (r, rows) {
            UNROLLED (v, PANEL_VECTORS) {
                sums[r][v] += floats_load(out + r * stride + (size_t)v * LANES);
            }
        }
    }
    store_tile(rows, sums, out, stride);
}

// Otherwise the compiler may give the registers to these and spill the sums of the inner loop.
INLINE void keep_in_memory(void *values) {
    __asm__("" : : "r"(values) : "memory");
}

INLINE void float_tile(block_type type, int rows, const product *job, int first) {
    const size_t stride = (size_t)job->columns;
    floats sums[FLOAT_TILE_ROWS][PANEL_VECTORS];
    clear_tile(rows, sums);
    for (size_t start = 0; start < stride; start += FLOAT_RUN) {
        floats run[FLOAT_TILE_ROWS][PANEL_VECTORS];
        clear_tile(rows, run);
        accumulate_floats(type, rows, run, job->panel + start * PANEL_ROWS * float_bytes(type),
                          (int)MIN(FLOAT_RUN, stride - start),
                          (const float *)job->inputs + first * stride + start, stride, READ_AHEAD);
        UNROLLED (r, rows) {
            UNROLLED (v, PANEL_VECTORS) {
                sums[r][v] += run[r][v];
            }
        }
        keep_in_memory(sums);
    }
    finish_tile(job, first, rows, sums);
}

INLINE void block_tile(block_type type, int rows, const product *job, int first) {
    const size_t slices = (size_t)job->columns / SLICE_COLUMNS;
    const input_block *inputs = (const input_block *)job->inputs + first * slices;
    const uint8_t *panel = job->panel;
    floats sums[BLOCK_TILE_ROWS][PANEL_VECTORS];
    clear_tile(rows, sums);
    for (size_t slice = 0; slice < slices; slice++) {
        const slice_place place = locate_slice(type, slice);
        if (first == 0) {
            read_ahead(panel + place.planes, READ_AHEAD, slice_bytes(type));
        }
        accumulate_slice(type, rows, sums, panel, place, inputs + slice, slices);
    }
    finish_tile(job, first, rows, sums);
}

#define DEFINE_MULTIPLY(name, type, tile, most)                           \
    static void name(const product *job) {                                \
        for (int first = 0, rows = 0; first < job->rows; first += rows) { \
            rows = tile_rows(job->rows - first, most);                    \
            WITH_CONSTANT_ROWS(rows, most, tile(type, ROWS, job, first))  \
        }                                                                 \
    }

DEFINE_MULTIPLY(multiply_f32, BLOCK_F32, float_tile, FLOAT_TILE_ROWS)
DEFINE_MULTIPLY(multiply_f16, BLOCK_F16, float_tile, FLOAT_TILE_ROWS)
DEFINE_MULTIPLY(multiply_bf16, BLOCK_BF16, float_tile, FLOAT_TILE_ROWS)
DEFINE_MULTIPLY(multiply_q8_0, BLOCK_Q8_0, block_tile, BLOCK_TILE_ROWS)
DEFINE_MULTIPLY(multiply_q4_0, BLOCK_Q4_0, block_tile, BLOCK_TILE_ROWS)
DEFINE_MULTIPLY(multiply_q6_k, BLOCK_Q6_K, block_tile, BLOCK_TILE_ROWS)

static void multiply(const product *job) {
    static void (*const BY_TYPE[BLOCK_TYPE_COUNT])(const product *) = {
        [BLOCK_F32] = multiply_f32,   [BLOCK_F16] = multiply_f16,   [BLOCK_BF16] = multiply_bf16,
        [BLOCK_Q8_0] = multiply_q8_0, [BLOCK_Q4_0] = multiply_q4_0, [BLOCK_Q6_K] = multiply_q6_k,
    };
    BY_TYPE[job->type](job);
}

#endif
