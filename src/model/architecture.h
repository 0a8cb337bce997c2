// The architectures, as rows of one table.
#ifndef MODEL_ARCHITECTURE_H
#define MODEL_ARCHITECTURE_H

#include "kernels/weights.h"
#include "model/source.h"

// Each is a ".weight" tensor, and perhaps a ".bias".
typedef enum part {
    PART_TOKEN_EMBEDDING,
    PART_POSITION_EMBEDDING,  // without it, positions are rotary
    PART_FINAL_NORM,
    PART_OUTPUT,
    PART_ATTENTION_NORM,  // from here on, once in each layer
    PART_QUERY,
    PART_KEY,
    PART_VALUE,
    PART_QUERY_NORM,
    PART_KEY_NORM,
    PART_ATTENTION_OUTPUT,
    PART_MLP_NORM,
    PART_GATE,
    PART_UP,
    PART_DOWN,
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
    const char *activation;
} config_keys;

// How a format stores an architecture.
typedef struct layout {
    const config_keys *keys;
    const char *prefix;  // that tensor names may have
    const char *layers;  // a layer's tensors start with this, a dot, its number and a dot
    // Parts with the same name are one tensor, which holds their rows in the order of the parts.
    const char *parts[PART_COUNT];
    const char *buffers[2];  // saved by some exporters, but derived from the settings alone
    bool transposed;         // the layers' matrices are [columns, rows]
} layout;

// Biases that a config.json key turns on. A GGUF file simply holds them or not.
typedef struct bias_switch {
    const char *key;
    part_set parts;
} bias_switch;

typedef struct architecture {
    const char *name;  // as model_type and general.architecture give it
    const layout *layouts[SOURCE_FORMAT_COUNT];
    part_set parts;
    part_set biases;
    bias_switch bias_switches[2];
    norm_kind norm;
    activation activation;
    bool gguf_pairs_adjacent;  // GGUF orders q and k rows to rotate elements 2i and 2i + 1
    struct {
        double epsilon;
        int context;
        int head_size;  // 0 for width / head_count
        int mlp_ratio;  // to the width; 0 where the MLP's width must be given
        bool tied;
    } defaults;  // for keys that config.json leaves out
} architecture;

// Fails with TL_ERR_UNSUPPORTED, naming the source's architecture and those in the table.
tl_status architecture_find(const architecture **out, const model_source *source, tl_error *error);

#endif
