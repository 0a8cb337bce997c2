// Raw logits from an engine's forward function, a batch of rows at a time.
#include "tokenloom/sequence.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "decode/engine.h"
#include "decode/rows.h"
#include "tokenloom/draft.h"

struct tl_sequence {
    tl_engine *engine;
    kv_sequence cached;
};

tl_status tl_sequence_new(tl_sequence **out, tl_engine *engine, tl_error *error) {
    *out = calloc(1, sizeof **out);
    if (!*out) {
        return FAIL_MEMORY(error);
    }
    (*out)->engine = engine;
    return TL_OK;
}

tl_status tl_sequence_fork(tl_sequence **out, const tl_sequence *source, tl_error *error) {
    TRY(tl_sequence_new(out, source->engine, error));
    const tl_status status = cache_fork(runner_cache(source->engine->runner), &(*out)->cached,
                                        &source->cached, source->cached.length, error);
    if (status != TL_OK) {
        tl_sequence_free(*out);
        *out = NULL;
    }
    return status;
}

void tl_sequence_free(tl_sequence *sequence) {
    if (sequence) {
        tl_sequence_roll_back(sequence, 0);
        free(sequence);
    }
}

size_t tl_sequence_length(const tl_sequence *sequence) {
    return (size_t)sequence->cached.length;
}

void tl_sequence_roll_back(tl_sequence *sequence, size_t length) {
    const size_t kept = MIN(length, tl_sequence_length(sequence));
    cache_roll_back(runner_cache(sequence->engine->runner), &sequence->cached, (int)kept);
}

static tl_status append_batches(tl_sequence *sequence, const tl_token *tokens, int count,
                                float *logits, int logit_rows, tl_error *error) {
    tl_engine *engine = sequence->engine;
    const size_t width = (size_t)engine->model->shape.vocabulary_size;
    for (int done = 0; done < count;) {
        const int size = MIN(count - done, engine->batch_size);
        const int later = count - done - size;
        const int wanted = MIN(size, MAX(logit_rows - later, 0));
        rows_chain(engine->rows, 0, &sequence->cached, tokens + done, size, wanted);
        rows_adapt(engine->rows, size, engine->adapters.fallback);
        TRY(forward(engine->runner, engine->rows, size, logits, error));
        if (wanted > 0) {
            logits += (size_t)wanted * width;
        }
        done += size;
    }
    return TL_OK;
}

tl_status tl_sequence_append(tl_sequence *sequence, const tl_token *tokens, size_t count,
                             float *logits, size_t logit_rows, tl_error *error) {
    const size_t length = tl_sequence_length(sequence);
    const size_t context = tl_engine_context(sequence->engine);
    if (count > context - length) {
        return FAIL(error, TL_ERR_CONTEXT, "%zu tokens after %zu do not fit a context of %zu",
                    count, length, context);
    }
    if (logit_rows > count || (logit_rows > 0 && !logits)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "%zu rows of logits need as many tokens (there are %zu) and a place to go",
                    logit_rows, count);
    }
    TRY(engine_check_tokens(sequence->engine, tokens, count, error));
    const tl_status status =
        append_batches(sequence, tokens, (int)count, logits, (int)logit_rows, error);
    if (status != TL_OK) {
        tl_sequence_roll_back(sequence, length);
    }
    return status;
}

tl_status tl_draft_from_model(tl_token *draft, size_t *count, tl_sequence *sequence, tl_token last,
                              tl_error *error) {
    const size_t length = tl_sequence_length(sequence);
    const size_t width = sequence->engine->choosing.width;
    float *logits = calloc(width, sizeof *logits);
    tl_status status = logits ? TL_OK : FAIL_MEMORY(error);
    *count = MIN(*count, tl_engine_context(sequence->engine) - length);
    for (size_t i = 0; i < *count && status == TL_OK; i++) {
        status = tl_sequence_append(sequence, i > 0 ? &draft[i - 1] : &last, 1, logits, 1, error);
        status = status == TL_OK ? tl_sample_greedy(&draft[i], logits, width, error) : status;
    }
    if (status != TL_OK) {
        tl_sequence_roll_back(sequence, length);
    }
    free(logits);
    return status;
}
