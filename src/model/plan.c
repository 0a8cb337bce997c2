// Matches a model's tensors with the parts of its architecture, and checks each name and shape.
#include "model/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "model/constants.h"
#include "model/generation.h"

enum { NO_LAYER = -1 };

typedef struct binder {
    model_plan *plan;
    const model_config *config;
    bool *used;  // for each tensor of the source
    int layer;
    tl_error *error;
} binder;

typedef struct short_text {
    char text[192];
} short_text;

// Finds a tensor with or without the layout's prefix, and marks it as used.
static const tensor *take(binder *self, const char *name, const char *suffix) {
    const tensor_list *tensors = self->plan->source.tensors;
    const layout *names = self->config->layout;
    const tensor_name full = layout_name(names, names->prefix, self->layer, name, suffix);
    const tensor *found = tensor_list_find(tensors, full.text);
    const char *bare = full.text + strlen(names->prefix);
    found = found ? found : tensor_list_find(tensors, bare);
    const wrapper *outer = self->config->wrapper;
    for (size_t i = 0; outer && !found && i < COUNT_OF(outer->prefixes); i++) {
        char wrapped[2 * sizeof full.text];
        snprintf(wrapped, sizeof wrapped, "%s%s", outer->prefixes[i], bare);
        found = tensor_list_find(tensors, wrapped);
    }
    if (found) {
        self->used[found - tensors->items] = true;
    }
    return found;
}

static short_text shape_text(const tensor *item) {
    short_text shape = {""};
    size_t size = 0;
    for (int i = 0; i < item->rank; i++) {
        size += (size_t)snprintf(shape.text + size, sizeof shape.text - size, "%s%" PRIu64,
                                 i > 0 ? ", " : "", item->shape[i]);
    }
    return shape;
}

static tl_status check_shape(const binder *self, const placement *place) {
    const tensor *item = place->source;
    tensor expected = {.rank = place->matrix ? 2 : 1};
    expected.shape[place->transposed] =
        (uint64_t)fused_rows(self->config->layout, &self->config->shape, place->part, PART_COUNT);
    if (place->matrix) {
        expected.shape[!place->transposed] = (uint64_t)place->matrix->columns;
    }
    if (item->rank != expected.rank ||
        memcmp(item->shape, expected.shape, sizeof item->shape) != 0) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "%s: tensor %s has shape [%s], but the model's settings call for [%s]",
                    item->path, item->name, shape_text(item).text, shape_text(&expected).text);
    }
    if (place->vector && BLOCK_TRAITS[item->type].values > 1) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED,
                    "%s: tensor %s has type %s, but norms and biases must be floats", item->path,
                    item->name, item->type_name);
    }
    return TL_OK;
}

void plan_arrange(placement *place, const model_config *config, source_format format) {
    const layout *stored = config->architecture->layouts[format];
    if (format == SOURCE_GGUF && config->architecture->gguf_pairs_adjacent &&
        (place->part == PART_QUERY || place->part == PART_KEY)) {
        place->paired_rows = config->shape.head_size;
    }
    if (stored->fused_by_head && place->part >= PART_QUERY && place->part <= PART_VALUE) {
        place->woven_rows = config->shape.head_size;
        place->first_row = (int)(place->part - PART_QUERY) * place->woven_rows;
    }
    place->transposed = place->matrix && stored->transposed && place->layer != NO_LAYER;
}

// `place` comes with its part and its target.
static tl_status bind(binder *self, placement place, const char *suffix) {
    const model_config *config = self->config;
    model_plan *plan = self->plan;
    const layout *names = config->layout;
    place.source = take(self, names->parts[place.part], suffix);
    if (!place.source) {
        return FAIL(self->error, TL_ERR_FORMAT, "%s: tensor %s is missing", plan->source.path,
                    part_name(names, names->prefix, self->layer, place.part, suffix).text);
    }
    TRY(tensor_check_type(place.source, self->error));
    const extent size = extent_of(&config->shape, place.part);
    place.layer = self->layer;
    place.is_bias = strcmp(suffix, ".bias") == 0;
    place.rows = size.rows;
    place.first_row = fused_rows(names, &config->shape, place.part, place.part);
    plan_arrange(&place, config, plan->source.format);
    if (place.matrix) {
        *place.matrix =
            (matrix){.type = place.source->type, .rows = size.rows, .columns = size.columns};
    }
    TRY(check_shape(self, &place));
    if (!RESERVE(plan->placements, plan->placement_capacity, plan->placement_count + 1)) {
        return FAIL_MEMORY(self->error);
    }
    plan->placements[plan->placement_count++] = place;
    return TL_OK;
}

static bool has_part(const binder *self, part which) {
    return self->config->architecture->parts & PART_BIT(which);
}

static tl_status bind_matrix(binder *self, part which, matrix *target) {
    if (!has_part(self, which)) {
        return TL_OK;
    }
    return bind(self, (placement){.part = which, .matrix = target}, ".weight");
}

static tl_status bind_bias(binder *self, part which, const float **target) {
    const model_config *config = self->config;
    const bool wanted =
        (config->biases & PART_BIT(which)) || ((config->optional_biases & PART_BIT(which)) &&
                                               take(self, config->layout->parts[which], ".bias"));
    return wanted ? bind(self, (placement){.part = which, .vector = target}, ".bias") : TL_OK;
}

static tl_status bind_linear(binder *self, part which, linear *target) {
    TRY(bind_matrix(self, which, &target->weight));
    return bind_bias(self, which, &target->bias);
}

static tl_status bind_norm(binder *self, part which, norm *target) {
    if (!has_part(self, which)) {
        return TL_OK;
    }
    target->kind = self->config->architecture->norm;
    target->epsilon = (float)self->config->epsilon;
    const float offset = self->config->layout->gain_offset;
    TRY(bind(self, (placement){.part = which, .offset = offset, .vector = &target->gain},
             ".weight"));
    return bind_bias(self, which, &target->bias);
}

static void skip_buffers(binder *self) {
    const layout *names = self->config->layout;
    for (size_t i = 0; i < COUNT_OF(names->buffers) && names->buffers[i]; i++) {
        take(self, names->buffers[i], "");
    }
}

static tl_status bind_layer(binder *self, layer *target) {
    skip_buffers(self);
    for (part which = PART_ATTENTION_NORM; which < PART_COUNT; which++) {
        norm *how = norm_in_layer(target, which);
        TRY(how ? bind_norm(self, which, how)
                : bind_linear(self, which, linear_in_layer(target, which)));
    }
    return TL_OK;
}

// Some tied checkpoints save the matrix twice.
static tl_status check_tied_copy(binder *self) {
    const char *const *names = self->config->layout->parts;
    const tensor *copy = take(self, names[PART_OUTPUT], ".weight");
    const tensor *original = take(self, names[PART_TOKEN_EMBEDDING], ".weight");
    if (copy && original && !tensor_equals(copy, original)) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "%s: tensor %s differs from %s, to which the model ties it; set "
                    "tie_word_embeddings to false in config.json to use it",
                    copy->path, copy->name, original->name);
    }
    return TL_OK;
}

// Whether a tensor that fills no part was read with the settings, or belongs to another model.
static bool is_accounted_for(const model_config *config, const char *name) {
    const wrapper *outer = config->wrapper;
    if (outer) {
        return strstr(name, outer->skipped[0]) || strstr(name, outer->skipped[1]);
    }
    const rope_scaling scaling = config->rope[REACH_GLOBAL].scaling;
    if (scaling == ROPE_LONG) {
        return strcmp(name, ROPE_SHORT_DIVISORS) == 0 || strcmp(name, ROPE_LONG_DIVISORS) == 0;
    }
    return scaling == ROPE_LLAMA3 && strcmp(name, ROPE_DIVISORS) == 0;
}

static tl_status bind_model(binder *self, tl_model *model) {
    skip_buffers(self);
    TRY(bind_matrix(self, PART_TOKEN_EMBEDDING, &model->token_embedding));
    TRY(bind_matrix(self, PART_POSITION_EMBEDDING, &model->position_embedding));
    TRY(bind_norm(self, PART_EMBEDDING_NORM, &model->embedding_norm));
    TRY(bind_norm(self, PART_FINAL_NORM, &model->final_norm));
    model->tied = self->config->tied;
    TRY(self->config->tied ? check_tied_copy(self)
                           : bind_linear(self, PART_OUTPUT, &model->output));
    for (self->layer = 0; self->layer < model->shape.layer_count; self->layer++) {
        TRY(bind_layer(self, &model->layers[self->layer]));
    }
    const tensor_list *tensors = self->plan->source.tensors;
    for (size_t i = 0; i < tensors->count; i++) {
        if (!self->used[i] && !is_accounted_for(self->config, tensors->items[i].name)) {
            return FAIL(self->error, TL_ERR_UNSUPPORTED,
                        "%s: tensor %s has no place in a %s model with these settings",
                        tensors->items[i].path, tensors->items[i].name,
                        self->config->architecture->name);
        }
    }
    return TL_OK;
}

static tl_status add_notes(const model_plan *plan, tl_error *error) {
    tl_model *model = plan->model;
    if (plan->source.has_adapter) {
        TRY(model_add_note(model, "the folder's adapter (adapter_config.json) is not applied",
                           error));
    }
    if (model->shape.context < plan->config.shape.context) {
        TRY(model_add_note(
            model,
            "LongRoPE's long factors are not applied, so the context ends at the model's "
            "original length",
            error));
    }
    return TL_OK;
}

tl_status plan_open(model_plan *out, const char *path, tl_error *error) {
    *out = (model_plan){0};
    TRY(source_open(&out->source, path, error));
    TRY(config_read(&out->config, &out->source, error));
    tl_model *model = out->model = calloc(1, sizeof *model);
    if (!model) {
        return FAIL_MEMORY(error);
    }
    model->architecture = out->config.architecture;
    model->wrapper_prefix = out->config.wrapper ? out->config.wrapper->prefixes[1] : NULL;
    model->shape = out->config.shape;
    model->layers = arena_allocate(&model->memory, (size_t)model->shape.layer_count, sizeof(layer));
    bool *used = arena_allocate(&out->source.memory, out->source.tensors->count, sizeof *used);
    if (!model->layers || !used) {
        return FAIL_MEMORY(error);
    }
    binder self = {out, &out->config, used, NO_LAYER, error};
    TRY(bind_model(&self, model));
    TRY(constants_fill(model, &out->config, error));
    TRY(add_notes(out, error));
    return generation_read(model, &out->source, error);
}

void plan_close(model_plan *self) {
    tl_model_free(self->model);
    free(self->placements);
    source_close(&self->source);
}
