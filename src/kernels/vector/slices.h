// Reads the codes and scales of a quantised slice into vectors: a lane for each row of the panel.
#ifndef KERNELS_VECTOR_SLICES_H
#define KERNELS_VECTOR_SLICES_H

#include <string.h>

#include "kernels/vector/tile.h"

INLINE words load_plane(const uint8_t *planes, int plane, int vector) {
    words loaded;
    memcpy(&loaded, planes + (size_t)plane * PLANE_BYTES + vector * sizeof loaded, sizeof loaded);
    return loaded;
}

// The quad to take at each step of a slice: those of one plane follow each other.
INLINE int quad_at(block_type type, int step) {
    return type == BLOCK_Q4_0 ? step / 2 + step % 2 * 4 : step;
}

// Unsigned codes, a byte each.
INLINE words load_quad(block_type type, const uint8_t *planes, int quad, int vector) {
    if (type == BLOCK_Q8_0) {
        return load_plane(planes, quad, vector);
    }
    if (type == BLOCK_Q4_0) {
        return load_plane(planes, quad % 4, vector) >> (quad / 4 * 4) & 0x0F0F0F0F;
    }
    if (quad < 6) {
        return load_plane(planes, quad, vector) & 0x3F3F3F3F;
    }
    const int first = (quad - 6) * 3;
    return (load_plane(planes, first, vector) >> 6 & 0x03030303) |
           (load_plane(planes, first + 1, vector) >> 4 & 0x0C0C0C0C) |
           (load_plane(planes, first + 2, vector) >> 2 & 0x30303030);
}

INLINE floats load_scales(block_type type, const uint8_t *panel, slice_place place, int group,
                          int vector) {
    const floats scales = floats_load_as(BLOCK_F16, panel + place.scales, vector);
    if (type != BLOCK_Q6_K) {
        return scales;
    }
    const size_t first = (size_t)group * PANEL_ROWS + (size_t)vector * LANES;
    return scales * floats_load_int8(panel + place.group_scales + first);
}

// Four activations, to meet one quad.
INLINE int32_t input_quad(const input_block *input, int quad) {
    int32_t word;
    memcpy(&word, input->codes + (size_t)quad * 4, sizeof word);
    return word;
}

// What cancels the offset of unsigned codes in a group's dot product, times 128 / the offset.
INLINE int32_t input_correction(block_type type, const input_block *input, int group) {
    return slice_groups(type) == 1 ? input->correction : input->half_corrections[group];
}

#endif
