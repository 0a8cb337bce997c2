// Makes a shader's arithmetic exactly what its source says.
#ifndef GPU_SPIRV_H
#define GPU_SPIRV_H

#include <stddef.h>
#include <stdint.h>

// Copies a module of `*count` words with NoContraction on each operation on floats, so that a
// driver neither fuses, splits nor reorders them. GLSL's `precise` misses fma(), and stops at each
// call. The caller frees the copy; NULL when out of memory.
uint32_t *spirv_forbid_contraction(const uint32_t *words, size_t *count);

#endif
