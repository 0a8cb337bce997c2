// The arithmetic of a forward pass, as one table for each instruction set.
// reference.c defines every result, operation by operation; the other tables give the same bits.
#ifndef KERNELS_KERNELS_H
#define KERNELS_KERNELS_H

#include "base/error.h"
#include "kernels/panel.h"
#include "kernels/weights.h"

enum {
    FLOAT_RUN = 64,  // columns that a float product sums from zero before adding them to the rest
    PAGE_TOKENS = PANEL_ROWS,  // so that a page of keys is a float panel
    SPAN_PAGES = 8,
    SPAN_TOKENS = SPAN_PAGES * PAGE_TOKENS,
    STRIP_ELEMENTS = PAGE_TOKENS * PANEL_ROWS,  // see page.h
};

// Of a float type, or of Q8_0's codes.
static inline size_t element_bytes(block_type type) {
    return type == BLOCK_F32 ? 4 : type == BLOCK_Q8_0 ? 1 : 2;
}

static inline size_t strip_bytes(block_type type) {
    return STRIP_ELEMENTS * element_bytes(type) + (type == BLOCK_Q8_0 ? SCALE_BYTES : 0);
}

// 32 activations, quantised: value i is scale * codes[i].
typedef struct input_block {
    int8_t codes[SLICE_COLUMNS];  // within +-127
    float scale;
    // -128 times the sum of the codes, and of each half of them. Starting a dot product there
    // cancels the offset of unsigned weights.
    int32_t correction;
    int32_t half_corrections[2];
    // The same for 16-bit sums, where one takes the first two codes of every four and one the
    // others: -16 times their sums over the block, and -32 times those over each half.
    int16_t pair_corrections[2];
    int16_t half_pair_corrections[2][2];
    float total;  // scale times the sum of the codes, which a weight's minimum multiplies
} input_block;

// One panel times some rows of activations: out = panel * input + bias [+ out].
typedef struct product {
    block_type type;
    const uint8_t *panel;
    int columns;
    int rows;
    const void *inputs;  // [rows, columns], as input blocks if `type` is quantised, else floats
    const float *bias;   // [PANEL_ROWS], or NULL
    bool add;
    float *out;  // [rows, PANEL_ROWS]
    size_t out_stride;
} product;

// Some queries against the keys of one span: up to SPAN_TOKENS entries of one KV head, which lie as
// page.h says.
typedef struct span {
    block_type type;  // F16, F32 or Q8_0
    int head_size;
    const uint8_t *keys[SPAN_PAGES];
    const uint8_t *values[SPAN_PAGES];
    int query_count;
    const float *queries;  // [query_count, head_size], already scaled
    const int *visible;    // [query_count], ascending: how many keys each sees, at least 1
    float *partials;       // [query_count, partial_size]
    // What some models add, in this order. Each may be 0 or NULL.
    float cap;             // a score x becomes cap * tanh(x / cap)
    const float *slopes;   // [query_count]: a score loses this for each position of distance
    const int *positions;  // [query_count], with slopes: of the queries, counted from the first key
    // [query_count], each NULL or what the score of each key gains, held above LOWEST_BIAS.
    const float *const *biases;
    // [query_count], ascending: the keys before a query's window, which are fewer than `visible`.
    const int *hidden;
    // NULL, or [query_count, SPAN_TOKENS]: gets each key's weight, 0 where it is not seen. The
    // values are then not read, and a partial is only its last two numbers.
    float *weights;
} span;

// A partial is attention over some of the keys: the weighted sum of their values, padded to whole
// panels, then the highest score and the sum of the weights, exp(score - highest).
static inline int padded_head_size(int head_size) {
    return (head_size + PANEL_ROWS - 1) / PANEL_ROWS * PANEL_ROWS;
}

static inline size_t partial_size(int head_size) {
    return (size_t)padded_head_size(head_size) + 16;
}

// An `out` of floats may be the same array as an input.
typedef struct kernels {
    const char *name;
    void (*multiply)(const product *job);
    // `count` blocks of 32 floats, written `stride` blocks apart.
    void (*quantize)(const float *x, int count, input_block *out, size_t stride);
    void (*normalize)(const norm *how, const float *x, int count, float *out);
    // activation(x), times `factor` unless that is NULL. `count` is a multiple of 32.
    void (*activate)(activation kind, const float *x, const float *factor, int count, float *out);
    void (*scale)(const float *x, float factor, int count, float *out);
    // Turns each pair (x[i], x[i + half]). `turn` holds `half` cosines, then as many sines.
    void (*rotate)(const float *x, const float *turn, int half, float *out);
    // To f16, held within its finite range. `count` is a multiple of 32.
    void (*narrow)(const float *x, int count, uint16_t *out);
    void (*attend)(const span *job);
    // Makes the partial `total` also cover the keys of `next`. `size` is the padded head size.
    void (*merge)(float *total, const float *next, int size);
    // out[r] = the dot product of x and row r of `weights` [rows, columns].
    void (*dots)(const float *weights, int rows, const float *x, int columns, float *out);
} kernels;

extern const kernels KERNELS_SCALAR;
extern const kernels KERNELS_AVX2;
extern const kernels KERNELS_AVX512;
extern const kernels KERNELS_NEON;
extern const kernels KERNELS_I8MM;
extern const kernels KERNELS_SIMD128;  // close to those bits: WebAssembly cannot fuse

// The table called `isa`, or the fastest for "auto". Fails if this CPU cannot run it.
tl_status kernels_choose(const kernels **out, const char *isa, tl_error *error);

#endif
