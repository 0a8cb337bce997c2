// How a page of the KV cache lies in memory.
//
// It holds PAGE_TOKENS entries of one layer. Each KV head has a part for its keys, one for its
// values and, under Self-Extend, one for its keys as distant queries see them. A part is a run of
// strips, each PANEL_ROWS elements of the head wide: keys as [element][entry], values as
// [entry][element]. In Q8_0 those are int8, and the strip ends with f16 scale[entry].
#ifndef KERNELS_PAGE_H
#define KERNELS_PAGE_H

#include "base/memory.h"
#include "kernels/kernels.h"

typedef struct attention_shape {
    int head_count;
    int kv_head_count;
    int head_size;
    int layer_count;
    block_type kv_type;
    bool has_grouped_keys;
} attention_shape;

typedef enum page_part { PART_KEYS, PART_VALUES, PART_GROUPED_KEYS } page_part;

typedef struct kv_page {
    int references;
    struct kv_page *next_free;
    uint8_t *data;  // on the device
} kv_page;

static inline int page_part_count(const attention_shape *shape) {
    return shape->has_grouped_keys ? 3 : 2;
}

static inline size_t page_part_offset(const attention_shape *shape, int head, page_part part) {
    const size_t strips = (size_t)padded_head_size(shape->head_size) / PANEL_ROWS;
    return ((size_t)head * page_part_count(shape) + part) * strips * strip_bytes(shape->kv_type);
}

static inline size_t page_size(const attention_shape *shape) {
    return page_part_offset(shape, shape->kv_head_count, PART_KEYS);
}

// Writes one entry's key or value from the floats `x` of a padded head.
void page_write(const attention_shape *shape, const kernels *table, uint8_t *page, int head,
                page_part part, int slot, const float *x);

// Moves `count` neighbouring entries of one head. The two pages may be the same.
void page_move(const attention_shape *shape, int head, uint8_t *to, int to_slot,
               const uint8_t *from, int from_slot, int count);

#endif
