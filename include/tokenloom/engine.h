// Generating text: an engine steps any number of requests on one model.
#ifndef TOKENLOOM_ENGINE_H
#define TOKENLOOM_ENGINE_H

#include "tokenloom/common.h"
#include "tokenloom/model.h"
#include "tokenloom/options.h"

/** Threads, a KV cache and a queue of requests. It works only inside the caller's calls, and
 *  belongs, with its requests and sequences, to one thread at a time. It keeps the keys and values
 *  of the last request to end, so that a prompt with the same start computes only the rest. */
typedef struct tl_engine tl_engine;

/** One prompt and its answer. The answer does not depend on the other requests. */
typedef struct tl_request tl_request;

typedef enum tl_finish_reason {
    TL_FINISH_NONE = 0,       // the request is still live
    TL_FINISH_STOP = 1,       // an end token, a stop string, or a guide's document is whole
    TL_FINISH_LENGTH = 2,     // `max_tokens` or the context ended it, or made a guide close it
    TL_FINISH_CANCELLED = 3,  // tl_request_cancel, or tl_engine_free
    TL_FINISH_ERROR = 4,      // tl_request_status gives the cause
} tl_finish_reason;

/** Starts an engine with the TL_SCOPE_ENGINE options; `options` may be NULL. `model` must outlive
 *  it. Fails with TL_ERR_CONTEXT if `context` is above the model's trained length,
 *  TL_ERR_UNSUPPORTED if this CPU lacks `isa`, or TL_ERR_ARGUMENT if `weights` is not what the
 *  model holds or `draft_model` has another vocabulary; and as tl_model_load does for that. */
TL_API tl_status tl_engine_new(tl_engine **out, const tl_model *model, const tl_options *options,
                               tl_error *error);

/** Cancels the live requests. They can still be read, and must still be freed. */
TL_API void tl_engine_free(tl_engine *engine);

/** The instruction set in use, such as "avx2". The string lasts as long as the program. */
TL_API const char *tl_engine_isa(const tl_engine *engine);

/** The most tokens that a sequence, or a prompt with its answer, can hold. */
TL_API size_t tl_engine_context(const tl_engine *engine);

/** Runs one forward pass, which gives each live request its next token, or more with a draft, or
 * takes in a part of its prompt; if there are more than `batch_size`, they take turns. A failure
 * ends only the request that caused it. Returns how many are still live. */
TL_API size_t tl_engine_step(tl_engine *engine);

/** Submits `size` bytes of text to be continued, with the TL_SCOPE_REQUEST options; `options` may
 *  be NULL. Special tokens are added and parsed, and an empty prompt starts from the model's BOS.
 *  The caller frees the request. Fails with TL_ERR_CONTEXT if the prompt leaves no room for an
 *  answer, or TL_ERR_ARGUMENT if an option does not fit the model or contradicts the engine. With
 *  a guide it also fails as tl_guide_from_options and tl_guide_start do. */
TL_API tl_status tl_request_from_text(tl_request **out, tl_engine *engine, const char *text,
                                      size_t size, const tl_options *options, tl_error *error);

/** The same for `count` token ids, which are copied and to which nothing is added. Works on a
 *  model without a tokenizer too; the answer then has no text. */
TL_API tl_status tl_request_from_tokens(tl_request **out, tl_engine *engine, const tl_token *tokens,
                                        size_t count, const tl_options *options, tl_error *error);

/** The same for the next turn of a conversation, which is JSON as in tl_chat_template_encode, but
 *  with "add_generation_prompt" true if absent. Only this call takes the options `system`,
 *  `chat_template` and `chat_template_kwargs`. Also fails as that function does, and with
 *  TL_ERR_UNSUPPORTED if there is no template. */
TL_API tl_status tl_request_from_messages(tl_request **out, tl_engine *engine,
                                          const char *conversation, size_t size,
                                          const tl_options *options, tl_error *error);

/** Ends a live request and keeps what it has generated. */
TL_API void tl_request_cancel(tl_request *request);

/** Cancels the request if it is live, and frees it. */
TL_API void tl_request_free(tl_request *request);

/** Why the request ended, or TL_FINISH_NONE. */
TL_API tl_finish_reason tl_request_finish_reason(const tl_request *request);

/** The failure that ended the request, or TL_OK. With `unenforced` as `warn`, TL_ERR_INVALID means
 *  that the answer is whole, but fails a keyword that was not enforced. */
TL_API tl_status tl_request_status(const tl_request *request, tl_error *error);

/* The request owns what the next three calls return, which lasts until the next step or cancel.
 * Text is whole UTF-8 characters with a NUL after them; it may also hold NULs, which `*size`
 * counts. `size` may be NULL. */

/** The text that is new since the last read, perhaps none. It never holds part of a stop string. */
TL_API const char *tl_request_read(tl_request *request, size_t *size);

/** All the text so far, whether read or not. */
TL_API const char *tl_request_text(const tl_request *request, size_t *size);

/** The tokens generated so far. An end token that stopped the request is not among them. */
TL_API const tl_token *tl_request_tokens(const tl_request *request, size_t *count);

/** The result so far as one line of JSON, as `tokenloom run --report` prints it.
 *  The caller frees `*json` with tl_free. Fails only with TL_ERR_MEMORY. */
TL_API tl_status tl_request_result(char **json, const tl_request *request, tl_error *error);

#endif
