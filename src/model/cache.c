// Pages of the KV cache: cut from large slabs, counted, and reused once nothing holds them.
#include "model/cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "kernels/device.h"

enum { SLAB_BYTES = 64 << 20 };  // of addresses; memory is taken as pages are touched

struct kv_cache {
    attention_shape shape;
    size_t layers;
    size_t page_bytes;  // with the header
    size_t pages_in_use;
    kv_page *free_pages;
    size_t free_count;
    region *slabs;
    size_t slab_count;
    size_t slab_capacity;
    size_t slab_used;  // bytes of the last slab
};

tl_status cache_new(kv_cache **out, const attention_shape *shape, tl_error *error) {
    kv_cache *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->shape = *shape;
    self->layers = (size_t)shape->layer_count;
    self->page_bytes = sizeof(kv_page) + 2 * kv_half_bytes(shape) * shape->kv_head_count;
    *out = self;
    return TL_OK;
}

void cache_free(kv_cache *self) {
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->slab_count; i++) {
        region_free(&self->slabs[i]);
    }
    free(self->slabs);
    free(self);
}

static void add_free_page(kv_cache *self, kv_page *page) {
    page->next_free = self->free_pages;
    self->free_pages = page;
    self->free_count++;
}

static bool add_slab(kv_cache *self) {
    if (!RESERVE(self->slabs, self->slab_capacity, self->slab_count + 1) ||
        !region_allocate(&self->slabs[self->slab_count], MAX(SLAB_BYTES, self->page_bytes))) {
        return false;
    }
    self->slab_count++;
    self->slab_used = 0;
    return true;
}

// Sees to it that a page for every layer can be taken.
static bool stock_pages(kv_cache *self) {
    while (self->free_count < self->layers) {
        const bool fits = self->slab_count > 0 && self->slab_used + self->page_bytes <=
                                                      self->slabs[self->slab_count - 1].size;
        if (!fits && !add_slab(self)) {
            return false;
        }
        add_free_page(self, (kv_page *)(self->slabs[self->slab_count - 1].data + self->slab_used));
        self->slab_used += self->page_bytes;
    }
    return true;
}

static kv_page *take_page(kv_cache *self) {
    kv_page *page = self->free_pages;
    self->free_pages = page->next_free;
    self->free_count--;
    self->pages_in_use++;
    page->references = 1;
    return page;
}

static void release_page(kv_cache *self, kv_page *page) {
    if (--page->references == 0) {
        add_free_page(self, page);
        self->pages_in_use--;
    }
}

// The entries of a sequence's table that `length` tokens fill.
static size_t table_size(const kv_cache *self, int length) {
    return DIVIDE_UP((size_t)length, PAGE_TOKENS) * self->layers;
}

static bool reserve_table(kv_sequence *sequence, size_t size) {
    return size <= sequence->capacity ||
           array_grow(&sequence->pages, &sequence->capacity, size, sizeof(kv_page *));
}

tl_status cache_extend(kv_cache *self, kv_sequence *sequence, tl_error *error) {
    const size_t size = table_size(self, sequence->length + 1);
    if (!reserve_table(sequence, size)) {
        return FAIL_MEMORY(error);
    }
    kv_page **last = sequence->pages + size - self->layers;
    const bool begun = sequence->length % PAGE_TOKENS != 0;
    if (!begun || last[0]->references > 1) {
        if (!stock_pages(self)) {
            return FAIL(error, TL_ERR_MEMORY, "out of memory for the KV cache");
        }
        for (size_t i = 0; i < self->layers; i++) {
            kv_page *page = take_page(self);
            if (begun) {
                memcpy(page->data, last[i]->data, self->page_bytes - sizeof *page);
                release_page(self, last[i]);
            }
            last[i] = page;
        }
    }
    sequence->length++;
    return TL_OK;
}

tl_status cache_excerpt(kv_cache *self, kv_sequence *part, const kv_sequence *source, int start,
                        int length, tl_error *error) {
    const size_t size = table_size(self, length);
    if (!reserve_table(part, size)) {
        return FAIL_MEMORY(error);
    }
    const size_t first = table_size(self, start);
    for (size_t i = 0; i < size; i++) {
        part->pages[i] = source->pages[first + i];
        part->pages[i]->references++;
    }
    part->length = length;
    return TL_OK;
}

tl_status cache_fork(kv_cache *self, kv_sequence *copy, const kv_sequence *source, int length,
                     tl_error *error) {
    return cache_excerpt(self, copy, source, 0, length, error);
}

tl_status cache_splice(kv_cache *self, kv_sequence *sequence, int start, const kv_sequence *part,
                       int length, tl_error *error) {
    const size_t first = table_size(self, start);
    if (!reserve_table(sequence, first + self->layers)) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < self->layers; i++) {
        part->pages[i]->references++;
        if (start < sequence->length) {
            release_page(self, sequence->pages[first + i]);
        }
        sequence->pages[first + i] = part->pages[i];
    }
    sequence->length = MAX(sequence->length, start + length);
    return TL_OK;
}

void cache_roll_back(kv_cache *self, kv_sequence *sequence, int length) {
    for (size_t i = table_size(self, sequence->length); i > table_size(self, length); i--) {
        release_page(self, sequence->pages[i - 1]);
    }
    sequence->length = MIN(sequence->length, length);
    if (length == 0) {
        free(sequence->pages);
        *sequence = (kv_sequence){0};
    }
}

size_t cache_bytes_in_use(const kv_cache *self) {
    return self->pages_in_use * self->page_bytes;
}

size_t cache_bytes_taken(const kv_cache *self) {
    return (self->pages_in_use + self->free_count) * self->page_bytes;
}

size_t cache_bytes_for(const kv_cache *self, size_t length) {
    return cache_page_count(self, length) * self->page_bytes;
}

size_t cache_growth(const kv_cache *self, const kv_sequence *sequence, size_t length) {
    const size_t held = (size_t)sequence->length;
    if (length <= held) {
        return 0;
    }
    const bool copies = held % PAGE_TOKENS != 0 &&
                        sequence->pages[table_size(self, sequence->length) - 1]->references > 1;
    return cache_bytes_for(self, length) - cache_bytes_for(self, held) +
           cache_bytes_for(self, copies);
}

size_t cache_page_count(const kv_cache *self, size_t length) {
    return DIVIDE_UP(length, PAGE_TOKENS) * self->layers;
}

size_t cache_page_size(const kv_cache *self) {
    return self->page_bytes - sizeof(kv_page);
}

// `half` is groups of PAGE_TOKENS positions, each position `size` bytes.
static void clear_from(uint8_t *half, size_t half_bytes, size_t size, size_t first) {
    for (size_t group = 0; group < half_bytes; group += PAGE_TOKENS * size) {
        memset(half + group + first * size, 0, (PAGE_TOKENS - first) * size);
    }
}

// The rest of a last page holds what some other sequence left there.
void cache_read_page(const kv_cache *self, const kv_sequence *sequence, size_t index, size_t length,
                     uint8_t *out) {
    memcpy(out, sequence->pages[index]->data, cache_page_size(self));
    const size_t filled = length - index / self->layers * PAGE_TOKENS;
    const size_t half = kv_half_bytes(&self->shape);
    const size_t value = block_bytes(self->shape.kv_type, 1);
    for (size_t at = 0; at < cache_page_size(self) && filled < PAGE_TOKENS; at += 2 * half) {
        clear_from(out + at, half, value, filled);
        clear_from(out + at + half, half, PANEL_ROWS * value, filled);
    }
}

void cache_write_page(const kv_cache *self, kv_sequence *sequence, size_t index,
                      const uint8_t *bytes) {
    memcpy(sequence->pages[index]->data, bytes, cache_page_size(self));
}
