// Runs the pre-tokenizer: a fragment goes in, and its words come out one at a time.
#ifndef TOKENIZER_WORDS_H
#define TOKENIZER_WORDS_H

#include "tokenizer/stage.h"

// How far one stage is through the fragment that the stage before it gave.
typedef struct stage_cursor {
    pattern_scan scan;
    size_t done;        // the segments before this are taken
    size_t word_start;  // of the word that ends at `done` so far
    bool match_waits;   // `scan` holds a match that is not yet taken
    bool in_match;      // the latest segment was a delimiter
} stage_cursor;

// Starts as {.stages, .state}.
typedef struct word_reader {
    const stage_list *stages;
    matcher *state;
    stage_cursor cursors[MAX_STAGES];
    stage_output storage[MAX_STAGES];
    size_t count;  // the stages that run
    size_t depth;  // the cursors in use
} word_reader;

// Runs only the first `count` stages.
void word_reader_start(word_reader *self, fragment text, size_t count);

// Gives an empty word at the end. A word lasts until the next call.
tl_status word_reader_next(word_reader *self, fragment *word, tl_error *error);

void word_reader_free(word_reader *self);

#endif
