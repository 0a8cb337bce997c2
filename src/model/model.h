// A loaded model, as the forward function and the decode loop see it.
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "base/arena.h"
#include "base/error.h"
#include "base/memory.h"
#include "chat/template.h"
#include "kernels/weights.h"
#include "tokenloom/model.h"

typedef struct model_shape {
    int layer_count;
    int width;      // of the residual stream
    int mlp_width;  // between the two halves of an MLP
    int head_count;
    int kv_head_count;  // divides head_count
    int head_size;      // even
    int vocabulary_size;
    int context;  // the trained length
} model_shape;

// A local layer attends within a window, and may turn its heads in a way of its own.
typedef enum layer_reach { REACH_GLOBAL, REACH_LOCAL, REACH_COUNT } layer_reach;

// Pair i is always elements i and i + rotary_size / 2: rows stored for adjacent pairs are put back
// in that order at load.
typedef struct head_rotation {
    const float *frequencies;  // [rotary_size / 2] radians per position
    float gain;
} head_rotation;

typedef struct model_scales {
    float embedding;
    float query;
    float score_cap;  // x becomes cap * tanh(x / cap); 0 for none
    float logit_cap;
} model_scales;

// What an architecture lacks is zeroed.
typedef struct layer {
    int window;            // the positions that a query sees, with its own; 0 for all
    layer_reach rotation;  // which of the model's
    norm attention_norm;
    linear query;     // [head_count * head_size, width]
    linear key;       // [kv_head_count * head_size, width]
    linear value;     // [kv_head_count * head_size, width]
    norm query_norm;  // [head_size], on each head before it is rotated
    norm key_norm;
    linear attention_output;  // [width, head_count * head_size]
    norm attention_output_norm;
    norm mlp_norm;
    linear gate;  // [mlp_width, width]; with it, activation(gate) * up; without, activation(up)
    linear up;    // [mlp_width, width]
    linear down;  // [width, mlp_width]
    norm mlp_output_norm;
} layer;

// The model's own generation settings. Those that it does not give hold their neutral values.
typedef struct generation_settings {
    double temperature;  // 0 unless the model asks for sampling
    int top_k;
    double top_p;
    double min_p;
    double repetition_penalty;
    tl_token *end_tokens;  // every one that any of its files declares
    size_t end_token_count;
    tl_token start_token;  // BOS, or -1
} generation_settings;

struct tl_model {
    const struct architecture *architecture;
    model_shape shape;
    activation activation;
    model_scales scales;
    matrix token_embedding;     // [vocabulary_size, width]
    matrix position_embedding;  // [context, width], where positions are learned
    norm embedding_norm;
    head_rotation rotations[REACH_COUNT];
    int rotation_count;   // that differ; 0 unless positions are rotary
    int rotary_size;      // the elements of a head that are rotated
    const float *slopes;  // [head_count] of ALiBi, or NULL
    layer *layers;
    norm final_norm;
    linear output;  // [vocabulary_size, width]; shares token_embedding's data when tied
    bool tied;
    const char *wrapper_prefix;  // of its layers' names in transformers, if another model wraps it

    generation_settings generation;
    tl_tokenizer *tokenizer;  // or NULL, for the reason in tokenizer_error
    tl_error tokenizer_error;
    tl_chat_template chat;
    const char *weights;  // the option that it was loaded with, or NULL
    double load_ms;
    uint64_t bytes_per_token;
    const char **notes;
    size_t note_count;
    size_t note_capacity;

    region matrices;
    arena memory;  // everything else
};

#define WEIGHT_NAMES "f32, f16, bf16, q8_0, q5_1, q5_0, q4_1, q4_0, q6_k, q4_k, q4_k_m"

typedef enum weight_rule {
    WEIGHTS_STORED,
    WEIGHTS_UNIFORM,  // the layers' matrices take `weights`
    WEIGHTS_MIXED,    // Q4_K_M
} weight_rule;

typedef struct load_settings {
    int threads;
    weight_rule rule;
    block_type weights;
} load_settings;

// `path` is a GGUF file or a Hugging Face folder. The caller calls tl_model_free.
tl_status model_load(tl_model **out, const char *path, const load_settings *settings,
                     tl_error *error);

bool model_ends_at(const tl_model *model, tl_token token);

// `note` must last as long as the model.
tl_status model_add_note(tl_model *model, const char *note, tl_error *error);

#endif
