// Translates the regular expressions of tokenizer files for PCRE2, and walks over matches.
#include "tokenizer/pattern.h"

#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"

// Enough for any pattern that backtracks over a text a few times, and no more.
enum { BASE_STEPS = 10 * 1000 * 1000, STEPS_PER_BYTE = 64 };

// Unicode's White_Space. PCRE2's own \s also takes U+180E.
#define SPACES "\\t-\\r\\x{85}\\p{Z}"

// What Oniguruma's syntax becomes outside and inside a class. NULL refuses it.
static const struct {
    const char *source;
    const char *outside;
    const char *inside;
} translations[] = {
    {"\\s", "[" SPACES "]", SPACES},
    {"\\S", "[^" SPACES "]", "\\S\\x{180E}"},
    {"\\v", "\\x0B", "\\x0B"},
    {"\\w", NULL, NULL},
    {"\\W", NULL, NULL},
    {"\\b", NULL, NULL},
    {"\\B", NULL, NULL},
    {"\\h", NULL, NULL},
    {"\\H", NULL, NULL},
    {"\\K", NULL, NULL},
    {"\\Q", NULL, NULL},
    {"[", "[", NULL},
    {"&&", "&&", NULL},
    {"}+", NULL, "}+"},
    {"{,", NULL, "{,"},
    {"(?m", NULL, "(?m"},
    {"(*", NULL, "(*"},
};

size_t pattern_unit_size(const char *text, size_t size) {
    if (text[0] != '\\' || size < 2) {
        return 1;
    }
    const bool braced = size > 2 && text[2] == '{' && strchr("pPx", text[1]);
    const char *close = braced ? memchr(text, '}', size) : NULL;
    return close ? (size_t)(close - text) + 1 : 2;
}

static tl_status translate_unit(buffer *out, size_t *used, const char *text, size_t size,
                                bool in_class, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(translations); i++) {
        *used = strlen(translations[i].source);
        if (*used > size || memcmp(text, translations[i].source, *used) != 0) {
            continue;
        }
        const char *target = in_class ? translations[i].inside : translations[i].outside;
        if (!target) {
            return FAIL(error, TL_ERR_UNSUPPORTED, "\"%s\" in %s is not supported",
                        translations[i].source, in_class ? "a pattern's class" : "a pattern");
        }
        return buffer_append_text(out, target) ? TL_OK : FAIL_MEMORY(error);
    }
    *used = pattern_unit_size(text, size);
    return buffer_append(out, text, *used) ? TL_OK : FAIL_MEMORY(error);
}

static tl_status translate(buffer *out, const char *source, size_t size, tl_error *error) {
    bool in_class = false;
    size_t used = 0;
    for (size_t at = 0; at < size; at += used) {
        TRY(translate_unit(out, &used, source + at, size - at, in_class, error));
        in_class = source[at] == '[' || (in_class && source[at] != ']');
    }
    return TL_OK;
}

static tl_status compile_translated(pattern *self, const buffer *source, tl_error *error) {
    const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C;
    int cause = 0;
    PCRE2_SIZE offset = 0;
    self->code =
        pcre2_compile((PCRE2_SPTR)source->data, source->size, options, &cause, &offset, NULL);
    if (!self->code && cause == PCRE2_ERROR_HEAP_FAILED) {
        return FAIL_MEMORY(error);
    }
    if (!self->code) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(cause, message, sizeof message);
        return FAIL(error, TL_ERR_UNSUPPORTED, "the pattern does not compile: %s",
                    (const char *)message);
    }
    pcre2_jit_compile(self->code, PCRE2_JIT_COMPLETE);  // without it, pcre2_match interprets
    return TL_OK;
}

tl_status pattern_compile(pattern *self, tl_error *error) {
    self->by_hand = self->is_regex ? splitter_find(self->source, self->size) : NULL;
    if (!self->is_regex || self->by_hand) {
        return TL_OK;
    }
    buffer source = {0};
    const bool is_bloom = self->size == strlen(NESTED_BLOOM_PATTERN) &&
                          memcmp(self->source, NESTED_BLOOM_PATTERN, self->size) == 0;
    tl_status status = is_bloom ? translate(&source, BLOOM_PATTERN, strlen(BLOOM_PATTERN), error)
                                : translate(&source, self->source, self->size, error);
    if (status == TL_OK) {
        status = compile_translated(self, &source, error);
    }
    buffer_free(&source);
    return status;
}

void pattern_free(pattern *self) {
    pcre2_code_free(self->code);
}

tl_status matcher_start(matcher *self, fragment text, tl_error *error) {
    self->data = pcre2_match_data_create(1, NULL);
    self->context = pcre2_match_context_create(NULL);
    if (!self->data || !self->context) {
        return FAIL_MEMORY(error);
    }
    const uint64_t steps = BASE_STEPS + (uint64_t)text.size * STEPS_PER_BYTE;
    pcre2_set_match_limit(self->context, (uint32_t)MIN(steps, UINT32_MAX));
    self->valid_utf8 = valid_prefix(text.data, text.size) == text.size;
    return TL_OK;
}

void matcher_free(matcher *self) {
    pcre2_match_data_free(self->data);
    pcre2_match_context_free(self->context);
}

static bool next_literal(pattern_scan *scan, const pattern *self) {
    const char *text = scan->text.data;
    const char *end = text + scan->text.size;
    for (const char *at = text + scan->next; (size_t)(end - at) >= self->size; at++) {
        if (*at == *self->source && memcmp(at, self->source, self->size) == 0) {
            scan->start = (size_t)(at - text);
            scan->end = scan->start + self->size;
            scan->next = scan->end;
            return true;
        }
    }
    return false;
}

static bool next_by_hand(pattern_scan *scan, const pattern *self) {
    scan->start = scan->next;
    scan->end = splitter_match(self->by_hand, scan->text.data, scan->run_end, &scan->start);
    scan->next = scan->end;
    return scan->start < scan->end;
}

static tl_status next_in_run(bool *found, pattern_scan *scan, const pattern *self, matcher *state,
                             tl_error *error) {
    const size_t base = scan->run_start;
    const int result =
        pcre2_match(self->code, (PCRE2_SPTR)scan->text.data + base, scan->run_end - base,
                    scan->next - base, PCRE2_NO_UTF_CHECK, state->data, state->context);
    if (result == PCRE2_ERROR_NOMATCH) {
        scan->next = scan->run_end;
        return TL_OK;
    }
    if (result == PCRE2_ERROR_NOMEMORY) {
        return FAIL_MEMORY(error);
    }
    if (result < 0) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(result, message, sizeof message);
        return FAIL(error, TL_ERR_LIMIT, "the tokenizer's pattern cannot split this text: %s",
                    (const char *)message);
    }
    const PCRE2_SIZE *match = pcre2_get_ovector_pointer(state->data);
    scan->start = base + match[0];
    scan->end = base + match[1];
    scan->next = scan->end;
    if (scan->start == scan->end && scan->end < scan->run_end) {
        int32_t code = 0;
        scan->next +=
            character_first(scan->text.data + scan->end, scan->run_end - scan->end, &code);
    }
    *found = true;
    return TL_OK;
}

tl_status pattern_next(bool *found, pattern_scan *scan, const pattern *self, matcher *state,
                       tl_error *error) {
    *found = !self->is_regex && next_literal(scan, self);
    while (self->is_regex && !*found && scan->next < scan->text.size) {
        if (scan->next >= scan->run_end) {
            const size_t left = scan->text.size - scan->next;
            scan->run_start = scan->next;
            scan->run_end = scan->next;
            scan->run_end +=
                state->valid_utf8 ? left : valid_prefix(scan->text.data + scan->next, left);
        }
        if (scan->next == scan->run_end) {
            scan->next++;  // a broken byte
        } else if (self->by_hand) {
            *found = next_by_hand(scan, self);
        } else {
            TRY(next_in_run(found, scan, self, state, error));
        }
    }
    return TL_OK;
}
