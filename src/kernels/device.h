// The operations that the forward function asks of a device.
#ifndef KERNELS_DEVICE_H
#define KERNELS_DEVICE_H

#include "base/memory.h"
#include "kernels/kernels.h"

// Rows of activations on their way into matrices. Whoever makes them fills each form that is not
// NULL: floats for float weights, blocks for quantised ones. Only `expand` can do without floats.
typedef struct operand {
    int width;
    float *values;        // [rows, width]
    input_block *blocks;  // [rows, width / 32]
} operand;

typedef struct projection {
    const linear *by;
    float *out;  // [rows, by->weight.rows]
    bool add;    // to what `out` holds
    // NULL, or for each row NULL or a bit for each output. Only the outputs whose bit is set are
    // sure to be written.
    const uint32_t *const *masks;
    float cap;  // a result x becomes cap * tanh(x / cap); 0 for none
} projection;

typedef struct attention_shape {
    int head_count;
    int kv_head_count;
    int head_size;
    int layer_count;
    block_type kv_type;
} attention_shape;

// PAGE_TOKENS positions of one layer: for each KV head its keys, then its values, as `span` says.
typedef struct kv_page {
    int references;
    struct kv_page *next_free;
    _Alignas(CACHE_LINE) uint8_t data[];
} kv_page;

// Half of one head's part of a page.
static inline size_t kv_half_bytes(const attention_shape *shape) {
    return block_bytes(shape->kv_type, (size_t)padded_head_size(shape->head_size) * PAGE_TOKENS);
}

// Where a row stands in a sequence.
typedef struct kv_place {
    kv_page *const *pages;  // the sequence's, as [page, layer]
    int position;
    int row;
} kv_place;

// One layer's attention. Heads are normalised, if the norm has a gain, and then rotated.
typedef struct attention {
    int layer;
    const float *queries;  // [row, head_count, head_size]
    const float *keys;     // [row, kv_head_count, head_size]
    const float *values;   // [row, kv_head_count, head_size]
    const norm *query_norm;
    const norm *key_norm;
    const float *turns;  // [row, rotary_size], as `rotate` takes them, or NULL
    int rotary_size;     // the elements at the start of a head that are rotated
    float query_scale;
    float score_cap;      // or 0
    const float *slopes;  // [head_count] of ALiBi, or NULL
    int window;           // the positions that a query sees, with its own; 0 for all
} attention;

typedef struct device device;

// No operation can fail, and each has finished when it returns.
typedef struct device_operations {
    // x[i] = factor times the row ids[i] of `table`, or x[i] += that.
    void (*embed)(device *self, const matrix *table, const int *ids, int rows, float factor,
                  bool add, float *x);
    // Moves the rows `kept` of x, which ascend, to its start.
    void (*keep)(device *self, float *x, int width, const int *kept, int count);
    // With no `how`, the floats of `out` are taken as they are, and only its blocks are made.
    void (*normalize)(device *self, const norm *how, const float *x, int rows, const operand *out);
    // x += norm(the floats of `in`), which are overwritten.
    void (*add_normalized)(device *self, const norm *how, const operand *in, int rows, float *x);
    // Several matrices on one input, as one parallel loop.
    void (*project)(device *self, const operand *in, int rows, const projection *list, int count);
    // out = activation(gate in) * (up in), or activation(up in) if the gate has no data.
    void (*expand)(device *self, const operand *in, int rows, const linear *gate, const linear *up,
                   activation kind, const operand *out);
    // Writes the key and value of each place's row into the cache.
    void (*store)(device *self, const attention *job, const kv_place *places, int count);
    // Row i of `out` = the query of places[i] attending to its position and those before it.
    void (*attend)(device *self, const attention *job, const kv_place *places, int count,
                   const operand *out);
    void (*free)(device *self);
} device_operations;

struct device {
    const device_operations *operations;
    const char *isa;
};

typedef struct device_settings {
    int threads;
    const char *isa;
    int most_rows;
    int width;  // of an embedding
    attention_shape shape;
    const device *beside;  // NULL, or one that outlives this one and lends it its threads
} device_settings;

tl_status cpu_device_new(device **out, const device_settings *settings, tl_error *error);

#endif
