// The exponential, and how many vectors hold the lanes of a sum.
#ifndef KERNELS_VECTOR_EXPONENTIAL_H
#define KERNELS_VECTOR_EXPONENTIAL_H

#include "kernels/arithmetic.h"
#include "kernels/vector/tile.h"

enum { SUM_VECTORS = SUM_LANES / LANES };

INLINE floats floats_exponential(floats x) {
    const floats lowest = floats_splat(-EXP_LIMIT);
    const floats held = floats_smaller(floats_splat(EXP_LIMIT), floats_larger(lowest, x));
    const floats shifted = floats_fma(held, floats_splat(LOG2_E), floats_splat(ROUNDER));
    const floats n = shifted - ROUNDER;
    const floats r =
        floats_fma(n, floats_splat(-LN2_LOW), floats_fma(n, floats_splat(-LN2_HIGH), held));
    floats series = floats_splat(EXP_SERIES[0]);
    UNROLLED (i, EXP_TERMS - 1) {
        series = floats_fma(series, r, floats_splat(EXP_SERIES[i + 1]));
    }
    return floats_zero_below(series * (floats)(((words)shifted + 127) << 23), x, lowest);
}

#endif
