// A few long dot products with one vector, for which a panel would be mostly padding.
#ifndef KERNELS_VECTOR_DOTS_H
#define KERNELS_VECTOR_DOTS_H

#include "kernels/vector/elementwise.h"

enum { DOTS_AT_ONCE = 4 };

INLINE void dot_tile(int rows, const float *weights, const float *x, int columns, float *out) {
    floats sums[DOTS_AT_ONCE][SUM_VECTORS] = {0};
    const int whole = columns - columns % SUM_LANES;
    for (int i = 0; i < whole; i += SUM_LANES) {
        UNROLLED (r, rows) {
            const float *from = weights + (size_t)r * columns + i;
            UNROLLED (v, SUM_VECTORS) {
                sums[r][v] = floats_fma(floats_load(from + (size_t)v * LANES),
                                        floats_load(x + i + (size_t)v * LANES), sums[r][v]);
            }
        }
    }
    UNROLLED (r, rows) {
        float lanes[SUM_LANES];
        UNROLLED (v, SUM_VECTORS) {
            floats_store(lanes + (size_t)v * LANES, sums[r][v]);
        }
        for (int i = whole; i < columns; i++) {
            lanes[i - whole] = fmaf(weights[(size_t)r * columns + i], x[i], lanes[i - whole]);
        }
        out[r] = add_lanes(lanes);
    }
}

static void dots(const float *weights, int rows, const float *x, int columns, float *out) {
    int r = 0;
    for (; r + DOTS_AT_ONCE <= rows; r += DOTS_AT_ONCE) {
        dot_tile(DOTS_AT_ONCE, weights + (size_t)r * columns, x, columns, out + r);
    }
    for (; r < rows; r++) {
        dot_tile(1, weights + (size_t)r * columns, x, columns, out + r);
    }
}

#endif
