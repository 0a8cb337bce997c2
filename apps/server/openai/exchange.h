// One call in OpenAI's protocol: its body becomes requests, and what they generate becomes its
// answer. Knows nothing of sockets or threads.
#ifndef SERVER_OPENAI_EXCHANGE_H
#define SERVER_OPENAI_EXCHANGE_H

#include "body.h"
#include "text.h"

enum {
    MAX_CHOICES = 256,           // prompts times n
    MAX_ALTERNATIVES = 20,       // of a token's log-probability
    MAX_LOGPROBS = 1000000,      // in one answer, alternatives included
    MAX_GUIDE_BYTES = 1 << 20,   // of a schema, a grammar or a list of tools
    MAX_COPIED_BYTES = 4 << 20,  // of the other options, times the choices that each copy them
};

// What every call shares, and which must outlive it.
typedef struct service {
    const tl_model *model;
    tl_engine *engine;
    const char *name;            // the "model" of an answer
    const tl_options *defaults;  // request options that a body may override; or NULL
    int64_t longest_answer;  // in tokens, even under a policy that leaves the context; 0 for any
} service;

// The engine's own copy of `name`, or NULL if it has no adapter of that name.
const char *service_adapter(const service *with, const char *name);

typedef struct dialect dialect;
typedef struct exchange exchange;

// For "/v1/chat/completions", "/v1/completions" or "/v1/responses"; otherwise NULL.
const dialect *dialect_find(const char *path);

// Reads a body of `size` bytes, which is not kept, and prepares a request for each prompt. Like
// tl_request_prepare, it may run beside the engine's thread.
bool exchange_open(exchange **out, const service *with, const dialect *kind, const char *json,
                   size_t size, refusal *why);

// The prompt that a chat completion with this body would have, however long. The caller frees
// `*tokens` with tl_free.
bool exchange_tokenize(tl_token **tokens, size_t *count, const service *with, const body *given,
                       refusal *why);

// Frees the requests too.
void exchange_free(exchange *self);

// The caller submits each of these.
size_t exchange_request_count(const exchange *self);
tl_request *exchange_request(const exchange *self, size_t index);

// Whether the body has "stream": true.
bool exchange_streams(const exchange *self);

// Once all requests have finished, without streaming: the response object, which the caller
// frees. NULL if one of them failed.
json_t *exchange_answer(exchange *self, refusal *why);

typedef struct usage {
    json_int_t prompt;
    json_int_t cached;
    json_int_t completion;
    json_int_t reasoning;
} usage;

// The tokens of all its requests, once none is live.
usage exchange_usage(const exchange *self);

/* Streaming. What is read from live requests is copied into pieces, so that one thread can read
 * while another formats the pieces before. The last three calls add server-sent events to `out`. */

typedef struct piece piece;

// Start from zero.
typedef struct piece_list {
    piece *first;
    piece *last;
    bool failed;  // for want of memory
} piece_list;

// Moves all of `from` to the end of `to`.
void pieces_move(piece_list *to, piece_list *from);
void pieces_free(piece_list *self);

// Adds to `out` what request `index` has generated since the last call.
void exchange_read(exchange *self, size_t index, piece_list *out);

void exchange_stream_start(exchange *self, text_buffer *out);

// Empties `pieces`.
void exchange_stream_pieces(exchange *self, piece_list *pieces, text_buffer *out);

// Once no request is live. `why` holds the reason if they were cut off, and gets any other.
void exchange_stream_end(exchange *self, refusal *why, text_buffer *out);

#endif
