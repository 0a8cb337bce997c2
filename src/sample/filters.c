// Top-k, top-p and min-p. A filter is one function, which does nothing if it is off, and one row of
// FILTERS.
#include "sample/filters.h"

#include "base/sizes.h"

typedef void (*filter)(candidates *tokens, const tl_sampling *sampling);

static void keep_best(candidates *tokens, const float *amounts, double target) {
    const size_t count = tokens->block_count * LANES;
    candidates_keep(tokens, cut_find(tokens->scores, amounts, count, target, &tokens->scratch));
}

static void top_k(candidates *tokens, const tl_sampling *sampling) {
    const size_t k = sampling->top_k;
    if (k == 0 || k >= tokens->vocabulary_size) {
        return;
    }
    if (k < tokens->block_count) {
        // At least k tokens reach the k-th highest peak, and that is far cheaper to find.
        const cut bound =
            cut_find(tokens->peaks, NULL, tokens->block_count, (double)k, &tokens->scratch);
        candidates_prune(tokens, bound.score);
    }
    keep_best(tokens, NULL, (double)k);
}

// Holtzman 2019, arXiv:1904.09751
static void top_p(candidates *tokens, const tl_sampling *sampling) {
    const double p = sampling->top_p;
    if (p <= 0 || p >= 1) {
        return;
    }
    const double total = candidates_weigh(tokens);
    // Tokens this light cannot fill even half of what is cut, so they need no ranking.
    const double light = (1 - p) * total / 2 / (double)tokens->vocabulary_size;
    candidates_prune(tokens, candidates_score_of(tokens, light));
    keep_best(tokens, tokens->weights, p * total);
}

// Nguyen 2024, arXiv:2407.01082
static void min_p(candidates *tokens, const tl_sampling *sampling) {
    if (sampling->min_p > 0) {
        candidates_keep(tokens, (cut){candidates_score_of(tokens, sampling->min_p), ALL_TIES});
    }
}

static const filter FILTERS[] = {top_k, top_p, min_p};

void filters_apply(candidates *tokens, const tl_sampling *sampling) {
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        FILTERS[i](tokens, sampling);
    }
}
