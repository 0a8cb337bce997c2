// How models write tool calls and thinking, and telling from a template which way is its model's.
//
// The first byte of a trigger, and of a marker that ends thinking, does not come again in it.
#ifndef CHAT_FORMATS_H
#define CHAT_FORMATS_H

#include <jansson.h>

#include "base/error.h"
#include "tokenloom/chat.h"

// In `before_name` or `after_name`: letters and digits that the model chooses, and we drop.
#define FORMAT_ID "\x01"

// Calls are: open, call, then separator and call any number of times, close.
// A call is: before_name, the name, after_name, a JSON object, after_arguments. NULL stands for "".
typedef struct call_format {
    const char *name;
    const char *trigger;  // the start of the calls that tells them from content
    const char *tag;      // a special token that may come first, if the vocabulary has it
    const char *open;
    const char *before_name;
    const char *after_name;
    const char *after_arguments;
    const char *separator;  // if NULL, a little whitespace may follow each call
    const char *close;
    bool only_at_start;  // content cannot come before the calls
    bool single;
    bool short_ids;  // the template takes only ids of nine letters and digits
} call_format;

// For templates that have none that we know.
extern const call_format PLAIN_CALLS;

typedef struct tool_support {
    bool shows_tools;
    bool shows_calls;
    const call_format *format;  // or NULL
} tool_support;

// Renders a small conversation with a call, beside the other `variables`, to see what comes of it.
tl_status formats_probe(tool_support *out, const tl_chat_template *chat, const json_t *variables,
                        bool with_tools, tl_error *error);

typedef struct thinking_format {
    const char *start;
    const char *end;
} thinking_format;

// The format that a template's source mentions, or that a vocabulary has a token for; or NULL.
const thinking_format *thinking_in_source(const char *text, size_t size);
const thinking_format *thinking_in_vocabulary(const tl_tokenizer *tokenizer);

#endif
