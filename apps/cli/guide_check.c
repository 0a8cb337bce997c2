// The guide protocol's check: walks a text from the start state, and times each step.
#include <stdlib.h>
#include <string.h>

#include "guide.h"
#include "ids.h"

static bool is_special(const tl_tokenizer *tokenizer, tl_token token) {
    char *text = NULL;
    size_t size = 0;
    tl_tokenizer_decode(&text, &size, tokenizer, &token, 1,
                        TL_DECODE_SKIP_SPECIAL | TL_DECODE_CONTINUATION, NULL);
    tl_free(text);
    return size == 0;
}

// The size of `token` if `text` starts with its bytes, or ends with them; otherwise 0.
static size_t match(const tl_tokenizer *tokenizer, tl_token token, const char *text, size_t size,
                    bool at_end) {
    size_t length = 0;
    const char *bytes = tl_tokenizer_token_bytes(tokenizer, token, &length);
    const bool fits = bytes && length <= size;
    return fits && memcmp(at_end ? text + size - length : text, bytes, length) == 0 ? length : 0;
}

// The longest token that `text` starts with, or -1.
static tl_token longest_token(size_t *length, const tl_tokenizer *tokenizer, const char *text,
                              size_t size) {
    tl_token best = -1;
    *length = 0;
    for (tl_token id = 0; (size_t)id < tl_tokenizer_size(tokenizer); id++) {
        const size_t matched = match(tokenizer, id, text, size, false);
        if (matched > *length && !is_special(tokenizer, id)) {
            best = id;
            *length = matched;
        }
    }
    return best;
}

// An encoder may put a space first or normalise, so its tokens are kept only where, counted from
// either end, they spell `text`; the rest is spelt anew. `out` has room for `size` tokens, and ends
// with -1 if a byte has no token.
static void respell(id_list *out, id_list encoded, const tl_tokenizer *tokenizer, const char *text,
                    size_t size) {
    size_t first = 0;
    size_t last = encoded.count;
    size_t length = 0;
    while (first < last && (length = match(tokenizer, encoded.items[first], text, size, false))) {
        out->items[out->count++] = encoded.items[first++];
        text += length;
        size -= length;
    }
    while (first < last && (length = match(tokenizer, encoded.items[last - 1], text, size, true))) {
        last--;
        size -= length;
    }
    for (; size > 0; text += length, size -= length) {
        out->items[out->count++] = longest_token(&length, tokenizer, text, size);
        if (length == 0) {
            return;
        }
    }
    while (last < encoded.count) {
        out->items[out->count++] = encoded.items[last++];
    }
}

static bool spell(id_list *out, const tl_tokenizer *tokenizer, const json_t *string,
                  tl_error *error) {
    const char *text = json_string_value(string);
    const size_t size = json_string_length(string);
    id_list encoded = {0};
    out->items = calloc(size + 1, sizeof *out->items);
    if (!out->items ||
        tl_tokenizer_encode(&encoded.items, &encoded.count, tokenizer, text, size, 0, error)) {
        return false;
    }
    respell(out, encoded, tokenizer, text, size);
    tl_free(encoded.items);
    return true;
}

// The step after the last token is for the end of the text.
static bool walk_text(bool *accepted, json_t *times, const guide_setup *setup,
                      tl_guide_state *state, id_list ids, tl_error *error) {
    *accepted = true;
    for (size_t i = 0; i <= ids.count && *accepted; i++) {
        const int64_t start = nanoseconds_now();
        if (tl_guide_mask(setup->mask, state, 0, error)) {
            return false;
        }
        const tl_token token =
            i < ids.count ? ids.items[i] : tl_tokenizer_end_token(setup->tokenizer);
        *accepted = token >= 0 ? mask_has(setup, (size_t)token)
                               : i == ids.count && tl_guide_accepting(state);
        if (*accepted && i < ids.count && tl_guide_advance(state, token, error)) {
            return false;
        }
        const int64_t elapsed = nanoseconds_now() - start;
        if (json_array_append_new(times, json_integer(elapsed))) {
            return false;
        }
    }
    return true;
}

json_t *guide_check(guide_session *self, const json_t *request, tl_error *error) {
    const json_t *text = json_object_get(request, "text");
    if (!json_is_string(text)) {
        return guide_refuse(error, "text: expected a string");
    }
    id_list ids = {0};
    tl_guide_state *state = NULL;
    json_t *times = json_array();
    bool accepted = false;
    const bool done = times && spell(&ids, self->setup.tokenizer, text, error) &&
                      !tl_guide_fork(&state, self->setup.start, error) &&
                      walk_text(&accepted, times, &self->setup, state, ids, error);
    json_t *reply = done ? json_pack("{sb sO}", "accepted", accepted, "mask_ns", times) : NULL;
    json_decref(times);
    tl_guide_state_free(state);
    free(ids.items);
    return reply;
}
