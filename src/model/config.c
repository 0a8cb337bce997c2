// Reads and checks a model's geometry.
#include "model/config.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "model/parts.h"

// `*size` comes with its default, or with 0 if the key must be given.
static tl_status read_size(const metadata *keys, const char *key, int most, int *size,
                           tl_error *error) {
    if (*size == 0) {
        TRY(metadata_require(keys, key, error));
    }
    return metadata_integer(keys, key, 1, most, size, error);
}

// `shape->head_size` comes with its default, or with 0 for an equal share of the width.
static tl_status read_heads(model_shape *shape, const metadata *keys, const config_keys *names,
                            tl_error *error) {
    TRY(read_size(keys, names->head_count, MODEL_MAX_HEADS, &shape->head_count, error));
    shape->kv_head_count = shape->kv_head_count > 0 ? shape->kv_head_count : shape->head_count;
    TRY(read_size(keys, names->kv_head_count, MODEL_MAX_HEADS, &shape->kv_head_count, error));
    if (shape->head_count % shape->kv_head_count != 0) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s does not divide %s", keys->path,
                    metadata_quote(keys, names->kv_head_count).text,
                    metadata_quote(keys, names->head_count).text);
    }
    TRY(metadata_integer(keys, names->head_size, 1, MODEL_MAX_HEAD_SIZE, &shape->head_size, error));
    if (shape->head_size == 0) {
        if (shape->width % shape->head_count != 0) {
            return FAIL(error, TL_ERR_FORMAT, "%s: %s does not divide %s", keys->path,
                        metadata_quote(keys, names->head_count).text,
                        metadata_quote(keys, names->width).text);
        }
        shape->head_size = shape->width / shape->head_count;
    }
    if (shape->head_size % 2 != 0 || shape->head_size > MODEL_MAX_HEAD_SIZE) {
        return FAIL(error, TL_ERR_LIMIT, "%s: the head size is %d; it must be even and at most %d",
                    keys->path, shape->head_size, MODEL_MAX_HEAD_SIZE);
    }
    return TL_OK;
}

static config_keys spelled_keys(const layout *stored, const metadata *keys) {
    config_keys names = *stored->keys;
    const config_keys *other = stored->other_keys;
    if (other) {
        names.layer_count =
            metadata_get(keys, other->layer_count) ? other->layer_count : names.layer_count;
        names.width = metadata_get(keys, other->width) ? other->width : names.width;
        names.head_count =
            metadata_get(keys, other->head_count) ? other->head_count : names.head_count;
    }
    return names;
}

static tl_status read_shape(model_config *self, const metadata *keys, tl_error *error) {
    const config_keys spelled = spelled_keys(self->layout, keys);
    const config_keys *names = &spelled;
    model_shape *shape = &self->shape;
    TRY(read_size(keys, names->layer_count, MODEL_MAX_LAYERS, &shape->layer_count, error));
    TRY(read_size(keys, names->width, MODEL_MAX_WIDTH, &shape->width, error));
    shape->mlp_width = self->architecture->defaults.mlp_ratio * shape->width;
    TRY(read_size(keys, names->mlp_width, MODEL_MAX_MLP_WIDTH, &shape->mlp_width, error));
    TRY(read_size(keys, names->vocabulary_size, MODEL_MAX_VOCABULARY, &shape->vocabulary_size,
                  error));
    TRY(read_size(keys, names->context, MODEL_MAX_CONTEXT, &shape->context, error));
    return read_heads(shape, keys, names, error);
}

static tl_status start_from_folder(model_config *self, const metadata *keys, tl_error *error) {
    const architecture *row = self->architecture;
    self->shape.context = row->defaults.context;
    self->shape.head_count = row->defaults.head_count;
    self->shape.kv_head_count = row->defaults.kv_head_count;
    self->shape.head_size = row->defaults.head_size;
    self->shape.vocabulary_size = row->defaults.vocabulary_size;
    for (size_t i = 0; i < COUNT_OF(row->bias_switches); i++) {
        bool on = false;
        TRY(metadata_bool(keys, row->bias_switches[i].key, &on, error));
        self->biases |= on ? row->bias_switches[i].parts : 0;
    }
    self->tied = row->defaults.tied;
    return metadata_bool(keys, "tie_word_embeddings", &self->tied, error);
}

static const tensor *find_weight(const layout *names, const tensor_list *tensors, int layer_index,
                                 part which) {
    const tensor_name full = part_name(names, names->prefix, layer_index, which, ".weight");
    const tensor *found = tensor_list_find(tensors, full.text);
    return found ? found : tensor_list_find(tensors, full.text + strlen(names->prefix));
}

// 0, which makes the key required, for one that is out of range.
static int size_within(uint64_t size, int most) {
    return size <= (uint64_t)most ? (int)size : 0;
}

// Where positions are learned, the tensors show each size but the count of heads.
static void default_to_tensors(model_config *self, const tensor_list *tensors) {
    const layout *names = self->layout;
    const tensor *words = find_weight(names, tensors, -1, PART_TOKEN_EMBEDDING);
    const tensor *places = find_weight(names, tensors, -1, PART_POSITION_EMBEDDING);
    model_shape *shape = &self->shape;
    if (words && places) {
        shape->vocabulary_size = size_within(words->shape[0], MODEL_MAX_VOCABULARY);
        shape->width = size_within(words->shape[1], MODEL_MAX_WIDTH);
        shape->context = size_within(places->shape[0], MODEL_MAX_CONTEXT);
    }
    while (shape->layer_count < MODEL_MAX_LAYERS &&
           find_weight(names, tensors, shape->layer_count, PART_ATTENTION_NORM)) {
        shape->layer_count++;
    }
}

// A GGUF file leaves some settings to be seen from its tensors.
static tl_status start_from_gguf(model_config *self, const model_source *source,
                                 const metadata *keys, tl_error *error) {
    const architecture *row = self->architecture;
    for (size_t i = 0; i < COUNT_OF(row->bias_switches); i++) {
        self->optional_biases |= row->bias_switches[i].parts;
    }
    self->tied = !tensor_list_find(source->tensors, "output.weight");
    const tensor *embedding = tensor_list_find(source->tensors, "token_embd.weight");
    if (!embedding) {
        return FAIL(error, TL_ERR_FORMAT, "%s: tensor token_embd.weight is missing", source->path);
    }
    if (embedding->shape[0] < 1 || embedding->shape[0] > MODEL_MAX_VOCABULARY) {
        return FAIL(error, TL_ERR_LIMIT, "%s: tensor token_embd.weight must have 1 to %d rows",
                    source->path, MODEL_MAX_VOCABULARY);
    }
    self->shape.vocabulary_size = (int)embedding->shape[0];
    return metadata_require(keys, self->layout->keys->epsilon[row->norm], error);
}

tl_status config_read(model_config *out, const model_source *source, tl_error *error) {
    const architecture *row = NULL;
    TRY(architecture_find(&row, source, error));
    *out = (model_config){
        .architecture = row,
        .layout = row->layouts[source->format],
        .wrapper = architecture_wrapper(row, source),
        .epsilon = row->defaults.epsilon,
        .biases = row->biases,
    };
    metadata keys = source->config;
    char prefix[32];
    if (source->format == SOURCE_GGUF) {
        snprintf(prefix, sizeof prefix, "%s.", row->gguf_name);
        keys.prefix = prefix;
        TRY(start_from_gguf(out, source, &keys, error));
    } else {
        if (out->wrapper) {
            TRY(config_expect(&keys, "quantization_config", NAN,
                              "a checkpoint quantised by transformers", error));
            TRY(metadata_require(&keys, out->wrapper->settings, error));
            keys.values = metadata_get(&keys, out->wrapper->settings);
        }
        TRY(start_from_folder(out, &keys, error));
        if (source->tensors && (row->parts & PART_BIT(PART_POSITION_EMBEDDING))) {
            default_to_tensors(out, source->tensors);
        }
    }
    TRY(read_shape(out, &keys, error));
    TRY(metadata_number(&keys, out->layout->keys->epsilon[row->norm], 0, 1, &out->epsilon, error));
    TRY(rope_read(out, source, &keys, error));
    TRY(config_read_attention(out, source, &keys, error));
    return config_refuse_unapplied(out, &keys, source->format, error);
}
