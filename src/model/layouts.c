// The names that each format gives the settings and tensors of each architecture.
#include "model/layouts.h"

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

#define COMMON_KEYS                                                                               \
    .layer_count = "num_hidden_layers", .width = "hidden_size", .mlp_width = "intermediate_size", \
    .head_count = "num_attention_heads", .kv_head_count = "num_key_value_heads",                  \
    .head_size = "head_dim", .vocabulary_size = "vocab_size",                                     \
    .context = "max_position_embeddings", .epsilon = {[NORM_RMS] = "rms_norm_eps"},               \
    .rope_base = "rope_theta", .window = "sliding_window"

static const config_keys LLAMA_KEYS = {COMMON_KEYS, .activation = "hidden_act"};

static const config_keys GEMMA_KEYS = {
    COMMON_KEYS,
    .local_rope_base = "rope_local_base_freq",
    .activation = "hidden_activation",
    .window_period = "sliding_window_pattern",
    .query_divisor = "query_pre_attn_scalar",
    .score_cap = "attn_logit_softcapping",
    .logit_cap = "final_logit_softcapping",
};

static const config_keys BLOOM_KEYS = {
    .layer_count = "n_layer",
    .width = "hidden_size",
    .head_count = "n_head",
    .vocabulary_size = "vocab_size",
    .context = "seq_length",
    .epsilon = {[NORM_LAYER] = "layer_norm_epsilon"},
};

static const config_keys OTHER_BLOOM_KEYS = {
    .layer_count = "num_hidden_layers",
    .width = "n_embed",
    .head_count = "num_attention_heads",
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
    .local_rope_base = "rope.freq_base_swa",
    .activation = "hidden_activation",
    .window = "attention.sliding_window",
    .window_period = "attention.sliding_window_pattern",
    .score_cap = "attn_logit_softcapping",
    .logit_cap = "final_logit_softcapping",
};

const layout GPT2_FOLDER = {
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

#define COMMON_PARTS                                                      \
    [PART_TOKEN_EMBEDDING] = "embed_tokens", [PART_FINAL_NORM] = "norm",  \
    [PART_OUTPUT] = "lm_head", [PART_ATTENTION_NORM] = "input_layernorm", \
    [PART_ATTENTION_OUTPUT] = "self_attn.o_proj", [PART_DOWN] = "mlp.down_proj"

#define SEPARATE_PARTS                                                         \
    [PART_QUERY] = "self_attn.q_proj", [PART_KEY] = "self_attn.k_proj",        \
    [PART_VALUE] = "self_attn.v_proj", [PART_QUERY_NORM] = "self_attn.q_norm", \
    [PART_KEY_NORM] = "self_attn.k_norm", [PART_GATE] = "mlp.gate_proj", [PART_UP] = "mlp.up_proj"

const layout LLAMA_FOLDER = {
    .keys = &LLAMA_KEYS,
    .prefix = "model.",
    .layers = "layers",
    .parts = {COMMON_PARTS, SEPARATE_PARTS, [PART_MLP_NORM] = "post_attention_layernorm"},
    .buffers = {"rotary_emb.inv_freq", "self_attn.rotary_emb.inv_freq"},
};

const layout GEMMA_FOLDER = {
    .keys = &GEMMA_KEYS,
    .prefix = "model.",
    .layers = "layers",
    .parts = {COMMON_PARTS,
              SEPARATE_PARTS, [PART_ATTENTION_OUTPUT_NORM] = "post_attention_layernorm",
              [PART_MLP_NORM] = "pre_feedforward_layernorm",
              [PART_MLP_OUTPUT_NORM] = "post_feedforward_layernorm"},
    .gain_offset = 1,
};

const layout PHI3_FOLDER = {
    .keys = &LLAMA_KEYS,
    .prefix = "model.",
    .layers = "layers",
    .parts = {COMMON_PARTS, [PART_QUERY] = "self_attn.qkv_proj", [PART_KEY] = "self_attn.qkv_proj",
              [PART_VALUE] = "self_attn.qkv_proj", [PART_MLP_NORM] = "post_attention_layernorm",
              [PART_GATE] = "mlp.gate_up_proj", [PART_UP] = "mlp.gate_up_proj"},
};

const layout BLOOM_FOLDER = {
    .keys = &BLOOM_KEYS,
    .other_keys = &OTHER_BLOOM_KEYS,
    .prefix = "transformer.",
    .layers = "h",
    .parts = {[PART_TOKEN_EMBEDDING] = "word_embeddings",
              [PART_EMBEDDING_NORM] = "word_embeddings_layernorm",
              [PART_FINAL_NORM] = "ln_f",
              [PART_OUTPUT] = "lm_head",
              [PART_ATTENTION_NORM] = "input_layernorm",
              [PART_QUERY] = "self_attention.query_key_value",
              [PART_KEY] = "self_attention.query_key_value",
              [PART_VALUE] = "self_attention.query_key_value",
              [PART_ATTENTION_OUTPUT] = "self_attention.dense",
              [PART_MLP_NORM] = "post_attention_layernorm",
              [PART_UP] = "mlp.dense_h_to_4h",
              [PART_DOWN] = "mlp.dense_4h_to_h"},
    .fused_by_head = true,
};

#define GGUF_LAYOUT(query, key, value, gate)                            \
    {                                                                   \
        .keys = &GGUF_KEYS, .prefix = "", .layers = "blk",              \
        .parts = {[PART_TOKEN_EMBEDDING] = "token_embd",                \
                  [PART_POSITION_EMBEDDING] = "position_embd",          \
                  [PART_EMBEDDING_NORM] = "token_embd_norm",            \
                  [PART_FINAL_NORM] = "output_norm",                    \
                  [PART_OUTPUT] = "output",                             \
                  [PART_ATTENTION_NORM] = "attn_norm",                  \
                  [PART_QUERY] = (query),                               \
                  [PART_KEY] = (key),                                   \
                  [PART_VALUE] = (value),                               \
                  [PART_QUERY_NORM] = "attn_q_norm",                    \
                  [PART_KEY_NORM] = "attn_k_norm",                      \
                  [PART_ATTENTION_OUTPUT] = "attn_output",              \
                  [PART_ATTENTION_OUTPUT_NORM] = "post_attention_norm", \
                  [PART_MLP_NORM] = "ffn_norm",                         \
                  [PART_GATE] = (gate),                                 \
                  [PART_UP] = "ffn_up",                                 \
                  [PART_DOWN] = "ffn_down",                             \
                  [PART_MLP_OUTPUT_NORM] = "post_ffw_norm"},            \
    }

const layout GGUF_SEPARATE = GGUF_LAYOUT("attn_q", "attn_k", "attn_v", "ffn_gate");
const layout GGUF_FUSED = GGUF_LAYOUT("attn_qkv", "attn_qkv", "attn_qkv", "ffn_gate");
const layout GGUF_ALL_FUSED = GGUF_LAYOUT("attn_qkv", "attn_qkv", "attn_qkv", "ffn_up");
