// Parses and checks safetensors files: a length, a JSON header of that length, then the data.
#include "format/safetensors.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/foreign.h"
#include "base/json.h"
#include "base/sizes.h"
#include "format/cursor.h"

static bool read_sizes(const json_t *array, uint64_t *sizes, size_t most) {
    if (!json_is_array(array) || json_array_size(array) > most) {
        return false;
    }
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *size = json_array_get(array, i);
        if (!json_is_integer(size) || json_integer_value(size) < 0) {
            return false;
        }
        sizes[i] = (uint64_t)json_integer_value(size);
    }
    return true;
}

// `item` comes with its name and its file.
static tl_status add_tensor(safetensors *self, tensor item, const json_t *entry, size_t header_size,
                            tl_error *error) {
    const char *type_name = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    uint64_t range[2] = {0};
    if (!type_name || !read_sizes(shape, item.shape, TENSOR_MAX_RANK) ||
        json_array_size(offsets) != 2 || !read_sizes(offsets, range, 2)) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: tensor %s needs a dtype, a shape of at most %d sizes and two data_offsets",
                    item.path, item.name, TENSOR_MAX_RANK);
    }
    item.rank = (int)json_array_size(shape);
    item.name = arena_copy(&self->memory, item.name, strlen(item.name));
    item.type_name = arena_copy(&self->memory, type_name, strlen(type_name));
    if (!item.name || !item.type_name) {
        return FAIL_MEMORY(error);
    }
    item.type = tensor_type_named(type_name);
    if (item.type == BLOCK_TYPE_COUNT || BLOCK_TRAITS[item.type].values > 1) {
        item.type = BLOCK_TYPE_COUNT;  // the format has no blocks, whatever a file calls its type
        return tensor_list_add(&self->tensors, &item, error);
    }
    TRY(tensor_place(&item, header_size, range[0], error));
    if (range[1] - range[0] != item.size) {
        return FAIL(error, TL_ERR_FORMAT, "%s: the data_offsets of tensor %s do not fit its shape",
                    item.path, item.name);
    }
    return tensor_list_add(&self->tensors, &item, error);
}

static tl_status add_tensors(safetensors *self, tensor item, json_t *header, size_t header_size,
                             tl_error *error) {
    uint64_t end = 0;
    const json_t *entry = NULL;
    json_object_foreach (header, item.name, entry) {
        if (strcmp(item.name, "__metadata__") != 0) {
            TRY(add_tensor(self, item, entry, header_size, error));
            const json_t *offsets = json_object_get(entry, "data_offsets");
            end = MAX(end, (uint64_t)json_integer_value(json_array_get(offsets, 1)));
        }
    }
    // The format forbids spare bytes. A download that repeated a part has them, and wrong weights.
    if (end < item.file.size - header_size) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: the file is longer than its header says; download it again", item.path);
    }
    return TL_OK;
}

static tl_status read_header(json_t **header, cursor *input, const char *path, tl_error *error) {
    const cursor whole = *input;
    const uint64_t size = cursor_unsigned(input, sizeof size);
    const bool starts_well = input->left == 0 || (size > 0 && *input->next == '{');
    if (starts_well && size > SAFETENSORS_MAX_HEADER && size <= input->left) {
        return FAIL(error, TL_ERR_LIMIT, "%s: the header is past the limit of %d MB", path,
                    SAFETENSORS_MAX_HEADER / 1000000);
    }
    if (whole.left == 0 || size > SAFETENSORS_MAX_HEADER || !(input->overrun || starts_well)) {
        const char *foreign = foreign_content(whole.next, whole.left);
        return FAIL(error, TL_ERR_FORMAT, "%s: not a safetensors file%s%s", path,
                    foreign ? ": it is " : "", foreign ? foreign : "");
    }
    const char *text = (const char *)cursor_take(input, size, 1);
    if (input->overrun) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: the file is incomplete: it ends within its header; download it again",
                    path);
    }
    return json_parse(header, text, (size_t)size, path, error);
}

static tl_status add_file(safetensors *self, const char *path, tl_error *error) {
    tensor item = {.path = arena_copy(&self->memory, path, strlen(path))};
    if (!item.path || !RESERVE(self->files, self->file_capacity, self->file_count + 1)) {
        return FAIL_MEMORY(error);
    }
    TRY(file_map(&item.file, path, error));
    self->files[self->file_count++] = item.file;
    cursor input = {.next = item.file.data, .left = item.file.size};
    json_t *header = NULL;
    TRY(read_header(&header, &input, path, error));
    const tl_status status = add_tensors(self, item, header, item.file.size - input.left, error);
    json_decref(header);
    return status;
}

// Collects the distinct file names of a weight map as the keys of `names`.
static tl_status list_files(json_t *names, json_t *map, const char *path, tl_error *error) {
    if (json_object_size(map) == 0) {
        return FAIL(error, TL_ERR_FORMAT, "%s: weight_map is missing or empty", path);
    }
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (map, key, value) {
        const char *name = json_string_value(value);
        if (!name || strpbrk(name, PATH_SEPARATORS)) {
            return FAIL(error, TL_ERR_FORMAT, "%s: %s must map to a file in the same folder", path,
                        key);
        }
        if (json_object_set_new(names, name, json_null()) != 0) {
            return FAIL_MEMORY(error);
        }
        if (json_object_size(names) > SAFETENSORS_MAX_FILES) {
            return FAIL(error, TL_ERR_LIMIT, "%s: more than %d files", path, SAFETENSORS_MAX_FILES);
        }
    }
    return TL_OK;
}

static tl_status add_files(safetensors *self, json_t *names, const char *folder, tl_error *error) {
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        char *path = path_join(folder, json_object_iter_key(at));
        const tl_status status = path ? add_file(self, path, error) : FAIL_MEMORY(error);
        free(path);
        TRY(status);
    }
    return TL_OK;
}

static tl_status finish(safetensors *self, tl_status status, tl_error *error) {
    if (status == TL_OK) {
        status = tensor_list_sort(&self->tensors, error);
    }
    if (status != TL_OK) {
        safetensors_close(self);
    }
    return status;
}

tl_status safetensors_open(safetensors *out, const char *path, tl_error *error) {
    *out = (safetensors){0};
    return finish(out, add_file(out, path, error), error);
}

tl_status safetensors_open_index(safetensors *out, const char *path, const char *folder,
                                 tl_error *error) {
    *out = (safetensors){0};
    json_t *index = NULL;
    TRY(json_read_object(&index, path, error));
    json_t *names = json_object();
    tl_status status = list_files(names, json_object_get(index, "weight_map"), path, error);
    if (status == TL_OK) {
        status = add_files(out, names, folder, error);
    }
    json_decref(names);
    json_decref(index);
    return finish(out, status, error);
}

void safetensors_close(safetensors *self) {
    for (size_t i = 0; i < self->file_count; i++) {
        file_unmap(&self->files[i]);
    }
    free(self->files);
    tensor_list_free(&self->tensors);
    arena_free(&self->memory);
    *self = (safetensors){0};
}
