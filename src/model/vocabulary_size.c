// Reads the length of a model's rows of logits from its settings, whatever its architecture.
#include <stdlib.h>

#include "model/config.h"
#include "tokenloom/model.h"

// A model that also takes images keeps the settings of its text one level down.
static tl_status read_config(int *size, const char *path, tl_error *error) {
    metadata keys = {.path = path, .prefix = ""};
    TRY(json_read_object(&keys.values, path, error));
    const metadata text = {metadata_get(&keys, "text_config"), path, ""};
    const metadata *holder = metadata_get(&text, "vocab_size") ? &text : &keys;
    const architecture *row = NULL;
    if (architecture_find(&row, &(model_source){.format = SOURCE_FOLDER, .config = keys}, NULL) ==
        TL_OK) {
        *size = row->defaults.vocabulary_size;  // Gemma 3's files leave it out
    }
    const tl_status status =
        metadata_integer(holder, "vocab_size", 1, MODEL_MAX_VOCABULARY, size, error);
    json_decref(keys.values);
    return status;
}

static tl_status read_folder(int *size, const char *folder, tl_error *error) {
    char *path = path_join(folder, "config.json");
    if (!path) {
        return FAIL_MEMORY(error);
    }
    const tl_status status =
        path_kind_of(path) == PATH_MISSING ? TL_OK : read_config(size, path, error);
    free(path);
    return status;
}

static tl_status read_file(int *size, const char *path, tl_error *error) {
    mapped_file start;
    TRY(file_map(&start, path, error));
    const bool is_gguf = gguf_has_magic(start.data, start.size);
    file_unmap(&start);
    if (!is_gguf) {
        return TL_OK;
    }
    gguf_file file;
    TRY(gguf_open(&file, path, error));
    const tensor *embedding = tensor_list_find(&file.tensors, "token_embd.weight");
    const uint64_t rows = embedding ? (uint64_t)embedding->shape[0] : 0;
    gguf_close(&file);
    if (rows > MODEL_MAX_VOCABULARY) {
        return FAIL(error, TL_ERR_LIMIT, "%s: tensor token_embd.weight has more than %d rows", path,
                    MODEL_MAX_VOCABULARY);
    }
    *size = (int)rows;
    return TL_OK;
}

tl_status tl_model_read_vocabulary_size(size_t *out, const char *path, tl_error *error) {
    int size = 0;
    TRY(path_kind_of(path) == PATH_FOLDER ? read_folder(&size, path, error)
                                          : read_file(&size, path, error));
    *out = (size_t)size;
    return TL_OK;
}
