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
    STAGE_NFD,
    STAGE_NFKC,
    STAGE_NFKD,
    STAGE_LOWERCASE,
    STAGE_STRIP_MARKS,
    STAGE_STRIP_NONSPACING,
    STAGE_BERT_CLEAN,        // drops control characters, and turns white space into spaces
    STAGE_NMT_CLEAN,         // the same, with SentencePiece's lists
    STAGE_SPACE_IDEOGRAPHS,  // puts a space on both sides of each
    STAGE_MAP_GRAPHEMES,     // applies the character map in `text` as `tokenizers` does
    STAGE_MAP_PREFIXES,      // or as SentencePiece does, longest key first
    STAGE_STRIP_LEFT,        // drops white space
    STAGE_STRIP_RIGHT,
    STAGE_PREPEND,        // puts `text` before a fragment that is not empty
    STAGE_REPLACE,        // puts `text` in place of each match of `pattern`
    STAGE_BYTE_FALLBACK,  // turns a fragment such as <0x0A> into its byte
    STAGE_BYTE_LEVEL,     // turns GPT-2's alphabet into bytes
    STAGE_WORD_PIECE,     // drops the prefix `text`, or else puts a space before the fragment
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
    bool cleanup;         // a word piece loses the space before punctuation and contractions
    bool (*delimits)(int32_t code);  // splits at each such character, in place of `pattern`
    split_behavior behavior;
    bool invert;  // splits at what lies between the matches
} stage;

typedef struct stage_list {
    stage items[MAX_STAGES];
    size_t count;
    arena strings;
} stage_list;

// Where a stage writes. Starts as {0}.
typedef struct stage_output {
    buffer text;
    origin *origins;
    size_t capacity;
} stage_output;

// Copies the strings of `step` and compiles its pattern.
tl_status stage_list_add(stage_list *self, stage step, tl_error *error);
void stage_list_free(stage_list *self);

// Stages of NUL-terminated strings, which must last until stage_list_add.
stage stage_prepend(const char *text);
stage stage_replace(const char *literal, const char *text);
stage stage_isolate(const char *regex);

// Splits at each such character, and drops it.
stage stage_remove(bool (*delimits)(int32_t code));

// What BERT does to a text before its model.
typedef struct bert_normalizer {
    bool clean;
    bool space_ideographs;
    bool strip_accents;
    bool lowercase;
} bert_normalizer;

tl_status stage_list_add_bert_normalizer(stage_list *self, bert_normalizer steps, tl_error *error);
tl_status stage_list_add_bert_splits(stage_list *self, tl_error *error);

// Points `text` at its new form in `storage`, or leaves it alone if nothing changes.
tl_status stage_rewrite(const stage *self, fragment *text, stage_output *storage, matcher *state,
                        tl_error *error);

// Runs a list that holds only rewrites, each with its own storage.
tl_status stage_list_rewrite(const stage_list *self, fragment *text,
                             stage_output storage[MAX_STAGES], matcher *state, tl_error *error);
void stage_storage_free(stage_output storage[MAX_STAGES]);

#endif
