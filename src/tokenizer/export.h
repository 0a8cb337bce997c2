// What the writers of tokenizer files share.
#ifndef TOKENIZER_EXPORT_H
#define TOKENIZER_EXPORT_H

#include "tokenizer/pipeline.h"

#define FAIL_INEXPRESSIBLE(error, ...) FAIL((error), TL_ERR_UNSUPPORTED, __VA_ARGS__)

// How a token is found before the model runs.
typedef struct added_entry {
    const added_token *item;  // NULL for most tokens
    bool normalized;
} added_entry;

typedef struct exporter {
    const tl_tokenizer *tokenizer;
    const vocabulary *tokens;
    added_entry *added;  // by token
    bpe_scratch scratch;
    buffer spelling;
    buffer file;  // the result
    tl_error *error;
} exporter;

// Fills `added`.
tl_status export_find_added(exporter *self);
void export_close(exporter *self);

// Gives the spelling of `token` in a tokenizer.json, which lasts until the next call.
tl_status export_spelling(exporter *self, tl_token token, const char **out);

// Both take `value` over, even when they fail, as they do if it is NULL.
tl_status export_set(exporter *self, json_t *object, const char *key, json_t *value);
tl_status export_append(exporter *self, json_t *list, json_t *value);

// Each fills `file`. What a rank file has no place for goes into the object `rest`.
tl_status export_json(exporter *self);
tl_status export_tiktoken(exporter *self, json_t *rest);

// Sets the normalizer, pre-tokenizer, post-processor and decoder of a tokenizer.json.
tl_status export_components(exporter *self, json_t *root);

// Appends the pairs of a BPE model, first merge first, to a list that the caller frees.
tl_status export_merges(exporter *self, token_list *pairs);

// The reverse: gives each token the rank of the first merge that makes it, or else NO_RANK. Fails
// unless the model merges as those ranks would.
tl_status export_ranks(exporter *self, int32_t *ranks);

// An added token is cut out of a text first, unless the text has a space for its mark.
bool export_can_be_merged(const exporter *self, tl_token token);

// Whether a rank file has a line for `token`.
bool export_is_ranked(const exporter *self, tl_token token);

// Fails unless the model merges as the ids of those tokens would, taken as ranks.
tl_status export_check_ranks(exporter *self);

#endif
