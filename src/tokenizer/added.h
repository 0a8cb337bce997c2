// Added tokens: strings that are cut out of a text before the model sees it.
#ifndef TOKENIZER_ADDED_H
#define TOKENIZER_ADDED_H

#include "base/arena.h"
#include "tokenizer/protection.h"

typedef struct added_token {
    const char *text;
    size_t size;
    tl_token token;
    bool special;      // not found in protected text
    bool strip_left;   // takes the white space before it
    bool strip_right;  // and after it
    bool single_word;  // not found next to a letter, digit or underscore
} added_token;

// Starts as {0}.
typedef struct added_set {
    added_token *items;  // sorted by text once finished
    size_t count;
    size_t capacity;
    size_t starts[256 + 1];  // the items that begin with each byte
    arena strings;
} added_set;

// Copies the text. An empty one is never found.
tl_status added_set_add(added_set *self, added_token token, tl_error *error);
void added_set_finish(added_set *self);
void added_set_free(added_set *self);

// Gives the leftmost longest added token from `*done` on, and the text before it, and moves `*done`
// past both. Without one it gives NULL and all the rest.
const added_token *added_set_take(const added_set *self, fragment text, size_t *done,
                                  fragment *before, const protection *guard);

#endif
