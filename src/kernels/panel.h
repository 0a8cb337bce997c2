// How a panel lies in memory. Every instruction set reads the same layout.
//
// A float panel is [column][row]. A quantised panel is a run of slices, each 32 columns wide. Codes
// are unsigned and stand in planes: a plane holds one 4-byte word for each row, so that a vector
// load gives four neighbouring columns (a quad) of as many rows as there are lanes.
//
//   Q8_0  slice: f16 scale[row], 8 planes of one quad each, as code + 128
//   Q4_0  slice: f16 scale[row], 4 planes; plane i has quad i in the low bits, i + 4 in the high
//   Q6_K  f16 scale[row] before every 8 slices; slice: int8 scale[group][row], 6 planes; plane i
//         has quad i in its low 6 bits, and the top 2 bits of planes 0-2 and 3-5 are quads 6 and 7
#ifndef KERNELS_PANEL_H
#define KERNELS_PANEL_H

#include "kernels/matrix.h"

// Kernels are written once and specialised on constant arguments.
#define INLINE static inline __attribute__((always_inline))
#ifdef __SANITIZE_ADDRESS__  // which takes minutes to instrument unrolled kernels
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif
#define UNROLLED(i, count) UNROLL for (int(i) = 0; (i) < (count); (i)++)

enum {
    SLICE_COLUMNS = 32,
    SLICE_QUADS = SLICE_COLUMNS / 4,
    PLANE_BYTES = 4 * PANEL_ROWS,
    SCALE_BYTES = 2 * PANEL_ROWS,
    SUPER_SLICES = 8,  // that share one Q6_K scale
};

INLINE int slice_planes(block_type type) {
    return type == BLOCK_Q8_0 ? 8 : type == BLOCK_Q4_0 ? 4 : 6;
}

INLINE size_t slice_bytes(block_type type) {
    return SCALE_BYTES + (size_t)slice_planes(type) * PLANE_BYTES;
}

// How many scales a row has in one slice. Each covers an equal run of columns: a group.
INLINE int slice_groups(block_type type) {
    return type == BLOCK_Q6_K ? 2 : 1;
}

// The code that stands for zero is 1 << this.
INLINE int zero_code_bits(block_type type) {
    return slice_planes(type) - 1;
}

// Offsets from the start of the panel.
typedef struct slice_place {
    size_t scales;
    size_t group_scales;  // Q6_K only
    size_t planes;
} slice_place;

INLINE slice_place locate_slice(block_type type, size_t slice) {
    const size_t start = slice * slice_bytes(type);
    if (type != BLOCK_Q6_K) {
        return (slice_place){start, 0, start + SCALE_BYTES};
    }
    const size_t supers = slice / SUPER_SLICES;
    const size_t own = start + (supers + 1) * SCALE_BYTES;
    return (slice_place){supers * (SUPER_SLICES * slice_bytes(type) + SCALE_BYTES), own,
                         own + SCALE_BYTES};
}

static inline uint8_t *matrix_panel(const matrix *self, int panel) {
    return self->data + (size_t)panel * PANEL_ROWS * block_bytes(self->type, (size_t)self->columns);
}

static inline int is_quantized(block_type type) {
    return BLOCK_TRAITS[type].values > 1;
}

// One row of a slice: value i is scales[group of i] * codes[i].
typedef struct slice_row {
    int8_t codes[SLICE_COLUMNS];
    float scales[2];
} slice_row;

void panel_read_slice(block_type type, const uint8_t *panel, int slice, int row, slice_row *out);

// Element `index` of an array of F32, F16 or BF16.
float read_float(block_type type, const uint8_t *data, size_t index);

#endif
