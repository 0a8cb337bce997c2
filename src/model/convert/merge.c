// Adds an adapter to the weights as they are written: W + scale B A.
#include <string.h>

#include "base/sizes.h"
#include "model/adapter.h"
#include "model/convert/conversion.h"
#include "model/fill.h"

static const placement *placement_of(const model_plan *plan, part which) {
    for (size_t i = 0; i < plan->placement_count; i++) {
        if (plan->placements[i].part == which && plan->placements[i].matrix) {
            return &plan->placements[i];
        }
    }
    return NULL;
}

// The embeddings stay as they are, so an output matrix that changes needs a tensor of its own.
static tl_status untie(conversion *self) {
    model_plan *plan = &self->plan;
    placement output = *placement_of(plan, PART_TOKEN_EMBEDDING);
    output.part = PART_OUTPUT;
    output.matrix = &plan->model->output.weight;
    if (!RESERVE(plan->placements, plan->placement_capacity, plan->placement_count + 1)) {
        return FAIL_MEMORY(self->error);
    }
    plan->placements[plan->placement_count++] = output;
    plan->config.tied = false;
    self->untied = true;
    conversion_note(self,
                    "the adapter changes lm_head, so that is no longer tied to the embeddings");
    return TL_OK;
}

tl_status conversion_read_adapter(conversion *self) {
    model_plan *plan = &self->plan;
    const placement *embedding = placement_of(plan, PART_TOKEN_EMBEDDING);
    const placement *output = plan->config.tied ? embedding : placement_of(plan, PART_OUTPUT);
    plan->model->output.weight = *output->matrix;
    const tensor *const stored[] = {embedding->source, output->source};
    TRY(adapter_read_unloaded(&self->merged, plan->model, stored, self->options.lora, self->error));
    const bool changes_output = adapter_find(self->merged, -1, PART_OUTPUT) != NULL;
    return plan->config.tied && changes_output ? untie(self) : TL_OK;
}

const adapter_module *conversion_module(const conversion *self, const placement *place) {
    return self->merged && place->matrix ? adapter_find(self->merged, place->layer, place->part)
                                         : NULL;
}

tl_status conversion_check_merge(const conversion *self) {
    bool quantized = false;
    for (size_t i = 0; i < self->plan.placement_count; i++) {
        const placement *place = &self->plan.placements[i];
        if (!conversion_module(self, place)) {
            continue;
        }
        const block_traits *traits = &BLOCK_TRAITS[place->matrix->type];
        if (!traits->encode) {
            return FAIL_CANNOT_HOLD(self,
                                    "tensor %s cannot be written as %s once the adapter is merged; "
                                    "give a type",
                                    place->source->name, traits->name);
        }
        quantized |= traits->values > 1;
    }
    if (quantized) {
        conversion_note(self,
                        "the merged weights are quantised, which can round away a part of "
                        "the adapter; lora as an option keeps all of it");
    }
    return TL_OK;
}

// Two rows of floats, and what fill_rows needs to make one.
size_t conversion_merge_scratch(const placement *place) {
    placement widest = *place;
    widest.transposed = true;
    return 2 * ROUND_UP((size_t)place->matrix->columns * sizeof(float), CACHE_LINE) +
           fill_scratch_bytes(&widest);
}

const uint8_t *conversion_merge_row(const conversion *self, const placement *place,
                                    const adapter_module *module, int row, void *scratch) {
    const size_t columns = (size_t)place->matrix->columns;
    const size_t row_bytes = ROUND_UP(columns * sizeof(float), CACHE_LINE);
    uint8_t *room = (uint8_t *)scratch + conversion_merge_scratch(place) - 2 * row_bytes;
    float *values = (float *)room;
    float *change = (float *)(room + row_bytes);
    matrix wide = {BLOCK_F32, place->rows, (int)columns, NULL};
    placement as_floats = *place;
    as_floats.matrix = &wide;
    const uint8_t *stored = NULL;
    fill_rows(&as_floats, row, 1, scratch, &stored);
    memcpy(values, stored, columns * sizeof *values);

    const tl_model *model = self->merged->model;
    const row_map map = row_map_of(model->architecture, &model->shape, place->part);
    const float *b = module->b + (size_t)mapped_row(map, row) * module->rank;
    memset(change, 0, columns * sizeof *change);
    for (int r = 0; r < module->rank; r++) {
        for (size_t i = 0; i < columns; i++) {
            change[i] += b[r] * module->a[r * columns + i];
        }
    }
    for (size_t i = 0; i < columns; i++) {
        values[i] += change[i] * module->scale;
    }
    BLOCK_TRAITS[place->matrix->type].encode(values, (uint8_t *)change, columns);
    return (const uint8_t *)change;
}
