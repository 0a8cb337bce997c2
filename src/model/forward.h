// The one forward function: rows in, logits out.
#ifndef MODEL_FORWARD_H
#define MODEL_FORWARD_H

#include "model/cache.h"
#include "model/model.h"

// What passes over one model need: a device, a KV cache and working memory.
typedef struct runner runner;

enum { ENDLESS_CONTEXT = 1 << 30 };  // beyond it, angles lose their precision

// Self-Extend (Jin 2024, arXiv 2401.01325): beyond the window, positions count in groups.
typedef struct extension {
    int group;  // 0 for none
    int window;
} extension;

// The longest sequence in which no distance is new to the model.
int extended_context(const tl_model *model, extension by);

// The same under a rule, which may be NULL, for a runner that otherwise reaches `context`.
int context_under(const tl_model *model, const kv_rule *rule, int context);

typedef struct runner_settings {
    int threads;
    const char *isa;     // "auto", or the name of a table of kernels
    int batch_size;      // the most rows in a pass
    block_type kv_type;  // BLOCK_F16, BLOCK_F32 or BLOCK_Q8_0
    extension self_extend;
    const runner
        *beside;         // NULL, or one that outlives this one and lends it its threads or its GPU
    const char *device;  // as the option gives it; NULL is "cpu"
} runner_settings;

// Asks a pass for some of a row's hidden states.
typedef struct taps {
    // Ascending. i is what enters layer i, and layer_count the last state after the final norm.
    const int *layers;
    int count;
    float *states;  // [count, width]
} taps;

// One token to append to one sequence. The rows of a sequence come in order of position.
typedef struct row {
    kv_sequence *sequence;
    tl_token token;
    int position;  // the sequence's length, counting its earlier rows in this pass
    // The earlier row that holds position - 1, or -1 if the cache already does. A parent in
    // another sequence makes a tree: this row's sequence, which must be empty, forks from there.
    int parent;
    bool wants_logits;
    // NULL, or a bit for each of the model's tokens: only the logits of those that are set are sure
    // to be written, and few take less time.
    const uint32_t *mask;
    taps hidden;
    const low_rank *adapter;  // NULL, or the updates of a packed adapter
    const float *embedding;   // NULL, or [width] in place of the token's
    const float *biases;      // NULL, or as in kv_place; not under a rule
} row;

// The shape of the cache that a runner with these settings has.
struct attention_shape runner_cache_shape(const tl_model *model, const runner_settings *settings);

// Fails with TL_ERR_UNSUPPORTED if this CPU lacks the instruction set, or as gpu_device_new does.
// `model` must outlive it.
tl_status runner_new(runner **out, const tl_model *model, const runner_settings *settings,
                     tl_error *error);

// Every sequence must have been rolled back to 0.
void runner_free(runner *self);

kv_cache *runner_cache(runner *self);

struct device *runner_device(const runner *self);

// Evicts and counts what is due, if the sequence stands at a stop of its rule. `forward` does so
// before it adds a row there. After a failure nothing has changed.
tl_status runner_settle(runner *self, kv_sequence *sequence, tl_error *error);

// The position of the token whose entry is in that slot.
int runner_position(const runner *self, const kv_sequence *sequence, int layer, int head, int slot);

// Appends 1 to batch_size rows to their sequences. `logits` gets [rows that want them,
// vocabulary_size], in row order; a row's bits do not depend on the other rows.
// A bad token or position fails with TL_ERR_ARGUMENT. After any failure no sequence has grown.
tl_status forward(runner *self, const row *rows, int count, float *logits, tl_error *error);

// The logits [count, vocabulary_size] that the output matrix makes of hidden `states`
// [count, width], which first pass the final norm if `normed`.
tl_status forward_exit(runner *self, const low_rank *adapter, const float *states, int count,
                       bool normed, float *logits, tl_error *error);

#endif
