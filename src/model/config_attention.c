// Reads what shapes attention beyond its heads: windows, the queries' scale and the soft caps.
#include <limits.h>
#include <stdio.h>

#include "model/config.h"

enum { MOST_CAP = 1 << 20 };

// In config.json a null turns a setting off, where an absent key leaves the default.
static bool is_turned_off(const metadata *keys, const char *key) {
    return key && json_is_null(json_object_get(keys->values, key));
}

static tl_status read_cap(const metadata *keys, const char *key, double fallback, double *cap,
                          tl_error *error) {
    *cap = is_turned_off(keys, key) ? 0 : fallback;
    if (metadata_get(keys, key) && metadata_is_neutral(keys, (neutral_key){key, 0})) {
        *cap = 0;
        return TL_OK;
    }
    return metadata_number(keys, key, 1.0 / MOST_CAP, MOST_CAP, cap, error);
}

static tl_status read_layer_types(model_config *self, const metadata *keys, tl_error *error) {
    const json_t *types = metadata_get(keys, "layer_types");
    if (types && json_array_size(types) != (size_t)self->shape.layer_count) {
        return FAIL(error, TL_ERR_FORMAT, "%s: layer_types: expected a list of %d names",
                    keys->path, self->shape.layer_count);
    }
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *name = json_string_value(json_array_get(types, i));
        self->is_local[i] = name && strcmp(name, "sliding_attention") == 0;
        if (!self->is_local[i] && (!name || strcmp(name, "full_attention") != 0)) {
            return config_refuse(keys, "layer_types", "this kind of layer", error);
        }
    }
    return TL_OK;
}

static tl_status read_layer_flags(model_config *self, const gguf_entry *entry, const char *path,
                                  tl_error *error) {
    gguf_array flags = entry->values;
    if ((flags.kind != GGUF_BOOL && flags.kind != GGUF_INTEGER) ||
        flags.count != (size_t)self->shape.layer_count) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s: expected a flag for each of %d layers", path,
                    entry->key, self->shape.layer_count);
    }
    for (int i = 0; i < self->shape.layer_count; i++) {
        self->is_local[i] = gguf_next_integer(&flags) != 0;
    }
    return TL_OK;
}

static tl_status read_windows(model_config *self, const model_source *source, const metadata *keys,
                              tl_error *error) {
    const architecture *row = self->architecture;
    const config_keys *names = self->layout->keys;
    const bool is_gguf = source->format == SOURCE_GGUF;
    self->window = is_turned_off(keys, names->window) ? 0 : row->defaults.window[source->format];
    TRY(metadata_integer(keys, names->window, 0, INT_MAX, &self->window, error));
    if (is_gguf) {
        char key[128];
        snprintf(key, sizeof key, "%s%s", keys->prefix, names->window_period);
        const gguf_entry *entry = gguf_find(&source->gguf, key);
        if (self->window == 0) {
            return TL_OK;
        }
        if (entry && entry->is_array) {
            return read_layer_flags(self, entry, source->path, error);
        }
    }
    int period = row->defaults.window_period;
    TRY(metadata_integer(keys, names->window_period, 0, INT_MAX, &period, error));
    for (int i = 0; i < self->shape.layer_count; i++) {
        self->is_local[i] = period == 0 || (i + 1) % period != 0;
    }
    return is_gguf ? TL_OK : read_layer_types(self, keys, error);
}

tl_status config_read_attention(model_config *self, const model_source *source,
                                const metadata *keys, tl_error *error) {
    const architecture *row = self->architecture;
    const config_keys *names = self->layout->keys;
    const model_shape *shape = &self->shape;
    TRY(row->windows[source->format] ? read_windows(self, source, keys, error) : TL_OK);
    self->query_divisor = shape->head_size;
    if (names->query_divisor) {
        self->query_divisor = row->defaults.query_divisor;
    } else if (shape->layer_count == row->gguf_layers_scaled_by_width) {
        self->query_divisor = (double)shape->width / shape->head_count;
    }
    TRY(metadata_number(keys, names->query_divisor, 1, MOST_CAP, &self->query_divisor, error));
    TRY(read_cap(keys, names->score_cap, row->defaults.score_cap, &self->score_cap, error));
    TRY(read_cap(keys, names->logit_cap, row->defaults.logit_cap, &self->logit_cap, error));
    if (self->score_cap > 0 && row->defaults.score_cap == 0) {
        return config_refuse(keys, names->score_cap, "soft-capping in this architecture", error);
    }
    if (self->logit_cap > 0 && !row->caps_logits) {
        return config_refuse(keys, names->logit_cap, "soft-capping in this architecture", error);
    }
    return TL_OK;
}
