// Chooses a format by a file's name, builds the whole file in memory, and puts it in place.
#include "tokenizer/export.h"

#include <stdlib.h>
#include <string.h>

#include "base/disk.h"
#include "base/file.h"
#include "base/json_checked.h"
#include "tokenizer/characters.h"

// The reverse of bytes_from_spelling: the bytes that are not printable Latin-1 follow U+0100.
static bool append_letter(buffer *out, unsigned byte) {
    if (byte > ' ' && byte < 0x7F) {
        return buffer_append(out, &(char){(char)byte}, 1);
    }
    unsigned code = byte == 0xAD ? 0x143 : byte;
    if (byte <= 0xA0) {
        code = byte <= ' ' ? 0x100 + byte : 0x121 + byte - 0x7F;
    }
    const char letter[] = {(char)(0xC0 | code >> 6), (char)(0x80 | (code & 0x3F))};
    return buffer_append(out, letter, sizeof letter);
}

tl_status export_spelling(exporter *self, tl_token token, const char **out) {
    size_t size = 0;
    const char *piece = vocabulary_piece(self->tokens, token, &size);
    const bool as_bytes =
        self->tokens->byte_level && self->tokens->entries[token].flags & TOKEN_INDEXED;
    buffer *text = &self->spelling;
    buffer_truncate(text, 0);
    bool fits = buffer_append(text, piece, as_bytes ? 0 : size);
    for (size_t at = 0; fits && as_bytes && at < size; at++) {
        fits = append_letter(text, (uint8_t)piece[at]);
    }
    if (!fits) {
        return FAIL_MEMORY(self->error);
    }
    if (valid_prefix(text->data, strlen(text->data)) < text->size) {
        return FAIL_INEXPRESSIBLE(self->error, "token %d holds a NUL or is not UTF-8", token);
    }
    *out = text->data;
    return TL_OK;
}

tl_status export_set(exporter *self, json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0 ? TL_OK : FAIL_MEMORY(self->error);
}

tl_status export_append(exporter *self, json_t *list, json_t *value) {
    return json_array_append_new(list, value) == 0 ? TL_OK : FAIL_MEMORY(self->error);
}

static void note_added(exporter *self, const added_set *set, bool normalized) {
    for (size_t i = 0; i < set->count; i++) {
        self->added[set->items[i].token] = (added_entry){&set->items[i], normalized};
    }
}

tl_status export_find_added(exporter *self) {
    self->added = calloc(self->tokens->size, sizeof *self->added);
    if (!self->added) {
        return FAIL_MEMORY(self->error);
    }
    note_added(self, &self->tokenizer->normalized_tokens, true);
    note_added(self, &self->tokenizer->raw_tokens, false);
    return TL_OK;
}

void export_close(exporter *self) {
    free(self->added);
    bpe_scratch_free(&self->scratch);
    buffer_free(&self->spelling);
    buffer_free(&self->file);
}

static tl_status build_ranks(exporter *self, char **rest) {
    json_t *settings = json_object();
    tl_status status = settings ? export_tiktoken(self, settings) : FAIL_MEMORY(self->error);
    if (status == TL_OK && rest) {
        *rest = json_text(settings, 0);
        status = *rest ? TL_OK : FAIL_MEMORY(self->error);
    }
    json_decref(settings);
    return status;
}

static tl_status build(exporter *self, char **rest, const char *path) {
    const bool ranks = path_has_extension(path, ".tiktoken");
    if (!ranks && !path_has_extension(path, ".json")) {
        return FAIL(self->error, TL_ERR_ARGUMENT, "the name must end in .json or .tiktoken");
    }
    TRY(export_find_added(self));
    return ranks ? build_ranks(self, rest) : export_json(self);
}

tl_status tl_tokenizer_export(char **rest, const tl_tokenizer *tokenizer, const char *path,
                              tl_error *error) {
    exporter self = {.tokenizer = tokenizer, .tokens = &tokenizer->tokens, .error = error};
    char *settings = NULL;
    tl_status status = path ? build(&self, rest ? &settings : NULL, path)
                            : FAIL(error, TL_ERR_ARGUMENT, "no path was given");
    if (status == TL_OK) {
        status = disk_write(path, self.file.data, self.file.size, error);
    }
    if (status != TL_OK) {
        error_prefix(error, "cannot write %s", path ? path : "the tokenizer");
        free(settings);
        settings = NULL;
    }
    if (rest) {
        *rest = settings;
    }
    export_close(&self);
    return status;
}
