// How a panel lies in memory. Every instruction set reads the same layout.
//
// A float panel is [column][row]. A quantised panel is a run of slices, each 32 columns wide. Codes
// are unsigned and stand in planes: a plane holds one 4-byte word for each row, so that a vector
// load gives four neighbouring columns (a quad) of as many rows as there are lanes.
//
// A type's block_coding decides the rest. A slice has a plane for each bit of a code, filled as
// QUAD_PIECES says. Its head is f16 scale[row], then f16 minimum[row] if the type has minima;
// that of a long block is negated, so that minima are always added.
//
//   Short blocks  head, planes
//   Long blocks   head before every 8 slices; slice: int8 scale factor[group][row], the same for
//                 minima, planes. Q2_K keeps the minimum's factor in the scale factor's top 4 bits.
#ifndef KERNELS_PANEL_H
#define KERNELS_PANEL_H

#include "format/unpack.h"
#include "kernels/matrix.h"

// Kernels are written once and specialised on constant arguments.
// That would take minutes to instrument or to emulate.
#if defined(__SANITIZE_ADDRESS__) || defined(KERNELS_ROLLED)
#define INLINE static inline
#define UNROLL
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#endif
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is being declared
#define UNROLLED(i, count) UNROLL for (int i = 0; (i) < (count); (i)++)

enum {
    SLICE_COLUMNS = 32,
    SLICE_QUADS = SLICE_COLUMNS / 4,
    PLANE_BYTES = 4 * PANEL_ROWS,
    SCALE_BYTES = 2 * PANEL_ROWS,
    SUPER_SLICES = LONG_BLOCK / SLICE_COLUMNS,
    MOST_GROUPS = 2,
    MOST_PIECES = 3,
};

#define EACH_BYTE(bits) (0x01010101U * (bits))

// `width` bits of each byte of a plane, from bit `from`, are those of a code from bit `to`.
typedef struct piece {
    uint8_t plane;
    uint8_t from;
    uint8_t width;
    uint8_t to;
} piece;

// By the bits of a code. As many quads as possible are one piece, which takes a mask to read.
// clang-format off
static const piece QUAD_PIECES[9][SLICE_QUADS][MOST_PIECES] = {
    [2] = {{{0, 0, 2, 0}}, {{0, 2, 2, 0}}, {{0, 4, 2, 0}}, {{0, 6, 2, 0}},
           {{1, 0, 2, 0}}, {{1, 2, 2, 0}}, {{1, 4, 2, 0}}, {{1, 6, 2, 0}}},
    [3] = {{{0, 0, 3, 0}}, {{0, 3, 3, 0}}, {{1, 0, 3, 0}}, {{1, 3, 3, 0}},
           {{2, 0, 3, 0}}, {{2, 3, 3, 0}},
           {{0, 6, 2, 0}, {2, 6, 1, 2}},
           {{1, 6, 2, 0}, {2, 7, 1, 2}}},
    [4] = {{{0, 0, 4, 0}}, {{1, 0, 4, 0}}, {{2, 0, 4, 0}}, {{3, 0, 4, 0}},
           {{0, 4, 4, 0}}, {{1, 4, 4, 0}}, {{2, 4, 4, 0}}, {{3, 4, 4, 0}}},
    [5] = {{{0, 0, 5, 0}}, {{1, 0, 5, 0}}, {{2, 0, 5, 0}}, {{3, 0, 5, 0}}, {{4, 0, 5, 0}},
           {{0, 5, 3, 0}, {3, 5, 2, 3}},
           {{1, 5, 3, 0}, {4, 5, 2, 3}},
           {{2, 5, 3, 0}, {3, 7, 1, 3}, {4, 7, 1, 4}}},
    [6] = {{{0, 0, 6, 0}}, {{1, 0, 6, 0}}, {{2, 0, 6, 0}}, {{3, 0, 6, 0}},
           {{4, 0, 6, 0}}, {{5, 0, 6, 0}},
           {{0, 6, 2, 0}, {1, 6, 2, 2}, {2, 6, 2, 4}},
           {{3, 6, 2, 0}, {4, 6, 2, 2}, {5, 6, 2, 4}}},
    [8] = {{{0, 0, 8, 0}}, {{1, 0, 8, 0}}, {{2, 0, 8, 0}}, {{3, 0, 8, 0}},
           {{4, 0, 8, 0}}, {{5, 0, 8, 0}}, {{6, 0, 8, 0}}, {{7, 0, 8, 0}}},
};
// clang-format on

// The piece's bits in a word of four codes. An unused piece has none.
INLINE uint32_t piece_mask(piece part) {
    return EACH_BYTE(((1U << part.width) - 1) << part.to);
}

INLINE int slice_planes(block_type type) {
    return BLOCK_CODINGS[type].bits;
}

// How many scales a row has in one slice. Each covers an equal run of columns: a group.
INLINE int slice_groups(block_type type) {
    return BLOCK_CODINGS[type].groups;
}

INLINE bool has_minima(block_type type) {
    return BLOCK_CODINGS[type].minima;
}

INLINE bool has_factors(block_type type) {
    return BLOCK_CODINGS[type].factors;
}

// A byte for each factor would make Q2_K a fifth larger.
INLINE bool shares_factor_bytes(block_type type) {
    return type == BLOCK_Q2_K;
}

INLINE size_t head_bytes(block_type type) {
    return has_minima(type) ? 2 * SCALE_BYTES : SCALE_BYTES;
}

INLINE size_t factor_bytes(block_type type) {
    const size_t kinds = has_minima(type) && !shares_factor_bytes(type) ? 2 : 1;
    return has_factors(type) ? kinds * (size_t)slice_groups(type) * PANEL_ROWS : 0;
}

// With its share of the head.
INLINE size_t slice_bytes(block_type type) {
    return head_bytes(type) / (has_factors(type) ? SUPER_SLICES : 1) + factor_bytes(type) +
           (size_t)slice_planes(type) * PLANE_BYTES;
}

// Offsets from the start of the panel.
typedef struct slice_place {
    size_t scales;
    size_t minima;
    size_t scale_factors;
    size_t minimum_factors;
    size_t planes;
} slice_place;

INLINE slice_place locate_slice(block_type type, size_t slice) {
    const size_t within = has_factors(type) ? slice % SUPER_SLICES : 0;
    const size_t head = (slice - within) * slice_bytes(type);
    const size_t body = factor_bytes(type) + (size_t)slice_planes(type) * PLANE_BYTES;
    const size_t own = head + head_bytes(type) + within * body;
    return (slice_place){head, head + SCALE_BYTES, own,
                         shares_factor_bytes(type) ? own : own + factor_bytes(type) / 2,
                         own + factor_bytes(type)};
}

static inline int is_quantized(block_type type) {
    return BLOCK_TRAITS[type].values > 1;
}

static inline size_t panel_bytes(block_type type, size_t columns) {
    return is_quantized(type) ? columns / SLICE_COLUMNS * slice_bytes(type)
                              : PANEL_ROWS * block_bytes(type, columns);
}

static inline uint8_t *matrix_panel(const matrix *self, int panel) {
    return self->data + (size_t)panel * panel_bytes(self->type, (size_t)self->columns);
}

// One row of a slice: value i is scales[group of i] * codes[i], plus minima[group of i] if any.
typedef struct slice_row {
    int8_t codes[SLICE_COLUMNS];
    float scales[MOST_GROUPS];
    float minima[MOST_GROUPS];
} slice_row;

void panel_read_slice(block_type type, const uint8_t *panel, int slice, int row, slice_row *out);

// Element `index` of an array of F32, F16 or BF16.
float read_float(block_type type, const uint8_t *data, size_t index);

#endif
