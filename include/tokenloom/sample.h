// Choosing a token from a row of logits. Needs no model, and gives the same result on every
// machine.
//
// A logit of -inf or NaN rules its token out. Every function that reads a row fails with
// TL_ERR_NO_TOKEN if that leaves no token, or if a logit is +inf; and with TL_ERR_ARGUMENT for a
// wrong argument or setting. Ties go to the lowest id.
#ifndef TOKENLOOM_SAMPLE_H
#define TOKENLOOM_SAMPLE_H

#include "tokenloom/common.h"
#include "tokenloom/watermark.h"

typedef struct tl_logit_bias {
    tl_token token;
    float bias;  // clamped to +-100
} tl_logit_bias;

/** Start from `{.size = sizeof(tl_sampling)}`, which is greedy: zero turns every other field off.
 *  The steps apply in the order of the fields. */
typedef struct tl_sampling {
    size_t size;
    double repetition_penalty;  // divides the positive logit of a seen token, multiplies a negative
    double frequency_penalty;   // subtracted for each time that a token is in the output
    double presence_penalty;    // subtracted once if a token is in the output
    size_t penalty_window;      // the penalties see only this many last tokens
    const tl_logit_bias *logit_bias;
    size_t logit_bias_count;
    const tl_watermark *watermark;  // favours the tokens that are green after the history's last
    double temperature;             // 0 or less takes the best token, without the filters below
    size_t top_k;                   // keeps this many best tokens
    double top_p;                   // keeps the fewest best tokens that have this much probability
    double min_p;                   // keeps tokens at least this many times as probable as the best
} tl_sampling;

/** What the penalties look at: the prompt, then the output. Ids outside the row are ignored. */
typedef struct tl_history {
    const tl_token *tokens;
    size_t count;
    size_t prompt_count;  // how many of `tokens` are the prompt
} tl_history;

typedef struct tl_logprob {
    tl_token token;
    float logprob;
} tl_logprob;

/** A stream of random numbers. A copy looks ahead without moving the original. */
typedef struct tl_random {
    uint64_t state;
} tl_random;

/** Working memory for rows of one length, for one thread at a time. It remembers nothing from one
 *  call to the next, so any number of sequences can take turns with it. */
typedef struct tl_sampler tl_sampler;

/** The stream of `seed`. */
TL_API tl_random tl_random_start(uint64_t seed);

/** The stream's next number, in [0, 1). */
TL_API double tl_random_next(tl_random *random);

/** Makes a sampler for rows of `vocabulary_size` logits. No later call allocates. */
TL_API tl_status tl_sampler_new(tl_sampler **out, size_t vocabulary_size, tl_error *error);

TL_API void tl_sampler_free(tl_sampler *sampler);

/** Chooses a token. `random`, in [0, 1), picks among the kept tokens in the order of their ids:
 * take one from tl_random_next for each token. `history` may be NULL, here and below. */
TL_API tl_status tl_sample(tl_token *out, tl_sampler *sampler, const float *logits,
                           const tl_sampling *sampling, const tl_history *history, double random,
                           tl_error *error);

/** Writes, for every token, the probability that tl_sample chooses it. */
TL_API tl_status tl_sample_distribution(float *probabilities, tl_sampler *sampler,
                                        const float *logits, const tl_sampling *sampling,
                                        const tl_history *history, tl_error *error);

/** Chooses the token with the highest of `count` logits. */
TL_API tl_status tl_sample_greedy(tl_token *out, const float *logits, size_t count,
                                  tl_error *error);

/** Takes the log-softmax of `count` logits as they are. Writes that of `token` to `logprob`, and
 * the best `*top_count` tokens to `top`, best first; `*top_count` is lowered if fewer are possible.
 *  `top_count` may be NULL for none. */
TL_API tl_status tl_sample_logprobs(float *logprob, tl_logprob *top, size_t *top_count,
                                    const float *logits, size_t count, tl_token token,
                                    tl_error *error);

#endif
