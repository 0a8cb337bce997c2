// The table of paths, and those whose answers need no work.
#include <string.h>

#include "visit.h"

// `adapter` is NULL for the model itself.
static json_t *model_json(const server *owner, const char *adapter) {
    const service *with = &owner->settings.with;
    return json_pack("{ss ss* ss sI ss sI}", "id", adapter ? adapter : with->name, "parent",
                     adapter ? with->name : NULL, "object", "model", "created", owner->started,
                     "owned_by", "tokenloom", "max_model_len",
                     (json_int_t)tl_engine_context(with->engine));
}

static enum MHD_Result answer_models(visit *self, const char *path) {
    (void)path;
    const tl_engine *engine = self->owner->settings.with.engine;
    json_t *list = json_pack("[o]", model_json(self->owner, NULL));
    for (size_t i = 0; list && tl_engine_adapter_name(engine, i); i++) {
        if (json_array_append_new(list,
                                  model_json(self->owner, tl_engine_adapter_name(engine, i)))) {
            json_decref(list);
            list = NULL;
        }
    }
    return reply_json(self, 200, json_pack("{ss so}", "object", "list", "data", list));
}

static enum MHD_Result answer_model(visit *self, const char *path) {
    const service *with = &self->owner->settings.with;
    const char *wanted = path + strlen(self->way->path);
    const char *adapter = service_adapter(with, wanted);
    if (!adapter && strcmp(wanted, with->name) != 0) {
        refusal_set(
            &self->why, 404, "model_not_found", "model", "the only model is %s%s", with->name,
            tl_engine_adapter_name(with->engine, 0) ? ", with the adapters of /v1/models" : "");
        return reply_refusal(self);
    }
    return reply_json(self, 200, model_json(self->owner, adapter));
}

static enum MHD_Result answer_health(visit *self, const char *path) {
    (void)path;
    return reply_json(self, 200, json_pack("{ss}", "status", "ok"));
}

static enum MHD_Result answer_metrics(visit *self, const char *path) {
    (void)path;
    text_buffer page = {0};
    metrics_write(&self->owner->counters, &page);
    return reply_text(self, 200, "text/plain; version=0.0.4; charset=utf-8", page);
}

static const route ROUTES[] = {
    {"/v1/chat/completions", "POST", answer_generation, .is_logged = true},
    {"/v1/completions", "POST", answer_generation, .is_logged = true},
    {"/v1/responses", "POST", answer_generation, .is_logged = true},
    {"/v1/models", "GET", .answer = answer_models},
    {"/v1/models/", "GET", .answer = answer_model},
    {"/tokenize", "POST", .answer = answer_tokenize},
    {"/detokenize", "POST", .answer = answer_detokenize},
    {"/health", "GET", answer_health, .needs_no_key = true},
    {"/metrics", "GET", .answer = answer_metrics},
};

const route *route_find(const char *path) {
    for (size_t i = 0; i < sizeof ROUTES / sizeof *ROUTES; i++) {
        const size_t size = strlen(ROUTES[i].path);
        if (strncmp(path, ROUTES[i].path, size) == 0 && (!path[size] || path[size - 1] == '/')) {
            return &ROUTES[i];
        }
    }
    return NULL;
}
