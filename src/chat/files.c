// Reads chat templates and special tokens from a Hugging Face folder or a GGUF file.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/json.h"
#include "base/sizes.h"
#include "chat/template.h"
#include "tokenizer/folder_settings.h"

static const struct {
    const char *name;  // in a list of tokenizer_config.json
    const char *file;
    const char *gguf_key;
} VARIANTS[VARIANT_COUNT] = {
    [VARIANT_DEFAULT] = {"default", "chat_template.jinja", "tokenizer.chat_template"},
    [VARIANT_TOOL_USE] = {"tool_use", "additional_chat_templates/tool_use.jinja",
                          "tokenizer.chat_template.tool_use"},
};

static const struct {
    const char *variable;
    const char *gguf_key;
} TOKENS[] = {
    {"bos_token", "tokenizer.ggml.bos_token_id"},
    {"eos_token", "tokenizer.ggml.eos_token_id"},
    {"unk_token", "tokenizer.ggml.unknown_token_id"},
    {"sep_token", "tokenizer.ggml.seperator_token_id"},  // so spelt in GGUF
    {"pad_token", "tokenizer.ggml.padding_token_id"},
    {"cls_token", "tokenizer.ggml.cls_token_id"},
    {"mask_token", "tokenizer.ggml.mask_token_id"},
};

static const char TOKEN_LIST[] = "additional_special_tokens";

const char *chat_token_key(const char *variable) {
    for (size_t i = 0; i < COUNT_OF(TOKENS); i++) {
        if (strcmp(variable, TOKENS[i].variable) == 0) {
            return TOKENS[i].gguf_key;
        }
    }
    return NULL;
}

bool chat_is_token_variable(const char *name) {
    return chat_token_key(name) || strcmp(name, TOKEN_LIST) == 0;
}

const char *chat_variant_file(chat_variant_name which) {
    return VARIANTS[which].file;
}

const char *chat_variant_key(chat_variant_name which) {
    return VARIANTS[which].gguf_key;
}

static tl_status set_token(tl_chat_template *self, const char *name, json_t *value,
                           tl_error *error) {
    return json_object_set_new(self->special_tokens, name, value) ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status refuse_token(const char *name, tl_error *error) {
    return FAIL(error, TL_ERR_FORMAT, "%s: expected a string, or an object with content", name);
}

static tl_status read_token(tl_chat_template *self, const char *name, json_t *token,
                            tl_error *error) {
    if (json_is_null(token)) {
        json_object_del(self->special_tokens, name);
        return TL_OK;
    }
    if (!json_is_array(token)) {
        json_t *spelling = settings_token(token);
        return spelling ? set_token(self, name, json_incref(spelling), error)
                        : refuse_token(name, error);
    }
    json_t *list = json_array();
    TRY(set_token(self, name, list, error));
    for (size_t i = 0; i < json_array_size(token); i++) {
        json_t *spelling = settings_token(json_array_get(token, i));
        if (!spelling) {
            return refuse_token(name, error);
        }
        if (json_array_append(list, spelling) != 0) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

static tl_status read_setting(tl_chat_template *self, const char *key, json_t *value,
                              tl_error *error) {
    if (strcmp(key, "extra_special_tokens") != 0) {
        return chat_is_token_variable(key) ? read_token(self, key, value, error) : TL_OK;
    }
    const char *name = NULL;
    json_t *token = NULL;
    json_object_foreach (value, name, token) {
        TRY(read_token(self, name, token, error));
    }
    return TL_OK;
}

static tl_status read_tokens(tl_chat_template *self, const char *folder,
                             const folder_settings *settings, tl_error *error) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (settings->values, key, value) {
        const tl_status status = read_setting(self, key, value, error);
        if (status != TL_OK) {
            error_prefix(error, "%s/%s", folder, folder_settings_file(settings, key));
            return status;
        }
    }
    return TL_OK;
}

static tl_status compile_field(tl_chat_template *self, chat_variant_name which, const char *path,
                               const char *field, gguf_string text, tl_error *error) {
    buffer name = {0};
    if (!buffer_printf(&name, "%s: %s", path, field)) {
        return FAIL_MEMORY(error);
    }
    chat_compile(self, which, text.data, text.size, name.data);
    buffer_free(&name);
    return TL_OK;
}

// The field is a string, a list of {"name", "template"}, or an object from names to templates.
static const json_t *find_variant(const json_t *field, chat_variant_name which) {
    for (size_t i = 0; i < json_array_size(field); i++) {
        const json_t *entry = json_array_get(field, i);
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (name && strcmp(name, VARIANTS[which].name) == 0) {
            return json_object_get(entry, "template");
        }
    }
    if (json_is_string(field) && which == VARIANT_DEFAULT) {
        return field;
    }
    return json_object_get(field, VARIANTS[which].name);
}

static tl_status read_config_templates(tl_chat_template *self, const json_t *field,
                                       const char *path, tl_error *error) {
    if (!field || json_is_null(field) || (json_is_string(field) && !json_string_length(field))) {
        return TL_OK;
    }
    for (chat_variant_name which = 0; which < VARIANT_COUNT; which++) {
        const json_t *found = find_variant(field, which);
        const gguf_string text = {json_string_value(found), json_string_length(found)};
        if (text.data) {
            TRY(compile_field(self, which, path, "chat_template", text, error));
        }
    }
    if (!chat_exists(self)) {
        error_set(&self->variants[VARIANT_DEFAULT].failure, TL_ERR_FORMAT,
                  "%s: chat_template: expected a string, or a list with one named \"default\"",
                  path);
    }
    return TL_OK;
}

static tl_status read_template_file(tl_chat_template *self, chat_variant_name which,
                                    const char *folder, tl_error *error) {
    char *path = path_join(folder, VARIANTS[which].file);
    if (!path) {
        return FAIL_MEMORY(error);
    }
    mapped_file file = {0};
    if (path_kind_of(path) != PATH_MISSING &&
        file_map(&file, path, &self->variants[which].failure) == TL_OK && file.size > 0) {
        chat_compile(self, which, (const char *)file.data, file.size, path);
    }
    file_unmap(&file);
    free(path);
    return TL_OK;
}

// As in transformers, template files replace the config's templates.
static tl_status read_folder(tl_chat_template *self, const char *folder, folder_settings *settings,
                             tl_error *error) {
    TRY(folder_settings_read(settings, folder, error));
    TRY(read_tokens(self, folder, settings, error));
    for (chat_variant_name which = 0; which < VARIANT_COUNT; which++) {
        TRY(read_template_file(self, which, folder, error));
    }
    if (chat_exists(self)) {
        return TL_OK;
    }
    const json_t *field = json_object_get(settings->values, "chat_template");
    char *path = path_join(folder, folder_settings_file(settings, "chat_template"));
    const tl_status status =
        path ? read_config_templates(self, field, path, error) : FAIL_MEMORY(error);
    free(path);
    return status;
}

static tl_status read_gguf_token(tl_chat_template *self, const gguf_file *file, size_t row,
                                 tl_error *error) {
    int64_t id = -1;
    gguf_array spellings = {0};
    TRY(gguf_get_integer(file, TOKENS[row].gguf_key, &id, error));
    TRY(gguf_get_array(file, "tokenizer.ggml.tokens", GGUF_STRING, &spellings, error));
    if (id < 0 || (uint64_t)id >= spellings.count) {  // writers use -1, signed or not, for "none"
        return TL_OK;
    }
    gguf_string spelling = gguf_next_string(&spellings);
    for (; id > 0; id--) {
        spelling = gguf_next_string(&spellings);
    }
    errno = 0;
    json_t *value = json_stringn(spelling.data, spelling.size);
    if (!value && errno == ENOMEM) {
        return FAIL_MEMORY(error);
    }
    if (!value) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s names a token that is not UTF-8", file->path,
                    TOKENS[row].gguf_key);
    }
    return set_token(self, TOKENS[row].variable, value, error);
}

static tl_status read_gguf(tl_chat_template *self, const gguf_file *file, tl_error *error) {
    for (size_t row = 0; row < COUNT_OF(TOKENS); row++) {
        TRY(read_gguf_token(self, file, row, error));
    }
    for (chat_variant_name which = 0; which < VARIANT_COUNT; which++) {
        const char *key = VARIANTS[which].gguf_key;
        gguf_string text = {0};
        if (!gguf_get_string(file, key, &text, &self->variants[which].failure) && text.size > 0) {
            TRY(compile_field(self, which, file->path, key, text, error));
        }
    }
    return TL_OK;
}

static tl_status conclude(tl_chat_template *self, tl_status status, const tl_error *cause,
                          tl_error *error) {
    if (status == TL_OK) {
        return TL_OK;
    }
    self->variants[VARIANT_DEFAULT].failure = *cause;
    return FAIL(error, status, "%s", cause->message);
}

tl_status chat_read_folder(tl_chat_template *self, const char *path, tl_error *error) {
    folder_settings settings = {0};
    tl_error cause = {0};
    self->special_tokens = json_object();
    const tl_status status =
        self->special_tokens ? read_folder(self, path, &settings, &cause) : FAIL_MEMORY(&cause);
    folder_settings_free(&settings);
    return conclude(self, status, &cause, error);
}

tl_status chat_read_gguf(tl_chat_template *self, const gguf_file *file, tl_error *error) {
    tl_error cause = {0};
    self->special_tokens = json_object();
    const tl_status status =
        self->special_tokens ? read_gguf(self, file, &cause) : FAIL_MEMORY(&cause);
    return conclude(self, status, &cause, error);
}
