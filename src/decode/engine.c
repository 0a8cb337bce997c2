// Starts and ends an engine, and checks that what is handed to it fits.
#include "decode/engine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/cache_options.h"
#include "model/medusa.h"

enum { DEFAULT_BATCH_SIZE = 256 };

// A row costs hardly less in a larger pass, which would only hold up the streams for longer.
enum { LEAST_CHUNK_SIZE = 32, CHUNK_ROWS_PER_THREAD = 16, GPU_CHUNK_SIZE = 64 };

const char *weights_of(const tl_model *model) {
    return model->weights ? model->weights : BLOCK_TRAITS[model->layers[0].query.weight.type].name;
}

static tl_status check_weights(const tl_model *model, const tl_options *options, tl_error *error) {
    const char *wanted = option_text(options, "weights", weights_of(model));
    if (strcmp(wanted, weights_of(model)) != 0) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "weights is %s, but the model holds %s; give the option when loading it",
                    wanted, weights_of(model));
    }
    return TL_OK;
}

static tl_status record_settings(tl_engine *self, const tl_options *options,
                                 const runner_settings *settings, tl_error *error) {
    TRY(options_copy(&self->settings, options, error));
    tl_options *out = self->settings;
    const bool on_cpu = strcmp(settings->device, "cpu") == 0;
    TRY(tl_options_set(out, "revision", option_text(options, "revision", "main"), error));
    TRY(tl_options_set_integer(out, "threads", settings->threads, error));
    TRY(tl_options_set(out, "isa", on_cpu ? tl_engine_isa(self) : "auto", error));
    TRY(tl_options_set(out, "device", settings->device, error));
    TRY(tl_options_set_integer(out, "context", self->context, error));
    TRY(tl_options_set_integer(out, "batch_size", self->batch_size, error));
    TRY(tl_options_set_integer(out, "kv_memory", (int64_t)(self->budget.limit / MEBIBYTE), error));
    TRY(tl_options_set_integer(out, "self_extend_group", MAX(self->self_extend.group, 1), error));
    if (self->self_extend.group > 0) {
        TRY(tl_options_set_integer(out, "self_extend_window", self->self_extend.window, error));
    }
    return tl_options_set(out, "kv_type", BLOCK_TRAITS[settings->kv_type].name, error);
}

static tl_status start(tl_engine *self, const tl_options *options, const tl_engine *beside,
                       tl_error *error) {
    const model_shape *shape = &self->model->shape;
    TRY(check_weights(self->model, options, error));
    self->batch_size = (int)option_integer(options, "batch_size", DEFAULT_BATCH_SIZE);
    self->served = calloc((size_t)self->batch_size, sizeof(tl_request *));
    self->rows = calloc((size_t)self->batch_size, sizeof(row));
    if (!self->served || !self->rows) {
        return FAIL_MEMORY(error);
    }
    runner_settings settings = {
        .threads = option_threads(options),
        .isa = option_text(options, "isa", "auto"),
        .batch_size = self->batch_size,
        .beside = beside ? beside->runner : NULL,
        .device = option_text(options, "device", "cpu"),
    };
    TRY(cache_options_read(&settings, &self->context, self->model, options, error));
    self->self_extend = settings.self_extend;
    TRY(runner_new(&self->runner, self->model, &settings, error));
    device *on = runner_device(self->runner);
    const bool on_gpu = on->memory > 0;
    self->chunk_size =
        on_gpu ? GPU_CHUNK_SIZE : MAX(LEAST_CHUNK_SIZE, CHUNK_ROWS_PER_THREAD * settings.threads);
    self->prefixes.cache = runner_cache(self->runner);
    const tl_tokenizer *tokenizer = self->model->tokenizer;
    TRY(choice_memory_start(&self->choosing, (size_t)shape->vocabulary_size,
                            tokenizer ? tl_tokenizer_size(tokenizer) : 0, error));
    self->costs.prior = on_gpu || strcmp(on->isa, "avx512") == 0 ? 0.1 : 0.2;
    TRY(adapters_load(&self->adapters, self->model, on, options, error));
    TRY(companion_start(&self->drafting, self, options, "draft_model", error));
    TRY(companion_start(&self->amateur, self, options, "amateur_model", error));
    TRY(medusa_load(&self->medusa, self->model, on, option_text(options, "medusa_heads", NULL),
                    error));
    TRY(on->operations->finish(on, error));
    budget_start(self, options);
    TRY(record_settings(self, options, &settings, error));
    return prompt_cache_start(self, error);
}

tl_status engine_new(tl_engine **out, const tl_model *model, const tl_options *options,
                     const tl_engine *beside, tl_error *error) {
    *out = NULL;
    tl_engine *engine = calloc(1, sizeof *engine);
    if (!engine) {
        return FAIL_MEMORY(error);
    }
    engine->model = model;
    guide_cache_start(&engine->guides);
    const tl_status status = start(engine, options, beside, error);
    if (status != TL_OK) {
        tl_engine_free(engine);
        return status;
    }
    *out = engine;
    return TL_OK;
}

tl_status tl_engine_new(tl_engine **out, const tl_model *model, const tl_options *options,
                        tl_error *error) {
    return engine_new(out, model, options, NULL, error);
}

void tl_engine_free(tl_engine *engine) {
    if (!engine) {
        return;
    }
    while (engine->queue.first) {
        tl_request_cancel(engine->queue.first);
    }
    companion_free(&engine->drafting);
    companion_free(&engine->amateur);
    medusa_free(engine->medusa);
    if (engine->runner) {
        prefixes_trim(&engine->prefixes, 0);
        runner_free(engine->runner);
    }
    prompt_cache_free(&engine->saved);
    adapters_free(&engine->adapters);
    guide_cache_end(&engine->guides);
    choice_memory_free(&engine->choosing);
    tl_options_free(engine->settings);
    free(engine->served);
    free(engine->rows);
    free(engine->logits);
    free(engine->early_logits);
    free(engine->masks);
    free(engine);
}

const char *tl_engine_isa(const tl_engine *engine) {
    return runner_device(engine->runner)->isa;
}

const char *tl_engine_note(const tl_engine *engine, size_t index) {
    return index == 0 ? runner_device(engine->runner)->note : NULL;
}

size_t tl_engine_context(const tl_engine *engine) {
    return (size_t)engine->context;
}

tl_status engine_start_policy(policy *out, const tl_engine *self, const tl_options *options,
                              tl_error *error) {
    return policy_start(out, self->model->shape.layer_count, self->context,
                        self->self_extend.group > 0, options, error);
}

size_t engine_context_under(const tl_engine *self, const policy *keeping) {
    return (size_t)context_under(self->model, policy_rule(keeping), self->context);
}

int64_t tl_engine_get(const tl_engine *engine, tl_engine_figure figure) {
    const request_queue *queue = &engine->queue;
    switch (figure) {
        case TL_ENGINE_RUNNING:
            return (int64_t)queue->running_count;
        case TL_ENGINE_WAITING:
            return (int64_t)(queue->live_count - queue->running_count);
        case TL_ENGINE_KV_BYTES_LIMIT:
            return (int64_t)engine->budget.limit;
        case TL_ENGINE_KV_BYTES_LIVE:
            return (int64_t)budget_live_bytes(engine);
        case TL_ENGINE_KV_BYTES_CACHED:
            return (int64_t)prefixes_idle_bytes(&engine->prefixes);
        case TL_ENGINE_KV_TOKENS_LIMIT:
            return (int64_t)budget_most_tokens(engine);
        case TL_ENGINE_PREEMPTIONS:
            return (int64_t)queue->preemptions;
    }
    return -1;
}

static tl_status refuse_contradiction(const char *name, const json_t *given, const json_t *in_force,
                                      tl_error *error) {
    char theirs[96] = "";
    char ours[96] = "";
    json_dumpb(given, theirs, sizeof theirs - 1, JSON_ENCODE_ANY);
    json_dumpb(in_force, ours, sizeof ours - 1, JSON_ENCODE_ANY);
    return FAIL(error, TL_ERR_ARGUMENT,
                "%s is %s, but the engine runs with %s, and a request cannot change that", name,
                theirs, in_force ? ours : "none");
}

tl_status engine_check_agreement(const tl_engine *self, const tl_options *options,
                                 tl_error *error) {
    TRY(check_weights(self->model, options, error));
    for (size_t i = 0; tl_option_at(i); i++) {
        const tl_option_info *option = tl_option_at(i);
        const json_t *given = option_given(options, option->name);
        const json_t *in_force = option_given(self->settings, option->name);
        const bool checked = strcmp(option->name, "weights") == 0;
        if (!given || checked || (option->scope & TL_SCOPE_REQUEST)) {
            continue;
        }
        const bool automatic =
            option->type == TL_OPTION_WORD && strcmp(json_string_value(given), "auto") == 0;
        if (!automatic && !json_equal(given, in_force)) {
            return refuse_contradiction(option->name, given, in_force, error);
        }
    }
    return TL_OK;
}

tl_status engine_check_tokens(const tl_engine *self, const tl_token *tokens, size_t count,
                              tl_error *error) {
    const int size = self->model->shape.vocabulary_size;
    for (size_t i = 0; i < count; i++) {
        if (tokens[i] < 0 || tokens[i] >= size) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "token id %" PRId32 " is outside the vocabulary, whose ids are 0 to %d",
                        tokens[i], size - 1);
        }
    }
    return TL_OK;
}
