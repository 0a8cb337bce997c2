// Packs Medusa heads for the kernels, and runs them.
#include "model/medusa.h"

#include <stdlib.h>

#include "base/carver.h"
#include "base/sizes.h"

static tl_status make_operand(operand *out, const medusa *self, size_t rows, tl_error *error) {
    const matrix *by = &self->heads.weight;
    const size_t count = rows * (size_t)by->columns;
    const size_t blocks = is_quantized(by->type) ? count / SLICE_COLUMNS : 0;
    uint8_t *room = NULL;
    TRY(self->device->operations->allocate(
        self->device, &room, count * sizeof(float) + blocks * sizeof(input_block), error));
    *out = (operand){by->columns, .values = (float *)room};
    out->blocks = blocks > 0 ? (input_block *)(out->values + count) : NULL;
    return TL_OK;
}

static tl_status settle_on(medusa *self, device *on, tl_error *error) {
    self->device = on;
    TRY(device_hold_linear(on, &self->heads, error));
    TRY(device_hold_linear(on, &self->shortlist, error));
    TRY(make_operand(&self->state, self, 1, error));
    return make_operand(&self->moved, self, (size_t)self->head_count, error);
}

static size_t lay_out(medusa *self, float **bias) {
    carver from = {self->memory.data, .rows = 1};
    self->heads.weight.data = carve(&from, matrix_bytes(&self->heads.weight), 1);
    self->shortlist.weight.data = carve(&from, matrix_bytes(&self->shortlist.weight), 1);
    *bias = carve(&from, (size_t)self->heads.weight.rows, sizeof(float));
    self->logits = carve(&from, (size_t)self->head_count * self->token_count, sizeof(float));
    return from.used;
}

// From `values` if there are any, and else from the shortlist's rows of `output`.
static bool pack(const medusa *self, const matrix *out, const float *values, const matrix *output) {
    const size_t width = (size_t)out->columns;
    const size_t row_bytes = block_bytes(out->type, width);
    float *read = malloc(width * sizeof *read);
    uint8_t *encoded = malloc(PANEL_ROWS * row_bytes);
    const bool fits = read && encoded;
    for (int panel = 0; fits && panel < matrix_panel_count(out); panel++) {
        const uint8_t *rows[PANEL_ROWS];
        for (int i = 0; i < PANEL_ROWS; i++) {
            const int index = MIN(panel * PANEL_ROWS + i, out->rows - 1);
            if (!values) {
                matrix_read_row(output, self->tokens[index], read);
            }
            BLOCK_TRAITS[out->type].encode(values ? values + index * width : read,
                                           encoded + i * row_bytes, width);
            rows[i] = encoded + i * row_bytes;
        }
        matrix_pack_panel(out, panel, rows);
    }
    free(read);
    free(encoded);
    return fits;
}

// Takes over the shortlist. A guess needs little precision, and its time goes to reading weights.
static bool prepare(medusa *self, medusa_weights *from, const tl_model *model) {
    const int width = model->shape.width;
    const block_type type = width % SLICE_COLUMNS == 0 ? BLOCK_Q8_0 : BLOCK_F16;
    *self = (medusa){from->head_count, from->token_count, .tokens = from->tokens};
    from->tokens = NULL;
    self->heads.weight = (matrix){type, self->head_count * width, width, NULL};
    self->shortlist.weight = (matrix){type, self->token_count, width, NULL};
    float *bias = NULL;
    if (!region_allocate(&self->memory, lay_out(self, &bias))) {
        return false;
    }
    lay_out(self, &bias);
    for (int i = 0; i < self->heads.weight.rows; i++) {
        bias[i] = from->values[medusa_matrix_values(self->head_count, width) + i];
    }
    self->heads.bias = bias;
    return pack(self, &self->heads.weight, from->values, NULL) &&
           pack(self, &self->shortlist.weight, NULL, &model->output.weight);
}

tl_status medusa_load(medusa **out, const tl_model *model, device *on, const char *path,
                      tl_error *error) {
    *out = NULL;
    if (!path) {
        return TL_OK;
    }
    medusa_weights stored;
    tl_status status = medusa_read(&stored, model, path, error);
    medusa *self = status == TL_OK ? calloc(1, sizeof *self) : NULL;
    if (status == TL_OK) {
        const bool prepared = self && prepare(self, &stored, model);
        status = prepared ? settle_on(self, on, error) : FAIL_MEMORY(error);
    }
    medusa_weights_free(&stored);
    if (status != TL_OK) {
        error_prefix(error, "medusa_heads");
        medusa_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

void medusa_free(medusa *self) {
    if (self) {
        region_free(&self->memory);
        free(self->tokens);
        free(self);
    }
}

tl_status medusa_score(medusa *self, const float *state, tl_error *error) {
    device *on = self->device;
    const device_operations *run = on->operations;
    run->write(on, self->state.values, state, (size_t)self->state.width * sizeof *state);
    run->normalize(on, NULL, NULL, 1, &self->state);
    run->project(on, &self->state, 1, &(projection){&self->heads, .out = self->moved.values}, 1);
    run->normalize(on, NULL, NULL, self->head_count, &self->moved);
    run->project(on, &self->moved, self->head_count,
                 &(projection){&self->shortlist, self->logits, .to_host = true}, 1);
    return run->finish(on, error);
}
