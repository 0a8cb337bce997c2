// Cuts the rows of an attention into tiles.
#include "kernels/tiles.h"

#include <string.h>

static index_range spans_of(view seen, int span_tokens) {
    const int first = seen.first / span_tokens;
    const bool any = seen.first < seen.end;
    return any ? (index_range){first, DIVIDE_UP(seen.end, span_tokens) - first} : (index_range){0};
}

int tiles_plan(query_tile *out, const attention *job, const kv_place *places, int count,
               int span_tokens, int most_rows) {
    int tiles = 0;
    int spans = 0;
    for (int i = 0; i < count; i++) {
        query_tile own = {i, 1, .first_span = spans};
        own.spans[VIEW_FAR] = spans_of(view_of(job, &places[i], VIEW_FAR), span_tokens);
        own.spans[VIEW_NEAR] = spans_of(view_of(job, &places[i], VIEW_NEAR), span_tokens);
        const bool joins = i > 0 && places[i].pages == places[i - 1].pages &&
                           memcmp(own.spans, out[tiles - 1].spans, sizeof own.spans) == 0;
        if (joins && out[tiles - 1].count < most_rows) {
            out[tiles - 1].count++;
        } else {
            out[tiles++] = own;
            spans += span_count(&own);
        }
    }
    out[tiles].first_span = spans;
    return tiles;
}
