// The vector kernels, compiled for AVX2.
#include "kernels/avx2/dot.h"

#include "kernels/avx2/quantize.h"
#include "kernels/vector/attention.h"
#include "kernels/vector/dots.h"
#include "kernels/vector/multiply.h"

const kernels KERNELS_AVX2 = {
    "avx2", multiply, quantize, normalize, activate, scale, rotate, narrow, attend, merge, dots,
};
