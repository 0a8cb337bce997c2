// Makes a fresh adapter, and finds its modules.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/random.h"
#include "model/adapter_config.h"

const adapter_module *adapter_find(const adapter *self, int layer_index, part which) {
    for (size_t i = 0; i < self->module_count; i++) {
        const adapter_module *module = &self->modules[i];
        if (module->layer == layer_index && (module->parts & PART_BIT(which))) {
            return module;
        }
    }
    return NULL;
}

static tl_status refuse_target(const adapter *self, const char *target, tl_error *error) {
    buffer known = {0};
    bool fits = true;
    for (size_t i = 0; fits && self->modules[i].layer == 0; i++) {
        const part first = (part)__builtin_ctz(self->modules[i].parts);
        fits = buffer_printf(&known, "%s, ",
                             self->model->architecture->layouts[SOURCE_FOLDER]->parts[first]);
    }
    const tl_status status =
        fits ? FAIL(error, TL_ERR_ARGUMENT,
                    "target_modules: \"%.80s\" is no linear layer of this model; it has %slm_head",
                    target, known.data)
             : FAIL_MEMORY(error);
    buffer_free(&known);
    return status;
}

static tl_status add_target(const adapter *self, json_t *list, const char *name, size_t size,
                            tl_error *error) {
    if (json_array_append_new(list, json_stringn_nocheck(name, size)) != 0) {
        return FAIL_MEMORY(error);
    }
    const char *target = json_string_value(json_array_get(list, json_array_size(list) - 1));
    for (size_t i = 0; i < self->module_count; i++) {
        if (adapter_name_ends_with(self->modules[i].name, target)) {
            return TL_OK;
        }
    }
    return refuse_target(self, target, error);
}

static tl_status list_targets(const adapter *self, const char *targets, tl_error *error) {
    json_t *list = json_object_get(self->config, "target_modules");
    if (targets && strcmp(targets, "all-linear") != 0) {
        for (const char *at = targets;; at++) {
            at += strspn(at, " ");
            TRY(add_target(self, list, at, strcspn(at, ","), error));
            at = strchr(at, ',');
            if (!at) {
                return TL_OK;
            }
        }
    }
    for (size_t i = 0; self->modules[i].layer == 0; i++) {
        const part first = (part)__builtin_ctz(self->modules[i].parts);
        const char *name = self->model->architecture->layouts[SOURCE_FOLDER]->parts[first];
        if (targets || first <= PART_ATTENTION_OUTPUT) {
            TRY(add_target(self, list, name, strlen(name), error));
        }
    }
    return TL_OK;
}

// PEFT would find the ends of these names in the other models of a wrapper too.
static tl_status name_in_full(const adapter *self, tl_error *error) {
    json_t *list = json_object_get(self->config, "target_modules");
    json_array_clear(list);
    for (size_t i = 0; i < self->module_count; i++) {
        if (json_array_append_new(list, json_string(self->modules[i].name)) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

static tl_status start(adapter *self, const adapter_settings *settings, tl_error *error) {
    const tl_model *model = self->model;
    const layout *names = model->architecture->layouts[SOURCE_FOLDER];
    if (settings->rank < 1 || settings->rank > ADAPTER_MAX_RANK) {
        return FAIL(error, TL_ERR_ARGUMENT, "the rank must be from 1 to %d", ADAPTER_MAX_RANK);
    }
    if (!(settings->alpha > 0 && settings->alpha <= 1e9)) {
        return FAIL(error, TL_ERR_ARGUMENT, "alpha must be above 0 and at most a billion");
    }
    json_t *alpha = settings->alpha == floor(settings->alpha)
                        ? json_integer((json_int_t)settings->alpha)
                        : json_real(settings->alpha);
    self->config = json_pack("{ss ss si so sb s[] sb ss sb}", "peft_type", "LORA", "task_type",
                             "CAUSAL_LM", "r", settings->rank, "lora_alpha", alpha, "use_rslora",
                             settings->rank_stabilized, "target_modules", "fan_in_fan_out",
                             names->transposed, "bias", "none", "inference_mode", true);
    if (!self->config) {
        return FAIL_MEMORY(error);
    }
    const char *prefix = model->wrapper_prefix ? model->wrapper_prefix : names->prefix;
    TRY(adapter_list_modules(self, prefix, error));
    TRY(list_targets(self, settings->targets, error));
    TRY(adapter_choose_modules(self, error));
    TRY(model->wrapper_prefix ? name_in_full(self, error) : TL_OK);
    TRY(adapter_allocate(self, error));
    uint64_t state = random_start(settings->seed);
    for (size_t i = 0; i < self->module_count; i++) {
        const adapter_module *module = &self->modules[i];
        const double bound = 1 / sqrt(module->inputs);
        for (float *value = module->a; value < module->b; value++) {
            *value = (float)((2 * random_uniform(&state) - 1) * bound);
        }
    }
    return TL_OK;
}

tl_status adapter_new(adapter **out, const tl_model *model, const adapter_settings *settings,
                      tl_error *error) {
    adapter *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->model = model;
    const tl_status status = start(self, settings, error);
    if (status != TL_OK) {
        adapter_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

void adapter_free(adapter *self) {
    if (self) {
        json_decref(self->config);
        arena_free(&self->memory);
        free(self);
    }
}
