// The steps that normalizers, pre-tokenizers and decoders are made of. A stage either rewrites a
// fragment or splits it into words.
#ifndef TOKENIZER_STAGE_H
#define TOKENIZER_STAGE_H

#include "base/arena.h"
#include "tokenizer/pattern.h"

enum { MAX_STAGES = 32 };

// U+2581, which SentencePiece writes for a space.
#define SPACE_MARK "\xE2\x96\x81"

typedef enum stage_kind {
    STAGE_NFC,
    STAGE_PREPEND,        // puts `text` before a fragment that is not empty
    STAGE_REPLACE,        // puts `text` in place of each match of `pattern`
    STAGE_BYTE_FALLBACK,  // turns a fragment such as <0x0A> into its byte
    STAGE_BYTE_LEVEL,     // turns GPT-2's alphabet into bytes
    STAGE_SPLIT,          // cuts at the matches of `pattern`; the only kind that is no rewrite
} stage_kind;

// What becomes of a match.
typedef enum split_behavior {
    SPLIT_ISOLATED,
    SPLIT_REMOVED,
    SPLIT_MERGED_WITH_PREVIOUS,
    SPLIT_MERGED_WITH_NEXT,
    SPLIT_CONTIGUOUS,
} split_behavior;

typedef struct stage {
    stage_kind kind;
    pattern pattern;
    const char *text;
    size_t text_size;
    bool unless_present;  // prepends only to a fragment that does not start with `text`
    bool first_only;      // prepends only at the start of the whole text
    split_behavior behavior;
    bool invert;  // splits at what lies between the matches
} stage;

typedef struct stage_list {
    stage items[MAX_STAGES];
    size_t count;
    arena strings;
} stage_list;

// Copies the strings of `step` and compiles its pattern.
tl_status stage_list_add(stage_list *self, stage step, tl_error *error);
void stage_list_free(stage_list *self);

// Stages of NUL-terminated strings, which must last until stage_list_add.
stage stage_prepend(const char *text);
stage stage_replace(const char *literal, const char *text);
stage stage_isolate(const char *regex);

// Points `text` at its new form in `storage`, or leaves it alone if nothing changes.
tl_status stage_rewrite(const stage *self, fragment *text, buffer *storage, matcher *state,
                        tl_error *error);

// Runs a list that holds only rewrites, each with its own storage.
tl_status stage_list_rewrite(const stage_list *self, fragment *text, buffer storage[MAX_STAGES],
                             matcher *state, tl_error *error);
void stage_storage_free(buffer storage[MAX_STAGES]);

#endif
