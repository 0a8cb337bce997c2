// The AVX-512 kernels on SIMDe's intrinsics, so that a CPU with only AVX2 checks their bits too.
#include "kernels/emulation.h"

#define KERNELS_AVX512 KERNELS_EMULATED
#include "kernels/avx512/kernels.c"  // NOLINT(bugprone-suspicious-include)
