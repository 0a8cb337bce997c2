// The vector kernels, compiled for NEON with the dot-product extension.
#include "kernels/neon/dot.h"
#include "kernels/neon/quantize.h"
#include "kernels/vector/attention.h"
#include "kernels/vector/dots.h"
#include "kernels/vector/multiply.h"

const kernels KERNELS_NEON = {
    "neon", multiply, quantize, normalize, activate, scale, rotate, narrow, attend, merge, dots,
};
