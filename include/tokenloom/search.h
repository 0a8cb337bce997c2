// Beam search and the contrast methods, for callers with logits of their own. An engine uses them
// by itself: see the options of the group "Search".
//
// A function that reads a row of logits fails as those of sample.h do.
#ifndef TOKENLOOM_SEARCH_H
#define TOKENLOOM_SEARCH_H

#include "tokenloom/common.h"

/** Where the code of Hugging Face's transformers departs from a paper, which to follow. */
typedef enum tl_rules {
    TL_RULES_PAPER = 0,
    TL_RULES_TRANSFORMERS = 1,
} tl_rules;

typedef struct tl_beam_options {
    size_t size;               // sizeof(tl_beam_options)
    size_t num_beams;          // from 1 to 256
    size_t num_beam_groups;    // divides `num_beams`; 0 is 1
    size_t max_tokens;         // new ones, at least 1
    double diversity_penalty;  // what a token loses for each pick by an earlier group in its step
    double length_penalty;     // a: a sum over n new tokens is divided by n^a
    bool gnmt;                 // or by ((5 + n) / 6)^a
    // By the paper, a group stops once as many beams have ended as it has, and the final ranking
    // omits the diversity penalty. By transformers it goes on while a live beam scores above an
    // ended one, and the penalty counts.
    tl_rules rules;
    const tl_token *end_tokens;
    size_t end_token_count;
} tl_beam_options;

typedef struct tl_beam {
    const tl_token *tokens;  // the new ones, with the end token if there is one
    size_t count;
    double score;
} tl_beam;

/** Writes the logits that follow `count` tokens: the prompt, then a beam. False stops the search
 *  with TL_ERR_CANCELLED. */
typedef bool tl_logits_callback(void *user, const tl_token *tokens, size_t count, float *logits);

/** Searches over rows of `width` logits, and gives up to `num_beams` results, best first. One
 *  tl_free of `*out` frees them all. Fails with TL_ERR_ARGUMENT for a setting out of range. */
TL_API tl_status tl_beam_search(tl_beam **out, size_t *count, const tl_token *prompt,
                                size_t prompt_count, tl_logits_callback *callback, void *user,
                                size_t width, const tl_beam_options *options, tl_error *error);

/* The next three write `width` scores to `out`, which may be their first row of logits. Sample from
 * those as from logits. With a `plausibility` above 0, a token gets -inf if it is less than that
 * many times as probable as the best. */

/** Classifier-free guidance (Sanchez et al. 2023): u + scale * (c - u), on log-probabilities. */
TL_API tl_status tl_contrast_guidance(float *out, const float *logits, const float *negative,
                                      size_t width, double scale, tl_error *error);

/** Contrastive decoding (Li et al. 2022): (1 + weight) ln expert - weight ln amateur. */
TL_API tl_status tl_contrast_amateur(float *out, const float *expert, const float *amateur,
                                     size_t width, double weight, double plausibility,
                                     tl_error *error);

/** DoLa (Chuang et al. 2023): ln last - ln early, for the row of `early` [layers, width] with the
 *  largest Jensen-Shannon divergence from `last`. transformers reverses both its terms. */
TL_API tl_status tl_contrast_layers(float *out, const float *last, const float *early,
                                    size_t layers, size_t width, double plausibility,
                                    tl_rules rules, tl_error *error);

/** Contrastive search (Su et al. 2022): (1 - alpha) * probability - alpha * the largest cosine
 *  between a candidate's hidden `state` [width] and one of `context` [count, width], or 0. */
TL_API double tl_contrastive_score(double probability, const float *state, const float *context,
                                   size_t count, size_t width, double alpha);

#endif
