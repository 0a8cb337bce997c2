// The parts of speculation, for callers with a decode loop of their own. An engine uses them by
// itself: see the option `draft`.
#ifndef TOKENLOOM_DRAFT_H
#define TOKENLOOM_DRAFT_H

#include "tokenloom/common.h"
#include "tokenloom/guide.h"
#include "tokenloom/sample.h"
#include "tokenloom/sequence.h"

/* Drafters write at most `*count` tokens to `draft`, and lower `*count` to how many they wrote. */

/** Prompt lookup. Finds the latest earlier place of the longest end of `tokens`, of up to
 *  `longest_match` tokens, and drafts what followed it. With `cycle`, a draft that reaches the end
 *  of `tokens` repeats itself. */
TL_API void tl_draft_from_lookup(tl_token *draft, size_t *count, const tl_token *tokens,
                                 size_t token_count, size_t longest_match, bool cycle);

/** Drafts the text that the guide forces, as the tokenizer would write it. `state` is left as it
 *  was. */
TL_API tl_status tl_draft_from_guide(tl_token *draft, size_t *count, tl_guide_state *state,
                                     tl_error *error);

/** Drafts greedily what follows `sequence`, which belongs to the draft model's engine, and then
 *  `last`, while its context lasts. Unless it drafts nothing, it appends `last` and all but the
 *  last drafted token: roll back the refused ones. Fails as tl_sequence_append and tl_sample_greedy
 *  do, and then takes back what it appended, if tl_sequence_truncate can. */
TL_API tl_status tl_draft_from_model(tl_token *draft, size_t *count, tl_sequence *sequence,
                                     tl_token last, tl_error *error);

/** One Jacobi iteration. Row i of `logits` [count, width] follows the first i tokens of `draft`,
 *  and its best token replaces token i. `*settled` says that none changed, and so that `draft` is
 *  greedy decoding's output. Fails as tl_sample_greedy does. */
TL_API tl_status tl_draft_by_jacobi(tl_token *draft, bool *settled, size_t count,
                                    const float *logits, size_t width, tl_error *error);

/* Acceptance rules judge `count` drafted tokens. Row i of `target` holds the `width` probabilities,
 * as from tl_sample_distribution, after the first i of them. They fail with TL_ERR_ARGUMENT for a
 * token outside the row, and TL_ERR_NO_TOKEN for a row that gives no token a chance. */

/** Draws a token from each row, with one random number, until one differs from the draft. `target`
 *  has count + 1 rows. `out` gets the accepted tokens and then one more, `*out_count` in all. */
TL_API tl_status tl_accept_exact(tl_token *out, size_t *out_count, const tl_token *draft,
                                 size_t count, const float *target, size_t width, tl_random *random,
                                 tl_error *error);

/** The same by rejection sampling (Leviathan et al. 2023): other tokens with the same distribution.
 *  Token i was drawn from row i of `proposal` [count, width]; NULL says that it was certain. */
TL_API tl_status tl_accept_rejection(tl_token *out, size_t *out_count, const tl_token *draft,
                                     size_t count, const float *target, const float *proposal,
                                     size_t width, tl_random *random, tl_error *error);

/** Typical acceptance (Cai et al. 2024), which changes the distribution: counts the leading tokens
 *  with a probability above min(epsilon, delta * exp(-entropy)). `target` has `count` rows. An
 *  `epsilon` of 0 or less means 0.09, and such a `delta` 0.3. */
TL_API tl_status tl_accept_typical(size_t *accepted, const tl_token *draft, size_t count,
                                   const float *target, size_t width, double epsilon, double delta,
                                   tl_error *error);

#endif
