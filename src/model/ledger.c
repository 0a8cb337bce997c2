// Allocates and counts ledgers and waiting queries.
#include "model/ledger.h"

#include <stdlib.h>

kv_ledger *ledger_new(int layers, int heads, size_t stride) {
    const size_t entries = (size_t)layers * heads * stride;
    const size_t tables = layers * sizeof(int) + entries * (sizeof(int32_t) + sizeof(float));
    kv_ledger *self = calloc(1, sizeof *self + tables);
    if (self) {
        *self = (kv_ledger){1, .stride = stride, .evicted = (int *)(self + 1)};
        self->positions = (int32_t *)(self->evicted + layers);
        self->attention = (float *)(self->positions + entries);
    }
    return self;
}

kv_ledger *ledger_share(kv_ledger *self) {
    if (self) {
        self->references++;
    }
    return self;
}

void ledger_release(kv_ledger *self) {
    if (self && --self->references == 0) {
        free(self);
    }
}

bool queries_add(kv_query **last, int position, size_t count) {
    kv_query *added = malloc(sizeof *added + count * sizeof(float));
    if (added) {
        *added = (kv_query){1, position, *last};
        *last = added;
    }
    return added != NULL;
}

kv_query *queries_share(kv_query *last, int length) {
    while (last && last->position >= length) {
        last = last->previous;
    }
    if (last) {
        last->references++;
    }
    return last;
}

void queries_cut(kv_query **last, int length) {
    kv_query *dropped = *last;
    *last = queries_share(dropped, length);
    while (dropped && --dropped->references == 0) {
        kv_query *previous = dropped->previous;
        free(dropped);
        dropped = previous;
    }
}
