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

#endif
