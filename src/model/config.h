// What a model's settings say about its geometry and arithmetic.
#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include "model/architecture.h"
#include "model/model.h"
#include "model/rope.h"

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
    const wrapper *wrapper;  // or NULL
    model_shape shape;       // with the context as declared
    double epsilon;
    rope_settings rope[REACH_COUNT];
    int rotary_size;  // the elements of a head that are rotated; 0 where positions are not rotary
    int window;       // of the local layers, or 0
    bool is_local[MODEL_MAX_LAYERS];
    double query_divisor;
    double score_cap;  // or 0
    double logit_cap;  // or 0
    bool tied;         // the output matrix is the token embedding
    part_set biases;
    part_set optional_biases;
} model_config;

// Refuses, by name, any setting that would change the logits and is not applied.
tl_status config_read(model_config *out, const model_source *source, tl_error *error);

// Steps of config_read. `keys` are the architecture's.
tl_status config_read_attention(model_config *self, const model_source *source,
                                const metadata *keys, tl_error *error);
tl_status config_refuse_unapplied(const model_config *self, const metadata *keys,
                                  source_format format, tl_error *error);

// Fails with TL_ERR_UNSUPPORTED, naming the feature and quoting the key.
tl_status config_refuse(const metadata *keys, const char *key, const char *feature,
                        tl_error *error);

// The same, unless the key is absent or holds `neutral`.
tl_status config_expect(const metadata *keys, const char *key, double neutral, const char *feature,
                        tl_error *error);

#endif
