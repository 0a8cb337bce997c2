// Choosing a token from a row of logits. Needs no model, and gives the same result on every
// machine.
//
// A logit of -inf or NaN rules its token out. Every function that reads a row fails with
// TL_ERR_NO_TOKEN if that leaves no token, or if a logit is +inf; and with TL_ERR_ARGUMENT for a
// wrong argument or setting. Ties go to the lowest id.
#ifndef TOKENLOOM_SAMPLE_H
#define TOKENLOOM_SAMPLE_H

#include "tokenloom/common.h"
#include "tokenloom/tokenizer.h"
#include "tokenloom/watermark.h"

typedef struct tl_logit_bias {
    tl_token token;
    float bias;  // clamped to +-100
} tl_logit_bias;

/** The prompt, then the output. Ids outside the row are never penalised or banned. */
typedef struct tl_history {
    const tl_token *tokens;
    size_t count;
    size_t prompt_count;  // how many of `tokens` are the prompt
} tl_history;

/** Changes, in place, the `count` logits that follow `history`. It must depend on its arguments
 *  alone, since an engine also calls it for drafted tokens that never join the answer. Returning
 *  false fails with TL_ERR_CANCELLED. */
typedef bool tl_logits_processor(void *user, float *logits, size_t count,
                                 const tl_history *history);

/** Start from `{.size = sizeof(tl_sampling)}`, which is greedy: zero turns every step off. The
 *  steps apply in the order of the fields. */
typedef struct tl_sampling {
    size_t size;
    double repetition_penalty;  // divides the positive logit of a seen token, multiplies a negative
    double frequency_penalty;   // subtracted for each time that a token is in the output
    double presence_penalty;    // subtracted once if a token is in the output
    size_t penalty_window;      // these three see only this many last tokens
    const tl_logit_bias *logit_bias;
    size_t logit_bias_count;

    // A token that would extend a repeat of n >= allowed_length tokens loses
    // multiplier * base^(n - allowed_length).
    double dry_multiplier;
    double dry_base;  // at least 1
    size_t dry_allowed_length;
    size_t dry_window;                         // it sees only this many last tokens; 0 is all
    const char *const *dry_sequence_breakers;  // texts that no repeat reaches across
    size_t dry_sequence_breaker_count;
    const tl_tokenizer *dry_tokenizer;  // spells the history, if there are breakers

    const tl_watermark *watermark;  // favours the tokens that are green after the history's last
    tl_logits_processor *processor;
    void *processor_user;

    // Each of these two bans yields where it would leave no token.
    size_t min_tokens;  // bans `end_tokens` until the output is this long
    const tl_token *end_tokens;
    size_t end_token_count;
    size_t no_repeat_ngram_size;  // bans tokens that would repeat this many tokens of the history

    double temperature;      // 0 or less takes the best token, without the filters below
    double top_n_sigma;      // keeps logits within this many standard deviations of the best
    size_t top_k;            // keeps this many best tokens
    double top_p;            // keeps the fewest best tokens that have this much probability
    double min_p;            // keeps tokens at least this many times as probable as the best
    double typical_p;        // keeps this much probability, by surprise nearest to the entropy
    double epsilon_cutoff;   // keeps tokens at least this probable
    double eta_cutoff;       // the same, with the cut at min(eta, sqrt(eta) * exp(-entropy))
    double xtc_probability;  // the chance of dropping all but the least probable of the tokens...
    double xtc_threshold;    // ...that are at least this probable

    // Mirostat 2, in place of the filters above. The sequence owns mu and starts it at 2 * tau;
    // NULL is off. Tokens with a surprise of at most mu bits are kept, and tl_sample then moves mu.
    double *mirostat_mu;
    double mirostat_tau;  // the mean surprise to aim for
    double mirostat_eta;  // how far mu moves for each bit that a token misses it by
} tl_sampling;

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

/** Makes a sampler for rows of `vocabulary_size` logits. Later calls allocate only for DRY and the
 *  n-gram ban, when a history is longer than any before. */
TL_API tl_status tl_sampler_new(tl_sampler **out, size_t vocabulary_size, tl_error *error);

TL_API void tl_sampler_free(tl_sampler *sampler);

/** Chooses a token. `random`, in [0, 1), picks among the kept tokens in the order of their ids:
 * take one from tl_random_next for each token. `history` may be NULL, here and below. */
TL_API tl_status tl_sample(tl_token *out, tl_sampler *sampler, const float *logits,
                           const tl_sampling *sampling, const tl_history *history, double random,
                           tl_error *error);

/** Writes, for every token, the probability that tl_sample chooses it. Leaves mu as it is. */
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
