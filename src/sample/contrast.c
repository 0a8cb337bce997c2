// The scoring rules of guidance, contrastive decoding, DoLa and contrastive search.
#include "sample/contrast.h"

#include "base/elementary.h"
#include "sample/blocks.h"
#include "sample/row.h"

tl_status contrast_apply(float *out, const contrast *self, const float *logits, size_t width,
                         tl_error *error) {
    row_scale own;
    row_scale other;
    TRY(row_measure(&own, logits, width, error));
    TRY(row_measure(&other, self->other, width, error));
    const float least = self->plausibility > 0 ? (float)log_of(self->plausibility) : -INFINITY;
    const float own_weight = (float)self->own_weight;
    const float other_weight = (float)self->other_weight;
    for (size_t i = 0; i < width; i++) {
        const float p = row_logprob(own, logits[i]);
        const float q = row_logprob(other, self->other[i]);
        const bool kept = logits[i] - own.top >= least && p > -INFINITY && q > -INFINITY;
        out[i] = kept ? own_weight * p + other_weight * q : -INFINITY;
    }
    return TL_OK;
}

// ln x for normal x > 0, to about 1e-7: the series of 2 atanh((m - 1) / (m + 1)) on the mantissa.
static floats floats_log(floats x) {
    typedef int32_t integers __attribute__((vector_size(sizeof(floats))));
    const integers exponent = ((integers)x - 0x3F3504F3) >> 23;  // that leaves 1 / sqrt 2 to sqrt 2
    const floats mantissa = (floats)((words)x - ((words)exponent << 23));
    const floats s = (mantissa - 1) / (mantissa + 1);
    const floats square = s * s;
    const floats tail = 1.0F / 3 + square * (1.0F / 5 + square * (1.0F / 7 + square * (1.0F / 9)));
    return __builtin_convertvector(exponent, floats) * (float)M_LN2 + 2 * (s + s * square * tail);
}

// Twice each token's part of the divergence. Where either row has no chance, 0 ln 0 is 0.
static floats diverge(floats log_p, floats log_q, tl_rules rules) {
    const floats lowest = floats_all(-1e30F);
    log_p = floats_higher(log_p, lowest);
    log_q = floats_higher(log_q, lowest);
    const floats p = floats_exp(log_p);
    const floats q = floats_exp(log_q);
    const floats mean = (p + q) * 0.5F;
    const floats log_mean = floats_log(floats_higher(mean, floats_all(0x1p-126F)));
    if (rules == TL_RULES_TRANSFORMERS) {
        return mean * (log_mean - log_p) + mean * (log_mean - log_q);
    }
    return p * (log_p - log_mean) + q * (log_q - log_mean);
}

static double divergence(const float *const rows[2], const row_scale scales[2], size_t width,
                         tl_rules rules) {
    double sums[LANES] = {0};
    for (size_t first = 0; first < width; first += LANES) {
        float spares[2][LANES];
        float parts[LANES];
        const float *p = block_at(rows[0], width, first, spares[0]);
        const float *q = block_at(rows[1], width, first, spares[1]);
        for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
            const floats log_p = (floats_load(p + lane) - scales[0].top) - scales[0].log_total;
            const floats log_q = (floats_load(q + lane) - scales[1].top) - scales[1].log_total;
            floats_store(parts + lane, diverge(log_p, log_q, rules));
        }
        lanes_add(sums, parts);
    }
    return lanes_total(sums);
}

tl_status contrast_of_layers(contrast *out, const float *last, const float *early, size_t layers,
                             size_t width, double plausibility, tl_rules rules, tl_error *error) {
    *out = (contrast){early, 1, -1, plausibility};
    row_scale scales[2];
    TRY(row_measure(&scales[0], last, width, error));
    double largest = -INFINITY;
    for (size_t i = 0; layers > 1 && i < layers; i++) {
        const float *const rows[2] = {last, early + i * width};
        TRY(row_measure(&scales[1], rows[1], width, error));
        const double own = divergence(rows, scales, width, rules);
        if (own > largest) {
            largest = own;
            out->other = rows[1];
        }
    }
    return TL_OK;
}

static tl_status check_and_apply(float *out, contrast how, const float *logits, size_t width,
                                 tl_error *error) {
    if (!isfinite(how.own_weight) || !(how.plausibility <= 1)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "a scale or weight must be finite, and plausibility at most 1");
    }
    return contrast_apply(out, &how, logits, width, error);
}

tl_status tl_contrast_guidance(float *out, const float *logits, const float *negative, size_t width,
                               double scale, tl_error *error) {
    return check_and_apply(out, contrast_of_guidance(negative, scale), logits, width, error);
}

tl_status tl_contrast_amateur(float *out, const float *expert, const float *amateur, size_t width,
                              double weight, double plausibility, tl_error *error) {
    const contrast how = contrast_of_amateur(amateur, weight, plausibility);
    return check_and_apply(out, how, expert, width, error);
}

tl_status tl_contrast_layers(float *out, const float *last, const float *early, size_t layers,
                             size_t width, double plausibility, tl_rules rules, tl_error *error) {
    if (layers == 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "there must be an early layer to contrast with");
    }
    contrast how;
    TRY(contrast_of_layers(&how, last, early, layers, width, plausibility, rules, error));
    return check_and_apply(out, how, last, width, error);
}

static double dot(const float *a, const float *b, size_t width) {
    float lanes[LANES] = {0};
    size_t first = 0;
    for (; first + LANES <= width; first += LANES) {
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
            const floats product = floats_load(a + first + lane) * floats_load(b + first + lane);
            floats_store(lanes + lane, floats_load(lanes + lane) + product);
        }
    }
    for (size_t lane = 0; first + lane < width; lane++) {
        lanes[lane] += a[first + lane] * b[first + lane];
    }
    double sums[LANES] = {0};
    lanes_add(sums, lanes);
    return lanes_total(sums);
}

double tl_contrastive_score(double probability, const float *state, const float *context,
                            size_t count, size_t width, double alpha) {
    const double own = dot(state, state, width);
    double largest = count > 0 ? -1 : 0;
    for (const float *other = context; count-- > 0; other += width) {
        const double lengths = sqrt(own * dot(other, other, width));
        largest = fmax(largest, lengths > 0 ? dot(state, other, width) / lengths : 0);
    }
    return (1 - alpha) * probability - alpha * largest;
}
