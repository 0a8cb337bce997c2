// Which entries each policy keeps: sinks (Xiao 2023, arXiv 2309.17453), H2O (Zhang 2023,
// 2306.14048), SnapKV (Li 2024, 2404.14469) and PyramidKV (Cai 2024, 2406.02069).
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/half.h"
#include "base/sizes.h"
#include "tokenloom/cache.h"

static size_t list_range(int32_t *kept, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        kept[i - first] = (int32_t)i;
    }
    return end - first;
}

size_t tl_keep_sinks(int32_t *kept, size_t count, size_t sinks, size_t recent) {
    const size_t first = list_range(kept, 0, MIN(sinks, count));
    return first + list_range(kept + first, count - MIN(recent, count - first), count);
}

// Integers in the order of the floats, with NaN lowest.
static uint32_t rank_of(float score) {
    const uint32_t bits = float_to_bits(score + 0);  // -0 becomes 0
    return isnan(score) ? 0 : bits >> 31 ? ~bits : bits | 0x80000000;
}

static size_t count_from(const float *scores, size_t count, uint32_t rank) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += rank_of(scores[i]) >= rank;
    }
    return total;
}

// Finds the rank of the last that stays bit by bit, so nothing is sorted.
static size_t list_best(int32_t *kept, const float *scores, size_t count, size_t wanted) {
    uint32_t cut = 0;
    for (uint32_t bit = 0x80000000; bit > 0 && wanted > 0; bit >>= 1) {
        cut |= count_from(scores, count, cut | bit) >= wanted ? bit : 0;
    }
    size_t ties = wanted > 0 ? wanted - count_from(scores, count, cut + 1) : 0;
    size_t size = 0;
    for (size_t i = 0; size < wanted; i++) {
        const uint32_t rank = rank_of(scores[i]);
        if (rank > cut || (rank == cut && ties > 0)) {
            ties -= rank == cut;
            kept[size++] = (int32_t)i;
        }
    }
    return size;
}

size_t tl_keep_h2o(int32_t *kept, const float *attention, size_t count, size_t budget,
                   size_t recent) {
    if (count <= budget) {
        return list_range(kept, 0, count);
    }
    recent = MIN(recent, budget);
    const size_t best = list_best(kept, attention, count - recent, budget - recent);
    return best + list_range(kept + best, count - recent, count);
}

// A sum ranks as its average does.
static float pool(const float *scores, size_t count, size_t centre, size_t half, tl_pooling how) {
    float pooled = how == TL_POOLING_MAX ? -INFINITY : 0;
    for (size_t i = centre - MIN(centre, half); i <= centre + MIN(half, count - 1 - centre); i++) {
        pooled = how == TL_POOLING_MAX ? fmaxf(pooled, scores[i]) : pooled + scores[i];
    }
    return pooled;
}

tl_status tl_keep_snapkv(int32_t *kept, size_t *kept_count, const float *attention, size_t count,
                         size_t budget, size_t window, tl_pooling pooling, size_t kernel,
                         tl_error *error) {
    *kept_count = 0;
    if (kernel > 0 && kernel % 2 == 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "a pooling kernel must be odd, not %zu", kernel);
    }
    const size_t earlier = count > budget && window < budget ? count - window : 0;
    float *pooled = calloc(earlier + 1, sizeof *pooled);
    if (!pooled) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < earlier; i++) {
        pooled[i] = pool(attention, earlier, i, kernel / 2, pooling);
    }
    *kept_count = tl_keep_h2o(kept, pooled, count, budget, window);
    free(pooled);
    return TL_OK;
}

static size_t share_of(size_t layer, size_t layer_count, size_t total, size_t least) {
    const double mean = (double)total / (double)layer_count;
    const double last = fmin((double)least, mean);
    const double above = (double)(layer_count - 1 - layer) / (double)(layer_count - 1);
    return (size_t)(last + 2 * (mean - last) * above + 0.5);
}

// Where rounding up would leave layer 0 less than nothing, the layers after it go short.
size_t tl_pyramid_budget(size_t layer, size_t layer_count, size_t total, size_t least) {
    size_t left = layer < layer_count ? total : 0;
    for (size_t later = layer_count; later > MAX(layer, 1);) {
        later--;
        const size_t share = MIN(share_of(later, layer_count, total, least), left);
        left = later == layer ? share : left - share;
    }
    return left;
}

size_t tl_self_extend_distance(size_t query, size_t key, size_t group, size_t window) {
    group = MAX(group, 1);
    return query - key < window ? query - key
                                : query / group - key / group + window - window / group;
}
