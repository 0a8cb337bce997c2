// Backtracking is fast on most strings and exponential on some. So it gets a number of steps in
// proportion to the string, and then PCRE2's other algorithm, which follows all paths at once.
#include "guide/validate/matcher.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "guide/validate/ecma.h"

enum {
    STEPS_PER_BYTE = 20,
    SPARE_STEPS = 2000,
    MEMORY_KIB = 8 << 10,
    BACKREFERENCE_STEPS = 10000000,  // the other algorithm knows no backreferences
    BACKREFERENCE_MEMORY_KIB = 256 << 10,
    STATE_WORDS = 30000,
};

tl_status string_matcher_compile(pcre2_code **out, const char *source, tl_error *error) {
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (!context) {
        return FAIL_MEMORY(error);
    }
    pcre2_set_compile_extra_options(context, PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    const uint32_t options = PCRE2_UTF | PCRE2_ANCHORED | PCRE2_ALLOW_EMPTY_CLASS |
                             PCRE2_MATCH_UNSET_BACKREF | PCRE2_DUPNAMES;
    int cause = 0;
    size_t offset = 0;
    *out =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &cause, &offset, context);
    pcre2_compile_context_free(context);
    if (*out) {
        return TL_OK;
    }
    if (cause == PCRE2_ERROR_HEAP_FAILED) {
        return FAIL_MEMORY(error);
    }
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(cause, message, sizeof message);
    return FAIL(error, TL_ERR_UNSUPPORTED, "PCRE2 cannot run it: %s", (const char *)message);
}

tl_status string_matcher_compile_ecma(pcre2_code **out, const char *text, size_t size,
                                      tl_error *error) {
    buffer source = {0};
    tl_status status = ecma_translate(&source, text, size, error);
    if (status == TL_OK) {
        status = string_matcher_compile(out, source.data, error);
    }
    buffer_free(&source);
    return status;
}

tl_status string_matcher_search(string_matcher *self, const pcre2_code *code, const char *text,
                                size_t size) {
    if (!self->data) {
        self->data = pcre2_match_data_create(1, NULL);
        self->limits = pcre2_match_context_create(NULL);
        self->states = malloc(STATE_WORDS * sizeof *self->states);
    }
    if (!self->data || !self->limits || !self->states) {
        return TL_ERR_MEMORY;
    }
    uint32_t backreferences = 0;
    pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &backreferences);
    const size_t steps =
        size * STEPS_PER_BYTE + (backreferences ? BACKREFERENCE_STEPS : SPARE_STEPS);
    pcre2_set_match_limit(self->limits, (uint32_t)MIN(steps, UINT32_MAX));
    pcre2_set_heap_limit(self->limits, backreferences ? BACKREFERENCE_MEMORY_KIB : MEMORY_KIB);
    const PCRE2_SPTR subject = (PCRE2_SPTR)text;
    int result = pcre2_match(code, subject, size, 0, PCRE2_NO_UTF_CHECK, self->data, self->limits);
    if (result < PCRE2_ERROR_NOMATCH && !backreferences) {
        result = pcre2_dfa_match(code, subject, size, 0, PCRE2_NO_UTF_CHECK | PCRE2_DFA_SHORTEST,
                                 self->data, self->limits, self->states, STATE_WORDS);
    }
    if (result >= PCRE2_ERROR_NOMATCH) {
        return result >= 0 ? TL_OK : TL_ERR_INVALID;
    }
    return result == PCRE2_ERROR_NOMEMORY ? TL_ERR_MEMORY : TL_ERR_LIMIT;
}

void string_matcher_free(string_matcher *self) {
    pcre2_match_data_free(self->data);
    pcre2_match_context_free(self->limits);
    free(self->states);
}
