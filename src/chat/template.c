// Making and freeing chat templates, and choosing among a model's variants.
#include "chat/template.h"

#include <stdlib.h>
#include <string.h>

#include "base/bom.h"
#include "base/file.h"
#include "base/foreign.h"

static void variant_clear(chat_variant *self) {
    char *source = self->source;
    jinja_free(self->compiled);
    memset(self, 0, sizeof *self);
    free(source);
}

static bool variant_exists(const chat_variant *self) {
    return self->compiled || self->failure.status != TL_OK;
}

void chat_compile(tl_chat_template *self, chat_variant_name which, const char *text, size_t size,
                  const char *name) {
    chat_variant *target = &self->variants[which];
    variant_clear(target);
    // Almost any text is a valid template, and such a one would take the conversation's place.
    const char *foreign = size > 0 ? foreign_content(text, size) : NULL;
    if (foreign) {
        error_set(&target->failure, TL_ERR_FORMAT, "%s: not a chat template: it is %s", name,
                  foreign);
        return;
    }
    const size_t start = bom_size(text, size);
    target->source_size = size - start;
    target->source = malloc(target->source_size + 1);
    if (!target->source) {
        (void)FAIL_MEMORY(&target->failure);
        return;
    }
    memcpy(target->source, text + start, target->source_size);
    if (jinja_compile(&target->compiled, text + start, size - start, name, &target->failure)) {
        target->compiled = NULL;
    }
    target->thinking = thinking_in_source(text, size);
}

bool chat_exists(const tl_chat_template *self) {
    return variant_exists(&self->variants[VARIANT_DEFAULT]) ||
           variant_exists(&self->variants[VARIANT_TOOL_USE]);
}

const chat_variant *chat_variant_for(const tl_chat_template *self, bool has_tools) {
    const bool own = has_tools && variant_exists(&self->variants[VARIANT_TOOL_USE]);
    return &self->variants[own ? VARIANT_TOOL_USE : VARIANT_DEFAULT];
}

tl_status chat_choose(const jinja_template **out, const tl_chat_template *self, bool has_tools,
                      tl_error *error) {
    const chat_variant *chosen = chat_variant_for(self, has_tools);
    *out = chosen->compiled;
    if (chosen->failure.status != TL_OK) {
        return FAIL(error, chosen->failure.status, "%s", chosen->failure.message);
    }
    if (!chosen->compiled) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "the model has no chat template%s",
                    chat_exists(self) ? " named \"default\"" : "");
    }
    return TL_OK;
}

static void clear_variants(tl_chat_template *self) {
    for (size_t i = 0; i < VARIANT_COUNT; i++) {
        variant_clear(&self->variants[i]);
    }
}

void chat_clear(tl_chat_template *self) {
    clear_variants(self);
    json_decref(self->special_tokens);
    self->special_tokens = NULL;
}

static tl_status read_path(tl_chat_template *self, const char *path, tl_error *error) {
    if (path_kind_of(path) == PATH_FOLDER) {
        return chat_read_folder(self, path, error);
    }
    if (path_has_extension(path, ".json") || path_has_extension(path, ".jinja") ||
        path_has_extension(path, ".safetensors")) {
        return FAIL(error, TL_ERR_FORMAT, "%s: this is only part of a model; give its folder",
                    path);
    }
    gguf_file file;
    TRY(gguf_open(&file, path, error));
    const tl_status status = chat_read_gguf(self, &file, error);
    gguf_close(&file);
    return status;
}

static tl_status load(tl_chat_template *self, const char *path, tl_error *error) {
    TRY(read_path(self, path, error));
    if (!chat_exists(self)) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s: the model has no chat template", path);
    }
    const jinja_template *compiled = NULL;
    return chat_choose(&compiled, self, !variant_exists(&self->variants[VARIANT_DEFAULT]), error);
}

static tl_status from_text(tl_chat_template *self, const char *text, size_t size, const char *name,
                           const char *path, tl_error *error) {
    TRY(path ? read_path(self, path, error) : TL_OK);
    clear_variants(self);
    chat_compile(self, VARIANT_DEFAULT, text, size, name);
    const jinja_template *compiled = NULL;
    return chat_choose(&compiled, self, false, error);
}

static tl_status keep_if_whole(tl_chat_template **made, tl_status status) {
    if (status != TL_OK) {
        tl_chat_template_free(*made);
        *made = NULL;
    }
    return status;
}

tl_status tl_chat_template_load(tl_chat_template **out, const char *path, tl_error *error) {
    *out = calloc(1, sizeof **out);
    return *out ? keep_if_whole(out, load(*out, path, error)) : FAIL_MEMORY(error);
}

tl_status tl_chat_template_from_text(tl_chat_template **out, const char *text, size_t size,
                                     const char *name, const char *path, tl_error *error) {
    *out = calloc(1, sizeof **out);
    return *out ? keep_if_whole(out, from_text(*out, text, size, name, path, error))
                : FAIL_MEMORY(error);
}

void tl_chat_template_free(tl_chat_template *chat) {
    if (chat) {
        chat_clear(chat);
        free(chat);
    }
}
