// A checked model whose weights are not read yet: which rows of which tensor fill each piece.
#ifndef MODEL_PLAN_H
#define MODEL_PLAN_H

#include "model/config.h"
#include "model/parts.h"

// Fills a matrix, or a vector, whose elements then count as rows.
typedef struct placement {
    part part;
    int layer;  // or -1
    bool is_bias;
    const tensor *source;
    int first_row;  // in the source
    int rows;
    int paired_rows;  // the size of a head, if its rows are stored for adjacent pairs; or 0
    int woven_rows;   // the size of a head, if the source has two others between its heads; or 0
    float offset;     // added to a vector's elements
    bool transposed;
    matrix *matrix;
    const float **vector;
} placement;

typedef struct model_plan {
    model_source source;
    model_config config;
    tl_model *model;  // whole but for weights and tokenizer; matrices have their stored types
    placement *placements;
    size_t placement_count;
    size_t placement_capacity;
} model_plan;

// `path` must outlive the plan, which must not move. Call plan_close even after a failure.
tl_status plan_open(model_plan *out, const char *path, tl_error *error);

// Says how `format` orders the rows of a placement that has its part, layer, first row and target.
void plan_arrange(placement *place, const model_config *config, source_format format);

// The description of docs/models.md, apart from its cache. NULL without memory.
json_t *plan_describe(const model_plan *plan);

// Frees the model too, unless the caller took it and left NULL.
void plan_close(model_plan *self);

#endif
