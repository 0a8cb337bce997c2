// Reads the settings of rotary positions from either format.
#include <float.h>
#include <math.h>

#include "base/elementary.h"
#include "base/sizes.h"
#include "model/config.h"

enum { DEFAULT_BASE = 10000, YARN_FAST_TURNS = 32, MOST_FACTOR = 1 << 20 };
#define LEAST_FACTOR (1.0 / MOST_FACTOR)

_Static_assert(2 * ROPE_MAX_PAIRS == MODEL_MAX_HEAD_SIZE, "a divisor for each pair of a head");

static const struct {
    const char *name;
    rope_scaling scaling;
} SCALINGS[] = {
    {"default", ROPE_PLAIN}, {"none", ROPE_PLAIN},    {"linear", ROPE_LINEAR}, {"yarn", ROPE_YARN},
    {"llama3", ROPE_LLAMA3}, {"longrope", ROPE_LONG}, {"su", ROPE_LONG},
};

typedef struct scaling_keys {
    const char *factor;
    const char *original_context;
    const char *fast_turns;
    const char *slow_turns;
    const char *truncate;
    const char *gain;
} scaling_keys;

static const scaling_keys FOLDER_KEYS = {
    "factor",           "original_max_position_embeddings", "beta_fast", "beta_slow", "truncate",
    "attention_factor",
};

static const scaling_keys GGUF_KEYS = {
    "rope.scaling.factor",         "rope.scaling.original_context_length",
    "rope.scaling.yarn_beta_fast", "rope.scaling.yarn_beta_slow",
    "rope.scaling.yarn_truncate",  "rope.scaling.yarn_attn_factor",
};

static tl_status read_factor(const metadata *keys, const char *key, double *value,
                             tl_error *error) {
    return metadata_number(keys, key, LEAST_FACTOR, MOST_FACTOR, value, error);
}

static tl_status read_type(rope_settings *self, const metadata *keys, const char *key,
                           tl_error *error) {
    const char *name = NULL;
    TRY(metadata_string(keys, key, &name, error));
    for (size_t i = 0; name && i < COUNT_OF(SCALINGS); i++) {
        if (strcmp(name, SCALINGS[i].name) == 0) {
            self->scaling = SCALINGS[i].scaling;
            return TL_OK;
        }
    }
    return name ? config_refuse(keys, key, "this RoPE scaling", error) : TL_OK;
}

static tl_status read_yarn(rope_settings *self, const metadata *keys, const scaling_keys *names,
                           tl_error *error) {
    TRY(metadata_require(keys, names->factor, error));
    TRY(read_factor(keys, names->fast_turns, &self->fast_turns, error));
    TRY(read_factor(keys, names->slow_turns, &self->slow_turns, error));
    TRY(metadata_bool(keys, names->truncate, &self->truncate, error));
    self->gain = self->factor > 1 ? 1 + 0.1 * log_of(self->factor) : 1;
    return read_factor(keys, names->gain, &self->gain, error);
}

// All but the divisors that a file lists.
static tl_status read_scaling(rope_settings *self, const metadata *keys, const scaling_keys *names,
                              tl_error *error) {
    if (self->scaling == ROPE_PLAIN) {
        return TL_OK;
    }
    TRY(read_factor(keys, names->factor, &self->factor, error));
    TRY(metadata_integer(keys, names->original_context, 2, MODEL_MAX_CONTEXT,
                         &self->original_context, error));
    return self->scaling == ROPE_YARN ? read_yarn(self, keys, names, error) : TL_OK;
}

static tl_status read_llama3(rope_settings *self, const metadata *keys, tl_error *error) {
    TRY(metadata_require(keys, FOLDER_KEYS.original_context, error));
    TRY(metadata_require(keys, "low_freq_factor", error));
    TRY(metadata_require(keys, "high_freq_factor", error));
    TRY(read_factor(keys, "low_freq_factor", &self->slow_turns, error));
    return metadata_number(keys, "high_freq_factor", self->slow_turns + LEAST_FACTOR, MOST_FACTOR,
                           &self->fast_turns, error);
}

static bool is_factor(double value) {
    return value >= LEAST_FACTOR && value <= MOST_FACTOR;
}

static tl_status read_list(float *out, int count, const metadata *keys, const char *key,
                           tl_error *error) {
    TRY(metadata_require(keys, key, error));
    const json_t *list = metadata_get(keys, key);
    bool fits = json_array_size(list) == (size_t)count;
    for (int i = 0; fits && i < count; i++) {
        const double value = json_number_value(json_array_get(list, (size_t)i));
        fits = is_factor(value);
        out[i] = fits ? (float)value : 0;
    }
    return fits ? TL_OK
                : FAIL(error, TL_ERR_FORMAT, "%s: %s: expected a list of %d positive numbers",
                       keys->path, key, count);
}

// LongRoPE (Ding 2024, arXiv 2402.13753)
static tl_status read_long(rope_settings *self, const model_config *config, const metadata *keys,
                           tl_error *error) {
    const double ratio = metadata_get(keys, FOLDER_KEYS.factor)
                             ? self->factor
                             : (double)config->shape.context / self->original_context;
    self->gain = ratio > 1 ? sqrt(1 + log_of(ratio) / log_of(self->original_context)) : 1;
    TRY(read_factor(keys, FOLDER_KEYS.gain, &self->gain, error));
    TRY(read_list(self->divisors, config->rotary_size / 2, keys, "short_factor", error));
    return read_list(self->long_divisors, config->rotary_size / 2, keys, "long_factor", error);
}

static tl_status set_rotary_size(model_config *config, int size, const metadata *keys,
                                 const char *key, tl_error *error) {
    const int whole = config->shape.head_size;
    if (size != whole &&
        (!config->architecture->partial_rope || size < 2 || size > whole || size % 2 != 0)) {
        return config_refuse(keys, key, "this partial RoPE", error);
    }
    config->rotary_size = size;
    return TL_OK;
}

static tl_status read_rotary_share(model_config *config, const metadata *keys, tl_error *error) {
    static const char KEY[] = "partial_rotary_factor";
    double share = 1;
    TRY(metadata_number(keys, KEY, 0, 1, &share, error));
    return metadata_get(keys, KEY)
               ? set_rotary_size(config, (int)(config->shape.head_size * share), keys, KEY, error)
               : TL_OK;
}

// Applies the object under `key`, if there is one.
static tl_status read_object(rope_settings *self, model_config *config, const metadata *outer,
                             const char *key, tl_error *error) {
    static const char *const UNAPPLIED[] = {
        "mscale",      "mscale_all_dim", "attn_factor",  "extrapolation_factor",
        "long_mscale", "short_mscale",   "mrope_section"};
    const metadata keys = {metadata_get(outer, key), outer->path, ""};
    if (!keys.values) {
        return TL_OK;
    }
    const char *type = metadata_get(&keys, "rope_type") ? "rope_type" : "type";
    const size_t base_keys = metadata_get(&keys, "rope_theta") ? 1 : 0;
    if (!json_is_object(keys.values) ||
        (!metadata_get(&keys, type) && json_object_size(keys.values) > base_keys)) {
        return config_refuse(outer, key, "RoPE scaling without a type", error);
    }
    for (size_t i = 0; i < COUNT_OF(UNAPPLIED); i++) {
        TRY(config_expect(&keys, UNAPPLIED[i], i < 2 ? NAN : 1, "this RoPE setting", error));
    }
    TRY(metadata_number(&keys, "rope_theta", 1, FLT_MAX, &self->base, error));
    TRY(read_rotary_share(config, &keys, error));
    if (read_type(self, &keys, type, NULL) != TL_OK) {
        return config_refuse(outer, key, "this RoPE scaling", error);
    }
    TRY(read_scaling(self, &keys, &FOLDER_KEYS, error));
    if (self->scaling == ROPE_LONG) {
        return read_long(self, config, &keys, error);
    }
    TRY(self->scaling == ROPE_PLAIN ? TL_OK : metadata_require(&keys, FOLDER_KEYS.factor, error));
    return self->scaling == ROPE_LLAMA3 ? read_llama3(self, &keys, error) : TL_OK;
}

// Local layers turn as the others do, unless the architecture gives them a base of their own.
static tl_status start_local(model_config *config, const rope_settings *plain, const metadata *keys,
                             tl_error *error) {
    rope_settings *local = &config->rope[REACH_LOCAL];
    *local = config->rope[REACH_GLOBAL];
    if (config->architecture->defaults.local_rope_base > 0) {
        *local = *plain;
        local->base = config->architecture->defaults.local_rope_base;
    }
    return metadata_number(keys, config->layout->keys->local_rope_base, 1, FLT_MAX, &local->base,
                           error);
}

static tl_status read_folder(model_config *config, const metadata *keys, tl_error *error) {
    rope_settings *global = &config->rope[REACH_GLOBAL];
    TRY(read_rotary_share(config, keys, error));
    TRY(metadata_integer(keys, FOLDER_KEYS.original_context, 2, MODEL_MAX_CONTEXT,
                         &global->original_context, error));
    const rope_settings plain = *global;
    TRY(read_object(global, config, keys, "rope_scaling", error));
    // From version 5, transformers saves all this in one object, or in one for each kind of layer.
    const metadata kinds = {metadata_get(keys, "rope_parameters"), keys->path, ""};
    TRY(metadata_get(&kinds, "full_attention")
            ? read_object(global, config, &kinds, "full_attention", error)
            : read_object(global, config, keys, "rope_parameters", error));
    TRY(start_local(config, &plain, keys, error));
    if (metadata_get(&kinds, "sliding_attention")) {
        TRY(read_object(&config->rope[REACH_LOCAL], config, &kinds, "sliding_attention", error));
    }
    for (int i = 0; i < REACH_COUNT; i++) {
        if (config->rope[i].scaling != ROPE_LONG) {
            rope_derive_divisors(&config->rope[i], config->rotary_size);
        }
    }
    return TL_OK;
}

static tl_status read_tensor(float *out, int count, const model_source *source, const char *name,
                             tl_error *error) {
    const tensor *item = tensor_list_find(source->tensors, name);
    if (!item) {
        return FAIL(error, TL_ERR_FORMAT, "%s: tensor %s is missing", source->path, name);
    }
    TRY(tensor_check_type(item, error));
    bool fits = item->rank == 1 && item->shape[0] == (uint64_t)count;
    if (fits) {
        BLOCK_TRAITS[item->type].decode(item->data, out, (size_t)count);
    }
    for (int i = 0; fits && i < count; i++) {
        fits = is_factor(out[i]);
    }
    return fits ? TL_OK
                : FAIL(error, TL_ERR_FORMAT, "%s: tensor %s must hold %d positive numbers",
                       item->path, name, count);
}

static tl_status read_gguf_divisors(rope_settings *self, int size, const model_source *source,
                                    const metadata *keys, tl_error *error) {
    const bool is_long =
        self->scaling == ROPE_LONG || tensor_list_find(source->tensors, ROPE_SHORT_DIVISORS);
    if (!is_long && self->scaling != ROPE_LLAMA3 &&
        !tensor_list_find(source->tensors, ROPE_DIVISORS)) {
        rope_derive_divisors(self, size);
        return TL_OK;
    }
    TRY(config_expect(keys, GGUF_KEYS.factor, 1, "a second RoPE scaling", error));
    self->scaling = is_long ? ROPE_LONG : ROPE_LLAMA3;
    if (!is_long) {
        return read_tensor(self->divisors, size / 2, source, ROPE_DIVISORS, error);
    }
    TRY(metadata_require(keys, GGUF_KEYS.original_context, error));
    TRY(read_scaling(self, keys, &GGUF_KEYS, error));
    TRY(read_tensor(self->divisors, size / 2, source, ROPE_SHORT_DIVISORS, error));
    return read_tensor(self->long_divisors, size / 2, source, ROPE_LONG_DIVISORS, error);
}

static tl_status read_gguf(model_config *config, const model_source *source, const metadata *keys,
                           tl_error *error) {
    rope_settings *global = &config->rope[REACH_GLOBAL];
    int size = config->rotary_size;
    TRY(metadata_integer(keys, "rope.dimension_count", 0, MODEL_MAX_WIDTH, &size, error));
    TRY(set_rotary_size(config, size, keys, "rope.dimension_count", error));
    rope_derive_divisors(global, size);
    const rope_settings plain = *global;
    // A factor without a type is linear, and 0 stands for none.
    const char *old_key = "rope.scale_linear";
    if (!metadata_is_neutral(keys, (neutral_key){GGUF_KEYS.factor, 0}) ||
        !metadata_is_neutral(keys, (neutral_key){old_key, 0})) {
        global->scaling = ROPE_LINEAR;
        TRY(read_factor(keys, old_key, &global->factor, error));
    }
    TRY(read_type(global, keys, "rope.scaling.type", error));
    TRY(read_scaling(global, keys, &GGUF_KEYS, error));
    TRY(read_gguf_divisors(global, size, source, keys, error));
    double gain = 1;
    TRY(read_factor(keys, "rope.scaling.attn_factor", &gain, error));
    global->gain *= gain;
    return start_local(config, &plain, keys, error);
}

tl_status rope_read(model_config *config, const model_source *source, const metadata *keys,
                    tl_error *error) {
    const architecture *row = config->architecture;
    if (row->alibi || (row->parts & PART_BIT(PART_POSITION_EMBEDDING))) {
        return TL_OK;
    }
    rope_settings *global = &config->rope[REACH_GLOBAL];
    *global = (rope_settings){
        .base = row->defaults.rope_base > 0 ? row->defaults.rope_base : DEFAULT_BASE,
        .factor = 1,
        .original_context = config->shape.context,
        .fast_turns = YARN_FAST_TURNS,
        .slow_turns = 1,
        .truncate = true,
        .gain = 1,
    };
    config->rotary_size = config->shape.head_size;
    TRY(metadata_number(keys, config->layout->keys->rope_base, 1, FLT_MAX, &global->base, error));
    return source->format == SOURCE_GGUF ? read_gguf(config, source, keys, error)
                                         : read_folder(config, keys, error);
}
