// The training kernels, compiled for NEON.
#include "kernels/neon/lanes.h"
// The lanes come first.
#include "kernels/vector/gradients.h"

const gradient_kernels GRADIENTS_NEON = {
    multiply, widen, softmax, softmax_backward, activate_backward,
};
