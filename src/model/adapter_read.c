// Reads PEFT's folder. The settings say which modules there are, and the tensors must agree.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/sizes.h"
#include "format/safetensors.h"
#include "format/unpack.h"
#include "model/adapter_config.h"

static const char ROOT[] = "base_model.model.";

typedef struct reader {
    adapter *result;
    const tensor *const *stored;  // NULL, or as adapter_read_unloaded takes it
    char *config_path;
    char *weights_path;
    char *pickle_path;
    safetensors file;
    bool *used;  // for each tensor
    tl_error *error;
} reader;

static bool has_layers_under(const reader *self, const char *prefix) {
    const layout *names = self->result->model->architecture->layouts[SOURCE_FOLDER];
    char start[128];
    snprintf(start, sizeof start, "%s%s%s.", ROOT, prefix, names->layers);
    for (size_t i = 0; i < self->file.tensors.count; i++) {
        if (strncmp(self->file.tensors.items[i].name, start, strlen(start)) == 0) {
            return true;
        }
    }
    return false;
}

// The same language model has other names within a checkpoint that wraps it.
static const char *find_prefix(const reader *self) {
    const architecture *row = self->result->model->architecture;
    for (size_t i = 0; row->wrapper && i < COUNT_OF(row->wrapper->prefixes); i++) {
        if (has_layers_under(self, row->wrapper->prefixes[i])) {
            return row->wrapper->prefixes[i];
        }
    }
    return row->layouts[SOURCE_FOLDER]->prefix;
}

static const tensor *take(reader *self, const char *prefix, const char *name, const char *suffix) {
    char full[256];
    snprintf(full, sizeof full, "%s%s%s%s", ROOT, prefix, name, suffix);
    const tensor *found = tensor_list_find(&self->file.tensors, full);
    if (found) {
        self->used[found - self->file.tensors.items] = true;
    }
    return found;
}

static tl_status check_shape(const tensor *item, int rows, int columns, tl_error *error) {
    TRY(tensor_check_type(item, error));
    if (item->rank != 2 || item->shape[0] != (uint64_t)rows ||
        item->shape[1] != (uint64_t)columns) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: tensor %s does not have the shape [%d, %d] that the model and the "
                    "adapter's settings call for; is the adapter for another model?",
                    item->path, item->name, rows, columns);
    }
    return TL_OK;
}

// Only checks the tensor while there is no place for its `values`.
static tl_status read_factor(reader *self, const char *name, const char *suffix, int rows,
                             int columns, float *values) {
    const tensor *item = take(self, "", name, suffix);
    if (!item) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "%s: tensor %s%s%s is missing; is the adapter for another model?",
                    self->weights_path, ROOT, name, suffix);
    }
    TRY(check_shape(item, rows, columns, self->error));
    const size_t count = values ? (size_t)rows * (size_t)columns : 0;
    if (count > 0) {
        BLOCK_TRAITS[item->type].decode(item->data, values, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i])) {
            return FAIL(self->error, TL_ERR_FORMAT, "%s: tensor %s holds NaN or infinity",
                        item->path, item->name);
        }
    }
    return TL_OK;
}

static tl_status read_factors(reader *self) {
    for (size_t i = 0; i < self->result->module_count; i++) {
        const adapter_module *it = &self->result->modules[i];
        TRY(read_factor(self, it->name, ".lora_A.weight", it->rank, it->inputs, it->a));
        TRY(read_factor(self, it->name, ".lora_B.weight", it->outputs, it->rank, it->b));
    }
    return TL_OK;
}

// How far rounding to `type` can move a weight, as a share of the largest in its row.
static float rounding_of(block_type type) {
    if (BLOCK_TRAITS[type].values > 1) {
        return 4.0F / (float)(1 << BLOCK_CODINGS[type].bits);
    }
    return type == BLOCK_F32 ? 0 : 0x1p-8F;
}

static void read_row(const tensor *item, int row, float *values) {
    const size_t width = (size_t)item->shape[1];
    BLOCK_TRAITS[item->type].decode(item->data + row * block_bytes(item->type, width), values,
                                    width);
}

// With lm_head among the targets, PEFT also saves the base's embeddings.
static tl_status check_copy(reader *self, const tensor *copy, bool is_output) {
    const tl_model *model = self->result->model;
    const matrix *own = is_output ? &model->output.weight : &model->token_embedding;
    if (!copy) {
        return TL_OK;
    }
    TRY(check_shape(copy, own->rows, own->columns, self->error));
    const size_t width = (size_t)own->columns;
    float *theirs = arena_allocate(&self->file.memory, 2 * width, sizeof *theirs);
    if (!theirs) {
        return FAIL_MEMORY(self->error);
    }
    float *ours = theirs + width;
    const float rounding = rounding_of(copy->type) + rounding_of(own->type);
    for (int row = 0; row < own->rows; row++) {
        read_row(copy, row, theirs);
        if (self->stored) {
            read_row(self->stored[is_output], row, ours);
        } else {
            matrix_read_row(own, row, ours);
        }
        float largest = 0;
        float furthest = 0;
        for (size_t i = 0; i < width; i++) {
            largest = MAX(largest, fabsf(ours[i]));
            furthest = MAX(furthest, fabsf(ours[i] - theirs[i]));
        }
        if (furthest > rounding * MAX(largest, 0x1p-10F)) {
            return FAIL(self->error, TL_ERR_UNSUPPORTED,
                        "%s: tensor %s differs from the model's own in row %d, and an adapter "
                        "cannot replace weights",
                        copy->path, copy->name, row);
        }
    }
    return TL_OK;
}

static tl_status check_the_rest(reader *self, const char *prefix) {
    const tl_model *model = self->result->model;
    const char *const *names = model->architecture->layouts[SOURCE_FOLDER]->parts;
    TRY(check_copy(self, take(self, prefix, names[PART_TOKEN_EMBEDDING], ".weight"), false));
    TRY(check_copy(self, take(self, "", names[PART_OUTPUT], ".weight"), true));
    TRY(check_copy(self, take(self, "", names[PART_OUTPUT], ".base_layer.weight"), true));
    for (size_t i = 0; i < self->file.tensors.count; i++) {
        if (!self->used[i]) {
            return FAIL(self->error, TL_ERR_UNSUPPORTED,
                        "%s: tensor %s is not the A or B of a linear layer that the settings "
                        "choose in this model",
                        self->weights_path, self->file.tensors.items[i].name);
        }
    }
    return TL_OK;
}

static tl_status in_config(const reader *self, tl_status status) {
    if (status != TL_OK) {
        error_prefix(self->error, "%s", self->config_path);
    }
    return status;
}

static tl_status read_folder(reader *self, const char *folder) {
    adapter *result = self->result;
    tl_error *error = self->error;
    if (path_kind_of(folder) != PATH_FOLDER || path_kind_of(self->config_path) == PATH_MISSING) {
        return FAIL(error, TL_ERR_IO,
                    "%s: expected an adapter: a folder with " ADAPTER_CONFIG
                    " and " ADAPTER_WEIGHTS,
                    folder);
    }
    TRY(json_read_object(&result->config, self->config_path, error));
    TRY(in_config(self, adapter_check_config(result->config, error)));
    if (path_kind_of(self->weights_path) == PATH_MISSING &&
        path_kind_of(self->pickle_path) != PATH_MISSING) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "%s is not supported; load the adapter in PEFT and call save_pretrained",
                    self->pickle_path);
    }
    TRY(safetensors_open(&self->file, self->weights_path, error));
    self->used = arena_allocate(&self->file.memory, self->file.tensors.count + 1, sizeof(bool));
    if (!self->used) {
        return FAIL_MEMORY(error);
    }
    const char *prefix = find_prefix(self);
    TRY(adapter_list_modules(result, prefix, error));
    TRY(in_config(self, adapter_choose_modules(result, error)));
    TRY(read_factors(self));  // so that no more memory is taken than the file can fill
    TRY(check_the_rest(self, prefix));
    TRY(adapter_allocate(result, error));
    return read_factors(self);
}

tl_status adapter_read_unloaded(adapter **out, const tl_model *model, const tensor *const stored[2],
                                const char *folder, tl_error *error) {
    reader self = {
        .result = calloc(1, sizeof(adapter)),
        .stored = stored,
        .config_path = path_join(folder, ADAPTER_CONFIG),
        .weights_path = path_join(folder, ADAPTER_WEIGHTS),
        .pickle_path = path_join(folder, "adapter_model.bin"),
        .error = error,
    };
    tl_status status = TL_OK;
    if (self.result && self.config_path && self.weights_path && self.pickle_path) {
        self.result->model = model;
        status = read_folder(&self, folder);
    } else {
        status = FAIL_MEMORY(error);
    }
    safetensors_close(&self.file);
    free(self.config_path);
    free(self.weights_path);
    free(self.pickle_path);
    if (status != TL_OK) {
        adapter_free(self.result);
        return status;
    }
    *out = self.result;
    return TL_OK;
}

tl_status adapter_read(adapter **out, const tl_model *model, const char *folder, tl_error *error) {
    return adapter_read_unloaded(out, model, NULL, folder, error);
}
