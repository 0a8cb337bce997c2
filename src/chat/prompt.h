// From a conversation to a prompt's ids.
#ifndef CHAT_PROMPT_H
#define CHAT_PROMPT_H

#include "chat/template.h"

// tl_chat_template_encode for a parsed conversation.
tl_status chat_encode(tl_token **tokens, size_t *count, const tl_chat_template *self,
                      const tl_tokenizer *tokenizer, const json_t *conversation,
                      const tl_chat_options *options, tl_error *error);

#endif
