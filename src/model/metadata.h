// A model's settings by key, read in one way whether a JSON file or a GGUF header holds them.
#ifndef MODEL_METADATA_H
#define MODEL_METADATA_H

#include "base/json.h"
#include "format/gguf.h"

typedef struct metadata {
    json_t *values;
    const char *path;    // of the file, for messages
    const char *prefix;  // of every key asked for
} metadata;

// A key that is not applied, and the value at which that changes nothing.
typedef struct neutral_key {
    const char *key;
    double neutral;  // false is 0 and true is 1; NAN where only null or an empty list will do
} neutral_key;

typedef struct value_text {
    char text[200];
} value_text;

// The file's keys as one object, which the caller frees with json_decref. Long strings are cut
// short, and an array becomes a string that says so.
tl_status metadata_from_gguf(json_t **out, const gguf_file *file, tl_error *error);

// NULL for a key that is NULL, absent or null.
json_t *metadata_get(const metadata *self, const char *key);

tl_status metadata_require(const metadata *self, const char *key, tl_error *error);

// Where metadata_get finds nothing, `*value` stays as it was. Another type, or a value outside
// `least` to `most`, fails, naming the file and the key.
tl_status metadata_integer(const metadata *self, const char *key, int least, int most, int *value,
                           tl_error *error);
tl_status metadata_number(const metadata *self, const char *key, double least, double most,
                          double *value, tl_error *error);
tl_status metadata_bool(const metadata *self, const char *key, bool *value, tl_error *error);
tl_status metadata_string(const metadata *self, const char *key, const char **value,
                          tl_error *error);

bool metadata_is_neutral(const metadata *self, neutral_key key);

// "KEY = VALUE", for a message.
value_text metadata_quote(const metadata *self, const char *key);

#endif
