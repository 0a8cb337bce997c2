// The direct completion of a state.
#include <stdlib.h>

#include "base/sizes.h"
#include "base/tokens.h"
#include "guide/budget/finisher.h"

enum { MAX_COUNTED_STATES = 1 << 18 };

void finisher_free(finisher *self) {
    free(self->fewest);
    interner_free(&self->counted);
    free(self->counts);
}

bool finisher_is_end_token(const finisher *self, tl_token token) {
    return tokens_include(self->end_tokens, self->end_token_count, token);
}

tl_token finisher_token_at(const finisher *self, uint32_t at) {
    tl_token token = self->trie->nodes[at].token;
    while (token != TRIE_NO_TOKEN && finisher_is_end_token(self, token)) {
        token = trie_twin(self->trie, token);
    }
    return token;
}

// The fewest tokens that spell `bytes`, worked out from the end.
static size_t spell(finisher *self, const char *bytes, size_t size, tl_token *first) {
    if (!RESERVE(self->fewest, self->fewest_capacity, size + 1)) {
        terms_fail_memory(self->pool);
        return NO_COMPLETION;
    }
    uint32_t *fewest = self->fewest;
    fewest[size] = 0;
    for (size_t start = size; start-- > 0;) {
        fewest[start] = UINT32_MAX;
        uint32_t at = TRIE_ROOT;
        for (size_t end = start + 1; end <= size; end++) {
            at = trie_child(self->trie, at, (uint8_t)bytes[end - 1]);
            if (at == TRIE_ROOT) {
                break;
            }
            const tl_token token = finisher_token_at(self, at);
            if (token != TRIE_NO_TOKEN && fewest[end] < fewest[start]) {
                fewest[start] = fewest[end] + 1;
                *first = token;
            }
        }
    }
    return fewest[0] == UINT32_MAX ? NO_COMPLETION : fewest[0];
}

static void remember(finisher *self, term t, size_t count) {
    if (self->counted.count == MAX_COUNTED_STATES) {
        interner_free(&self->counted);
    }
    const uint32_t number = RESERVE(self->counts, self->count_capacity, self->counted.count + 1)
                                ? interner_add(&self->counted, &t, sizeof t)
                                : MAP_NONE;
    if (number == MAP_NONE) {
        terms_fail_memory(self->pool);
    } else {
        self->counts[number] = count;
    }
}

size_t finisher_count(finisher *self, term t, buffer *text, size_t most, tl_token *first) {
    const uint32_t known = first ? MAP_NONE : interner_find(&self->counted, &t, sizeof t);
    if (known != MAP_NONE) {
        return self->counts[known];
    }
    const size_t start = text->size;
    const size_t room =
        MIN(MIN(most, MAX_COMPLETION_BYTES) * self->trie->longest, MAX_COMPLETION_BYTES);
    size_t count = NO_COMPLETION;
    if (term_write_shortest(self->pool, t, self->needs_history, room, text)) {
        tl_token unwanted = 0;
        count = text->size == start ? 0
                                    : spell(self, text->data + start, text->size - start,
                                            first ? first : &unwanted);
        if (!self->needs_history) {
            remember(self, t, count);
        }
    }
    buffer_truncate(text, start);
    return count;
}

bool finisher_fits(finisher *self, term t, buffer *text, size_t most) {
    const distance bytes = term_shortest(self->pool, t);
    if (bytes < UNSPELT_BYTE && bytes <= most) {
        return true;
    }
    const size_t count = finisher_count(self, t, text, most, NULL);
    return count != NO_COMPLETION && count <= most;
}
