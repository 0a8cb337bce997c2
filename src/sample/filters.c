// A filter is one function, which does nothing if it is off, and one row of FILTERS.
#include "sample/filters.h"

#include <float.h>

#include "base/elementary.h"
#include "base/sizes.h"

typedef void (*filter)(candidates *tokens, const tl_sampling *sampling);

static void keep_best(candidates *tokens, const float *amounts, double target) {
    const size_t count = tokens->block_count * LANES;
    candidates_keep(tokens, cut_find(tokens->scores, amounts, count, target, &tokens->scratch));
}

// The best token stays whatever its weight.
static void keep_weight(candidates *tokens, double weight) {
    candidates_keep(tokens, (cut){candidates_score_of(tokens, MIN(weight, 1)), ALL_TIES});
}

// Tang 2024, arXiv:2411.07641
static void top_n_sigma(candidates *tokens, const tl_sampling *sampling) {
    if (sampling->top_n_sigma <= 0) {
        return;
    }
    // Measured from the top, the mean is at most sqrt(count) deviations, so one pass is accurate.
    double sums[LANES] = {0};
    double squares[LANES] = {0};
    size_t count = 0;
    for (size_t i = 0; i < tokens->block_count * LANES; i++) {
        if (tokens->scores[i] > -INFINITY) {
            const double depth = (double)tokens->top - tokens->scores[i];
            sums[i % LANES] += depth;
            squares[i % LANES] += depth * depth;
            count++;
        }
    }
    const double mean = lanes_total(sums) / (double)count;
    const double variance = lanes_total(squares) / (double)count - mean * mean;
    const double lowest = tokens->top - sampling->top_n_sigma * sqrt(MAX(variance, 0));
    candidates_keep(tokens, (cut){(float)MAX(lowest, -FLT_MAX), ALL_TIES});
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
        keep_weight(tokens, sampling->min_p);
    }
}

// How far below the top a drawn token's score is on average. The entropy is this over the
// temperature, plus the log of the `total` weight.
static double mean_depth(const candidates *tokens, double total) {
    double sums[LANES] = {0};
    for (size_t first = 0; first < tokens->block_count * LANES; first += LANES) {
        float terms[LANES];
        for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
            const floats weights = floats_load(tokens->weights + first + lane);
            const floats depths = tokens->top - floats_load(tokens->scores + first + lane);
            floats_store(terms + lane,
                         floats_select((words)(weights > 0), weights * depths, floats_all(0)));
        }
        lanes_add(sums, terms);
    }
    return lanes_total(sums) / total;
}

// Meister 2022, arXiv:2202.00666. A token's surprise is as far from the entropy as its depth is
// from the mean depth.
static void typical(candidates *tokens, const tl_sampling *sampling) {
    const double p = sampling->typical_p;
    if (p <= 0 || p >= 1) {
        return;
    }
    const double total = candidates_weigh(tokens);
    const float mean = (float)mean_depth(tokens, total);
    const size_t count = tokens->block_count * LANES;
    for (size_t i = 0; i < count; i += VECTOR_LANES) {
        const floats offsets = (tokens->top - floats_load(tokens->scores + i)) - mean;
        floats_store(tokens->keys + i, 0.0F - floats_higher(offsets, -offsets));
    }
    const cut kept = cut_find(tokens->keys, tokens->weights, count, p * total, &tokens->scratch);
    candidates_keep_keys(tokens, kept.score);
}

// Hewitt 2022, arXiv:2210.15191, for this and eta
static void epsilon(candidates *tokens, const tl_sampling *sampling) {
    if (sampling->epsilon_cutoff > 0) {
        keep_weight(tokens, sampling->epsilon_cutoff * candidates_weigh(tokens));
    }
}

static void eta(candidates *tokens, const tl_sampling *sampling) {
    const double cutoff = sampling->eta_cutoff;
    if (cutoff > 0) {
        const double total = candidates_weigh(tokens);
        const double by_entropy =
            sqrt(cutoff) * exp_of(-mean_depth(tokens, total) / tokens->temperature);
        keep_weight(tokens, MIN(cutoff * total, by_entropy));
    }
}

// "Exclude top choices" tosses a coin, then draws with or without them. That is one draw from the
// mixture of both distributions, which needs no second random number. It leaves `top` and the peaks
// too high, so no filter may follow it.
static void xtc(candidates *tokens, const tl_sampling *sampling) {
    const double chance = sampling->xtc_probability;
    if (chance <= 0 || sampling->xtc_threshold > 0.5) {
        return;
    }
    const double total = candidates_weigh(tokens);
    const double least = sampling->xtc_threshold * total;
    const size_t count = tokens->block_count * LANES;
    float *weights = tokens->weights;
    size_t spared = count;
    for (size_t i = 0; i < count; i++) {
        if (weights[i] >= least && (spared == count || weights[i] < weights[spared])) {
            spared = i;
        }
    }
    if (spared == count) {
        return;
    }
    double rest[LANES] = {0};
    for (size_t i = 0; i < count; i++) {
        rest[i % LANES] += weights[i] < least || i == spared ? weights[i] : 0;
    }
    const double share = (1 - chance) / ((1 - chance) + chance * total / lanes_total(rest));
    const double loss = -tokens->temperature * log_of(share);
    for (size_t i = 0; i < count; i++) {
        if (weights[i] >= least && i != spared) {
            weights[i] = (float)(weights[i] * share);
            tokens->scores[i] = (float)(tokens->scores[i] - loss);
        }
    }
}

// Basu 2020, arXiv:2007.14966
static void mirostat(candidates *tokens, const tl_sampling *sampling) {
    if (!sampling->mirostat_mu) {
        return;
    }
    const double total = candidates_weigh(tokens);
    const double least = total * exp_of(-*sampling->mirostat_mu * M_LN2);
    if (least > 1) {
        candidates_keep(tokens, (cut){tokens->top, 1});
    } else {
        keep_weight(tokens, least);
    }
    // Surprise comes from the probability before the cut.
    for (size_t i = 0; i < tokens->block_count * LANES; i++) {
        tokens->keys[i] = (float)MAX(tokens->weights[i] / total, FLT_MIN);
    }
}

static const filter FILTERS[] = {top_n_sigma, top_k, top_p, min_p,   typical,
                                 epsilon,     eta,   xtc,   mirostat};

void filters_apply(candidates *tokens, const tl_sampling *sampling) {
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        FILTERS[i](tokens, sampling);
    }
}

double filters_next_mu(const candidates *tokens, const tl_sampling *sampling, tl_token token) {
    const double surprise = -log_of(candidates_key_of(tokens, token)) / M_LN2;
    return *sampling->mirostat_mu - sampling->mirostat_eta * (surprise - sampling->mirostat_tau);
}
