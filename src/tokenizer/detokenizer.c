// Streams tokens into whole UTF-8 characters.
#include <stdlib.h>
#include <string.h>

#include "tokenizer/pipeline.h"

#define REPLACEMENT "\xEF\xBF\xBD"

enum { REPLACEMENT_SIZE = sizeof REPLACEMENT - 1 };

// Well-formed UTF-8 by its first byte (The Unicode Standard, table 3-7). Bytes after the second
// lie in 80..BF.
typedef struct utf8_form {
    uint8_t last_lead;
    uint8_t size;  // 0 for a byte that starts nothing
    uint8_t second_low;
    uint8_t second_high;
} utf8_form;

static const utf8_form forms[] = {
    {0x7F, 1, 0, 0},       {0xC1, 0, 0, 0},       {0xDF, 2, 0x80, 0xBF}, {0xE0, 3, 0xA0, 0xBF},
    {0xEC, 3, 0x80, 0xBF}, {0xED, 3, 0x80, 0x9F}, {0xEF, 3, 0x80, 0xBF}, {0xF0, 4, 0x90, 0xBF},
    {0xF3, 4, 0x80, 0xBF}, {0xF4, 4, 0x80, 0x8F}, {0xFF, 0, 0, 0},
};

struct tl_detokenizer {
    const tl_tokenizer *tokenizer;
    bool skip_special;
    text_start to_drop;
    uint8_t held[4];  // the start of a character
    size_t held_size;
    char *text;  // has room for the worst case before any byte is fed
    size_t size;
    size_t capacity;
};

tl_status tl_detokenizer_new(tl_detokenizer **out, const tl_tokenizer *tokenizer, unsigned flags,
                             tl_error *error) {
    *out = NULL;
    if (flags & ~(unsigned)(TL_DECODE_SKIP_SPECIAL | TL_DECODE_CONTINUATION)) {
        return FAIL(error, TL_ERR_ARGUMENT, "unknown decoding flags in %#x", flags);
    }
    tl_detokenizer *self = calloc(1, sizeof *self);
    if (!self || !RESERVE(self->text, self->capacity, 1)) {
        free(self);
        return FAIL_MEMORY(error);
    }
    self->tokenizer = tokenizer;
    self->skip_special = flags & TL_DECODE_SKIP_SPECIAL;
    if (!(flags & TL_DECODE_CONTINUATION)) {
        self->to_drop = tokenizer->dropped;
    }
    *out = self;
    return TL_OK;
}

void tl_detokenizer_free(tl_detokenizer *detokenizer) {
    if (detokenizer) {
        free(detokenizer->text);
        free(detokenizer);
    }
}

static const utf8_form *form_of(uint8_t lead) {
    const utf8_form *form = forms;
    while (lead > form->last_lead) {
        form++;
    }
    return form;
}

// Writes what stands for the held bytes.
static void release(tl_detokenizer *self, const void *bytes, size_t size) {
    memcpy(self->text + self->size, bytes, size);
    self->size += size;
    self->held_size = 0;
}

static bool continues_held(const tl_detokenizer *self, uint8_t byte) {
    const utf8_form *form = form_of(self->held[0]);
    return self->held_size == 1 ? byte >= form->second_low && byte <= form->second_high
                                : (byte & 0xC0) == 0x80;
}

static void feed(tl_detokenizer *self, uint8_t byte) {
    if (self->held_size > 0 && !continues_held(self, byte)) {
        release(self, REPLACEMENT, REPLACEMENT_SIZE);
    }
    self->held[self->held_size++] = byte;
    const size_t wanted = form_of(self->held[0])->size;
    if (wanted == 0) {
        release(self, REPLACEMENT, REPLACEMENT_SIZE);
    } else if (wanted == self->held_size) {
        release(self, self->held, wanted);
    }
}

static void feed_token(tl_detokenizer *self, const char *bytes, size_t size) {
    text_start *to_drop = &self->to_drop;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == ' ' && to_drop->first_token_spaces) {
            continue;
        }
        if (bytes[i] == ' ' && to_drop->spaces > 0) {
            to_drop->spaces--;
            continue;
        }
        to_drop->spaces = 0;
        feed(self, (uint8_t)bytes[i]);
    }
    to_drop->first_token_spaces = false;
    to_drop->first_token_as_spelt = false;
}

static tl_status begin_text(tl_detokenizer *self, size_t byte_count, tl_error *error) {
    self->size = 0;
    const size_t worst = (byte_count + 1) * REPLACEMENT_SIZE + 1;
    return RESERVE(self->text, self->capacity, worst) ? TL_OK : FAIL_MEMORY(error);
}

static void give_text(tl_detokenizer *self, const char **text, size_t *size) {
    self->text[self->size] = '\0';
    *text = self->text;
    *size = self->size;
}

tl_status tl_detokenizer_push(const char **text, size_t *size, tl_detokenizer *detokenizer,
                              tl_token token, tl_error *error) {
    const tl_tokenizer *tokenizer = detokenizer->tokenizer;
    size_t count = 0;
    const char *bytes = tl_tokenizer_token_bytes(tokenizer, token, &count);
    if (!bytes) {
        return FAIL(error, TL_ERR_ARGUMENT, "the vocabulary has no token %d", token);
    }
    if (detokenizer->to_drop.first_token_as_spelt) {
        bytes = vocabulary_piece(&tokenizer->tokens, token, &count);
    }
    TRY(begin_text(detokenizer, count, error));
    if (!detokenizer->skip_special || !(tokenizer->tokens.entries[token].flags & TOKEN_SPECIAL)) {
        feed_token(detokenizer, bytes, count);
    }
    give_text(detokenizer, text, size);
    return TL_OK;
}

tl_status tl_detokenizer_flush(const char **text, size_t *size, tl_detokenizer *detokenizer,
                               tl_error *error) {
    TRY(begin_text(detokenizer, 0, error));
    if (detokenizer->held_size > 0) {
        release(detokenizer, REPLACEMENT, REPLACEMENT_SIZE);
    }
    give_text(detokenizer, text, size);
    return TL_OK;
}

// The last round flushes the stream.
static tl_status decode_all(buffer *out, tl_detokenizer *stream, const tl_token *tokens,
                            size_t count, tl_error *error) {
    for (size_t i = 0; i <= count; i++) {
        const char *text = NULL;
        size_t size = 0;
        TRY(i < count ? tl_detokenizer_push(&text, &size, stream, tokens[i], error)
                      : tl_detokenizer_flush(&text, &size, stream, error));
        if (!buffer_append(out, text, size)) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

tl_status tl_tokenizer_decode(char **text, size_t *size, const tl_tokenizer *tokenizer,
                              const tl_token *tokens, size_t count, unsigned flags,
                              tl_error *error) {
    *text = NULL;
    *size = 0;
    tl_detokenizer *stream = NULL;
    TRY(tl_detokenizer_new(&stream, tokenizer, flags, error));
    buffer out = {0};
    const tl_status status = decode_all(&out, stream, tokens, count, error);
    tl_detokenizer_free(stream);
    if (status != TL_OK) {
        buffer_free(&out);
        return status;
    }
    *text = out.data;
    *size = out.size;
    return TL_OK;
}
