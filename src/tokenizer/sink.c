// Works out the offsets of each token, if they are wanted.
#include "tokenizer/sink.h"

#include "base/sizes.h"
#include "tokenizer/characters.h"

// To a byte-level model, any white space but the plain one is a letter of its alphabet.
static size_t count_spaces(fragment text, bool at_end, bool plain_only) {
    size_t count = 0;
    for (; text.size > 0; count++) {
        int32_t code = 0;
        const size_t size =
            (at_end ? character_last : character_first)(text.data, text.size, &code);
        if (plain_only ? code != ' ' : !character_is_space(code)) {
            break;
        }
        text = at_end ? fragment_part(text, 0, text.size - size)
                      : fragment_part(text, size, text.size);
    }
    return count;
}

// As in `tokenizers`, each space of the token takes one character of the source.
static tl_span trimmed(const token_sink *self, tl_span span, fragment text, bool plain_only) {
    size_t leading = count_spaces(text, false, plain_only);
    size_t trailing = count_spaces(text, true, plain_only);
    if (leading == 1 && span.start == 0 && self->trim.keeps_first_space) {
        leading = 0;
    }
    int32_t code = 0;
    for (; leading > 0 && span.start < span.end; leading--) {
        span.start += character_first(self->source + span.start, span.end - span.start, &code);
    }
    size_t end = span.end;
    for (; trailing > 0 && end > 0; trailing--) {
        end -= character_last(self->source, end, &code);
    }
    if (trailing == 0) {
        span.end = MAX(end, span.start);
    }
    return span;
}

static tl_status push(token_sink *self, tl_token token, fragment text, bool plain_only) {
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
    self->offsets[at] = self->trim.on ? trimmed(self, span, text, plain_only) : span;
    return TL_OK;
}

tl_status sink_push(token_sink *self, tl_token token, fragment text) {
    return push(self, token, text, self->vocabulary->byte_level);
}

tl_status sink_push_added(token_sink *self, tl_token token, fragment text) {
    return push(self, token, text, false);
}
