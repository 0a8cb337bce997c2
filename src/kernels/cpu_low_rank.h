// The two halves of a low-rank update on the CPU: A x in a loop of its own, then B for each panel
// as the matrix's own product leaves it in the cache.
#ifndef KERNELS_CPU_LOW_RANK_H
#define KERNELS_CPU_LOW_RANK_H

#include "kernels/cpu.h"

enum { MOST_UPDATED = 3 };  // of the matrices in one operation, only the first so many

// The size of the device's `reduced` region.
size_t cpu_reduced_bytes(int most_rows);

// Computes A x for each row and each matrix of `list` that has an update for it.
void cpu_reduce(cpu_device *self, const operand *in, int rows, const linear *const *list,
                int count);

// Adds B (A x) for one panel of matrix `index` of that list to `out`, which is [rows, PANEL_ROWS]
// with `stride`, and starts at row `first`.
void cpu_add_updates(const cpu_device *self, const linear *by, int index, int panel, int first,
                     int rows, float *out, size_t stride);

#endif
