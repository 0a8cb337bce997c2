// Makes a seeded, untrained model from the text of a config.json.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/disk.h"
#include "base/elementary.h"
#include "base/json.h"
#include "base/random.h"
#include "base/sizes.h"
#include "tokenloom/train.h"
#include "train/parameters.h"

#define FULL_TURN 6.283185307179586

typedef struct creation {
    const char *config;
    size_t size;
    parameter_set weights;
} creation;

// Box and Muller's transform.
static double random_normal(uint64_t *state) {
    const double radius = sqrt(-2 * log_of(1 - random_uniform(state)));
    double sine = 0;
    double cosine = 0;
    sin_cos_of(FULL_TURN * random_uniform(state), &sine, &cosine);
    return radius * cosine;
}

// Xavier's deviation (Glorot and Bengio 2010) follows from each matrix's sides.
static tl_status draw_matrices(parameter_set *out, const metadata *config, uint64_t seed,
                               tl_error *error) {
    double range = 0.02;
    const char *kind = "normal";
    TRY(metadata_number(config, "initializer_range", 0, 100, &range, error));
    TRY(metadata_string(config, "initializer", &kind, error));
    const bool is_xavier = strcmp(kind, "xavier") == 0;
    if (!is_xavier && strcmp(kind, "normal") != 0) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "config.json: initializer: expected normal or xavier; got %.80s", kind);
    }
    uint64_t state = random_start(seed);
    for (const parameter *item = out->items; item < out->items + out->count; item++) {
        const double deviation = is_xavier ? sqrt(2.0 / (item->rows + item->columns)) : range;
        for (size_t i = 0; i < (size_t)item->rows * item->columns; i++) {
            out->values[item->offset + i] = (float)(deviation * random_normal(&state));
        }
    }
    return TL_OK;
}

static tl_status draw_weights(parameter_set *out, const model_source *source, uint64_t seed,
                              tl_error *error) {
    model_config config;
    TRY(config_read(&config, source, error));
    if (config.wrapper) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "config.json: %s holds more than a language model; give its %s",
                    config.wrapper->name, config.wrapper->settings);
    }
    TRY(parameters_list(out, config.architecture, &config.shape, config.biases, config.tied,
                        config.layout->prefix, error));
    TRY(draw_matrices(out, &source->config, seed, error));
    for (const parameter *item = out->items; item != END_OF(out->items, out->count); item++) {
        for (size_t i = 0; item->is_gain && i < (size_t)item->rows; i++) {
            out->values[item->offset + i] = 1;
        }
    }
    return TL_OK;
}

static tl_status fill_folder(void *user, const char *folder, tl_error *error) {
    const creation *self = user;
    char *path = path_join(folder, "config.json");
    const tl_status status =
        path ? disk_write(path, self->config, self->size, error) : FAIL_MEMORY(error);
    free(path);
    return status == TL_OK ? parameters_write(&self->weights, folder, error) : status;
}

tl_status tl_model_write_untrained(const char *folder, const char *config, size_t size,
                                   uint64_t seed, tl_error *error) {
    if (path_kind_of(folder) != PATH_MISSING && !disk_is_empty_folder(folder)) {
        return FAIL(error, TL_ERR_IO, "%s: expected a new or empty folder", folder);
    }
    model_source source = {.path = folder, .config = {.path = "config.json", .prefix = ""}};
    TRY(json_parse_rounding(&source.config.values, config, size, source.config.path, error));
    creation job = {.config = config, .size = size};
    tl_status status = draw_weights(&job.weights, &source, seed, error);
    if (status == TL_OK) {
        status = disk_fill_folder(folder, fill_folder, &job, error);
    }
    parameters_free(&job.weights);
    json_decref(source.config.values);
    return status;
}
