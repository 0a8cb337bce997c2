// A LoRA adapter (Hu 2021) as PEFT holds it: some linear layers give W x + scale B A x.
#ifndef MODEL_ADAPTER_H
#define MODEL_ADAPTER_H

#include <jansson.h>

#include "model/parts.h"

enum { ADAPTER_MAX_RANK = MOST_RANK };

#define ADAPTER_CONFIG "adapter_config.json"
#define ADAPTER_WEIGHTS "adapter_model.safetensors"

// One linear layer of transformers' model. A fused one is several of ours, which share its A.
typedef struct adapter_module {
    const char *name;  // such as model.layers.0.self_attn.q_proj
    int layer;         // -1 for PART_OUTPUT
    part_set parts;
    int inputs;
    int outputs;  // of all its parts
    int rank;
    float scale;
    float *a;  // [rank, inputs]
    float *b;  // [outputs, rank]; row_map_of says which rows are whose
} adapter_module;

typedef struct adapter {
    const tl_model *model;    // of which only the shape and the architecture are read
    adapter_module *modules;  // by layer, then by part; the output's comes last
    size_t module_count;
    float *values;  // each module's A and then its B, with no gaps
    size_t value_count;
    json_t *config;  // adapter_config.json
    arena memory;
} adapter;

typedef struct adapter_settings {
    // PEFT's target_modules with commas between, or "all-linear". NULL for attention's matrices.
    const char *targets;
    int rank;
    double alpha;
    bool rank_stabilized;  // the scale is alpha / sqrt(rank), not alpha / rank
    uint64_t seed;
} adapter_settings;

// B is 0, and A uniform within +-1 / sqrt(inputs). Fails with TL_ERR_ARGUMENT for a target that
// names no linear layer. `model` must outlive the adapter.
tl_status adapter_new(adapter **out, const tl_model *model, const adapter_settings *settings,
                      tl_error *error);

// Reads PEFT's folder. A setting or tensor that cannot be honoured fails with TL_ERR_UNSUPPORTED.
tl_status adapter_read(adapter **out, const tl_model *model, const char *folder, tl_error *error);

// The same for a model whose weights are not loaded. `stored` is its token embedding and its output
// matrix, with which PEFT's copies of them are compared.
tl_status adapter_read_unloaded(adapter **out, const tl_model *model, const tensor *const stored[2],
                                const char *folder, tl_error *error);

// A new or empty folder appears whole or not at all. In another, each of the two files is replaced
// in one step and the rest stay. `base_name` is what the model is called, or NULL.
tl_status adapter_write(const adapter *self, const char *folder, const char *base_name,
                        tl_error *error);

void adapter_free(adapter *self);

// The module that adds to a part of a layer (-1 for PART_OUTPUT), or NULL.
const adapter_module *adapter_find(const adapter *self, int layer_index, part which);

#endif
