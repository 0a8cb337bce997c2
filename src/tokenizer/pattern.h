// Finding a literal string or a regular expression in text that may hold broken UTF-8.
#ifndef TOKENIZER_PATTERN_H
#define TOKENIZER_PATTERN_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "tokenizer/fragment.h"
#include "tokenizer/known_patterns.h"
#include "tokenizer/splitters.h"

typedef struct pattern {
    const char *source;  // not empty, and not owned
    size_t size;
    bool is_regex;
    const splitter *by_hand;  // pattern_compile sets one of these two for a regex
    pcre2_code *code;
} pattern;

// A regex is in the syntax of `tokenizers` (Oniguruma). Constructs that PCRE2 would read
// differently fail with TL_ERR_UNSUPPORTED.
tl_status pattern_compile(pattern *self, tl_error *error);
void pattern_free(pattern *self);

// An escape with its braces, such as \p{L}, or else one byte.
size_t pattern_unit_size(const char *text, size_t size);

// What one thread needs to search one text and its parts.
typedef struct matcher {
    pcre2_match_data *data;
    pcre2_match_context *context;
    bool valid_utf8;
} matcher;

// Call matcher_free even after a failure.
tl_status matcher_start(matcher *self, fragment text, tl_error *error);
void matcher_free(matcher *self);

// A walk over the matches in a text. Starts as {.text = text}.
typedef struct pattern_scan {
    fragment text;
    size_t start;  // the latest match
    size_t end;
    size_t next;       // where the search goes on
    size_t run_start;  // the run of valid UTF-8 that is being searched
    size_t run_end;
} pattern_scan;

// Moves to the next match. A regex never matches broken UTF-8, and may match an empty string.
tl_status pattern_next(bool *found, pattern_scan *scan, const pattern *self, matcher *state,
                       tl_error *error);

#endif
