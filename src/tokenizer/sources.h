// Tells the kinds of vocabulary file apart, and hands each to its reader.
#ifndef TOKENIZER_SOURCES_H
#define TOKENIZER_SOURCES_H

#include "tokenizer/pipeline.h"

// What messages call a vocabulary that has no path.
#define MEMORY_SOURCE "the tokenizer's text"

// Each fills an empty tokenizer. Messages of failure name the file.
tl_status pipeline_from_path(tl_tokenizer *self, const char *path,
                             const tl_tokenizer_options *options, tl_error *error);
tl_status pipeline_from_memory(tl_tokenizer *self, fragment content,
                               const tl_tokenizer_options *options, tl_error *error);

// Whether the first line looks like one of a rank file.
bool tiktoken_starts(fragment content);

// `regex` is the option, or NULL. Messages of failure do not name the file.
tl_status pipeline_from_tiktoken(tl_tokenizer *self, fragment content, const char *regex,
                                 tl_error *error);

// Reads vocab.json and merges.txt. `settings` are the values of folder_settings_read.
tl_status pipeline_from_vocab_merges(tl_tokenizer *self, const char *folder, json_t *settings,
                                     const char *regex, tl_error *error);

#endif
