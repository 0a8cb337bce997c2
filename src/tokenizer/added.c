// Finds added tokens by narrowing a sorted array a byte at a time.
#include "tokenizer/added.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"

tl_status added_set_add(added_set *self, added_token token, tl_error *error) {
    if (token.size == 0) {
        return TL_OK;
    }
    token.text = arena_copy(&self->strings, token.text, token.size);
    if (!token.text || !RESERVE(self->items, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    self->items[self->count++] = token;
    return TL_OK;
}

static int compare_tokens(const void *left, const void *right) {
    const added_token *a = left;
    const added_token *b = right;
    const int order = memcmp(a->text, b->text, MIN(a->size, b->size));
    if (order != 0) {
        return order;
    }
    if (a->size != b->size) {
        return a->size < b->size ? -1 : 1;
    }
    return a->token - b->token;
}

// The first item in [low, high) whose byte at `depth` is at least `byte`. The items there agree
// before `depth`; one that ends there sorts first.
static size_t lower_bound(const added_set *self, size_t low, size_t high, size_t depth, int byte) {
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const added_token *item = &self->items[middle];
        if (item->size <= depth || (uint8_t)item->text[depth] < byte) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void added_set_finish(added_set *self) {
    if (self->count > 0) {
        qsort(self->items, self->count, sizeof *self->items, compare_tokens);
    }
    for (size_t byte = 0; byte < COUNT_OF(self->starts); byte++) {
        self->starts[byte] = lower_bound(self, 0, self->count, 0, (int)byte);
    }
}

void added_set_free(added_set *self) {
    free(self->items);
    arena_free(&self->strings);
}

static const added_token *longest_at(const added_set *self, fragment whole, size_t at,
                                     const protection *guard) {
    const uint8_t *text = (const uint8_t *)whole.data + at;
    const size_t size = whole.size - at;
    const added_token *longest = NULL;
    size_t low = self->starts[text[0]];
    size_t high = self->starts[text[0] + 1];
    for (size_t depth = 1; low < high; depth++) {
        const added_token *item = &self->items[low];
        if (item->size == depth &&
            !(item->special && protection_overlaps(guard, fragment_part(whole, at, at + depth)))) {
            longest = item;
        }
        if (depth == size) {
            break;
        }
        low = lower_bound(self, low, high, depth, text[depth]);
        high = lower_bound(self, low, high, depth, text[depth] + 1);
    }
    return longest;
}

static bool touches_word(fragment text, size_t start, size_t end) {
    int32_t before = ' ';
    int32_t after = ' ';
    if (start > 0) {
        character_last(text.data, start, &before);
    }
    if (end < text.size) {
        character_first(text.data + end, text.size - end, &after);
    }
    return character_is_word(before) || character_is_word(after);
}

// The first place from `at` on where a token could start, or the end. Mostly all start with "<".
static size_t next_start(const added_set *self, fragment text, size_t at) {
    const char first = self->items[0].text[0];
    if (first == self->items[self->count - 1].text[0]) {
        const char *found = memchr(text.data + at, first, text.size - at);
        return found ? (size_t)(found - text.data) : text.size;
    }
    const uint8_t *bytes = (const uint8_t *)text.data;
    while (at < text.size && self->starts[bytes[at]] == self->starts[bytes[at] + 1]) {
        at++;
    }
    return at;
}

const added_token *added_set_take(const added_set *self, fragment text, size_t *done,
                                  fragment *before, const protection *guard) {
    for (size_t at = *done; self->count > 0 && (at = next_start(self, text, at)) < text.size;) {
        const added_token *found = longest_at(self, text, at, guard);
        const size_t end = at + (found ? found->size : 1);
        if (!found || (found->special && guard->everything) ||
            (found->single_word && touches_word(text, at, end))) {
            at = end;
            continue;
        }
        *before = fragment_part(text, *done, at);
        if (found->strip_left) {
            before->size = size_without_end_spaces(before->data, before->size);
        }
        *done = end + (found->strip_right ? leading_spaces(text.data + end, text.size - end) : 0);
        return found;
    }
    *before = fragment_part(text, *done, text.size);
    *done = text.size;
    return NULL;
}
