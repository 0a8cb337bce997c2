// The architectures, as rows of one table.
#ifndef MODEL_ARCHITECTURE_H
#define MODEL_ARCHITECTURE_H

#include "kernels/weights.h"
#include "model/source.h"

// Each is a ".weight" tensor, and perhaps a ".bias".
typedef enum part {
    PART_TOKEN_EMBEDDING,
    PART_POSITION_EMBEDDING,  // without it or ALiBi, positions are rotary
    PART_EMBEDDING_NORM,
    PART_FINAL_NORM,
    PART_OUTPUT,
    PART_ATTENTION_NORM,  // from here on, once in each layer
    PART_QUERY,
    PART_KEY,
    PART_VALUE,
    PART_QUERY_NORM,
    PART_KEY_NORM,
    PART_ATTENTION_OUTPUT,
    PART_ATTENTION_OUTPUT_NORM,
    PART_MLP_NORM,
    PART_GATE,
    PART_UP,
    PART_DOWN,
    PART_MLP_OUTPUT_NORM,
    PART_COUNT,
} part;

typedef unsigned part_set;
#define PART_BIT(part) (1U << (part))

// What a format calls the settings. NULL where it has no such key.
typedef struct config_keys {
    const char *layer_count;
    const char *width;
    const char *mlp_width;
    const char *head_count;
    const char *kv_head_count;
    const char *head_size;
    const char *vocabulary_size;
    const char *context;
    const char *epsilon[2];  // by norm_kind
    const char *rope_base;
    const char *local_rope_base;
    const char *activation;
    const char *window;
    const char *window_period;  // the last layer of each period has no window
    const char *query_divisor;  // scores are divided by its root
    const char *score_cap;
    const char *logit_cap;
} config_keys;

// How a format stores an architecture.
typedef struct layout {
    const config_keys *keys;
    const config_keys *other_keys;  // NULL, or spellings that count first where they are present
    const char *prefix;             // that tensor names may have
    const char *layers;  // a layer's tensors start with this, a dot, its number and a dot
    // Parts with the same name are one tensor, which holds their rows in the order of the parts.
    const char *parts[PART_COUNT];
    const char *buffers[2];  // saved by some exporters, but derived from the settings alone
    bool transposed;         // the layers' matrices are [columns, rows]
    bool fused_by_head;      // a fused tensor holds one head's query, key and value, then the next
    float gain_offset;       // a norm's gain is what is stored plus this
} layout;

// A checkpoint that holds a language model beside others, which are not read.
typedef struct wrapper {
    const char *name;         // its model_type
    const char *settings;     // the key of the language model's settings
    const char *prefixes[3];  // in place of the layout's
    const char *skipped[2];   // the other models' tensors have one of these in their names
} wrapper;

// Biases that a config.json key turns on. A GGUF file simply holds them or not.
typedef struct bias_switch {
    const char *key;
    part_set parts;
} bias_switch;

typedef struct architecture {
    const char *name;  // as model_type gives it
    const char
        *gguf_name;  // as general.architecture does; the first row that has it reads the file
    const char *class_name;  // in transformers
    const wrapper *wrapper;  // or NULL
    const layout *layouts[SOURCE_FORMAT_COUNT];
    part_set parts;
    part_set biases;
    bias_switch bias_switches[2];
    norm_kind norm;
    activation activation;
    bool gguf_pairs_adjacent;  // GGUF orders q and k rows to rotate elements 2i and 2i + 1
    bool alibi;
    bool partial_rope;      // may rotate only the start of each head
    bool scales_embedding;  // by the root of the width
    bool caps_logits;
    bool windows[SOURCE_FORMAT_COUNT];  // whether a window is applied, or else refused
    // GGUF has no key for the query divisor. With so many layers it is width / head_count.
    int gguf_layers_scaled_by_width;
    struct {
        double epsilon;
        int context;
        int head_count;       // 0 where it must be given
        int kv_head_count;    // 0 for head_count
        int head_size;        // 0 for width / head_count
        int mlp_ratio;        // to the width; 0 where the MLP's width must be given
        int vocabulary_size;  // 0 where it must be given
        bool tied;
        double rope_base;        // 0 for 10,000
        double local_rope_base;  // never scaled; 0 where local layers turn as the others do
        int window[SOURCE_FORMAT_COUNT];
        int window_period;  // 0 where every layer has the window
        double query_divisor;
        double score_cap;  // 0 where scores cannot be capped
        double logit_cap;
    } defaults;  // for keys that a file leaves out
} architecture;

// Fails with TL_ERR_UNSUPPORTED, naming the source's architecture and those in the table.
tl_status architecture_find(const architecture **out, const model_source *source, tl_error *error);

// Of the rows that GGUF gives one name, the first whose config.json can hold a window, if one is
// needed and any can; otherwise `self`.
const architecture *architecture_for_folder(const architecture *self, bool has_window);

// The row's wrapper if the source is in one, else NULL.
const wrapper *architecture_wrapper(const architecture *self, const model_source *source);

#endif
