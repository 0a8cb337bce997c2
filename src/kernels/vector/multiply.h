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

// The first tile of a panel reads it from memory, and the others find it in the cache. So that
// memory is not idle meanwhile, all the tiles ask for the weights that come next, at an even pace.
typedef struct pacer {
    uintptr_t asked;
    uintptr_t due;
    size_t row_share;  // of each byte that a tile reads, in 65536ths; 0 if there is one tile only
} pacer;

INLINE pacer pacer_start(const product *job, int first_rows) {
    if (first_rows == job->rows) {
        return (pacer){0};
    }
    const size_t bytes = panel_bytes(job->type, (size_t)job->columns);
    const uintptr_t start =
        (uintptr_t)job->panel + READ_AHEAD + bytes - bytes * first_rows / job->rows;
    return (pacer){start, start, DIVIDE_UP(65536, job->rows)};
}

INLINE void pacer_step(pacer *self, int rows, size_t bytes) {
    self->due += bytes * rows * self->row_share >> 16;
    for (; self->asked < self->due; self->asked += CACHE_LINE) {
        read_ahead(NULL, self->asked, CACHE_LINE);
    }
}

INLINE void float_tile(block_type type, int rows, const product *job, int first, pacer *ahead) {
    const size_t stride = (size_t)job->columns;
    floats sums[FLOAT_TILE_ROWS][PANEL_VECTORS];
    clear_tile(rows, sums);
    for (size_t start = 0; start < stride; start += FLOAT_RUN) {
        floats run[FLOAT_TILE_ROWS][PANEL_VECTORS];
        clear_tile(rows, run);
        pacer_step(ahead, rows, element_bytes(type) * FLOAT_RUN * PANEL_ROWS);
        accumulate_floats(type, rows, run, job->panel + start * PANEL_ROWS * element_bytes(type),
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

INLINE void block_tile(block_type type, int rows, const product *job, int first, pacer *ahead) {
    const size_t slices = (size_t)job->columns / SLICE_COLUMNS;
    const input_block *inputs = (const input_block *)job->inputs + first * slices;
    const uint8_t *panel = job->panel;
    floats sums[BLOCK_TILE_ROWS][PANEL_VECTORS];
    clear_tile(rows, sums);
    for (size_t slice = 0; slice < slices; slice++) {
        if (first == 0) {
            read_ahead(panel + slice * slice_bytes(type), READ_AHEAD, slice_bytes(type));
        }
        pacer_step(ahead, rows, slice_bytes(type));
        accumulate_slice(packed_source(type, panel, slice), rows, sums, inputs + slice, slices);
    }
    finish_tile(job, first, rows, sums);
}

enum {
    STAGE_SLICES = 8,  // that are unpacked at a time; they stay in the nearest cache
    STAGE_ROWS = 96,   // that share them
};

INLINE void staged_tile(block_type type, const staged_slice *stage, size_t count,
                        floats totals[][PANEL_VECTORS], const input_block *inputs, size_t stride,
                        pacer *ahead) {
    for (size_t i = 0; i < count; i++) {
        pacer_step(ahead, BLOCK_TILE_ROWS, slice_bytes(type));
        const slice_source from = {type, true, .staged = &stage[i]};
        accumulate_slice(from, BLOCK_TILE_ROWS, totals, inputs + i, stride);
        keep_in_memory(totals);
    }
}

// Whole tiles, which share the work of unpacking the weights.
INLINE void staged_tiles(block_type type, int rows, const product *job, int first) {
    const size_t slices = (size_t)job->columns / SLICE_COLUMNS;
    const input_block *inputs = (const input_block *)job->inputs + first * slices;
    const uintptr_t next = (uintptr_t)job->panel + STAGE_SLICES * slice_bytes(type);
    pacer ahead = {next, next, DIVIDE_UP(65536, rows)};
    staged_slice stage[STAGE_SLICES];
    floats sums[STAGE_ROWS][PANEL_VECTORS];
    memset(sums, 0, (size_t)rows * sizeof *sums);
    for (size_t start = 0; start < slices; start += STAGE_SLICES) {
        const size_t count = MIN(STAGE_SLICES, slices - start);
        for (size_t i = 0; i < count; i++) {
            stage_slice(packed_source(type, job->panel, start + i), &stage[i]);
        }
        for (int r = 0; r < rows; r += BLOCK_TILE_ROWS) {
            staged_tile(type, stage, count, sums + r, inputs + r * slices + start, slices, &ahead);
        }
    }
    for (int r = 0; r < rows; r++) {
        finish_tile(job, first + r, 1, sums + r);
    }
}

// Does as many rows as gain by staging, and returns how many that is.
INLINE int multiply_staged(block_type type, const product *job) {
    const bool unpacks_quickly = slice_planes(type) == 4 && !has_factors(type);
    const int fewest = (unpacks_quickly ? 6 : 3) * BLOCK_TILE_ROWS;
    int first = 0;
    while (type != BLOCK_Q8_0 && job->rows - first >= fewest) {
        const int rows = MIN(STAGE_ROWS, (job->rows - first) / BLOCK_TILE_ROWS * BLOCK_TILE_ROWS);
        staged_tiles(type, rows, job, first);
        first += rows;
    }
    return first;
}

#define DEFINE_MULTIPLY(name, type, tile, most, done)                                    \
    static void name(const product *job) {                                               \
        int first = (done);                                                              \
        pacer ahead = first ? (pacer){0} : pacer_start(job, tile_rows(job->rows, most)); \
        for (int rows = 0; first < job->rows; first += rows) {                           \
            rows = tile_rows(job->rows - first, most);                                   \
            WITH_CONSTANT_ROWS(rows, most, tile(type, ROWS, job, first, &ahead))         \
        }                                                                                \
    }
#define DEFINE_FLOATS(name, type) DEFINE_MULTIPLY(name, type, float_tile, FLOAT_TILE_ROWS, 0)
#define DEFINE_BLOCKS(name, type) \
    DEFINE_MULTIPLY(name, type, block_tile, BLOCK_TILE_ROWS, multiply_staged(type, job))

DEFINE_FLOATS(multiply_f32, BLOCK_F32)
DEFINE_FLOATS(multiply_f16, BLOCK_F16)
DEFINE_FLOATS(multiply_bf16, BLOCK_BF16)
DEFINE_BLOCKS(multiply_q8_0, BLOCK_Q8_0)
DEFINE_BLOCKS(multiply_q4_0, BLOCK_Q4_0)
DEFINE_BLOCKS(multiply_q4_1, BLOCK_Q4_1)
DEFINE_BLOCKS(multiply_q5_0, BLOCK_Q5_0)
DEFINE_BLOCKS(multiply_q5_1, BLOCK_Q5_1)
DEFINE_BLOCKS(multiply_q2_k, BLOCK_Q2_K)
DEFINE_BLOCKS(multiply_q3_k, BLOCK_Q3_K)
DEFINE_BLOCKS(multiply_q4_k, BLOCK_Q4_K)
DEFINE_BLOCKS(multiply_q5_k, BLOCK_Q5_K)
DEFINE_BLOCKS(multiply_q6_k, BLOCK_Q6_K)
DEFINE_BLOCKS(multiply_iq4_nl, BLOCK_IQ4_NL)
DEFINE_BLOCKS(multiply_iq4_xs, BLOCK_IQ4_XS)

static void multiply(const product *job) {
    static void (*const BY_TYPE[BLOCK_TYPE_COUNT])(const product *) = {
        [BLOCK_F32] = multiply_f32,       [BLOCK_F16] = multiply_f16,
        [BLOCK_BF16] = multiply_bf16,     [BLOCK_Q8_0] = multiply_q8_0,
        [BLOCK_Q4_0] = multiply_q4_0,     [BLOCK_Q4_1] = multiply_q4_1,
        [BLOCK_Q5_0] = multiply_q5_0,     [BLOCK_Q5_1] = multiply_q5_1,
        [BLOCK_Q2_K] = multiply_q2_k,     [BLOCK_Q3_K] = multiply_q3_k,
        [BLOCK_Q4_K] = multiply_q4_k,     [BLOCK_Q5_K] = multiply_q5_k,
        [BLOCK_Q6_K] = multiply_q6_k,     [BLOCK_IQ4_NL] = multiply_iq4_nl,
        [BLOCK_IQ4_XS] = multiply_iq4_xs,
    };
    BY_TYPE[job->type](job);
}

#endif
