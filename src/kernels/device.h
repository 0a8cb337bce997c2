// The operations that the forward function asks of a device.
#ifndef KERNELS_DEVICE_H
#define KERNELS_DEVICE_H

#include "kernels/page.h"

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

// Where a row stands in a sequence, and which of its entries it sees.
typedef struct kv_place {
    kv_page *const *pages;  // the sequence's, as [page, layer]
    const int *evicted;     // NULL, or for each layer the entries before the row that are gone
    int position;
    int row;
    int lead;  // the row is stored only if its page also holds the entry this much later
    // 0, or only this many of the last entries are near. Of the others it sees the first
    // `far_count`, from no further than just past the near ones, with TURN_FAR_QUERY.
    int near_count;
    int far_count;
} kv_place;

// How many entries of that layer come before the row's.
static inline int place_slot(const kv_place *place, int layer_index) {
    return place->position - (place->evicted ? place->evicted[layer_index] : 0);
}

static inline uint8_t *place_page(const kv_place *place, const attention_shape *shape,
                                  int layer_index, int slot) {
    return place->pages[(size_t)(slot / PAGE_TOKENS) * shape->layer_count + layer_index]->data;
}

// The positions that one row is rotated to.
typedef enum turn_use { TURN_OWN, TURN_FAR_QUERY, TURN_GROUPED_KEY, TURN_COUNT } turn_use;

// One layer's attention. Heads are normalised, if the norm has a gain, and then rotated.
typedef struct attention {
    int layer;
    const float *queries;  // [row, head_count, head_size]
    const float *keys;     // [row, kv_head_count, head_size]
    const float *values;   // [row, kv_head_count, head_size]
    const norm *query_norm;
    const norm *key_norm;
    const float *turns[TURN_COUNT];  // [row, rotary_size], as `rotate` takes them, or NULL
    int rotary_size;                 // the elements at the start of a head that are rotated
    float query_scale;
    float score_cap;      // or 0
    const float *slopes;  // [head_count] of ALiBi, or NULL
    int window;           // the entries that a query sees, with its own; 0 for all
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
    // Adds the attention that those queries pay each entry to `paid`, [kv_head_count, stride], one
    // query after another. The places are of one sequence, and have no `near_count`.
    void (*observe)(device *self, const attention *job, const kv_place *places, int count,
                    float *paid, size_t stride);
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
