// The vector kernels, compiled for AVX-512 VNNI.
#include "kernels/avx512/dot.h"

#include "kernels/avx2/quantize.h"
#include "kernels/vector/attention.h"
#include "kernels/vector/dots.h"
#include "kernels/vector/multiply.h"

const kernels KERNELS_AVX512 = {
    "avx512", multiply, quantize, normalize, activate, scale, rotate, narrow, attend, merge, dots,
};
