// The AVX-512 training kernels on SIMDe's intrinsics.
#include "kernels/emulation.h"

#define GRADIENTS_AVX512 GRADIENTS_EMULATED
#include "kernels/avx512/gradients.c"  // NOLINT(bugprone-suspicious-include)
