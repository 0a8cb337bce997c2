// The operations that the forward function asks of a device.
//
// Activations, turns and the data of pages lie in memory from `allocate`, which only operations may
// touch. Weights must have been given to `hold`. Every other pointer is the host's.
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
    float cap;     // a result x becomes cap * tanh(x / cap); 0 for none
    bool to_host;  // `out` is the host's, as that of `read`; not with `add`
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
    const float *biases;  // NULL, or what its score for each entry up to its own gains
} kv_place;

// How many entries of that layer come before the row's.
static inline int place_slot(const kv_place *place, int layer_index) {
    return place->position - (place->evicted ? place->evicted[layer_index] : 0);
}

static inline bool place_is_stored(const kv_place *place, int slot) {
    return (slot + place->lead) / PAGE_TOKENS == slot / PAGE_TOKENS;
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
    const float *turns[TURN_COUNT];  // row 0's, as `rotate` takes them, or NULL
    int turn_stride;                 // from one row's to the next
    int rotary_size;                 // the elements at the start of a head that are rotated
    float query_scale;
    float score_cap;      // or 0
    const float *slopes;  // [head_count] of ALiBi, or NULL
    int window;           // the entries that a query sees, with its own; 0 for all
} attention;

typedef struct device device;

// Operations take effect in order, but perhaps only at `finish`.
typedef struct device_operations {
    // Memory that is aligned to CACHE_LINE, holds anything, and lasts as long as the device.
    tl_status (*allocate)(device *self, uint8_t **out, size_t size, tl_error *error);
    // Lets operations read `count` units of weights, which no longer change. The device may keep
    // whole units apart. `data` may be NULL, or held already.
    tl_status (*hold)(device *self, const void *data, size_t unit, size_t count, tl_error *error);
    // These three move whole words: from the host, to the host, and within the device.
    void (*write)(device *self, void *to, const void *from, size_t size);
    void (*read)(device *self, void *to, const void *from, size_t size);
    void (*copy)(device *self, void *to, const void *from, size_t size);
    // Waits for all operations. Once it has failed, it always does.
    tl_status (*finish)(device *self, tl_error *error);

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
    // In one layer of a sequence's `pages`, makes entry kept[i] of each KV head its entry i.
    // `kept` is [kv_head_count, stride], and ascends for `count`.
    void (*compact)(device *self, kv_page *const *pages, int layer_index, const int32_t *kept,
                    size_t stride, int count);
    void (*free)(device *self);
} device_operations;

struct device {
    const device_operations *operations;
    const char *isa;
    uint64_t memory;   // the bytes for weights and pages, if it has its own; else 0
    const char *note;  // NULL, or a line for the user
};

static inline tl_status device_hold_floats(device *self, const float *values, size_t count,
                                           tl_error *error) {
    return self->operations->hold(self, values, count * sizeof *values, 1, error);
}

static inline tl_status device_hold_matrix(device *self, const matrix *weights, tl_error *error) {
    return self->operations->hold(self, weights->data,
                                  panel_bytes(weights->type, (size_t)weights->columns),
                                  (size_t)matrix_panel_count(weights), error);
}

static inline tl_status device_hold_linear(device *self, const linear *by, tl_error *error) {
    TRY(device_hold_matrix(self, &by->weight, error));
    return device_hold_floats(self, by->bias, (size_t)by->weight.rows, error);
}

typedef struct device_settings {
    const char *name;  // as the option `device` gives it
    int threads;
    const char *isa;
    int most_rows;
    int width;  // of an embedding
    attention_shape shape;
    const device
        *beside;  // NULL, or one that outlives this one and lends it its threads or its GPU
} device_settings;

tl_status cpu_device_new(device **out, const device_settings *settings, tl_error *error);

#endif
