// Medusa heads as a safetensors file, with a sample of the model that they were trained on.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/disk.h"
#include "base/sizes.h"
#include "format/safetensors.h"
#include "format/safetensors_writer.h"
#include "model/medusa.h"

enum { WEIGHT, BIAS, TOKENS, BASE_SHAPE, BASE_NORMS, BASE_OUTPUT, PART_COUNT };
enum { SHAPE_VALUES = 3, SAMPLED_ROWS = 8 };

static const char *const PART_NAMES[PART_COUNT] = {
    "weight", "bias", "tokens", "base.shape", "base.norms", "base.output",
};

// Norms are never quantised, but may be rounded to bf16. The rows of Q2_K keep a cosine of 0.95.
static const float NORM_TOLERANCE = 0x1p-7F;
static const double LEAST_COSINE = 0.8;

// The tensors of a file. All are floats, which hold every token id exactly.
typedef struct contents {
    tensor parts[PART_COUNT];
    float *values[PART_COUNT];
} contents;

static size_t count_of(const tensor *part) {
    return part->size / sizeof(float);
}

static tl_status contents_start(contents *out, const model_shape *shape, uint64_t heads,
                                uint64_t tokens, tl_error *error) {
    const uint64_t width = (uint64_t)shape->width;
    const uint64_t shapes[PART_COUNT][3] = {
        [WEIGHT] = {heads, width, width},
        [BIAS] = {heads, width},
        [TOKENS] = {tokens},
        [BASE_SHAPE] = {SHAPE_VALUES},
        [BASE_NORMS] = {(uint64_t)shape->layer_count + 1, width},
        [BASE_OUTPUT] = {SAMPLED_ROWS, width},
    };
    for (int i = 0; i < PART_COUNT; i++) {
        tensor *part = &out->parts[i];
        *part = (tensor){.name = PART_NAMES[i], .type = BLOCK_F32, .size = sizeof(float)};
        for (; part->rank < 3 && shapes[i][part->rank] > 0; part->rank++) {
            part->shape[part->rank] = shapes[i][part->rank];
            part->size *= part->shape[part->rank];
        }
        out->values[i] = calloc(count_of(part), sizeof(float));
        if (!out->values[i]) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

static void contents_free(contents *self) {
    for (int i = 0; i < PART_COUNT; i++) {
        free(self->values[i]);
    }
}

static void sample_model(const contents *out, const tl_model *model) {
    const model_shape *shape = &model->shape;
    const size_t width = (size_t)shape->width;
    out->values[BASE_SHAPE][0] = (float)shape->layer_count;
    out->values[BASE_SHAPE][1] = (float)shape->width;
    out->values[BASE_SHAPE][2] = (float)shape->vocabulary_size;
    for (int i = 0; i <= shape->layer_count; i++) {
        const norm *it = i < shape->layer_count ? &model->layers[i].mlp_norm : &model->final_norm;
        if (it->gain) {
            memcpy(out->values[BASE_NORMS] + i * width, it->gain, width * sizeof(float));
        }
    }
    for (int i = 0; i < SAMPLED_ROWS; i++) {
        matrix_read_row(&model->output.weight,
                        shape->vocabulary_size / (SAMPLED_ROWS + 1) * (i + 1),
                        out->values[BASE_OUTPUT] + i * width);
    }
}

static tl_status fill_file(void *user, partial_file *file, tl_error *error) {
    contents *self = user;
    buffer header = {0};
    tl_status status =
        safetensors_header(&header, &(tensor_list){self->parts, PART_COUNT, 0}, error);
    status = status == TL_OK ? partial_append(file, header.data, header.size, error) : status;
    buffer_free(&header);
    for (int i = 0; i < PART_COUNT && status == TL_OK; i++) {
        status = partial_append(file, self->values[i], self->parts[i].size, error);
    }
    return status;
}

tl_status medusa_write(const medusa_weights *self, const tl_model *model, const char *folder,
                       tl_error *error) {
    contents made = {0};
    char *path = path_join(folder, MEDUSA_FILE);
    tl_status status = path ? contents_start(&made, &model->shape, (uint64_t)self->head_count,
                                             (uint64_t)self->token_count, error)
                            : FAIL_MEMORY(error);
    if (status == TL_OK) {
        memcpy(made.values[WEIGHT], self->values, made.parts[WEIGHT].size);
        memcpy(made.values[BIAS], self->values + count_of(&made.parts[WEIGHT]),
               made.parts[BIAS].size);
        for (int i = 0; i < self->token_count; i++) {
            made.values[TOKENS][i] = (float)self->tokens[i];
        }
        sample_model(&made, model);
        status = disk_fill(path, fill_file, &made, error);
    }
    contents_free(&made);
    free(path);
    return status;
}

static tl_status read_part(float *out, const tensor *found, const tensor *wanted, tl_error *error) {
    if (found->rank != wanted->rank ||
        memcmp(found->shape, wanted->shape, (size_t)found->rank * sizeof *found->shape) != 0) {
        return FAIL(error, TL_ERR_FORMAT, "tensor %s has the wrong shape", found->name);
    }
    BLOCK_TRAITS[found->type].decode(found->data, out, count_of(wanted));
    for (size_t i = 0; i < count_of(wanted); i++) {
        if (!isfinite(out[i])) {
            return FAIL(error, TL_ERR_FORMAT, "tensor %s holds NaN or infinity", found->name);
        }
    }
    return TL_OK;
}

static tl_status find_parts(const tensor *found[PART_COUNT], const safetensors *file,
                            const model_shape *shape, tl_error *error) {
    for (int i = 0; i < PART_COUNT; i++) {
        found[i] = tensor_list_find(&file->tensors, PART_NAMES[i]);
        if (!found[i] || found[i]->type != BLOCK_F32 || found[i]->rank == 0) {
            return FAIL(error, TL_ERR_FORMAT,
                        "it has no F32 tensor %s; give heads that tokenloom train medusa wrote",
                        PART_NAMES[i]);
        }
    }
    float base[SHAPE_VALUES];
    TRY(read_part(base, found[BASE_SHAPE],
                  &(tensor){.rank = 1, .shape = {SHAPE_VALUES}, .size = sizeof base}, error));
    if (base[0] != (float)shape->layer_count || base[1] != (float)shape->width ||
        base[2] != (float)shape->vocabulary_size) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "the heads are for another model, with %g layers, width %g and %g tokens; this "
                    "one has %d, %d and %d",
                    base[0], base[1], base[2], shape->layer_count, shape->width,
                    shape->vocabulary_size);
    }
    if (found[WEIGHT]->shape[0] - 1 >= MEDUSA_MAX_HEADS ||
        found[TOKENS]->shape[0] - 1 >= (uint64_t)shape->vocabulary_size) {
        return FAIL(error, TL_ERR_FORMAT, "it must have 1 to %d heads and 1 to %d tokens",
                    MEDUSA_MAX_HEADS, shape->vocabulary_size);
    }
    return TL_OK;
}

static bool samples_agree(const contents *stored, const contents *own) {
    for (size_t i = 0; i < count_of(&own->parts[BASE_NORMS]); i++) {
        const float gain = own->values[BASE_NORMS][i];
        if (fabsf(gain - stored->values[BASE_NORMS][i]) > NORM_TOLERANCE * MAX(fabsf(gain), 1)) {
            return false;
        }
    }
    double both = 0;
    double squares[2] = {0, 0};
    for (size_t i = 0; i < count_of(&own->parts[BASE_OUTPUT]); i++) {
        const double pair[] = {own->values[BASE_OUTPUT][i], stored->values[BASE_OUTPUT][i]};
        both += pair[0] * pair[1];
        squares[0] += pair[0] * pair[0];
        squares[1] += pair[1] * pair[1];
    }
    return both >= LEAST_COSINE * sqrt(squares[0] * squares[1]);
}

static tl_status take_weights(medusa_weights *out, const contents *stored, int vocabulary_size,
                              tl_error *error) {
    const tensor *parts = stored->parts;
    out->head_count = (int)parts[WEIGHT].shape[0];
    out->token_count = (int)parts[TOKENS].shape[0];
    out->tokens = calloc((size_t)out->token_count, sizeof *out->tokens);
    out->values = malloc(parts[WEIGHT].size + parts[BIAS].size);
    if (!out->tokens || !out->values) {
        return FAIL_MEMORY(error);
    }
    memcpy(out->values, stored->values[WEIGHT], parts[WEIGHT].size);
    memcpy(out->values + count_of(&parts[WEIGHT]), stored->values[BIAS], parts[BIAS].size);
    const float *ids = stored->values[TOKENS];
    for (int i = 0; i < out->token_count; i++) {
        if (ids[i] <= (i > 0 ? ids[i - 1] : -1) || ids[i] >= (float)vocabulary_size ||
            ids[i] != floorf(ids[i])) {
            return FAIL(error, TL_ERR_FORMAT, "tokens must be the model's ids in ascending order");
        }
        out->tokens[i] = (tl_token)ids[i];
    }
    return TL_OK;
}

static tl_status read_contents(medusa_weights *out, contents *stored, contents *own,
                               const safetensors *file, const tl_model *model, tl_error *error) {
    const tensor *found[PART_COUNT];
    TRY(find_parts(found, file, &model->shape, error));
    TRY(contents_start(stored, &model->shape, found[WEIGHT]->shape[0], found[TOKENS]->shape[0],
                       error));
    for (int i = 0; i < PART_COUNT; i++) {
        TRY(read_part(stored->values[i], found[i], &stored->parts[i], error));
    }
    TRY(contents_start(own, &model->shape, 1, 1, error));
    sample_model(own, model);
    if (!samples_agree(stored, own)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "the heads are for another model, of this shape but with other weights");
    }
    return take_weights(out, stored, model->shape.vocabulary_size, error);
}

tl_status medusa_read(medusa_weights *out, const tl_model *model, const char *path,
                      tl_error *error) {
    *out = (medusa_weights){0};
    const bool in_folder = path_kind_of(path) == PATH_FOLDER;
    char *joined = path_join(path, MEDUSA_FILE);
    safetensors file;
    tl_status status =
        joined ? safetensors_open(&file, in_folder ? joined : path, error) : FAIL_MEMORY(error);
    free(joined);
    TRY(status);
    contents stored = {0};
    contents own = {0};
    status = read_contents(out, &stored, &own, &file, model, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", path);
    }
    contents_free(&stored);
    contents_free(&own);
    safetensors_close(&file);
    return status;
}

void medusa_weights_free(medusa_weights *self) {
    free(self->tokens);
    free(self->values);
    *self = (medusa_weights){0};
}
