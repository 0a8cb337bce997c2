// Configures the pipeline from the metadata of a GGUF file, so that it gives llama.cpp's ids.
#include "base/sizes.h"
#include "tokenizer/gguf_settings.h"
#include "tokenizer/gguf_splits.h"

typedef struct model_row {
    const char *name;
    const char *required_key;
    gguf_settings defaults;
    tl_status (*configure)(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);
    bool merges_spaces;  // which normalizer switches it follows
    bool folds_letters;
} model_row;

static const model_row kinds[] = {
    {.name = "gpt2",
     .required_key = KEY("merges"),
     .defaults = {.bos = 11, .eos = 11},
     .configure = gguf_configure_byte_level},
    {.name = "bpe",
     .required_key = KEY("merges"),
     .defaults = {.bos = 11, .eos = 11},
     .configure = gguf_configure_byte_level},
    {.name = "llama",
     .required_key = KEY("tokens"),
     .defaults = {.bos = 1, .eos = 2, .unknown = 0, .add_bos = true, .add_space_prefix = true},
     .configure = gguf_configure_scored},
    {.name = "gemma4",
     .required_key = KEY("merges"),
     .defaults = {.bos = 2, .eos = 1, .unknown = NO_TOKEN, .add_bos = true},
     .configure = gguf_configure_gemma4},
    {.name = "t5",
     .required_key = KEY("tokens"),
     .defaults = {.bos = NO_TOKEN,
                  .eos = 1,
                  .unknown = NO_TOKEN,
                  .add_eos = true,
                  .add_space_prefix = true},
     .configure = gguf_configure_unigram,
     .merges_spaces = true},
    {.name = "bert",
     .required_key = KEY("tokens"),
     .defaults = {.bos = 101,
                  .eos = NO_TOKEN,
                  .unknown = NO_TOKEN,
                  .separator = 102,
                  .add_bos = true,
                  .add_separator = true,
                  .lowercase = true},
     .configure = gguf_configure_wordpiece,
     .folds_letters = true},
};

static tl_status find_kind(const model_row **out, const gguf_file *file, tl_error *error) {
    gguf_string name = {0};
    TRY(gguf_require(file, KEY("model"), error));
    TRY(gguf_get_string(file, KEY("model"), &name, error));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (gguf_string_equals(name, kinds[i].name)) {
            *out = &kinds[i];
            return gguf_require(file, kinds[i].required_key, error);
        }
    }
    return FAIL(error, TL_ERR_UNSUPPORTED, "%s: the tokenizer model \"%.*s\" is not supported",
                file->path, (int)MIN(name.size, QUOTED_BYTES), name.data);
}

static tl_status read_per_token(gguf_array *out, const gguf_file *file, const char *key,
                                gguf_kind kind, size_t token_count, tl_error *error) {
    TRY(gguf_get_array(file, key, kind, out, error));
    if (gguf_find(file, key) && out->count < token_count) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s has %zu entries for %zu tokens", file->path, key,
                    out->count, token_count);
    }
    return TL_OK;
}

static tl_status read_lists(gguf_settings *keys, const gguf_file *file, tl_error *error) {
    const gguf_entry *scores = gguf_find(file, KEY("scores"));
    const gguf_kind score_kind =
        scores && scores->values.kind == GGUF_INTEGER ? GGUF_INTEGER : GGUF_FLOAT;
    TRY(gguf_require(file, KEY("tokens"), error));
    TRY(gguf_get_array(file, KEY("tokens"), GGUF_STRING, &keys->tokens, error));
    TRY(gguf_get_array(file, KEY("merges"), GGUF_STRING, &keys->merges, error));
    TRY(gguf_get_array(file, KEY("precompiled_charsmap"), GGUF_INTEGER, &keys->character_map,
                       error));
    const size_t count = keys->tokens.count;
    TRY(read_per_token(&keys->types, file, KEY("token_type"), GGUF_INTEGER, count, error));
    return read_per_token(&keys->scores, file, KEY("scores"), score_kind, count, error);
}

static tl_status read_switch(bool *on, const gguf_file *file, const char *key, bool followed,
                             tl_error *error) {
    TRY(gguf_get_bool(file, key, on, error));
    if (*on && !followed) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s: %s is not supported with this tokenizer model",
                    file->path, key);
    }
    return TL_OK;
}

static tl_status read_normalizers(gguf_settings *keys, const model_row *kind, const gguf_file *file,
                                  tl_error *error) {
    TRY(gguf_get_bool(file, KEY("add_space_prefix"), &keys->add_space_prefix, error));
    TRY(gguf_get_bool(file, KEY("normalizer.nfc"), &keys->nfc, error));
    TRY(read_switch(&keys->merge_spaces, file, KEY("remove_extra_whitespaces"), kind->merges_spaces,
                    error));
    TRY(read_switch(&keys->lowercase, file, KEY("normalizer.lowercase"), kind->folds_letters,
                    error));
    keys->strip_accents = keys->lowercase;
    TRY(read_switch(&keys->strip_accents, file, KEY("normalizer.strip_accents"),
                    kind->folds_letters, error));
    gguf_string scheme = {"", 0};
    TRY(gguf_get_string(file, KEY("metaspace.prepend_scheme"), &scheme, error));
    if (scheme.size > 0 && !gguf_string_equals(scheme, "never")) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s: %s is not supported", file->path,
                    KEY("metaspace.prepend_scheme"));
    }
    return TL_OK;
}

static tl_status read_settings(gguf_settings *keys, const gguf_file *file, tl_error *error) {
    keys->pre = (gguf_string){"", 0};
    TRY(gguf_get_string(file, KEY("pre"), &keys->pre, error));
    const gguf_split *split = gguf_split_find(keys->pre);
    keys->add_bos = keys->add_bos || (split && split->add_bos);
    TRY(gguf_get_string(file, "general.name", &keys->model_name, error));
    TRY(gguf_get_string(file, "general.architecture", &keys->architecture, error));
    TRY(gguf_get_integer(file, KEY("seperator_token_id"), &keys->separator, error));  // spelt so
    TRY(gguf_get_integer(file, KEY("cls_token_id"), &keys->bos, error));  // BERT's, in older files
    TRY(gguf_get_integer(file, KEY("bos_token_id"), &keys->bos, error));
    TRY(gguf_get_integer(file, KEY("eos_token_id"), &keys->eos, error));
    TRY(gguf_get_integer(file, KEY("unknown_token_id"), &keys->unknown, error));
    TRY(gguf_get_bool(file, KEY("add_bos_token"), &keys->add_bos, error));
    TRY(gguf_get_bool(file, KEY("add_eos_token"), &keys->add_eos, error));
    TRY(gguf_get_bool(file, KEY("add_sep_token"), &keys->add_separator, error));
    return read_lists(keys, file, error);
}

static tl_status add_marker(const tl_tokenizer *self, token_list *list, const char *key,
                            int64_t token, tl_error *error) {
    if (!vocabulary_has(&self->tokens, token)) {
        return FAIL(error, TL_ERR_FORMAT, "%s is %lld, which the vocabulary lacks", key,
                    (long long)token);
    }
    return token_list_push(list, (tl_token)token, error);
}

static tl_status configure(tl_tokenizer *self, const model_row *kind, const gguf_settings *keys,
                           tl_error *error) {
    self->model.late_fallback = true;
    if (keys->nfc) {
        TRY(stage_list_add(&self->normalizer, (stage){.kind = STAGE_NFC}, error));
    }
    TRY(kind->configure(self, keys, error));
    if (keys->add_bos) {
        TRY(add_marker(self, &self->prefix, KEY("bos_token_id"), keys->bos, error));
    }
    if (self->kind == MODEL_WORDPIECE && keys->add_separator) {  // it stands in for EOS
        return add_marker(self, &self->suffix, KEY("seperator_token_id"), keys->separator, error);
    }
    return keys->add_eos ? add_marker(self, &self->suffix, KEY("eos_token_id"), keys->eos, error)
                         : TL_OK;
}

static tl_status read_file(tl_tokenizer *self, const gguf_file *file, tl_error *error) {
    const model_row *kind = NULL;
    TRY(find_kind(&kind, file, error));
    gguf_settings keys = kind->defaults;
    TRY(read_settings(&keys, file, error));
    TRY(read_normalizers(&keys, kind, file, error));
    const tl_status status = configure(self, kind, &keys, error);
    if (gguf_find(file, KEY("eos_token_id")) && vocabulary_has(&self->tokens, keys.eos)) {
        self->end_token = (tl_token)keys.eos;
    }
    if (status != TL_OK) {
        error_prefix(error, "%s", file->path);
    }
    return status;
}

tl_status pipeline_from_gguf(tl_tokenizer *self, const char *path, tl_error *error) {
    gguf_file file;
    TRY(gguf_open(&file, path, error));
    const tl_status status = read_file(self, &file, error);
    gguf_close(&file);
    return status;
}
