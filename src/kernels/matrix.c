// Packs rows into panels and reads them back. panel.h describes the layout.
#include "kernels/matrix.h"

#include <string.h>

#include "base/half.h"
#include "base/sizes.h"
#include "kernels/panel.h"

#define EACH_BYTE(bits) (0x01010101U * (bits))

int matrix_panel_count(const matrix *self) {
    return DIVIDE_UP(self->rows, PANEL_ROWS);
}

size_t matrix_bytes(const matrix *self) {
    return (size_t)matrix_panel_count(self) * PANEL_ROWS *
           block_bytes(self->type, (size_t)self->columns);
}

// Four neighbouring words, so that packing runs on the vectors that every CPU has.
typedef uint32_t words __attribute__((vector_size(16)));

INLINE words load_words(const void *from) {
    words loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

INLINE void store_planes(uint8_t *planes, int first, int count, int row, words values) {
    UNROLLED (i, count) {
        const uint32_t word = values[i];
        memcpy(planes + (size_t)(first + i) * PLANE_BYTES + (size_t)row * 4, &word, 4);
    }
}

INLINE void pack_q6_k(uint8_t *panel, slice_place place, const block_q6_k *block, size_t part,
                      int row) {
    const uint8_t *low = block->low + part / 4 * 64 + part % 2 * 32;
    const uint8_t *high = block->high + part / 4 * 32;
    words quads[2];
    UNROLLED (half, 2) {
        const size_t at = (size_t)half * 16;
        quads[half] = (load_words(low + at) >> (part % 4 / 2 * 4) & EACH_BYTE(0x0F)) |
                      (load_words(high + at) >> (part % 4 * 2) & EACH_BYTE(0x03)) << 4;
        panel[place.group_scales + (size_t)half * PANEL_ROWS + row] =
            (uint8_t)block->group_scales[2 * part + half];
    }
    const uint32_t sixth = quads[1][2];
    const uint32_t seventh = quads[1][3];
    quads[0] |= (words){sixth << 6, sixth << 4, sixth << 2, seventh << 6} & EACH_BYTE(0xC0);
    quads[1] |= (words){seventh << 4, seventh << 2} & EACH_BYTE(0xC0);
    store_planes(panel + place.planes, 0, 4, row, quads[0]);
    store_planes(panel + place.planes, 4, 2, row, quads[1]);
}

INLINE void pack_slices(block_type type, uint8_t *panel, const uint8_t *const *rows, int columns) {
    for (size_t slice = 0; slice < (size_t)columns / SLICE_COLUMNS; slice++) {
        const slice_place place = locate_slice(type, slice);
        uint8_t *planes = panel + place.planes;
        for (int row = 0; row < PANEL_ROWS; row++) {
            uint8_t *scale = panel + place.scales + (size_t)row * 2;
            if (type == BLOCK_Q8_0) {
                const block_q8_0 *block = (const block_q8_0 *)rows[row] + slice;
                memcpy(scale, block->scale, 2);
                store_planes(planes, 0, 4, row, load_words(block->codes) ^ EACH_BYTE(0x80));
                store_planes(planes, 4, 4, row, load_words(block->codes + 16) ^ EACH_BYTE(0x80));
            } else if (type == BLOCK_Q4_0) {
                const block_q4_0 *block = (const block_q4_0 *)rows[row] + slice;
                memcpy(scale, block->scale, 2);
                store_planes(planes, 0, 4, row, load_words(block->codes));
            } else {
                const block_q6_k *block = (const block_q6_k *)rows[row] + slice / SUPER_SLICES;
                memcpy(scale, block->scale, 2);
                pack_q6_k(panel, place, block, slice % SUPER_SLICES, row);
            }
        }
    }
}

INLINE void pack_floats(size_t size, uint8_t *panel, const uint8_t *const *rows, int columns) {
    enum { STRIP = 32 };  // columns whose part of the panel stays in the nearest cache
    for (size_t first = 0; first < (size_t)columns; first += STRIP) {
        const size_t end = MIN(first + STRIP, (size_t)columns);
        for (size_t row = 0; row < PANEL_ROWS; row++) {
            const uint8_t *source = rows[row];
            for (size_t column = first; column < end; column++) {
                memcpy(panel + (column * PANEL_ROWS + row) * size, source + column * size, size);
            }
        }
    }
}

void matrix_pack_panel(const matrix *self, int panel, const uint8_t *const rows[PANEL_ROWS]) {
    uint8_t *data = matrix_panel(self, panel);
    switch (self->type) {
        case BLOCK_Q8_0:
            pack_slices(BLOCK_Q8_0, data, rows, self->columns);
            break;
        case BLOCK_Q4_0:
            pack_slices(BLOCK_Q4_0, data, rows, self->columns);
            break;
        case BLOCK_Q6_K:
            pack_slices(BLOCK_Q6_K, data, rows, self->columns);
            break;
        case BLOCK_F32:
            pack_floats(4, data, rows, self->columns);
            break;
        default:
            pack_floats(2, data, rows, self->columns);
    }
}

float read_float(block_type type, const uint8_t *data, size_t index) {
    if (type == BLOCK_F32) {
        return ((const float *)data)[index];
    }
    const uint16_t bits = ((const uint16_t *)data)[index];
    return type == BLOCK_F16 ? float_from_f16(bits) : float_from_bf16(bits);
}

// `first` points at one byte of plane 0.
static int read_code(block_type type, const uint8_t *first, size_t quad) {
    if (type == BLOCK_Q8_0) {
        return first[quad * PLANE_BYTES];
    }
    if (type == BLOCK_Q4_0) {
        return first[quad % 4 * PLANE_BYTES] >> (quad / 4 * 4) & 0x0F;
    }
    if (quad < 6) {
        return first[quad * PLANE_BYTES] & 0x3F;
    }
    int code = 0;
    for (size_t i = 0; i < 3; i++) {
        code |= first[((quad - 6) * 3 + i) * PLANE_BYTES] >> 6 << (2 * i);
    }
    return code;
}

void panel_read_slice(block_type type, const uint8_t *panel, int slice, int row, slice_row *out) {
    const slice_place place = locate_slice(type, (size_t)slice);
    const uint8_t *word = panel + place.planes + (size_t)row * 4;
    for (size_t i = 0; i < SLICE_COLUMNS; i++) {
        const int code = read_code(type, word + i % 4, i / 4);
        out->codes[i] = (int8_t)(code - (1 << zero_code_bits(type)));
    }
    const float scale = read_float(BLOCK_F16, panel + place.scales, (size_t)row);
    const int8_t *factors = (const int8_t *)panel + place.group_scales + row;
    for (size_t group = 0; group < COUNT_OF(out->scales); group++) {
        out->scales[group] =
            type == BLOCK_Q6_K ? scale * (float)factors[group * PANEL_ROWS] : scale;
    }
}

void matrix_read_row(const matrix *self, int row, float *values) {
    const uint8_t *panel = matrix_panel(self, row / PANEL_ROWS);
    const int lane = row % PANEL_ROWS;
    if (!is_quantized(self->type)) {
        for (size_t column = 0; column < (size_t)self->columns; column++) {
            values[column] = read_float(self->type, panel, column * PANEL_ROWS + lane);
        }
        return;
    }
    for (int slice = 0; slice < self->columns / SLICE_COLUMNS; slice++) {
        slice_row read;
        panel_read_slice(self->type, panel, slice, lane, &read);
        for (int i = 0; i < SLICE_COLUMNS; i++) {
            *values++ = read.scales[i / (SLICE_COLUMNS / 2)] * (float)read.codes[i];
        }
    }
}
