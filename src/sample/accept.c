// Judges drafted tokens against the target's probabilities.
#include "sample/accept.h"

#include <math.h>

#include "base/elementary.h"
#include "base/error.h"
#include "sample/row.h"
#include "tokenloom/draft.h"

static double excess(const float *target, const drafted_token *refused, size_t token) {
    if (!refused) {
        return target[token];
    }
    const double drafted =
        refused->chances ? refused->chances[token] : token == (size_t)refused->token;
    return target[token] - drafted;
}

// Draws from what `target` has over the refused proposal, which may be NULL; -1 if that is nothing.
static tl_token draw(const float *target, const drafted_token *refused, size_t width,
                     double random) {
    double total = 0;
    for (size_t i = 0; i < width; i++) {
        const double mass = excess(target, refused, i);
        total += mass > 0 ? mass : 0;
    }
    tl_token token = -1;
    double left = random * total;
    for (size_t i = 0; i < width && left >= 0; i++) {
        const double mass = excess(target, refused, i);
        if (mass > 0) {
            token = (tl_token)i;
            left -= mass;
        }
    }
    return token;
}

// The verdict and the replacement must not depend on the draw that made the proposal, so they come
// from a stream of their own.
static tl_token by_rejection(const drafted_token *drafted, const float *target, size_t width,
                             double random) {
    tl_random own = tl_random_start((uint64_t)(random * 0x1p53));
    const double chance = drafted->chances ? drafted->chances[drafted->token] : 1;
    if (tl_random_next(&own) * chance < target[drafted->token]) {
        return drafted->token;
    }
    const double next = tl_random_next(&own);
    const tl_token other = draw(target, drafted, width, next);
    return other >= 0 ? other : draw(target, NULL, width, next);  // the rows differ by rounding
}

double typical_cut(const float *target, size_t width, double epsilon, double delta) {
    double entropy = 0;
    for (size_t i = 0; i < width; i++) {
        entropy -= target[i] > 0 ? target[i] * log_of(target[i]) : 0;
    }
    const double cut = (delta > 0 ? delta : 0.3) * exp_of(-entropy);
    return fmin(epsilon > 0 ? epsilon : 0.09, cut);
}

tl_token accept_or_replace(const drafted_token *drafted, const float *target, size_t width,
                           double random) {
    if (drafted->rule == ACCEPT_REJECTION) {
        return by_rejection(drafted, target, width, random);
    }
    if (drafted->rule == ACCEPT_TYPICAL && drafted->token >= 0 &&
        target[drafted->token] > typical_cut(target, width, 0, 0)) {
        return drafted->token;
    }
    tl_token likeliest = -1;
    if (drafted->or_likeliest && row_best(&likeliest, target, width, NULL) == TL_OK) {
        return likeliest;
    }
    return draw(target, NULL, width, random);
}

static tl_status check_rows(const tl_token *draft, size_t count, const float *target, size_t rows,
                            size_t width, tl_error *error) {
    for (size_t i = 0; i < rows; i++) {
        if (i < count && (size_t)draft[i] >= width) {
            return FAIL(error, TL_ERR_ARGUMENT, "drafted token %d is outside the row of %zu",
                        draft[i], width);
        }
        if (draw(target + i * width, NULL, width, 0) < 0) {
            return FAIL(error, TL_ERR_NO_TOKEN, "row %zu of the target gives no token a chance", i);
        }
    }
    return TL_OK;
}

static tl_status accept_chain(tl_token *out, size_t *out_count, accept_rule rule,
                              const tl_token *draft, size_t count, const float *target,
                              const float *chances, size_t width, tl_random *random,
                              tl_error *error) {
    TRY(check_rows(draft, count, target, count + 1, width, error));
    for (size_t i = 0;; i++) {
        drafted_token drafted = {.rule = ACCEPT_EXACT, .token = -1};
        if (i < count) {
            drafted = (drafted_token){rule, draft[i], chances ? chances + i * width : NULL, false};
        }
        out[i] = accept_or_replace(&drafted, target + i * width, width, tl_random_next(random));
        if (i == count || out[i] != drafted.token) {
            *out_count = i + 1;
            return TL_OK;
        }
    }
}

tl_status tl_accept_exact(tl_token *out, size_t *out_count, const tl_token *draft, size_t count,
                          const float *target, size_t width, tl_random *random, tl_error *error) {
    return accept_chain(out, out_count, ACCEPT_EXACT, draft, count, target, NULL, width, random,
                        error);
}

tl_status tl_accept_rejection(tl_token *out, size_t *out_count, const tl_token *draft, size_t count,
                              const float *target, const float *proposal, size_t width,
                              tl_random *random, tl_error *error) {
    return accept_chain(out, out_count, ACCEPT_REJECTION, draft, count, target, proposal, width,
                        random, error);
}

tl_status tl_accept_typical(size_t *accepted, const tl_token *draft, size_t count,
                            const float *target, size_t width, double epsilon, double delta,
                            tl_error *error) {
    TRY(check_rows(draft, count, target, count, width, error));
    size_t i = 0;
    while (i < count &&
           target[i * width + draft[i]] > typical_cut(target + i * width, width, epsilon, delta)) {
        i++;
    }
    *accepted = i;
    return TL_OK;
}
