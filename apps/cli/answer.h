// Generating one answer and showing it, as run and chat both do.
#ifndef CLI_ANSWER_H
#define CLI_ANSWER_H

#include <jansson.h>

#include "arguments.h"

typedef enum answer_style {
    ANSWER_EXACT,   // the text as it comes
    ANSWER_INERT,   // the same without control characters
    ANSWER_REPORT,  // the result object, at the end
} answer_style;

#define STEERED_NOTE "the document was closed early to fit the token limit"

typedef struct answer_facts {
    json_int_t count;  // of tokens
    json_int_t seed;
    double generate_ms;
    bool cut_short;  // by max_tokens or the context
    bool steered;    // a guide closed its document to fit
    bool context_full;
} answer_facts;

// Refuses flags whose effect would not be shown. Gives an exit status.
int answer_check_flags(const arguments *given);

answer_style answer_style_of(const arguments *given, bool on_terminal);

// `messages` is NULL if there was no memory for them.
tl_status answer_prepare(tl_request **out, tl_engine *engine, const json_t *messages,
                         const arguments *given, tl_error *error);

// Submits it, and steps until it ends, Ctrl-C is noted or the reader leaves. Gives an exit status.
int answer_generate(answer_facts *out, tl_engine *engine, tl_request *request, answer_style style);

// The answer as a message of a conversation, without calls that a cancel may have cut off. The
// caller calls json_decref. NULL without memory.
json_t *answer_message(const tl_request *request);

#endif
