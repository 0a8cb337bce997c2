// The table of architectures.
#include "model/architecture.h"

#include "base/buffer.h"
#include "base/sizes.h"
#include "model/layouts.h"

enum {
    NORMS = PART_BIT(PART_FINAL_NORM) | PART_BIT(PART_ATTENTION_NORM) | PART_BIT(PART_MLP_NORM),
    QKV = PART_BIT(PART_QUERY) | PART_BIT(PART_KEY) | PART_BIT(PART_VALUE),
    ATTENTION = QKV | PART_BIT(PART_ATTENTION_OUTPUT),
    HEAD_NORMS = PART_BIT(PART_QUERY_NORM) | PART_BIT(PART_KEY_NORM),
    PLAIN_MLP = PART_BIT(PART_UP) | PART_BIT(PART_DOWN),
    GATED_MLP = PLAIN_MLP | PART_BIT(PART_GATE),
    OUTPUT_NORMS = PART_BIT(PART_ATTENTION_OUTPUT_NORM) | PART_BIT(PART_MLP_OUTPUT_NORM),
    CORE = PART_BIT(PART_TOKEN_EMBEDDING) | PART_BIT(PART_OUTPUT) | NORMS | ATTENTION,
};

static const wrapper GEMMA3_WITH_VISION = {
    .name = "gemma3",
    .settings = "text_config",
    .prefixes = {"language_model.model.", "model.language_model.", "language_model."},
    .skipped = {"vision_tower.", "multi_modal_projector."},
};

static const architecture ARCHITECTURES[] = {
    {
        .name = "gpt2",
        .gguf_name = "gpt2",
        .class_name = "GPT2LMHeadModel",
        .layouts = {&GPT2_FOLDER, &GGUF_FUSED},
        .parts = CORE | PLAIN_MLP | PART_BIT(PART_POSITION_EMBEDDING),
        .biases = NORMS | ATTENTION | PLAIN_MLP,
        .norm = NORM_LAYER,
        .activation = ACTIVATION_GELU_TANH,
        .defaults = {.epsilon = 1e-5, .context = 1024, .mlp_ratio = 4, .tied = true},
    },
    {
        .name = "llama",
        .gguf_name = "llama",
        .class_name = "LlamaForCausalLM",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP,
        .bias_switches = {{"attention_bias", ATTENTION}, {"mlp_bias", GATED_MLP}},
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .gguf_pairs_adjacent = true,
        .windows = {[SOURCE_GGUF] = true},
        .defaults = {.epsilon = 1e-6, .context = 2048},
    },
    {
        .name = "qwen2",
        .gguf_name = "qwen2",
        .class_name = "Qwen2ForCausalLM",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP,
        .biases = QKV,
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .defaults = {.epsilon = 1e-6, .context = 32768},
    },
    {
        .name = "qwen3",
        .gguf_name = "qwen3",
        .class_name = "Qwen3ForCausalLM",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP | HEAD_NORMS,
        .bias_switches = {{"attention_bias", ATTENTION}},
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .defaults = {.epsilon = 1e-6, .context = 32768, .head_size = 128},
    },
    {
        .name = "mistral",
        .gguf_name = "llama",
        .class_name = "MistralForCausalLM",
        .layouts = {&LLAMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP,
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .gguf_pairs_adjacent = true,
        .windows = {true, true},
        .defaults = {.epsilon = 1e-6, .context = 131072, .kv_head_count = 8, .window = {4096}},
    },
    {
        .name = "gemma2",
        .gguf_name = "gemma2",
        .class_name = "Gemma2ForCausalLM",
        .layouts = {&GEMMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP | OUTPUT_NORMS,
        .bias_switches = {{"attention_bias", ATTENTION}},
        .norm = NORM_RMS,
        .activation = ACTIVATION_GELU_TANH,
        .scales_embedding = true,
        .caps_logits = true,
        .windows = {true, true},
        .gguf_layers_scaled_by_width = 46,
        .defaults = {.epsilon = 1e-6,
                     .context = 8192,
                     .head_count = 8,
                     .kv_head_count = 4,
                     .head_size = 256,
                     .vocabulary_size = 256000,
                     .tied = true,
                     .window = {4096, 4096},
                     .window_period = 2,
                     .query_divisor = 256,
                     .score_cap = 50,
                     .logit_cap = 30},
    },
    {
        .name = "gemma3_text",
        .gguf_name = "gemma3",
        .class_name = "Gemma3ForCausalLM",
        .wrapper = &GEMMA3_WITH_VISION,
        .layouts = {&GEMMA_FOLDER, &GGUF_SEPARATE},
        .parts = CORE | GATED_MLP | OUTPUT_NORMS | HEAD_NORMS,
        .bias_switches = {{"attention_bias", ATTENTION}},
        .norm = NORM_RMS,
        .activation = ACTIVATION_GELU_TANH,
        .scales_embedding = true,
        .caps_logits = true,
        .windows = {true, true},
        .gguf_layers_scaled_by_width = 62,
        .defaults = {.epsilon = 1e-6,
                     .context = 131072,
                     .head_count = 8,
                     .kv_head_count = 4,
                     .head_size = 256,
                     .vocabulary_size = 262208,
                     .tied = true,
                     .rope_base = 1e6,
                     .local_rope_base = 1e4,
                     .window = {4096},
                     .window_period = 6,
                     .query_divisor = 256},
    },
    {
        .name = "phi3",
        .gguf_name = "phi3",
        .class_name = "Phi3ForCausalLM",
        .layouts = {&PHI3_FOLDER, &GGUF_ALL_FUSED},
        .parts = CORE | GATED_MLP,
        .norm = NORM_RMS,
        .activation = ACTIVATION_SILU,
        .partial_rope = true,
        .windows = {true, true},
        .defaults = {.epsilon = 1e-5, .context = 4096},
    },
    {
        .name = "bloom",
        .gguf_name = "bloom",
        .class_name = "BloomForCausalLM",
        .layouts = {&BLOOM_FOLDER, &GGUF_FUSED},
        .parts = CORE | PLAIN_MLP | PART_BIT(PART_EMBEDDING_NORM),
        .biases = NORMS | ATTENTION | PLAIN_MLP | PART_BIT(PART_EMBEDDING_NORM),
        .norm = NORM_LAYER,
        .activation = ACTIVATION_GELU_TANH,
        .alibi = true,
        .defaults = {.epsilon = 1e-5, .context = 2048, .mlp_ratio = 4, .tied = true},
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

const architecture *architecture_for_folder(const architecture *self, bool has_window) {
    for (size_t i = 0; has_window && i < COUNT_OF(ARCHITECTURES); i++) {
        const architecture *row = &ARCHITECTURES[i];
        if (strcmp(row->gguf_name, self->gguf_name) == 0 && row->windows[SOURCE_FOLDER]) {
            return row;
        }
    }
    return self;
}

const wrapper *architecture_wrapper(const architecture *self, const model_source *source) {
    const char *name = json_string_value(metadata_get(&source->config, "model_type"));
    const bool wraps = source->format == SOURCE_FOLDER && self->wrapper && name &&
                       strcmp(name, self->wrapper->name) == 0;
    return wraps ? self->wrapper : NULL;
}

tl_status architecture_find(const architecture **out, const model_source *source, tl_error *error) {
    const char *key = source->format == SOURCE_GGUF ? "general.architecture" : "model_type";
    const char *name = "";
    TRY(metadata_require(&source->config, key, error));
    TRY(metadata_string(&source->config, key, &name, error));
    for (size_t i = 0; i < COUNT_OF(ARCHITECTURES); i++) {
        const architecture *row = &ARCHITECTURES[i];
        if (strcmp(name, source->format == SOURCE_GGUF ? row->gguf_name : row->name) == 0 ||
            architecture_wrapper(row, source)) {
            *out = row;
            return TL_OK;
        }
    }
    return refuse(source->config.path, name, error);
}
