// Configures the pipeline from the metadata of a GGUF file, so that it gives llama.cpp's ids.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"
#include "tokenizer/gguf_splits.h"
#include "tokenizer/pipeline.h"

#define KEY(name) "tokenizer.ggml." name

// The values of tokenizer.ggml.token_type.
enum { TYPE_UNKNOWN = 2, TYPE_CONTROL = 3, TYPE_USER_DEFINED = 4, TYPE_UNUSED = 5 };

enum { QUOTED_BYTES = 80 };

// The keys of a file, or their defaults.
typedef struct settings {
    gguf_string pre;
    gguf_string model_name;
    gguf_array tokens;
    gguf_array types;
    gguf_array scores;
    gguf_array merges;
    int64_t bos;
    int64_t eos;
    int64_t unknown;
    bool add_bos;
    bool add_eos;
    bool add_space_prefix;
    bool nfc;
} settings;

typedef struct model_kind {
    const char *name;
    const char *required_key;
    settings defaults;
    tl_status (*configure)(tl_tokenizer *self, const settings *keys, tl_error *error);
} model_kind;

static bool is_one_of(gguf_string text, const char *const *names) {
    while (*names && !gguf_string_equals(text, *names)) {
        names++;
    }
    return *names != NULL;
}

// Converters have written these markers as plain or user-defined tokens.
static bool is_end_marker(gguf_string text) {
    static const char *const markers[] = {
        "<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>",
        "<|end|>",       "<end_of_turn>",   "</s>",       NULL,
    };
    return text.size > 0 && text.data[0] == '<' && is_one_of(text, markers);
}

// GGUF has no flags for added tokens, and Phi-3's take the spaces after them. It is known by name.
static bool is_phi3(gguf_string model_name) {
    static const char *const names[] = {"phi-3", "phi3"};
    for (size_t at = 0; at < model_name.size; at++) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            size_t same = 0;
            while (names[i][same] && at + same < model_name.size &&
                   (model_name.data[at + same] | 0x20) == names[i][same]) {
                same++;
            }
            if (!names[i][same]) {
                return true;
            }
        }
    }
    return false;
}

// An added token is stored as plain text, even in a byte-level vocabulary.
static tl_status add_added_token(tl_tokenizer *self, added_token added, tl_error *error) {
    vocabulary *tokens = &self->tokens;
    TRY(vocabulary_add(tokens, added.token, added.text, added.size, error));
    TRY(vocabulary_set_text(tokens, added.token, added.text, added.size, error));
    tokens->entries[added.token].flags |= TOKEN_LITERAL | (added.special ? TOKEN_SPECIAL : 0);
    if (valid_prefix(added.text, added.size) < added.size) {
        return TL_OK;  // a match would cut a character in two
    }
    return added_set_add(&self->raw_tokens, added, error);
}

static tl_status read_tokens(tl_tokenizer *self, const settings *keys, tl_error *error) {
    static const char *const keep_spaces[] = {"<unk>", "<s>", "<|endoftext|>", NULL};
    const bool strips = is_phi3(keys->model_name);
    gguf_array spellings = keys->tokens;
    gguf_array types = keys->types;
    TRY(vocabulary_reserve(&self->tokens, keys->tokens.count, error));
    for (tl_token token = 0; (size_t)token < self->tokens.size; token++) {
        const gguf_string text = gguf_next_string(&spellings);
        const int64_t type = gguf_next_integer(&types);
        const bool special = type == TYPE_CONTROL || type == TYPE_UNKNOWN || is_end_marker(text);
        if (special || type == TYPE_USER_DEFINED) {
            const added_token added = {.text = text.data,
                                       .size = text.size,
                                       .token = token,
                                       .special = special,
                                       .strip_right = strips && !is_one_of(text, keep_spaces)};
            TRY(add_added_token(self, added, error));
            continue;
        }
        TRY(vocabulary_add(&self->tokens, token, text.data, text.size, error));
        if (type == TYPE_UNUSED) {
            self->tokens.entries[token].text_size = 0;
            self->tokens.entries[token].flags |= TOKEN_LITERAL;
        }
    }
    vocabulary_index(&self->tokens);
    return TL_OK;
}

static merge_spelling next_merge(void *merges, size_t rank) {
    (void)rank;
    const gguf_string line = gguf_next_string(merges);
    return (merge_spelling){.left = {.data = line.data, .size = line.size}};
}

static tl_status configure_byte_level(tl_tokenizer *self, const settings *keys, tl_error *error) {
    const gguf_split *split = gguf_split_find(keys->pre);
    if (!split) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "the pre-tokenizer \"%.*s\" is not supported",
                    (int)MIN(keys->pre.size, QUOTED_BYTES), keys->pre.data);
    }
    if (keys->add_space_prefix) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    KEY("add_space_prefix") " is not supported with a byte-level vocabulary");
    }
    for (const char *const *regex = split->patterns; *regex; regex++) {
        TRY(stage_list_add(&self->pre_tokenizer, stage_isolate(*regex), error));
    }
    self->tokens.byte_level = true;
    self->model.ignore_merges = split->ignore_merges;
    self->model.unknown = NO_TOKEN;
    TRY(read_tokens(self, keys, error));
    gguf_array merges = keys->merges;
    return merges_read(&self->model.merges, &self->tokens, merges.count, next_merge, &merges,
                       error);
}

// Text never merges into a special token.
static tl_status read_scores(tl_tokenizer *self, const settings *keys, tl_error *error) {
    int32_t *ranks = calloc(self->tokens.size, sizeof *ranks);
    if (!ranks) {
        return FAIL_MEMORY(error);
    }
    gguf_array scores = keys->scores;
    for (size_t i = 0; i < self->tokens.size; i++) {
        const float score = scores.kind == GGUF_INTEGER ? (float)gguf_next_integer(&scores)
                                                        : (float)gguf_next_float(&scores);
        const bool special = self->tokens.entries[i].flags & TOKEN_SPECIAL;
        ranks[i] = special ? NO_RANK : bpe_rank_of_score(score);
    }
    self->model.ranks = ranks;
    return TL_OK;
}

static tl_status configure_sentencepiece(tl_tokenizer *self, const settings *keys,
                                         tl_error *error) {
    if (keys->add_space_prefix) {
        TRY(stage_list_add(&self->normalizer, stage_prepend(" "), error));
        self->dropped.spaces = 1;
    }
    TRY(stage_list_add(&self->normalizer, stage_replace(" ", SPACE_MARK), error));
    TRY(stage_list_add(&self->decoder, stage_replace(SPACE_MARK, " "), error));
    TRY(stage_list_add(&self->decoder, (stage){.kind = STAGE_BYTE_FALLBACK}, error));
    TRY(read_tokens(self, keys, error));
    self->model.byte_fallback = true;
    self->model.fuse_unknown = true;
    self->model.unknown =
        vocabulary_has(&self->tokens, keys->unknown) ? (tl_token)keys->unknown : NO_TOKEN;
    return read_scores(self, keys, error);
}

static const model_kind kinds[] = {
    {"gpt2", KEY("merges"), {.bos = 11, .eos = 11}, configure_byte_level},
    {"bpe", KEY("merges"), {.bos = 11, .eos = 11}, configure_byte_level},
    {"llama",
     KEY("tokens"),
     {.bos = 1, .eos = 2, .unknown = 0, .add_bos = true, .add_space_prefix = true},
     configure_sentencepiece},
};

static tl_status find_kind(const model_kind **out, const gguf_file *file, tl_error *error) {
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

static tl_status read_lists(settings *keys, const gguf_file *file, tl_error *error) {
    const gguf_entry *scores = gguf_find(file, KEY("scores"));
    const gguf_kind score_kind =
        scores && scores->values.kind == GGUF_INTEGER ? GGUF_INTEGER : GGUF_FLOAT;
    TRY(gguf_require(file, KEY("tokens"), error));
    TRY(gguf_get_array(file, KEY("tokens"), GGUF_STRING, &keys->tokens, error));
    TRY(gguf_get_array(file, KEY("merges"), GGUF_STRING, &keys->merges, error));
    const size_t count = keys->tokens.count;
    TRY(read_per_token(&keys->types, file, KEY("token_type"), GGUF_INTEGER, count, error));
    return read_per_token(&keys->scores, file, KEY("scores"), score_kind, count, error);
}

static tl_status refuse_normalizers(const gguf_file *file, tl_error *error) {
    static const char *const switches[] = {
        KEY("remove_extra_whitespaces"),
        KEY("normalizer.lowercase"),
        KEY("normalizer.strip_accents"),
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++) {
        bool on = false;
        TRY(gguf_get_bool(file, switches[i], &on, error));
        if (on) {
            return FAIL(error, TL_ERR_UNSUPPORTED, "%s: %s is not supported", file->path,
                        switches[i]);
        }
    }
    return TL_OK;
}

static tl_status read_settings(settings *keys, const gguf_file *file, tl_error *error) {
    keys->pre = (gguf_string){"", 0};
    TRY(gguf_get_string(file, KEY("pre"), &keys->pre, error));
    const gguf_split *split = gguf_split_find(keys->pre);
    keys->add_bos = keys->add_bos || (split && split->add_bos);
    TRY(gguf_get_string(file, "general.name", &keys->model_name, error));
    TRY(gguf_get_integer(file, KEY("bos_token_id"), &keys->bos, error));
    TRY(gguf_get_integer(file, KEY("eos_token_id"), &keys->eos, error));
    TRY(gguf_get_integer(file, KEY("unknown_token_id"), &keys->unknown, error));
    TRY(gguf_get_bool(file, KEY("add_bos_token"), &keys->add_bos, error));
    TRY(gguf_get_bool(file, KEY("add_eos_token"), &keys->add_eos, error));
    TRY(gguf_get_bool(file, KEY("add_space_prefix"), &keys->add_space_prefix, error));
    TRY(gguf_get_bool(file, KEY("normalizer.nfc"), &keys->nfc, error));
    TRY(refuse_normalizers(file, error));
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

static tl_status configure(tl_tokenizer *self, const model_kind *kind, const settings *keys,
                           tl_error *error) {
    self->model.late_fallback = true;
    if (keys->nfc) {
        TRY(stage_list_add(&self->normalizer, (stage){.kind = STAGE_NFC}, error));
    }
    TRY(kind->configure(self, keys, error));
    if (keys->add_bos) {
        TRY(add_marker(self, &self->prefix, KEY("bos_token_id"), keys->bos, error));
    }
    if (keys->add_eos) {
        TRY(add_marker(self, &self->suffix, KEY("eos_token_id"), keys->eos, error));
    }
    return TL_OK;
}

static tl_status read_file(tl_tokenizer *self, const gguf_file *file, tl_error *error) {
    const model_kind *kind = NULL;
    TRY(find_kind(&kind, file, error));
    settings keys = kind->defaults;
    TRY(read_settings(&keys, file, error));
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
