// What the parts of the GGUF reader share.
#ifndef TOKENIZER_GGUF_SETTINGS_H
#define TOKENIZER_GGUF_SETTINGS_H

#include "format/gguf.h"
#include "tokenizer/pipeline.h"

#define KEY(name) "tokenizer.ggml." name

enum { QUOTED_BYTES = 80 };

// The values of tokenizer.ggml.token_type.
enum { TYPE_NORMAL = 1, TYPE_UNKNOWN, TYPE_CONTROL, TYPE_USER_DEFINED, TYPE_UNUSED, TYPE_BYTE };

// The keys of a file, or their defaults.
typedef struct gguf_settings {
    gguf_string pre;
    gguf_string model_name;
    gguf_string architecture;
    gguf_array tokens;
    gguf_array types;
    gguf_array scores;
    gguf_array merges;
    gguf_array character_map;
    int64_t bos;
    int64_t eos;
    int64_t unknown;
    int64_t separator;
    bool add_bos;
    bool add_eos;
    bool add_separator;
    bool add_space_prefix;
    bool merge_spaces;
    bool nfc;
    bool lowercase;
    bool strip_accents;
} gguf_settings;

// Fills the vocabulary and the added tokens. The tokenizer's kind is set already.
tl_status gguf_read_tokens(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);

// Whether this added token of Phi-3 takes the spaces after it.
bool gguf_phi3_strips(gguf_string text);

// One for each value of tokenizer.ggml.model.
tl_status gguf_configure_byte_level(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);
tl_status gguf_configure_scored(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);
tl_status gguf_configure_gemma4(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);
tl_status gguf_configure_unigram(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);
tl_status gguf_configure_wordpiece(tl_tokenizer *self, const gguf_settings *keys, tl_error *error);

#endif
