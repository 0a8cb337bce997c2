// Prefix reuse. A row's bits do not depend on the pass that computed it, so reuse changes none.
#include "decode/prefixes.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sizes.h"

static size_t shared_length(const prefix_cache *self, const tl_token *tokens, size_t count) {
    const size_t most = MIN(count, (size_t)self->cached.length);
    size_t length = 0;
    while (length < most && self->tokens[length] == tokens[length]) {
        length++;
    }
    return length;
}

tl_status prefixes_fork(const prefix_cache *self, kv_cache *cache, kv_sequence *out,
                        const tl_token *tokens, size_t count, tl_error *error) {
    return cache_fork(cache, out, &self->cached, (int)shared_length(self, tokens, count), error);
}

void prefixes_keep(prefix_cache *self, kv_cache *cache, kv_sequence *sequence,
                   const tl_token *tokens) {
    const size_t length = (size_t)sequence->length;
    const bool adds_nothing = shared_length(self, tokens, length) == length;
    if (adds_nothing || !RESERVE(self->tokens, self->capacity, length)) {
        cache_roll_back(cache, sequence, 0);
        return;
    }
    memcpy(self->tokens, tokens, length * sizeof *tokens);
    cache_roll_back(cache, &self->cached, 0);
    self->cached = *sequence;
    *sequence = (kv_sequence){0};
}

void prefixes_clear(prefix_cache *self, kv_cache *cache) {
    cache_roll_back(cache, &self->cached, 0);
    free(self->tokens);
    *self = (prefix_cache){0};
}
