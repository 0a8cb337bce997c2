// The inside of a runner, and the bookkeeping that comes before a pass.
#ifndef MODEL_RUNNER_H
#define MODEL_RUNNER_H

#include "kernels/device.h"
#include "model/forward.h"

struct runner {
    const tl_model *model;
    device *device;
    kv_cache *cache;
    int batch_size;
    extension self_extend;

    // Activations on the device, each for batch_size rows.
    float *x;          // [row, width]: the residual stream
    float *queries;    // [row, head_count * head_size]
    float *keys;       // [row, kv_head_count * head_size]
    float *values;     // [row, kv_head_count * head_size]
    float *turns;      // [row, rotation, turn_use, rotary_size]: cosines, then sines
    operand normed;    // [row, width]
    operand mixed;     // [row, head_count * head_size]: what attention gives
    operand expanded;  // [row, mlp_width]

    // The plan of the current pass.
    region plan;
    float *planned_turns;
    int *tokens;
    int *positions;
    const low_rank **adapters;  // of the rows of x
    int *wanted;                // the rows that want logits or their final state
    int wanted_count;
    const uint32_t **masks;  // of the rows that want logits
    // Row i in its own sequence, for each row; then the places where a branch that starts in this
    // pass needs its own copy of an ancestor's key and value.
    kv_place *places;
    int place_count;
    float **waiting;  // for each row, NULL or the values of its kv_query
};

static inline bool taps_final_state(const runner *self, const taps *hidden) {
    return hidden->count > 0 && hidden->layers[hidden->count - 1] == self->model->shape.layer_count;
}

static inline kv_place place_in(const kv_sequence *sequence, int position, int index) {
    const int *evicted = sequence->ledger ? sequence->ledger->evicted : NULL;
    return (kv_place){sequence->pages, evicted, position, .row = index};
}

// Where `turns` hold one of a row's.
static inline size_t turn_offset(const tl_model *model, int index, int kind, turn_use use) {
    return (((size_t)index * model->rotation_count + kind) * TURN_COUNT + use) * model->rotary_size;
}

// Gives the device the planned turns of the first `count` rows.
void runner_send_turns(runner *self, int count);

// One layer's attention on the runner's activations.
attention runner_attention(const runner *self, int layer_index);

// Where a kv_query's values hold that layer. After the last, it is their count.
size_t query_offset(const tl_model *model, int layer_index);

// These copy from the activations to the rows that wait.
void query_keep_turns(runner *self, int index);
void query_keep_layer(runner *self, int rows, int layer_index);

// Checks the rows, gives each a place in its sequence and fills in the plan.
tl_status runner_plan(runner *self, const row *rows, int count, tl_error *error);

// Takes the first `count` rows back out of their sequences.
void runner_withdraw(runner *self, const row *rows, int count);

#endif
