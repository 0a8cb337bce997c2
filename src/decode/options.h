// Reading a set of options. Every function takes NULL for an empty set.
#ifndef DECODE_OPTIONS_H
#define DECODE_OPTIONS_H

#include "base/json.h"
#include "chat/answer_form.h"
#include "format/blocks.h"
#include "tokenloom/options.h"

// The value in stored form (see option_values.h), or NULL if it was not given.
const json_t *option_given(const tl_options *options, const char *name);

int64_t option_integer(const tl_options *options, const char *name, int64_t otherwise);
double option_number(const tl_options *options, const char *name, double otherwise);
bool option_is_true(const tl_options *options, const char *name);

// For a word or a text. The set owns the string.
const char *option_text(const tl_options *options, const char *name, const char *otherwise);

// Whether this word was given.
bool option_is(const tl_options *options, const char *name, const char *word);

// What messages call the guide that option `name` gives: its source, or else `name`.
const char *option_source(const tl_options *options, const char *name);

// The guide that was handed over compiled, or NULL.
const tl_guide *option_guide(const tl_options *options);

// The form of an answer that may have thinking or calls, or NULL. The set only borrows it.
void options_set_form(tl_options *options, const answer_form *form);
const answer_form *option_form(const tl_options *options);

typedef struct given_processor {
    tl_logits_processor *function;  // or NULL
    void *context;
} given_processor;

given_processor option_processor(const tl_options *options);

// For a word that names a block type.
block_type option_block_type(const tl_options *options, const char *name, block_type otherwise);

// The option `threads`, or what the machine allows.
int option_threads(const tl_options *options);

// A new set with the same values, which the caller frees.
tl_status options_copy(tl_options **out, const tl_options *options, tl_error *error);

#endif
