// Pages of the KV cache: cut from large slabs, counted, and reused once nothing holds them.
#include "model/cache.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "kernels/device.h"

enum {
    SLAB_BYTES = 64 << 20,  // on the CPU, memory is taken only as pages are touched
    PAGE_GAP = CACHE_LINE,  // so that the same part of each page does not share one cache set
};

typedef struct slab {
    struct slab *previous;
    uint8_t *data;
    size_t count;
    size_t used;
    kv_page pages[];
} slab;

struct kv_cache {
    device *device;
    attention_shape shape;
    size_t layers;
    size_t page_bytes;  // with the gap
    size_t pages_in_use;
    kv_page *free_pages;
    size_t free_count;
    slab *slabs;
};

tl_status cache_new(kv_cache **out, device *on, const attention_shape *shape, tl_error *error) {
    kv_cache *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->device = on;
    self->shape = *shape;
    self->layers = (size_t)shape->layer_count;
    self->page_bytes = PAGE_GAP + page_size(shape);
    *out = self;
    return TL_OK;
}

void cache_free(kv_cache *self) {
    if (!self) {
        return;
    }
    while (self->slabs) {
        slab *last = self->slabs;
        self->slabs = last->previous;
        free(last);
    }
    free(self);
}

static void add_free_page(kv_cache *self, kv_page *page) {
    page->next_free = self->free_pages;
    self->free_pages = page;
    self->free_count++;
}

static tl_status add_slab(kv_cache *self, tl_error *error) {
    const size_t count = MAX(SLAB_BYTES / self->page_bytes, 1);
    slab *added = malloc(sizeof *added + count * sizeof(kv_page));
    if (!added) {
        return FAIL_MEMORY(error);
    }
    *added = (slab){self->slabs, .count = count};
    const tl_status status = self->device->operations->allocate(self->device, &added->data,
                                                                count * self->page_bytes, error);
    if (status != TL_OK) {
        free(added);
        error_prefix(error, "the KV cache");
        return status;
    }
    self->slabs = added;
    return TL_OK;
}

// Sees to it that `count` pages can be taken.
static tl_status stock_pages(kv_cache *self, size_t count, tl_error *error) {
    while (self->free_count < count) {
        if (!self->slabs || self->slabs->used == self->slabs->count) {
            TRY(add_slab(self, error));
        }
        kv_page *page = &self->slabs->pages[self->slabs->used];
        page->data = self->slabs->data + self->slabs->used++ * self->page_bytes;
        add_free_page(self, page);
    }
    return TL_OK;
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

static int pages_for(int entries) {
    return (int)DIVIDE_UP((size_t)entries, PAGE_TOKENS);
}

static kv_page **table_entry(const kv_cache *self, const kv_sequence *sequence, int layer,
                             int page) {
    return &sequence->pages[(size_t)page * self->layers + layer];
}

static int most_held(const kv_cache *self, const kv_sequence *sequence) {
    int most = 0;
    for (int layer = 0; layer < self->shape.layer_count; layer++) {
        most = MAX(most, cache_held(sequence, layer));
    }
    return most;
}

// Of the pages from `first` to `end`.
static size_t count_shared(const kv_cache *self, const kv_sequence *sequence, int layer, int first,
                           int end) {
    size_t count = 0;
    for (int page = first; page < end; page++) {
        count += (*table_entry(self, sequence, layer, page))->references > 1;
    }
    return count;
}

// Takes a page from the stock if this one is shared.
static void own_page(kv_cache *self, kv_page **entry) {
    if ((*entry)->references > 1) {
        kv_page *page = take_page(self);
        self->device->operations->copy(self->device, page->data, (*entry)->data,
                                       cache_page_size(self));
        release_page(self, *entry);
        *entry = page;
    }
}

static void release_pages(kv_cache *self, kv_sequence *sequence, int layer, int kept_entries) {
    for (int page = pages_for(cache_held(sequence, layer)); page > pages_for(kept_entries);) {
        release_page(self, *table_entry(self, sequence, layer, --page));
    }
}

// The pages that a layer takes on growing to `entries`.
static size_t pages_to_grow(const kv_cache *self, const kv_sequence *sequence, int layer,
                            int entries) {
    const int held = cache_held(sequence, layer);
    return (size_t)(pages_for(entries) - pages_for(held)) +
           count_shared(self, sequence, layer, held / PAGE_TOKENS, pages_for(held));
}

tl_status cache_extend(kv_cache *self, kv_sequence *sequence, tl_error *error) {
    if (!reserve_table(sequence, table_size(self, most_held(self, sequence) + 1))) {
        return FAIL_MEMORY(error);
    }
    size_t needed = 0;
    for (int layer = 0; layer < self->shape.layer_count; layer++) {
        needed += pages_to_grow(self, sequence, layer, cache_held(sequence, layer) + 1);
    }
    TRY(stock_pages(self, needed, error));
    for (int layer = 0; needed > 0 && layer < self->shape.layer_count; layer++) {
        const int held = cache_held(sequence, layer);
        kv_page **last = table_entry(self, sequence, layer, held / PAGE_TOKENS);
        if (held % PAGE_TOKENS == 0) {
            *last = take_page(self);
        } else {
            own_page(self, last);
        }
    }
    sequence->length++;
    return TL_OK;
}

tl_status cache_evict(kv_cache *self, kv_sequence *sequence, kv_ledger *next, const int32_t *kept,
                      tl_error *error) {
    size_t needed = 0;
    for (int layer = 0; layer < self->shape.layer_count; layer++) {
        const int count = sequence->length - next->evicted[layer];
        const int rewritten = count < cache_held(sequence, layer) ? pages_for(count) : 0;
        needed += count_shared(self, sequence, layer, 0, rewritten);
    }
    TRY(stock_pages(self, needed, error));
    const int heads = self->shape.kv_head_count;
    for (int layer = 0; layer < self->shape.layer_count; layer++) {
        const int count = sequence->length - next->evicted[layer];
        if (count == cache_held(sequence, layer)) {
            continue;
        }
        for (int page = 0; page < pages_for(count); page++) {
            own_page(self, table_entry(self, sequence, layer, page));
        }
        self->device->operations->compact(self->device, sequence->pages, layer,
                                          kept + (size_t)layer * heads * next->stride, next->stride,
                                          count);
        release_pages(self, sequence, layer, count);
    }
    ledger_release(sequence->ledger);
    sequence->ledger = ledger_share(next);
    queries_cut(&sequence->queries, 0);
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
    if (!reserve_table(copy, table_size(self, most_held(self, source)))) {
        return FAIL_MEMORY(error);
    }
    copy->length = length;
    copy->rule = source->rule;
    copy->ledger = length > 0 ? ledger_share(source->ledger) : NULL;
    copy->queries = queries_share(source->queries, length);
    for (int layer = 0; layer < self->shape.layer_count; layer++) {
        for (int page = 0; page < pages_for(cache_held(copy, layer)); page++) {
            kv_page *shared = *table_entry(self, source, layer, page);
            shared->references++;
            *table_entry(self, copy, layer, page) = shared;
        }
    }
    return TL_OK;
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
    const int dropped = MAX(sequence->length - length, 0);
    for (int layer = 0; dropped > 0 && layer < self->shape.layer_count; layer++) {
        release_pages(self, sequence, layer, MAX(cache_held(sequence, layer) - dropped, 0));
    }
    sequence->length -= dropped;
    queries_cut(&sequence->queries, length);
    if (length == 0) {
        free(sequence->pages);
        ledger_release(sequence->ledger);
        *sequence = (kv_sequence){.rule = sequence->rule};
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

size_t cache_peak_bytes(const attention_shape *shape, const kv_rule *rule, int length) {
    size_t pages = 0;
    for (int layer = 0; layer < shape->layer_count; layer++) {
        pages += (size_t)pages_for(rule_most_held(rule, layer, length));
    }
    return pages * (PAGE_GAP + page_size(shape));
}

const attention_shape *cache_shape(const kv_cache *self) {
    return &self->shape;
}

size_t cache_growth(const kv_cache *self, const kv_sequence *sequence, size_t length) {
    const int added = (int)length - sequence->length;
    const kv_rule *rule = sequence->rule;
    const bool evicts = rule_next_eviction(rule, cache_settled_length(sequence)) < (int)length;
    size_t pages = 0;
    for (int layer = 0; added > 0 && layer < self->shape.layer_count; layer++) {
        const int held = cache_held(sequence, layer);
        const int most = MIN(held + added, rule_most_held(rule, layer, (int)length));
        const int rewritten = evicts ? MIN(held, rule->budget(rule, layer)) : 0;
        pages += pages_to_grow(self, sequence, layer, most) +
                 count_shared(self, sequence, layer, 0, pages_for(rewritten));
    }
    return pages * self->page_bytes;
}

size_t cache_page_count(const kv_cache *self, size_t length) {
    return DIVIDE_UP(length, PAGE_TOKENS) * self->layers;
}

size_t cache_page_size(const kv_cache *self) {
    return self->page_bytes - PAGE_GAP;
}

// The rest of a last page holds what some other sequence left there.
tl_status cache_read_page(const kv_cache *self, const kv_sequence *sequence, size_t index,
                          size_t length, uint8_t *out, tl_error *error) {
    const size_t size = cache_page_size(self);
    self->device->operations->read(self->device, out, sequence->pages[index]->data, size);
    TRY(self->device->operations->finish(self->device, error));
    const int filled = (int)(length - index / self->layers * PAGE_TOKENS);
    if (filled >= PAGE_TOKENS) {
        return TL_OK;
    }
    uint8_t *zeros = calloc(1, size);
    if (!zeros) {
        return FAIL_MEMORY(error);
    }
    for (int head = 0; head < self->shape.kv_head_count; head++) {
        page_move(&self->shape, head, out, filled, zeros, filled, PAGE_TOKENS - filled);
    }
    free(zeros);
    return TL_OK;
}

void cache_write_page(const kv_cache *self, kv_sequence *sequence, size_t index,
                      const uint8_t *bytes) {
    self->device->operations->write(self->device, sequence->pages[index]->data, bytes,
                                    cache_page_size(self));
}
