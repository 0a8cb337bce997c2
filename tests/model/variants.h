// Altered copies of the tiny models. Changes are written as JSON with ' in place of ".
#ifndef TESTS_MODEL_VARIANTS_H
#define TESTS_MODEL_VARIANTS_H

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/half.h"
#include "base/json.h"
#include "format/writing.h"
#include "model/model.h"

static const load_settings AS_STORED = {.threads = 2};

typedef struct path_text {
    char text[1024];
} path_text;

static inline path_text fixture(const char *name, const char *rest) {
    path_text path;
    snprintf(path.text, sizeof path.text, FIXTURES "/models/%s%s", name, rest);
    return path;
}

static inline tl_model *loaded_with(const char *path, load_settings settings) {
    tl_model *model = NULL;
    ASSERT_OK(model_load(&model, path, &settings, &error));
    return model;
}

static inline tl_model *loaded(const char *path) {
    return loaded_with(path, AS_STORED);
}

static inline buffer read_whole(const char *path) {
    mapped_file file = {0};
    ASSERT_OK(file_map(&file, path, &error));
    buffer bytes = {0};
    put_bytes(&bytes, file.data, file.size);
    file_unmap(&file);
    return bytes;
}

static inline json_t *parse_changes(const char *changes) {
    char text[2048];
    snprintf(text, sizeof text, "{%s}", changes);
    for (char *quote = strchr(text, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    json_t *object = NULL;
    ASSERT_OK(json_parse(&object, text, strlen(text), changes, &error));
    return object;
}

// Takes over `object`.
static inline void save_json(json_t *object, const char *name) {
    char *text = json_dumps(object, 0);
    assert_non_null(text);
    scratch_file(name, text, strlen(text));
    free(text);
    json_decref(object);
}

// The model's config.json with `changes`, and its weights; no other file.
static inline const char *folder_variant(const char *name, const char *changes) {
    json_t *config = NULL;
    ASSERT_OK(json_read_object(&config, fixture(name, "/config.json").text, &error));
    assert_int_equal(json_object_update_new(config, parse_changes(changes)), 0);
    save_json(config, "variant/config.json");
    buffer weights = read_whole(fixture(name, "/model.safetensors").text);
    save(&weights, "variant/model.safetensors");
    remove(scratch_path("variant/generation_config.json"));
    return scratch_path("variant");
}

// The weights of the latest folder_variant, to edit and then save.
typedef struct weights_file {
    json_t *header;
    buffer data;
} weights_file;

static inline weights_file open_weights(void) {
    buffer whole = read_whole(scratch_path("variant/model.safetensors"));
    uint64_t size = 0;
    memcpy(&size, whole.data, sizeof size);
    weights_file file = {0};
    ASSERT_OK(json_parse(&file.header, whole.data + 8, size, "header", &error));
    put_bytes(&file.data, whole.data + 8 + size, whole.size - 8 - size);
    buffer_free(&whole);
    return file;
}

static inline void save_weights(weights_file *file) {
    char *header = json_dumps(file->header, 0);
    buffer whole = {0};
    put_string(&whole, header);
    put_bytes(&whole, file->data.data, file->data.size);
    save(&whole, "variant/model.safetensors");
    free(header);
    json_decref(file->header);
    buffer_free(&file->data);
}

// Takes over `shape`.
static inline void add_tensor(weights_file *file, const char *name, const char *type, json_t *shape,
                              const void *data, size_t size) {
    const json_int_t start = (json_int_t)file->data.size;
    put_bytes(&file->data, data, size);
    json_object_set_new(file->header, name,
                        json_pack("{ss so s[II]}", "dtype", type, "shape", shape, "data_offsets",
                                  start, start + (json_int_t)size));
}

// The end of the first GGUF string `text` in the file, or NULL.
static inline char *after_string(const buffer *file, const char *text) {
    buffer sought = {0};
    put_string(&sought, text);
    char *found = memmem(file->data, file->size, sought.data, sought.size);
    char *end = found ? found + sought.size : NULL;
    buffer_free(&sought);
    return end;
}

static inline void put_entry(buffer *file, const char *key, const json_t *value) {
    if (json_is_string(value)) {
        put_key(file, key, VALUE_STRING);
        put_string(file, json_string_value(value));
    } else if (json_is_real(value)) {
        put_key(file, key, VALUE_F32);
        put_number(file, float_to_bits((float)json_real_value(value)), 4);
    } else if (json_is_integer(value)) {
        put_key(file, key, VALUE_U32);
        put_number(file, (uint64_t)json_integer_value(value), 4);
    } else {
        put_key(file, key, VALUE_BOOL);
        put_number(file, json_is_true(value), 1);
    }
}

// The model's GGUF file with `changes`. A null hides the key or tensor of that name, by turning
// its last letter into '~'.
static inline const char *gguf_variant(const char *name, const char *changes) {
    enum { KEY_COUNT_AT = 16, KEYS_AT = 24, ALIGNMENT = 32 };
    buffer original = read_whole(fixture(name, ".gguf").text);
    buffer file = {0};
    put_bytes(&file, original.data, KEYS_AT);
    json_t *object = parse_changes(changes);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach (object, key, value) {
        char *end = after_string(&original, key);
        if (end) {
            end[-1] = '~';
        }
        if (!json_is_null(value)) {
            put_entry(&file, key, value);
            file.data[KEY_COUNT_AT]++;
        }
    }
    json_decref(object);
    // One more key keeps the tensors aligned.
    put_key(&file, "filler", VALUE_STRING);
    file.data[KEY_COUNT_AT]++;
    const char spaces[ALIGNMENT + 1] = "                                ";
    put_string(&file, spaces + (file.size + 8 - KEYS_AT) % ALIGNMENT);
    put_bytes(&file, original.data + KEYS_AT, original.size - KEYS_AT);
    buffer_free(&original);
    return save(&file, "variant.gguf");
}

#endif
