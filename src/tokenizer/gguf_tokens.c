// Reads the tokens of a GGUF file, and tells the added ones from the model's.
#include <string.h>

#include "base/ascii.h"
#include "base/sizes.h"
#include "tokenizer/characters.h"
#include "tokenizer/gguf_settings.h"

static bool is_one_of(gguf_string text, const char *const *names) {
    while (*names && !gguf_string_equals(text, *names)) {
        names++;
    }
    return *names != NULL;
}

// Converters have written these markers as plain or user-defined tokens.
static bool is_end_marker(gguf_string text) {
    static const char *const markers[] = {
        "<|endoftext|>", "<|end_of_text|>", "<|im_end|>",    "<|eot_id|>",
        "<|eom_id|>",    "<|end|>",         "<end_of_turn>", NULL,
    };
    return text.size > 0 && text.data[0] == '<' && is_one_of(text, markers);
}

// In Qwen and Gemma 4, "</s>" is a piece like any other.
static bool is_special(gguf_string text, int64_t type, bool ends_text) {
    return type == TYPE_CONTROL || type == TYPE_UNKNOWN || is_end_marker(text) ||
           ((type == TYPE_USER_DEFINED || ends_text) && gguf_string_equals(text, "</s>"));
}

// GGUF has no flags for added tokens, and Phi-3's take the spaces after them. It is known by name.
static bool is_phi3(gguf_string model_name) {
    static const char *const names[] = {"phi-3", "phi3"};
    for (size_t at = 0; at < model_name.size; at++) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            size_t same = 0;
            while (names[i][same] && at + same < model_name.size &&
                   ascii_lower(model_name.data[at + same]) == names[i][same]) {
                same++;
            }
            if (!names[i][same]) {
                return true;
            }
        }
    }
    return false;
}

bool gguf_phi3_strips(gguf_string text) {
    static const char *const keep_spaces[] = {"<unk>", "<s>", "<|endoftext|>", NULL};
    return !is_one_of(text, keep_spaces);
}

// An added token is stored as plain text, even in a byte-level vocabulary.
static tl_status add_added_token(tl_tokenizer *self, added_token added, tl_error *error) {
    vocabulary *tokens = &self->tokens;
    TRY(vocabulary_add(tokens, added.token, added.text, added.size, error));
    TRY(vocabulary_set_text(tokens, added.token, added.text, added.size, error));
    tokens->entries[added.token].flags |= added.special ? TOKEN_SPECIAL : 0;
    if (self->kind != MODEL_WORDPIECE) {  // there it is a word, with a space before it
        tokens->entries[added.token].flags |= TOKEN_LITERAL;
    }
    if (valid_prefix(added.text, added.size) < added.size) {
        return TL_OK;  // a match would cut a character in two
    }
    return added_set_add(&self->raw_tokens, added, error);
}

// In these, <mask> takes the spaces before it.
static bool mask_strips(const gguf_settings *keys) {
    static const char *const architectures[] = {"nomic-bert-moe", "jina-bert-v3", NULL};
    return is_one_of(keys->architecture, architectures);
}

// GGUF marks the pieces that start a word, where WordPiece marks all others. A name in brackets
// has no mark.
static tl_status add_word_piece(vocabulary *tokens, tl_token token, gguf_string text,
                                tl_error *error) {
    const size_t mark = strlen(SPACE_MARK);
    if (text.size > mark && memcmp(text.data, SPACE_MARK, mark) == 0) {
        return vocabulary_add(tokens, token, text.data + mark, text.size - mark, error);
    }
    const bool named = text.size > 1 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    buffer piece = {0};
    const tl_status status = buffer_append_text(&piece, named ? "" : WORDPIECE_PREFIX) &&
                                     buffer_append(&piece, text.data, text.size)
                                 ? vocabulary_add(tokens, token, piece.data, piece.size, error)
                                 : FAIL_MEMORY(error);
    buffer_free(&piece);
    return status;
}

static tl_status add_piece(tl_tokenizer *self, tl_token token, gguf_string text, int64_t type,
                           tl_error *error) {
    vocabulary *tokens = &self->tokens;
    TRY(self->kind == MODEL_WORDPIECE ? add_word_piece(tokens, token, text, error)
                                      : vocabulary_add(tokens, token, text.data, text.size, error));
    if (type == TYPE_UNUSED) {
        tokens->entries[token].text_size = 0;
        tokens->entries[token].flags |= TOKEN_LITERAL;
    }
    return TL_OK;
}

tl_status gguf_read_tokens(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    const bool strips = is_phi3(keys->model_name);
    gguf_array spellings = keys->tokens;
    gguf_array types = keys->types;
    TRY(vocabulary_reserve(&self->tokens, keys->tokens.count, error));
    for (tl_token token = 0; (size_t)token < self->tokens.size; token++) {
        const gguf_string text = gguf_next_string(&spellings);
        const int64_t type = gguf_next_integer(&types);
        const bool special = is_special(text, type, token == keys->eos);
        if (!special && type != TYPE_USER_DEFINED) {
            TRY(add_piece(self, token, text, type, error));
            continue;
        }
        const added_token added = {
            .text = text.data,
            .size = text.size,
            .token = token,
            .special = special,
            .strip_left = gguf_string_equals(text, "<mask>") && mask_strips(keys),
            .strip_right = strips && gguf_phi3_strips(text)};
        TRY(add_added_token(self, added, error));
    }
    vocabulary_index(&self->tokens);
    return TL_OK;
}
