// Rewrites tiktoken's syntax into that of `tokenizers`, which stages hold. There, ^ and $ match at
// every line, and {n,m}+ is not possessive.
#include "tokenizer/user_pattern.h"

#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"

static const struct {
    const char *name;
    const char *regex;
} named_patterns[] = {
    {"gpt2", GPT2_PATTERN},        {"r50k_base", GPT2_PATTERN},     {"p50k_base", GPT2_PATTERN},
    {"cl100k", CL100K_PATTERN},    {"cl100k_base", CL100K_PATTERN}, {"o200k", O200K_PATTERN},
    {"o200k_base", O200K_PATTERN},
};

// A character, an escape or a whole class.
static size_t atom_size(const char *text, size_t size) {
    if (text[0] != '[') {
        int32_t code = 0;
        return text[0] == '\\' ? pattern_unit_size(text, size) : character_first(text, size, &code);
    }
    size_t at = 1;
    while (at < size && text[at] != ']') {
        at += pattern_unit_size(text + at, size - at);
    }
    return MIN(at + 1, size);
}

// The size of the {n,m} that `text` starts with, if a + follows it; else 0.
static size_t possessive_size(const char *text) {
    const size_t inside = text[0] == '{' ? strspn(text + 1, "0123456789,") : 0;
    return inside > 0 && strncmp(text + 1 + inside, "}+", 2) == 0 ? inside + 2 : 0;
}

static bool rewrite(buffer *out, const char *source) {
    const char *end = source + strlen(source);
    bool fits = true;
    for (const char *at = source; fits && at < end;) {
        size_t size = atom_size(at, (size_t)(end - at));
        const size_t repeat = *at == ')' ? 0 : possessive_size(at + size);
        if (repeat > 0) {
            size += repeat;
            fits = buffer_printf(out, "(?>%.*s)", (int)size, at);
            size++;
        } else if (*at == '^' || *at == '$') {
            fits = buffer_append_text(out, *at == '^' ? "\\A" : "\\z");
        } else {
            fits = buffer_append(out, at, size);
        }
        at += size;
    }
    return fits;
}

static tl_status add_pattern(stage_list *stages, const char *option, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(named_patterns); i++) {
        if (strcmp(option, named_patterns[i].name) == 0) {
            return stage_list_add(stages, stage_isolate(named_patterns[i].regex), error);
        }
    }
    if (!strpbrk(option, "\\[.|+*")) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "\"%.80s\" is not gpt2, cl100k, o200k or a regular expression for words",
                    option);
    }
    buffer regex = {0};
    const tl_status status = rewrite(&regex, option)
                                 ? stage_list_add(stages, stage_isolate(regex.data), error)
                                 : FAIL_MEMORY(error);
    buffer_free(&regex);
    return status;
}

tl_status user_pattern_add(stage_list *stages, const char *option, tl_error *error) {
    const tl_status status = add_pattern(stages, option, error);
    if (status != TL_OK) {
        error_prefix(error, "pattern");
    }
    return status;
}
