// What each query of an attention sees, and which neighbours can share their reading of the cache.
#ifndef KERNELS_TILES_H
#define KERNELS_TILES_H

#include "base/sizes.h"
#include "kernels/device.h"

typedef enum view_kind { VIEW_FAR, VIEW_NEAR, VIEW_COUNT } view_kind;

typedef struct index_range {
    int first;
    int count;
} index_range;

// Neighbouring rows of one sequence that see the same spans, so their queries share each read.
typedef struct query_tile {
    int first;
    int count;
    index_range spans[VIEW_COUNT];
    int first_span;  // the spans that the tiles before it see, summed
} query_tile;

static inline int group_size(const attention_shape *shape) {
    return shape->head_count / shape->kv_head_count;
}

static inline int span_count(const query_tile *tile) {
    return tile->spans[VIEW_FAR].count + tile->spans[VIEW_NEAR].count;
}

// The entries that a query sees from one slot.
typedef struct view {
    int first;
    int end;
    int from;
} view;

static inline view view_of(const attention *job, const kv_place *place, view_kind kind) {
    const int slot = place_slot(place, job->layer);
    const int near_start = place->near_count > 0 ? MAX(0, slot + 1 - place->near_count) : 0;
    view seen = {near_start, slot + 1, slot};
    if (kind == VIEW_FAR) {
        const int end = MIN(near_start, place->far_count);
        seen = (view){0, end, end + place->near_count - 1};
    }
    seen.first = MAX(seen.first, job->window > 0 ? seen.from + 1 - job->window : 0);
    return seen;
}

// Cuts the places into tiles of at most `most_rows`, whose spans have `span_tokens` entries, and
// returns how many there are. It writes one more, which only has `first_span`.
int tiles_plan(query_tile *out, const attention *job, const kv_place *places, int count,
               int span_tokens, int most_rows);

#endif
