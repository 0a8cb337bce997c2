// What a model's settings say about its geometry and arithmetic.
#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include "model/architecture.h"
#include "model/model.h"

enum {
    MODEL_MAX_LAYERS = 1 << 10,
    MODEL_MAX_WIDTH = 1 << 16,
    MODEL_MAX_MLP_WIDTH = 1 << 18,
    MODEL_MAX_HEADS = 1 << 9,
    MODEL_MAX_HEAD_SIZE = 1 << 9,
    MODEL_MAX_VOCABULARY = 1 << 22,
    MODEL_MAX_CONTEXT = 1 << 24,
};

typedef struct model_config {
    const architecture *architecture;
    const layout *layout;
    model_shape shape;
    double epsilon;
    double rope_base;  // 0 where positions are learned
    bool tied;         // the output matrix is the token embedding
    part_set biases;
    part_set optional_biases;
} model_config;

// Refuses, by name, any setting that would change the logits and is not applied.
tl_status config_read(model_config *out, const model_source *source, tl_error *error);

// The last step of config_read. `keys` has the prefix of the architecture's keys.
tl_status config_refuse_unapplied(const model_config *self, const metadata *keys,
                                  source_format format, tl_error *error);

#endif
