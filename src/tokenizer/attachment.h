// A place for what a later layer works out from a tokenizer and wants to keep as long as it.
#ifndef TOKENIZER_ATTACHMENT_H
#define TOKENIZER_ATTACHMENT_H

#include "tokenloom/tokenizer.h"

// NULL until something is attached.
const void *tokenizer_attached(const tl_tokenizer *tokenizer);

// Hands `made` to the tokenizer, and gives what is attached. If another thread was first, that is
// its value, and `made` is freed.
const void *tokenizer_attach(const tl_tokenizer *tokenizer, void *made, void (*free_made)(void *));

#endif
