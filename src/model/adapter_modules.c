// Names the linear layers as transformers does, and chooses among them by PEFT's rules.
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "model/adapter_config.h"
#include "tokenizer/pattern.h"

enum { DEFAULT_RANK = 8, DEFAULT_ALPHA = 8, LINEAR_PARTS = 7 };

// What the settings say of one listed module.
typedef struct verdict {
    bool matched;  // by the latest pattern
    bool targeted;
    bool named_in_full;
    bool in_layers;  // by layers_pattern
    bool excluded;
    const json_t *rank;
    const json_t *alpha;
} verdict;

static tl_status list_part(adapter *self, const char *prefix, int index, part which,
                           tl_error *error) {
    const linear *ours = model_linear(self->model, index, which);
    if (!ours) {
        return TL_OK;
    }
    const layout *names = self->model->architecture->layouts[SOURCE_FOLDER];
    const tensor_name name = part_name(names, prefix, index, which, "");
    if (self->module_count == 0 ||
        strcmp(self->modules[self->module_count - 1].name, name.text) != 0) {
        const char *kept = arena_copy(&self->memory, name.text, strlen(name.text));
        if (!kept) {
            return FAIL_MEMORY(error);
        }
        self->modules[self->module_count++] =
            (adapter_module){kept, index, .inputs = ours->weight.columns};
    }
    adapter_module *module = &self->modules[self->module_count - 1];
    module->parts |= PART_BIT(which);
    module->outputs += ours->weight.rows;
    return TL_OK;
}

tl_status adapter_list_modules(adapter *self, const char *prefix, tl_error *error) {
    const int layers = self->model->shape.layer_count;
    self->module_count = 0;
    self->modules =
        arena_allocate(&self->memory, (size_t)layers * LINEAR_PARTS + 1, sizeof *self->modules);
    if (!self->modules) {
        return FAIL_MEMORY(error);
    }
    for (int i = 0; i < layers; i++) {
        for (part which = PART_QUERY; which < PART_COUNT; which++) {
            TRY(list_part(self, prefix, i, which, error));
        }
    }
    return list_part(self, prefix, -1, PART_OUTPUT, error);
}

bool adapter_name_ends_with(const char *name, const char *end) {
    if (strlen(end) > strlen(name)) {
        return false;
    }
    const char *tail = name + strlen(name) - strlen(end);
    return strcmp(tail, end) == 0 && (tail == name || tail[-1] == '.');
}

static tl_status match_name(bool *found, const pattern *compiled, const char *name,
                            tl_error *error) {
    pattern_scan scan = {.text = {.data = name, .size = strlen(name)}};
    matcher state;
    tl_status status = matcher_start(&state, scan.text, error);
    status = status == TL_OK ? pattern_next(found, &scan, compiled, &state, error) : status;
    matcher_free(&state);
    return status;
}

// Sets `matched` where a whole name is `before`, the setting's regular expression, and `after`.
static tl_status match(const adapter *self, verdict *verdicts, const char *key, const char *before,
                       const char *regex, const char *after, tl_error *error) {
    buffer whole = {0};
    if (!buffer_printf(&whole, "\\A%s(?:%s)%s\\z", before, regex, after)) {
        return FAIL_MEMORY(error);
    }
    pattern compiled = {whole.data, whole.size, .is_regex = true};
    tl_status status = pattern_compile(&compiled, error);
    for (size_t i = 0; status == TL_OK && i < self->module_count; i++) {
        status = match_name(&verdicts[i].matched, &compiled, self->modules[i].name, error);
    }
    pattern_free(&compiled);
    buffer_free(&whole);
    if (status != TL_OK) {
        error_prefix(error, "%s", key);
    }
    return status;
}

// The setting is a regular expression for whole names, or a list of their ends.
static tl_status match_names(const adapter *self, verdict *verdicts, const char *key,
                             tl_error *error) {
    const json_t *names = json_object_get(self->config, key);
    if (json_is_string(names)) {
        return match(self, verdicts, key, "", json_string_value(names), "", error);
    }
    for (size_t i = 0; i < self->module_count; i++) {
        verdicts[i].matched = false;
        for (size_t n = 0; n < json_array_size(names); n++) {
            const char *end = json_string_value(json_array_get(names, n));
            verdicts[i].matched |= adapter_name_ends_with(self->modules[i].name, end);
            verdicts[i].named_in_full |= strcmp(self->modules[i].name, end) == 0;
        }
    }
    return TL_OK;
}

static tl_status find_targets(const adapter *self, verdict *verdicts, tl_error *error) {
    const char *text = json_string_value(json_object_get(self->config, "target_modules"));
    const bool all = text && strcasecmp(text, "all-linear") == 0;
    TRY(match_names(self, verdicts, "target_modules", error));
    for (size_t i = 0; i < self->module_count; i++) {
        verdicts[i].targeted = all ? self->modules[i].layer >= 0 : verdicts[i].matched;
    }
    TRY(match_names(self, verdicts, "exclude_modules", error));
    for (size_t i = 0; i < self->module_count; i++) {
        verdicts[i].excluded = verdicts[i].matched;
    }
    return TL_OK;
}

// A setting that may be one value or a list of them, as a list.
static const json_t *item_of(const json_t *value, size_t index) {
    if (json_is_array(value)) {
        return json_array_get(value, index);
    }
    return index == 0 && !json_is_null(value) ? value : NULL;
}

static tl_status limit_layers(const adapter *self, verdict *verdicts, tl_error *error) {
    const json_t *layers = json_object_get(self->config, "layers_to_transform");
    const json_t *patterns = json_object_get(self->config, "layers_pattern");
    if (!item_of(layers, 0)) {
        return TL_OK;
    }
    const bool any_name = json_string_length(item_of(patterns, 0)) == 0;
    for (size_t n = 0; !any_name && item_of(patterns, n); n++) {
        TRY(match(self, verdicts, "layers_pattern", "(?:.*\\.)?",
                  json_string_value(item_of(patterns, n)), "\\.[0-9]+\\..*", error));
        for (size_t i = 0; i < self->module_count; i++) {
            verdicts[i].in_layers |= verdicts[i].matched;
        }
    }
    for (size_t i = 0; i < self->module_count; i++) {
        bool listed = false;
        for (size_t n = 0; item_of(layers, n); n++) {
            listed |= json_integer_value(item_of(layers, n)) == self->modules[i].layer;
        }
        verdict *it = &verdicts[i];
        it->targeted &= it->named_in_full || (listed && (any_name || it->in_layers));
    }
    return TL_OK;
}

// The first key that matches the end of a module's name counts.
static tl_status apply_patterns(const adapter *self, verdict *verdicts, bool ranks,
                                tl_error *error) {
    const char *setting = ranks ? "rank_pattern" : "alpha_pattern";
    json_t *patterns = json_object_get(self->config, setting);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (patterns, key, value) {
        TRY(match(self, verdicts, setting, "(?:.*\\.)?", key, "", error));
        for (size_t i = 0; i < self->module_count; i++) {
            const json_t **own = ranks ? &verdicts[i].rank : &verdicts[i].alpha;
            *own = !*own && verdicts[i].matched ? value : *own;
        }
    }
    return TL_OK;
}

static double number_or(const json_t *own, const json_t *general, double otherwise) {
    return own || general ? json_number_value(own ? own : general) : otherwise;
}

tl_status adapter_choose_modules(adapter *self, tl_error *error) {
    verdict *verdicts = arena_allocate(&self->memory, self->module_count, sizeof *verdicts);
    if (!verdicts) {
        return FAIL_MEMORY(error);
    }
    TRY(find_targets(self, verdicts, error));
    TRY(limit_layers(self, verdicts, error));
    TRY(apply_patterns(self, verdicts, true, error));
    TRY(apply_patterns(self, verdicts, false, error));
    const bool stabilized = json_is_true(json_object_get(self->config, "use_rslora"));
    size_t kept = 0;
    for (size_t i = 0; i < self->module_count; i++) {
        const verdict *it = &verdicts[i];
        if (it->targeted && !it->excluded) {
            const double rank =
                number_or(it->rank, json_object_get(self->config, "r"), DEFAULT_RANK);
            const double alpha =
                number_or(it->alpha, json_object_get(self->config, "lora_alpha"), DEFAULT_ALPHA);
            self->modules[kept] = self->modules[i];
            self->modules[kept].rank = (int)rank;
            self->modules[kept++].scale = (float)(alpha / (stabilized ? sqrt(rank) : rank));
        }
    }
    self->module_count = kept;
    return kept > 0 ? TL_OK
                    : FAIL(error, TL_ERR_UNSUPPORTED,
                           "target_modules chooses no linear layer of this %s model",
                           self->model->architecture->name);
}

tl_status adapter_allocate(adapter *self, tl_error *error) {
    for (size_t i = 0; i < self->module_count; i++) {
        const adapter_module *module = &self->modules[i];
        self->value_count += (size_t)module->rank * ((size_t)module->inputs + module->outputs);
    }
    float *next = self->values = arena_allocate(&self->memory, self->value_count, sizeof *next);
    if (!next) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < self->module_count; i++) {
        adapter_module *module = &self->modules[i];
        module->a = next;
        module->b = module->a + (size_t)module->rank * module->inputs;
        next = module->b + (size_t)module->rank * module->outputs;
    }
    return TL_OK;
}
