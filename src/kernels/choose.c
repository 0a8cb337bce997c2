// Finds which kernels this CPU can run.
#include <string.h>

#include "base/sizes.h"
#include "kernels/kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>

static bool has_avx2(void) {
    unsigned registers[4] = {0};
    __get_cpuid(1, &registers[0], &registers[1], &registers[2], &registers[3]);
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           (registers[2] & bit_F16C);
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

static bool has_dot_product(void) {
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}

static bool has_i8mm(void) {
    return has_dot_product() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM);
}
#endif

// Fastest first.
static const struct {
    const kernels *table;
    bool (*runs)(void);
    const char *needs;
} CANDIDATES[] = {
#if defined(__x86_64__)
    {&KERNELS_AVX512, has_avx512, "AVX-512 with VNNI"},
    {&KERNELS_AVX2, has_avx2, "AVX2 with FMA and F16C"},
#elif defined(__aarch64__)
    {&KERNELS_I8MM, has_i8mm, "the i8mm extension"},
    {&KERNELS_NEON, has_dot_product, "the dot-product extension"},
#elif defined(__wasm_simd128__)
    {&KERNELS_SIMD128, NULL, NULL},
#endif
    {&KERNELS_SCALAR, NULL, NULL},
};

tl_status kernels_choose(const kernels **out, const char *isa, tl_error *error) {
    const bool automatic = strcmp(isa, "auto") == 0;
    for (size_t i = 0; i < COUNT_OF(CANDIDATES); i++) {
        if (!automatic && strcmp(isa, CANDIDATES[i].table->name) != 0) {
            continue;
        }
        if (!CANDIDATES[i].runs || CANDIDATES[i].runs()) {
            *out = CANDIDATES[i].table;
            return TL_OK;
        }
        if (!automatic) {
            return FAIL(error, TL_ERR_UNSUPPORTED, "isa %s: this CPU lacks %s; use isa auto", isa,
                        CANDIDATES[i].needs);
        }
    }
    return FAIL(error, TL_ERR_UNSUPPORTED, "isa %s: this build has no such kernels; use isa auto",
                isa);
}
