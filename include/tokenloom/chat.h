// Chat templates: from a conversation to the text and ids that a model was trained on. Needs no
// model and no threads.
#ifndef TOKENLOOM_CHAT_H
#define TOKENLOOM_CHAT_H

#include <time.h>

#include "tokenloom/common.h"
#include "tokenloom/tokenizer.h"

/** A compiled Jinja template, with variables such as `bos_token`. May be shared between threads. */
typedef struct tl_chat_template tl_chat_template;

/** Start from `{.size = sizeof(tl_chat_options)}`; zero is the default of every other field. */
typedef struct tl_chat_options {
    size_t size;
    const struct tm *now;  // the date and time for strftime_now; NULL is the local time
    bool verbatim;         // the variables are any JSON object, and reach the template unchanged
} tl_chat_options;

/** Loads the template and special tokens of a GGUF file or a Hugging Face folder, and no weights.
 *  The caller frees it. Fails with TL_ERR_UNSUPPORTED if there is no template, or with
 *  TL_ERR_FORMAT, naming the file and the line, if it is malformed. */
TL_API tl_status tl_chat_template_load(tl_chat_template **out, const char *path, tl_error *error);

/** Compiles `size` bytes of Jinja, which messages will call `name`. The special tokens are those of
 *  the model at `path`, or none if it is NULL. Otherwise like tl_chat_template_load. */
TL_API tl_status tl_chat_template_from_text(tl_chat_template **out, const char *text, size_t size,
                                            const char *name, const char *path, tl_error *error);

TL_API void tl_chat_template_free(tl_chat_template *chat);

/* A conversation is `size` bytes of JSON: an array of messages in OpenAI's form, or an object that
 * has one as "messages" beside other variables, such as "tools", "add_generation_prompt" (false if
 * absent) and "enable_thinking". `options` may be NULL. Both calls fail with TL_ERR_FORMAT, naming
 * the place, if it is malformed, or with TL_ERR_ARGUMENT if the template refuses it. */

/** Renders a conversation as UTF-8, with a NUL after its `*text_size` bytes. The caller frees
 *  `*text` with tl_free. The text no longer shows which markers came from messages, so get ids from
 *  tl_chat_template_encode and not from it. */
TL_API tl_status tl_chat_template_render(char **text, size_t *text_size,
                                         const tl_chat_template *chat, const char *conversation,
                                         size_t size, const tl_chat_options *options,
                                         tl_error *error);

/** Renders and tokenizes a conversation. Only the template makes special tokens: one that is spelt
 *  out in a message stays text, and no BOS is added. The caller frees `*tokens` with tl_free. */
TL_API tl_status tl_chat_template_encode(tl_token **tokens, size_t *count,
                                         const tl_chat_template *chat,
                                         const tl_tokenizer *tokenizer, const char *conversation,
                                         size_t size, const tl_chat_options *options,
                                         tl_error *error);

#endif
