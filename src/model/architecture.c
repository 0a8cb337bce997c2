// The table of architectures, and the names that each format gives their settings and tensors.
#include "model/architecture.h"

#include "base/buffer.h"
#include "base/sizes.h"

enum {
    NORMS = PART_BIT(PART_FINAL_NORM) | PART_BIT(PART_ATTENTION_NORM) | PART_BIT(PART_MLP_NORM),
    QKV = PART_BIT(PART_QUERY) | PART_BIT(PART_KEY) | PART_BIT(PART_VALUE),
    ATTENTION = QKV | PART_BIT(PART_ATTENTION_OUTPUT),
    HEAD_NORMS = PART_BIT(PART_QUERY_NORM) | PART_BIT(PART_KEY_NORM),
    PLAIN_MLP = PART_BIT(PART_UP) | PART_BIT(PART_DOWN),
    GATED_MLP = PLAIN_MLP | PART_BIT(PART_GATE),
    CORE = PART_BIT(PART_TOKEN_EMBEDDING) | PART_BIT(PART_OUTPUT) | NORMS | ATTENTION,
};

static const config_keys GPT2_KEYS = {
    .layer_count = "n_layer",
    .width = "n_embd",
    .mlp_width = "n_inner",
    .head_count = "n_head",
    .vocabulary_size = "vocab_size",
    .context = "n_positions",
    .epsilon = {[NORM_LAYER] = "layer_norm_epsilon"},
    .activation = "activation_function",
};

static const config_keys LLAMA_KEYS = {
    .layer_count = "num_hidden_layers",
    .width = "hidden_size",
    .mlp_width = "intermediate_size",
    .head_count = "num_attention_heads",
    .kv_head_count = "num_key_value_heads",
    .head_size = "head_dim",
    .vocabulary_size = "vocab_size",
    .context = "max_position_embeddings",
    .epsilon = {[NORM_RMS] = "rms_norm_eps"},
    .rope_base = "rope_theta",
    .activation = "hidden_act",
};

// Each follows the architecture's name and a dot.
static const config_keys GGUF_KEYS = {
    .layer_count = "block_count",
    .width = "embedding_length",
    .mlp_width = "feed_forward_length",
    .head_count = "attention.head_count",
    .kv_head_count = "attention.head_count_kv",
    .head_size = "attention.key_length",
    .vocabulary_size = "vocab_size",
    .context = "context_length",
    .epsilon = {[NORM_RMS] = "attention.layer_norm_rms_epsilon",
                [NORM_LAYER] = "attention.layer_norm_epsilon"},
    .rope_base = "rope.freq_base",
    .activation = "hidden_activation",
};

static const layout GPT2_FOLDER = {
    .keys = &GPT2_KEYS,
    .prefix = "transformer.",
    .layers = "h",
    .parts = {[PART_TOKEN_EMBEDDING] = "wte",
              [PART_POSITION_EMBEDDING] = "wpe",
              [PART_FINAL_NORM] = "ln_f",
              [PART_OUTPUT] = "lm_head",
              [PART_ATTENTION_NORM] = "ln_1",
              [PART_QUERY] = "attn.c_attn",
              [PART_KEY] = "attn.c_attn",
              [PART_VALUE] = "attn.c_attn",
              [PART_ATTENTION_OUTPUT] = "attn.c_proj",
              [PART_MLP_NORM] = "ln_2",
              [PART_UP] = "mlp.c_fc",
              [PART_DOWN] = "mlp.c_proj"},
    .buffers = {"attn.bias", "attn.masked_bias"},
    .transposed = true,
};

static const layout LLAMA_FOLDER = {
    .keys = &LLAMA_KEYS,
    .prefix = "model.",
    .layers = "layers",
    .parts = {[PART_TOKEN_EMBEDDING] = "embed_tokens",
              [PART_FINAL_NORM] = "norm",
              [PART_OUTPUT] = "lm_head",
              [PART_ATTENTION_NORM] = "input_layernorm",
              [PART_QUERY] = "self_attn.q_proj",
              [PART_KEY] = "self_attn.k_proj",
              [PART_VALUE] = "self_attn.v_proj",
              [PART_QUERY_NORM] = "self_attn.q_norm",
              [PART_KEY_NORM] = "self_attn.k_norm",
              [PART_ATTENTION_OUTPUT] = "self_attn.o_proj",
              [PART_MLP_NORM] = "post_attention_layernorm",
              [PART_GATE] = "mlp.gate_proj",
              [PART_UP] = "mlp.up_proj",
              [PART_DOWN] = "mlp.down_proj"},
    .buffers = {"rotary_emb.inv_freq", "self_attn.rotary_emb.inv_freq"},
};

#define GGUF_LAYOUT(query, key, value)                         \
    {                                                          \
        .keys = &GGUF_KEYS, .prefix = "", .layers = "blk",     \
        .parts = {[PART_TOKEN_EMBEDDING] = "token_embd",       \
                  [PART_POSITION_EMBEDDING] = "position_embd", \
                  [PART_FINAL_NORM] = "output_norm",           \
                  [PART_OUTPUT] = "output",                    \
                  [PART_ATTENTION_NORM] = "attn_norm",         \
                  [PART_QUERY] = (query),                      \
                  [PART_KEY] = (key),                          \
                  [PART_VALUE] = (value),                      \
                  [PART_QUERY_NORM] = "attn_q_norm",           \
                  [PART_KEY_NORM] = "attn_k_norm",             \
                  [PART_ATTENTION_OUTPUT] = "attn_output",     \
                  [PART_MLP_NORM] = "ffn_norm",                \
                  [PART_GATE] = "ffn_gate",                    \
                  [PART_UP] = "ffn_up",                        \
                  [PART_DOWN] = "ffn_down"},                   \
    }

static const layout GGUF_SEPARATE = GGUF_LAYOUT("attn_q", "attn_k", "attn_v");
static const layout GGUF_FUSED = GGUF_LAYOUT("attn_qkv", "attn_qkv", "attn_qkv");

static const architecture ARCHITECTURES[] = {
    {
        .name = "gpt2",
        .layouts = {&GPT2_FOLDER, &GGUF_FUSED},
        .parts = CORE | PLAIN_MLP | PART_BIT(PART_POSITION_EMBEDDING),
        .biases = NORMS | ATTENTION | PLAIN_MLP,
        .norm = NORM_LAYER,
        .activation = ACTIVATION_GELU_TANH,
        .defaults = {.epsilon = 1e-5, .context = 1024, .mlp_ratio = 4, .tied = true},
    },
    {
        .name = "llama",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP,
        .bias_switches = {{"attention_bias", ATTENTION}, {"mlp_bias", GATED_MLP}},
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .gguf_pairs_adjacent = true,
        .defaults = {.epsilon = 1e-6, .context = 2048},
    },
    {
        .name = "qwen2",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP,
        .biases = QKV,
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .defaults = {.epsilon = 1e-6, .context = 32768},
    },
    {
        .name = "qwen3",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP | HEAD_NORMS,
        .bias_switches = {{"attention_bias", ATTENTION}},
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .defaults = {.epsilon = 1e-6, .context = 32768, .head_size = 128},
    },
};

static tl_status refuse(const char *path, const char *name, tl_error *error) {
    buffer known = {0};
    bool listed = true;
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES) && listed; i++) {
        listed = buffer_printf(&known, "%s%s", i > 0 ? ", " : "", ARCHITECTURES[i].name);
    }
    const tl_status status =
        listed ? FAIL(error, TL_ERR_UNSUPPORTED,
                      "%s: the architecture \"%s\" is not supported; these are: %s", path, name,
                      known.data)
               : FAIL_MEMORY(error);
    buffer_free(&known);
    return status;
}

tl_status architecture_find(const architecture **out, const model_source *source, tl_error *error) {
    const char *key = source->format == SOURCE_GGUF ? "general.architecture" : "model_type";
    const char *name = "";
    TRY(metadata_require(&source->config, key, error));
    TRY(metadata_string(&source->config, key, &name, error));
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        if (strcmp(name, ARCHITECTURES[i].name) == 0) {
            *out = &ARCHITECTURES[i];
            return TL_OK;
        }
    }
    return refuse(source->config.path, name, error);
}
