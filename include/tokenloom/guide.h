// Guides: which tokens may come next, so that the output is complete and valid. Needs no model.
#ifndef TOKENLOOM_GUIDE_H
#define TOKENLOOM_GUIDE_H

#include "tokenloom/common.h"
#include "tokenloom/tokenizer.h"

/** A compiled guide. May be shared between threads, whose sequences then share its cached masks.
 *  Once its automaton has run out of memory, or past its limit on size, nesting or work, every
 *  sequence under it fails with that error; compile it again. */
typedef struct tl_guide tl_guide;

/** One sequence's way through a guide. Belongs to one thread at a time. */
typedef struct tl_guide_state tl_guide_state;

typedef enum tl_whitespace {
    TL_WHITESPACE_SPACED = 0,   // one space after each comma and colon
    TL_WHITESPACE_COMPACT = 1,  // none
    TL_WHITESPACE_FREE = 2,     // up to 40 characters wherever JSON allows it inside a document
} tl_whitespace;

/** Start from `{.size = sizeof(tl_guide_options)}`; zero is the default of every other field. */
typedef struct tl_guide_options {
    size_t size;
    const char *name;  // what messages call the schema or grammar, such as its file
    // The tokens that end the output; by default, the tokenizer's end token.
    const tl_token *end_tokens;
    size_t end_token_count;
    // These three are for JSON. Other guides refuse them.
    tl_whitespace whitespace;
    bool any_property_order;
    bool allow_unenforced;  // leave out, with a note, a keyword that would be refused
} tl_guide_options;

/* Each of the next calls compiles a guide for `tokenizer`, which must outlive it; nothing else is
 * kept, and `options` may be NULL. They fail with TL_ERR_FORMAT for bad syntax, TL_ERR_ARGUMENT if
 * no output would be valid, and TL_ERR_UNSUPPORTED, naming the part, rather than enforce less than
 * is asked. */

/** Documents that are valid under a JSON Schema, of draft 4 to 2020-12. */
TL_API tl_status tl_guide_from_schema(tl_guide **out, const tl_tokenizer *tokenizer,
                                      const char *schema, size_t size,
                                      const tl_guide_options *options, tl_error *error);

/** Any JSON document. */
TL_API tl_status tl_guide_from_json(tl_guide **out, const tl_tokenizer *tokenizer,
                                    const tl_guide_options *options, tl_error *error);

/** Texts that match `pattern` as a whole. */
TL_API tl_status tl_guide_from_regex(tl_guide **out, const tl_tokenizer *tokenizer,
                                     const char *pattern, size_t size,
                                     const tl_guide_options *options, tl_error *error);

/** Texts of a GBNF grammar's rule `root`. */
TL_API tl_status tl_guide_from_grammar(tl_guide **out, const tl_tokenizer *tokenizer,
                                       const char *grammar, size_t size,
                                       const tl_guide_options *options, tl_error *error);

/** One of `count` texts. */
TL_API tl_status tl_guide_from_choices(tl_guide **out, const tl_tokenizer *tokenizer,
                                       const char *const *choices, size_t count,
                                       const tl_guide_options *options, tl_error *error);

/** The same `count` tokens at every step. The output can end only if an end token is among them. */
TL_API tl_status tl_guide_from_tokens(tl_guide **out, const tl_tokenizer *tokenizer,
                                      const tl_token *tokens, size_t count,
                                      const tl_guide_options *options, tl_error *error);

/** Sets, in the zeroed `mask`, the bit of each token that may follow the `count` `tokens` of an
 *  output, and says whether the output may end there; the bits of end tokens follow from that.
 *  Must give the same answer for the same tokens. Returning false fails with TL_ERR_CANCELLED. */
typedef bool tl_guide_callback(void *user, const tl_token *tokens, size_t count, uint32_t *mask,
                               bool *accepting);

/** What `callback` allows. It runs on the thread that uses a state; `user` must outlive the
 *  guide. */
TL_API tl_status tl_guide_from_callback(tl_guide **out, const tl_tokenizer *tokenizer,
                                        tl_guide_callback *callback, void *user,
                                        const tl_guide_options *options, tl_error *error);

/** The guide lasts until its states are freed too. */
TL_API void tl_guide_free(tl_guide *guide);

/** What the user should be told, such as a keyword that is not enforced: one line for each `index`
 *  from 0, then NULL. The guide owns them. */
TL_API const char *tl_guide_note(const tl_guide *guide, size_t index);

/** The length of a mask. Token t is bit t % 32 of word t / 32. */
TL_API size_t tl_guide_mask_words(const tl_guide *guide);

#define TL_NO_BUDGET SIZE_MAX

/** Starts an output that will be complete within `max_tokens`, or TL_NO_BUDGET; an end token needs
 *  no room. Fails with TL_ERR_LIMIT, saying how many tokens are needed, if no document fits, and
 *  TL_ERR_NO_TOKEN if the vocabulary cannot spell one. A guide from tokens or a callback has no
 *  document to complete, and just allows no token past `max_tokens`. */
TL_API tl_status tl_guide_start(tl_guide_state **out, const tl_guide *guide, size_t max_tokens,
                                tl_error *error);

/** An independent copy, which the caller frees. */
TL_API tl_status tl_guide_fork(tl_guide_state **out, const tl_guide_state *state, tl_error *error);

TL_API void tl_guide_state_free(tl_guide_state *state);

enum {
    // Also allow tokens that would leave too little room. Near the limit this is much quicker, so
    // choose under it first, and ask tl_guide_allows about the choice.
    TL_GUIDE_IGNORE_BUDGET = 1,
    // Allow only tokens that bring the end nearer, and only end tokens once it is reached.
    TL_GUIDE_FINISH = 2,
};

/* The next calls take TL_GUIDE_* `flags`. An end token is allowed exactly when the state is
 * accepting, and nothing is allowed after one. */

/** Writes the tokens that may come next. */
TL_API tl_status tl_guide_mask(uint32_t *mask, tl_guide_state *state, unsigned flags,
                               tl_error *error);

/** Whether `token` may come next. */
TL_API tl_status tl_guide_allows(bool *out, tl_guide_state *state, tl_token token, unsigned flags,
                                 tl_error *error);

/** Sets to -inf each of `count` logits whose token may not come next; `count` may be above the
 *  tokenizer's size. Fails with TL_ERR_NO_TOKEN, and changes nothing, if no token is allowed. */
TL_API tl_status tl_guide_apply(float *logits, size_t count, tl_guide_state *state, unsigned flags,
                                tl_error *error);

/** Gives the allowed token with the highest of `count` logits, without advancing. Fails with
 *  TL_ERR_ARGUMENT for a NaN, a +inf or too few logits, and TL_ERR_NO_TOKEN if every allowed token
 *  has -inf. */
TL_API tl_status tl_guide_greedy(tl_token *out, tl_guide_state *state, const float *logits,
                                 size_t count, unsigned flags, tl_error *error);

/** Takes `token`. Fails with TL_ERR_INVALID, and changes nothing, if it is not allowed. */
TL_API tl_status tl_guide_advance(tl_guide_state *state, tl_token token, tl_error *error);

/** Takes back the last `count` tokens. Fails with TL_ERR_ARGUMENT if there are fewer. */
TL_API tl_status tl_guide_roll_back(tl_guide_state *state, size_t count, tl_error *error);

/** Whether the output so far is a complete document. */
TL_API bool tl_guide_accepting(const tl_guide_state *state);

/** Whether an end token has been taken. */
TL_API bool tl_guide_ended(const tl_guide_state *state);

/** The bytes that every valid output has next, up to 1,024; often none, and perhaps ending inside a
 *  character. They last until the next call on `state`. */
TL_API tl_status tl_guide_forced_text(const char **text, size_t *size, tl_guide_state *state,
                                      tl_error *error);

#endif
