// Loads an engine's adapters, and finds them by name.
#include "decode/adapters.h"

#include <stdlib.h>
#include <string.h>

#include "decode/engine.h"
#include "model/adapter.h"
#include "tokenloom/hub.h"

enum { MOST_ADAPTERS = 256, LONGEST_NAME = 64 };

// Of NAME in NAME=SOURCE, or 0. A name has no slash, so ./a=b is a folder.
static size_t name_size(const char *text) {
    const size_t size =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return text[size] == '=' ? size : 0;
}

static loaded_adapter *find(const adapter_set *self, const char *name, size_t size) {
    for (size_t i = 0; i < self->count; i++) {
        const char *own = self->items[i].name;
        if (own && strlen(own) == size && memcmp(own, name, size) == 0) {
            return &self->items[i];
        }
    }
    return NULL;
}

static tl_status add_name(adapter_set *self, const json_t *item, tl_error *error) {
    const char *text = json_string_value(item);
    const size_t size = name_size(text);
    if (strlen(text) != json_string_length(item) || (size > 0 && !text[size + 1])) {
        return FAIL(error, TL_ERR_ARGUMENT, "expected FOLDER or NAME=FOLDER; got %.80s", text);
    }
    if (size > LONGEST_NAME) {
        return FAIL(error, TL_ERR_ARGUMENT, "a name has at most %d characters", LONGEST_NAME);
    }
    if (find(self, text, size)) {
        return FAIL(error, TL_ERR_ARGUMENT, "two adapters have the name %.*s", (int)size, text);
    }
    if (size == 0 && self->fallback) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "adapters do not add up, so only one can be without a name; load others as "
                    "NAME=FOLDER, for requests to pick");
    }
    loaded_adapter *added = &self->items[self->count++];
    if (size == 0) {
        self->fallback = added;
        return TL_OK;
    }
    added->name = strndup(text, size);
    return added->name ? TL_OK : FAIL_MEMORY(error);
}

static tl_status load_one(loaded_adapter *out, const tl_model *model, struct device *on,
                          const char *text, tl_error *error) {
    const tl_hub_options hub = {.size = sizeof hub, .adapter = true};
    char *folder = NULL;
    TRY(tl_hub_resolve(&folder, out->name ? text + strlen(out->name) + 1 : text, &hub, error));
    adapter *source = NULL;
    tl_status status = adapter_read(&source, model, folder, error);
    if (status == TL_OK) {
        status = adapter_pack(&out->packed, source, error);
    }
    adapter_free(source);
    free(folder);
    return status == TL_OK ? adapter_hold(&out->packed, model, on, error) : status;
}

static tl_status load_all(adapter_set *self, const tl_model *model, struct device *on,
                          const json_t *given, tl_error *error) {
    const size_t count = json_array_size(given);
    if (count > MOST_ADAPTERS) {
        return FAIL(error, TL_ERR_LIMIT, "%zu adapters, but the limit is %d", count, MOST_ADAPTERS);
    }
    self->given = json_deep_copy(given);
    self->items = calloc(count + 1, sizeof *self->items);
    if (!self->given || !self->items) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_name(self, json_array_get(given, i), error));
    }
    for (size_t i = 0; i < count; i++) {
        TRY(load_one(&self->items[i], model, on, json_string_value(json_array_get(given, i)),
                     error));
    }
    return TL_OK;
}

tl_status adapters_load(adapter_set *self, const tl_model *model, struct device *on,
                        const tl_options *options, tl_error *error) {
    const json_t *given = option_given(options, "lora");
    const tl_status status = given ? load_all(self, model, on, given, error) : TL_OK;
    if (status != TL_OK) {
        error_prefix(error, "lora");
    }
    return status;
}

void adapters_free(adapter_set *self) {
    for (size_t i = 0; i < self->count; i++) {
        free(self->items[i].name);
        adapter_free_packed(&self->items[i].packed);
    }
    free(self->items);
    json_decref(self->given);
}

tl_status adapters_pick(loaded_adapter **out, const adapter_set *self, const tl_options *options,
                        tl_error *error) {
    const json_t *given = option_given(options, "lora");
    *out = self->fallback;
    if (json_array_size(given) == 0 || json_equal(given, self->given)) {
        return TL_OK;
    }
    if (json_array_size(given) > 1) {
        return FAIL(error, TL_ERR_ARGUMENT, "lora: a request can pick only one adapter");
    }
    const json_t *name = json_array_get(given, 0);
    *out = find(self, json_string_value(name), json_string_length(name));
    return *out ? TL_OK
                : FAIL(error, TL_ERR_ARGUMENT,
                       "lora: no adapter was loaded under the name \"%.80s\"; give NAME=FOLDER at "
                       "the start, and NAME here",
                       json_string_value(name));
}

const char *tl_engine_adapter_name(const tl_engine *engine, size_t index) {
    const adapter_set *self = &engine->adapters;
    if (index < self->count && self->fallback && &self->items[index] >= self->fallback) {
        index++;
    }
    return index < self->count ? self->items[index].name : NULL;
}
