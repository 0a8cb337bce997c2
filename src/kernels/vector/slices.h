// Reads the codes and scales of a quantised slice into vectors: a lane for each row of the panel.
#ifndef KERNELS_VECTOR_SLICES_H
#define KERNELS_VECTOR_SLICES_H

#include <string.h>

#include "kernels/arithmetic.h"
#include "kernels/vector/tile.h"

typedef int32_t integers __attribute__((vector_size(4 * LANES)));

// A slice unpacked once for many rows of activations.
typedef struct staged_slice {
    words quads[SLICE_QUADS][PANEL_VECTORS];
    floats scales[MOST_GROUPS][PANEL_VECTORS];
    floats minima[MOST_GROUPS][PANEL_VECTORS];
} staged_slice;

// Where the inner loop finds a slice. `type` and `is_staged` are constants.
typedef struct slice_source {
    block_type type;
    bool is_staged;
    const staged_slice *staged;
    const uint8_t *panel;
    slice_place place;
} slice_source;

INLINE slice_source packed_source(block_type type, const uint8_t *panel, size_t slice) {
    return (slice_source){type, false, NULL, panel, locate_slice(type, slice)};
}

// Of the unsigned codes that load_quad gives. A level is given as level + 128.
INLINE int code_bits(block_type type) {
    return BLOCK_CODINGS[type].levels ? 8 : BLOCK_CODINGS[type].bits;
}

// Whether 1 << (code_bits - 1) stands for zero. If not, 0 does, and the type has minima.
INLINE bool is_centred(block_type type) {
    return !has_minima(type);
}

// The quad to take at each step of a slice: those of one plane follow each other.
INLINE int quad_at(block_type type, int step) {
    return slice_planes(type) == 4 ? step / 2 + step % 2 * 4 : step;
}

INLINE words load_piece(const uint8_t *planes, piece part, int vector) {
    words loaded;
    memcpy(&loaded, planes + (size_t)part.plane * PLANE_BYTES + vector * sizeof loaded,
           sizeof loaded);
    return loaded >> (part.from - part.to) & piece_mask(part);
}

// Unsigned codes, a byte each.
INLINE words load_quad(slice_source from, int quad, int vector) {
    if (from.is_staged) {
        return from.staged->quads[quad][vector];
    }
    const uint8_t *planes = from.panel + from.place.planes;
    const piece *pieces = QUAD_PIECES[slice_planes(from.type)][quad];
    words codes = load_piece(planes, pieces[0], vector);
    if (8 % slice_planes(from.type) != 0) {
        codes |= load_piece(planes, pieces[1], vector) | load_piece(planes, pieces[2], vector);
    }
    if (BLOCK_CODINGS[from.type].levels) {
        return (words)bytes_look_up((const void *)IQ4_LEVELS, codes) ^ EACH_BYTE(0x80);
    }
    return codes;
}

// The f16 values at `head`, times the factors at `factors` if the type has any. `shift` finds
// those that share their bytes.
INLINE floats load_scaled(slice_source from, size_t head, size_t factors, int shift, int group,
                          int vector) {
    const floats values = floats_load_as(BLOCK_F16, from.panel + head, vector);
    if (!has_factors(from.type)) {
        return values;
    }
    const floats bytes = floats_load_int8(from.panel + factors + (size_t)group * PANEL_ROWS +
                                          (size_t)vector * LANES);
    if (!shares_factor_bytes(from.type)) {
        return values * bytes;
    }
    const integers own = __builtin_convertvector(bytes, integers) >> shift & 15;
    return values * __builtin_convertvector(own, floats);
}

// What turns the dot products of one group into values.
typedef struct group_scales {
    floats scales;
    floats minima;
} group_scales;

INLINE group_scales load_scales(slice_source from, int group, int vector) {
    group_scales loaded = {0};
    const slice_place place = from.place;
    loaded.scales = from.is_staged
                        ? from.staged->scales[group][vector]
                        : load_scaled(from, place.scales, place.scale_factors, 0, group, vector);
    if (has_minima(from.type)) {
        loaded.minima = from.is_staged ? from.staged->minima[group][vector]
                                       : load_scaled(from, place.minima, place.minimum_factors, 4,
                                                     group, vector);
    }
    return loaded;
}

INLINE void stage_slice(slice_source from, staged_slice *out) {
    for (int v = 0; v < PANEL_VECTORS; v++) {
        words quads[SLICE_QUADS];
        UNROLLED (quad, SLICE_QUADS) {
            quads[quad] = load_quad(from, quad, v);
        }
        UNROLLED (quad, SLICE_QUADS) {
            out->quads[quad][v] = quads[quad];
        }
        UNROLLED (group, slice_groups(from.type)) {
            const group_scales loaded = load_scales(from, group, v);
            out->scales[group][v] = loaded.scales;
            if (has_minima(from.type)) {
                out->minima[group][v] = loaded.minima;
            }
        }
    }
}

// `sum` plus one group's share of the product, given its exact dot products.
INLINE floats add_group(block_type type, floats sum, integers dots, group_scales weights,
                        const input_block *input, int group) {
    sum = floats_fma(__builtin_convertvector(dots, floats), weights.scales * input->scale, sum);
    if (has_minima(type)) {
        sum = floats_fma(weights.minima, floats_splat(input_total(type, input, group)), sum);
    }
    return sum;
}

// Four activations, to meet one quad.
INLINE int32_t input_quad(const input_block *input, int quad) {
    int32_t word;
    memcpy(&word, input->codes + (size_t)quad * 4, sizeof word);
    return word;
}

// What cancels the offset of centred codes in a group's dot product, times 128 / the offset.
INLINE int32_t input_correction(block_type type, const input_block *input, int group) {
    return slice_groups(type) == 1 ? input->correction : input->half_corrections[group];
}

#endif
