// Packs rows into panels and reads them back. panel.h describes the layout.
#include "kernels/matrix.h"

#include <string.h>

#include "base/half.h"
#include "base/sizes.h"
#include "kernels/panel.h"

int matrix_panel_count(const matrix *self) {
    return DIVIDE_UP(self->rows, PANEL_ROWS);
}

size_t matrix_bytes(const matrix *self) {
    return (size_t)matrix_panel_count(self) * panel_bytes(self->type, (size_t)self->columns);
}

// Four neighbouring words, so that packing runs on the vectors that every CPU has.
typedef uint32_t words __attribute__((vector_size(16)));

INLINE words load_words(const void *from) {
    words loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

INLINE void store_planes(uint8_t *planes, int first, int row, words values) {
    UNROLLED (i, 4) {
        const uint32_t word = values[i];
        memcpy(planes + (size_t)(first + i) * PLANE_BYTES + (size_t)row * 4, &word, 4);
    }
}

// For Q8_0 and for the blocks of Q4_0 and IQ4_NL, whose words are already those of the planes.
INLINE void pack_words(block_type type, uint8_t *panel, const uint8_t *const *rows, int columns) {
    for (size_t slice = 0; slice < (size_t)columns / SLICE_COLUMNS; slice++) {
        const slice_place place = locate_slice(type, slice);
        uint8_t *planes = panel + place.planes;
        for (int row = 0; row < PANEL_ROWS; row++) {
            uint8_t *scale = panel + place.scales + (size_t)row * 2;
            if (type == BLOCK_Q8_0) {
                const block_q8_0 *block = (const block_q8_0 *)rows[row] + slice;
                memcpy(scale, block->scale, 2);
                store_planes(planes, 0, row, load_words(block->codes) ^ EACH_BYTE(0x80));
                store_planes(planes, 4, row, load_words(block->codes + 16) ^ EACH_BYTE(0x80));
            } else {
                const block_q4_0 *block = (const block_q4_0 *)rows[row] + slice;
                memcpy(scale, block->scale, 2);
                store_planes(planes, 0, row, load_words(block->codes));
            }
        }
    }
}

// The words of one half of `a` and of `b`, in turn.
INLINE words interleave(words a, words b, int half) {
    return (words){a[2 * half], b[2 * half], a[2 * half + 1], b[2 * half + 1]};
}

// One quad of each of four rows. `part` is a slice of their blocks.
INLINE words gather_quad(const unpacked_block blocks[4], size_t part, int quad) {
    words rows[4];
    UNROLLED (i, 4) {
        rows[i] = load_words(blocks[i].codes + part * SLICE_COLUMNS + (size_t)quad / 4 * 16);
    }
    const int half = quad / 2 % 2;
    return interleave(interleave(rows[0], rows[2], half), interleave(rows[1], rows[3], half),
                      quad % 2);
}

INLINE void pack_planes(int bits, const unpacked_block blocks[4], size_t part, uint8_t *to) {
    words planes[8] = {0};
    UNROLLED (quad, SLICE_QUADS) {
        const words gathered = gather_quad(blocks, part, quad);
        UNROLLED (i, MOST_PIECES) {
            const piece next = QUAD_PIECES[bits][quad][i];
            planes[next.plane] |= (gathered & piece_mask(next)) << (next.from - next.to);
        }
    }
    UNROLLED (plane, bits) {
        memcpy(to + (size_t)plane * PLANE_BYTES, &planes[plane], sizeof(words));
    }
}

INLINE void pack_scales(block_type type, const unpacked_block *block, size_t part, uint8_t *panel,
                        slice_place place, size_t row) {
    if (part == 0) {
        memcpy(panel + place.scales + row * 2, &block->scale, 2);
    }
    if (part == 0 && has_minima(type)) {
        const uint16_t minimum = has_factors(type) ? block->minimum ^ 0x8000 : block->minimum;
        memcpy(panel + place.minima + row * 2, &minimum, 2);
    }
    const int groups = has_factors(type) ? slice_groups(type) : 0;
    UNROLLED (group, groups) {
        const size_t at = (size_t)group * PANEL_ROWS + row;
        const uint8_t scale = (uint8_t)block->scale_factors[part * groups + group];
        panel[place.scale_factors + at] = scale;
        if (has_minima(type)) {
            const uint8_t minimum = (uint8_t)block->minimum_factors[part * groups + group];
            panel[place.minimum_factors + at] =
                shares_factor_bytes(type) ? (uint8_t)(minimum << 4 | scale) : minimum;
        }
    }
}

INLINE void pack_blocks(block_type type, uint8_t *panel, const uint8_t *const *rows, int columns) {
    const size_t parts = has_factors(type) ? SUPER_SLICES : 1;
    for (size_t block = 0; block < (size_t)columns / SLICE_COLUMNS / parts; block++) {
        for (size_t row = 0; row < PANEL_ROWS; row += 4) {
            unpacked_block four[4];
            for (size_t i = 0; i < 4; i++) {
                block_unpack(type, rows[row + i] + block * (size_t)BLOCK_TRAITS[type].bytes,
                             &four[i]);
            }
            for (size_t part = 0; part < parts; part++) {
                const slice_place place = locate_slice(type, block * parts + part);
                pack_planes(slice_planes(type), four, part, panel + place.planes + row * 4);
                UNROLLED (i, 4) {
                    pack_scales(type, &four[i], part, panel, place, row + (size_t)i);
                }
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
#define PACK_CASE(type, pack)                  \
    case type:                                 \
        pack(type, data, rows, self->columns); \
        break;
        PACK_CASE(BLOCK_Q8_0, pack_words)
        PACK_CASE(BLOCK_Q4_0, pack_words)
        PACK_CASE(BLOCK_IQ4_NL, pack_words)
        PACK_CASE(BLOCK_Q4_1, pack_blocks)
        PACK_CASE(BLOCK_Q5_0, pack_blocks)
        PACK_CASE(BLOCK_Q5_1, pack_blocks)
        PACK_CASE(BLOCK_Q2_K, pack_blocks)
        PACK_CASE(BLOCK_Q3_K, pack_blocks)
        PACK_CASE(BLOCK_Q4_K, pack_blocks)
        PACK_CASE(BLOCK_Q5_K, pack_blocks)
        PACK_CASE(BLOCK_Q6_K, pack_blocks)
        PACK_CASE(BLOCK_IQ4_XS, pack_blocks)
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

// `first` is the row's word of plane 0.
static void read_codes(block_type type, const uint8_t *first, int8_t codes[SLICE_COLUMNS]) {
    const block_coding coding = BLOCK_CODINGS[type];
    for (size_t quad = 0; quad < SLICE_QUADS; quad++) {
        const piece *pieces = QUAD_PIECES[coding.bits][quad];
        uint32_t four = 0;
        for (size_t i = 0; i < MOST_PIECES && pieces[i].width > 0; i++) {
            uint32_t word;
            memcpy(&word, first + (size_t)pieces[i].plane * PLANE_BYTES, sizeof word);
            four |= word >> (pieces[i].from - pieces[i].to) & piece_mask(pieces[i]);
        }
        UNROLLED (i, 4) {
            const int code = (int)(four >> 8 * i & 0xFF);
            codes[quad * 4 + i] = (int8_t)(coding.levels ? IQ4_LEVELS[code] : code - coding.zero);
        }
    }
}

void panel_read_slice(block_type type, const uint8_t *panel, int slice, int row, slice_row *out) {
    const slice_place place = locate_slice(type, (size_t)slice);
    read_codes(type, panel + place.planes + (size_t)row * 4, out->codes);
    for (size_t group = 0; group < (size_t)slice_groups(type); group++) {
        const size_t at = group * PANEL_ROWS + (size_t)row;
        float scale = read_float(BLOCK_F16, panel + place.scales, (size_t)row);
        float minimum = -0.0F;  // which changes no sum
        if (has_minima(type)) {
            minimum = read_float(BLOCK_F16, panel + place.minima, (size_t)row);
        }
        if (has_factors(type)) {
            const uint8_t factor = panel[place.scale_factors + at];
            scale *= (float)(shares_factor_bytes(type) ? factor & 15 : (int8_t)factor);
        }
        if (has_factors(type) && has_minima(type)) {
            const uint8_t factor = panel[place.minimum_factors + at];
            minimum *= (float)(shares_factor_bytes(type) ? factor >> 4 : factor);
        }
        out->scales[group] = scale;
        out->minima[group] = minimum;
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
        slice_row read = {0};
        panel_read_slice(self->type, panel, slice, lane, &read);
        for (int i = 0; i < SLICE_COLUMNS; i++) {
            const int group = i * slice_groups(self->type) / SLICE_COLUMNS;
            *values++ = read.scales[group] * (float)read.codes[i] + read.minima[group];
        }
    }
}
