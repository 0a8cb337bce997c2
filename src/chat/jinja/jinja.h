// Jinja templates, rendered as Hugging Face transformers renders chat templates. docs/templates.md
// describes the language and its limits.
#ifndef CHAT_JINJA_JINJA_H
#define CHAT_JINJA_JINJA_H

#include <jansson.h>
#include <time.h>

#include "base/error.h"

// Never changes once compiled, so any number of threads may render it at once.
typedef struct jinja_template jinja_template;

// Copies what it needs of `source` and `name`. Fails with TL_ERR_FORMAT for bad syntax or UTF-8 and
// TL_ERR_UNSUPPORTED for an unsupported statement or a limit; messages start "NAME:LINE: ".
tl_status jinja_compile(jinja_template **out, const char *source, size_t size, const char *name,
                        tl_error *error);

// Safe on NULL.
void jinja_free(jinja_template *self);

typedef struct jinja_input {
    // JSON objects of variables, only read; either may be NULL. `untrusted` wins a name in both.
    const json_t *trusted;
    const json_t *untrusted;
    struct tm now;  // for strftime_now, which reads the date and time but not tm_wday or tm_yday
} jinja_input;

typedef struct jinja_range {
    size_t start;
    size_t end;  // exclusive
} jinja_range;

typedef struct jinja_output {
    char *text;  // UTF-8, with a NUL after `size` bytes
    size_t size;
    // The bytes that came from strings and keys in `untrusted`: ascending, neither empty nor
    // touching.
    jinja_range *untrusted;
    size_t untrusted_count;
} jinja_output;

// Fails with TL_ERR_ARGUMENT where Jinja raises (raise_exception, an undefined value in use, a type
// error) and TL_ERR_UNSUPPORTED for an unsupported feature or a limit; messages start
// "NAME:LINE: ". `out` is zeroed on failure.
tl_status jinja_render(jinja_output *out, const jinja_template *self, const jinja_input *input,
                       tl_error *error);

// Safe on a zeroed struct.
void jinja_output_free(jinja_output *self);

#endif
