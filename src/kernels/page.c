// Writes and moves the entries of a page.
#include "kernels/page.h"

#include <string.h>

#include "kernels/arithmetic.h"

// `elements` are PANEL_ROWS of `size` bytes each.
INLINE void scatter(size_t size, const void *elements, uint8_t *strip, page_part part, int slot) {
    if (part == PART_VALUES) {
        memcpy(strip + (size_t)slot * PANEL_ROWS * size, elements, PANEL_ROWS * size);
        return;
    }
    for (size_t i = 0; i < PANEL_ROWS; i++) {
        memcpy(strip + (i * PAGE_TOKENS + slot) * size, (const uint8_t *)elements + i * size, size);
    }
}

void page_write(const attention_shape *shape, const kernels *table, uint8_t *page, int head,
                page_part part, int slot, const float *x) {
    uint8_t *strip = page + page_part_offset(shape, head, part);
    for (int first = 0; first < shape->head_size; first += PANEL_ROWS) {
        if (shape->kv_type == BLOCK_F32) {
            scatter(sizeof *x, x + first, strip, part, slot);
        } else if (shape->kv_type == BLOCK_F16) {
            uint16_t halves[PANEL_ROWS];
            table->narrow(x + first, PANEL_ROWS, halves);
            scatter(sizeof *halves, halves, strip, part, slot);
        } else {
            input_block block;
            table->quantize(x + first, 1, &block, 1);
            const uint16_t scale = float_to_f16(smaller(F16_MAX, block.scale));
            scatter(1, block.codes, strip, part, slot);
            memcpy(strip + STRIP_ELEMENTS + slot * sizeof scale, &scale, sizeof scale);
        }
        strip += strip_bytes(shape->kv_type);
    }
}

typedef struct move {
    size_t to_slot;
    size_t from_slot;
    size_t count;
} move;

// Within `lines` runs of PAGE_TOKENS entries, of `size` bytes each.
static void move_lines(const move *how, uint8_t *to, const uint8_t *from, size_t lines,
                       size_t size) {
    for (size_t line = 0; line < lines * PAGE_TOKENS; line += PAGE_TOKENS) {
        memmove(to + (line + how->to_slot) * size, from + (line + how->from_slot) * size,
                how->count * size);
    }
}

void page_move(const attention_shape *shape, int head, uint8_t *to, int to_slot,
               const uint8_t *from, int from_slot, int count) {
    const move how = {(size_t)to_slot, (size_t)from_slot, (size_t)count};
    const size_t size = element_bytes(shape->kv_type);
    for (int part = 0; part < page_part_count(shape); part++) {
        const size_t lines = part == PART_VALUES ? 1 : PANEL_ROWS;
        size_t at = page_part_offset(shape, head, (page_part)part);
        for (int first = 0; first < shape->head_size; first += PANEL_ROWS) {
            move_lines(&how, to + at, from + at, lines, PANEL_ROWS / lines * size);
            if (shape->kv_type == BLOCK_Q8_0) {
                const size_t scales = at + STRIP_ELEMENTS;
                move_lines(&how, to + scales, from + scales, 1, sizeof(uint16_t));
            }
            at += strip_bytes(shape->kv_type);
        }
    }
}
