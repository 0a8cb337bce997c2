// Lists the tensors of the output: the plan's placements under the names of the other layout.
#include <string.h>

#include "model/convert/conversion.h"

static const layout *layout_of(const conversion *self) {
    return self->plan.config.architecture->layouts[self->format];
}

placement conversion_target(const conversion *self, const tensor_recipe *recipe, int index) {
    const placement *place = &recipe->places[index];
    placement target = {
        .part = place->part, .layer = place->layer, .rows = place->rows, .matrix = place->matrix};
    for (int i = 0; i < index; i++) {
        target.first_row += recipe->places[i].rows;
    }
    plan_arrange(&target, &self->plan.config, self->format);
    const bool is_gain = place->vector && !place->is_bias;
    target.offset = is_gain ? layout_of(self)->gain_offset : 0;
    return target;
}

static bool share_a_tensor(const conversion *self, const placement *first, const placement *other) {
    return first->layer == other->layer && first->is_bias == other->is_bias &&
           parts_are_fused(layout_of(self), first->part, other->part);
}

static const char *name_of(conversion *self, const placement *place) {
    const layout *names = layout_of(self);
    const tensor_name name = part_name(names, names->prefix, place->layer, place->part,
                                       place->is_bias ? ".bias" : ".weight");
    return arena_copy(&self->plan.source.memory, name.text, strlen(name.text));
}

// Vectors are never narrowed, and a folder holds only floats.
static block_type type_of(const conversion *self, const placement *place) {
    if (!place->matrix) {
        const bool kept = self->format == SOURCE_FOLDER &&
                          self->plan.source.format == SOURCE_FOLDER &&
                          (self->settings.rule == WEIGHTS_STORED ||
                           self->settings.weights == place->source->type);
        return kept ? place->source->type : BLOCK_F32;
    }
    const block_type type = place->matrix->type;
    return self->format == SOURCE_FOLDER && BLOCK_TRAITS[type].values > 1 ? BLOCK_F32 : type;
}

static tl_status add_tensor(conversion *self, tensor_recipe recipe) {
    const placement *first = recipe.places;
    tensor item = {.name = name_of(self, first),
                   .path = self->path,
                   .type = type_of(self, first),
                   .rank = first->matrix ? 2 : 1};
    const bool transposed = conversion_target(self, &recipe, 0).transposed;
    for (int i = 0; i < recipe.count; i++) {
        item.shape[transposed] += (uint64_t)recipe.places[i].rows;
        if (first->matrix) {
            item.shape[!transposed] = (uint64_t)first->matrix->columns;
            recipe.places[i].matrix->type = item.type;
        }
    }
    item.size = block_bytes(item.type, item.shape[0] * (first->matrix ? item.shape[1] : 1));
    self->recipes[self->tensors.count] = recipe;
    return item.name ? tensor_list_add(&self->tensors, &item, self->error)
                     : FAIL_MEMORY(self->error);
}

static tl_status add_divisors(conversion *self, const char *name, const float *divisors) {
    const size_t count = (size_t)self->plan.config.rotary_size / 2;
    const tensor item = {.name = name,
                         .path = self->path,
                         .type = BLOCK_F32,
                         .rank = 1,
                         .shape = {count},
                         .data = (const uint8_t *)divisors,
                         .size = count * sizeof *divisors};
    return tensor_list_add(&self->tensors, &item, self->error);
}

static tl_status add_rope_tensors(conversion *self) {
    const rope_settings *rope = &self->plan.config.rope[REACH_GLOBAL];
    if (rope->scaling == ROPE_LONG) {
        TRY(add_divisors(self, ROPE_LONG_DIVISORS, rope->long_divisors));
        return add_divisors(self, ROPE_SHORT_DIVISORS, rope->divisors);
    }
    return rope->scaling == ROPE_LLAMA3 ? add_divisors(self, ROPE_DIVISORS, rope->divisors) : TL_OK;
}

tl_status conversion_list_tensors(conversion *self) {
    enum { MOST_ROPE_TENSORS = 2 };
    model_plan *plan = &self->plan;
    const size_t count = plan->placement_count;
    arena *memory = &plan->source.memory;
    placement *grouped = arena_allocate(memory, count, sizeof *grouped);
    bool *taken = arena_allocate(memory, count, sizeof *taken);
    self->recipes = arena_allocate(memory, count + MOST_ROPE_TENSORS, sizeof *self->recipes);
    if (!grouped || !taken || !self->recipes) {
        return FAIL_MEMORY(self->error);
    }
    TRY(self->format == SOURCE_GGUF ? add_rope_tensors(self) : TL_OK);
    const placement *places = plan->placements;
    for (size_t i = 0; i < count; i++) {
        if (taken[i]) {
            continue;
        }
        tensor_recipe recipe = {grouped, 0};
        for (size_t j = i; j < count && places[j].layer == places[i].layer; j++) {
            if (share_a_tensor(self, &places[i], &places[j])) {
                taken[j] = true;
                grouped[recipe.count++] = places[j];
            }
        }
        grouped += recipe.count;
        TRY(add_tensor(self, recipe));
    }
    return TL_OK;
}
