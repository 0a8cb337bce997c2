// The parts of a model: their sizes, their names and rows in a file, and their fields once loaded.
// A `layer_index` of -1 stands for the parts outside the layers.
#ifndef MODEL_PARTS_H
#define MODEL_PARTS_H

#include "model/architecture.h"
#include "model/model.h"

typedef struct extent {
    int rows;
    int columns;  // 0 for a vector
} extent;

extent extent_of(const model_shape *shape, part which);

typedef struct tensor_name {
    char text[192];
} tensor_name;

// Joins `prefix`, the layer if there is one, `name` and `suffix`.
tensor_name layout_name(const layout *names, const char *prefix, int layer_index, const char *name,
                        const char *suffix);

// The same for a part, of which the output matrix takes no prefix.
tensor_name part_name(const layout *names, const char *prefix, int layer_index, part which,
                      const char *suffix);

bool parts_are_fused(const layout *names, part one, part other);

// The rows that the parts before `end` have in the tensor of `which`.
int fused_rows(const layout *names, const model_shape *shape, part which, part end);

// Where a part lies among the rows of a tensor that may hold others too: in runs of `run` rows that
// start `step` apart.
typedef struct row_map {
    int first;
    int run;
    int step;
} row_map;

static inline int mapped_row(row_map map, int index) {
    return map.first + index / map.run * map.step + index % map.run;
}

// In transformers' tensor, and so in the B of an adapter's module.
row_map row_map_of(const architecture *family, const model_shape *shape, part which);

// The field that holds a part, or NULL if a layer has no such linear layer or norm.
linear *linear_in_layer(layer *l, part which);
norm *norm_in_layer(layer *l, part which);

// NULL if that is no linear layer of this model.
const linear *model_linear(const tl_model *model, int layer_index, part which);

// NULL if that is no norm. One that the model lacks is zeroed.
const norm *model_norm(const tl_model *model, int layer_index, part which);

#endif
