// Tells the kinds of vocabulary file apart, by content where it can, and finds the end token.
#include "tokenizer/sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/foreign.h"
#include "base/json_checked.h"
#include "base/sizes.h"
#include "format/gguf.h"
#include "tokenizer/encode.h"
#include "tokenizer/json_fields.h"

static tl_status in_source(tl_status status, const char *source, tl_error *error) {
    if (status != TL_OK) {
        error_prefix(error, "%s", source);
    }
    return status;
}

static tl_status refuse_pattern(const tl_tokenizer_options *options, const char *source,
                                tl_error *error) {
    if (options->pattern) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "%s: it says how to cut text into words; pattern applies only to a rank file "
                    "or to vocab.json with merges.txt",
                    source);
    }
    return TL_OK;
}

// Files that lie beside a vocabulary, and are mistaken for it.
static tl_status refuse_neighbour(const char *path, tl_error *error) {
    static const char *const causes[][2] = {
        {".model", "SentencePiece's own format is not read; give a tokenizer.json or a GGUF file"},
        {".safetensors", "weights hold no vocabulary; give the model's folder"},
        {".txt",
         "not a vocabulary by itself; give a tokenizer.json, or a folder with vocab.json "
         "and merges.txt"},
    };
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        if (path_has_extension(path, causes[i][0])) {
            return FAIL(error, TL_ERR_UNSUPPORTED, "%s: %s", path, causes[i][1]);
        }
    }
    return TL_OK;
}

static tl_status read_text(tl_tokenizer *self, fragment content, const char *source,
                           const tl_tokenizer_options *options, tl_error *error) {
    if (path_has_extension(source, ".tiktoken") || tiktoken_starts(content)) {
        const char *foreign = foreign_content(content.data, content.size);
        if (foreign) {
            return FAIL(error, TL_ERR_FORMAT, "%s: not a rank file: it is %s", source, foreign);
        }
        return in_source(pipeline_from_tiktoken(self, content, options->pattern, error), source,
                         error);
    }
    TRY(refuse_pattern(options, source, error));
    json_t *root = NULL;
    const tl_status parsed = json_parse(&root, content.data, content.size, source, error);
    if (parsed != TL_OK) {
        TRY(foreign_content(content.data, content.size) ? TL_OK : refuse_neighbour(source, error));
        return parsed;
    }
    const tl_status status = json_is_object(root)
                                 ? pipeline_from_json(self, root, error)
                                 : FAIL(error, TL_ERR_FORMAT, "expected a JSON object");
    json_object_del(root, "model");
    json_object_del(root, "added_tokens");
    self->sections = root;
    return in_source(status, source, error);
}

static tl_status read_gguf(tl_tokenizer *self, const char *path,
                           const tl_tokenizer_options *options, tl_error *error) {
    TRY(refuse_pattern(options, path, error));
    return pipeline_from_gguf(self, path, error);
}

static tl_status read_file(tl_tokenizer *self, const char *path,
                           const tl_tokenizer_options *options, tl_error *error) {
    mapped_file file;
    TRY(file_map(&file, path, error));
    const fragment content = {.data = (const char *)file.data, .size = file.size};
    const tl_status status = gguf_has_magic(file.data, file.size)
                                 ? read_gguf(self, path, options, error)
                                 : read_text(self, content, path, options, error);
    file_unmap(&file);
    return status;
}

tl_status folder_read_object(json_t **out, const char *folder, const char *name, bool optional,
                             tl_error *error) {
    *out = NULL;
    char *path = path_join(folder, name);
    if (!path) {
        return FAIL_MEMORY(error);
    }
    tl_status status = TL_OK;
    if (optional && path_kind_of(path) == PATH_MISSING) {
        *out = json_object();
        status = *out ? TL_OK : FAIL_MEMORY(error);
    } else {
        status = json_read_object(out, path, error);
    }
    free(path);
    return status;
}

json_t *settings_token(json_t *value) {
    json_t *text = json_is_object(value) ? json_object_get(value, "content") : value;
    return json_is_string(text) ? text : NULL;
}

static void guess_end_token(tl_tokenizer *self) {
    static const char *const spellings[] = {
        "<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "<｜end▁of▁sentence｜>",
    };
    for (size_t i = 0; i < COUNT_OF(spellings) && self->end_token == NO_TOKEN; i++) {
        tl_token token = NO_TOKEN;
        if (tokenizer_find(&token, self, spellings[i], strlen(spellings[i])) &&
            tokenizer_is_special(self, token)) {
            self->end_token = token;
        }
    }
}

static void take_end_token(tl_tokenizer *self, const json_t *settings) {
    const fragment spelling = fragment_of_json(settings_token(field_get(settings, "eos_token")));
    tl_token token = NO_TOKEN;
    if (spelling.size > 0 && tokenizer_find(&token, self, spelling.data, spelling.size)) {
        self->end_token = token;
    }
}

static tl_status read_folder_files(tl_tokenizer *self, const char *folder, json_t *settings,
                                   const tl_tokenizer_options *options, tl_error *error) {
    char *whole = path_join(folder, "tokenizer.json");
    char *vocab = path_join(folder, "vocab.json");
    tl_status status = TL_OK;
    if (!whole || !vocab) {
        status = FAIL_MEMORY(error);
    } else if (path_kind_of(whole) != PATH_MISSING) {
        status = read_file(self, whole, options, error);
    } else if (path_kind_of(vocab) != PATH_MISSING) {
        status = pipeline_from_vocab_merges(self, folder, settings, options->pattern, error);
    } else {
        status = FAIL(error, TL_ERR_IO,
                      "%s: no vocabulary: expected tokenizer.json, or vocab.json and merges.txt; "
                      "tokenizer.model and vocab.txt are not read",
                      folder);
    }
    free(whole);
    free(vocab);
    return status;
}

// Older folders name their special tokens in special_tokens_map.json alone.
static tl_status read_settings(json_t **settings, const char *folder, tl_error *error) {
    json_t *older = NULL;
    TRY(folder_read_object(settings, folder, "tokenizer_config.json", true, error));
    TRY(folder_read_object(&older, folder, "special_tokens_map.json", true, error));
    const bool failed = !json_add_missing(*settings, older);
    json_decref(older);
    return failed ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status read_folder(tl_tokenizer *self, const char *folder,
                             const tl_tokenizer_options *options, tl_error *error) {
    json_t *settings = NULL;
    tl_status status = read_settings(&settings, folder, error);
    if (status == TL_OK) {
        status = read_folder_files(self, folder, settings, options, error);
    }
    if (status == TL_OK) {
        take_end_token(self, settings);
    }
    json_decref(settings);
    return status;
}

tl_status pipeline_from_path(tl_tokenizer *self, const char *path,
                             const tl_tokenizer_options *options, tl_error *error) {
    TRY(path_kind_of(path) == PATH_FOLDER ? read_folder(self, path, options, error)
                                          : read_file(self, path, options, error));
    guess_end_token(self);
    return TL_OK;
}

tl_status pipeline_from_memory(tl_tokenizer *self, fragment content,
                               const tl_tokenizer_options *options, tl_error *error) {
    if (gguf_has_magic((const uint8_t *)content.data, content.size)) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "a GGUF vocabulary loads only from a file");
    }
    TRY(read_text(self, content, MEMORY_SOURCE, options, error));
    guess_end_token(self);
    return TL_OK;
}
