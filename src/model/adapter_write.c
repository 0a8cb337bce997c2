// Writes PEFT's folder.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/disk.h"
#include "base/json_checked.h"
#include "format/safetensors_writer.h"
#include "model/adapter.h"

typedef struct writer {
    const adapter *source;
    buffer config;
    buffer header;
    tensor_list tensors;
    arena names;
} writer;

static tl_status add_factor(writer *self, const char *module, char letter, int rows, int columns,
                            tl_error *error) {
    char name[256];
    snprintf(name, sizeof name, "base_model.model.%s.lora_%c.weight", module, letter);
    const tensor item = {
        .name = arena_copy(&self->names, name, strlen(name)),
        .type = BLOCK_F32,
        .rank = 2,
        .shape = {(uint64_t)rows, (uint64_t)columns},
        .size = (size_t)rows * (size_t)columns * sizeof(float),
    };
    return item.name ? tensor_list_add(&self->tensors, &item, error) : FAIL_MEMORY(error);
}

static tl_status prepare(writer *self, const char *base_name, tl_error *error) {
    for (size_t i = 0; i < self->source->module_count; i++) {
        const adapter_module *it = &self->source->modules[i];
        TRY(add_factor(self, it->name, 'A', it->rank, it->inputs, error));
        TRY(add_factor(self, it->name, 'B', it->outputs, it->rank, error));
    }
    json_t *config = json_deep_copy(self->source->config);
    // A name that is not UTF-8 is left out.
    json_object_set_new(config, "base_model_name_or_path", json_string(base_name));
    const bool fits = config && json_append_text(&self->config, config, JSON_INDENT(2)) &&
                      buffer_append_text(&self->config, "\n");
    json_decref(config);
    return fits ? safetensors_header(&self->header, &self->tensors, error) : FAIL_MEMORY(error);
}

static tl_status fill_weights(void *user, partial_file *file, tl_error *error) {
    const writer *self = user;
    TRY(partial_append(file, self->header.data, self->header.size, error));
    return partial_append(file, self->source->values, self->source->value_count * sizeof(float),
                          error);
}

static tl_status fill_folder(void *user, const char *folder, tl_error *error) {
    const writer *self = user;
    char *weights = path_join(folder, ADAPTER_WEIGHTS);
    char *config = path_join(folder, ADAPTER_CONFIG);
    tl_status status =
        weights && config ? disk_fill(weights, fill_weights, user, error) : FAIL_MEMORY(error);
    if (status == TL_OK) {
        status = disk_write(config, self->config.data, self->config.size, error);
    }
    free(weights);
    free(config);
    return status;
}

tl_status adapter_write(const adapter *self, const char *folder, const char *base_name,
                        tl_error *error) {
    writer job = {.source = self};
    tl_status status = prepare(&job, base_name, error);
    if (status == TL_OK) {
        const bool is_new = path_kind_of(folder) == PATH_MISSING || disk_is_empty_folder(folder);
        status = is_new ? disk_fill_folder(folder, fill_folder, &job, error)
                        : fill_folder(&job, folder, error);
    }
    buffer_free(&job.config);
    buffer_free(&job.header);
    tensor_list_free(&job.tensors);
    arena_free(&job.names);
    return status;
}
