// Hand-written matchers for well-known patterns, several times as fast as PCRE2.
#ifndef TOKENIZER_SPLITTERS_H
#define TOKENIZER_SPLITTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct splitter splitter;

// The regular expression of each, or NULL past the last.
const char *splitter_source(size_t index);

// NULL unless `source` is one of those, letter for letter.
const splitter *splitter_find(const char *source, size_t size);

// Whether its matches cover any text.
bool splitter_matches_everywhere(const splitter *self);

// Gives the end of the first match from `*start` on, which is below `size`, and moves `*start` to
// where it starts. Without a match both are `size`. `text` is valid UTF-8.
size_t splitter_match(const splitter *self, const char *text, size_t size, size_t *start);

// Writes the ends of the first matches in a text, at most `most`, and gives their count. For a
// splitter that matches everywhere, and valid UTF-8.
size_t splitter_ends(const splitter *self, const char *text, size_t size, uint32_t *ends,
                     size_t most);

#endif
