// The vector kernels, compiled for WebAssembly's 128-bit SIMD.
#include "kernels/wasm/dot.h"
#include "kernels/wasm/quantize.h"
// The lanes come first.
#include "kernels/vector/attention.h"
#include "kernels/vector/dots.h"
#include "kernels/vector/multiply.h"

const kernels KERNELS_SIMD128 = {
    "simd128", multiply, quantize, normalize, activate, scale, rotate, narrow, attend, merge, dots,
};
