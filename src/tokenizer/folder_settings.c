// Reads a folder's tokenizer_config.json and special_tokens_map.json as one set of settings.
#include "tokenizer/folder_settings.h"

#include <stdlib.h>

#include "base/file.h"

static const char CONFIG[] = "tokenizer_config.json";
static const char MAP[] = "special_tokens_map.json";
static const char TOKEN_LIST[] = "additional_special_tokens";

tl_status folder_read_object(json_t **out, const char *folder, const char *name, bool optional,
                             tl_error *error) {
    *out = NULL;
    char *path = path_join(folder, name);
    if (!path) {
        return FAIL_MEMORY(error);
    }
    tl_status status = TL_OK;
    if (optional && path_kind_of(path) == PATH_MISSING) {
        *out = json_object();
        status = *out ? TL_OK : FAIL_MEMORY(error);
    } else {
        status = json_read_object(out, path, error);
    }
    free(path);
    return status;
}

json_t *settings_token(json_t *value) {
    json_t *text = json_is_object(value) ? json_object_get(value, "content") : value;
    return json_is_string(text) ? text : NULL;
}

// The one setting to which the map adds, rather than replace it.
static bool join_lists(folder_settings *self) {
    json_t *list = json_object_get(self->values, TOKEN_LIST);
    const json_t *more = json_object_get(self->map, TOKEN_LIST);
    if (!json_is_array(list) || !json_is_array(more)) {
        return true;
    }
    json_t *known = json_object();
    bool done = known != NULL;
    const size_t own = json_array_size(list);
    for (size_t i = 0; done && i < own + json_array_size(more); i++) {
        json_t *token = i < own ? json_array_get(list, i) : json_array_get(more, i - own);
        const char *text = json_string_value(settings_token(token));
        if (!text || !json_object_get(known, text)) {
            done = (i < own || json_array_append(list, token) == 0) &&
                   (!text || json_object_set_new(known, text, json_null()) == 0);
        }
    }
    json_decref(known);
    return done && json_object_set(self->map, TOKEN_LIST, list) == 0;
}

tl_status folder_settings_read(folder_settings *out, const char *folder, tl_error *error) {
    *out = (folder_settings){0};
    TRY(folder_read_object(&out->values, folder, CONFIG, true, error));
    if (json_object_get(out->values, "added_tokens_decoder")) {
        return TL_OK;
    }
    TRY(folder_read_object(&out->map, folder, MAP, true, error));
    const bool done = join_lists(out) && json_object_update(out->values, out->map) == 0;
    return done ? TL_OK : FAIL_MEMORY(error);
}

void folder_settings_free(folder_settings *self) {
    json_decref(self->values);
    json_decref(self->map);
}

const char *folder_settings_file(const folder_settings *self, const char *key) {
    return json_object_get(self->map, key) ? MAP : CONFIG;
}
