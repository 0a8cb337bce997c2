// The one map from a part to its size, its name, its rows and its field.
#include "model/parts.h"

#include <stdio.h>
#include <string.h>

// No part lies at offset 0, which therefore stands for none.
static const size_t LINEAR_FIELDS[PART_COUNT] = {
    [PART_QUERY] = offsetof(layer, query),
    [PART_KEY] = offsetof(layer, key),
    [PART_VALUE] = offsetof(layer, value),
    [PART_ATTENTION_OUTPUT] = offsetof(layer, attention_output),
    [PART_GATE] = offsetof(layer, gate),
    [PART_UP] = offsetof(layer, up),
    [PART_DOWN] = offsetof(layer, down),
};

static const size_t NORM_FIELDS[PART_COUNT] = {
    [PART_ATTENTION_NORM] = offsetof(layer, attention_norm),
    [PART_QUERY_NORM] = offsetof(layer, query_norm),
    [PART_KEY_NORM] = offsetof(layer, key_norm),
    [PART_ATTENTION_OUTPUT_NORM] = offsetof(layer, attention_output_norm),
    [PART_MLP_NORM] = offsetof(layer, mlp_norm),
    [PART_MLP_OUTPUT_NORM] = offsetof(layer, mlp_output_norm),
};

_Static_assert(offsetof(layer, window) == 0, "no part may lie at the start of a layer");

extent extent_of(const model_shape *shape, part which) {
    const int query_width = shape->head_count * shape->head_size;
    const int kv_width = shape->kv_head_count * shape->head_size;
    const extent extents[PART_COUNT] = {
        [PART_TOKEN_EMBEDDING] = {shape->vocabulary_size, shape->width},
        [PART_POSITION_EMBEDDING] = {shape->context, shape->width},
        [PART_EMBEDDING_NORM] = {shape->width, 0},
        [PART_FINAL_NORM] = {shape->width, 0},
        [PART_OUTPUT] = {shape->vocabulary_size, shape->width},
        [PART_ATTENTION_NORM] = {shape->width, 0},
        [PART_QUERY] = {query_width, shape->width},
        [PART_KEY] = {kv_width, shape->width},
        [PART_VALUE] = {kv_width, shape->width},
        [PART_QUERY_NORM] = {shape->head_size, 0},
        [PART_KEY_NORM] = {shape->head_size, 0},
        [PART_ATTENTION_OUTPUT] = {shape->width, query_width},
        [PART_ATTENTION_OUTPUT_NORM] = {shape->width, 0},
        [PART_MLP_NORM] = {shape->width, 0},
        [PART_GATE] = {shape->mlp_width, shape->width},
        [PART_UP] = {shape->mlp_width, shape->width},
        [PART_DOWN] = {shape->width, shape->mlp_width},
        [PART_MLP_OUTPUT_NORM] = {shape->width, 0},
    };
    return extents[which];
}

tensor_name layout_name(const layout *names, const char *prefix, int layer_index, const char *name,
                        const char *suffix) {
    tensor_name full;
    if (layer_index < 0) {
        snprintf(full.text, sizeof full.text, "%s%s%s", prefix, name, suffix);
    } else {
        snprintf(full.text, sizeof full.text, "%s%s.%d.%s%s", prefix, names->layers, layer_index,
                 name, suffix);
    }
    return full;
}

tensor_name part_name(const layout *names, const char *prefix, int layer_index, part which,
                      const char *suffix) {
    return layout_name(names, which == PART_OUTPUT ? "" : prefix, layer_index, names->parts[which],
                       suffix);
}

bool parts_are_fused(const layout *names, part one, part other) {
    return names->parts[other] && strcmp(names->parts[one], names->parts[other]) == 0;
}

int fused_rows(const layout *names, const model_shape *shape, part which, part end) {
    int rows = 0;
    for (part other = 0; other < end; other++) {
        rows += parts_are_fused(names, which, other) ? extent_of(shape, other).rows : 0;
    }
    return rows;
}

row_map row_map_of(const architecture *family, const model_shape *shape, part which) {
    const layout *names = family->layouts[SOURCE_FOLDER];
    const int size = shape->head_size;
    if (names->fused_by_head && which >= PART_QUERY && which <= PART_VALUE) {
        return (row_map){(int)(which - PART_QUERY) * size, size, 3 * size};
    }
    return (row_map){fused_rows(names, shape, which, which), extent_of(shape, which).rows, 0};
}

static void *field_at(layer *l, size_t offset) {
    return offset > 0 ? (char *)l + offset : NULL;
}

linear *linear_in_layer(layer *l, part which) {
    return field_at(l, LINEAR_FIELDS[which]);
}

norm *norm_in_layer(layer *l, part which) {
    return field_at(l, NORM_FIELDS[which]);
}

const linear *model_linear(const tl_model *model, int layer_index, part which) {
    if (layer_index < 0) {
        return which == PART_OUTPUT ? &model->output : NULL;
    }
    const linear *found = linear_in_layer(&model->layers[layer_index], which);
    return found && found->weight.rows > 0 ? found : NULL;
}

const norm *model_norm(const tl_model *model, int layer_index, part which) {
    if (layer_index >= 0) {
        return norm_in_layer(&model->layers[layer_index], which);
    }
    if (which == PART_EMBEDDING_NORM) {
        return &model->embedding_norm;
    }
    return which == PART_FINAL_NORM ? &model->final_norm : NULL;
}
