// Raw logits from an engine's forward function, a batch of rows at a time.
#include "decode/sequence.h"

#include <math.h>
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

// Gives the rows of a pass what `pass` has for its tokens from `first` on.
static void equip_rows(const tl_engine *engine, int count, const tl_forward *pass, size_t first,
                       size_t mask_width) {
    const size_t width = (size_t)engine->model->shape.width;
    for (size_t i = 0; i < (size_t)count; i++) {
        row *it = &engine->rows[i];
        it->embedding = pass->embeddings ? pass->embeddings + (first + i) * width : NULL;
        it->biases = pass->mask ? pass->mask + (first + i) * mask_width : NULL;
        if (pass->layer_count > 0) {
            float *states = pass->states + (first + i) * pass->layer_count * width;
            it->hidden = (taps){pass->layers, (int)pass->layer_count, states};
        }
    }
}

static tl_status append_batches(tl_sequence *sequence, const tl_forward *pass, tl_error *error) {
    tl_engine *engine = sequence->engine;
    const size_t end = tl_sequence_length(sequence) + pass->count;
    const int count = (int)pass->count;
    float *logits = pass->logits;
    for (int done = 0; done < count;) {
        const int room = rule_room(sequence->cached.rule, sequence->cached.length);
        const int size = MIN(MIN(count - done, engine->batch_size), room);
        const int later = count - done - size;
        const int wanted = MIN(size, MAX((int)pass->logit_rows - later, 0));
        const tl_token *tokens = pass->tokens ? pass->tokens + done : NULL;
        rows_chain(engine->rows, 0, &sequence->cached, tokens, size, wanted);
        rows_adapt(engine->rows, size, sequence->adapter);
        equip_rows(engine, size, pass, (size_t)done, end);
        TRY(forward(engine->runner, engine->rows, size, logits, error));
        TRY(runner_settle(engine->runner, &sequence->cached, error));
        if (wanted > 0) {
            logits += (size_t)wanted * sequence_width(sequence);
        }
        done += size;
    }
    return TL_OK;
}

static tl_status check_layers(const tl_model *model, const tl_forward *pass, tl_error *error) {
    for (size_t i = 0; i < pass->layer_count; i++) {
        const int least = i > 0 ? pass->layers[i - 1] + 1 : 0;
        if (pass->layers[i] < least || pass->layers[i] > model->shape.layer_count) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "layers: expected ascending ones from 0 to %d; got %d",
                        model->shape.layer_count, pass->layers[i]);
        }
    }
    return pass->layer_count == 0 || pass->states || pass->count == 0
               ? TL_OK
               : FAIL(error, TL_ERR_ARGUMENT, "layers need a place for their states");
}

static tl_status check_mask(const tl_sequence *sequence, const tl_forward *pass, tl_error *error) {
    if (sequence->cached.rule) {
        return FAIL(error, TL_ERR_ARGUMENT, "a mask does not go with kv_policy");
    }
    const size_t width = tl_sequence_length(sequence) + pass->count;
    for (size_t i = 0; i < pass->count * width; i++) {
        if (!(pass->mask[i] < INFINITY)) {
            return FAIL(error, TL_ERR_ARGUMENT, "mask: row %zu holds NaN or +inf", i / width);
        }
    }
    return TL_OK;
}

static tl_status check_pass(const tl_sequence *sequence, const tl_forward *pass, tl_error *error) {
    TRY(CHECK_SIZE(pass, tl_forward, error));
    const size_t length = tl_sequence_length(sequence);
    const size_t context = tl_sequence_context(sequence);
    if (pass->count > context - length) {
        return FAIL(error, TL_ERR_CONTEXT, "%zu tokens after %zu do not fit a context of %zu",
                    pass->count, length, context);
    }
    if (pass->logit_rows > pass->count || (pass->logit_rows > 0 && !pass->logits)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "%zu rows of logits need as many tokens (there are %zu) and a place to go",
                    pass->logit_rows, pass->count);
    }
    if (pass->count > 0 && !pass->tokens == !pass->embeddings) {
        return FAIL(error, TL_ERR_ARGUMENT, "give either tokens or embeddings");
    }
    TRY(check_layers(sequence->engine->model, pass, error));
    TRY(pass->mask ? check_mask(sequence, pass, error) : TL_OK);
    return engine_check_tokens(sequence->engine, pass->tokens, pass->tokens ? pass->count : 0,
                               error);
}

tl_status tl_sequence_forward(tl_sequence *sequence, const tl_forward *pass, tl_error *error) {
    TRY(check_pass(sequence, pass, error));
    const size_t length = tl_sequence_length(sequence);
    if (length == 0) {
        policy_set_prompt(&sequence->policy, (int)pass->count);
    }
    const tl_status status = append_batches(sequence, pass, error);
    if (status != TL_OK && !tl_sequence_truncate(sequence, length)) {
        tl_sequence_truncate(sequence, 0);
    }
    return status;
}

tl_status tl_sequence_append(tl_sequence *sequence, const tl_token *tokens, size_t count,
                             float *logits, size_t logit_rows, tl_error *error) {
    tl_forward pass = {sizeof pass, count, tokens, .logit_rows = logit_rows};
    pass.logits = logits;
    return tl_sequence_forward(sequence, &pass, error);
}

tl_status tl_sequence_exit(float *logits, const tl_sequence *sequence, const float *states,
                           size_t count, bool normalize, tl_error *error) {
    return forward_exit(sequence->engine->runner, adapter_updates(sequence->adapter), states,
                        (int)count, normalize, logits, error);
}
