// The guide protocol: what it keeps between lines, and its operations.
#ifndef CLI_GUIDE_H
#define CLI_GUIDE_H

#include <jansson.h>

#include "command.h"

// What an `init` sets up. Starts as {0}.
typedef struct guide_setup {
    const tl_tokenizer *tokenizer;
    tl_guide *guide;
    tl_guide_state *start;  // never advanced
    size_t max_tokens;
    json_t *schema;  // the text that judges `valid`, or NULL if the guide is not for JSON
    uint32_t *mask;  // [words], working memory
    size_t words;
} guide_setup;

// The tokens since the last `init` or `reset`. Starts as {0}.
typedef struct guide_walk {
    tl_guide_state *state;  // stays at the last token that was allowed
    bool dead;
    bool ended;
    tl_token *tokens;  // without end tokens
    size_t count;
    size_t capacity;
} guide_walk;

typedef struct guide_session {
    tl_tokenizer *vocabulary;  // the command's, or NULL
    tl_tokenizer *sent;        // the last that an `init` brought, or NULL
    guide_setup setup;
    guide_walk walk;
} guide_session;

// Gives the reply, or NULL after changing nothing. `error` starts as "out of memory".
typedef json_t *guide_operation(guide_session *self, const json_t *request, tl_error *error);

guide_operation guide_init, guide_reset;
guide_operation guide_allowed, guide_greedy, guide_advance, guide_result;
guide_operation guide_check, guide_random;

void guide_session_free(guide_session *self);

// Fills `error` and gives NULL.
json_t *guide_refuse(tl_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Reads a field from 0 to `maximum` into `*value`, which keeps its value if the field is absent.
bool guide_integer(int64_t *value, const json_t *request, const char *name, int64_t maximum,
                   tl_error *error);

// The text of tokens as a JSON string, with U+FFFD for bytes that are not UTF-8.
json_t *guide_text(const tl_tokenizer *tokenizer, const tl_token *tokens, size_t count,
                   tl_error *error);

int64_t nanoseconds_now(void);

static inline bool mask_has(const guide_setup *setup, size_t token) {
    return token / 32 < setup->words && (setup->mask[token / 32] >> token % 32 & 1);
}

static inline size_t mask_count(const guide_setup *setup) {
    size_t count = 0;
    for (size_t i = 0; i < setup->words; i++) {
        count += setup->mask[i] ? (size_t)__builtin_popcount(setup->mask[i]) : 0;
    }
    return count;
}

#endif
