// The rules of the cache policies and of Self-Extend, as functions that need no model.
#ifndef TOKENLOOM_CACHE_H
#define TOKENLOOM_CACHE_H

#include "tokenloom/common.h"

/* Each tl_keep function chooses among `count` entries, fewer than 2^31, for one head. It writes
 * the ascending indices of those that stay to `kept`: as many as the budget, or all if they fit.
 * Of entries that score the same, the earlier stays. */

/** Attention sinks: the first `sinks` and the last `recent`. Returns how many that is. */
TL_API size_t tl_keep_sinks(int32_t *kept, size_t count, size_t sinks, size_t recent);

/** H2O: the last `recent`, and those with the most `attention`, summed over all queries so far.
 *  Returns how many that is. */
TL_API size_t tl_keep_h2o(int32_t *kept, const float *attention, size_t count, size_t budget,
                          size_t recent);

typedef enum tl_pooling {
    TL_POOLING_AVERAGE = 0,  // with zeros beyond both ends
    TL_POOLING_MAX = 1,
} tl_pooling;

/** SnapKV: the last `window`, and those with the most `attention` from the window's queries, once
 *  that is pooled over `kernel` neighbours. Only the entries before the window are read. A kernel
 *  of 0 or 1 pools nothing. `*kept_count` gets how many stay. Fails with TL_ERR_ARGUMENT for
 *  another even kernel. */
TL_API tl_status tl_keep_snapkv(int32_t *kept, size_t *kept_count, const float *attention,
                                size_t count, size_t budget, size_t window, tl_pooling pooling,
                                size_t kernel, tl_error *error);

/** PyramidKV: one layer's share of `total` entries, fewer than 2^53. Shares fall evenly to `least`,
 *  or to their mean if that is less, and layer 0 takes what rounding leaves. */
TL_API size_t tl_pyramid_budget(size_t layer, size_t layer_count, size_t total, size_t least);

/** Self-Extend: the distance at which the query at one position sees the key at an earlier one.
 *  A `group` of 0 counts as 1. */
TL_API size_t tl_self_extend_distance(size_t query, size_t key, size_t group, size_t window);

#endif
