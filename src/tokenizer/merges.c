// Builds the table of merges from their spellings.
#include "tokenizer/merges.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum { QUOTED_BYTES = 60 };

tl_status merges_reserve(merge_table *self, size_t count, tl_error *error) {
    if (count > MAX_MERGES) {
        return FAIL(error, TL_ERR_LIMIT, "there are %zu merges; the limit is %d", count,
                    MAX_MERGES);
    }
    self->slot_bits = 1;
    while (((size_t)1 << self->slot_bits) <= count + count / 2) {
        self->slot_bits++;
    }
    self->slots = calloc((size_t)1 << self->slot_bits, sizeof *self->slots);
    self->results = calloc(count + 1, sizeof *self->results);
    self->scratch = malloc(2 * (size_t)MAX_TOKEN_BYTES);
    return self->slots && self->results && self->scratch ? TL_OK : FAIL_MEMORY(error);
}

void merges_free(merge_table *self) {
    free(self->slots);
    free(self->results);
    free(self->scratch);
}

static int quoted(fragment text) {
    return (int)MIN(text.size, QUOTED_BYTES);
}

tl_status merges_add(merge_table *self, const vocabulary *tokens, fragment left, fragment right,
                     tl_error *error) {
    const fragment parts[] = {left, right};
    tl_token ids[2];
    size_t size = 0;
    for (size_t i = 0; i < 2; i++) {
        char *piece = self->scratch + size;
        size_t piece_size = 0;
        ids[i] = vocabulary_piece_of(tokens, piece, &piece_size, parts[i].data, parts[i].size)
                     ? vocabulary_find(tokens, piece, piece_size)
                     : NO_TOKEN;
        if (ids[i] == NO_TOKEN) {
            return FAIL(error, TL_ERR_FORMAT, "merge %zu: \"%.*s\" is not in the vocabulary",
                        self->count, quoted(parts[i]), parts[i].data);
        }
        size += piece_size;
    }
    const tl_token result = vocabulary_find(tokens, self->scratch, size);
    if (result == NO_TOKEN) {
        return FAIL(error, TL_ERR_FORMAT, "merge %zu: \"%.*s%.*s\" is not in the vocabulary",
                    self->count, quoted(left), left.data, quoted(right), right.data);
    }
    const uint64_t key = merges_key(ids[0], ids[1]);
    self->results[self->count++] = result;
    *merges_slot(self, key) = key << RANK_BITS | self->count;
    return TL_OK;
}

tl_status merges_add_line(merge_table *self, const vocabulary *tokens, fragment line,
                          tl_error *error) {
    const char *space = line.size > 1 ? memchr(line.data + 1, ' ', line.size - 1) : NULL;
    if (!space) {
        return FAIL(error, TL_ERR_FORMAT, "merge %zu: \"%.*s\" is not two tokens and a space",
                    self->count, quoted(line), line.data);
    }
    const size_t at = (size_t)(space - line.data);
    return merges_add(self, tokens, fragment_part(line, 0, at),
                      fragment_part(line, at + 1, line.size), error);
}
