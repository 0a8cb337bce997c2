// What the host and the shaders agree on. Both C and GLSL read this file.
//
// A shader gets one `_arguments` struct as push constants, and reaches memory by the addresses in
// it. What decides its shape is a specialisation constant, with the ids that stand beside it.
// Arguments are compared as bytes, so `unused` fills what would be padding.
#ifndef GPU_SHADERS_INTERFACE_H
#define GPU_SHADERS_INTERFACE_H

// C wants the word before the name of a struct, and GLSL does not.
#ifdef __STDC__
#include <stdint.h>
#define struct_of(name) struct name
#else
#define struct_of(name) name
#endif

#define GPU_THREADS 256     // of a workgroup, unless the shader says otherwise
#define GPU_BLOCK_BYTES 48  // of 32 quantised activations; see common.glsl
#define GPU_SPAN 128        // the entries that one workgroup of attention reads
#define GPU_TILE_QUERIES 8  // the most that share that reading
#define GPU_TILE_PANELS 4   // of a workgroup of multiply_many
#define GPU_TILE_GROUPS 4   // of ROWS rows each, in the same
#define GPU_ROW_OF_PANEL 8  // threads, which take four of its 32 outputs each

// A block type as one constant: the bits of a code or a float, and the rest of its block_coding.
#define CODING_BITS 63
#define CODING_CENTRED 64
#define CODING_TWO_GROUPS 128
#define CODING_MINIMA 256
#define CODING_LEVELS 512
#define CODING_FACTORS 1024
#define CODING_SHARED_FACTORS 2048
#define CODING_BRAIN_FLOAT 4096

// A norm as one constant; 0 is none.
#define NORM_SCALES 1
#define NORM_CENTRES 2
#define NORM_SHIFTS 4

#define ACTIVATE_NONE 0
#define ACTIVATE_SILU 1
#define ACTIVATE_GELU 2
#define ACTIVATE_TANH 3

struct copy_arguments {
    uint64_t to;
    uint64_t from;
    int words;
    int unused;
};

struct keep_arguments {
    uint64_t x;
    uint64_t kept;
    int width;
    int count;
};

// Constants: the table's coding and its columns.
struct embed_arguments {
    uint64_t panels;  // those of the ids from `first` to `end`
    uint64_t ids;
    uint64_t x;
    int first;
    int end;
    float factor;
    int add;
};

struct norm_weights {
    uint64_t gain;
    uint64_t bias;
    float epsilon;
    int unused;
};

// Constants: the norm and the width.
struct normalize_arguments {
    struct_of(norm_weights) how;
    uint64_t x;
    uint64_t values;  // or 0
    uint64_t blocks;  // or 0
    int add;          // to what `values` hold
    int unused;
};

// What one row of activations adds to a matrix's result.
struct row_update {
    uint64_t a;
    uint64_t b;
    uint64_t reduced;  // [rank]: a x
    int rank;          // 0 for none
    int unused;
};

struct reduce_arguments {
    uint64_t updates;  // [rows] of row_update
    uint64_t values;
    int columns;
    int unused;
};

struct product_matrix {
    uint64_t panels;   // from `first_panel`
    uint64_t bias;     // or 0
    uint64_t updates;  // 0, or [rows] of row_update
};

#define PRODUCT_CODING 0
#define PRODUCT_GATE_CODING 1  // 0 for no gate
#define PRODUCT_COLUMNS 2
#define PRODUCT_ROWS 3   // that one thread takes
#define PRODUCT_LANES 4  // that a sum is split into
#define PRODUCT_DEPTH 5  // the slices that a thread loads at once
#define PRODUCT_ACTIVATION 6
#define PRODUCT_UPDATED 7
#define PRODUCT_THREADS 8
struct product_arguments {
    struct_of(product_matrix) by;
    struct_of(product_matrix) gate;
    uint64_t values;
    uint64_t blocks;
    uint64_t out_values;  // or 0
    uint64_t out_blocks;  // or 0
    uint64_t wanted;      // 0, or a word for each panel, which is 0 if it can be left out
    int rows;
    int outputs;
    int first_panel;
    int panel_count;
    float cap;
    int add;
};

// The constants of every shader that touches the cache.
#define HEADS_CODING 0  // of the cache
#define HEADS_SIZE 1
#define HEADS_KV_COUNT 2
#define HEADS_GROUP 3  // the query heads of one KV head
#define HEADS_PARTS 4
#define HEADS_ROTARY 5
#define HEADS_NORM 6
#define HEADS_AT_ONCE 7
#define HEADS_OBSERVING 8

// How heads are normalised and rotated.
struct head_turning {
    struct_of(norm_weights) how;
    uint64_t turns;
    uint64_t far_turns;
    int turn_stride;
    int unused;
};

struct store_place {
    uint64_t page;
    int slot;
    int row;
};

struct store_arguments {
    struct_of(head_turning) turning;
    uint64_t places;
    uint64_t keys;
    uint64_t values;
};

// A `view` of tiles.h.
struct tile_view {
    int first;
    int end;
    int from;
    int row;
};

// A `query_tile` of tiles.h. Its pairs are for the far view, then the near one.
struct attention_tile {
    uint64_t pages;  // the addresses of one layer's, up to a whole span
    int first;
    int count;
    int first_spans[2];
    int span_counts[2];
    uint64_t biases[GPU_TILE_QUERIES];  // each 0, or those of a row's kv_place
    struct_of(tile_view) views[2][GPU_TILE_QUERIES];
};

// Partials are [row - first_row, span, head]. Each is a padded head, or when observing the weights
// of a span; then four floats that start with the highest score and the sum of the weights.
struct tile_list {
    uint64_t tiles;
    uint64_t partials;
    int count;
    int first_row;
    int most_spans;
    int unused;
};

struct attend_arguments {
    struct_of(head_turning) turning;
    struct_of(tile_list) list;
    uint64_t queries;
    uint64_t slopes;  // or 0
    float scale;
    float cap;
};

struct merge_arguments {
    struct_of(tile_list) list;
    uint64_t values;
    uint64_t blocks;  // or 0
};

struct observe_arguments {
    struct_of(tile_list) list;
    uint64_t paid;  // [KV head, stride]
    int stride;
    int unused;
};

struct compact_arguments {
    uint64_t pages;
    uint64_t kept;  // [KV head, count]
    int count;
    int unused;
};

#endif
