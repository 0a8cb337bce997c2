// Raw logits, for callers who choose tokens themselves.
#ifndef TOKENLOOM_SEQUENCE_H
#define TOKENLOOM_SEQUENCE_H

#include "tokenloom/common.h"
#include "tokenloom/engine.h"

/** A run of tokens in an engine's KV cache. */
typedef struct tl_sequence tl_sequence;

/** Starts an empty sequence under the `kv_policy` and `lora` of `options`, which may be NULL. Its
 *  prompt is what the first call appends. `engine` must outlive it. */
TL_API tl_status tl_sequence_new(tl_sequence **out, tl_engine *engine, const tl_options *options,
                                 tl_error *error);

/** Starts a sequence with the tokens of `source`. They share memory until one of them grows. */
TL_API tl_status tl_sequence_fork(tl_sequence **out, const tl_sequence *source, tl_error *error);

TL_API void tl_sequence_free(tl_sequence *sequence);

TL_API size_t tl_sequence_length(const tl_sequence *sequence);

/** The most tokens that it can take. */
TL_API size_t tl_sequence_context(const tl_sequence *sequence);

/** How many entries one KV head of a layer holds, or 0 if there is no such head. Writes their
 *  tokens' ascending positions to `positions`, unless that is NULL. */
TL_API size_t tl_sequence_held(int32_t *positions, const tl_sequence *sequence, size_t layer,
                               size_t kv_head);

/** Forgets every token after the first `length`. Under a policy that has since evicted entries or
 *  counted attention, it gives false and does nothing, unless `length` is 0. */
TL_API bool tl_sequence_truncate(tl_sequence *sequence, size_t length);

/** Adds `count` tokens and writes the logits that follow each of the last `logit_rows` of them to
 *  `logits`, as [logit_rows, tl_model_vocabulary_size]. Fails with TL_ERR_CONTEXT if they do not
 *  fit, or TL_ERR_ARGUMENT for an id outside the vocabulary; the sequence is then unchanged.
 *  After TL_ERR_MEMORY, one under a policy may be empty. */
TL_API tl_status tl_sequence_append(tl_sequence *sequence, const tl_token *tokens, size_t count,
                                    float *logits, size_t logit_rows, tl_error *error);

/** Start from `{.size = sizeof(tl_forward)}`. Widths are tl_model_width. */
typedef struct tl_forward {
    size_t size;
    size_t count;
    const tl_token *tokens;   // [count], or NULL for the next
    const float *embeddings;  // [count, width], in place of the rows that tokens give, once scaled
    // NULL, or [count, length + count], which each head of each layer adds to its scores. -inf
    // hides a token; a later one is always hidden. Refused under a `kv_policy`.
    const float *mask;
    float *logits;  // [logit_rows, tl_model_vocabulary_size], of the last tokens
    size_t logit_rows;
    // Ascending. i is what enters layer i, and tl_model_layer_count the state after the final norm.
    const int32_t *layers;
    size_t layer_count;
    float *states;  // [count, layer_count, width]
} tl_forward;

/** tl_sequence_append with more ways in and out. Fails as that does, and with TL_ERR_ARGUMENT for a
 *  wrong layer or a mask that holds NaN or +inf. */
TL_API tl_status tl_sequence_forward(tl_sequence *sequence, const tl_forward *pass,
                                     tl_error *error);

/** Early exit: the logits [count, tl_model_vocabulary_size] that the output matrix, under the
 *  sequence's adapter, makes of `states` [count, width]. With `normalize` they first pass the final
 *  norm, which the last state has already. */
TL_API tl_status tl_sequence_exit(float *logits, const tl_sequence *sequence, const float *states,
                                  size_t count, bool normalize, tl_error *error);

#endif
