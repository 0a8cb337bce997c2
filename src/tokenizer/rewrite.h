// One stage's rewrite of one fragment, which keeps track of where each new byte came from.
#ifndef TOKENIZER_REWRITE_H
#define TOKENIZER_REWRITE_H

#include "tokenizer/stage.h"

// `out` starts empty, and counts only once `changed` is set.
typedef struct rewrite {
    const stage *step;
    fragment text;
    stage_output *out;
    bool changed;
    size_t done;  // the text before this is in `out`, or was dropped
    matcher *state;
    tl_error *error;
} rewrite;

// Copies the text from `done` up to `end`.
tl_status rewrite_keep(rewrite *job, size_t end);

// Writes bytes that stand for the text's byte at `source`.
tl_status rewrite_put(rewrite *job, const char *bytes, size_t size, size_t source);
tl_status rewrite_put_character(rewrite *job, int32_t code, size_t source);

// The stages that have files of their own. The caller keeps whatever text they leave after `done`.
tl_status rewrite_normal_form(rewrite *job);
tl_status rewrite_characters(rewrite *job);
tl_status rewrite_graphemes_by_map(rewrite *job);
tl_status rewrite_prefixes_by_map(rewrite *job);

#endif
