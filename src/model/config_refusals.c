// The settings that would change a model's logits, and that the forward function does not apply.
#include <limits.h>
#include <math.h>

#include "base/sizes.h"
#include "model/config.h"

// What transformers assumes for Qwen.
enum { DEFAULT_WINDOW = 4096, DEFAULT_FULL_LAYERS = 28 };

enum { ALIBI_BIAS = 8 };  // the least slope is 2 to the minus this

static const struct {
    source_format format;
    neutral_key setting;
    const char *feature;
} REFUSALS[] = {
    {SOURCE_FOLDER, {"quantization_config", NAN}, "a checkpoint quantised by transformers"},
    {SOURCE_FOLDER, {"quantization", NAN}, "a checkpoint quantised by MLX"},
    {SOURCE_FOLDER, {"rope_interleaved", 0}, "interleaved RoPE"},
    {SOURCE_FOLDER, {"scale_attn_weights", 1}, "another attention scale"},
    {SOURCE_FOLDER, {"scale_attn_by_inverse_layer_idx", 0}, "another attention scale"},
    {SOURCE_FOLDER, {"add_cross_attention", 0}, "cross-attention"},
    {SOURCE_FOLDER, {"is_causal", 1}, "attention to later tokens"},
    {SOURCE_FOLDER, {"use_bidirectional_attention", 0}, "attention to later tokens"},
    {SOURCE_FOLDER, {"apply_residual_connection_post_layernorm", 0}, "a residual after the norm"},
    {SOURCE_FOLDER, {"dual_chunk_attention_config", NAN}, "dual chunk attention"},
    {SOURCE_FOLDER, {"pruned_heads", NAN}, "head pruning"},
    {SOURCE_FOLDER, {"num_experts", 0}, "a mixture of experts"},
    {SOURCE_FOLDER, {"num_local_experts", 0}, "a mixture of experts"},
    {SOURCE_GGUF, {"expert_count", 0}, "a mixture of experts"},
    {SOURCE_GGUF, {"rope.scaling.alpha", 0}, "this RoPE setting"},
    {SOURCE_GGUF, {"rope.scaling.yarn_ext_factor", 1}, "this RoPE setting"},
    {SOURCE_GGUF, {"rope.scaling.yarn_log_multiplier", 0}, "this RoPE setting"},
    {SOURCE_GGUF, {"attention.causal", 1}, "attention to later tokens"},
    {SOURCE_GGUF, {"attention.scale", 0}, "another attention scale"},
    {SOURCE_GGUF, {"attention.clamp_kqv", 0}, "clamping"},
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

tl_status config_refuse(const metadata *keys, const char *key, const char *feature,
                        tl_error *error) {
    return FAIL(error, TL_ERR_UNSUPPORTED, "%s: %s is not supported (%s)", keys->path, feature,
                metadata_quote(keys, key).text);
}

tl_status config_expect(const metadata *keys, const char *key, double neutral, const char *feature,
                        tl_error *error) {
    const bool is_neutral = metadata_is_neutral(keys, (neutral_key){key, neutral});
    return is_neutral ? TL_OK : config_refuse(keys, key, feature, error);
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
    return applied ? TL_OK : config_refuse(keys, key, "this activation", error);
}

// Qwen's configs give a window even when no layer uses it.
static tl_status check_folder_window(const model_shape *shape, const metadata *keys,
                                     tl_error *error) {
    const json_t *types = metadata_get(keys, "layer_types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        if (!is_string(json_array_get(types, i), "full_attention")) {
            return config_refuse(keys, "layer_types", "a layer without full attention", error);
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
        return config_refuse(keys, "use_sliding_window", "a sliding window", error);
    }
    return TL_OK;
}

static tl_status check_gguf_window(const model_shape *shape, const metadata *keys,
                                   tl_error *error) {
    int window = 0;
    TRY(metadata_integer(keys, "attention.sliding_window", 0, INT_MAX, &window, error));
    if (window > 0 && window < shape->context) {
        return config_refuse(keys, "attention.sliding_window", "a sliding window", error);
    }
    return TL_OK;
}

tl_status config_refuse_unapplied(const model_config *self, const metadata *keys,
                                  source_format format, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(REFUSALS); i++) {
        const neutral_key *setting = &REFUSALS[i].setting;
        if (REFUSALS[i].format == format) {
            TRY(config_expect(keys, setting->key, setting->neutral, REFUSALS[i].feature, error));
        }
    }
    TRY(check_activation(self, keys, error));
    const architecture *row = self->architecture;
    if (format == SOURCE_FOLDER) {
        return row->windows[format] ? TL_OK : check_folder_window(&self->shape, keys, error);
    }
    TRY(row->windows[format] ? TL_OK : check_gguf_window(&self->shape, keys, error));
    TRY(config_expect(keys, "attention.max_alibi_bias", row->alibi ? ALIBI_BIAS : 0, "this ALiBi",
                      error));
    TRY(config_expect(keys, "rope.dimension_count_swa", self->rotary_size, "this partial RoPE",
                      error));
    return config_expect(keys, "attention.value_length", self->shape.head_size,
                         "a value size other than the key size", error);
}
