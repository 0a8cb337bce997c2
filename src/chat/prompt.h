// From a conversation to a prompt's ids.
#ifndef CHAT_PROMPT_H
#define CHAT_PROMPT_H

#include "chat/template.h"

// The two halves of tl_chat_template_encode, for a parsed conversation.
tl_status chat_render(jinja_output *out, const tl_chat_template *self, const json_t *conversation,
                      const tl_chat_options *given, tl_error *error);
tl_status chat_encode_output(tl_token **tokens, size_t *count, const tl_tokenizer *tokenizer,
                             const jinja_output *output, tl_error *error);

#endif
