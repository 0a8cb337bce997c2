// One guide for a whole answer: its thinking, then content or calls.
#ifndef GUIDE_ANSWER_H
#define GUIDE_ANSWER_H

#include "chat/answer_form.h"
#include "tokenloom/guide.h"

// A guide that allows any tokens, for content that is free.
tl_status guide_from_anything(tl_guide **out, const tl_tokenizer *tokenizer,
                              const tl_guide_options *options, tl_error *error);

// Makes a new guide with a term, which has no states yet, the content of an answer of this form.
// `options` are for the tools' arguments. After a failure the guide can only be freed.
tl_status guide_extend_to_answer(tl_guide *self, const answer_form *form,
                                 const tl_guide_options *options, tl_error *error);

// As tl_guide_start, and the thinking is closed once it has `thinking_budget` tokens.
tl_status guide_start_answer(tl_guide_state **out, const tl_guide *guide, size_t max_tokens,
                             size_t thinking_budget, tl_error *error);

#endif
