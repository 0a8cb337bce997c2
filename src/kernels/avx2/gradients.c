// The training kernels, compiled for AVX2.
#include "kernels/avx2/lanes.h"
// The lanes come first.
#include "kernels/vector/gradients.h"

const gradient_kernels GRADIENTS_AVX2 = {
    multiply, widen, softmax, softmax_backward, activate_backward,
};
