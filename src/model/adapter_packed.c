// Packs an adapter for the kernels, and joins the adapters of a pass to the model's matrices.
#include "model/adapter_packed.h"

#include <string.h>

#include "base/checksum.h"
#include "base/sizes.h"
#include "kernels/device.h"
#include "model/adapter.h"

static int slot_of(int layer_index, part which) {
    return (layer_index + 1) * PART_COUNT + (int)which;
}

// Adding zeros would take time, and could change the sign of a zero.
static bool adds_nothing(const adapter_module *module) {
    for (size_t i = 0; i < (size_t)module->outputs * module->rank; i++) {
        if (module->b[i] != 0) {
            return false;
        }
    }
    return true;
}

// The scale goes into B.
static void pack_b(const matrix *out, const adapter *source, const adapter_module *module,
                   part which) {
    const row_map map = row_map_of(source->model->architecture, &source->model->shape, which);
    for (int row = 0; row < out->rows; row++) {
        const float *from = module->b + (size_t)mapped_row(map, row) * module->rank;
        float *to = (float *)matrix_panel(out, row / PANEL_ROWS) + row % PANEL_ROWS;
        for (size_t i = 0; i < (size_t)module->rank; i++) {
            to[i * PANEL_ROWS] = from[i] * module->scale;
        }
    }
}

// Gives where the module ends. Without memory, it only measures.
static size_t pack_module(packed_adapter *self, size_t used, const adapter *source,
                          const adapter_module *module) {
    const size_t a_bytes = (size_t)module->rank * module->inputs * sizeof(float);
    const float *a = self->updates ? memcpy(self->memory.data + used, module->a, a_bytes) : NULL;
    used += ROUND_UP(a_bytes, CACHE_LINE);
    for (part which = 0; which < PART_COUNT; which++) {
        if (!(module->parts & PART_BIT(which))) {
            continue;
        }
        const int rows = model_linear(source->model, module->layer, which)->weight.rows;
        matrix b = {BLOCK_F32, rows, module->rank, a ? self->memory.data + used : NULL};
        used += matrix_bytes(&b);
        if (a) {
            const int slot = slot_of(module->layer, which);
            pack_b(&b, source, module, which);
            self->updates[slot] = (low_rank){a, b};
            self->identity = checksum_add(self->identity, &slot, sizeof slot);
            self->identity = checksum_add(self->identity, a, a_bytes);
            self->identity = checksum_add(self->identity, b.data, matrix_bytes(&b));
        }
    }
    return used;
}

static size_t pack_modules(packed_adapter *self, const adapter *source) {
    const size_t slots = (size_t)slot_of(source->model->shape.layer_count, 0);
    size_t used = ROUND_UP(slots * sizeof(low_rank), CACHE_LINE);
    for (size_t i = 0; i < source->module_count; i++) {
        if (!adds_nothing(&source->modules[i])) {
            used = pack_module(self, used, source, &source->modules[i]);
        }
    }
    return used;
}

tl_status adapter_pack(packed_adapter *out, const adapter *source, tl_error *error) {
    *out = (packed_adapter){0};
    if (!region_allocate(&out->memory, pack_modules(out, source))) {
        return FAIL_MEMORY(error);
    }
    out->updates = (low_rank *)out->memory.data;
    pack_modules(out, source);
    return TL_OK;
}

tl_status adapter_hold(const packed_adapter *self, const tl_model *model, device *on,
                       tl_error *error) {
    for (int slot = 0; slot < slot_of(model->shape.layer_count, 0); slot++) {
        const low_rank *update = &self->updates[slot];
        if (update->a) {
            const linear *base = model_linear(model, slot / PART_COUNT - 1, slot % PART_COUNT);
            const size_t rank = (size_t)update->b.columns;
            TRY(device_hold_floats(on, update->a, rank * base->weight.columns, error));
            TRY(on->operations->hold(on, update->b.data, matrix_bytes(&update->b), 1, error));
        }
    }
    return TL_OK;
}

void adapter_free_packed(packed_adapter *self) {
    region_free(&self->memory);
}

static void join(linear *to, int slot, const low_rank *const *adapters, int count) {
    for (int i = 0; i < count && !to->updates; i++) {
        if (adapters[i] && adapters[i][slot].a) {
            to->updates = adapters;
            to->slot = slot;
        }
    }
}

layer adapted_layer(const tl_model *model, int index, const low_rank *const *adapters, int count) {
    layer l = model->layers[index];
    for (part which = PART_ATTENTION_NORM; count > 0 && which < PART_COUNT; which++) {
        linear *by = linear_in_layer(&l, which);
        if (by) {
            join(by, slot_of(index, which), adapters, count);
        }
    }
    return l;
}

linear adapted_output(const tl_model *model, const low_rank *const *adapters, int count) {
    linear output = model->output;
    join(&output, slot_of(-1, PART_OUTPUT), adapters, count);
    return output;
}
