// The settings that would change a model's logits, and that the forward function does not apply.
#include <limits.h>
#include <math.h>

#include "base/sizes.h"
#include "model/config.h"

// What transformers assumes for Qwen.
enum { DEFAULT_WINDOW = 4096, DEFAULT_FULL_LAYERS = 28 };

static const struct {
    source_format format;
    neutral_key setting;
    const char *feature;
} REFUSALS[] = {
    {SOURCE_FOLDER, {"quantization_config", NAN}, "a checkpoint quantised by transformers"},
    {SOURCE_FOLDER, {"quantization", NAN}, "a checkpoint quantised by MLX"},
    {SOURCE_FOLDER, {"partial_rotary_factor", 1}, "partial RoPE"},
    {SOURCE_FOLDER, {"rope_interleaved", 0}, "interleaved RoPE"},
    {SOURCE_FOLDER, {"scale_attn_weights", 1}, "another attention scale"},
    {SOURCE_FOLDER, {"scale_attn_by_inverse_layer_idx", 0}, "another attention scale"},
    {SOURCE_FOLDER, {"add_cross_attention", 0}, "cross-attention"},
    {SOURCE_FOLDER, {"is_causal", 1}, "attention to later tokens"},
    {SOURCE_FOLDER, {"dual_chunk_attention_config", NAN}, "dual chunk attention"},
    {SOURCE_FOLDER, {"pruned_heads", NAN}, "head pruning"},
    {SOURCE_FOLDER, {"num_experts", 0}, "a mixture of experts"},
    {SOURCE_FOLDER, {"num_local_experts", 0}, "a mixture of experts"},
    {SOURCE_GGUF, {"expert_count", 0}, "a mixture of experts"},
    {SOURCE_GGUF, {"rope.scale_linear", 1}, "RoPE scaling"},
    {SOURCE_GGUF, {"rope.scaling.attn_factor", 1}, "RoPE scaling"},
    {SOURCE_GGUF, {"attention.causal", 1}, "attention to later tokens"},
    {SOURCE_GGUF, {"attention.scale", 0}, "another attention scale"},
    {SOURCE_GGUF, {"attention.max_alibi_bias", 0}, "ALiBi"},
    {SOURCE_GGUF, {"attention.clamp_kqv", 0}, "clamping"},
    {SOURCE_GGUF, {"attn_logit_softcapping", 0}, "soft-capping"},
    {SOURCE_GGUF, {"final_logit_softcapping", 0}, "soft-capping"},
    {SOURCE_GGUF, {"embedding_scale", 1}, "a scaled embedding"},
    {SOURCE_GGUF, {"residual_scale", 1}, "a scaled residual"},
    {SOURCE_GGUF, {"logit_scale", 1}, "scaling the logits"},
    {SOURCE_GGUF, {"use_parallel_residual", 0}, "a parallel residual"},
};

static const struct {
    const char *name;
    activation activation;
} ACTIVATIONS[] = {
    {"silu", ACTIVATION_SILU},
    {"swish", ACTIVATION_SILU},
    {"gelu_new", ACTIVATION_GELU_TANH},
    {"gelu_fast", ACTIVATION_GELU_TANH},
    {"gelu_pytorch_tanh", ACTIVATION_GELU_TANH},
};

static tl_status refuse(const metadata *keys, const char *key, const char *feature,
                        tl_error *error) {
    return FAIL(error, TL_ERR_UNSUPPORTED, "%s: %s is not supported (%s)", keys->path, feature,
                metadata_quote(keys, key).text);
}

static tl_status expect(const metadata *keys, const char *key, double neutral, const char *feature,
                        tl_error *error) {
    const bool is_neutral = metadata_is_neutral(keys, (neutral_key){key, neutral});
    return is_neutral ? TL_OK : refuse(keys, key, feature, error);
}

static bool is_string(const json_t *value, const char *text) {
    return json_is_string(value) && strcmp(json_string_value(value), text) == 0;
}

static tl_status check_activation(const model_config *self, const metadata *keys, tl_error *error) {
    const char *key = self->layout->keys->activation;
    const json_t *name = metadata_get(keys, key);
    bool applied = !name;
    for (size_t i = 0; i < COUNT_OF(ACTIVATIONS); i++) {
        applied |= is_string(name, ACTIVATIONS[i].name) &&
                   ACTIVATIONS[i].activation == self->architecture->activation;
    }
    return applied ? TL_OK : refuse(keys, key, "this activation", error);
}

static tl_status check_rope_object(const metadata *keys, const char *key, tl_error *error) {
    const metadata rope = {metadata_get(keys, key), keys->path, ""};
    if (!rope.values) {
        return TL_OK;
    }
    const json_t *type = metadata_get(&rope, "rope_type");
    type = type ? type : metadata_get(&rope, "type");
    const size_t base_keys = metadata_get(&rope, "rope_theta") ? 1 : 0;
    const bool only_base =
        json_is_object(rope.values) && json_object_size(rope.values) == base_keys;
    if (!is_string(type, "default") && !only_base) {
        return refuse(keys, key, "RoPE scaling", error);
    }
    return expect(&rope, "partial_rotary_factor", 1, "partial RoPE", error);
}

// Qwen's configs give a window even when no layer uses it.
static tl_status check_folder_window(const model_shape *shape, const metadata *keys,
                                     tl_error *error) {
    const json_t *types = metadata_get(keys, "layer_types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        if (!is_string(json_array_get(types, i), "full_attention")) {
            return refuse(keys, "layer_types", "a layer without full attention", error);
        }
    }
    bool used = false;
    TRY(metadata_bool(keys, "use_sliding_window", &used, error));
    if (!used || types || json_is_null(json_object_get(keys->values, "sliding_window"))) {
        return TL_OK;
    }
    int window = DEFAULT_WINDOW;
    int full_layers = DEFAULT_FULL_LAYERS;
    TRY(metadata_integer(keys, "sliding_window", 0, INT_MAX, &window, error));
    TRY(metadata_integer(keys, "max_window_layers", 0, INT_MAX, &full_layers, error));
    if (window < shape->context && full_layers < shape->layer_count) {
        return refuse(keys, "use_sliding_window", "a sliding window", error);
    }
    return TL_OK;
}

static tl_status check_gguf(const model_shape *shape, const metadata *keys, tl_error *error) {
    const json_t *scaling = metadata_get(keys, "rope.scaling.type");
    if (!is_string(scaling, "none")) {
        if (scaling && !is_string(scaling, "linear")) {
            return refuse(keys, "rope.scaling.type", "RoPE scaling", error);
        }
        TRY(expect(keys, "rope.scaling.factor", 1, "RoPE scaling", error));
    }
    int window = 0;
    TRY(metadata_integer(keys, "attention.sliding_window", 0, INT_MAX, &window, error));
    if (window > 0 && window < shape->context) {
        return refuse(keys, "attention.sliding_window", "a sliding window", error);
    }
    TRY(expect(keys, "rope.dimension_count", shape->head_size, "partial RoPE", error));
    return expect(keys, "attention.value_length", shape->head_size,
                  "a value size other than the key size", error);
}

tl_status config_refuse_unapplied(const model_config *self, const metadata *keys,
                                  source_format format, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(REFUSALS); i++) {
        const neutral_key *setting = &REFUSALS[i].setting;
        if (REFUSALS[i].format == format) {
            TRY(expect(keys, setting->key, setting->neutral, REFUSALS[i].feature, error));
        }
    }
    TRY(check_activation(self, keys, error));
    if (format == SOURCE_GGUF) {
        return check_gguf(&self->shape, keys, error);
    }
    TRY(check_rope_object(keys, "rope_scaling", error));
    TRY(check_rope_object(keys, "rope_parameters", error));
    return check_folder_window(&self->shape, keys, error);
}
