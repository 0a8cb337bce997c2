// Raw logits from an engine's forward function, a batch of rows at a time.
#include "decode/sequence.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "decode/engine.h"
#include "decode/rows.h"

struct tl_sequence {
    tl_engine *engine;
    loaded_adapter *adapter;  // or NULL
    policy policy;
    kv_sequence cached;
};

static tl_status sequence_new(tl_sequence **out, const tl_sequence *like, tl_error *error) {
    *out = malloc(sizeof **out);
    if (!*out) {
        return FAIL_MEMORY(error);
    }
    **out = (tl_sequence){like->engine, like->adapter, .policy = like->policy};
    (*out)->cached.rule = policy_rule(&(*out)->policy);
    return TL_OK;
}

tl_status tl_sequence_new(tl_sequence **out, tl_engine *engine, const tl_options *options,
                          tl_error *error) {
    *out = NULL;
    tl_sequence wanted = {.engine = engine};
    TRY(adapters_pick(&wanted.adapter, &engine->adapters, options, error));
    TRY(engine_start_policy(&wanted.policy, engine, options, error));
    return sequence_new(out, &wanted, error);
}

tl_status tl_sequence_fork(tl_sequence **out, const tl_sequence *source, tl_error *error) {
    TRY(sequence_new(out, source, error));
    const tl_status status = cache_fork(runner_cache(source->engine->runner), &(*out)->cached,
                                        &source->cached, source->cached.length, error);
    (*out)->cached.rule = policy_rule(&(*out)->policy);
    if (status != TL_OK) {
        tl_sequence_free(*out);
        *out = NULL;
    }
    return status;
}

void tl_sequence_free(tl_sequence *sequence) {
    if (sequence) {
        tl_sequence_truncate(sequence, 0);
        free(sequence);
    }
}

size_t tl_sequence_length(const tl_sequence *sequence) {
    return (size_t)sequence->cached.length;
}

size_t sequence_width(const tl_sequence *sequence) {
    return sequence->engine->choosing.width;
}

size_t tl_sequence_context(const tl_sequence *sequence) {
    return engine_context_under(sequence->engine, &sequence->policy);
}

size_t tl_sequence_held(int32_t *positions, const tl_sequence *sequence, size_t layer_index,
                        size_t kv_head) {
    const model_shape *shape = &sequence->engine->model->shape;
    if (layer_index >= (size_t)shape->layer_count || kv_head >= (size_t)shape->kv_head_count) {
        return 0;
    }
    const int count = cache_held(&sequence->cached, (int)layer_index);
    for (int slot = 0; positions && slot < count; slot++) {
        positions[slot] = runner_position(sequence->engine->runner, &sequence->cached,
                                          (int)layer_index, (int)kv_head, slot);
    }
    return (size_t)count;
}

bool tl_sequence_truncate(tl_sequence *sequence, size_t length) {
    const int kept = (int)MIN(length, tl_sequence_length(sequence));
    const bool possible = kept == 0 || kept >= cache_settled_length(&sequence->cached);
    if (possible) {
        cache_roll_back(runner_cache(sequence->engine->runner), &sequence->cached, kept);
    }
    return possible;
}

static tl_status append_batches(tl_sequence *sequence, const tl_token *tokens, int count,
                                float *logits, int logit_rows, tl_error *error) {
    tl_engine *engine = sequence->engine;
    const size_t width = (size_t)engine->model->shape.vocabulary_size;
    for (int done = 0; done < count;) {
        const int room = rule_room(sequence->cached.rule, sequence->cached.length);
        const int size = MIN(MIN(count - done, engine->batch_size), room);
        const int later = count - done - size;
        const int wanted = MIN(size, MAX(logit_rows - later, 0));
        rows_chain(engine->rows, 0, &sequence->cached, tokens + done, size, wanted);
        rows_adapt(engine->rows, size, sequence->adapter);
        TRY(forward(engine->runner, engine->rows, size, logits, error));
        TRY(runner_settle(engine->runner, &sequence->cached, error));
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
    const size_t context = tl_sequence_context(sequence);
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
    if (length == 0) {
        policy_set_prompt(&sequence->policy, (int)count);
    }
    const tl_status status =
        append_batches(sequence, tokens, (int)count, logits, (int)logit_rows, error);
    if (status != TL_OK && !tl_sequence_truncate(sequence, length)) {
        tl_sequence_truncate(sequence, 0);
    }
    return status;
}
