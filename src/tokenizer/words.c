// Each stage hands its words to the next as it finds them, so no list of words is ever built.
#include "tokenizer/words.h"

#include "tokenizer/characters.h"

// A split sees a text as segments: delimiters, and what lies between them. Whether two neighbours
// stay in one word: [behavior][the left is a delimiter][the right is].
static const bool joins[][2][2] = {
    [SPLIT_ISOLATED] = {{false, false}, {false, false}},
    [SPLIT_REMOVED] = {{false, false}, {false, false}},
    [SPLIT_MERGED_WITH_PREVIOUS] = {{false, true}, {false, false}},
    [SPLIT_MERGED_WITH_NEXT] = {{false, false}, {true, false}},
    [SPLIT_CONTIGUOUS] = {{true, false}, {false, true}},
};

static bool next_delimiter(pattern_scan *scan, const stage *step) {
    while (scan->next < scan->text.size) {
        int32_t code = 0;
        scan->start = scan->next;
        scan->next +=
            character_next(scan->text.data + scan->next, scan->text.size - scan->next, &code);
        scan->end = scan->next;
        if (step->delimits(code)) {
            return true;
        }
    }
    return false;
}

static tl_status take_segment(stage_cursor *cursor, const stage *step, matcher *state,
                              tl_error *error) {
    pattern_scan *scan = &cursor->scan;
    if (!cursor->match_waits && step->delimits) {
        cursor->match_waits = next_delimiter(scan, step);
    } else if (!cursor->match_waits) {
        TRY(pattern_next(&cursor->match_waits, scan, &step->pattern, state, error));
    }
    const bool matched = cursor->match_waits && scan->start == cursor->done;
    if (matched) {
        cursor->done = scan->end;
        cursor->match_waits = false;
    } else {
        cursor->done = cursor->match_waits ? scan->start : scan->text.size;
    }
    cursor->in_match = matched != step->invert;
    return TL_OK;
}

static tl_status next_split(stage_cursor *cursor, const stage *step, matcher *state, fragment *word,
                            tl_error *error) {
    const fragment text = cursor->scan.text;
    *word = fragment_part(text, 0, 0);
    while (word->size == 0 && cursor->word_start < text.size) {
        const size_t end = cursor->done;
        const bool was_match = cursor->in_match;
        if (end < text.size) {
            TRY(take_segment(cursor, step, state, error));
            if (joins[step->behavior][was_match][cursor->in_match]) {
                continue;
            }
        }
        if (!was_match || step->behavior != SPLIT_REMOVED) {
            *word = fragment_part(text, cursor->word_start, end);
        }
        cursor->word_start = end;
    }
    return TL_OK;
}

static tl_status next_at_level(word_reader *self, size_t level, fragment *word, tl_error *error) {
    stage_cursor *cursor = &self->cursors[level];
    const stage *step = level < self->count ? &self->stages->items[level] : NULL;
    if (step && step->kind == STAGE_SPLIT) {
        return next_split(cursor, step, self->state, word, error);
    }
    *word = cursor->scan.text;
    cursor->scan.text.size = 0;
    if (!step || word->size == 0) {
        return TL_OK;
    }
    return stage_rewrite(step, word, &self->storage[level], self->state, error);
}

void word_reader_start(word_reader *self, fragment text, size_t count) {
    self->count = count;
    self->cursors[0] = (stage_cursor){.scan.text = text};
    self->depth = 1;
}

tl_status word_reader_next(word_reader *self, fragment *word, tl_error *error) {
    *word = (fragment){0};
    while (self->depth > 0) {
        TRY(next_at_level(self, self->depth - 1, word, error));
        if (word->size == 0) {
            self->depth--;
        } else if (self->depth >= self->count) {
            return TL_OK;
        } else {
            self->cursors[self->depth++] = (stage_cursor){.scan.text = *word};
        }
    }
    return TL_OK;
}

void word_reader_free(word_reader *self) {
    stage_storage_free(self->storage);
}
