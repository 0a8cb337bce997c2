// What a sequence with a rule knows beside its pages. Both parts are counted and never change, so
// forks share them.
#ifndef MODEL_LEDGER_H
#define MODEL_LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The entries as they stood at the last stop. Those after it follow in order.
typedef struct kv_ledger {
    int references;
    int length;  // of the sequence at that stop
    size_t stride;
    int *evicted;        // [layer]
    int32_t *positions;  // [layer, KV head, stride]
    float *attention;    // the same: counted for the next eviction
} kv_ledger;

// A row whose attention is counted at the next stop, if it is still in its sequence then.
typedef struct kv_query {
    int references;
    int position;
    struct kv_query *previous;
    float values[];  // as the runner lays them out
} kv_query;

// All zeros, with room for `stride` entries of `heads` in each layer. NULL without memory.
kv_ledger *ledger_new(int layers, int heads, size_t stride);

// These two take NULL.
kv_ledger *ledger_share(kv_ledger *self);
void ledger_release(kv_ledger *self);

// Adds a row of `count` floats to the list that ends at `*last`. False without memory.
bool queries_add(kv_query **last, int position, size_t count);

// Another hold on the rows before position `length`.
kv_query *queries_share(kv_query *last, int length);

// Keeps only those rows.
void queries_cut(kv_query **last, int length);

#endif
