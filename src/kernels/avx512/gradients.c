// The training kernels, compiled for AVX-512.
#include "kernels/avx512/lanes.h"
// The lanes come first.
#include "kernels/vector/gradients.h"

const gradient_kernels GRADIENTS_AVX512 = {
    multiply, widen, softmax, softmax_backward, activate_backward,
};
