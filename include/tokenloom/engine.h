// Generating text: an engine steps any number of requests on one model.
#ifndef TOKENLOOM_ENGINE_H
#define TOKENLOOM_ENGINE_H

#include "tokenloom/common.h"
#include "tokenloom/model.h"
#include "tokenloom/options.h"
#include "tokenloom/sample.h"

/** Threads, a KV cache and a queue of requests. It works only inside the caller's calls, and
 *  belongs, with its requests and sequences, to one thread at a time; see tl_request_prepare for
 *  what other threads may do. It keeps the keys and values of recent requests, so that a prompt
 *  with the same start computes only the rest. */
typedef struct tl_engine tl_engine;

/** One prompt and its answer. The answer does not depend on the other requests. */
typedef struct tl_request tl_request;

typedef enum tl_finish_reason {
    TL_FINISH_NONE = 0,        // the request is still live
    TL_FINISH_STOP = 1,        // an end token, a stop string, or a guide's document is whole
    TL_FINISH_LENGTH = 2,      // `max_tokens` or the context ended it, or made a guide close it
    TL_FINISH_CANCELLED = 3,   // tl_request_cancel, or tl_engine_free
    TL_FINISH_ERROR = 4,       // tl_request_status gives the cause
    TL_FINISH_TOOL_CALLS = 5,  // as TL_FINISH_STOP, and the answer calls a tool
} tl_finish_reason;

/** What the option `device` can name, as one line of JSON: {"devices": [...], "notes": [...]}. Each
 *  has "device", "name", "kind" (cpu, discrete, integrated, virtual, software or other),
 *  "memory_bytes", and "lacks", which is null if it can be used. A note says why no GPU is listed.
 *  The caller frees `*json` with tl_free. Fails only with TL_ERR_MEMORY. */
TL_API tl_status tl_devices_describe(char **json, tl_error *error);

/** Starts an engine with the TL_SCOPE_ENGINE options; `options` may be NULL. `model` must outlive
 *  it. Fails with TL_ERR_CONTEXT if `context` is above what the model reaches,
 *  TL_ERR_UNSUPPORTED if this CPU lacks `isa`, or TL_ERR_ARGUMENT if `weights` is not what the
 *  model holds or `draft_model` has another vocabulary; and as tl_model_load does for that.
 *  A `prompt_cache` that is damaged, another model's or no such cache fails with TL_ERR_FORMAT.
 *  A `device` that is missing or lacks a feature fails with TL_ERR_UNSUPPORTED, and one that is too
 *  small with TL_ERR_MEMORY. Once a GPU is lost, every pass fails with TL_ERR_DEVICE. */
TL_API tl_status tl_engine_new(tl_engine **out, const tl_model *model, const tl_options *options,
                               tl_error *error);

/** Cancels the live requests. They can still be read, and must still be freed. So must one
 *  that was only prepared, before its model is; it can no longer be submitted. */
TL_API void tl_engine_free(tl_engine *engine);

/** The instruction set in use, such as "avx2", or "vulkan" on a GPU. The string lasts as long as
 *  the program. */
TL_API const char *tl_engine_isa(const tl_engine *engine);

/** Things that the user should be told, such as that the GPU is software: one line for each `index`
 *  from 0, then NULL. The engine owns them. */
TL_API const char *tl_engine_note(const tl_engine *engine, size_t index);

/** The most tokens that a sequence, or a prompt with its answer, can hold. `kv_policy` streaming
 *  goes on past it, if its budget fits. */
TL_API size_t tl_engine_context(const tl_engine *engine);

/** The NAME of each `lora` that the engine was given as NAME=FOLDER, for `index` from 0, then NULL.
 *  A request picks one with its own `lora`. One that does not, or that has the engine's value,
 *  gets the adapter that has no name, if any. Any thread may call this. */
TL_API const char *tl_engine_adapter_name(const tl_engine *engine, size_t index);

typedef enum tl_engine_figure {
    TL_ENGINE_RUNNING = 0,          // live sequences that hold keys and values
    TL_ENGINE_WAITING = 1,          // live sequences that wait for rows or for memory
    TL_ENGINE_KV_BYTES_LIMIT = 2,   // `kv_memory`
    TL_ENGINE_KV_BYTES_LIVE = 3,    // held by running sequences
    TL_ENGINE_KV_BYTES_CACHED = 4,  // held only for later prompts, and given up on demand
    TL_ENGINE_PREEMPTIONS = 5,      // times that a sequence gave up its memory, to be recomputed
    TL_ENGINE_KV_TOKENS_LIMIT = 6,  // that `kv_memory` holds, if none is evicted
} tl_engine_figure;

/** One of the engine's figures, or -1 for one that this version does not have. */
TL_API int64_t tl_engine_get(const tl_engine *engine, tl_engine_figure figure);

/** Runs one forward pass, which gives each running sequence its next token, or more with a draft,
 *  and takes in a part of the oldest prompts. A failure ends only the sequence that caused it.
 *  Returns how many are still live. */
TL_API size_t tl_engine_step(tl_engine *engine);

/** Submits `size` bytes of text to be continued, with the TL_SCOPE_REQUEST options; `options` may
 *  be NULL. Special tokens are added and parsed, and an empty prompt starts from the model's BOS.
 *  The caller frees the request. Fails with TL_ERR_CONTEXT if the prompt leaves no room for an
 *  answer or the request could never fit `kv_memory`, or TL_ERR_ARGUMENT if an option does not fit
 *  the model or contradicts the engine. With a guide it also fails as tl_guide_from_options and
 *  tl_guide_start do. */
TL_API tl_status tl_request_from_text(tl_request **out, tl_engine *engine, const char *text,
                                      size_t size, const tl_options *options, tl_error *error);

/** The same for `count` token ids, which are copied and to which nothing is added. Works on a
 *  model without a tokenizer too; the answer then has no text. */
TL_API tl_status tl_request_from_tokens(tl_request **out, tl_engine *engine, const tl_token *tokens,
                                        size_t count, const tl_options *options, tl_error *error);

/** The same for the next turn of a conversation, which is JSON as in tl_chat_template_encode, but
 *  with "add_generation_prompt" true if absent. Only this call takes the TL_SCOPE_MESSAGES
 *  options; "tools" in the conversation count as that option. Also fails as that function does, and
 *  with TL_ERR_UNSUPPORTED if there is no template. */
TL_API tl_status tl_request_from_messages(tl_request **out, tl_engine *engine,
                                          const char *conversation, size_t size,
                                          const tl_options *options, tl_error *error);

/** The prompt that such a request would have, even if it is too long for any context. Fails as that
 *  call does for the conversation and its template. Any thread may call this. The caller frees
 *  `*tokens` with tl_free. */
TL_API tl_status tl_model_encode_messages(tl_token **tokens, size_t *count, const tl_model *model,
                                          const char *conversation, size_t size,
                                          const tl_options *options, tl_error *error);

typedef enum tl_prompt_kind {
    TL_PROMPT_TEXT = 0,      // as for tl_request_from_text
    TL_PROMPT_TOKENS = 1,    // as for tl_request_from_tokens; the size is their count
    TL_PROMPT_MESSAGES = 2,  // as for tl_request_from_messages
} tl_prompt_kind;

/** Does the slow part of those three calls, and fails as they do: it renders the template,
 *  tokenises, and compiles the guide or finds it among the engine's recent ones. Any number of
 *  threads may call it while another steps the engine. Until the request is submitted, and again
 *  once it has finished, any one thread may read and free it. */
TL_API tl_status tl_request_prepare(tl_request **out, tl_engine *engine, tl_prompt_kind kind,
                                    const void *prompt, size_t size, const tl_options *options,
                                    tl_error *error);

/** Queues a prepared request, on the engine's thread. It takes no time to speak of, and does
 *  nothing to a request that was already submitted or cancelled. */
TL_API void tl_request_submit(tl_request *request);

/** How many answers the request has: its option `n`. */
TL_API size_t tl_request_sequence_count(const tl_request *request);

/** One of them, or NULL past the last. The request owns it, so freeing it does nothing; every other
 *  call works on it. A request with one is that sequence itself. A request with several is live
 *  while any of them is, fails if any does, and is otherwise read as its first. */
TL_API tl_request *tl_request_sequence(const tl_request *request, size_t index);

/** Ends a live request and keeps what it has generated. */
TL_API void tl_request_cancel(tl_request *request);

/** Cancels the request if it is live, and frees it. */
TL_API void tl_request_free(tl_request *request);

/** Why the request ended, or TL_FINISH_NONE. */
TL_API tl_finish_reason tl_request_finish_reason(const tl_request *request);

/** The failure that ended the request, or TL_OK. With `unenforced` as `warn`, TL_ERR_INVALID means
 *  that the answer is whole, but fails a keyword that was not enforced. */
TL_API tl_status tl_request_status(const tl_request *request, tl_error *error);

/* The request owns what the next five calls return, which lasts until the next step or cancel.
 * Text is whole UTF-8 characters with a NUL after them; it may also hold NULs, which `*size`
 * counts. `size` may be NULL. */

/** The text that is new since the last read, perhaps none. It never holds part of a stop string. */
TL_API const char *tl_request_read(tl_request *request, size_t *size);

/** All the text so far, whether read or not. */
TL_API const char *tl_request_text(const tl_request *request, size_t *size);

/** The tokens generated so far. An end token that stopped the request is not among them. */
TL_API const tl_token *tl_request_tokens(const tl_request *request, size_t *count);

/** The prompt's tokens, as the model sees them. */
TL_API const tl_token *tl_request_prompt(const tl_request *request, size_t *count);

/** The token at `offset` from the start of the prompt, with its raw log-probability;
 *  `*top` gets the best `*top_count` there, in order, unless `top` is NULL. The option
 *  `prompt_logprobs` asks for the prompt's and `logprobs` for the answer's. NULL at offset 0, and
 *  where it was not asked for or is not yet computed. */
TL_API const tl_logprob *tl_request_logprob(const tl_request *request, size_t offset,
                                            const tl_logprob **top, size_t *top_count);

typedef enum tl_request_figure {
    TL_REQUEST_SEED = 0,
    TL_REQUEST_PROMPT_TOKENS = 1,
    TL_REQUEST_COMPLETION_TOKENS = 2,  // of all its sequences
    TL_REQUEST_CACHED_TOKENS = 3,      // of the prompt's, those that it did not have to compute
    TL_REQUEST_BUDGET_STEERED = 4,     // 1 if the token limit made a guide close its document
    TL_REQUEST_REASONING_TOKENS = 5,   // of the completion tokens, the thinking and its markers
    TL_REQUEST_MAX_TOKENS = 6,  // that an answer can have: `max_tokens`, or what the context leaves
    TL_REQUEST_CONTEXT = 7,     // the most tokens of prompt and answer, under its policy and method
} tl_request_figure;

/** One of the request's figures so far, or -1 for one that this version does not have. */
TL_API int64_t tl_request_get(const tl_request *request, tl_request_figure figure);

/** The result so far as one line of JSON, as `tokenloom run --report` prints it.
 *  The caller frees `*json` with tl_free. Fails only with TL_ERR_MEMORY. */
TL_API tl_status tl_request_result(char **json, const tl_request *request, tl_error *error);

#endif
