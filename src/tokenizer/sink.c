// Works out the offsets of each token, if they are wanted.
#include "tokenizer/sink.h"

#include "base/sizes.h"

static tl_span trimmed(const token_sink *self, tl_span span, fragment text) {
    // To a byte-level model, any other white space is a letter of its alphabet.
    size_t leading = 0;
    size_t trailing = 0;
    while (leading < text.size && text.data[leading] == ' ') {
        leading++;
    }
    while (trailing < text.size && text.data[text.size - 1 - trailing] == ' ') {
        trailing++;
    }
    if (!(leading == 1 && span.start == 0 && self->trim.keeps_first_space)) {
        span.start = MIN(span.start + leading, span.end);
    }
    if (trailing <= span.end) {
        span.end = MAX(span.end - trailing, span.start);
    }
    return span;
}

tl_status sink_push(token_sink *self, tl_token token, fragment text) {
    const size_t at = self->tokens->count;
    TRY(token_list_push(self->tokens, token, self->error));
    if (!self->wants_offsets) {
        return TL_OK;
    }
    if (!RESERVE(self->offsets, self->capacity, at + 1)) {
        return FAIL_MEMORY(self->error);
    }
    tl_span span = {0};
    if (text.size > 0) {
        span = (tl_span){text.origins[0].start, text.origins[text.size - 1].end};
    }
    self->offsets[at] = self->trim.on ? trimmed(self, span, text) : span;
    return TL_OK;
}
