// Options for models, engines and requests, and the table that describes them.
#ifndef TOKENLOOM_OPTIONS_H
#define TOKENLOOM_OPTIONS_H

#include "tokenloom/common.h"
#include "tokenloom/guide.h"
#include "tokenloom/sample.h"
#include "tokenloom/watermark.h"

/** The options that were given; the others take their defaults. One set may be handed to a model,
 *  an engine and a request: each copies what it reads. Threads may share one that none changes. */
typedef struct tl_options tl_options;

/** Starts an empty set, which the caller frees. Fails only with TL_ERR_MEMORY. */
TL_API tl_status tl_options_new(tl_options **out, tl_error *error);

TL_API void tl_options_free(tl_options *options);

/* Every setter replaces an earlier value, or adds to it if the option is a list. It fails with
 * TL_ERR_ARGUMENT and changes nothing if the name is unknown (the message suggests the nearest)
 * or the value is of the wrong type or out of range (the message says what is accepted). */

/** Sets an option of any type from text, as a flag gives it: "0.9", "true", "Q8_0", "42=-5". */
TL_API tl_status tl_options_set(tl_options *options, const char *name, const char *text,
                                tl_error *error);

/** Sets an option that takes an integer or a number. */
TL_API tl_status tl_options_set_integer(tl_options *options, const char *name, int64_t value,
                                        tl_error *error);

/** Sets an option that takes a number. */
TL_API tl_status tl_options_set_number(tl_options *options, const char *name, double value,
                                       tl_error *error);

/** Sets an option that is true or false. */
TL_API tl_status tl_options_set_boolean(tl_options *options, const char *name, bool value,
                                        tl_error *error);

/** Sets an option for each field of the JSON object in `size` bytes of `json`, or none if one is
 *  wrong. A null field counts as absent. Malformed JSON fails with TL_ERR_FORMAT. */
TL_API tl_status tl_options_set_json(tl_options *options, const char *json, size_t size,
                                     tl_error *error);

/** The options that were given, as a JSON object that tl_options_set_json takes. The caller frees
 *  `*json` with tl_free. Fails only with TL_ERR_MEMORY. */
TL_API tl_status tl_options_get_json(char **json, const tl_options *options, tl_error *error);

/** Sets `schema` or `grammar` from text that messages then call `source`, such as its file. */
TL_API tl_status tl_options_set_from(tl_options *options, const char *name, const char *text,
                                     const char *source, tl_error *error);

/** Gives requests a guide that the caller has compiled for the model's tokenizer, or none if it is
 *  NULL. The guide must last until they are submitted, and its end tokens end them. */
TL_API void tl_options_set_guide(tl_options *options, const tl_guide *guide);

/** Gives requests a logits processor, or none if it is NULL. It runs on the thread that steps the
 *  engine, on whole rows, before a guide masks them. `user` must last until they finish. */
TL_API void tl_options_set_processor(tl_options *options, tl_logits_processor *processor,
                                     void *user);

/** Finds what can be known to be wrong without a model. Fails with TL_ERR_ARGUMENT, naming both,
 *  for options that cannot work together, and with TL_ERR_FORMAT for a schema that is not JSON. */
TL_API tl_status tl_options_check(const tl_options *options, tl_error *error);

/** Compiles the guide that `options` describe, and fails as the calls of guide.h do, or with
 *  TL_ERR_ARGUMENT if they describe none. With no `end_tokens`, the tokenizer's ends the output. */
TL_API tl_status tl_guide_from_options(tl_guide **out, const tl_tokenizer *tokenizer,
                                       const tl_options *options, const tl_token *end_tokens,
                                       size_t end_token_count, tl_error *error);

/** Fills `out`, whose `size` the caller has set, with the watermark that `options` describe.
 *  `*given`, unless that is NULL, says whether they hold any of its options. Fails with
 *  TL_ERR_ARGUMENT for a wrong size. */
TL_API tl_status tl_watermark_from_options(tl_watermark *out, bool *given,
                                           const tl_options *options, tl_error *error);

/** Gives the sampling of a request with `options`, on a model with no settings of its own: every
 *  number, and DRY's sequence breakers unless `options` name others. The other pointers are the
 *  caller's to set. Under Mirostat, it starts `*mu` and points to it. `out->size` must be set.
 *  Fails with TL_ERR_ARGUMENT if it is wrong, or for options that cannot work together. */
TL_API tl_status tl_sampling_from_options(tl_sampling *out, double *mu, const tl_options *options,
                                          tl_error *error);

typedef struct tl_json_field {
    const char *name;
    const char *value;  // its JSON text as it was written, with no NUL after it
    size_t size;
} tl_json_field;

/** Splits the JSON object in `size` bytes of `json`, for programs that mix fields of their own with
 *  options and must not round a schema's numbers. Values point into `json`; the caller frees `*out`
 *  with tl_free. Fails with TL_ERR_FORMAT, naming `source`, if it is not an object. */
TL_API tl_status tl_json_fields(tl_json_field **out, size_t *count, const char *json, size_t size,
                                const char *source, tl_error *error);

typedef enum tl_option_type {
    TL_OPTION_BOOLEAN = 0,
    TL_OPTION_INTEGER = 1,
    TL_OPTION_NUMBER = 2,
    TL_OPTION_WORD = 3,  // one of a few, in any letter case
    TL_OPTION_TEXT = 4,
    TL_OPTION_TEXT_LIST = 5,
    TL_OPTION_TOKEN_MAP = 6,  // a list of token ids, each with a number
    TL_OPTION_OBJECT = 7,     // a JSON object
    TL_OPTION_SCHEMA = 8,     // a JSON Schema, or its text; numbers and key order stay as written
    TL_OPTION_TOKEN_LIST = 9,
    TL_OPTION_PATH = 10,  // text that names a file or a model: never take it from a stranger
    TL_OPTION_JSON = 11,  // a JSON array or object, kept as written; or text
    TL_OPTION_KEY = 12,   // an unsigned 64-bit integer, in JSON a number or a string of digits
} tl_option_type;

/** The steps that read an option. */
enum {
    TL_SCOPE_HUB = 1,         // finding a model's files
    TL_SCOPE_MODEL = 2,       // loading them
    TL_SCOPE_ENGINE = 4,      // starting an engine
    TL_SCOPE_REQUEST = 8,     // submitting a request
    TL_SCOPE_SCHEDULER = 16,  // beside TL_SCOPE_ENGINE: it bears on requests, not on a tl_sequence
    TL_SCOPE_CACHE = 32,      // beside either: it shapes the KV cache, so also of a tl_sequence
    TL_SCOPE_MESSAGES = 64,   // beside TL_SCOPE_REQUEST: only a conversation takes it
    TL_SCOPE_DRAW = 128,      // beside TL_SCOPE_REQUEST: it shapes the draw, which a search lacks
};

/** A row of the options table. Later versions may add fields at the end. */
typedef struct tl_option_info {
    const char *name;   // "top_p"
    const char *group;  // "Sampling"; the rows of a group are neighbours
    unsigned scope;     // TL_SCOPE_* bits
    tl_option_type type;
    double minimum;  // of an integer or a number, inclusive
    double maximum;
    const char *accepts;       // "a number from 0 to 1"; for a word, all of them: "f16, f32"
    const char *default_text;  // in words, since it may depend on the model or the machine
    const char *help;
} tl_option_info;

/** One row for each `index` from 0, then NULL. Rows last as long as the program. */
TL_API const tl_option_info *tl_option_at(size_t index);

/** For programs that lay a request's options over defaults: whether the option `name`, with the
 *  value that `json` starts with, replaces the default of another with which it could not work. */
TL_API bool tl_option_displaces(const char *name, const char *json, const char *default_name);

/** The one of `count` `names` that `typed` is most likely a misspelling or the start of, or NULL
 *  if none is close. For programs that mix names of their own with those of the table. */
TL_API const char *tl_nearest_name(const char *typed, const char *const *names, size_t count);

#endif
