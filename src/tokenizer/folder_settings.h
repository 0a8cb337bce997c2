// What a Hugging Face folder says of its tokenizer and its chat template.
#ifndef TOKENIZER_FOLDER_SETTINGS_H
#define TOKENIZER_FOLDER_SETTINGS_H

#include "base/json.h"

typedef struct folder_settings {
    json_t *values;
    json_t *map;  // those of them that special_tokens_map.json gave, or NULL
} folder_settings;

// As in transformers, special_tokens_map.json overrides a tokenizer_config.json from before there
// was added_tokens_decoder, and is otherwise not read. Either may be absent. The caller frees `out`
// after a failure too.
tl_status folder_settings_read(folder_settings *out, const char *folder, tl_error *error);
void folder_settings_free(folder_settings *self);

// The name of the file that gave the setting `key`.
const char *folder_settings_file(const folder_settings *self, const char *key);

// Reads the JSON object `name` in `folder`. An optional file that is absent gives an empty object.
// The caller calls json_decref.
tl_status folder_read_object(json_t **out, const char *folder, const char *name, bool optional,
                             tl_error *error);

// The text of a token as settings name it: a string, or an object with "content". Else NULL.
json_t *settings_token(json_t *value);

#endif
