// Characters in text that may hold broken UTF-8, and GPT-2's alphabet for bytes.
#ifndef TOKENIZER_CHARACTERS_H
#define TOKENIZER_CHARACTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BROKEN_CHARACTER = -1 };

// The size of the first character of a text that is not empty. A byte that starts no character
// counts as one, with the code BROKEN_CHARACTER.
size_t character_first(const char *text, size_t size, int32_t *code);
size_t character_last(const char *text, size_t size, int32_t *code);

// As character_first, but inline for ASCII.
static inline size_t character_next(const char *text, size_t size, int32_t *code) {
    *code = (uint8_t)*text;
    return *code < 0x80 ? 1 : character_first(text, size, code);
}

// `bounds` ascend, and mark by turns where a set of characters starts and where it has stopped.
bool character_within(int32_t code, const int32_t *bounds, size_t count);

bool character_is_space(int32_t code);
bool character_is_word(int32_t code);

// Both are in bytes, of any white space.
size_t leading_spaces(const char *text, size_t size);
size_t size_without_end_spaces(const char *text, size_t size);

// The size of the longest start of `text` that is valid UTF-8.
size_t valid_prefix(const char *text, size_t size);

// Byte-level vocabularies spell each byte as a printable character. Writes the bytes that
// `spelling` stands for, at most `size`. False if it holds a character outside that alphabet.
bool bytes_from_spelling(char *bytes, size_t *count, const char *spelling, size_t size);

#endif
