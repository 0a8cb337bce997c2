// Hugging Face folders, with an adapter. The input has a part for each of FILES. Weights are given
// as their JSON header alone; their length and zeros for the tensors are added.
#include <string.h>

#include "fuzz/target.h"

enum { MOST_DATA_BYTES = 400000 };

static const struct {
    const char *name;
    bool header;
} FILES[] = {
    {"config.json", false},
    {"model.safetensors", true},
    {"generation_config.json", false},
    {"adapter_config.json", false},
    {"adapter_model.safetensors", true},
    {"model.safetensors.index.json", false},
    {"shard.safetensors", false},  // whole, so that its length is fuzzed too
};

enum { MODEL_FILES = 3, ADAPTER_FILES = 5 };

static size_t data_bytes(bytes header) {
    json_t *tensors = json_loadb(header.data, header.size, 0, NULL);
    json_int_t end = 0;
    const char *name = NULL;
    json_t *tensor = NULL;
    json_object_foreach (tensors, name, tensor) {
        const json_t *offsets = json_object_get(tensor, "data_offsets");
        end = MAX(end, json_integer_value(json_array_get(offsets, 1)));
    }
    json_decref(tensors);
    return (size_t)MIN(end, MOST_DATA_BYTES);
}

static void put_weights(const char *name, bytes header) {
    const uint64_t length = header.size;
    buffer start = {0};
    REQUIRE(buffer_append(&start, &length, sizeof length) &&
            buffer_append(&start, header.data, header.size));
    put_file(name, (bytes){start.data, start.size}, start.size + data_bytes(header));
    buffer_free(&start);
}

static bool run(bytes input) {
    bool has_adapter = false;
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const bytes part = next_part(&input);
        has_adapter |= i == MODEL_FILES && part.size > 0;
        if (FILES[i].header && part.size > 0) {
            put_weights(FILES[i].name, part);
        } else {
            put_file(FILES[i].name, part, 0);
        }
    }
    const bool accepted = use_model(scratch_folder(), has_adapter ? scratch_folder() : NULL);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        put_file(FILES[i].name, text_bytes(""), 0);
    }
    return accepted;
}

static void append_files(buffer *seed, const char *folder, size_t first, size_t end) {
    for (size_t i = first; i < end; i++) {
        buffer file = {0};
        append_file(&file, "%s/%s", folder, FILES[i].name);
        bytes part = {file.data, file.size};
        if (FILES[i].header && file.size > 0) {
            uint64_t length = 0;
            memcpy(&length, file.data, sizeof length);
            part = (bytes){file.data + sizeof length, length};
        }
        append_part(seed, part);
        buffer_free(&file);
    }
}

static void emit_model(const char *folder, seed_sink *sink) {
    buffer seed = {0};
    append_files(&seed, folder, 0, MODEL_FILES);
    sink((bytes){seed.data, seed.size});
    buffer adapter = {0};
    REQUIRE(buffer_printf(&adapter, FIXTURES "/adapters/%s", folder + strlen(FIXTURES "/models/")));
    append_files(&seed, adapter.data, MODEL_FILES, ADAPTER_FILES);
    buffer_free(&adapter);
    emit(sink, &seed);
}

static void emit_sharded(seed_sink *sink) {
    static const char HEADER[] = "{\"a\":{\"dtype\":\"F16\",\"shape\":[2],\"data_offsets\":[0,4]}}";
    const uint64_t length = strlen(HEADER);
    buffer seed = {0};
    append_file_part(&seed, FIXTURES "/models/mistral", "config.json");
    REQUIRE(buffer_append_text(&seed, PART PART PART PART));
    append_part(&seed, text_bytes("{\"weight_map\": {\"a\": \"shard.safetensors\"}}"));
    REQUIRE(buffer_append(&seed, &length, sizeof length) && buffer_printf(&seed, "%s1234", HEADER));
    emit(sink, &seed);
}

static void seeds(seed_sink *sink) {
    each_path(FIXTURES "/models/*/", emit_model, sink);
    emit_sharded(sink);
}

const fuzz_target SAFETENSORS_TARGET = {"safetensors", run, seeds};
