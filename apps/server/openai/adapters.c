// A body picks an adapter by its name, as "lora" or as "model". It can never give a path.
#include <string.h>

#include "dialect.h"

const char *service_adapter(const service *with, const char *name) {
    size_t i = 0;
    while (tl_engine_adapter_name(with->engine, i) &&
           strcmp(tl_engine_adapter_name(with->engine, i), name) != 0) {
        i++;
    }
    return tl_engine_adapter_name(with->engine, i);
}

static const char *adapter_named(const service *with, const json_t *value) {
    const char *name = json_string_value(value);
    return name && is_word(value, name) ? service_adapter(with, name) : NULL;
}

static bool pick(exchange *self, settings *options, const json_t *model, const json_t *lora) {
    const service *with = self->with;
    const char *by_model = adapter_named(with, model);
    const char *by_lora = adapter_named(with, lora);
    if (lora && !by_lora) {
        return REFUSE(options->why, "lora",
                      "lora: expected the name of an adapter that was loaded at the start with "
                      "--lora NAME=FOLDER");
    }
    // Without names any "model" will do. With them, a misspelt one must not get the base's answer.
    if (model && !by_model && tl_engine_adapter_name(with->engine, 0) &&
        !is_word(model, with->name)) {
        refusal_set(options->why, 404, "model_not_found", "model",
                    "model: expected %s or the name of one of its adapters", with->name);
        return false;
    }
    if (by_model && by_lora && by_model != by_lora) {
        return REFUSE(options->why, "lora", "lora is %s, but model is the adapter %s", by_lora,
                      by_model);
    }
    const char *name = by_lora ? by_lora : by_model;
    self->model_name = name ? name : with->name;
    const tl_json_field *field = body_field(options->given, by_lora ? "lora" : "model");
    return !name || settings_take(options, "lora", field);
}

bool exchange_pick_adapter(exchange *self, settings *options) {
    const bool has_names = tl_engine_adapter_name(self->with->engine, 0) != NULL;
    json_t *model = NULL;
    json_t *lora = NULL;
    const bool picked = (!has_names || body_value(&model, options->given, "model", options->why)) &&
                        body_value(&lora, options->given, "lora", options->why) &&
                        pick(self, options, model, lora);
    json_decref(model);
    json_decref(lora);
    return picked;
}
