// A model as training sees it: layers that know their gradients, and what a pass leaves behind.
#ifndef TRAIN_NETWORK_H
#define TRAIN_NETWORK_H

#include "kernels/panel.h"
#include "model/adapter.h"
#include "train/dataset.h"
#include "train/layers.h"

enum { QUERY_TILE = 48 };  // rows whose attention weights are held at a time

// What the backward pass needs of a layer's forward pass, each [rows, its width].
typedef struct tape {
    float *input;
    float *queries;  // before their norm and rotation, like the keys
    float *keys;
    float *values;
    float *mixed;
    float *attended;  // only where a norm follows, like `fed`
    float *middle;
    float *gate;
    float *up;
    float *fed;
} tape;

// Both arrays are indexed by part. A norm that the model lacks has no gain.
typedef struct stage {
    dense linears[PART_COUNT];
    trained_norm norms[PART_COUNT];
    tape kept;
} stage;

// A layer's linear parts, in the order of the pass. Those of a step share their input.
typedef enum layer_step { STEP_HEADS, STEP_MIX, STEP_EXPAND, STEP_CONTRACT, STEP_COUNT } layer_step;

typedef struct network {
    const tl_model *model;
    const workers *team;
    stage *layers;
    stage ends;  // the parts outside the layers; embeddings are weights without an input
    // The earliest that is trained, as layer * STEP_COUNT + step, or -1 for the embeddings. The
    // backward pass ends there.
    int first_step;

    const batch *block;
    int *starts;  // of its documents, and then its end
    int document_count;
    int capacity;  // rows of the arrays below
    int logit_rows;
    float *x;
    float *gradient;  // of x
    float *embedded;  // before the embedding's norm, if there is one
    float *normed;
    float *normed_gradient;
    float *expanded;
    float *expanded_gradient;
    float *logits;
    float *turns[REACH_COUNT][2];  // [position, rotary_size]: forwards, and back
    float *turned_queries;         // normed, rotated and scaled
    float *turned_keys;
    float *mixed_gradient;
    float *head_gradients[3];  // of queries, keys and values, each for every query head
    float *kv_gradients[2];    // summed over the heads that share them
    float *scores;             // [thread, 3, QUERY_TILE, capacity]
    int *target_rows;
    tl_token *targets;
    region memory;
} network;

// Trains `lora` or else `all`, whose values `gradients` is laid out like. Everything must outlive
// the network. The caller calls network_free either way.
tl_status network_start(network *out, const tl_model *model, const workers *team,
                        const adapter *lora, const parameter_set *all, float *gradients,
                        tl_error *error);

void network_free(network *self);

// Makes room for the block, and finds its documents.
tl_status network_prepare(network *self, const batch *block, tl_error *error);

typedef struct noise {
    double alpha;  // of NEFTune, or 0
    uint64_t seed;
} noise;

// Gives the summed loss of the prepared block, and adds the gradients of `weight` times that.
double network_learn(network *self, float weight, noise added);

// mixed = attention(queries, keys, values), in the layer's tape.
void attention_forward(network *self, int index);

// From mixed_gradient to head_gradients[0] and kv_gradients.
void attention_backward(network *self, int index);

#endif
