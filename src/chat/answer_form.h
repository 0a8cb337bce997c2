// What the answer to one conversation may hold, and the markers that set its parts off. The guide
// is built from it and the reader follows it, so the two agree on every byte.
//
// Special tokens in its strings are spelt as in tokenizer/spelling.h.
#ifndef CHAT_ANSWER_FORM_H
#define CHAT_ANSWER_FORM_H

#include <stdatomic.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "chat/formats.h"

// After the thinking, up to this many newlines belong to neither part.
enum { MAX_GAP = 2 };

typedef struct string_list {
    const char **items;
    size_t count;
    size_t capacity;
} string_list;

typedef struct tool {
    const char *name;
    const char *schema;  // of its arguments, as it was written
} tool;

typedef enum call_rule {
    CALLS_UNKNOWN,  // nothing is taken for a call
    CALLS_FORBIDDEN,
    CALLS_ALLOWED,
    CALLS_REQUIRED,
} call_rule;

// Never changes once a request holds it.
typedef struct answer_form {
    atomic_size_t holders;
    arena memory;
    const char *note;   // for the user, ending in a newline; or NULL
    bool guided;        // else it only tells the reader what to look for
    bool has_document;  // a guide holds the content

    const char *thinking_end;     // NULL if there can be no thinking
    string_list thinking_starts;  // at the answer's start; none if the prompt has opened it

    call_rule rule;
    call_format calls;
    tool *tools;  // those that may be called
    size_t tool_count;
    string_list leads;     // what may stand before calls that start the content
    string_list triggers;  // any of these begins the calls; only one if they may come anywhere

    tl_token *markers;  // the special tokens in these strings
    size_t marker_count;
    size_t marker_capacity;
} answer_form;

// NULL when out of memory.
answer_form *answer_form_new(void);
answer_form *answer_form_hold(const answer_form *self);
void answer_form_free(answer_form *self);

// Both return false when out of memory. The second needs the rule, the tools and `has_document`.
bool answer_form_set_thinking(answer_form *self, const tl_tokenizer *tokenizer,
                              const thinking_format *format, bool opened);
bool answer_form_set_calls(answer_form *self, const tl_tokenizer *tokenizer,
                           const call_format *format, bool parallel);

// Appends bytes that differ between any two forms with different guides.
bool answer_form_write_key(buffer *out, const answer_form *self);

#endif
