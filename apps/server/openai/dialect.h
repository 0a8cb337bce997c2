// What the three forms of the protocol share, and the row of functions that each one fills.
#ifndef SERVER_OPENAI_DIALECT_H
#define SERVER_OPENAI_DIALECT_H

#include "body.h"
#include "exchange.h"

typedef enum piece_kind {
    PIECE_TEXT = TL_PIECE_CONTENT,
    PIECE_REASONING = TL_PIECE_REASONING,
    PIECE_CALL = TL_PIECE_CALL,
    PIECE_ARGUMENTS = TL_PIECE_ARGUMENTS,
    PIECE_SCORE = -1,  // the bytes are tl_logprob: a token's, then its alternatives'
} piece_kind;

struct piece {
    piece *next;
    size_t choice;
    piece_kind kind;
    size_t size;
    _Alignas(tl_logprob) char bytes[];
};

enum { ID_SIZE = 48 };

// A run of text or reasoning, or a tool call with its arguments as the text.
typedef struct part {
    piece_kind kind;
    text_buffer name;
    text_buffer text;
} part;

// One answer to one prompt.
typedef struct choice {
    tl_request *sequence;
    size_t scores_read;  // the reading thread's; all that follows is the formatting thread's
    part *parts;
    size_t part_count;
    size_t call_count;
    json_t *scores;   // those not yet sent, in the dialect's form; NULL if none are wanted
    size_t scored;    // how many scores have been given their place in the text
    json_t *details;  // once it has finished: what the protocol has no field for

    // For a completion's echo and `text_offset`.
    json_t *echo;     // until it is sent
    json_t *offsets;  // of the echo's tokens
    tl_detokenizer *counter;
    size_t characters;
} choice;

struct exchange {
    const service *with;
    const dialect *kind;
    const tl_tokenizer *tokenizer;
    char id[ID_SIZE];  // without the dialect's prefix
    json_int_t created;
    bool streams;
    bool streams_usage;
    bool echoes;
    json_int_t alternatives;         // listed beside each token's score; -1 if there are no scores
    json_int_t prompt_alternatives;  // with an echo, the same for the body's `prompt_logprobs`
    bool out_of_memory;
    const char *model_name;  // the service's, or that of the adapter that the body picks
    json_t *kept;  // of the body: a completion's prompts, or the fields that a response repeats
    json_int_t event_count;
    tl_request *requests[MAX_CHOICES];
    size_t request_count;
    choice *choices;
    size_t choice_count;

    // For exchange_tokenize, in place of the requests and the choices.
    bool only_tokenizes;
    tl_token *tokens;
    size_t token_count;
};

// The options of an exchange while its body is read.
typedef struct settings {
    const body *given;
    tl_options *options;
    json_t *chosen;          // by name, the JSON text of each option that has been set
    size_t copied_bytes;     // of those that each choice keeps for itself
    bool declines_logprobs;  // so the service's default does not apply
    refusal *why;
} settings;

// A field of the protocol that is no option of ours. With neither of the last two, it is one that
// the dialect reads or that changes nothing.
typedef struct field_rule {
    const char *name;
    const char *refused;  // why it is not supported, or what to do instead
    const char *unless;   // as JSON, a value that is harmless all the same
} field_rule;

struct dialect {
    const char *path;
    const char *id_prefix;
    const char *prompt_field;
    const field_rule *rules;  // up to one without a name

    // Sets the options that its fields stand for, calls settings_complete, and adds the prompts.
    bool (*open)(exchange *self, settings *options);

    // May be NULL. The last chance to read a request before another thread has it.
    void (*begin_choice)(exchange *self, choice *own);

    // The entry of `choice.scores` for a token and the `count` alternatives after it.
    json_t *(*score)(exchange *self, choice *to, const tl_logprob *scores, size_t count);

    json_t *(*answer)(exchange *self);

    // The first may be NULL. The second sees a piece before it joins the parts. `failure` is NULL
    // if there is none.
    void (*stream_start)(exchange *self, text_buffer *out);
    void (*stream_piece)(exchange *self, const piece *next, text_buffer *out);
    void (*stream_end)(exchange *self, const refusal *failure, text_buffer *out);
};

extern const dialect CHAT_DIALECT;
extern const dialect COMPLETIONS_DIALECT;
extern const dialect RESPONSES_DIALECT;

/* settings.c */

// Refuses the fields that must be, and takes those that are options.
bool settings_open(settings *out, const body *given, const dialect *kind, refusal *why);
void settings_close(settings *self);

// Each sets `option` on behalf of the field `param`, or of `field` unless it is NULL.
bool settings_set(settings *self, const char *option, const char *json, const char *param);
bool settings_take(settings *self, const char *option, const tl_json_field *field);

// Takes {"type": "text" or "json_object" or "json_schema"}. The schema is beside the type, or in
// the field "json_schema".
bool settings_take_format(settings *self, const tl_json_field *format, const char *param);

// Adds the service's defaults, then the protocol's. `max_tokens` is JSON, or NULL for ours.
bool settings_complete(settings *self, const exchange *owner, const char *max_tokens);

json_int_t settings_integer(const settings *self, const char *option, json_int_t otherwise);

/* adapters.c */

bool exchange_pick_adapter(exchange *self, settings *options);

/* exchange.c */

bool exchange_add_prompt(exchange *self, const settings *options, tl_prompt_kind kind,
                         const void *prompt, size_t size);
bool exchange_add_messages(exchange *self, const settings *options, const json_t *messages);

// Appends `value`, which it takes over, to `list`.
void exchange_append(exchange *self, json_t *list, json_t *value);

// An id for part `index` of a choice, such as "call_…".
json_t *exchange_part_id(const exchange *self, const char *prefix, const choice *of, size_t index);

/* choices.c */

// Whether a piece starts a part of its own.
bool choice_starts_part(const choice *self, const piece *next);

// Adds a piece to the parts or the scores of its choice.
void choice_add(exchange *owner, const piece *next);

// Hands over the scores so far, or gives NULL if none are wanted.
json_t *choice_take_scores(exchange *owner, choice *self);

// All its text or reasoning as one string.
json_t *choice_text(const choice *self, piece_kind kind);

const char *choice_finish_reason(const choice *self);
void choice_free(choice *self);

// A token's text, or "bytes:\xe2\x80" if that is not UTF-8.
json_t *token_text(const exchange *self, tl_token token);
json_t *token_logprob(tl_logprob score);

// {"token", "logprob", "bytes", "top_logprobs"}, as chat and responses have it.
json_t *token_entry(exchange *self, choice *to, const tl_logprob *scores, size_t count);

/* response_input.c: the `input` and `instructions` of a response as messages, which the caller
 * frees either way. */

bool response_messages(json_t **out, const body *given, refusal *why);

/* chunks.c: what chat and completions share. Each takes over the JSON that it is given. */

json_t *chunks_answer(const exchange *self, const char *object, json_t *choices);
void chunks_send(const exchange *self, const char *object, json_t *one_choice, text_buffer *out);
void chunks_end(const exchange *self, const char *object, const refusal *failure, text_buffer *out);

// Takes `stream_options`.
bool chunks_read_options(exchange *self, const settings *options);

#endif
