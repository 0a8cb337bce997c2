// Raw logits, for callers who choose tokens themselves.
#ifndef TOKENLOOM_SEQUENCE_H
#define TOKENLOOM_SEQUENCE_H

#include "tokenloom/common.h"
#include "tokenloom/engine.h"

/** A run of tokens in an engine's KV cache. */
typedef struct tl_sequence tl_sequence;

/** Starts an empty sequence. `engine` must outlive it. */
TL_API tl_status tl_sequence_new(tl_sequence **out, tl_engine *engine, tl_error *error);

/** Starts a sequence with the tokens of `source`. They share memory until one of them grows. */
TL_API tl_status tl_sequence_fork(tl_sequence **out, const tl_sequence *source, tl_error *error);

TL_API void tl_sequence_free(tl_sequence *sequence);

TL_API size_t tl_sequence_length(const tl_sequence *sequence);

/** Forgets every token after the first `length`. */
TL_API void tl_sequence_roll_back(tl_sequence *sequence, size_t length);

/** Adds `count` tokens and writes the logits that follow each of the last `logit_rows` of them to
 *  `logits`, as [logit_rows, tl_model_vocabulary_size]. Fails with TL_ERR_CONTEXT if they do not
 *  fit, or TL_ERR_ARGUMENT for an id outside the vocabulary; the sequence is then unchanged. */
TL_API tl_status tl_sequence_append(tl_sequence *sequence, const tl_token *tokens, size_t count,
                                    float *logits, size_t logit_rows, tl_error *error);

#endif
